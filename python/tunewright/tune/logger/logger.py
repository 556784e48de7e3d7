"""The logger protocol, and the callbacks that stand for the engine's own log files."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tunewright.tune.callback import Callback

if TYPE_CHECKING:
    from tunewright.tune.experiment.trial import Trial


class LoggerCallback(Callback):
    """A callback with one hook for each thing that a logger records."""

    # Those of the engine's log files that it writes in the engine's place.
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


class _FileLoggerCallback(LoggerCallback):
    """The engine writes this file. A subclass replaces that, and writes through `super()`."""

    _logger_name: str

    def log_trial_start(self, trial: Trial) -> None:
        self._writer.log_trial_start(trial)

    def log_trial_result(self, iteration: int, trial: Trial, result: dict[str, Any]) -> None:
        self._writer.log_trial_result(iteration, trial, result)

    def log_trial_end(self, trial: Trial, failed: bool = False) -> None:
        self._writer.log_trial_end(trial, failed)

    @functools.cached_property
    def _writer(self) -> LoggerCallback:
        from tunewright.compat import loggers

        return loggers.LegacyLoggerCallback([getattr(loggers, self._logger_name)])


class JsonLoggerCallback(_FileLoggerCallback):
    """Writes `params.json` and `result.json`, even with the defaults switched off."""

    _log_files, _logger_name = ("json",), "JsonLogger"


class CSVLoggerCallback(_FileLoggerCallback):
    """Writes `progress.csv`, even with the defaults switched off."""

    _log_files, _logger_name = ("csv",), "CSVLogger"


class TBXLoggerCallback(_FileLoggerCallback):
    """Writes TensorBoard event files, even with the defaults switched off."""

    _log_files, _logger_name = ("tensorboard",), "TBXLogger"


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
