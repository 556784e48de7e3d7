"""`TorchTrainer` alone, as a trainable and inside a trial, with real process groups."""

import itertools
import os
import tempfile
import time
from pathlib import Path

import pytest
import torch
from torch.utils.data import DataLoader, TensorDataset
from tunewright.train import RunConfig, ScalingConfig
from tunewright.train.collective import broadcast_from_rank_zero
from tunewright.train.torch import TorchTrainer, prepare_data_loader, prepare_model
from tunewright.tune.integration.ray_train import TuneReportCallback

import tunewright
from tunewright import train, tune

TWO = ScalingConfig(num_workers=2)


@pytest.fixture
def stored(tmp_path):
    """Makes a quiet `RunConfig`."""
    return lambda **options: RunConfig("training", tmp_path / "trainers", verbose=0, **options)


class Recorder(train.UserCallback):
    def __init__(self):
        self.reports, self.failures = [], []

    def after_report(self, run_context, metrics, checkpoint):
        self.reports.append((metrics, checkpoint and sorted(os.listdir(checkpoint.path))))

    def after_exception(self, run_context, worker_exceptions):
        self.failures.append(worker_exceptions)


def test_workers_train_one_model_and_all_their_files_are_kept(stored):
    def regress(config):
        rank = train.get_context().get_world_rank()
        x = torch.linspace(-1, 1, 16)[:, None]
        loader = prepare_data_loader(DataLoader(TensorDataset(x, 3 * x), 4, shuffle=True))
        model = prepare_model(torch.nn.Linear(1, 1))
        optimizer = torch.optim.SGD(model.parameters(), lr=config["lr"])
        seen = set()
        for inputs, targets in (batch for _ in range(30) for batch in loader):
            optimizer.zero_grad()
            torch.nn.functional.mse_loss(model(inputs), targets).backward()
            optimizer.step()
            seen.update(inputs.flatten().tolist())
        train.report({"rank": rank, "seen": sorted(seen), "folder": os.getcwd()})
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "both").write_text(str(rank))
            Path(folder, f"shard_{rank}").mkdir()
            Path(folder, f"shard_{rank}/data").write_bytes(bytes([rank]) * 40_000_000)
            metrics = {"weight": model.module.weight[0, 0].detach(), "mode": os.environ["MODE"]}
            train.report(metrics, train.Checkpoint(folder), checkpoint_dir_name="last")
        return broadcast_from_rank_zero(train.get_context().get_metadata()), rank

    tunewright.init(num_cpus=2)
    recorder = Recorder()
    result = TorchTrainer(
        regress,
        train_loop_config={"lr": 0.3},
        scaling_config=TWO,
        run_config=stored(callbacks=[recorder], worker_runtime_env={"env_vars": {"MODE": "a"}}),
        metadata={"unit": "m"},
    ).fit()

    ((first, second), no_files), (last, files) = recorder.reports
    assert (first["rank"], second["rank"], no_files) == (0, 1, None)
    assert len(first["seen"]) == 8
    assert len({*first["seen"], *second["seen"]}) == 16
    assert first["folder"] == second["folder"] == result.path
    assert last == [{"weight": result.metrics["weight"], "mode": "a"}] * 2
    assert result.metrics["weight"] == pytest.approx(3, abs=0.01)
    assert not [key for key in result.metrics if key.startswith(("_", "checkpoint_upload"))]
    assert files == [".metadata.json", "both", "shard_0", "shard_1"]
    saved = Path(result.checkpoint.path)
    assert (saved.name, (saved / "both").read_text()) == ("last", "0")
    assert (saved / "shard_1/data").read_bytes() == b"\1" * 40_000_000
    assert result.checkpoint.get_metadata() == {"unit": "m"}
    assert result.return_value == ({"unit": "m"}, 0)


def test_a_failed_training_is_retried_and_a_named_one_goes_on(stored, capfd):
    def count(config):
        saved = train.get_checkpoint()
        for step in range(saved.to_dict()["step"] + 1 if saved else 0, 3):
            if step == config["fails_at"] and train.get_context().get_world_rank() == 1:
                raise KeyError("no such batch")
            train.report({"step": step}, checkpoint=train.Checkpoint.from_dict({"step": step}))

    def fit(fails_at):
        config = stored(callbacks=[recorder], failure_config=train.FailureConfig(max_failures=1))
        return TorchTrainer(
            count, train_loop_config={"fails_at": fails_at}, scaling_config=TWO, run_config=config
        ).fit()

    tunewright.init(num_cpus=2)
    recorder = Recorder()
    with pytest.raises(train.TrainingFailedError, match="no such batch") as raised:
        fit(fails_at=2)
    assert isinstance(raised.value.worker_failures[1], KeyError)
    assert [list(failures) for failures in recorder.failures] == [[1], [1]]
    finished = fit(fails_at=None)
    again = fit(fails_at=None)
    assert [metrics[0]["step"] for metrics, _ in recorder.reports] == [0, 1, 2]
    assert (again.metrics["step"], again.checkpoint) == (2, finished.checkpoint)
    assert "a separate one" not in "".join(capfd.readouterr())


