"""Keyword arguments that are unknown, or have a second name."""

import functools
import warnings
from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeVar, cast

_FunctionT = TypeVar("_FunctionT", bound=Callable[..., Any])


def known_keywords(owner: str, given: Mapping[str, Any], known: Collection[str]) -> dict[str, Any]:
    """Drops the others, with a warning. Callers pass `metric` and `mode` whatever the name."""
    for key, value in given.items():
        if key not in known and key not in ("metric", "mode") and value is not None:
            warnings.warn(f"{owner} has no option {key!r}, which is ignored", stacklevel=3)
    return {key: value for key, value in given.items() if key in known}


def also_named(**own_names: str) -> Callable[[_FunctionT], _FunctionT]:
    """A decorator by which a function takes each of these keywords for its own parameter."""

    def decorate(function: _FunctionT) -> _FunctionT:
        @functools.wraps(function)
        def renaming(*arguments: Any, **keywords: Any) -> Any:
            return function(*arguments, **{own_names.get(k, k): v for k, v in keywords.items()})

        return cast(_FunctionT, renaming)

    return decorate
