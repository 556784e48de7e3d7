"""Looks at loaded modules without waking those that load lazily."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Iterable
from types import FrameType
from typing import Any

from tunewright._worker.preloading import known

_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_THIS_PACKAGE = os.path.abspath(os.path.join(__file__, "..", "..", "..")) + os.sep
_NUMBERS = (int, float, bool, type(None))


def package_of(name: str) -> str:
    return name.partition(".")[0]


def is_standard(name: str) -> bool:
    return package_of(name) in sys.stdlib_module_names


def find_calling_library(frame: FrameType | None) -> str:
    """The package of the nearest caller outside the standard library."""
    while frame is not None and is_standard(frame.f_globals.get("__name__", "")):
        frame = frame.f_back
    return package_of(frame.f_globals.get("__name__", "")) if frame is not None else ""


def variables_of(name: str) -> dict[str, Any]:
    """Empty if the module is not loaded."""
    try:
        return object.__getattribute__(sys.modules[name], "__dict__")  # type: ignore[no-any-return]
    except (KeyError, AttributeError):
        return {}


def folder_or_file_of(name: str) -> str | None:
    variables = variables_of(name)
    path = variables.get("__file__") or next(iter(variables.get("__path__") or ()), None)
    return path if isinstance(path, str) and os.path.isabs(path) else None


def is_installed(name: str) -> bool:
    """False for the user's own code, which each trial imports for itself."""
    path = folder_or_file_of(name)
    return name in sys.modules and (path is None or _is_in_installation(os.path.dirname(path)))


@functools.cache
def _is_in_installation(folder: str) -> bool:
    folder += os.sep
    is_known = folder.startswith((_STANDARD_LIBRARY, _THIS_PACKAGE))
    return is_known or "/site-packages/" in folder or "/dist-packages/" in folder


def digest_values(names: Iterable[str]) -> list[tuple[str, int]]:
    """A hash of each module's texts, paths, ids and numbers. All forks of a server hash alike."""
    paths = getattr(sys.modules.get("pathlib"), "PurePath", str)
    texts = (str, bytes, paths, getattr(sys.modules.get("uuid"), "UUID", str))

    def counts(name: str, value: object) -> bool:
        if type(value) in _NUMBERS:
            # A private number is mostly an address, or the pid by which a library notices a fork.
            # NaN hashes by its address.
            return not name.startswith("_") and value == value
        return issubclass(type(value), texts) and type(value).__hash__ is not None

    return [
        (name, hash(frozenset(each for each in list(variables_of(name).items()) if counts(*each))))
        for name in names
        if not is_standard(name) and package_of(name) not in known.KEEP_HARMLESS_VALUES
    ]
