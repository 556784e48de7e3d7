"""Transformers on two workers: first on a list of rows, and then on a data set of Ray Data."""

import json
import os

import ray
import torch
from ray import train
from ray.train.huggingface.transformers import RayTrainReportCallback, prepare_trainer
from ray.train.torch import TorchTrainer
from transformers import Trainer, TrainingArguments

ROWS = [{"x": x, "labels": 2 * x} for x in torch.linspace(-1, 1, 32)[:, None].numpy()]


class Line(torch.nn.Linear):
    def forward(self, x, labels):
        return {"loss": torch.nn.functional.mse_loss(super().forward(x), labels)}


def fit(rows, held_out, **options):
    arguments = TrainingArguments(
        "out", learning_rate=0.5, eval_strategy="epoch", save_strategy="epoch", **options
    )
    torch.manual_seed(0)
    trainer = Trainer(Line(1, 1), arguments, train_dataset=rows, eval_dataset=held_out)
    trainer.add_callback(RayTrainReportCallback())
    prepare_trainer(trainer).train()


def fine_tune():
    fit(ROWS, ROWS, num_train_epochs=2, per_device_train_batch_size=2)
    shards = [train.get_dataset_shard(name) for name in ("train", "valid")]
    fit(*(shard.iter_torch_batches(batch_size=1) for shard in shards), max_steps=16)
    return [len(list(shard.iter_rows())) for shard in shards]


ray.init(num_cpus=2)
result = TorchTrainer(
    fine_tune,
    scaling_config=train.ScalingConfig(num_workers=2),
    datasets={
        "train": ray.data.from_items(ROWS),
        "valid": ray.data.from_items(ROWS[::8]),
    },
    dataset_config=train.DataConfig(datasets_to_split=["train"]),
).fit()
summary = {
    "steps": [metrics["step"] for _, metrics in result.best_checkpoints],
    "losses": [metrics["eval_loss"] for _, metrics in result.best_checkpoints[1:]],
    "rows": result.return_value,
    "files": os.listdir(os.path.join(result.checkpoint.path, "checkpoint")),
}
with open("summary.json", "w") as file:
    json.dump(summary, file)
