"""A remote experiment: the copy that is read, and the mirror that a run writes through."""

from __future__ import annotations

import contextlib
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from dataclasses import dataclass

from tunewright import _engine
from tunewright._storage.location import Location

_WAIT_S = 0.1


class StateCopy:
    """A temporary directory for an experiment's state, which lasts as long as this object."""

    def __init__(self) -> None:
        self.path = tempfile.mkdtemp(prefix="tunewright-")
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


def download_state(location: Location) -> StateCopy | None:
    """The latest published state, without trials' files and checkpoints. None if there is none."""
    copy = StateCopy()
    return copy if _engine.download_state(location.files(), copy.path) else None


def exists(location: Location) -> bool:
    """Whether an experiment is published there. Raises OSError if that cannot be told."""
    try:
        return _engine.has_remote_store(location.files())
    except FileNotFoundError:
        return False


@dataclass(frozen=True)
class Remote:
    """Where a run is uploaded to.

    Attributes:
        local_dir: The user's own directory for the run, which is kept. Without one, the run works
            in the cache, and its results are read from `location`.
    """

    location: Location
    local_dir: str | None = None

    @property
    def working_copy(self) -> str:
        return self.local_dir or _engine.working_copy_of(self.location.name)

    @contextlib.contextmanager
    def mirrored(self) -> Iterator[_engine.Mirror]:
        """Holds the experiment, and waits at the end until all is uploaded. Ctrl-C ends the wait."""
        mirror = _engine.Mirror(self.location.files(), self.local_dir or "")
        with contextlib.closing(mirror):
            try:
                yield mirror
            finally:
                while not mirror.finish(_WAIT_S):
                    pass
