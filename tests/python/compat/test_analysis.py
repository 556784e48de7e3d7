"""Where the dialects read results differently."""

import glob
import json
import os
import time
from pathlib import Path

import pytest

from tunewright import tune
from tunewright.tune import utils

OPTIONS = {"config": {"d": {"lr": tune.grid_search([1, 2])}}, "metric": "score", "mode": "max"}


def reporting(by_keyword):
    def function(config):
        for step, share in enumerate((1, 3, 2), 1):
            metrics = {"score": config["d"]["lr"] * share}
            with tune.checkpoint_dir(step) as directory:
                Path(directory, "share").write_text(str(share))
            tune.report(**metrics) if by_keyword else tune.report(metrics)

    return function


@pytest.mark.parametrize("sign", ["local_dir", "keywords", None])
def test_frames_take_the_shape_of_the_runs_dialect(run, tmp_path, sign):
    started = time.time()
    place = {"local_dir" if sign == "local_dir" else "storage_path": tmp_path}
    returned = run(reporting(sign == "keywords"), **OPTIONS, **place)
    (state_file,) = glob.glob(os.path.join(returned.experiment_path, "experiment_state-*.json"))
    for analysis in (returned, tune.ExperimentAnalysis(state_file)):
        paths, ids = zip(*((each.logdir, each.trial_id) for each in analysis.trials), strict=True)
        assert list(analysis.dataframe().score) == ([3, 6] if sign else [2, 4])
        assert tuple(analysis.dataframe().logdir) == paths
        assert list(analysis.results_df["config/d/lr"]) == [1, 2]
        assert ("config.d.lr" in analysis.results_df) == bool(sign)
        for by_trial in (analysis.trial_dataframes, analysis.get_all_configs()):
            assert tuple(by_trial) == (paths if sign else ids)
            assert by_trial[paths[0]] is by_trial[ids[0]]
        assert started - 1 <= analysis.stats()["start_time"] <= analysis.stats()["timestamp"]


def test_a_tuner_is_never_legacy(fit, monkeypatch):
    grid = fit(reporting(by_keyword=True), OPTIONS["config"], metric="score", mode="max")
    assert list(grid.get_dataframe().score) == [2, 4]
    monkeypatch.setenv("TUNE_RESULT_DELIM", "|")
    assert "config|d|lr" in tune.ExperimentAnalysis(grid.experiment_path).results_df


def test_analysis_needs_only_the_logs(run, tmp_path):
    ran = run(reporting(by_keyword=True), **OPTIONS, name="ours", local_dir=tmp_path / "all")
    foreign = tmp_path / "all" / "theirs" / "trial"
    foreign.mkdir(parents=True)
    (foreign / "params.json").write_text('{"d": {"lr": 9}}')
    (foreign / "result.json").write_text(json.dumps({"score": 0}) + '\n{"score": 99')

    analysis = tune.Analysis(tmp_path / "all", default_metric="score", default_mode="max")
    assert list(analysis.dataframe().score) == [3, 6, 0]
    assert analysis.get_best_config() == {"d": {"lr": 2}}
    assert analysis.get_best_config(mode="min") == analysis.get_all_configs()[str(foreign)]
    assert analysis.get_best_checkpoint(analysis.get_best_logdir()) == ran.best_checkpoint
    assert list(analysis.fetch_trial_dataframes()[ran.best_logdir].score) == [2, 6, 4]
    assert list(tune.Analysis(ran.experiment_path).dataframe().score) == [2, 4]
    with pytest.raises(ValueError, match="no trial below"):
        tune.Analysis(tmp_path / "absent")


def test_dict_utilities():
    nested = {"a": {"b": [1, {"c": 2}]}, "d": 3}
    assert utils.flatten_dict(nested, ".") == {"a.b": [1, {"c": 2}], "d": 3}
    assert utils.flatten_dict(nested, flatten_list=True) == {"a/b/0": 1, "a/b/1/c": 2, "d": 3}
    with pytest.raises(ValueError, match="delimiter"):
        utils.flatten_dict({"a": {"b/c": 1}}, prevent_delimiter=True)
    assert utils.merge_dicts(nested, {"a": {"e": 4}})["a"] == {"b": [1, {"c": 2}], "e": 4}
    assert "e" not in nested["a"]


def test_wait_for_gpu(script, monkeypatch):
    # A fake nvidia-smi that reports the memory as free from its third call on.
    source = """#!/bin/sh
        echo >> "$0.looks"
        [ $(wc -l < "$0.looks") -ge 3 ] && echo 5, 1000 || echo 900, 1000
    """
    script.write("bin/nvidia-smi", source).chmod(0o755)
    monkeypatch.setenv("PATH", f"{script.folder}/bin:{os.environ['PATH']}")
    with pytest.raises(RuntimeError, match="was not freed"):
        utils.wait_for_gpu(0, retry=1)
    assert utils.wait_for_gpu(0, retry=2, delay_s=0)
    with pytest.raises(RuntimeError, match="reserves none"):
        utils.wait_for_gpu()
