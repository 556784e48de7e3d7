"""The `Checkpoint` class and its variants.

Every trial imports this module, so slow packages are imported where they are used.
"""

from __future__ import annotations

import contextlib
import importlib
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal

from tunewright import _engine, _pickling, _storage
from tunewright._lazy import added_members

if TYPE_CHECKING:
    from tunewright._storage import LocalCopy, Location

DICT_FILE = "_dict_checkpoint.pkl"
# Next to the path that a class's save hook returned: the counters of the instance that saved.
COUNTERS_SUFFIX = ".tune_metadata"
MARKER_FILE = ".is_checkpoint"
_METADATA_FILE = ".metadata.json"

# What a class's checkpoint holds besides the save hook's files. "plain": nothing. "counters": the
# instance's counters. "marked": those and MARKER_FILE, with a returned dict in a file "checkpoint".
Layout = Literal["plain", "counters", "marked"]


@added_members("from_bytes from_object_ref to_bytes to_object_ref")
class Checkpoint:
    """A reference to a directory of saved state.

    Args:
        path: The directory, or a URI. A remote one is downloaded when its files are first needed.
        filesystem: None, or the file system of PyArrow or fsspec that holds `path`.
    """

    _location: Location | None = None
    _copy: LocalCopy | None = None
    _moves_on_report = False

    def __init__(self, path: str | os.PathLike[str] | Location, filesystem: Any = None) -> None:
        where = locate(path, filesystem)
        self._path = where if isinstance(where, str) else where.path
        self._filesystem = filesystem if isinstance(where, str) else None
        self._location = None if isinstance(where, str) else where

    @property
    def path(self) -> str:
        """The directory: an absolute path, or one within a remote `filesystem`."""
        return self._path

    @property
    def filesystem(self) -> Any:
        """The file system that holds `path`. None if none was given and PyArrow is absent."""
        if self._location is not None:
            return self._location.filesystem
        if self._filesystem is not None:
            return self._filesystem
        try:
            return importlib.import_module("pyarrow.fs").LocalFileSystem()
        except ImportError:
            return None

    @classmethod
    def from_directory(cls, path: str | os.PathLike[str], *, move: bool = False) -> Checkpoint:
        """Refers to a local directory, without copying it.

        Args:
            path: The directory.
            move: Whether `report` takes the contents and leaves the directory empty. Within the
                trial's directory, or elsewhere on its file system, no data is then copied.
        """
        checkpoint = Checkpoint(path)
        if move:
            if checkpoint._location is not None:
                raise ValueError(f"move=True takes a local directory, not {path}.")
            checkpoint._moves_on_report = True
        return checkpoint

    @classmethod
    def from_uri(cls, uri: str) -> Checkpoint:
        """Refers to a directory at a URI, such as one that `to_uri` wrote."""
        return Checkpoint(uri)

    def to_uri(self, uri: str) -> str:
        """Copies the contents to a URI, such as "s3://bucket/folder", and returns that.

        Failed uploads are retried. The copy becomes readable only once it is complete.
        """
        self._copy_to(uri, empties_first=False)
        return uri

    @classmethod
    def from_dict(cls, data: Mapping[Any, Any]) -> Checkpoint:
        """Makes a checkpoint from a snapshot of the dict, which `to_dict` returns."""
        if not isinstance(data, Mapping):
            raise TypeError(f"Checkpoint.from_dict takes a dict, not a {type(data).__name__}.")
        return _DictCheckpoint(_pickling.dumps(dict(data)))

    def to_dict(self) -> dict[Any, Any]:
        """The dict that was passed to `from_dict` or returned by `save_checkpoint`."""
        file = os.path.join(self._existing_path(), DICT_FILE)
        if not os.path.exists(file):
            file = find_entry(self._existing_path())
            mark = file + COUNTERS_SUFFIX
            if os.path.exists(mark) and read_pickled_dict(mark).get("saved_as_dict"):
                return read_pickled_dict(file)
            raise ValueError(
                f"The checkpoint {self.path} holds files, not a dict: use as_directory()."
            )
        return read_pickled_dict(file)

    def as_directory(self) -> contextlib.AbstractContextManager[str]:
        """A context manager that gives the checkpoint's directory. Treat it as read-only."""
        return contextlib.nullcontext(self._existing_path())

    def to_directory(self, path: str | os.PathLike[str] | None = None) -> str:
        """Copies the contents to `path`, or to a new temporary directory, and returns that."""
        import tempfile

        source = self._existing_path()
        target = tempfile.mkdtemp(prefix="checkpoint_") if path is None else os.fspath(path)
        if os.path.realpath(target) != os.path.realpath(source):
            _copy_tree(source, target)
        return target

    def get_metadata(self) -> dict[str, Any]:
        """The metadata stored with the checkpoint; empty if there is none."""
        import json

        try:
            folder = self._existing_path() if self._location else self.path
            with open(os.path.join(folder, _METADATA_FILE), encoding="utf-8") as file:
                return dict(json.load(file))
        except FileNotFoundError:
            return {}

    def set_metadata(self, metadata: Mapping[str, Any]) -> None:
        """Replaces the metadata, which must be JSON-serialisable."""
        import json

        text = json.dumps(dict(metadata))
        target = os.path.join(self._existing_path(), _METADATA_FILE)
        draft = f"{target}.{os.getpid()}"
        with open(draft, "w", encoding="utf-8") as file:
            file.write(text)
        os.replace(draft, target)
        if self._location is not None:
            self._location.files().call("upload", [(target, _METADATA_FILE)])

    def update_metadata(self, metadata: Mapping[str, Any]) -> None:
        """Adds to the metadata, replacing keys that it already has."""
        self.set_metadata({**self.get_metadata(), **metadata})

    def _copy_to(self, uri: str, *, empties_first: bool) -> None:
        target = locate(uri)
        if isinstance(target, str):
            if empties_first and os.path.isdir(target):
                _empty(target, protected=self._existing_path())
            self.to_directory(target)
            return
        _engine.upload_checkpoint(target.files(), self._existing_path(), empties_first)

    def _persistent_path(self) -> str:
        """A local directory that outlasts this object."""
        return self.path if self._location is None else self.to_directory()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_copy"}

    def _existing_path(self) -> str:
        if self._location is not None:
            self._copy = self._copy or _storage.download_checkpoint(self._location)
            return self._copy.path
        if not os.path.isdir(self.path):
            raise FileNotFoundError(f"The checkpoint {self.path} is not an existing directory.")
        return self.path

    def __eq__(self, other: object) -> bool:
        return self.path == other.path if isinstance(other, Checkpoint) else NotImplemented

    def __hash__(self) -> int:
        return hash(self.path)

    def __repr__(self) -> str:
        kind = self._location.filesystem.type_name if self._location else "local"
        return f"Checkpoint(filesystem={kind}, path={self.path})"


