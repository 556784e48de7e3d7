"""Finds what an import did that must not be done ahead of a trial, or for several trials."""

from __future__ import annotations

import contextlib
import os
import random
import sys
import tempfile
from collections.abc import Iterator
from typing import Any

from tunewright import _engine, _real_ray
from tunewright._worker.preloading import known, modules, surroundings


class SideEffects:
    """Is made before an import, in an empty working directory."""

    def __init__(self) -> None:
        self._streams = _engine.count_open_streams()
        self._makes_files = False
        self._had_ray = _real_ray.loaded() is not None
        self._generators = _read_generators()
        self._log_handlers = _list_log_handlers()
        self._variables = {name: modules.variables_of(name).copy() for name in list(sys.modules)}

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        module: Any = tempfile
        draw_names = module._get_candidate_names  # for each temporary file or folder

        def note() -> object:
            library = modules.find_calling_library(sys._getframe(1))
            self._makes_files |= library not in known.KEEP_HARMLESS_VALUES
            return draw_names()

        module._get_candidate_names = note
        yield
        module._get_candidate_names = draw_names

    def describe(self, loaded: list[str]) -> str | None:
        """The first one found, as "leaves 2 threads running". `loaded` are the new modules."""
        if hazard := _engine.find_fork_hazard():
            return hazard
        if _engine.count_open_streams() > self._streams:
            return "opens a pipe or socket"
        # From then on, `ray.put` starts Ray.
        if _real_ray.is_aliased() and _real_ray.loaded() is not None and not self._had_ray:
            return "loads Ray itself beside the alias"
        if self._makes_files:
            return "makes a temporary file or folder"
        if os.listdir():
            return "writes to or changes the working directory"
        states = _read_generators()
        used = [name for name, state in self._generators.items() if states[name] != state]
        # What is drawn from a generator without a seed changes nothing that could be repeated.
        if used and (used != ["random"] or surroundings.is_random_seeded()):
            return f"uses or seeds the global generator of {used[-1]}"
        if _list_log_handlers() != self._log_handlers:
            return "adds a handler to the root logger"
        if patched := self._find_patch({modules.package_of(name) for name in loaded}):
            return f"replaces {patched}"
        return None

    def has_drawn(self) -> bool:
        return bool(random.getstate() != self._generators["random"])

    def _find_patch(self, own_packages: set[str]) -> str | None:
        """A trial that does not make the import must still have the original."""
        for name, before in self._variables.items():
            if modules.package_of(name) in own_packages - sys.stdlib_module_names or "._" in name:
                continue
            now = modules.variables_of(name)
            for key, value in before.items():
                if now.get(key, value) is not value and callable(value) and key[:1] != "_":
                    author = getattr(now[key], "__globals__", {}).get("__name__", "")
                    if modules.package_of(author) not in known.PATCH_HARMLESSLY:
                        return f"{name}.{key}"
        return None


def _read_generators() -> dict[str, Any]:
    states: dict[str, Any] = {"random": random.getstate()}
    if numpy := sys.modules.get("numpy.random"):
        _, words, *rest = numpy.get_state()
        states["numpy"] = (words.tobytes(), rest)
    if generator := modules.variables_of("torch").get("default_generator"):
        states["torch"] = generator.get_state().tolist()
    return states


def _list_log_handlers() -> list[object]:
    return list(logging.root.handlers) if (logging := sys.modules.get("logging")) else []
