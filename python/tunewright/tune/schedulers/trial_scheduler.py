"""The protocol that all schedulers follow."""

from __future__ import annotations

from typing import Any

from tunewright import _engine, _pickling
from tunewright._lazy import added_members
from tunewright.tune._policy_state import adopt_state, state_of
from tunewright.tune.experiment.trial import Trial
from tunewright.tune.schedulers._ports import Roster, port_for


@added_members("supports_buffered_results")
class TrialScheduler:
    """The base of all schedulers. The hooks that you do not override act first in, first out.

    Hooks run in the driver, one at a time, and are called positionally. Their first argument is the
    controller, which lists, pauses and stops trials.
    """

    CONTINUE = "CONTINUE"
    PAUSE = "PAUSE"
    STOP = "STOP"
    NOOP = "NOOP"

    _metric: str | None = None
    _mode: str | None = None

    @property
    def metric(self) -> str | None:
        """The result key that the scheduler compares, with nested keys joined by `/`."""
        return self._metric

    def set_search_properties(self, metric: str | None, mode: str | None, **spec: Any) -> bool:
        """Takes the experiment's metric and mode. False if they contradict the scheduler's own."""
        for own, given in ((self._metric, metric), (self._mode, mode)):
            if own and given and own != given:
                return False
        self._mode = self._mode or mode
        self._metric = self._metric or metric or ("_metric" if self._mode else None)
        return True

    def on_trial_add(self, tune_controller: Any, trial: Trial) -> None:
        """A trial has been created. Changes to `trial.config` reach it."""

    def on_trial_result(self, tune_controller: Any, trial: Trial, result: dict[str, Any]) -> str:
        """Answers CONTINUE, PAUSE, STOP or NOOP. The result's keys are flat, as in `config/lr`."""
        return TrialScheduler.CONTINUE

    def on_trial_complete(self, tune_controller: Any, trial: Trial, result: dict[str, Any]) -> None:
        """A running trial has ended normally, or was stopped."""

    def on_trial_error(self, tune_controller: Any, trial: Trial) -> None:
        """A trial has failed with no retry left."""

    def on_trial_remove(self, tune_controller: Any, trial: Trial) -> None:
        """A pending or paused trial was ended."""

    def choose_trial_to_run(self, tune_controller: Any) -> Trial | None:
        """The pending or paused trial that gets a free slot, or None."""
        port = port_for(tune_controller, Roster())
        chosen, _ = _engine.make_scheduler("fifo", {}).choose(port)
        return None if chosen is None else port.trial(chosen)

    def debug_string(self) -> str:
        """A short account of the scheduler's state."""
        return f"Using {type(self).__name__}."

    def save(self, checkpoint_path: str) -> None:
        """Writes the scheduler's state to a file. A run saves that state by itself."""
        import cloudpickle

        pickled = cloudpickle.dumps(state_of(self))
        with open(checkpoint_path, "wb") as stream:
            stream.write(pickled)

    def restore(self, checkpoint_path: str) -> None:
        """Loads the state that `save` wrote. The file is a pickle, so trust its source."""
        with open(checkpoint_path, "rb") as stream:
            adopt_state(self, _pickling.load(stream))


class FIFOScheduler(TrialScheduler):
    """Runs every trial to its end, in the order of creation."""

    def debug_string(self) -> str:
        return "Using FIFO scheduling algorithm."
