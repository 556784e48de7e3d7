"""The results of all trials, as `Tuner.fit` returns them."""

from __future__ import annotations

import weakref
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, overload

from tunewright._recommendation import Recommendation, with_config
from tunewright._result import Result, StoredResult
from tunewright._stored import metrics_of
from tunewright.exceptions import error_of
from tunewright.tune.analysis._notebook import leaderboard_html
from tunewright.tune.analysis.experiment_analysis import ExperimentAnalysis

if TYPE_CHECKING:
    import pandas as pd

_MAX_LISTED = 20


class ResultGrid:
    """A `Result` per trial, in the order of creation, failed trials included.

    Wherever a metric and a mode may be left out, those of the run apply.
    """

    def __init__(self, experiment_analysis: ExperimentAnalysis) -> None:
        self._experiment_analysis = experiment_analysis
        self._run = experiment_analysis._run
        self._numbers = experiment_analysis._numbers
        # Weak, so that a loop over a large run does not keep every result in memory.
        self._results: weakref.WeakValueDictionary[int, Result] = weakref.WeakValueDictionary()

    @property
    def experiment_path(self) -> str:
        """The experiment's directory."""
        return self._run.path

    @property
    def filesystem(self) -> Any:
        """The PyArrow file system that holds `experiment_path`, or None without PyArrow."""
        return self._run.checkpoint_at(self._run.path).filesystem

    @property
    def seed(self) -> int:
        """The seed of the search. As a searcher's `random_state`, it repeats the search."""
        seed: Any = self._run.reader.setting("seed")
        return int(seed)

    @property
    def searcher(self) -> dict[str, Any]:
        """The searcher's "name" and options. For "auto", "chosen" says what it has picked."""
        source: Any = self._run.reader.setting("source")
        return dict(source)

    @property
    def end_cause(self) -> str:
        """Why the run has ended, as "its time budget of 5m ran out". Empty while it goes on."""
        return self._run.reader.end_cause

    @property
    def errors(self) -> list[Exception]:
        """The error of each trial that ended with one."""
        errors = (error_of(self._run(number)) for number in self._with_status("ERROR"))
        return [error for error in errors if error is not None]

    @property
    def num_errors(self) -> int:
        """How many trials ended with an error."""
        return len(self._with_status("ERROR"))

    @property
    def num_terminated(self) -> int:
        """How many trials ended without an error."""
        return len(self._with_status("TERMINATED"))

    def get_best_result(
        self,
        metric: str | None = None,
        mode: str | None = None,
        scope: str = "last",
        filter_nan_and_inf: bool = True,
    ) -> Result:
        """The result of the best trial. A lone trial is always the best.

        Its `metrics` and `checkpoint` are the trial's last, whatever the scope: see
        `get_best_step` for those of the best moment. Trials that do not meet the run's
        `result_constraints` take no part, here or in the other rankings.

        Args:
            metric: A flat key, such as "loss" or "eval/loss".
            mode: "min" or "max".
            scope: Which of a trial's values counts: "last", "avg", "last-5-avg", "last-10-avg",
                or "all" for its best ever.
            filter_nan_and_inf: Whether to pass over infinite values. NaN never wins.

        Raises:
            ValueError: The metric or the mode is not known.
            RuntimeError: No trial has a value.
        """
        analysis = self._experiment_analysis
        return self._result(analysis._require_best(metric, mode, scope, filter_nan_and_inf))

    def get_recommendation(self) -> Recommendation:
        """The config to use, with what to expect of it and its gain over the defaults.

        With `TuneConfig(confirm=True)` the best result is a run of this config.

        Raises:
            ValueError: The run does not have exactly one objective.
            RuntimeError: No trial has a value.
        """
        found = self._run.reader.recommendation()
        return with_config(found, self._result(found.trial).config or {})

    def get_best_step(self, metric: str | None = None, mode: str | None = None) -> Result:
        """The best result that any trial ever reported.

        Its `config`, `metrics` and `checkpoint` all belong to that one step. The checkpoint is
        None if the step saved none or it was not kept. Raises as `get_best_result` does.
        """
        objective = self._experiment_analysis._objective(metric, mode)
        best = self._run.reader.best_step(self._numbers, objective)
        if best is None:
            raise self._experiment_analysis._no_value_error(objective[0], finite=False)
        self._experiment_analysis._warn_if_unsound(best.trial, objective[0], stacklevel=2)
        result = StoredResult(self._run, best.trial)
        result.metrics = metrics_of(best.step)
        saved = best.checkpoint
        result.checkpoint = (
            None if saved is None else self._run.checkpoint_at(self._run.path_of(saved))
        )
        return result

    def get_pareto_front(
        self, metrics: Sequence[str] | None = None, modes: Sequence[str] | None = None
    ) -> list[Result]:
        """The completed trials that no other beats on every objective, in the order of creation.

        Trials that failed, were stopped early or were cut short take no part, nor do those whose
        latest value of an objective is NaN or missing.

        Args:
            metrics: By default the run's objectives.
            modes: "min" or "max" for each metric; by default those of the run.
        """
        analysis = self._experiment_analysis
        if isinstance(metrics, str) or isinstance(modes, str):
            raise TypeError("get_pareto_front takes a list of metrics and a list of modes.")
        names = list(analysis._objectives if metrics is None else metrics)
        if not names:
            raise ValueError("No objectives are known: pass `metrics` and `modes`.")
        if modes is not None and len(modes) != len(names):
            raise ValueError(f"The metrics {names} need one mode each, not {list(modes)}.")
        objectives = []
        for index, name in enumerate(names):
            mode = analysis._mode_of(name) if modes is None else modes[index]
            if mode is None:
                raise ValueError(f"{name!r} is not an objective of the run: pass `modes`.")
            objectives.append((name, mode))
        return [self._result(n) for n in self._run.reader.pareto_front(self._numbers, objectives)]

    def get_dataframe(
        self, filter_metric: str | None = None, filter_mode: str | None = None
    ) -> pd.DataFrame:
        """A row per trial that has reported: its last result, or its best if both are given.

        The config is in columns named "config/...", and the trial's directory in "logdir".
        """
        return self._experiment_analysis.dataframe(filter_metric, filter_mode)

    def __len__(self) -> int:
        return len(self._numbers)

    @overload
    def __getitem__(self, index: int) -> Result: ...
    @overload
    def __getitem__(self, index: slice) -> list[Result]: ...
    def __getitem__(self, index: int | slice) -> Result | list[Result]:
        if isinstance(index, slice):
            return [self._result(number) for number in self._numbers[index]]
        if not -len(self) <= index < len(self):
            raise IndexError(f"There is no result {index}: the run has {len(self)} trials.")
        return self._result(self._numbers[index])

    def __iter__(self) -> Iterator[Result]:
        return map(self._result, self._numbers)

    def __reduce__(self) -> tuple[Any, ...]:
        return ResultGrid, (self._experiment_analysis,)

    def __repr__(self) -> str:
        entries = [repr(result) for result in self[:_MAX_LISTED]]
        if len(self) > _MAX_LISTED:
            entries.append(f"... and {len(self) - _MAX_LISTED} more")
        listing = ",\n".join(entries).replace("\n", "\n  ")
        return f"ResultGrid<[\n  {listing}\n]>"

    def _repr_html_(self) -> str | None:
        # The table ranks the whole run, so a selection of its trials is shown as text.
        if len(self) != len(self._run.reader):
            return None
        analysis = self._experiment_analysis
        return leaderboard_html(self._run.reader, analysis.default_metric, analysis.default_mode)

    def _result(self, number: int) -> Result:
        result = self._results.get(number)
        if result is None:
            result = self._results[number] = StoredResult(self._run, number)
        return result

    def _with_status(self, status: str) -> list[int]:
        return [number for number in self._numbers if self._run.reader.status(number) == status]
