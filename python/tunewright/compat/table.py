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
    "compat.diagnostics": "*",
    "compat.dicts": "*",
    "compat.searchers": "validate_warmstart",
    "compat.utilities": "*",
    "compat.objects": "pin_in_object_store=put get_pinned_object=get",
}
_ALGORITHMS = "SearchAlgorithm SearchGenerator"
_MESSAGES = "UNDEFINED_METRIC_MODE UNDEFINED_SEARCH_SPACE UNRESOLVED_SEARCH_SPACE"
_SEARCHER: Row = {"tune.search": f"ConcurrencyLimiter Searcher {_MESSAGES}"}
_SESSION: Row = {"tune._session": "TrainContext=TuneContext get_checkpoint get_context report"}
_CONTROLLER: Row = {"tune.schedulers._controller": "TuneController TrialRunner=TuneController"}

_TRAIN = "distributed._train."
_SCALING: Row = {_TRAIN + "config": "ScalingConfig"}
_SHARDS: Row = {_TRAIN + "worker": "get_dataset_shard"}
_TRAIN_MODULES: dict[str, Row] = {
    "train": {
        **_CONFIGS,
        **_RESULTS,
        **_SESSION,
        **_SHARDS,
        _TRAIN + "callbacks": "TrainingFailedError UserCallback WorkerGroupError",
        _TRAIN + "config": "CheckpointUploadMode DataConfig ScalingConfig TRAIN_DATASET_KEY",
    },
    "train._internal": {},
    "train._internal.session": {"compat.session": "get_session"},
    "train.base_trainer": {_TRAIN + "callbacks": "TrainingFailedError"},
    "train.collective": {_TRAIN + "worker": "barrier broadcast_from_rank_zero"},
    "train.context": {"tune._session": "TrainContext=TuneContext get_context"},
    "train.huggingface": {},
    "train.huggingface.transformers": {
        _TRAIN + "transformers": "RayTrainReportCallback prepare_trainer"
    },
    "train.lightning": {
        _TRAIN + "lightning": (
            "RayDDPStrategy RayDeepSpeedStrategy RayFSDPStrategy RayLightningEnvironment "
            "RayTrainReportCallback prepare_trainer"
        )
    },
    "train.torch": {
        _TRAIN + "config": "TorchConfig",
        _TRAIN + "torch": (
            "enable_reproducibility get_device get_devices prepare_data_loader prepare_model"
        ),
        _TRAIN + "trainer": "TorchTrainer",
    },
    "train.torch.config": {_TRAIN + "config": "TorchConfig"},
    "train.torch.torch_trainer": {_TRAIN + "trainer": "TorchTrainer"},
    "train.torch.train_loop_utils": {"train.torch": "*"},
    "train.trainer": {_TRAIN + "callbacks": "TrainingFailedError"},
    "tune.integration.ray_train": {_TRAIN + "callbacks": "CHECKPOINT_PATH_KEY TuneReportCallback"},
}

_OLD_SCHEDULER_MODULES = "async_hyperband hyperband median_stopping_rule pbt trial_scheduler"
_OLD_SEARCH_MODULES = (
    "ax basic_variant bayesopt bohb dragonfly hebo hyperopt nevergrad optuna repeater sigopt "
    "skopt variant_generator zoopt"
)
_SEARCHER_PACKAGES = "ax bayesopt bohb dragonfly hebo hyperopt nevergrad optuna sigopt skopt zoopt"
_STAND_INS = "BayesOptSearch HEBOSearch SkOptSearch ZOOptSearch"
_SEARCHERS_WITHOUT_FILE = {"_refused": "DragonflySearch SigOptSearch", "_stand_ins": _STAND_INS}
_STOPPER_MODULES = (
    "experiment_plateau function_stopper maximum_iteration noop stopper timeout trial_plateau"
)
_INTEGRATIONS = "keras lightgbm mlflow mxnet wandb xgboost"

