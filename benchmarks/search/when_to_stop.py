"""What NoImprovementStopper and the console's outlook save, and what they cost in regret.

    python benchmarks/search/when_to_stop.py DATA RESULTS.json

Each search runs to its end once, and is kept. The stoppers then see its trials in order, so that a
search that stops is compared with itself. It can be interrupted and started again.
"""

from __future__ import annotations

import argparse
import json
from pathlib import Path

import one_thread  # noqa: F401

# isort: split
import numpy as np
import table_runs
import tables

import tunewright
from tunewright import _engine

TRIALS = 200
PATIENCES = (20, 30, 50, 80)
FEWEST_FOR_OUTLOOK = 25


def search(data: Path, task: str, seed: int) -> list[list[float]]:
    """Each trial's noisy loss and its true regret, as a share of a median config's."""
    table, rng = tables.grid(data, task), np.random.default_rng(seed)
    study = tunewright.Study(table_runs.space_of(table.options), seed=seed, num_samples=TRIALS)
    study.optimize(lambda config: table.train(config, rng)[0], TRIALS)
    scale = float(np.nanmedian(table.means)) - table.best
    return [[each.value, (table.mean(each.config) - table.best) / scale] for each in study.trials]


def verdicts(losses: np.ndarray, patience: int) -> list[bool]:
    """After each trial, whether the search has gone so many trials without a real improvement."""
    options = {"patience": patience, "metric": "loss", "mode": "min"}
    stopper = _engine.make_stopper({"name": "no_improvement", **options})
    found = []
    for number, loss in enumerate(losses):
        stopper.should_stop(number, {"loss": loss})
        stopper.forget(number)
        found.append(stopper.has_ended_search())
    return found


def outlook(losses: np.ndarray) -> list[bool]:
    by_patience = {n: verdicts(losses, n) for n in range(FEWEST_FOR_OUTLOOK, TRIALS // 2 + 1)}
    return [by_patience[max(FEWEST_FOR_OUTLOOK, (n + 1) // 2)][n] for n in range(len(losses))]


def regret(run: np.ndarray, trials: int) -> float:
    return float(run[np.argmin(run[:trials, 0]), 1])


def print_row(label: str, runs: list[np.ndarray], stops: list[list[bool]]) -> None:
    lengths = [each.index(True) + 1 if True in each else len(each) for each in stops]
    stopped = np.array([regret(run, n) for run, n in zip(runs, lengths, strict=True)])
    whole = np.array([regret(run, TRIALS) for run in runs])
    fixed = np.mean([regret(run, round(np.mean(lengths))) for run in runs])
    error = np.std(stopped - whole) / np.sqrt(len(runs))
    print(
        f"| {label} | {1 - np.mean(lengths) / TRIALS:.0%} | {stopped.mean():.2%} ± {error:.2%} "
        f"| {fixed:.2%} | {np.mean(stopped - whole > 0.01):.0%} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder of the tables")
    parser.add_argument("results", type=Path)
    parser.add_argument("--seeds", type=int, default=10)
    arguments = parser.parse_args()
    path = arguments.results
    results = json.loads(path.read_text()) if path.exists() else {}
    for family in tables.GRIDS:
        for task in tables.names(arguments.data, family):
            kept = results.setdefault(task, [])
            kept += [search(arguments.data, task, n) for n in range(len(kept), arguments.seeds)]
            path.write_text(json.dumps(results))

    runs = [np.array(run) for kept in results.values() for run in kept]
    print(f"{len(runs)} searches on {len(results)} tasks")
    print("| Stops at | Trials saved | Regret | With as many trials, fixed | Lost over 1% |")
    print_row(f"{TRIALS} trials", runs, [[False] * len(run) for run in runs])
    for patience in PATIENCES:
        print_row(f"patience {patience}", runs, [verdicts(run[:, 0], patience) for run in runs])
    print_row("the first 'unlikely to help'", runs, [outlook(run[:, 0]) for run in runs])


if __name__ == "__main__":
    main()
