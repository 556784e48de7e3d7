"""Loads the trainable in a worker, from the file that `shipping` wrote."""

from __future__ import annotations

import os
import pickle
import sys
from importlib.machinery import ModuleSpec
from typing import IO, Any, NamedTuple

from tunewright._pickling import script
from tunewright._worker import code_edits

# Tells the processes that a trial spawns where that file is.
FILE_VARIABLE = "TUNEWRIGHT_TRAINABLE_FILE"
# multiprocessing runs this module in a spawned process, in place of the user's script.
_SPAWNED_MAIN = "tunewright._worker.spawned_main"

is_loading = False


class _DriverModuleFinder:
    """Finds the modules that the driver loaded from a file, rather than through `sys.path`."""

    def __init__(self, files: dict[str, str]) -> None:
        self._files = files

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name in self._files and os.path.exists(self._files[name]):
            import importlib.util

            return importlib.util.spec_from_file_location(name, self._files[name])
        if any(known.startswith(name + ".") for known in self._files):
            return ModuleSpec(name, None, is_package=True)
        return None


class Shipment(NamedTuple):
    trainable: Any
    own_modules: list[str]
    unseeded_generators: list[Any]  # the script's, which came as copies


def load_trainable(path: str) -> Shipment:
    """Unpickles the trainable. What it uses of the script goes into `__main__`.

    `pickle` can then find the script's definitions by name, as it would in the script.
    """
    os.environ[FILE_VARIABLE] = path
    with open(path, "rb") as file:
        own_modules = _prepare_imports(file)
        trainable, _, unseeded_generators = pickle.load(file)
    sys.modules["__main__"].__spec__ = ModuleSpec(_SPAWNED_MAIN, None)
    return Shipment(trainable, own_modules, unseeded_generators)


def find_drivers_modules(path: str) -> None:
    with open(path, "rb") as file:
        _prepare_imports(file)


def _prepare_imports(file: IO[bytes]) -> list[str]:
    """Reads the start of the file, and returns the names of the user's own modules."""
    files, snapshot = pickle.load(file)
    if not script.is_stand_in:
        script.is_stand_in = True
        sys.meta_path.append(_DriverModuleFinder(files))
        code_edits.watch(snapshot)
    if (before_load := pickle.load(file)) is not None:
        before_load()
    return list(files)
