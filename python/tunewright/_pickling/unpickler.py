"""Loads pickles without changing the classes of the process that reads them."""

from __future__ import annotations

import functools
import io
import pickle
import sys
from collections.abc import Callable
from types import CodeType, FunctionType
from typing import IO, Any

from tunewright._pickling import identity, script


class Unpickler(pickle.Unpickler):
    """Gives plain cloudpickle's pickles the script's live definitions, as `Pickler`'s have them.

    Checkpoints and policies' states are such pickles, and so is all that Tunewright 0.1 stored.
    """

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self._has_identities = False
        self._live: list[Any] = []

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        self._has_identities |= found is identity.find_or_make
        if self._has_identities or not module.startswith("cloudpickle."):
            return found
        if name in _FINDERS:
            return functools.partial(_find_or_make, self._live, _FINDERS[name], found)
        if name in ("_class_setstate", "_function_setstate"):
            return functools.partial(_fill_unless_live, self._live, found)
        return found


def load(file: IO[bytes]) -> Any:
    return Unpickler(file).load()


def loads(pickled: bytes) -> Any:
    return load(io.BytesIO(pickled))


def _find_or_make(
    live: list[Any], find: Callable[..., Any], make: Callable[..., Any], *arguments: Any
) -> Any:
    found = find(*arguments)
    if found is None:
        return make(*arguments)
    live.append(found)
    return found


def _fill_unless_live(live: list[Any], fill: Callable[..., Any], value: Any, state: Any) -> None:
    if not any(value is each for each in live):
        fill(value, state)


def _find_class(
    metaclass: type, name: str, bases: Any, attributes: dict[str, Any], tracker_id: str, _: Any
) -> Any:
    tracked = _find_tracked(tracker_id)
    # This name is not qualified, so it may be that of a class inside a function or another class.
    if tracked is not None and tracked.__qualname__ != name:
        return tracked
    found = _find_named_class(attributes.get("__module__"), name)
    return tracked if found is None else found


def _find_enum(
    bases: Any, name: str, qualified_name: str, members: Any, module: str, tracker_id: str, _: Any
) -> Any:
    found = _find_named_class(module, qualified_name)
    return _find_tracked(tracker_id) if found is None else found


def _find_function(code: CodeType, variables: dict[str, Any], *_: Any) -> Any:
    name = getattr(code, "co_qualname", "")
    found: Any = script.find_definition(name) if variables.get("__name__") == "__main__" else None
    # A `def` in a loop makes many functions of one name, which differ in what they bind.
    is_only_one = isinstance(found, FunctionType) and not (
        found.__defaults__ or found.__kwdefaults__ or found.__closure__
    )
    return found if is_only_one and found.__qualname__ == name else None


def _find_named_class(module: str | None, name: str) -> Any:
    found = script.find_definition(name) if module == "__main__" else None
    return found if isinstance(found, type) and found.__qualname__ == name else None


def _find_tracked(tracker_id: str) -> Any:
    """The class that cloudpickle has already pickled or loaded under this id, or None."""
    return sys.modules["cloudpickle.cloudpickle"]._DYNAMIC_CLASS_TRACKER_BY_ID.get(tracker_id)


_FINDERS: dict[str, Callable[..., Any]] = {
    "_make_skeleton_class": _find_class,
    "_make_skeleton_enum": _find_enum,
    "_make_function": _find_function,
}
