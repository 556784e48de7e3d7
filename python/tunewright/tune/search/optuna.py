"""Searching with Optuna itself."""

from __future__ import annotations

import copyreg
import functools
import os
import threading
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from tunewright._lazy import lazy_exports
from tunewright.tune.search import sample
from tunewright.tune.search._foreign import (
    ForeignSearcher,
    as_scores,
    check_domains,
    warn_of_unknown_keys,
)
from tunewright.tune.search._optuna_space import Declared, DefinedByRun, distribution_of
from tunewright.tune.search._space import leaves

__all__ = ["OptunaSearch", "param"]

# The attribute of an Optuna trial that names the searcher and the trial for which it was asked.
_ORIGIN = "tunewright_trial"


class OptunaSearch(ForeignSearcher):
    """Asks an Optuna study for each config, and tells it the results.

    Args:
        space: In place of `param_space`: a dict of domains or of Optuna's distributions, or a
            define-by-run function, which takes an Optuna trial and may return a dict of constants.
        metric: The objective, or a list of several.
        mode: "min" or "max", or a list.
        points_to_evaluate: Configs that run first. Optuna draws what they leave out.
        sampler: By default Optuna's `TPESampler`.
        study_name: The study's name. An existing one in `storage` is added to.
        storage: An Optuna storage or its URL. By default the study is kept with the experiment.
        seed: For the default sampler.
        evaluated_rewards: The results of `points_to_evaluate`, which then do not run.
    """

    _libraries = ("Optuna",)

    def __init__(
        self,
        space: dict[Any, Any] | Callable[[Any], Any] | list[Any] | None = None,
        metric: str | Sequence[str] | None = None,
        mode: str | Sequence[str] | None = None,
        points_to_evaluate: Sequence[dict[Any, Any]] | None = None,
        sampler: Any = None,
        study_name: str | None = None,
        storage: Any = None,
        seed: int | None = None,
        evaluated_rewards: Sequence[Any] | None = None,
    ) -> None:
        super().__init__("optuna", space, metric, mode)
        import optuna

        self._points = list(points_to_evaluate or ())
        self._rewards = list(evaluated_rewards or ())
        if self._rewards and len(self._rewards) != len(self._points):
            raise ValueError("evaluated_rewards needs one result for each of points_to_evaluate")
        if sampler is not None and not isinstance(sampler, optuna.samplers.BaseSampler):
            raise TypeError(f"sampler must be an instance of an Optuna sampler, not {sampler!r}")
        if sampler is not None and seed is not None:
            warnings.warn("seed has no effect with a sampler: seed the sampler", stacklevel=2)
        self._sampler = sampler or optuna.samplers.TPESampler(seed=seed)
        _make_picklable(self._sampler)
        self._study_name = study_name or "optuna"
        self._storage = storage
        self._study: Any = None
        self._identity = os.urandom(8).hex()
        self._live: dict[str, Any] = {}
        self._last_steps: dict[str, int] = {}
        # This searcher's trials that are in the external storage but not in the restored state.
        self._ahead: dict[str, Any] = {}

    @property
    def study(self) -> Any:
        """The `optuna.Study`, for Optuna's own plots and importances."""
        if self._study is None:
            self._create_study()
        return self._study

    # Scripts written for Ray Tune read the study under this name.
    _ot_study = study

    @staticmethod
    def convert_search_space(spec: dict[Any, Any]) -> dict[str, Any]:
        """Optuna's distributions for the domains in a space, by flat key."""
        from optuna.distributions import CategoricalDistribution

        check_domains(spec, "OptunaSearch", takes_normal=False)
        return {
            "/".join(map(str, path)): (
                CategoricalDistribution(domain.categories)
                if isinstance(domain, sample.Categorical)
                else distribution_of(domain)
            )
            for path, domain in leaves(spec)
            if isinstance(domain, sample.Domain)
        }

    def set_search_properties(
        self, metric: Any, mode: Any, config: dict[Any, Any], **spec: Any
    ) -> bool:
        is_taken = super().set_search_properties(metric, mode, config)
        for point in self._points:
            params = self._space.params_of(point)
            if isinstance(self._space, Declared):
                warn_of_unknown_keys(point, {*params, *self._space._space, *(config or ())})
        self._warn_of_unused_points(self._points[len(self._rewards) :], spec.get("num_samples", -1))
        return is_taken

    def suggest(self, trial_id: str) -> dict[Any, Any]:
        study = self.study
        trial = self._reopen(self._ahead.pop(trial_id)) if trial_id in self._ahead else study.ask()
        trial.set_user_attr(_ORIGIN, f"{self._identity}/{trial_id}")
        self._live[trial_id] = trial
        config: dict[Any, Any] = self._space.config_for(trial)
        return config

    def on_trial_result(self, trial_id: str, result: dict[str, Any]) -> None:
        scores, step = self._scores_in(result), int(result.get("training_iteration", 0))
        # Optuna takes no intermediate values of several objectives, and no step twice.
        is_new = trial_id in self._live and step > self._last_steps.get(trial_id, -1)
        if is_new and scores is not None and len(scores) == 1:
            self._last_steps[trial_id] = step
            self._live[trial_id].report(scores[0], step)

    def on_trial_complete(
        self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False
    ) -> None:
        import optuna

        self._last_steps.pop(trial_id, None)
        trial = self._live.pop(trial_id, None)
        if isinstance(trial, optuna.Trial):
            scores = None if error else self._scores_in(result)
            state = optuna.trial.TrialState["COMPLETE" if scores else "FAIL"]
            self.study.tell(trial, scores, state)

    def add_evaluated_point(
        self,
        parameters: dict[Any, Any],
        value: Any,
        error: bool = False,
        pruned: bool = False,
        intermediate_values: list[float] | None = None,
    ) -> None:
        study = self.study
        try:
            study.add_trial(self._finished(parameters, value, error, pruned, intermediate_values))
        except ValueError as problem:
            warnings.warn(f"Optuna does not learn from {parameters}: {problem}", stacklevel=2)

    def set_state(self, state: dict[str, Any]) -> None:
        super().set_state(state)
        if self._study is not None and self._storage is not None:
            self._catch_up()

    def _take_space(self, space: Any) -> None:
        if isinstance(space, (Declared, DefinedByRun)):  # FLAML passes on another's `_space`
            self._space = space
            return
        if isinstance(space, list):
            space = functools.partial(_make_calls, space)
        if not callable(space) and not isinstance(space, dict):
            raise TypeError(f"space must be a dict or a define-by-run function, not {space!r}")
        self._space = DefinedByRun(space) if callable(space) else Declared(space)

    def _create_study(self) -> None:
        import optuna

        self._study = optuna.create_study(
            storage=self._storage,
            sampler=self._sampler,
            pruner=optuna.pruners.NopPruner(),
            study_name=self._study_name,
            directions=[f"{mode}imize" for _, mode in self._objectives()],
            load_if_exists=True,
        )
        self._catch_up()
        if self._ahead:  # the points were added before the resume
            return
        for point, reward in zip(self._points, self._rewards, strict=False):
            self._study.add_trial(self._finished(point, reward))
        for point in self._points[len(self._rewards) :]:
            self._study.enqueue_trial(self._space.params_of(point))

    def _catch_up(self) -> None:
        """Finds stored trials newer than the saved state, for which a resume repeats the calls."""
        own = {}
        for stored in self._study.get_trials(deepcopy=False):
            identity, _, trial_id = str(stored.user_attrs.get(_ORIGIN)).partition("/")
            if identity == self._identity:
                own[trial_id] = stored
                self._last_steps[trial_id] = stored.last_step or 0
        for trial_id in self._live.keys() & own.keys():
            self._live[trial_id] = self._reopen(own.pop(trial_id))
        self._ahead = own
        if own:
            self._study.sampler.reseed_rng()  # or it would draw the same configs again

    def _reopen(self, stored: Any) -> Any:
        """The live Optuna trial, or for a finished one a `FixedTrial` that ignores reports."""
        import optuna

        if stored.state.is_finished():
            return optuna.trial.FixedTrial(stored.params, stored.number)
        return optuna.Trial(self._study, stored._trial_id)

    def _finished(
        self,
        config: dict[Any, Any],
        value: Any,
        error: bool = False,
        pruned: bool = False,
        intermediate_values: list[float] | None = None,
    ) -> Any:
        import optuna

        # Running the space on fixed parameters tells which distributions they come from.
        fixed = optuna.trial.FixedTrial(self._space.params_of(config))
        self._space.config_for(fixed)
        scores = None if error else as_scores(value)
        state = "PRUNED" if pruned and not error else "COMPLETE" if scores else "FAIL"
        return optuna.trial.create_trial(
            state=optuna.trial.TrialState[state],
            values=scores,
            params=fixed.params,
            distributions=fixed.distributions,
            intermediate_values=dict(enumerate(intermediate_values or ())),
        )


