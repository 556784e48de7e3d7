"""The engine's object store: see src/store/remote/object_store.h for the contract."""

from __future__ import annotations

import builtins
import contextlib
import importlib
import posixpath
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

_CHUNK_BYTES = 8 << 20
_THREADS = 8
# The engine sends a path's stray bytes as private-use characters: see src/base/utf8.h.
_STRAY_BYTES = {0xEF00 + byte: 0xDC00 + byte for byte in range(0x80, 0x100)}

Transfers = Sequence[Sequence[str]]  # each a local file and a key


def import_arrow() -> Any:
    try:
        return importlib.import_module("pyarrow.fs")
    except ImportError as error:
        raise ImportError(
            "remote storage needs PyArrow: pip install 'tunewright[storage]'"
        ) from error


class Files:
    """The files below one location."""

    def __init__(
        self, name: str, filesystem: Any, root: str, bucket: str | None, address: Callable[[], str]
    ) -> None:
        self._address = address
        self.name = name
        self._system = filesystem
        self._root = root
        self._bucket = bucket
        self._is_cancelled = False

    def call(self, method: str, argument: Any) -> Any:
        """Calls a method. Whatever it raises becomes an OSError that names the place."""
        if method == "cancel":
            self._is_cancelled = True
            return None
        try:
            self._raise_if_cancelled()
            return getattr(self, method)(argument)
        except Exception as error:
            action = {"upload": "write to", "download": "read from"}.get(method, "use")
            kind = FileNotFoundError if isinstance(error, FileNotFoundError) else OSError
            raise kind(f"cannot {action} {self.name}: {error}") from None

    def check(self, _: None) -> str:
        """Returns the name if the bucket exists. Some servers would create it on a write."""
        try:
            is_missing = self._bucket and not self._exists(self._bucket)
        except OSError:  # credentials may be good for a prefix, and not for the bucket
            is_missing = False
            try:
                self.list(".tunewright/manifests")
            except OSError as error:
                raise OSError(f"{error} Check the credentials and the endpoint.") from None
        if is_missing:
            raise FileNotFoundError(f"the bucket {self._bucket!r} does not exist")
        return self.name

    def address(self, _: None) -> str:
        return self._address() if self._bucket else ""

    def copy(self, copies: Transfers) -> None:
        self._each(self._copy_within, [(self._path(source), key) for source, key in copies])

    def upload(self, transfers: Transfers) -> None:
        self._each(self._put, transfers)

    def download(self, transfers: Transfers) -> None:
        self._each(self._get, transfers)

    def list(self, folder: str) -> builtins.list[tuple[str, int]]:
        selector = import_arrow().FileSelector(
            self._path(folder), allow_not_found=True, recursive=True
        )
        # File systems differ in whether they keep a leading slash.
        root = self._root.strip("/")
        return [
            (info.path.lstrip("/").removeprefix(root).lstrip("/"), info.size)
            for info in self._system.get_file_info(selector)
            if info.is_file
        ]

    def remove(self, key: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            self._system.delete_file(self._path(key))

    def remove_folder(self, folder: str) -> None:
        try:
            self._system.delete_dir(self._path(folder))
        except OSError:
            # It may be missing. On GCS, Arrow also fails to delete a marker that nobody wrote.
            if self.list(folder):
                raise

    def _path(self, key: str) -> str:
        return posixpath.join(self._root, key) if key else self._root

    def _exists(self, path: str) -> bool:
        return bool(self._system.get_file_info(path).type != import_arrow().FileType.NotFound)

    def _each(self, move: Callable[[str, str], None], transfers: Transfers) -> None:
        # Only the clients of object stores are known to be safe in several threads.
        if len(transfers) == 1 or not self._bucket:
            for file, key in transfers:
                move(file, self._path(key))
            return
        pool = ThreadPoolExecutor(_THREADS)
        try:
            for moved in [pool.submit(move, file, self._path(key)) for file, key in transfers]:
                moved.result()
        finally:
            pool.shutdown(cancel_futures=True)

    def _put(self, file: str, path: str) -> None:
        with open(file.translate(_STRAY_BYTES), "rb") as source:
            try:
                target = self._system.open_output_stream(path, compression=None)
            except OSError:
                if self._bucket:
                    raise
                self._system.create_dir(posixpath.dirname(path), recursive=True)
                target = self._system.open_output_stream(path, compression=None)
            with target:
                self._copy(source, target)

    def _get(self, file: str, path: str) -> None:
        with self._system.open_input_stream(path, compression=None) as source:  # noqa: SIM117
            with open(file.translate(_STRAY_BYTES), "wb") as target:
                self._copy(source, target)

    def _copy_within(self, source: str, target: str) -> None:
        self._raise_if_cancelled()
        try:
            self._system.copy_file(source, target)
        except OSError:  # S3 copies no more than 5 GB in one request
            with (
                self._system.open_input_stream(source, compression=None) as original,
                self._system.open_output_stream(target, compression=None) as copy,
            ):
                self._copy(original, copy)

    def _copy(self, source: Any, target: Any) -> None:
        while chunk := source.read(_CHUNK_BYTES):
            self._raise_if_cancelled()
            target.write(chunk)

    def _raise_if_cancelled(self) -> None:
        if self._is_cancelled:
            raise OSError("the transfer was cancelled")
