"""Trials that use PyTorch. One script makes all the runs, since importing it takes seconds."""

import json

import pytest

from scripting import Scripts

TRAINABLES = """
    import multiprocessing
    import os
    import signal
    import torch
    from tunewright import tune

    torch.cuda.is_available()
    DEVICES_ON_IMPORT = os.environ["CUDA_VISIBLE_DEVICES"]
    loaders = []

    class Pids(torch.utils.data.Dataset):
        def __len__(self):
            return 4

        def __getitem__(self, index):
            return os.getpid()

    def load(config):
        heard = []
        signal.signal(signal.SIGUSR2, lambda number, frame: heard.append(number))
        loaders.append(torch.utils.data.DataLoader(Pids(), num_workers=2, persistent_workers=True))
        epochs = [sorted({int(batch) for batch in loaders[0]}) for _ in range(2)]
        pools = []
        for method in ("fork", "spawn"):
            with multiprocessing.get_context(method).Pool(1) as pool:
                pools.append(pool.map(abs, [-1, -2]))
        signal.raise_signal(signal.SIGUSR2)
        return {"epochs": epochs, "pools": pools, "heard": len(heard)}

    def draw(config):
        return {"draw": torch.rand(1).item()}

    def look(config):
        devices = [DEVICES_ON_IMPORT, os.environ["CUDA_VISIBLE_DEVICES"]]
        return {"threads": torch.get_num_threads(), "devices": devices}

    def report_tensors(config):
        weights = torch.tensor([1.0, 2.0], requires_grad=True)
        try:
            tune.report({"loss": weights})
        except (TypeError, ValueError) as error:
            refusal = str(error)
        half = torch.tensor(0.5, dtype=torch.bfloat16)
        tensors = {"loss": weights.sum(), "weights": weights, "in": {"half": half}}
        tune.report({**tensors, "no": refusal})
        weights.data.zero_()

    def train(config):
        return globals()[config["task"]](config)
"""

SEARCH = """
    import json
    import os
    import psutil
    import trainables
    import tunewright
    from tunewright import tune

    class Leftovers(tune.Callback):
        def on_trial_complete(self, trial, **info):
            alive.extend(filter(psutil.pid_exists, trial.last_result.get("epochs", [[]])[0]))

    def request(config):
        return {"cpu": config["cpus"], "gpu": config["cpus"] // 4}

    alive = []
    tasks = ["load", "report_tensors", "look"] + ["draw"] * 8
    points = [{"task": task, "cpus": 1} for task in tasks] + [{"task": "look", "cpus": 4}]
    tunewright.init(num_cpus=4)
    results = tune.Tuner(
        tune.with_resources(trainables.train, request),
        tune_config=tune.TuneConfig(
            metric="loss",
            mode="min",
            search_alg=tune.search.BasicVariantGenerator(points_to_evaluate=points),
            num_samples=len(points),
            stop_grace_s=600,  # a trial that had to be killed would outlast the test
        ),
        param_space={"task": tune.choice(["draw"]), "cpus": tune.choice([1])},
        run_config=tune.RunConfig(name="run", verbose=0, callbacks=[Leftovers()]),
    ).fit()
    assert not results.errors, results.errors
    print(json.dumps({"alive": alive, "results": [result.metrics for result in results]}))
"""


@pytest.fixture(scope="module")
def scripts(tmp_path_factory):
    scripts = Scripts(tmp_path_factory.mktemp("torch"))
    yield scripts
    scripts.close()


@pytest.fixture(scope="module")
def outcome(scripts):
    scripts.write("trainables.py", TRAINABLES)
    variables = {
        "CUDA_VISIBLE_DEVICES": "5",
        "OMP_NUM_THREADS": "",
        "MKL_DYNAMIC": "false",  # or MKL, which PyTorch asks, takes no more threads than cores
        "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
    }
    return json.loads(scripts(SEARCH, env=variables).stdout.splitlines()[-1])


def results_of(outcome, task):
    return [result for result in outcome["results"] if result["config"]["task"] == task]


def test_p22_the_device_is_set_before_torch_is_imported(outcome):
    assert [result["devices"] for result in results_of(outcome, "look")] == [["", ""], ["5", "5"]]


def test_p23_loader_workers_run_and_are_gone_when_the_trial_ends(outcome, scripts):
    (result,) = results_of(outcome, "load")
    first, second = result["epochs"]
    assert first == second
    assert len({*first, result["pid"]}) == 3
    assert result["pools"] == [[1, 2], [1, 2]]
    assert result["heard"] == 1
    assert outcome["alive"] == []
    assert not scripts.survivors()


def test_p24_each_trial_draws_its_own_numbers(outcome):
    assert len({result["draw"] for result in results_of(outcome, "draw")}) == 8


def test_p33_torch_reports_the_trials_threads(outcome):
    assert [result["threads"] for result in results_of(outcome, "look")] == [1, 4]


def test_p37_tensors_become_numbers_that_load_without_torch(outcome, scripts):
    assert "loss" in results_of(outcome, "report_tensors")[0]["no"]
    done = scripts(
        """
        import sys
        sys.modules["torch"] = None
        from tunewright import tune

        result = tune.ExperimentAnalysis("run").trials[1].last_result
        print([result["loss"], result["weights"], result["in"]])
        """
    )
    assert done.stdout == "[3.0, [1.0, 2.0], {'half': 0.5}]\n"
