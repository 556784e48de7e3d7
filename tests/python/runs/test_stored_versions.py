"""Every release opens and resumes what every earlier one has stored."""

import math
import runpy
import shutil
from pathlib import Path

import pytest

from scripting import ROOT
from tunewright import tune

train = runpy.run_path(str(Path(__file__).with_name("stored_run.py")))["train"]


@pytest.fixture(params=["version-1"])
def stored(request, tmp_path):
    return shutil.copytree(ROOT / "tests/data/stores" / request.param, tmp_path / "moved")


def test_it_opens_whole(stored, cli):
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


def test_it_resumes(stored):
    results = tune.Tuner.restore(stored, train, resume_errored=True).fit()
    assert (len(results), results.num_errors) == (6, 0)
    assert list(results[3].metrics_dataframe["iterations_since_restore"]) == [1, 2, 1, 2]
    assert results[2].metrics["step"] == 2  # ASHA still knows the earlier trials
