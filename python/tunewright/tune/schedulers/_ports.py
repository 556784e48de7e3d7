"""Adapters ("ports") through which an engine scheduler reads and changes Python's trials.

A run uses `_controller.RunPort`. When user code calls a scheduler's hooks directly, `StandInPort`
wraps the user's own controller and trial objects.
"""

from __future__ import annotations

import logging
import os
import random
import shutil
from collections.abc import Iterable
from typing import Any

Effect = tuple[Any, ...]
ITERATION = "training_iteration"


class Port:
    """The queries that an engine scheduler makes. Trials are identified by number."""

    # Identifies the run, so that a scheduler notices being reused. None outside a run.
    run: object = None

    def seed(self) -> int:
        raise NotImplementedError

    def number(self, trial: Any) -> int:
        raise NotImplementedError

    def trial(self, number: int) -> Any:
        raise NotImplementedError

    def apply(self, effects: Iterable[Effect], logger: logging.Logger) -> None:
        raise NotImplementedError

    def expects_trials(self) -> bool:
        return False

    def status(self, number: int) -> str:
        return str(getattr(self.trial(number), "status", "RUNNING"))

    def name(self, number: int) -> str:
        return str(getattr(self.trial(number), "trial_id", number))

    def tag(self, number: int) -> str:
        return str(getattr(self.trial(number), "experiment_tag", None) or self.name(number))

    def config(self, number: int) -> dict[str, Any]:
        return getattr(self.trial(number), "config", None) or {}

    def last_result(self, number: int) -> dict[str, Any]:
        """Only the part that schedulers read."""
        result = getattr(self.trial(number), "last_result", None) or {}
        return {ITERATION: result.get(ITERATION)}


class Roster:
    """Numbers the trial objects that a scheduler is given outside a run."""

    def __init__(self) -> None:
        self.numbers: dict[Any, int] = {}
        self.trials: dict[int, Any] = {}
        self.added: dict[int, None] = {}
        self.offers: dict[int, Any] = {}

    def find(self, trial: Any) -> int | None:
        number = getattr(trial, "_number", None)
        if isinstance(number, int):
            return number
        return self.numbers.get(getattr(trial, "trial_id", trial))

    def enter(self, trial: Any) -> int:
        number = self.find(trial)
        if number is None:
            number = self.numbers[getattr(trial, "trial_id", trial)] = len(self.numbers)
        self.trials[number] = trial
        return number

    def note_added(self, trial: Any) -> None:
        if (number := self.find(trial)) in self.trials:
            self.added[number] = None


class StandInPort(Port):
    """Uses the methods that the controller has, and otherwise sets the trials' attributes."""

    def __init__(self, controller: Any, roster: Roster) -> None:
        self._controller = controller
        self._executor: Any = getattr(controller, "trial_executor", None)
        self._roster = roster

    def seed(self) -> int:
        return random.getrandbits(64)

    def number(self, trial: Any) -> int:
        return self._roster.enter(trial)

    def trial(self, number: int) -> Any:
        return self._roster.trials[number]

    def _with_status(self, status: str) -> list[Any]:
        if hasattr(self._controller, "get_trials"):
            trials = self._controller.get_trials()
        else:
            trials = map(self.trial, self._roster.added)
        return [trial for trial in trials if getattr(trial, "status", "RUNNING") == status]

    def count(self, status: str) -> int:
        return len(self._with_status(status))

    def first_startable(self, status: str) -> int | None:
        return next(filter(self.can_start, map(self.number, self._with_status(status))), None)

    def can_start(self, number: int) -> bool:
        trial = self.trial(number)
        if hasattr(self._executor, "has_resources_for_trial"):
            return bool(self._executor.has_resources_for_trial(trial))
        if hasattr(self._controller, "has_resources"):
            return bool(self._controller.has_resources(getattr(trial, "resources", None)))
        return True

    def checkpoint_iteration(self, number: int) -> int | None:
        can_save = hasattr(self._executor, "save")
        if not can_save and getattr(self.trial(number), "checkpoint", None) is None:
            return None
        return int(self.last_result(number)[ITERATION] or 0)

    def apply(self, effects: Iterable[Effect], logger: logging.Logger) -> None:
        for name, *fields in effects:
            if name == "warn":
                logger.warning(*fields)
            elif name != "annotate":
                getattr(self, f"_{name}")(*fields)

    def _stop(self, number: int) -> None:
        if hasattr(self._controller, "stop_trial"):
            self._controller.stop_trial(self.trial(number))
        else:
            self.trial(number).status = "TERMINATED"

    def _release(self, number: int) -> None:
        self.trial(number).status = "PENDING"

    def _offer(self, number: int) -> None:
        trial = self.trial(number)
        can_save = hasattr(self._executor, "save")
        self._roster.offers[number] = self._executor.save(trial) if can_save else trial.checkpoint

    def _withdraw(self, number: int) -> None:
        self._roster.offers.pop(number, None)

    def _reconfigure(
        self, number: int, config: dict[str, Any], tag: str, donor: int | None
    ) -> None:
        trial = self.trial(number)
        if isinstance(getattr(trial, "evaluated_params", None), dict):
            known = self.config(number)
            trial.evaluated_params.update({k: v for k, v in config.items() if k not in known})
        trial.config = config
        trial.experiment_tag = tag
        if donor is not None and hasattr(self._executor, "restore"):
            self._executor.restore(trial, self._roster.offers[donor])
        elif donor is not None:
            trial.checkpoint = self._roster.offers[donor]

    def _tell_searcher(self, number: int, paused: bool) -> None:
        searcher = getattr(self._controller, "search_alg", None)
        hook = "on_pause" if paused else "on_unpause"
        # A search algorithm may wrap the searcher proper.
        for listener in (searcher, getattr(searcher, "searcher", None)):
            if hasattr(listener, hook):
                getattr(listener, hook)(getattr(self.trial(number), "trial_id", number))
                return

    def _log(self, file: str, line: str, copy_from: str) -> None:
        folders = [getattr(trial, "local_dir", None) for trial in self._roster.trials.values()]
        folder = next(
            filter(None, [getattr(self._controller, "experiment_path", None), *folders]), None
        )
        if folder is None:
            return
        if copy_from and os.path.exists(os.path.join(folder, copy_from)):
            shutil.copyfile(os.path.join(folder, copy_from), os.path.join(folder, file))
        with open(os.path.join(folder, file), "a", encoding="utf-8") as stream:
            stream.write(line + "\n")


def port_for(controller: Any, roster: Roster) -> Any:
    """The port of a run's controller, or else one over the stand-in."""
    port = getattr(controller, "_port", None)
    return port if isinstance(port, Port) else StandInPort(controller, roster)
