"""An experiment is its directory, wherever that is moved, and each run in it stays itself."""

import json
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

import doors
import tunewright
from scripting import DEADLINE_S, files_in, wait_until
from tunewright import tune
from tunewright.tune.search import ConcurrencyLimiter, Searcher

every_door = pytest.mark.parametrize("door", doors.DOORS)
QUICK = {"directory": "e", "searcher": "random", "x": [1, 2], "stop_grace_s": 0.1}

# Its trials wait for as long as the file `hold` exists.
HELD = """
    import os, sys, time
    from tunewright import tune

    def train(config):
        while os.path.exists(sys.argv[1]):
            time.sleep(0.01)
        tune.report({"x": config["x"]}, checkpoint=tune.Checkpoint.from_dict({}))

    def tuner(**where):
        return tune.Tuner(
            train,
            param_space={"x": tune.grid_search([1, 2])},
            tune_config=tune.TuneConfig(max_concurrent_trials=1),
            run_config=tune.RunConfig(storage_path=".", verbose=0, **where),
        )

    %s
"""


def finish(process, code=0):
    stdout, stderr = process.communicate(timeout=DEADLINE_S)
    assert process.returncode == code, f"{stdout}\n{stderr}"
    return stderr


def interrupt_held(script, call, folder="."):
    """Interrupts a script during its first trial, and gives the experiment's directory."""
    hold = script.write("hold", "")
    file = script.write(f"{folder}/held.py", HELD % call)
    process = script.start(file.relative_to(file.parent), hold, cwd=file.parent)
    log = wait_until(lambda: next(file.parent.glob("*/train_*/output.log"), None))
    process.send_signal(signal.SIGINT)
    finish(process)
    hold.unlink()
    return log.parents[1]


def start_hanging(script, door):
    """Its only trial has reported once, and hangs unless it goes on from that checkpoint."""
    process = doors.start(script, door, QUICK | {"x": [99]})
    wait_until(lambda: any(each.stat().st_size for each in script.folder.glob("e/*/result.json")))
    return process


def interrupt_hanging(script, door):
    process = start_hanging(script, door)
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=DEADLINE_S)


def xs(cli, *words):
    return [(each["config"]["x"], each["status"]) for each in cli.json("trials", *words)]


@every_door
def test_a_run_whose_directory_is_renamed_stops_and_goes_on_there(script, cli, door):
    process = start_hanging(script, door)
    (script.folder / "e").rename(script.folder / "renamed")
    assert f"Resume it in {script.folder / 'renamed'}" in finish(process, code=1)
    cli("resume", "renamed")
    assert xs(cli, "renamed") == [(99, "TERMINATED")]
    assert not (script.folder / "e").exists()


def test_a_displaced_run_writes_nothing_into_the_one_in_its_place(script, cli):
    hold = script.write("hold", "")
    first = script.start(HELD % "tuner(name='e').fit()", hold)
    wait_until(lambda: list(script.folder.glob("e/train_*/output.log")))
    first.send_signal(signal.SIGSTOP)
    (script.folder / "e").rename(script.folder / "old")
    second = start_hanging(script, "command")
    before = set((script.folder / "e").rglob("*"))
    hold.unlink()
    first.send_signal(signal.SIGCONT)
    assert "was moved" in finish(first, code=1)
    assert set((script.folder / "e").rglob("*")) >= before
    assert not list(script.folder.glob("e/train_*"))
    second.kill()
    cli("check", "e")
    cli("check", "old")


@every_door
def test_the_command_resumes_a_copy_and_leaves_the_original(script, cli, door):
    interrupt_hanging(script, door)
    shutil.copytree(script.folder / "e", script.folder / "copy")
    before = files_in(script.folder / "e")
    cli("resume", "copy")
    (trial,) = cli.json("trials", "copy")
    assert trial["status"] == "TERMINATED"
    assert trial["checkpoint"].startswith(str(script.folder / "copy"))
    assert files_in(script.folder / "e") == before


