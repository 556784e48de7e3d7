"""Pickles that keep the identity of what the user's script defines.

cloudpickle copies a script's functions and classes into every pickle. Loading one then makes a
second function, or overwrites the live class. These pickles hold the same copies, but use them only
where the loading process has no such definition of its own.
"""

from typing import TYPE_CHECKING

from tunewright._lazy import lazy_exports
from tunewright._pickling.call import Call
from tunewright._pickling.fingerprint import fingerprint
from tunewright._pickling.unpickler import Unpickler, load, loads

if TYPE_CHECKING:
    from tunewright._pickling.pickler import Pickler, dumps

__all__ = ["Call", "Pickler", "Unpickler", "dumps", "fingerprint", "load", "loads"]

# Importing cloudpickle is slow, and most trials never pickle anything.
__getattr__, __dir__ = lazy_exports(__name__, {f"{__name__}.pickler": "Pickler dumps"})
