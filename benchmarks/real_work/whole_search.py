"""Times a whole search from launch to exit, beside a plain loop that does the same steps.

    scripts/loopback-only python benchmarks/real_work/whole_search.py [--ray] [asha] [pbt]

The loop runs as many epochs for each trial as the search did, and saves after each, on the same
two cores. It never pauses or restores a trial. Ray Tune takes minutes, so it runs only on request.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import HERE, prepare_process

TARGET = 1.25


def time_script(name, *arguments):
    """The seconds, and the number of epochs and the first rate of each trial that it stored."""
    with tempfile.TemporaryDirectory() as storage:
        started = time.perf_counter()
        command = [sys.executable, HERE / name, *arguments, storage]
        subprocess.run(command, check=True, capture_output=True)
        seconds = time.perf_counter() - started
        logs = [
            log.read_text().splitlines() for log in sorted(Path(storage).glob("run/*/result.json"))
        ]
    return seconds, [(len(lines), json.loads(lines[0])["config"]["rate"]) for lines in logs]


def compare(library, scheduler, repeats):
    ratios = []
    for _ in range(repeats):
        tuned, steps = time_script("scheduled_search.py", library, scheduler)
        plain, _ = time_script("plain_loop.py", json.dumps(steps))
        ratios.append(tuned / plain)
        epochs = sum(count for count, _ in steps)
        print(f"{library}, {scheduler}: {epochs} epochs in {tuned:.1f} s, the loop {plain:.1f} s")
    print(
        f"{library}, {scheduler}: ratio {statistics.median(ratios):.2f} (target {TARGET})",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("schedulers", nargs="*", metavar="asha|pbt")
    parser.add_argument("--repeats", type=int, default=3, help="take the median of so many runs")
    parser.add_argument("--ray", action="store_true", help="run Ray Tune too, once")
    options = parser.parse_args()
    prepare_process()
    time_script("plain_loop.py", "[[1, 0.01]]")  # compiles the modules
    for scheduler in options.schedulers or ("asha", "pbt"):
        compare("tunewright", scheduler, options.repeats)
        if options.ray:
            compare("ray", scheduler, 1)


if __name__ == "__main__":
    main()
