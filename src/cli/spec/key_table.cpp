#include <array>

#include "cli/spec/keys.h"

namespace tunewright::cli {

std::span<const Key> experiment_keys() {
  using enum Key::Type;
  static constexpr auto kKeys = std::to_array<Key>({
      {"command", kCommand, "",
       "The program and its arguments, with {name} for a parameter, {name?TEXT} for a flag, and "
       "{seed}, {trial_id} or {trial_dir}"},
      {"dir", kText, "DIR", "The experiment's directory, or a URI such as s3://bucket/name"},
      {"params", kMap, "NAME=DOMAIN", "A parameter: a constant, or a domain such as uniform(0,1)",
       "param"},
      {"metric", kTexts, "NAME", "What to optimise; several give a Pareto front"},
      {"mode", kTexts, "min|max", "Which way is better, for all metrics or for each", "",
       "min max"},
      {"samples", kInteger, "N", "How many trials, or walks through the grids; -1 is no limit"},
      {"parse", kMap, "NAME=REGEX", "Reads a metric from the program's output"},
      {"searcher", kPolicy, "NAME", "auto, random, sobol, tpe, gp, cmaes, nsga2, bohb or cqr"},
      {"scheduler", kPolicy, "NAME",
       "auto, fifo, asha, promotion_asha, racing, median_stopping_rule, hyperband, hb_bohb, pbt, "
       "pb2 or pbt_replay"},
      {"stopper", kPolicy, "NAME",
       "no_improvement, trial_plateau, experiment_plateau, maximum_iteration, timeout, combined or "
       "none"},
      {"stop", kMap, "KEY=NUMBER", "Ends a trial whose result reaches this"},
      {"seed", kInteger, "N", "Makes the search repeatable"},
      {"constraints", kTexts, "TEXT", "A condition on the config, as 'a < b'", "constraint"},
      {"result_constraints", kTexts, "TEXT", "A condition on the result, as 'latency <= 20'",
       "result-constraint"},
      {"points_to_evaluate", kMaps, "MAP", "A config to try first, as '{lr: 0.01}'", "point"},
      {"warm_start", kTexts, "DIR", "An earlier experiment to learn from"},
      {"repeat", kInteger, "N", "Trials for each config, whose mean counts"},
      {"confirm", kSwitch, "", "Reruns the leaders on fresh seeds, as far as the noise warrants"},
      {"cost_budget", kNumber, "N", "Ends the experiment when its trials have cost this much"},
      {"cost_key", kText, "NAME", "Under which a trial reports its cost so far; by default cost"},
      {"time_budget", kSeconds, "TIME", "For the whole experiment, as 90, 5m or 2h"},
      {"trial_timeout", kSeconds, "TIME", "After this a trial is killed and fails"},
      {"stop_grace", kSeconds, "TIME", "How long a trial may take to stop; by default 10 seconds"},
      {"max_failures", kInteger, "N", "Retries for each trial; -1 is no limit"},
      {"fail_fast", kSwitch, "", "Ends the experiment when a trial fails"},
      {"max_concurrent", kInteger, "N", "The most trials at once"},
      {"cpus_per_trial", kNumber, "N", "By default 1"},
      {"gpus_per_trial", kNumber, "N", "A fraction of one, or whole ones"},
      {"memory_per_trial", kNumber, "BYTES", "Reserved, not enforced"},
      {"resources_per_trial", kMap, "NAME=N", "A custom resource", "resource-per-trial"},
      {"workers_per_trial", kInteger, "N", "Copies of the program that start together"},
      {"cpus", kNumber, "N", "How many CPUs this machine offers, in place of those detected"},
      {"gpus", kInteger, "N", "How many GPUs this machine offers, in place of those detected"},
      {"resources", kMap, "NAME=N", "A custom resource that this machine offers", "resource"},
      {"keep_checkpoints", kInteger, "N", "Of each trial, the best so many and the latest"},
      {"keep_checkpoints_in_experiment", kInteger, "N", "Of all trials, the best so many"},
      {"checkpoint_metric", kText, "NAME", "What ranks checkpoints; by default their age"},
      {"checkpoint_mode", kText, "min|max", "Which way is better; by default max", "", "min max"},
      {"restore", kText, "PATH", "A checkpoint that every trial starts from"},
      {"env", kMap, "NAME=VALUE", "A variable for the program; it is stored"},
      {"chdir_to_trial_dir", kSwitch, "", "Runs the program in its trial's directory"},
      {"split_output", kSwitch, "", "Logs to stdout and stderr, rather than to output.log"},
      {"log_files", kTexts, "KIND", "Which of json, csv and tensorboard to write, or none",
       "log-file", "json csv tensorboard none"},
      {"wandb", kSwitch, "",
       "Receives wandb.log, fills wandb.config and expands a sweep's ${macros}"},
      {"echo", kSwitch, "", "Shows what trials print"},
      {"verbose", kInteger, "0..3", "0 shows only warnings, 3 every result; by default 2"},
      {"backend", kText, "NAME", "local, ray or slurm", "", "local ray slurm"},
      {"address", kText, "HOST:PORT", "Of the Ray cluster; by default auto"},
      {"wait_for_nodes", kSwitch, "", "On Ray, a request that fits no node waits for one"},
      {"partition", kText, "NAME", "On Slurm, submits jobs there"},
      {"max_jobs", kInteger, "N", "On Slurm, the most jobs at once; by default 8"},
      {"srun_args", kTexts, "ARGUMENT", "For each srun, as --srun-arg=--time=60", "srun-arg"},
  });
  return kKeys;
}

}  // namespace tunewright::cli
