"""Importing an integration needs no library, and what is not wrapped says what to use."""

import importlib

import pytest

from tunewright import tune
from tunewright.tune import search

LIBRARIES = (
    "ax hyperopt keras lightgbm lightning mlflow mxnet nevergrad optuna pytorch_lightning wandb "
    "xgboost"
)


def test_no_library_is_needed_until_it_is_used(script):
    script(f"""
        import sys
        sys.modules.update(dict.fromkeys({LIBRARIES.split()!r}))
        import pytest
        from tunewright import tune
        from tunewright.air.integrations.keras import ReportCheckpointCallback
        from tunewright.air.integrations.mlflow import MLflowLoggerCallback, setup_mlflow
        from tunewright.air.integrations.wandb import WandbLoggerCallback, setup_wandb
        from tunewright.tune.integration.keras import TuneReportCheckpointCallback
        from tunewright.tune.integration.lightgbm import TuneReportCallback
        from tunewright.tune.integration.mlflow import MLflowLogger, mlflow_mixin
        from tunewright.tune.integration.mxnet import TuneCheckpointCallback
        from tunewright.tune.integration.pytorch_lightning import TuneReportCallback
        from tunewright.tune.integration.wandb import WandbLogger, WandbTrainableMixin
        from tunewright.tune.integration.xgboost import TuneReportCallback
        from tunewright.tune.search.hyperopt import HyperOptSearch
        from tunewright.tune.suggest.optuna import OptunaSearch

        with pytest.raises(ImportError, match="pip install optuna"):
            tune.create_searcher("optuna")
        with pytest.raises(ImportError, match="pip install hyperopt"):
            HyperOptSearch()
        with pytest.raises(ImportError, match="pip install 'ax-platform"):
            tune.create_searcher("ax")
        with pytest.raises(ImportError, match="pip install nevergrad"):
            tune.create_searcher("nevergrad")
        with pytest.raises(ImportError, match="pip install wandb"):
            tune.run(print, callbacks=[WandbLoggerCallback("project")])
    """)


@pytest.mark.parametrize(
    ("name", "cls", "replacement"),
    [("dragonfly", "DragonflySearch", "GPSearch"), ("sigopt", "SigOptSearch", "GPSearch")],
)
def test_a_dropped_searcher_names_the_one_to_use(fit, experiment, name, cls, replacement):
    refusal = f"{cls}.* Use {replacement} "
    assert hasattr(search, replacement)
    for package in ("search", "suggest"):
        module = importlib.import_module(f"tunewright.tune.{package}.{name}")
        with pytest.raises(ValueError, match=refusal):
            getattr(module, cls)(metric="loss", mode="min")
    with pytest.raises(ValueError, match=refusal):
        tune.create_searcher(name.upper(), seed=1)
    with pytest.raises(ValueError, match=refusal):
        fit(print, {"x": tune.uniform(0, 1)}, search_alg=name, metric="loss", mode="min")
    assert not list(experiment.glob("print_*"))


@pytest.mark.parametrize(
    ("module", "alternative"),
    [
        ("integration.torch", "with_workers"),
        ("integration.tensorflow", "with_workers"),
        ("integration.horovod", "with_workers"),
        ("integration.docker", "storage_path"),
        ("integration.kubernetes", "storage_path"),
        ("sklearn", "SearchCV"),
        ("sync_client", "storage_path"),
    ],
)
def test_a_refused_module_names_the_alternative(module, alternative):
    with pytest.raises(ImportError, match=f"{module} is not supported.*{alternative}"):
        importlib.import_module(f"tunewright.tune.{module}")
