"""The problems that searchers are compared on. Every objective is minimised."""

from __future__ import annotations

import functools
import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

Config = dict[str, Any]

# The first epoch is the untrained network, and the 52nd repeats the 51st.
EPOCHS = range(2, 52)


@dataclass(frozen=True)
class Dimension:
    name: str
    low: float = 0
    high: float = 1
    log: bool = False
    integer: bool = False
    choices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Task:
    space: Sequence[Dimension]
    evaluate: Callable[[Config], list[float]]
    objectives: int = 1


def box(dimensions: int, low: float, high: float) -> list[Dimension]:
    return [Dimension(f"x{index}", low, high) for index in range(dimensions)]


def bbob(function: int, dimensions: int, instance: int) -> Task:
    """A noiseless BBOB function, shifted so that its least value is 0."""
    import cocoex

    problem = cocoex.BareProblem("bbob", function, dimensions, instance)
    space = box(dimensions, -5, 5)
    least = problem.best_value()
    return Task(space, lambda config: [problem([config[d.name] for d in space]) - least])


def zdt(number: int, dimensions: int = 8) -> Task:
    """ZDT 1, 2, 3 or 6 (Zitzler, Deb and Thiele 2000)."""
    space = box(dimensions, 0, 1)

    def evaluate(config: Config) -> list[float]:
        first, *rest = (config[d.name] for d in space)
        mean = sum(rest) / len(rest)
        distance = 1 + 9 * mean
        if number == 6:
            first = 1 - math.exp(-4 * first) * math.sin(6 * math.pi * first) ** 6
            distance = 1 + 9 * mean**0.25
        ratio = first / distance
        shape = 1 - (math.sqrt(ratio) if number in (1, 3) else ratio**2)
        if number == 3:
            shape -= ratio * math.sin(10 * math.pi * first)
        return [first, distance * shape]

    return Task(space, evaluate, objectives=2)


class Surrogate:
    """One YAHPO Gym scenario: a network that predicts what a training run would report."""

    def __init__(self, folder: Path, scenario: str) -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        folder /= scenario
        self._session = onnxruntime.InferenceSession(folder / "model.onnx", options)
        self._codes = json.loads((folder / "encoding.json").read_text())
        self._is_lcbench = scenario == "lcbench"
        self._task_key = "OpenML_task_id" if self._is_lcbench else "task_id"
        listed = json.loads((folder / "config_space.json").read_text())["hyperparameters"]
        entries = {entry["name"]: entry for entry in listed}
        self.task_ids = sorted(entries[self._task_key]["choices"], key=int)
        self.space = [
            _dimension(entry)
            for name, entry in entries.items()
            if name not in (self._task_key, "epoch", "trainsize", "repl")
        ]

    def predict(
        self, task_id: str, configs: Sequence[Config], epochs: Sequence[int] = EPOCHS[-1:]
    ) -> np.ndarray:
        """One row of outputs for each config and epoch."""
        task = self._codes[self._task_key][task_id]
        if self._is_lcbench:
            names = ("batch_size", "learning_rate", "momentum", "weight_decay", "num_layers")
            names += ("max_units", "max_dropout")
            numbers = [[epoch, *(c[name] for name in names)] for c in configs for epoch in epochs]
            codes = [[task]] * len(numbers)
        else:
            names = ("cp", "maxdepth", "minbucket", "minsplit")
            numbers = [[*(c[name] for name in names), 1, 10] for c in configs]
            imputer = "num.impute.selected.cpo"
            codes = [[task, self._codes[imputer][c[imputer]]] for c in configs]
        inputs = {"x_cat": np.array(codes, np.int32), "x_cont": np.array(numbers, np.float32)}
        return self._session.run(None, inputs)[0].astype(float)

    def errors(self, outputs: np.ndarray) -> np.ndarray:
        """The validation error in percent."""
        return 100 - (outputs[:, 1] if self._is_lcbench else 100 * outputs[:, 0])

    def task(self, task_id: str) -> Task:
        return Task(self.space, lambda c: self.errors(self.predict(task_id, [c])).tolist())

    def two_losses(self, task_id: str, configs: Sequence[Config]) -> np.ndarray:
        """lcbench's validation error and cross-entropy."""
        outputs = self.predict(task_id, configs)
        return np.column_stack([self.errors(outputs), outputs[:, 2]])

    def two_objective_task(self, task_id: str) -> Task:
        return Task(self.space, lambda c: self.two_losses(task_id, [c])[0].tolist(), objectives=2)

    def curve(self, task_id: str, config: Config) -> tuple[list[float], list[float]]:
        """lcbench's seconds since the start, and error, after each epoch."""
        outputs = self.predict(task_id, [config], EPOCHS)
        return np.maximum.accumulate(outputs[:, 0]).tolist(), self.errors(outputs).tolist()

    def least_error(self, task_id: str) -> float:
        """The best that a long search finds: regret is measured from it."""
        return self._evolve(lambda configs: self.errors(self.predict(task_id, configs)), 100)

    def best_trade_offs(self, task_id: str) -> np.ndarray:
        """Both losses at every point of long searches on several blends of the two."""
        seen: list[np.ndarray] = []

        def blend(share: float, configs: list[Config]) -> np.ndarray:
            seen.append(self.two_losses(task_id, configs))
            return seen[-1] / seen[0].std(axis=0) @ [share, 1 - share]

        for share in (0, 0.5, 1):
            self._evolve(functools.partial(blend, share), 50)
        return np.concatenate(seen)

    def _evolve(self, losses: Callable[[list[Config]], np.ndarray], generations: int) -> float:
        """The least loss in so many generations of differential evolution, each of 100."""
        from scipy.optimize import differential_evolution

        return differential_evolution(
            lambda units: losses([config_at(self.space, unit) for unit in units.T]),
            [(-0.1, 1.1)] * len(self.space),  # clipped, so that corners are reached
            init=np.random.default_rng(0).random((100, len(self.space))),
            maxiter=generations - 1,
            rng=0,
            tol=0,
            polish=False,
            vectorized=True,
            updating="deferred",
        ).fun


@functools.cache
def surrogate(folder: Path, scenario: str) -> Surrogate:
    return Surrogate(folder, scenario)


def config_at(space: Sequence[Dimension], units: Sequence[float]) -> Config:
    """The config at a point of the unit cube."""
    config: Config = {}
    for d, coordinate in zip(space, units, strict=True):
        unit = min(max(float(coordinate), 0.0), 1.0)
        if d.choices:
            config[d.name] = d.choices[min(int(unit * len(d.choices)), len(d.choices) - 1)]
        else:
            value = d.low * (d.high / d.low) ** unit if d.log else d.low + (d.high - d.low) * unit
            config[d.name] = round(value) if d.integer else value
    return config


def _dimension(entry: dict[str, Any]) -> Dimension:
    if entry["type"] == "categorical":
        return Dimension(entry["name"], choices=tuple(entry["choices"]))
    integer = entry["type"] == "uniform_int"
    return Dimension(entry["name"], entry["lower"], entry["upper"], entry["log"], integer)
