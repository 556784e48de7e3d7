"""Every import path of every dialect, and what is refused."""

import importlib
import pickle

import cloudpickle
import pytest

import tunewright
from tunewright import tune
from tunewright.compat import table

CONFIGS = "RunConfig CheckpointConfig FailureConfig"
FUNCTIONS = "FunctionRunner StatusReporter wrap_function"
GETTERS = "get_trial_dir get_trial_id get_trial_name"
UTILITIES = "flatten_dict merge_dicts validate_save_restore wait_for_gpu"
# Written from Ray's side, and not derived from the table.
SURFACE = {
    "": "init shutdown is_initialized put get cluster_resources available_resources get_gpu_ids "
    "cloudpickle logger exceptions tune train air",
    "tune": "run_experiments Experiment Trainable TrainingResult register_trainable register_env "
    "grid_search function TuneError run sample_from track report checkpoint_dir "
    f"{GETTERS} is_session_enabled with_parameters Callback Stopper EarlyStopping Analysis "
    "ExperimentAnalysis CLIReporter JupyterNotebookReporter ProgressReporter SyncConfig "
    f"DurableTrainable create_searcher create_scheduler Tuner TuneConfig {CONFIGS} ResumeConfig "
    "Checkpoint Result ResultGrid get_checkpoint get_context TuneContext with_resources "
    "PlacementGroupFactory",
    "tune.hyperband": "HyperBandScheduler",
    "tune.async_hyperband": "AsyncHyperBandScheduler",
    "tune.median_stopping_rule": "MedianStoppingRule",
    "tune.pbt": "PopulationBasedTraining",
    "tune.trial_scheduler": "FIFOScheduler TrialScheduler",
    "tune.schedulers.hb_bohb": "HyperBandForBOHB",
    "tune.variant_generator": "grid_search generate_variants RecursiveDependencyError",
    "tune.suggest": "BasicVariantGenerator ConcurrencyLimiter Repeater Searcher grid_search",
    "tune.suggest.suggestion": "ConcurrencyLimiter Searcher",
    "tune.suggest.basic_variant": "BasicVariantGenerator",
    "tune.suggest.variant_generator": "grid_search parse_spec_vars",
    "tune.suggest.repeater": "Repeater",
    "tune.suggest.bohb": "TuneBOHB",
    "tune.sample": "Categorical Domain Float Function Integer Quantized sample_from uniform",
    "tune.trial": "ExportFormat Resources Trial",
    "tune.resources": "Resources",
    "tune.trial_runner": "TrialRunner",
    "tune.experiment": "Experiment Trial",
    "tune.experiment.trial": "ExportFormat Trial",
    "tune.execution.tune_controller": "TuneController",
    "tune.trainable": "FunctionTrainable Trainable wrap_function",
    "tune.function_runner": FUNCTIONS,
    "tune.registry": "register_env register_trainable",
    "tune.logger": "Logger UnifiedLogger NoopLogger DEFAULT_LOGGERS TFLogger pretty_print "
    "JsonLogger CSVLogger TBXLogger JsonLoggerCallback CSVLoggerCallback TBXLoggerCallback "
    "LoggerCallback LegacyLoggerCallback",
    "tune.logger.json": "JsonLogger JsonLoggerCallback",
    "tune.logger.csv": "CSVLogger CSVLoggerCallback",
    "tune.logger.tensorboardx": "TBXLogger TBXLoggerCallback",
    "tune.result": "DEFAULT_RESULTS_DIR DONE SHOULD_CHECKPOINT TRAINING_ITERATION TrainingResult",
    "tune.error": "TuneError",
    "tune.util": "get_pinned_object pin_in_object_store",
    "tune.utils": UTILITIES,
    "tune.analysis": "Analysis ExperimentAnalysis",
    "tune.tune_config": "TuneConfig",
    "air": f"{CONFIGS} Checkpoint",
    "air.config": CONFIGS,
    "air.session": f"{GETTERS} report get_checkpoint get_world_rank",
    "train": f"{CONFIGS} Checkpoint report get_checkpoint get_context",
    "air.callbacks.mlflow": "MLflowLoggerCallback",
    "air.callbacks.wandb": "WandbLoggerCallback",
    "air.constants": "TRAINING_ITERATION",
    "tune.logger.mlflow": "MLflowLoggerCallback",
    "tune.logger.unified": "DEFAULT_LOGGERS UnifiedLogger",
    "tune.execution.trial_runner": "TrialRunner",
    "tune.search.bohb.bohb_search": "TuneBOHB",
    "tune.search.skopt.skopt_search": "SkOptSearch",
    "tune.suggest.skopt": "SkOptSearch",
    "tune.suggest.search": "SearchAlgorithm",
    "tune.search": "SearchAlgorithm UNDEFINED_SEARCH_SPACE",
    "tune.stopper.stopper": "Stopper",
    "tune.trainable.session": GETTERS,
    "exceptions": "RayActorError RayError RayTaskError",
}


