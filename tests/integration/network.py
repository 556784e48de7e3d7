"""Hosts in network namespaces of their own, with slow and lossy links to one bridge."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import psutil

from daemons import Daemon
from scripting import wait_until


class Host:
    """`enter` holds the words that run a command on it."""

    def __init__(self, address, log):
        self.address = address
        self.holder = Daemon(["unshare", "--net", "sleep", "infinity"], log)
        process = self.holder.processes()[0]
        wait_until(lambda: psutil.Process(process.pid).name() == "sleep")
        self.enter = ["nsenter", f"--net=/proc/{process.pid}/ns/net"]
        self.ip("link set lo up")

    def ip(self, *commands):
        for command in commands:
            subprocess.run([*self.enter, "ip", *command.split()], check=True)


class Network:
    """No host has a route beyond it. `centre` holds the bridge."""

    def __init__(self, delay_ms, loss_percent):
        self._folder = Path(tempfile.mkdtemp(prefix="net"))
        self._faults = ["-d", delay_ms, "-l", loss_percent]
        self.centre = Host("10.77.0.1", self._folder / "log")
        self.centre.ip(
            "link add bridge0 type bridge",
            "addr add 10.77.0.1/24 dev bridge0",
            "link set bridge0 up",
        )
        self._daemons = [self.centre.holder]
        self._ports = {}

    def add_host(self):
        """Each packet to or from it is delayed, or lost."""
        number = len(self._ports) + 2
        host = Host(f"10.77.0.{number}", self._folder / "log")
        port = self._ports[host] = f"port{number}"
        socket = self._folder / port
        host.ip(
            "tuntap add link0 mode tap",
            f"addr add {host.address}/24 dev link0",
            "link set link0 up",
        )
        self.centre.ip(f"tuntap add {port} mode tap", f"link set {port} master bridge0 up")
        self._daemons.append(host.holder)
        self._start(*host.enter, "vde_switch", "--hub", "--tap", "link0", "--sock", socket)
        wait_until((socket / "ctl").exists)
        self._start(*self.centre.enter, "wirefilter", "-v", f"{socket}:tap://{port}", *self._faults)
        return host

    def cut(self, host):
        """Packets vanish, and neither end is told."""
        self.centre.ip(f"link set {self._ports[host]} nomaster")

    def heal(self, host):
        self.centre.ip(f"link set {self._ports[host]} master bridge0")

    def close(self):
        for daemon in self._daemons:
            daemon.kill()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _start(self, *words):
        # Both programs end when their input does.
        self._daemons.append(Daemon(words, self._folder / "log", stdin=subprocess.PIPE))
