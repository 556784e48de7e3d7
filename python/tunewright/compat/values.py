"""The small value types of the old dialects."""

from __future__ import annotations

import functools
import logging
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

logger = logging.getLogger("tunewright")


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


def as_result(returned: Any, hook: str) -> dict[str, Any]:
    """The dict for what a hook returned in place of one."""
    if not isinstance(returned, TrainingResult):
        raise TypeError(f"{hook}() must return a dict, not a {type(returned).__name__}.")
    return {key: value for key, value in returned._asdict().items() if value is not None}


class Resources(NamedTuple):
    """A resource request. The `extra_` amounts are added to the trial's reservation."""

    cpu: float = 1
    gpu: float = 0
    memory: float = 0
    object_store_memory: float = 0
    extra_cpu: float = 0
    extra_gpu: float = 0
    extra_memory: float = 0
    extra_object_store_memory: float = 0
    custom_resources: Mapping[str, float] | None = None
    extra_custom_resources: Mapping[str, float] | None = None

    def cpu_total(self) -> float:
        """All CPUs that are reserved."""
        return self.cpu + self.extra_cpu

    def gpu_total(self) -> float:
        """All GPUs that are reserved."""
        return self.gpu + self.extra_gpu

    def memory_total(self) -> float:
        """All memory that is reserved, in bytes."""
        return self.memory + self.extra_memory


class ExportFormat:
    """The usual names for `export_formats`."""

    CHECKPOINT = "checkpoint"
    MODEL = "model"
    ONNX = "onnx"
    H5 = "h5"


class function:
    """Keeps a function in a config from being called as a sampler. It stays callable."""

    def __init__(self, func: Callable[..., Any]) -> None:
        functools.update_wrapper(self, func)
        self.func = func

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.func(*arguments, **keywords)

    def __repr__(self) -> str:
        return f"tune.function({getattr(self.func, '__name__', self.func)})"
