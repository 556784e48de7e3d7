"""Finds and names the part of a trainable that cannot be pickled."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Iterator
from types import CodeType, FunctionType, MethodType
from typing import Any

from tunewright import _pickling

_MAX_SEARCH_DEPTH = 12


def explain(trainable: Any, name: str, error: Exception) -> str:
    names, culprit = _find_culprit(trainable)
    kind = type(culprit)
    kind_name = f"{kind.__module__}.{kind.__qualname__}".removeprefix("builtins.")
    what = f"it uses {' -> '.join(names)}, a {kind_name}" if names else f"it is a {kind_name}"
    return (
        f"The trainable {name} cannot be pickled: {what} ({error}). "
        "Create that object inside the trainable instead."
    )


def _find_culprit(value: Any) -> tuple[list[str], Any]:
    """The innermost part that cannot be pickled, and the names that lead to it."""
    names: list[str] = []
    path = [value]
    while len(names) < _MAX_SEARCH_DEPTH:
        for name, part in _list_parts(path[-1]):
            if not can_pickle(part, ignoring=path):
                names.append(name)
                path.append(part)
                break
        else:
            break
    return [name for name in names if name], path[-1]


def _list_parts(value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, FunctionType):
        yield from ((repr(name), part) for name, part in _list_variables(value))
    elif isinstance(value, (MethodType, classmethod, staticmethod)):
        yield from (("", value.__func__), ("'self'", getattr(value, "__self__", None)))
    elif isinstance(value, functools.partial):
        yield from (("", value.func), ("", value.keywords), ("its arguments", value.args))
    elif isinstance(value, dict):
        yield from ((repr(key), part) for key, part in value.items())
    elif isinstance(value, (list, tuple, set, frozenset)):
        yield from ((f"item {index}", part) for index, part in enumerate(value))
    else:
        for name, part in getattr(value, "__dict__", {}).items():
            if name not in ("__dict__", "__weakref__", "_abc_impl"):
                yield ("" if name == "__wrapped__" else repr(name)), part
        classes = value.__bases__ if isinstance(value, type) else (type(value),)
        yield from (("", cls) for cls in classes)


def _list_variables(function: FunctionType) -> Iterator[tuple[str, Any]]:
    code = function.__code__
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # not assigned yet
            yield name, cell.cell_contents
    yield from zip(
        reversed(code.co_varnames[: code.co_argcount]),
        reversed(function.__defaults__ or ()),
        strict=False,
    )
    yield from (function.__kwdefaults__ or {}).items()
    for name in _list_names(code):
        if name in function.__globals__:
            yield name, function.__globals__[name]


def _list_names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _list_names(constant)


def can_pickle(value: Any, ignoring: list[Any]) -> bool:
    """`ignoring` lists the value's parents, so that references back to them are skipped."""
    ignored = set(map(id, ignoring))

    class Prober(_pickling.Pickler):
        def persistent_id(self, part: Any) -> str | None:
            return "" if id(part) in ignored else None

    try:
        with open(os.devnull, "wb") as nowhere:
            Prober(nowhere).dump(value)
    except Exception:
        return False
    return True
