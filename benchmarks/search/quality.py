"""Runs the searchers on the benchmark tasks, and keeps each finished run for report.py.

    scripts/loopback-only python benchmarks/search/quality.py YAHPO_FOLDER RESULTS_FOLDER

It can be interrupted and started again. After changing a searcher, delete RESULTS_FOLDER/tunewright.
"""

from __future__ import annotations

import argparse
import fnmatch
import time
from pathlib import Path

from suites import SEEDS, SLOW, Cache, Cell, Suite, suites


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("yahpo", type=Path, help="a copy of slds-lmu/yahpo_data")
    parser.add_argument("results", type=Path)
    parser.add_argument("--half", choices=["tuning", "reporting"], default="reporting")
    parser.add_argument("--suites", default="*", help="a pattern, such as 'bbob-*'")
    parser.add_argument("--contenders", default="*", help="a pattern, such as 'optuna/*'")
    parser.add_argument(
        "--sample",
        choices=["none", "slow", "all"],
        default="slow",
        help="the contenders that run on a diagonal of the tasks and seeds only",
    )
    return parser.parse_args()


def cells(suite: Suite, contender: str, sample: str) -> list[Cell]:
    sampled = sample == "all" or (sample == "slow" and contender in SLOW)
    return suite.sample() if sampled else suite.grid()


def main() -> None:
    arguments = parse_arguments()
    cache = Cache(arguments.results)
    runs = [
        (suite, contender, cell)
        for suite in suites(arguments.yahpo, arguments.half)
        if fnmatch.fnmatch(suite.name, arguments.suites)
        for contender in fnmatch.filter(suite.contenders, arguments.contenders)
        for cell in cells(suite, contender, arguments.sample)
    ]
    # Seed by seed, so that an interrupted benchmark has covered every suite.
    for suite, contender, cell in sorted(runs, key=lambda run: SEEDS.index(run[2][1])):
        if not cache.path(suite, contender, cell).exists():
            start = time.process_time()
            history = suite.run(contender, *cell)
            seconds = time.process_time() - start
            cache.write(suite, contender, cell, {"history": history, "cpu_seconds": seconds})
            print(f"{suite.name} {contender} task {cell[0]} seed {cell[1]}: {seconds:.2f} s")


if __name__ == "__main__":
    main()
