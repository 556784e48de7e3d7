import copy
import datetime
import pickle

import pytest

from tunewright import tune
from tunewright.tune import stopper as stoppers


def answers(stopper, values, trial_id="a"):
    return [stopper(trial_id, {"v": {"w": value}}) for value in values]


def test_maximum_iteration_counts_each_trial_and_survives_copying():
    stopper = stoppers.MaximumIterationStopper(2)
    assert answers(stopper, [0]) + answers(stopper, [0], "b") == [False, False]
    assert answers(pickle.loads(pickle.dumps(stopper)), [0]) == [True]
    assert answers(copy.deepcopy(stopper), [0], "b") == [True]


def test_plateaus_by_hand():
    trial = stoppers.TrialPlateauStopper("v/w", num_results=2, grace_period=3)
    assert answers(trial, [1, 1, 1]) == [False, False, True]
    experiment = tune.EarlyStopping("v/w", top=2)
    assert answers(experiment, [5, 1, 1]) == [False, False, True]
    assert experiment.has_plateaued()
    assert experiment.stop_all()


def test_timeout_by_hand():
    assert stoppers.TimeoutStopper(0).stop_all()
    assert not stoppers.TimeoutStopper(datetime.timedelta(hours=1)).stop_all()


def test_a_combination_takes_stoppers_and_functions():
    stopper = stoppers.CombinedStopper(stoppers.NoopStopper(), lambda _, r: r["v"]["w"] > 1)
    assert answers(stopper, [1, 2]) == [False, True]
    assert not stopper.stop_all()


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: stoppers.TimeoutStopper("soon"), "timeout"),
        (lambda: stoppers.ExperimentPlateauStopper("v", mode="up"), "mode"),
        (lambda: stoppers.TrialPlateauStopper("v", metric_threshold=1), "mode"),
        (lambda: stoppers.FunctionStopper(lambda result: True), "trial_id, result"),
        (lambda: stoppers.CombinedStopper(stoppers.NoopStopper), "instance"),
    ],
)
def test_bad_arguments_are_named(build, cause):
    with pytest.raises(ValueError, match=cause):
        build()


def count(config):
    for step in range(1, 50):
        tune.report({"step": step, "nested": {"twice": 2 * step}})


def last_steps(stop, path):
    results = tune.Tuner(
        count,
        param_space={"limit": tune.grid_search([2, 4])},
        tune_config=tune.TuneConfig(max_concurrent_trials=1),
        run_config=tune.RunConfig(storage_path=path, stop=stop, verbose=0),
    ).fit()
    assert not results.errors
    return [result.metrics.get("step") for result in results]


def at_the_limit(trial_id, result):
    return trial_id == result["trial_id"] and result["step"] >= result["config"]["limit"]


@pytest.mark.parametrize(
    ("stop", "expected"),
    [
        ({"step": 3}, [3, 3]),
        ({"nested": {"twice": 4}}, [2, 2]),
        (at_the_limit, [2, 4]),
        ([stoppers.MaximumIterationStopper(3), at_the_limit], [2, 3]),
        (stoppers.ExperimentPlateauStopper("step", top=3, std=1), [3]),
    ],
)
def test_every_form_of_stop_serves_two_runs(stop, expected, tmp_path):
    assert last_steps(stop, tmp_path / "first") == expected
    assert last_steps(stop, tmp_path / "second") == expected


def test_a_users_stopper_is_called_on_their_own_object(tmp_path):
    class Budget(stoppers.MaximumIterationStopper):
        calls = 0

        def __call__(self, trial_id, result):
            self.calls += 1
            return super().__call__(trial_id, result)

        def stop_all(self):
            return self.calls >= 7

    stopper = Budget(5)
    assert last_steps(stopper, tmp_path) == [5, 2]
    assert stopper.calls == 7
