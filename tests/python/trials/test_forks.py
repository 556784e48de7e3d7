"""A forked trial behaves as a fresh interpreter would."""

import json

import pytest

from scripting import linux_layer_only

GENERATORS = """
    import random
    import numpy as np
    from random import gauss

    class Holder:
        def __init__(self, seed):
            self.rng = np.random.default_rng(seed)

    def make(seed):
        used = random.Random(seed)
        [used.random() for _ in range(1000)]
        legacy = np.random.RandomState(seed)
        legacy.normal()  # it keeps a second deviate
        holder, sequence = Holder(seed), np.random.SeedSequence(seed)
        return {
            "plain": random.Random(seed).random,
            "used": used.random,
            "legacy": legacy.normal,
            "held": lambda: holder.rng.random(),
            "philox": np.random.Generator(np.random.Philox(seed)).random,
            "child": np.random.default_rng(np.random.SeedSequence(seed).spawn(1)[0]).random,
            "sequence": lambda: int(sequence.generate_state(1)[0]),
        }

    DRAWS = {"none": make(None), "short": make(7)}
    DRAWS["none"]["global"] = lambda: gauss(0, 1)
    DRAWS["short"]["long"] = np.random.default_rng(0x8C3C010CB4754C905776BDAC5EE7501).random

    def train(config):
        return {seed: {name: draw() for name, draw in DRAWS[seed].items()} for seed in DRAWS}
"""
RUN_THRICE = """
    import json
    from tunewright import tune

    results = tune.Tuner(
        train, tune_config=tune.TuneConfig(num_samples=3), run_config=tune.RunConfig(verbose=0)
    ).fit()
    print(json.dumps([{key: each.metrics[key] for key in ("none", "short")} for each in results]))
    print(json.dumps(train({})["short"]))
"""


@pytest.mark.parametrize("where", ["module", "script"])
def test_generators_without_a_seed_differ_and_seeded_ones_repeat(script, where):
    script.write("noise.py", GENERATORS)
    start = "\n    from noise import train" if where == "module" else GENERATORS
    trials, seeded = map(json.loads, script(start + RUN_THRICE).stdout.splitlines())
    assert [trial["short"] for trial in trials] == [seeded] * 3
    distinct = {name: len({trial["none"][name] for trial in trials}) for name in trials[0]["none"]}
    assert distinct == dict.fromkeys(distinct, 3)


@linux_layer_only
def test_memory_that_a_module_shares_is_not_shared_between_trials(script):
    script.write(
        "counting.py",
        """
        import multiprocessing

        steps = multiprocessing.Value("i", 0)

        def train(config):
            steps.value += 1
            return {"steps": steps.value}
        """,
    )
    done = script(
        """
        import counting
        from tunewright import tune

        trials = tune.run(counting.train, num_samples=2, verbose=0).trials
        assert [trial.last_result["steps"] for trial in trials] == [1, 1]
        """
    )
    assert done.stderr.count("makes shared memory") == 1


@pytest.mark.parametrize(
    ("how", "versions"), [("forked", [1, 1, 1]), ("lazy", [1, 22, 22]), ("fresh", [1, 22, 22])]
)
def test_an_edited_module_is_kept_out_or_announced_once(script, how, versions):
    script.write("model.py", "VERSION = 1")
    script.write(
        "training.py",
        f"""
        import threading, time
        if {how == "fresh"}:
            threading.Thread(target=time.sleep, args=(100,), daemon=True).start()
        if {how != "lazy"}:
            import model

        def train(config):
            import model
            return {{"version": model.VERSION}}
        """,
    )
    done = script(
        """
        import pathlib
        import training
        from tunewright import tune

        class Edit(tune.Callback):
            def on_trial_complete(self, **info):
                pathlib.Path("model.py").write_text("VERSION = 22")

        analysis = tune.run(
            training.train, num_samples=3, max_concurrent_trials=1, callbacks=[Edit()], verbose=0
        )
        print([trial.last_result["version"] for trial in analysis.trials])
        """
    )
    assert json.loads(done.stdout) == versions
    assert done.stderr.count("model.py was edited") == (how != "forked")
    assert "training.py" not in done.stderr


def test_an_edited_script_of_a_command_is_announced_once(cli):
    source = """
        echo 'tunewright: {"loss": 1}' | tee -a "$1"
        echo '# edited' >> "$0"
    """
    cli.shell_script(source, "train.sh")
    (cli.folder / "log.txt").touch()
    words = ("run", "--cpus", "1", "--samples", "3", "--param", "x=uniform(0,1)")
    done = cli(*words, "--dir", "out", "--", "sh", "train.sh", "log.txt")
    assert (done.stdout + done.stderr).count("was edited") == 1
    assert f"{cli.folder}/train.sh was edited" in done.stdout + done.stderr
