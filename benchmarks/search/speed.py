"""Times ask and tell from Python beside Optuna and Rustuna, and prints a table of the ratios.

    scripts/loopback-only python benchmarks/search/speed.py

Every library has one thread and minimises the same cheap function with ten seeds. Times are CPU
times, except on disk, where waiting for the disk is part of the cost.
"""

from __future__ import annotations

import argparse
import importlib
import math
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import one_thread  # noqa: F401

# isort: split
import contenders
import numpy as np
from suites import SEEDS
from tasks import Config, Task, box


class Measure(NamedTuple):
    trials: int
    seconds: float
    values: Sequence[float] = ()


class Case(NamedTuple):
    searcher: str
    parameters: int
    trials: int
    targets: dict[str, int]  # the ratio to aim for, by peer


CASES = [
    Case("tpe", 10, 1_000, {"optuna": 50, "rustuna": 2}),
    Case("tpe", 40, 1_000, {"optuna": 50, "rustuna": 2}),
    Case("tpe", 10, 10_000, {"rustuna": 2}),
    Case("tpe", 40, 10_000, {"rustuna": 2}),
    Case("gp", 10, 200, {"optuna": 10}),
]
STORED_TARGET = 200
STORED_PARAMETERS = 10


def sphere(parameters: int) -> Task:
    """A quadratic whose minimum, 0, is neither in the middle nor on a bound."""
    space = box(parameters, -5, 5)
    floor = {d.name: (index % 7) - 2.75 for index, d in enumerate(space)}

    def evaluate(config: Config) -> list[float]:
        return [sum((config[name] - best) ** 2 for name, best in floor.items())]

    return Task(space, evaluate)


class OutOfTimeError(Exception):
    pass


def in_memory(library: str, case: Case, seed: int, most_seconds: float = math.inf) -> Measure:
    contender, task = f"{library}/{case.searcher}", sphere(case.parameters)
    contenders.minimise(contender, task, 12, seed=0)  # past the start-up, so that all is imported
    values: list[float] = []
    start = time.process_time()

    def evaluate(config: Config) -> list[float]:
        if time.process_time() - start > most_seconds:
            raise OutOfTimeError
        values.extend(task.evaluate(config))
        return values[-1:]

    try:
        contenders.minimise(contender, Task(task.space, evaluate), case.trials, seed)
    except Exception:  # Rustuna raises an error of its own in place of the objective's
        if time.process_time() - start <= most_seconds:
            raise
    return Measure(len(values), time.process_time() - start, values)


def on_disk(folder: Path | None) -> tuple[list[Measure], list[Measure]]:
    tunewright = importlib.import_module("tunewright")
    task = sphere(STORED_PARAMETERS)

    def rate(optimize: Callable[[int], object], trials: int) -> Measure:
        start = time.perf_counter()
        optimize(trials)
        return Measure(trials, time.perf_counter() - start)

    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        space = contenders.tune_space(task.space)
        with tunewright.Study(space, searcher="random", path=f"{scratch}/ours") as study:
            ours = rate(lambda n: study.optimize(lambda c: task.evaluate(c)[0], n), 10_000)
        peer = contenders.optuna_study("random", 0, storage=f"sqlite:///{scratch}/peer.db")
        theirs = rate(
            lambda n: peer.optimize(lambda t: task.evaluate(contenders.suggest(t, task.space)), n),
            100,
        )
    return [ours], [theirs]


def speed_of(runs: Sequence[Measure]) -> float:
    return sum(run.trials for run in runs) / sum(run.seconds for run in runs)


def compare_regrets(ours: Sequence[Measure], theirs: Sequence[Measure]) -> str:
    """The log10 of both regrets, each read at the trial that the peer reached with that seed."""
    pairs = zip(ours, theirs, strict=True)
    logs = np.log10([[min(our.values[: its.trials]), min(its.values)] for our, its in pairs])
    errors = logs.std(axis=0, ddof=1) / math.sqrt(len(logs))
    return " / ".join(f"{a:.2f} ± {b:.2f}" for a, b in zip(logs.mean(axis=0), errors, strict=True))


def print_row(
    work: str, peer: str, ours: Sequence[Measure], theirs: Sequence[Measure], target: int
) -> None:
    ratio = speed_of(ours) / speed_of(theirs)
    # A peer's trials only get slower, so for one that ran out of time the ratio is a lower bound.
    done = [len(run.values) for run in theirs]
    is_cut = min(done) < len(ours[0].values)
    cells = [
        work,
        f"{peer.capitalize()} {contenders.version(peer)}",
        f"{speed_of(ours):,.0f}",
        f"{speed_of(theirs):,.1f}",
        f"{'over ' if is_cut else ''}{ratio:,.1f}",
        f"{target}" + ("" if ratio >= target else " (missed)"),
        (compare_regrets(ours, theirs) if all(done) else "")
        + (f" after about {np.mean(done):,.0f} trials" if is_cut else ""),
    ]
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--folder", type=Path, help="on the disk to store studies on")
    parser.add_argument("--peer-seconds", type=float, default=math.inf, help="for each run")
    arguments = parser.parse_args()
    print(
        "| Work | Peer | Our trials/s | Its trials/s | Ratio | Target | log10 regret, ours / its |"
    )
    print("| --- | --- | --- | --- | --- | --- | --- |")
    for case in CASES:
        work = f"`{case.searcher}`, {case.parameters} parameters, {case.trials:,} trials"
        ours = [in_memory("tunewright", case, seed) for seed in range(SEEDS)]
        for peer, target in case.targets.items():
            theirs = [in_memory(peer, case, seed, arguments.peer_seconds) for seed in range(SEEDS)]
            print_row(work, peer, ours, theirs, target)
    work = f"random, {STORED_PARAMETERS} parameters, on disk"
    print_row(work, "optuna", *on_disk(arguments.folder), STORED_TARGET)


if __name__ == "__main__":
    main()
