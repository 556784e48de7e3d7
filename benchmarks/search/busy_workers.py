"""Measures how busy a searcher keeps many workers, and what a suggestion costs as trials add up.

    python benchmarks/search/busy_workers.py

The trials sleep, so two cores are enough. Random search in the same run shows what starting their
processes costs by itself.
"""

from __future__ import annotations

import argparse
import math
import random
import tempfile
import time
from typing import Any

import one_thread  # noqa: F401

# isort: split
import tunewright
from tunewright import tune

WORKERS = 64
PARAMETERS = 50
TRIAL_SECONDS = 2
TARGET = 0.95
# With 448 trials `auto` keeps its Gaussian process to the end. With 640 it hands over at trial 300.
SEARCHES = [
    ("random", "mixed", 448),
    ("auto", "floats", 448),
    ("auto", "mixed", 448),
    ("auto", "mixed", 640),
]

SEARCHERS = ["gp", "tpe", "cqr", "bohb", "cmaes", "nsga2"]
HISTORIES = [1_000, 10_000, 30_000]
COST_PARAMETERS = 10
TIMED_TRIALS = 40


def space_of(parameters: int, kind: str = "floats") -> dict[str, Any]:
    """Of a "mixed" space a fifth are integers, and a fifth are choices without an order."""
    domains = [tune.uniform(-5, 5)] * 3
    if kind == "mixed":
        domains += [tune.randint(-5, 6), tune.choice(["-3", "0", "3"])]
    return {f"x{index}": domains[index % len(domains)] for index in range(parameters)}


def loss_of(config: dict[str, Any]) -> float:
    """A bowl with ripples, whose floor is not in the middle."""
    gaps = [float(value) - (int(name[1:]) % 7) + 2.75 for name, value in config.items()]
    return sum(gap * gap - math.cos(3 * gap) + 1 for gap in gaps)


def sleep_and_report(config: dict[str, Any]) -> None:
    began = time.time()
    time.sleep(TRIAL_SECONDS)
    tune.report({"loss": loss_of(config), "began": began, "ended": time.time()})


def print_busy_share(searcher: str, kind: str, trials: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        results = tune.Tuner(
            sleep_and_report,
            param_space=space_of(PARAMETERS, kind),
            tune_config=tune.TuneConfig(
                metric="loss", mode="min", search_alg=searcher, num_samples=trials
            ),
            run_config=tune.RunConfig(storage_path=folder, verbose=0),
        ).fit()
        reports = [result.metrics for result in results]
    first = min(report["began"] for report in reports)

    def share_until(end: float) -> float:
        busy = sum(min(report["ended"], end) - report["began"] for report in reports)
        return float(busy / (WORKERS * (end - first)))

    supplied = share_until(max(report["began"] for report in reports))
    whole = share_until(max(report["ended"] for report in reports))
    missed = " (missed)" if supplied < TARGET else ""
    print(f"| `{searcher}` | {kind} | {trials} | {supplied:.1%}{missed} | {whole:.1%} |")


def milliseconds_per_trial(study: tunewright.Study, trials: int, noise: random.Random) -> float:
    start = time.process_time()
    for _ in range(trials):
        trial = study.ask()
        study.tell(trial, loss_of(trial.config) + noise.gauss(0, 1))
    return 1000 * (time.process_time() - start) / trials


def cost_after(searcher: str, trials: int) -> float:
    """The history is a warm start of random points, which takes far less time than a search."""
    rng, space = random.Random(0), space_of(COST_PARAMETERS)
    search = tune.create_searcher(searcher)
    for _ in range(trials):
        config = {name: rng.uniform(-5, 5) for name in space}
        search.add_evaluated_point(config, loss_of(config))
    study = tunewright.Study(space, searcher=search)
    milliseconds_per_trial(study, 2, rng)  # these read the history
    return milliseconds_per_trial(study, TIMED_TRIALS, rng)


def costs_of_confirm() -> list[float]:
    """Around random search, with no known end, so that reruns go on throughout."""
    study = tunewright.Study(space_of(COST_PARAMETERS), searcher="random", confirm=True)
    rng, done, costs = random.Random(0), 0, []
    for trials in HISTORIES:
        timed = trials // 10
        milliseconds_per_trial(study, trials - timed - done, rng)
        costs.append(milliseconds_per_trial(study, timed, rng))
        done = trials
    return costs


def print_costs(name: str, costs: list[float]) -> None:
    cells = " | ".join(f"{cost:.2f}" for cost in costs)
    print(f"| `{name}` | {cells} | {costs[-1] / costs[-2]:.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", choices=["busy", "cost"])
    only = parser.parse_args().only
    if only != "cost":
        tunewright.init(num_cpus=WORKERS)
        print("| Searcher | Space | Trials | Busy until the last start | Until the last end |")
        print("| --- | --- | --- | --- | --- |")
        for search in SEARCHES:
            print_busy_share(*search)
        print()
    if only != "busy":
        print(f"| ms per trial after | {' | '.join(f'{n:,}' for n in HISTORIES)} | Last growth |")
        print("| --- | --- | --- | --- | --- |")
        for searcher in SEARCHERS:
            print_costs(searcher, [cost_after(searcher, trials) for trials in HISTORIES])
        print_costs("confirm", costs_of_confirm())


if __name__ == "__main__":
    main()
