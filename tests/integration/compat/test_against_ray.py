"""The same scripts on Ray Tune itself and on Tunewright. Ray starts once, for all of them."""

import json
import subprocess
from pathlib import Path

import pytest

from scripting import Scripts

SCRIPT = Path(__file__).parent / "scripts" / "scenarios.py"
SCENARIOS = [
    "fifo",
    "asha",
    "median",
    "hyperband",
    "bohb",
    "pbt",
    "pb2",
    "replay",
    "resources",
    "subclasses",
    "retry",
    "error",
]

pytestmark = pytest.mark.timeout(900)


@pytest.fixture(scope="module")
def observed(tmp_path_factory):
    """Gives what a scenario's trials did, on Ray Tune and on Tunewright."""
    scripts = Scripts(tmp_path_factory.mktemp("differential"))
    del scripts.environment["TUNE_RESULT_DIR"]  # Ray refuses it
    try:
        for tuner, flags in (("own", ("-m", "tunewright")), ("ray", ())):
            process = scripts.start(SCRIPT, scripts.folder / tuner, flags=flags)
            _, errors = process.communicate()
            assert process.returncode == 0, errors
    finally:
        scripts.close()

    def read(name):
        paths = (scripts.folder / tuner / f"{name}.json" for tuner in ("ray", "own"))
        return [json.loads(path.read_text()) for path in paths]

    return read


def remove_documented_differences(scenario, ray, own):
    """Checks each difference that docs/ray-tune.md lists, and then removes it."""
    own["files"].remove("output.log")

    # A trial that a scheduler stops while it is paused has ended too.
    if scenario in ("hyperband", "bohb") and not ray["done"]:
        assert not ray["steps"][-1][3]
        ray["done"] = True

    if scenario == "bohb":
        own["logged keys"].remove("hyperband_info")
        own["last keys"].remove("hyperband_info")
        own["columns"].remove("hyperband_info/budget")
        # The searcher also sees the last result, however the trial is stopped.
        last = ray["steps"][-1][1]
        assert ray["searcher"].pop() in (f"complete {last}", "complete None")
        if f"result {last}" not in ray["searcher"]:
            ray["searcher"].append(f"result {last}")
        ray["searcher"].append(f"complete {last}")

    if scenario == "replay":
        # Ray saves without telling callbacks, and the next save overwrites that checkpoint. Its
        # function then ends a step early.
        assert [step[1] for step in own["steps"]] == [1, 2, 3, 4]
        assert (own["checkpoint"], own["done"]) == ("4", True)
        assert len(ray["steps"]) >= 3
        own["steps"] = own["steps"][: len(ray["steps"])]
        for trial in (ray, own):
            trial["files"] = [name for name in trial["files"] if "checkpoint" not in name]
            del trial["callbacks"], trial["checkpoint"], trial["done"]


@pytest.mark.parametrize("kind", ["function", "class"])
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_trials_do_what_they_do_on_ray_tune(observed, scenario, kind):
    on_ray, on_tunewright = observed(f"{scenario} {kind}")
    assert len(on_tunewright) == len(on_ray) > 0
    for ray, own in zip(on_ray, on_tunewright, strict=True):
        remove_documented_differences(scenario, ray, own)
        assert own == ray


def test_hyperband_runs_as_many_steps_as_on_ray_tune(script):
    del script.environment["TUNE_RESULT_DIR"]

    def count_steps(*flags, timeout=None):
        process = script.start(SCRIPT.with_name("many_trials.py"), script.folder, flags=flags)
        output, errors = process.communicate(timeout=timeout)
        assert process.returncode == 0, errors
        return next(json.loads(line) for line in output.splitlines() if line[:2] == "[{")

    own = count_steps("-m", "tunewright")
    try:
        ray = count_steps(timeout=240)
    except subprocess.TimeoutExpired:  # Ray Tune itself can hang in this run
        script.close()
        ray = count_steps()
    assert own == ray
    assert [sum(run.values()) for run in own] == [123, 123]
