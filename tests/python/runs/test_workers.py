"""Trials of several workers on one machine."""

import os
import signal
import socket
import time

import pytest

import tunewright
from tunewright import tune


def add_ranks():
    """Every worker learns the sum of the ranks, through the rendezvous address."""
    context = tune.get_context()
    address = (os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"]))
    if context.get_world_rank() == 0:
        with socket.create_server(address) as server:
            peers = [server.accept()[0] for _ in range(context.get_world_size() - 1)]
            total = sum(peer.recv(1)[0] for peer in peers)
            for peer in peers:
                peer.send(bytes([total]))
            return total
    while (client := socket.socket()).connect_ex(address) != 0:
        time.sleep(0.01)
    client.send(bytes([context.get_world_rank()]))
    return client.recv(1)[0]


def test_workers_start_together_and_rank_0_reports(fit):
    def train(config):
        total = add_ranks()
        for _ in range(100):
            tune.report({"total": total, "rank": tune.get_context().get_world_rank()})

    tunewright.init(num_cpus=4)
    results = fit(tune.with_workers(train, 3), num_samples=3, stop={"training_iteration": 2})
    for result in results:
        assert result.metrics_dataframe[["total", "rank"]].values.tolist() == [[3, 0]] * 2


def test_one_death_restarts_the_group_from_its_checkpoint(fit):
    def train(config):
        checkpoint = tune.get_checkpoint()
        for step in range(checkpoint.to_dict()["step"] + 1 if checkpoint else 0, 4):
            if step == 2 and not checkpoint:
                if tune.get_context().get_world_rank() == 1:
                    os.kill(os.getpid(), signal.SIGKILL)
                signal.pause()
            tune.report({"step": step}, checkpoint=tune.Checkpoint.from_dict({"step": step}))

    (result,) = fit(tune.with_workers(train, 2), failure_config=tune.FailureConfig(1))
    assert list(result.metrics_dataframe["step"]) == [0, 1, 2, 3]
    assert "rank 1" in (result.log_dir / "error.txt").read_text()
    assert not list(result.log_dir.glob("rank_1/.staging*"))


def test_a_group_that_can_never_fit_is_refused(fit):
    with pytest.raises(ValueError, match="never fit"):
        fit(tune.with_workers(lambda config: 1, 3))
    with pytest.raises(ValueError, match="num_workers"):
        tune.with_workers(lambda config: 1, 0)


def test_a_worker_has_its_own_gpu_however_it_names_it(fit, monkeypatch, capfd):
    def on_device(index_of, gpus=1):
        def train(config):
            visible, index = os.environ["CUDA_VISIBLE_DEVICES"].split(","), index_of()
            if index >= len(visible):
                raise RuntimeError("CUDA error: invalid device ordinal")
            assert int(visible[index]) in tunewright.get_gpu_ids()
            add_ranks()
            tune.report({"visible": len(visible)})

        trainable = tune.with_workers(tune.with_resources(train, {"gpu": gpus}), 2)
        return [each.error or each.metrics["visible"] for each in fit(trainable, num_samples=3)]

    def local_rank():
        return int(os.environ["LOCAL_RANK"])

    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,6,7,9")
    assert on_device(lambda: 0) == [1] * 3
    assert on_device(local_rank) == [2] * 3
    assert capfd.readouterr().err.count("by its local rank") == 1
    assert all("ordinal" in str(error) for error in on_device(lambda: 2))
    on_device(local_rank, gpus=0.5)
    assert "cannot name it by LOCAL_RANK" in capfd.readouterr().err
    monkeypatch.setenv("TUNEWRIGHT_WORKER_GPUS", "own")
    assert all("ordinal" in str(error) for error in on_device(local_rank))
    monkeypatch.setenv("TUNEWRIGHT_WORKER_GPUS", "all")
    capfd.readouterr()
    assert on_device(local_rank) == [2] * 3
    assert on_device(local_rank, gpus=2) == [4] * 3
    assert "by its local rank" not in capfd.readouterr().err
