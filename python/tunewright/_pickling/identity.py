"""Recognises a pickled object as one that this process already has.

Stored pickles name `find_or_make`, `fill`, `find_in_module` and `keep`, so those must stay here.
"""

from __future__ import annotations

import contextlib
import importlib
import os
import weakref
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any, NamedTuple

from tunewright._pickling import script
from tunewright._pickling.fingerprint import SCALARS, fingerprint


class Identity(NamedTuple):
    """The ways to recognise an object, in the order in which they are tried."""

    # Of a `def` or `class` in the script. The present definition counts, so a mended one does.
    name: str | None = None
    # What the present definition must agree in. See `signature_of`.
    signature: str | None = None
    # Identifies the very object, in the process that made it and in that process's workers.
    token: str | None = None
    # The script's variables that held the object. One counts only while its content is the same.
    paths: tuple[script.VariablePath, ...] = ()
    fingerprint: str | None = None


_by_token: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()
# Instances of `object` itself allow no weak reference.
_bare_by_token: dict[str, object] = {}
_token_by_id: dict[int, str] = {}
# What `find_or_make` has made and `fill` has yet to complete, by `id`.
_unfilled: dict[int, Any] = {}


def token_of(value: Any) -> str | None:
    """None if the object allows no weak reference."""
    if id(value) not in _token_by_id:
        _register(os.urandom(12).hex(), value)
    return _token_by_id.get(id(value))


def signature_of(definition: Any) -> str:
    """Tells a class from a function, and the functions that one `def` makes in a loop apart."""
    if isinstance(definition, type):
        return "class"
    if not isinstance(definition, FunctionType):
        return type(definition).__name__
    defaults = [*(definition.__defaults__ or ()), *(definition.__kwdefaults__ or {}).values()]
    return ascii([default for default in defaults if type(default) in SCALARS])


def find_or_make(
    fields: tuple[Any, ...], make: Callable[..., Any], arguments: tuple[Any, ...], is_whole: bool
) -> Any:
    """This process's own object with that `Identity`, or else `make(*arguments)`.

    Unless `is_whole`, the pickle goes on to call `fill`.
    """
    identity = Identity(*fields)
    found = _find(identity)
    if found is not None:
        return found
    made = make(*arguments)
    if not is_whole:
        _unfilled[id(made)] = made
    if identity.token is not None:
        _register(identity.token, made)
    for name in (identity.name, *(path[0] for path in identity.paths if len(path) == 1)):
        if name is not None and "." not in name:
            script.adopt(name, made)
    return made


def fill(value: Any, setter_and_state: tuple[Callable[[Any, Any], None], Any]) -> None:
    """Sets the state of an object that was just made. One that was found stays as it is."""
    if _unfilled.pop(id(value), None) is None:
        return
    set_state, state = setter_and_state
    if isinstance(value, FunctionType) and value.__globals__ is script.namespace():
        # Variables that another pickle has brought keep their values.
        variables = state[1]["__globals__"]
        for name in variables.keys() & value.__globals__.keys():
            del variables[name]
    set_state(value, state)


def keep(copy: Any) -> Any:
    """The `make` of an object that is unpickled whole, in case it is not found."""
    return copy


def find_in_module(module: str, name: str, kind: type) -> Any:
    """A module's stateless object, such as a sentinel, or else a new one of its kind."""
    with contextlib.suppress(ImportError):
        found = vars(importlib.import_module(module)).get(name)
        if type(found) is kind:
            return found
    return object.__new__(kind)


def make_class(make: Callable[..., type], bases: tuple[Any, ...], *arguments: Any) -> type:
    """Makes an empty class without the script's `__init_subclass__` hooks.

    The hooks ran in the script, with keywords that are not kept, and their effects are pickled.
    """
    with _without_subclass_hooks(bases):
        return make(*arguments)


@contextlib.contextmanager
def _without_subclass_hooks(bases: tuple[Any, ...]) -> Iterator[None]:
    hooks = {
        ancestor: vars(ancestor)["__init_subclass__"]
        for base in bases
        for ancestor in getattr(base, "__mro__", ())
        if ancestor.__module__ == "__main__" and "__init_subclass__" in vars(ancestor)
    }
    for ancestor in hooks:
        del ancestor.__init_subclass__
    try:
        yield
    finally:
        for ancestor, hook in hooks.items():
            ancestor.__init_subclass__ = hook


def _find(identity: Identity) -> Any:
    if identity.name is not None:
        found = script.find_definition(identity.name)
        is_named_so = getattr(found, "__qualname__", None) == identity.name
        if id(found) in _unfilled or (is_named_so and signature_of(found) == identity.signature):
            return found
    if identity.token is not None:
        found = _by_token.get(identity.token, _bare_by_token.get(identity.token))
        if found is not None:
            return found
    for path in identity.paths:
        found = script.find_variable(path)
        if found is not None and fingerprint(found) == identity.fingerprint:
            return found
    return None


def _register(token: str, value: Any) -> None:
    if type(value) is object:
        _bare_by_token[token] = value
    elif type(value).__weakrefoffset__:
        _by_token[token] = value
        weakref.finalize(value, _token_by_id.pop, id(value), None).atexit = False
    else:
        return
    _token_by_id[id(value)] = token
