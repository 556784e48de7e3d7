"""Trials of a trivial native command against `xargs -P2`, and the program's start-up time.

Usage: python benchmarks/command.py [PATH_OF_TUNEWRIGHT]
"""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time

TRIALS = 5000
ROUNDS = 5


def seconds(*words, **options):
    start = time.perf_counter()
    subprocess.run(words, check=True, stdout=subprocess.DEVNULL, **options)
    return time.perf_counter() - start


def main(program="build/dev/bin/tunewright"):
    command = shutil.which("true")
    numbers = "\n".join(map(str, range(TRIALS))).encode()
    ours, theirs = [], []
    # Removed only at the end: deleting files would slow the next round down.
    with tempfile.TemporaryDirectory() as folder:
        for number in range(ROUNDS):
            theirs.append(seconds("xargs", "-P2", "-n1", command, input=numbers))
            out = f"{folder}/{number}"
            flags = f"--cpus 2 --samples {TRIALS} --searcher random --param x=uniform(0,1)"
            ours.append(seconds(program, "run", "--dir", out, *flags.split(), "--", command, "{x}"))
            status = json.loads(subprocess.check_output([program, "status", out, "--json"]))
            assert status["counts"]["TERMINATED"] == TRIALS
    rate, peer = (TRIALS / statistics.median(times) for times in (ours, theirs))
    print(f"{rate:.0f} trials/s; xargs {peer:.0f}/s; ratio {rate / peer:.2f} (target 0.5)")
    start_ms = 1000 * statistics.median(seconds(program, "--version") for _ in range(50))
    print(f"starts in {start_ms:.1f} ms (target 20)")


if __name__ == "__main__":
    main(*sys.argv[1:])
