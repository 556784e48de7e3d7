"""Runs on a Ray cluster whose nodes are across a network with delay, loss and partitions."""

import itertools
import sys
import time

import psutil
import pytest

from daemons import has_ended
from network import Network
from ray_cluster import RayCluster
from scripting import wait_until
from tunewright import tune

pytestmark = pytest.mark.timeout(400)

# Each attempt notes the time ten times a second, and each step that has been acknowledged.
TICKING = """
    import os, sys, time
    from pathlib import Path
    import tunewright
    from tunewright import tune

    folder = Path.cwd()

    def train(config):
        checkpoint = tune.get_checkpoint()
        node = os.environ["TEST_NODE"]
        with open(folder / f"ticks-{config['x']}-{node}", "a", buffering=1) as ticks:
            for step in range(checkpoint.to_dict()["step"] + 1 if checkpoint else 1, 7):
                while step == 4 and not (folder / "gate").exists():
                    print(time.time(), step - 1, os.getpid(), file=ticks)
                    time.sleep(0.1)
                tune.report({"step": step}, checkpoint=tune.Checkpoint.from_dict({"step": step}))

    tunewright.init(sys.argv[1])
    tune.run(train, config={"x": tune.grid_search([1, 2])}, name="run", verbose=0)
"""


@pytest.fixture
def network():
    network = Network(delay_ms=20, loss_percent=1)
    yield network
    network.close()


def test_a_partition_loses_nothing_and_runs_nothing_twice(network, script):
    def ticks(node):
        files = sorted(script.folder.glob(f"ticks-*-{node}"))
        return [[line.split() for line in path.read_text().splitlines()] for path in files]

    def last_ticks(node):
        return [float(lines[-1][0]) for lines in ticks(node) if lines]

    far, spare = network.add_host(), network.add_host()
    with RayCluster(network.centre, num_cpus=0) as cluster:
        cluster.add_node("far", host=far)
        words = [*network.centre.enter, sys.executable, script.write("ticking.py", TICKING)]
        driver = script.start_program([*words, cluster.address], env=cluster.environment)
        wait_until(lambda: driver.poll() is not None or len(last_ticks("far")) == 2)
        assert driver.poll() is None, driver.communicate()[1]

        # One that Ray sits out only suspends the trials.
        network.cut(far)
        wait_until(lambda: time.time() - max(last_ticks("far")) > 0.5)
        network.heal(far)
        healed = time.time()
        wait_until(lambda: min(last_ticks("far")) > healed)

        old_attempts = [psutil.Process(int(lines[0][2])) for lines in ticks("far")]
        cluster.add_node("spare", host=spare)
        network.cut(far)
        wait_until(lambda: len(last_ticks("spare")) == 2)
        network.heal(far)
        wait_until(lambda: all(map(has_ended, old_attempts)))
        (script.folder / "gate").touch()
        errors = driver.communicate()[1]
    assert driver.returncode == 0, errors
    assert errors.count("was lost") == 1

    for old, new in zip(ticks("far"), ticks("spare"), strict=True):
        assert float(old[-1][0]) < float(new[0][0])
        assert {step for _, step, _ in itertools.chain(old, new)} == {"3"}
    for result in tune.ResultGrid(tune.ExperimentAnalysis(str(script.folder / "run"))):
        assert list(result.metrics_dataframe["step"]) == [1, 2, 3, 4, 5, 6]
