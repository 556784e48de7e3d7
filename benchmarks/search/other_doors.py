"""SearchCV beside RandomizedSearchCV, and the Optuna sampler beside Study.

    python benchmarks/search/other_doors.py sklearn|sampler RESULTS.json [--data DATA]

Each search is kept once it has run, so this can be interrupted and started again.
"""

from __future__ import annotations

import argparse
import json
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import one_thread  # noqa: F401

# isort: split
import numpy as np
import table_runs
import tables
from scipy.stats import loguniform, randint, uniform
from sklearn import datasets
from sklearn.model_selection import RandomizedSearchCV, train_test_split
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeRegressor

import tunewright
from tunewright.sklearn import SearchCV

RANDOM_CANDIDATES, OUR_CANDIDATES, FOLDS = 75, 25, 5
SAMPLER_TRIALS = 50
SVM = {"m__C": loguniform(1e-3, 1e3), "m__gamma": loguniform(1e-5, 10)}
TREE = {
    "m__max_depth": randint(1, 30),
    "m__min_samples_leaf": randint(1, 60),
    "m__max_features": uniform(0.1, 0.9),
    "m__ccp_alpha": loguniform(1e-5, 1),
}
TASKS = {
    "digits, SVC": (lambda: datasets.load_digits(return_X_y=True), SVC(), SVM),
    "breast cancer, SVC": (lambda: datasets.load_breast_cancer(return_X_y=True), SVC(), SVM),
    "wine, SVC": (lambda: datasets.load_wine(return_X_y=True), SVC(), SVM),
    "diabetes, SVR": (
        lambda: datasets.load_diabetes(return_X_y=True),
        SVR(),
        SVM | {"m__epsilon": loguniform(1e-2, 100)},
    ),
    "Friedman 1, tree": (
        lambda: datasets.make_friedman1(2000, noise=1, random_state=0),
        DecisionTreeRegressor(random_state=0),
        TREE,
    ),
}


def cross_validated(task: str, seed: int) -> list[float]:
    """The held-out scores of theirs, of theirs with a third and of ours, and our fits."""
    load, model, space = TASKS[task]
    x, x_test, y, y_test = train_test_split(*load(), test_size=0.6, random_state=seed)
    pipeline = Pipeline([("scale", StandardScaler()), ("m", model)])
    searches = [
        kind(pipeline, space, n_iter=candidates, cv=FOLDS, random_state=seed).fit(x, y)
        for kind, candidates in (
            (RandomizedSearchCV, RANDOM_CANDIDATES),
            (RandomizedSearchCV, OUR_CANDIDATES),
            (SearchCV, OUR_CANDIDATES),
        )
    ]
    fits = int(searches[-1].cv_results_["n_folds"].sum())
    return [*(search.score(x_test, y_test) for search in searches), fits]


def sampled(data: Path, task: str, seed: int) -> list[float]:
    """The regrets of Study and of the sampler, as shares of a median config's."""
    import optuna

    from tunewright.integration.optuna import Sampler

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    table, rng = tables.grid(data, task), np.random.default_rng(seed)

    def objective(trial: Any) -> float:
        config = {
            name: trial.suggest_categorical(name, list(each))
            for name, each in table.options.items()
        }
        return table.train(config, rng)[0]

    ours = tunewright.Study(table_runs.space_of(table.options), seed=seed)
    ours.optimize(lambda config: table.train(config, rng)[0], SAMPLER_TRIALS)
    rng = np.random.default_rng(seed)  # the same noise for both
    theirs = optuna.create_study(sampler=Sampler(seed))
    theirs.optimize(objective, SAMPLER_TRIALS)
    scale = float(np.nanmedian(table.means)) - table.best
    return [
        (table.mean(each) - table.best) / scale for each in (ours.best.config, theirs.best_params)
    ]


def collect(path: Path, tasks: list[str], seeds: int, run: Callable[..., Any]) -> dict[str, Any]:
    results = json.loads(path.read_text()) if path.exists() else {}
    for seed in range(seeds):
        for task in tasks:
            if len(kept := results.setdefault(task, [])) == seed:
                kept.append(run(task, seed))
                path.write_text(json.dumps(results))
    return {task: np.array(results[task]) for task in tasks}


def error_of(gaps: np.ndarray) -> float:
    return float(gaps.std(ddof=1) / np.sqrt(len(gaps)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("door", choices=["sklearn", "sampler"])
    parser.add_argument("results", type=Path)
    parser.add_argument("--data", type=Path, help="the folder of the tables, for the sampler")
    parser.add_argument("--seeds", type=int, default=10)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    if arguments.door == "sklearn":
        found = collect(arguments.results, list(TASKS), arguments.seeds, cross_validated)
        for task, runs in found.items():
            full, third, ours, fits = runs.mean(axis=0)
            error = error_of(runs[:, 2] - runs[:, 0])
            print(f"| {task} | {full:.3f} | {third:.3f} | {ours:.3f} ± {error:.3f} | {fits:.0f} |")
        return
    data = arguments.data
    tasks = [task for family in tables.GRIDS for task in tables.names(data, family)]
    found = collect(arguments.results, tasks, arguments.seeds, lambda *run: sampled(data, *run))
    runs = np.concatenate(list(found.values()))
    study, sampler = runs.mean(axis=0)
    error = error_of(runs[:, 1] - runs[:, 0]) / study
    print(f"{len(runs)} searches on {len(tasks)} tasks")
    print(f"The sampler has {sampler / study:.2f} ± {error:.2f} of Study's regret")


if __name__ == "__main__":
    main()
