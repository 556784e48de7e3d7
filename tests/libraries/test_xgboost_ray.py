from pathlib import Path

import pytest

SCRIPT = Path(__file__).parent / "scripts" / "xgboost_ray_uses.py"


@pytest.mark.timeout(900)
def test_xgboost_ray_trains_and_predicts_under_the_alias(script):
    driver = script.start(SCRIPT, flags=("-m", "tunewright"))
    errors = driver.communicate()[1]
    assert driver.returncode == 0, errors
