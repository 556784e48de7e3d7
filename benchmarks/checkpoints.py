"""Times reports with large checkpoints, beside a plain copy and Ray Tune.

The plain copy is `shutil.copytree` to the same disk. It syncs nothing, and nor does Ray Tune, so
their data is only in memory when they return; "plain copy, synced" adds one `os.sync()`. A report
to Tunewright has its checkpoint on the disk. Each time is the median of the rounds. Before each,
everything else is synced, the source too unless the row says "just written".

    scripts/loopback-only python benchmarks/checkpoints.py --peer /path/to/python-with-ray
"""

import argparse
import importlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# The number of files, the size of each, and the target for a report over a plain copy.
SHAPES = {"400 MB": (1, 400_000_000, 1.2), "2,000 files": (2000, 4096, 1.5)}
MANY_FILES = 50_000  # empty ones: a disk that trims each freed block takes minutes to clean up
PLAIN, REPORT = "plain copy", "report"


def fill(folder, count, size):
    folder.mkdir(exist_ok=True)
    block = os.urandom(min(size, 1_000_000) or 1)
    for number in range(count):
        with open(folder / str(number), "wb") as file:
            for _ in range(size // len(block)):
                file.write(block)


def touch_memory(folder, count, size):
    """In a virtual machine, memory that has lain unused is several times slower to write to."""
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        fill(Path(scratch), 1, count * size)


def set_aside(saved, folder):
    """Frees the name, and the space of large files. Deleting many would slow the next round."""
    for file in saved.iterdir():
        if file.stat().st_size > 1_000_000:
            file.unlink()
    saved.rename(tempfile.mkdtemp(dir=folder))


def seconds_of(action, *arguments):
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def fit(tune, train, folder, space=None, **checkpoint_options):
    config = tune.RunConfig(
        storage_path=str(folder),
        verbose=0,
        checkpoint_config=tune.CheckpointConfig(**checkpoint_options),
    )
    results = tune.Tuner(train, param_space=space, run_config=config).fit()
    assert not results.errors, results.errors
    return [result.metrics for result in results]


def time_reports(tune, folder, shape, rounds, can_move):
    """One trial takes turns at each way to save, so that all meet the same machine."""
    source, copy = folder / "source", folder / "copy"

    def report(**options):
        tune.report({}, checkpoint=tune.Checkpoint.from_directory(str(source), **options))

    ways = {PLAIN: lambda: shutil.copytree(source, copy), REPORT: report}
    if can_move:
        ways["plain copy, synced"] = lambda: (shutil.copytree(source, copy), os.sync())
        ways["report, move=True"] = lambda: report(move=True)
        ways["report, move=True, just written"] = lambda: report(move=True)

    def train(config):
        times = {name: [] for name in ways}
        for _ in range(rounds):
            for name, save in ways.items():
                is_fresh = name.endswith("just written")
                if not is_fresh and not any(source.glob("*")):
                    fill(source, *shape)
                os.sync()
                if is_fresh:
                    fill(source, *shape)
                touch_memory(folder, *shape)
                times[name].append(seconds_of(save))
                for saved in [*folder.glob("copy"), *folder.glob("*/*/checkpoint_*")]:
                    set_aside(saved, folder)
        tune.report({"times": {name: statistics.median(each) for name, each in times.items()}})

    (metrics,) = fit(tune, train, folder)
    return metrics["times"]


def time_many_files(tune, folder):
    """One trial saves two checkpoints, the second replacing the first, while another reports."""
    source, done = folder / "source", folder / "done"
    fill(source, MANY_FILES, 0)
    os.sync()

    def train(config):
        if config["saves"]:
            checkpoint = tune.Checkpoint.from_directory(source)
            times = [seconds_of(lambda: tune.report({}, checkpoint=checkpoint)) for _ in range(2)]
            time.sleep(1)  # the first is being deleted
            done.touch()
        else:
            times = []
            while not done.exists():
                times.append(seconds_of(tune.report, {}))
                time.sleep(0.005)
        return {"total": sum(times), "longest": max(times)}

    plain = seconds_of(shutil.copytree, source, folder / "copy")
    os.sync()
    saver, other = fit(tune, train, folder, {"saves": tune.grid_search([1, 0])}, num_to_keep=1)
    return {PLAIN: plain, "two reports": saver["total"], "other trial": other["longest"]}


def measure(package, folder, rounds):
    runtime = importlib.import_module(package)
    tune = importlib.import_module(f"{package}.tune")
    runtime.init(num_cpus=2, include_dashboard=False)
    is_ours = package == "tunewright"
    outcome = {}
    for name, (count, size, _) in SHAPES.items():
        with tempfile.TemporaryDirectory(dir=folder) as place:
            outcome[name] = time_reports(tune, Path(place), (count, size), rounds, is_ours)
    if is_ours:
        outcome["many"] = time_many_files(tune, folder)
    runtime.shutdown()
    return outcome


def run(python, package, parent):
    with tempfile.TemporaryDirectory(dir=parent) as folder, tempfile.TemporaryDirectory() as logs:
        command = [python, __file__, *sys.argv[1:], "--measure", package, os.path.abspath(folder)]
        environment = os.environ | {"RAY_USAGE_STATS_ENABLED": "0", "RAY_TMPDIR": logs}
        subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)
        return json.loads(Path(folder, "outcome.json").read_text())


def print_row(name, seconds, plain, note=""):
    print(f"  {name:<34}{seconds * 1000:9.1f} ms {seconds / plain:6.2f} x  {note}".rstrip())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--peer", default=sys.executable, help="an interpreter that has ray[tune]")
    parser.add_argument("--folder", help="on the disk to measure; by default the temporary one")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        package, folder = options.measure
        outcome = measure(package, Path(folder), options.rounds)
        Path(folder, "outcome.json").write_text(json.dumps(outcome))
        return 0

    ours = run(sys.executable, "tunewright", options.folder)
    probe = [options.peer, "-c", "import importlib.util as u; exit(not u.find_spec('ray'))"]
    has_ray = subprocess.run(probe, check=False).returncode == 0
    ray = run(options.peer, "ray", options.folder) if has_ray else None
    is_met = True
    for shape, (_, _, target) in SHAPES.items():
        times = ours[shape]
        print(shape)
        for name in sorted(times):
            print_row(name, times[name], times[PLAIN], f"target {target}" if name == REPORT else "")
        if ray:
            note = f"its own plain copy took {ray[shape][PLAIN] * 1000:.1f} ms"
            print_row("Ray Tune's report", ray[shape][REPORT], ray[shape][PLAIN], note)
        is_met &= times[REPORT] <= target * times[PLAIN]
    many = ours["many"]
    print(f"Two checkpoints of {MANY_FILES:,} empty files")
    print_row("twice one plain copy", 2 * many[PLAIN], 2 * many[PLAIN])
    print_row("both reports", many["two reports"], 2 * many[PLAIN])
    print(f"  another trial's longest report took {many['other trial'] * 1000:.1f} ms")
    if not ray:
        print("Ray Tune is not installed, and was left out.")
    return int(not is_met)


if __name__ == "__main__":
    sys.exit(main())
