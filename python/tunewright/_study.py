"""Tuning by ask and tell."""

from __future__ import annotations

import operator
import os
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tunewright import _engine
from tunewright._objects import plain_result
from tunewright._recommendation import Recommendation, with_config
from tunewright._storage.location import local_path
from tunewright.tune.search._resolve import make_source, searcher_of
from tunewright.tune.search._task import Constraint, as_tuple
from tunewright.tune.search.searcher import Searcher

SearchExhaustedError = _engine.SearchExhaustedError


class _DefaultText(str):
    """A default that can be told from an equal argument."""


_DEFAULT_MODE = _DefaultText("min")


class StudyTrial:
    """One config of a study, and what has been told about it."""

    __slots__ = ("_config", "_study", "number")

    def __init__(self, study: Study, number: int, config: dict[Any, Any] | None = None) -> None:
        self._study = study
        self._config = config
        self.number = number

    @property
    def config(self) -> dict[Any, Any]:
        """The values to evaluate. Changing them does not change the study."""
        if self._config is None:
            with self._study._lock:
                self._config = self._study._engine.config(self.number)
        return self._config

    @property
    def seed(self) -> int:
        """For the objective's own randomness. It is below 2**31, and new for each rerun."""
        with self._study._lock:
            return self._study._engine.seed(self.number)

    @property
    def status(self) -> str:
        """Either "RUNNING", "TERMINATED" or "ERROR"."""
        with self._study._lock:
            return self._study._engine.status(self.number)

    @property
    def values(self) -> list[float] | None:
        """One value for each objective, or None if none was told."""
        with self._study._lock:
            return self._study._engine.values(self.number) or None

    @property
    def value(self) -> float | None:
        """The value of the only objective, or None if none was told."""
        values = self.values
        if values is not None and len(values) > 1:
            raise ValueError("the study has several objectives: read `values`")
        return None if values is None else values[0]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, StudyTrial):
            return NotImplemented
        return self._study is other._study and self.number == other.number

    def __hash__(self) -> int:
        return hash((id(self._study), self.number))

    def __repr__(self) -> str:
        return f"<StudyTrial {self.number} {self.status} config={self.config} values={self.values}>"


