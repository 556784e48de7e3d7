"""Every import path of Ray's that is not a file of this package.

Paths are relative to `tunewright`, which is what `ray` means under the alias.
"""

from __future__ import annotations

# A module's row maps each module that it draws from to the names that it takes, separated by
# spaces. "*" takes all, and "shown=real" renames.
Row = dict[str, str]

_CONFIGS: Row = {
    "tune._configs": "CheckpointConfig FailureConfig RunConfig",
    "compat.arguments": "SyncConfig",
}
_RESULTS: Row = {"_checkpoint": "Checkpoint", "_result": "Result"}
_TRIAL: Row = {"tune.experiment.trial": "Trial", "compat.values": "ExportFormat Resources"}
_FUNCTIONS: Row = {
    "compat.function_classes": "FunctionRunner FunctionTrainable wrap_function",
    "compat.functions": "StatusReporter",
}
_UTILITIES: Row = {
    "compat.utilities": "*",
    "compat.objects": "pin_in_object_store=put get_pinned_object=get",
}
_SEARCHER: Row = {"tune.search": "ConcurrencyLimiter Searcher"}
_SESSION: Row = {"tune._session": "TrainContext=TuneContext get_checkpoint get_context report"}
_CONTROLLER: Row = {"tune.schedulers._controller": "TuneController TrialRunner=TuneController"}

_OLD_SCHEDULER_MODULES = "async_hyperband hyperband median_stopping_rule pbt trial_scheduler"
_OLD_SEARCH_MODULES = (
    "ax basic_variant bayesopt bohb dragonfly hebo hyperopt nevergrad optuna repeater sigopt "
    "skopt variant_generator zoopt"
)
_UNWRAPPED_SEARCHERS = (
    "AxSearch BayesOptSearch DragonflySearch HEBOSearch NevergradSearch SigOptSearch SkOptSearch "
    "ZOOptSearch"
)
_INTEGRATIONS = "keras lightgbm mlflow mxnet wandb xgboost"

# The names that today's packages have besides their own.
ADDED: dict[str, Row] = {
    "": {
        "compat.objects": "ObjectRef get put",
        "compat.resources": "available_resources",
        "compat.values": "logger",
    },
    "tune": {
        "compat.analysis": "Analysis",
        "compat.arguments": "SyncConfig",
        "compat.experiments": "Experiment",
        "compat.registry": "register_env register_trainable",
        "compat.session": (
            "checkpoint_dir get_trial_dir get_trial_id get_trial_name get_trial_resources "
            "is_session_enabled"
        ),
        "compat.values": "TrainingResult function",
        "tune._run": "run_experiments",
        "tune.stopper": "EarlyStopping",
        "tune.trainable": "DurableTrainable=Trainable",
    },
    "tune.analysis": {"compat.analysis": "Analysis"},
    "tune.experiment": {"compat.experiments": "Experiment"},
    "tune.experiment.trial": {"compat.values": "ExportFormat Resources"},
    "tune.logger": {
        "compat.loggers": "pretty_print",
        "tune.logger._per_trial": (
            "CSVLogger DEFAULT_LOGGERS JsonLogger Logger NoopLogger TBXLogger TFLogger=TBXLogger "
            "UnifiedLogger"
        ),
        "tune.logger.logger": "LegacyLoggerCallback",
    },
    "tune.trainable": _FUNCTIONS,
    "compat.experiments": {"tune._run": "run_experiments"},  # stored pickles name it there
}

