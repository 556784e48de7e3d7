"""Reaches Ray itself, whether or not `ray` is aliased. Only `load` imports it."""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

# Called first in each worker process of a Ray that Tunewright starts or joins.
worker_setup: Callable[[], None] | None = None


class Alias(ModuleType):
    """The base of the module that takes Ray's place in `sys.modules`."""

    _real: ModuleType | None = None

    def _load_real(self) -> ModuleType:
        raise NotImplementedError


def find(name: str = "ray") -> ModuleSpec | None:
    """The spec of a module of the installed Ray. Its packages are not imported."""
    package = PathFinder.find_spec("ray")
    # A mere folder of that name, such as Ray's own /tmp/ray, has no origin.
    if package is None or package.origin is None or not package.submodule_search_locations:
        return None
    if name == "ray":
        return package
    folder = os.path.join(package.submodule_search_locations[0], *name.split(".")[1:-1])
    # The last name alone, since the spec of a namespace package would look up its parent.
    spec = PathFinder.find_spec(name.rpartition(".")[2], [folder])
    return spec if spec is None or spec.origin is None else PathFinder.find_spec(name, [folder])


def is_aliased() -> bool:
    """Whether `ray` means Tunewright, and has been imported."""
    return isinstance(sys.modules.get("ray"), Alias)


def loaded() -> Any:
    """Ray, or None if this process has not imported it."""
    module = sys.modules.get("ray")
    return module._real if isinstance(module, Alias) else module


def running() -> Any:
    """Ray, or None if this process is not connected to an instance of it."""
    ray = loaded()
    return ray if hasattr(ray, "is_initialized") and ray.is_initialized() else None


def load(name: str = "ray") -> Any:
    """Imports a module of Ray's own."""
    ray: Any = importlib.import_module("ray")
    if isinstance(ray, Alias):
        ray = ray._load_real()
    if name == "ray":
        return ray
    __import__(name)  # in this form, the alias leaves the import to Ray
    return sys.modules[name]


def when_imported(name: str, adapt: Callable[[Any], None]) -> None:
    """Calls `adapt` with a module of Ray's own, now or as soon as that has been imported."""
    if loaded() is not None and name in sys.modules:
        adapt(loaded() if name == "ray" else sys.modules[name])
        return
    if _watcher not in sys.meta_path:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), _watcher)
    _watcher.adapters.setdefault(name, []).append(adapt)


class _Watcher:
    def __init__(self) -> None:
        self.adapters: dict[str, list[Callable[[Any], None]]] = {}

    def find_spec(self, name: str, path: Any = None, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in self.adapters else None
        if spec is None or spec.loader is None:
            return None
        loader: Any = spec.loader
        execute = loader.exec_module

        def execute_and_adapt(module: ModuleType) -> None:
            execute(module)
            for adapt in self.adapters.pop(name, ()):
                adapt(module)

        loader.exec_module = execute_and_adapt
        return spec


_watcher = _Watcher()
