"""Debian's slurmctld and two slurmd on one machine."""

import os
import shutil
import stat
import subprocess
import tempfile
from pathlib import Path

from daemons import Daemon, free_ports
from scripting import wait_until

SUBMIT_LIMIT = 2


class SlurmCluster:
    """The partition `main`, of the nodes n1 and n2.

    Args:
        is_site: Whether it is set up as sites are. Each node then has 4 CPUs in place of 2, and 4
            GPUs on stand-in device files. A task prolog prints. Jobs are charged to the account
            `usual`, or to `limited`, which may have SUBMIT_LIMIT of them.
    """

    def __init__(self, is_site=False):
        self._folder = folder = Path(tempfile.mkdtemp(prefix="slurm"))
        folder.chmod(0o755)
        self._daemons = []
        self.environment = {"SLURM_CONF": str(folder / "slurm.conf")}
        control, accounting, *node_ports = free_ports(4)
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
            SchedulerParameters=batch_sched_delay=0,sched_interval=1,bf_interval=1
            EnforcePartLimits=ALL
            KillWait=10
        """.split()
        size = "CPUs=4 Gres=gpu:a100:4" if is_site else "CPUs=2"
        nodes = dict(zip(("n1", "n2"), node_ports, strict=True))
        lines += self._write_site_files(accounting) if is_site else []
        lines += [f"NodeName={n} NodeHostname=localhost Port={p} {size}" for n, p in nodes.items()]
        lines += ["PartitionName=main Nodes=n1,n2 Default=YES\n"]
        (folder / "slurm.conf").write_text("\n".join(lines))
        try:
            self._start_munge()
            if is_site:
                self._start_accounting(accounting)
            self._start("slurmctld", "-D")
            for name in nodes:
                self._start("slurmd", "-D", "-N", name)
        except BaseException:
            self.close()
            raise

    def wait_until_idle(self):
        self._wait_until(lambda: self("sinfo", "-h", "-N", "-o", "%t").split() == ["idle", "idle"])

    def __call__(self, *words):
        """What one of Slurm's commands prints."""
        environment = os.environ | self.environment
        return subprocess.run(words, env=environment, capture_output=True, text=True).stdout

    def close(self):
        for daemon in self._daemons:
            daemon.kill()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _write_site_files(self, accounting_port):
        """Returns the lines that name them in slurm.conf."""
        folder = self._folder
        for index in range(4):
            os.mknod(
                folder / f"nvidia{index}", stat.S_IFCHR | 0o666, os.makedev(1, 3)
            )  # as /dev/null
        (folder / "gres.conf").write_text(f"Name=gpu Type=a100 File={folder}/nvidia[0-3]\n")
        (folder / "prolog").write_text('#!/bin/sh\necho "print Welcome to the cluster"\n')
        (folder / "prolog").chmod(0o755)
        return f"""
            GresTypes=gpu
            TaskProlog={folder}/prolog
            AccountingStorageType=accounting_storage/slurmdbd
            AccountingStorageHost=localhost
            AccountingStoragePort={accounting_port}
            AccountingStoragePass={folder}/munge.sock
            AccountingStorageEnforce=limits
        """.split()

    def _start_munge(self):
        folder = self._folder
        subprocess.run(["/usr/sbin/mungekey", "-c", "-k", folder / "key"], check=True)
        files = {
            "socket": "munge.sock",
            "key-file": "key",
            "pid-file": "m.pid",
            "seed-file": "seed",
        }
        self._start("munged", "-F", *(f"--{flag}={folder}/{name}" for flag, name in files.items()))
        self._wait_until((folder / "munge.sock").exists)

    def _start_accounting(self, port):
        folder = self._folder
        install = ["mariadb-install-db", "--no-defaults", "--user=root", "--skip-test-db"]
        subprocess.run([*install, f"--datadir={folder}/database"], check=True, capture_output=True)
        (database_port,) = free_ports(1)
        self._start(
            "mariadbd",
            *("--no-defaults", "--user=root", "--skip-grant-tables", "--bind-address=127.0.0.1"),
            f"--port={database_port}",
            f"--datadir={folder}/database",
            f"--socket={folder}/database.sock",
        )
        self._wait_until((folder / "database.sock").exists)
        lines = f"""
            AuthInfo=socket={folder}/munge.sock
            DbdHost=localhost
            DbdPort={port}
            PidFile={folder}/dbd.pid
            SlurmUser=root
            StorageType=accounting_storage/mysql
            StorageHost=127.0.0.1
            StoragePort={database_port}
        """.split()
        (folder / "slurmdbd.conf").write_text("\n".join(lines) + "\n")
        (folder / "slurmdbd.conf").chmod(0o600)
        self._start("slurmdbd", "-D")

        def has_cluster():
            self("sacctmgr", "-i", "add", "cluster", "test")
            return "test" in self("sacctmgr", "-n", "list", "cluster")

        self._wait_until(has_cluster)
        for words in (
            "add account usual,limited",
            "add user root account=usual,limited",
            "modify user root set DefaultAccount=usual",
            f"modify user root where account=limited set MaxSubmitJobs={SUBMIT_LIMIT}",
        ):
            self("sacctmgr", "-i", *words.split())

    def _wait_until(self, condition):
        wait_until(lambda: not any(daemon.check() for daemon in self._daemons) and condition())

    def _start(self, program, *flags):
        log = self._folder / f"{program}-{len(self._daemons)}.log"
        words = [f"/usr/sbin/{program}", *flags]
        self._daemons.append(Daemon(words, log, env=os.environ | self.environment))


def submit(script, *words, flags=("--nodes=2", "--ntasks-per-node=2")):
    """Runs a command as a batch job. The process prints the job's id, and ends with the job."""
    batch = script.folder / "batch.sh"
    if not batch.exists():  # an earlier sbatch may be reading it
        script.write(batch.name, '#!/bin/sh\nexec "$@"\n')
    return script.start_program(["sbatch", "--wait", "--parsable", *flags, batch, *words])
