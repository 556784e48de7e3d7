"""A trial of a study."""

from __future__ import annotations

import threading
from typing import Any, Protocol

from tunewright._engine import Study as EngineStudy


class _Study(Protocol):
    _engine: EngineStudy
    _lock: threading.RLock
    _path: str | None


class StudyTrial:
    """One config of a study, and what has been told about it."""

    __slots__ = ("_config", "_study", "number")

    def __init__(self, study: _Study, number: int, config: dict[Any, Any] | None = None) -> None:
        self._study = study
        self._config = config
        self.number = number

    @property
    def config(self) -> dict[Any, Any]:
        """The values to evaluate. Changing them does not change the study."""
        if self._config is None:
            with self._study._lock:
                self._config = self._study._engine.config(self.number)
        return self._config

    @property
    def seed(self) -> int:
        """For the objective's own randomness. It is below 2**31, and new for each rerun."""
        with self._study._lock:
            return self._study._engine.seed(self.number)

    @property
    def status(self) -> str:
        """Either "RUNNING", "TERMINATED" or "ERROR"."""
        with self._study._lock:
            return self._study._engine.status(self.number)

    @property
    def values(self) -> list[float] | None:
        """One value for each objective, or None if none was told."""
        with self._study._lock:
            return self._study._engine.values(self.number) or None

    @property
    def value(self) -> float | None:
        """The value of the only objective, or None if none was told."""
        values = self.values
        if values is not None and len(values) > 1:
            raise ValueError("the study has several objectives: read `values`")
        return None if values is None else values[0]

    @property
    def metrics(self) -> dict[str, Any]:
        """The latest of all that was reported or told, the objectives included."""
        with self._study._lock:
            return dict(self._study._engine.metrics(self.number))

    @property
    def was_stopped(self) -> bool:
        """Whether the scheduler ended it. Its values are then those of its last report."""
        with self._study._lock:
            return self._study._engine.was_stopped(self.number)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, StudyTrial):
            return NotImplemented
        return self._study is other._study and self.number == other.number

    def __hash__(self) -> int:
        return hash((id(self._study), self.number))

    def __repr__(self) -> str:
        return f"<StudyTrial {self.number} {self.status} config={self.config} values={self.values}>"
