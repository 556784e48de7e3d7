"""Turns the trainable of any dialect into one of today's."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from tunewright import _real_ray
from tunewright._driver.trainable import PreparedTrainable
from tunewright.compat import registry, rllib
from tunewright.compat.alias import is_aliased, set_up_worker
from tunewright.compat.function_classes import ClassAsFunction, FunctionTrainable
from tunewright.compat.functions import OldFunction, adapt_function
from tunewright.compat.missing_ray import refuse_use_of_ray
from tunewright.compat.rllib_registry import list_registrations


def prepare_trainable(given: Any) -> PreparedTrainable:
    """Takes a function, a class or a registered name. Its workers get the driver's `ray` alias."""
    name = given if isinstance(given, str) else None
    trainable = given if name is None else registry.get_trainable_cls(name)
    if is_aliased() and _real_ray.find() is None:
        refuse_use_of_ray(trainable)
    return PreparedTrainable(_adapt(trainable), name, _make_worker_setup())


def _make_worker_setup() -> Callable[[], None] | None:
    if not is_aliased() and _real_ray.loaded() is None and not registry.environments:
        return None
    registrations = list_registrations(registry.environments) if _real_ray.find() else {}
    return functools.partial(set_up_worker, is_aliased(), registrations)


def is_old(prepared: PreparedTrainable) -> bool:
    """Whether it takes a `reporter` or a `checkpoint_dir`, or has hooks such as `_train`."""
    if prepared.is_class:
        return bool(getattr(prepared.trainable, "_uses_hook_aliases", False))
    return isinstance(prepared.trainable, OldFunction)


def _adapt(given: Any) -> Any:
    if isinstance(given, type) and rllib.is_algorithm(given):
        return rllib.as_trainable(given)
    if isinstance(given, type):
        return ClassAsFunction(given) if issubclass(given, FunctionTrainable) else given
    if hasattr(given, "_for_tuner"):
        return given.as_trainable()
    if hasattr(given, "fit") and type(given).__name__.endswith("Trainer"):
        raise TypeError(
            f"{type(given).__name__} is not supported. Use the TorchTrainer of Tunewright's "
            "train.torch, or train in a function, with tune.with_workers if it is distributed."
        )
    return adapt_function(given) if callable(given) else given