@pytest.mark.parametrize(
    "call",
    [
        "tuner().fit()",
        "tuner(name=f'e{time.time_ns()}').fit()",
        "(tune.Tuner.restore('e', train) if tune.Tuner.can_restore('e')"
        " else tuner(name='e')).fit()",
        "tune.run(train, config={'x': tune.grid_search([1, 2])}, name='e', resume='AUTO')",
    ],
)
def test_the_command_finds_a_renamed_experiment_however_its_script_names_it(script, cli, call):
    interrupt_held(script, call).rename(script.folder / "renamed")
    cli("resume", "renamed")
    assert xs(cli, "renamed") == [(1, "TERMINATED"), (2, "TERMINATED")]
    assert [each.parent.name for each in script.folder.glob("*/.tunewright")] == ["renamed"]


def test_a_script_that_was_moved_with_its_experiment_starts_where_it_is_now(script, cli):
    interrupt_held(script, "tuner(name='e').fit()", "project")
    (script.folder / "project").rename(script.folder / "elsewhere")
    cli("resume", "elsewhere/e")
    assert cli.json("status", "elsewhere/e")["state"] == "finished"
    assert not (script.folder / "project").exists()


def test_each_call_of_a_restarted_script_goes_on_with_its_own_run(script, cli):
    quick = "tune.run(lambda config: 1, config={'x': 7}, name='e', storage_path='.')"
    interrupt_held(script, f"{quick}; tuner(name='e').fit(); {quick}")
    cli("resume", "e", "--run", "2")
    assert [xs(cli, "e", "--run", run) for run in "123"] == [
        [(7, "TERMINATED")],
        [(1, "TERMINATED"), (2, "TERMINATED")],
        [(7, "TERMINATED")],
    ]
    assert len(cli.json("status", "e")["runs"]) == 3


@every_door
def test_a_second_run_says_so_and_the_first_stays_resumable(script, cli, door):
    interrupt_hanging(script, door)
    if door == "command":
        said = cli("run", "experiment.json", "--replace", "--param", "x=grid(1,2)").stderr
    else:
        said = finish(doors.start(script, door, QUICK))
    assert "already holds an earlier run (run 1: interrupted, 1 trial" in said
    second = cli.json("trials", "e")
    cli("resume", "e", "--run", "1")
    status = cli.json("status", "e")
    assert status["run"] == 1
    assert [(each["run"], each["state"], each["trials"]) for each in status["runs"]] == [
        (1, "finished", 1),
        (2, "finished", 2),
    ]
    assert cli.json("trials", "e", "--run", "2") == second
    cli("check", "e")


def test_every_reader_lists_the_runs_and_selects_one(script, cli):
    for x in (11, 22):
        finish(doors.start(script, "c++", QUICK | {"x": [x]}))
    for reader in ("status", "trials", "best", "export", "logs", "check"):
        listed = cli(reader, "e")
        assert all(f"run {n}: finished, 1 trial" in listed.stdout + listed.stderr for n in (1, 2))
        assert "no run 3, only 1, 2" in cli(reader, "e", "--run", "3", code=2).stderr
    assert [cli.json("best", "e", "--run", run)["config"]["x"] for run in "12"] == [11, 22]

    def reported(*words):
        page = cli("report", *words, "-o", "-").stdout
        answers = json.loads(page.partition('id="answers">')[2].partition("</script>")[0])
        return {
            query["experiment"]: answer["best"]["parameters"]
            for endpoint, query, answer in answers
            if endpoint == "summary" and "metric" not in query
        }

    first, second = [["x", "11"]], [["x", "22"]]
    assert reported(".") == {"e": second, "e (run 1)": first}
    assert reported("e") == {".": second, ". (run 1)": first}
    assert reported("e", "--run", "1") == {".": first}


def echo(config):
    return {"echo": config["x"]}


def test_python_selects_a_run_and_keeps_to_it(fit, experiment):
    fit(echo, {"x": 1})
    (state_file,) = experiment.glob("experiment_state-*.json")
    restored = tune.Tuner.restore(experiment, echo, num_samples=2)
    fit(echo, {"x": 2})
    with pytest.warns(UserWarning, match=r"(?s)This is run 2.*run 1: finished"):
        assert tune.ExperimentAnalysis(experiment).trials[0].config == {"x": 2}
    assert tune.ExperimentAnalysis(experiment, run=1).trials[0].config == {"x": 1}
    assert [each.config["x"] for each in restored.fit()] == [1, 1]
    extended = tune.Tuner.restore(experiment, echo, run=2, num_samples=2).fit()
    assert [each.config["x"] for each in extended] == [2, 2]
    assert tune.Tuner.can_restore(state_file)
    extended = tune.Tuner.restore(state_file, echo, num_samples=3).fit()
    assert [each.config["x"] for each in extended] == [1, 1, 1]


