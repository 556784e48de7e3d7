"""Runs the searchers on the benchmark tasks, and keeps each finished run for report.py.

    scripts/loopback-only python benchmarks/search/quality.py YAHPO_FOLDER RESULTS_FOLDER

It can be interrupted and started again. After changing a searcher, delete its folder in
RESULTS_FOLDER/tunewright.
"""

from __future__ import annotations

import argparse
import fnmatch
import time
from pathlib import Path

import one_thread  # noqa: F401

# isort: split
from suites import SEEDS, SLOW, Cache, suites


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("yahpo", type=Path, help="a copy of slds-lmu/yahpo_data")
    parser.add_argument("results", type=Path)
    parser.add_argument("--half", choices=["tuning", "reporting"], default="reporting")
    parser.add_argument("--suites", default="*", help="a pattern, such as 'bbob-*'")
    parser.add_argument("--contenders", default="*", help="a pattern, such as 'optuna/*'")
    parser.add_argument("--passes", type=int, default=SEEDS, help="seeds for each task")
    parser.add_argument("--slow-passes", type=int, default=1, help=f"the same for {SLOW}")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    cache = Cache(arguments.results)
    runs = [
        (turn, suite, contender, cell)
        for suite in suites(arguments.yahpo, arguments.half)
        if fnmatch.fnmatch(suite.name, arguments.suites)
        for contender in fnmatch.filter(suite.contenders, arguments.contenders)
        for turn, cell in enumerate(
            suite.cells(arguments.slow_passes if contender in SLOW else arguments.passes)
        )
    ]
    # Interleave the suites, so that an interrupted benchmark has covered all of them.
    for _, suite, contender, cell in sorted(runs, key=lambda run: run[0]):
        if not cache.path(suite, contender, cell).exists():
            start = time.process_time()
            history = suite.run(contender, *cell)
            seconds = time.process_time() - start
            cache.write(suite, contender, cell, {"history": history, "cpu_seconds": seconds})
            print(f"{suite.name} {contender} task {cell[0]} seed {cell[1]}: {seconds:.2f} s")


if __name__ == "__main__":
    main()
