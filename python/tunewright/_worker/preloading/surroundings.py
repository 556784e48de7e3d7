"""What a trial may change before an import so as to influence it."""

from __future__ import annotations

import functools
import os
import random
import sys
from typing import NamedTuple

from tunewright import _engine

# These stand among the variables' names, which cannot contain "=".
_SETTING = "="
_UNSET = 0
# The methods of `os.environ` decode every value, and the loader counts them as reads.
_VARIABLES: dict[bytes, bytes] = os.environ._data  # type: ignore[attr-defined]


class Surroundings(NamedTuple):
    """All of a process's surroundings, or only those that differ from earlier ones."""

    digests: dict[str, int]  # of variables and settings
    search_path: list[str]

    def changes_from(self, earlier: Surroundings) -> Surroundings:
        differing = {key for key, _ in self.digests.items() ^ earlier.digests.items()}
        return Surroundings(
            {key: self.digests.get(key, _UNSET) for key in differing},
            [entry for entry in self.search_path if entry not in earlier.search_path],
        )

    def without(self, shared: Surroundings) -> Surroundings:
        """The changes that `shared` does not have too."""
        return Surroundings(
            {k: v for k, v in self.digests.items() if v != shared.digests.get(k, _UNSET)},
            [entry for entry in self.search_path if entry not in shared.search_path],
        )

    def variables(self) -> list[str]:
        return sorted(key for key in self.digests if not key.startswith(_SETTING))

    def settings(self) -> list[str]:
        return sorted(key[1:] for key in self.digests if key.startswith(_SETTING))


def look() -> Surroundings:
    digests = {os.fsdecode(name): hash(value) or 1 for name, value in _VARIABLES.items()}
    settings = {
        "os.environ": id(os.environ),
        "sys.argv": repr(sys.argv),
        "sys.stdout": id(sys.stdout),
        "sys.stderr": id(sys.stderr),
        "the CPU affinity": frozenset(os.sched_getaffinity(0)),
        "sys.meta_path": tuple(map(_name_of, sys.meta_path)),
        "sys.path_hooks": tuple(map(_name_of, sys.path_hooks)),
    }
    digests |= {_SETTING + name: hash(value) for name, value in settings.items()}
    search_path = [entry for entry in sys.path if isinstance(entry, str)]
    return Surroundings(digests, search_path)


def is_random_seeded() -> bool:
    return _is_seeded(random.getstate()[1][:-1])


@functools.lru_cache(maxsize=1)  # the words change only every 624 draws, and judging them is slow
def _is_seeded(words: tuple[int, ...]) -> bool:
    return _engine.is_seeded_twister(words)


def _name_of(hook: object) -> str:
    return getattr(hook, "__qualname__", type(hook).__qualname__)
