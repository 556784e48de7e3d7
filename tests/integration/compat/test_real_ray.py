"""Ray's tasks, actors, data sets and RLlib beside Tunewright."""

import sys
from pathlib import Path

import pytest

from scripting import ROOT, wait_until

SCRIPTS = Path(__file__).parent / "scripts"
ALIAS = ("-m", "tunewright")

pytestmark = pytest.mark.timeout(900)


def last_line(script, source, flags=ALIAS):
    """Of a script that must succeed, and leave no process behind."""
    driver = script.start(source, flags=flags)
    output, errors = driver.communicate()
    assert driver.returncode == 0, errors
    assert "fresh interpreters" not in output + errors
    wait_until(lambda: not script.survivors())
    return output.splitlines()[-1]


@pytest.mark.parametrize("name", ["mixed.py", "tune_ppo.py"])
def test_an_unedited_script_passes_its_own_checks(script, name):
    assert last_line(script, SCRIPTS / name) == "done"


def test_a_script_that_uses_only_tune_never_imports_ray(script):
    source = """
        import pickle, sys
        import ray, ray.cloudpickle, ray.exceptions, ray.util
        from ray import tune

        def is_imported():
            return "ray._raylet" in sys.modules

        def train(config):
            return {"sum": ray.get(config["data"]) + ray.get(data), "is_imported": is_imported()}

        with ray.init(num_cpus=2, include_dashboard=False):
            data = ray.put(2)
            tune.register_env("unused", dict)
            result = tune.run(train, config={"data": data}, verbose=0).trials[0].last_result
            ray.available_resources(), ray.cloudpickle.dumps(train), ray.exceptions.RayError
            pickle.whichmodule(object(), "unheard_of")  # asks every module
        print(result["sum"], result["is_imported"], is_imported())
    """
    assert last_line(script, source) == "4 False False"


def test_the_first_trial_that_needs_ray_has_the_driver_start_it(script):
    source = """
        import sys
        import ray
        from ray import tune

        def train(config):
            (node,) = ray.nodes()

            @ray.remote(num_cpus=0)
            class Names(list):
                def add(self, name):
                    self.append(name)
                    return len(self)

            names = Names.options(name="names", get_if_exists=True, lifetime="detached").remote()
            return {"count": ray.get(names.add.remote("trial")), "cpus": node["Resources"]["CPU"]}

        ray.init(num_cpus=2, include_dashboard=False)
        results = tune.run(train, num_samples=2, verbose=0).results_df
        last = ray.get(ray.get_actor("names").add.remote("driver"))
        print(sorted(results["count"]), last, set(results["cpus"]))
    """
    assert last_line(script, source) == "[1, 2] 3 {2.0}"


def test_trials_join_a_ray_that_the_script_started_without_the_alias(script):
    source = """
        import ray
        from tunewright import tune

        def train(config):
            ray.init(ignore_reinit_error=True)
            return {"value": ray.get(data), "namespace": ray.get_runtime_context().namespace}

        ray.init(num_cpus=1, include_dashboard=False, namespace="drivers")
        data = ray.put(7)
        result = tune.run(train, verbose=0).trials[0].last_result
        print(result["value"], result["namespace"])
    """
    assert last_line(script, source, flags=()) == "7 drivers"


def test_auto_raises_where_there_is_no_cluster(script):
    source = script.write("auto.py", "import ray\nray.init('auto')")
    # A network of its own hides the clusters of other tests.
    driver = script.start_program([ROOT / "scripts/loopback-only", sys.executable, *ALIAS, source])
    error = driver.communicate()[1].splitlines()[-1]
    assert error.startswith("ConnectionError: cannot join the Ray cluster at auto")
