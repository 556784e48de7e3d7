"""Makes `ray` mean Tunewright, in this process and in its trials.

What is not Tune's stays Ray's own, and Ray is imported when the first such name is used. Until
then, `sys.modules` holds Tunewright's modules under Ray's names. From then on it holds Ray's, which
Ray's code and pickles need, and `compat.importers` gives every other importer Tunewright's.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import importlib.util
import os
import sys
from collections.abc import Callable, Iterator
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import tunewright
from tunewright import _real_ray, _runtime
from tunewright._lazy import UnsupportedError
from tunewright.compat import core, importers, rllib, rllib_registry

# The Ray release whose API is implemented. Libraries check this before they use the API.
RAY_VERSION = "2.54.0"


def alias_ray() -> None:
    """Makes `import ray` give Tunewright from now on, here and in trials, even if Ray is installed.

    Tasks, actors, `ray.util`, Ray Data and RLlib remain those of the installed Ray. Call this
    before anything imports Ray. Calling it again does nothing.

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
    _real_ray.worker_setup = _make_worker_setup()


def is_aliased() -> bool:
    return any(isinstance(finder, _Finder) for finder in sys.meta_path)


def set_up_worker(has_alias: bool, registrations: rllib_registry.Registrations) -> None:
    """Gives a process that will load a trainable the driver's view of Ray. It imports no Ray."""
    if has_alias:
        alias_ray()
    else:
        _runtime.join_ray_on_demand()
    if registrations:
        rllib_registry.adopt_registrations(registrations)


def alias_in_ray_worker() -> None:
    """Sets the alias in a process of Ray's, before it runs any task."""
    del sys.modules["ray"]
    alias_ray()
    alias: Any = importlib.import_module("ray")
    alias._adopt(vars(sys.modules["ray._private.worker"])["ray"])


def _make_worker_setup() -> Callable[[], None]:
    home, name = os.path.dirname(tunewright.__path__[0]), __name__

    # A nested function is pickled by value, so a node without Tunewright still runs tasks.
    def set_alias() -> None:
        if importlib.util.find_spec("tunewright") is None:
            sys.path.append(home)
        if importlib.util.find_spec("tunewright") is not None:
            importlib.import_module(name).alias_in_ray_worker()

    return set_alias


class _Ray(_real_ray.Alias):
    """The module `ray`."""

    def __getattr__(self, name: str) -> Any:
        vars(self)[name] = self._find(name)
        return vars(self)[name]

    def _find(self, name: str) -> Any:
        if _is_rays_module(f"ray.{name}"):
            return importers.import_module(f"ray.{name}")
        try:
            return getattr(tunewright, name)
        except AttributeError:
            if not _defines("ray", name):
                raise
        return getattr(self._load_real(), name)

    def __setattr__(self, name: str, value: Any) -> None:
        # The import system binds each of Ray's subpackages to whatever `sys.modules` calls ray.
        is_rays = self._real is not None and value is sys.modules.get(f"ray.{name}", self)
        vars(self._real if is_rays else self)[name] = value

    def __dir__(self) -> list[str]:
        return dir(tunewright)

    def __reduce__(self) -> tuple[Any, ...]:
        # `import_module` would give Ray itself where Ray's code loads the pickle, as for a task.
        return importlib.import_module("pkgutil").resolve_name, ("ray",)

    def _load_real(self) -> ModuleType:
        with importers.lock:
            if self._real is None:
                with _making_way():
                    self._adopt(None)
        assert self._real is not None
        return self._real

    def _adopt(self, real: ModuleType | None) -> None:
        """Sets the alias beside Ray, which is imported unless it is given."""
        importers.divert(self, {"ray.exceptions": _make_stand_in("ray.exceptions")})
        real = real or __import__("ray")
        vars(self).update(_real=real, __path__=real.__path__, __file__=real.__file__)
        vars(self)["ObjectRef"] = real.ObjectRef  # pickle looks Ray's class up here
        sys.modules["ray"] = self
        _runtime.start_ray_on_demand(real)
        core.adapt(real)
        rllib.accept_our_checkpoints()


