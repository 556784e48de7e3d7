"""Callbacks that log trials."""

from tunewright._lazy import lazy_exports
from tunewright.tune.logger.logger import (
    CSVLoggerCallback,
    JsonLoggerCallback,
    LoggerCallback,
    TBXLoggerCallback,
)

__all__ = ["CSVLoggerCallback", "JsonLoggerCallback", "LoggerCallback", "TBXLoggerCallback"]

__getattr__, __dir__ = lazy_exports(__name__, {})
