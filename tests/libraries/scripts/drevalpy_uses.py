"""DrEvalPy's parallel tuning, on made-up responses to drugs. Arguments name the uses."""

import os
import sys

import numpy as np
from drevalpy.datasets.dataset import DrugResponseDataset, FeatureDataset
from drevalpy.experiment import hpam_tune, hpam_tune_raytune
from drevalpy.models import MODEL_FACTORY

CELLS = {f"cell{n}": row for n, row in enumerate(np.random.default_rng(0).normal(size=(40, 3)))}


class Model(MODEL_FACTORY["ElasticNet"]):
    """The library's model, with features that need no download."""

    def load_cell_line_features(self, data_path, dataset_name):
        return FeatureDataset({name: {"gene_expression": row} for name, row in CELLS.items()})

    def load_drug_features(self, data_path, dataset_name):
        return FeatureDataset({"drug": {"fingerprints": np.ones(2)}})


def responses_of(names):
    values = np.array([CELLS[name].sum() for name in names])
    drugs = np.array(["drug"] * len(names))
    return DrugResponseDataset(values, np.array(names), drugs, dataset_name="made_up")


def search():
    problem = {
        "model": Model(),
        "train_dataset": responses_of(list(CELLS)[:30]),
        "validation_dataset": responses_of(list(CELLS)[30:]),
        "early_stopping_dataset": None,
        "hpam_set": [{"alpha": alpha, "l1_ratio": 0.5} for alpha in (10, 1, 0.001, 0.3)],
    }
    best = hpam_tune_raytune(**problem, ray_path=os.path.abspath("tuning"))
    assert best == hpam_tune(**problem) == {"alpha": 0.001, "l1_ratio": 0.5}


if __name__ == "__main__":
    for name in sys.argv[1:]:
        globals()[name]()
