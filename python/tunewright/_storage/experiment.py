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


class LocalCopy:
    """A temporary directory for downloads, which lasts as long as this object."""

    def __init__(self) -> None:
        self.path = tempfile.mkdtemp(prefix="tunewright-")
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


def download_state(location: Location) -> LocalCopy | None:
    """The latest published state, without trials' files and checkpoints. None if there is none."""
    copy = LocalCopy()
    return copy if _engine.download_state(location.files(), copy.path) else None


def download_checkpoint(location: Location) -> LocalCopy:
    copy = LocalCopy()
    if not _engine.download_checkpoint(location.files(), copy.path):
        raise FileNotFoundError(f"There is no checkpoint at {location.name}.")
    return copy


@dataclass(frozen=True)
class RemoteExperiment:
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

    def download_state(self) -> LocalCopy | None:
        return download_state(self.location)

    def exists(self) -> bool:
        """Whether an experiment is published there. Raises OSError if the check fails."""
        try:
            return _engine.has_remote_store(self.location.files())
        except FileNotFoundError:
            return False

    @contextlib.contextmanager
    def mirrored(self) -> Iterator[_engine.Mirror]:
        """Locks and mirrors the experiment. On exit it waits for the uploads, or for Ctrl-C."""
        mirror = _engine.Mirror(self.location.files(), self.local_dir or "")
        with contextlib.closing(mirror):
            try:
                yield mirror
            finally:
                while not mirror.finish(_WAIT_S):
                    pass
