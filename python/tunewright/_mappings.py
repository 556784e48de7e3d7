"""Lets a mapping of any type be a group of keys in the engine, and come back as that type.

The engine's maps have no type, but their keys may be any object. So a mapping becomes a dict in
which one key is a `TypedKey`, whose text is that of the key that it replaces.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping
from typing import Any

from tunewright import _pickling

# A mapping with more keys is data, such as a vocabulary, and stays one object.
_MAX_KEYS = 256
_SCALARS = (int, float, str, bool, type(None))


class TypedKey:
    """A key that also carries its mapping. Stored pickles name this class."""

    def __init__(self, key: Any, pickled: bytes, original: Any = None) -> None:
        self.key = key
        self.pickled = pickled
        self.original = original

    def __reduce__(self) -> tuple[Any, ...]:
        return TypedKey, (self.key, self.pickled)

    def __str__(self) -> str:
        return str(self.key)


def items_of(value: Any) -> dict[Any, Any] | None:
    """The items of a mapping that is a group of keys, and None for any other object."""
    if type(value) is dict:
        return value
    if not isinstance(value, Mapping):
        return None
    try:
        if isinstance(value, dict) or len(value) <= _MAX_KEYS:
            return {key: value[key] for key in value}
    except Exception:  # such as OmegaConf's missing values
        pass
    return None


def to_group(mapping: Any) -> Any:
    """A dict that `from_group` turns back into the mapping; any other object unchanged."""
    items = items_of(mapping)
    if not items or len(items) > _MAX_KEYS:
        return mapping
    return with_type(items, next(iter(items)), mapping)


def with_type(
    items: dict[Any, Any], carrier: Any, mapping: Any, omit: Callable[[Any], bool] | None = None
) -> dict[Any, Any]:
    """The items, with the type of `mapping` in the key `carrier`. See `dumps` for `omit`."""
    try:
        typed = TypedKey(carrier, _pickling.dumps(mapping, omit=omit), None if omit else mapping)
    except Exception:
        # Its values may still be picklable. If one is not, the error then names that key.
        return items
    return {typed if key is carrier else key: value for key, value in items.items()}


def plain_key(key: Any) -> Any:
    return key.key if isinstance(key, TypedKey) else key


def from_group(group: dict[Any, Any]) -> Any:
    """The mapping with the group's present items. It is a dict if its type cannot hold them."""
    typed = next((key for key in group if isinstance(key, TypedKey)), None)
    if typed is None:
        return group
    items = {plain_key(key): value for key, value in group.items()}
    if typed.original is not None and _is_same(typed.original, items):
        return typed.original
    try:
        return _rebuild(_pickling.loads(typed.pickled), items)
    except Exception as error:
        warnings.warn(
            f"the mapping with the key {typed.key!r} is given as a dict: {error!r}", stacklevel=2
        )
        return items


def _rebuild(mapping: Any, items: dict[Any, Any]) -> Any:
    old = items_of(mapping) or {}
    changes = {k: v for k, v in items.items() if k not in old or not _is_same(old[k], v)}
    # Some dict subclasses keep each item as an attribute too.
    attributes = getattr(mapping, "__dict__", {})
    mirrored = [key for key in changes if key in attributes and attributes[key] is old.get(key)]
    try:
        for key in old.keys() - items.keys():
            del mapping[key]
        for key, value in changes.items():
            mapping[key] = value
        # A value that is computed from another, as OmegaConf's `${lr}` is, must not follow it.
        for key in items.keys() - changes.keys() if changes else ():
            if not _is_same(mapping[key], items[key]):
                mapping[key] = items[key]
    except Exception:  # it is read-only
        content = _pickling.fingerprint(items)
        is_unchanged = content is not None and content == _pickling.fingerprint(old)
        return mapping if is_unchanged else _construct(type(mapping), items)
    attributes.update({key: mapping[key] for key in mirrored})
    return mapping


def _construct(kind: Callable[[dict[Any, Any]], Any], items: dict[Any, Any]) -> Any:
    mapping = kind(items)
    if list(mapping) != list(items):
        raise TypeError(f"{type(mapping).__name__}(items) does not hold the items")
    return mapping


def _is_same(old: Any, new: Any) -> bool:
    """Compares plain data by value, and other objects by identity."""
    if old is new:
        return True
    if type(new) is dict and (items := items_of(old)) is not None:
        return list(items) == list(new) and all(_is_same(items[key], new[key]) for key in new)
    if type(old) is not type(new):
        return False
    if type(old) in (list, tuple):
        return len(old) == len(new) and all(map(_is_same, old, new))
    return type(old) in _SCALARS and old == new
