"""One search on a table of final values. Each function gives the run's measures, regret first.

"first-release" stands for commit 314c9d3, which has none of the options that are measured here.
"""

from __future__ import annotations

import functools
import math
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import contenders
import numpy as np
import tables
from tables import Config

OURS = "tunewright"
SCRATCH_VARIABLE = "TUNEWRIGHT_BENCHMARK_SCRATCH"  # a folder that the caller removes
EARLIER_EXPERIMENTS = 4
EARLIER_TRIALS = 100
MEDIAN_TRAININGS = 30


def space_of(options: dict[str, Any], defaults: Config | None = None) -> Config:
    from tunewright import tune

    def domain(name: str, values: list[Any] | None) -> Any:
        default = {"default": defaults[name]} if defaults else {}
        return tune.uniform(0, 1, **default) if values is None else tune.choice(values, **default)

    return {name: domain(name, values) for name, values in options.items()}


def noisy(contender: str, data: Path, task: str, seed: int, trials: int) -> list[float]:
    """Ours also gives whether its interval holds the true value, and its number of reruns."""
    table, rng = tables.grid(data, task), np.random.default_rng(seed)
    study = _study(contender, table.options, seed, trials, confirm=True)
    study.optimize(lambda config: table.train(config, rng)[0], trials)
    mean = table.mean(study.best.config)
    if contender != OURS:
        return [mean - table.best]
    low, high = study.recommendation.interval
    reruns = trials - len({table.place(trial.config) for trial in study.trials})
    return [mean - table.best, low - 1e-9 <= mean <= high + 1e-9, reruns]


def noisy_peer(contender: str, data: Path, task: str, seed: int) -> list[float]:
    """The regret of the best value's config, after 30 and after 100 trials."""
    table, rng = tables.grid(data, task), np.random.default_rng(seed)
    history = _run_peer(contender, table.options, lambda c: table.train(c, rng)[0], seed, 100)
    return [table.mean(_best_config(history[:trials])) - table.best for trials in (30, 100)]


def pure_noise(contender: str, data: Path, task: str, seed: int, trials: int) -> list[float]:
    """No config is better than another. Gives the coverage, and whether a gain is claimed."""
    table, rng = tables.grid(data, task), np.random.default_rng([seed, *task.encode()])
    defaults = table.config(rng.integers(table.means.size))
    study = _study(contender, table.options, seed, trials, defaults, confirm=True)
    study.optimize(lambda _: rng.normal(), trials)
    low, high = study.recommendation.interval
    return [0, low <= 0 <= high, study.recommendation.beats_defaults]


def with_defaults(
    contender: str, data: Path, task: str, seed: int, trials: int, shares: tuple[float, float]
) -> list[float]:
    """The defaults are drawn from between these shares of the table, best first."""
    table, rng = tables.grid(data, task), np.random.default_rng(seed)
    rank = int(rng.uniform(*shares) * table.means.size)
    defaults = table.config(int(np.argpartition(table.means, rank, axis=None)[rank]))
    study = _study(contender, table.options, seed, trials, defaults)
    study.optimize(lambda config: table.train(config, rng)[0], trials)
    return [table.mean(study.best.config) - table.best]


def with_cost(contender: str, data: Path, task: str, seed: int) -> list[float]:
    """The trial that passes the budget does not count, unless it is the only one."""
    table, rng = tables.grid(data, task), np.random.default_rng(seed)
    left = MEDIAN_TRAININGS * table.median_seconds
    study = _study(contender, table.options, seed, None, cost_budget=left)
    history = []
    while left > 0:
        trial = study.ask()
        loss, seconds = table.train(trial.config, rng)
        study.tell(trial, {"value": loss, "cost": seconds})
        left -= seconds
        history.append((trial.config, loss))
    return [table.mean(_best_config(history[:-1] or history)) - table.best, len(history)]


