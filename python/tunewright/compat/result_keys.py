"""`tune.result` and `air.constants`: the names of result keys and of a trial's files."""

import os as _os

CONFIG_PREFIX = "config"
DEFAULT_METRIC = "_metric"
DONE = "done"
EPISODE_REWARD_MEAN = "episode_reward_mean"
EPISODES_THIS_ITER = "episodes_this_iter"
EPISODES_TOTAL = "episodes_total"
EXPERIMENT_TAG = "experiment_tag"
HOSTNAME = "hostname"
MEAN_ACCURACY = "mean_accuracy"
MEAN_LOSS = "mean_loss"
NEG_MEAN_LOSS = "neg_mean_loss"
NODE_IP = "node_ip"
PID = "pid"
SHOULD_CHECKPOINT = "should_checkpoint"
TIME_THIS_ITER_S = "time_this_iter_s"
TIME_TOTAL_S = "time_total_s"
TIMESTAMP = "timestamp"
TIMESTEPS_THIS_ITER = "timesteps_this_iter"
TIMESTEPS_TOTAL = "timesteps_total"
TRAINING_ITERATION = "training_iteration"
TRIAL_ID = "trial_id"

RESULT_DUPLICATE = "__duplicate__"  # no result has this key, but libraries look for it

DEBUG_METRICS = (TRIAL_ID, "experiment_id", "date", TIMESTAMP, PID, HOSTNAME, NODE_IP, "config")
AUTO_RESULT_KEYS = (
    *(key for key in DEBUG_METRICS if key not in (TRIAL_ID, "experiment_id")),
    *(f"{unit}_since_restore" for unit in ("iterations", "time", "timesteps")),
    *(EPISODES_TOTAL, TIME_THIS_ITER_S, TIME_TOTAL_S, TIMESTEPS_TOTAL, TRAINING_ITERATION),
    "checkpoint_dir_name",
)
DEFAULT_EXPERIMENT_INFO_KEYS = ("trainable_name", EXPERIMENT_TAG, TRIAL_ID)
DEFAULT_RESULT_KEYS = (TRAINING_ITERATION, TIME_TOTAL_S, MEAN_ACCURACY, MEAN_LOSS)

DEFAULT_RESULTS_DIR = _os.environ.get("TUNE_RESULT_DIR") or _os.path.expanduser("~/ray_results")
EXPR_ERROR_FILE = "error.txt"
EXPR_PARAM_FILE = "params.json"
EXPR_PARAM_PICKLE_FILE = "params.pkl"
EXPR_PROGRESS_FILE = "progress.csv"
EXPR_RESULT_FILE = "result.json"

EVALUATION_DATASET_KEY = "evaluation"
MODEL_KEY = "model"
TRAIN_DATASET_KEY = "train"
