"""How soon the dashboard shows a large experiment, and what an open one costs a run.

    cmake --build --preset dev --target product large_experiment_benchmark
    scripts/loopback-only python benchmarks/dashboard.py

Needs Playwright, psutil and Debian's Chromium, which runs on the same machine and draws without a
GPU. Takes about two and a half minutes, and exits with 1 if a target is missed.
"""

import argparse
import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import psutil
from playwright.sync_api import Browser, Page, sync_playwright

BUILD = Path(__file__).parents[1] / "build/dev"
WRITER = BUILD / "benchmarks/large_experiment_benchmark"
CORES = len(os.sched_getaffinity(0))
FIRST_VIEW_TARGET_S = 2.0
SLOWDOWN_TARGET = 0.05
LIVE_TRIALS_PER_S = 200
SETTLING_MS = 2000  # a new window keeps Chromium busy with work of its own for a while

# Trials that do nothing but report keep every core and the store as busy as they can be.
RUN = """
import sys
from tunewright import tune

def train(config):
    for step in range(1, 11):
        tune.report({"loss": (config["x"] - 0.3) ** 2 + config["y"] / step})

results = tune.Tuner(
    train,
    param_space={name: tune.uniform(0, 1) for name in "uvwxyz"},
    tune_config=tune.TuneConfig(
        metric="loss", mode="min", num_samples=-1, time_budget_s=float(sys.argv[2])
    ),
    run_config=tune.RunConfig(name="run", storage_path=sys.argv[1], verbose=0),
).fit()
print(len(results))
"""


@contextlib.contextmanager
def dashboard(page: Page, directory: Path) -> Iterator[None]:
    """Starts a server, and shows its first view in the page."""
    command = [BUILD / "bin/tunewright", "ui", directory, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            page.goto(server.stdout.readline().decode().strip(), wait_until="commit")
            yield
        finally:
            page.close()
            server.terminate()


def wait_for(page: Page, selector: str) -> None:
    # Playwright's own waiting polls only twice a second, which is too coarse.
    found = "selector => document.querySelector(selector) !== null"
    page.wait_for_function(found, arg=selector, polling=20, timeout=120_000)


def viewer_cpu_s() -> float:
    """CPU seconds of the server and the browser, this process's only long-lived descendants."""
    total = 0.0
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            if process.name() in ("tunewright", "chromium"):
                total += sum(process.cpu_times()[:4])
    return total


def first_view(browser: Browser, directory: Path) -> tuple[float, float, float, float]:
    """Seconds from the command's start to the leading trials, to the history chart and to the whole
    overview; and the CPU seconds. The browser is running, with nothing cached."""
    page = browser.new_page()
    page.wait_for_timeout(SETTLING_MS)
    cpu, start = viewer_cpu_s(), time.perf_counter()
    with dashboard(page, directory):
        wait_for(page, "tbody tr")
        leaders = time.perf_counter() - start
        wait_for(page, "[data-view=history] .point")
        history = time.perf_counter() - start
        wait_for(page, "[data-view=importance] .point")
        return leaders, history, time.perf_counter() - start, viewer_cpu_s() - cpu


def share_while_growing(browser: Browser, directory: Path, seconds: float) -> float:
    """The share of the machine's CPU time that it takes to watch the large experiment grow."""
    page = browser.new_page()
    with dashboard(page, directory):
        wait_for(page, "[data-view=importance] .point")
        cpu, start = viewer_cpu_s(), time.perf_counter()
        trials = round(seconds * LIVE_TRIALS_PER_S)
        subprocess.run([WRITER, directory, str(trials), str(LIVE_TRIALS_PER_S)], check=True)
        return (viewer_cpu_s() - cpu) / (time.perf_counter() - start) / CORES


def trials_run(storage: Path, seconds: float) -> int:
    command = [sys.executable, "-c", RUN, storage, str(seconds)]
    return int(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def trials_run_watched(browser: Browser, storage: Path, seconds: float) -> tuple[int, float]:
    """Also gives the dashboard's share of the machine's CPU time."""
    (storage / "run").mkdir(parents=True)
    page = browser.new_page()
    with dashboard(page, storage / "run"):
        page.wait_for_function("() => window.Plotly !== undefined", polling=50)
        cpu, start = viewer_cpu_s(), time.perf_counter()
        trials = trials_run(storage, seconds)
        share = (viewer_cpu_s() - cpu) / (time.perf_counter() - start) / CORES
        if page.locator("[data-view=history] .point").count() == 0:
            raise RuntimeError("The page did not follow the run.")
        return trials, share


def measure_large(browser: Browser, directory: Path, trials: int, seconds: float) -> bool:
    subprocess.run([WRITER, directory, str(trials)], check=True)
    views = [first_view(browser, directory) for _ in range(3)]
    leaders, history, whole, cpu = map(statistics.median, zip(*views, strict=True))
    print(f"{trials:,} trials and {10 * trials:,} reports, on {CORES} cores; the median of three:")
    print(f"  best trial and leading trials  {leaders:5.2f} s")
    print(f"  and the history chart          {history:5.2f} s  (target {FIRST_VIEW_TARGET_S} s)")
    print(f"  and importance                 {whole:5.2f} s, with {cpu:.2f} s of CPU in all")
    share = share_while_growing(browser, directory, seconds)
    print(f"  watching {LIVE_TRIALS_PER_S} more a second arrive takes {share:.1%} of the CPU")
    return history < FIRST_VIEW_TARGET_S


def measure_slowdown(browser: Browser, root: Path, pairs: int, seconds: float) -> bool:
    print(f"Trials that a real run finishes in {seconds:g} s:")
    alone, watched = [], []
    for pair in range(pairs):
        # Alternate the order, in case the machine's speed drifts.
        if pair % 2 == 0:
            alone.append(trials_run(root / f"alone{pair}", seconds))
        trials, share = trials_run_watched(browser, root / f"watched{pair}", seconds)
        watched.append(trials)
        if pair % 2 == 1:
            alone.append(trials_run(root / f"alone{pair}", seconds))
        print(f"  {alone[-1]} alone, {trials} watched; the dashboard took {share:.1%} of the CPU")
    slowdown = sum(alone) / sum(watched) - 1
    print(f"  slowdown {slowdown:.1%}  (target {SLOWDOWN_TARGET:.0%})")
    return slowdown < SLOWDOWN_TARGET


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=100_000)
    parser.add_argument("--seconds", type=float, default=24, help="the length of each run")
    parser.add_argument("--pairs", type=int, default=2, help="of runs, with and without")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path="/usr/bin/chromium",
            args=["--disable-background-networking", "--disable-component-update", "--disable-gpu"],
        )
        is_quick = measure_large(browser, Path(scratch, "large"), options.trials, options.seconds)
        is_light = measure_slowdown(browser, Path(scratch), options.pairs, options.seconds)
    return 0 if is_quick and is_light else 1


if __name__ == "__main__":
    sys.exit(main())
