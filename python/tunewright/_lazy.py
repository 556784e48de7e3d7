"""Packages whose names load on first use, which keeps start-up short.

Tunewright delays importing its own modules only through here. A package that uses it
also imports each name under `TYPE_CHECKING`, where mypy and import-linter see the dependency.
"""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType


_ClassT = TypeVar("_ClassT", bound=type)
_fallback = ""


class UnsupportedError(ImportError):
    """A part of Ray that Tunewright refuses. The message names the alternative."""


def lazy_exports(
    package: str, exports: Mapping[str, str], private: str = ""
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """A module's `__getattr__` and `__dir__`.

    `exports` maps a module to the names that it provides, separated by spaces. Submodules are
    attributes too, and so are the names that `set_fallback` adds. Of those that start with an
    underscore, it is asked only for `private`.
    """
    homes = {name: module for module, names in exports.items() for name in names.split()}
    namespace = vars(sys.modules[package])

    def get(name: str) -> Any:
        if name in homes:
            namespace[name] = getattr(importlib.import_module(homes[name]), name)
        elif not name.isidentifier() or (name.startswith("_") and name not in private.split()):
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        elif "__path__" in namespace and (module := submodule(package, name)):
            return module
        else:
            namespace[name] = importlib.import_module(_fallback).added_name(package, name)
        return namespace[name]

    return get, lambda: sorted({*namespace, *homes})


def added_members(names: str) -> Callable[[_ClassT], _ClassT]:
    """A class decorator for members that the fallback provides, or refuses, on first use."""

    def add(cls: _ClassT) -> _ClassT:
        for name in names.split():
            setattr(cls, name, _AddedMember(cls.__name__, name))
        return cls

    return add


class _AddedMember:
    def __init__(self, class_name: str, name: str) -> None:
        self._class_name = class_name
        self._name = name

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        member = importlib.import_module(_fallback).added_member(self._class_name, self._name)
        return member.__get__(instance, owner) if hasattr(member, "__get__") else member


def submodule(package: str, name: str) -> ModuleType | None:
    """Imports a submodule. Returns None if it is missing; raises AttributeError if refused."""
    try:
        return importlib.import_module(f"{package}.{name}")
    except UnsupportedError as error:
        raise AttributeError(str(error)) from None
    except ModuleNotFoundError as error:
        if error.name != f"{package}.{name}":
            raise
    return None


def set_fallback(module: str) -> None:
    """Sets the module that is imported and consulted when a name or a submodule is missing.

    That module defines `added_name(package, name)`, `added_member(class_name, name)` and
    `find_module(name)`.
    """
    global _fallback
    _fallback = module
    sys.meta_path.append(_FallbackFinder())


class _FallbackFinder:
    """Comes last on `sys.meta_path`, so it sees only the paths that have no file."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if not name.startswith("tunewright.") or name == _fallback:
            return None
        spec: ModuleSpec | None = importlib.import_module(_fallback).find_module(name)
        return spec
