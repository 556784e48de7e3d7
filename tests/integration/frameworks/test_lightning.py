"""Lightning's callbacks in real trials, under both of its package names."""

import importlib

import pytest
import torch

from tunewright import tune
from tunewright.integration.lightning import TuneReportCallback, TuneReportCheckpointCallback

PACKAGES = ["lightning.pytorch", "pytorch_lightning"]
EPOCHS = 3
# Imported at the top, so that the fork server imports them once for all trials.
LOADED = {name: importlib.import_module(name) for name in PACKAGES}


def train(config):
    lightning = LOADED[config["package"]]

    class Line(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(1, 1)

        def training_step(self, batch, index):
            return (self.layer(batch) - 2 * batch).square().mean()

        def validation_step(self, batch, index):
            self.log("val_loss", self.training_step(batch, index))
            self.log("epoch_seen", float(self.current_epoch))

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), lr=0.1)

    class Mixed(TuneReportCallback, lightning.Callback):
        """The workaround with which scripts adapt Ray's callback to the other package."""

    callback = {
        "saving": lambda: TuneReportCheckpointCallback({"loss": "val_loss", "gone": "absent"}),
        "old": lambda: TuneReportCheckpointCallback(["val_loss"], "old.ckpt", "train_end"),
        "plain": lambda: Mixed(on=["validation_end", "train_end"]),
        "resumed": lambda: TuneReportCheckpointCallback(["epoch_seen"]),
    }[config["case"]]()
    assert isinstance(callback, lightning.Callback)
    checkpoint = tune.get_checkpoint()
    is_failing = config["case"] == "resumed" and checkpoint is None
    data = torch.utils.data.DataLoader(torch.linspace(-1, 1, 8).unsqueeze(1), batch_size=4)
    trainer = lightning.Trainer(
        max_epochs=1 if is_failing else EPOCHS,
        callbacks=[callback],
        accelerator="cpu",
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    trainer.fit(Line(), data, data, ckpt_path=checkpoint and f"{checkpoint.path}/checkpoint")
    assert not is_failing


def test_reports_and_checkpoints(fit):
    space = {
        "package": tune.grid_search(PACKAGES),
        "case": tune.grid_search(["saving", "old", "plain", "resumed"]),
    }
    results = fit(train, space, failure_config=tune.FailureConfig(max_failures=1))
    assert not results.errors
    by_case = {(each.config["package"], each.config["case"]): each for each in results}
    for package in PACKAGES:
        saving = by_case[package, "saving"]
        losses = list(saving.metrics_dataframe["loss"])
        assert len(losses) == EPOCHS  # and none from the sanity check
        assert losses == sorted(losses, reverse=True)
        assert "gone" not in saving.metrics
        assert torch.load(f"{saving.checkpoint.path}/checkpoint")["epoch"] == EPOCHS - 1

        old = by_case[package, "old"]
        assert old.metrics["training_iteration"] == 1
        assert "layer.weight" in torch.load(f"{old.checkpoint.path}/old.ckpt")["state_dict"]

        plain = by_case[package, "plain"]
        assert plain.metrics["training_iteration"] == EPOCHS + 1
        assert type(plain.metrics["val_loss"]) is float
        assert plain.checkpoint is None

        epochs = list(by_case[package, "resumed"].metrics_dataframe["epoch_seen"])
        assert sorted(set(epochs)) == [0, 1, 2]


def test_an_unknown_hook_is_refused():
    with pytest.raises(ValueError, match=r"on='on_validation_end'.*validation_end"):
        TuneReportCallback(on="on_validation_end")
