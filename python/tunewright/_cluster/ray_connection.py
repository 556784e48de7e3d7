"""The launcher's connection to the agent on one Ray node."""

from __future__ import annotations

import contextlib
import os
import select
import socket
import threading
import time
from collections.abc import Callable
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from tunewright._cluster import ray_node

_AGENT = os.path.join(os.path.dirname(os.path.dirname(__file__)), "tunewright-agent")
# The driver usually answers within this time, so its answer can share the next actor call.
_ANSWER_WAIT_S = 0.003
# The writer thread sleeps while the reader forwards everything, so as not to compete for the GIL.
_WRITER_SLEEP_S = 0.02
_EXIT_S = 15.0
_MAX_CAUSE_CHARACTERS = 3000

ray.cloudpickle.register_pickle_by_value(ray_node)
_Relay = ray.remote(num_cpus=0, max_concurrency=3, enable_task_events=False)(ray_node.NodeRelay)


class NodeConnection:
    """Carries bytes between a socket and a node's agent, until either ends."""

    def __init__(self, number: int, node: dict[str, Any], stream: socket.socket) -> None:
        self.number = number
        self._node = node
        self._stream = stream
        self._reading = threading.Lock()
        self._sequence = 0
        self._has_ended = False
        placement = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
        self._actor = _Relay.options(scheduling_strategy=placement).remote()

    def run(self, tell: Callable[[dict[str, Any]], None]) -> None:
        """`tell` sends the driver a message."""
        try:
            if fault := ray.get(self._actor.start.remote(_AGENT, self._node["NodeManagerAddress"])):
                tell({"error": fault})
                return
            threading.Thread(target=self._write_between_reads, daemon=True).start()
            self._read()
            ray.get(self._actor.close.remote(), timeout=_EXIT_S)
        except ray.exceptions.RayError as error:
            tell({"host": self.number, "cause": str(error).strip()[:_MAX_CAUSE_CHARACTERS]})
        except OSError:
            pass  # the driver has closed the stream

    def close(self) -> None:
        self._has_ended = True
        with contextlib.suppress(OSError):
            self._stream.shutdown(socket.SHUT_RDWR)
        ray.kill(self._actor)

    def _receive_from_driver(self) -> tuple[int, bytes]:
        """A sequence number and the bytes that the driver has sent. The caller holds `_reading`."""
        try:
            data = ray_node.receive_burst(self._stream, socket.MSG_DONTWAIT)
        except BlockingIOError:
            return 0, b""
        self._has_ended |= not data
        self._sequence += 1
        return self._sequence - 1, data

    def _read(self) -> None:
        received: bytes | None = b""
        while received is not None:
            with self._reading:
                sent = 0
                if received:
                    with contextlib.suppress(BlockingIOError):
                        sent = self._stream.send(received, socket.MSG_DONTWAIT)
                if 0 < sent == len(received):
                    select.select([self._stream], [], [], _ANSWER_WAIT_S)
                outgoing = self._receive_from_driver() if sent == len(received) else (0, b"")
            # Without the lock, since a driver that is too busy to read still sends its pulses.
            if sent < len(received):
                self._stream.sendall(memoryview(received)[sent:])
            if self._has_ended:
                return
            received = ray.get(self._actor.exchange.remote(*outgoing))

    def _write_between_reads(self) -> None:
        with contextlib.suppress(ray.exceptions.RayError, OSError):
            while not self._has_ended:
                select.select([self._stream], [], [])
                with self._reading:
                    sequence, data = self._receive_from_driver()
                if data:
                    ray.get(self._actor.write.remote(sequence, data))
                else:
                    time.sleep(_WRITER_SLEEP_S)
            self._actor.close.remote()  # ends the pending read
