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


def test_the_ranks_agree_with_optunas_fanova(search):
    """fANOVA estimates what we do: shares of the variance over the whole space. Optuna's default,
    PED-ANOVA, asks what sets the best tenth apart; its figures are printed for the manual."""
    peer = optuna.create_study(direction="maximize")
    peer.add_trials(
        optuna.trial.create_trial(params=t.config, distributions=DISTRIBUTIONS, value=t.value)
        for t in search.trials
    )
    names = plot.importance(search).layout.yaxis.ticktext

    def shares(evaluator):
        found = optuna.importance.get_param_importances(peer, evaluator=evaluator)
        return [found[name] for name in names]

    ours = range(len(names), 0, -1)
    fanova = shares(optuna.importance.FanovaImportanceEvaluator(n_trees=16, seed=0))
    default = shares(None)
    for pair, left, right in [
        ("ours and fANOVA", ours, fanova),
        ("ours and the default", ours, default),
        ("fANOVA and the default", fanova, default),
    ]:
        print(f"rank correlation of {pair}: {spearmanr(left, right).statistic:.2f}")
    assert spearmanr(ours, fanova).statistic >= 0.8
