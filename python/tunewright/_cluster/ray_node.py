"""The Ray actor on each node, which carries bytes to and from the agent there.

This module is pickled by value and imports nothing from Tunewright, so it can report a node on
which Tunewright is not installed.
"""

from __future__ import annotations

import importlib.util
import os
import select
import socket
import subprocess
import sys
import threading
import time

# Tells trials the cluster's address, the node's id and the id of the launcher's job.
NODE_VARIABLE = "TUNEWRIGHT_RAY_NODE"

_READ_BYTES = 4 << 20
_WAIT_S = 1.0
_EXIT_S = 15.0
_BURST_GAP_S = 0.0001
_MAX_GAPS = 8
# A message that misses its batch waits for a whole round trip, so far nodes wait longer for it.
_GAP_PER_ROUND_TRIP = 0.03
_LONGEST_GAP_S = 0.002
_MEMORY_MARGIN = 0.015


def receive_burst(stream: socket.socket, flags: int = 0, gap_s: float = _BURST_GAP_S) -> bytes:
    """Reads until the stream is briefly idle. Returns no bytes at the end of the stream.

    An actor call costs far more than that wait, so the messages of a node's trials are batched.
    """
    data = part = stream.recv(_READ_BYTES, flags)
    deadline = time.monotonic() + _MAX_GAPS * gap_s
    while part and len(data) < _READ_BYTES and time.monotonic() < deadline:
        if not select.select([stream], [], [], gap_s)[0]:
            break
        part = stream.recv(_READ_BYTES)
        data += part
    return data


def _describe_node() -> str:
    context = sys.modules["ray"].get_runtime_context()
    return f"{context.gcs_address} {context.get_node_id()} {context.get_job_id()}"


def _memory_limit() -> dict[str, str]:
    """Has the agent end the largest trial just before Ray's memory monitor would end this actor."""
    config = sys.modules["ray"]._private.state.state.get_system_config()

    def setting(name: str, default: float) -> float:
        return float(config.get(name, os.environ.get(f"RAY_{name}", default)))

    share = setting("memory_usage_threshold", 0.95)
    is_monitored = setting("memory_monitor_refresh_ms", 250) > 0 and share < 1
    return {"TUNEWRIGHT_NODE_MEMORY_SHARE": str(share - _MEMORY_MARGIN)} if is_monitored else {}


class NodeRelay:
    """Starts the agent and relays its stream. Ray calls the methods from several threads."""

    def start(self, drivers_agent: str, address: str) -> str | None:
        """Starts the agent. Returns an error message if that is impossible."""
        agent = drivers_agent
        if not os.path.exists(agent):
            package = importlib.util.find_spec("tunewright")
            if package is None or package.origin is None:
                return f"tunewright is not installed for {sys.executable} on the node {address}"
            agent = os.path.join(os.path.dirname(package.origin), os.path.basename(agent))
        # Ray set these variables for the actor, so trials must not inherit them.
        environment = {
            name: value
            for name, value in os.environ.items()
            if name not in ("OMP_NUM_THREADS", "RAY_JOB_ID", "RAY_RAYLET_PID")
        }
        environment |= {
            "TUNEWRIGHT_NODE_ADDRESS": address,
            "TUNEWRIGHT_NODE_PYTHON": sys.executable,
            NODE_VARIABLE: _describe_node(),
            **_memory_limit(),
        }
        self._stream, theirs = socket.socketpair()
        self._stream.settimeout(_WAIT_S)
        with theirs:
            self._agent = subprocess.Popen(
                [agent, "serve"], stdin=theirs.fileno(), stdout=theirs.fileno(), env=environment
            )
        self._sequence = 0
        self._returned_at = time.monotonic()
        self._order = threading.Condition()
        threading.Thread(target=self._end_with, args=(os.getppid(),), daemon=True).start()
        return None

    def _end_with(self, raylet: int) -> None:
        """A raylet that is declared dead crashes, and may leave this actor and its trials."""
        while os.getppid() == raylet:
            time.sleep(_WAIT_S)
        os._exit(1)

    def write(self, sequence: int, data: bytes) -> None:
        """Writes in the order of the sequence numbers, since Ray may reorder concurrent calls."""
        with self._order:
            self._order.wait_for(lambda: self._sequence == sequence)
            rest = memoryview(data)
            while rest:
                try:
                    rest = rest[self._stream.send(rest) :]
                except TimeoutError:
                    continue
                except OSError:
                    break  # the next read reports that the agent has exited
            self._sequence += 1
            self._order.notify_all()

    def exchange(self, sequence: int, data: bytes) -> bytes | None:
        """Writes, then reads with a timeout. Returns None once the agent has exited."""
        round_trip_s = time.monotonic() - self._returned_at
        gap_s = min(max(_GAP_PER_ROUND_TRIP * round_trip_s, _BURST_GAP_S), _LONGEST_GAP_S)
        if data:
            self.write(sequence, data)
        try:
            return receive_burst(self._stream, gap_s=gap_s) or None
        except TimeoutError:
            return b""
        except OSError:
            return None
        finally:
            self._returned_at = time.monotonic()

    def close(self) -> None:
        self._stream.shutdown(socket.SHUT_RDWR)
        self._agent.wait(_EXIT_S)
