"""Prints tables of the runs that quality.py has kept, and draws their regret.

python benchmarks/search/report.py YAHPO_FOLDER RESULTS_FOLDER [--plot FILE.png]
"""

from __future__ import annotations

import argparse
from pathlib import Path

import one_thread  # noqa: F401

# isort: split
import numpy as np
import scores
from scipy.stats import rankdata
from suites import SEEDS, Cache, Cell, Suite, suites

OURS = "tunewright/auto"
# These are ranked against each other, wherever a suite has them.
RANKED = [OURS, "optuna/gp", "optuna/tpe", "optuna/cmaes", "optuna/nsga2", "syne-tune/cqr"]
# Closer than this is a tie: the surrogates compute in single precision.
TIE_DECIMALS = 4
# A contender with fewer runs is neither ranked nor drawn, since it would cut the others' runs.
LEAST_RUNS = 5
# With fewer tasks, errors are taken over the runs, and hold for those tasks alone.
LEAST_TASKS = 10

Curves = dict[str, dict[Cell, np.ndarray]]  # by contender


def read_curves(suite: Suite, cache: Cache, scorer: scores.Scorer) -> Curves:
    curves: Curves = {}
    for contender in suite.contenders:
        for cell in suite.cells(SEEDS):
            if run := cache.read(suite, contender, cell):
                curve = scorer.curve(suite.name, cell[0], run["history"])
                curves.setdefault(contender, {})[cell] = curve
    return curves


def standard_error(values: np.ndarray, cells: list[Cell]) -> np.ndarray:
    """Standard error over the first axis. A task's runs are correlated, so they count as one."""
    tasks = np.array([task for task, _ in cells])
    if len(set(tasks)) >= LEAST_TASKS:
        values = np.array([values[tasks == task].mean(axis=0) for task in sorted(set(tasks))])
    return values.std(axis=0, ddof=1) / np.sqrt(len(values))


def with_error(values: np.ndarray, cells: list[Cell], sign: str = "") -> str:
    if len(values) == 1:
        return f"{values[0]:{sign}.2f}"
    error = standard_error(values, cells)
    digits = 3 if error < 0.02 else 2
    return f"{values.mean():{sign}.{digits}f} ± {error:.{digits}f}"


def finals(curves: dict[Cell, np.ndarray], cells: list[Cell]) -> np.ndarray:
    return np.array([curves[cell][-1] for cell in cells])


def shared_cells(curves: Curves, contenders: list[str]) -> list[Cell]:
    return sorted(set.intersection(*(set(curves[contender]) for contender in contenders)))


def well_sampled(curves: Curves, contenders: list[str]) -> list[str]:
    return [name for name in contenders if len(curves.get(name, ())) >= LEAST_RUNS]


def print_table(curves: Curves) -> None:
    ranked = well_sampled(curves, RANKED)
    common = shared_cells(curves, ranked)
    table = np.array([finals(curves[contender], common) for contender in ranked])
    ranks = dict(zip(ranked, rankdata(table.round(TIE_DECIMALS), axis=0), strict=True))
    print(
        "| Searcher | Runs | Final | `auto` on those runs | Difference | `auto` wins, loses "
        f"| Rank in {len(common)} runs |\n|{' --- |' * 7}"
    )
    for contender in curves:
        cells = shared_cells(curves, [OURS, contender])
        theirs, ours = finals(curves[contender], cells), finals(curves[OURS], cells)
        lead = theirs.round(TIE_DECIMALS) - ours.round(TIE_DECIMALS)
        paired = [
            f"{ours.mean():.3f}",
            with_error(lead, cells, "+"),
            f"{sum(lead > 0)}, {sum(lead < 0)}",
        ]
        row = [contender, str(len(cells)), with_error(theirs, cells)]
        row += [""] * 3 if contender == OURS else paired
        row.append(with_error(ranks[contender], common) if contender in ranks else "")
        print(f"| {' | '.join(row)} |")


def print_time_to_match(curves: Curves, baseline: str) -> None:
    print(f"\nThe share of the time in which the mean regret falls to {baseline}'s final one:")
    for contender in curves:
        cells = shared_cells(curves, [baseline, contender])
        mean = np.mean([curves[contender][cell] for cell in cells], axis=0)
        times = scores.TIMES[mean <= finals(curves[baseline], cells).mean() + 1e-9]
        print(f"- {contender}: {f'{times[0]:.2f}' if len(times) else 'never'}")


def plot(results: dict[str, Curves], path: Path) -> None:
    """Each panel shows the runs that all its contenders have, with bands of one standard error."""
    import matplotlib.pyplot as plt

    figure, grid = plt.subplots(2, 4, figsize=(14, 6.5), layout="constrained")
    panels, lines = iter(grid.flat), {}
    names = [*RANKED, "tunewright/tpe", "tunewright/random"]
    for (suite, curves), panel in zip(results.items(), panels, strict=False):
        shown = well_sampled(curves, names)
        cells = shared_cells(curves, shown)
        is_timed = suite == "lcbench-asha"
        for name in shown:
            table = np.array([curves[name][cell] for cell in cells])
            x = scores.TIMES if is_timed else np.arange(1, table.shape[1] + 1)
            x, table = x[len(x) // 10 :], table[:, len(x) // 10 :]
            mean, error = table.mean(axis=0), standard_error(table, cells)
            colour = f"C{names.index(name)}"
            (lines[name],) = panel.plot(x, mean, color=colour, lw=2.5 if name == OURS else 1.2)
            panel.fill_between(x, mean - error, mean + error, color=colour, alpha=0.1, lw=0)
        panel.set(title=f"{suite}, {len(cells)} runs", ylabel=scores.unit(suite))
        panel.set_xlabel("share of the time" if is_timed else "trials")
    for panel in grid.flat[len(results) :]:
        panel.axis("off")
    grid.flat[-1].legend(lines.values(), lines.keys(), loc="center", frameon=False)
    figure.savefig(path, dpi=75)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("yahpo", type=Path, help="a copy of slds-lmu/yahpo_data")
    parser.add_argument("results", type=Path)
    parser.add_argument("--half", choices=["tuning", "reporting"], default="reporting")
    parser.add_argument("--plot", type=Path, help="an image file to write")
    arguments = parser.parse_args()
    cache, scorer = Cache(arguments.results), scores.Scorer(arguments.yahpo)
    results = {}
    for suite in suites(arguments.yahpo, arguments.half):
        curves = read_curves(suite, cache, scorer)
        if OURS in curves:
            results[suite.name] = curves
            print(f"\n### `{suite.name}`: {scores.unit(suite.name)}\n")
            print_table(curves)
            if "tunewright/random" in curves:
                print_time_to_match(curves, "tunewright/random")
    if arguments.plot:
        plot(results, arguments.plot)


if __name__ == "__main__":
    main()
