"""The top level of the user's script or notebook, which is the module `__main__`."""

from __future__ import annotations

import functools
import sys
from collections.abc import Iterator
from typing import Any

# A variable's name, then the keys or indices that lead into its value.
VariablePath = tuple[Any, ...]

_MAX_ITEMS = 64
_MAX_PATH_LENGTH = 3

# True in a worker, whose `__main__` starts empty and takes in the script's objects as they load.
is_stand_in = False


def namespace() -> dict[str, Any]:
    return vars(sys.modules["__main__"])


def adopt(name: str, value: Any) -> None:
    """Gives a worker's `__main__` a variable of the script, unless it has one of that name."""
    if is_stand_in:
        namespace().setdefault(name, value)


def globals_for_function(module_attributes: dict[str, Any]) -> dict[str, Any]:
    """The globals of an unpickled script function. Only a worker's are those of `__main__`."""
    if not is_stand_in:
        return module_attributes
    namespace().update({k: v for k, v in module_attributes.items() if k != "__name__"})
    return namespace()


def find_definition(qualified_name: str) -> Any:
    """What the script has under a name such as `Model.forward`, or None."""
    name, *attributes = qualified_name.split(".")
    found = namespace().get(name)
    for attribute in attributes:
        found = vars(found).get(attribute) if isinstance(found, type) else None
        if isinstance(found, (staticmethod, classmethod)):
            found = found.__func__
        elif isinstance(found, (functools.cached_property, functools.singledispatchmethod)):
            found = found.func
        elif isinstance(found, property):
            found = found.fget
    return found


def find_variable(path: VariablePath) -> Any:
    """The value at the path, or None."""
    found = namespace().get(path[0])
    for key in path[1:]:
        found = dict(_list_items(found)).get(key)
    return found


def index_variables() -> dict[int, list[VariablePath]]:
    """The paths of the script's variables and of the items of its small containers, by `id`."""
    index: dict[int, list[VariablePath]] = {}

    def add(path: VariablePath, value: Any) -> None:
        index.setdefault(id(value), []).append(path)
        if len(path) < _MAX_PATH_LENGTH:
            for key, item in _list_items(value):
                add((*path, key), item)

    for name, value in list(namespace().items()):
        if not name.startswith("__"):
            add((name,), value)
    return index


def _list_items(value: Any) -> Iterator[tuple[Any, Any]]:
    if type(value) in (list, tuple) and len(value) <= _MAX_ITEMS:
        yield from enumerate(value)
    elif type(value) is dict and len(value) <= _MAX_ITEMS:
        yield from ((key, item) for key, item in list(value.items()) if type(key) in (str, int))
