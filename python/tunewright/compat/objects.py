"""`put` and `get`."""

from __future__ import annotations

import os
from typing import Any

from tunewright import _pickling


class ObjectRef:
    """A snapshot of an object. The reference holds the pickle, so it works in any process."""

    def __init__(self, pickled: bytes) -> None:
        self._pickled = pickled
        self._id = os.urandom(14).hex()

    def hex(self) -> str:
        """The reference's unique id."""
        return self._id

    def _fingerprint_parts(self) -> list[bytes]:
        """References to equal objects have one fingerprint, whatever their ids."""
        return [self._pickled]

    def __deepcopy__(self, memo: object) -> ObjectRef:
        return self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ObjectRef) and self._id == other._id

    def __hash__(self) -> int:
        return hash(self._id)

    def __repr__(self) -> str:
        return f"ObjectRef({self._id})"


def put(value: Any) -> ObjectRef:
    """Captures an object. The reference may sit in a config or a closure, for `get` in a trial."""
    try:
        return ObjectRef(_pickling.dumps(value))
    except Exception as error:
        raise TypeError(f"put() cannot pickle this {type(value).__name__}: {error}") from error


def get(object_refs: ObjectRef | list[ObjectRef], *, timeout: float | None = None) -> Any:
    """A private copy of what was `put`, or a list of them. It never waits."""
    if isinstance(object_refs, list):
        return [get(each) for each in object_refs]
    if not isinstance(object_refs, ObjectRef):
        raise ValueError(
            f"get() takes what put() gave, or a list of that, not a {type(object_refs).__name__}"
        )
    return _pickling.loads(object_refs._pickled)
