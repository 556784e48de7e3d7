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
        flags = [f"--port={port}", f"--temp-dir={self._folder}/tmp", "--include-dashboard=false"]
        self._start("head", ["--head", *flags, f"--system-config={json.dumps(_HEALTH)}"])

    def add_node(self, name, *flags):
        return self._start(name, [f"--address={self.address}", *flags])

    def close(self):
        for node in self._nodes:
            node.kill()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _start(self, name, flags):
        hide = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"']
        start = [sys.executable, "-m", "ray.scripts.scripts", "start", "--block", "--num-cpus=2"]
        ports = ["--dashboard-agent-listen-port=0", "--min-worker-port=0", "--max-worker-port=0"]
        others = ["--disable-usage-stats", "--object-store-memory=200000000"]
        environment = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}
        environment |= self.environment
        environment |= {"TEST_NODE": name, "PYTHONUNBUFFERED": "1", "TMPDIR": str(self._folder)}
        log = self._folder / f"{name}-{len(self._nodes)}.log"
        words = [*hide, self.private, *start, *ports, *others, *flags]
        self._nodes.append(node := Daemon(words, log, env=environment, cwd="/"))
        wait_until(lambda: node.check() or "Ray runtime started" in log.read_text())
        return node
