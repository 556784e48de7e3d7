"""The subcommands that read, on experiments that Python wrote."""

import csv
import io
import json
import subprocess

import pytest

from tunewright import tune


def curve(config):
    print("name is", config["name"])
    for step in range(1, 10):
        tune.report({"loss": config["x"] + 1 / step, "time_this_iter_s": 10.0})


@pytest.fixture
def run(fit, experiment):
    space = {"x": tune.grid_search(list(range(8))), "name": "=1+1"}
    fit(curve, space, metric="loss", mode="min")
    return experiment


def test_each_reader(cli, run):
    best = cli.json("best", run)
    assert best["config"] == {"x": 0, "name": "=1+1"}
    assert best["metrics"]["loss"] == pytest.approx(1 / 9)
    assert cli.json("best", run, "--mode", "max")["config"]["x"] == 7
    assert cli.json("status", run)["counts"]["TERMINATED"] == 8
    assert cli.json("trials", run, "--status", "ERROR") == []
    assert best["name"] in cli("trials", run).stdout
    assert cli("logs", run, best["id"]).stdout == "name is =1+1\n"
    assert [log["number"] for log in cli.json("logs", run)] == list(range(8))
    rows = list(csv.DictReader(io.StringIO(cli("export", run, "--format", "csv").stdout)))
    assert [(row["config/x"], row["config/name"]) for row in rows] == [
        (f"{x}", "'=1+1") for x in range(8)
    ]
    lines = cli("export", run, "--format", "jsonl", "--history").stdout.splitlines()
    assert [json.loads(line)["metrics"]["training_iteration"] for line in lines] == [
        *range(1, 10)
    ] * 8


@pytest.fixture
def long_run(fit, experiment):
    """Its exports take several pieces, and its last result brings a new key."""

    def train(config):
        for step in range(300):
            tune.report({"text": f"{step},\n" + "x" * 2000, **({"late": 1} if step == 299 else {})})

    fit(train, {"x": tune.grid_search([0, 1])})
    return experiment


def test_a_long_export_is_one_document_in_every_format(cli, long_run):
    def exported(form):
        words = ("export", long_run, "--history", "--format", form)
        cli(*words, "--output", "out")
        text = (cli.folder / "out").read_text()
        assert text == cli(*words).stdout
        return text

    rows = [json.loads(line) for line in exported("jsonl").splitlines()]
    assert [row["metrics"]["training_iteration"] for row in rows] == [*range(1, 301)] * 2
    assert exported("json") == json.dumps(rows, indent=2) + "\n"
    table = list(csv.DictReader(io.StringIO(exported("csv"))))
    assert list(table[0])[-2:] == ["late", "trial/outcome"]
    assert [(row["text"], row["late"], row["trial/outcome"]) for row in table] == [
        (row["metrics"]["text"], str(row["metrics"].get("late", "")), "completed") for row in rows
    ]


def test_damage_late_in_the_store_spares_an_earlier_export(cli, long_run):
    store = long_run / ".tunewright/store.db"
    store.write_bytes(store.read_bytes().replace(b"250,\nxxx", b"250,\nyyy"))
    (cli.folder / "out").write_text("earlier")
    for form in ("csv", "jsonl", "json"):
        failed = cli("export", long_run, "--history", "--format", form, "-o", "out", code=1)
        assert "damaged" in failed.stderr
        assert (cli.folder / "out").read_text() == "earlier"


def test_simulate(cli, run):
    wider = cli.json("simulate", run, "--workers", "8")
    assert (wider["recorded"]["time_s"], wider["simulated"]["time_s"]) == (360, 90)
    asha = ("--scheduler", "asha", "--scheduler-option", "max_t=9")
    pruned = cli.json("simulate", run, *asha, "--workers", "1")["simulated"]
    assert (pruned["results"], pruned["stopped_early"], pruned["best"]["number"]) == (16, 7, 0)
    assert "the same best trial" in cli("simulate", run, *asha).stdout
    pbt = ("--scheduler", "pbt", "--scheduler-option", "hyperparam_mutations={x: [1, 2]}")
    assert "changes configs" in cli("simulate", run, *pbt, code=2).stderr


def test_resume_runs_a_python_script_again(cli, script):
    source = """
        import os, sys, tunewright
        from tunewright import tune

        def train(config):
            if config["x"] == 2 and not os.path.exists(sys.argv[1]):
                open(sys.argv[1], "w").close()
                os.kill(driver, 9)
                os.read(os.pipe()[0], 1)
            return {"x": config["x"], "driver": driver}

        driver = os.getpid()
        tunewright.init(num_cpus=1)
        tune.Tuner(train, param_space={"x": tune.grid_search([1, 2])}).fit()
    """
    assert script(source, script.folder / "killed", check=False).returncode == -9
    (directory,) = script.folder.glob("train_*")
    cli("resume", directory, cwd="/")
    first, second = (trial["metrics"] for trial in cli.json("trials", directory))
    assert (first["x"], second["x"]) == (1, 2)
    assert first["driver"] != second["driver"]


def test_usage_errors_and_help(cli):
    assert "did you mean 'status'?" in cli("stauts", code=2).stderr
    assert "did you mean '--samples'?" in cli("run", "--smaples", "3", code=2).stderr
    assert "absent" in cli("status", "absent", code=1).stderr
    assert "--parse" in cli("run", "--help").stdout


def test_bash_completes_subcommands_and_choices(cli):
    probes = """
        COMP_WORDS=(tunewright res) COMP_CWORD=1; _tunewright; echo "${COMPREPLY[@]}"
        COMP_WORDS=(tunewright run --mode m) COMP_CWORD=3; _tunewright; echo "${COMPREPLY[@]}"
    """
    source = cli("completion", "bash").stdout + probes
    assert subprocess.check_output(["bash", "-c", source], text=True) == "resume\nmin max\n"
