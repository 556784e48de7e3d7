"""Reductions for what scripts commonly define and cloudpickle refuses or copies incompletely.

Stored pickles name the functions here that rebuild objects, so those must stay here.
"""

from __future__ import annotations

import contextvars
import enum
import functools
import importlib
import random
import sys
import threading
import weakref
from collections.abc import Callable
from types import ModuleType
from typing import Any

# As `__reduce__` returns it.
Reduction = tuple[Any, ...]

_LRU_CACHE = type(functools.lru_cache(len))
_SINGLE_DISPATCH_CODE = functools.singledispatch(len).__code__  # type: ignore[attr-defined]
_ENUM_OWN_ATTRIBUTES = ("_value_", "_name_", "__objclass__", "_sort_order_", "_inverted_")


def reduce_instance(value: Any) -> Reduction | None:
    """None if the object needs no special treatment."""
    if isinstance(value, ModuleType) and type(value) is not ModuleType:
        return _reduce_module_like(value)
    if isinstance(value, enum.Enum) and type(value).__members__.get(value._name_) is value:
        # By name, since editing the class can renumber `auto()` values.
        return getattr, (type(value), value._name_)
    if isinstance(value, functools.cached_property):  # it holds a lock before Python 3.12
        return type(value), (value.func,), {"attrname": value.attrname}
    if type(value) in (weakref.WeakKeyDictionary, weakref.WeakValueDictionary):
        return type(value), (dict(value),)
    if type(value) is threading.local:
        return threading.local, (), dict(vars(value))
    if type(value) is contextvars.ContextVar:
        return _reduce_context_variable(value)
    return _reduce_global_generator(value)


def reduce_decorated(value: Any) -> Reduction | None:
    """For the results of `lru_cache` and `singledispatch`, and None for anything else."""
    if type(value) is _LRU_CACHE:
        arguments = (value.__wrapped__, value.cache_parameters())
        return make_cached, arguments, dict(vars(value)), None, None, set_attributes
    if getattr(value, "__code__", None) is _SINGLE_DISPATCH_CODE:
        state = dict(value.registry)
        return functools.singledispatch, (value.__wrapped__,), state, None, None, register_all
    return None


def complete_enum(cls: type[enum.Enum], reduction: Reduction) -> Reduction:
    """Adds aliases, combined flags and members' own attributes to cloudpickle's reduction."""
    make, arguments, (attributes, slots), _, _, set_state = reduction
    members = cls.__members__
    values = {name: member._value_ for name, member in members.items()}
    attributes = {name: value for name, value in attributes.items() if name not in members}
    extras = {
        name: {key: value for key, value in vars(member).items() if key not in _ENUM_OWN_ATTRIBUTES}
        for name, member in members.items()
    }
    state = (set_state, (attributes, slots), extras)
    return make, (*arguments[:3], values, *arguments[4:]), state, None, None, fill_enum


def _reduce_module_like(module: ModuleType) -> Reduction | None:
    """For an instance of a subclass of `ModuleType`, such as `torch.backends.cudnn`."""
    name = module.__name__
    parent, _, last = name.rpartition(".")
    if name in sys.modules:
        return importlib.import_module, (name,)
    if parent in sys.modules and vars(sys.modules[parent]).get(last) is module:
        return getattr, (sys.modules[parent], last)
    return None


def _reduce_global_generator(value: Any) -> Reduction | None:
    """`from random import gauss` binds the global generator, of which a trial has its own."""
    if value is random._inst:
        return getattr, (random, "_inst")
    for module, name in (("numpy.random.mtrand", "_rand"), ("torch", "default_generator")):
        if module in sys.modules and vars(sys.modules[module]).get(name) is value:
            return getattr, (sys.modules[module], name)
    return None


def _reduce_context_variable(variable: contextvars.ContextVar[Any]) -> Reduction:
    try:
        options = {"default": contextvars.Context().run(variable.get)}
    except LookupError:
        options = {}
    return make_context_variable, (variable.name, options)


def make_context_variable(name: str, options: dict[str, Any]) -> Any:
    return contextvars.ContextVar(name, **options)


def make_cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def set_attributes(value: Any, attributes: dict[str, Any]) -> None:
    vars(value).update(attributes)


def register_all(dispatcher: Any, registry: dict[type, Callable[..., Any]]) -> None:
    for kind, function in registry.items():
        dispatcher.register(kind, function)


def fill_enum(cls: type[enum.Enum], state: tuple[Any, Any, dict[str, dict[str, Any]]]) -> None:
    set_class_state, class_state, extras = state
    set_class_state(cls, class_state)
    for name, attributes in extras.items():
        vars(cls[name]).update(attributes)
