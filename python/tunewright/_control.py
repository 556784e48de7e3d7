"""Steers an experiment through its directory."""

from __future__ import annotations

import datetime
import os
import sys
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from tunewright import _engine
from tunewright.tune.search._space import to_space
from tunewright.tune.stopper import Stopper, _describe_built_in


class Reply(NamedTuple):
    """The answer to a request.

    Attributes:
        applied: False if no driver has answered yet. The request then waits in the experiment's
            directory, and the next driver takes it up.
        text: What has happened, as a sentence.
        trial: The number of the trial that `add` has created.
    """

    applied: bool
    text: str
    trial: int | None


class Control:
    """Steers an experiment, whichever language runs it and wherever it runs.

    Each call waits for the driver's answer, unless it comes from one of the run's own callbacks. A
    refusal is a ValueError with the reason. A trial is given by its number, id or name.

    Args:
        path: The experiment's directory, or its URI.
        run: Which of the directory's runs, from 1. By default the latest.
        wait_s: The longest wait for an answer.
    """

    def __init__(
        self, path: str | os.PathLike[str], *, run: int | None = None, wait_s: float = 30
    ) -> None:
        place = os.path.expanduser(path)
        self._sender = _engine.RequestSender(place, run, wait_s, sys.executable)

    def stop(self, trial: int | str | None = None) -> Reply:
        """Ends a trial as stopped early. Without one, it stops the run, resumably."""
        action = _engine.Action.STOP_RUN if trial is None else _engine.Action.STOP_TRIAL
        return self._send(action, trial, {})

    def pause(self, trial: int | str) -> Reply:
        """The trial gives up its worker at its next checkpoint, and waits until it is unpaused."""
        return self._send(_engine.Action.PAUSE, str(trial), {})

    def unpause(self, trial: int | str) -> Reply:
        """Lets a paused trial go on."""
        return self._send(_engine.Action.UNPAUSE, str(trial), {})

    def add(self, point: Mapping[str, Any], *, like: int | str | None = None) -> Reply:
        """Runs a config next, besides the samples.

        What `point` leaves out comes from the trial `like`, or else is drawn at random.
        """
        return self._send(_engine.Action.ADD, like, dict(point))

    def set(
        self,
        *,
        num_samples: int | None = None,
        time_budget_s: float | datetime.timedelta | None = None,
        max_concurrent_trials: int | None = None,
        stopper: Stopper | Literal["none"] | None = None,
        ranges: Mapping[str, Any] | None = None,
    ) -> Reply:
        """Changes the settings that are given. For the first three, -1 lifts the limit.

        Args:
            stopper: A built-in one. It joins the run's stoppers, in place of any of its own class.
                "none" removes them all.
            ranges: By flat key, a range for a range or a choice for a choice.
        """
        if isinstance(time_budget_s, datetime.timedelta):
            time_budget_s = time_budget_s.total_seconds()
        limits = {
            "num_samples": num_samples,
            "time_budget_s": time_budget_s,
            "max_concurrent": max_concurrent_trials,
        }
        changes: dict[str, Any] = {
            key: None if limit == -1 else limit
            for key, limit in limits.items()
            if limit is not None
        }
        if stopper is not None:
            changes["stopper"] = (
                {"name": "none"} if stopper == "none" else _describe_built_in(stopper)
            )
        if ranges:
            changes["ranges"] = {name: to_space(each).describe() for name, each in ranges.items()}
        return self._send(_engine.Action.SET, None, changes)

    def _send(
        self, action: _engine.Action, trial: int | str | None, arguments: dict[str, Any]
    ) -> Reply:
        return Reply(*self._sender.send(action, None if trial is None else str(trial), arguments))
