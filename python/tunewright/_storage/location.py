"""A folder on a file system other than the local one."""

from __future__ import annotations

import importlib
import os
import pickle
import posixpath
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from tunewright._storage.credentials import pickle_without_secrets, public_uri, split_uri
from tunewright._storage.files import Files, import_arrow

_LOCAL_SCHEMES = ("file://", "local://")
_PICKLED = "pickled:"
_BUCKET_STORES = ("s3", "gcs", "abfs")


@dataclass(frozen=True)
class Location:
    """A remote folder. Its pickle holds no credentials.

    Attributes:
        filesystem: An Arrow file system.
        path: The folder, as that file system names it.
        uri: The URI without credentials, or None if a file system was given instead.
    """

    filesystem: Any = field(compare=False)
    path: str
    uri: str | None = field(compare=False)

    @property
    def name(self) -> str:
        """The location as messages show it."""
        return self.uri or f"{self.filesystem.type_name}://{self.path}"

    def join(self, relative: str) -> Location:
        """A place in the folder or, with "..", beside it."""
        if not relative:
            return self
        uri = None
        if self.uri is not None:
            base, query = split_uri(self.uri)
            scheme, _, rest = base.partition("://")
            # Arrow's URIs are percent-encoded, and fsspec's are not.
            is_fsspec = self.filesystem.type_name.startswith("py::")
            step = relative if is_fsspec else quote(relative, safe="/=,+")
            uri = f"{scheme}://{posixpath.normpath(posixpath.join(rest, step))}{query}"
        path = posixpath.normpath(posixpath.join(self.path, relative))
        return Location(self.filesystem, path, uri)

    def files(self) -> Files:
        """The engine's object store. Raises OSError if the bucket is out of reach."""
        files = self.unchecked_files()
        files.call("check", None)
        return files

    def unchecked_files(self) -> Files:
        return Files(self.name, self.filesystem, self.path, self.bucket, self._address)

    def _address(self) -> str:
        """For `from_address` on a cluster's node, which uses credentials of its own."""
        return self.uri or _PICKLED + pickle.dumps(self).hex()

    @property
    def bucket(self) -> str | None:
        """The part of the path that must exist beforehand, if the file system has such a thing."""
        protocols = getattr(getattr(self.filesystem, "handler", None), "fs", None)
        protocol = getattr(protocols, "protocol", self.filesystem.type_name)
        names = {protocol} if isinstance(protocol, str) else set(protocol)
        return self.path.partition("/")[0] if names.intersection(_BUCKET_STORES) else None

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (pickle_without_secrets(self.filesystem), self.path, self.uri)


def _unpickle(filesystem: bytes, path: str, uri: str | None) -> Location:
    return Location(pickle.loads(filesystem), path, uri)


def local_path(path: str | os.PathLike[str]) -> str | None:
    """The absolute path on this machine, or None for a URI of remote storage."""
    text = os.fspath(path)
    for scheme in _LOCAL_SCHEMES:
        text = text.removeprefix(scheme)
    return None if "://" in text else os.path.abspath(os.path.expanduser(text))


def locate(path: str | os.PathLike[str], filesystem: Any = None) -> str | Location:
    """An absolute path on this machine, or else a `Location`.

    Args:
        path: A local path, a URI, or a path within `filesystem`.
        filesystem: None, or a file system of Arrow or fsspec.
    """
    text = os.fspath(path)
    if filesystem is None or type(filesystem).__name__ == "LocalFileSystem":
        if (local := local_path(text)) is not None:
            return local
        if filesystem is not None:
            raise ValueError("a URI cannot be on the local file system: leave the file system out")
        return _from_uri(text)
    if "://" in text:
        text = split_uri(public_uri(text))[0].partition("://")[2]
    return Location(_as_arrow(filesystem), text.rstrip("/") or text, None)


def from_address(address: str) -> str | Location:
    if address.startswith(_PICKLED) and "://" not in address:
        location: Location = pickle.loads(bytes.fromhex(address.removeprefix(_PICKLED)))
        return location
    return locate(address)


def _as_arrow(filesystem: Any) -> Any:
    arrow = import_arrow()
    if isinstance(filesystem, arrow.FileSystem):
        return filesystem
    if not hasattr(filesystem, "storage_options"):
        raise ValueError(f"a {type(filesystem).__name__} is not a file system of Arrow or fsspec")
    return arrow.PyFileSystem(arrow.FSSpecHandler(filesystem))


def _from_uri(uri: str) -> Location:
    arrow = import_arrow()
    base, query = split_uri(uri)
    public = public_uri(base.rstrip("/") + query)
    try:
        try:
            filesystem, path = arrow.FileSystem.from_uri(uri.replace(" ", "%20"))
        except ValueError as error:
            if "Unrecognized filesystem" not in str(error):
                raise
            filesystem, path = _from_fsspec(uri)
    except (ValueError, OSError, ImportError, NotImplementedError) as error:
        cause = str(error).replace(uri, public).replace(uri.replace(" ", "%20"), public)
        kind = OSError if isinstance(error, OSError) else ValueError
        raise kind(f"cannot open {public}: {cause}") from None
    return Location(filesystem, path.rstrip("/") or path, public)


def _from_fsspec(uri: str) -> tuple[Any, str]:
    try:
        fsspec = importlib.import_module("fsspec")
    except ImportError:
        raise ValueError("Arrow does not know its scheme, and fsspec is not installed") from None
    filesystem, path = fsspec.core.url_to_fs(uri)
    return _as_arrow(filesystem), path
