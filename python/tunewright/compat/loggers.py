"""The `loggers=` argument, and `pretty_print`."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import Any

from tunewright import _engine
from tunewright.tune.logger._per_trial import CSVLogger, JsonLogger, Logger, TBXLogger
from tunewright.tune.logger._per_trial import NoopLogger as NoopLogger  # stored pickles name it
from tunewright.tune.logger._per_trial import UnifiedLogger as UnifiedLogger
from tunewright.tune.logger.logger import (
    CSVLoggerCallback,
    JsonLoggerCallback,
    LegacyLoggerCallback,
    LoggerCallback,
    TBXLoggerCallback,
)

_IN_THE_ENGINE: dict[type, type[LoggerCallback]] = {
    JsonLogger: JsonLoggerCallback,
    CSVLogger: CSVLoggerCallback,
    TBXLogger: TBXLoggerCallback,
}


def as_callbacks(loggers: Iterable[Any]) -> list[LoggerCallback]:
    """Converts the `loggers=` argument to callbacks."""
    callbacks, classes = [], []
    for given in loggers:
        if isinstance(given, LoggerCallback):
            callbacks.append(given)
        elif not isinstance(given, type) or not issubclass(given, (Logger, LoggerCallback)):
            raise ValueError(f"loggers must be subclasses of tune.logger.Logger, got {given!r}")
        elif issubclass(kind := _IN_THE_ENGINE.get(given, given), LoggerCallback):
            callbacks.append(kind())
        else:
            classes.append(kind)
    return [*callbacks, LegacyLoggerCallback(classes)] if classes else callbacks


def pretty_print(result: Mapping[str, Any], exclude: Iterable[str] | None = None) -> str:
    """A result as indented lines, without the config and without values that are None."""
    hidden = {"config", "hist_stats", *(exclude or ())}
    shown = {key: value for key, value in result.items() if key not in hidden and value is not None}
    return "".join(_lines(json.loads(_engine.json_line(shown)), ""))


def _lines(values: dict[str, Any], indent: str) -> Iterable[str]:
    for key, value in sorted(values.items()):
        if isinstance(value, dict) and value:
            yield f"{indent}{key}:\n"
            yield from _lines(value, indent + "  ")
        else:
            yield f"{indent}{key}: {value if isinstance(value, str) else json.dumps(value)}\n"
