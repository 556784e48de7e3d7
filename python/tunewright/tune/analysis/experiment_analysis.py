"""An experiment's trials and results, as `tune.run` returns them."""

from __future__ import annotations

import functools
import os
import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tunewright import _engine
from tunewright._checkpoint import CheckpointPath, locate
from tunewright._lazy import lazy_exports
from tunewright._result import data_frame, number_at
from tunewright._stored import StoredRun, StoredTrial, warn_of_other_runs
from tunewright.compat import foreign_trials
from tunewright.compat.dialects import FrameShape, frame_shape
from tunewright.tune.analysis._by_trial import _ByTrial, _LazyByTrial
from tunewright.tune.experiment.trial import Trial

if TYPE_CHECKING:
    import pandas as pd

    from tunewright._storage.location import Location

_ITERATION = "training_iteration"
_BARE_METRIC = "_metric"


class ExperimentAnalysis:
    """An experiment as it stands now, whether it has finished or is still running.

    Wherever a metric and a mode may be left out, the defaults apply. A metric that is one of the
    run's objectives has that objective's mode.

    Args:
        experiment_checkpoint_path: The experiment's directory or URI, for its latest run, or an
            `experiment_state-*.json` file in it, for that run.
        trials: The trials to look at; all by default.
        default_metric: By default the run's objective, if it has exactly one.
        default_mode: "min" or "max"; by default that objective's.
        storage_filesystem: None, or the file system that holds the experiment.
        run: Which of the directory's runs, from 1. Without it, a warning lists them if there are
            several.
    """

    _objectives: Mapping[str, str] = {}

    def __init__(
        self,
        experiment_checkpoint_path: str | os.PathLike[str] | Location | StoredRun,
        trials: Sequence[Trial] | None = None,
        default_metric: str | None = None,
        default_mode: str | None = None,
        *,
        storage_filesystem: Any = None,
        run: int | None = None,
    ) -> None:
        _check_mode(default_mode)
        if isinstance(experiment_checkpoint_path, StoredRun):
            self._run = experiment_checkpoint_path
        else:
            where = locate(experiment_checkpoint_path, storage_filesystem)
            self._run = StoredRun.open(where, run)
            if run is None:
                warn_of_other_runs(where if isinstance(where, str) else self._run.reader.directory)
        self._numbers: Sequence[int] = range(len(self._run.reader))
        if trials is not None:
            self._numbers = [self._number_of(trial) for trial in trials]
        self._objectives = dict(self._run.reader.objectives)
        if default_metric is None and len(self._objectives) == 1:
            (default_metric,) = self._objectives
        if default_metric is None and isinstance(named := self._run.reader.setting("metric"), str):
            default_metric = named  # the run had a metric but no mode
        if default_metric is None and default_mode is not None and not self._objectives:
            default_metric = _BARE_METRIC
        self.default_metric = default_metric
        self.default_mode = default_mode or self._mode_of(default_metric)
        self._trials: dict[int, Trial] = {}

    @property
    def experiment_path(self) -> str:
        """The experiment's directory."""
        return self._run.path

    @functools.cached_property
    def trials(self) -> list[Trial]:
        """All trials in the order of their creation, failed ones included."""
        return [self._trial(number) for number in self._numbers]

    @property
    def results(self) -> dict[str, dict[str, Any]]:
        """Each trial's last result, by trial id."""
        return {trial.trial_id: trial.last_result for trial in self.trials}

    @property
    def results_df(self) -> pd.DataFrame:
        """Each trial's last result as a row, indexed by trial id."""
        if not self._has_store:
            return foreign_trials.last_results(self.trials)
        return self._last_results(self._numbers)

    @functools.cached_property
    def trial_dataframes(self) -> dict[str, pd.DataFrame]:
        """Each trial's results as a frame, by trial id. Its directory works as a key too.

        A frame is read when it is first used.
        """
        return _LazyByTrial(self.trials, self._history_of, self._shape.is_keyed_by_path)

    def fetch_trial_dataframes(self) -> dict[str, pd.DataFrame]:
        """The same as `trial_dataframes`."""
        return self.trial_dataframes

    def stats(self) -> dict[str, float]:
        """The Unix times of the run's start, as `start_time`, and last result, as `timestamp`."""
        created: Any = self._run.reader.setting("created")
        started = float(created)
        stamps = (trial.last_result.get("timestamp", started) for trial in self.trials)
        return {"start_time": started, "timestamp": max([started, *stamps])}

    def dataframe(self, metric: str | None = None, mode: str | None = None) -> pd.DataFrame:
        """A row per trial that has reported: its last result, or its best if both are given."""
        _check_mode(mode)
        if self._shape.shows_best_rows and (metric := metric or self.default_metric):
            mode = mode or self.default_mode
        if mode is not None and metric is None:
            raise ValueError(f"mode={mode!r} needs a metric to pick each trial's best result by.")
        best_by = None if metric is None or mode is None else (metric, mode)
        columns = self._run.reader.trial_columns(self._numbers, best_by)
        if best_by and columns and metric not in columns:
            warnings.warn(f"No trial has reported {metric!r}: showing last results", stacklevel=2)
        return data_frame(columns)

    def get_all_configs(self, prefix: bool = False) -> dict[str, dict[str, Any]]:
        """Each trial's config, by trial id. With `prefix`, each is nested under "config"."""
        configs = (
            (each, {"config": each.config} if prefix else each.config) for each in self.trials
        )
        return _ByTrial(configs, self._shape.is_keyed_by_path)

    @property
    def best_trial(self) -> Trial:
        """The trial whose last value of the default metric is best.

        Like every `best_` property, it raises ValueError without a default metric and mode, and
        RuntimeError if no trial has a finite value.
        """
        metric, _ = self._objective(None, None)
        if not self._has_store:
            if (trial := self.get_best_trial()) is None:
                raise RuntimeError(f"No trial has reported a finite value for {metric!r}.")
            return trial
        return self._trial(self._require_best(None, None, "last", True))

    @property
    def best_config(self) -> dict[str, Any]:
        """The best trial's config."""
        return self.best_trial.config

    @property
    def best_result(self) -> dict[str, Any]:
        """The best trial's last result."""
        return self.best_trial.last_result

    @property
    def best_result_df(self) -> pd.DataFrame:
        """The best trial's row of `results_df`."""
        if not self._has_store:
            return foreign_trials.last_results([self.best_trial])
        return self._last_results([self.best_trial._number])

    @property
    def best_dataframe(self) -> pd.DataFrame:
        """All results of the best trial."""
        return self._history_of(self.best_trial)

    @property
    def best_checkpoint(self) -> CheckpointPath | None:
        """The best checkpoint of the best trial, or None if it has none."""
        return self.get_best_checkpoint(self.best_trial)

    @property
    def best_logdir(self) -> str:
        """The best trial's directory."""
        return self.best_trial.path

    best_path = best_logdir

    def get_best_trial(
        self,
        metric: str | None = None,
        mode: str | None = None,
        scope: str = "last",
        filter_nan_and_inf: bool = True,
    ) -> Trial | None:
        """The best trial, or None if none has a value. A lone trial is always the best.

        Args:
            metric: A flat key, such as "loss" or "eval/loss".
            mode: "min" or "max".
            scope: Which of a trial's values counts: "last", "avg", "last-5-avg", "last-10-avg",
                or "all" for its best ever.
            filter_nan_and_inf: Whether to pass over infinite values. NaN never wins.
        """
        if not self._has_store:
            metric, mode = self._objective(metric, mode)
            return foreign_trials.best_trial(self.trials, metric, mode, scope, filter_nan_and_inf)
        number = self._best(metric, mode, scope, filter_nan_and_inf)
        if number is None:
            return None
        self._warn_if_unsound(number, metric, stacklevel=2)
        return self._trial(number)

    def get_best_config(
        self, metric: str | None = None, mode: str | None = None, scope: str = "last"
    ) -> dict[str, Any] | None:
        """The config of `get_best_trial`, or None."""
        trial = self.get_best_trial(metric, mode, scope)
        return None if trial is None else trial.config

    def get_best_logdir(
        self, metric: str | None = None, mode: str | None = None, scope: str = "last"
    ) -> str | None:
        """The directory of `get_best_trial`, or None."""
        trial = self.get_best_trial(metric, mode, scope)
        return None if trial is None else trial.path

    def get_best_checkpoint(
        self, trial: Trial | str, metric: str | None = None, mode: str | None = None
    ) -> CheckpointPath | None:
        """The checkpoint of a trial whose result is best, or None.

        `trial` may be an id or a directory. Without any metric, "training_iteration" is compared.
        """
        if metric is None and self.default_metric is None and not self._objectives:
            metric = _ITERATION
        metric, mode = self._objective(metric, mode)
        kept = self._run.checkpoints(self._number_of(trial))
        best = _engine.best_of([number_at(result, metric) for _, result in kept], mode)
        return (
            None
            if best is None
            else self._run.checkpoint_path(kept[best][0], metrics=kept[best][1])
        )

    def get_last_checkpoint(
        self, trial: Trial | str | None = None, metric: str = _ITERATION, mode: str = "max"
    ) -> CheckpointPath | None:
        """The latest checkpoint of a trial, or None. The default trial is the best by `metric`."""
        number = self._best(metric, mode, "last", True) if trial is None else self._number_of(trial)
        path = None if number is None else self._run.latest_checkpoint(number)
        return None if path is None else self._run.checkpoint_path(path)

    def get_trial_checkpoints_paths(
        self, trial: Trial | str, metric: str | None = None
    ) -> list[tuple[CheckpointPath, float | None]]:
        """A trial's checkpoints, oldest first, each with its value of the metric or None."""
        metric = metric or self.default_metric or _ITERATION
        return [
            (self._run.checkpoint_path(path, metrics=result), number_at(result, metric))
            for path, result in self._run.checkpoints(self._number_of(trial))
        ]

    _get_trial_checkpoints_with_metric = get_trial_checkpoints_paths  # AutoGluon calls it so

    def __getstate__(self) -> dict[str, Any]:
        rebuilt = ("trials", "trial_dataframes") if self._has_store else ()
        return {k: v for k, v in vars(self).items() if k not in rebuilt} | {"_trials": {}}

    def __repr__(self) -> str:
        if not self._has_store:
            return f"<ExperimentAnalysis of {len(self.trials)} trials>"
        return f"<ExperimentAnalysis of {len(self._numbers)} trials in {self.experiment_path}>"

    @property
    def _has_store(self) -> bool:
        """False in a subclass that skips the constructor and brings trials of its own."""
        return "_run" in vars(self)

    @functools.cached_property
    def _shape(self) -> FrameShape:
        return frame_shape(self._run, self._numbers)

    def _trial(self, number: int) -> Trial:
        if number not in self._trials:
            self._trials[number] = StoredTrial(self._run, number)
        return self._trials[number]

    def _number_of(self, trial: Trial | str) -> int:
        if isinstance(trial, Trial):
            known = trial._number < len(self._run.reader)
            if known and self._run(trial._number).id == trial.trial_id:
                return trial._number
        elif isinstance(trial, (str, os.PathLike)):
            number = self._run.reader.find(os.path.basename(os.path.normpath(trial)))
            if number is not None:
                return number
        raise ValueError(f"{trial!r} is not a trial of the run in {self.experiment_path}.")

    def _mode_of(self, metric: str | None) -> str | None:
        return None if metric is None else self._objectives.get(metric)

    def _objective(self, metric: str | None, mode: str | None) -> tuple[str, str]:
        _check_mode(mode)
        metric = metric or self.default_metric
        if metric is None and len(self._objectives) > 1:
            raise ValueError(
                f"The run has several objectives, {list(self._objectives)}: name one as `metric`, "
                "or use ResultGrid.get_pareto_front()."
            )
        if metric is None:
            raise ValueError(
                "No metric is known: pass `metric` and `mode`, or set them for the run."
            )
        if mode is None and metric != self.default_metric:
            mode = self._mode_of(metric)
        mode = mode or self.default_mode
        if mode is None:
            raise ValueError(
                f"No mode is known for {metric!r}: pass `mode`, or set it for the whole run."
            )
        return metric, mode

    def _best(self, metric: str | None, mode: str | None, scope: str, finite: bool) -> int | None:
        if len(self._numbers) == 1:
            return self._numbers[0]
        objective = self._objective(metric, mode)
        best = self._run.reader.best_trial(self._numbers, objective, scope, finite)
        return None if best is None else best.trial

    def _warn_if_unsound(self, number: int, metric: str | None, stacklevel: int) -> None:
        """A config or a checkpoint does not show that its trial failed or broke a constraint."""
        record, reader = self._run(number), self._run.reader
        metric = metric or self.default_metric
        if record.status == Trial.ERROR:
            problem = f"failed: {record.failure.message if record.failure else 'no cause is known'}"
        elif len(self._numbers) > 1 or metric is None:
            return
        elif reader.best_trial([number], (metric, "min"), "last", True) is None:
            problem = f"is the only one. It breaks a constraint, or its {metric!r} is not finite"
        else:
            return
        warnings.warn(f"The best trial, {record.name}, {problem}", stacklevel=stacklevel + 1)

    def _require_best(self, metric: str | None, mode: str | None, scope: str, finite: bool) -> int:
        number = self._best(metric, mode, scope, finite)
        if number is None:
            raise self._no_value_error(self._objective(metric, mode)[0], finite)
        self._warn_if_unsound(number, metric, stacklevel=3)
        return number

    def _no_value_error(self, metric: str, finite: bool) -> RuntimeError:
        passed_over = "NaN or infinity" if finite else "NaN"
        constraints = (self._run.reader.setting("source") or {}).get("result_constraints")
        trial = f"trial that meets {constraints}" if constraints else "trial"
        message = f"No {trial} has reported a number other than {passed_over} for {metric!r}."
        results = (self._run(number).last_result for number in self._numbers)
        keys = list(next((result for result in results if result), {}))
        return RuntimeError(
            f"{message} Reported keys: {keys}." if keys else f"{message} None has reported at all."
        )

    def _history_of(self, trial: Trial) -> pd.DataFrame:
        return data_frame(self._run.reader.history_columns(trial._number))

    def _last_results(self, numbers: Sequence[int]) -> pd.DataFrame:
        columns = self._run.reader.final_columns(numbers) or {"trial_id": []}
        chosen = os.environ.get("TUNE_RESULT_DELIM")
        delimiters = [chosen] if chosen else self._shape.delimiters
        columns = {key.replace("/", each): columns[key] for each in delimiters for key in columns}
        return data_frame(columns).set_index("trial_id")


def _check_mode(mode: str | None) -> None:
    if mode not in (None, "min", "max"):
        raise ValueError(f"mode must be 'min' or 'max', not {mode!r}.")


__path__: list[str] = []  # `compat.table` lists modules and names below this one
__getattr__, __dir__ = lazy_exports(__name__, {})
