"""Runs one script on Tunewright and on Ray Tune, and prints the ratios of their speeds.

    scripts/loopback-only python benchmarks/overhead/compare.py

A rate is counted between the reports that the trials themselves time, so it leaves out start-up.
Each tuner gets as many trials as it needs to run for some seconds.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent


@dataclass
class Measurement:
    seconds: float
    peak_mb: float
    report_times: list[float]

    @property
    def rate(self):
        # The two slots start together, so the first two reports open the interval.
        return (len(self.report_times) - 2) / (self.report_times[-1] - self.report_times[1])


@dataclass
class Work:
    name: str
    target: int
    trials: tuple[int, int]  # Tunewright's and Ray's
    reports: tuple[int, int] = (1, 1)
    module: str = "trivial"
    reuse: bool = False


WORK = [
    Work("trials, a process each", 500, trials=(4000, 16)),
    Work("the same, with heavy imports", 100, trials=(600, 12), module="heavy_imports"),
    Work("trials, reuse_actors=True", 40, trials=(10000, 400), reuse=True),
    Work("reports, two trials at once", 20, trials=(2, 2), reports=(40000, 3000)),
]


def measure(library, trials, reports=1, module="trivial", reuse=False):
    with tempfile.TemporaryDirectory() as storage:
        arguments = map(str, (library, module, trials, reports, reuse, storage))
        started = time.perf_counter()
        output = subprocess.check_output([sys.executable, HERE / "workload.py", *arguments])
        seconds = time.perf_counter() - started
        last = next(line for line in reversed(output.splitlines()) if line.startswith(b'{"peak'))
        summary = json.loads(last)
        logs = Path(summary["directory"]).glob("*/result.json")
        times = [json.loads(line)["at"] for log in logs for line in log.read_text().splitlines()]
    assert len(times) == trials * reports
    return Measurement(seconds, summary["peak_mb"], sorted(times))


def show(name, ours, theirs, ratio, target):
    print(f"{name:32} {ours:>12} {theirs:>12} {ratio:>8.1f} {target:>8}", flush=True)


def compare_rates(works, repeats):
    print(f"{'':32} {'Tunewright':>12} {'Ray Tune':>12} {'ratio':>8} {'target':>8}")
    for work in works:
        ours, theirs = (
            statistics.median(
                measure(library, trials, reports, work.module, work.reuse).rate
                for _ in range(repeats)
            )
            for library, trials, reports in zip(
                ("tunewright", "ray"), work.trials, work.reports, strict=True
            )
        )
        show(work.name, f"{ours:,.0f}/s", f"{theirs:,.2f}/s", ours / theirs, work.target)


def compare_whole_script():
    ours, theirs = (
        statistics.median(measure(library, 1).seconds for _ in range(3))
        for library in ("tunewright", "ray")
    )
    show("a whole one-trial script", f"{ours:.3f} s", f"{theirs:.2f} s", theirs / ours, 25)


def check_long_run():
    run = measure("tunewright", 20000)
    times = run.report_times
    slowdown = (times[-1] - times[-1001]) / (times[2000] - times[1000])
    print(f"20,000 trials: the last 1,000 take {slowdown:.2f} times as long as the second (1.5)")
    print(f"20,000 trials: the driver peaks at {run.peak_mb:.0f} MB (150)")


def prepare():
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    os.environ["PYTHONPATH"] = os.pathsep.join([str(HERE), os.environ.get("PYTHONPATH", "")])
    # As after an installation with pip, both tuners start from compiled modules.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    for library in ("tunewright", "ray"):
        measure(library, 1, module="heavy_imports")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repeats", type=int, default=1, help="take the median of so many runs")
    repeats = parser.parse_args().repeats
    prepare()
    compare_rates(WORK, repeats)
    compare_whole_script()
    check_long_run()


if __name__ == "__main__":
    main()
