"""One search of each library that is built on Ray Tune, on Ray Tune and on Tunewright.

Usage, after `make test-libraries`: scripts/loopback-only python benchmarks/libraries.py [NAME...]

A time is that of the whole script, with its imports. Both tuners run it in the same environment.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
# Each library's script, and the package that has its version.
PACKAGES = {
    "flaml": "flaml",
    "neuralforecast": "neuralforecast",
    "lightning": "lightning",
    "chemprop": "chemprop",
    "autogluon": "autogluon.tabular",
    "tune_sklearn": "tune-sklearn",
    "scvi": "scvi-tools",
    "drevalpy": "drevalpy",
}


def locate(name):
    """The interpreter and the script."""
    if (script := ROOT / f"tests/libraries/scripts/{name}_uses.py").exists():
        return ROOT / f"build/envs/libraries/{name}/bin/python", script
    script = ROOT / f"tests/integration/libraries/scripts/{name}_uses.py"
    return ROOT / "build/envs/integration/bin/python", script


def version_of(python, package):
    source = f"import importlib.metadata as m; print(m.version({package!r}))"
    return subprocess.check_output([python, "-c", source], text=True).strip()


def seconds(*words):
    """None if the script fails."""
    # Ray would run its workers at a low priority, which any other load turns against it.
    environment = os.environ | {"PYTHONPATH": str(ROOT / "python"), "RAY_worker_niceness": "0"}
    environment.pop("TUNE_RESULT_DIR", None)  # Ray refuses it
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        done = subprocess.run(words, cwd=folder, env=environment, capture_output=True, text=True)
        elapsed = time.perf_counter() - start
    if done.returncode != 0:
        print(*words, "failed:", done.stderr[-600:], file=sys.stderr)
    return elapsed if done.returncode == 0 else None


def main(names):
    if unknown := set(names) - PACKAGES.keys():
        sys.exit(f"no library is named {sorted(unknown)}; the names are {list(PACKAGES)}")
    print(
        "| Library | Ray | On Ray Tune | On Tunewright | Ratio |\n| --- | --- | --- | --- | --- |"
    )
    failures = 0
    for name in names or PACKAGES:
        python, script = locate(name)
        # Ours goes first, so that it and not Ray pays for a cold disk cache.
        ours = seconds(python, "-m", "tunewright", script, "search")
        theirs = seconds(python, script, "search")
        failures += ours is None
        cells = [
            f"{PACKAGES[name]} {version_of(python, PACKAGES[name])}",
            version_of(python, "ray"),
            *("fails" if each is None else f"{each:.1f} s" for each in (theirs, ours)),
            f"{theirs / ours:.1f}" if ours and theirs else "",
        ]
        print("|", " | ".join(cells), "|", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
