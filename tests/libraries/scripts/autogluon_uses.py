"""Uses of AutoGluon, which logs a failed search and goes on without it. Arguments name them."""

import os
import sys
import tempfile

from autogluon.common import space
from autogluon.core.hpo import ray_hpo
from autogluon.tabular import TabularPredictor
from ray import air, tune
from sklearn.datasets import load_wine

WINE = load_wine(as_frame=True).frame
NETWORKS = {"NN_TORCH": {"num_epochs": 2, "dropout_prob": space.Real(0, 0.5, default=0.1)}}
TREES = {"GBM": {"num_boost_round": 4}}


def count_models(models, searcher=None, **options):
    if searcher:
        tuning = {"searcher": searcher, "scheduler": "local", "num_trials": 2}
        options["hyperparameter_tune_kwargs"] = tuning
    predictor = TabularPredictor("target", path=os.path.join(tempfile.mkdtemp(dir="."), "models"))
    predictor.fit(WINE, hyperparameters=models, fit_weighted_ensemble=False, **options)
    assert set(predictor.predict(WINE)) <= {0, 1, 2}
    return len(predictor.model_names())


def search():
    assert count_models(NETWORKS, "random") == 2


def hyperopt_beside_trees():
    trees = {"GBM": {**TREES["GBM"], "num_leaves": space.Int(2, 9)}}
    assert count_models(NETWORKS | trees, "auto") == 4


def bagging():
    """Each fold is a task of Ray's."""
    assert count_models(TREES, num_bag_folds=2) == 1


def bagging_in_trials():
    assert count_models(NETWORKS, "random", num_bag_folds=2) == 2


def checkpoints():
    """The multimodal predictor deletes all trials but the best, and averages its checkpoints."""

    def train(config, **arguments):
        for epoch in (1, 3, 2):
            with tempfile.TemporaryDirectory() as folder:
                saved = tune.Checkpoint.from_directory(folder)
                tune.report({"score": config["rate"] * epoch}, checkpoint=saved)

    folder = os.path.abspath("multimodal")
    searched = {"rate": tune.uniform(1, 2)}
    keeping = air.CheckpointConfig(num_to_keep=3, checkpoint_score_attribute="score")
    analysis = ray_hpo.run(
        train,
        {"hyperparameters": dict(searched)},
        searched,
        {"searcher": "random", "scheduler": "FIFO", "num_trials": 3},
        "score",
        "max",
        folder,
        ray_hpo.AutommRayTuneAdapter(),
        total_resources={"num_cpus": 2, "num_gpus": 0},
        run_config_kwargs={"checkpoint_config": keeping},
    )
    best = analysis.get_best_trial("score", "max")
    ray_hpo.cleanup_trials(folder, best.trial_id)
    scored = analysis._get_trial_checkpoints_with_metric(best, metric="score")
    assert sorted(round(score / best.config["rate"]) for _, score in scored) == [1, 2, 3]
    assert all(os.path.isdir(checkpoint.path) for checkpoint, _ in scored)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        globals()[name]()
