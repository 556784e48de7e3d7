"""Seeds for the engine, from what users give as a `random_state`."""

from __future__ import annotations

import operator
import random
import sys
from typing import Any

_LIMIT = 2**63


def seed_from(random_state: Any) -> int | None:
    """An integer is the seed; a generator gives one draw. NumPy's global one is the default.

    The result is None if there is no `random_state` and NumPy has not been imported.
    """
    if random_state is None:
        if "numpy" not in sys.modules:
            return None
        random_state = sys.modules["numpy"].random
    if isinstance(random_state, random.Random):
        return random_state.randrange(_LIMIT)
    for method in ("integers", "randint"):
        if hasattr(random_state, method):
            return int(getattr(random_state, method)(_LIMIT, dtype="uint64"))
    try:
        return operator.index(random_state) % _LIMIT
    except TypeError:
        raise TypeError(
            f"a seed must be an integer or a random generator, not {random_state!r}"
        ) from None


def draw_seed(random_state: Any) -> int:
    """As `seed_from`, with Python's global generator as the last resort."""
    seed = seed_from(random_state)
    return random.randrange(_LIMIT) if seed is None else seed
