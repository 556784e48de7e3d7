"""Functions that take a `reporter` or a `checkpoint_dir`."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any

from tunewright._worker import session
from tunewright.tune._session import get_context
from tunewright.tune.trainable.util import _RESOURCES, _BoundFunction, _name_of

_Parameter = inspect.Parameter
_POSITIONAL = (_Parameter.POSITIONAL_ONLY, _Parameter.POSITIONAL_OR_KEYWORD)
_VARIADIC = (_Parameter.VAR_POSITIONAL, _Parameter.VAR_KEYWORD)


class StatusReporter:
    """The `reporter` of `f(config, reporter)`. Outside a trial, calling it does nothing."""

    def __init__(self, *unused: Any, **also_unused: Any) -> None:
        self._timesteps: Any = None

    def __call__(self, _metric: Any = None, **metrics: Any) -> None:
        """Reports, as `tune.report` does."""
        if session.current is None:
            return
        if _metric is not None:
            metrics = {
                **metrics,
                **(_metric if isinstance(_metric, dict) else {"_metric": _metric}),
            }
        total = metrics.get("timesteps_total")
        if total is not None:
            if self._timesteps is None:
                self._timesteps = session.current.worker.counters[2] or 0
            metrics.setdefault("timesteps_this_iter", total - self._timesteps)
            self._timesteps = total
        session.current.report(metrics)

    @property
    def logdir(self) -> str | None:
        """The trial's directory."""
        return get_context().get_trial_dir()

    @property
    def trial_id(self) -> str | None:
        """The trial's id."""
        return get_context().get_trial_id()

    @property
    def trial_name(self) -> str | None:
        """The trial's name."""
        return get_context().get_trial_name()


class OldFunction:
    """Calls a function with the old arguments that it asks for, given only the config."""

    def __init__(
        self, function: Callable[..., Any], positional: list[str], by_name: list[str]
    ) -> None:
        self._function = function
        self._positional = positional
        self._by_name = by_name
        self.__name__ = _name_of(function)
        vars(self)[_RESOURCES] = getattr(function, _RESOURCES, None)

    def __call__(self, config: dict[str, Any]) -> Any:
        restored = session.current and session.current.worker.restore_path
        values = {"reporter": StatusReporter(), "checkpoint_dir": restored}
        if "reporter" in (*self._positional, *self._by_name):
            config.pop("script_min_iter_time_s", None)
        return self._function(
            config,
            *(values[role] for role in self._positional),
            **{role: values[role] for role in self._by_name},
        )


def adapt_function(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function itself if it takes only a config, or if it cannot be a trainable at all."""
    signature, bound = _find_signature(function)
    positional: list[str] = []
    by_name: list[str] = []
    for place, parameter in enumerate(list(signature.parameters.values())[1:], 1):
        if parameter.name in bound or parameter.kind in _VARIADIC:
            continue
        is_required = parameter.default is parameter.empty
        if parameter.name in ("reporter", "checkpoint_dir"):
            is_next = parameter.kind is _Parameter.POSITIONAL_ONLY or (
                parameter.kind in _POSITIONAL and is_required and place == len(positional) + 1
            )
            (positional if is_next else by_name).append(parameter.name)
        elif place == 1 and is_required and parameter.kind in _POSITIONAL:
            positional.append("reporter")
        elif is_required:
            return function
    return OldFunction(function, positional, by_name) if positional or by_name else function


def _find_signature(function: Callable[..., Any]) -> tuple[inspect.Signature, set[str]]:
    """The signature of the outermost wrapper with named parameters, and the bound names."""
    bound: set[str] = set()
    signature = inspect.Signature()
    for layer in _layers(function):
        if isinstance(layer, _BoundFunction):
            bound |= layer.parameters.keys()
            continue
        if isinstance(layer, functools.partial):
            bound |= layer.keywords.keys()
        try:
            signature = inspect.signature(layer, follow_wrapped=False)
        except ValueError:  # a built-in without a signature
            break
        kinds = [parameter.kind for parameter in signature.parameters.values()]
        passes_on = any(kind in _VARIADIC for kind in kinds)
        if not passes_on or {"reporter", "checkpoint_dir"} & signature.parameters.keys():
            break
    return signature, bound


def _layers(function: Any) -> Iterator[Any]:
    while function is not None:
        yield function
        inner = getattr(function, "__wrapped__", None)
        if inner is not None and inspect.ismethod(function):
            inner = functools.partial(inner, function.__self__)
        function = inner