def test_a_restored_tuner_refuses_another_experiment_in_its_place(fit, experiment):
    fit(echo, {"x": 1})
    restored = tune.Tuner.restore(experiment, echo, num_samples=2)
    experiment.rename(experiment.with_name("old"))
    fit(echo, {"x": 2})
    before = files_in(experiment)
    for call in (restored.fit, restored.get_results):
        with pytest.raises(OSError, match="no longer holds this run"):
            call()
    assert files_in(experiment) == before


def test_fit_returns_its_own_run_if_another_follows_at_once(fit, experiment):
    class StartAnother(tune.Callback):
        def on_experiment_end(self, **info):
            with ThreadPoolExecutor() as pool:
                pool.submit(fit, echo, {"x": 2}).result()

    assert fit(echo, {"x": 1}, callbacks=[StartAnother()])[0].config == {"x": 1}
    assert tune.ExperimentAnalysis(experiment, run=2).trials[0].config == {"x": 2}


def test_a_restore_needs_the_trainable_only_to_run_trials(fit, experiment):
    fit(echo, {"x": tune.grid_search([3, 4])})
    assert [each.metrics["echo"] for each in tune.Tuner.restore(experiment).fit()] == [3, 4]
    extended = tune.Tuner.restore(experiment, num_samples=2)
    assert len(extended.get_results()) == 2
    with pytest.raises(ValueError, match="trainable"):
        extended.fit()


class Counter(tune.Trainable):
    def step(self):
        return {"score": self.iteration}

    def save_checkpoint(self, directory):
        return {}

    def load_checkpoint(self, state):
        pass


def test_tune_run_keeps_the_stored_settings_that_it_leaves_out(experiment):
    where = {"name": "run", "storage_path": experiment.parent, "verbose": 0}
    tune.run(
        Counter,
        config={"x": tune.uniform(0, 1)},
        metric="score",
        mode="max",
        stop={"training_iteration": 4},
        scheduler="median_stopping_rule",
        search_alg="tpe",
        resources_per_trial={"cpu": 0.5},
        checkpoint_freq=1,
        keep_checkpoints_num=2,
        trial_dirname_creator=lambda trial: f"own_{trial.trial_id}",
        **where,
    )
    tune.run(Counter, resume=True, num_samples=2, keep_checkpoints_num=3, **where)
    analysis = tune.run(Counter, resume=True, **where)
    assert (analysis.default_metric, analysis.default_mode) == ("score", "max")
    _, added = analysis.trials
    assert 0 <= added.config["x"] < 1
    assert added.last_result["training_iteration"] == 4
    assert added.placement_group_factory.required_resources == {"CPU": 0.5}
    assert len(list(experiment.glob(f"own_{added.trial_id}/checkpoint_*"))) == 3


def test_a_restored_trainable_keeps_its_resources(fit, experiment):
    fit(tune.with_resources(echo, {"cpu": 0.5}), {"x": 1})
    tune.Tuner.restore(experiment, echo, num_samples=2).fit()
    added = tune.ExperimentAnalysis(experiment).trials[1]
    assert added.placement_group_factory.required_resources == {"CPU": 0.5}


def test_cpp_keeps_the_stored_settings_that_it_leaves_at_their_defaults(script, cli):
    base = {"directory": "e", "x": 10}
    first = {
        "searcher": "tpe",
        "constraints": ["x > 6"],
        "stop": {"training_iteration": 3},
        "keep_checkpoints": 1,
        "scheduler": "asha",
        "scheduler_options": {"grace_period": 3, "max_t": 9},
    }
    finish(doors.start(script, "c++", base | first))
    finish(doors.start(script, "c++", base | {"resume": True, "num_samples": 3}))
    trials = cli.json("trials", "e")
    assert sorted(each["config"]["x"] for each in trials) == [7, 8, 9]
    assert [each["metrics"]["training_iteration"] for each in trials] == [3, 3, 3]
    assert len(list(script.folder.glob("e/*/checkpoint_*"))) == 3


