"""Imports modules in a fork server, and refuses those that a trial must import for itself."""

from __future__ import annotations

import contextlib
import importlib
import os
import sys
import tempfile
from collections.abc import Iterator
from typing import Any, NoReturn

from tunewright import _engine
from tunewright._worker.preloading import known, modules
from tunewright._worker.preloading.guard import Guard, Preloaded
from tunewright._worker.preloading.recorder import Recorder
from tunewright._worker.preloading.side_effects import SideEffects
from tunewright._worker.preloading.surroundings import Surroundings

# A path that a library makes from this one and keeps leads into each trial's own directory.
_WORKING_DIRECTORY = "/proc/self/cwd"


class Loader:
    def __init__(self, program: _engine.WorkerProgram, recorder: Recorder) -> None:
        self._program = program
        self._recorder = recorder
        self._guard = Guard()
        recorder.after_lookup = self._guard.reach

    def load(self, preload: _engine.Preload) -> None:
        """Tells the driver and exits if an import is unfit, since it has spoilt this process."""
        self._folder = tempfile.TemporaryDirectory(prefix="tunewright-")
        with self._folder, _working_in(self._folder.name), self._guard.adding():
            for each in preload.imports:
                if each.name not in sys.modules:
                    self._guard.add(self._load(each, set(preload.left_out)))

    def _load(self, wanted: _engine.Import, left_out: set[str]) -> Preloaded:
        preloaded, effects = Preloaded(wanted.name), SideEffects()
        before = dict(sys.modules)
        first_library = _engine.count_libraries()
        try:
            with (
                self._watching(preloaded, left_out),
                _noting_variables(preloaded),
                effects.watching(),
            ):
                importlib.import_module(wanted.name)
        except (Exception, SystemExit) as error:
            self._refuse(preloaded, f"outside a trial its import raises {error!r}")
        # A module may also get a second name, as `__main__` does from multiprocessing.
        old = set(map(id, before.values()))
        loaded = [name for name, module in list(sys.modules.items()) if id(module) not in old]
        # Whoever imports a standard module does not thereby import the library that loaded it.
        preloaded.modules = [n for n in loaded if n == wanted.name or not modules.is_standard(n)]
        preloaded.libraries = (first_library, _engine.count_libraries())
        preloaded.settings.note()
        preloaded.draws_random_numbers = effects.has_drawn()
        if effect := effects.describe(loaded):
            self._refuse(preloaded, f"its import {effect}")
        if reason := _find_dependence(preloaded, wanted):
            self._refuse(preloaded, reason)
        return preloaded

    @contextlib.contextmanager
    def _watching(self, preloaded: Preloaded, left_out: set[str]) -> Iterator[None]:
        def note(name: str) -> None:
            if name in left_out and name not in sys.modules:
                self._refuse(preloaded, f"it imports {name}, which each trial must import too")
            if name not in sys.modules and "." not in name:
                preloaded.packages[name] = None

        self._guard.loading, self._recorder.before_lookup = preloaded, note
        yield
        self._guard.loading = self._recorder.before_lookup = None

    def _refuse(self, preloaded: Preloaded, reason: str) -> NoReturn:
        self._folder.cleanup()
        _engine.refuse_import(self._program, preloaded.name, reason)
        _engine.exit_now(0, 0)


def _find_dependence(preloaded: Preloaded, wanted: _engine.Import) -> str | None:
    """How the import depends on the trial, judging by the trials that have made it."""
    for digests, search_path, is_seeded, _ in _observations_of(wanted):
        changes = Surroundings(dict(digests), search_path).without(preloaded.surroundings)
        if conflict := preloaded.find_conflict(changes, is_seeded):
            return f"in trials {conflict} before the import"
    for name in preloaded.modules:
        path = modules.folder_or_file_of(name) or ""
        # Code that a library has generated is not on the path.
        is_on_path = path.startswith(tuple(f"{e}/" for e in preloaded.surroundings.search_path))
        if is_on_path and not modules.is_installed(name):
            return f"it imports your module {name}"
    own = dict(modules.digest_values(preloaded.modules))
    for name, digest in _list_digests(wanted):
        if own.get(name, digest) != digest:
            return f"the variables of {name} differ from process to process"
    return None


def _observations_of(imported: _engine.Import) -> Any:
    """As the recorder describes them."""
    return imported.observations


def _list_digests(imported: _engine.Import) -> Iterator[tuple[str, int]]:
    for *_, digests in _observations_of(imported):
        yield from digests
    for part in imported.parts:
        yield from _list_digests(part)


@contextlib.contextmanager
def _noting_variables(preloaded: Preloaded) -> Iterator[None]:
    plain: Any = type(os.environ)

    class Watched(plain):  # type: ignore[misc]
        def __getitem__(self, name: str | bytes) -> object:
            # Going through the values does not count as asking for each.
            if sys._getframe(1).f_code.co_name != "__iter__":
                preloaded.variables.add(os.fsdecode(name))
            return super().__getitem__(name)

        def __iter__(self) -> object:
            library = modules.find_calling_library(sys._getframe(1))
            preloaded.variable_prefixes.add(known.VARIABLE_PREFIXES.get(library, ""))
            return super().__iter__()

    os.environ.__class__ = os.environb.__class__ = Watched
    yield
    os.environ.__class__ = os.environb.__class__ = plain


@contextlib.contextmanager
def _working_in(folder: str) -> Iterator[None]:
    previous, getcwd = os.getcwd(), os.getcwd
    os.chdir(folder)
    # A library may keep this function, which then has to tell the truth again.
    os.getcwd = lambda: getcwd() if os.getcwd is getcwd else _WORKING_DIRECTORY
    yield
    os.getcwd = getcwd
    os.chdir(previous)
