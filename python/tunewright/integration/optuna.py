"""Tunewright's searchers as a sampler of Optuna's."""

from __future__ import annotations

import math
import secrets
import threading
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any

from optuna import Study
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.samplers import BaseSampler
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from tunewright import _engine

__all__ = ["Sampler"]

_OUTCOMES = {
    TrialState.RUNNING: "running",
    TrialState.COMPLETE: "completed",
    TrialState.PRUNED: "stopped",
    TrialState.FAIL: "failed",
}
_CONSTRAINTS = "constraints"  # the system attribute in which Optuna keeps them


class Sampler(BaseSampler):  # type: ignore[misc]
    """`optuna.create_study(sampler=Sampler(seed=0))`. It learns the space from the trials.

    Args:
        seed: None draws one. Processes that share a study may share the seed too.
        searcher: The name of a built-in searcher.
        n_trials: How many trials the study will have. It helps "auto" to choose.
        constraints_func: Gives a trial's constraint values, which are met at 0 or below. Those of
            `trial.set_constraint` need none.
    """

    def __init__(
        self,
        seed: int | None = None,
        *,
        searcher: str = "auto",
        n_trials: int | None = None,
        constraints_func: Callable[[FrozenTrial], Sequence[float]] | None = None,
    ) -> None:
        _engine.describe_searcher(searcher, {})
        self._seed = secrets.randbits(63) if seed is None else seed % 2**64
        self._searcher = searcher
        self._n_trials = n_trials
        self._constraints_func = constraints_func
        self._lock = threading.Lock()
        self._search: _Search | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_lock": None, "_search": None}  # the storage has all that it knew

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _lock=threading.Lock())

    def infer_relative_search_space(
        self, study: Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        with self._lock:
            return dict(self._caught_up_with(study).distributions)

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        with self._lock:
            # Callers may skip infer_relative_search_space, so this catches up too.
            coordinates = self._caught_up_with(study).engine.suggest(trial.number)
        return {
            name: distribution.to_external_repr(coordinates[name])
            for name, distribution in search_space.items()
            if name in coordinates
        }

    def sample_independent(
        self,
        study: Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        with self._lock:
            search = self._search_for(study)
        parameter = _parameter(param_name, param_distribution)
        earlier = sum(not each.single() for each in trial.distributions.values())
        coordinate = search.engine.draw(trial.number, parameter, earlier)
        return param_distribution.to_external_repr(coordinate)

    def after_trial(
        self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None
    ) -> None:
        if self._constraints_func and state in (TrialState.COMPLETE, TrialState.PRUNED):
            found = [float(value) for value in self._constraints_func(trial)]
            study._storage.set_trial_system_attr(trial._trial_id, _CONSTRAINTS, found)

    def _search_for(self, study: Study) -> _Search:
        search = self._search
        if not (search and search.storage is study._storage and search.id == study._study_id):
            objectives = len(study.directions)
            engine = _engine.DefineByRunSearch(
                self._searcher, objectives, self._n_trials, self._seed
            )
            search = self._search = _Search(study, engine)
        return search

    def _caught_up_with(self, study: Study) -> _Search:
        search = self._search_for(study)
        search.catch_up()
        return search


class _Search:
    """Tells the engine of one study's trials, whichever process ran them."""

    def __init__(self, study: Study, engine: _engine.DefineByRunSearch) -> None:
        # From the storage, since HyperbandPruner hands a sampler the trials of one bracket only.
        self.storage, self.id = study._storage, study._study_id
        self.engine = engine
        self.distributions: dict[str, BaseDistribution] = {}
        self._signs = [-1 if each == StudyDirection.MAXIMIZE else 1 for each in study.directions]
        self._unfinished: list[int] = []
        self._count = 0

    def catch_up(self) -> None:
        trials = self.storage.get_all_trials(self.id, deepcopy=False)
        changed = [trials[number] for number in self._unfinished] + trials[self._count :]
        for trial in changed:
            if trial.state in _OUTCOMES:
                self._observe(trial)
        self._unfinished = [trial.number for trial in changed if not trial.state.is_finished()]
        self._count = len(trials)

    def _observe(self, trial: FrozenTrial) -> None:
        searched = {name: each for name, each in trial.distributions.items() if not each.single()}
        self.distributions.update(searched)
        draws = [
            (_parameter(name, each), each.to_internal_repr(trial.params[name]))
            for name, each in searched.items()
        ]
        losses = [
            sign * value for sign, value in zip(self._signs, trial.values or (), strict=False)
        ]
        violations = list(trial.system_attrs.get(_CONSTRAINTS) or ()) + [
            value
            for key, value in sorted(trial.system_attrs.items())
            if key.startswith(f"{_CONSTRAINTS}:")
        ]
        steps = len(trial.intermediate_values) or 1
        self.engine.observe(trial.number, _OUTCOMES[trial.state], draws, losses, violations, steps)


def _parameter(name: str, distribution: BaseDistribution) -> _engine.Parameter:
    if isinstance(distribution, CategoricalDistribution):
        numbers = [
            float(each)
            if isinstance(each, Real) and not isinstance(each, bool) and math.isfinite(each)
            else None
            for each in distribution.choices
        ]
        return _engine.Parameter.choice(name, numbers)
    assert isinstance(distribution, (FloatDistribution, IntDistribution))
    low, high, step = distribution.low, distribution.high, distribution.step or 0
    is_integer = isinstance(distribution, IntDistribution)
    return _engine.Parameter.range(name, low, high, step, distribution.log, is_integer)
