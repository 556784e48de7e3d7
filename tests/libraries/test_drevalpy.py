from pathlib import Path


def test_drevalpy_tunes_under_the_alias(script):
    script(
        Path(__file__).parent / "scripts" / "drevalpy_uses.py", "search", flags=("-m", "tunewright")
    )
