"""The examples of distributed training and reinforcement learning."""

import csv
import re

import pytest

from scripting import ROOT
from tunewright import tune


def test_torch_ddp(script):
    output = script(ROOT / "examples/torch_ddp.py").stdout
    assert float(re.search(r"Best: lr 0.5, accuracy (\S+)", output)[1]) > 0.8
    assert len(list(script.folder.glob("train_*/*/rank_1"))) == 3


@pytest.mark.timeout(600)
def test_rllib_pbt(script):
    driver = script.start(ROOT / "examples/rllib_pbt.py", "--iterations", 4, "--population", 2)
    errors = driver.communicate()[1]
    assert driver.returncode == 0, errors
    (experiment,) = script.folder.glob("PPO_*")
    trials = tune.ExperimentAnalysis(experiment).trials
    assert [trial.last_result["training_iteration"] for trial in trials] == [4, 4]
    assert set(trials[0].last_result["env_runners"]["score"]) == {"speaker", "listener"}
    assert list(experiment.glob("pbt_policy_*"))
    with (script.folder / "episodes.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert {row["agent"] for row in rows} == {"speaker", "listener"}
    assert len({row["episode"] for row in rows}) == 10
