"""Pickles the trainable for its workers, once, into a file in memory."""

from __future__ import annotations

import contextlib
import functools
import marshal
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import IO, Any

import cloudpickle

from tunewright import _engine

_MAX_SEARCH_DEPTH = 12
_PACKAGE_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Records the script's own functions and classes, which are pickled by value."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self.definitions: dict[str, Any] = {}

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):
            # cloudpickle would drop the file's name, which tracebacks and `inspect` need.
            return marshal.loads, (marshal.dumps(value),)
        if isinstance(value, (type, FunctionType)) and value.__module__ == "__main__":
            name = value.__qualname__
            if vars(sys.modules["__main__"]).get(name) is value:
                self.definitions[name] = value
        return super().reducer_override(value)


def ship(trainable: Any, name: str, before_load: Callable[[], None] | None) -> IO[bytes]:
    """The file that `loading` reads. Raises TypeError, naming what cannot be pickled."""
    modules = list_own_modules()
    with contextlib.ExitStack() as on_error, _by_value_if_importing(modules):
        file = on_error.enter_context(open(_engine.make_memory_file(), "wb"))
        pickle.dump({name: path for name, (_, path) in modules.items()}, file)
        pickle.dump(before_load, file)
        pickler = _Pickler(file)
        try:
            # Pickling the trainable fills `definitions` before the pickler reaches that dict.
            pickler.dump((trainable, pickler.definitions))
        except Exception as error:
            raise TypeError(_explain(trainable, name, error)) from error
        file.flush()
        on_error.pop_all()
    return file


def list_own_modules() -> dict[str, tuple[ModuleType, str]]:
    """The loaded modules that are not part of the installation, with their source files."""
    installed = (os.path.dirname(os.__file__) + os.sep, os.path.join(sys.prefix, "lib", ""))
    found = {}
    for name, module in list(sys.modules.items()):
        # getattr would trigger the import of lazily loaded modules.
        path = vars(module).get("__file__") if type(module) is ModuleType else None
        is_own = isinstance(path, str) and path.endswith(".py") and not path.startswith(installed)
        is_own = is_own and not str(path).startswith(_PACKAGE_FOLDER)
        if is_own and name.partition(".")[0] not in ("__main__", "__mp_main__"):
            found[name] = (module, os.path.abspath(str(path)))
    return found


@contextlib.contextmanager
def _by_value_if_importing(modules: dict[str, tuple[ModuleType, str]]) -> Iterator[None]:
    """Pickles half-imported modules by value, or importing them would start the run again."""
    registered = cloudpickle.list_registry_pickle_by_value()
    with contextlib.ExitStack() as stack:
        for name, (module, _) in modules.items():
            is_importing = getattr(module.__spec__, "_initializing", False)
            if is_importing and name == module.__name__ and name not in registered:
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        yield


def _explain(trainable: Any, name: str, error: Exception) -> str:
    names, culprit = _find_culprit(trainable)
    kind = type(culprit)
    kind_name = f"{kind.__module__}.{kind.__qualname__}".removeprefix("builtins.")
    what = f"it uses {' -> '.join(names)}, a {kind_name}" if names else f"it is a {kind_name}"
    return (
        f"The trainable {name} cannot be pickled: {what} ({error}). "
        "Create that object inside the trainable instead."
    )


def _find_culprit(value: Any) -> tuple[list[str], Any]:
    """The innermost part that cannot be pickled, and the names that lead to it."""
    names: list[str] = []
    path = [value]
    while len(names) < _MAX_SEARCH_DEPTH:
        for name, part in _list_parts(path[-1]):
            if not _can_pickle(part, ignoring=path):
                names.append(name)
                path.append(part)
                break
        else:
            break
    return [name for name in names if name], path[-1]


def _list_parts(value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, FunctionType):
        yield from ((repr(name), part) for name, part in _list_variables(value))
    elif isinstance(value, (MethodType, classmethod, staticmethod)):
        yield from (("", value.__func__), ("'self'", getattr(value, "__self__", None)))
    elif isinstance(value, functools.partial):
        yield from (("", value.func), ("", value.keywords), ("its arguments", value.args))
    elif isinstance(value, dict):
        yield from ((repr(key), part) for key, part in value.items())
    elif isinstance(value, (list, tuple, set, frozenset)):
        yield from ((f"item {index}", part) for index, part in enumerate(value))
    else:
        for name, part in getattr(value, "__dict__", {}).items():
            if name not in ("__dict__", "__weakref__", "_abc_impl"):
                yield ("" if name == "__wrapped__" else repr(name)), part
        classes = value.__bases__ if isinstance(value, type) else (type(value),)
        yield from (("", cls) for cls in classes)


def _list_variables(function: FunctionType) -> Iterator[tuple[str, Any]]:
    code = function.__code__
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # not assigned yet
            yield name, cell.cell_contents
    yield from zip(
        reversed(code.co_varnames[: code.co_argcount]),
        reversed(function.__defaults__ or ()),
        strict=False,
    )
    yield from (function.__kwdefaults__ or {}).items()
    for name in _list_names(code):
        if name in function.__globals__:
            yield name, function.__globals__[name]


def _list_names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _list_names(constant)


def _can_pickle(value: Any, ignoring: list[Any]) -> bool:
    """`ignoring` lists the value's parents, so that references back to them are skipped."""
    ignored = set(map(id, ignoring))

    class Prober(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, part: Any) -> str | None:
            return "" if id(part) in ignored else None

    try:
        with open(os.devnull, "wb") as nowhere:
            Prober(nowhere).dump(value)
    except Exception:
        return False
    return True
