"""One short epoch under Lightning's `Trainer`, seeded as its users do."""

import lightning
import torch


class Regressor(lightning.LightningModule):
    def __init__(self, rate):
        super().__init__()
        self.save_hyperparameters()
        self.layer = torch.nn.Linear(8, 1)

    def training_step(self, batch):
        loss = self.layer(batch).square().mean()
        self.log("loss", loss)
        return loss

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=self.hparams.rate)


def train(config):
    lightning.seed_everything(int(config["rate"] * 1e6))
    trainer = lightning.Trainer(max_epochs=1, enable_progress_bar=False)
    loader = torch.utils.data.DataLoader(torch.randn(64, 8), batch_size=16)
    trainer.fit(Regressor(config["rate"]), loader)
    return trainer.callback_metrics["loss"].item()
