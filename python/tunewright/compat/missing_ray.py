"""Finds, before the first trial, that a trainable is sure to need a Ray that is not installed."""

from __future__ import annotations

import ast
import contextlib
import inspect
import textwrap
from collections.abc import Iterator
from types import FunctionType
from typing import Any

from tunewright import _real_ray
from tunewright._lazy import UnsupportedError
from tunewright.compat import table

_HOOKS = ("setup", "step")
# What these hold may never run, or its failure may be handled.
_UNCERTAIN = (ast.If, ast.IfExp, ast.BoolOp, ast.Try, ast.Match, ast.Lambda)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def refuse_use_of_ray(trainable: Any) -> None:
    """Reads the trainable's source, and that of the functions of its module that it calls."""
    is_class = isinstance(trainable, type)
    waiting = [getattr(trainable, hook, None) for hook in _HOOKS] if is_class else [trainable]
    seen = set()
    while waiting:
        function = _unwrap(waiting.pop())
        if not isinstance(function, FunctionType) or function in seen:
            continue
        seen.add(function)
        variables, body = function.__globals__, _parse(function)
        if _has_own_ray(function, body):
            continue
        for node in _certain_nodes(body):
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
                called = variables.get(node.func.id)
                waiting += [called] if getattr(called, "__globals__", None) is variables else []
            for path in _ray_paths(node, variables):
                if path in table.RAYS_OWN:
                    message = f"{function.__name__} uses ray.{path}: {table.RAYS_OWN[path]}."
                    raise UnsupportedError(message, name="ray")


def _unwrap(function: Any) -> Any:
    while hasattr(function := inspect.unwrap(function), "func"):
        function = function.func
    return function


def _parse(function: FunctionType) -> list[ast.stmt]:
    """The function's body, or nothing if that is not to be had."""
    try:
        definition = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    except (OSError, SyntaxError):
        return []
    is_own = isinstance(definition, ast.FunctionDef) and definition.name == function.__name__
    return definition.body if is_own else []  # type: ignore[attr-defined]


def _has_own_ray(function: FunctionType, body: list[ast.stmt]) -> bool:
    """Whether `ray` is a variable of the function that holds something else than the module."""
    code = function.__code__
    if "ray" in code.co_freevars and function.__closure__:
        with contextlib.suppress(ValueError):  # the cell is empty
            held = function.__closure__[code.co_freevars.index("ray")].cell_contents
            return not isinstance(held, _real_ray.Alias)
        return True
    nodes = (node for statement in body for node in ast.walk(statement))
    return "ray" in inspect.signature(function).parameters or any(
        isinstance(node, ast.Name) and node.id == "ray" and isinstance(node.ctx, ast.Store)
        for node in nodes
    )


def _certain_nodes(statements: list[ast.stmt]) -> Iterator[ast.AST]:
    """In the order of the source, until a branch could leave."""
    waiting: list[ast.AST] = [*reversed(statements)]
    while waiting:
        node = waiting.pop()
        if isinstance(node, _UNCERTAIN):
            exits = (ast.Return, ast.Raise, ast.Break, ast.Continue)
            if any(isinstance(inner, exits) for inner in ast.walk(node)):
                return
        elif isinstance(node, _DEFINITIONS):
            waiting += node.decorator_list
        elif not (isinstance(node, ast.With) and "suppress" in ast.unparse(node.items[0])):
            yield node
            waiting += reversed(list(ast.iter_child_nodes(node)))


def _ray_paths(node: ast.AST, variables: dict[str, Any]) -> Iterator[str]:
    """The names below `ray` that the node reads or imports, each after its parents."""
    names = []
    if isinstance(node, ast.Import):
        names = [each.name for each in node.names]
    elif isinstance(node, ast.ImportFrom) and not node.level:
        names = [f"{node.module}.{each.name}" for each in node.names]
    elif isinstance(node, ast.Attribute):
        first, _, rest = ast.unparse(node).partition(".")
        is_ray = (
            isinstance(variables[first], _real_ray.Alias) if first in variables else first == "ray"
        )
        names = [f"ray.{rest}"] if is_ray else []
    for first, *parts in (name.split(".") for name in names):
        if first == "ray":
            yield from (".".join(parts[: count + 1]) for count in range(len(parts)))
