"""How a worker process ends: on SIGTERM, and without the cost of finalising its interpreter."""

from __future__ import annotations

import _thread
import atexit
import os
import signal
import sys
from types import FrameType
from typing import Any, NoReturn

from tunewright import _engine
from tunewright._worker import session

# The signal that this process raises again once it has cleaned up, or 0.
signal_number = 0
_is_exiting = False


def unwind_on_sigterm() -> None:
    """Makes SIGTERM raise SystemExit, so that `finally` blocks and `cleanup` run."""
    signal.signal(signal.SIGTERM, _on_sigterm)
    os.register_at_fork(after_in_child=_forget_handler)


def _on_sigterm(number: int, frame: FrameType | None) -> None:
    global signal_number
    trial = session.current
    is_unwinding = signal_number or _is_exiting or (trial is not None and trial.is_stopping)
    signal_number = number
    if not is_unwinding:
        if trial is not None:
            trial.is_stopping = True
        sys.unraisablehook = _report_unless_exit
        raise SystemExit(0)


def _report_unless_exit(unraisable: sys.UnraisableHookArgs) -> None:
    # A finaliser swallows the SystemExit. The trial then stops at its next report.
    if unraisable.exc_type is not SystemExit:
        sys.__unraisablehook__(unraisable)


def _forget_handler() -> None:
    # A trial's own children die of SIGTERM at once, as those of a plain script do.
    if session.current is not None and signal.getsignal(signal.SIGTERM) is _on_sigterm:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def forget_exit_handlers() -> None:
    """Drops the exit handlers inherited from the fork server, which may remove shared files."""
    atexit._clear()
    if weakref := sys.modules.get("weakref"):
        for finalizer in list(weakref.finalize._registry):
            finalizer.atexit = False
        weakref.finalize._registered_with_atexit = False
    # These two handlers affect only the calling process, so they are registered again.
    if (logging := sys.modules.get("logging")) and len(logging._handlerList) > 1:
        atexit.register(logging.shutdown)
    if multiprocessing_util := sys.modules.get("multiprocessing.util"):
        atexit.register(multiprocessing_util._exit_function)


def exit_process(code: int) -> NoReturn:
    """Joins threads, runs exit handlers and flushes, as the end of a script does."""
    global _is_exiting
    _is_exiting = True
    try:
        threading: Any = sys.modules.get("threading")
        if _thread._count() and threading is not None and not signal_number:
            threading._shutdown()
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        _engine.exit_now(code, signal_number)
