"""`run_experiments`, `Experiment`, the registry and the old arguments of `tune.run`."""

import os
import pickle
import re
from pathlib import Path

import pytest
from tunewright.tune.suggest import BasicVariantGenerator

from tunewright import air, tune
from tunewright.compat import registry
from tunewright.tune.schedulers import FIFOScheduler

SCRIPTS = Path(__file__).parent / "scripts"


def test_a_script_from_2018(aliased, tmp_path):
    output = aliased(SCRIPTS / "hyperband_2018.py", tmp_path / "results", cwd=SCRIPTS)
    assert output.stdout.splitlines()[-1] == "17 trials, the best got 9 steps and kept its count"
    folders = [name for name in os.listdir(tmp_path / "results/line") if name.startswith("fit_")]
    assert len(folders) == 17


def test_registered_names(run, fit, results):
    tune.register_trainable("model", lambda config: {"version": 1})
    tune.register_trainable("model", lambda config, reporter: reporter(version=2))
    analysis = run("model")
    assert analysis.experiment_path == str(results / "model")
    assert analysis.trials[0].trainable_name == "model"
    assert fit("model")[0].metrics["version"] == 2
    with pytest.raises(tune.TuneError, match=r"Unknown trainable 'modle'.*\['model'\]"):
        run("modle")
    with pytest.raises(TypeError, match="function or a class"):
        tune.register_trainable("model", 3)
    tune.register_env("maze", dict)
    assert registry.environments == {"maze": dict}


def test_experiment_tells_its_fourth_positional_by_type():
    old = tune.Experiment("a", "model", {"x": 1}, {"lr": 1}, {"cpu": 2}, 3)
    new = tune.Experiment("a", "model", {"x": 1}, 60, {"lr": 1}, {"cpu": 2}, 3)
    assert new.spec == {**old.spec, "time_budget_s": 60}
    assert (old.name, old.spec["config"], old.spec["num_samples"]) == ("a", {"lr": 1}, 3)


def test_several_experiments(run, results):
    def function(config):
        for share in (1.0, 0.5):
            tune.report({"score": config["x"] * share}, checkpoint=air.Checkpoint.from_dict(config))

    specs = {
        "first": {"run": function, "env": "maze", "config": {"x": tune.grid_search([1, 4])}},
        "second": {"run": function, "config": {"x": 3}, "num_samples": 2, "stop": {"score": 0}},
    }
    analysis = run(
        [tune.Experiment.from_json(*each) for each in specs.items()], metric="score", mode="max"
    )
    assert [trial.experiment_dir_name for trial in analysis.trials] == ["first"] * 2 + [
        "second"
    ] * 2
    assert str(analysis.trials[0]).startswith("function_maze_")
    assert analysis.experiment_path == str(results)
    for each in (analysis, pickle.loads(pickle.dumps(analysis))):
        assert each.best_config == each.best_checkpoint.to_dict() == {"x": 3}
        assert each.get_best_config(scope="all") == {"x": 4, "env": "maze"}
        assert list(each.dataframe().score) == list(each.results_df.score) == [0.5, 2, 3, 3]
        assert [len(frame) for frame in each.trial_dataframes.values()] == [2, 2, 1, 1]
        assert each.get_last_checkpoint().to_dict()["x"] == 1
        assert list(each.best_result_df.score) == [3]


def test_a_searcher_may_come_second_and_failures_raise_at_the_end(run):
    def function(config):
        return {"inverse": 1 / config["x"]}

    searcher = BasicVariantGenerator(points_to_evaluate=[{"x": 2}])
    specs = {"a": {"run": function, "config": {"x": tune.choice([1])}}}
    (trial,) = tune.run_experiments(specs, searcher, FIFOScheduler(), verbose=0, with_server=False)
    assert trial.last_result["inverse"] == 0.5
    specs = {"bad": {"run": function, "config": {"x": 0}}, "after": specs["a"]}
    with pytest.raises(tune.TuneError) as raised:
        tune.run_experiments(specs, verbose=0)
    assert [each.experiment_dir_name for each in raised.value.args[1]] == ["bad"]
    trials = tune.run_experiments(specs, verbose=0, raise_on_failed_trial=False)
    assert [each.status for each in trials] == ["ERROR", "TERMINATED"]


