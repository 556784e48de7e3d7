"""`chemprop hpopt` calls a `TorchTrainer` inside each trial. Ray itself is not installed."""

import csv

import pytest
import torch

OPTIONS = (
    "hpopt --data-path alkanes.csv --task-type regression --epochs 3 --warmup-epochs 1 "
    "--message-hidden-dim 8 --ffn-hidden-dim 8 --search-parameter-keywords depth max_lr "
    "--raytune-num-samples 2 --raytune-num-cpus 2 --hpopt-save-dir search"
)


@pytest.mark.parametrize("workers", [1, 2])
def test_hpopt_saves_the_best_model(script, workers):
    rows = [f"{'C' * length}{end},{length}" for length in range(1, 21) for end in ("", "F")]
    script.write("alkanes.csv", "\n".join(["smiles,length", *rows]))
    source = "from chemprop.cli.main import main; main()"
    script(source, *OPTIONS.split(), "--raytune-num-workers", workers, flags=("-m", "tunewright"))
    with (script.folder / "search/all_progress.csv").open() as file:
        trials = list(csv.DictReader(file))
    assert [trial["epoch"] for trial in trials] == ["2", "2"]
    best = min(trials, key=lambda trial: float(trial["val_loss"]))
    saved = torch.load(script.folder / "search/best_checkpoint.ckpt", weights_only=False)
    assert saved["hyper_parameters"]["max_lr"] == pytest.approx(float(best["config/max_lr"]))
    assert len(list(script.folder.glob("search/ray_results/*/*/rank_1"))) == 2 * (workers - 1)
