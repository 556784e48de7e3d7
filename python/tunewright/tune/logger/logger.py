"""The logger protocol, and the callbacks that stand for the engine's own log files."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from typing import Any

from tunewright._lazy import added_members, lazy_exports
from tunewright.tune.callback import Callback
from tunewright.tune.experiment.trial import Trial
from tunewright.tune.logger._per_trial import (
    CSVLogger,
    JsonLogger,
    Logger,
    TBXLogger,
    UnifiedLogger,
)


class LoggerCallback(Callback):
    """A callback with one hook for each thing that a logger records."""

    # The log files that this class writes, which the engine then does not.
    _log_files: tuple[str, ...] = ()

    def log_trial_start(self, trial: Trial) -> None:
        """A trial starts, or starts again."""

    def log_trial_restore(self, trial: Trial) -> None:
        """A trial goes on from a checkpoint."""

    def log_trial_save(self, trial: Trial) -> None:
        """A trial has saved a checkpoint."""

    def log_trial_result(self, iteration: int, trial: Trial, result: dict[str, Any]) -> None:
        """A trial has reported."""

    def log_trial_end(self, trial: Trial, failed: bool = False) -> None:
        """A trial has ended."""

    def on_trial_start(
        self, iteration: int, trials: list[Trial], trial: Trial, **info: Any
    ) -> None:
        self.log_trial_start(trial)

    def on_trial_restore(
        self, iteration: int, trials: list[Trial], trial: Trial, **info: Any
    ) -> None:
        self.log_trial_restore(trial)

    def on_trial_save(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        self.log_trial_save(trial)

    def on_trial_result(
        self, iteration: int, trials: list[Trial], trial: Trial, result: dict[str, Any], **info: Any
    ) -> None:
        self.log_trial_result(iteration, trial, result)

    def on_trial_complete(
        self, iteration: int, trials: list[Trial], trial: Trial, **info: Any
    ) -> None:
        self.log_trial_end(trial, failed=False)

    def on_trial_error(
        self, iteration: int, trials: list[Trial], trial: Trial, **info: Any
    ) -> None:
        self.log_trial_end(trial, failed=True)


class LegacyLoggerCallback(LoggerCallback):
    """Builds each of these `Logger` classes for each trial, and feeds them."""

    def __init__(self, logger_classes: Iterable[type[Logger]]) -> None:
        self.logger_classes = list(logger_classes)
        self._log_files = tuple(name for cls in self.logger_classes for name in cls._log_files)
        self._open: dict[str, UnifiedLogger] = {}

    def log_trial_start(self, trial: Trial) -> None:
        self._loggers_of(trial)

    def log_trial_restore(self, trial: Trial) -> None:
        self._loggers_of(trial)

    def log_trial_save(self, trial: Trial) -> None:
        self._loggers_of(trial).flush()

    def log_trial_result(self, iteration: int, trial: Trial, result: dict[str, Any]) -> None:
        self._loggers_of(trial).on_result(result)

    def log_trial_end(self, trial: Trial, failed: bool = False) -> None:
        if (loggers := self._open.pop(trial.trial_id, None)) is not None:
            loggers.flush()
            loggers.close()

    def on_experiment_end(self, trials: list[Trial], **info: Any) -> None:
        for trial in trials if self._open else ():
            self.log_trial_end(trial)

    def _loggers_of(self, trial: Trial) -> UnifiedLogger:
        loggers = self._open.get(trial.trial_id)
        if loggers is None:
            loggers = UnifiedLogger(trial.config, trial.path, trial, self.logger_classes)
            self._open[trial.trial_id] = loggers
        elif loggers.config is not trial.config:
            loggers.update_config(trial.config)
        return loggers


class _FileLoggerCallback(LoggerCallback):
    """Asks the engine to write a log file. A subclass writes it instead, through `super()`."""

    _logger: type[Logger]

    def log_trial_start(self, trial: Trial) -> None:
        self._writer.log_trial_start(trial)

    def log_trial_result(self, iteration: int, trial: Trial, result: dict[str, Any]) -> None:
        self._writer.log_trial_result(iteration, trial, result)

    def log_trial_end(self, trial: Trial, failed: bool = False) -> None:
        self._writer.log_trial_end(trial, failed)

    @functools.cached_property
    def _writer(self) -> LoggerCallback:
        return LegacyLoggerCallback([self._logger])


@added_members("update_config")
class JsonLoggerCallback(_FileLoggerCallback):
    """Writes `params.json` and `result.json`, even with the defaults switched off."""

    _log_files, _logger = ("json",), JsonLogger


class CSVLoggerCallback(_FileLoggerCallback):
    """Writes `progress.csv`, even with the defaults switched off."""

    _log_files, _logger = ("csv",), CSVLogger


@added_members("VALID_HPARAMS VALID_NP_HPARAMS")
class TBXLoggerCallback(_FileLoggerCallback):
    """Writes TensorBoard event files, even with the defaults switched off."""

    _log_files, _logger = ("tensorboard",), TBXLogger


def _divide_logging(
    callbacks: Sequence[Callback], has_defaults: bool
) -> tuple[list[Callback], tuple[bool, ...]]:
    """The callbacks that run in Python, and whether the engine writes JSON, CSV and TensorBoard."""
    kinds = (JsonLoggerCallback, CSVLoggerCallback, TBXLoggerCallback)
    hosted = [each for each in callbacks if type(each) not in kinds]
    replaced = {
        name for each in hosted if isinstance(each, LoggerCallback) for name in each._log_files
    }
    asked = {type(each) for each in callbacks}
    return hosted, tuple(
        (has_defaults or kind in asked) and kind._log_files[0] not in replaced for kind in kinds
    )


__path__: list[str] = []  # `compat.table` lists modules and names below this one
__getattr__, __dir__ = lazy_exports(__name__, {})
