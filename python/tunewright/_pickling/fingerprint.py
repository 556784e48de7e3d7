"""A hash of an object's content that is the same in every process.

A pickle's bytes are not: they vary with the order of sets, the sharing of strings, line numbers and
the addresses of tensors.
"""

from __future__ import annotations

import copyreg
import pickle
import sys
from types import CodeType, FunctionType, ModuleType
from typing import Any

SCALARS = frozenset({int, float, complex, str, bool, type(None), type(...)})

_MAX_PARTS = 50_000


def fingerprint(value: Any, max_bytes: float = 2**24) -> str | None:
    """None if the object is too large to hash quickly, or cannot be pickled.

    Functions and classes that have a name of their own count by that name.
    """
    try:
        return _Hasher(max_bytes).digest(value).hex()
    except Exception:
        return None


class _Hasher:
    def __init__(self, max_bytes: float) -> None:
        self._bytes_left = max_bytes
        self._parts_left = _MAX_PARTS
        self._ancestors: list[int] = []

    def digest(self, value: Any) -> bytes:
        self._spend(0)
        if type(value) in SCALARS:
            return self._hash(ascii(value).encode())
        if type(value) in (bytes, bytearray, memoryview):
            return self._hash(value)
        if id(value) in self._ancestors:
            return self._hash(b"ancestor %d" % self._ancestors.index(id(value)))
        self._ancestors.append(id(value))
        digests = [self.digest(part) for part in self._list_parts(value)]
        self._ancestors.pop()
        if isinstance(value, (set, frozenset)):
            digests.sort()
        return self._hash(type(value).__name__.encode() + b"".join(digests))

    def _hash(self, data: Any) -> bytes:
        import hashlib  # slow

        self._spend(len(data))
        return hashlib.blake2b(data, digest_size=16).digest()

    def _spend(self, size: int) -> None:
        self._parts_left -= 1
        self._bytes_left -= size
        if self._parts_left < 0 or self._bytes_left < 0:
            raise OverflowError

    def _list_parts(self, value: Any) -> Any:
        kind = type(value)
        if kind in (list, tuple, set, frozenset):
            return value
        if kind is dict:
            return (part for item in value.items() for part in item)
        if kind is pickle.PickleBuffer:
            return [value.raw()]
        if kind is CodeType:
            return value.co_code, value.co_consts, value.co_names
        if isinstance(value, ModuleType):
            return [value.__name__]
        if isinstance(value, (type, FunctionType)):
            return _list_definition_parts(value)
        if hasattr(kind, "_fingerprint_parts"):
            return value._fingerprint_parts()
        if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
            if value.nbytes > self._bytes_left:
                raise OverflowError
            data = value.detach().cpu().reshape(-1).view(torch.uint8).numpy().data
            return str(value.dtype), str(value.device), list(value.shape), value.requires_grad, data
        reduce = copyreg.dispatch_table.get(kind)
        reduced: Any = reduce(value) if reduce else value.__reduce_ex__(5)
        if isinstance(reduced, str):
            return [reduced]
        # The fourth and fifth parts iterate over a list's and a dict's items.
        return *reduced[:3], *(list(items or ()) for items in reduced[3:5])


def _list_definition_parts(value: Any) -> list[Any]:
    name = [value.__module__, value.__qualname__]
    if isinstance(value, type):
        if "<locals>" not in value.__qualname__:
            return name
        members = sorted(vars(value).items())
        return name + [
            (key, member)
            for key, member in members
            if type(member) in (*SCALARS, tuple, FunctionType) and key != "__firstlineno__"
        ]
    cells = [cell.cell_contents for cell in value.__closure__ or ()]
    code = value.__code__ if "<" in value.__qualname__ else None
    is_imported = code is None and value.__module__ != "__main__"
    return name if is_imported else [name, code, value.__defaults__, value.__kwdefaults__, cells]
