"""Applies the user's naming and resource functions to each new trial."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from tunewright import _engine
from tunewright._driver.trials import TrialRegistry
from tunewright.tune._configs import TuneConfig

_LONGEST_DIRECTORY = 240  # bytes; leaves room for a suffix within a file system's 255


def longest_directory() -> int:
    return int(os.environ.get("TUNE_MAX_LEN_IDENTIFIER") or 130)


class TrialCustomizer:
    """The engine's `Hooks.plan`: takes a new trial's record and returns it changed."""

    def __init__(
        self,
        config: TuneConfig,
        resources: Callable[[dict[str, Any]], dict[str, Any] | None] | None,
        registry: TrialRegistry,
        rename: Callable[[_engine.TrialRecord, int], None] | None,
    ) -> None:
        self._rename = rename
        self._name_of = config.trial_name_creator
        self._directory_of = config.trial_dirname_creator
        self._resources_of = resources
        self._registry = registry
        self._taken: set[str] | None = None

    @property
    def is_needed(self) -> bool:
        return bool(self._name_of or self._directory_of or self._resources_of or self._rename)

    def __call__(self, record: _engine.TrialRecord) -> _engine.TrialRecord:
        trial = self._registry.keep(record)
        if self._rename:
            self._rename(record, longest_directory())
        name = _text("trial_name_creator", self._name_of(trial)) if self._name_of else record.name
        if self._directory_of:
            directory = _text("trial_dirname_creator", self._directory_of(trial))
            record.directory = self._unused(_checked(directory))
        record.name = name
        if self._resources_of and (resources := self._resources_of(record.config)) is not None:
            record.resources = resources
        if trial._config is not None:  # a naming function may have changed it
            record.config = trial._config
        return record

    def _unused(self, name: str) -> str:
        if self._taken is None:
            # A trial that has not started has no directory yet.
            self._taken = {os.path.basename(trial.path) for trial in self._registry.live_trials()}
        unused = name
        while unused in self._taken or os.path.lexists(
            os.path.join(self._registry.experiment_path, unused)
        ):
            unused = f"{name}_{os.urandom(2).hex()}"
        self._taken.add(unused)
        return unused


def _text(creator: str, name: Any) -> str:
    if not isinstance(name, str):
        raise ValueError(f"{creator} must return a string, got {name!r}")
    return name


def _checked(name: str) -> str:
    if name in ("", ".", "..") or "/" in name or "\0" in name:
        raise ValueError(f"trial_dirname_creator must give one directory's name, got {name!r}")
    if len(os.fsencode(name)) > _LONGEST_DIRECTORY:
        raise ValueError(
            f"trial_dirname_creator gave a name of over {_LONGEST_DIRECTORY} bytes: {name!r}"
        )
    return name
