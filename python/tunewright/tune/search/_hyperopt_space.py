"""Converts between search spaces and Hyperopt's expression graphs."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from tunewright.tune.search import sample
from tunewright.tune.search._foreign import Range, index_of, range_of
from tunewright.tune.search._space import as_domain, has_domains

# By label: a number, or the index of an option.
Assignment = dict[str, Any]

_CASTS = ("float", "int")


def to_graph(part: Any, label: str) -> Any:
    """An expression whose value is the part with its domains drawn. Hyperopt's own are kept."""
    from hyperopt import hp, pyll

    domain = as_domain(part)
    if isinstance(domain, sample.Categorical):
        options = enumerate(domain.categories)
        return hp.choice(label, [to_graph(option, f"{label}[{at}]") for at, option in options])
    if isinstance(domain, (sample.Float, sample.Integer)):
        span = range_of(domain)
        if span.low == span.high:
            return pyll.Literal(span.snap(span.low))
        return pyll.scope.call(span.snap, [_unrounded(span, label)])
    if isinstance(part, Mapping) and (type(part) is dict or _is_searched(part)):
        prefix = f"{label}/" if label else ""
        pairs = [(key, to_graph(item, f"{prefix}{key}")) for key, item in part.items()]
        return pyll.scope.call(dict, [[(pyll.Literal(key), item) for key, item in pairs]])
    if isinstance(part, (list, tuple)) and _is_searched(part):
        items = [to_graph(item, f"{label}/{at}") for at, item in enumerate(part)]
        return pyll.scope.call(list, [items]) if isinstance(part, list) else pyll.as_apply(items)
    return part if isinstance(part, pyll.Apply) else pyll.Literal(part)


def _is_searched(part: Any) -> bool:
    from hyperopt import pyll

    if isinstance(part, pyll.Apply) or has_domains(part):
        return True
    items = part.values() if isinstance(part, dict) else part
    return isinstance(part, (dict, list, tuple)) and any(map(_is_searched, items))


def _unrounded(span: Range, label: str) -> Any:
    from hyperopt import hp

    if isinstance(span.sampler, sample.Normal):
        return hp.normal(label, span.sampler.mean, span.sampler.sd)
    # Half a step beyond each bound gives the outer integers their full share.
    margin = (span.step or 0) / 2 if span.is_integer else 0
    low, high = span.low - margin, span.high + margin
    if span.is_log:
        return hp.loguniform(label, math.log(low), math.log(high))
    if span.step is None:
        return hp.uniform(label, low, high)
    return hp.quniform(label, low, high, span.step)


def locate(node: Any, value: Any) -> Assignment | None:
    """The assignment under which the node gives this (possibly partial) value, or None."""
    if node.name == "literal":
        return {} if index_of(value, [node.obj]) is not None else None
    if node.name == "hyperopt_param":
        return {_label_of(node): value} if isinstance(value, (int, float)) else None
    if node.name == "switch":
        return _locate_option(node, value)
    if (parts := _parts_of(node)) is not None:
        return _locate_parts(parts, value)
    if node.name in _CASTS:
        return locate(node.pos_args[0], value)
    if isinstance(span := getattr(_function_of(node), "__self__", None), Range):
        is_inside = isinstance(value, (int, float)) and span.low <= value <= span.high
        return locate(_argument_of(node), value) if is_inside else None
    raise ValueError(f"a value cannot be traced back through Hyperopt's '{node.name}'")


def locate_config(graph: Any, config: Mapping[Any, Any]) -> Assignment:
    """As `locate`, but raises. A key may also be a label, and constants are not compared."""
    from hyperopt import pyll

    assignment: Assignment = {}
    parts = _parts_of(graph) or {}
    nodes = pyll.dfs(graph)
    labelled = {_label_of(node): node for node in nodes if node.name == "hyperopt_param"}
    labelled |= {_label_of(node.pos_args[0]): node for node in nodes if node.name == "switch"}
    for key, value in config.items():
        node = parts.get(key, labelled.get(key))
        if node is None or not any(each.name == "hyperopt_param" for each in pyll.dfs(node)):
            continue
        found = locate(node, value)
        # Hyperopt's own way to name an option is its index.
        if found is None and node.name == "switch" and value in range(len(node.pos_args) - 1):
            found = {_label_of(node.pos_args[0]): value}
        if found is None:
            raise ValueError(f"the search space cannot give {value!r} for '{key}'")
        assignment |= found
    return assignment


def complete(node: Any, assignment: Assignment, generator: Any = None) -> Assignment:
    """The parameters that are active. Those not assigned are drawn, if there is a generator."""
    from hyperopt.pyll import stochastic

    active: Assignment = {}

    def visit(each: Any) -> None:
        if each.name == "switch":
            selector, *options = each.pos_args
            visit(selector)
            visit(options[int(active[_label_of(selector)])])
        elif each.name != "hyperopt_param":
            for source in each.inputs():
                visit(source)
        elif (label := _label_of(each)) in assignment:
            active[label] = assignment[label]
        elif generator is None:
            raise ValueError(f"there is no value for '{label}'")
        elif label not in active:
            active[label] = stochastic.sample(each.arg["obj"], generator).item()

    visit(node)
    return active


def _label_of(node: Any) -> str:
    while node.name != "hyperopt_param":
        node = node.pos_args[0]
    return str(node.arg["label"].obj)


def _function_of(node: Any) -> Any:
    return getattr(node.pos_args[0], "obj", None) if node.name == "call" else None


def _argument_of(call: Any) -> Any:
    return call.pos_args[1].pos_args[0]


def _parts_of(node: Any) -> dict[Any, Any] | None:
    if _function_of(node) is dict:
        return {pair.pos_args[0].obj: pair.pos_args[1] for pair in _argument_of(node).pos_args}
    if _function_of(node) is list:
        node = _argument_of(node)
    if node.name == "pos_args":
        return dict(enumerate(node.pos_args))
    return dict(node.named_args) if node.name == "dict" else None


def _locate_parts(parts: dict[Any, Any], value: Any) -> Assignment | None:
    if isinstance(value, (list, tuple)) and len(value) == len(parts):
        value = dict(enumerate(value))
    if not isinstance(value, Mapping):
        return None
    assignment: Assignment = {}
    for key, item in value.items():
        if key not in parts or (found := locate(parts[key], item)) is None:
            return None
        assignment |= found
    return assignment


def _locate_option(switch: Any, value: Any) -> Assignment | None:
    selector, *options = switch.pos_args
    constants = [option.obj if option.name == "literal" else option for option in options]
    if (index := index_of(value, constants)) is not None:
        return {_label_of(selector): index}
    for index, option in enumerate(options):
        if (found := locate(option, value)) is not None:
            return {_label_of(selector): index, **found}
    return None
