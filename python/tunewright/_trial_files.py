"""The result of a trial whose directory was taken out of its experiment."""

from __future__ import annotations

import json
import os
from typing import Any

from tunewright import _engine
from tunewright._checkpoint import Checkpoint
from tunewright._result import Result
from tunewright.exceptions import RayTaskError


def has_trial_files(path: str) -> bool:
    return os.path.isfile(os.path.join(path, "result.json"))


def read_rows(path: str) -> list[dict[str, Any]]:
    # What follows the last line break is empty, or a line that was cut short.
    return [json.loads(line) for line in _text(path, "result.json").split("\n")[:-1]]


def read_config(path: str) -> dict[str, Any]:
    return dict(json.loads(_text(path, "params.json") or "{}"))


def read_trial_files(path: str) -> Result:
    """Reads the log files, which hold repeated steps too and show objects as text."""
    rows = read_rows(path)
    by_checkpoint = {row.get("checkpoint_dir_name"): row for row in rows}
    kept = [
        (Checkpoint(os.path.join(path, name)), row)
        for name, row in by_checkpoint.items()
        if name and os.path.isdir(os.path.join(path, name))
    ]
    last = rows[-1] if rows else {"config": read_config(path)}
    result = Result(last, kept[-1][0] if kept else None, _error(path), path, None, kept)
    result._history = _engine.columns_of_rows(rows)
    return result


def _error(path: str) -> RayTaskError | None:
    failures = _text(path, "error.txt")
    return RayTaskError(failures) if failures else None


def _text(path: str, name: str) -> str:
    try:
        with open(os.path.join(path, name), encoding="utf-8", errors="replace") as file:
            return file.read()
    except FileNotFoundError:
        return ""
