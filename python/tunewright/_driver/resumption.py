"""Finds the stored run that a call goes on with."""

from __future__ import annotations

import os
from typing import NamedTuple

from tunewright import _engine
from tunewright._driver.paths import ExperimentPath


class FoundRun(NamedTuple):
    """A stored run, which stays the same one whatever is started in its directory later."""

    place: ExperimentPath
    state: str  # the local path that it was looked up by
    file: _engine.RunFile | None  # None if a Tuner has only saved its settings so far
    download: object  # keeps the copy of a remote run's files

    @property
    def id(self) -> int | None:
        return self.file.id if self.file else None

    @property
    def settings_path(self) -> str:
        return os.fspath(self.file.store) if self.file else self.state


def find_run(place: ExperimentPath, number: int | None = None) -> FoundRun:
    """`place` may also be a file that stands for a run."""
    download = place.remote.download_state() if place.remote else None
    state = download.path if download else place.path
    file = None
    if os.path.isfile(state):
        file = _engine.select_run(state, number)
        place = place._replace(path=os.fspath(file.store.parents[1]))
    elif _engine.has_store(state):
        awaited = _engine.awaited_run(state) if number is None else None
        file = awaited or _engine.select_run(state, number)
    return FoundRun(place, state, file, download)
