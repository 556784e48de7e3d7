"""Tells the driver of each installed module that a trial has had to import."""

from __future__ import annotations

import _thread
import contextlib
import importlib
import os
import sys
import time
from collections.abc import Callable
from typing import Any

from tunewright import _engine
from tunewright._worker import session
from tunewright._worker.preloading import modules, surroundings

_MAX_DEPTH = 8


class _Import:
    """The import of a module by another package, and so with all that it imports of its own."""

    def __init__(self, name: str, start: surroundings.Surroundings) -> None:
        self.name = name
        self.changes = surroundings.look().changes_from(start)
        self.is_random_seeded = surroundings.is_random_seeded()
        self.modules: list[str] = []
        self.parts: list[_Import] = []
        self.seconds = 0.0

    def describe(self, depth: int = 0) -> _engine.Import:
        observation = (
            list(self.changes.digests.items()),
            list(map(os.path.abspath, self.changes.search_path)),
            self.is_random_seeded,
            modules.digest_values(self.modules),
        )
        parts = [part.describe(depth + 1) for part in self.parts if depth < _MAX_DEPTH]
        return _engine.Import(self.name, self.seconds, observation, parts)


class Recorder:
    """Is made in the first fork server, and works in the trials."""

    def __init__(self, program: _engine.WorkerProgram) -> None:
        self._program = program
        self._start = surroundings.look()
        # For each call in progress: when it began, and its import unless it is part of the last.
        self._calls: list[tuple[float, _Import | None]] = []
        self._open: list[_Import] = []
        # Each is given the name of a module that is about to be looked up, or that has been.
        self.before_lookup: Callable[[str], None] | None = None
        self.after_lookup: Callable[[str], None] | None = None
        # Statements call this for a module that is not loaded, and `import_module` always does.
        machinery: Any = importlib._bootstrap
        machinery._find_and_load = _engine.intercept(
            machinery._find_and_load, self._before, self._after
        )

    def _before(self, name: str, _import: object) -> None:
        if self.before_lookup is not None:
            self.before_lookup(name)
        if not _is_trials_thread():
            return
        begun = None
        outer = self._open[-1].name if self._open else ""
        if name not in sys.modules and modules.package_of(name) != modules.package_of(outer):
            begun = _Import(name, self._start)
            self._open.append(begun)
        self._calls.append((time.monotonic(), begun))

    def _after(self, module: object, name: str, _import: object) -> None:
        if self.after_lookup is not None:
            self.after_lookup(name)
        if not self._calls or not _is_trials_thread():
            return
        started, ended = self._calls.pop()
        if module is not None and self._open:
            self._open[-1].modules.append(name)
        if ended is None:
            return
        self._open.pop()
        ended.seconds = time.monotonic() - started
        # A module may hold anything. Failing to describe it must not fail the trial's import.
        with contextlib.suppress(Exception):
            self._pass_on(ended, succeeded=module is not None)

    def _pass_on(self, ended: _Import, succeeded: bool) -> None:
        """To the installed library whose import this was part of, or else to the driver."""
        found = [ended] if succeeded and modules.is_installed(ended.name) else ended.parts
        for outer in reversed(self._open):
            if modules.is_installed(modules.package_of(outer.name)):
                outer.parts += found
                return
        for each in found:
            self._send(each.describe())

    def _send(self, imported: _engine.Import) -> None:
        assert session.current is not None
        with session.current._lock:
            _engine.send_import(self._program, imported)


def _is_trials_thread() -> bool:
    trial = session.current
    return trial is not None and trial.thread == _thread.get_ident() and trial.pid == os.getpid()
