from pathlib import Path

import pytest

SCRIPT = Path(__file__).parent / "scripts" / "autogluon_uses.py"


@pytest.mark.parametrize(
    "uses", ["search", "hyperopt_beside_trees", "checkpoints", "bagging", "bagging_in_trials"]
)
def test_autogluon_works_under_the_alias(script, uses):
    script(SCRIPT, *uses.split(), flags=("-m", "tunewright"))
