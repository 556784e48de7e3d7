"""Runs one contender on tables of real training, and keeps its measures for training_report.py.

    scripts/loopback-only python benchmarks/search/training.py DATA RESULTS.json

It can be interrupted and started again. After changing Tunewright, delete its file. The contender
"first-release" needs commit 314c9d3 on PYTHONPATH.
"""

from __future__ import annotations

import argparse
import fnmatch
import functools
import json
import multiprocessing
import os
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path

import one_thread  # noqa: F401

# isort: split
import curve_runs
import table_runs
import tables

Run = Callable[[str, Path, str, int], list[float]]
CURVES = ("taskset", "nmt", "lcbench")
# Every sixth of its tasks, by rising id.
LCBENCH = ("3945", "146212", "167181", "168329", "168910", "189905")
part = functools.partial

# For each suite, its families of tasks and its run.
SUITES: dict[str, tuple[tuple[str, ...], Run]] = {
    "noisy-30": (tables.GRIDS, part(table_runs.noisy, trials=30)),
    "noisy-100": (tables.GRIDS, part(table_runs.noisy, trials=100)),
    "noisy-peer": (tables.GRIDS, table_runs.noisy_peer),
    "pure-noise": (tables.GRIDS, part(table_runs.pure_noise, trials=50)),
    "good-defaults": (tables.GRIDS, part(table_runs.with_defaults, trials=15, shares=(0, 0.1))),
    "bad-defaults": (tables.GRIDS, part(table_runs.with_defaults, trials=50, shares=(0.75, 1))),
    "cost": (tables.GRIDS, table_runs.with_cost),
    "curves-auto": (CURVES, part(curve_runs.run, scheduler="auto")),
    "curves-stop-only": (CURVES, part(curve_runs.run, scheduler="auto", saves=False)),
    "curves-promotion": (CURVES, part(curve_runs.run, scheduler="promotion_asha")),
    "curves-asha": (CURVES, part(curve_runs.run, scheduler="asha")),
    "curves-fifo": (CURVES, part(curve_runs.run, scheduler="fifo")),
    "transfer": (("transfer",), part(table_runs.transfer, trials=10, kind="related")),
    "unrelated": (("transfer",), part(table_runs.transfer, trials=30, kind="unrelated")),
    "cold": (("transfer",), part(table_runs.transfer, trials=30, kind="cold")),
    "gpu": (("gpu_convolution",), part(table_runs.kernel, trials=100)),
}
_OWN = "noisy-30 noisy-100 *-defaults cost transfer gpu"
WANTED = {
    "tunewright": f"{_OWN} pure-noise curves-auto unrelated cold",
    "first-release": f"{_OWN} curves-asha curves-fifo",
    "optuna/tpe": "noisy-peer gpu",
    "optuna/gp": "noisy-peer gpu",
    "smac/forest": "noisy-peer",
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder of the tables")
    parser.add_argument("results", type=Path)
    parser.add_argument("--contender", choices=WANTED, default="tunewright")
    parser.add_argument("--suites", nargs="+", help="patterns, such as 'noisy-*'")
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument("--processes", type=int, default=1)
    return parser.parse_args()


def tasks_of(data: Path, family: str) -> list[str]:
    return (
        [f"lcbench/{id}" for id in LCBENCH] if family == "lcbench" else tables.names(data, family)
    )


def run_seeds(contender: str, data: Path, job: tuple[str, range]) -> tuple[str, list[list[float]]]:
    warnings.simplefilter("ignore")
    key, seeds = job
    suite, _, task = key.partition(" ")
    runs = [SUITES[suite][1](contender, data, task, seed) for seed in seeds]
    return key, [[float(f"{float(measure):.4g}") for measure in run] for run in runs]


def main() -> None:
    arguments = parse_arguments()
    path = arguments.results
    results = json.loads(path.read_text()) if path.exists() else {}
    patterns = arguments.suites or WANTED[arguments.contender].split()
    keys = [
        f"{suite} {task}"
        for pattern in patterns
        for suite in fnmatch.filter(SUITES, pattern)
        for family in SUITES[suite][0]
        for task in tasks_of(arguments.data, family)
    ]
    jobs = [(key, range(len(results.get(key, [])), arguments.seeds)) for key in keys]
    scratch = tempfile.TemporaryDirectory()
    os.environ[table_runs.SCRATCH_VARIABLE] = scratch.name
    with scratch, multiprocessing.Pool(arguments.processes) as pool:
        work = part(run_seeds, arguments.contender, arguments.data)
        for key, runs in pool.imap_unordered(work, [job for job in jobs if job[1]]):
            results.setdefault(key, []).extend(runs)
            lines = (f'"{k}":{json.dumps(v, separators=(",", ":"))}' for k, v in results.items())
            path.with_suffix(".partial").write_text("{\n" + ",\n".join(sorted(lines)) + "\n}\n")
            path.with_suffix(".partial").replace(path)


if __name__ == "__main__":
    main()