@contextlib.contextmanager
def _making_way() -> Iterator[None]:
    """Takes Tunewright's modules out of `sys.modules`, and puts them back if Ray fails to load."""

    def take_out() -> dict[str, ModuleType]:
        names = [name for name in list(sys.modules) if name.partition(".")[0] == "ray"]
        return {name: sys.modules.pop(name) for name in names if not importers.is_sample(name)}

    ours = take_out()
    try:
        yield
    except BaseException:
        importers.stop_diverting()
        take_out()
        sys.modules.update(ours)
        raise


def _is_rays_module(name: str) -> bool:
    is_dunder = name.endswith("__")
    return not (importers.is_tunes(name) or is_dunder) and _real_ray.find(name) is not None


def _defines(module: str, name: str) -> bool:
    """Whether Ray's own module has that name, as far as its code shows.

    Libraries probe every module for attributes, which must not import Ray.
    """
    if name.startswith("__") and name != "__commit__":
        return False
    return name in _top_level_names(module)


@functools.cache
def _top_level_names(module: str) -> frozenset[str]:
    spec: Any = _real_ray.find(module)
    code = spec.loader.get_code(module) if spec and spec.origin else None
    return frozenset(code.co_names if code else ())


def _make_stand_in(name: str) -> ModuleType:
    """A module of Ray's of which Tunewright has a part, so that using that part imports no Ray."""
    own = importlib.import_module(importers.own_name(name))

    def get(attribute: str) -> Any:
        is_loaded = _real_ray.loaded() is not None
        if not is_loaded or name == "ray.exceptions":
            with contextlib.suppress(AttributeError):
                found = getattr(own, attribute)
                if not isinstance(found, ModuleType):
                    return found
        if _defines(name, attribute):
            return getattr(_real_ray.load(name), attribute)
        if _is_rays_module(f"{name}.{attribute}"):
            return importers.import_module(f"{name}.{attribute}")
        return getattr(own, attribute)

    module = ModuleType(name)
    vars(module).update(__getattr__=get, __dir__=lambda: dir(own), __path__=[])
    module.__spec__ = ModuleSpec(name, None, is_package=True)
    return module


class _Finder:
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name.partition(".")[0] != "ray" or importers.is_diverting():
            return None
        if importers.is_sample(name):
            return _real_ray.find(name)
        own = importers.own_name(name)
        if name == "ray" or _is_rays_module(name) or own in sys.modules or _has_module(own):
            return ModuleSpec(name, _Loader(), is_package=True)  # type: ignore[arg-type]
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


def _has_module(own: str) -> bool:
    try:
        return importlib.util.find_spec(own) is not None
    except ModuleNotFoundError:
        return False


class _Loader:
    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        return _Ray("ray") if spec.name == "ray" else None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        if name == "ray":
            vars(module).update(__version__=RAY_VERSION, __all__=tunewright.__all__)
        elif not _is_rays_module(name):
            sys.modules[name] = importlib.import_module(importers.own_name(name))
        else:
            try:
                sys.modules[name] = _make_stand_in(name)
            except (UnsupportedError, ModuleNotFoundError):
                _keep_binding(name, _real_ray.load(name))


def _keep_binding(name: str, module: ModuleType) -> None:
    """Stops the import in progress from binding a module over a function of the same name.

    `ray.util.placement_group` is one.
    """
    package, _, last = name.rpartition(".")
    parent = sys.modules[package]
    if type(parent) is ModuleType and vars(parent).get(last, module) is not module:

        class IgnoresOneBinding(ModuleType):
            def __setattr__(self, name: str, value: Any) -> None:
                ModuleType.__setattr__(self, "__class__", ModuleType)

        parent.__class__ = IgnoresOneBinding
