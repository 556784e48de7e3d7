"""Transformers and Ray Data inside a `TorchTrainer`."""

import json
from pathlib import Path

SCRIPTS = Path(__file__).parent / "scripts"


def test_transformers_with_two_workers_and_ray_data(script):
    script(SCRIPTS / "fine_tune.py", flags=["-m", "tunewright"])
    summary = json.loads((script.folder / "summary.json").read_text())
    assert (summary["steps"], summary["rows"]) == ([8, 16, 16], [16, 4])
    assert max(summary["losses"]) < 0.2
    assert {"model.safetensors", "rng_state_0.pth", "rng_state_1.pth"} <= set(summary["files"])
