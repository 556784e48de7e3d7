"""Keeps trackers' keys that are given in a config out of everything that an experiment stores."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

# Where old scripts put a key, and the variable in which the tracker's library looks for it.
_KEY_SETTINGS = (
    ("wandb", "api_key", "WANDB_API_KEY"),
    ("mlflow", "token", "MLFLOW_TRACKING_TOKEN"),
)


def extract_credentials(space: dict[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
    """The space with None in place of each key, and the variables that carry the keys instead."""
    variables = {}
    for tracker, name, variable in _KEY_SETTINGS:
        section = space.get(tracker)
        if not isinstance(section, Mapping) or not section.get(name):
            continue
        if not isinstance(section[name], str):
            raise ValueError(f"config[{tracker!r}][{name!r}] must be text; it cannot be searched")
        if section.get(f"{name}_file"):
            raise ValueError(f"give config[{tracker!r}] either {name}_file or {name}, not both")
        variables[variable] = section[name]
        space = {**space, tracker: {**section, name: None}}
    return space, variables
