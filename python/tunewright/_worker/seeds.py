"""Gives each forked trial the global random generators that a fresh interpreter would have.

That is a new seed, unless a module set one while it was imported.
"""

from __future__ import annotations

import functools
import importlib
import os
import random
import sys
from collections.abc import Callable

_FRESH_POSITION = 624  # the position of a Mersenne Twister that has just been seeded


class Seeds:
    """Detects seeds that are set on import. Create it before the trainable is loaded."""

    def __init__(self) -> None:
        self._initial_state = random.getstate()

    def plan(self) -> list[Callable[[], object]]:
        """The reseeding steps for each fork. Call this after the trainable is loaded."""
        steps: list[Callable[[], object]] = []
        # The random module reseeds itself in every fork.
        state = random.getstate()
        if state != self._initial_state and state[1][-1] == _FRESH_POSITION:
            steps.append(functools.partial(random.setstate, state))
        if "numpy" in sys.modules:
            # Import this lazy submodule now, or every trial would pay for importing it.
            numpy_random = importlib.import_module("numpy.random")
            if numpy_random.mtrand._rand._bit_generator._seed_seq is not None:
                steps.append(lambda: numpy_random.seed(list(memoryview(os.urandom(16)).cast("I"))))
        generator = getattr(sys.modules.get("torch"), "default_generator", None)
        # PyTorch's default seeds have 53 bits, so a shorter seed was set by the user.
        if generator is not None and generator.initial_seed() >= 2**32:
            steps.append(generator.seed)
        return steps
