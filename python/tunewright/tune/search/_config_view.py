"""The argument of a `sample_from` function.

One object answers `config["a"]`, `spec.config.a` and `spec["config"]["a"]`. Values of other
functions are computed on first access.
"""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from tunewright import _engine
from tunewright._mappings import plain_key
from tunewright._objects import accepts


class _Attributes:
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        try:
            return self[name]  # type: ignore[index]
        except KeyError:
            raise AttributeError(f"the config has no '{name}'") from None


class SettledMap(_Attributes, dict[Any, Any]):
    """A part of the config in which every value is known."""


class _SettledOrderedMap(_Attributes, OrderedDict[Any, Any]):
    def __reduce__(self) -> tuple[Any, ...]:
        return OrderedDict, (list(self.items()),)


class _SettledRoot(SettledMap):
    def __missing__(self, key: Any) -> Any:
        if key == "config":
            return self
        raise KeyError(key)


class _LazyMap(_Attributes, Mapping[Any, Any]):
    def __init__(self, config: _engine.PartialConfig, prefix: str, keys: Sequence[Any]) -> None:
        self._config = config
        self._prefix = prefix
        self._keys = keys

    def __getitem__(self, key: Any) -> Any:
        if key in self._keys:
            return _read(self._config, f"{self._prefix}{key}")
        if key == "config" and not self._prefix:
            return self
        raise KeyError(key)

    def __contains__(self, key: object) -> bool:
        return key in self._keys

    def __iter__(self) -> Iterator[Any]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)

    def __repr__(self) -> str:
        return f"<config with keys {list(self._keys)}>"


class _LazyList(Sequence[Any]):
    def __init__(self, config: _engine.PartialConfig, prefix: str, length: int) -> None:
        self._config = config
        self._prefix = prefix
        self._places = range(length)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[place] for place in self._places[index]]
        return _read(self._config, f"{self._prefix}{self._places[index]}")

    def __len__(self) -> int:
        return len(self._places)


def _read(config: _engine.PartialConfig, path: str) -> Any:
    outline = config.outline(path)
    prefix = f"{path}/" if path else ""
    if outline is None:
        return _settled(config.at(path))
    if isinstance(outline, int):
        return _LazyList(config, prefix, outline)
    return _LazyMap(config, prefix, [plain_key(key) for key in outline])


def _settled(value: Any) -> Any:
    if type(value) is dict:
        return SettledMap({key: _settled(item) for key, item in value.items()})
    if type(value) is OrderedDict:
        return _SettledOrderedMap({key: _settled(item) for key, item in value.items()})
    if type(value) in (list, tuple):
        return type(value)(map(_settled, value))
    return value


def view_of(config: _engine.PartialConfig) -> Any:
    """The argument for a `sample_from` function during a search."""
    return _read(config, "")


def call_with_config(function: Callable[..., Any], config: Any) -> Any:
    """Calls a function outside a search, with a config that the caller gave."""
    if not accepts(function, None):
        return function()
    return function(_SettledRoot(_settled(config)) if type(config) is dict else config)
