"""Runs on a real Ray cluster."""

import itertools
import json
import shutil
import sys
import tempfile
import time
from pathlib import Path

import psutil
import pytest

import doors
import tunewright
from counting_runs import finish_counting, start_counting, wait_for_trials
from daemons import signal_all
from ray_cluster import RayCluster
from scripting import DEADLINE_S, wait_until
from steered_runs import steer_a_hanging_run
from tunewright import tune

pytestmark = pytest.mark.timeout(400)


@pytest.fixture(scope="module")
def cluster():
    cluster = RayCluster()
    with pytest.MonkeyPatch.context() as patch:
        for name, value in cluster.environment.items():
            patch.setenv(name, value)
        yield cluster
    cluster.close()


@pytest.fixture
def private(cluster):
    """A folder that the driver sees and the nodes do not."""
    return Path(tempfile.mkdtemp(dir=cluster.private))


def test_nodes_come_and_go_and_share_no_disk(cluster, script, private, s3):
    storage = s3.uri("private-nodes")
    environment = {"XDG_CACHE_HOME": str(private)}
    driver = start_counting(script, {"address": cluster.address}, storage, 2, env=environment)
    node = cluster.add_node("second")
    wait_for_trials(script, driver, 4)
    node.kill()
    places = finish_counting(script, driver, storage)
    assert places == [["head"], ["head"], ["second", "head"], ["second", "head"]]
    log = next(key for key in s3.keys("private-nodes") if key.endswith("output.log"))
    assert s3.read(f"private-nodes/{log}").split()[1::2] == b"1 2 3 4 5 6".split()
    assert not list(private.glob("*/*"))  # all is uploaded, and so the working copy has gone


def test_p15_a_frozen_node_is_fenced_out(cluster, script):
    node = cluster.add_node("frozen")
    driver = start_counting(script, {"address": cluster.address}, script.folder)
    processes = node.processes()
    signal_all(processes, "suspend")
    try:
        wait_until(lambda: "was lost" in driver.stderr.readline())
        (script.folder / "gate").touch()
    finally:
        signal_all(processes, "resume")
    places = finish_counting(script, driver, script.folder)
    assert sorted(places) == [["frozen", "head"]] * 2 + [["head"]] * 2
    node.kill()


def test_p15_a_worker_that_holds_the_gil_is_not_dead(cluster, fit):
    def busy(config):
        import ctypes

        return {"rest": ctypes.PyDLL(None).sleep(14)}

    tunewright.init(cluster.address)
    (result,) = fit(busy)
    assert (result.metrics["rest"], result.metrics["iterations_since_restore"]) == (0, 1)
    assert tunewright.cluster_resources()["CPU"] == 2


def test_p25_p26_modules_and_large_objects_reach_the_nodes(cluster, script, private, s3):
    (private / "added").mkdir()
    (private / "added/late.py").write_text("OFFSET = 7")
    (private / "sibling.py").write_text("def total(array):\n    return float(array.sum())")
    source = """
        import os, sys
        import numpy as np, ray, sibling
        from ray import tune

        sys.path.append(os.path.join(os.path.dirname(__file__), "added"))
        data = np.ones(5_000_000)

        def train(config):
            import late
            copy = os.stat(os.environ["TUNEWRIGHT_TRAINABLE_FILE"]).st_ino
            sees = os.path.exists(sys.argv[0])
            total = sibling.total(data) + config["extra"].sum() + late.OFFSET
            return {"total": total, "copy": copy, "sees": sees}

        ray.init(address=sys.argv[1])
        space = {"extra": np.ones(1000)}
        analysis = tune.run(train, config=space, num_samples=6, storage_path=sys.argv[2], verbose=0)
        results = {(r["total"], r["sees"], r["copy"]) for r in analysis.results.values()}
        print([result[:2] for result in results])
    """
    main = script.write(private / "main.py", source)
    options = {"flags": ("-m", "tunewright"), "env": {"XDG_CACHE_HOME": str(private)}}
    done = script(main, cluster.address, s3.uri("modules"), **options)
    assert done.stdout == "[(5001007.0, False)]\n"


def test_p25_a_module_that_a_node_lacks_is_one_error(cluster, script, private):
    shutil.copy(next(Path(psutil.__file__).parent.glob("_psutil_linux*.so")), private)
    source = f"""
        import sys, tunewright
        sys.path.append({str(private)!r})
        import _psutil_linux
        tunewright.init({cluster.address!r})
        tunewright.tune.run(lambda config: len(_psutil_linux.__name__), num_samples=50, name="run")
    """
    errors = script(source, check=False).stderr
    assert "_psutil_linux" in errors
    assert "(on the node " in errors
    assert len(list(script.folder.glob("run/*/params.json"))) <= 3


