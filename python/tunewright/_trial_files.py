"""Reads the log files in a trial's directory, for when its experiment's store is not at hand."""

from __future__ import annotations

import io
import json
import os
from collections.abc import Iterator
from typing import Any, TextIO

from tunewright.exceptions import RayTaskError


def has_trial_files(path: str) -> bool:
    return os.path.isfile(os.path.join(path, "result.json"))


def read_rows(path: str) -> list[dict[str, Any]]:
    return list(iterate_rows(path))


def iterate_rows(path: str) -> Iterator[dict[str, Any]]:
    file = os.path.join(path, "result.json")
    with _open(file) as lines:
        for number, line in enumerate(lines, start=1):
            try:
                if line.strip():
                    yield _parse_object(line.removesuffix("\n"), f"Line {number} of {file}")
            except ValueError:
                # A running or killed trial may have written only a part of its last line.
                if line.endswith("\n") or line[:2] not in ("{", '{"'):
                    raise


def read_config(path: str) -> dict[str, Any]:
    return _parse_object(_text(path, "params.json") or "{}", os.path.join(path, "params.json"))


def _parse_object(text: str, place: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except ValueError as error:
        raise ValueError(f"{place} is not valid JSON: {error}") from None
    if not isinstance(value, dict):
        raise ValueError(f"{place} is not a JSON object.")
    return value


def read_error(path: str) -> RayTaskError | None:
    failures = _text(path, "error.txt")
    return RayTaskError(failures) if failures else None


def _text(path: str, name: str) -> str:
    with _open(os.path.join(path, name)) as file:
        return file.read()


def _open(file: str) -> TextIO:
    """A missing file reads as empty."""
    try:
        return open(file, encoding="utf-8-sig", errors="replace")
    except FileNotFoundError:
        return io.StringIO()
