"""Changes the resources of trials while they run."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping
from typing import Any

from tunewright import _engine
from tunewright._lazy import added_members
from tunewright.tune.execution.placement_groups import (
    PlacementGroupFactory,
    _as_factory,
    parse_resources,
)
from tunewright.tune.experiment.trial import Trial
from tunewright.tune.schedulers.trial_scheduler import FIFOScheduler, TrialScheduler

Allocate = Callable[[Any, "Trial", dict[str, Any], "ResourceChangingScheduler"], Any]
_Amounts = dict[str, float]


def _amounts(name: str, amounts: Mapping[str, float] | None) -> _Amounts:
    try:
        is_given = amounts is not None and any(amounts.values())
        return _as_factory(amounts).required_resources if is_given else {}
    except (AttributeError, TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a dict of amounts, not {amounts!r}: {error}") from None


def _resources_of(trial: Trial) -> _Amounts:
    return trial.placement_group_factory.required_resources


def _pair(amounts: _Amounts) -> tuple[float, float]:
    return amounts.get("CPU", 0), amounts.get("GPU", 0)


class DistributeResources:
    """Shares idle CPUs and GPUs equally among the live trials. None gets less than it began with.

    Args:
        add_bundles: Whether the default step is a copy of the first request. Bundles are always
            reserved as their sum.
        increase_by: The step by which a request grows, such as `{"CPU": 2}`. By default one GPU
            for a trial that has whole GPUs, or else one CPU.
        increase_by_times: The most steps of `increase_by`; below 1, there is no limit.
        reserve_resources: Amounts that are never handed out.
    """

    def __init__(
        self,
        add_bundles: bool = False,
        increase_by: Mapping[str, float] | None = None,
        increase_by_times: int = -1,
        reserve_resources: Mapping[str, float] | None = None,
    ) -> None:
        self.add_bundles = add_bundles
        self.increase_by = _amounts("increase_by", increase_by)
        self.increase_by_times = increase_by_times
        self.reserve_resources = _amounts("reserve_resources", reserve_resources)
        if increase_by_times >= 1 and not self.increase_by:
            warnings.warn("increase_by_times has no effect without increase_by", stacklevel=2)
        if self.increase_by and not any(_pair(self.increase_by)):
            warnings.warn("increase_by has no effect without CPUs or GPUs in it", stacklevel=2)

    def __call__(
        self,
        tune_controller: Any,
        trial: Trial,
        result: dict[str, Any],
        scheduler: ResourceChangingScheduler,
    ) -> PlacementGroupFactory | None:
        """The request that the trial should have from now on."""
        base = _as_factory(scheduler.base_trial_resources).required_resources
        step = self._step(base)
        live = tune_controller.get_live_trials()
        others = [_resources_of(other) for other in live if other is not trial]
        total = tune_controller.total_resources()
        growth = _engine.Growth(
            base=_pair(base),
            step=_pair(step),
            most_steps=self._most_steps(),
            total=_pair(total),
            reserved=_pair(self.reserve_resources),
            others=list(map(_pair, others)),
            largest=_pair(getattr(tune_controller, "_largest_node", lambda: total)()),
        )
        steps = self._steps(growth, trial, result, live, scheduler)
        return PlacementGroupFactory([base, *[step] * steps])

    def _step(self, base: _Amounts) -> _Amounts:
        if self.increase_by or self.add_bundles:
            return self.increase_by or base
        return {"GPU": 1} if base.get("GPU", 0) >= 1 else {"CPU": 1}

    def _most_steps(self) -> int | None:
        return self.increase_by_times if self.increase_by and self.increase_by_times >= 1 else None

    def _steps(
        self,
        growth: _engine.Growth,
        trial: Trial,
        result: dict[str, Any],
        live: list[Trial],
        scheduler: ResourceChangingScheduler,
    ) -> int:
        return growth.fair_steps(len(live))


class DistributeResourcesToTopJob(DistributeResources):
    """Gives all idle CPUs and GPUs to the trial with the best latest result.

    Earlier leaders keep what they have, unless waiting trials need it.

    Args:
        metric: The result key to compare. By default the scheduler's.
        mode: "min" or "max". By default the scheduler's.

    The other arguments are those of `DistributeResources`.
    """

    def __init__(
        self,
        add_bundles: bool = False,
        increase_by: Mapping[str, float] | None = None,
        increase_by_times: int = -1,
        reserve_resources: Mapping[str, float] | None = None,
        metric: str | None = None,
        mode: str | None = None,
    ) -> None:
        super().__init__(add_bundles, increase_by, increase_by_times, reserve_resources)
        if mode not in (None, "min", "max"):
            raise ValueError(f"mode must be 'min' or 'max', not {mode!r}")
        self.metric = metric
        self.mode = mode

    def _steps(
        self,
        growth: _engine.Growth,
        trial: Trial,
        result: dict[str, Any],
        live: list[Trial],
        scheduler: ResourceChangingScheduler,
    ) -> int:
        metric, mode = self.metric or scheduler.metric, self.mode or scheduler._mode
        if not metric or not mode:
            raise ValueError(
                "DistributeResourcesToTopJob needs a metric and a mode; give them to it or to the "
                "experiment"
            )
        rivals = [other._record.last_result for other in live if other is not trial]
        if _engine.is_leading({metric: result.get(metric)}, rivals, metric, mode):
            return growth.free_steps()
        return growth.kept_steps(_pair(_resources_of(trial)))


_DISTRIBUTE = DistributeResources()


@added_members("reallocate_trial_resources_if_needed set_trial_resources")
class ResourceChangingScheduler(TrialScheduler):
    """Lets another scheduler decide, and after each result may give the trial other resources.

    A trial whose request changes is paused and resumed, so it must save checkpoints. It reads its
    resources from `tune.get_context().get_trial_resources()` or `Trainable.trial_resources`.

    Args:
        base_scheduler: By default first in, first out.
        resources_allocation_function: Takes the controller, the trial, its result and this
            scheduler, and returns the trial's new request or None. None changes nothing.
    """

    _base_trial_resources: PlacementGroupFactory | None = None

    def __init__(
        self,
        base_scheduler: TrialScheduler | None = None,
        resources_allocation_function: Allocate | None = _DISTRIBUTE,
    ) -> None:
        if base_scheduler is not None and not isinstance(base_scheduler, TrialScheduler):
            raise ValueError(f"base_scheduler must be a TrialScheduler, not {base_scheduler!r}")
        if resources_allocation_function is not None and (
            not callable(resources_allocation_function)
            or isinstance(resources_allocation_function, type)
        ):
            raise ValueError(
                "resources_allocation_function must be a function, or an instance such as "
                f"DistributeResources(), not {resources_allocation_function!r}"
            )
        self._base_scheduler = base_scheduler or FIFOScheduler()
        self._resources_allocation_function = resources_allocation_function

    @property
    def base_trial_resources(self) -> PlacementGroupFactory | None:
        """The request with which trials start. None before the first trial."""
        return self._base_trial_resources

    def set_search_properties(self, metric: str | None, mode: str | None, **spec: Any) -> bool:
        """Passes the experiment's metric and mode on to the base scheduler."""
        agrees = self._base_scheduler.set_search_properties(metric, mode, **spec)
        self._metric, self._mode = self._base_scheduler._metric, self._base_scheduler._mode
        return agrees

    def on_trial_add(self, tune_controller: Any, trial: Trial) -> None:
        """Records the first trial's request as the minimum for every trial."""
        if trial._number == 0 or self._base_trial_resources is None:
            self._base_trial_resources = trial.placement_group_factory
        self._base_scheduler.on_trial_add(tune_controller, trial)

    def on_trial_result(self, tune_controller: Any, trial: Trial, result: dict[str, Any]) -> str:
        """The base scheduler's answer, once the trial has been resized if need be."""
        decision = self._base_scheduler.on_trial_result(tune_controller, trial, result)
        if decision != self.STOP and self._resources_allocation_function is not None:
            request = self._resources_allocation_function(tune_controller, trial, result, self)
            held = trial.placement_group_factory
            if request is not None and parse_resources(request) != parse_resources(held):
                tune_controller.resize_trial(trial, request, restart=decision != self.PAUSE)
        return decision

    def on_trial_complete(self, tune_controller: Any, trial: Trial, result: dict[str, Any]) -> None:
        self._base_scheduler.on_trial_complete(tune_controller, trial, result)

    def on_trial_error(self, tune_controller: Any, trial: Trial) -> None:
        self._base_scheduler.on_trial_error(tune_controller, trial)

    def on_trial_remove(self, tune_controller: Any, trial: Trial) -> None:
        self._base_scheduler.on_trial_remove(tune_controller, trial)

    def choose_trial_to_run(self, tune_controller: Any) -> Trial | None:
        return self._base_scheduler.choose_trial_to_run(tune_controller)

    def debug_string(self) -> str:
        return f"(ResourceChangingScheduler) {self._base_scheduler.debug_string()}"
