"""Restoring, extending and repairing a stored experiment."""

import os
import shutil
import signal
import time

import pytest

from tunewright import tune
from tunewright.tune.search import BasicVariantGenerator


def steps(config):
    """Saves at each of 4 steps, and raises at the third while the file config["bug"] exists."""
    checkpoint = tune.get_checkpoint()
    first = checkpoint.to_dict()["step"] + 1 if checkpoint else 1
    for step in range(first, 5):
        if step == 3 and os.path.exists(config.get("bug", "")):
            raise ArithmeticError("the bug")
        saved = tune.Checkpoint.from_dict({"step": step})
        tune.report({"step": step, "first": first}, checkpoint=saved)


class InterruptAt(tune.Callback):
    """Presses Ctrl-C at the given result, counted over all resumes."""

    def __init__(self, result):
        self.result = result
        self.seen = 0

    def on_trial_result(self, **info):
        self.seen += 1
        if self.seen == self.result:
            signal.raise_signal(signal.SIGINT)

    def get_state(self):
        return {"seen": self.seen}

    def set_state(self, state):
        self.seen = state["seen"]


def test_a_moved_experiment_goes_on_from_its_checkpoints(fit, experiment):
    def run(**options):
        search = BasicVariantGenerator(random_state=7, max_concurrent=1)
        return fit(steps, {"x": tune.uniform(0, 1)}, num_samples=4, search_alg=search, **options)

    assert run(callbacks=[InterruptAt(6)]).num_terminated == 1
    moved = shutil.move(experiment, experiment.with_name("moved"))
    assert tune.Tuner.can_restore(moved)
    assert not tune.Tuner.can_restore(experiment)
    tuner = tune.Tuner.restore(moved, steps)
    assert len(tuner.get_results()) == 2
    results = tuner.fit()
    assert [each.metrics["first"] for each in results] == [1, 3, 1, 1]
    assert all(list(each.metrics_dataframe["step"]) == [1, 2, 3, 4] for each in results)
    assert [each.config for each in results] == [each.config for each in run()]


def test_unfinished_trials_can_be_left_where_they_are(fit, experiment):
    fit(steps, callbacks=[InterruptAt(2)])
    (result,) = tune.Tuner.restore(experiment, steps, resume_unfinished=False).fit()
    assert (result.metrics["step"], result.error) == (2, None)


@pytest.mark.parametrize(
    ("flags", "word", "first"),
    [
        ({}, True, None),
        ({"resume_errored": True}, "AUTO+ERRORED", 3),
        ({"restart_errored": True}, "LOCAL+RESTART_ERRORED_ONLY", 1),
        ({"resume_errored": True, "restart_errored": True}, "ERRORED_ONLY", 3),
    ],
)
@pytest.mark.parametrize("door", ["Tuner", "run"])
def test_failed_trials_run_again_only_on_request(tmp_path, door, flags, word, first):
    def run(resume):
        options = {"name": "run", "storage_path": tmp_path, "raise_on_failed_trial": False}
        return tune.run(steps, config={"bug": str(bug)}, resume=resume, verbose=0, **options)

    (bug := tmp_path / "bug").touch()
    run("AUTO")
    bug.unlink()
    tune.Tuner.restore(tmp_path / "run", steps, **flags).fit() if door == "Tuner" else run(word)
    (trial,) = tune.ExperimentAnalysis(tmp_path / "run").trials
    assert trial.status == ("TERMINATED" if first else "ERROR")
    assert (trial.last_result["step"], trial.last_result["first"]) == (
        (4, first) if first else (2, 1)
    )


def test_callback_and_stopper_state_carry_on(tmp_path):
    def run(callback):
        stop = tune.stopper.MaximumIterationStopper(3)
        options = {"name": "run", "storage_path": tmp_path, "resume": "AUTO", "verbose": 0}
        return tune.run(steps, callbacks=[callback], stop=stop, **options)

    run(InterruptAt(2))
    (trial,) = run(callback := InterruptAt(2)).trials
    assert (trial.last_result["step"], callback.seen) == (3, 3)


