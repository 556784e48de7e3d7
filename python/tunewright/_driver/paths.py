"""Where an experiment's directory is."""

from __future__ import annotations

import os
import time
from typing import Any

from tunewright import _engine
from tunewright.tune._configs import RunConfig


def local_path(path: str | os.PathLike[str], filesystem: Any = None) -> str:
    """An absolute path on this machine. Remote storage is refused rather than ignored."""
    text = os.fspath(path).removeprefix("file://")
    if "://" in text or getattr(filesystem, "type_name", filesystem) not in (None, "local"):
        raise ValueError(f"remote storage is not supported: give a local path in place of {text!r}")
    return os.path.abspath(os.path.expanduser(text))


def experiment_path(config: RunConfig, trainable_name: str) -> str:
    """The directory that the config names, or else a new one."""
    if (
        None not in (config.storage_path, config.local_dir)
        and config.storage_path != config.local_dir
    ):
        raise ValueError("local_dir is another name for storage_path: give one of them")
    default = os.environ.get("TUNE_RESULT_DIR") or "~/ray_results"
    storage = local_path(
        config.storage_path or config.local_dir or default, config.storage_filesystem
    )
    if config.name:
        return os.path.normpath(os.path.join(storage, config.name))
    path = os.path.join(storage, trainable_name.replace("/", "_"))
    if os.environ.get("TUNE_DISABLE_DATED_SUBDIR", "0") != "0":
        return path
    return _claim(f"{path}_{time.strftime('%Y-%m-%d_%H-%M-%S')}")


def _claim(path: str) -> str:
    """Two runs that start in the same second get a directory each."""
    claimed = path
    while True:
        try:
            os.makedirs(claimed)
        except FileExistsError:
            if not os.path.isdir(claimed):
                raise
            claimed = f"{path}_{os.urandom(2).hex()}"
        else:
            return claimed


def refuse_ray_directory(path: str) -> None:
    """Raises ValueError if Ray Tune wrote the experiment in this directory."""
    if os.path.isdir(path) and not _engine.has_store(path):
        names = os.listdir(path)
        if "tuner.pkl" in names or any(name.startswith("basic-variant-state") for name in names):
            raise ValueError(
                f"{path} was written by Ray Tune and cannot be resumed: finish it with Ray Tune, "
                "or start a new experiment"
            )
