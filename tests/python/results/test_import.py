"""Importing Ray Tune's directories and CSV files. Optuna's storages are in the integration tier."""

import shutil

import pytest

import tunewright
from scripting import ROOT, files_in
from tunewright import tune
from tunewright.tune.search import TPESearch

LOSS = {"metric": "loss", "mode": "min"}
CLEAN = "lr,act,layers,loss\n0.5,relu,1,0.25\n0.001,tanh,2,1234.5\n1,relu,3,\n"
pytestmark = pytest.mark.filterwarnings("ignore:These columns are taken")


@pytest.fixture(params=["1.13", "2.6"])
def ray_results(request, tmp_path):
    folder = shutil.copytree(ROOT / "tests/data/ray_results" / request.param, tmp_path / "ray")
    before = files_in(folder)
    yield folder
    assert files_in(folder) == before


@pytest.fixture
def from_csv(tmp_path):
    def run(text, **options):
        (tmp_path / "runs.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return tunewright.import_results(tmp_path / "runs.csv", tmp_path / "out", **LOSS | options)

    return run


def test_a_ray_directory_comes_with_curves_errors_and_checkpoints(ray_results, tmp_path, cli):
    results = tunewright.import_results(ray_results, tmp_path / "out", **LOSS)
    assert [each.config for each in results] == [
        {"lr": lr, "model": {"depth": 2}} for lr in (0.1, 0.2, 0.3, 0.4)
    ]
    best = results.get_best_result()
    assert list(best.metrics_dataframe["loss"]) == pytest.approx(
        [0.1 + 1 / n for n in (1, 2, 3, 4)]
    )
    assert best.metrics["nested"] == {"a": 1}
    assert (ray_results / best.checkpoint.path / "weights").read_text() == "4"
    assert "it diverged" in str(results[3].error)
    assert results[2].metrics["training_iteration"] == 2
    assert cli("check", "out").stdout
    assert cli.json("status", "out")["counts"]["ERROR"] == 1
    cli("report", "out", "--output", "report.html")


def test_the_readers_take_a_ray_directory_as_it_is(ray_results, cli):
    (state_file,) = ray_results.glob("experiment_state-*.json")
    for path in (ray_results, state_file):
        analysis = tune.ExperimentAnalysis(path, default_mode="min")
        assert analysis.best_config["lr"] == 0.1
        assert (ray_results / analysis.best_trial.path / "params.json").exists()
    assert len(cli.json("trials", ray_results)) == 4
    assert cli.json("best", ray_results, "--metric", "loss", "--mode", "max")["config"]["lr"] < 0.4
    assert cli.json("status", ray_results)["counts"]["ERROR"] == 1
    assert "import" in cli("stop", ray_results, code=2).stderr
    space = {"lr": tune.uniform(0, 1), "model": {"depth": 2}}
    tunewright.Study(space, searcher=TPESearch(warm_start=ray_results), **LOSS).ask()
    with pytest.warns(UserWarning, match="learns from none of the 4 trials"):
        tunewright.Study({"lr": tune.uniform(5, 6)}, searcher=TPESearch(warm_start=ray_results))


def test_a_crashed_ray_run_is_read_from_its_folders(tmp_path):
    folder = shutil.copytree(ROOT / "tests/data/ray_results/2.6", tmp_path / "ray")
    next(folder.glob("experiment_state-*")).write_text('{"checkpoints": ["{')
    with next(folder.glob("*_00000_*/result.json")).open("a") as log:
        log.write('{"loss": 0.0')
    with pytest.warns(UserWarning, match="cannot be read"):
        results = tunewright.import_results(folder, tmp_path / "out", **LOSS)
    assert (len(results), results.num_errors) == (4, 1)
    assert results.get_best_result().metrics["loss"] == pytest.approx(0.35)


def test_an_import_goes_neither_into_its_source_nor_over_an_experiment(ray_results, tmp_path):
    for inside in (ray_results, ray_results / "new"):
        with pytest.raises(ValueError, match="never changed"):
            tunewright.import_results(ray_results, inside, **LOSS)
    with pytest.raises(
        ValueError, match=r"no trial has a number for 'los'\. They have: loss, nested/a"
    ):
        tunewright.import_results(ray_results, tmp_path / "out", metric="los", mode="min")
    tunewright.import_results(ray_results, tmp_path / "out", mode="min")
    with pytest.raises(ValueError, match="holds an experiment"):
        tunewright.import_results(ray_results, tmp_path / "out", **LOSS)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        "sep=;\nRuns of May;;;\n;;;\n" + CLEAN.replace(",", " ; ").replace("\n0", "\n;;;\n0"),
        'lr,act,layers,loss\n"0,5",relu,1,25%\n"1,00E-03","tanh",2,"1.234,5"\n1,relu,3,#N/A',
        CLEAN.replace("1234.5", '"1,234.50"').replace("\n", ",,\r"),
    ],
)
def test_a_table_as_spreadsheets_save_it(from_csv, text):
    results = from_csv(text)
    assert [repr(each.config) for each in results] == [
        "{'lr': 0.5, 'act': 'relu', 'layers': 1}",
        "{'lr': 0.001, 'act': 'tanh', 'layers': 2}",
        "{'lr': 1.0, 'act': 'relu', 'layers': 3}",
    ]
    assert [each.metrics.get("loss") for each in results] == [0.25, 1234.5, None]
    assert results.num_errors == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.encode("utf-16"), "save a spreadsheet as 'CSV UTF-8'"),
        (CLEAN.replace("loss", "Loss"), "no header with the column 'loss'"),
        (CLEAN.replace("tanh", '"tanh'), "row 3: a quote is not closed"),
        (CLEAN.replace("0.001", "0,001"), "row 3: it has 5 cells"),
        (CLEAN.replace("0.25", "good"), "row 2: loss is 'good'"),
        (CLEAN.replace("act", "lr"), "two columns named 'lr'"),
        (CLEAN + "Total,,,1234.75\n", "row 5 is not a run"),
        ("lr,loss\n", "holds no trials"),
    ],
)
def test_a_bad_table_is_refused_with_the_cause(from_csv, tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        from_csv(text)
    assert not (tmp_path / "out").exists()


def test_text_among_numbers_is_pointed_out(from_csv):
    with pytest.warns(UserWarning, match="lr has numbers, but '#DIV/0!' in row 3 is text"):
        from_csv(CLEAN.replace("0.001", "#DIV/0!"))


@pytest.mark.filterwarnings("ignore:param_")
def test_what_pandas_does_to_a_table_is_undone(from_csv):
    results = from_csv(
        "param_depth,param_share,params,loss,number\n"
        ",sqrt,\"{'depth': None, 'share': 'sqrt'}\",1\n2.0,0.5,{},2\n,1,{},3\n,,{},,3\n"
    )
    assert repr([each.config for each in results]) == repr(
        [{"depth": None, "share": "sqrt"}, {"depth": 2, "share": 0.5}, {"share": 1}, {}]
    )


def test_a_pruned_winner_is_pointed_out(from_csv):
    with pytest.warns(UserWarning, match="Trial 1 was stopped early, but has the best"):
        from_csv("params_x,loss,state\n1,5,COMPLETE\n2,3,PRUNED\n")


def test_columns_are_parameters_by_prefix_or_by_name(from_csv, tmp_path):
    (result,) = from_csv('id,config/opt/lr,config/note,loss,acc\n7,0.1,"a ""b"",\nc",2,0.9\n')
    assert result.config == {"opt": {"lr": 0.1}, "note": 'a "b",\nc'}
    assert (result.metrics["id"], result.metrics["acc"]) == (7, 0.9)
    shutil.rmtree(tmp_path / "out")
    assert from_csv(CLEAN, params=["act"])[0].config == {"act": "relu"}


BOWL = "x,kind,loss\n" + "".join(f"{x},{'ab'[x % 2]},{(x - 7.3) ** 2}\n" for x in range(0, 31, 3))


def bowl(config):
    return {"loss": (config["x"] - 7.3) ** 2}


def test_an_import_is_extended_through_each_door(from_csv, tmp_path, cli):
    from_csv(BOWL)
    for name in ("study", "command"):
        shutil.copytree(tmp_path / "out", tmp_path / name)
    space = {"x": tune.uniform(0, 30), "kind": tune.choice(["a", "b"])}
    with pytest.raises(ValueError, match="give param_space"):
        tune.Tuner.restore(str(tmp_path / "out"), bowl)
    results = tune.Tuner.restore(
        str(tmp_path / "out"), bowl, param_space=space, num_samples=15
    ).fit()
    assert len(results) == 15
    assert results.get_best_result().metrics["loss"] < 0.3
    assert len(tune.Tuner.restore(str(tmp_path / "out"), bowl, num_samples=16).fit()) == 16

    with tunewright.Study(space, path=tmp_path / "study") as study:
        study.optimize(bowl, 4)
    assert (len(study.trials), study.best.value < 0.3) == (15, True)

    program = cli.shell_script('echo "tunewright: {\\"loss\\": $((($1 - 7) * ($1 - 7)))}"')
    assert "give --samples" in cli("resume", "command", code=2).stderr
    cli("resume", "command", "--samples", 16, "--", program, "{x}")
    assert len(cli.json("trials", "command")) == 16
    assert cli.json("best", "command")["metrics"]["loss"] <= 1