def module_at(path):
    return importlib.import_module(f"tunewright.{path}".rstrip("."))


def test_a_name_is_the_same_object_under_every_path():
    seen = {}
    for path, names in SURFACE.items():
        for name in names.split():
            found = getattr(module_at(path), name)
            assert seen.setdefault(name, found) == found, f"{path}.{name}"
    assert tune.DurableTrainable is tune.Trainable


def test_every_row_of_the_table_resolves():
    for path in table.MODULES:
        module = module_at(path)
        assert all(hasattr(module, name) for name in module.__all__), path
    for path, row in table.ADDED.items():
        names = [name.partition("=")[0] for names in row.values() for name in names.split()]
        assert all(hasattr(module_at(path), name) for name in names), path


@pytest.mark.parametrize("path", sorted(table.REFUSED))
def test_a_refusal_names_the_alternative_however_it_is_reached(path):
    parent, _, name = path.rpartition(".")
    with pytest.raises(ImportError, match="is not supported") as imported:
        exec(f"from {module_at(parent).__name__} import {name}")
    with pytest.raises(AttributeError, match="is not supported") as read:
        getattr(module_at(parent), name)
    assert f"ray.{path} " in str(read.value)
    assert table.REFUSED[path] in str(imported.value)


def test_a_refusal_holds_under_the_modules_old_path_too():
    with pytest.raises(ImportError, match="read a trial's experiment_tag"):
        exec("from tunewright.tune.suggest.variant_generator import format_vars")


def test_what_ray_never_had_is_simply_missing():
    assert not hasattr(tune, "no_such_name")
    assert not hasattr(tunewright.train, "no_such_name")
    with pytest.raises(ModuleNotFoundError):
        module_at("tune.suggest.no_such_module")


def test_an_old_module_can_be_pickled_and_star_imported():
    assert pickle.loads(cloudpickle.dumps(tunewright.air.session)) is tunewright.air.session
    names = {}
    exec("from tunewright.tune.hyperband import *", names)
    assert names["HyperBandScheduler"] is tune.schedulers.HyperBandScheduler


def test_attributes_need_no_further_import_and_no_optional_package(script):
    script("""
        import sys
        sys.modules.update(dict.fromkeys(["numpy", "pandas", "pyarrow", "ray", "torch"]))
        import tunewright as ray
        ray.tune.trial.Trial, ray.train.report, ray.air.session.report, ray.tune.logger.TBXLogger
        from tunewright.compat import table
        for path in table.MODULES:
            __import__("tunewright." + path)
    """)


def test_todays_trials_load_nothing_of_the_old_dialects(script):
    output = script("""
        import sys
        from tunewright import tune

        def old_modules():
            return [name for name in sys.modules if name.startswith("tunewright.compat")]

        def function(config):
            tune.report({"first": 1})
            return {"old": old_modules()}

        class Model(tune.Trainable):
            def step(self):
                return {"old": old_modules(), "done": True}

        print(old_modules())
        for trainable in (function, Model):
            grid = tune.Tuner(trainable, run_config=tune.RunConfig(verbose=0)).fit()
            print(grid[0].metrics["old"])
    """)
    assert output.stdout.split() == ["[]"] * 3
