"""Packages whose names load on first use, so that importing them costs next to nothing."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType


class UnsupportedError(ImportError):
    """A part of Ray that Tunewright refuses. The message names the alternative."""


def lazy_exports(
    package: str, exports: Mapping[str, str]
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """A module's `__getattr__` and `__dir__`.

    `exports` maps a module to the names that it provides, separated by spaces. Submodules are
    attributes too, and so are the old names that `compat.table` adds.
    """
    homes = {name: module for module, names in exports.items() for name in names.split()}
    namespace = vars(sys.modules[package])

    def get(name: str) -> Any:
        if name in homes:
            namespace[name] = getattr(importlib.import_module(homes[name]), name)
        elif not name.isidentifier() or name.startswith("_"):
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        elif "__path__" in namespace and (module := submodule(package, name)):
            return module
        else:
            from tunewright.compat.imports import added_name

            namespace[name] = added_name(package, name)
        return namespace[name]

    return get, lambda: sorted({*namespace, *homes})


def submodule(package: str, name: str) -> ModuleType | None:
    """Imports it as an attribute would: None if there is none, AttributeError if it is refused."""
    try:
        return importlib.import_module(f"{package}.{name}")
    except UnsupportedError as error:
        raise AttributeError(str(error)) from None
    except ModuleNotFoundError as error:
        if error.name != f"{package}.{name}":
            raise
    return None


class OldPathFinder:
    """Comes last on `sys.meta_path`, so the table loads only once a path has no file."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if not name.startswith("tunewright."):
            return None
        from tunewright.compat.imports import find_module

        return find_module(name)
