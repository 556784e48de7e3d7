"""Hooks that follow a run from the driver."""

from __future__ import annotations

from typing import Any

from tunewright._checkpoint import Checkpoint
from tunewright._lazy import lazy_exports
from tunewright.tune.experiment.trial import Trial


class Callback:
    """Override any hook. Hooks are called by keyword, one at a time, on the thread of `fit()`.

    `iteration` counts turns of the engine's loop, not training steps. `trials` holds all trials
    so far. A hook that raises ends the run, which can then be resumed.
    """

    def setup(
        self,
        stop: Any = None,
        num_samples: int | None = None,
        total_num_samples: int | None = None,
        **info: Any,
    ) -> None:
        """Called once, before the first trial starts."""

    def on_step_begin(self, iteration: int, trials: list[Trial], **info: Any) -> None:
        """A turn of the loop begins."""

    def on_step_end(self, iteration: int, trials: list[Trial], **info: Any) -> None:
        """A turn of the loop ends."""

    def on_trial_start(
        self, iteration: int, trials: list[Trial], trial: Trial, **info: Any
    ) -> None:
        """A trial starts, or starts again after a pause or a failure."""

    def on_trial_restore(
        self, iteration: int, trials: list[Trial], trial: Trial, **info: Any
    ) -> None:
        """The trial that has just started goes on from a checkpoint."""

    def on_trial_result(
        self, iteration: int, trials: list[Trial], trial: Trial, result: dict[str, Any], **info: Any
    ) -> None:
        """A result is about to be stored; `trial.last_result` is still the one before.

        Changes to `result` are stored and logged. Setting `should_checkpoint` makes a class save.
        """

    def on_checkpoint(
        self, iteration: int, trials: list[Trial], trial: Trial, checkpoint: Checkpoint, **info: Any
    ) -> None:
        """A checkpoint has been stored."""

    def on_trial_save(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        """Follows `on_checkpoint`."""

    def on_trial_complete(
        self, iteration: int, trials: list[Trial], trial: Trial, **info: Any
    ) -> None:
        """A trial has ended without error. Its process has exited and its files are complete."""

    def on_trial_recover(
        self, iteration: int, trials: list[Trial], trial: Trial, **info: Any
    ) -> None:
        """A trial has failed and will be retried."""

    def on_trial_error(
        self, iteration: int, trials: list[Trial], trial: Trial, **info: Any
    ) -> None:
        """A trial has failed, with no retry left."""

    def on_experiment_end(self, trials: list[Trial], **info: Any) -> None:
        """The run has ended or been interrupted."""

    def get_state(self) -> dict[str, Any] | None:
        """What a resume should hand to `set_state`. Saved every few seconds and at the end."""
        return None

    def set_state(self, state: dict[str, Any]) -> None:
        """Called before `setup` in a resumed run. No hook is called a second time."""


__path__: list[str] = []  # `compat.table` lists modules and names below this one
__getattr__, __dir__ = lazy_exports(__name__, {})
