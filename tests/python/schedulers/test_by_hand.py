"""The Python classes with no run: construction, copying and a stand-in controller."""

import copy
import json
import math
import pickle
import random

import numpy as np
import pytest

from stand_in import Controller, Trial
from tunewright import tune
from tunewright.tune.schedulers import (
    ASHAScheduler,
    FIFOScheduler,
    HyperBandForBOHB,
    HyperBandScheduler,
    MedianStoppingRule,
    PopulationBasedTraining,
    PopulationBasedTrainingReplay,
    create_scheduler,
)
from tunewright.tune.schedulers.pbt import explore

SCORE = {"time_attr": "training_iteration", "metric": "score", "mode": "max"}
SCORING = [
    ASHAScheduler,
    HyperBandScheduler,
    HyperBandForBOHB,
    MedianStoppingRule,
    PopulationBasedTraining,
]


def primed(path=None, **options):
    mutations = {"rate": lambda: 100.0, "batch": lambda: 10, "variant": [100]}
    usual = {
        "perturbation_interval": 10,
        "resample_probability": 0,
        "hyperparam_mutations": mutations,
    }
    controller = Controller(PopulationBasedTraining(**{**SCORE, **usual, **options}), path)
    for i in range(5):
        controller.add("RUNNING", rate=2.0, depth=3, batch=10, variant=i, shape=np.array([i, 1]))
    assert [controller.report(i, 10, 50 * i) for i in range(5)] == ["CONTINUE"] * 5
    controller.scheduler.reset_stats()
    return controller


def test_pbt_1_a_missing_field_is_a_runtime_error():
    controller = primed()
    with pytest.raises(RuntimeError, match="training_iteration"):
        controller.deliver(0, {"score": 4})
    with pytest.raises(RuntimeError, match="score"):
        controller.deliver(0, {"training_iteration": 20})


def test_pbt_2_or_else_a_logged_warning(caplog):
    controller = primed(require_attrs=False)
    for result in [{"score": 4}, {"training_iteration": 20}] * 2:
        assert controller.deliver(0, result) == "CONTINUE"
    assert [record.name for record in caplog.records] == ["tunewright.tune.schedulers.pbt"] * 2


def test_pbt_5_and_pbt_7_an_exploit_reaches_the_stand_in():
    controller = primed()
    assert controller.report(0, 20, -100) == "CONTINUE"
    trial, scheduler = controller.trials[0], controller.scheduler
    assert trial.checkpoint in ("state of 3", "state of 4")
    assert trial.experiment_tag.startswith("0tag@perturbed[batch=")
    assert repr(trial.config["rate"]) in ("2.4", "1.6")
    assert repr(trial.config["batch"]) in ("8", "12")
    assert scheduler.last_scores(controller.trials) == [-100, 50, 100, 150, 200]
    assert (scheduler.num_checkpoints, scheduler.num_perturbations) == (0, 1)


@pytest.mark.parametrize("rule", [tune.choice([100]), lambda _: 100, lambda value=100: value])
def test_pbt_9_a_domain_or_a_function_as_mutation(rule):
    controller = primed(hyperparam_mutations={"variant": rule}, resample_probability=1)
    controller.report(0, 20, -100)
    assert controller.trials[0].config["variant"] == 100


def test_pbt_10_sample_from_is_refused():
    with pytest.raises(ValueError, match="sample_from"):
        PopulationBasedTraining(hyperparam_mutations={"a": {"b": tune.sample_from(lambda: 1)}})


@pytest.mark.parametrize(
    "mutations", [{"a": 3}, {"a": {"b": "x"}}, {"a": tune.grid_search([1])}, [1]]
)
def test_other_mutations_are_a_type_error(mutations):
    with pytest.raises(TypeError, match="hyperparam_mutations"):
        PopulationBasedTraining(hyperparam_mutations=mutations)