class Study:
    """Suggests configs for an objective that the caller evaluates. Threads may share it.

    Args:
        space: The search space, as a `Tuner`'s `param_space`.
        mode: "min" or "max", or a list of them for several objectives.
        searcher: A searcher, or its name.
        seed: A seed or a NumPy generator; None draws one. A searcher's own seed overrides it, and
            a reopened study keeps the one it had.
        path: A local directory that stores it as an experiment. An existing study is resumed,
            and keeps the objectives, budgets, constraints and `confirm` that this call leaves out.
        metric: The objectives' names: by default "value", or "value_0", "value_1" and so on.
        num_samples: The most trials, or walks through the grids. It helps "auto" to choose.
        constraints: Conditions on the config: text such as "a < b", or functions of it.
        result_constraints: Conditions on the result, such as "latency <= 20".
        confirm: Spend some of the trials on reruns of the leaders, as far as the noise warrants.
        cost_budget: End when the trials have cost this much, and meanwhile prefer cheap configs.
        cost_key: The metric that holds a trial's cost, in place of `tell(..., cost=)`.
    """

    def __init__(
        self,
        space: Mapping[Any, Any],
        mode: str | Sequence[str] = _DEFAULT_MODE,
        searcher: Searcher | str | None = "auto",
        seed: Any = 0,
        path: str | os.PathLike[str] | None = None,
        *,
        metric: str | Sequence[str] | None = None,
        num_samples: int | None = None,
        constraints: Constraint | Sequence[Constraint] | None = None,
        result_constraints: str | Sequence[str] | None = None,
        confirm: bool = False,
        cost_budget: float | None = None,
        cost_key: str = "cost",
    ) -> None:
        searcher = searcher_of(searcher)
        self._path = None if path is None else local_path(path) or os.fspath(path)
        stored = _StoredSettings(self._path)
        if stored.objectives and metric is None and not searcher.metric:
            metrics, modes = map(list, zip(*stored.objectives, strict=True))
            if mode is _DEFAULT_MODE:
                mode = modes if len(modes) > 1 else modes[0]
            if len(as_tuple(mode)) == len(metrics):
                metric = metrics if len(metrics) > 1 else metrics[0]
        elif mode is _DEFAULT_MODE:
            modes = [dict(stored.objectives).get(name, "min") for name in as_tuple(metric)]
            mode = modes if len(modes) > 1 else modes[0] if modes else "min"
        if num_samples is None:
            num_samples = stored.num_samples
        if constraints is None:
            constraints = stored.constraints()
        if result_constraints is None:
            result_constraints = stored.source.get("result_constraints")
        search = make_source(
            searcher,
            space,
            metric=metric or searcher.metric or _default_metric(mode),
            mode=mode,
            num_samples=num_samples,
            experiment_path=self._path,
            constraints=constraints,
            result_constraints=result_constraints,
            seed=seed,
        )
        self._metrics = [name for name, _ in search.objectives]
        self._lock = threading.RLock()
        self._engine = _engine.Study(
            search.source,
            search.objectives,
            search.seed,
            self._path,
            None if num_samples == -1 else num_samples,
            as_tuple(result_constraints),
            bool(confirm),
            None if cost_budget is None else float(cost_budget),
            cost_key,
        )

    def ask(self) -> StudyTrial:
        """A new trial. Any number of them may wait to be told.

        Raises:
            SearchExhaustedError: Every config of a finite space has been asked for,
                `num_samples` have, or the cost budget is spent.
        """
        with self._lock:
            return StudyTrial(self, *self._engine.ask())

    def tell(self, trial: StudyTrial | int, value: Any, *, cost: float | None = None) -> None:
        """Ends a trial with a number, one number for each objective, or a dict of metrics."""
        number = self._number_of(trial)
        with self._lock:
            if cost is not None:
                result = {**self._result_of(value), self._engine.cost_key: float(cost)}
                self._engine.tell_result(number, result)
            elif type(value) is float:
                self._engine.tell(number, value)
            else:
                self._engine.tell_result(number, self._result_of(value))

    def fail(self, trial: StudyTrial | int, message: str = "failed") -> None:
        """Ends a trial whose config cannot be evaluated. Searchers steer away from it."""
        with self._lock:
            text = str(message).encode(errors="backslashreplace").decode()
            self._engine.fail(self._number_of(trial), text)

    def abandon(self, trial: StudyTrial | int) -> None:
        """Ends a trial for a reason that says nothing about its config."""
        with self._lock:
            self._engine.abandon(self._number_of(trial))

    def optimize(
        self,
        objective: Callable[[dict[Any, Any]], Any],
        n: int,
        *,
        catch: type[Exception] | Sequence[type[Exception]] = (),
    ) -> None:
        """Tells `objective(config)` for `n` more trials, or until the search is exhausted.

        If the objective raises, its trial fails. The exception passes on, unless `catch` names it.
        """
        caught = as_tuple(catch)
        with self._lock:
            # Threads that share a study each plan their part, and the latest plan counts.
            self._engine.plan(min(operator.index(n), sys.maxsize))
        for _ in range(n):
            try:
                trial = self.ask()
            except SearchExhaustedError:
                return
            try:
                self.tell(trial, objective(trial.config))
            except BaseException as error:
                if trial.status == "RUNNING":
                    self._end_with_error(trial, error)
                if not isinstance(error, caught):
                    raise

    @property
    def best(self) -> StudyTrial:
        """The best trial that meets the constraints. With `confirm`, a recommended one."""
        with self._lock:
            return StudyTrial(self, self._engine.best())

    @property
    def recommendation(self) -> Recommendation:
        """The config to use, with what to expect of it and its gain over the defaults."""
        with self._lock:
            found = self._engine.recommendation()
            return with_config(found, self._engine.config(found.trial))

    @property
    def pareto_front(self) -> list[StudyTrial]:
        """The trials that no other beats, among those that meet the constraints on results."""
        with self._lock:
            return [StudyTrial(self, number) for number in self._engine.pareto_front()]

    @property
    def trials(self) -> list[StudyTrial]:
        """Every trial, by number."""
        with self._lock:
            return [StudyTrial(self, number) for number in range(self._engine.count())]

    @property
    def experiment_path(self) -> str | None:
        """The directory in which it is stored."""
        return self._path

    def close(self) -> None:
        """Releases the directory, as dropping the study does. The trials stay readable."""
        with self._lock:
            self._engine.close()

    def __enter__(self) -> Study:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _number_of(self, trial: StudyTrial | int) -> int:
        if not isinstance(trial, StudyTrial):
            return operator.index(trial)
        if trial._study is not self and (self._path is None or trial._study._path != self._path):
            raise ValueError(f"trial {trial.number} belongs to another study")
        return trial.number

    def _result_of(self, value: Any) -> Mapping[str, Any]:
        value = plain_result(value)
        if isinstance(value, Mapping):
            return value
        values = value if isinstance(value, (list, tuple)) else [value]
        if len(values) != len(self._metrics):
            raise ValueError(f"{value!r} is not one value for each of {self._metrics}")
        numbers = [
            float(each) if type(each) is int and abs(each) >= 2**63 else each for each in values
        ]
        return dict(zip(self._metrics, numbers, strict=True))

    def _end_with_error(self, trial: StudyTrial, error: BaseException) -> None:
        if isinstance(error, Exception):
            self.fail(trial, f"{type(error).__name__}: {error}\n{traceback.format_exc()}")
        else:
            self.abandon(trial)


class _StoredSettings:
    """Those of the study at a path. They are empty if there is none."""

    def __init__(self, path: str | None) -> None:
        reader = _engine.ExperimentReader.open(path) if path and _engine.has_store(path) else None
        self.objectives = [] if reader is None else reader.objectives
        self.num_samples = None if reader is None else reader.setting("num_samples")
        self.source = (None if reader is None else reader.setting("source")) or {}

    def constraints(self) -> list[str]:
        """Those given as text. Of a function, only the name is stored."""
        texts = self.source.get("constraints", [])
        if lost := [text for text in texts if text.strip("<>").isidentifier()]:
            warnings.warn(
                f"The study had the constraints {lost}, which are functions: give them again",
                stacklevel=3,
            )
        return [text for text in texts if text not in lost]


def _default_metric(mode: str | Sequence[str]) -> str | list[str]:
    count = len(as_tuple(mode))
    return "value" if count == 1 else [f"value_{index}" for index in range(count)]
