"""Pickles the trainable for its workers, once, into a file in memory."""

from __future__ import annotations

import contextlib
import dis
import marshal
import os
import pickle
import sys
import traceback
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import IO, Any

import cloudpickle

from tunewright import _engine, _pickling
from tunewright._pickling import script
from tunewright._worker import code_edits, generators, unpicklable

_LOOK_UP_FUNCTIONS = frozenset({"globals", "eval"})
_PACKAGE_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep


class _TrainablePickler(_pickling.Pickler):
    """Also notes the random generators that it copies, and look-ups of globals by name."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self.generators: list[Any] = []
        self.looks_up_globals = False
        self._generator_types = generators.list_types()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):
            # cloudpickle would drop the file's name, which tracebacks and `inspect` need.
            return marshal.loads, (marshal.dumps(value),)
        reduction = super().reducer_override(value)
        if isinstance(value, self._generator_types) and reduction is NotImplemented:
            self.generators.append(value)
        elif isinstance(value, FunctionType) and value.__globals__ is script.namespace():
            self.looks_up_globals |= _looks_up_globals(value.__code__)
        return reduction


class _Later:
    """Is pickled as the list that a function gives at the time when the pickler gets to it."""

    def __init__(self, make: Callable[[], list[Any]]) -> None:
        self._make = make

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (self._make(),)


def ship(trainable: Any, name: str, before_load: Callable[[], None] | None) -> IO[bytes]:
    """The file that `loading` reads. Raises TypeError, naming what cannot be pickled."""
    modules = list_own_modules()
    files = {name: path for name, (_, path) in modules.items()}
    with contextlib.ExitStack() as on_error, _by_value_if_importing(modules):
        file = on_error.enter_context(_open_shipment())
        pickle.dump((files, code_edits.take_snapshot(files.values())), file)
        pickle.dump(before_load, file)
        pickler = _TrainablePickler(file)
        definitions = _Later(lambda: _list_definitions() if pickler.looks_up_globals else [])
        unseeded = _Later(lambda: _list_unseeded(pickler.generators))
        try:
            pickler.dump((trainable, definitions, unseeded))
        except Exception as error:
            raise TypeError(unpicklable.explain(trainable, name, error)) from error
        file.flush()
        on_error.pop_all()
    return file


def _open_shipment() -> IO[bytes]:
    if _engine.OS_LAYER == "linux":
        return open(_engine.make_memory_file(), "wb")
    import tempfile  # slow to import, and Linux does without

    return tempfile.NamedTemporaryFile(prefix="tunewright-trainable-")


def _looks_up_globals(code: CodeType) -> bool:
    """As `globals()[name]`, `eval(name)` and `getattr(sys.modules[__name__], name)` do."""
    names = set(code.co_names)
    if names >= {"modules", "__name__"} or (
        names & _LOOK_UP_FUNCTIONS
        and any(
            step.opname == "LOAD_GLOBAL" and step.argval in _LOOK_UP_FUNCTIONS
            for step in dis.get_instructions(code)
        )
    ):
        return True
    return any(_looks_up_globals(each) for each in code.co_consts if isinstance(each, CodeType))


def _list_definitions() -> list[Any]:
    """What unpickles as the script's modules, functions and classes, put into `__main__`."""
    return [
        _pickling.Call(script.adopt, name, value)
        for name, value in list(script.namespace().items())
        if not name.startswith("__")
        and (
            isinstance(value, (type, FunctionType, ModuleType))
            or hasattr(type(value), "cache_info")
        )
        and unpicklable.can_pickle(value, ignoring=[])
    ]


def _list_unseeded(copied: list[Any]) -> list[Any]:
    return [each for each in copied if generators.is_unseeded(each, _is_unknown_to_script)]


def _is_unknown_to_script(seed: int) -> bool:
    """A long seed is taken for the system's, unless the script holds, spells or was given it."""
    variables = script.namespace()
    known = {value for value in variables.values() if type(value) is int}
    for frame, _ in traceback.walk_stack(None):
        known.update(generators.list_integers(frame.f_code))
        if frame.f_globals is variables and frame.f_code.co_name != "<module>":
            known.update(value for value in frame.f_locals.values() if type(value) is int)
    cells = variables.get("In")  # a notebook's sources
    texts = [*sys.argv, *(cells if isinstance(cells, list) else ())]
    return seed not in known and not any(
        spelling in str(text).lower() for text in texts for spelling in (f"{seed}", f"{seed:x}")
    )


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
