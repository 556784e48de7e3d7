"""Starts one experiment through Python, C++ or the command line.

An experiment is a dict with the names of C++'s `TuneOptions`. Every door runs the same trainable:
four steps with a checkpoint each. x = 13 fails at the second, and x = 99 hangs after the first.
"""

import json
import sys

from command import PROGRAM
from scripting import BUILD

DOORS = ("python", "c++", "command")

_SPELLINGS = {
    "python": {
        "max_concurrent": "max_concurrent_trials",
        "keep_checkpoints": "num_to_keep",
        "keep_checkpoints_in_experiment": "num_to_keep_in_experiment",
    },
    "c++": {},
    "command": {
        "directory": "dir",
        "num_samples": "samples",
        "time_budget_s": "time_budget",
        "trial_timeout_s": "trial_timeout",
        "stop_grace_s": "stop_grace",
        "num_cpus": "cpus",
        "num_gpus": "gpus",
    },
}

_SHELL_TRAINABLE = """
    step=0
    [ -z "$TUNEWRIGHT_CHECKPOINT" ] || step=$(cat "$TUNEWRIGHT_CHECKPOINT")
    while step=$((step + 1)); [ $step -le 4 ]; do
      [ $1.$step != 13.2 ] || exit 1
      echo $step > "$TUNEWRIGHT_TRIAL_DIR/step"
      printf 'tunewright: {"loss": %d, "_checkpoint": "%s"}\\n' \\
          $((($1 - 5) * ($1 - 5) + 12 / step)) "$TUNEWRIGHT_TRIAL_DIR/step"
      read -r decision <&3
      [ "$decision" = continue ] || exit 0
      [ $1.$step != 99.1 ] || sleep 1000
    done
"""

_PYTHON_DOOR = """
    import json, sys, time
    import tunewright
    from tunewright import tune

    def descend(config):
        x, checkpoint = config["x"], tune.get_checkpoint()
        for step in range(checkpoint.to_dict()["step"] + 1 if checkpoint else 1, 5):
            assert (x, step) != (13, 2)
            state = tune.Checkpoint.from_dict({"step": step})
            tune.report({"loss": (x - 5) ** 2 + 12 // step}, checkpoint=state)
            if (x, step) == (99, 1):
                time.sleep(1000)

    given = json.loads(sys.argv[1])

    def take(*names):
        return {name: given.pop(name) for name in names if name in given}

    try:
        backend = take("backend", "address", "partition", "max_jobs")
        tunewright.init(**take("num_cpus", "num_gpus"), **backend)
        x = given.pop("x")
        search = take("points_to_evaluate")
        name = given.pop("searcher")
        search["random_state"] = given.pop("seed")
        if "scheduler" in given:
            options = given.pop("scheduler_options")
            given["scheduler"] = tune.create_scheduler(given["scheduler"], **options)
        results = tune.Tuner(
            tune.with_resources(descend, {"cpu": given.pop("cpus_per_trial", 1)}),
            param_space={"x": tune.grid_search(x) if type(x) is list else tune.randint(0, x)},
            run_config=tune.RunConfig(
                name=given.pop("directory"),
                verbose=0,
                failure_config=tune.FailureConfig(**take("max_failures", "fail_fast")),
                checkpoint_config=tune.CheckpointConfig(
                    **take("num_to_keep", "num_to_keep_in_experiment")
                ),
                **take("stop"),
            ),
            tune_config=tune.TuneConfig(search_alg=tune.create_searcher(name, **search), **given),
        ).fit()
        print([each.path for each in results].index(results.get_best_result().path))
    except ValueError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
"""


def spelling(door, option):
    return _SPELLINGS[door].get(option, option)


def start(script, door, experiment, **options):
    """`x` is a grid's values, or the bound of an integer range. Bad options give exit code 2."""
    given = {"metric": "loss", "mode": "min", "seed": 3} | experiment
    given = {spelling(door, name): value for name, value in given.items()}
    if door == "python":
        return script.start(_PYTHON_DOOR, json.dumps(given), **options)
    x = given.pop("x")
    if door == "c++":
        script.environment["TUNEWRIGHT_PYTHON"] = sys.executable
        domain = {"$": "randint", "lower": 0, "upper": x}
        given["space"] = {"x": {"$": "grid", "values": x} if isinstance(x, list) else domain}
        words = [BUILD / "tests/cpp/cpp_door", json.dumps(given)]
        return script.start_program(words, **options)
    given["params"] = {"x": {"grid": x} if isinstance(x, list) else f"randint(0,{x})"}
    given |= {
        "command": ["sh", str(script.write("descend", _SHELL_TRAINABLE)), "{x}"],
        "verbose": 0,
    }
    if "scheduler" in given:
        given["scheduler"] = {"name": given["scheduler"], **given.pop("scheduler_options")}
    file = script.write("experiment.json", json.dumps(given))
    return script.start_program([PROGRAM, "run", file], **options)
