"""Tunes LightGBM with 25 trials, and sets the predicted gain beside the gain on held-out rows.

    scripts/loopback-only python benchmarks/search/live_lightgbm.py

The rows are synthetic, so that there can be many to hold out and few to tune on.
"""

from __future__ import annotations

import argparse
from typing import Any

import one_thread  # noqa: F401

# isort: split
import lightgbm
import numpy as np
from sklearn.datasets import make_classification
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

import tunewright
from tunewright import tune

TRIALS = 25
SPACE = {
    "learning_rate": tune.loguniform(0.01, 0.3, default=0.1),
    "num_leaves": tune.choice([3, 7, 15, 31, 63], default=31),
    "min_child_samples": tune.choice([5, 10, 20, 40, 80], default=20),
    "colsample_bytree": tune.uniform(0.2, 1, default=1),
    "reg_lambda": tune.choice([0, 0.1, 1, 10, 100], default=0),
}


def auc(config: dict[str, Any], seed: int, fitted: Any, scored: Any) -> float:
    model = lightgbm.LGBMClassifier(**config, random_state=seed, n_jobs=1, verbose=-1).fit(*fitted)
    return float(roc_auc_score(scored[1], model.predict_proba(scored[0])[:, 1]))


def search(seed: int, rows: int, confirm: bool) -> None:
    x, y = make_classification(rows + 20_000, 20, n_informative=6, flip_y=0.3, random_state=seed)
    own, held_out = (x[:rows], y[:rows]), (x[rows:], y[rows:])
    study = tunewright.Study(SPACE, "max", seed=seed, num_samples=TRIALS, confirm=confirm)
    for _ in range(TRIALS):
        trial = study.ask()
        x_fit, x_score, y_fit, y_score = train_test_split(*own, random_state=trial.seed)
        study.tell(trial, auc(trial.config, trial.seed, (x_fit, y_fit), (x_score, y_score)))
    found = study.recommendation
    configs = (found.config, study.trials[0].config)
    tuned, default = (np.mean([auc(c, s, own, held_out) for s in range(3)]) for c in configs)
    low, high = found.gain_interval
    print(
        f"seed {seed}, confirm={confirm}: predicted gain {found.gain:.3f}"
        f" ({low:.3f} to {high:.3f}), held out {tuned - default:.3f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    for confirm in (False, True):
        for seed in range(arguments.seeds):
            search(seed, arguments.rows, confirm)


if __name__ == "__main__":
    main()