# The modules that have no file.
MODULES: dict[str, Row] = {
    "air": {**_CONFIGS, **_RESULTS},
    "air.checkpoint": {"_checkpoint": "Checkpoint"},
    "air.config": _CONFIGS,
    "air.integrations": {},
    "air.result": {"_result": "Result"},
    "air.session": {**_SESSION, "compat.session": "*"},
    "cloudpickle": {"compat.pickling": "*"},
    "train": {**_CONFIGS, **_RESULTS, **_SESSION},
    "tune.cloud": {"compat.cloud": "TrialCheckpoint"},
    "tune.durable_trainable": {"tune.trainable": "DurableTrainable=Trainable"},
    "tune.execution.tune_controller": _CONTROLLER,
    "tune.experiment.experiment": {"compat.experiments": "Experiment"},
    "tune.function_runner": _FUNCTIONS,
    "tune.integration": {},
    "tune.integration.pytorch_lightning": {"integration.lightning": "*"},
    "tune.logger.csv": {"tune.logger": "CSVLogger CSVLoggerCallback"},
    "tune.logger.json": {"tune.logger": "JsonLogger JsonLoggerCallback"},
    "tune.logger.tensorboardx": {"tune.logger": "TBXLogger TBXLoggerCallback"},
    "tune.registry": {"compat.registry": "get_trainable_cls register_env register_trainable"},
    "tune.resources": {"compat.values": "Resources"},
    "tune.result": {"compat.result_keys": "*", "compat.values": "TrainingResult"},
    "tune.sample": {"tune.search.sample": "*", "compat.values": "function"},
    "tune.session": {"compat.session": "*", "tune._session": "report"},
    "tune.suggest": {"tune.search": "*"},
    "tune.suggest.suggestion": _SEARCHER,
    "tune.syncer": {"compat.arguments": "SyncConfig"},
    "tune.track": {
        "compat.session": "trial_dir=get_trial_dir trial_id=get_trial_id trial_name=get_trial_name",
        "tune._session": "log=report",
    },
    "tune.trainable.function_trainable": _FUNCTIONS,
    "tune.trial": _TRIAL,
    "tune.trial_runner": _CONTROLLER,
    "tune.tune": {"tune": "run run_experiments"},
    "tune.tune_config": {"tune._configs": "ResumeConfig TuneConfig"},
    "tune.util": _UTILITIES,
    "tune.utils": _UTILITIES,
    "tune.utils.placement_groups": {"tune.execution.placement_groups": "*"},
    "tune.utils.util": _UTILITIES,
    "tune.variant_generator": {"tune.search.variant_generator": "*", "compat.values": "function"},
    "util": {},
    # Pickles that earlier releases stored name these modules, which have moved.
    "compat.classes": {"tune.trainable._hook_aliases": "*"},
    "compat.joined_analysis": {"tune.analysis._joined": "*"},
    "tune.analysis._stored": {"_stored": "*"},
    **{f"tune.integration.{name}": {f"integration.{name}": "*"} for name in _INTEGRATIONS.split()},
    **{
        f"air.integrations.{name}": {f"integration.{name}": "*"}
        for name in ("keras", "mlflow", "wandb")
    },
    **{
        f"tune.search.{name.removesuffix('Search').lower()}": {"tune.search._refused": name}
        for name in _UNWRAPPED_SEARCHERS.split()
    },
    **{f"tune.{name}": {f"tune.schedulers.{name}": "*"} for name in _OLD_SCHEDULER_MODULES.split()},
    **{
        f"tune.suggest.{name}": {f"tune.search.{name}": "*"} for name in _OLD_SEARCH_MODULES.split()
    },
}

_RAY_CORE = (
    "actor cancel cluster_utils dag experimental get_actor get_runtime_context job_config kill "
    "method nodes remote runtime_env timeline wait workflow"
)
_RAY_UTIL = (
    "ActorPool actor_pool collective get_current_placement_group joblib list_named_actors "
    "multiprocessing placement_group placement_group_table queue remove_placement_group "
    "scheduling_strategies state"
)
_USE_RAY = "it is Ray's own. Install Ray with `pip install 'ray{}'`, and import it from `ray`"
_USE_WORKERS = (
    "Tunewright has no trainers. Train in a function, with tune.with_workers if it is "
    "distributed, or import it from Ray itself"
)
_USE_SEARCHER = "derive from tune.search.Searcher, or use a built-in one such as TPESearch"
_USE_STORAGE = "set storage_path to a shared folder or a remote URI"


def _each(prefix: str, names: str, alternative: str) -> dict[str, str]:
    return {prefix + name: alternative for name in names.split()}


# Modules and names that are refused, each with what to do instead.
REFUSED: dict[str, str] = {
    **_each("", _RAY_CORE, _USE_RAY.format("")),
    **_each("util.", _RAY_UTIL, _USE_RAY.format("")),
    **{name: _USE_RAY.format(f"[{name}]") for name in ("data", "rllib", "serve")},
    "util.sgd": _USE_WORKERS,
    **_each("air.", "ScalingConfig config.ScalingConfig session.get_dataset_shard", _USE_WORKERS),
    **_each("train.", "ScalingConfig Trainer base_trainer data_parallel_trainer", _USE_WORKERS),
    **_each("train.", "get_dataset_shard horovod huggingface lightgbm lightning", _USE_WORKERS),
    **_each("train.", "sklearn tensorflow torch trainer v2 xgboost", _USE_WORKERS),
    **_each("tune.integration.", "horovod ray_train tensorflow torch", _USE_WORKERS),
    **_each("tune.integration.", "docker kubernetes", _USE_STORAGE),
    **_each("tune.", "sync_client syncer.Syncer", _USE_STORAGE),
    **_each("tune.", "automl search.SearchAlgorithm search.SearchGenerator", _USE_SEARCHER),
    **_each("tune.suggest.", "SearchAlgorithm SearchGenerator SuggestionAlgorithm", _USE_SEARCHER),
    **_each("tune.", "ray_trial_executor trial_executor", "use init(address=...) for a cluster"),
    "air.integrations.comet": "log to Comet from a subclass of tune.logger.LoggerCallback",
    "tune.sklearn": "call scikit-learn's cross_val_score in a function, and tune that",
    "tune.web_server": "watch a run with `tunewright ui`",
}
