"""Tuning by ask and tell."""

import concurrent.futures
import math
import shutil

import numpy as np
import pytest

import tunewright
from scripting import ROOT
from tunewright import Study, tune
from tunewright.tune.search import ConcurrencyLimiter, Repeater, Searcher, TPESearch

PLANE = {"x": tune.uniform(-5, 5), "y": tune.uniform(-5, 5)}


def bowl(config):
    return (config["x"] - 1) ** 2 + (config["y"] + 2) ** 2


def configs(study):
    return [trial.config for trial in study.trials]


def test_the_default_study_finds_the_minimum():
    study = Study(PLANE)
    for number in range(30):
        trial = study.ask()
        assert (trial.number, trial.status, trial.value) == (number, "RUNNING", None)
        study.tell(trial, bowl(trial.config))
    assert study.best.value == min(trial.value for trial in study.trials) < 0.05


def test_values_of_any_numeric_type_and_dicts_are_taken():
    study = Study(PLANE, "max", "random", metric="a/b")
    for value in (1, np.float32(2), np.array(3.0), [4], {"a": {"b": 5}, "note": "text"}):
        study.tell(study.ask().number, value)
    assert [trial.value for trial in study.trials] == [1, 2, 3, 4, 5]
    assert study.best == study.trials[4]


def test_a_wrong_tell_is_named_and_loses_nothing():
    study = Study(PLANE, searcher="random")
    trial = study.ask()
    for value in (None, "text", {"other": 1}, (1, 2)):
        with pytest.raises(ValueError, match="value"):
            study.tell(trial, value)
    with pytest.raises(ValueError, match="no trial 7"):
        study.tell(7, 1.0)
    with pytest.raises(ValueError, match="another study"):
        study.tell(Study(PLANE).ask(), 1.0)
    study.tell(trial, 1.0)
    with pytest.raises(ValueError, match="already ended"):
        study.tell(trial, 2.0)
    assert study.best.value == 1


def test_optimize_passes_exceptions_on_unless_they_are_caught():
    study = Study(PLANE, searcher="random")
    with pytest.raises(ZeroDivisionError):
        study.optimize(lambda config: 1 / 0, 5)
    study.optimize(lambda config: 1 / 0, 2, catch=ArithmeticError)
    study.optimize(lambda config: 1 / 0, 1, catch=[KeyError, ArithmeticError])
    assert [trial.status for trial in study.trials] == ["ERROR"] * 4


def test_a_grid_and_a_finite_space_come_to_an_end():
    study = Study({"a": tune.grid_search([1, 2, 3])}, searcher="random", num_samples=1)
    study.optimize(lambda config: config["a"], 10)
    assert configs(study) == [{"a": 1}, {"a": 2}, {"a": 3}]
    study = Study({"a": tune.choice([1])})
    study.ask()
    with pytest.raises(tunewright.SearchExhaustedError, match="exhausted"):
        study.ask()
    study.abandon(0)
    assert study.ask().config == {"a": 1}


def test_a_limiter_makes_ask_wait_for_a_tell():
    study = Study(PLANE, searcher=ConcurrencyLimiter(TPESearch(), 1))
    trial = study.ask()
    with pytest.raises(RuntimeError, match="until a running trial is told"):
        study.ask()
    study.tell(trial, 0.0)
    assert study.ask().number == 1


def test_threads_share_a_study():
    study = Study(PLANE, searcher="tpe")
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: study.optimize(bowl, 50), range(4)))
    assert [trial.value for trial in study.trials] == [bowl(config) for config in configs(study)]
    assert len(study.trials) == 200


def test_constraints_on_results_decide_the_best_and_steer():
    study = Study(PLANE, searcher="gp", result_constraints="cost <= 0")
    study.optimize(lambda config: {"value": bowl(config), "cost": config["x"]}, 35)
    assert -0.2 < study.best.config["x"] <= 0
    with pytest.raises(ValueError, match="cost <= 0"):
        study.tell(study.ask(), 1.0)


def test_a_stored_study_is_an_ordinary_experiment(tmp_path):
    with Study(PLANE, searcher="tpe", path=tmp_path) as study:
        study.optimize(bowl, 12)
        study.fail(study.ask(), "out of memory")
        with pytest.raises(OSError, match=str(tmp_path)):
            Study(PLANE, searcher="tpe", path=tmp_path)
    results = tune.ResultGrid(tune.ExperimentAnalysis(tmp_path))
    assert (len(results), results.num_errors) == (13, 1)
    assert "out of memory" in str(results[12].error)
    assert results.get_best_result().config == study.best.config
    assert list(results.get_dataframe()["value"]) == [trial.value for trial in study.trials[:12]]


def test_a_study_goes_on_in_a_wider_space_but_not_in_one_with_other_keys(tmp_path):
    with Study({"net": PLANE}, path=tmp_path) as study:
        study.optimize(lambda config: bowl(config["net"]), 3)
    with pytest.raises(ValueError, match="has net/x, net/y, and this run has net/x, net/y, net/z"):
        Study({"net": {**PLANE, "z": tune.uniform(0, 1)}}, path=tmp_path)
    with Study({"net": {**PLANE, "x": tune.uniform(-50, 50)}}, path=tmp_path) as study:
        assert study.ask().number == 3


