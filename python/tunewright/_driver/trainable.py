"""Checks a trainable, reads its resource request and pickles it for the workers."""

from __future__ import annotations

import inspect
import weakref
from collections.abc import Callable
from typing import Any

from tunewright._worker import shipping
from tunewright.tune.execution.placement_groups import parse_resources
from tunewright.tune.trainable import Trainable
from tunewright.tune.trainable.util import _RESOURCES, _WORKERS, _BoundFunction, _name_of

# Amounts as the engine takes them: cpu, gpu, memory and a dict named custom.
Resources = dict[str, Any]
ResourcesByConfig = Callable[[dict[str, Any]], Resources | None]

_CLASS_METHODS = ("train", "save", "restore", "stop")


class PreparedTrainable:
    """A trainable that has been checked and pickled.

    Attributes:
        can_save: It is a class that can save a checkpoint on request.
        resources: What each trial reserves, or a function from its config to that; None for the
            default.
        has_default_resource_request: `resources` comes from the class's own hook.
        workers: How many workers each trial has, or 0 if it is no group; or a function from its
            config to that.
    """

    def __init__(
        self, trainable: Any, name: str | None = None, before_load: Callable[[], None] | None = None
    ) -> None:
        """Workers call `before_load` first. Raises TypeError or ValueError for a bad trainable."""
        if isinstance(trainable, type):
            _check_class(trainable)
        elif callable(trainable):
            _check_function(trainable)
        else:
            hint = " Pass the class, not an instance." if isinstance(trainable, Trainable) else ""
            raise TypeError(
                f"A trainable is a function or a class, not a {type(trainable).__name__}.{hint}"
            )
        self.trainable = trainable
        self.name = name or _name_of(trainable)
        self.is_class = isinstance(trainable, type)
        self.can_save = self.is_class and _overrides(trainable, "save", "save_checkpoint")
        request = getattr(trainable, _RESOURCES, None)
        self.has_default_resource_request = (
            request is None and self.is_class and _overrides(trainable, "default_resource_request")
        )
        if self.has_default_resource_request:
            request = trainable.default_resource_request
        self.resources = _read_request(request)
        self.workers: int | Callable[[dict[str, Any]], int] = getattr(trainable, _WORKERS, 0)
        self.file = shipping.ship(trainable, self.name, before_load)
        weakref.finalize(self, self.file.close)


def _overrides(cls: type, *names: str) -> bool:
    inherited = [inspect.getattr_static(Trainable, name) for name in names]
    return inherited != [
        inspect.getattr_static(cls, *pair) for pair in zip(names, inherited, strict=True)
    ]


def _read_request(request: Any) -> Resources | ResourcesByConfig | None:
    if not callable(request):
        return None if request is None else parse_resources(request)

    def by_config(config: dict[str, Any]) -> Resources | None:
        asked = request(config)
        return None if asked is None else parse_resources(asked)

    return by_config


def _check_class(cls: type) -> None:
    missing = [name for name in _CLASS_METHODS if not callable(getattr(cls, name, None))]
    if missing:
        raise TypeError(
            f"The class {cls.__name__} is not a trainable: derive it from tune.Trainable, "
            f"or give it the methods {', '.join(missing)}."
        )
    if not _overrides(cls, "train", "step"):
        raise TypeError(f"The trainable {cls.__name__} must define step().")


def _check_function(function: Callable[..., Any]) -> None:
    name, bound = _name_of(function), {}
    if isinstance(function, _BoundFunction):
        bound, function = function.parameters, function.__wrapped__
    if inspect.iscoroutinefunction(function):
        raise TypeError(f"The trainable {name} is async: call it through asyncio.run in another.")
    try:
        signature = inspect.signature(function, follow_wrapped=False)
    except ValueError:  # a built-in that does not tell
        return
    try:
        signature.bind({}, **bound)
    except TypeError as error:
        raise ValueError(
            f"The trainable {name}{signature} cannot be called with a config: {error}. It takes "
            "the config first; other parameters need defaults, or tune.with_parameters."
        ) from None
