from pathlib import Path


def test_scvi_tunes_under_the_alias(script):
    script(Path(__file__).parent / "scripts" / "scvi_uses.py", "search", flags=("-m", "tunewright"))
