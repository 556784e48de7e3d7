"""What a run's dialect changes, as hooks for the driver and a shape for the results."""

from __future__ import annotations

import functools
import itertools
import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tunewright._driver.job import Hooks, SessionHook
from tunewright._stored import StoredRun
from tunewright.compat.naming import rename
from tunewright.compat.old_worker import KEYWORD_MARKER, Dialect, adapt_session

_LABEL = "dialect"
_TRIALS_INSPECTED = 8


def hooks_for(dialect: Dialect) -> Hooks:
    def make_session_hook(metrics: Sequence[Any]) -> SessionHook | None:
        negates_loss = "neg_mean_loss" in metrics
        if dialect == "tuner" and not negates_loss:
            return None
        return functools.partial(adapt_session, dialect=dialect, negates_loss=negates_loss)

    return Hooks({_LABEL: dialect}, rename if dialect == "legacy" else None, make_session_hook)


def restored_hooks(settings: Mapping[str, Any]) -> Hooks:
    """The hooks that a stored experiment was run with."""
    return hooks_for(settings[_LABEL])


class FrameShape(NamedTuple):
    """How `ExperimentAnalysis` arranges its data frames."""

    is_keyed_by_path: bool  # rather than by trial id
    shows_best_rows: bool  # by default, rather than last rows
    delimiters: tuple[str, ...]  # each nested key gets a column for each


TODAYS_FRAMES = FrameShape(False, False, ("/",))
OLD_FRAMES = FrameShape(True, True, ("/", "."))


def frame_shape(run: StoredRun, numbers: Sequence[int]) -> FrameShape:
    """Legacy runs have the old shape, and so does a `tune.run` whose trials report by keyword."""
    dialect = run.reader.setting(_LABEL)
    reported = (record for record in map(run, numbers) if record.last_result)
    has_keyword_reports = dialect == "run" and any(
        os.path.exists(os.path.join(run.path, record.directory, KEYWORD_MARKER))
        for record in itertools.islice(reported, _TRIALS_INSPECTED)
    )
    return OLD_FRAMES if dialect == "legacy" or has_keyword_reports else TODAYS_FRAMES
