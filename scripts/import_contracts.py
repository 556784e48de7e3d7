"""The rules for imports that import-linter has no contract type for. See pyproject.toml."""

import ast
import graphlib
import re
from collections.abc import Iterator
from pathlib import Path

import tomllib
from grimp import ImportGraph
from importlinter import Contract, ContractCheck, output

SOURCES = Path(__file__).parents[1] / "python"


class _Rule(Contract):
    def violations(self, graph: ImportGraph) -> Iterator[str]:
        raise NotImplementedError

    def check(self, graph: ImportGraph, verbose: bool) -> ContractCheck:
        found = sorted(set(self.violations(graph)))
        return ContractCheck(kept=not found, metadata={"violations": found})

    def render_broken_contract(self, check: ContractCheck) -> None:
        for violation in check.metadata["violations"]:
            output.print_error(violation)


class NoCycles(_Rule):
    """No module imports itself through others. A lazy package imports nothing as it loads."""

    def violations(self, graph: ImportGraph) -> Iterator[str]:
        lazy = {module for module, _, tree in _modules() if _lazy_modules(module, tree)}
        edges = {
            module: graph.find_modules_directly_imported_by(module)
            for module in graph.modules - lazy
        }
        try:
            graphlib.TopologicalSorter(edges).prepare()
        except graphlib.CycleError as error:
            yield " -> ".join(reversed(error.args[1]))


class VisibleImports(_Rule):
    """No function imports one of our modules, and lazy packages declare what they load."""

    def violations(self, graph: ImportGraph) -> Iterator[str]:
        for module, path, tree in _modules():
            for function in ast.walk(tree):
                if isinstance(function, (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)):
                    for node in filter(_imports_own_module, ast.walk(function)):
                        yield f"{path}:{node.lineno}: import this at the top of the module"
            declared = graph.find_modules_directly_imported_by(module)
            for target in _lazy_modules(module, tree) - declared:
                yield f"{path}: also import {target} under TYPE_CHECKING"


class Exhaustive(_Rule):
    """Every module is in a layer of the first contract, which names modules at any depth."""

    def violations(self, graph: ImportGraph) -> Iterator[str]:
        settings = tomllib.loads((SOURCES.parent / "pyproject.toml").read_text())
        layers = settings["tool"]["importlinter"]["contracts"][0]["layers"]
        named = tuple(f"tunewright.{name}." for name in re.findall(r"[\w.]+", " ".join(layers)))
        for module in graph.modules:
            if not f"{module}.".startswith(named) and not graph.find_children(module):
                yield f"{module} is in no layer"


def _modules() -> Iterator[tuple[str, Path, ast.Module]]:
    for path in (SOURCES / "tunewright").rglob("*.py"):
        name = ".".join(path.relative_to(SOURCES).with_suffix("").parts)
        yield name.removesuffix(".__init__"), path, ast.parse(path.read_text())


def _imports_own_module(node: ast.AST) -> bool:
    if isinstance(node, ast.ImportFrom) and node.level:
        return True
    is_call = isinstance(node, ast.Call) and ast.unparse(node.func).endswith(
        ("import_module", "__import__")
    )
    is_import = is_call or isinstance(node, (ast.Import, ast.ImportFrom))
    return is_import and bool(re.search(r"\btunewright\b|__package__", ast.unparse(node)))


def _lazy_modules(module: str, tree: ast.Module) -> set[str]:
    return {
        ast.unparse(key).removeprefix("f").strip("'").replace("{__name__}", module)
        for call in ast.walk(tree)
        if isinstance(call, ast.Call) and ast.unparse(call.func) == "lazy_exports"
        for key in call.args[1].keys
    }
