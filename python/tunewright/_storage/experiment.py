"""A remote experiment: where it is, and the local copies through which it is read."""

from __future__ import annotations

import shutil
import tempfile
import weakref
from dataclasses import dataclass

from tunewright import _engine
from tunewright._storage.location import Location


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
