"""A trial's process: where it comes from, what it shares and what it may start."""

import json
import os

import pytest

from tunewright import tune

BOOSTING = """
    import sys

    # LightGBM would spend seconds on importing these.
    sys.modules.update(dict.fromkeys(["sklearn", "pandas", "pyarrow"]))

    import lightgbm
    import numpy as np

    def train(config):
        x = np.random.default_rng(0).normal(size=(2000, 8))
        settings = {"num_threads": 2, "verbose": -1}
        model = lightgbm.train(settings, lightgbm.Dataset(x, x[:, 0]), num_boost_round=3)
        return {"trees": model.num_trees()}
"""


@pytest.mark.parametrize("warms_up_on_import", [False, True])
def test_p21_openmp_work_before_the_run_hangs_no_trial(script, warms_up_on_import):
    script.write("boosting.py", BOOSTING + "\n    train({})" * warms_up_on_import)
    done = script(
        """
        import boosting
        import tunewright
        from tunewright import tune

        boosting.train({})
        tunewright.init(num_cpus=2)
        analysis = tune.run(
            boosting.train, num_samples=2, resources_per_trial={"cpu": 2}, verbose=0
        )
        print([trial.last_result["trees"] for trial in analysis.trials])
        """
    )
    assert done.stdout.splitlines()[-1] == "[3, 3]"
    assert done.stderr.count("Trials start as fresh interpreters") == warms_up_on_import
    assert ("thread running" in done.stderr) == warms_up_on_import


def test_p22_a_module_sees_its_trials_device_already_on_import(script):
    script.write(
        "devices.py",
        """
        import os
        import time
        from pathlib import Path

        ON_IMPORT = os.environ["CUDA_VISIBLE_DEVICES"]

        def train(config):
            Path("started").touch()
            while len(list(Path("..").glob("*/started"))) < 2:
                time.sleep(0.01)
            return {"seen": [ON_IMPORT, os.environ["CUDA_VISIBLE_DEVICES"]]}
        """,
    )
    done = script(
        """
        import json
        import devices
        from tunewright import tune

        analysis = tune.run(devices.train, num_samples=4, resources_per_trial={"gpu": 1}, verbose=0)
        print(json.dumps([trial.last_result["seen"] for trial in analysis.trials]))
        """,
        env={"CUDA_VISIBLE_DEVICES": "0,1"},
    )
    seen = json.loads(done.stdout)
    assert len(seen) == 4
    assert set(map(tuple, seen)) == {("0", "0"), ("1", "1")}


def test_p23_a_trial_has_pools_and_signal_handlers_as_a_script_does(script):
    done = script(
        """
        import json
        import multiprocessing
        import signal
        import threading
        from tunewright import tune

        left_open = []

        def square(number):
            return number**2

        def train(config):
            heard = []
            signal.signal(signal.SIGUSR2, lambda number, frame: heard.append(number))
            signal.raise_signal(signal.SIGUSR2)
            result = {
                "heard": heard == [signal.SIGUSR2],
                "is_main": threading.current_thread() is threading.main_thread(),
            }
            for method in ("fork", "spawn"):
                left_open.append(multiprocessing.get_context(method).Pool(2))
                result[method] = left_open[-1].map(square, [2, 3])
            return result

        print("top level")
        (result,) = tune.Tuner(
            train,
            # A trial that had to be killed would outlast the test.
            tune_config=tune.TuneConfig(stop_grace_s=600),
            run_config=tune.RunConfig(verbose=0),
        ).fit()
        print(json.dumps(result.metrics))
        """
    )
    result = json.loads(done.stdout.splitlines()[-1])
    assert (result["heard"], result["is_main"]) == (True, True)
    assert result["fork"] == result["spawn"] == [4, 9]
    assert done.stdout.count("top level") == 1
    assert not script.survivors()


@pytest.fixture
def mutating_trainable(script, monkeypatch, request):
    """A function from an imported module, which changes all that it can reach."""
    name = f"meddler_{request.node.originalname}"
    script.write(
        f"{name}.py",
        """
        import os
        import random
        import numpy as np

        visits = []

        def train(config):
            found = [len(visits), os.environ.get("MEDDLED"), config["nested"]["sizes"][:]]
            visits.append(1)
            os.environ["MEDDLED"] = "yes"
            config["nested"]["sizes"].append(2)
            return {"found": found, "numpy": np.random.random(), "random": random.random()}
        """,
    )
    monkeypatch.syspath_prepend(script.folder)
    return __import__(name).train


def test_p24_no_trial_sees_anothers_changes(fit, mutating_trainable):
    space = {"nested": {"sizes": [1]}}
    results = fit(mutating_trainable, space, num_samples=8)
    assert [result.metrics["found"] for result in results] == [[0, None, [1]]] * 8
    assert [result.config for result in results] == [space] * 8
    assert space == {"nested": {"sizes": [1]}}
    assert "MEDDLED" not in os.environ
    for key in ("numpy", "random", "pid"):
        assert len({result.metrics[key] for result in results}) == 8


def test_p24_sharing_a_process_is_asked_for(fit, mutating_trainable):
    space = {"nested": {"sizes": [1]}}
    results = fit(
        mutating_trainable, space, num_samples=3, max_concurrent_trials=1, reuse_actors=True
    )
    found = [result.metrics["found"] for result in results]
    assert found == [[0, None, [1]], [1, "yes", [1]], [2, "yes", [1]]]


def test_a_seed_that_a_module_sets_on_import_holds_in_every_trial(script):
    script.write(
        "seeded.py",
        """
        import random
        import numpy as np

        random.seed(1)
        np.random.seed(1)

        def train(config):
            return {"draws": [random.random(), np.random.random()]}
        """,
    )
    script(
        """
        import seeded
        from tunewright import tune

        expected = seeded.train({})["draws"]
        trials = tune.run(seeded.train, num_samples=2, verbose=0).trials
        assert [trial.last_result["draws"] for trial in trials] == [expected] * 2
        """
    )


def test_a_child_of_a_trial_cannot_report(fit):
    def train(config):
        if (child := os.fork()) == 0:
            try:
                tune.report({"from": "child"})
            except RuntimeError as error:
                os._exit(7 if "not by a child" in str(error) else 1)
        return {"code": os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])}

    (result,) = fit(train)
    assert (result.metrics["code"], result.metrics["training_iteration"]) == (7, 1)
