"""Tunes PPO as RLlib's documentation does. Run it under the alias."""

import os

import gymnasium
import ray
from ray import tune
from ray.rllib.algorithms.ppo import PPO, PPOConfig
from ray.rllib.callbacks.callbacks import RLlibCallback


class OwnPPO(PPO):
    pass


class Notes(RLlibCallback):
    def on_episode_end(self, *, episode, metrics_logger, **others):
        metrics_logger.log_value("runner_pid", os.getpid(), reduce="max")

    def on_train_result(self, *, algorithm, result, **others):
        (rate,) = algorithm.learner_group.foreach_learner(
            lambda learner: learner.get_optimizer().param_groups[0]["lr"]
        )
        result["notes"] = {"rate": rate.get(), "id": algorithm.trial_id, "dir": algorithm.logdir}
        result["score"] = algorithm.config.lr
        result["done"] = result["training_iteration"] == 2


ray.init(num_cpus=4, include_dashboard=False)
tune.register_env("short", lambda config: gymnasium.make("CartPole-v1", max_episode_steps=10))
config = (
    PPOConfig()
    .environment("short")
    .env_runners(num_env_runners=1)
    .callbacks(Notes)
    .training(lr=tune.grid_search([1e-3, 1e-4]), num_epochs=1)
    .training(train_batch_size_per_learner=64, minibatch_size=32)
)
scheduler = tune.schedulers.PopulationBasedTraining(
    time_attr="training_iteration",
    perturbation_interval=1,
    hyperparam_mutations={"lr": lambda: 5e-3},
    resample_probability=1,
    synch=True,
)
results = tune.Tuner(
    OwnPPO,
    param_space=config,
    tune_config=tune.TuneConfig(metric="score", mode="max", scheduler=scheduler),
    run_config=tune.RunConfig(verbose=0),
).fit()
assert not results.errors, results.errors[0]
assert [result.metrics["notes"]["rate"] for result in results] == [1e-3, 5e-3]
for result in results:
    metrics = result.metrics
    assert metrics["training_iteration"] == 2
    assert metrics["env_runners"]["runner_pid"] != metrics["pid"]
    assert (metrics["notes"]["id"], metrics["notes"]["dir"]) == (metrics["trial_id"], result.path)

algorithm = OwnPPO.from_checkpoint(results.get_best_result().checkpoint)
assert algorithm.config.lr == 5e-3
assert algorithm.train()["training_iteration"] == 3
algorithm.stop()
assert tune.registry.get_trainable_cls("PPO") is PPO
print("done")
