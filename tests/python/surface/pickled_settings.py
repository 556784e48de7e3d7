"""Settings as `tuner.pkl` holds them. Their pickles name private attributes as well as classes."""

import pickle

import tunewright
from tunewright import tune
from tunewright.tune import schedulers, search, stopper
from tunewright.tune.schedulers.pb2 import PB2


def dump(folder):
    """A pickled dict from a name to the pickle of some settings, both new and after a run."""
    pickles = {}
    for name, settings in _list_settings().items():
        pickles[name] = pickle.dumps(settings)
        run(folder, name, settings)
        if name in ("asha_tpe", "repeater"):
            pickles[f"used_{name}"] = pickle.dumps(settings)
    return pickle.dumps(pickles)


def run(folder, name, settings):
    def train(config):
        for _ in range(2):
            tune.report({"loss": config["x"]}, checkpoint=tune.Checkpoint.from_dict({}))

    tunewright.init(num_cpus=2, ignore_reinit_error=True)
    settings = {"config": {"x": tune.uniform(0, 1)}, "num_samples": 2, "verbose": 0} | settings
    analysis = tune.run(
        train, name=name, storage_path=folder, metric="loss", mode="min", **settings
    )
    return tune.ResultGrid(analysis)


def _list_settings():
    space = {
        "x": tune.qloguniform(0.5, 2, 0.5),
        "ranges": [tune.randn(), tune.qrandint(0, 4, 2), tune.lograndint(1, 9)],
        "choice": tune.choice([int, {"y": tune.quniform(0, 1, 0.5)}]),
        "derived": tune.sample_from(bool),
        "grid": tune.grid_search([1]),
    }
    stoppers = [
        stopper.MaximumIterationStopper(5),
        stopper.TimeoutStopper(600),
        stopper.TrialPlateauStopper("loss"),
        stopper.ExperimentPlateauStopper("loss"),
    ]
    mutations = {"x": tune.uniform(0, 1)}
    return {
        "general": {
            "config": space,
            "search_alg": search.BasicVariantGenerator(),
            "stop": stopper.CombinedStopper(*stoppers),
            "callbacks": [tune.logger.JsonLoggerCallback()],
            "progress_reporter": tune.CLIReporter(parameter_columns=["x"]),
            "resources_per_trial": tune.PlacementGroupFactory([{"CPU": 1}]),
            "checkpoint_config": tune.CheckpointConfig(num_to_keep=1),
        },
        "asha_tpe": {"scheduler": schedulers.ASHAScheduler(), "search_alg": search.TPESearch()},
        "bohb": {"scheduler": schedulers.HyperBandForBOHB(), "search_alg": search.TuneBOHB()},
        "median_gp": {
            "scheduler": schedulers.MedianStoppingRule(),
            "search_alg": search.ConcurrencyLimiter(search.GPSearch(), 2),
        },
        "repeater": {
            "scheduler": schedulers.ResourceChangingScheduler(),
            "search_alg": search.Repeater(search.SobolSearch(), 2),
        },
        "auto": {
            "config": {"x": tune.uniform(0, 1, default=0.5)},
            "scheduler": schedulers.AutoScheduler(),
            "stop": stopper.NoImprovementStopper(),
        },
        "racing": {"scheduler": schedulers.RacingScheduler()},
        "pbt": {"scheduler": schedulers.PopulationBasedTraining(hyperparam_mutations=mutations)},
        "pb2": {"scheduler": PB2(hyperparam_bounds={"x": [0, 1]})},
    }
