"""`tune.cloud`: a checkpoint that has a local and a remote copy."""

from __future__ import annotations

import os
import shutil

from tunewright._checkpoint import Checkpoint


class TrialCheckpoint(os.PathLike[str]):
    """Each method takes the two paths from here unless it is given others."""

    def __init__(self, local_path: str | None = None, cloud_path: str | None = None) -> None:
        self.local_path = local_path
        self.cloud_path = cloud_path

    def __fspath__(self) -> str:
        return _required("local_path", self.local_path or self.cloud_path)

    def upload(
        self,
        cloud_path: str | None = None,
        local_path: str | None = None,
        clean_before: bool = False,
    ) -> str:
        """Returns the URI. `clean_before` removes what else is there."""
        target = _required("cloud_path", cloud_path or self.cloud_path)
        source = Checkpoint(_required("local_path", local_path or self.local_path))
        source._copy_to(target, empties_first=clean_before)
        self.cloud_path = self.cloud_path or target
        return target

    def download(
        self, cloud_path: str | None = None, local_path: str | None = None, overwrite: bool = False
    ) -> str:
        """Returns the local directory. One that holds files is left alone unless `overwrite`."""
        source = Checkpoint(_required("cloud_path", cloud_path or self.cloud_path))
        target = _required("local_path", local_path or self.local_path)
        if overwrite or not (os.path.isdir(target) and os.listdir(target)):
            source._existing_path()  # first, so that a failure leaves the old files
            shutil.rmtree(target, ignore_errors=True)
            source.to_directory(target)
        self.local_path = self.local_path or target
        return target


def _required(name: str, path: str | None) -> str:
    if not path:
        raise RuntimeError(f"The checkpoint has no {name}: pass one.")
    return path
