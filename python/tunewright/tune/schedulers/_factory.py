"""Schedulers by name."""

from __future__ import annotations

import inspect
from typing import Any

from tunewright.tune._keywords import known_keywords
from tunewright.tune.schedulers.async_hyperband import (
    AsyncHyperBandScheduler,
    PromotionASHAScheduler,
)
from tunewright.tune.schedulers.auto import AutoScheduler
from tunewright.tune.schedulers.hb_bohb import HyperBandForBOHB
from tunewright.tune.schedulers.hyperband import HyperBandScheduler
from tunewright.tune.schedulers.median_stopping_rule import MedianStoppingRule
from tunewright.tune.schedulers.pb2 import PB2
from tunewright.tune.schedulers.pbt import PopulationBasedTraining, PopulationBasedTrainingReplay
from tunewright.tune.schedulers.racing import RacingScheduler
from tunewright.tune.schedulers.resource_changing_scheduler import ResourceChangingScheduler
from tunewright.tune.schedulers.trial_scheduler import FIFOScheduler, TrialScheduler

_CLASSES: dict[str, type[TrialScheduler]] = {
    "auto": AutoScheduler,
    "fifo": FIFOScheduler,
    "asha": AsyncHyperBandScheduler,
    "async_hyperband": AsyncHyperBandScheduler,
    "asynchyperband": AsyncHyperBandScheduler,
    "promotion_asha": PromotionASHAScheduler,
    "racing": RacingScheduler,
    "median_stopping_rule": MedianStoppingRule,
    "medianstopping": MedianStoppingRule,
    "hyperband": HyperBandScheduler,
    "hb_bohb": HyperBandForBOHB,
    "pbt": PopulationBasedTraining,
    "pbt_replay": PopulationBasedTrainingReplay,
    "pb2": PB2,
    "resource_changing": ResourceChangingScheduler,
}


def create_scheduler(scheduler: str, **kwargs: Any) -> TrialScheduler:
    """Builds a scheduler by name, in any case. It warns of keywords that its class lacks."""
    if not isinstance(scheduler, str) or scheduler.lower() not in _CLASSES:
        raise ValueError(
            f"there is no scheduler named {scheduler!r}; the names are {', '.join(_CLASSES)}"
        )
    kind = _CLASSES[scheduler.lower()]
    taken = inspect.signature(kind).parameters
    for parameter in taken.values():
        if parameter.default is parameter.empty and parameter.name not in kwargs:
            raise ValueError(f"the scheduler {scheduler!r} needs {parameter.name}")
    return kind(**known_keywords(f"the scheduler {scheduler!r}", kwargs, taken))
