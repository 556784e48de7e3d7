"""Writes pickles in which the script's objects carry an `Identity`."""

from __future__ import annotations

import copyreg
import enum
import functools
import io
import sys
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import IO, Any

import cloudpickle

from tunewright._pickling import identity, ray_handles, reducers, script
from tunewright._pickling.call import Call
from tunewright._pickling.fingerprint import fingerprint
from tunewright._pickling.identity import Identity
from tunewright._pickling.reducers import Reduction

_SCRIPT_MODULES = ("__main__", "__mp_main__")

# The module and variable of each bare `object()` that was searched for, by token.
_sentinel_homes: dict[str | None, tuple[str, str] | None] = {}


def dumps(
    value: Any, *, is_shared: bool = False, omit: Callable[[Any], bool] | None = None
) -> bytes:
    """Pickles an object.

    Args:
        is_shared: If a variable of the script holds the object, then it loads as that variable's
            value for as long as the two have the same content. Otherwise it loads as a copy.
        omit: Picks the parts that are to load as None.
    """
    file = io.BytesIO()
    pickler = Pickler(file, omit)
    pickler.dump(pickler.share(value) if is_shared else value)
    return file.getvalue()


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: IO[bytes], omit: Callable[[Any], bool] | None = None) -> None:
        super().__init__(file)
        self._omit = omit
        variables = script.namespace()
        attributes = {k: variables[k] for k in ("__package__", "__file__") if k in variables}
        self.globals_ref[id(variables)] = Call(
            script.globals_for_function, {"__name__": "__main__", **attributes}
        )

    def share(self, value: Any) -> Any:
        """What to pickle so that an instance loads as the script's own, if the script holds it."""
        if isinstance(value, (type, FunctionType, ModuleType)):
            return value
        found = self._identify_variable(value)
        if not found.paths:
            return value
        return Call(identity.find_or_make, tuple(found), identity.keep, (value,), True)

    def reducer_override(self, value: Any) -> Any:
        if self._omit is not None and self._omit(value):
            return type(None), ()
        if isinstance(value, (type, FunctionType)):
            return self._reduce_definition(value)
        if type(value) in self.dispatch_table:
            return NotImplemented
        if (reduction := reducers.reduce_instance(value) or ray_handles.reduce(value)) is not None:
            return reduction
        if type(value) is object or getattr(value, "__dict__", None) == {}:
            return self._reduce_if_sentinel(value)
        if hasattr(type(value), "cache_info") or type(value).__module__ == "typing":
            return self._reduce_named_instance(value)
        return NotImplemented

    @functools.cached_property
    def _variables(self) -> dict[int, list[script.VariablePath]]:
        return script.index_variables()

    def _reduce_definition(self, value: Any) -> Any:
        reduction = super().reducer_override(value)
        is_by_value = reduction is not NotImplemented and len(reduction) > 2
        if not is_by_value:
            return reduction
        if isinstance(value, FunctionType):
            return self._with_identity(value, reducers.reduce_decorated(value) or reduction)
        if issubclass(value, enum.Enum):
            reduction = reducers.complete_enum(value, reduction)
        make, arguments, *rest = reduction
        arguments = (make, value.__bases__, *arguments)
        return self._with_identity(value, (identity.make_class, arguments, *rest))

    def _reduce_named_instance(self, value: Any) -> Any:
        """For cached functions and `NewType`s, which `pickle` would look up by name."""
        if _is_importable(value):
            return NotImplemented
        if (reduction := reducers.reduce_decorated(value)) is not None:
            return self._with_identity(value, reduction)
        if type(value).__name__ == "NewType":
            state = (dict(vars(value)), None, None, reducers.set_attributes)
            return self._with_identity(value, (type(value), (value.__name__, object), *state))
        return NotImplemented

    def _reduce_if_sentinel(self, value: Any) -> Any:
        """An object without state is of use only by its identity."""
        kind = type(value)
        if kind is not object and not _is_stateless(value):
            return NotImplemented
        token = identity.token_of(value) if kind is object else None
        if (home := _find_home(value, token)) is not None:
            return identity.find_in_module, (*home, kind)
        found = self._identify_variable(value)._replace(token=token)
        if token is None and not found.paths:
            return NotImplemented
        return identity.find_or_make, (tuple(found), object.__new__, (kind,), True)

    def _with_identity(self, value: Any, reduction: Reduction) -> Reduction:
        make, arguments, state, _, _, set_state = reduction
        name = getattr(value, "__qualname__", "")
        if value.__module__ in _SCRIPT_MODULES and script.find_definition(name) is value:
            found = Identity(name, identity.signature_of(value))
        else:
            found = self._identify_variable(value)
        fields = tuple(found._replace(token=identity.token_of(value)))
        state = (set_state, state)
        return (
            identity.find_or_make,
            (fields, make, arguments, False),
            state,
            None,
            None,
            identity.fill,
        )

    def _identify_variable(self, value: Any) -> Identity:
        paths = self._variables.get(id(value))
        content = fingerprint(value) if paths else None
        return (
            Identity(paths=tuple(paths), fingerprint=content) if paths and content else Identity()
        )


def _is_importable(value: Any) -> bool:
    module = getattr(value, "__module__", None)
    if module in (*_SCRIPT_MODULES, *cloudpickle.list_registry_pickle_by_value()):
        return False
    found = sys.modules.get(module or "")
    for name in getattr(value, "__qualname__", "").split("."):
        found = getattr(found, name, None)
    return found is value


def _is_stateless(value: Any) -> bool:
    kind: Any = type(value)
    # A custom reduction may be costly, so only the script's are tried.
    if kind.__reduce__ is not object.__reduce__ and kind.__module__ not in _SCRIPT_MODULES:
        return False
    reduction = value.__reduce_ex__(2) if kind.__reduce_ex__ is object.__reduce_ex__ else None
    if isinstance(reduction, str):  # the usual way to make a singleton picklable
        return kind.__module__ in _SCRIPT_MODULES
    is_plain = isinstance(reduction, tuple) and reduction[0] is copyreg.__newobj__  # type: ignore[attr-defined]
    return is_plain and reduction[1:] == ((kind,), None, None, None)  # type: ignore[index]


def _find_home(sentinel: Any, token: str | None) -> tuple[str, str] | None:
    """The importable module and the variable that hold a sentinel."""
    if token is None:
        return _search_modules(sentinel, [type(sentinel).__module__])
    if token not in _sentinel_homes:
        _sentinel_homes[token] = _search_modules(sentinel, list(sys.modules))
    return _sentinel_homes[token]


def _search_modules(value: Any, names: list[str]) -> tuple[str, str] | None:
    by_value = (*_SCRIPT_MODULES, *cloudpickle.list_registry_pickle_by_value())
    for name in names:
        module = sys.modules.get(name)
        if type(module) is not ModuleType or name in by_value:
            continue
        # Importing a module that is still starting the run would start it again.
        if not getattr(module.__spec__, "_initializing", False):
            for variable, held in list(vars(module).items()):
                if held is value:
                    return name, variable
    return None
