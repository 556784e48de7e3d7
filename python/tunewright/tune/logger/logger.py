"""The logger protocol, and the callbacks that stand for the engine's own log files."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tunewright.tune.callback import Callback

if TYPE_CHECKING:
    from tunewright.tune.experiment.trial import Trial


class LoggerCallback(Callback):
    """A callback with one hook for each thing that a logger records."""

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


class JsonLoggerCallback(LoggerCallback):
    """Has the engine write `params.json` and `result.json`, even with the defaults switched off."""


class CSVLoggerCallback(LoggerCallback):
    """Has the engine write `progress.csv`, even with the defaults switched off."""


class TBXLoggerCallback(LoggerCallback):
    """Has the engine write TensorBoard event files, even with the defaults switched off."""
