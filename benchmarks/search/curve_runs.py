"""One search with a scheduler on recorded learning curves, with one worker and a budget of steps.

The source and the scheduler are the engine's, and are called as its controller calls them.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import contenders
import numpy as np
import tables
import tasks
from table_runs import space_of

TRAININGS = 10
_OBJECTIVE = {"metric": "loss", "mode": "min"}
_CONTINUE, _PAUSE = 0, 1


class CurveTask(NamedTuple):
    space: tables.Config
    curve: Callable[[tables.Config], Sequence[float]]
    best: float
    mean_steps: float
    most_steps: int


@functools.cache
def curve_task(data: Path, task: str) -> CurveTask:
    family, _, name = task.partition("/")
    if family == "lcbench":
        networks, steps = tasks.surrogate(data / "yahpo", family), len(tasks.EPOCHS)
        space = contenders.tune_space(networks.space)
        least = networks.least_error(name)
        return CurveTask(space, lambda c: networks.curve(name, c)[1], least, steps, steps)
    table = tables.curves(data, task)
    lengths = [len(curve) for curve in table.outcomes]
    best = np.nanmin(np.concatenate(table.outcomes))
    return CurveTask(space_of(table.options), table.outcome, best, np.mean(lengths), max(lengths))


class _Run:
    """Also the scheduler's view of the trials."""

    def __init__(self, task: CurveTask, scheduler: str, seed: int, saves: bool) -> None:
        from tunewright import _engine
        from tunewright.tune.search._resolve import make_source

        search = make_source("auto", task.space, num_samples=None, **_OBJECTIVE)
        self._source = search.source
        self._source.prepare(search.objectives, None, seed, stops_early=scheduler != "fifo")
        options = {} if scheduler == "fifo" else {**_OBJECTIVE, "max_t": task.most_steps}
        self._scheduler = _engine.make_scheduler(scheduler, options)
        self._scheduler.prepare(seed)
        self._task, self._saves = task, saves
        self._is_exhausted = False
        self._statuses: list[str] = []
        self._curves: list[Sequence[float]] = []
        self.losses: list[list[float]] = []  # what each trial has reported

    def status(self, trial: int) -> str:
        return self._statuses[trial]

    def count(self, status: str) -> int:
        return self._statuses.count(status)

    def first_startable(self, status: str) -> None:
        return None

    def expects_trials(self) -> bool:
        return not self._is_exhausted

    def can_start(self, trial: int) -> bool:
        return True

    def checkpoint_iteration(self, trial: int) -> int | None:
        return len(self.losses[trial]) if self._saves else None

    def spend(self, steps: int) -> None:
        while steps > 0 and (trial := self._next_trial()) is not None:
            self._statuses[trial] = "RUNNING"
            while steps > 0 and self._statuses[trial] == "RUNNING":
                self._step(trial)
                steps -= 1

    def _next_trial(self) -> int | None:
        trial, effects = self._scheduler.choose(self)
        self._carry_out(effects)
        if trial is not None or self._is_exhausted:
            return trial
        trial = len(self._statuses)
        proposal = self._source.take(trial, str(trial))
        if not isinstance(proposal, tuple):
            self._is_exhausted = True
            return self._next_trial()
        self._statuses.append("PENDING")
        self._curves.append(self._task.curve(proposal[0]))
        self.losses.append([])
        self._scheduler.on_add(self, trial)
        return trial

    def _result(self, trial: int) -> dict[str, float]:
        return {"training_iteration": len(self.losses[trial]), "loss": self.losses[trial][-1]}

    def _step(self, trial: int) -> None:
        losses, curve = self.losses[trial], self._curves[trial]
        losses.append(curve[len(losses)])
        decision, effects = self._scheduler.on_result(self, trial, self._result(trial))
        self._source.on_result(trial, self._result(trial))
        if decision == _PAUSE:
            self._statuses[trial] = "PAUSED"
        if decision not in (_CONTINUE, _PAUSE):
            self._end(trial, "stopped")
        elif len(losses) == len(curve):
            self._end(trial, "completed")
        self._carry_out(effects)

    def _end(self, trial: int, outcome: str) -> None:
        self._scheduler.on_complete(self, trial, self._result(trial))
        self._source.on_end(trial, outcome, self._result(trial))
        self._statuses[trial] = "TERMINATED"

    def _carry_out(self, effects: list[tuple[Any, ...]]) -> None:
        for name, *fields in effects:
            if name == "stop":
                self._end(fields[0], "stopped")


def run(
    contender: str, data: Path, task: str, seed: int, scheduler: str, saves: bool = True
) -> list[float]:
    """The regret of the best step, that of the best trial's last step, and the number of trials."""
    problem = curve_task(data, task)
    search = _Run(problem, scheduler, seed, saves)
    search.spend(math.ceil(TRAININGS * problem.mean_steps))
    best_step = np.nanmin(np.concatenate(search.losses))
    best_last = np.nanmin([losses[-1] for losses in search.losses])
    return [max(best_step - problem.best, 0), max(best_last - problem.best, 0), len(search.losses)]
