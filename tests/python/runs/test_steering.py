"""Requests to a run: while it goes on, from its own callbacks, and between its drivers."""

import contextlib
import os
import threading
import time

import pytest

import doors
import tunewright
from scripting import DEADLINE_S, wait_until
from steered_runs import steer_a_hanging_run, wait_for_trial
from tunewright import Control, tune
from tunewright.tune.schedulers import FIFOScheduler, PopulationBasedTraining
from tunewright.tune.search import (
    AutoSearch,
    BasicVariantGenerator,
    ConcurrencyLimiter,
    Repeater,
    Searcher,
    TPESearch,
)
from tunewright.tune.stopper import MaximumIterationStopper, NoImprovementStopper

LOSS = {"metric": "loss", "mode": "min"}
SPACE = {"x": tune.uniform(0, 1)}


def quick(config):
    return {"loss": (config["x"] - 3) ** 2}


def gated(gate):
    """Counts steps, with a checkpoint each, until the file `gate` exists."""

    def train(config):
        saved = tune.get_checkpoint()
        step = saved.to_dict()["step"] if saved else 0
        while True:
            step += 1
            time.sleep(0.01)
            result = {"loss": (config["x"] - 3) ** 2, "step": step, "done": gate.exists()}
            tune.report(result, checkpoint=tune.Checkpoint.from_dict({"step": step}))

    return train


@pytest.fixture
def steered(fit, experiment, tmp_path):
    """A `with` block that gets a run's `Control` while its first trial is running.

    The trials end once the block does. The results are then `steered.results`.
    """
    gate = tmp_path / "gate"

    @contextlib.contextmanager
    def run(space=SPACE, **options):
        def drive():
            run.results = fit(gated(gate), space, **LOSS | options)

        driver = threading.Thread(target=drive)
        driver.start()
        try:
            wait_for_trial(str(experiment), 0, lambda trial: trial.last_result.get("step"))
            yield Control(experiment)
        finally:
            gate.touch()
            driver.join()

    return run


def resume(experiment):
    return tune.Tuner.restore(str(experiment), quick).fit()


def xs(results):
    return [result.config["x"] for result in results]


class Counting(Searcher):
    def __init__(self):
        super().__init__()
        self.suggested, self.told = 0, []

    def set_search_properties(self, metric, mode, config, **spec):
        return True

    def suggest(self, trial_id):
        self.suggested += 1
        return {"x": self.suggested}

    def on_trial_complete(self, trial_id, result=None, error=False):
        self.told.append(("own", error))

    def add_evaluated_point(self, parameters, value, **details):
        self.told.append(("added", parameters["x"]))


class RaysFirstComeFirstServed(FIFOScheduler):
    def choose_trial_to_run(self, tune_controller):
        waiting = [t for t in tune_controller.get_trials() if t.status in ("PENDING", "PAUSED")]
        return waiting[0] if waiting else None


@pytest.mark.parametrize("door", doors.DOORS)
def test_every_door_is_steered(script, door):
    steer_a_hanging_run(script, door, script.folder / "out", num_cpus=2)


@pytest.mark.parametrize("scheduler", [None, RaysFirstComeFirstServed()])
def test_a_paused_trial_frees_its_worker_and_loses_no_step(steered, experiment, scheduler):
    with steered(num_samples=2, max_concurrent_trials=1, scheduler=scheduler) as control:
        assert control.pause(0).text == "Trial 0 will pause at its next checkpoint."
        wait_for_trial(str(experiment), 1, lambda trial: trial.last_result.get("step"))
        assert tune.ExperimentAnalysis(experiment).trials[0].status == "PAUSED"
        with pytest.raises(ValueError, match="trial 0 is paused already"):
            control.pause(0)
        control.unpause(tune.ExperimentAnalysis(experiment).trials[0].trial_id)
    steps = list(steered.results[0].metrics_dataframe["step"])
    assert steps == list(range(1, len(steps) + 1))
    assert steered.results[0].metrics["iterations_since_restore"] < len(steps)


def test_a_users_searcher_hears_of_a_stop_and_of_an_added_config(steered):
    searcher = Counting()
    with steered({}, search_alg=searcher, max_concurrent_trials=1) as control:
        control.set(num_samples=2)
        control.add({"x": 3})
        with pytest.raises(ValueError, match="Counting cannot change its ranges"):
            control.set(ranges={"x": tune.uniform(0, 9)})
        control.stop(0)
    assert xs(steered.results) == [1, 3, 2]
    assert searcher.told == [("own", False), ("added", 3), ("own", False)]


