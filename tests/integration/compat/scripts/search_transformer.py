"""Tunes a tiny BERT with Hugging Face's own search, which imports `ray` inside."""

import json
import sys

import torch
from ray import tune
from ray.tune.schedulers import ASHAScheduler
from transformers import BertConfig, BertForSequenceClassification, Trainer, TrainingArguments

FOLDER = sys.argv[1]
# The label is the second token.
EXAMPLES = [{"input_ids": torch.tensor([2, i % 2, 3 + i % 5]), "labels": i % 2} for i in range(32)]


def build_model():
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    return BertForSequenceClassification(
        BertConfig(vocab_size=8, num_hidden_layers=1, max_position_embeddings=4, **sizes)
    )


trainer = Trainer(
    model_init=build_model,
    args=TrainingArguments(
        f"{FOLDER}/trainer",
        eval_strategy="epoch",
        save_strategy="epoch",
        num_train_epochs=8,
        report_to=[],
        disable_tqdm=True,
        use_cpu=True,
    ),
    train_dataset=EXAMPLES,
    eval_dataset=EXAMPLES,
)
best = trainer.hyperparameter_search(
    backend="ray",
    hp_space=lambda _: {"learning_rate": tune.grid_search([2e-2, 1e-7])},
    n_trials=1,
    direction="minimize",
    scheduler=ASHAScheduler(metric="objective", mode="min", grace_period=4, reduction_factor=2),
    max_concurrent_trials=1,
    storage_path=FOLDER,
)
analysis = best.run_summary
summary = {
    "tuner": type(analysis).__module__,
    "best": best.hyperparameters,
    "objective": best.objective,
    "epochs": [trial.last_result["training_iteration"] for trial in analysis.trials],
    "checkpoint": analysis.trials[0].checkpoint,
}
with open(f"{FOLDER}/summary.json", "w") as file:
    json.dump(summary, file)
