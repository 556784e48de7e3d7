"""`ray.util.annotations`, with which libraries mark their own callbacks and searchers."""

from __future__ import annotations

import functools
import inspect
import warnings
from typing import Any

__all__ = ["Deprecated", "DeveloperAPI", "PublicAPI", "RayDeprecationWarning"]


class RayDeprecationWarning(DeprecationWarning):
    """What `Deprecated(warning=True)` issues."""


def PublicAPI(marked: Any = None, /, **description: str) -> Any:
    """A decorator that changes nothing, with or without arguments such as `stability`."""
    return PublicAPI if marked is None else marked


DeveloperAPI = PublicAPI


def Deprecated(marked: Any = None, /, *, message: str = "", warning: bool = False) -> Any:
    """A decorator. With `warning`, calling the function or the class warns."""
    if marked is None:
        return functools.partial(Deprecated, message=message, warning=warning)
    if not warning:
        return marked
    function = marked.__init__ if inspect.isclass(marked) else marked

    @functools.wraps(function)
    def warn_and_call(*arguments: Any, **keywords: Any) -> Any:
        text = f"{marked.__name__} is deprecated. {message}".rstrip()
        warnings.warn(text, RayDeprecationWarning, stacklevel=2)
        return function(*arguments, **keywords)

    if marked is function:
        return warn_and_call
    marked.__init__ = warn_and_call
    return marked
