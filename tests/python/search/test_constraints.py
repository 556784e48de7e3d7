"""Constraints over real trials, and in what is read from them."""

import pytest

from tunewright import tune
from tunewright.tune.schedulers import PopulationBasedTraining

STEPS = {"x": tune.grid_search([1, 2, 3, 4, 5])}
ACCURACY = {"metric": "accuracy", "mode": "max", "reuse_actors": True}


def train(config):
    x = config["x"]
    # The most accurate trials are too slow, report their latency as text, or omit it.
    if x < 5:
        tune.report({"accuracy": 0, "latency": "long" if x == 4 else 10 * x})
    tune.report({"accuracy": x, "size": x})


def test_only_trials_that_meet_the_constraints_on_results_can_be_best(fit, capfd):
    results = fit(train, STEPS, result_constraints=["latency <= 20"], verbose=1, **ACCURACY)
    assert len(results) == 5
    assert results.get_best_result().config == {"x": 2}
    assert results.get_best_step().config == {"x": 2}
    front = results.get_pareto_front(["accuracy", "size"], ["max", "min"])
    assert [result.config["x"] for result in front] == [1, 2]
    printed = [line for line in capfd.readouterr().out.splitlines() if line.startswith("Best:")]
    assert "accuracy=2" in printed[-1]


def test_a_reporter_names_the_same_best_trial(fit, capfd):
    reporter = tune.CLIReporter()
    fit(train, STEPS, result_constraints="latency <= 20", progress_reporter=reporter, **ACCURACY)
    printed = [line for line in capfd.readouterr().out.splitlines() if line.startswith("Best:")]
    assert "accuracy=2" in printed[-1]


def test_without_such_a_trial_the_constraint_is_named(fit):
    results = fit(train, STEPS, result_constraints=["latency < 0"], **ACCURACY)
    with pytest.raises(RuntimeError, match="latency < 0"):
        results.get_best_result()


def test_a_misspelt_constraint_on_results_ends_the_run(fit):
    with pytest.raises(ValueError, match=r"'latncy'.*Did you mean 'latency'"):
        fit(train, STEPS, result_constraints=["latncy <= 20"], **ACCURACY)


def test_a_scheduler_that_could_break_the_constraints_is_refused(fit):
    scheduler = PopulationBasedTraining(hyperparam_mutations={"x": tune.uniform(0, 1)})
    with pytest.raises(ValueError, match="scheduler that changes configs"):
        fit(
            train,
            {"x": tune.uniform(0, 1)},
            constraints=["x < 0.3"],
            scheduler=scheduler,
            **ACCURACY,
        )
