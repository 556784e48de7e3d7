"""Turns the trainable of any dialect into one of today's."""

from __future__ import annotations

from typing import Any

from tunewright._driver.trainable import PreparedTrainable
from tunewright.compat.alias import alias_ray, is_aliased
from tunewright.compat.function_classes import ClassAsFunction, FunctionTrainable
from tunewright.compat.functions import OldFunction, adapt_function
from tunewright.compat.registry import get_trainable_cls


def prepare_trainable(given: Any) -> PreparedTrainable:
    """Takes a function, a class or a registered name. Its workers get the driver's `ray` alias."""
    name = given if isinstance(given, str) else None
    trainable = _adapt(given if name is None else get_trainable_cls(name))
    needs_alias = is_aliased() and not getattr(trainable, "_needs_real_ray", False)
    return PreparedTrainable(trainable, name, alias_ray if needs_alias else None)


def is_old(prepared: PreparedTrainable) -> bool:
    """Whether it takes a `reporter` or a `checkpoint_dir`, or has hooks such as `_train`."""
    if prepared.is_class:
        return bool(getattr(prepared.trainable, "_uses_hook_aliases", False))
    return isinstance(prepared.trainable, OldFunction)


def _adapt(given: Any) -> Any:
    if isinstance(given, type):
        return ClassAsFunction(given) if issubclass(given, FunctionTrainable) else given
    if hasattr(given, "fit") and type(given).__name__.endswith("Trainer"):
        raise TypeError(
            f"{type(given).__name__} is a trainer, which is not supported. Train in a function, "
            "with tune.with_workers if it is distributed."
        )
    return adapt_function(given) if callable(given) else given
