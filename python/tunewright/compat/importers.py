"""Chooses by the importer what `import ray...` gives, once Ray itself is in `sys.modules`.

Ray's own modules get Ray's. All others get Tunewright's for Tune, Train and AIR.
"""

from __future__ import annotations

import _thread
import builtins
import importlib
import sys
from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Any

from tunewright import _real_ray

_TUNES = ("tune", "air", "train")
# Ray ships these as sample code. They use the API like any script, and scripts import them.
_SAMPLES = ("ray.tune.examples", "ray.tune.utils.mock_trainable")
_RLLIB_SAMPLES = ("ray.rllib.examples", "ray.rllib.utils.test_utils")

# Held while Ray is imported.
lock = _thread.RLock()

_bootstrap: Any = vars(importlib)["_bootstrap"]
_IMPORT_MODULE = importlib.import_module.__code__
_plain_import: Any = None
_plain_import_by_name: Any = None
# The modules that importers outside Ray get in place of Ray's, besides those of `_TUNES`.
_stand_ins: dict[str, ModuleType] = {}


def own_name(name: str) -> str:
    return "tunewright" + name.removeprefix("ray")


def is_tunes(name: str) -> bool:
    return name.partition(".")[2].partition(".")[0] in _TUNES


def is_sample(name: str) -> bool:
    return name.startswith(_SAMPLES)


def is_diverting() -> bool:
    return bool(_stand_ins)


def divert(alias: ModuleType, stand_ins: Mapping[str, ModuleType]) -> None:
    global _plain_import, _plain_import_by_name
    _stand_ins.update(stand_ins, ray=alias)
    _plain_import, builtins.__import__ = builtins.__import__, _import
    # Replacing `import_module` itself would miss those who have imported it by name.
    _plain_import_by_name, _bootstrap._gcd_import = _bootstrap._gcd_import, _import_by_name


def stop_diverting() -> None:
    if is_diverting():
        _stand_ins.clear()
        builtins.__import__, _bootstrap._gcd_import = _plain_import, _plain_import_by_name


def import_module(name: str) -> ModuleType:
    """The module that a script gets under this name."""
    if not is_diverting():
        return importlib.import_module(name)
    if name in _stand_ins:
        return _stand_ins[name]
    if not is_sample(name) and (
        is_tunes(name) or not (name in sys.modules or _real_ray.find(name))
    ):
        return importlib.import_module(own_name(name))
    with lock:  # another thread may be importing Ray
        pass
    module: ModuleType = _plain_import_by_name(name)
    if is_sample(name):
        package, _, last = name.rpartition(".")
        setattr(import_module(package), last, module)
    return module


def _is_ray(name: str) -> bool:
    return name[:4] in ("ray", "ray.")


def _is_rays_code(variables: Mapping[str, Any] | None) -> bool:
    name = str((variables or {}).get("__name__"))
    return _is_ray(name) and not name.startswith(_SAMPLES + _RLLIB_SAMPLES)


def _import(
    name: str,
    globals: Mapping[str, Any] | None = None,
    locals: Mapping[str, Any] | None = None,
    fromlist: Sequence[str] | None = (),
    level: int = 0,
) -> Any:
    # No statement passes an empty `fromlist`. Pickle does, and then reads `sys.modules`.
    if level or not _is_ray(name) or (fromlist is not None and not fromlist):
        return _plain_import(name, globals, locals, fromlist, level)
    if _is_rays_code(globals or sys._getframe(1).f_globals):
        module = _plain_import(name, globals, locals, None if name == "ray" else fromlist)
        if not isinstance(module, _real_ray.Alias):
            return _import_submodules(module, fromlist) if name == "ray" else module
        return _import_submodules(module._real, fromlist if name == "ray" else None)
    module = import_module(name)
    return _import_submodules(module, fromlist) if fromlist else _stand_ins["ray"]


def _import_submodules(package: Any, fromlist: Sequence[str] | None) -> Any:
    if not fromlist or not hasattr(package, "__path__"):
        return package
    return _bootstrap._handle_fromlist(package, fromlist, _plain_import_by_name)


def _import_by_name(name: str, package: str | None = None, level: int = 0) -> Any:
    caller = sys._getframe(1)
    if caller.f_code is _IMPORT_MODULE and not level and _is_ray(name):
        variables = caller.f_back.f_globals if caller.f_back else None
        if not _is_rays_code(variables):
            return import_module(name)
        if name == "ray":
            return _real_ray.loaded()
    return _plain_import_by_name(name, package, level)
