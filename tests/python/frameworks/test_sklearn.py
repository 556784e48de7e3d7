"""SearchCV, held against scikit-learn's own searches and checks."""

import pickle

import numpy as np
import pytest
import sklearn
from scipy import stats
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, RandomizedSearchCV, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

from tunewright import tune
from tunewright.sklearn import SearchCV

X, Y = load_diabetes(return_X_y=True)
ALPHA = {"alpha": stats.loguniform(1e-3, 1e3)}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("estimator", "space"),
    [(Ridge(), {"alpha": [0.1, 1.0]}), (LogisticRegression(), {"C": [0.1, 1.0]})],
)
def test_the_estimator_checks_pass(estimator, space):
    def failures(kind):
        search = kind(estimator, space, n_iter=2, cv=2, error_score="raise", random_state=0)
        found = check_estimator(search, on_fail=None)
        assert len(found) > 40
        return {each["check_name"] for each in found if each["status"] == "failed"}

    assert failures(SearchCV) <= failures(RandomizedSearchCV)


def test_without_racing_the_results_are_those_of_a_grid_search():
    space = {"alpha": [0.01, 0.1, 10.0]}
    options = {"scoring": ["r2", "neg_max_error"], "refit": "r2", "return_train_score": True}
    weights = np.linspace(0, 1, len(Y))
    ours = SearchCV(Ridge(), space, racing=False, **options).fit(X, Y, sample_weight=weights)
    with pytest.warns(UserWarning, match="sample_weight"):
        theirs = GridSearchCV(Ridge(), space, **options).fit(X, Y, sample_weight=weights)
    assert set(ours.cv_results_) == {*theirs.cv_results_, "n_folds"}
    order = np.argsort(ours.cv_results_["param_alpha"])
    for key in (key for key in theirs.cv_results_ if "time" not in key and key != "params"):
        assert list(ours.cv_results_[key][order]) == pytest.approx(list(theirs.cv_results_[key]))
    assert (ours.best_params_, ours.best_score_) == (theirs.best_params_, theirs.best_score_)
    assert ours.score(X, Y) == theirs.score(X, Y)


def test_racing_saves_fits_and_the_estimators_own_values_run_first():
    search = SearchCV(Ridge(alpha=30.0), ALPHA, n_iter=20, random_state=0).fit(X, Y)
    results = search.cv_results_
    assert results["params"][0] == {"alpha": 30.0}
    assert results["n_folds"].sum() < 90
    assert np.isnan(results["split4_test_score"]).tolist() == (results["n_folds"] < 5).tolist()
    assert search.best_score_ == pytest.approx(cross_val_score(search.best_estimator_, X, Y).mean())
    assert search.best_score_ > 0.48
    assert clone(search).fit(X, Y).cv_results_["params"] == results["params"]
    assert pickle.loads(pickle.dumps(search)).predict(X).tolist() == search.predict(X).tolist()


def test_a_pipeline_with_every_kind_of_distribution_in_two_processes():
    class Coin:
        def rvs(self, random_state):
            return bool(np.random.RandomState(random_state).randint(2))

    spaces = [
        {
            "scale": [StandardScaler(), MinMaxScaler()],
            "model__C": tune.loguniform(0.01, 1),
            "model__fit_intercept": Coin(),
        },
        {
            "model": [DecisionTreeClassifier()],
            "model__max_depth": stats.randint(1, 4),
            "model__min_samples_leaf": stats.poisson(3, loc=1),
            "model__max_features": np.array([2, 4, 8]),
            "model__class_weight": [None, {0: 2, 1: 1}],
        },
    ]
    pipeline = Pipeline([("scale", StandardScaler()), ("model", LogisticRegression())])
    search = SearchCV(pipeline, spaces, n_iter=12, n_jobs=2, random_state=0, error_score="raise")
    search.fit(*load_breast_cancer(return_X_y=True))
    found = search.cv_results_["params"]
    assert {frozenset(each) for each in found} == {frozenset(each) for each in spaces}
    assert search.cv_results_["param_scale"].mask.tolist() == [
        "scale" not in each for each in found
    ]
    assert search.best_score_ > 0.95
    assert not hasattr(spaces[0]["scale"][0], "mean_")


@pytest.mark.parametrize("routing", [False, True])
def test_groups_reach_the_splitter(routing):
    groups = np.arange(len(Y)) % 7
    with sklearn.config_context(enable_metadata_routing=routing):
        search = SearchCV(Ridge(), ALPHA, n_iter=1, cv=GroupKFold(3)).fit(X, Y, groups=groups)
    expected = cross_val_score(Ridge(), X, Y, groups=groups, cv=GroupKFold(3))
    assert search.best_score_ == pytest.approx(expected.mean())


def test_failures():
    space = {"alpha": [-1.0, 1.0]}
    with pytest.warns(FitFailedWarning, match="1 of 2 candidates failed"):
        search = SearchCV(Ridge(), space).fit(X, Y)
    assert search.cv_results_["rank_test_score"].tolist() == [1, 2]
    for options in (
        {"param_distributions": space, "error_score": "raise"},
        {"param_distributions": {"alpha": [-1]}},
    ):
        with pytest.raises(ValueError, match="'alpha' parameter of Ridge"):
            SearchCV(Ridge(), **options).fit(X, Y)
    with pytest.raises(ValueError, match="Invalid parameter 'alpah'"):
        SearchCV(Ridge(), {"alpah": [1, 2]}).fit(X, Y)
    with pytest.raises(TypeError, match="alpha must be a list"):
        SearchCV(Ridge(), {"alpha": 1}).fit(X, Y)
    with pytest.raises(ValueError, match="refit must be set"):
        SearchCV(Ridge(), ALPHA, scoring=["r2", "explained_variance"]).fit(X, Y)
