"""Forwards Ctrl-C and its kin to the engine, which installs no handler of its own."""

from __future__ import annotations

import contextlib
import os
import signal
import threading
from collections.abc import Callable, Iterator
from types import FrameType

_INTERRUPTS = (signal.SIGINT, signal.SIGUSR1, signal.SIGTERM)


@contextlib.contextmanager
def postponed_sigterm() -> Iterator[list[int]]:
    """Gives a list for the signals that were handled, and at the end raises a SIGTERM in it again.

    The script then does not go on as if the run had finished.
    """
    received: list[int] = []
    yield received
    if signal.SIGTERM in received:
        signal.raise_signal(signal.SIGTERM)


@contextlib.contextmanager
def forwarded_signals(interrupt: Callable[[], None], received: list[int]) -> Iterator[int | None]:
    """Calls `interrupt` on a signal, and gives a pipe that is readable whenever one has come.

    Each signal is added to `received`. A second Ctrl-C raises KeyboardInterrupt.
    """
    if threading.current_thread() is not threading.main_thread():
        yield None
        return

    def handle(number: int, frame: FrameType | None) -> None:
        received.append(number)
        is_second_ctrl_c = number == signal.SIGINT and len(received) > 1
        if len(received) == 1 or is_second_ctrl_c:
            interrupt()
        if is_second_ctrl_c:
            raise KeyboardInterrupt

    with contextlib.ExitStack() as stack:
        reader, writer = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        stack.callback(os.close, reader)
        stack.callback(os.close, writer)
        stack.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(writer))
        if os.environ.get("TUNE_DISABLE_SIGINT_HANDLER", "0") == "0":
            for number in _INTERRUPTS:
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    stack.callback(signal.signal, number, signal.signal(number, handle))
        yield reader
