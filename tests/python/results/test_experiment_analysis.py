import glob
import os
import pickle
import shutil

import pytest

from tunewright import tune


@pytest.fixture
def analysis(curves):
    return tune.ExperimentAnalysis(curves.experiment_path)


def test_the_best_follows_the_stored_objective(analysis):
    second = analysis.trials[1]
    assert (analysis.default_metric, analysis.default_mode) == ("loss", "min")
    assert analysis.best_trial is second
    assert (analysis.best_config, analysis.best_logdir) == (second.config, second.path)
    assert analysis.best_result["loss"] == 0.2
    assert list(analysis.best_result_df.index) == [second.trial_id]
    assert list(analysis.best_dataframe["loss"]) == [0.3, 0.3, 0.2]
    assert analysis.best_checkpoint == os.path.join(second.path, "checkpoint_000002")


def test_getters_take_another_metric_mode_or_scope(analysis):
    first = analysis.trials[0]
    assert analysis.get_best_trial(scope="all") is first
    assert analysis.get_best_config("eval/gain", "min", "avg") == first.config
    assert analysis.get_best_logdir(mode="max") == first.path
    assert analysis.get_best_trial("absent") is None
    assert first.metric_analysis["loss"]["avg"] == pytest.approx(1 / 3)


def test_checkpoints_by_trial_id_or_directory(analysis):
    first = analysis.trials[0]
    for trial in (first, first.trial_id, first.path + "/"):
        assert analysis.get_best_checkpoint(trial).to_dict() == {"step": 2}
        assert analysis.get_last_checkpoint(trial) == first.checkpoint
    assert analysis.get_last_checkpoint().to_dict() == {"step": 3}
    assert analysis.get_best_checkpoint(first, "absent") is None
    assert [value for _, value in analysis.get_trial_checkpoints_paths(first)] == [0.5, 0.1, 0.4]
    with pytest.raises(ValueError, match="nobody"):
        analysis.get_last_checkpoint("nobody")


def test_collections_by_trial(analysis):
    ids = [trial.trial_id for trial in analysis.trials]
    first = analysis.trials[0]
    assert list(analysis.results) == list(analysis.results_df.index) == ids
    assert list(analysis.results_df["config/net/depth"]) == [2, 2]
    assert list(analysis.trial_dataframes) == ids
    assert analysis.trial_dataframes[first.path] is analysis.trial_dataframes[ids[0]]
    assert analysis.get_all_configs(prefix=True).get(first.path) == {"config": first.config}
    assert pickle.loads(pickle.dumps(analysis)).results == analysis.results


def test_arguments_narrow_the_trials_and_replace_the_defaults(analysis):
    path = analysis.experiment_path
    assert tune.ExperimentAnalysis(path, analysis.trials[:1]).best_result["loss"] == 0.4
    assert tune.ExperimentAnalysis(path, default_mode="max").best_result["loss"] == 0.4
    with pytest.raises(ValueError, match="No mode"):
        _ = tune.ExperimentAnalysis(path, default_metric="eval/gain").best_trial


def test_a_moved_experiment_points_to_its_new_place(curves, tmp_path):
    moved = shutil.copytree(curves.experiment_path, tmp_path / "moved")
    assert tune.ExperimentAnalysis(moved).best_checkpoint.startswith(str(moved))


def test_a_directory_without_an_experiment_is_named(tmp_path):
    with pytest.raises(ValueError, match=str(tmp_path)):
        tune.ExperimentAnalysis(tmp_path)


def test_each_run_in_one_directory_keeps_its_results(fit, replay, tmp_path):
    first = fit(replay, [[1], [2]], path=tmp_path / "run")
    second = fit(replay, [[9]], path=tmp_path / "run")
    assert [result.metrics["loss"] for result in (*first, *second)] == [1, 2, 9]
    assert first[0].checkpoint.to_dict() == {"step": 1}
    states = sorted(glob.glob(str(tmp_path / "run/experiment_state-*.json")))
    assert [len(tune.ExperimentAnalysis(state).trials) for state in states] == [2, 1]
    assert tune.Result.from_path(first[1].path).metrics["loss"] == 2


@pytest.mark.parametrize("on_network", ["0", "1"])
def test_p14_a_running_experiment_can_be_read(fit, tmp_path, monkeypatch, on_network):
    monkeypatch.setenv("TUNEWRIGHT_NETWORK_FILESYSTEM", on_network)
    path = tmp_path / "run"

    def train(config):
        tune.report({"loss": 5})
        (own,) = tune.ExperimentAnalysis(path).trials
        shares_memory = os.path.exists(path / ".tunewright/store.db-shm")
        tune.report({"seen": [own.status, own.last_result["loss"], shares_memory]})

    (result,) = fit(train, [0], path=path)
    assert result.metrics["seen"] == ["RUNNING", 5, on_network == "0"]
