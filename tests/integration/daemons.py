"""Servers that a test starts, on loopback, and ends with all that they have started."""

import contextlib
import socket
import subprocess

import psutil


def require_loopback_only():
    others = [name for _, name in socket.if_nameindex() if name.startswith(("e", "w"))]
    assert others == [], "run these tests under scripts/loopback-only"


def free_ports(count):
    with contextlib.ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [server.getsockname()[1] for server in servers]


class Daemon:
    def __init__(self, words, log, **options):
        require_loopback_only()
        self._log = log
        with open(log, "ab") as file:
            self._process = subprocess.Popen(
                list(map(str, words)), stdout=file, stderr=file, **options
            )

    def check(self):
        assert self._process.poll() is None, self._log.read_text()[-3000:]

    def processes(self):
        root = psutil.Process(self._process.pid)
        return [root, *root.children(recursive=True)]

    def kill(self):
        """Kills the server and its descendants without letting them clean up."""
        if self._process.poll() is None:
            signal_all(self.processes(), "kill")
            self._process.communicate()


def signal_all(processes, method):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            getattr(process, method)()


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
