"""Tuning by ask and tell."""

from __future__ import annotations

import contextlib
import inspect
import itertools
import math
import operator
import os
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

from tunewright import _engine
from tunewright._objects import plain_result
from tunewright._recommendation import Recommendation, with_config
from tunewright._storage.location import local_path
from tunewright._study_trial import StudyTrial
from tunewright.tune.schedulers._resolve import make_scheduler
from tunewright.tune.schedulers.trial_scheduler import TrialScheduler
from tunewright.tune.search._resolve import make_source, searcher_of
from tunewright.tune.search._task import Constraint, as_tuple
from tunewright.tune.search.searcher import Searcher

if TYPE_CHECKING:
    import pandas as pd

SearchExhaustedError = _engine.SearchExhaustedError
_LAST_REPORT: Any = object()


class _DefaultText(str):
    """A default that can be told from an equal argument."""


_DEFAULT_MODE = _DefaultText("min")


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
        scheduler: Judges what trials `report`: "asha", "median_stopping_rule", "racing", or an
            instance of one of them.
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
        scheduler: TrialScheduler | str | None = None,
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
        native = None
        if scheduler is not None:
            modes = [mode for _, mode in search.objectives]
            native = make_scheduler(scheduler, metric=self._metrics, mode=modes, host=None).native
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
            native,
        )

    def ask(self) -> StudyTrial:
        """A new trial. Any number of them may wait to be told.

        Raises:
            SearchExhaustedError: Every config of a finite space has been asked for,
                `num_samples` have, or the cost budget is spent.
        """
        with self._lock:
            return StudyTrial(self, *self._engine.ask())

    def enqueue(self, config: Mapping[Any, Any]) -> None:
        """Makes a config, which may be partial, the next to be asked for. It uses up no sample."""
        with self._lock:
            self._engine.enqueue(dict(config))

    def report(self, trial: StudyTrial | int, value: Any) -> bool:
        """Takes a running trial's intermediate result, in any form that `tell` takes.

        Returns:
            Whether the scheduler has stopped the trial. It has then ended, and needs no `tell`.
        """
        with self._lock:
            return self._engine.report(self._number_of(trial), self._result_of(value))

    def tell(
        self, trial: StudyTrial | int, value: Any = _LAST_REPORT, *, cost: float | None = None
    ) -> None:
        """Ends a trial with a number, one for each objective, a dict, or else its last report."""
        number = self._number_of(trial)
        with self._lock:
            if value is _LAST_REPORT:
                if cost is not None:
                    raise ValueError("a cost needs a value: or else report it with the results")
                self._engine.finish(number)
            elif cost is not None:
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
        n: int | None = None,
        *,
        catch: type[Exception] | Sequence[type[Exception]] = (),
        timeout: float | None = None,
        n_jobs: int = 1,
    ) -> None:
        """Tells `objective(config)` for `n` more trials, or until the search is exhausted.

        If the objective raises, its trial fails. The exception passes on, unless `catch` names it.

        Args:
            objective: If it is a generator, what it yields is reported, and the scheduler may
                close it.
            n: None means no limit.
            catch: The exceptions after which the search goes on.
            timeout: Seconds after which no trial starts.
            n_jobs: How many threads call the objective; -1 means one for each CPU.
        """
        if operator.index(n_jobs) < 1 and n_jobs != -1:
            raise ValueError(f"n_jobs must be at least 1, or -1, not {n_jobs}")
        if timeout is not None and not timeout >= 0:
            raise ValueError(f"timeout must be at least 0, not {timeout}")
        limit = sys.maxsize if n is None else min(operator.index(n), sys.maxsize)
        with self._lock:
            # Threads that share a study each plan their part, and the latest plan counts.
            self._engine.plan(None if n is None else limit)
        caught = as_tuple(catch)
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        started = itertools.count()

        def work() -> None:
            nonlocal deadline
            try:
                while next(started) < limit and time.monotonic() < deadline:
                    try:
                        trial = self.ask()
                    except SearchExhaustedError:
                        return
                    self._run_trial(trial, objective, caught)
            except BaseException:
                deadline = -math.inf  # the other threads finish their trials, and start no more
                raise

        others = ((os.cpu_count() or 1) if n_jobs == -1 else n_jobs) - 1
        with ThreadPoolExecutor(max(others, 1)) as pool:
            futures = [pool.submit(work) for _ in range(others)]
            work()
        for future in futures:
            future.result()

    def get_dataframe(self) -> pd.DataFrame:
        """A row for each trial, by number: its status, metrics and `config/` columns."""
        import pandas as pd

        rows = [
            {"status": trial.status, "was_stopped": trial.was_stopped}
            | trial.metrics
            | {"config": trial.config}
            for trial in self.trials
        ]
        return pd.json_normalize(rows, sep="/").rename_axis("number")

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

    def _run_trial(self, trial: StudyTrial, objective: Callable[..., Any], caught: Any) -> None:
        try:
            outcome = objective(trial.config)
            if not inspect.isgenerator(outcome):
                self.tell(trial, outcome)
                return
            with contextlib.closing(outcome):
                try:
                    while not self.report(trial, next(outcome)):
                        pass
                except StopIteration as end:
                    self.tell(trial, _LAST_REPORT if end.value is None else end.value)
        except BaseException as error:
            if trial.status == "RUNNING":
                self._end_with_error(trial, error)
            if not isinstance(error, caught):
                raise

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
