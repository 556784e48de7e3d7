"""The old calls inside a trial."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import Any

from tunewright._worker import session
from tunewright.compat.old_worker import OldWorker
from tunewright.tune._session import TuneContext

__all__ = [
    "checkpoint_dir",
    "get_experiment_name",
    "get_local_rank",
    "get_local_world_size",
    "get_node_rank",
    "get_trial_dir",
    "get_trial_id",
    "get_trial_name",
    "get_trial_resources",
    "get_world_rank",
    "get_world_size",
    "is_session_enabled",
]

_context = TuneContext()
get_experiment_name = _context.get_experiment_name
get_local_rank = _context.get_local_rank
get_local_world_size = _context.get_local_world_size
get_node_rank = _context.get_node_rank
get_trial_dir = _context.get_trial_dir
get_trial_id = _context.get_trial_id
get_trial_name = _context.get_trial_name
get_trial_resources = _context.get_trial_resources
get_world_rank = _context.get_world_rank
get_world_size = _context.get_world_size


def is_session_enabled() -> bool:
    """Whether this is called inside a trial."""
    return session.current is not None


def get_session() -> TuneContext | None:
    """Libraries call this to learn whether they are inside a trial."""
    return None if session.current is None else _context


@contextlib.contextmanager
def checkpoint_dir(step: Any) -> Iterator[str]:
    """Gives `checkpoint_<step>` to save into. It becomes the checkpoint of the next report.

    Outside a function trial, it gives the current directory.
    """
    if step is None:
        raise ValueError("checkpoint_dir(step) needs a step, such as the epoch.")
    trial = session.current
    if saving := getattr(trial, "saving", None):  # a FunctionTrainable outside a run
        with saving() as directory:
            yield directory
    elif trial is None or trial.options.is_class:
        yield os.path.abspath(".")
    else:
        with OldWorker.of(trial).saving(step) as directory:
            yield directory
