"""Peak memory and CPU time of each reader, at 100,000 and 1,000,000 reports.

    cmake --build --preset dev --target product large_experiment_benchmark
    python benchmarks/growth.py

The reports lie in one trial, and in trials of ten each. Needs pandas and 1 GB of disk, takes about
two minutes, and exits with 1 if a target is missed.
"""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

BUILD = Path(__file__).parents[1] / "build/dev"
SIZES = (100_000, 1_000_000)
EXPORT_TARGET_MB = 100
TIME_GROWTH_TARGET = 15  # for ten times the reports

COMMANDS = (
    "export --history --format csv",
    "export --history --format jsonl",
    "export --history --format json",
    "export --format csv",
    "export --format json",
    "report --output -",
)
CALLS = (
    "results.get_dataframe()",
    "results.get_dataframe('loss', 'min')",
    "results[0].metrics_dataframe",
    "analysis.trial_dataframes[results[0].path]",
)
OPEN = """
import sys
import pandas
from tunewright import tune
analysis = tune.ExperimentAnalysis(sys.argv[1])
results = tune.ResultGrid(analysis)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def cost_of(*words: object) -> Cost:
    process = subprocess.Popen([str(word) for word in words], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"{words} has failed")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def measure(trials: int, reports: int) -> dict[str, Cost]:
    with tempfile.TemporaryDirectory() as folder:
        cost_of(BUILD / "benchmarks/large_experiment_benchmark", folder, trials, "inf", reports)
        costs = {
            each: cost_of(BUILD / "bin/tunewright", *each.split(), folder) for each in COMMANDS
        }
        return costs | {each: cost_of(sys.executable, "-c", OPEN + each, folder) for each in CALLS}


def main() -> int:
    missed = []
    with ThreadPoolExecutor(2) as pool:
        shapes = {
            "In one trial": [pool.submit(measure, 1, size) for size in SIZES],
            "In trials of ten": [pool.submit(measure, size // 10, 10) for size in SIZES],
        }
        for shape, futures in shapes.items():
            small, large = (future.result() for future in futures)
            print(f"{shape:44}{SIZES[0]:>17,}{SIZES[1]:>17,}")
            for reader in large:
                costs = small[reader], large[reader]
                print(f"{reader:44}" + "".join(f"{s:7.2f} s{mb:5.0f} MB" for s, mb in costs))
                if reader.startswith("export") and large[reader].megabytes >= EXPORT_TARGET_MB:
                    missed.append(f"{shape}, {reader} takes over {EXPORT_TARGET_MB} MB")
                if large[reader].seconds > TIME_GROWTH_TARGET * small[reader].seconds:
                    missed.append(f"{shape}, {reader} slows down over {TIME_GROWTH_TARGET} times")
    print("\n".join(missed) or "Every target is met.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
