"""The dicts in which an analysis gives something for each trial."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from tunewright.tune.experiment.trial import Trial

_T = TypeVar("_T")


class _ByTrial(dict[str, _T]):
    """A dict whose entries can be looked up by either trial id or trial directory."""

    def __init__(self, entries: Iterable[tuple[Trial, _T]] = (), by_path: bool = False) -> None:
        super().__init__()
        self._ids: dict[object, str] = {}
        for trial, value in entries:
            key, other = (trial.path, trial.trial_id) if by_path else (trial.trial_id, trial.path)
            self[key] = value
            self._ids[other] = key

    def __missing__(self, key: str) -> _T:
        return self[self._ids[key]]

    def __contains__(self, key: object) -> bool:
        return super().__contains__(self._ids.get(key, key))

    def get(self, key: str, default: Any = None, /) -> Any:
        return self[key] if key in self else default  # noqa: SIM401


class _LazyByTrial(_ByTrial[Any]):
    """Holds each trial in place of its value, until that is first used."""

    def __init__(
        self, trials: Iterable[Trial], read: Callable[[Trial], Any], by_path: bool
    ) -> None:
        super().__init__(((trial, trial) for trial in trials), by_path)
        self._read = read

    def __getitem__(self, key: str) -> Any:
        value = super().__getitem__(key)
        if isinstance(value, Trial):
            value = self[key] = self._read(value)
        return value

    def __iter__(self) -> Iterator[str]:
        # With this overridden, `dict()`, `**`, `|` and `copy` go through `__getitem__`.
        return super().__iter__()

    def __eq__(self, other: object) -> bool:
        return dict(self) == other

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __repr__(self) -> str:
        return repr(dict(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return _ByTrial, (), {"_ids": self._ids}, None, iter(self.items())

    def popitem(self) -> tuple[str, Any]:
        key, value = super().popitem()
        return key, self._read(value) if isinstance(value, Trial) else value

    def pop(self, key: str, /, *default: Any) -> Any:
        value = super().pop(key, *default)
        return self._read(value) if isinstance(value, Trial) else value

    def setdefault(self, key: str, default: Any = None, /) -> Any:
        return self[key] if key in self else super().setdefault(key, default)

    def values(self) -> Any:
        self._read_all()
        return super().values()

    def items(self) -> Any:
        self._read_all()
        return super().items()

    def _read_all(self) -> None:
        self.update({key: self[key] for key in self})
