"""The keywords of `create_scheduler` and `create_searcher`."""

import warnings
from collections.abc import Collection, Mapping
from typing import Any


def known_keywords(owner: str, given: Mapping[str, Any], known: Collection[str]) -> dict[str, Any]:
    """Drops the others, with a warning. Callers pass `metric` and `mode` whatever the name."""
    for key, value in given.items():
        if key not in known and key not in ("metric", "mode") and value is not None:
            warnings.warn(f"{owner} has no option {key!r}, which is ignored", stacklevel=3)
    return {key: value for key, value in given.items() if key in known}
