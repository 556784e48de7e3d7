"""The functions of `tune.utils` that time, retry and examine users' code."""

from __future__ import annotations

import inspect
import logging
import time
from collections.abc import Callable, Sequence
from typing import Any

from tunewright import _pickling

__all__ = ["date_str", "diagnose_serialization", "retry_fn", "warn_if_slow"]

_logger = logging.getLogger("tunewright")


def date_str() -> str:
    """The time as in the names of experiments."""
    return time.strftime("%Y-%m-%d_%H-%M-%S")


def diagnose_serialization(trainable: Callable[..., Any]) -> bool | set[str]:
    """True if a function can be pickled. Otherwise the names of its variables that cannot."""
    if _pickling_error(trainable) is None:
        return True
    variables = inspect.getclosurevars(trainable)
    culprits = set()
    for name, value in {**variables.globals, **variables.nonlocals}.items():
        if (error := _pickling_error(value)) is not None:
            print(f"{name} cannot be pickled: {error}")
            culprits.add(name)
    return culprits


def _pickling_error(value: Any) -> Exception | None:
    try:
        _pickling.dumps(value)
    except Exception as error:
        return error
    return None


def retry_fn(
    fn: Callable[[], Any],
    exception_type: type[Exception] | Sequence[type[Exception]] = Exception,
    num_retries: int = 3,
    sleep_time: float = 1,
    timeout: None = None,
) -> bool:
    """Whether one of `num_retries` calls got by without such an exception."""
    if timeout is not None:
        raise ValueError("retry_fn(timeout=) is not supported: give fn a timeout of its own")
    caught = tuple(exception_type) if isinstance(exception_type, Sequence) else exception_type
    for attempt in range(num_retries):
        time.sleep(sleep_time if attempt else 0)
        try:
            fn()
        except caught as error:
            _logger.warning("Attempt %d of %d failed: %r", attempt + 1, num_retries, error)
        else:
            return True
    return False


class warn_if_slow:
    """Logs a warning if its block takes over `threshold` seconds, and then sets `too_slow`."""

    DEFAULT_THRESHOLD = 0.5
    DEFAULT_MESSAGE = "{name} took {duration:.3f} s"

    def __init__(
        self,
        name: str,
        threshold: float | None = None,
        message: str | None = None,
        disable: bool = False,
    ) -> None:
        self.name = name
        self.threshold = self.DEFAULT_THRESHOLD if threshold is None else threshold
        self.message = message or self.DEFAULT_MESSAGE
        self.disable = disable
        self.too_slow = False

    def __enter__(self) -> warn_if_slow:
        self._started = time.monotonic()
        return self

    def __exit__(self, *error: object) -> None:
        duration = time.monotonic() - self._started
        self.too_slow = duration > self.threshold and not self.disable
        if self.too_slow:
            _logger.warning(self.message.format(name=self.name, duration=duration))
