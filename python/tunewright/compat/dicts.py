"""The functions of `tune.utils` that read flat keys, such as "optimiser/lr"."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from tunewright.tune.search._space import nested

__all__ = ["unflatten_dict", "unflatten_list_dict", "unflattened_lookup"]


def unflatten_dict(dt: Mapping[Any, Any], delimiter: str = "/") -> dict[Any, Any]:
    """The inverse of `flatten_dict`."""
    return nested(dt, delimiter=delimiter)


def unflatten_list_dict(dt: Mapping[Any, Any], delimiter: str = "/") -> Any:
    """The inverse of `flatten_dict` with `flatten_list`: the keys 0, 1, 2... make a list."""
    return nested(dt, delimiter=delimiter, makes_lists=True)


def unflattened_lookup(flat_key: str, lookup: Any, delimiter: str = "/", **kwargs: Any) -> Any:
    """The value in nested dicts and lists. Raises KeyError unless there is a `default`."""
    if isinstance(lookup, Mapping) and flat_key in lookup:
        return lookup[flat_key]
    try:
        for key in flat_key.split(delimiter):
            lookup = lookup[key if isinstance(lookup, Mapping) else int(key)]
    except (LookupError, TypeError, ValueError):
        if "default" not in kwargs:
            raise KeyError(flat_key) from None
        return kwargs["default"]
    return lookup
