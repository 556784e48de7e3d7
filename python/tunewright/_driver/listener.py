"""Turns the engine's events into calls of the user's callbacks and progress reporter."""

from __future__ import annotations

import inspect
import time
from collections.abc import Sequence
from typing import Any

from tunewright import _engine
from tunewright._driver.job import Job
from tunewright._driver.trials import TrialRegistry
from tunewright.tune.callback import Callback
from tunewright.tune.experiment.trial import Trial


class CallbackDispatcher:
    """The Python side of the engine's `Observer`."""

    def __init__(
        self,
        job: Job,
        registry: TrialRegistry,
        callbacks: Sequence[Callback],
        objectives: Sequence[tuple[str, str]],
    ) -> None:
        self._job = job
        self._registry = registry
        self._callbacks = callbacks
        self._reporter = job.run_config.progress_reporter
        self._objective = objectives[0] if objectives else (None, None)
        self._iteration = 0

    def observer(self) -> _engine.Observer:
        events = _engine.TrialEvent
        return _engine.callback_observer(
            self.on_begin,
            self.on_turn_begin,
            self.on_turn_end,
            self.on_end,
            {
                events.STARTED: self.on_started,
                events.SAVED: self.on_saved,
                events.RECONFIGURED: self.on_reconfigured,
                events.RETRYING: self.on_retrying,
                events.FINISHED: self.on_finished,
            },
            self.save,
            self.load,
        )

    def on_begin(self) -> None:
        total = self._registry.driver.total_trials if self._registry.driver else None
        for callback in self._callbacks:
            _call_setup(
                callback,
                stop=self._job.run_config.stop,
                num_samples=self._job.tune_config.num_samples,
                total_num_samples=total,
            )
        if self._reporter is not None:
            metric, mode = self._objective
            _call_setup(
                self._reporter,
                start_time=time.time(),
                total_samples=total,
                metric=metric,
                mode=mode,
            )

    def on_turn_begin(self) -> None:
        self._call("on_step_begin")

    def on_turn_end(self) -> None:
        self._call("on_step_end")
        self._iteration += 1
        self._report(done=False)

    def on_started(self, number: int) -> None:
        trial = self._registry.trial(number)
        self._call("on_trial_start", trial=trial)
        if trial.has_checkpoint():
            self._call("on_trial_restore", trial=trial)

    def amend(self, number: int, result: dict[str, Any]) -> dict[str, Any]:
        trial = self._registry.trial(number)
        result["config"] = trial.config
        self._call("on_trial_result", trial=trial, result=result)
        return {key: value for key, value in result.items() if key != "config"}

    def on_saved(self, number: int) -> None:
        trial = self._registry.trial(number)
        # Reading the checkpoint may download it.
        if any(_overrides(callback, "on_checkpoint") for callback in self._callbacks):
            self._call("on_checkpoint", trial=trial, checkpoint=trial.checkpoint)
        self._call("on_trial_save", trial=trial)

    def on_reconfigured(self, number: int) -> None:
        self._registry.trial(number)._config = None

    def on_retrying(self, number: int) -> None:
        self._call("on_trial_recover", trial=self._registry.trial(number))

    def on_finished(self, number: int) -> None:
        trial = self._registry.keep(self._registry.trial(number)._record)
        self._call(
            "on_trial_error" if trial.status == Trial.ERROR else "on_trial_complete", trial=trial
        )

    def on_end(self) -> None:
        self._report(done=True)
        for callback in self._callbacks:
            callback.on_experiment_end(trials=self._registry.trials())

    def save(self) -> dict[str, Any]:
        # Wrapped, so that each is pickled whole and comes back with its types and shared parts.
        states = {name: _State(callback.get_state()) for name, callback in self._named().items()}
        return {
            "turn": self._iteration,
            "states": {k: v for k, v in states.items() if v.state is not None},
        }

    def load(self, saved: dict[str, Any]) -> None:
        self._iteration = saved["turn"]
        for name, callback in self._named().items():
            if name in saved["states"]:
                callback.set_state(saved["states"][name].state)

    def _named(self) -> dict[str, Callback]:
        """By class and occurrence, so that a resume with other callbacks mixes up no states."""
        named: dict[str, Callback] = {}
        for callback in self._callbacks:
            prefix = f"{type(callback).__name__} "
            named[f"{prefix}{sum(name.startswith(prefix) for name in named)}"] = callback
        return named

    def _call(self, hook: str, **arguments: Any) -> None:
        for callback in self._callbacks:
            getattr(callback, hook)(
                iteration=self._iteration, trials=self._registry.trials(), **arguments
            )

    def _report(self, *, done: bool) -> None:
        if self._reporter is not None and self._reporter.should_report(
            self._registry.trials(), done=done
        ):
            self._reporter.report(self._registry.trials(), done)


class _State:
    def __init__(self, state: Any) -> None:
        self.state = state


def _call_setup(hooks: Any, **arguments: Any) -> None:
    """Older subclasses take fewer arguments, or none."""
    parameters = inspect.signature(hooks.setup).parameters
    if not any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
        arguments = {name: value for name, value in arguments.items() if name in parameters}
    hooks.setup(**arguments)


def _overrides(callback: Callback, hook: str) -> bool:
    return getattr(getattr(callback, hook), "__func__", None) is not getattr(Callback, hook)
