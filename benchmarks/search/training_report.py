"""Compares the measures that training.py has kept with those of the peers.

    python benchmarks/search/training_report.py RESULTS.json

A ratio is the geometric mean, over tasks, of mean regret over the other's. Its error is the
standard deviation over bootstrap samples of the seeds. A few diverged runs can decide a mean, so
"capped" is the same ratio with each regret capped at twice the other's 90th percentile.
"""

from __future__ import annotations

import argparse
import json
from pathlib import Path

import numpy as np

PEERS = Path(__file__).with_name("peers")
Regrets = dict[str, np.ndarray]  # by task, one for each seed
# A task on which every run finds the optimum would otherwise decide a geometric mean.
LEAST_RATIO = 0.05


def column(path: Path, suite: str, measure: int = 0) -> Regrets:
    runs = json.loads(path.read_text()) if path.exists() else {}
    own = {key.partition(" ")[2]: runs[key] for key in runs if key.startswith(f"{suite} ")}
    return {task: np.array(each)[:, measure] for task, each in own.items()}


def ratio(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    floor = LEAST_RATIO * np.maximum(np.maximum(ours, theirs), 1e-12)
    return np.maximum(ours, floor) / np.maximum(theirs, floor)


def compare(label: str, ours: Regrets, theirs: Regrets) -> None:
    tasks = sorted(ours.keys() & theirs.keys())
    if not tasks:
        return
    rng = np.random.default_rng(0)

    def resampled(runs: np.ndarray) -> np.ndarray:
        return rng.choice(runs, (500, len(runs))).mean(axis=1)

    logs = {task: np.log(ratio(ours[task].mean(), theirs[task].mean())) for task in tasks}
    drawn = [np.log(ratio(resampled(ours[task]), resampled(theirs[task]))) for task in tasks]
    families = sorted({task.partition("/")[0] for task in tasks})
    parts = [
        f"{family} {np.exp(np.mean([logs[t] for t in tasks if t.startswith(family)])):.2f}"
        for family in families
    ]
    whole, error = np.exp(np.mean(list(logs.values()))), np.exp(np.mean(drawn, axis=0)).std()
    caps = {task: 2 * np.quantile(theirs[task], 0.9) for task in tasks}
    capped = [
        ratio(*(np.minimum(runs[task], caps[task]).mean() for runs in (ours, theirs)))
        for task in tasks
    ]
    parts.append(f"capped {np.exp(np.log(capped).mean()):.2f}")
    print(f"{label:<34} {whole:.2f} ± {error:.2f}  ({', '.join(parts)})")


def share(label: str, measures: Regrets) -> None:
    if measures:
        print(f"{label:<34} {np.concatenate(list(measures.values())).mean():.3f}")


def report_curves(ours: Path, release: Path) -> None:
    asha, fifo = column(release, "curves-asha"), column(release, "curves-fifo")
    for suite in ("curves-auto", "curves-stop-only", "curves-promotion", "curves-asha"):
        compare(suite, column(ours, suite), asha)
        compare("  by last values", column(ours, suite, 1), column(release, "curves-asha", 1))
        share("  trials", column(ours, suite, 2))
    behind = {
        task: float(ratio(runs.mean(), min(asha[task].mean(), fifo[task].mean())))
        for task, runs in column(ours, "curves-auto").items()
    }
    if behind:
        listed = [f"{task} {value:.2f}" for task, value in behind.items() if value > 1.25]
        print(f"Over 1.25 of the better of ASHA and no stopping: {', '.join(listed) or 'none'}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("results", type=Path)
    ours, release = parser.parse_args().results, PEERS / "first-release.json"
    peers = sorted(set(PEERS.glob("*.json")) - {release})
    for measure, suite in enumerate(("noisy-30", "noisy-100")):
        compare(suite, column(ours, suite), column(release, suite))
        for peer in peers:
            compare(f"  over {peer.stem}", column(ours, suite), column(peer, "noisy-peer", measure))
        share("  coverage", column(ours, suite, 1))
        share("  reruns", column(ours, suite, 2))
    share("pure noise: coverage", column(ours, "pure-noise", 1))
    share("pure noise: gain claimed", column(ours, "pure-noise", 2))
    for suite in ("good-defaults", "bad-defaults", "cost", "transfer", "gpu"):
        compare(suite, column(ours, suite), column(release, suite))
    for peer in peers:
        compare(f"  over {peer.stem}", column(ours, "gpu"), column(peer, "gpu"))
    compare("unrelated, over no warm start", column(ours, "unrelated"), column(ours, "cold"))
    report_curves(ours, release)


if __name__ == "__main__":
    main()
