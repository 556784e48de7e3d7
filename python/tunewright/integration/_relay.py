"""Runs a tracker's library in a process of its own, which the driver never waits for.

The run is then unaffected if the library hangs, crashes, captures the console or imports slowly.
"""

from __future__ import annotations

import contextlib
import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from typing import IO, Any, Protocol

import cloudpickle

_logger = logging.getLogger("tunewright")

_BOOTSTRAP = (
    "import sys; sys.path[:] = sys.argv[1:]; "
    "from tunewright.integration._relay import serve; serve()"
)
_MAX_QUEUED_BYTES = 256 << 20
_MAX_WARNINGS = 10
_ORPHAN_GRACE_S = 10.0


class Sink(Protocol):
    """Lives in the tracker's process, where `Relay.send` calls its methods by name."""

    def flush(self) -> None:
        """Called whenever the queue of calls is empty."""

    def close(self) -> None:
        """Called once, after the last call."""


class Relay:
    """Starts the tracker's process, and queues the driver's calls to it.

    Args:
        name: The tracker, for messages.
        make_sink: Builds the sink in the new process, given a function that warns the user.
        variables: Changes to the environment; None removes a variable.
        secrets: Texts that no message may show.
        log_path: The file for whatever the library prints.
    """

    def __init__(
        self,
        name: str,
        make_sink: Callable[[Callable[[str], None]], Sink],
        variables: Mapping[str, str | None],
        secrets: Sequence[str],
        log_path: str,
    ) -> None:
        self._name = name
        self._log_path = log_path
        self._changed = threading.Condition()
        self._waiting: list[bytes] = []
        self._waiting_bytes = 0
        self._dropped = 0
        self._has_worked = threading.Event()
        self._is_closed = False
        environment = {**os.environ, **variables}
        package_home = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
        with open(log_path, "ab") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-c", _BOOTSTRAP, *map(os.path.abspath, sys.path), package_home],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env={key: value for key, value in environment.items() if value is not None},
                start_new_session=True,  # so that Ctrl-C reaches only the driver
            )
        handshake = cloudpickle.dumps((make_sink, sys.argv[:1], os.getpid()))
        self._threads = [
            threading.Thread(target=self._write_calls, args=(handshake,), daemon=True),
            threading.Thread(target=self._read_warnings, args=(secrets,), daemon=True),
        ]
        for thread in self._threads:
            thread.start()

    def send(self, method: str, *arguments: Any, is_droppable: bool = False) -> None:
        """Queues a call of the sink. A droppable call is dropped if the queue is full."""
        call = cloudpickle.dumps((method, arguments))
        with self._changed:
            if self._is_closed:
                return
            if is_droppable and self._waiting_bytes > _MAX_QUEUED_BYTES:
                self._dropped += 1
                return
            self._waiting.append(call)
            self._waiting_bytes += len(call)
            self._changed.notify()

    def close(self, timeout_s: float, waits_while_working: bool = False) -> None:
        """Gives the tracker this long to finish, or to finish its next call, and then ends it."""
        with self._changed:
            self._is_closed = True
            self._changed.notify()
        try:
            if self._wait(timeout_s, waits_while_working) != 0:
                self._warn(f"its process ended early; see {self._log_path}")
        except subprocess.TimeoutExpired:
            self._warn(f"gave up after {timeout_s:g} s, so some results may be missing there")
        finally:
            if self._process.poll() is None:
                os.killpg(self._process.pid, signal.SIGKILL)
                self._process.wait()
        for thread in self._threads:
            thread.join(1.0)
        if self._dropped:
            self._warn(f"fell too far behind, so {self._dropped} results were not sent")

    def _wait(self, timeout_s: float, waits_while_working: bool) -> int:
        has_warned = False
        while True:
            self._has_worked.clear()
            try:
                return self._process.wait(timeout_s)
            except subprocess.TimeoutExpired:
                if not (waits_while_working and self._has_worked.is_set()):
                    raise
            if not has_warned:
                has_warned = True
                self._warn("is still taking results. Ctrl-C leaves the rest out")

    def _write_calls(self, handshake: bytes) -> None:
        assert self._process.stdin is not None
        with contextlib.suppress(OSError), self._process.stdin as pipe:
            message: bytes | None = handshake
            while message is not None:
                pipe.write(message)
                pipe.flush()
                message = self._next_batch()
        with self._changed:
            self._is_closed = True
            self._waiting.clear()

    def _next_batch(self) -> bytes | None:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._is_closed)
            batch, self._waiting, self._waiting_bytes = self._waiting, [], 0
        return pickle.dumps(batch) if batch else None

    def _read_warnings(self, secrets: Sequence[str]) -> None:
        assert self._process.stdout is not None
        seen_warnings: set[str] = set()
        with self._process.stdout as pipe:
            for line in pipe:
                if not (text := line.decode(errors="replace").strip()):
                    self._has_worked.set()
                    continue
                for secret in secrets:
                    text = text.replace(secret, "<hidden>")
                if text not in seen_warnings and len(seen_warnings) < _MAX_WARNINGS:
                    seen_warnings.add(text)
                    self._warn(text)

    def _warn(self, text: str) -> None:
        _logger.warning("%s: %s", self._name, text)


def serve() -> None:
    """The tracker's process. Calls come on stdin and warnings leave on stdout.

    An empty warning says that the sink has got further.
    """
    calls, warnings = _take_streams()

    def warn(text: str) -> None:
        with contextlib.suppress(OSError):
            os.write(warnings, " ".join(text.split()).encode(errors="replace")[:2000] + b"\n")

    def attempt(action: Callable[..., object], *arguments: Any) -> None:
        try:
            action(*arguments)
        except Exception as error:
            warn(f"{type(error).__name__}: {error}")

    def dispatch(call: bytes) -> None:
        method, arguments = pickle.loads(call)
        getattr(sink, method)(*arguments)
        warn("")

    make_sink, sys.argv[:], driver = pickle.load(calls)
    threading.Thread(target=_exit_when_orphaned, args=(driver,), daemon=True).start()
    sink = make_sink(warn)
    with contextlib.suppress(EOFError, pickle.UnpicklingError):
        while True:
            for call in pickle.load(calls):
                attempt(dispatch, call)
            attempt(sink.flush)
    attempt(sink.close)


def _take_streams() -> tuple[IO[bytes], int]:
    """Moves both pipes off stdin and stdout, so the library and its children cannot use them."""
    calls, warnings = os.dup(0), os.dup(1)
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return os.fdopen(calls, "rb"), warnings


def _exit_when_orphaned(driver: int) -> None:
    while os.getppid() == driver:
        time.sleep(1.0)
    time.sleep(_ORPHAN_GRACE_S)
    os.killpg(0, signal.SIGKILL)
