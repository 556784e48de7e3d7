"""Times small trials of real frameworks, beside a fresh interpreter each and beside Ray Tune.

    scripts/loopback-only python benchmarks/real_work/trial_rates.py [WORK ...]

All three run two trials at a time on two cores. A tuner's rate is counted between the reports of
the later half of its trials, so it leaves out its start and the fork server's learning. Those are
in the last column: Tunewright's time from launch to exit for the first ten trials.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common import HERE, prepare_process

# Each module in trials/, with its targets against a fresh interpreter and against Ray Tune.
TARGETS = {
    "torch_adam": (50, 50),
    "sklearn_inside": (30, None),
    "lightning_fit": (None, 20),
    "transformers_fit": (None, 20),
    "keras_fit": (None, None),
    "boosting_inside": (None, None),
}
OUR_TRIALS, RAYS_TRIALS, FRESH_TRIALS = 120, 8, 4


def run_search(library, work, trials):
    """The seconds from launch to exit, and the trials per second."""
    with tempfile.TemporaryDirectory() as storage:
        started = time.perf_counter()
        command = [sys.executable, HERE / "tiny_search.py", library, work, str(trials), storage]
        subprocess.run(command, check=True, capture_output=True)
        seconds = time.perf_counter() - started
        logs = Path(storage).glob("run/*/result.json")
        times = sorted(json.loads(log.read_text())["at"] for log in logs)
    assert len(times) == trials
    later = times[trials // 2 - 1 :]
    return seconds, (len(later) - 1) / (later[-1] - later[0])


def rate_of_fresh_interpreters(work):
    def run_one(_):
        with tempfile.TemporaryDirectory() as folder:
            # As in a forked trial, the interpreter is not finalised.
            code = f"import os, {work}; {work}.train({{'rate': 0.01}}); os._exit(0)"
            variables = os.environ | {"OMP_NUM_THREADS": "1", "LOKY_MAX_CPU_COUNT": "1"}
            command = [sys.executable, "-c", code]
            subprocess.run(command, check=True, capture_output=True, cwd=folder, env=variables)

    run_one(0)  # compiles the modules
    started = time.perf_counter()
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(run_one, range(FRESH_TRIALS)))
    return FRESH_TRIALS / (time.perf_counter() - started)


def describe_ratio(ratio, target):
    return f"{ratio:.0f}" + ("" if target is None else f" ({target})")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("works", nargs="*", metavar="WORK", help=", ".join(TARGETS))
    works = parser.parse_args().works or TARGETS
    prepare_process()
    row = "{:18} {:>10} {:>8} {:>14} {:>8} {:>14} {:>10}".format
    print(
        row(
            "trials/s", "Tunewright", "fresh", "ratio (target)", "Ray", "ratio (target)", "first 10"
        )
    )
    for work in works:
        fresh = rate_of_fresh_interpreters(work)
        _, ours = run_search("tunewright", work, OUR_TRIALS)
        first, _ = run_search("tunewright", work, 10)
        _, rays = run_search("ray", work, RAYS_TRIALS)
        against_fresh, against_ray = map(describe_ratio, (ours / fresh, ours / rays), TARGETS[work])
        figures = (f"{ours:.1f}", f"{fresh:.2f}", against_fresh, f"{rays:.2f}", against_ray)
        print(row(work, *figures, f"{first:.1f} s"), flush=True)


if __name__ == "__main__":
    main()
