"""Trainables and environments by name."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tunewright.compat import rllib, rllib_registry
from tunewright.compat.function_classes import FunctionTrainable
from tunewright.tune.error import TuneError

trainables: dict[str, Any] = {}
environments: dict[str, Callable[..., Any]] = {}


def register_trainable(name: str, trainable: Any, warn: bool = True) -> None:
    """Lets `name` stand for a function or a class. A later registration replaces this one."""
    if not callable(trainable):
        raise TypeError(f"register_trainable takes a function or a class, not {trainable!r}")
    trainables[name] = trainable


def register_env(name: str, env_creator: Callable[..., Any]) -> None:
    """Stores a function from a config to an environment, for RLlib."""
    if not callable(env_creator):
        raise TypeError(f"register_env takes a function of the config, not {env_creator!r}")
    environments[name] = env_creator
    rllib_registry.register_environment(name, env_creator)


def get_trainable_cls(trainable_name: str) -> Any:
    """What was registered under this name, or RLlib's algorithm. Raises TuneError otherwise."""
    if trainable_name not in trainables:
        if trainable_name in rllib.ALGORITHMS:
            return rllib.find_algorithm(trainable_name)
        known = f"The names are {sorted(trainables)}." if trainables else "None is registered."
        raise TuneError(
            f"Unknown trainable {trainable_name!r}: call register_trainable first, or pass the "
            f"function or class itself. {known}"
        )
    return trainables[trainable_name]


def validate_trainable(trainable_name: str) -> None:
    """Raises TuneError if no trainable has this name."""
    get_trainable_cls(trainable_name)


def is_function_trainable(trainable: Any) -> bool:
    """Whether a trainable, or the one of this name, is a function rather than a class."""
    found = get_trainable_cls(trainable) if isinstance(trainable, str) else trainable
    return issubclass(found, FunctionTrainable) if isinstance(found, type) else callable(found)
