"""Gives each forked trial the random generators that a fresh interpreter would have.

Generators that were seeded on import repeat in every trial, and the others get a new seed.
"""

from __future__ import annotations

import contextlib
import functools
import gc
import importlib
import random
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from tunewright._worker import generators


class Seeds:
    def __init__(self) -> None:
        self._system_seeds: set[int] = set()
        self._judged: dict[int, Any] = {}

    @contextlib.contextmanager
    def watching_imports(self) -> Iterator[None]:
        """Records the seeds that NumPy takes from the system, which it does through `random`."""
        module: Any = random
        urandom = module._urandom

        def record(size: int) -> bytes:
            drawn: bytes = urandom(size)
            self._system_seeds.add(int.from_bytes(drawn, "big"))
            return drawn

        module._urandom = record
        try:
            yield
            if "numpy" in sys.modules:
                # Import this lazy submodule now, or every trial would pay for importing it.
                importlib.import_module("numpy.random")
        finally:
            module._urandom = urandom

    def plan(self, own_modules: Iterable[str], unseeded: list[Any]) -> list[Callable[[], object]]:
        """The steps for each fork. The heap is searched here, once, and not in the forks.

        A later call gives only the steps for generators that have been made since.

        Args:
            own_modules: The names of the user's modules.
            unseeded: The script's generators that are known to have no seed.
        """
        modules = [sys.modules[name] for name in own_modules if name in sys.modules]

        # NumPy may have been imported before the watch began. Seeding drops this sequence.
        if numpy := sys.modules.get("numpy.random"):
            sequence = numpy.mtrand._rand._bit_generator._seed_seq
            if type(entropy := getattr(sequence, "entropy", None)) is int:
                self._system_seeds.add(entropy)

        def is_from_system(seed: int) -> bool:
            if seed.bit_length() > 64:
                return seed in self._system_seeds
            # PyTorch's seeds cannot be watched.
            return not any(seed in _list_written_integers(module) for module in modules)

        is_first = not self._judged
        new = [each for each in _find_generators(modules) if id(each) not in self._judged]
        self._judged.update((id(each), each) for each in new)
        found = [each for each in new if generators.is_unseeded(each, is_from_system)]
        # The random module reseeds its global generator in every fork, even a seeded one.
        others = [generator for generator in found if generator is not random._inst]
        steps = generators.plan_reseeding(others + unseeded)
        if is_first and len(others) == len(found):
            steps.append(functools.partial(random.setstate, random.getstate()))
        return steps


def _find_generators(own_modules: list[Any]) -> list[Any]:
    kinds: set[type] = set()
    pending = list(generators.list_types())
    while pending:
        kinds.add(pending[-1])
        pending += pending.pop().__subclasses__()
    # The garbage collector does not know PyTorch's generators.
    variables = [getattr(sys.modules.get("torch"), "default_generator", None)]
    variables += [value for module in own_modules for value in vars(module).values()]
    ids = set(map(id, kinds))
    found = {id(each): each for each in gc.get_objects() + variables if id(type(each)) in ids}
    return list(found.values())


def _list_written_integers(module: Any) -> Iterator[int]:
    with contextlib.suppress(Exception):  # its file may be gone, or half edited
        yield from generators.list_integers(module.__spec__.loader.get_code(module.__name__))
