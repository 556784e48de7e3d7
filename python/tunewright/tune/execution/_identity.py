"""A running trial's names, directory and reserved resources."""

from __future__ import annotations

from typing import Any, NamedTuple

from tunewright.tune.execution.placement_groups import PlacementGroupFactory


class Identity(NamedTuple):
    id: str
    name: str
    directory: str
    resources: dict[str, Any]
    seed: int | None = None

    def request(self) -> PlacementGroupFactory:
        return PlacementGroupFactory([self.resources])
