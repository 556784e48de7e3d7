"""`chemprop hpopt`, which calls a `TorchTrainer` inside each trial."""

import csv
import math
import sys
from pathlib import Path

import torch
from chemprop.cli.main import main

# On Ray, the trials and their workers reserve CPUs side by side.
COMMAND = (
    "chemprop hpopt --data-path alkanes.csv --task-type regression --epochs 3 --warmup-epochs 1 "
    "--message-hidden-dim 8 --ffn-hidden-dim 8 --search-parameter-keywords depth max_lr "
    "--raytune-num-samples 2 --raytune-num-cpus 4 --hpopt-save-dir search --raytune-num-workers"
)


def search(workers=1):
    rows = [f"{'C' * length}{end},{length}" for length in range(1, 21) for end in ("", "F")]
    Path("alkanes.csv").write_text("\n".join(["smiles,length", *rows]))
    sys.argv[:] = [*COMMAND.split(), str(workers)]
    main()
    with open("search/all_progress.csv") as file:
        trials = list(csv.DictReader(file))
    assert [trial["epoch"] for trial in trials] == ["2", "2"]
    best = min(trials, key=lambda trial: float(trial["val_loss"]))
    saved = torch.load("search/best_checkpoint.ckpt", weights_only=False)
    assert math.isclose(saved["hyper_parameters"]["max_lr"], float(best["config/max_lr"]))


def two_workers():
    search(workers=2)
    assert len(list(Path("search").glob("ray_results/*/*/rank_1"))) == 2


if __name__ == "__main__":
    globals()[sys.argv[1]]()
