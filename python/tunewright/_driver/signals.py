"""Forwards Ctrl-C and its kin to the engine, which installs no handler of its own."""

from __future__ import annotations

import contextlib
import os
import signal
import threading
from collections.abc import Callable, Iterator
from types import FrameType

from tunewright import _engine

_FATAL = (signal.SIGTERM, signal.SIGHUP)


@contextlib.contextmanager
def forwarded_signals(on_signal: Callable[[int], bool], fatal: list[int]) -> Iterator[int | None]:
    """Passes signals to `Driver.on_signal`, and gives a pipe that is readable when one has come.

    Those that would have ended the process are added to `fatal`. A Ctrl-C that kills the workers
    or gives up the uploads raises KeyboardInterrupt.
    """
    if threading.current_thread() is not threading.main_thread():
        yield None
        return

    def handle(number: int, frame: FrameType | None) -> None:
        if number in _FATAL:
            fatal.append(number)
        if on_signal(number) and number == signal.SIGINT:
            raise KeyboardInterrupt

    with contextlib.ExitStack() as stack:
        reader, writer = os.pipe()
        os.set_blocking(reader, False)
        os.set_blocking(writer, False)
        stack.callback(os.close, reader)
        stack.callback(os.close, writer)
        stack.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(writer))
        if os.environ.get("TUNE_DISABLE_SIGINT_HANDLER", "0") == "0":
            for number in filter(_stops_runs, _engine.STOP_SIGNALS):
                stack.callback(signal.signal, number, signal.signal(number, handle))
        yield reader


def _stops_runs(number: int) -> bool:
    handler = signal.getsignal(number)
    # A program's own handler of SIGHUP usually means "reload", not "stop".
    return handler is signal.SIG_DFL or (callable(handler) and number != signal.SIGHUP)
