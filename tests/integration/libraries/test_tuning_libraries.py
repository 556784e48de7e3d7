"""Libraries that need only Ray Tune, unedited. Their scripts hold the assertions."""

from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("library", "uses"),
    [
        ("flaml", "without_trials search searchers searcher_with_a_space automl"),
        ("lightning", "search"),
        ("lightning", "trainer_as_trainable"),
        ("neuralforecast", "search optuna_back_end"),
    ],
)
def test_it_works_under_the_alias(script, library, uses):
    path = Path(__file__).parent / "scripts" / f"{library}_uses.py"
    script(path, *uses.split(), flags=("-m", "tunewright"))
