"""Tells random generators that were given a seed from those that took one from the system."""

from __future__ import annotations

import copy
import os
import random
import sys
from collections.abc import Callable, Iterable, Iterator
from types import CodeType
from typing import Any

from tunewright import _engine

# The seed of a `torch.Generator()`, in every interpreter.
_TORCH_FIXED_SEED = 67280421310721
_REPLAY_CHUNK = 2**16
_MAX_REPLAYED = 2**27


def list_types() -> tuple[type, ...]:
    """The generators' base classes, of the libraries that are imported."""
    types: list[type] = [random.Random]
    if numpy := sys.modules.get("numpy.random"):
        types += [numpy.Generator, numpy.RandomState, numpy.BitGenerator, numpy.SeedSequence]
    if torch_type := getattr(sys.modules.get("torch"), "Generator", None):
        types.append(torch_type)
    return tuple(types)


def is_unseeded(generator: Any, is_from_system: Callable[[int], bool]) -> bool:
    """`is_from_system` judges a seed that has as many bits as the library's own seeds have."""
    if isinstance(generator, random.Random):
        is_twister = type(generator).seed is random.Random.seed
        *words, _position = random.Random.getstate(generator)[1]
        return is_twister and not _engine.is_seeded_twister(words)
    if hasattr(generator, "initial_seed"):  # PyTorch's, which draws 53 or 64 bits
        seed = generator.initial_seed()
        return seed >= 2**32 and seed != _TORCH_FIXED_SEED and is_from_system(seed)
    bits = _bit_generator_of(generator)
    seed = getattr(generator if bits is None else bits._seed_seq, "entropy", None)
    # NumPy draws 128 bits.
    is_drawn = type(seed) is int and 2**96 <= seed < 2**128 and is_from_system(seed)
    return is_drawn and (bits is None or _follows_its_seed(bits))


def plan_reseeding(generators: Iterable[Any]) -> list[Callable[[], object]]:
    """The calls that give each generator a new seed from the system, in place."""
    steps: list[Callable[[], object]] = []
    planned: set[int] = set()
    # A wrapper reseeds its bit generator, and that its sequence, so wrappers come first.
    for generator in sorted(generators, key=_nesting_depth):
        bits = _bit_generator_of(generator)
        parts = [generator] if bits is None else [bits, bits._seed_seq]
        if id(parts[0]) not in planned:
            planned.update(map(id, parts))
            steps.append(lambda generator=generator: _reseed(generator))  # type: ignore[misc]
    return steps


def list_integers(code: CodeType) -> Iterator[int]:
    """The integers that are written in the code."""
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from list_integers(constant)
        else:
            items = constant if isinstance(constant, tuple) else [constant]
            yield from (item for item in items if type(item) is int)


def _bit_generator_of(generator: Any) -> Any:
    """None unless it is one of NumPy's generators."""
    numpy = sys.modules.get("numpy.random")
    if numpy is not None and isinstance(generator, (numpy.Generator, numpy.RandomState)):
        return generator._bit_generator
    return generator if numpy is not None and isinstance(generator, numpy.BitGenerator) else None


def _nesting_depth(generator: Any) -> int:
    bits = _bit_generator_of(generator)
    return 2 if bits is None else 1 if bits is generator else 0


def _follows_its_seed(bits: Any) -> bool:
    """False after `jumped()` or a restored state, which leave an unused seed behind."""
    replay = type(bits)(bits._seed_seq)
    if "inc" in (state := bits.state["state"]):  # PCG's increment is fixed by the seed
        return bool(state["inc"] == replay.state["state"]["inc"])
    first, second = copy.deepcopy(bits).random_raw(2)
    for _ in range(_MAX_REPLAYED // _REPLAY_CHUNK):
        drawn = replay.random_raw(_REPLAY_CHUNK)
        if ((drawn[:-1] == first) & (drawn[1:] == second)).any():
            return True
        if drawn[-1] == first and copy.deepcopy(replay).random_raw() == second:
            return True
    return False


def _reseed(generator: Any) -> None:
    bits = _bit_generator_of(generator)
    if isinstance(generator, random.Random) or hasattr(generator, "initial_seed"):
        generator.seed()
    elif bits is None:
        _reseed_sequence(generator)
    elif hasattr(generator, "set_state") and type(bits).__name__ == "MT19937":
        # A `RandomState` also drops the normal deviate that it keeps.
        generator.seed(list(memoryview(os.urandom(16)).cast("I")))
    else:
        _reseed_sequence(bits._seed_seq)
        bits.state = type(bits)(bits._seed_seq).state


def _reseed_sequence(sequence: Any) -> None:
    sequence.__init__(**sequence.state | {"entropy": int.from_bytes(os.urandom(16), "little")})