def test_a_cluster_without_common_storage_is_refused(cluster, fit, private):
    tunewright.init(cluster.address)
    with pytest.raises(ValueError, match=r"cannot see .* remote storage"):
        fit(lambda config: 1, storage_path=private)
    assert not list(private.glob("run/*/params.json"))


def test_p1_a_request_fails_or_waits_for_its_node(cluster, fit, script):
    tunewright.init(cluster.address)
    with pytest.raises(ValueError, match=r"1 GPU, which can never fit.*CPU"):
        fit(tune.with_resources(lambda config: 1, {"gpu": 1}))

    source = f"""
        import os, tunewright
        from tunewright import tune
        tunewright.init({cluster.address!r}, wait_for_nodes=True)
        look = lambda config: {{"devices": os.environ["CUDA_VISIBLE_DEVICES"]}}
        analysis = tune.run(look, resources_per_trial={{"gpu": 0.5}}, num_samples=2)
        print("saw", [result["devices"] for result in analysis.results.values()])
    """
    driver = script.start(source)
    wait_until(lambda: "waiting for a node with 0 CPU, 0.5 GPU" in driver.stdout.readline())
    node = cluster.add_node("gpu", gpus=1)
    assert "saw ['0', '0']" in driver.communicate(timeout=150)[0]
    cluster.remove_node(node)


def test_the_command_line_runs_a_group_across_nodes(cluster, cli):
    node = cluster.add_node("other")
    train = cli.shell_script('touch $RANK-$TEST_NODE; echo "tunewright: {\\"a\\": $WORLD_SIZE}"')
    flags = ("--backend", "ray", "--address", cluster.address, "--workers-per-trial", "2")
    environment = {"TUNEWRIGHT_PYTHON": sys.executable}
    cli("run", "--dir", "out", *flags, "--cpus-per-trial", "2", "--", train, env=environment)
    assert cli.json("trials", "out")[0]["metrics"]["a"] == 2
    assert {path.name[2:] for path in cli.folder.glob("[01]-*")} == {"head", "other"}
    cluster.remove_node(node)


def test_a_trainers_workers_span_nodes_without_a_common_disk(cluster, script, private, s3):
    node = cluster.add_node("other")
    # A trainer inside a trial writes to the storage from the trial's node.
    init = {"address": cluster.address, "runtime_env": {"env_vars": s3.environment}}
    arguments = (json.dumps(init), s3.uri("trainers"), "searched:2", "nested:1")
    options = {"flags": ("-m", "tunewright"), "env": {"XDG_CACHE_HOME": str(private)}}
    done = script(Path(__file__).with_name("training.py"), *arguments, **options)
    assert done.stdout.splitlines() in (["2 nodes", "2 nodes"], ["2 nodes", "1 nodes"])
    cluster.remove_node(node)


def test_a_cpp_program_runs_its_trials_on_the_nodes(cluster, script, cli):
    node = cluster.add_node("other")
    experiment = {"x": list(range(8)), "directory": "out", "address": cluster.address}
    process = doors.start(script, "c++", experiment | {"cpus_per_trial": 2})
    assert process.communicate(timeout=DEADLINE_S)[0] == "5\n"
    nodes = {trial["metrics"]["node"] for trial in cli.json("trials", "out")}
    assert nodes <= {"head", "other"}
    cluster.remove_node(node)


def test_a_trials_tasks_run_on_what_it_has_reserved(cluster, script):
    source = """
        import sys
        import ray
        from ray import tune
        from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy

        @ray.remote
        class Counter:
            count = 0

            def add(self, amount):
                self.count += amount
                return self.count

        def train(config):
            # The run holds both CPUs of the cluster, so neither could run outside its group.
            one = ray.get(ray.remote(lambda: 1).remote())
            group = ray.util.get_current_placement_group()
            second_bundle = PlacementGroupSchedulingStrategy(group, 1)
            own = Counter.options(num_cpus=1, scheduling_strategy=second_bundle).remote()
            return {"count": ray.get(shared.add.remote(own.add.remote(one)))}

        ray.init(sys.argv[1])
        shared = Counter.options(num_cpus=0).remote()
        request = tune.PlacementGroupFactory([{"CPU": 1}, {"CPU": 1}])
        analysis = tune.run(train, num_samples=2, resources_per_trial=request, verbose=0)
        print([trial.last_result["count"] for trial in analysis.trials])
        print(ray.get(ray.remote(num_cpus=2)(lambda: "given back").remote()))
    """
    output = script(source, cluster.address, flags=("-m", "tunewright"))
    assert output.stdout.splitlines()[-2:] == ["[1, 2]", "given back"]


