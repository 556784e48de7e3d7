"""Python, C++ and the command store the same experiments, and refuse the same ones."""

import signal
from pathlib import Path

import pytest

from doors import DOORS, spelling, start
from scripting import DEADLINE_S, wait_until
from tunewright import _engine
from tunewright._stored import StoredRun

# The doors' defaults differ in these, and one trial at a time makes a run repeatable.
COMMON = {"x": [3, 8, 5, 1], "searcher": "auto", "num_samples": 1, "max_concurrent": 1}
ASHA = {"scheduler": "asha", "scheduler_options": {"max_t": 4, "reduction_factor": 2}}
SHARED_DEFINITION = (
    "objectives source scheduler stop num_samples total_trials max_concurrent time_budget_s "
    "resources seed"
)

# Each experiment, with the x, status and number of results of its trials where they are known.
T, E = "TERMINATED", "ERROR"
GOOD = {
    "auto walks a grid": ({}, [(3, T, 4), (8, T, 4), (5, T, 4), (1, T, 4)]),
    "random search": ({"x": 12, "searcher": "random", "num_samples": 5}, None),
    "a model under constraints": (
        {
            "x": 12,
            "searcher": "tpe",
            "num_samples": 6,
            "points_to_evaluate": [{"x": 5}],
            "constraints": ["x > 2"],
            "result_constraints": ["loss > 3"],
        },
        None,
    ),
    "a confirmed winner": ({"x": 12, "num_samples": 10, "confirm": True}, None),
    "a cost budget": (
        {"cost_budget": 6, "cost_key": "training_iteration"},
        [(3, T, 4), (8, T, 2)],
    ),
    "the scheduler auto": ({"scheduler": "auto", "scheduler_options": {"max_t": 4}}, None),
    "asha": (ASHA, [(3, T, 4), (8, T, 1), (5, T, 4), (1, T, 1)]),
    "a stop condition": (
        {"x": [1, 2], "stop": {"training_iteration": 2}, "time_budget_s": 600},
        [(1, T, 2), (2, T, 2)],
    ),
    "retries": ({"x": [13, 2], "max_failures": 2}, [(13, E, 1), (2, T, 4)]),
    "fail fast": ({"x": [2, 13, 4], "fail_fast": True}, [(2, T, 4), (13, E, 1)]),
    "a timeout": ({"x": [99], "trial_timeout_s": 2, "stop_grace_s": 0}, [(99, E, 1)]),
    "retention by trial": ({"keep_checkpoints": 2}, None),
    "retention by experiment": ({"keep_checkpoints_in_experiment": 3}, None),
}

# Each experiment, the option that the message names, and what else it says.
BAD = {
    "negative samples": ({"num_samples": -2}, "num_samples", "at least 0"),
    "negative concurrency": ({"max_concurrent": -2}, "max_concurrent", "at least 1"),
    "a negative budget": ({"time_budget_s": -1}, "time_budget_s", "-1"),
    "a negative cost budget": ({"cost_budget": -1}, "cost_budget", "at least 0"),
    "a cost key alone": ({"cost_key": "hours"}, "cost_key", "without cost_budget"),
    "no time for a trial": ({"trial_timeout_s": 0}, "trial_timeout_s", "more than 0"),
    "negative retries": ({"max_failures": -2}, "max_failures", "at least 0"),
    "retries and fail fast": ({"max_failures": 1, "fail_fast": True}, "fail_fast", "must be 0"),
    "keeping nothing": ({"keep_checkpoints": 0}, "keep_checkpoints", "at least 1"),
    "negative CPUs": ({"num_cpus": -1}, "num_cpus", "at least 0"),
    "hidden GPUs": ({"num_gpus": 1}, "num_gpus", "CUDA_VISIBLE_DEVICES lists only 0"),
    "an unknown back end": ({"backend": "pbs"}, "backend", "slurm"),
    "another back end's option": ({"partition": "a"}, "partition", "for the slurm back end"),
    "CPUs on a cluster": ({"backend": "slurm", "num_cpus": 2}, "num_cpus", "for the local"),
    "no jobs": ({"backend": "slurm", "max_jobs": 0}, "max_jobs", "at least 1"),
    "too large a trial": ({"num_cpus": 2, "cpus_per_trial": 3}, "3 CPU", "2 CPU"),
    "an unknown key in a constraint": ({"constraints": ["y < 2"]}, "'y'", "y < 2"),
    "a grid for a model": ({"searcher": "tpe"}, "grid", "'x'"),
}


