"""The Python side of the schedulers whose rules are the engine's."""

from __future__ import annotations

import logging
import warnings
from collections.abc import Callable
from typing import Any

from tunewright import _engine
from tunewright.tune.experiment.trial import Trial
from tunewright.tune.schedulers._ports import Port, Roster, port_for
from tunewright.tune.schedulers.trial_scheduler import FIFOScheduler

# In the order of the engine's Decision.
DECISIONS = (FIFOScheduler.CONTINUE, FIFOScheduler.PAUSE, FIFOScheduler.STOP)

_STEP_KEYS = ("training_iteration", "iterations_since_restore", "time_this_iter_s", "fold_score")

Build = Callable[[dict[str, Any]], _engine.Scheduler]


class NativeScheduler:
    """An engine scheduler with its factory and options, so that it can be pickled and copied."""

    def __init__(self, build: Build, options: dict[str, Any], logger_name: str) -> None:
        self.build = build
        self.options = options
        self.logger_name = logger_name
        self.start_over()

    def start_over(self, **changes: Any) -> None:
        self.options.update(changes)
        self.scheduler: Any = self.build(self.options)
        self.is_prepared = False
        self.run: object = None
        self.roster = Roster()

    def __getstate__(self) -> dict[str, Any]:
        saved = self.scheduler.save() if self.is_prepared else None
        return {**vars(self), "scheduler": saved, "run": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, scheduler=state["build"](state["options"]))
        if self.is_prepared:
            self.scheduler.prepare(0)
            if not self.scheduler.load(state["scheduler"]):
                raise ValueError("the scheduler was saved by another version of Tunewright")


class BuiltinScheduler(FIFOScheduler):
    """Forwards each hook to the engine. A run bypasses this class unless a hook is overridden."""

    _native: NativeScheduler
    _has_objective = True

    def _configure(
        self, build: Build, module: str, reward_attr: str | None = None, **options: Any
    ) -> None:
        if reward_attr is not None:
            warnings.warn(
                f'reward_attr is deprecated; use metric={reward_attr!r}, mode="max"',
                DeprecationWarning,
                stacklevel=3,
            )
            if options["metric"] not in (None, reward_attr) or options["mode"] == "min":
                warnings.warn("metric and mode are ignored beside reward_attr", stacklevel=3)
            options.update(metric=reward_attr, mode="max")
        self._native = NativeScheduler(build, options, module)
        self._metric = options.get("metric")
        self._mode = options.get("mode")

    def _start_over(self) -> NativeScheduler:
        """Rebuilds the engine's scheduler, with no trials and the current metric and mode."""
        objective = {"metric": self._metric, "mode": self._mode} if self._has_objective else {}
        self._native.start_over(**objective)
        return self._native

    def _connect(self, controller: Any) -> Any:
        native = self._native
        port: Port = port_for(controller, native.roster)
        is_another_run = None not in (native.run, port.run) and native.run is not port.run
        if is_another_run or not native.is_prepared:
            self._start_over().scheduler.prepare(port.seed())
            native.is_prepared = True
            port = port_for(controller, native.roster)
        native.run = port.run or native.run
        return port

    def _fields_read(self, result: dict[str, Any]) -> dict[str, Any]:
        """Only what schedulers read, since other fields may be costly to convert."""
        paths = (self._native.options.get("time_attr", "training_iteration"), self._metric or "")
        return {
            key: value
            for key, value in result.items()
            if key in _STEP_KEYS or any(path == key or path.startswith(f"{key}/") for path in paths)
        }

    def _notify(self, call: str, controller: Any, trial: Trial, *arguments: Any) -> None:
        port = self._connect(controller)
        effects = getattr(self._native.scheduler, call)(port, port.number(trial), *arguments)
        port.apply(effects, logging.getLogger(self._native.logger_name))

    def on_trial_add(self, tune_controller: Any, trial: Trial) -> None:
        """Registers a new trial. Raises ValueError if the metric or the mode is unknown."""
        self._notify("on_add", tune_controller, trial)
        self._native.roster.note_added(trial)

    def on_trial_result(self, tune_controller: Any, trial: Trial, result: dict[str, Any]) -> str:
        port = self._connect(tune_controller)
        decision, effects = self._native.scheduler.on_result(
            port, port.number(trial), self._fields_read(result)
        )
        result.update(fields for name, *fields in effects if name == "annotate")
        port.apply(effects, logging.getLogger(self._native.logger_name))
        return DECISIONS[decision]

    def on_trial_complete(self, tune_controller: Any, trial: Trial, result: dict[str, Any]) -> None:
        self._notify("on_complete", tune_controller, trial, self._fields_read(result or {}))

    def on_trial_error(self, tune_controller: Any, trial: Trial) -> None:
        self._notify("on_error", tune_controller, trial)

    def on_trial_remove(self, tune_controller: Any, trial: Trial) -> None:
        self._notify("on_remove", tune_controller, trial)

    def choose_trial_to_run(self, tune_controller: Any) -> Trial | None:
        port = self._connect(tune_controller)
        chosen, effects = self._native.scheduler.choose(port)
        port.apply(effects, logging.getLogger(self._native.logger_name))
        return None if chosen is None else port.trial(chosen)


class ByName:
    """Builds the engine's scheduler of this name."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __call__(self, options: dict[str, Any]) -> _engine.Scheduler:
        return _engine.make_scheduler(self.name, options)
