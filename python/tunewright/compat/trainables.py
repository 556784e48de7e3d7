"""From any dialect's trainable to one of today's."""

from __future__ import annotations

import sys
from typing import Any

from tunewright.compat.functions import OldFunction, adapt_function


def adapt_trainable(given: Any) -> tuple[Any, bool]:
    """The function of a config or the class that `given` stands for, and whether it is old."""
    if isinstance(given, str):
        from tunewright.compat.registry import get_trainable_cls

        given = get_trainable_cls(given)
    if isinstance(given, type):
        wrappers = sys.modules.get("tunewright.compat.function_classes")
        if wrappers is not None and issubclass(given, wrappers.FunctionTrainable):
            return wrappers.ClassAsFunction(given), False
        return given, getattr(given, "_has_old_hooks", False)
    if hasattr(given, "fit") and type(given).__name__.endswith("Trainer"):
        raise TypeError(
            f"{type(given).__name__} is a trainer, which is not supported. Train in a function, "
            "with tune.with_workers if it is distributed."
        )
    function = adapt_function(given) if callable(given) else given
    return function, isinstance(function, OldFunction)
