import pytest

from tunewright import tune


@pytest.fixture(scope="session")
def fit(tmp_path_factory):
    """Runs a grid over `config["case"]` and gives its results."""

    def run(trainable, cases, *, path=None, extra=None, run_options=None, **tune_options):
        path = path or tmp_path_factory.mktemp("results") / "run"
        return tune.Tuner(
            trainable,
            param_space={"case": tune.grid_search(list(cases)), **(extra or {})},
            tune_config=tune.TuneConfig(**tune_options),
            run_config=tune.RunConfig(
                name=path.name, storage_path=str(path.parent), verbose=0, **(run_options or {})
            ),
        ).fit()

    return run


@pytest.fixture(scope="session")
def replay():
    """A trainable that reports its case's losses, each with a checkpoint that names its step."""

    def train(config):
        for step, loss in enumerate(config["case"], start=1):
            checkpoint = tune.Checkpoint.from_dict({"step": step})
            tune.report({"loss": loss, "eval": {"gain": -loss}}, checkpoint=checkpoint)

    return train


@pytest.fixture(scope="session")
def curves(fit, replay):
    """The first trial is best at some step, and the second at the end."""
    cases = [[0.5, 0.1, 0.4], [0.3, 0.3, 0.2]]
    return fit(replay, cases, extra={"net": {"depth": 2}}, metric="loss", mode="min")
