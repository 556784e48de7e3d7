"""Stands in for the user's script in a process that a trial starts with multiprocessing's spawn.

The script's functions and classes are loaded on first use, without running its top level again.
"""

import os as _os
import sys as _sys

from tunewright._worker import loading as _loading

_unloaded = [_os.environ[_loading.FILE_VARIABLE]] if __name__ == "__mp_main__" else []
if _unloaded:
    _loading.find_drivers_modules(_unloaded[0])


def __getattr__(name: str) -> object:
    if name.startswith("__") or not _unloaded:
        raise AttributeError(f"module '__main__' has no attribute {name!r}")
    _loading.load_trainable(_unloaded.pop())
    return getattr(_sys.modules["__main__"], name)
