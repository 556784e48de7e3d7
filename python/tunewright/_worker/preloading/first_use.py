"""Fills, in a fork server, the caches that each trial would otherwise fill on first use.

Each holds only what follows from the installed packages, so no result depends on who fills it.
"""

from __future__ import annotations

import collections.abc
import contextlib
import numbers
import operator
import os
import sys

from tunewright._worker.preloading import modules

_ABSTRACT_TYPES = (
    collections.abc.Iterable,
    collections.abc.Mapping,
    collections.abc.MutableMapping,
    collections.abc.Sequence,
    numbers.Number,
    os.PathLike,
)
_PLAIN_TYPES = (bool, dict, float, int, list, str, tuple, type(None))
_LIBRARY_TYPES = (("numpy", "ndarray"), ("torch", "Tensor"), ("torch", "device"))
# Functions that keep what they look up, with their arguments.
_CACHED_CALLS = (
    ("narwhals.plugins", "_discover_entrypoints"),  # scikit-learn's check of its input
    ("lightgbm.basic", "_ConfigAliases.get_sorted", "objective"),
)


def fill_caches() -> None:
    # Another release of a library may lack a name, and a class may have a hook that raises.
    for module, path, *arguments in _CACHED_CALLS:
        if module in sys.modules:
            with contextlib.suppress(Exception):
                operator.attrgetter(path)(sys.modules[module])(*arguments)
    found = [modules.variables_of(module).get(name) for module, name in _LIBRARY_TYPES]
    if not any(found):
        return
    # The first `isinstance` for a pair visits every subclass, and frameworks have thousands.
    for kind in (*_PLAIN_TYPES, *filter(None, found)):
        for abstract in _ABSTRACT_TYPES:
            with contextlib.suppress(Exception):
                issubclass(kind, abstract)
