"""Starts clusters/counting.py, and checks what it has left."""

import json
from pathlib import Path

from scripting import wait_until
from tunewright import tune

COUNTING = Path(__file__).parent / "clusters/counting.py"


def start_counting(script, options, storage, waiting=4, **others):
    """Starts the script, and returns once enough trials wait at their third step."""
    driver = script.start(COUNTING, json.dumps(options), storage, script.folder, **others)
    wait_for_trials(script, driver, waiting)
    return driver


def wait_for_trials(script, driver, count):
    def have_arrived():
        assert driver.poll() is None, driver.communicate()[1]
        return len(list(script.folder.glob("waiting-*"))) >= count

    wait_until(have_arrived)


def finish_counting(script, driver, storage):
    """Lets the waiting trials finish, and returns where each of them ran."""
    (script.folder / "gate").touch()
    errors = driver.communicate(timeout=150)[1]
    assert driver.returncode == 0, errors
    analysis = tune.ExperimentAnalysis(f"{storage}/run")
    assert [(t.status, t.num_failures) for t in analysis.trials] == [("TERMINATED", 0)] * 4
    places = []
    for result in tune.ResultGrid(analysis):
        assert list(result.metrics_dataframe["step"]) == [1, 2, 3, 4, 5, 6]
        assert result.checkpoint.to_dict() == {"step": 6}
        places.append(list(dict.fromkeys(result.metrics_dataframe["place"])))
    return places
