"""Speeds on clusters that are more like real ones.

    scripts/loopback-only python benchmarks/overhead/sites.py [network] [slurm] [storage]

network: beside Ray Tune, on two nodes that are 20 ms away in each direction and lose 0.1% of packets.
slurm: trials that do nothing, beside one srun for each, in an allocation of two nodes.
storage: what passes through the driver as checkpoints grow, with and without credentials on nodes.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from compare import HERE, Work, compare_rates, prepare

TESTS = HERE.parents[1] / "tests"
sys.path += [str(TESTS / tier) for tier in ("python", "integration")]
from network import Network  # noqa: E402
from ray_cluster import RayCluster  # noqa: E402
from seaweed import S3Server  # noqa: E402
from slurm_cluster import SlurmCluster  # noqa: E402

NETWORK_WORK = [
    Work("trials, a process each", 20, trials=(600, 24)),
    Work("reports, 16 trials at once", 2, trials=(16, 16), reports=(300, 300)),
]


def across_network():
    network = Network(delay_ms=20, loss_percent=0.1)
    try:
        with RayCluster(network.centre, num_cpus=0) as cluster:
            for name in ("first", "second"):
                cluster.add_node(name, host=network.add_host(), num_cpus=8)
            variables = cluster.environment | {
                "WORKLOAD_INIT": json.dumps({"address": cluster.address})
            }
            del variables["TUNEWRIGHT_SILENCE_S"]
            command = [*network.centre.enter, sys.executable, __file__, "at-centre"]
            subprocess.run(command, env=os.environ | variables, check=True)
    finally:
        network.close()


def on_slurm():
    def rate_of(count, command):
        """It includes the command's start, but not the allocation's."""
        started = time.perf_counter()
        subprocess.run(command, shell=True, check=True, cwd=folder, stdout=subprocess.DEVNULL)
        return count / (time.perf_counter() - started)

    tuner = f'{sys.executable} -c \'from tunewright import init, tune; init(backend="slurm"); '
    tuner += 'tune.run(lambda config: 1, num_samples=5000, storage_path=".")\''
    with tempfile.TemporaryDirectory() as folder:
        ours = rate_of(5000, tuner)
        theirs = rate_of(200, "seq 200 | xargs -P4 -n1 srun --overlap -N1 -n1 -c1 true")
    print(
        f"Slurm: {ours:.0f} trials/s, one srun each {theirs:.1f}/s: {ours / theirs:.1f} (target 20)"
    )


def in_allocation():
    cluster = SlurmCluster()
    try:
        cluster.wait_until_idle()
        command = ["salloc", "-Q", "--nodes=2", "--ntasks=4", sys.executable, __file__, "in-job"]
        subprocess.run(command, env=os.environ | cluster.environment, check=True)
    finally:
        cluster.close()


def through_storage():
    population = TESTS / "integration/clusters/large_population.py"
    with tempfile.TemporaryDirectory() as folder, RayCluster() as cluster:
        (server := S3Server(Path(folder))).start()
        variables = os.environ | cluster.environment | server.environment
        variables["XDG_CACHE_HOME"] = str(cluster.private)
        try:
            for way, change in {
                "direct": {},
                "relayed": {"AWS_SECRET_ACCESS_KEY": "wrong"},
            }.items():
                for_nodes = {"env_vars": server.environment | change}
                options = json.dumps({"address": cluster.address, "runtime_env": for_nodes})
                for size in ("2", "16", "128"):
                    command = [sys.executable, population, options, server.uri(way + size), size]
                    done = subprocess.run(command, env=variables, check=True, capture_output=True)
                    written = float(done.stdout.split()[1])
                    print(f"6 checkpoints of {size} MB, {way}: the driver writes {written:.1f} MB")
        finally:
            server.stop()


PARTS = {
    "network": lambda: (prepare(), across_network()),
    "slurm": in_allocation,
    "storage": through_storage,
    "at-centre": lambda: compare_rates(NETWORK_WORK, repeats=1),
    "in-job": on_slurm,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or ("network", "slurm", "storage"):
        PARTS[part]()
