"""Reads the log files in a trial's directory, for when its experiment's store is not at hand."""

from __future__ import annotations

import json
import os
from typing import Any

from tunewright.exceptions import RayTaskError


def has_trial_files(path: str) -> bool:
    return os.path.isfile(os.path.join(path, "result.json"))


def read_rows(path: str) -> list[dict[str, Any]]:
    # What follows the last line break is empty, or a line that was cut short.
    return [json.loads(line) for line in _text(path, "result.json").split("\n")[:-1]]


def read_config(path: str) -> dict[str, Any]:
    return dict(json.loads(_text(path, "params.json") or "{}"))


def read_error(path: str) -> RayTaskError | None:
    failures = _text(path, "error.txt")
    return RayTaskError(failures) if failures else None


def _text(path: str, name: str) -> str:
    try:
        with open(os.path.join(path, name), encoding="utf-8", errors="replace") as file:
            return file.read()
    except FileNotFoundError:
        return ""
