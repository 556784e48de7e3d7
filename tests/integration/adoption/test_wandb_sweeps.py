"""Programs that know only wandb, under a sweep file."""

import os
import sys

import pytest

SWEEP = """
    program: train.py
    project: toys
    method: grid
    metric: {name: val.loss, goal: minimize}
    parameters:
      lr: {values: [1, 2, 3]}
      net: {parameters: {depth: {value: 2}}}
    early_terminate: {type: hyperband, min_iter: 2, eta: 2}
"""
PROGRAMS = {
    "module": """
        import numpy as np
        import wandb

        wandb.login()
        wandb.init(project="toys", mode="online", config={"lr": 9, "epochs": 4})
        wandb.config.update({"lr": 8})
        assert wandb.config.net == {"depth": 2}
        for epoch in range(wandb.config.epochs):
            wandb.log({"train": np.float32(0.5), "weights": wandb.Histogram([1, 2])})
            print("no line break", end="")
            wandb.log({"val": {"loss": wandb.config.lr + 1 / (epoch + 1)}})
        wandb.finish()
    """,
    "run": """
        from wandb import init

        with init() as run:
            for epoch in range(4):
                run.log({"val.loss": run.config["lr"] + 1 / (epoch + 1)}, step=epoch)
            run.summary["train"] = 0.5
    """,
}


@pytest.mark.parametrize("form", PROGRAMS)
def test_logged_metrics_are_received_and_stop_weak_runs(script, cli, form):
    script.write("sweep.yaml", SWEEP)
    script.write("train.py", PROGRAMS[form])
    path = {"PATH": f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"}
    cli("run", "sweep.yaml", "--dir", "out", "--max-concurrent", 1, env=path)
    assert [each["metrics"]["val.loss"] for each in cli.json("trials", "out")] == [1.25, 2.5, 3.5]
    assert cli.json("best", "out")["metrics"]["train"] == 0.5
    assert not (script.folder / "wandb").exists()
