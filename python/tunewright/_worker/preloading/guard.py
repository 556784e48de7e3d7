"""Gives up a trial's process if an import that was made ahead would have come out otherwise."""

from __future__ import annotations

import builtins
import contextlib
import os
import signal
import sys
from collections.abc import Iterable, Iterator
from importlib.machinery import PathFinder

from tunewright import _engine
from tunewright._worker import session
from tunewright._worker.preloading import surroundings
from tunewright._worker.preloading.settings import SettingChanges
from tunewright._worker.preloading.surroundings import Surroundings


class Preloaded:
    """An import that a server has made, and what it depended on."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.surroundings = surroundings.look()
        self.modules: list[str] = []
        self.earlier: set[Preloaded] = set()  # whose modules it imported
        self.packages: dict[str, object] = {}  # all that it looked for, with what was found
        self.variables: set[str] = set()
        self.variable_prefixes: set[str] = set()
        self.draws_random_numbers = False
        self.libraries = (0, 0)  # the range of the shared libraries that it loaded
        self.settings = SettingChanges()
        self.is_reached = False  # by this trial
        self._is_in_libraries: dict[str, bool] = {}

    def find_conflict(self, changes: Surroundings, is_random_seeded: bool) -> str | None:
        """What of these changes might have mattered, as "X is set"."""
        for name in changes.variables():
            is_read = name in self.variables or name.startswith(tuple(self.variable_prefixes))
            if is_read or self._may_read_natively(name):
                return f"{name} is set"
        if self.draws_random_numbers and is_random_seeded:
            return "`random` is seeded"
        for name in changes.settings():
            return f"{name} is changed"
        for name in self.packages if changes.search_path else ():
            spec = PathFinder.find_spec(name, changes.search_path)
            if spec is not None and spec.has_location:
                return f"another {name} is put on sys.path"
        return None

    def _may_read_natively(self, name: str) -> bool:
        # Calls of getenv cannot be watched, but a library has to spell the name.
        if name not in self._is_in_libraries:
            self._is_in_libraries[name] = _engine.libraries_contain(*self.libraries, name)
        return self._is_in_libraries[name]


class Guard:
    """Follows a trial's imports of modules that are already loaded."""

    def __init__(self) -> None:
        # The import that the server is making, which then learns what it builds on.
        self.loading: Preloaded | None = None
        self._imports: list[Preloaded] = []
        self._by_module: dict[str, Preloaded] = {}
        self._unreached = 0
        self._start = surroundings.look()
        self._import = builtins.__import__
        self._hook = _engine.intercept(self._import, None, self._after_statement)
        builtins.__import__ = self._hook

    def add(self, preloaded: Preloaded) -> None:
        self._by_module.update(dict.fromkeys(preloaded.modules, preloaded))
        self._imports.append(preloaded)

    @contextlib.contextmanager
    def adding(self) -> Iterator[None]:
        """Within this, the settings are as the imports so far have left them."""
        for each in self._imports:
            each.settings.redo()
        yield
        for each in reversed(self._imports):
            each.settings.undo()
            each.packages = {name: sys.modules.get(name) for name in each.packages}
        self._unreached = len(self._imports)
        self._start = surroundings.look()

    def reach(self, module: str) -> None:
        if (preloaded := self._by_module.get(module)) is None or preloaded.is_reached:
            return
        if self.loading is not None:
            self.loading.earlier.add(preloaded)
        elif (trial := session.current) is not None:
            self._check(preloaded, surroundings.look().changes_from(self._start), trial)
            if not self._unreached and builtins.__import__ is self._hook:
                builtins.__import__ = self._import

    def _after_statement(
        self,
        module: object,
        name: str,
        globals: object = None,
        locals: object = None,
        fromlist: Iterable[str] | None = (),
        level: int = 0,
    ) -> None:
        if level > 0:
            name = getattr(module, "__name__", "")
        self.reach(name)
        for member in fromlist or ():
            self.reach(f"{name}.{member}")

    def _check(self, preloaded: Preloaded, changes: Surroundings, trial: session.Session) -> None:
        if preloaded.is_reached:
            return
        preloaded.is_reached = True
        self._unreached -= 1
        for earlier in preloaded.earlier:
            self._check(earlier, changes, trial)
        is_seeded = preloaded.draws_random_numbers and surroundings.is_random_seeded()
        conflict = preloaded.find_conflict(changes.without(preloaded.surroundings), is_seeded)
        for name, module in preloaded.packages.items():
            if sys.modules.get(name) is not module:
                conflict = conflict or f"{name} is replaced in sys.modules"
        if conflict is not None:
            _give_up(trial, preloaded.name, f"in this trial {conflict} before the import")
        preloaded.settings.redo()


def _give_up(trial: session.Session, name: str, reason: str) -> None:
    with open(os.path.join(trial.worker.directory, _engine.UNFIT_IMPORT_FILE), "w") as note:
        note.write(f"{name}\n{reason}")
    # An exception could be caught, and this may be a thread or a child of the trial.
    os.kill(trial.pid, signal.SIGKILL)
    os._exit(1)