def test_a_trial_that_keeps_killing_its_nodes_actor_fails_with_the_cause(cluster, script):
    source = """
        import os, sys, time, psutil, tunewright

        def train(config):
            ancestors = psutil.Process().parents()
            next(each for each in ancestors if "NodeRelay" in each.cmdline()[0]).kill()
            time.sleep(60)

        tunewright.init(sys.argv[1])
        print(tunewright.tune.Tuner(train).fit()[0].error)
    """
    done = script(source, cluster.address, env={"TUNEWRIGHT_SILENCE_S": "0.5"})
    assert "lost its node 5 times" in done.stdout
    assert "The actor died unexpectedly" in done.stderr


def test_a_slow_callback_suspends_no_trial(cluster, fit, monkeypatch):
    class Slow(tune.Callback):
        def on_trial_result(self, result, **info):
            time.sleep(5 if result["gap"] == 0 else 0)

    def train(config):
        times = [time.time()]
        while config["ticks"] and times[-1] < times[0] + 7:
            time.sleep(0.05)
            times.append(time.time())
        return {"gap": max((b - a for a, b in itertools.pairwise(times)), default=0)}

    monkeypatch.setenv("TUNEWRIGHT_SILENCE_S", "1.5")
    tunewright.init(cluster.address)
    results = fit(train, {"ticks": tune.grid_search([True, False])}, callbacks=[Slow()])
    assert 0 < results[0].metrics["gap"] < 2.5


def test_a_trial_grows_to_the_largest_node(cluster, fit):
    def train(config):
        checkpoint = tune.get_checkpoint()
        cpus = tune.get_context().get_trial_resources().required_resources["CPU"]
        for step in range(checkpoint.to_dict()["step"] + 1 if checkpoint else 0, 3):
            tune.report({"cpus": cpus}, checkpoint=tune.Checkpoint.from_dict({"step": step}))

    node = cluster.add_node("other")
    tunewright.init(cluster.address)
    (result,) = fit(train, scheduler=tune.schedulers.ResourceChangingScheduler())
    assert list(result.metrics_dataframe["cpus"]) == [1, 2, 2]
    cluster.remove_node(node)


@pytest.mark.parametrize("has_credentials", [True, False])
def test_checkpoints_pass_the_driver_only_if_they_must(
    cluster, script, private, s3, has_credentials
):
    variables = s3.environment | ({} if has_credentials else {"AWS_SECRET_ACCESS_KEY": "wrong"})
    options = json.dumps({"address": cluster.address, "runtime_env": {"env_vars": variables}})
    name, megabytes = f"direct-{has_credentials}", 24
    done = script(
        Path(__file__).with_name("large_population.py"),
        *(options, s3.uri(name), megabytes),
        env={"XDG_CACHE_HOME": str(private)},
    )
    copies, moved = map(float, done.stdout.split())
    assert copies > 0
    assert moved < megabytes / 2 if has_credentials else moved > 6 * megabytes
    assert ("go through the driver" in done.stderr) != has_credentials
    assert not any("incoming" in key or "stub" in key for key in s3.keys(name))


def test_a_resumed_run_and_its_callback_find_checkpoints_that_went_direct(
    cluster, script, private, s3
):
    source = """
        import json, sys, tunewright
        from tunewright import tune

        def train(config):
            checkpoint = tune.get_checkpoint()
            step = checkpoint.to_dict()["step"] + 1 if checkpoint else 0
            state = {"step": step, "weights": bytes(2**21)}
            tune.report({"step": step}, checkpoint=tune.Checkpoint.from_dict(state))
            assert step == 2

        class Read(tune.Callback):
            def on_checkpoint(self, checkpoint, **info):
                print(checkpoint.to_dict()["step"])

        for options in sys.argv[2:]:
            with tunewright.init(**json.loads(options)):
                if tune.Tuner.can_restore(f"{sys.argv[1]}/run"):
                    tuner = tune.Tuner.restore(f"{sys.argv[1]}/run", train, resume_errored=True)
                else:
                    config = tune.RunConfig("run", sys.argv[1], callbacks=[Read()], verbose=0)
                    tuner = tune.Tuner(train, run_config=config)
                result = tuner.fit()[0]
        print(result.error, result.checkpoint.to_dict()["step"])
    """
    on_ray = json.dumps({"address": cluster.address, "runtime_env": {"env_vars": s3.environment}})
    done = script(
        source, s3.uri("resumed"), on_ray, on_ray, "{}", env={"XDG_CACHE_HOME": str(private)}
    )
    assert done.stdout.split() == ["0", "1", "2", "None", "2"]
    assert "through the driver" not in done.stderr


def test_a_wrong_address_is_named(fit):
    tunewright.init("127.0.0.1:1")
    with pytest.raises(Exception, match=r"cannot join the Ray cluster at 127.0.0.1:1"):
        fit(lambda config: 1)


def test_a_run_on_ray_is_steered(cluster, script):
    steer_a_hanging_run(script, "python", script.folder / "out", address=cluster.address)
