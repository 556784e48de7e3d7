"""Turns what a trainable raised into a failure for the driver."""

from __future__ import annotations

import errno
import os
import re
import sys
import traceback
from typing import NamedTuple

from tunewright import _engine, _pickling
from tunewright._worker.session import Options, Session

DEBUG_HINT = (
    "A trial has no terminal. To debug it, call tunewright.init(local_mode=True) before the run: "
    "trials then run one at a time in the calling process."
)
_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_MAX_MESSAGE_LENGTH = 2000
_MAX_DETAILS_LENGTH = 200_000
_NEARLY_FULL_BYTES = 1 << 20


class Failure(NamedTuple):
    kind: str  # "raised", "crashed", "setup" or "storage"
    message: str
    details: str
    exception: BaseException | None


def describe(error: BaseException, trial: Session) -> Failure | None:
    """Returns None for a normal exit, such as `SystemExit(0)`."""
    if isinstance(error, SystemExit) and not _is_debuggers_end(error):
        return _describe_exit(error)
    failure = _describe_raised("raised", error, _find_hint(error, trial.options))
    if isinstance(error, _engine.StorageError):
        return failure._replace(kind="storage", message=_truncate(str(error), _MAX_MESSAGE_LENGTH))
    if _is_storage_fault(error, trial):
        what = "a checkpoint in" if trial.saving_to else "to"
        message = f"cannot write {what} {trial.worker.directory}: {failure.message}"
        return failure._replace(kind="storage", message=message)
    return failure


def describe_load_error(error: BaseException) -> Failure:
    failure = _describe_raised("setup", error, "")
    where = f"the trainable cannot be loaded on {os.uname().nodename}"
    return failure._replace(message=f"{where}: {failure.message}")


def _describe_exit(error: SystemExit) -> Failure | None:
    if error.code is None or error.code == 0:
        return None
    if not isinstance(error.code, int):
        print(error.code, file=sys.stderr)
    code = error.code if isinstance(error.code, int) else 1
    return Failure("crashed", f"exited with code {code}", "", None)


def _describe_raised(kind: str, error: BaseException, hint: str) -> Failure:
    frames = error.__traceback__
    while frames and frames.tb_next and frames.tb_frame.f_code.co_filename.startswith(_PACKAGE):
        frames = frames.tb_next
    details = "".join(traceback.format_exception(type(error), error, frames))
    text = _text_of(error).strip().partition("\n")[0]
    message = _truncate(f"{type(error).__name__}: {text}".removesuffix(": "), _MAX_MESSAGE_LENGTH)
    if hint:
        message, details = f"{message} ({hint})", f"{details}{hint}\n"
    return Failure(kind, message, _truncate(details, _MAX_DETAILS_LENGTH), _if_picklable(error))


def _text_of(error: BaseException) -> str:
    try:
        return str(error)
    except Exception:
        return ""


def _truncate(text: str, length: int) -> str:
    if len(text) > length:
        text = f"{text[: length // 2]} [...] {text[-length // 2 :]}"
    return text.encode(errors="backslashreplace").decode()


def _if_picklable(error: BaseException) -> BaseException | None:
    try:
        _pickling.loads(_pickling.dumps(error))
    except Exception:
        return None
    return error


def _is_storage_fault(error: BaseException, trial: Session) -> bool:
    code = error.errno if isinstance(error, OSError) else None
    is_out_of_space = code in (errno.ENOSPC, errno.EDQUOT)
    if trial.saving_to:
        # Some libraries, PyTorch among them, report a full disk by an error of their own.
        return is_out_of_space or code == errno.EROFS or _is_full(trial.saving_to)
    return is_out_of_space and _is_full(trial.worker.directory)


def _is_full(path: str) -> bool:
    try:
        usage = os.statvfs(path)
    except OSError:
        return False
    has_room = usage.f_bavail * usage.f_frsize >= _NEARLY_FULL_BYTES or usage.f_blocks == 0
    return not has_room or (usage.f_files > 0 and usage.f_favail == 0)


def _is_debuggers_end(error: BaseException) -> bool:
    """From Python 3.14 on, pdb exits instead of raising BdbQuit."""
    modules = [
        frame.f_globals.get("__name__") for frame, _ in traceback.walk_tb(error.__traceback__)
    ]
    return type(error).__name__ == "BdbQuit" or (isinstance(error, SystemExit) and "pdb" in modules)


def _find_hint(error: BaseException, options: Options) -> str:
    if _is_debuggers_end(error) and not options.in_process:
        return DEBUG_HINT
    if options.chdir_to_trial_dir and (path := _find_misplaced_path(error, options)):
        return (
            f"{path} exists under the launch directory {options.launch_directory}, but a trial "
            "runs in its own directory. Use an absolute path, or chdir_to_trial_dir=False."
        )
    return ""


def _find_misplaced_path(error: BaseException, options: Options) -> str | None:
    """A relative path that the error names, and that only the launch directory has."""
    named = getattr(error, "filename", None) if isinstance(error, OSError) else None
    if isinstance(named, (str, bytes, os.PathLike)):
        candidates = [os.fsdecode(named)]
    else:
        words = re.findall(r"[\w./-]*\w", _text_of(error)[:_MAX_MESSAGE_LENGTH])
        candidates = [word for word in words if "/" in word or "." in word]
    for path in candidates:
        if not os.path.exists(path) and os.path.exists(
            os.path.join(options.launch_directory, path)
        ):
            return path
    return None
