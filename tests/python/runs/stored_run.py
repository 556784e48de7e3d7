"""The trainable of the experiments in tests/data/stores, and how one is written.

Each is written once, by the release that introduced its format version, and never changed:

    python - tests/data/stores version-2 < tests/python/runs/stored_run.py

A name may end in -finished, -killed, -remote or -study. Otherwise the run is interrupted.
"""

import os
import signal
import sys

import tunewright
from tunewright import tune

STEPS = 4


def train(config):
    checkpoint = tune.get_checkpoint()
    for step in range(checkpoint.to_dict()["step"] + 1 if checkpoint else 1, STEPS + 1):
        result = {"score": config["x"] * step, "step": step, "odd": {"nan": float("nan")}}
        tune.report(result, checkpoint=tune.Checkpoint.from_dict({"step": step}))
        if "DRIVER" in os.environ and config["x"] == 0.25:
            sys.exit(3)
        if os.environ.get("SIGNAL") and (config["x"], step) == (0.75, 2):
            os.kill(int(os.environ["DRIVER"]), signal.Signals[os.environ["SIGNAL"]])
            signal.pause()


def bucket(folder):
    """A file system that counts as remote, and keeps its objects in this folder."""
    import fsspec

    local = fsspec.filesystem("file", auto_mkdir=True)
    return fsspec.filesystem("dir", path=os.path.abspath(folder), fs=local)


def write_study(path):
    with tunewright.Study({"x": tune.uniform(0, 1)}, path=path) as study:
        for value in (3, 1, 2):
            study.tell(study.ask(), value)
        study.ask()


def write_run(folder, name):
    kind = name.rpartition("-")[2]
    ending = {"finished": "", "killed": "SIGKILL"}.get(kind, "SIGINT")
    variables = {"DRIVER": str(os.getpid()), "SIGNAL": ending}
    tunewright.init(num_cpus=1, runtime_env={"env_vars": variables})
    tune.Tuner(
        train,
        param_space={"x": tune.uniform(0, 1), "shape": (2, 3), "größe": tune.choice([int, float])},
        tune_config=tune.TuneConfig(
            metric="score",
            mode="max",
            num_samples=6,
            search_alg=tune.search.TPESearch(
                points_to_evaluate=[{"x": x} for x in (0.5, 0.125, 0.25, 0.75)], seed=0
            ),
            scheduler=tune.schedulers.ASHAScheduler(
                max_t=STEPS, grace_period=2, reduction_factor=2
            ),
        ),
        run_config=tune.RunConfig(
            name="run" if kind == "remote" else name,
            storage_path=name if kind == "remote" else folder,
            storage_filesystem=bucket(folder) if kind == "remote" else None,
            checkpoint_config=tune.CheckpointConfig(1),
        ),
    ).fit()


if __name__ == "__main__":
    if sys.argv[2].endswith("-study"):
        write_study(os.path.join(*sys.argv[1:]))
    else:
        write_run(*sys.argv[1:])
