"""Notices when a worker imports a source file that was edited after the run was set up.

Forked trials share the modules that the fork server imported. A file is read again by an import
inside the trainable, by trials that start as fresh interpreters, and by a new fork server.
"""

from __future__ import annotations

import os
import sys
import time
import zlib
from collections.abc import Iterable
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import NamedTuple

from tunewright._worker import session

# An upgraded package changes thousands of files.
_MAX_ANNOUNCED = 3
_CLOCK_SKEW_S = 60


class Snapshot(NamedTuple):
    """The driver's code, as it was when the run was set up."""

    time: float
    checksums: dict[str, int | None]  # of the user's own modules that were loaded, by path
    search_path: list[str]


def take_snapshot(paths: Iterable[str]) -> Snapshot:
    checksums = {path: _checksum(path) for path in paths}
    return Snapshot(time.time(), checksums, [os.path.abspath(entry) for entry in sys.path])


def watch(snapshot: Snapshot) -> None:
    """From now on, this process and its forks tell the user of edited files that they import."""
    # A cluster node's copy of the code is among these. It is newer than the snapshot, but fixed.
    copies = set(sys.path) - set(snapshot.search_path)
    announced: set[str] = set()
    get_code = SourceFileLoader.get_code

    def get_checked_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        path = os.path.abspath(loader.path)
        is_news = path not in announced and len(announced) < _MAX_ANNOUNCED
        if is_news and _is_edited(path, name, snapshot, copies):
            announced.add(path)
            session.notify(
                f"{path} was edited after the run began. Trials that import it from now on run "
                "the new code, so their results may not be comparable with earlier ones."
            )
        return get_code(loader, name)

    SourceFileLoader.get_code = get_checked_code  # type: ignore[method-assign, assignment]


def _is_edited(path: str, module: str, snapshot: Snapshot, copies: set[str]) -> bool:
    if path in snapshot.checksums:
        return _checksum(path) not in (snapshot.checksums[path], None)
    try:
        is_newer = snapshot.time < os.stat(path).st_mtime < time.time() + _CLOCK_SKEW_S
    except OSError:
        return False
    if not is_newer:
        return False
    stem = path.removesuffix(".py").removesuffix("/__init__")
    folder = stem.removesuffix("/" + module.replace(".", "/"))
    # Generated code lies in a trial's directory, or in a cache under a made-up module name.
    trial = session.current
    is_trials_own = trial is not None and path.startswith(trial.worker.directory + "/")
    return folder != stem and folder not in copies and not is_trials_own


def _checksum(path: str) -> int | None:
    try:
        with open(path, "rb") as file:
            return zlib.crc32(file.read())
    except OSError:
        return None
