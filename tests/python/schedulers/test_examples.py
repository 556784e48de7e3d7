import re

from scripting import ROOT


def test_pbt_digits_replays_its_schedule_exactly(script):
    output = script(ROOT / "examples" / "pbt_digits.py").stdout
    trained, replayed = map(float, re.findall(r"^Accuracy .*: (\S+)$", output, re.MULTILINE))
    assert trained == replayed > 0.85
    assert output.count("After epoch") >= 2


def test_hyperband_class_stops_most_trials_early(script):
    output = script(ROOT / "examples" / "hyperband_class.py").stdout
    epochs = re.search(r"Epochs of each trial: \[(.*)\]", output)[1].split(", ")
    assert sorted(epochs) == ["1"] * 6 + ["3"] * 5 + ["9"] * 6
    assert float(output.split()[-1]) > 0.85