def test_pbt_11_explore():
    random.seed(0)

    def seen(old, rule, probability=0):
        return {repr(explore({"v": old}, {"v": rule}, probability, None)["v"]) for _ in range(100)}

    def either():
        return random.choice([10, 100])

    assert seen(4, [3, 4, 8, 10]) == seen(4, (3, 4, 8, 10)) == {"3", "8"}
    assert seen(7, [3, 4, 8, 10]) == seen(4, [3, 4, 8, 10], 1) == {"3", "4", "8", "10"}
    assert seen(100, either) == seen(np.int64(100), either) == {"80", "120"}
    assert seen(100.0, either) == {"80.0", "120.0"}
    assert seen(100.0, either, 1) == {"10", "100"}
    assert seen(int, [int, str]) == {repr(int), repr(str)}
    calls = []
    config = {"a": {"b": 4}, 1: {2: 100}, "kept": bytearray(b"x")}
    mutations = {"a": {"b": [3, 4, 8, 10]}, 1: {2: either}}
    for _ in range(100):
        explored = explore(config, mutations, 0, lambda new: calls.append(new) or new)
        assert explored["a"]["b"] in (3, 8)
        assert explored[1][2] in (80, 120)
        assert explored["kept"] is not config["kept"]
    assert len(calls) == 100
    assert config["a"] == {"b": 4}


def test_p43_clamp_keeps_a_nested_dropout_in_bounds():
    mutations = {"net": {"dropout": tune.uniform(0, 0.9)}}
    explored = [explore({"net": {"dropout": 0.9}}, mutations, 0, clamp=True) for _ in range(60)]
    assert max(config["net"]["dropout"] for config in explored) == pytest.approx(0.9)
    assert all(config["net"]["dropout"] <= 0.9 for config in explored)


def test_pbt_17_log_files_hold_arrays_as_lists(tmp_path):
    primed(tmp_path).report(0, 20, -100)
    line = (tmp_path / "pbt_global.txt").read_text()
    assert (tmp_path / "pbt_policy_0.txt").read_text() == line
    assert json.loads(line)[5]["shape"] in ([3, 1], [4, 1])


def test_pbt_21_the_hook_must_return_the_config():
    controller = primed(custom_explore_fn=lambda config: {**config, "variant": 42, "rate": 43})
    controller.report(0, 20, -100)
    assert (controller.trials[0].config["variant"], controller.trials[0].config["rate"]) == (42, 43)
    with pytest.raises(ValueError, match="must return"):
        primed(custom_explore_fn=lambda config: None).report(0, 20, -100)


@pytest.mark.parametrize("kind", SCORING)
def test_nan_1_to_nan_4_with_no_controller(kind):
    scheduler = kind(**SCORE)
    trials = [Trial(str(i), "", status="RUNNING") for i in range(3)]
    for trial in trials:
        scheduler.on_trial_add(None, trial)
    for trial, score in zip(trials, (math.nan, math.inf, -math.inf), strict=True):
        for time in range(10):
            result = {"training_iteration": time, "score": score}
            assert scheduler.on_trial_result(None, trial, result) in ("CONTINUE", "PAUSE", "STOP")
        scheduler.on_trial_complete(None, trial, {"training_iteration": 10, "score": score})
    assert scheduler.debug_string()


def test_hb_1_and_bohb_1_brackets_can_be_read():
    controller = Controller(HyperBandScheduler(**SCORE))
    for _ in range(144):
        controller.add()
    brackets = controller.scheduler.brackets()
    assert [(b.band, b.capacity, b.milestone, len(b.members)) for b in brackets[3:]] == [
        (0, 34, 3, 34),
        (0, 81, 1, 81),
        (1, 5, 81, 1),
    ]
    assert controller.scheduler.state() == {"num_brackets": 6, "num_stopped": 0}


def test_bohb_needs_no_pause_hooks_on_the_searcher():
    controller = Controller(HyperBandForBOHB(**SCORE, max_t=3))
    controller.search_alg = object()
    controller.add("RUNNING")
    assert controller.report(0, 1, 0) == "PAUSE"
    assert controller.scheduler.choose_trial_to_run(controller) is controller.trials[0]


