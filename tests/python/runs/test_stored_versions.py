"""Every release opens and resumes what every earlier one has stored."""

import math
import runpy
import shutil
from pathlib import Path

import pytest

import tunewright
from scripting import ROOT, files_in
from tunewright import tune

WRITER = runpy.run_path(str(Path(__file__).with_name("stored_run.py")))
train = WRITER["train"]


def copy_of(name, folder):
    return shutil.copytree(ROOT / "tests/data/stores" / name, folder / "moved")


def format_of(directory):
    return int.from_bytes((directory / ".tunewright/store.db").read_bytes()[60:64], "big")


@pytest.fixture(params=["version-1", "version-1-killed", "version-2", "version-2-killed"])
def stored(request, tmp_path):
    return copy_of(request.param, tmp_path)


def test_it_opens_whole(stored, cli):
    before = files_in(stored)
    analysis = tune.ExperimentAnalysis(stored)
    seen = [(t.config["x"], t.status, t.last_result["step"]) for t in analysis.trials]
    assert seen == [
        (0.5, "TERMINATED", 4),
        (0.125, "TERMINATED", 2),
        (0.25, "ERROR", 1),
        (0.75, "PENDING", 2),
    ]
    first, _, failed, _ = tune.ResultGrid(analysis)
    assert list(first.metrics_dataframe["score"]) == [0.5, 1, 1.5, 2]
    assert math.isnan(first.metrics["odd"]["nan"])
    assert first.config["shape"] == (2, 3)
    assert first.config["größe"] in (int, float)
    assert first.checkpoint.to_dict() == {"step": 4}
    assert "3" in str(failed.error)
    assert cli.json("best", stored)["config"]["x"] == 0.5
    assert cli.json("check", stored)["intact"]
    assert files_in(stored) == before


def test_it_resumes(stored, cli):
    results = tune.Tuner.restore(stored, train, resume_errored=True).fit()
    assert (len(results), results.num_errors) == (6, 0)
    assert list(results[3].metrics_dataframe["iterations_since_restore"]) == [1, 2, 1, 2]
    assert results[2].metrics["step"] == 2  # ASHA still knows the earlier trials
    assert format_of(stored) == 2
    assert cli.json("check", stored)["intact"]


def test_a_finished_run_is_extended(tmp_path):
    stored = copy_of("version-1-finished", tmp_path)
    before = [result.metrics["score"] for result in tune.Tuner.restore(stored, train).get_results()]
    assert (len(before), format_of(stored)) == (6, 1)
    results = tune.Tuner.restore(stored, train, num_samples=7).fit()
    assert [result.metrics["score"] for result in results][:-1] == before


def test_an_upgrade_that_was_killed_starts_again(tmp_path):
    stored = copy_of("version-1", tmp_path)
    (stored / ".tunewright/store.db-upgrade").write_bytes(b"half of a copy")
    assert len(tune.Tuner.restore(stored, train).fit()) == 6


def test_a_remote_run_opens_and_resumes(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    before = files_in(copy_of("version-1-remote", tmp_path))
    where = {"storage_filesystem": WRITER["bucket"](tmp_path)}
    assert len(tune.ExperimentAnalysis("moved/run", **where).trials) == 4
    assert files_in(tmp_path / "moved") == before
    results = tune.Tuner.restore("moved/run", train, resume_errored=True, **where).fit()
    assert (len(results), results.num_errors) == (6, 0)
    assert list(results[3].metrics_dataframe["iterations_since_restore"]) == [1, 2, 1, 2]


def test_a_study_goes_on(tmp_path):
    stored = copy_of("version-1-short-study", tmp_path)
    with tunewright.Study({"x": tune.uniform(0, 1)}, path=stored) as study:
        assert [trial.value for trial in study.trials] == [3, 1, 2, None]
        study.tell(study.trials[3], 0)
    assert format_of(stored) == 2
    assert tune.ExperimentAnalysis(stored).best_result["value"] == 0


def test_a_damaged_store_of_format_1_is_salvaged(tmp_path, cli):
    stored = copy_of("version-1-killed", tmp_path)
    expected = cli("export", stored, "--history").stdout.count("\n")
    log = stored / ".tunewright/store.db-wal"
    content = bytearray(log.read_bytes())
    content[len(content) // 2] ^= 1
    log.write_bytes(content)
    assert "--salvage" in cli("status", stored, code=1).stderr
    cli("check", stored, "--salvage", "new")
    assert cli("export", "new", "--history").stdout.count("\n") == expected
