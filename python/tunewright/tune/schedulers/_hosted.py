"""Turns the engine's calls into those of a scheduler's Python hooks."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from tunewright._engine import TrialView
from tunewright._mappings import items_of
from tunewright.tune._policy_state import PolicyState, RunView
from tunewright.tune.experiment.trial import Trial
from tunewright.tune.schedulers._builtin import DECISIONS, BuiltinScheduler
from tunewright.tune.schedulers._controller import RunPort, TuneController
from tunewright.tune.schedulers._ports import Effect
from tunewright.tune.schedulers.trial_scheduler import TrialScheduler


def layers_of(scheduler: Any) -> list[Any]:
    """The scheduler, then those that it wraps."""
    base = getattr(scheduler, "_base_scheduler", None)
    return [scheduler, *(layers_of(base) if isinstance(base, TrialScheduler) else ())]


def _add_flat(result: dict[str, Any], prefix: str, config: Mapping[Any, Any]) -> None:
    for key, value in config.items():
        if (items := items_of(value)) is not None:
            _add_flat(result, f"{prefix}/{key}", items)
        else:
            result[f"{prefix}/{key}"] = value


class HostedScheduler:
    """The object that the engine's `host_scheduler` calls."""

    def __init__(self, scheduler: TrialScheduler, host: RunView) -> None:
        self._scheduler = scheduler
        self._port = RunPort(host)
        self._controller = TuneController(self._port, scheduler)
        state = PolicyState(scheduler, host, {"controller": self._controller})
        self.save, self.load = state.save, state.load

    def prepare(self, seed: int) -> None:
        self._port.run_seed = seed
        for layer in layers_of(self._scheduler):
            if isinstance(layer, BuiltinScheduler) and hasattr(layer, "_native"):
                layer._connect(self._controller)

    def notify(self, view: TrialView, hook: str, number: int) -> list[Effect]:
        with self._port.hook(view) as effects:
            getattr(self._scheduler, hook)(self._controller, self._port.trial(number))
        return effects

    def on_result(
        self, view: TrialView, number: int, result: dict[str, Any]
    ) -> tuple[int, list[Effect]]:
        trial = self._port.trial(number)
        _add_flat(result, "config", trial.config)
        with self._port.hook(view, (number, result)) as effects:
            decision = self._scheduler.on_trial_result(self._controller, trial, result)
        if decision == TrialScheduler.NOOP:
            decision = TrialScheduler.CONTINUE
        if decision not in DECISIONS:
            raise ValueError(
                f"{type(self._scheduler).__name__}.on_trial_result must return CONTINUE, PAUSE, "
                f"STOP or NOOP, not {decision!r}"
            )
        return DECISIONS.index(decision), effects

    def on_complete(self, view: TrialView, number: int, result: dict[str, Any]) -> list[Effect]:
        trial = self._port.trial(number)
        _add_flat(result, "config", trial.config)
        with self._port.hook(view) as effects:
            self._scheduler.on_trial_complete(self._controller, trial, result)
        return effects

    def choose(self, view: TrialView) -> tuple[int | None, list[Effect]]:
        with self._port.hook(view) as effects:
            chosen = self._scheduler.choose_trial_to_run(self._controller)
        if chosen is not None and not isinstance(chosen, Trial):
            raise ValueError(
                f"{type(self._scheduler).__name__}.choose_trial_to_run must return a trial or "
                f"None, not {chosen!r}"
            )
        return (None if chosen is None else chosen._number), effects
