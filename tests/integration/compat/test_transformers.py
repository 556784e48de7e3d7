import json
from pathlib import Path

SEARCH = Path(__file__).parent / "scripts" / "search_transformer.py"


def test_hugging_faces_search_tunes_a_tiny_model_under_the_alias(script):
    script(SEARCH, script.folder, flags=("-m", "tunewright"), env={"HF_HUB_OFFLINE": "1"})
    summary = json.loads((script.folder / "summary.json").read_text())
    assert summary["tuner"].startswith("tunewright.")
    assert summary["best"] == {"learning_rate": 2e-2}
    assert summary["objective"] < 0.6  # guessing gives 0.69
    assert summary["epochs"] == [8, 4]
    assert list(Path(summary["checkpoint"]).rglob("model.safetensors"))
