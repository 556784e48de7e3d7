"""Tables of real training runs, as tasks. Every loss is minimised."""

from __future__ import annotations

import functools
import gzip
import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

Config = dict[str, Any]
GRIDS = ("fcnet", "hpobench_mlp", "nasbench201")
_MOST_OPTIONS = 16


class Grid:
    """Every combination of some options, each trained with several seeds."""

    def __init__(self, options: dict[str, list[Any]], losses: np.ndarray, seconds: Any = None):
        self.options = options
        self._losses, self._seconds = losses, seconds
        self.means = np.nanmean(losses, axis=-1)
        self.best = float(self.means.min())
        self.median_seconds = None if seconds is None else float(np.nanmedian(seconds))

    def place(self, config: Config) -> tuple[int, ...]:
        return tuple(options.index(config[name]) for name, options in self.options.items())

    def config(self, flat_index: int) -> Config:
        place = np.unravel_index(flat_index, self.means.shape)
        return {name: each[i] for (name, each), i in zip(self.options.items(), place, strict=True)}

    def mean(self, config: Config) -> float:
        return float(self.means[self.place(config)])

    def train(self, config: Config, rng: np.random.Generator) -> tuple[float, float]:
        """The loss and the seconds of one of the config's seeds, drawn with replacement."""
        place = self.place(config)
        seed = rng.choice(np.flatnonzero(~np.isnan(self._losses[place])))
        return float(self._losses[place][seed]), float(self._seconds[place][seed])


class Scattered:
    """Configs that form no grid. A config stands for the nearest of them, by ranks."""

    def __init__(self, configs: np.ndarray, outcomes: Any) -> None:
        _, first = np.unique(configs, axis=0, return_index=True)
        self.outcomes = [outcomes[row] for row in first]
        # None stands for the unit interval, on which a value lies at its quantile.
        self.options: dict[str, list[float] | None] = {}
        columns = []
        for index, column in enumerate(configs[first].T):
            values, ranks = np.unique(column, return_inverse=True)
            if len(values) > 1:
                self.options[f"x{index}"] = (
                    values.tolist() if len(values) <= _MOST_OPTIONS else None
                )
                columns.append(ranks / (len(values) - 1))
        self._places = np.array(columns).T

    def outcome(self, config: Config) -> Any:
        place = [
            config[name] if each is None else each.index(config[name]) / (len(each) - 1)
            for name, each in self.options.items()
        ]
        return self.outcomes[int(np.square(self._places - place).sum(axis=1).argmin())]


def names(data: Path, family: str) -> list[str]:
    """The tasks of a family, each as "family/name"."""
    if family == "nmt":
        found = list(_translation_runs(data))
    elif family == "transfer":
        found = list(_related_tasks(data))
    else:
        found = [path.stem for path in (data / family).glob("*.npz")]
    return [f"{family}/{name}" for name in sorted(found)]


@functools.cache
def grid(data: Path, task: str) -> Grid:
    arrays = np.load(data / f"{task}.npz")
    options = json.loads((data / task).with_name("space.json").read_text())
    losses = arrays["val_loss"] if "val_loss" in arrays else -arrays["val_acc"]
    return Grid(options, losses.astype(float), arrays["train_time"])


@functools.cache
def curves(data: Path, task: str) -> Scattered:
    """The outcomes are learning curves."""
    family, _, name = task.partition("/")
    if family == "nmt":
        runs = _translation_runs(data)[name]
        configs = np.array([list(run["hyperparams"].values()) for run in runs], float)
        return Scattered(configs, [run["perplexity_curve"] for run in runs])
    arrays = np.load(data / f"{task}.npz")
    # The first step is the untrained network.
    return Scattered(arrays["configs"], arrays["valid"][:, 1:].tolist())


def related(data: Path, task: str) -> Scattered:
    """The outcomes are losses. Tasks whose names begin alike have the same space."""
    return _related_tasks(data)[task.partition("/")[2]]


@functools.cache
def kernel_times(data: Path, task: str) -> tuple[dict[str, list[int]], dict[Any, np.ndarray]]:
    """The options, and each measured config's times, which are NaN if it failed."""
    arrays = np.load(data / f"{task}.npz")
    configs = arrays["configs"]
    columns = zip(arrays["names"].tolist(), configs.T, strict=True)
    options = {name: np.unique(column).tolist() for name, column in columns}
    return options, dict(zip(map(tuple, configs.tolist()), arrays["times_ms"], strict=True))


@functools.cache
def _translation_runs(data: Path) -> dict[str, list[dict[str, Any]]]:
    runs = defaultdict(list)
    with gzip.open(data / "nmt" / "nmtlc.jsonl.gz") as lines:
        for run in map(json.loads, lines):
            runs[f"{run['dataset_name']}-{run['basemodel']}"].append(run)
    return runs


@functools.cache
def _related_tasks(data: Path) -> dict[str, Scattered]:
    import pandas as pd

    tasks = {}
    for model, metric in (("XGBoost", "metric_error"), ("DeepAR", "metric_CRPS")):
        rows = pd.read_csv(data / "transfer" / f"{model}.csv.gz").dropna(subset=metric)
        for name, own in rows.groupby("task"):
            table = Scattered(own.filter(like="hp_").to_numpy(), own[metric].tolist())
            table.options = dict.fromkeys(table.options)  # some tasks lack an option or two
            tasks[f"{model}-{name}"] = table
    return tasks
