"""Stands in for the user's script in a process that a trial starts with multiprocessing's spawn.

The script's functions and classes are loaded on first use, without running its top level again.
"""

import os as _os
import sys as _sys

from tunewright import _pickling as _script_pickles
from tunewright._worker import generators as _generators
from tunewright._worker import loading as _loading
from tunewright._worker import session as _session

_unloaded = [_os.environ[_loading.FILE_VARIABLE]] if __name__ == "__mp_main__" else []
if _unloaded:
    _session.is_spawned_child = True
    _loading.find_drivers_modules(_unloaded[0])


def __getattr__(name: str) -> object:
    if name.startswith("__") or not _unloaded:
        raise AttributeError(f"module '__main__' has no attribute {name!r}")
    shipment = _loading.load_trainable(_unloaded.pop())
    for reseed in _generators.plan_reseeding(shipment.unseeded_generators):
        reseed()
    # A class that only the config mentions arrives with the config.
    if _session.CONFIG_VARIABLE in _os.environ:
        with open(_os.environ[_session.CONFIG_VARIABLE], "rb") as file:
            _script_pickles.load(file)
    return getattr(_sys.modules["__main__"], name)
