"""Kills a real driver at seeded random moments, resumes it, and checks that nothing is lost.

TUNEWRIGHT_KILLS sets the least number of kills in each of the eight scheduler cases.
"""

import collections
import json
import os
import random
import re
import signal
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from scripting import wait_until
from tunewright import Control, tune

VICTIM = Path(__file__).with_name("crash_victim.py")
KILLS = int(os.environ.get("TUNEWRIGHT_KILLS", "4"))


def acknowledged(folder):
    path = folder / "acknowledged"
    return path.read_text().split() if path.exists() else []


def run_and_kill(script, folder, arguments, rng, before_kill=lambda: None):
    """Whether the kill came before the run's end."""
    driver = script.start(VICTIM, *arguments, cwd=folder)
    assert driver.stdout.readline() == "about to fit\n", driver.stderr.read()
    if rng.random() < 0.2:  # while it opens and repairs the store
        time.sleep(rng.uniform(0, 0.05))
    else:
        goal = len(acknowledged(folder)) + rng.randint(1, 12)
        while driver.poll() is None and len(acknowledged(folder)) < goal:
            time.sleep(0.001)
        before_kill()
        time.sleep(rng.uniform(0, 0.003))
    driver.kill()
    errors = driver.communicate()[1]
    assert driver.returncode in (0, -signal.SIGKILL), errors
    wait_until(lambda: not script.survivors(), 30)
    return driver.returncode != 0


def check_finished(folder, is_population):
    experiment = folder / "run"
    trials = tune.ExperimentAnalysis(experiment).trials
    assert {trial.status for trial in trials} == {"TERMINATED"}
    assert len(trials) == trials[0].config["size"]
    assert not [*experiment.glob("*/error.txt"), *experiment.glob("*/.staging-*")]

    with closing(sqlite3.connect(experiment / ".tunewright/store.db")) as store:
        assert store.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        reports = store.execute("SELECT result FROM journal WHERE result IS NOT NULL").fetchall()
    stored = collections.Counter(
        re.search(rb"token..(\w{32})", row)[1].decode() for (row,) in reports
    )
    lines = [
        line for log in experiment.glob("*/result.json") for line in log.read_text().splitlines()
    ]
    assert collections.Counter(json.loads(line)["token"] for line in lines) == stored
    assert set(stored.values()) == {1}
    assert set(acknowledged(folder)) <= stored.keys()

    for result in tune.ResultGrid(tune.ExperimentAnalysis(experiment)):
        steps = list(result.metrics_dataframe["step"])
        assert steps == list(result.metrics_dataframe["training_iteration"])
        assert steps[-1] == 9 if is_population else steps == list(range(1, len(steps) + 1))
    if not is_population:
        assert sorted(trial.config["x"] for trial in trials) == list(range(len(trials)))


def crash_repeatedly(script, scheduler, kind, kills):
    rng = random.Random(f"{scheduler} {kind}")
    runs = killed = reports = 0
    while killed < kills:
        runs += 1
        (folder := script.folder / str(runs)).mkdir()
        while killed < kills and run_and_kill(script, folder, (scheduler, kind), rng):
            killed += 1
            if (folder / "acknowledged").exists():
                assert tune.ExperimentAnalysis(folder / "run").trials
        script(VICTIM, scheduler, kind, cwd=folder)
        check_finished(folder, scheduler.startswith("pbt"))
        reports += len(acknowledged(folder))
    print(f"{scheduler}, {kind}: {killed} kills, {runs} runs, {reports} acknowledged reports")


@pytest.mark.timeout(180 + 10 * KILLS)
@pytest.mark.parametrize("kind", ["function", "class"])
@pytest.mark.parametrize("scheduler", ["asha", "hyperband", "pbt", "pbt_synchronous"])
def test_a_killed_run_loses_nothing_and_finishes(script, scheduler, kind):
    crash_repeatedly(script, scheduler, kind, KILLS)


def test_p9_a_grid_survives_twenty_kills(script):
    crash_repeatedly(script, "grid", "function", 20)


@pytest.mark.parametrize("kind", ["function", "class"])
def test_each_request_applies_once_whenever_the_driver_is_killed(script, cli, kind):
    rng, experiment, sent = random.Random(kind), script.folder / "run", []

    def send_requests():
        control = Control(experiment, wait_s=0)
        sent.append(100 + len(sent))
        control.add({"x": sent[-1]})
        control.set(max_concurrent_trials=rng.randint(1, 4))
        time.sleep(rng.uniform(0, 0.25))  # about as long as the driver takes to look

    for _ in range(10):
        run_and_kill(script, script.folder, ("grid", kind), rng, send_requests)
    script(VICTIM, "grid", kind)

    trials = tune.ExperimentAnalysis(experiment).trials
    assert sorted(trial.config["x"] for trial in trials) == [*range(40), *sent]
    assert {trial.last_result["step"] for trial in trials} == {9}
    states = [request["state"] for request in cli.json("status", experiment)["requests"]]
    assert states == ["applied"] * 2 * len(sent)
