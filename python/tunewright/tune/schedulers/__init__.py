"""Schedulers decide, result by result, whether a trial goes on, waits or ends."""

from tunewright.tune.schedulers._factory import create_scheduler
from tunewright.tune.schedulers.async_hyperband import (
    ASHAScheduler,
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

__all__ = [
    "PB2",
    "ASHAScheduler",
    "AsyncHyperBandScheduler",
    "AutoScheduler",
    "FIFOScheduler",
    "HyperBandForBOHB",
    "HyperBandScheduler",
    "MedianStoppingRule",
    "PopulationBasedTraining",
    "PopulationBasedTrainingReplay",
    "PromotionASHAScheduler",
    "RacingScheduler",
    "ResourceChangingScheduler",
    "TrialScheduler",
    "create_scheduler",
]
