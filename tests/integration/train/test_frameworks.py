"""Lightning and Transformers inside a `TorchTrainer`."""

import json
from pathlib import Path

SCRIPTS = Path(__file__).parent / "scripts"


def test_the_lightning_guide_with_two_workers(script):
    script(SCRIPTS / "lightning_guide.py", flags=["-m", "tunewright"])
    # A worker has 4 of the 8 batches, and ASHA stops the trial that learns nothing.
    assert json.loads((script.folder / "summary.json").read_text()) == [
        {"steps": [16, 4], "kept": 2, "lr": 2.0},
        {"steps": [16], "kept": 0, "lr": 2.0},
    ]


def test_transformers_with_two_workers_and_ray_data(script):
    script(SCRIPTS / "fine_tune.py", flags=["-m", "tunewright"])
    summary = json.loads((script.folder / "summary.json").read_text())
    assert (summary["steps"], summary["rows"]) == ([8, 16, 16], [16, 4])
    assert max(summary["losses"]) < 0.2
    assert {"model.safetensors", "rng_state_0.pth", "rng_state_1.pth"} <= set(summary["files"])
