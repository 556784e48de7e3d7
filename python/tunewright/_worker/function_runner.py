"""Runs function trainables."""

from __future__ import annotations

import contextlib
import numbers
from collections.abc import Callable, Mapping
from types import GeneratorType
from typing import Any

from tunewright import _objects
from tunewright._worker.session import Session


class FunctionRunner:
    def __init__(self, function: Callable[[dict[str, Any]], Any]) -> None:
        self._function = function

    def run(self, session: Session) -> None:
        config = session.load_config()
        session.worker.restart_clock()
        call(self._function, config, session)
        if session.on_return is not None and not session.is_stopping:
            session.on_return()

    def retire(self) -> None:
        """A function leaves nothing to clean up."""


def call(function: Callable[..., Any], config: dict[str, Any], session: Session) -> None:
    """Also reports what the function returns or yields."""
    outcome = function(config)
    if type(outcome) is GeneratorType:
        with contextlib.closing(outcome):
            _report_all(session, outcome)
    elif outcome is not None:
        _report(session, outcome)


def _report_all(session: Session, generator: GeneratorType[Any, Any, Any]) -> None:
    while True:
        try:
            outcome = next(generator)
        except StopIteration as end:
            _report(session, end.value)
            return
        _report(session, outcome)


def _report(session: Session, outcome: Any) -> None:
    if type(outcome) is dict or isinstance(outcome, Mapping):
        if outcome:
            session.report(outcome)
    elif outcome is not None:
        number = _objects.plain_result(outcome)
        if not isinstance(number, numbers.Real):
            raise ValueError(
                "A trainable returns or yields a dict, a number or None, "
                f"not a {type(outcome).__name__}."
            )
        session.report({"_metric": number})
