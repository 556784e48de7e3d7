"""`ray.logger` and `tune.utils.log`."""

from __future__ import annotations

import enum
import logging

__all__ = ["Verbosity", "has_verbosity", "set_verbosity"]

# Scripts log their own messages here, and expect those of level INFO on standard error.
logger = logging.getLogger("tunewright.script")
logger.setLevel(logging.INFO)
logger.propagate = False
_handler = logging.StreamHandler()
_handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
logger.addHandler(_handler)


class Verbosity(enum.IntEnum):
    """Names for the values of `verbose`."""

    V0_MINIMAL = 0
    V1_EXPERIMENT = 1
    V2_TRIAL_NORM = 2
    V3_TRIAL_DETAILS = 3


_level = Verbosity.V3_TRIAL_DETAILS


def set_verbosity(level: int) -> None:
    """Sets what `has_verbosity` compares with. What a run prints follows its own `verbose`."""
    global _level
    _level = Verbosity(level)


def has_verbosity(level: int) -> bool:
    """Whether the level of `set_verbosity` is at least this one."""
    return _level >= level
