"""Turns the history of a run into a curve of regret, which is 0 at best."""

from __future__ import annotations

import functools
from pathlib import Path

import numpy as np
import tasks

# The shares of the time allowed at which a run with early stopping is read.
TIMES = np.linspace(0.05, 1, 96)
LEAST_BBOB_REGRET = 1e-8


class Scorer:
    def __init__(self, yahpo: Path) -> None:
        self._yahpo = yahpo

    def curve(self, suite: str, task: str, history: list[list[float]]) -> np.ndarray:
        """The regret after each trial, or with early stopping at each of TIMES."""
        values = np.array(history)
        if suite == "lcbench-asha":
            latest = np.searchsorted(values[:, 0], TIMES, side="right") - 1
            errors = np.where(latest >= 0, values[latest, 1], 100)
            return errors - _least_error(self._yahpo, "lcbench", task)
        if suite in ("zdt", "lcbench-two"):
            front, reference = _front(self._yahpo, suite, task)
            volumes = [_hypervolume(values[: end + 1], reference) for end in range(len(values))]
            return 1 - np.array(volumes) / _hypervolume(front, reference)
        least = np.minimum.accumulate(values[:, 0])
        if suite.startswith("bbob"):
            return np.log10(np.maximum(least, LEAST_BBOB_REGRET))
        return least - _least_error(self._yahpo, suite, task)


def unit(suite: str) -> str:
    if suite in ("zdt", "lcbench-two"):
        return "share of hypervolume missed"
    return "log10 of regret" if suite.startswith("bbob") else "regret, accuracy points"


def _hypervolume(points: np.ndarray, reference: np.ndarray) -> float:
    import moocore

    return float(moocore.hypervolume(points, ref=reference))


@functools.cache
def _least_error(yahpo: Path, scenario: str, task: str) -> float:
    return tasks.surrogate(yahpo, scenario).least_error(task)


@functools.cache
def _front(yahpo: Path, suite: str, task: str) -> tuple[np.ndarray, np.ndarray]:
    """Points that hold the best known front, and the reference: the median of random points."""
    units = np.random.default_rng(0).random((1_000, 8))
    if suite == "zdt":
        problem = tasks.zdt(int(task))
        drawn = np.array([problem.evaluate(tasks.config_at(problem.space, u)) for u in units])
        best = [tasks.config_at(problem.space, [x] + [0] * 7) for x in np.linspace(0, 1, 2_000)]
        # The first objective is 1 at the end of each front, and all of the front should count.
        reference = np.array([1.1, np.median(drawn[:, 1])])
        return np.array([problem.evaluate(config) for config in best]), reference
    networks = tasks.surrogate(yahpo, "lcbench")
    configs = [tasks.config_at(networks.space, u[: len(networks.space)]) for u in units]
    return networks.best_trade_offs(task), np.median(networks.two_losses(task, configs), axis=0)
