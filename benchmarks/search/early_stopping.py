"""Searchers with early stopping on lcbench's learning curves, on a simulated clock.

The clock counts training time alone: a searcher's own time is free.
"""

from __future__ import annotations

import datetime
import functools
import heapq
import itertools
from collections.abc import Sequence
from typing import Any, Protocol

import contenders
import numpy as np
from tasks import EPOCHS, Config, Dimension, Surrogate, config_at

WORKERS = 4
STEPS = len(EPOCHS)
REDUCTION_FACTOR = 3
# Each worker has the time to train this many median configs to their end.
FULL_TRAININGS = 10
_CONTINUE = 0
_NO_VIEW = object()  # ASHA asks nothing about the other trials


class Policy(Protocol):
    def start(self, trial: int) -> Config: ...

    def report(self, trial: int, step: int, error: float) -> bool:
        """Whether the trial goes on."""


class TunewrightAsha:
    """The source and the scheduler that a Tuner builds, called as its controller calls them."""

    def __init__(self, searcher: str, space: Sequence[Dimension], seed: int) -> None:
        from tunewright import _engine
        from tunewright.tune.search._resolve import make_source

        objective = {"metric": "error", "mode": "min"}
        search = make_source(searcher, contenders.tune_space(space), num_samples=None, **objective)
        self._source = search.source
        self._source.prepare(search.objectives, None, seed, stops_early=True)
        rules = {"max_t": STEPS, "reduction_factor": REDUCTION_FACTOR}
        self._scheduler = _engine.make_scheduler("async_hyperband", {**objective, **rules})
        self._scheduler.prepare(seed)

    def start(self, trial: int) -> Config:
        self._scheduler.on_add(_NO_VIEW, trial)
        return self._source.take(trial, str(trial))[0]

    def report(self, trial: int, step: int, error: float) -> bool:
        result = {"training_iteration": step, "error": error}
        decision, _ = self._scheduler.on_result(_NO_VIEW, trial, result)
        self._source.on_result(trial, result)
        if decision != _CONTINUE:
            self._scheduler.on_complete(_NO_VIEW, trial, result)
            self._source.on_end(trial, "stopped", result)
        return decision == _CONTINUE


class OptunaHyperband:
    def __init__(self, searcher: str, space: Sequence[Dimension], seed: int) -> None:
        import optuna

        pruner = optuna.pruners.HyperbandPruner(1, STEPS, REDUCTION_FACTOR)
        # The pruner hashes the study's name to choose brackets.
        self._study = contenders.optuna_study(searcher, seed, pruner=pruner, study_name=str(seed))
        self._pruned = optuna.trial.TrialState.PRUNED
        self._space = space
        self._trials: dict[int, Any] = {}

    def start(self, trial: int) -> Config:
        self._trials[trial] = self._study.ask()
        return contenders.suggest(self._trials[trial], self._space)

    def report(self, trial: int, step: int, error: float) -> bool:
        running = self._trials[trial]
        running.report(error, step)
        if step == STEPS:
            self._study.tell(running, error)
        elif running.should_prune():
            self._study.tell(running, state=self._pruned)
        else:
            return True
        return False


class SyneTuneAsha:
    def __init__(self, searcher: str, space: Sequence[Dimension], seed: int) -> None:
        from syne_tune import config_space
        from syne_tune.optimizer.schedulers.asha import AsynchronousSuccessiveHalving

        self._scheduler = AsynchronousSuccessiveHalving(
            {d.name: contenders.domain(config_space, d) for d in space},
            metric="error",
            searcher=searcher,
            time_attr="step",
            max_t=STEPS,
            reduction_factor=REDUCTION_FACTOR,
            random_seed=seed,
        )
        self._trials: dict[int, Any] = {}

    def start(self, trial: int) -> Config:
        from syne_tune.backend.trial_status import Trial

        config = self._scheduler.suggest().config
        self._trials[trial] = Trial(trial, config, datetime.datetime.now())
        self._scheduler.on_trial_add(self._trials[trial])
        return config

    def report(self, trial: int, step: int, error: float) -> bool:
        result = {"step": step, "error": error}
        return self._scheduler.on_trial_result(self._trials[trial], result) == "CONTINUE"


def run(contender: str, surrogate: Surrogate, task_id: str, seed: int) -> list[list[float]]:
    """Returns each new least error that was reported, after its share of the time allowed."""
    library, _, searcher = contender.partition("/")
    policies = {"tunewright": TunewrightAsha, "optuna": OptunaHyperband, "syne-tune": SyneTuneAsha}
    policy: Policy = policies[library](searcher, surrogate.space, seed)
    allowed = FULL_TRAININGS * _median_seconds(surrogate, task_id)
    reports: list[tuple[float, int, int]] = []  # when, trial, step
    curves: dict[int, tuple[list[float], list[float]]] = {}
    numbers = itertools.count()

    def start_trial(now: float) -> None:
        trial = next(numbers)
        seconds, errors = surrogate.curve(task_id, policy.start(trial))
        curves[trial] = [now + second for second in seconds], errors
        heapq.heappush(reports, (curves[trial][0][0], trial, 1))

    for _ in range(WORKERS):
        start_trial(0)
    records: list[list[float]] = []
    while reports[0][0] <= allowed:
        now, trial, step = heapq.heappop(reports)
        times, errors = curves[trial]
        if not records or errors[step - 1] < records[-1][1]:
            records.append([now / allowed, errors[step - 1]])
        if policy.report(trial, step, errors[step - 1]):
            heapq.heappush(reports, (times[step], trial, step + 1))
        else:
            start_trial(now)
    return records


@functools.cache
def _median_seconds(surrogate: Surrogate, task_id: str) -> float:
    units = np.random.default_rng(0).random((200, len(surrogate.space)))
    configs = [config_at(surrogate.space, unit) for unit in units]
    return float(np.median(surrogate.predict(task_id, configs)[:, 0]))
