"""Sampler, in Optuna's own tests and in the studies that users write."""

import pickle

import optuna
import pytest
from optuna.testing import pytest_samplers

from tunewright import Study, tune
from tunewright.integration.optuna import Sampler

optuna.logging.set_verbosity(optuna.logging.WARNING)


class TestOptunasOwn(
    pytest_samplers.BasicSamplerTestCase,
    pytest_samplers.RelativeSamplerTestCase,
    pytest_samplers.MultiObjectiveSamplerTestCase,
):
    @pytest.fixture
    def sampler(self):
        return Sampler


def bowl(trial):
    return sum((trial.suggest_float(name, -5, 5) - 1) ** 2 for name in "xy")


def study_of(objective, trials, sampler=None, n_jobs=1, **options):
    study = optuna.create_study(sampler=sampler or Sampler(seed=0), **options)
    study.optimize(objective, n_trials=trials, n_jobs=n_jobs)
    return study


def test_a_seed_repeats_a_search_that_a_pickle_goes_on_with():
    study = study_of(lambda trial: -bowl(trial), 25, direction="maximize")
    assert study.best_value > -0.01
    assert [t.params for t in study_of(bowl, 25).trials] == [t.params for t in study.trials]
    copy = pickle.loads(pickle.dumps(study_of(bowl, 6)))
    assert copy.best_value > 0.1
    copy.optimize(bowl, n_trials=19)
    assert copy.best_value < 0.01


def test_it_suggests_what_a_study_does():
    space = {name: tune.uniform(-5, 5) for name in "xy"}
    ours = Study(space, seed=0)
    ours.optimize(lambda config: sum((value - 1) ** 2 for value in config.values()), 20)
    assert [t.params for t in study_of(bowl, 20).trials] == [t.config for t in ours.trials]


def test_a_conditional_space_is_learnt():
    def objective(trial):
        if trial.suggest_categorical("model", ["tree", "net"]) == "tree":
            return 1 + abs(trial.suggest_int("depth", 1, 20) - 7)
        layers = trial.suggest_int("layers", 1, 3)
        widths = [trial.suggest_float(f"width{n}", 0, 1) for n in range(layers)]
        return abs(layers - 2) + sum((width - 0.7) ** 2 for width in widths)

    assert study_of(objective, 60).best_value < 1e-3


@pytest.mark.parametrize("by_function", [False, True])
def test_constraints(by_function):
    def objective(trial):
        value = bowl(trial)
        if not by_function:
            trial.set_constraint("far", 3 - trial.params["x"])
        return value

    function = (lambda trial: [3 - trial.params["x"]]) if by_function else None
    assert 4 <= study_of(objective, 40, Sampler(0, constraints_func=function)).best_value < 4.3


def test_several_objectives():
    def objective(trial):
        x, y = trial.suggest_float("x", 0, 1), trial.suggest_float("y", 0, 10)
        return x + y, x - y

    front = study_of(objective, 30, directions=["minimize", "maximize"]).best_trials
    assert sum(trial.params["y"] < 0.1 for trial in front) >= 10


@pytest.mark.parametrize("pruner", [optuna.pruners.MedianPruner, optuna.pruners.HyperbandPruner])
def test_pruners_and_threads(pruner):
    def objective(trial):
        for step in range(9):
            trial.report(bowl(trial) + 1 / (step + 1), step)
            if trial.should_prune():
                raise optuna.TrialPruned
        return bowl(trial)

    study = study_of(objective, 50, pruner=pruner(), n_jobs=2)
    assert optuna.trial.TrialState.PRUNED in {trial.state for trial in study.trials}
    assert study.best_value < 0.1


def test_a_finite_space_is_walked_and_then_repeated():
    study = study_of(lambda trial: trial.suggest_int("n", 1, 6), 9)
    assert {trial.value for trial in study.trials[:6]} == set(range(1, 7))


def test_processes_share_a_storage_and_a_seed(script):
    storage = f"sqlite:///{script.folder}/study.db"
    study = optuna.create_study(storage=storage, study_name="shared")
    source = f"""
        import optuna
        from tunewright.integration.optuna import Sampler

        study = optuna.load_study(storage={storage!r}, study_name="shared", sampler=Sampler(0))
        study.optimize(lambda t: sum((t.suggest_float(n, -5, 5) - 1) ** 2 for n in "xy"), 15)
    """
    for process in [script.start(source), script.start(source)]:
        assert process.communicate()
        assert process.returncode == 0
    assert len({tuple(trial.params.values()) for trial in study.trials}) == 30
    assert study.best_value < 0.05
