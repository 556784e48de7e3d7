"""Ray's guide to tuning Lightning, in both of its forms, with two workers."""

import os
import sys

import lightning.pytorch as pl
import ray.train
import torch
from ray import tune
from ray.train import lightning as ray_lightning
from ray.train.torch import TorchTrainer
from ray.tune.integration.ray_train import TuneReportCallback
from ray.tune.schedulers import ASHAScheduler
from torch.utils.data import DataLoader, TensorDataset

SCALING = ray.train.ScalingConfig(num_workers=2, resources_per_worker={"CPU": 1})


class Classifier(pl.LightningModule):
    def __init__(self, lr):
        super().__init__()
        self.save_hyperparameters()
        torch.manual_seed(0)
        self.layer = torch.nn.Linear(2, 2)

    def training_step(self, batch, index):
        return torch.nn.functional.cross_entropy(self.layer(batch[0]), batch[1])

    def validation_step(self, batch, index):
        self.log("val/loss", self.training_step(batch, index), sync_dist=True)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=self.hparams.lr)


def train_per_worker(config):
    points = torch.randn(64, 2, generator=torch.Generator().manual_seed(1))
    loader = DataLoader(TensorDataset(points, points.argmax(1)), batch_size=8)
    trainer = pl.Trainer(
        max_epochs=4,
        devices="auto",
        accelerator="auto",
        strategy=ray_lightning.RayDDPStrategy(),
        plugins=[ray_lightning.RayLightningEnvironment()],
        callbacks=[ray_lightning.RayTrainReportCallback()],
        enable_progress_bar=False,
    )
    ray_lightning.prepare_trainer(trainer).fit(Classifier(config["lr"]), loader, loader)


def drive(config):
    name = f"training-{tune.get_context().get_trial_id()}"
    TorchTrainer(
        train_per_worker,
        train_loop_config=config["train_loop_config"],
        scaling_config=SCALING,
        run_config=ray.train.RunConfig(name=name, callbacks=[TuneReportCallback()]),
    ).fit()


def tune_rates(trainable):
    # On Ray, a trial that calls a trainer reserves a CPU beside those of the workers.
    ray.init(num_cpus=3, ignore_reinit_error=True)
    results = tune.Tuner(
        trainable,
        param_space={"train_loop_config": {"lr": tune.grid_search([2.0, 0.0])}},
        tune_config=tune.TuneConfig(
            metric="val/loss",
            mode="min",
            scheduler=ASHAScheduler(max_t=9, reduction_factor=2),
            max_concurrent_trials=1,
        ),
    ).fit()
    assert not results.errors, results.errors
    # A worker has 4 of the 8 batches, and ASHA stops the trial that learns nothing.
    assert [result.metrics["step"] for result in results] == [16, 4]
    return results.get_best_result()


def rate_in(folder):
    return Classifier.load_from_checkpoint(os.path.join(folder, "checkpoint.ckpt")).hparams.lr


def search():
    assert rate_in(tune_rates(drive).metrics["checkpoint_path"]) == 2


def trainer_as_trainable():
    keep = ray.train.RunConfig(checkpoint_config=ray.train.CheckpointConfig(num_to_keep=2))
    best = tune_rates(TorchTrainer(train_per_worker, scaling_config=SCALING, run_config=keep))
    assert (rate_in(best.checkpoint.path), len(best.best_checkpoints)) == (2, 2)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        globals()[name]()
