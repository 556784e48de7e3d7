"""Lightning and Transformers inside a `TorchTrainer`."""

import json
import os
from pathlib import Path

import torch
from tunewright.train.huggingface.transformers import RayTrainReportCallback, prepare_trainer
from tunewright.train.torch import TorchTrainer

import tunewright
from tunewright import train

SCRIPTS = Path(__file__).parent / "scripts"


def test_the_lightning_guide_with_two_workers(script):
    script(SCRIPTS / "lightning_guide.py", flags=["-m", "tunewright"])
    # A worker has 4 of the 8 batches, and ASHA stops the trial that learns nothing.
    assert json.loads((script.folder / "summary.json").read_text()) == [
        {"steps": [16, 4], "kept": 2, "lr": 2.0},
        {"steps": [16], "kept": 0, "lr": 2.0},
    ]


def test_transformers_trains_on_two_workers_and_saves_the_state_of_both():
    def fine_tune():
        from transformers import Trainer, TrainingArguments

        class Line(torch.nn.Linear):
            def forward(self, x, labels):
                return {"loss": torch.nn.functional.mse_loss(super().forward(x), labels)}

        rows = [{"x": x, "labels": 2 * x} for x in torch.linspace(-1, 1, 32)[:, None]]
        arguments = TrainingArguments(
            "out",
            learning_rate=0.3,
            num_train_epochs=2,
            per_device_train_batch_size=2,
            eval_strategy="epoch",
            save_strategy="epoch",
            report_to=[],
        )
        trainer = Trainer(Line(1, 1), arguments, train_dataset=rows, eval_dataset=rows)
        trainer.add_callback(RayTrainReportCallback())
        prepare_trainer(trainer).train()

    tunewright.init(num_cpus=2)
    result = TorchTrainer(fine_tune, scaling_config=train.ScalingConfig(num_workers=2)).fit()
    assert [metrics["step"] for _, metrics in result.best_checkpoints] == [8, 16]
    assert result.metrics["eval_loss"] < 0.2
    saved = os.listdir(os.path.join(result.checkpoint.path, "checkpoint"))
    assert {"model.safetensors", "rng_state_0.pth", "rng_state_1.pth"} <= set(saved)
