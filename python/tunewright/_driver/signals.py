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
def forwarded_signals(interrupt: Callable[[], None]) -> Iterator[int | None]:
    """Calls `interrupt` on a signal, and gives a pipe that is readable whenever one has come.

    A second Ctrl-C raises KeyboardInterrupt. SIGTERM is raised again once the run has stopped, so
    that the script does not go on as if it had finished.
    """
    if threading.current_thread() is not threading.main_thread():
        yield None
        return
    received: list[int] = []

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
    if signal.SIGTERM in received:
        signal.raise_signal(signal.SIGTERM)
