"""Imports of what the installed Optuna and Ray Tune write."""

import math

import optuna
import pytest

import tunewright
from scripting import ROOT, files_in
from tunewright import tune


@pytest.fixture(params=["sqlite", "journal"])
def storage(request, tmp_path):
    (tmp_path / "source").mkdir()
    file = str(tmp_path / "source/studies")
    journal = optuna.storages.journal
    if request.param == "sqlite":
        return f"sqlite:///{file}"
    return journal.JournalStorage(journal.JournalFileBackend(file))


def objective(trial):
    loss = trial.suggest_float("lr", 1e-4, 1, log=True) + trial.suggest_int("batch", 8, 64, step=8)
    if trial.suggest_categorical("optimiser", ["sgd", None]) == "sgd":
        loss += trial.suggest_float("momentum", 0.05, 0.95, step=0.1)
    trial.set_user_attr("size", trial.number)
    for step in range(3):
        trial.report(loss + 2 - step, step)
        if trial.number == 1:
            raise optuna.TrialPruned
    return {2: math.nan, 3: math.inf}.get(trial.number, loss)


def test_an_optuna_study_comes_whole_and_is_extended(storage, tmp_path, cli):
    optuna.delete_study(study_name=optuna.create_study(storage=storage).study_name, storage=storage)
    optuna.create_study(storage=storage, study_name="other")
    sampler = optuna.samplers.RandomSampler(0)
    study = optuna.create_study(storage=storage, study_name="main", sampler=sampler)
    study.optimize(objective, n_trials=12)
    study.add_trial(study.trials[5])
    study.ask()
    study.enqueue_trial({"lr": 0.5})
    source = tmp_path / "source/studies"
    before = source.read_bytes()

    assert "The storage holds: " in cli("import", source, "--dir", "out", code=2).stderr
    done = cli("import", source, "--dir", "out", "--study", "main", "--metric", "loss")
    assert "Imported 14 trials from Optuna" in done.stdout
    assert "never ran are left out: 1" in done.stdout
    assert (source.read_bytes(), len(files_in(source.parent))) == (before, 1)
    results = tune.ResultGrid(tune.ExperimentAnalysis(tmp_path / "out"))
    assert [each.config for each in results] == [trial.params for trial in study.trials[:14]]
    best = results.get_best_result()
    assert (best.metrics["loss"], best.metrics["size"]) == (
        study.best_value,
        study.best_trial.number,
    )
    assert list(best.metrics_dataframe["loss"]) == list(
        study.best_trial.intermediate_values.values()
    )
    assert (results.num_errors, results[3].metrics["loss"]) == (1, math.inf)

    cli("resume", "out", "--samples", 30, "--", "echo", 'tunewright: {"loss": {lr}}')
    later = [trial["config"] for trial in cli.json("trials", "out")[14:]]
    assert len(later) == 16
    assert all(("momentum" in each) == (each["optimiser"] == "sgd") for each in later)
    assert all(each["batch"] % 8 == 0 for each in later)


def test_objectives_and_constraints(storage, tmp_path):
    def two(trial):
        x = trial.suggest_int("x", 0, 20)
        trial.set_constraint("least x", 10 - x)
        return x, x

    study = optuna.create_study(storage=storage, directions=["minimize", "maximize"])
    study.set_metric_names(["cost", "gain"])
    study.optimize(two, n_trials=9)
    with pytest.raises(ValueError, match="contradicts the study's direction"):
        tunewright.import_results(tmp_path / "source/studies", tmp_path / "out", mode="min")
    front = tunewright.import_results(
        tmp_path / "source/studies", tmp_path / "out"
    ).get_pareto_front()
    assert {each.metrics["gain"] for each in front} == {
        each.values[1] for each in study.best_trials
    }


def test_a_directory_of_the_installed_ray(script):
    del script.environment["TUNE_RESULT_DIR"]  # Ray refuses it
    script(ROOT / "tests/data/ray_results/record.py", script.folder, "ray")
    analysis = tune.ExperimentAnalysis(script.folder / "ray", default_mode="min")
    assert [trial.status for trial in analysis.trials] == ["TERMINATED"] * 3 + ["ERROR"]
    assert list(analysis.best_dataframe["training_iteration"]) == [1, 2, 3, 4]
    assert (script.folder / analysis.best_checkpoint.path / "weights").read_text() == "4"
