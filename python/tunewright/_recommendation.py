"""The config that a search recommends."""

from __future__ import annotations

import dataclasses
from typing import Any

from tunewright import _engine


@dataclasses.dataclass(frozen=True)
class Recommendation:
    """The config to use, and what to expect of it on a new seed. `str` says it in words.

    Attributes:
        config: The whole config.
        trial: The number of its best run.
        value: The mean of its reruns. Without any, the mean of its runs.
        interval: A 95% interval for its true mean. It is infinite until some config has run twice.
        runs: How often it has run.
        gain: How much better `value` is than that of the defaults. None unless a config has run
            in which every parameter has its default.
        gain_interval: A 95% interval for the gain.
        beats_defaults: Whether all of that interval is above 0.
        summary: All this in a sentence or two, without the config.
    """

    config: dict[Any, Any]
    trial: int
    value: float
    interval: tuple[float, float]
    runs: int
    gain: float | None
    gain_interval: tuple[float, float] | None
    beats_defaults: bool
    summary: str = dataclasses.field(repr=False)

    def __str__(self) -> str:
        return f"{self.config}: {self.summary}"


def with_config(found: _engine.Recommendation, config: dict[Any, Any]) -> Recommendation:
    names = [field.name for field in dataclasses.fields(Recommendation)[1:]]
    return Recommendation(config, *(getattr(found, name) for name in names))
