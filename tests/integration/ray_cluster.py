"""A real Ray cluster on one machine, whose nodes cannot see one folder of the driver's."""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from daemons import Daemon, free_ports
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
parameters = RayParams(include_dashboard=False, **ports, **sizes, **options)
node = Node(parameters, head="gcs_address" not in options)
print("node is up")
signal.pause()
"""


class RayCluster:
    """A head with 2 CPUs. Trials find their node's name in TEST_NODE.

    Attributes:
        private: Each node has an empty file system of its own mounted there.
        environment: What a client needs to be let in.
    """

    def __init__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="ray"))  # short enough for socket paths
        self.private = self._folder / "private"
        self.private.mkdir()
        (port,) = free_ports(1)
        self.address = f"127.0.0.1:{port}"
        self.environment = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": os.urandom(16).hex()}
        self._nodes = []
        self._start("head", {"gcs_server_port": port, "_system_config": _HEALTH})

    def add_node(self, name, gpus=0):
        return self._start(name, {"gcs_address": self.address, "num_gpus": gpus})

    def close(self):
        for node in self._nodes:
            node.kill()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _start(self, name, options):
        hide = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"']
        environment = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}
        environment |= self.environment
        environment |= {"TEST_NODE": name, "PYTHONUNBUFFERED": "1", "TMPDIR": str(self._folder)}
        log = self._folder / f"{name}-{len(self._nodes)}.log"
        words = [*hide, self.private, sys.executable, "-c", _NODE, json.dumps(options)]
        self._nodes.append(node := Daemon(words, log, env=environment, cwd="/"))
        wait_until(lambda: node.check() or "node is up" in log.read_text())
        return node
