"""The process in which real Ray runs: see src/exec/cluster/ray_backend.cpp for the other end.

Each lease is a placement group, which reserves resources without starting a process. Each node
with a lease runs one relay actor.
"""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import socket
import sys
import threading
import time
from typing import Any

import ray
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy

from tunewright._cluster import ray_capacity
from tunewright._cluster.ray_connection import NodeConnection
from tunewright._cluster.ray_leases import LeaseTable, bundle_of
from tunewright._cluster.ray_start import probe

_CONTROL_DESCRIPTOR = 3
_CAPACITY_S = 5.0


def _connect(address: str) -> None:
    probe(ray, address)
    ray.init(address=address, log_to_driver=False, logging_level="ERROR")


def check_address() -> None:
    probe(ray, sys.argv[1])


def print_resources() -> None:
    _connect(sys.argv[1])
    print(json.dumps(ray.cluster_resources()))


class _Launcher:
    def __init__(self, control: socket.socket, waits: bool | None) -> None:
        self._control = control
        self._waits = waits
        self._lock = threading.RLock()
        self._sending = threading.Lock()
        self._groups: dict[int, Any] = {}
        self._lease_hosts: dict[int, NodeConnection] = {}
        self._hosts: dict[str, NodeConnection] = {}
        self._threads: list[threading.Thread] = []
        self._numbers = itertools.count()
        self._feasible: set[str] = set()
        self._table = LeaseTable(ray, ray.get_runtime_context().get_job_id())

    def send(self, message: dict[str, Any], *descriptors: int) -> None:
        line = json.dumps(message).encode() + b"\n"
        with self._sending, contextlib.suppress(OSError):
            self._control.sendall(line[socket.send_fds(self._control, [line], descriptors) :])

    def request(self, lease: int, share: dict[str, Any], text: str) -> None:
        bundle = bundle_of(share)
        # A request that fitted once is not checked again, since a lost node may come back.
        if text not in self._feasible:
            nodes = ray_capacity.list_offers()
            room = sum(min(each.get(k, 0) // v for k, v in bundle.items()) for each in nodes)
            if room < max(share.get("workers", 1), 1) and not self._waits_for(text, nodes):
                return
            self._feasible.add(text)
        self._groups[lease] = group = ray.util.placement_group([bundle])
        threading.Thread(target=self._await, args=(lease, group, bundle), daemon=True).start()

    def report_capacity(self) -> None:
        """Runs for as long as the process does."""
        sent = None
        while True:
            time.sleep(_CAPACITY_S)
            with contextlib.suppress(ray.exceptions.RayError):
                if ray.is_initialized() and (capacity := ray_capacity.describe()) != sent:
                    self.send(sent := capacity)

    def release(self, lease: int) -> None:
        with self._lock:
            self._lease_hosts.pop(lease, None)
            if group := self._groups.pop(lease, None):
                self._table.remove_when_free(group)

    def close(self) -> None:
        """Waits for the agents to clean up. The driver has already closed their streams."""
        for thread in self._threads:
            thread.join()
        with contextlib.suppress(ray.exceptions.RayError):
            self._table.clear()

    def _waits_for(self, request: str, nodes: list[dict[str, float]]) -> bool:
        """Tells the driver what becomes of a request that fits no node."""
        if self._waits or (self._waits is None and ray_capacity.has_autoscaler()):
            self.send({"notice": f"No node has room for {request} yet. The run waits for one."})
            return True
        offers = list(map(dict, dict.fromkeys(tuple(sorted(each.items())) for each in nodes)))
        self.send(
            {
                "error": f"a trial asks for {request}, which can never fit: the cluster's "
                f"{len(nodes)} nodes have {offers}. If more are to come, set wait_for_nodes"
            }
        )
        return False

    def _await(self, lease: int, group: Any, bundle: dict[str, float]) -> None:
        while lease in self._groups:
            # The group's node may die at any point, and Ray then places the group again.
            with contextlib.suppress(ray.exceptions.RayError, StopIteration):
                if group.wait(1):
                    gpus = _find_gpus(group, bundle["GPU"]) if "GPU" in bundle else []
                    home = ray.util.placement_group_table(group)["bundles_to_node_id"][0]
                    node = next(n for n in ray.nodes() if n["NodeID"] == home and n["Alive"])
                    self._grant(lease, node, bundle, gpus)
                    return

    def _grant(
        self, lease: int, node: dict[str, Any], bundle: dict[str, float], gpus: list[str]
    ) -> None:
        with self._lock:
            if lease not in self._groups:
                return
            if node["NodeID"] not in self._hosts:
                ours, theirs = socket.socketpair()
                self._hosts[node["NodeID"]] = host = NodeConnection(next(self._numbers), node, ours)
                with theirs:
                    self.send({"stream_of": host.number}, theirs.fileno())
                self._threads.append(
                    threading.Thread(target=self._serve, args=(node["NodeID"], host), daemon=True)
                )
                self._threads[-1].start()
            self._table.offer(self._groups[lease], node["NodeID"], bundle, gpus)
            self._lease_hosts[lease] = host = self._hosts[node["NodeID"]]
            self.send({"grant": lease, "host": host.number, "gpus": gpus})

    def _serve(self, node_id: str, host: NodeConnection) -> None:
        try:
            host.run(self.send)
        finally:
            with self._lock:
                del self._hosts[node_id]
                host.close()
                for lease in [lease for lease, home in self._lease_hosts.items() if home is host]:
                    self.release(lease)


def _find_gpus(group: Any, amount: float) -> list[str]:
    """Runs a task in the group, which is the only way to learn the group's GPU ids."""
    task = ray.remote(lambda: [str(device) for device in ray.get_gpu_ids()]).options(
        num_cpus=0, num_gpus=amount, scheduling_strategy=PlacementGroupSchedulingStrategy(group)
    )
    return list(ray.get(task.remote()))


def main() -> None:
    os.set_inheritable(_CONTROL_DESCRIPTOR, False)
    control = socket.socket(fileno=_CONTROL_DESCRIPTOR)
    messages = map(json.loads, control.makefile("rb"))
    options = next(messages)
    try:
        _connect(options["address"])
    except ConnectionError as error:
        sys.exit(str(error))
    launcher = _Launcher(control, options["waits"])
    launcher.send(ray_capacity.describe())
    threading.Thread(target=launcher.report_capacity, daemon=True).start()
    with contextlib.suppress(ConnectionResetError):
        for message in messages:
            if "request" in message:
                launcher.request(message["request"], message["share"], message["text"])
            else:
                launcher.release(message["release"])
    launcher.close()
