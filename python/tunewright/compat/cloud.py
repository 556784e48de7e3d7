"""Copies of a checkpoint at a URI, made by hand."""

from __future__ import annotations

import os
import shutil
import tempfile

from tunewright._checkpoint import Checkpoint
from tunewright._storage.location import Location, locate

__all__ = ["TrialCheckpoint"]


class TrialCheckpoint(os.PathLike[str]):
    """A checkpoint's directory here, its copy at a URI, or both."""

    def __init__(self, local_path: str | None = None, cloud_path: str | None = None) -> None:
        self.local_path = local_path
        self.cloud_path = cloud_path

    def upload(
        self,
        cloud_path: str | None = None,
        local_path: str | None = None,
        clean_before: bool = False,
    ) -> str:
        """Returns the URI, and remembers the first. `clean_before` empties the target first."""
        source = _required("local_path", local_path or self.local_path)
        target = _required("cloud_path", cloud_path or self.cloud_path)
        upload(Checkpoint(source), target, empties_first=clean_before)
        self.cloud_path = self.cloud_path or target
        return target

    def download(
        self, cloud_path: str | None = None, local_path: str | None = None, overwrite: bool = False
    ) -> str:
        """Returns the directory, and remembers the first. One with files needs `overwrite`."""
        source = _required("cloud_path", cloud_path or self.cloud_path)
        target = _required("local_path", local_path or self.local_path)
        if overwrite or not (os.path.isdir(target) and os.listdir(target)):
            # The old files go only once the new ones are here.
            with tempfile.TemporaryDirectory(prefix="checkpoint_") as fetched:
                download(source, fetched)
                if os.path.isdir(target):
                    shutil.rmtree(target)
                Checkpoint(fetched).to_directory(target)
        self.local_path = self.local_path or target
        return target

    def __fspath__(self) -> str:
        return _required("local_path", self.local_path)

    def __repr__(self) -> str:
        return f"TrialCheckpoint(local_path={self.local_path!r}, cloud_path={self.cloud_path!r})"


def upload(checkpoint: Checkpoint, uri: str, *, empties_first: bool = False) -> None:
    source, target = checkpoint._existing_path(), locate(uri)
    if not isinstance(target, Location):
        if empties_first and os.path.isdir(target):
            if _is_within(source, target):
                raise ValueError(f"{target} holds the checkpoint, so it cannot be emptied first")
            shutil.rmtree(target)
        checkpoint.to_directory(target)
        return
    files = target.files()
    if empties_first:
        for key, _ in files.call("list", ""):
            files.call("remove", key)
    paths = [os.path.join(folder, name) for folder, _, names in os.walk(source) for name in names]
    files.call("upload", [(path, os.path.relpath(path, source)) for path in paths])


def download(uri: str, directory: str) -> None:
    source = locate(uri)
    if not isinstance(source, Location):
        Checkpoint(source).to_directory(directory)
        return
    files = source.files()
    transfers = [(os.path.join(directory, key), key) for key, _ in files.call("list", "")]
    if not transfers:
        raise FileNotFoundError(f"there is no checkpoint at {source.name}")
    for path, key in transfers:
        if not _is_within(path, directory):
            raise ValueError(f"the key {key!r} at {source.name} leads out of the checkpoint")
        os.makedirs(os.path.dirname(path), exist_ok=True)
    files.call("download", transfers)


def checkpoint_at(uri: str) -> Checkpoint:
    """A local one is used in place. Another is copied to a temporary directory, which stays."""
    if not isinstance(place := locate(uri), Location):
        return Checkpoint(place)
    directory = tempfile.mkdtemp(prefix="checkpoint_")
    try:
        download(uri, directory)
    except BaseException:
        shutil.rmtree(directory)
        raise
    return Checkpoint(directory)


def _is_within(path: str, folder: str) -> bool:
    folder = os.path.realpath(folder)
    return os.path.commonpath([os.path.realpath(path), folder]) == folder


def _required(name: str, path: str | None) -> str:
    if not path:
        raise RuntimeError(f"the TrialCheckpoint has no {name}: give one to it or to this call")
    return os.fspath(path)