def test_a_killed_study_keeps_what_it_was_told_and_its_open_trial(script):
    killed = script(
        """
        import os, signal, tunewright
        study = tunewright.Study({"x": tunewright.tune.uniform(0, 1)}, searcher="tpe", path="study")
        study.optimize(lambda config: config["x"], 15)
        study.ask()
        os.kill(os.getpid(), signal.SIGKILL)
        """,
        check=False,
    )
    assert killed.returncode == -9, killed.stderr
    space = {"x": tune.uniform(0, 1)}
    with Study(space, searcher="tpe", path=script.folder / "study", seed=99) as study:
        study.tell(15, study.trials[15].config["x"])
        study.optimize(lambda config: config["x"], 4)
    straight = Study(space, searcher="tpe")
    straight.optimize(lambda config: config["x"], 20)
    assert configs(study) == configs(straight)


def test_a_study_does_not_take_over_a_tuners_experiment(fit, experiment):
    fit(bowl, PLANE, mode="min")
    with pytest.raises(ValueError, match="trainable"):
        Study(PLANE, searcher="random", metric="_metric", path=experiment)
    assert len(tune.Tuner.restore(experiment, bowl).fit()) == 1


@pytest.mark.parametrize("mode", ["min", "max"])
def test_p36_nan_is_never_the_best_and_survives_storage(mode, tmp_path):
    with Study(PLANE, mode, "random", path=tmp_path) as study:
        study.tell(study.ask(), math.nan)
        with pytest.raises(ValueError, match="no trial has a number"):
            _ = study.best
        for value in (0.3, math.inf, 0.2):
            study.tell(study.ask(), value)
        study.abandon(study.ask())
    with Study(PLANE, mode, "random", path=tmp_path) as study:
        assert str([trial.value for trial in study.trials]) == "[nan, 0.3, inf, 0.2, None]"
        assert study.best.value == (0.2 if mode == "min" else 0.3)
    assert tune.ExperimentAnalysis(tmp_path).best_config == study.best.config


def test_an_infinity_is_the_best_only_without_a_finite_value():
    study = Study(PLANE, "max", "random")
    for value in (-math.inf, math.inf):
        study.tell(study.ask(), value)
    assert study.pareto_front == [study.best] == [study.trials[1]]
    study.tell(study.ask(), -7.0)
    assert study.pareto_front == [study.best] == [study.trials[2]]


def test_repeats_rank_by_their_mean():
    study = Study(PLANE, searcher=Repeater(TPESearch(), 2))
    for value in (0.0, 9.0, 3.0, 2.0):
        study.tell(study.ask(), value)
    assert study.best.number == 3


def test_a_study_of_the_first_release_continues_as_if_it_had_not_stopped(tmp_path):
    shutil.copytree(ROOT / "tests/data/stores/version-1-study", tmp_path / "study")
    with Study(PLANE, searcher="tpe", path=tmp_path / "study") as study:
        stored = study.trials
        assert [trial.status for trial in stored[11:]] == [
            "TERMINATED",
            "ERROR",
            "TERMINATED",
            "RUNNING",
        ]
        assert [trial.value for trial in stored] == [*map(bowl, configs(study)[:12]), *[None] * 3]
        study.tell(14, 1.0)
        resumed = study.ask().config

    straight = Study(PLANE, searcher=TPESearch(points_to_evaluate=configs(study)[:15]))
    straight.optimize(bowl, 12)
    straight.fail(straight.ask())
    straight.abandon(straight.ask())
    straight.tell(straight.ask(), 1.0)
    assert resumed == pytest.approx(straight.ask().config)


def test_a_study_survives_its_searchers_exceptions(tmp_path):
    class Faulty(Searcher):
        raises = False

        def suggest(self, trial_id):
            if self.raises:
                raise KeyError("suggest")
            return {"x": 1}

        def on_trial_complete(self, trial_id, result=None, error=False):
            if self.raises:
                raise KeyError("complete")

    searcher = Faulty()
    with Study({}, searcher=searcher, path=tmp_path) as study:
        trial = study.ask()
        searcher.raises = True
        with pytest.raises(KeyError, match="suggest"):
            study.ask()
        with pytest.raises(KeyError, match="complete"):
            study.tell(trial, 2.0)
        searcher.raises = False
        study.tell(study.ask(), 3.0)
    assert [trial.value for trial in study.trials] == [2, 3]
    assert list(tune.ExperimentAnalysis(tmp_path).dataframe()["value"]) == [2, 3]


def test_a_call_that_could_not_be_stored_can_be_repeated(script):
    script(
        """
        import resource, signal, pytest, tunewright
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        unlimited = resource.getrlimit(resource.RLIMIT_FSIZE)

        def on_second_try(call, *arguments):
            resource.setrlimit(resource.RLIMIT_FSIZE, (1, unlimited[1]))
            with pytest.raises(OSError):
                call(*arguments)
            resource.setrlimit(resource.RLIMIT_FSIZE, unlimited)
            return call(*arguments)

        with tunewright.Study({"x": tunewright.tune.uniform(0, 1)}, path="study") as study:
            on_second_try(study.tell, on_second_try(study.ask), 5.0)
            study.tell(study.ask(), 6.0)
        """
    )
    with Study({"x": tune.uniform(0, 1)}, path=script.folder / "study") as study:
        assert [trial.value for trial in study.trials] == [5, 6]


def test_a_remote_path_is_refused_and_a_file_uri_is_local(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match=r"local directory, not a URI \(s3://") as refusal:
        Study(PLANE, path="s3://user:hunter2@bucket/study")
    assert "hunter2" not in str(refusal.value)
    Study(PLANE, path=f"file://{tmp_path}/study").close()
    assert [path.name for path in tmp_path.iterdir()] == ["study"]
