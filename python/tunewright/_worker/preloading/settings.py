"""The settings of the process that an import changes.

A server takes them back, and a trial gets them when it reaches the import, as it would have.
"""

from __future__ import annotations

import contextlib
import os
import signal
import sys
import warnings
from typing import Any

from tunewright._worker.preloading import modules

_Key = tuple[str, Any]


class SettingChanges:
    """Is made before an import, and told with `note` when that is over."""

    def __init__(self) -> None:
        self._old = _read()
        self._new: dict[_Key, Any] = {}
        self._filters = list(warnings.filters)
        self._paths = list(sys.path)
        self._places: list[bool] = []  # whether each new path went before the others

    def note(self) -> None:
        now = _read()
        changed = [key for key in self._old | now if now.get(key) != self._old.get(key)]
        self._old = {key: self._old.get(key) for key in changed}
        self._new = {key: now.get(key) for key in changed}
        self._filters = [each for each in warnings.filters if each not in self._filters]
        last = max((at for at, each in enumerate(sys.path) if each in self._paths), default=0)
        self._paths = [each for each in sys.path if each not in self._paths]
        self._places = [sys.path.index(each) < last for each in self._paths]

    def undo(self) -> None:
        for key, value in self._old.items():
            _write(key, value)
        filters: Any = warnings.filters
        filters[:] = [each for each in filters if each not in self._filters]
        warnings._filters_mutated()  # type: ignore[attr-defined]
        sys.path[:] = [each for each in sys.path if each not in self._paths]

    def redo(self) -> None:
        for key, value in self._new.items():
            _write(key, value)
        for each in reversed(self._filters):
            warnings._add_filter(*each, append=False)  # type: ignore[attr-defined]
        for path, is_first in zip(self._paths, self._places, strict=True):
            sys.path.insert(0 if is_first else len(sys.path), path)


def _read() -> dict[_Key, Any]:
    values: dict[_Key, Any] = {("variable", name): value for name, value in os.environ.items()}
    values["recursion", None] = sys.getrecursionlimit()
    values |= {("signal", number): signal.getsignal(number) for number in signal.valid_signals()}
    if logging := sys.modules.get("logging"):
        loggers = {"": logging.root, **logging.root.manager.loggerDict}
        levels = {name: getattr(logger, "level", 0) for name, logger in loggers.items()}
        values |= {("level", name): level for name, level in levels.items() if level}
    if context := modules.variables_of("multiprocessing.context").get("_default_context"):
        values["start method", None] = context.get_start_method(allow_none=True)
    return values


def _write(key: _Key, value: Any) -> None:
    kind, name = key
    if kind == "variable" and value is None:
        os.environ.pop(name, None)
    elif kind == "variable":
        os.environ[name] = value
    elif kind == "recursion":
        sys.setrecursionlimit(value)
    elif kind == "level":
        logging = sys.modules["logging"]
        logging.getLogger(name).setLevel(value or (logging.NOTSET if name else logging.WARNING))
    elif kind == "start method":
        sys.modules["multiprocessing"].set_start_method(value, force=True)
    elif value is not None:
        with contextlib.suppress(ValueError):  # only the main thread may set a handler
            signal.signal(name, value)