def test_the_spent_time_budget_carries_on(fit, experiment):
    def sleep(config):
        time.sleep(0.1)

    count = len(fit(sleep, num_samples=-1, time_budget_s=1))
    assert len(tune.Tuner.restore(experiment, sleep).fit()) == count
    assert (
        len(tune.Tuner.restore(experiment, sleep, time_budget_s=600, num_samples=count + 2).fit())
        == count + 2
    )


def test_p11_an_extension_runs_only_the_new_trials(fit, experiment):
    before = fit(steps, {"x": tune.uniform(0, 1)}, num_samples=3).get_dataframe()
    extended = tune.Tuner.restore(experiment, steps, num_samples=5).fit().get_dataframe()
    assert list(extended["pid"][:3]) == list(before["pid"])
    assert extended["config/x"].nunique() == 5
    assert tune.Tuner.restore(experiment, steps).fit().get_dataframe().equals(extended)


def test_p12_a_wider_grid_runs_its_new_points(fit, experiment):
    fit(steps, {"x": tune.grid_search([1, 2]), "y": tune.grid_search("ab")})
    wider = {"x": tune.grid_search([0, 1, 2]), "y": tune.grid_search("ab")}
    results = tune.Tuner.restore(experiment, steps, param_space=wider).fit()
    points = [f"{each.config['x']}{each.config['y']}" for each in results]
    assert points == ["1a", "2a", "1b", "2b", "0a", "0b"]


def test_p12_a_change_of_meaning_is_refused_and_changes_nothing(fit, experiment):
    def files():
        return {path: path.read_bytes() for path in experiment.rglob("*") if path.is_file()}

    fit(steps, {"x": 1}, metric="step", mode="min")
    before = files()
    options = {"name": "run", "storage_path": experiment.parent, "resume": True, "config": {"x": 1}}
    with pytest.raises(ValueError, match=r"min.*max"):
        tune.run(steps, metric="step", mode="max", **options)
    with pytest.raises(ValueError, match=r"fifo.*asha|fifo.*async"):
        tune.run(steps, metric="step", mode="min", scheduler="asynchyperband", **options)
    with pytest.raises(ValueError, match=r"steps.*lambda"):
        tune.Tuner.restore(experiment, lambda config: 1)
    with pytest.raises(ValueError, match=r"'x'.*'y'"):
        tune.Tuner.restore(experiment, steps, param_space={"y": 1})
    assert files() == before


def test_p13_fixed_code_reruns_what_fail_fast_cut_short(fit, experiment):
    def version(is_fixed):
        def train(config):
            while config["x"] == 2 and not is_fixed:
                time.sleep(0.01)
            return {"inverse": 1 / (config["x"] - 3 or is_fixed), "is_fixed": is_fixed}

        return train

    space = {"x": tune.grid_search(range(1, 7))}
    fit(version(False), space, failure_config=tune.FailureConfig(fail_fast=True))
    tuner = tune.Tuner.restore(experiment, version(True), restart_errored=True)
    assert len(tuner.get_results()) == 3
    results = tuner.fit()
    assert [each.metrics["is_fixed"] for each in results] == [False] + [True] * 5
    assert not results.errors
    with open(os.path.join(results[2].path, "error.txt")) as file:
        assert "ZeroDivisionError" in file.read()


def test_a_tuner_that_never_ran_can_be_restored(experiment):
    config = tune.RunConfig(name="run", storage_path=experiment.parent, verbose=0)
    tuner = tune.Tuner(steps, run_config=config)
    with pytest.raises(RuntimeError, match="fit"):
        tuner.get_results()
    assert tune.Tuner.restore(experiment, steps).fit().num_terminated == 1


def test_a_resume_needs_an_experiment(experiment):
    with pytest.raises(ValueError, match="no experiment"):
        tune.Tuner.restore(experiment, steps)
    with pytest.raises(ValueError, match="no experiment"):
        tune.run(steps, name="run", storage_path=experiment.parent, resume=True)
    with pytest.raises(ValueError, match="PROMPT"):
        tune.run(steps, name="run", storage_path=experiment.parent, resume="PROMPT")
