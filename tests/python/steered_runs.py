"""One way of steering a run, for every door and back end."""

import doors
import tunewright
from scripting import DEADLINE_S, wait_until
from tunewright import tune


def wait_for_trial(place, number, condition):
    def holds():
        try:
            trials = tune.ExperimentAnalysis(place).trials
        except (ValueError, OSError):  # the driver has yet to make it
            return False
        return len(trials) > number and condition(trials[number])

    wait_until(holds)


def steer_a_hanging_run(script, door, place, **options):
    """Trial 0 hangs past the first time budget, and is stopped. An added config wins."""
    experiment = {"directory": str(place), "x": [99, 7], "searcher": "random"} | options
    driver = doors.start(script, door, experiment | {"time_budget_s": 600, "max_concurrent": 1})
    wait_for_trial(str(place), 0, lambda trial: trial.last_result.get("loss"))
    control = tunewright.Control(place, wait_s=DEADLINE_S)
    assert control.set(time_budget_s=-1, max_concurrent_trials=2).applied
    wait_for_trial(str(place), 1, lambda trial: trial.status == "TERMINATED")
    assert control.add({"x": 5}) == (True, "Added as trial 2.", 2)
    assert control.stop(0).applied
    output, errors = driver.communicate(timeout=DEADLINE_S)
    assert driver.returncode == 0, output + errors

    results = tune.ResultGrid(tune.ExperimentAnalysis(str(place)))
    assert [(each.config["x"], each.error) for each in results] == [
        (99, None),
        (7, None),
        (5, None),
    ]
    assert results.get_best_result().metrics["training_iteration"] == 4
    assert results.end_cause == "it has run all its 3 trials"
