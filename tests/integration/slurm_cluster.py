"""Debian's slurmctld and two slurmd on one machine."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from daemons import Daemon, free_ports
from scripting import wait_until


class SlurmCluster:
    """The partition `main`, of the nodes n1 and n2 with 2 CPUs each."""

    def __init__(self):
        self._folder = folder = Path(tempfile.mkdtemp(prefix="slurm"))
        folder.chmod(0o755)
        control, *node_ports = free_ports(3)
        nodes = dict(zip(("n1", "n2"), node_ports, strict=True))
        lines = f"""
            ClusterName=test
            SlurmctldHost=localhost
            SlurmctldPort={control}
            SlurmUser=root
            AuthInfo=socket={folder}/munge.sock
            StateSaveLocation={folder}/state
            SlurmdSpoolDir={folder}/%n
            SlurmctldPidFile={folder}/ctld.pid
            SlurmdPidFile={folder}/%n.pid
            ProctrackType=proctrack/linuxproc
            SelectType=select/cons_tres
            SelectTypeParameters=CR_CPU
            SlurmdParameters=config_overrides
            SchedulerParameters=batch_sched_delay=0,sched_interval=1
            EnforcePartLimits=ALL
            KillWait=10
        """.split()
        lines += [f"NodeName={n} NodeHostname=localhost Port={p} CPUs=2" for n, p in nodes.items()]
        lines += ["PartitionName=main Nodes=n1,n2 Default=YES\n"]
        (folder / "slurm.conf").write_text("\n".join(lines))
        self.environment = {"SLURM_CONF": str(folder / "slurm.conf")}

        self._daemons = []
        subprocess.run(["/usr/sbin/mungekey", "-c", "-k", folder / "key"], check=True)
        files = {
            "socket": "munge.sock",
            "key-file": "key",
            "pid-file": "m.pid",
            "seed-file": "seed",
        }
        self._start("munged", "-F", *(f"--{flag}={folder}/{name}" for flag, name in files.items()))
        wait_until((folder / "munge.sock").exists)
        self._start("slurmctld", "-D")
        for name in nodes:
            self._start("slurmd", "-D", "-N", name)

    def wait_until_idle(self):
        def is_idle():
            for daemon in self._daemons:
                daemon.check()
            return self("sinfo", "-h", "-N", "-o", "%t").split() == ["idle", "idle"]

        wait_until(is_idle)

    def __call__(self, *words):
        """What one of Slurm's commands prints."""
        environment = os.environ | self.environment
        return subprocess.run(words, env=environment, capture_output=True, text=True).stdout

    def close(self):
        for daemon in self._daemons:
            daemon.kill()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _start(self, program, *flags):
        log = self._folder / f"{program}-{len(self._daemons)}.log"
        words = [f"/usr/sbin/{program}", *flags]
        self._daemons.append(Daemon(words, log, env=os.environ | self.environment))
