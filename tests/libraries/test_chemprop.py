from pathlib import Path

import pytest

SCRIPT = Path(__file__).parent / "scripts" / "chemprop_uses.py"


@pytest.mark.parametrize("use", ["search", "two_workers"])
def test_chemprop_tunes_under_the_alias(script, use):
    script(SCRIPT, use, flags=("-m", "tunewright"))
