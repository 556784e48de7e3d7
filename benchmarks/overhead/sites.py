"""Speeds on clusters that are more like real ones.

    scripts/loopback-only python benchmarks/overhead/sites.py [network] [slurm] [storage]

network: beside Ray Tune, on two nodes that are 20 ms away each way and lose 0.1% of packets.
slurm: trials beside one srun for each, in an allocation of two nodes.
storage: what passes through the driver as checkpoints grow, with and without credentials on nodes.
"""

import json
import os
import shlex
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

CONFIG = {"rate": 0.01}
NETWORK_WORK = [
    Work("trials, a process each", 20, trials=(2000, 96)),
    Work("reports, 16 trials at once", 2, trials=(16, 16), reports=(300, 300)),
    Work("reports, 32 trials at once", 2, trials=(32, 32), reports=(300, 300)),
]


def across_network():
    network = Network(delay_ms=20, loss_percent=0.1)
    try:
        with RayCluster(network.centre, num_cpus=0) as cluster:
            for name in ("first", "second"):
                cluster.add_node(name, host=network.add_host(), num_cpus=16)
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

    def in_python(code):
        return shlex.join([sys.executable, "-c", code])

    def search(module, trainable, count):
        imports = f"import {module}; from tunewright import init, tune; init(backend='slurm')"
        return in_python(f"{imports}; tune.run({trainable}, config={CONFIG}, num_samples={count})")

    program = HERE.parents[1] / "build/dev/bin/tunewright"
    flags = "--dir out --backend slurm --searcher random --param 'x=uniform(0,1)'"
    adam = f"import os, torch_adam; torch_adam.train({CONFIG}); os._exit(0)"
    # Each is the tuner's command and its trials, then the same trial for srun and how many.
    works = {
        "the command true": (
            f"{program} run {flags} --samples 10000 -- true {{x}}",
            10000,
            "true",
            200,
        ),
        "an empty function": (search("os", "lambda config: 1", 5000), 5000, in_python("pass"), 200),
        "one step of Adam": (
            search("torch_adam", "torch_adam.train", 1000),
            1000,
            in_python(adam),
            12,
        ),
    }
    os.environ["PYTHONPATH"] += f"{os.pathsep}{HERE.parent / 'real_work/trials'}"
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"TUNE_RESULT_DIR": folder, "OMP_NUM_THREADS": "1"}
        for name, (tuner, trials, trial, steps) in works.items():
            ours = rate_of(trials, tuner)
            theirs = rate_of(
                steps, f"seq {steps} | xargs -P4 -I@ srun --overlap -N1 -n1 -c1 {trial}"
            )
            print(f"{name}: {ours:.0f}/s, one srun each {theirs:.2f}/s: {ours / theirs:.1f} (20)")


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
