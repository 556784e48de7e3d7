import re

from scripting import ROOT


def test_the_best_checkpoint_scores_what_its_trial_reported(script):
    output = script(ROOT / "examples" / "pytorch_checkpoints.py").stdout
    reported, reloaded, tested = map(float, re.findall(r"accuracy [a-z ]+: (\S+)", output))
    assert reported == reloaded
    assert tested > 0.9
    assert not list(script.folder.rglob("error.txt"))
    assert not script.survivors()