@pytest.mark.parametrize("searcher", ["random", "auto", "tpe", "cmaes"])
def test_a_widened_range_is_searched_and_outlives_a_resume(steered, experiment, searcher):
    space = {"x": tune.uniform(0, 1, default=0.5), "y": tune.sample_from(lambda c: c["x"] * 2)}
    with steered(space, search_alg=searcher, max_concurrent_trials=1) as control:
        control.set(num_samples=40, ranges={"x": tune.uniform(2, 4)})
    assert all(2 <= x <= 4 for x in xs(steered.results)[1:])
    assert steered.results.get_best_result().metrics["loss"] < 0.05
    assert steered.results[-1].config["y"] == 2 * xs(steered.results)[-1]

    assert not control.set(num_samples=45).applied
    results = tune.Tuner.restore(str(experiment), gated(experiment), param_space=space).fit()
    assert len(results) == 45
    assert all(2 <= x <= 4 for x in xs(results)[1:])


def test_a_model_keeps_what_it_has_learnt_through_a_change_of_ranges(fit, experiment):
    def bowl(config):
        return {"loss": (config["x"] - 0.3) ** 2 + (config["kind"] != "c")}

    space = {"x": tune.uniform(0, 1), "kind": tune.choice(list("abc"))}
    fit(bowl, space, **LOSS, search_alg=AutoSearch(seed=1), num_samples=30, max_concurrent_trials=1)
    control = Control(experiment)
    control.set(ranges={"x": tune.uniform(0.8, 1)})
    control.set(ranges={"x": tune.uniform(0, 2), "kind": tune.choice(list("cb"))}, num_samples=40)
    later = list(tune.Tuner.restore(str(experiment), bowl).fit())[30:]
    # One draw in twenty is that good.
    assert sum(result.metrics["loss"] < 0.01 for result in later) >= 3


def test_an_added_config_is_repeated_and_keeps_the_repeats_together(steered):
    with steered(search_alg=Repeater(TPESearch(), 3), num_samples=6) as control:
        assert control.add({"x": 0.5}).trial == 3
    found = xs(steered.results)
    assert found == [found[0]] * 3 + [0.5] * 3 + [found[6]] * 3


def test_the_concurrency_also_lifts_a_limiters(steered, experiment):
    with steered(search_alg=ConcurrencyLimiter(TPESearch(), 1), num_samples=2) as control:
        control.set(max_concurrent_trials=2)
        wait_for_trial(str(experiment), 1, lambda trial: trial.last_result.get("step"))
        assert [t.status for t in tune.ExperimentAnalysis(experiment).trials] == ["RUNNING"] * 2


def test_a_longer_time_budget_reaches_the_running_trial(steered, experiment):
    with steered(time_budget_s=4) as control:
        control.set(time_budget_s=600)
        wait_for_trial(str(experiment), 0, lambda trial: trial.last_result["time_total_s"] > 4.5)
    result = steered.results[0]
    assert result.error is None
    assert result.metrics["iterations_since_restore"] == result.metrics["step"]


def test_a_stopper_replaces_the_one_of_its_kind(steered, experiment):
    with steered(stop=[MaximumIterationStopper(10**6), NoImprovementStopper()]) as control:
        control.set(stopper=MaximumIterationStopper(1))
        wait_for_trial(str(experiment), 0, lambda trial: trial.status == "TERMINATED")
    assert steered.results[0].metrics["step"] < 10**6


@pytest.mark.parametrize(
    ("ask", "reason"),
    [
        (lambda c: c.stop(7), "there is no trial '7'"),
        (lambda c: c.add({"xx": 1}), "has no 'xx'; did you mean 'x'"),
        (lambda c: c.add({"x": "big"}), "'x' must be a finite number, not big"),
        (lambda c: c.add({"n": 1.5}), "'n' must be a whole number"),
        (lambda c: c.add({"on": "false"}), "'on' must be true or false"),
        (lambda c: c.set(), "nothing to set"),
        (lambda c: c.set(max_concurrent_trials=0), "at least 1, not 0"),
        (lambda c: c.set(num_samples=2.5), "whole number"),
        (lambda c: c.set(ranges={"x": 3}), "must become a range or a choice"),
        (lambda c: c.set(ranges={"x": tune.randint(0, 9)}), "is a range of floats"),
        (lambda c: c.set(ranges={"g": tune.choice([1])}), "is a grid"),
        (lambda c: c.set(ranges={"c": tune.uniform(0, 1)}), "has not varied it"),
        (lambda c: c.set(num_samples=5, ranges={"y": tune.uniform(0, 1)}), "no parameter 'y'"),
    ],
)
def test_a_refusal_is_the_same_with_and_without_a_driver(steered, experiment, ask, reason):
    space = SPACE | {"n": tune.randint(0, 3), "g": tune.grid_search([1]), "c": 2}
    space["on"] = tune.choice([False, True])
    with steered(space) as control, pytest.raises(ValueError, match=reason):
        ask(control)
    with pytest.raises(ValueError, match=reason):
        ask(control)
    assert len(steered.results) == 1
    assert not any((experiment / ".tunewright/requests").iterdir())