def test_a_study_keeps_its_settings_and_follows_a_rename(tmp_path):
    space = {"x": tune.uniform(0, 1)}
    settings = {"metric": "gain", "num_samples": 6, "constraints": "x > 0.9"}
    tunewright.Study(space, "max", path=tmp_path / "s", **settings).close()
    study = tunewright.Study(space, path=tmp_path / "s")
    (tmp_path / "s").rename(tmp_path / "renamed")
    for _ in range(6):
        study.tell(trial := study.ask(), {"gain": trial.config["x"], "large": set(range(1000))})
    with pytest.raises(tunewright.SearchExhaustedError):
        study.ask()
    study.close()
    analysis = tune.ExperimentAnalysis(tmp_path / "renamed")
    assert analysis.default_mode == "max"
    assert [each.config["x"] > 0.9 for each in analysis.trials] == [True] * 6
    assert len(analysis.trials[0].last_result["large"]) == 1000
    assert not (tmp_path / "s").exists()


def test_a_study_whose_directory_is_gone_says_so(tmp_path):
    study = tunewright.Study({"x": tune.uniform(0, 1)}, path=tmp_path / "s")
    trial = study.ask()
    shutil.rmtree(tmp_path / "s")
    with pytest.raises(OSError, match="was removed"):
        study.tell(trial, 1)


class Listener(Searcher):
    def __init__(self):
        super().__init__(metric="echo", mode="max")
        self.heard = []

    def suggest(self, trial_id):
        return {"x": 5}

    def on_trial_result(self, trial_id, result):
        self.heard.append("result")

    def on_trial_complete(self, trial_id, result=None, error=False):
        self.heard.append("error" if error else result["echo"])


@pytest.mark.parametrize("wrap", [lambda searcher: searcher, lambda s: ConcurrencyLimiter(s, 1)])
def test_a_searcher_hears_of_a_failed_trial_that_runs_again(experiment, wrap):
    def run(is_fixed, **options):
        def train(config):
            assert is_fixed
            tune.report(echo(config))

        searcher = Listener()
        options |= {"name": "run", "storage_path": experiment.parent, "verbose": 0}
        tune.run(train, search_alg=wrap(searcher), raise_on_failed_trial=False, **options)
        return searcher.heard

    assert run(False) == ["error"]
    assert run(True, resume="LOCAL+ERRORED") == ["error", "result", 5]


def test_an_earlier_run_on_remote_storage_goes_on_from_its_checkpoint(script):
    source = """
        import signal, sys
        import pyarrow.fs
        from tunewright import tune

        class Interrupt(tune.Callback):
            def on_trial_result(self, result, **info):
                if (result["config"]["x"], result["step"]) == (1, 1):
                    signal.raise_signal(signal.SIGINT)

        def train(config):
            saved = tune.get_checkpoint()
            for step in range(saved.to_dict()["step"] + 1 if saved else 1, 4):
                state = tune.Checkpoint.from_dict({"step": step})
                tune.report({"step": step, "went_on": bool(saved)}, checkpoint=state)

        bucket = pyarrow.fs.SubTreeFileSystem(sys.argv[1], pyarrow.fs.LocalFileSystem())
        where = tune.RunConfig("e", "runs", bucket, verbose=0, callbacks=[Interrupt()])
        for x in (1, 2):
            tune.Tuner(train, param_space={"x": x}, run_config=where).fit()
        (first,) = tune.Tuner.restore("runs/e", train, storage_filesystem=bucket, run=1).fit()
        (second,) = tune.ExperimentAnalysis("runs/e", storage_filesystem=bucket, run=2).trials
        print(first.config["x"], first.metrics["step"], first.metrics["went_on"])
        print(second.config["x"], second.checkpoint.to_dict()["step"])
    """
    (bucket := script.folder / "bucket").mkdir()
    printed = script(source, bucket, env={"XDG_CACHE_HOME": str(script.folder / "cache")})
    assert printed.stdout.splitlines() == ["1 3 True", "2 3"]
