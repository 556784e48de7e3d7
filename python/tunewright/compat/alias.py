"""Makes `ray` mean Tunewright, in this process and in its trials."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

import tunewright

# The Ray release whose API is implemented. Libraries check this before they use the API.
RAY_VERSION = "2.54.0"
# Ray ships these as sample code. They use the API like any script, and scripts import them.
_SAMPLES = ("ray.tune.examples", "ray.tune.utils.mock_trainable")


def alias_ray() -> None:
    """Makes `import ray` give Tunewright from now on, here and in trials, even if Ray is installed.

    Call it before anything imports Ray. Calling it again does nothing.

    Raises:
        RuntimeError: Ray itself has been imported already.
    """
    if is_aliased():
        return
    if sys.modules.get("ray") is not None:
        raise RuntimeError(
            "alias_ray() came too late: Ray itself is already imported. Call it before any other "
            "import, or run the script with `python -m tunewright script.py`."
        )
    sys.modules.pop("ray", None)
    sys.meta_path.insert(0, _Finder())


def is_aliased() -> bool:
    return any(isinstance(finder, _Finder) for finder in sys.meta_path)


class _Finder:
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name.partition(".")[0] != "ray":
            return None
        if name.startswith(_SAMPLES):
            return _find_sample(name)
        own = "tunewright" + name.removeprefix("ray")
        if own in sys.modules or importlib.util.find_spec(own) is not None:
            return ModuleSpec(name, _Loader(own), is_package=True)  # type: ignore[arg-type]
        return None

    def find_distributions(self, context: Any = None) -> Iterator[Any]:
        """Some libraries ask the package metadata for Ray, and install it if it is missing."""
        if str(getattr(context, "name", "")).lower() == "ray":
            from importlib.metadata import PathDistribution

            class Distribution(PathDistribution):
                def read_text(self, filename: str | os.PathLike[str]) -> str | None:
                    return (
                        f"Name: ray\nVersion: {RAY_VERSION}\n" if filename == "METADATA" else None
                    )

            import pathlib

            yield Distribution(pathlib.Path(tunewright.__path__[0]))


class _Loader:
    def __init__(self, own_name: str) -> None:
        self._own_name = own_name

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        own = importlib.import_module(self._own_name)
        if own is not tunewright:
            sys.modules[module.__name__] = own
            return
        # Only `ray` itself is a separate module object, because it needs Ray's version number.
        vars(module).update(
            __version__=RAY_VERSION,
            __all__=own.__all__,
            __getattr__=lambda name: getattr(own, name),
            __dir__=lambda: dir(own),
        )


def _find_sample(name: str) -> ModuleSpec | None:
    installed = PathFinder.find_spec("ray")
    if installed is None or not installed.submodule_search_locations:
        return None
    folder = os.path.join(installed.submodule_search_locations[0], *name.split(".")[1:-1])
    return PathFinder.find_spec(name, [folder])
