import json
import re

from scripting import ROOT


def test_xgboost_asha_stops_weak_trials_and_reloads_the_best_model(script):
    output = script(ROOT / "examples" / "xgboost_asha.py").stdout
    rounds = json.loads(re.search(r"Rounds of each trial: (.*)", output)[1])
    assert len(rounds) == 20
    assert {5, 45} <= set(rounds) <= {5, 15, 45}
    trees, accuracy = re.search(r"its (\d+) trees: (\S+)", output).groups()
    assert int(trees) in rounds
    assert float(accuracy) > 0.9


def test_two_stage_goes_on_from_the_first_stages_checkpoints(script):
    output = script(ROOT / "examples" / "two_stage.py").stdout
    first, second = re.findall(r"stage: accuracy (\S+) after (\d+) epochs", output)
    assert (first[1], second[1]) == ("3", "6")
    assert float(second[0]) > float(first[0]) > 0.8