def transfer(
    contender: str, data: Path, task: str, seed: int, trials: int, kind: str
) -> list[float]:
    """`kind` is "related", "unrelated" for tables with mirrored axes, or "cold" for none."""
    import tunewright
    from tunewright.tune.search import AutoSearch

    model = task.partition("-")[0]
    others = [each for each in tables.names(data, "transfer") if each.startswith(model)]
    others.remove(task)
    chosen = np.random.default_rng(seed).permutation(others)[:EARLIER_EXPERIMENTS].tolist()
    paths = [] if kind == "cold" else [_earlier(data, each, kind == "unrelated") for each in chosen]
    table = tables.related(data, task)
    search = AutoSearch(warm_start=paths)
    study = tunewright.Study(
        space_of(table.options), searcher=search, seed=seed, num_samples=trials
    )
    study.optimize(table.outcome, trials)
    return [study.best.value - min(table.outcomes)]


def kernel(contender: str, data: Path, task: str, seed: int, trials: int) -> list[float]:
    """A config that was not measured, or that failed, is a failed trial for every contender."""
    (options, times), rng = tables.kernel_times(data, task), np.random.default_rng(seed)

    def times_of(config: Config) -> np.ndarray:
        return times.get(tuple(config[name] for name in options), np.full(1, math.nan))

    def measure(config: Config) -> float:
        return float(rng.choice(times_of(config)))

    if "/" in contender:
        best = _best_config(_run_peer(contender, options, measure, seed, trials))
    else:
        study = _study(contender, options, seed, trials)
        study.optimize(measure, trials)
        best = study.best.config
    return [float(times_of(best).mean() - np.nanmin([each.mean() for each in times.values()]))]


def _study(
    contender: str,
    options: dict[str, Any],
    seed: int,
    trials: int | None,
    defaults: Config | None = None,
    **newer: Any,
) -> Any:
    import tunewright
    from tunewright.tune.search import AutoSearch

    if contender == OURS:
        return tunewright.Study(space_of(options, defaults), seed=seed, num_samples=trials, **newer)
    search = AutoSearch(points_to_evaluate=[defaults] if defaults else None)
    return tunewright.Study(space_of(options), searcher=search, seed=seed, num_samples=trials)


def _best_config(history: list[tuple[Config, float]]) -> Config:
    return history[int(np.nanargmin([loss for _, loss in history]))][0]


@functools.cache
def _earlier(data: Path, task: str, is_mirrored: bool) -> str:
    import tunewright

    table, folder = tables.related(data, task), tempfile.mkdtemp(dir=os.environ[SCRATCH_VARIABLE])
    rng = np.random.default_rng(list(task.encode()))
    mirrored = {name for name in table.options if is_mirrored and rng.random() < 0.5}
    seed = int(rng.integers(2**31))
    with tunewright.Study(space_of(table.options), "min", "random", seed, folder) as study:
        study.optimize(
            lambda config: table.outcome(
                {k: 1 - v if k in mirrored else v for k, v in config.items()}
            ),
            EARLIER_TRIALS,
        )
    return folder


def _run_peer(
    contender: str,
    options: dict[str, list[Any]],
    objective: Callable[[Config], float],
    seed: int,
    trials: int,
) -> list[tuple[Config, float]]:
    """A peer searches the indices of the options: as integers if those are numbers."""
    history = []

    def evaluate(indices: Any) -> float:
        config = {name: values[int(indices[name])] for name, values in options.items()}
        history.append((config, objective(config)))
        return history[-1][1]

    space = [
        contenders.Dimension(name, choices=tuple(map(str, range(len(values)))))
        if isinstance(values[0], str)
        else contenders.Dimension(name, 0, len(values) - 1, integer=True)
        for name, values in options.items()
    ]
    library, _, searcher = contender.partition("/")
    if library == "smac":
        _run_smac(space, evaluate, seed, trials)
    else:
        study = contenders.optuna_study(searcher, seed)
        study.optimize(lambda trial: evaluate(contenders.suggest(trial, space)), trials)
    return history


def _run_smac(space: list[Any], evaluate: Callable[[Any], float], seed: int, trials: int) -> None:
    import ConfigSpace
    import smac

    domains = {d.name: list(d.choices) or (d.low, d.high) for d in space}
    with tempfile.TemporaryDirectory() as folder:
        scenario = smac.Scenario(
            ConfigSpace.ConfigurationSpace(domains),
            output_directory=Path(folder),
            deterministic=True,
            n_trials=trials,
            seed=seed,
        )
        smac.HyperparameterOptimizationFacade(
            scenario, lambda config, seed=0: evaluate(config), logging_level=False
        ).optimize()
