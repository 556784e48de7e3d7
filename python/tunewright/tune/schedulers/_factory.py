"""Schedulers by name."""

from __future__ import annotations

import importlib
import inspect
from typing import Any

from tunewright.tune.schedulers.trial_scheduler import TrialScheduler

_CLASSES = {
    "fifo": "trial_scheduler.FIFOScheduler",
    "asha": "async_hyperband.AsyncHyperBandScheduler",
    "async_hyperband": "async_hyperband.AsyncHyperBandScheduler",
    "asynchyperband": "async_hyperband.AsyncHyperBandScheduler",
    "median_stopping_rule": "median_stopping_rule.MedianStoppingRule",
    "medianstopping": "median_stopping_rule.MedianStoppingRule",
    "hyperband": "hyperband.HyperBandScheduler",
    "hb_bohb": "hb_bohb.HyperBandForBOHB",
    "pbt": "pbt.PopulationBasedTraining",
    "pbt_replay": "pbt.PopulationBasedTrainingReplay",
    "pb2": "pb2.PB2",
    "resource_changing": "resource_changing_scheduler.ResourceChangingScheduler",
}


def create_scheduler(scheduler: str, **kwargs: Any) -> TrialScheduler:
    """Builds a scheduler by name, in any case. Keywords that its class lacks are dropped."""
    if not isinstance(scheduler, str) or scheduler.lower() not in _CLASSES:
        raise ValueError(
            f"there is no scheduler named {scheduler!r}; the names are {', '.join(_CLASSES)}"
        )
    module, _, name = _CLASSES[scheduler.lower()].partition(".")
    kind: type[TrialScheduler] = getattr(importlib.import_module(f"{__package__}.{module}"), name)
    taken = inspect.signature(kind).parameters
    for parameter in taken.values():
        if parameter.default is parameter.empty and parameter.name not in kwargs:
            raise ValueError(f"the scheduler {scheduler!r} needs {parameter.name}")
    return kind(**{key: value for key, value in kwargs.items() if key in taken})
