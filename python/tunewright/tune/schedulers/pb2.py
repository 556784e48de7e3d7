"""Population based bandits."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

from tunewright import _engine
from tunewright.tune.schedulers.pbt import PopulationBasedTraining, _checked, _ExploreFunction


class PB2(PopulationBasedTraining):
    """Population based training in which a Gaussian process picks the new values.

    It learns which values have raised the score fastest, and so suits small populations.

    Args:
        hyperparam_bounds: For each key that may change, `[low, high]` or a dict of these. A key
            that a trial's config lacks is drawn uniformly. Integers stay integers.

    The other arguments are those of `PopulationBasedTraining`.
    """

    def __init__(
        self,
        time_attr: str = "time_total_s",
        metric: str | None = None,
        mode: str | None = None,
        perturbation_interval: float = 60.0,
        hyperparam_bounds: Mapping[str, Any] | None = None,
        quantile_fraction: float = 0.25,
        log_config: bool = True,
        require_attrs: bool = True,
        synch: bool = False,
        custom_explore_fn: _ExploreFunction | None = None,
        *,
        reward_attr: str | None = None,
    ) -> None:
        self._configure(
            functools.partial(_build, custom_explore_fn),
            __name__,
            reward_attr,
            time_attr=time_attr,
            metric=metric,
            mode=mode,
            perturbation_interval=perturbation_interval,
            hyperparam_bounds=hyperparam_bounds,
            quantile_fraction=quantile_fraction,
            log_config=log_config,
            require_attrs=require_attrs,
            synch=synch,
        )


def _build(explore_fn: _ExploreFunction | None, options: dict[str, Any]) -> _engine.Scheduler:
    return _engine.make_pb2(options, _checked(explore_fn))
