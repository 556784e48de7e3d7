"""A real Ray cluster on one machine, whose nodes cannot see one folder of the driver's."""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from daemons import Daemon, free_ports, has_ended
from scripting import wait_until

_HEALTH = {
    "health_check_initial_delay_ms": 0,
    "health_check_period_ms": 1000,
    "health_check_timeout_ms": 2000,
    "health_check_failure_threshold": 4,
}
# `ray start` adds no second node while Ray is told to stay on loopback.
_NODE = """
import json, signal, sys
from ray._private.node import Node
from ray._private.parameter import RayParams

options = json.loads(sys.argv[1])
ports = {"min_worker_port": 0, "max_worker_port": 0, "dashboard_agent_listen_port": 0}
sizes = {"num_cpus": 2, "object_store_memory": 200_000_000}
parameters = RayParams(**{"include_dashboard": False, **ports, **sizes, **options})
node = Node(parameters, head="gcs_address" not in options)
print("node is up")
signal.pause()
"""


class RayCluster:
    """A head with 2 CPUs. Trials find their node's name in TEST_NODE.

    Args:
        host: Of a `Network`, on which the head runs.
        python: The interpreter of all nodes.
        variables: For all nodes.
        is_sealed: Whether each node has its own processes and temporary files, as Ray Jobs assumes.
            Clients then cannot join from outside.
        head: Ray's parameters for the head.

    Attributes:
        private: Each node has an empty file system of its own mounted there.
        environment: What a client needs to be let in, and to give a node up soon.
    """

    def __init__(
        self, host=None, python=sys.executable, variables=None, port=None, is_sealed=False, **head
    ):
        self._folder = Path(tempfile.mkdtemp(prefix="ray"))  # short enough for socket paths
        self.private = self._folder / "private"
        self.private.mkdir()
        port = port or free_ports(1)[0]
        self.address = f"{host.address if host else '127.0.0.1'}:{port}"
        self.environment = {
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": os.urandom(16).hex(),
            "TUNEWRIGHT_SILENCE_S": "3",
        }
        if host:  # which has no route out
            self.environment["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "1"
        self._python, self._variables, self._is_sealed = python, variables or {}, is_sealed
        self._nodes = []
        try:
            self._start("head", host, {"gcs_server_port": port, "_system_config": _HEALTH, **head})
        except BaseException:
            self.close()
            raise

    def add_node(self, name, gpus=0, host=None, **options):
        options |= {"gcs_address": self.address, "num_gpus": gpus}
        return self._start(name, host, options)

    def remove_node(self, node):
        """Unlike after a kill, the cluster knows at once, and places no later test's work there."""
        (raylet,) = (each for each in node.processes() if each.name() == "raylet")
        raylet.terminate()
        wait_until(lambda: has_ended(raylet))
        node.kill()

    def close(self):
        for node in self._nodes:
            node.kill()
        shutil.rmtree(self._folder, ignore_errors=True)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()

    def _start(self, name, host, options):
        hide = ["unshare", "--mount", *(["--pid", "--fork", "--mount-proc"] * self._is_sealed)]
        hide += ["sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"']
        if host:
            hide, options = [*host.enter, *hide], options | {"node_ip_address": host.address}
        environment = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}
        environment |= self.environment | self._variables
        temporary = self.private if self._is_sealed else self._folder
        environment |= {"TEST_NODE": name, "PYTHONUNBUFFERED": "1", "TMPDIR": str(temporary)}
        log = self._folder / f"{name}-{len(self._nodes)}.log"
        words = [*hide, self.private, self._python, "-c", _NODE, json.dumps(options)]
        self._nodes.append(node := Daemon(words, log, env=environment, cwd="/"))
        wait_until(lambda: node.check() or "node is up" in log.read_text())
        return node
