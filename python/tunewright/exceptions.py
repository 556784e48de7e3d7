"""The errors that stand for a failed trial, under Ray's names."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tunewright._engine import TrialRecord

__all__ = ["RayActorError", "RayError", "RayTaskError", "TrialTimeoutError"]


class RayError(Exception):
    """The base of the errors that stand for a failed trial."""

    __slots__ = ()  # keeps the layout of Exception, whose place it takes under Ray's own RayError


class RayTaskError(RayError):
    """A trial raised. The error is also an instance of the class raised, where that loads.

    Attributes:
        cause: the exception itself, or None if it could not be carried over.
        traceback_str: the trial's traceback.
    """

    def __init__(self, traceback_str: str, cause: BaseException | None = None) -> None:
        # The cause's class may need other arguments, so its constructor is not called.
        self.args = (traceback_str,) if cause is None else cause.args
        self.traceback_str = traceback_str
        self.cause = cause

    def __str__(self) -> str:
        return self.traceback_str

    def __reduce__(self) -> tuple[Any, ...]:
        return _task_error, (self.traceback_str, self.cause)


class RayActorError(RayError):
    """A trial's process died."""


class TrialTimeoutError(RayActorError, TimeoutError):
    """A trial was ended for passing `TuneConfig.trial_timeout_s`."""


def _task_error(traceback_str: str, cause: BaseException | None) -> RayTaskError:
    if cause is None:
        return RayTaskError(traceback_str)
    try:
        name = f"RayTaskError({type(cause).__name__})"
        joint = type(name, (RayTaskError, type(cause)), {"__module__": __name__})
        error: RayTaskError = type(cause).__new__(joint, *cause.args)
        vars(error).update(vars(cause))
        if isinstance(cause, OSError):
            for field in ("errno", "strerror", "filename"):
                setattr(error, field, getattr(cause, field))
        RayTaskError.__init__(error, traceback_str, cause)
    except Exception:  # the exception's class cannot be subclassed
        return RayTaskError(traceback_str, cause)
    return error


def error_of(record: TrialRecord) -> RayError | None:
    """The error that a trial ended with, or None if it did not end with one."""
    failure = record.failure
    if failure is None or record.status != "ERROR":
        return None
    message, details = str(failure.message), str(failure.details)
    if failure.kind in ("raised", "setup"):
        cause = failure.exception
        return _task_error(details or message, cause if isinstance(cause, BaseException) else None)
    text = f"{message}\n{details}".rstrip()
    return TrialTimeoutError(text) if failure.kind == "timed_out" else RayActorError(text)
