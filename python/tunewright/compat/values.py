"""The small value types of the old dialects."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from tunewright.tune.error import TuneError
from tunewright.tune.execution.placement_groups import PlacementGroupFactory, _as_factory
from tunewright.tune.execution.placement_groups import Resources as Resources


class TrainingResult(NamedTuple):
    """What `_train` returned in 2018. Fields that are None are left out of the result."""

    timesteps_total: Any = None
    done: Any = None
    info: Any = None
    episode_reward_mean: Any = None
    episode_len_mean: Any = None
    episodes_total: Any = None
    mean_accuracy: Any = None
    mean_validation_accuracy: Any = None
    mean_loss: Any = None
    neg_mean_loss: Any = None
    experiment_id: Any = None
    training_iteration: Any = None
    timesteps_this_iter: Any = None
    time_this_iter_s: Any = None
    time_total_s: Any = None
    pid: Any = None
    date: Any = None
    timestamp: Any = None
    hostname: Any = None
    node_ip: Any = None
    config: Any = None


class ExportFormat:
    """The usual names for `export_formats`."""

    CHECKPOINT = "checkpoint"
    MODEL = "model"
    ONNX = "onnx"
    H5 = "h5"

    @classmethod
    def validate(cls, formats: list[str]) -> None:
        """Brings the names to lower case, in place. Raises TuneError for any other name."""
        formats[:] = [name.strip().lower() for name in formats]
        if unknown := set(formats) - {cls.CHECKPOINT, cls.MODEL, cls.ONNX, cls.H5}:
            raise TuneError(f"There is no export format {sorted(unknown)}.")


def resource_dict_to_pg_factory(spec: Any = None) -> PlacementGroupFactory:
    """A request such as `{"cpu": 2}`, as one bundle."""
    return _as_factory(spec)


class function:
    """Keeps a function in a config from being called as a sampler. It stays callable."""

    def __init__(self, func: Callable[..., Any]) -> None:
        functools.update_wrapper(self, func)
        self.func = func

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.func(*arguments, **keywords)

    def __repr__(self) -> str:
        return f"tune.function({getattr(self.func, '__name__', self.func)})"
