"""Creates the modules and names that `compat.table` lists."""

from __future__ import annotations

import importlib
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from tunewright._lazy import UnsupportedError, submodule
from tunewright.compat import table

_ROOT = "tunewright"


def find_module(name: str) -> ModuleSpec | None:
    """The spec of a module that has no file, given its full name."""
    path = _relative(name)
    if path in table.MODULES or _alternative_to(path):
        return ModuleSpec(name, _Loader(), is_package=True)  # type: ignore[arg-type]
    return None


def added_name(module: str, name: str) -> Any:
    """An old name in one of today's modules. Raises AttributeError if there is none."""
    return _take(module, table.ADDED.get(_relative(module), {}), name)


def added_member(class_name: str, name: str) -> Any:
    """A member of one of today's classes, unbound. Raises AttributeError if it is refused."""
    members = getattr(_load("compat.members"), f"{class_name}Members", object)
    if name in vars(members):
        return vars(members)[name]
    refused = table.REFUSED_MEMBERS
    alternative = refused.get(f"{class_name}.{name}") or refused[class_name]
    raise AttributeError(f"{class_name}.{name} is not supported: {alternative}.")


class _Loader:
    """Makes a module whose names are those of other modules, each loaded on first use."""

    def create_module(self, spec: ModuleSpec) -> None:
        path = _relative(spec.name)
        if alternative := _alternative_to(path):
            message = f"ray.{path} is not supported: {alternative}."
            raise UnsupportedError(message, name=spec.name)

    def exec_module(self, module: ModuleType) -> None:
        row = table.MODULES[_relative(module.__name__)]
        public = [name for home, names in row.items() for name in _public_names(home, names)]

        def get(name: str) -> Any:
            is_submodule = find_module(f"{module.__name__}.{name}") is not None
            found = submodule(module.__name__, name) if is_submodule else None
            return found or _take(module.__name__, row, name)

        vars(module).update(__all__=public, __getattr__=get, __dir__=lambda: public)


def _alternative_to(path: str) -> str | None:
    """None unless the path is refused, by this name or in a module that an old path stands for."""
    if path in table.REFUSED or path in table.MODULES:
        return table.REFUSED.get(path)
    module, _, name = path.rpartition(".")
    homes = (home for home, names in table.MODULES.get(module, {}).items() if names == "*")
    return next(filter(None, (_alternative_to(f"{home}.{name}") for home in homes)), None)


def _relative(name: str) -> str:
    return name.partition(".")[2]


def _load(home: str) -> ModuleType:
    return importlib.import_module(f"{_ROOT}.{home}")


def _public_names(home: str, names: str) -> list[str]:
    if names != "*":
        return [name.partition("=")[0] for name in names.split()]
    module = _load(home)
    return list(getattr(module, "__all__", [name for name in vars(module) if name[0] != "_"]))


def _take(module: str, row: table.Row, name: str) -> Any:
    for home, names in row.items():
        for shown, _, real in (each.partition("=") for each in names.split()):
            if shown == name:
                return getattr(_load(home), real or name)
    for home, names in row.items():
        if names == "*" and not name.startswith("__") and hasattr(_load(home), name):
            return getattr(_load(home), name)
    raise AttributeError(f"module {module!r} has no attribute {name!r}")
