"""Runs a script or a module as `python` would, with `ray` aliased."""

from __future__ import annotations

import builtins
import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import ModuleType, TracebackType
from typing import Any

from tunewright.compat.alias import alias_ray

# Tells the processes that the script spawns which script that is.
TARGET_VARIABLE = "TUNEWRIGHT_SCRIPT"
_SPAWNED_MAIN = "tunewright.compat.spawned_script"
_USAGE = """\
usage: python -m tunewright SCRIPT [ARG...]
       python -m tunewright -m MODULE [ARG...]

Runs a Ray Tune script unedited: `import ray` gives Tunewright, in the script and in its trials.
Tasks, actors, Ray Data and RLlib remain those of the installed Ray."""


class _MissingTargetError(Exception):
    """There is no such script or module."""


def main(arguments: list[str]) -> int:
    """Returns the exit code, unless the script exits by itself."""
    if arguments[:1] in (["-h"], ["--help"]):
        print(_USAGE)
        return 0
    is_module = arguments[:1] == ["-m"]
    argv = arguments[is_module:]
    if not argv or argv[0].startswith("-"):
        print(_USAGE, file=sys.stderr)
        return 2
    target = argv[0] if is_module else os.path.abspath(argv[0])
    if not is_module and not getattr(sys.flags, "safe_path", False):
        sys.path[0] = os.path.dirname(os.path.realpath(target))
    sys.argv[:] = argv
    os.environ[TARGET_VARIABLE] = target
    script = ModuleType("__main__")
    # Keep the replaced __main__ alive, because its code is still running.
    vars(script).update(__launcher__=sys.modules["__main__"], __builtins__=builtins)
    sys.modules["__main__"] = script
    try:
        run(target, vars(script))
    except _MissingTargetError as error:
        print(f"python -m tunewright: {error}", file=sys.stderr)
        return 2
    except Exception as error:
        frames = _from_script_on(error.__traceback__)
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        return 1
    return 0


def run(target: str, namespace: dict[str, Any]) -> None:
    """`target` is a script's absolute path, or a module's name."""
    alias_ray()
    path, package = (target, "") if os.path.isabs(target) else _locate(target)
    try:
        source = SourceFileLoader("__main__", path).get_data(path)
    except OSError as error:
        raise _MissingTargetError(f"cannot open {path}: {error.strerror}") from None
    # multiprocessing runs the module of this name in a spawned process, where it sets the alias.
    spec = _MainSpec(package)
    namespace.update(__file__=path, __package__=package, __spec__=spec)
    exec(compile(source, path, "exec", dont_inherit=True), namespace)


class _MainSpec(ModuleSpec):
    """Has the script's own package as its parent, which relative imports go by."""

    def __init__(self, package: str | None) -> None:
        super().__init__(_SPAWNED_MAIN, None)
        self._package = package

    @property
    def parent(self) -> str | None:
        return self._package


def _locate(module: str) -> tuple[str, str]:
    try:
        spec = importlib.util.find_spec(module)
    except ModuleNotFoundError:
        spec = None
    if spec is not None and spec.submodule_search_locations is not None:
        return _locate(f"{module}.__main__")
    if spec is None or spec.origin is None:
        raise _MissingTargetError(f"there is no module named {module}")
    return spec.origin, spec.parent or ""


def _from_script_on(frames: TracebackType | None) -> TracebackType | None:
    while frames is not None and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next
    return frames