def test_a_population_keeps_its_ranges_and_a_study_takes_no_requests(steered, tmp_path):
    population = PopulationBasedTraining(hyperparam_mutations=SPACE)
    with steered(scheduler=population) as control, pytest.raises(ValueError, match="of its own"):
        control.set(ranges={"x": tune.uniform(0, 2)})
    tunewright.Study(SPACE, path=tmp_path / "study").close()
    with pytest.raises(ValueError, match="this is a study"):
        Control(tmp_path / "study")


def test_a_callback_steers_its_own_run_without_waiting(fit, experiment, tmp_path):
    class Impatient(tune.Callback):
        def on_trial_result(self, iteration, trials, trial, result, **info):
            if result["step"] == 1:
                assert not Control(experiment, wait_s=DEADLINE_S * 9).stop().applied

    results = fit(gated(tmp_path / "never"), SPACE, callbacks=[Impatient()])
    assert results.end_cause.endswith("asked it to stop")
    assert tune.Tuner.can_restore(experiment)


def test_a_request_that_is_delivered_again_applies_once(fit, experiment):
    fit(quick, SPACE)
    Control(experiment).add({"x": 9})
    (file,) = (experiment / ".tunewright/requests").iterdir()
    content = file.read_bytes()
    assert xs(resume(experiment))[1:] == [9]
    file.write_bytes(content)
    assert xs(resume(experiment))[1:] == [9]
    assert not file.exists()


def test_a_damaged_request_is_refused_and_another_runs_is_left(fit, experiment, cli):
    fit(quick, SPACE)
    Control(experiment).add({"x": 9})
    assert len(fit(quick, SPACE)) == 1
    (earlier,) = (inbox := experiment / ".tunewright/requests").iterdir()
    Control(experiment).add({"x": 8})
    (later,) = set(inbox.iterdir()) - {earlier}
    os.truncate(later, 20)
    assert len(resume(experiment)) == 1
    (request,) = cli.json("status", experiment)["requests"]
    assert (request["state"], request["answer"]) == (
        "refused",
        "its file cannot be read: it is damaged",
    )
    assert xs(tune.Tuner.restore(str(experiment), quick, run=1).fit())[1:] == [9]


@pytest.mark.parametrize("confirm", [False, True])
def test_the_search_ends_once_nothing_improves(fit, confirm):
    def noisy(config):
        seed = tune.get_context().get_trial_seed()
        return {"loss": (config["x"] - 0.5) ** 2 + seed % 100 / 1000}

    stop = NoImprovementStopper(10)
    results = fit(
        noisy,
        SPACE,
        **LOSS,
        num_samples=500,
        stop=stop,
        confirm=confirm,
        search_alg=BasicVariantGenerator(random_state=0),
    )
    assert 11 <= len(results) < 200
    assert results.end_cause == "10 trials in a row brought no real improvement"
    assert all("loss" in result.metrics for result in results)
    assert (results.get_recommendation().runs > 1) == confirm


def test_a_run_says_why_it_ended(fit, experiment, tmp_path, script):
    def fail(config):
        raise ValueError

    class Broken(tune.Callback):
        def on_trial_start(self, iteration, trials, trial, **info):
            raise KeyError("from the callback")

    endless = gated(tmp_path / "never")
    assert fit(endless, SPACE, time_budget_s=0.2).end_cause.startswith("its time budget of")
    failures = tune.FailureConfig(fail_fast=True)
    assert fit(fail, failure_config=failures).end_cause.endswith("failed, and fail_fast is set")
    space = {"x": tune.choice([1, 2])}
    assert "no more configs" in fit(quick, space, **LOSS, search_alg="tpe", num_samples=5).end_cause
    with pytest.raises(KeyError):
        fit(quick, SPACE, callbacks=[Broken()])
    assert tune.ResultGrid(tune.ExperimentAnalysis(experiment)).end_cause == "it met an error"

    for signal, cause in (("terminate", "the signal SIGTERM"), ("kill", "its driver was killed")):
        place = str(script.folder / signal)
        driver = doors.start(script, "command", {"directory": place, "x": [99]})
        wait_for_trial(place, 0, lambda trial: trial.last_result.get("loss"))
        getattr(driver, signal)()
        driver.wait()
        wait_until(lambda: not script.survivors())
        assert cause in tune.ResultGrid(tune.ExperimentAnalysis(place)).end_cause
