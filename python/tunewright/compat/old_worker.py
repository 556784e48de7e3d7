"""What a trial of an old dialect adds to its reports and checkpoints.

It stands between the session and the engine's worker, in those trials only.
"""

from __future__ import annotations

import contextlib
import hashlib
import numbers
import os
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from tunewright import _engine, _objects

if TYPE_CHECKING:
    from tunewright._worker.session import Session

# In a trial's directory: it reported by keyword, so its analysis has the old rows.
KEYWORD_MARK = ".keyword_reports"
CHECKPOINT_MARK = ".is_checkpoint"


class OldWorker:
    def __init__(self, session: Session) -> None:
        self._worker = session.worker
        self._is_legacy = session.options.dialect == "legacy"
        self._negates_loss = self._is_legacy or session.options.negates_loss
        self._session = session
        self._has_noted_keywords = False
        # The directory that `saving` has filled, and the name that it is to get.
        self._pending: tuple[str, str] | None = None

    @staticmethod
    def of(session: Session) -> OldWorker:
        """Puts one in place, unless the session has one."""
        holder: Any = session
        if not isinstance(holder.worker, OldWorker):
            holder.worker = OldWorker(session)
            session.on_return = holder.worker._leave_pending
        worker: OldWorker = holder.worker
        return worker

    def __getattr__(self, name: str) -> Any:
        return getattr(self._worker, name)

    def report(self, metrics: Mapping[str, Any], copy_from: str | None) -> _engine.Order:
        result = self._completed(metrics)
        if copy_from is None and self._pending is not None:
            return self._worker.report_saved(result, *self._stage_pending())
        self._pending = None
        return self._worker.report(result, copy_from, self._name_for(result))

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

    def note_keyword_report(self) -> None:
        if not self._has_noted_keywords:
            self._has_noted_keywords = True
            with contextlib.suppress(OSError):  # the trial may have removed its directory
                touch(os.path.join(self._worker.directory, KEYWORD_MARK))

    def _stage_pending(self) -> tuple[str, str]:
        assert self._pending is not None
        (directory, name), self._pending = self._pending, None
        touch(os.path.join(directory, CHECKPOINT_MARK))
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


def touch(path: str) -> None:
    with open(path, "ab"):
        pass


def _new_directory(path: str) -> str:
    """A stored checkpoint never changes, so a step that is saved again gets another directory."""
    directory = f"{path}_{os.urandom(2).hex()}" if os.path.lexists(path) else path
    os.makedirs(directory)
    return directory
