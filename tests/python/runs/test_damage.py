"""Damage to a real run's files is noticed, spreads no further, and can be salvaged."""

import os
import random
import shutil
import signal

import pytest

from scripting import files_in
from tunewright import tune

KILLED_RUN = """
import os, signal, sys, time
import tunewright
from tunewright import tune
from tunewright.tune import schedulers

def train(config):
    checkpoint = tune.get_checkpoint()
    for step in range(checkpoint.to_dict()["step"] + 1 if checkpoint else 1, 7):
        saved = tune.Checkpoint.from_dict({"step": step})
        tune.report({"score": config["x"] * step}, checkpoint=saved)
        with open("../reports", "a") as reports:
            reports.write(".")
        if os.path.getsize("../reports") >= 9 and "DRIVER" in os.environ:
            time.sleep(0.5)  # for the driver to write its buffered lines
            os.kill(int(os.environ["DRIVER"]), signal.SIGKILL)
            signal.pause()

if sys.argv[1] == "restore":
    results = tune.Tuner.restore(sys.argv[2], train).fit()
    print("trials", len(results), "errors", results.num_errors)
    sys.exit()
scheduler = {
    "hyperband": schedulers.HyperBandScheduler(max_t=6, reduction_factor=2),
    "pbt": schedulers.PopulationBasedTraining(
        "training_iteration", perturbation_interval=2, synch=True,
        hyperparam_mutations={"x": tune.uniform(0, 1)},
    ),
}[sys.argv[1]]
tunewright.init(num_cpus=1, runtime_env={"env_vars": {"DRIVER": str(os.getpid())}})
tune.Tuner(
    train,
    param_space={"x": tune.uniform(0, 1)},
    tune_config=tune.TuneConfig(metric="score", mode="max", num_samples=5, scheduler=scheduler),
    run_config=tune.RunConfig(name="run", verbose=0),
).fit()
"""


def flip(path, at):
    content = bytearray(path.read_bytes())
    content[at] ^= 4
    path.write_bytes(content)


def scores_in(directory):
    results = tune.ResultGrid(tune.ExperimentAnalysis(directory))
    return [list(each.metrics_dataframe.get("score", ())) for each in results]


@pytest.mark.parametrize("scheduler", ["hyperband", "pbt"])
def test_a_killed_run_with_a_damaged_log_is_refused_salvaged_and_resumed(
    scheduler, script, cli, experiment
):
    program = script.write("run.py", KILLED_RUN)
    assert script(program, scheduler, check=False).returncode == -signal.SIGKILL
    scores = [each for each in scores_in(experiment) if each]
    assert len(scores) > 1
    log = experiment / ".tunewright/store.db-wal"
    whole = log.read_bytes()
    for damage in ("flip", "cut"):
        log.write_bytes(whole)
        at = random.Random(damage).randrange(len(whole) // 4, len(whole) // 2)
        flip(log, at) if damage == "flip" else os.truncate(log, at)
        before = files_in(experiment)
        assert "--salvage" in script(program, "restore", experiment, check=False).stderr
        assert "store.db-wal" in cli("check", experiment, code=1).stdout
        cli("check", experiment, "--salvage", damage)
        changed = {path.name for path, old in before.items() if path.read_bytes() != old}
        assert changed <= {"lock", "store.db-shm"}
        assert cli.json("check", damage)["problems"] == []
        # A trial that never started has no files to be found by.
        assert [each for each in scores_in(cli.folder / damage) if each] == scores
        assert "trials 5 errors 0" in script(program, "restore", damage).stdout


def test_a_trial_is_read_from_its_log_files_if_the_store_is_damaged(fit, experiment):
    path = fit(lambda config: {"loss": 7})[0].path
    flip(experiment / ".tunewright/store.db", 5000)
    with pytest.raises(OSError, match="fails its checksum"):
        tune.ExperimentAnalysis(experiment)
    with pytest.warns(UserWarning, match="log files"):
        assert tune.Result.from_path(path).metrics["loss"] == 7


def test_damaged_settings_and_objects_are_never_unpickled(fit, experiment, cli):
    def train(config):
        return {"size": len(config["data"])}

    fit(train, {"data": bytearray(5000)})
    assert "No damage found in 1 trial" in cli("check", experiment).stdout
    copy = shutil.copytree(experiment, experiment.with_name("copy"))
    flip(copy / ".tunewright/tuner.pkl", 3000)
    with pytest.raises(OSError, match=r"tuner\.pkl is truncated or damaged"):
        tune.Tuner.restore(copy, train)
    for stored_object in (experiment / ".tunewright/objects").iterdir():
        flip(stored_object, 3000)
    with pytest.raises(OSError, match="does not match its digest"):
        tune.ExperimentAnalysis(experiment).get_all_configs()
    assert not cli.json("check", experiment, "--salvage", "new")["intact"]
