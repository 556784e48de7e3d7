"""Uses of tune-sklearn, through which PyCaret tunes too. Arguments name them."""

import sys

from ray import tune
from scipy.stats import randint
from sklearn.datasets import load_wine
from sklearn.ensemble import RandomForestClassifier
from skopt.space import Integer
from tune_sklearn import TuneGridSearchCV, TuneSearchCV

WINE = load_wine(return_X_y=True)
FOREST = RandomForestClassifier(n_estimators=4, random_state=0)


def tried(search):
    search.fit(*WINE)
    assert search.best_score_ == max(search.cv_results_["mean_test_score"]) > 0.7
    assert search.score(*WINE) > 0.7
    return sorted(each["max_depth"] for each in search.cv_results_["params"])


def search():
    grid = {"max_depth": [2, 3, 4, 5]}
    assert tried(TuneGridSearchCV(FOREST, grid, early_stopping=True, max_iters=4)) == [2, 3, 4, 5]


def list_of_grids():
    """Its searcher takes `on_trial_complete`'s arguments only by keyword."""
    assert tried(TuneGridSearchCV(FOREST, [{"max_depth": [2]}, {"max_depth": [3, 4]}])) == [2, 3, 4]


def searchers():
    for name, depths in [
        ("random", randint(2, 9)),
        ("optuna", tune.randint(2, 9)),
        ("hyperopt", tune.randint(2, 9)),
        ("bayesian", tune.randint(2, 9)),
        ("bayesian", Integer(2, 8)),
        ("bayesian", (2, 8)),
    ]:
        found = tried(
            TuneSearchCV(FOREST, {"max_depth": depths}, n_trials=3, search_optimization=name)
        )
        assert len(found) == 3
        assert set(found) <= set(range(2, 9)), name


def bohb():
    """It gives TuneBOHB a ConfigurationSpace."""
    options = {"search_optimization": "bohb", "early_stopping": True, "max_iters": 3}
    found = tried(TuneSearchCV(FOREST, {"max_depth": [2, 3, 4, 5]}, n_trials=3, **options))
    assert set(found) <= {2, 3, 4, 5}


if __name__ == "__main__":
    for name in sys.argv[1:]:
        globals()[name]()
