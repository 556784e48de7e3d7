"""Wrappers that bind objects or a resource request to a trainable."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypeVar, overload

from tunewright._hidden_domains import warn_of_hidden_domain
from tunewright._lazy import lazy_exports
from tunewright.tune.execution.placement_groups import PlacementGroupFactory, _as_factory

__all__ = ["with_parameters", "with_resources", "with_workers"]

_Class = TypeVar("_Class", bound=type)
_Request = Mapping[str, Any] | PlacementGroupFactory
_Resources = _Request | Callable[[dict[str, Any]], _Request | None]

# The attribute in which a trainable of either kind carries its with_resources request.
_RESOURCES = "_tunewright_resources"
_WORKERS = "_tunewright_workers"


class _BoundFunction:
    """A function trainable with keyword arguments bound to it."""

    parameters: dict[str, Any]

    def __init__(self, function: Callable[..., Any], parameters: Mapping[str, Any]) -> None:
        vars(self)[_RESOURCES] = getattr(function, _RESOURCES, None)
        vars(self)[_WORKERS] = getattr(function, _WORKERS, 0)
        if isinstance(function, _BoundFunction):
            parameters = {**function.parameters, **parameters}
            function = function.__wrapped__
        self.__wrapped__: Callable[..., Any] = function
        self.__name__ = _name_of(function)
        self.__doc__ = function.__doc__
        self.parameters = dict(parameters)

    def __call__(self, config: Any, *args: Any, **kwargs: Any) -> Any:
        return self.__wrapped__(config, *args, **{**self.parameters, **kwargs})

    def __repr__(self) -> str:
        return f"<trainable {self.__name__}>"


@overload
def with_parameters(trainable: _Class, **kwargs: Any) -> _Class: ...
@overload
def with_parameters(trainable: Callable[..., Any], **kwargs: Any) -> Callable[..., Any]: ...
def with_parameters(trainable: Any, **kwargs: Any) -> Any:
    """Binds objects of any size to a trainable, keeping them out of the config and the logs.

    They are serialised once per run, and arrive as keyword arguments of the function, or of the
    class's `setup`.
    """
    _require_callable("with_parameters", trainable)
    for name, value in kwargs.items():
        warn_of_hidden_domain(value, f"the argument {name!r} of with_parameters")
    if not isinstance(trainable, type):
        return _BoundFunction(trainable, kwargs)
    base: Any = trainable

    def setup(self: Any, config: Any, **others: Any) -> None:
        base.setup(self, config, **{**kwargs, **others})

    return _derive(base, setup=setup)


@overload
def with_resources(trainable: _Class, resources: _Resources) -> _Class: ...
@overload
def with_resources(trainable: Callable[..., Any], resources: _Resources) -> Callable[..., Any]: ...
def with_resources(trainable: Any, resources: _Resources) -> Any:
    """Says what each trial reserves, overriding a class's `default_resource_request`.

    Args:
        trainable: A function or a class. It is not changed.
        resources: A dict such as `{"cpu": 2, "gpu": 0.5}`, a `PlacementGroupFactory`, or a
            function from a trial's config to either. What a dict leaves out is 0, CPUs too.
    """
    _require_callable("with_resources", trainable)
    # Ray's own PlacementGroupFactory, which RLlib returns, is callable too.
    is_function = callable(resources) and not hasattr(resources, "bundles")
    request: Any = resources if is_function else _as_factory(resources)
    if isinstance(trainable, type):
        return _derive(
            trainable, **{_RESOURCES: staticmethod(request) if callable(request) else request}
        )
    function = _BoundFunction(trainable, {})
    vars(function)[_RESOURCES] = request
    return function


@overload
def with_workers(trainable: _Class, num_workers: int) -> _Class: ...
@overload
def with_workers(trainable: Callable[..., Any], num_workers: int) -> Callable[..., Any]: ...
def with_workers(trainable: Any, num_workers: int) -> Any:
    """Runs each trial in `num_workers` processes that start together, each with its resources.

    A worker finds its rank in `get_context()`, and the others through `MASTER_ADDR` and
    `MASTER_PORT`. Rank 0's reports and checkpoints count. If one worker fails, all are ended, and a
    retry starts them from the latest checkpoint.
    """
    _require_callable("with_workers", trainable)
    if type(num_workers) is not int or num_workers < 1:
        raise ValueError(f"num_workers must be a whole number of at least 1, not {num_workers!r}.")
    if isinstance(trainable, type):
        return _derive(trainable, **{_WORKERS: num_workers})
    function = _BoundFunction(trainable, {})
    vars(function)[_WORKERS] = num_workers
    return function


def _name_of(trainable: Any) -> str:
    while not hasattr(trainable, "__name__") and callable(getattr(trainable, "func", None)):
        trainable = trainable.func
    name = str(getattr(trainable, "__name__", "DEFAULT"))
    return "lambda" if name == "<lambda>" else name


def _derive(base: Any, **members: Any) -> Any:
    names = {name: getattr(base, name) for name in ("__module__", "__qualname__", "__doc__")}
    return type(base)(base.__name__, (base,), {**names, **members})


def _require_callable(wrapper: str, trainable: Any) -> None:
    if not callable(trainable):
        raise ValueError(
            f"{wrapper} takes a function or a class, not a {type(trainable).__name__}."
        )


__path__: list[str] = []  # `compat.table` lists modules and names below this one
__getattr__, __dir__ = lazy_exports(__name__, {})
