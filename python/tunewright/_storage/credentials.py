"""Keeps credentials out of messages and pickles."""

from __future__ import annotations

import io
import pickle
import re
import sys
from typing import Any

import cloudpickle

_SECRET_NAME = re.compile(
    r"secret|passw|passphrase|token|credential|connection_string|auth|cookie|^sig$|key(_id)?$", re.I
)
_URI = re.compile(r"(?P<scheme>[^/]*://)(?P<user>[^@?]*:[^@?]*@)?(?P<path>[^?]*)\??(?P<query>.*)")
_FILE_SYSTEMS = (("pyarrow.fs", "FileSystem"), ("fsspec", "AbstractFileSystem"))


def split_uri(uri: str) -> tuple[str, str]:
    """The URI up to its query, and the query with its "?"."""
    base, mark, query = uri.partition("?")
    return base, mark + query


def public_uri(uri: str) -> str:
    """The URI without a user's password, and without the options that hold secrets."""
    parts = _URI.fullmatch(uri)
    if parts is None:
        return uri
    options = [
        option
        for option in parts["query"].split("&")
        if option and not _SECRET_NAME.search(option.partition("=")[0])
    ]
    return parts["scheme"] + parts["path"] + ("?" + "&".join(options) if options else "")


def pickle_without_secrets(value: Any) -> bytes:
    """Pickles the value, leaving out the credentials of any file system in it."""
    kinds = tuple(getattr(sys.modules[at], name) for at, name in _FILE_SYSTEMS if at in sys.modules)

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, obj: Any) -> Any:
            if not isinstance(obj, kinds):
                return super().reducer_override(obj)
            build, *rest = obj.__reduce_ex__(pickle.DEFAULT_PROTOCOL)
            return (build, *map(_without_secrets, rest))

    stream = io.BytesIO()
    Pickler(stream).dump(value)
    return stream.getvalue()


def _without_secrets(value: Any) -> Any:
    if type(value) is dict:
        # Arrow rejects proxy options with missing fields, so they are dropped as a whole.
        return {
            name: _without_secrets(item)
            for name, item in value.items()
            if not _SECRET_NAME.search(str(name)) and name != "proxy_options"
        }
    if type(value) in (tuple, list):
        return type(value)(map(_without_secrets, value))
    return public_uri(value) if type(value) is str else value
