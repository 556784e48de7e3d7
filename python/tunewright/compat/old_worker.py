"""What a trial of an old dialect adds to its reports and checkpoints."""

from __future__ import annotations

import contextlib
import functools
import numbers
import os
from collections.abc import Iterator, Mapping
from typing import Any, Literal, cast

from tunewright import _engine, _objects
from tunewright._checkpoint import MARKER_FILE
from tunewright._worker.session import Session

# "tuner" is a `Tuner`, "run" a `tune.run`, and "legacy" a `tune.run` in an old script's style.
Dialect = Literal["tuner", "run", "legacy"]

# The file in a trial's directory which shows that the trial has reported by keyword.
KEYWORD_MARKER = ".keyword_reports"


def adapt_session(session: Session, *, dialect: Dialect, negates_loss: bool) -> None:
    """Sets a new trial's session up for the dialect of its run."""
    if dialect == "legacy" or negates_loss:
        OldWorker(session, is_legacy=dialect == "legacy", negates_loss=True)
    if dialect != "tuner":
        session.checkpoint_layout = "marked" if dialect == "legacy" else "counters"
    if dialect == "run":
        session.on_keyword_report = functools.partial(_note_keyword_report, session)


def _note_keyword_report(session: Session) -> None:
    session.on_keyword_report = None
    with contextlib.suppress(OSError):  # the trial may have removed its directory
        open(os.path.join(session.worker.directory, KEYWORD_MARKER), "ab").close()


class OldWorker:
    """Replaces a session's worker, to complete its reports and name its checkpoints."""

    def __init__(self, session: Session, *, is_legacy: bool, negates_loss: bool) -> None:
        self._worker = session.worker
        self._is_legacy = is_legacy
        self._negates_loss = negates_loss
        self._session = session
        # The directory that `saving` filled and its checkpoint name, until the next report.
        self._pending: tuple[str, str] | None = None
        session.worker = cast(_engine.Worker, self)
        session.on_return = self._leave_pending

    @staticmethod
    def of(session: Session) -> OldWorker:
        """The session's `OldWorker`, which is installed if it has none."""
        worker: object = session.worker
        if isinstance(worker, OldWorker):
            return worker
        return OldWorker(session, is_legacy=False, negates_loss=False)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._worker, name)

    def report(
        self, metrics: Mapping[str, Any], source: str | None, move: bool = False, name: str = ""
    ) -> _engine.Order:
        result = self._completed(metrics)
        if source is None and self._pending is not None:
            return self._worker.report_saved(result, *self._stage_pending())
        self._pending = None
        return self._worker.report(result, source, move, name or self._name_for(result))

    def report_saved(self, metrics: Mapping[str, Any], saved: str) -> _engine.Order:
        return self._worker.report_saved(self._completed(metrics), saved, self._name_for(metrics))

    def answer_save(self, saved: str | None) -> _engine.Order:
        name = f"checkpoint_{self._worker.counters[0]}" if self._is_legacy else ""
        return self._worker.answer_save(saved, name)

    @contextlib.contextmanager
    def saving(self, step: Any) -> Iterator[str]:
        name = f"checkpoint_{_objects.plain_result(step)}".replace("/", "_")
        if self._pending is not None and self._pending[1] == name:
            directory = self._pending[0]
        else:
            directory = _new_directory(os.path.join(self._worker.directory, name))
        yield directory
        self._pending = directory, name

    def _stage_pending(self) -> tuple[str, str]:
        assert self._pending is not None
        (directory, name), self._pending = self._pending, None
        open(os.path.join(directory, MARKER_FILE), "ab").close()
        staging = self._worker.open_staging()
        os.replace(directory, staging)
        return staging, name

    def _leave_pending(self) -> None:
        if self._pending is not None and os.path.isdir(self._pending[0]):
            self._worker.leave_checkpoint(*self._stage_pending())

    def _name_for(self, result: Mapping[str, Any]) -> str:
        if not self._is_legacy:
            return ""
        iteration = result.get("training_iteration")
        is_count = isinstance(iteration, numbers.Integral)
        return f"checkpoint_{iteration if is_count else self._worker.counters[0] + 1}"

    def _experiment_id(self) -> str:
        import hashlib  # slow, and only legacy runs need it

        own = getattr(self._session.instance, "_experiment_id", None)
        return own or hashlib.sha256(self._worker.trial_id.encode()).hexdigest()[:32]

    def _completed(self, metrics: Mapping[str, Any]) -> Mapping[str, Any]:
        if not self._negates_loss:
            return metrics
        result = dict(metrics)
        if isinstance(loss := _objects.plain_result(result.get("mean_loss")), numbers.Real):
            result.setdefault("neg_mean_loss", -loss)
        if self._is_legacy:
            result.setdefault("experiment_id", self._experiment_id())
            totals = self._worker.counters[2:]
            for unit, total in zip(("timesteps", "episodes"), totals, strict=True):
                if total is None and result.get(f"{unit}_this_iter") is None:
                    result.setdefault(f"{unit}_total", None)
            if result.get("timesteps_total", 0) is None:
                result.setdefault("timesteps_since_restore", 0)
        return result


def _new_directory(path: str) -> str:
    """A stored checkpoint never changes, so a step that is saved again gets another directory."""
    directory = f"{path}_{os.urandom(2).hex()}" if os.path.lexists(path) else path
    os.makedirs(directory)
    return directory