@pytest.mark.parametrize("argument", ["repeat", "num_samples"])
def test_bare_functions_in_a_config(run, argument):
    def function(config):
        return {key: value(0) if callable(value) else value for key, value in config.items()}

    config = {
        "by_name": lambda spec: spec.config.base + 1,
        "by_dialect": lambda _: "text" if _ == 0 else "sampled",
        "shielded": tune.function(lambda spec: "called in the trial"),
        "base": 1,
    }
    result = run(function, config=config, **{argument: 1}).trials[0].last_result
    assert (result["by_name"], result["shielded"]) == (2, "called in the trial")
    assert result["by_dialect"] == ("sampled" if argument == "repeat" else "text")


@pytest.mark.parametrize(
    ("options", "tag"),
    [({"queue_trials": False}, "0_l_0=3,lr=1e-05"), ({"_remote": False}, "0_0=3,lr=0.0000")],
)
def test_tags(run, options, tag):
    config = {"lr": tune.choice([1e-5]), "l": [tune.choice([3])]}
    (trial,) = run(lambda config: None, config=config, **options).trials
    assert trial.experiment_tag == tag
    assert re.fullmatch(rf"lambda_\w+_{tag}_[\d_-]{{19}}", os.path.basename(trial.logdir))
    assert os.path.isdir(trial.logdir)


def test_ignored_arguments_and_old_resources(run):
    ignored = (
        "ray_auto_init global_checkpoint_period sync_to_driver sync_on_checkpoint sync_function"
    )
    (trial,) = run(
        lambda config: None,
        trial_resources={"cpu": 1, "extra_cpu": 1},
        sync_config=tune.SyncConfig(sync_to_driver=False, syncer=None),
        trial_executor=None,
        **dict.fromkeys(ignored.split(), True),
    ).trials
    assert trial.resources.cpu == 2


class TorchTrainer:
    def fit(self):
        raise AssertionError


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"trial_executor": object()}, ValueError, r"trial_executor .* init\(address"),
        ({"with_server": True}, ValueError, "with_server .* ui"),
        ({"server_port": 4321}, ValueError, "server_port .* ui"),
        ({"sync_to_cloud": "rsync {source} {target}"}, ValueError, "sync_to_cloud .* storage_path"),
        ({"resume": "PROMPT"}, ValueError, "PROMPT.* 'AUTO'"),
        ({"resume": "REMOTE"}, ValueError, "REMOTE.* 'AUTO'"),
        ({"repeat": 2, "num_samples": 3}, ValueError, "repeat is another name for num_samples"),
        ({"loggers": [print]}, ValueError, "subclasses of tune.logger.Logger"),
        ({"num_sample": 3}, TypeError, "num_sample'"),
        ({"run_or_experiment": TorchTrainer()}, TypeError, r"TorchTrainer .* tune\.with_workers"),
        ({"run_or_experiment": []}, tune.TuneError, "one Experiment or more"),
    ],
)
def test_refusals_come_before_any_trial(run, results, options, error, message):
    with pytest.raises(error, match=message):
        run(**{"run_or_experiment": lambda config: None, "name": "refused"} | options)
    assert not results.exists()


@pytest.mark.parametrize(
    ("spec", "error", "message"),
    [
        ({"config": {}}, tune.TuneError, "'bad' names no trainable"),
        ({"run": "unknown"}, tune.TuneError, "Unknown trainable"),
        ({"run": print, "repeats": 2}, TypeError, "repeats"),
        ({"run": print, "sync_to_cloud": print}, ValueError, "sync_to_cloud"),
    ],
)
def test_a_bad_experiment_stops_the_good_one_before_it(results, spec, error, message):
    with pytest.raises(error, match=message):
        tune.run_experiments({"good": {"run": lambda config: None}, "bad": spec})
    assert not results.exists()


def test_a_custom_syncer_is_refused():
    for options in ({"sync_to_cloud": print}, {"syncer": object()}):
        with pytest.raises(ValueError, match="storage_path or upload_dir"):
            tune.SyncConfig(**options)
