"""Importance on a real search, against Optuna's on the same trials."""

import optuna
import pytest
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from scipy.stats import spearmanr
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier

from tunewright import Study, plot, tune

SPACE = {
    "max_depth": tune.randint(2, 15),
    "max_features": tune.loguniform(0.02, 1),
    "min_samples_leaf": tune.lograndint(1, 61),
    "min_samples_split": tune.randint(2, 21),
    "ccp_alpha": tune.loguniform(1e-5, 0.03),
    "criterion": tune.choice(["gini", "entropy"]),
    "splitter": tune.choice(["best", "random"]),
}
DISTRIBUTIONS = {
    "max_depth": IntDistribution(2, 14),
    "max_features": FloatDistribution(0.02, 1, log=True),
    "min_samples_leaf": IntDistribution(1, 60, log=True),
    "min_samples_split": IntDistribution(2, 20),
    "ccp_alpha": FloatDistribution(1e-5, 0.03, log=True),
    "criterion": CategoricalDistribution(["gini", "entropy"]),
    "splitter": CategoricalDistribution(["best", "random"]),
}


@pytest.fixture(scope="module")
def search(tmp_path_factory):
    """A decision tree on the digits, tuned by random search."""
    data = load_digits(return_X_y=True)
    train_x, test_x, train_y, test_y = train_test_split(*data, random_state=0)

    def accuracy(config):
        model = DecisionTreeClassifier(random_state=0, **config)
        return model.fit(train_x, train_y).score(test_x, test_y)

    with Study(SPACE, "max", "random", path=tmp_path_factory.mktemp("trees")) as study:
        study.optimize(accuracy, 300)
    return study


@pytest.mark.parametrize("evaluator", ["default", "fanova"])
def test_the_ranks_agree_with_optunas(search, evaluator):
    peer = optuna.create_study(direction="maximize")
    peer.add_trials(
        optuna.trial.create_trial(params=t.config, distributions=DISTRIBUTIONS, value=t.value)
        for t in search.trials
    )
    fanova = optuna.importance.FanovaImportanceEvaluator(n_trees=16, seed=0)
    theirs = optuna.importance.get_param_importances(
        peer, evaluator=fanova if evaluator == "fanova" else None
    )
    ours = list(plot.importance(search).layout.yaxis.ticktext)
    correlation = spearmanr(range(len(ours)), [-theirs[name] for name in ours]).statistic
    print(f"rank correlation with Optuna's {evaluator}: {correlation:.2f}", ours, theirs)
    assert correlation >= 0.8
