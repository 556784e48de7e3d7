"""A function call that a pickle makes when it is loaded."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any


class Call:
    """Unpickles as the value of `function(*arguments)`."""

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self._reduction = (function, arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._reduction
