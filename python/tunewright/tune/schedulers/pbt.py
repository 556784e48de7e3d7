"""Population based training, and the replay of a schedule that it has found."""

from __future__ import annotations

import copy
import functools
import os
import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import FunctionType
from typing import Any

from tunewright import _engine
from tunewright.tune.experiment.trial import Trial
from tunewright.tune.schedulers._builtin import BuiltinScheduler, ByName
from tunewright.tune.search._space import _is_native, to_space
from tunewright.tune.search.sample import Domain

_Config = dict[str, Any]
_ExploreFunction = Callable[[_Config], _Config]


class PopulationBasedTraining(BuiltinScheduler):
    """At intervals, a trial among the worst copies one among the best and varies its config.

    Trials must save checkpoints.

    Args:
        time_attr: The result key that measures time. It must rise.
        metric: The result key to compare. The experiment supplies it if it is None.
        mode: "min" or "max". The experiment supplies it if it is None.
        perturbation_interval: The time between two reviews of a trial.
        burn_in_period: No trial is reviewed before this time.
        hyperparam_mutations: For each key that may change: a list or tuple to step through, a
            domain, a function without arguments, or a dict of these.
        quantile_fraction: The share of the worst, and of the best; at most 0.5.
        resample_probability: The chance that a value is drawn afresh rather than perturbed.
        perturbation_factors: A perturbed number is multiplied by one of these.
        custom_explore_fn: Takes the varied config and returns the one to use.
        log_config: Whether to write the policy files that `PopulationBasedTrainingReplay` reads.
        require_attrs: Whether a result without the time or the metric is an error.
        synch: Whether all trials wait for each other before any is compared.
        clamp: Whether perturbed values are kept inside their domains.
        reward_attr: Deprecated. The same as `metric` with `mode="max"`.
    """

    def __init__(
        self,
        time_attr: str = "time_total_s",
        metric: str | None = None,
        mode: str | None = None,
        perturbation_interval: float = 60.0,
        burn_in_period: float = 0.0,
        hyperparam_mutations: Mapping[str, Any] | None = None,
        quantile_fraction: float = 0.25,
        resample_probability: float = 0.25,
        perturbation_factors: Sequence[float] = (1.2, 0.8),
        custom_explore_fn: _ExploreFunction | None = None,
        log_config: bool = True,
        require_attrs: bool = True,
        synch: bool = False,
        *,
        clamp: bool = False,
        reward_attr: str | None = None,
    ) -> None:
        self._configure(
            functools.partial(_build, hyperparam_mutations or {}, custom_explore_fn),
            __name__,
            reward_attr,
            time_attr=time_attr,
            metric=metric,
            mode=mode,
            perturbation_interval=perturbation_interval,
            burn_in_period=burn_in_period,
            quantile_fraction=quantile_fraction,
            resample_probability=resample_probability,
            perturbation_factors=_as_list(perturbation_factors),
            log_config=log_config,
            require_attrs=require_attrs,
            synch=synch,
            clamp=clamp,
        )

    @property
    def num_checkpoints(self) -> int:
        """How often a trial was reviewed among the best."""
        return int(self._native.scheduler.num_checkpoints)

    @property
    def num_perturbations(self) -> int:
        """How often a trial has copied another."""
        return int(self._native.scheduler.num_perturbations)

    # The names that Ray Tune's users read.
    _num_checkpoints = num_checkpoints
    _num_perturbations = num_perturbations

    def reset_stats(self) -> None:
        """Zeroes `num_checkpoints` and `num_perturbations`."""
        self._native.scheduler.reset_stats()

    def last_scores(self, trials: Iterable[Trial]) -> list[float]:
        """The scores of those of the trials that are live and have one. Higher is better."""
        live = (t for t in trials if getattr(t, "status", None) not in ("TERMINATED", "ERROR"))
        numbers = map(self._native.roster.find, live)
        scores = (self._native.scheduler.score(n) for n in numbers if n is not None)
        return [score for score in scores if score is not None]

    def debug_string(self) -> str:
        return (
            f"{type(self).__name__}: {self.num_checkpoints} checkpoints, "
            f"{self.num_perturbations} perturbs"
        )


