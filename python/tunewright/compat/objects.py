"""`put` and `get`, which need no Ray until the script has used Ray's own names."""

from __future__ import annotations

import os
from types import GenericAlias
from typing import Any

from tunewright import _pickling, _real_ray


class _EitherRef(type):
    def __instancecheck__(cls, value: Any) -> bool:
        rays = getattr(_real_ray.loaded(), "ObjectRef", ())
        return super().__instancecheck__(value) or isinstance(value, rays)


class ObjectRef(metaclass=_EitherRef):
    """A snapshot of an object. The reference holds the pickle, so it works in any process.

    To `isinstance`, this class and Ray's own are the same.
    """

    __class_getitem__ = classmethod(GenericAlias)  # type: ignore[var-annotated]

    def __init__(self, pickled: bytes) -> None:
        self._pickled = pickled
        self._id = os.urandom(14).hex()

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        ray = _real_ray.loaded() if _real_ray.is_aliased() else None
        return ray.ObjectRef if ray else ObjectRef

    def __reduce__(self) -> tuple[Any, ...]:
        return ObjectRef, (self._pickled,), {"_id": self._id}

    def hex(self) -> str:
        """The reference's unique id."""
        return self._id

    def _fingerprint_parts(self) -> list[bytes]:
        """References to equal objects have one fingerprint, whatever their ids."""
        return [self._pickled]

    def __deepcopy__(self, memo: object) -> ObjectRef:
        return self

    def __eq__(self, other: object) -> bool:
        return type(other) is ObjectRef and self._id == other._id

    def __hash__(self) -> int:
        return hash(self._id)

    def __repr__(self) -> str:
        return f"ObjectRef({self._id})"


def put(value: Any, **options: Any) -> Any:
    """Captures an object. The reference may sit in a config or a closure, for `get` in a trial."""
    if options or (_real_ray.is_aliased() and _real_ray.loaded()):
        return _real_ray.load().put(value, **options)
    try:
        return ObjectRef(_pickling.dumps(value))
    except Exception as error:
        raise TypeError(f"put() cannot pickle this {type(value).__name__}: {error}") from error


def get(object_refs: Any, *, timeout: float | None = None, **options: Any) -> Any:
    """A private copy of what was `put`, or a list of them. Ray's own references go to Ray."""
    if type(object_refs) is ObjectRef:
        return _pickling.loads(object_refs._pickled)
    ray = _real_ray.loaded()
    if isinstance(object_refs, list):
        others = [each for each in object_refs if type(each) is not ObjectRef]
        fetched = (
            ray.get(others, timeout=timeout, **options) if ray and others else map(get, others)
        )
        values = iter(fetched)
        return [get(each) if type(each) is ObjectRef else next(values) for each in object_refs]
    if ray is None:
        raise ValueError(
            f"get() takes what put() gave, or a list of that, not a {type(object_refs).__name__}"
        )
    return ray.get(object_refs, timeout=timeout, **options)