def test_a_search_replaces_the_trainers_arguments(stored):
    def describe(config, share):
        total = torch.tensor(share)
        torch.distributed.all_reduce(total)
        if train.get_context().get_world_rank() == 0 or not config["is_rank_0_alone"]:
            for _ in itertools.count():
                train.report({"workers": total.item(), "optimizer": config["optimizer"]})

    tunewright.init(num_cpus=2)
    trainer = TorchTrainer(
        tune.with_parameters(describe, share=1),
        train_loop_config={"optimizer": {"lr": 1, "decay": 2}},
        run_config=stored(stop={"training_iteration": 2}),
    )
    space = {
        "train_loop_config": {
            "optimizer": {"lr": 5},
            "is_rank_0_alone": tune.grid_search([False, True]),
        },
        "scaling_config": ScalingConfig(num_workers=tune.grid_search([1, 2])),
    }
    results = tune.Tuner(trainer, param_space=space).fit()
    finished = [result.metrics for result in results if not result.error]
    assert sorted(metrics["workers"] for metrics in finished) == [1, 1, 2]
    assert all(metrics["optimizer"] == {"lr": 5, "decay": 2} for metrics in finished)
    assert "report on each of them" in str(*results.errors)
    assert len(tune.Tuner.restore(results.experiment_path, trainer, param_space=space).fit()) == 4


def test_trainers_inside_trials_share_the_machines_gpus(fit, stored, monkeypatch):
    def work():
        torch.distributed.barrier()
        start = time.time()
        time.sleep(1)
        metrics = {
            "span": [start, time.time()],
            "own": tunewright.get_gpu_ids(),
            "visible": os.environ["CUDA_VISIBLE_DEVICES"],
            "threads": torch.get_num_threads(),
        }
        train.report(
            metrics, checkpoint=train.Checkpoint.from_dict({"new": train.get_checkpoint()})
        )

    def trial(config):
        result = TorchTrainer(
            work,
            torch_config=train.torch.TorchConfig(backend="gloo"),
            scaling_config=ScalingConfig(
                num_workers=config["workers"], use_gpu=True, resources_per_worker={"CPU": 2}
            ),
            run_config=run_config,
        ).fit()
        tune.report(metrics=result.metrics, checkpoint=result.checkpoint)
        tune.report(result.metrics)

    run_config = stored()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,6,7")
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    tunewright.init(num_cpus=8, num_gpus=3)
    *results, too_large = fit(trial, {"workers": tune.grid_search([2, 2, 4])})
    first, second = sorted((result.metrics for result in results), key=lambda each: each["span"])
    assert first["span"][1] < second["span"][0]
    for result in results:
        metrics = result.metrics
        assert len(set(metrics["visible"].split(",")) & {"4", "6", "7"}) == 2
        assert metrics["visible"].startswith(str(*metrics["own"]))
        assert (metrics["threads"], metrics["training_iteration"]) == (2, 2)
        assert result.checkpoint.to_dict() == {"new": None}
    assert "can never" in str(too_large.error)


def test_a_trial_that_is_stopped_ends_its_trainer(fit, stored):
    def endless():
        for step in itertools.count():
            checkpoint = train.Checkpoint.from_dict({"step": step})
            train.report({"step": step, "worker": os.getpid()}, checkpoint=checkpoint)

    def trial(config):
        run_config.callbacks = [TuneReportCallback()]
        TorchTrainer(endless, scaling_config=TWO, run_config=run_config).fit()

    run_config = stored()
    (result,) = fit(trial, stop={"step": 2})
    assert (result.error, result.metrics["training_iteration"]) == (None, 3)
    assert train.Checkpoint(result.metrics["checkpoint_path"]).to_dict() == {"step": 2}
    assert not os.path.exists(f"/proc/{result.metrics['worker']}")