def _make_picklable(sampler: Any) -> None:
    """Optuna's genetic samplers hold a lock, and cannot be pickled or copied with it."""
    own = getattr(type(sampler), "__getstate__", None)
    if _locks_of(sampler) and own is getattr(object, "__getstate__", None):
        copyreg.pickle(type(sampler), _reduce_without_locks)


def _locks_of(sampler: Any) -> list[str]:
    lock = type(threading.Lock())
    return [name for name, value in vars(sampler).items() if isinstance(value, lock)]


def _reduce_without_locks(sampler: Any) -> tuple[Any, ...]:
    locks = _locks_of(sampler)
    state = {name: value for name, value in vars(sampler).items() if name not in locks}
    return _new_with_locks, (type(sampler), locks), state


def _new_with_locks(cls: type, locks: list[str]) -> Any:
    sampler: Any = object.__new__(cls)
    vars(sampler).update({name: threading.Lock() for name in locks})
    _make_picklable(sampler)
    return sampler


class _Calls:
    """`param.suggest_int("depth", 1, 9)` records that call, for a space given as a list."""

    def __getattr__(self, name: str) -> Callable[..., tuple[str, Any, Any]]:
        if not name.startswith("suggest_"):
            raise AttributeError(f"param has only the suggest_ methods of a trial, not {name!r}")
        return lambda *args, **kwargs: (name, args, kwargs)


param = _Calls()


def _make_calls(calls: list[tuple[str, Any, Any]], trial: Any) -> None:
    for name, args, kwargs in calls:
        getattr(trial, name)(*args, **kwargs)


__path__: list[str] = []  # `compat.table` lists modules and names below this one
__getattr__, __dir__ = lazy_exports(__name__, {})
