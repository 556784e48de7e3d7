"""The layout of a class trainable's checkpoints."""

from __future__ import annotations

import os
import pickle
from collections.abc import Mapping
from typing import Any

from tunewright import _engine, _pickling
from tunewright._checkpoint import (
    COUNTERS_SUFFIX,
    DICT_FILE,
    MARKER_FILE,
    find_entry,
    read_pickled_dict,
)


def store_returned(directory: str, returned: Any) -> str:
    """Completes a checkpoint from what the save hook returned. Gives the path to load from."""
    if returned is None:
        return directory
    if isinstance(returned, Mapping):
        with open(os.path.join(directory, DICT_FILE), "wb") as file:
            _pickling.Pickler(file).dump(returned)
        return directory
    if not isinstance(returned, (str, os.PathLike)):
        raise ValueError(
            "save_checkpoint must return None, a dict or a path in its directory, "
            f"not a {type(returned).__name__}."
        )
    entry = os.path.relpath(
        os.path.realpath(os.path.join(directory, returned)), os.path.realpath(directory)
    )
    if entry.split(os.sep)[0] == os.pardir:
        raise ValueError(f"save_checkpoint returned {returned}, which is outside {directory}.")
    return os.path.normpath(os.path.join(directory, entry))


def mark(directory: str, entry: str, is_dict: bool) -> str:
    """Gives a new checkpoint the "marked" layout, and returns the path to load from."""
    open(os.path.join(directory, MARKER_FILE), "ab").close()
    if is_dict:
        entry = os.path.join(directory, "checkpoint")
        os.replace(os.path.join(directory, DICT_FILE), entry)
    return entry


def write_counters(directory: str, entry: str, counters: dict[str, Any]) -> None:
    """Writes the counters next to `entry`, which also marks it as the path to load from."""
    stem = os.path.join(directory, "") if entry == directory else entry
    os.makedirs(os.path.dirname(stem), exist_ok=True)
    with open(stem + COUNTERS_SUFFIX, "wb") as file:
        pickle.dump(counters, file)


def read_checkpoint(path: str) -> tuple[Any, dict[str, Any] | None]:
    """The argument for the load hook, and the counters if they were written."""
    if os.path.isdir(path) and not os.path.exists(path + COUNTERS_SUFFIX):
        path = find_entry(path)
    marks = (path + COUNTERS_SUFFIX, os.path.join(path, COUNTERS_SUFFIX))
    counters = next((read_pickled_dict(mark) for mark in marks if os.path.exists(mark)), None)
    if counters is None and not os.path.exists(path):
        raise FileNotFoundError(f"There is no checkpoint at {path}.")
    if os.path.exists(dict_file := os.path.join(path, DICT_FILE)):
        return read_pickled_dict(dict_file), counters
    if counters is not None and counters.get("saved_as_dict"):
        return read_pickled_dict(path), counters
    return path, counters


def path_of(checkpoint: Any) -> str:
    """The path in whatever a `save` method returned."""
    if not isinstance(checkpoint, (str, os.PathLike)):
        checkpoint = getattr(getattr(checkpoint, "checkpoint", checkpoint), "path", checkpoint)
    if not isinstance(checkpoint, (str, os.PathLike)):
        raise TypeError(
            f"A checkpoint is a Checkpoint or a path, not a {type(checkpoint).__name__}."
        )
    return os.path.abspath(os.path.expanduser(checkpoint))


def pack_directory(directory: str) -> bytes:
    contents: dict[str, bytes | None] = {os.curdir: None}
    for kind, name in _engine.list_tree(directory):
        if kind is _engine.EntryKind.FOLDER:
            contents[name] = None
        elif kind is _engine.EntryKind.FILE:
            with open(os.path.join(directory, name), "rb") as file:
                contents[name] = file.read()
    return pickle.dumps(contents)


def unpack_directory(packed: bytes, directory: str) -> None:
    for name, content in pickle.loads(packed).items():
        path = os.path.join(directory, name)
        if content is None:
            os.makedirs(path, exist_ok=True)
        else:
            with open(path, "wb") as file:
                file.write(content)