class _DictCheckpoint(Checkpoint):
    """Stays in memory until its path is needed, and then owns a temporary directory."""

    def __init__(self, pickled: bytes) -> None:
        self._pickled = pickled
        self._path = ""
        self._filesystem = None

    @property
    def path(self) -> str:
        if not self._path:
            import tempfile

            self._folder = tempfile.TemporaryDirectory(prefix="checkpoint_")
            with open(os.path.join(self._folder.name, DICT_FILE), "wb") as file:
                file.write(self._pickled)
            self._path = self._folder.name
        return self._path

    def __del__(self) -> None:
        if self._path:
            self._folder.cleanup()

    def __reduce__(self) -> tuple[Any, ...]:
        return _DictCheckpoint, (self._pickled,)


@added_members("cloud_path download local_path upload")
class CheckpointPath(str, Checkpoint):
    """A `Checkpoint` that is also a `str`, for code that expects a path.

    The string is the argument for `load_checkpoint`: the directory, or the path in it that the
    save hook returned. `path` is always the directory.

    Args:
        directory: The checkpoint's directory.
        entry: The string's value. By default it is looked up in the directory.
        metrics: The result that the checkpoint belongs to.
    """

    def __new__(
        cls,
        directory: str | os.PathLike[str],
        entry: str | None = None,
        metrics: dict[str, Any] | None = None,
    ) -> CheckpointPath:
        return str.__new__(cls, entry or find_entry(Checkpoint(directory).path))

    def __init__(
        self,
        directory: str | os.PathLike[str],
        entry: str | None = None,
        metrics: dict[str, Any] | None = None,
    ) -> None:
        Checkpoint.__init__(self, directory)
        self.metrics = metrics

    @property
    def value(self) -> str:
        """The path, as a plain `str`."""
        return str(self)

    @property
    def dir_or_data(self) -> str:
        """The directory."""
        return self.path

    @property
    def checkpoint(self) -> Checkpoint:
        """The same checkpoint, as a plain `Checkpoint`."""
        return Checkpoint(self.path)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, str):
            return str.__eq__(self, other)
        return Checkpoint.__eq__(self, other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__

    def __reduce__(self) -> tuple[Any, ...]:
        return CheckpointPath, (self.path, str(self), self.metrics)


def _copy_tree(source: str, target: str) -> None:
    """Unlike `shutil.copytree`, it takes FIFOs, sockets and links that dangle or loop."""
    import shutil

    entries = _engine.list_tree(source, target)
    os.makedirs(target, exist_ok=True)
    for kind, name in entries:
        original, copy = os.path.join(source, name), os.path.join(target, name)
        if kind is _engine.EntryKind.FOLDER:
            os.makedirs(copy, exist_ok=True)
        elif kind is _engine.EntryKind.FILE:
            shutil.copy2(original, copy)
        elif not os.path.lexists(copy):
            os.symlink(os.readlink(original), copy)


def _empty(directory: str, protected: str) -> None:
    import shutil

    directory = os.path.realpath(directory)
    if os.path.commonpath([os.path.realpath(protected), directory]) == directory:
        raise ValueError(f"{directory} holds the checkpoint, so it cannot be emptied first.")
    shutil.rmtree(directory)


def find_entry(directory: str) -> str:
    """The path in a checkpoint that its save hook returned; the directory itself if none."""
    for folder, subfolders, names in os.walk(directory):
        subfolders.sort()
        marks = [os.path.join(folder, name) for name in names if name.endswith(COUNTERS_SUFFIX)]
        if marks:
            return os.path.normpath(max(marks, key=os.path.getmtime).removesuffix(COUNTERS_SUFFIX))
    return directory


def read_pickled_dict(path: str) -> dict[Any, Any]:
    with open(path, "rb") as file:
        data: dict[Any, Any] = _pickling.load(file)
    return data


def locate(path: str | os.PathLike[str] | Location, filesystem: Any = None) -> str | Location:
    """An absolute path on this machine, or else a `Location`."""
    if not isinstance(path, (str, os.PathLike)):
        return path
    if filesystem is None and "://" not in os.fspath(path):
        return os.path.abspath(os.path.expanduser(path))
    return _storage.locate(path, filesystem)