# The names that today's packages have besides their own.
ADDED: dict[str, Row] = {
    "": {
        "compat.objects": "ObjectRef get put",
        "compat.resources": "available_resources",
        "compat.logs": "logger",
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
    "tune.analysis.experiment_analysis": {"compat.analysis": "Analysis"},
    "tune.execution.placement_groups": {"compat.values": "resource_dict_to_pg_factory"},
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
    "tune.logger.logger": {"compat.loggers": "pretty_print"},
    "tune.progress_reporter": {"tune.progress_reporter": "TuneReporterBase=CLIReporter"},
    "tune.search": {"compat.searchers": f"{_ALGORITHMS} {_MESSAGES}"},
    "tune.search.sample": {"compat.searchers": "_BackwardsCompatibleNumpyRng"},
    "tune.search.searcher": {"tune.search": "ConcurrencyLimiter"},
    "tune.trainable": _FUNCTIONS,
    # Stored pickles may name these there.
    "compat.experiments": {"tune._run": "run_experiments"},
    "tune.search._refused": {
        "tune.search._stand_ins": _STAND_INS,
        "tune.search.ax": "AxSearch",
        "tune.search.nevergrad": "NevergradSearch",
    },
}

# The modules that have no file.
MODULES: dict[str, Row] = {
    **_TRAIN_MODULES,
    "air": {**_CONFIGS, **_RESULTS, **_SCALING},
    "air.callbacks": {},
    "air.callbacks.keras": {"integration.keras": "Callback=TuneReportCheckpointCallback"},
    "air.checkpoint": {"_checkpoint": "Checkpoint"},
    "air.config": {**_CONFIGS, **_SCALING},
    "air.constants": {"compat.result_keys": "*"},
    "air.integrations": {},
    "air.result": {"_result": "Result"},
    "air.session": {**_SESSION, **_SHARDS, "compat.session": "*"},
    "cloudpickle": {"compat.pickling": "*"},
    "tune.cloud": {"compat.cloud": "TrialCheckpoint"},
    "tune.context": {"tune._session": "TuneContext get_context"},
    "tune.durable_trainable": {"tune.trainable": "DurableTrainable=Trainable"},
    "tune.execution.trial_runner": _CONTROLLER,
    "tune.execution.tune_controller": _CONTROLLER,
    "tune.experiment.experiment": {"compat.experiments": "Experiment"},
    "tune.function_runner": _FUNCTIONS,
    "tune.impl": {},
    "tune.impl.config": _CONFIGS,
    "tune.integration": {},
    "tune.integration.pytorch_lightning": {"integration.lightning": "*"},
    "tune.logger.csv": {"tune.logger": "CSVLogger CSVLoggerCallback"},
    "tune.logger.json": {"tune.logger": "JsonLogger JsonLoggerCallback"},
    "tune.logger.noop": {"tune.logger": "NoopLogger"},
    "tune.logger.unified": {"tune.logger": "DEFAULT_LOGGERS UnifiedLogger"},
    "tune.logger.tensorboardx": {"tune.logger": "TBXLogger TBXLoggerCallback"},
    "tune.registry": {
        "compat.registry": (
            "get_trainable_cls is_function_trainable register_env register_trainable "
            "validate_trainable"
        ),
        "compat.rllib_registry": (
            "ENV_CREATOR _global_registry register_input registry_contains_input registry_get_input"
        ),
    },
    "tune.resources": {"compat.values": "Resources"},
    "tune.result": {"compat.result_keys": "*", "compat.values": "TrainingResult"},
    "tune.sample": {"tune.search.sample": "*", "compat.values": "function"},
    "tune.search.search_algorithm": {"compat.searchers": "SearchAlgorithm"},
    "tune.search.search_generator": {"compat.searchers": "SearchGenerator"},
    "tune.session": {"compat.session": "*", "tune._session": "report"},
    "tune.suggest": {"tune.search": "*"},
    "tune.suggest.search": {"compat.searchers": "SearchAlgorithm"},
    "tune.suggest.search_generator": {"compat.searchers": "SearchGenerator"},
    "tune.suggest.suggestion": _SEARCHER,
    "tune.syncer": {"compat.arguments": "SyncConfig"},
    "tune.track": {
        "compat.session": "trial_dir=get_trial_dir trial_id=get_trial_id trial_name=get_trial_name",
        "tune._session": "log=report",
    },
    "tune.trainable.function_trainable": _FUNCTIONS,
    "tune.trainable.session": {"compat.session": "*", "tune._session": "report"},
    "tune.trainable.trainable_fn_utils": {**_RESULTS, "tune._session": "get_checkpoint report"},
    "tune.trial": _TRIAL,
    "tune.trial_runner": _CONTROLLER,
    "tune.tune": {"tune": "run run_experiments"},
    "tune.tune_config": {"tune._configs": "ResumeConfig TuneConfig"},
    "tune.util": _UTILITIES,
    "tune.utils": _UTILITIES,
    "tune.utils.log": {"compat.logs": "*"},
    "tune.utils.placement_groups": {"tune.execution.placement_groups": "*"},
    "tune.utils.util": _UTILITIES,
    "tune.variant_generator": {"tune.search.variant_generator": "*", "compat.values": "function"},
    "util": {},
    "util.annotations": {"compat.annotations": "*"},
    "util.ml_utils": {},
    "util.ml_utils.dict": _UTILITIES,
    # Pickles that earlier releases stored name these modules, which have moved.
    "compat.classes": {"tune.trainable._hook_aliases": "*"},
    "compat.joined_analysis": {"tune.analysis._joined": "*"},
    "tune.analysis._stored": {"_stored": "*"},
    **{f"tune.integration.{name}": {f"integration.{name}": "*"} for name in _INTEGRATIONS.split()},
    **{f"air.integrations.{name}": {f"integration.{name}": "*"} for name in ("keras", "mlflow")},
    "air.integrations.wandb": {
        "integration.wandb": "*",
        "integration._wandb_keys": "WANDB_ENV_VAR=KEY_VARIABLE",
    },
    **{
        f"tune.search.{name.removesuffix('Search').lower()}": {f"tune.search.{home}": name}
        for home, names in _SEARCHERS_WITHOUT_FILE.items()
        for name in names.split()
    },
    **{
        f"{package}.{name}": {f"integration.{name}": "*"}
        for package in ("air.callbacks", "tune.logger")
        for name in ("mlflow", "wandb")
    },
    **{
        f"tune.search.{name}.{name}_search": {f"tune.search.{name}": "*"}
        for name in _SEARCHER_PACKAGES.split()
    },
    **{f"tune.stopper.{name}": {"tune.stopper": "*"} for name in _STOPPER_MODULES.split()},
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
_USE_RAY = "it needs Ray itself. Run `pip install 'ray{}'`, and import it from `ray`"
_USE_WORKERS = "use train.torch.TorchTrainer, or a function with tune.with_workers"
_USE_SEARCHER = "derive from tune.search.Searcher, or use a built-in one such as TPESearch"
_USE_CHECKPOINTS = "use CheckpointConfig, and the checkpoints of a Result"
_USE_CLUSTER = "use init(address=...) for a cluster"
_USE_LOGGER = "log from a subclass of tune.logger.LoggerCallback"
_USE_REPORTER = "set verbose, or derive from tune.ProgressReporter"
_USE_REQUEST = "ask for resources with tune.with_resources and PlacementGroupFactory"
_USE_STORAGE = "set storage_path to a shared folder or a remote URI"


def _each(prefix: str, names: str, alternative: str) -> dict[str, str]:
    return {prefix + name: alternative for name in names.split()}


_REFUSED_IN_TRAIN = {
    f"train.{name}": alternative
    for alternative, names in {
        _USE_WORKERS: (
            "BackendConfig Trainer backend base_trainer.BaseTrainer data_parallel_trainer horovod "
            "mosaic tensorflow trainer.BaseTrainer torch.xla"
        ),
        "use tunewright.distributed.xgboost": "xgboost",
        "train in a function, and tune that": "lightgbm sklearn",
        "use TorchTrainer with RayDDPStrategy": (
            "lightning.LightningConfigBuilder lightning.LightningTrainer"
        ),
        "use TorchTrainer with train.huggingface.transformers": (
            "huggingface.AccelerateTrainer huggingface.HuggingFaceTrainer "
            "huggingface.TransformersTrainer"
        ),
        "use torch.autocast and torch.amp.GradScaler": (
            "torch.accelerate torch.backward torch.prepare_optimizer"
        ),
        "save with torch.save, and use Checkpoint.from_directory": (
            "torch.TorchCheckpoint torch.torch_checkpoint"
        ),
        "load the model from the checkpoint's directory": "predictor torch.TorchPredictor",
        "validate in the training function": "ValidationConfig ValidationFn ValidationTaskConfig",
        "use get_checkpoint(), or the result's best_checkpoints": (
            "CheckpointConsistencyMode ReportedCheckpoint ReportedCheckpointStatus "
            "get_all_reported_checkpoints"
        ),
        "report checkpoints, from which lost workers go on": "PreemptionInfo get_preemption_info",
        "catch TrainingFailedError": "ControllerError NCCLHangError PreemptionError",
        "checkpoint at the end of an epoch": "DatasetCheckpointConfig",
        "use RunConfig(verbose=...)": "LoggingConfig",
        "report it as a metric": "annotate",
        "use TorchConfig(timeout_s=...) and FailureConfig": "health",
        "import the same names from ray.train and ray.train.torch": "v2",
    }.items()
    for name in names.split()
}

# Under the alias these are the installed Ray's, and are refused only where there is none.
RAYS_OWN: dict[str, str] = {
    **_each("", _RAY_CORE, _USE_RAY.format("")),
    **_each("util.", _RAY_UTIL, _USE_RAY.format("")),
    **{name: _USE_RAY.format(f"[{name}]") for name in ("data", "rllib", "serve")},
}

# Modules and names that are refused, each with what to do instead.
REFUSED: dict[str, str] = {
    **RAYS_OWN,
    "ml": "import the same names from ray.air or ray.tune",
    "util.sgd": _USE_WORKERS,
    **_REFUSED_IN_TRAIN,
    **_each("tune.integration.", "horovod tensorflow torch", _USE_WORKERS),
    **_each("tune.integration.", "docker kubernetes", _USE_STORAGE),
    **_each("tune.", "sync_client syncer.Syncer", _USE_STORAGE),
    **_each("tune.", "utils.file_transfer cluster_info execution.cluster_info", _USE_STORAGE),
    **_each("tune.", "automl suggest.SuggestionAlgorithm", _USE_SEARCHER),
    **_each("tune.", "search.flaml suggest.flaml", "import BlendSearch and CFO from flaml"),
    **_each("tune.", "ray_trial_executor trial_executor", _USE_CLUSTER),
    **_each("tune.execution.", "ray_trial_executor", _USE_CLUSTER),
    **_each("air.", "callbacks.comet integrations.comet", _USE_LOGGER),
    **_each("tune.", "integration.comet logger.aim logger.comet", _USE_LOGGER),
    **_each("air.", "AcquiredResources ResourceRequest execution", _USE_REQUEST),
    "tune.resources.json_to_resources": _USE_REQUEST,
    **_each("air.", "DataBatchType data_batch_type util", "import it from ray.data"),
    **_each("tune.progress_reporter.", "RemoteReporterMixin TrialProgressCallback", _USE_REPORTER),
    **_each("tune.", "experimental utils.log.disable_ipython", _USE_REPORTER),
    **_each("tune.", "config_parser experiment.config_parser", "give the settings to tune.run"),
    **_each("tune.", "checkpoint_manager execution.checkpoint_manager", _USE_CHECKPOINTS),
    **_each("tune.", "trainable.util.TrainableUtil utils.trainable", _USE_CHECKPOINTS),
    **_each("tune.utils.", "UtilMonitor util.UtilMonitor", "report what psutil measures"),
    "tune.impl.placeholder": "put the object itself in the config",
    "tune.callback.CallbackList": "give a list as callbacks",
    "tune.execution.tune_controller.TrialRunnerWrapper": "schedulers get a TuneController",
    "tune.search.bohb.BOHB": "use TuneBOHB, which does not need HpBandSter",
    "tune.search.variant_generator.format_vars": "read a trial's experiment_tag",
    "tune.utils.serialization": "pickle objects with ray.cloudpickle",
    "tune.utils.util.Tee": "a trial's output is shown and logged already; see log_to_file",
    "tune.sklearn": "use tunewright.sklearn.SearchCV",
    "tune.web_server": "watch and steer a run with `tunewright ui --control`",
}

_USE_TUNER = "give the searcher to a Tuner, or call its suggest()"

# What to do instead of a member that a class lists in `added_members` and `compat.members` lacks.
# "Class.member" comes before "Class".
REFUSED_MEMBERS: dict[str, str] = {
    **_each("", "BasicVariantGenerator SearchGenerator", _USE_TUNER),
    **_each("", "CLIReporter JupyterNotebookReporter", "override report() or should_report()"),
    **_each("Trial.", "from_directory from_json_state get_json_state", "use Result.from_path"),
    **_each("Trial.", "checkpoint_at_end checkpoint_freq", "read your own CheckpointConfig"),
    "Trial.latest_checkpoint_result": "read the trial's checkpoint, or Result.best_checkpoints",
    "Trial.metric_n_steps": "read the trial's metric_analysis",
    "Trial.num_failures_after_restore": "read the trial's num_failures",
    "Trial.pickled_error_file": "call the trial's get_error()",
    "Trial.get_ray_actor_ip": "read the trial's node_ip",
    "Trial.get_trainable_cls": "read the trial's trainable_name",
    "Trial": (
        "a Trial only shows the engine's state. A scheduler changes that through its controller's "
        "stop_trial, pause_trial, save and resize_trial"
    ),
    **_each("", "BayesOptSearch ZOOptSearch", "a built-in searcher runs; see ResultGrid.searcher"),
    "Checkpoint": "pass the checkpoint itself, which can be pickled",
    "Experiment": "read the experiment's spec, or the ExperimentAnalysis of its run",
    "FunctionTrainable": "call the function with the instance",
    "JsonLoggerCallback": "params.json follows the trial's config by itself",
    "PlacementGroupFactory": "give its bundles and strategy to ray.util.placement_group",
    "ResourceChangingScheduler": "return the new request from resources_allocation_function",
    "SearchAlgorithm": _USE_SEARCHER,
    "TBXLoggerCallback": "the config's numbers, booleans and strings are logged",
    "TuneBOHB": "give results to on_trial_result",
    "TuneController": "the engine drives the run. Follow it with a Callback",
}
