"""scvi-tools' `run_autotune` on made-up cells. Arguments name the uses."""

import os
import sys

# One of its imports would spend a minute compiling code that this search never calls.
os.environ["NUMBA_DISABLE_JIT"] = "1"

import scvi
from ray import tune
from scvi import autotune


def search():
    cells = scvi.data.synthetic_iid(batch_size=32, n_genes=20)
    scvi.model.SCVI.setup_anndata(cells)
    space = {
        "model_params": {"n_hidden": tune.choice([8, 16])},
        "train_params": {"max_epochs": 2, "plan_kwargs": {"lr": tune.loguniform(1e-4, 1e-2)}},
    }
    results = autotune.run_autotune(
        scvi.model.SCVI,
        cells,
        metrics="validation_loss",
        mode="min",
        search_space=space,
        num_samples=3,
        seed=0,
        resources={"cpu": 1},
        logging_dir=os.path.abspath("autotune"),
        save_checkpoints=True,
    ).result_grid
    assert (len(results), results.errors) == (3, [])
    best = results.get_best_result("validation_loss", "min")
    assert best.metrics["validation_loss"] == results.get_dataframe()["validation_loss"].min()
    assert os.listdir(best.checkpoint.path)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        globals()[name]()
