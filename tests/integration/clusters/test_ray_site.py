"""Runs under Ray Jobs, Ray's autoscaler and its memory monitor."""

import json
import os
from pathlib import Path

import psutil
import pytest

from daemons import free_ports
from ray_cluster import RayCluster

pytestmark = pytest.mark.timeout(400)
# Ray's local test provider. Under its own type's name it needs a file that Ray's wheel lacks.
PROVIDER = "ray.autoscaler._private.fake_multi_node.node_provider.FakeMultiNodeProvider"
# The id under which it knows the head.
HEAD_ID = "f" * 51 + "00000"


def test_a_submitted_job_uses_the_cluster(script):
    python = Path(os.environ["TUNEWRIGHT_RAY_JOBS_PYTHON"])
    (port,) = free_ports(1)
    script.write("job/helper.py", "import os\nnode = lambda: os.environ['TEST_NODE']")
    source = """
        import sys
        import helper
        from ray import tune

        train = lambda config: {"node": helper.node()}
        analysis = tune.run(train, num_samples=2, storage_path=sys.argv[1], verbose=0)
        print("ran on", {result["node"] for result in analysis.results.values()})
    """
    script.write("job/search.py", source)
    head = {"include_dashboard": True, "dashboard_host": "127.0.0.1", "dashboard_port": port}
    variables = {"PYTHONPATH": script.environment["PYTHONPATH"]}
    with RayCluster(
        python=python, variables=variables, is_sealed=True, num_cpus=0, **head
    ) as cluster:
        cluster.add_node("worker")
        submit = [python.with_name("ray"), "job", "submit", f"--address=http://127.0.0.1:{port}"]
        command = [python, "-m", "tunewright", "search.py", script.folder]
        job = script.start_program(
            [*submit, "--working-dir=job", "--", *command], env=cluster.environment
        )
        output, errors = job.communicate(timeout=200)
    assert "ran on {'worker'}" in output, output + errors


@pytest.mark.parametrize("version", [1, 2])
def test_the_autoscaler_starts_the_first_gpu_node(script, version):
    (port,) = free_ports(1)
    small = {"object_store_memory": 100_000_000}
    types = {
        "ray.head.default": {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0},
        "gpu": {"resources": {"CPU": 1, "GPU": 1, **small}, "node_config": {}, "max_workers": 1},
    }
    provider = {"type": "external", "module": PROVIDER, "gcs_address": f"127.0.0.1:{port}"}
    flags = "use_node_id_as_ip disable_node_updaters disable_launch_config_check launch_multiple"
    commands = "initialization setup head_setup worker_setup head_start_ray worker_start_ray"
    config = {
        "cluster_name": "test",
        "provider": provider | dict.fromkeys(flags.split(), True),
        "available_node_types": types,
        "head_node_type": "ray.head.default",
        "max_workers": 1,
        "upscaling_speed": 1,
        "idle_timeout_minutes": 5,
        "auth": {},
        "file_mounts": {},
        "cluster_synced_files": [],
        **{f"{name}_commands": [] for name in commands.split()},
    }
    variables = {
        "AUTOSCALER_UPDATE_INTERVAL_S": "1",
        "RAY_enable_autoscaler_v2": str(version - 1),
        "RAY_FAKE_CLUSTER": "1",
        "RAY_CLOUD_INSTANCE_ID": HEAD_ID if version == 2 else "",
        "RAY_OVERRIDE_NODE_ID_FOR_TESTING": HEAD_ID,
    }
    path = script.write("autoscaler.yaml", json.dumps(config))
    source = """
        import os, sys, tunewright
        tunewright.init(sys.argv[1])
        look = lambda config: {"gpu": os.environ["CUDA_VISIBLE_DEVICES"]}
        analysis = tunewright.tune.run(look, resources_per_trial={"gpu": 1}, verbose=0)
        print(analysis.trials[0].last_result["gpu"])
    """
    head = {"num_cpus": 0, "autoscaling_config": str(path)}
    with RayCluster(variables=variables, port=port, **head) as cluster:
        done = script(source, cluster.address, env=cluster.environment)
    assert done.stdout == "0\n"
    assert "The run waits for one" in done.stderr


def test_a_hungry_trial_fails_with_the_cause_and_spares_its_neighbour(script):
    memory = psutil.virtual_memory()
    # Well above what other tests add meanwhile, and soon reached.
    share = 1 - (memory.available - 4 * 2**30) / memory.total
    source = """
        import sys, time, tunewright
        from pathlib import Path
        from tunewright import tune

        over = Path("over").absolute()

        def train(config):
            held = []
            while config["is_hungry"] and len(held) < 200:
                held.append(bytearray(b"x") * 2**25)
                time.sleep(0.05)
            while not over.exists():
                time.sleep(0.05)
            return {"done": True}

        class Release(tune.Callback):
            def on_trial_error(self, **info):
                over.touch()

        tunewright.init(sys.argv[1])
        hungry, neighbour = tune.Tuner(
            train,
            param_space={"is_hungry": tune.grid_search([True, False])},
            run_config=tune.RunConfig(verbose=0, callbacks=[Release()]),
        ).fit()
        print(hungry.error, "|", neighbour.error)
    """
    with RayCluster(variables={"RAY_memory_usage_threshold": str(share)}) as cluster:
        done = script(source, cluster.address, env=cluster.environment)
    assert "killed for want of memory" in done.stdout
    assert done.stdout.endswith("| None\n")
    assert "was lost" not in done.stderr
