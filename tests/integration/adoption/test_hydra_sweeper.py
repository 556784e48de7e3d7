"""`hydra/sweeper=tunewright`, from an application's command line."""

import os
import signal

import pytest
import yaml

from scripting import wait_until

APPLICATION = """
    import os
    import time

    import hydra
    from tunewright import tune

    @hydra.main(version_base=None, config_path="conf", config_name="config")
    def main(cfg):
        assert os.path.isdir("conf") and cfg.act in ("relu", "a b", None)
        loss = (cfg.x - 1) ** 2 + cfg.db.cost + cfg.n
        for epoch in range(cfg.epochs):
            time.sleep(cfg.get("sleep", 0))
            tune.report({"value": loss + 1 / (epoch + 1)})
        if not cfg.epochs:
            return (loss, cfg.x) if cfg.get("two") else loss

    main()
"""
CONFIG = """
    defaults: [db: slow, override hydra/sweeper: tunewright, _self_]
    x: 0
    n: 0
    act: relu
    epochs: 0
    hydra:
      sweep: {dir: out}
      sweeper: {seed: 0, n_jobs: 2, params: {x: "interval(-5, 5)"}}
"""


@pytest.fixture
def application(script):
    (script.folder / "conf/db").mkdir(parents=True)
    script.write("conf/config.yaml", CONFIG)
    script.write("conf/db/slow.yaml", "cost: 9")
    script.write("conf/db/fast.yaml", "cost: 0")
    return script.write("app.py", APPLICATION)


def test_a_sweep_over_values_and_groups(script, application):
    sweeps = ["db=glob(*)", "act=relu,'a b',null", "n=range(0,3)", "+lr=tag(log,interval(1e-5,1))"]
    script(application, "-m", *sweeps, "hydra.sweeper.n_trials=40", "hydra.sweeper.n_jobs=1")
    best = yaml.safe_load((script.folder / "out/optimization_results.yaml").read_text())
    assert (best["best_params"]["db"], best["best_params"]["n"]) == ("fast", 0)
    assert best["best_value"] < 0.2
    assert best["best_params"]["act"] in ("relu", "a b", None)
    assert "+lr=" in (script.folder / "out/39/.hydra/overrides.yaml").read_text()


def test_early_stopping_and_a_resume_after_a_kill(script, application, cli):
    words = ["-m", "epochs=9", "+sleep=0.02", "hydra.sweeper.scheduler=asha"]
    driver = script.start(application, *words)
    wait_until((script.folder / "out/6").exists)
    os.killpg(driver.pid, signal.SIGKILL)
    driver.wait()
    wait_until(lambda: not script.survivors())
    ended = [
        each for each in cli.json("trials", "out/tunewright") if each["status"] == "TERMINATED"
    ]
    script(application, *words)
    trials = cli.json("trials", "out/tunewright")
    assert [each["status"] for each in trials] == ["TERMINATED"] * 20
    assert ended
    assert all(each in trials for each in ended)
    assert sum(each["metrics"]["training_iteration"] for each in trials) < 20 * 9


def test_two_objectives(script, application):
    script(application, "-m", "+two=true", "hydra.sweeper.direction=[minimize,maximize]")
    found = yaml.safe_load((script.folder / "out/optimization_results.yaml").read_text())
    assert len(found["solutions"]) > 3
    done = script(application, "-m", "+two=true", "n=1", check=False)
    assert "has the fixed overrides ['+two=true']" in done.stderr


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("x=1", "nothing is swept"),
        ("hydra.sweeper.direction=down", "minimize or maximize"),
        ("hydra.sweeper.storage=a", "storage"),
        ("act=tanh", "AssertionError"),
    ],
)
def test_errors_name_their_cause(script, application, override, message):
    done = script(application, "-m", override, "hydra.sweeper.n_trials=2", check=False)
    assert (done.returncode, message in done.stderr) == (1, True)
