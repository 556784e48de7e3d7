"""Two steps of a tiny BERT under Transformers' `Trainer`. The library loads its classes lazily."""

import torch
import transformers


def train(config):
    shape = transformers.BertConfig(
        vocab_size=64,
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=32,
    )
    model = transformers.AutoModelForSequenceClassification.from_config(shape)
    arguments = transformers.TrainingArguments(
        "trainer",
        learning_rate=config["rate"],
        max_steps=2,
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
        use_cpu=True,
    )
    examples = [{"input_ids": torch.randint(64, (8,)), "labels": row % 2} for row in range(16)]
    return transformers.Trainer(model, arguments, train_dataset=examples).train().training_loss