def run(script, door, experiment):
    given = COMMON | experiment | {"directory": door}
    process = start(script, door, given, env={"CUDA_VISIBLE_DEVICES": ""})
    stdout, stderr = process.communicate(timeout=DEADLINE_S)
    return process.returncode, stdout, stderr


def stored(cli, directory):
    reader = StoredRun.open(str(cli.folder / directory)).reader
    options = reader.setting("options")
    del options["checkpoint_at_end"]  # only Python has class trainables, which it is for
    trials = cli.json("trials", directory)
    return {
        "definition": {key: reader.setting(key) for key in SHARED_DEFINITION.split()},
        "options": options,
        "trials": [
            (each["config"]["x"], each["status"], each["metrics"]["training_iteration"])
            for each in trials
        ],
        "losses": [each["metrics"]["loss"] for each in trials],
        "checkpoints": [
            sorted(path.name for path in Path(each["directory"]).glob("checkpoint_*"))
            for each in trials
        ],
        "best": cli.json("best", directory)["number"],
    }


@pytest.mark.parametrize(("experiment", "trials"), GOOD.values(), ids=GOOD)
def test_every_door_stores_the_same(script, cli, experiment, trials):
    outcomes = {door: run(script, door, experiment) for door in DOORS}
    for door in DOORS[:2]:
        assert outcomes[door][0] == 0, outcomes[door]
    python, cpp, command = (stored(cli, door) for door in DOORS)
    assert python == cpp == command
    assert int(outcomes["python"][1]) == int(outcomes["c++"][1]) == command["best"]
    assert len(command["trials"]) == experiment.get("num_samples", len(command["trials"]))
    assert trials is None or command["trials"] == trials
    for option in experiment.keys() & command["options"].keys():
        assert command["options"][option] == experiment[option]


@pytest.mark.parametrize(("experiment", "option", "cause"), BAD.values(), ids=BAD)
def test_every_door_refuses_the_same_in_its_own_spelling(script, experiment, option, cause):
    for door in DOORS:
        code, _, message = run(script, door, experiment)
        assert code == 2, (door, message)
        assert spelling(door, option) in message, (door, message)
        assert cause in message, (door, message)
        assert not _engine.has_store(str(script.folder / door))


@pytest.mark.parametrize("door", DOORS)
@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGTERM], ids=lambda each: each.name)
def test_a_signal_interrupts_every_door(script, cli, door, number):
    given = COMMON | {"x": [99, 1], "directory": "run", "stop_grace_s": 0.1}
    process = start(script, door, given, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    wait_until(lambda: list(script.folder.glob("run/*/checkpoint_*")))
    process.send_signal(number)
    process.communicate(timeout=DEADLINE_S)
    assert process.returncode == {"python": -number, "c++": 0, "command": 128 + number}[door]
    assert cli.json("status", "run")["state"] == "interrupted"
    assert not script.survivors()


def test_a_python_program_keeps_its_own_handler_of_sighup(script):
    done = script("""
        import os, signal
        from tunewright import tune
        signal.signal(signal.SIGHUP, lambda *_: print("reloaded"))
        class HangUp(tune.Callback):
            def on_trial_start(self, **info):
                os.kill(os.getpid(), signal.SIGHUP)
        config = tune.RunConfig(verbose=0, callbacks=[HangUp()])
        print(tune.Tuner(lambda config: {"a": 1}, run_config=config).fit()[0].metrics["a"])
    """)
    assert done.stdout.split() == ["reloaded", "1"]
