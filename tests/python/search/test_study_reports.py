"""A study's intermediate reports, its queue, and how `optimize` runs."""

import threading

import pytest

from tunewright import SearchExhaustedError, Study, tune
from tunewright.tune.schedulers import ASHAScheduler, FIFOScheduler, MedianStoppingRule

SPACE = {"x": tune.uniform(0, 1), "kind": tune.choice(["a", "b"])}


def descend(config):
    for step in range(1, 10):
        yield {"value": config["x"] + 1 / step, "step": step}


@pytest.mark.parametrize(
    "scheduler",
    [
        "asha",
        "racing",
        ASHAScheduler(max_t=9),
        MedianStoppingRule(time_attr="step", grace_period=2),
    ],
)
def test_a_scheduler_stops_the_weak_trials(scheduler):
    study = Study(SPACE, searcher="random", scheduler=scheduler)
    study.optimize(descend, 30)
    frame = study.get_dataframe()
    assert frame["step"].sum() < 30 * 9 * 0.7
    assert frame["was_stopped"][frame["step"] < 9].all()
    assert study.best.config["x"] == frame["config/x"].min()
    assert study.best.metrics["step"] == 9


def test_a_reopened_study_judges_as_the_first_would_have(tmp_path):
    whole = Study(SPACE, scheduler="asha")
    whole.optimize(descend, 16)
    with Study(SPACE, scheduler="asha", path=tmp_path) as first:
        first.optimize(descend, 8)
    with Study(SPACE, path=tmp_path) as second:
        second.optimize(descend, 8)
        second.report(second.ask(), -1.0)
    columns = ["config/x", "step", "was_stopped"]
    assert (second.get_dataframe()[columns][:16] == whole.get_dataframe()[columns]).all(axis=None)
    with Study(SPACE, path=tmp_path) as third:
        third.tell(16)
    assert third.best.value == -1
    curve = tune.ResultGrid(tune.ExperimentAnalysis(tmp_path))[0].metrics_dataframe
    assert list(curve["training_iteration"]) == list(range(1, 10))


def test_a_stopped_trial_has_ended_and_one_without_reports_needs_a_value():
    study = Study(SPACE, scheduler=ASHAScheduler(reduction_factor=2))
    good, bad = study.ask(), study.ask()
    with pytest.raises(ValueError, match="has reported nothing"):
        study.tell(good)
    with pytest.raises(ValueError, match="no number for 'value'"):
        study.report(good, {"loss": 1})
    assert (study.report(good, 1), study.report(bad, 2)) == (False, True)
    assert (bad.status, bad.value, bad.was_stopped) == ("TERMINATED", 2, True)
    with pytest.raises(ValueError, match="the scheduler stopped it"):
        study.tell(bad, 2)
    study.tell(good, {"value": 0.5, "model": "small"})
    assert (good.value, good.metrics["model"], good.metrics["training_iteration"]) == (
        0.5,
        "small",
        2,
    )


class Own(FIFOScheduler):
    def on_trial_result(self, tune_controller, trial, result):
        return self.STOP


@pytest.mark.parametrize(
    "scheduler", ["auto", "hyperband", MedianStoppingRule(hard_stop=False), Own()]
)
def test_a_scheduler_that_needs_a_tuner_is_refused(scheduler):
    with pytest.raises(ValueError, match="Tuner"):
        Study(SPACE, scheduler=scheduler)


@pytest.mark.parametrize("searcher", ["auto", "random"])
def test_enqueued_configs_come_next_once_each_and_use_no_sample(tmp_path, searcher):
    with Study(SPACE, searcher=searcher, num_samples=1, path=tmp_path) as study:
        study.enqueue({"x": 0.25})
        study.enqueue({"x": 7.0, "kind": "b"})
        with pytest.raises(ValueError, match="did you mean 'kind'"):
            study.enqueue({"kimd": "a"})
        assert study.ask().config["x"] == 0.25
    with Study(SPACE, searcher=searcher, path=tmp_path) as study:
        assert study.ask().config == {"x": 7, "kind": "b"}
        assert study.ask().config["x"] not in (0.25, 7)
        with pytest.raises(SearchExhaustedError):
            study.ask()


def test_jobs_run_at_once_and_an_error_ends_them_all():
    together = threading.Barrier(3, timeout=60)
    study = Study(SPACE)
    study.optimize(lambda config: together.wait() + config["x"], 9, n_jobs=3)
    assert [trial.status for trial in study.trials] == ["TERMINATED"] * 9
    with pytest.raises(KeyError):
        study.optimize(lambda config: config["y"], n_jobs=3)
    assert {trial.status for trial in study.trials[9:]} == {"ERROR"}


def test_a_timeout_ends_a_search_without_a_limit():
    study = Study(SPACE, searcher="random")
    study.optimize(lambda config: config["x"], timeout=0)
    assert study.get_dataframe().empty
    study.optimize(lambda config: config["x"], timeout=0.2)
    assert {trial.status for trial in study.trials} == {"TERMINATED"}
