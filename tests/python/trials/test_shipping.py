"""How code and data reach a trial, and where it runs."""

import inspect
import json
import os
import threading
from pathlib import Path

import numpy as np
import pytest
from jupyter_client.manager import start_new_kernel

from scripting import DEADLINE_S
from tunewright import tune


def test_p25_a_closure_in_a_script_without_a_guard_finds_its_modules(script):
    script.write("project/sibling.py", "BASE = 100")
    script.write("vendor/added.py", "def double(x): return 2 * x")
    script.write("vendor/late.py", "EXTRA = 5")
    source = script.write(
        "project/search.py",
        """
        import sys
        import sibling
        from tunewright import tune

        with open("top_level", "a") as file:
            file.write("ran ")
        sys.path.append("vendor")
        import added

        def shifted(shift):
            return lambda config: {
                "y": sibling.BASE + added.double(config["x"]) + __import__("late").EXTRA + shift
            }

        analysis = tune.run(shifted(1000), config={"x": tune.grid_search([1, 2])}, verbose=0)
        print([trial.last_result["y"] for trial in analysis.trials])
        """,
    )
    assert json.loads(script(source).stdout) == [1107, 1109]
    assert [path.read_text() for path in script.folder.rglob("top_level")] == ["ran "]


def test_p25_a_module_that_workers_cannot_import_is_one_error(script):
    script.write("vanishing.py", "def train(config): return {}")
    done = script(
        """
        import os
        import vanishing
        from tunewright import tune

        os.remove("vanishing.py")
        tune.run(vanishing.train, name="run", num_samples=50, max_concurrent_trials=1, verbose=0)
        """,
        check=False,
    )
    (message,) = [line for line in done.stderr.splitlines() if "TuneError: " in line]
    assert done.returncode == 1
    assert "vanishing" in message
    assert os.uname().nodename in message
    assert len(list(script.folder.glob("run/train_*"))) <= 1


def test_a_function_that_travels_by_value_keeps_its_source(fit):
    def train(config):
        tune.report({"source": inspect.getsource(inspect.currentframe())})
        return 1 / 0  # shown in the traceback

    (result,) = fit(train)
    assert result.metrics["source"] == inspect.getsource(train)
    assert f'File "{__file__}"' in str(result.error)
    assert "# shown in the traceback" in str(result.error)


def test_p26_what_cannot_be_pickled_is_named_before_any_trial(fit, experiment):
    helpers = {"guard": threading.Lock()}

    def train(config):
        with helpers["guard"]:
            return {}

    with pytest.raises(TypeError, match=r"train .* 'helpers' -> 'guard', a _thread\.lock"):
        fit(train)
    assert not experiment.exists()


@pytest.mark.parametrize("way", ["captured", "with_parameters"])
def test_p26_a_large_array_is_pickled_once_and_loaded_once(fit, experiment, tmp_path, way):
    journal = tmp_path / "journal"

    def note(word):
        with journal.open("a") as file:
            print(word, file=file)

    def unpack(array):
        note("loaded")
        return array

    class PickleCounter:
        """Counts how often it is pickled, and unpickles as the array."""

        def __reduce__(self):
            note("pickled")
            return unpack, (np.zeros(500_000_000, dtype=np.uint8),)

    counter = PickleCounter()
    if way == "captured":
        results = fit(lambda config: {"size": counter.size}, num_samples=20)
    else:
        train = tune.with_parameters(lambda config, data: {"size": data.size}, data=counter)
        results = fit(train, num_samples=20)
    assert [result.metrics["size"] for result in results] == [500_000_000] * 20
    assert journal.read_text().split() == ["pickled", "loaded"]
    assert sum(path.stat().st_size for path in experiment.rglob("*")) < 10_000_000


def test_p26_an_array_in_the_config_is_stored_once(fit, experiment):
    data = np.arange(2_500_000)
    space = {"data": data}
    results = fit(lambda config: {"sum": config["data"].sum()}, space, num_samples=20)
    assert [result.metrics["sum"] for result in results] == [data.sum()] * 20
    assert np.array_equal(results[19].config["data"], data)
    assert sum(path.stat().st_size for path in experiment.rglob("*")) < 2.5 * data.nbytes


def test_p27_a_relative_path_fails_with_advice_that_works(fit, tmp_path, monkeypatch):
    def train(config):
        return {
            "text": Path("data/train.csv").read_text(),
            "working": os.getcwd(),
            "own": tune.get_context().get_trial_dir(),
            "launch": os.environ["TUNE_ORIG_WORKING_DIR"],
        }

    class Wanderer(tune.Callback):
        def on_trial_start(self, **info):
            os.chdir(tmp_path / "data")

    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "train.csv").write_text("x,y")

    monkeypatch.chdir(tmp_path)
    (failed,) = fit(train, storage_path="out", name="first")
    assert isinstance(failed.error, FileNotFoundError)
    assert f"data/train.csv exists under the launch directory {tmp_path}" in str(failed.error)
    assert "chdir_to_trial_dir=False" in str(failed.error)

    results = fit(
        train,
        storage_path="out",
        name="second",
        chdir_to_trial_dir=False,
        num_samples=3,
        callbacks=[Wanderer()],
    )
    for result in results:
        assert result.metrics["text"] == "x,y"
        assert result.metrics["working"] == result.metrics["launch"] == str(tmp_path)
        assert result.metrics["own"] == result.path
        assert Path(result.path).parent == tmp_path / "out" / "second"
    assert os.listdir(tmp_path / "data") == ["train.csv"]


def test_trainables_defined_in_a_notebook_run(script):
    cells = [
        """
        from dataclasses import dataclass
        from tunewright import tune

        @dataclass
        class Line:
            slope: int
        """,
        """
        def function(config):
            print("hello from", config["line"])
            return {"y": config["line"].slope * 2, "is_line": isinstance(config["line"], Line)}

        class Stepper(tune.Trainable):
            def step(self):
                return {**function(self.config), "done": True}
        """,
        """
        for trainable in (function, Stepper):
            results = tune.Tuner(trainable, param_space={"line": tune.grid_search([Line(4)])}).fit()
            print("got", results[0].metrics["y"], results[0].metrics["is_line"])
            assert results[0].config["line"] == Line(4)
        """,
    ]
    environment = script.environment | {"IPYTHONDIR": str(script.folder / "ipython")}
    kernel, client = start_new_kernel(cwd=script.folder, env=environment)
    messages = []
    try:
        for cell in cells:
            reply = client.execute_interactive(
                cell, output_hook=messages.append, timeout=DEADLINE_S
            )
            assert reply["content"]["status"] == "ok", reply["content"]
    finally:
        client.stop_channels()
        kernel.shutdown_kernel(now=True)
    output = "".join(message["content"].get("text", "") for message in messages)
    assert output.count("got 8 True") == 2
    assert output.count("hello from Line(slope=4)") == 2
