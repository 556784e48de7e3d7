"""Loads the trainable in a worker, from the file that `shipping` wrote."""

from __future__ import annotations

import os
import pickle
import sys
from importlib.machinery import ModuleSpec
from typing import IO, Any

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


def load_trainable(path: str) -> Any:
    """Unpickles the trainable, and puts the script's definitions that it uses into `__main__`.

    `pickle` can then find those definitions by name, as it would in the script.
    """
    os.environ[FILE_VARIABLE] = path
    with open(path, "rb") as file:
        _install_finder(file)
        trainable, definitions = pickle.load(file)
    main = sys.modules["__main__"]
    vars(main).update(definitions)
    main.__spec__ = ModuleSpec(_SPAWNED_MAIN, None)
    return trainable


def find_drivers_modules(path: str) -> None:
    with open(path, "rb") as file:
        _install_finder(file)


def _install_finder(file: IO[bytes]) -> None:
    sys.meta_path.append(_DriverModuleFinder(pickle.load(file)))
    if (before_load := pickle.load(file)) is not None:
        before_load()
