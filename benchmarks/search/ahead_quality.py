"""What suggesting ahead costs in regret, at its greatest depth, on simulated workers.

    python benchmarks/search/ahead_quality.py DATA

A study plays the engine's part: it is asked for a batch once half of the suggestions ahead are
used, and is told the results only then. Two searches on demand stand beside it: an ideal one
whose suggestions take no time, and one whose workers wait a third of the time, and so do two thirds
of the trials.
"""

from __future__ import annotations

import argparse
import heapq
import itertools
import math
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import one_thread  # noqa: F401

# isort: split
import busy_workers
import numpy as np
import table_runs
import tables
from tables import Config

import tunewright

WORKERS = 64
DEEPEST = WORKERS // 4
TRIALS = 320


class Problem(NamedTuple):
    space: Config
    measure: Callable[[Config, np.random.Generator], float]
    regret: Callable[[Config], float]


def function(parameters: int, loss: Callable[[Config], float]) -> Problem:
    return Problem(busy_workers.space_of(parameters), lambda config, _: loss(config), loss)


def rosenbrock(config: Config) -> float:
    pairs = itertools.pairwise(config.values())
    return float(sum(100 * (second - first**2) ** 2 + (1 - first) ** 2 for first, second in pairs))


def noisy_table(data: Path, task: str) -> Problem:
    table = tables.grid(data, task)
    return Problem(
        table_runs.space_of(table.options),
        lambda config, rng: table.train(config, rng)[0],
        # The best config may be found, and its regret has no logarithm.
        lambda config: max(table.mean(config) - table.best, abs(table.best) / 1000),
    )


def log_regret(problem: Problem, seed: int, ahead: int = 0, busy: float = 1) -> float:
    workers, trials = round(busy * WORKERS), round(busy * TRIALS)
    rng = np.random.default_rng(seed)
    study = tunewright.Study(problem.space, seed=seed, num_samples=trials)
    durations = rng.lognormal(0, 0.3, trials)
    ready: deque[tunewright.StudyTrial] = deque()
    running: list[tuple[float, int, tunewright.StudyTrial]] = []
    untold = []

    def tell_all() -> None:
        for trial in untold:
            study.tell(trial, problem.measure(trial.config, rng))
        untold.clear()

    now = 0.0
    for number in range(trials):
        if len(running) == workers:
            now, _, ended = heapq.heappop(running)
            untold.append(ended)
        depth = ahead if number >= workers else 0
        if len(ready) <= depth / 2 + 1:
            tell_all()
            ready.extend(study.ask() for _ in range(min(depth + 1, trials - number) - len(ready)))
        heapq.heappush(running, (now + durations[number], number, ready.popleft()))
    untold.extend(trial for _, _, trial in running)
    tell_all()
    return math.log10(problem.regret(study.best.config))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder with the tables")
    parser.add_argument("--seeds", type=int, default=10)
    arguments = parser.parse_args()
    task = tables.names(arguments.data, "fcnet")[0]
    problems = {
        "rippled bowl, 10 parameters": function(10, busy_workers.loss_of),
        "rippled bowl, 50 parameters": function(50, busy_workers.loss_of),
        "Rosenbrock, 6 parameters": function(6, rosenbrock),
        f"{task}, noisy": noisy_table(arguments.data, task),
    }
    print(f"| log10 regret | Ideal | {DEEPEST} ahead | Waiting |")
    print("| --- | --- | --- | --- |")
    for name, problem in problems.items():
        cells = []
        for ahead, busy in ((0, 1.0), (DEEPEST, 1.0), (0, 2 / 3)):
            logs = np.array([log_regret(problem, s, ahead, busy) for s in range(arguments.seeds)])
            cells.append(f"{logs.mean():.2f} ± {logs.std(ddof=1) / math.sqrt(len(logs)):.2f}")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
