"""The tags and directories of a legacy run's trials."""

from __future__ import annotations

import re
from typing import Any

from tunewright import _engine

_DATE = "_0000-00-00_00-00-00"
_MAX_DIRECTORY_LENGTH = 180


def rename(record: _engine.TrialRecord, longest: int) -> None:
    """Shows floats with five significant digits, and a list's item as `name_0`."""
    index = record.tag.partition("_")[0]
    has_searcher = "_" not in record.id
    shown = _engine.flatten(record.config) if has_searcher else record.varied
    pairs = ",".join(f"{_label(key)}={_text(shown[key])}" for key in sorted(shown))
    record.tag = f"{index}_{pairs}" if pairs else index
    stem = record.directory[: record.directory.index(record.id) + len(record.id)]
    name = re.sub(r"[^\w.,=+@-]", "_", f"{stem}_{record.tag}", flags=re.ASCII)
    length = max(len(stem), min(longest, _MAX_DIRECTORY_LENGTH))
    record.directory = name[:length] + record.directory[-len(_DATE) :]


def _label(key: str) -> str:
    parts = key.split("/")
    last_name = max((place for place, part in enumerate(parts) if not part.isdigit()), default=0)
    return "_".join(parts[last_name:])


def _text(value: Any) -> str:
    return f"{value:.5}" if isinstance(value, float) else str(value).replace("/", "_")