class PopulationBasedTrainingReplay(BuiltinScheduler):
    """Trains one trial along the configs that a member of a population went through.

    Args:
        policy_file: A `pbt_policy_<trial id>.txt` from the directory of that experiment.
    """

    _has_objective = False

    def __init__(self, policy_file: str | os.PathLike[str]) -> None:
        self.policy_file = os.path.expanduser(policy_file)
        try:
            with open(self.policy_file, encoding="utf-8") as stream:
                policy = stream.read()
        except (OSError, UnicodeDecodeError) as error:
            raise ValueError(
                f"the policy file {self.policy_file} cannot be read: {error}. Only a trial that "
                "has copied another has one."
            ) from error
        name = os.path.basename(self.policy_file)
        self._configure(ByName("pbt_replay"), __name__, policy=policy, file_name=name)

    @property
    def config(self) -> _Config | None:
        """The config that the replay starts from. None if the file is empty."""
        changes = self._native.scheduler.changes()
        return changes[0][1] if changes else None

    @property
    def schedule(self) -> list[tuple[int, _Config]]:
        """Each later config, with the iteration after which it applies."""
        return [(iteration, config) for iteration, _, config in self._native.scheduler.changes()]

    # The name that Ray Tune's guide reads.
    _policy = schedule

    def debug_string(self) -> str:
        applied = self._native.scheduler.num_applied
        return f"PopulationBasedTraining replay: {applied} of {len(self.schedule)} changes made"


def explore(
    config: _Config,
    mutations: Mapping[str, Any],
    resample_probability: float,
    custom_explore_fn: _ExploreFunction | None = None,
    *,
    perturbation_factors: Sequence[float] = (1.2, 0.8),
    clamp: bool = False,
) -> _Config:
    """A deep copy of the config, varied as `PopulationBasedTraining` does it."""
    options = {
        "resample_probability": resample_probability,
        "perturbation_factors": _as_list(perturbation_factors),
        "clamp": clamp,
    }
    explored: _Config = _engine.explore(
        copy.deepcopy(config),
        options,
        _native_mutations(mutations),
        _checked(custom_explore_fn),
        random.getrandbits(64),
    )
    return explored


def _build(
    mutations: Mapping[str, Any], explore_fn: _ExploreFunction | None, options: _Config
) -> _engine.Scheduler:
    return _engine.make_pbt(options, _native_mutations(mutations), _checked(explore_fn))


def _as_list(factors: Any) -> Any:
    return list(factors) if isinstance(factors, Iterable) else factors


def _checked(explore_fn: _ExploreFunction | None) -> _ExploreFunction | None:
    if explore_fn is None:
        return None
    if not callable(explore_fn):
        raise ValueError(f"custom_explore_fn must be a function, not {explore_fn!r}")

    def call(config: _Config) -> _Config:
        # Objects in the config are the donor's own, and the function may change them in place.
        explored = explore_fn(copy.deepcopy(config))
        if not isinstance(explored, Mapping):
            raise ValueError(f"custom_explore_fn must return the new config, not {explored!r}")
        return dict(explored)

    return call


def _native_mutations(mutations: Mapping[str, Any]) -> _Config:
    if not isinstance(mutations, Mapping):
        raise TypeError(f"hyperparam_mutations must be a dict, not {mutations!r}")
    return {key: _native_mutation(key, rule) for key, rule in mutations.items()}


def _native_mutation(key: str, rule: Any) -> Any:
    if isinstance(rule, Domain):
        # A user's own kind of domain draws in Python, like a function.
        return to_space(rule) if _is_native(rule) or rule.is_function() else rule.sample
    if isinstance(rule, Mapping):
        if list(rule) == ["grid_search"]:
            raise TypeError(f"hyperparam_mutations: give '{key}' a list, not a grid_search")
        return _native_mutations(rule)
    if isinstance(rule, (list, tuple)):
        return list(rule)
    if callable(rule):
        # Scripts write `lambda _:` as for sample_from, which Ray fails on at its first resampling.
        needs_one = isinstance(rule, FunctionType) and rule.__code__.co_argcount == 1
        return functools.partial(rule, None) if needs_one and not rule.__defaults__ else rule
    raise TypeError(
        f"hyperparam_mutations: the mutation of '{key}' must be a list, a tuple, a domain, a "
        f"function or a dict of these, not {rule!r}"
    )