def test_fifo_prefers_a_pending_trial():
    controller = Controller(FIFOScheduler())
    controller.add("PAUSED")
    pending = controller.add()
    assert controller.scheduler.choose_trial_to_run(controller) is pending


@pytest.mark.parametrize("kind", SCORING)
def test_metric_and_mode_come_from_either_side(kind):
    with pytest.raises(ValueError, match="metric and a mode"):
        Controller(kind(metric="score")).add()
    with pytest.raises(ValueError, match="mode"):
        kind(mode="best")
    scheduler = kind(metric="a/b")
    assert not scheduler.set_search_properties("other", "max")
    assert scheduler.set_search_properties("a/b", "min")
    assert not scheduler.set_search_properties(None, "max")
    bare = kind()
    assert bare.set_search_properties(None, "max")
    assert bare.metric == "_metric"
    with pytest.warns(DeprecationWarning, match="reward_attr"):
        assert not kind(reward_attr="r").set_search_properties("r", "min")


def test_nested_and_flat_results_are_both_read():
    controller = Controller(ASHAScheduler(metric="a/b", mode="min"))
    controller.add("RUNNING")
    controller.add("RUNNING")
    controller.deliver(0, {"training_iteration": 1, "a": {"b": np.float32(1)}})
    assert controller.deliver(1, {"training_iteration": 1, "a/b": 2}) == "STOP"


def through_a_file(scheduler, path):
    scheduler.save(path)
    fresh = type(scheduler)()
    fresh.restore(path)
    return fresh


@pytest.mark.parametrize("kind", SCORING)
@pytest.mark.parametrize(
    "duplicate",
    [lambda s, _: copy.deepcopy(s), lambda s, _: pickle.loads(pickle.dumps(s)), through_a_file],
)
def test_a_copy_decides_as_the_original_would(kind, duplicate, tmp_path):
    options = {
        MedianStoppingRule: {"grace_period": 1},
        PopulationBasedTraining: {
            "perturbation_interval": 2,
            "hyperparam_mutations": {"x": tune.uniform(0, 1)},
        },
    }.get(kind, {"max_t": 9})

    def run(copies):
        random.seed(1)
        controller, scores, record = Controller(kind(**SCORE, **options)), random.Random(2), []
        for _ in range(12):
            controller.add("RUNNING")
        for time in range(1, 10):
            for number in range(12):
                if controller.trials[number].status in ("RUNNING", "PENDING"):
                    controller.trials[number].status = "RUNNING"
                    record.append(controller.report(number, time, scores.random()))
            if copies:
                controller.scheduler = duplicate(controller.scheduler, tmp_path / "state")
        return record, [trial.config for trial in controller.trials]

    assert run(copies=True) == run(copies=False)


def test_create_scheduler_ignores_case_and_foreign_keywords():
    scheduler = tune.create_scheduler("Async_HyperBand", metric="m", mode="min", synch=True)
    assert (type(scheduler), scheduler.metric) == (ASHAScheduler, "m")
    assert type(create_scheduler("fifo", metric="m")) is FIFOScheduler
    with pytest.raises(ValueError, match="hb_bohb"):
        create_scheduler("lifo")
    with pytest.raises(ValueError, match="policy_file"):
        create_scheduler("pbt_replay")


def test_replay_reads_its_file_at_once(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    with pytest.raises(ValueError, match="cannot be read"):
        PopulationBasedTrainingReplay("~/policy.txt")
    (tmp_path / "policy.txt").write_text('["a", "b", 1, 2, {"v": 0}, {"v": 1}]\n')
    replay = PopulationBasedTrainingReplay("~/policy.txt")
    assert (replay.config, replay.schedule) == ({"v": 0}, [(2, {"v": 1})])
    (tmp_path / "policy.txt").write_text("[")
    with pytest.raises(ValueError, match="line 1"):
        PopulationBasedTrainingReplay("~/policy.txt")
