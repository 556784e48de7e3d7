"""Tunes RLlib's PPO with population based training, on a game for two agents.

The speaker sees a target and says a word; the listener hears only the word and guesses. Each has
its own policy. The best checkpoint then plays ten episodes, which go to episodes.csv.

Needs `pip install 'ray[rllib]' torch`.
"""

import argparse
import csv
from pathlib import Path

import gymnasium
import numpy as np
import torch
from ray.rllib.callbacks.callbacks import RLlibCallback
from ray.rllib.core.rl_module import RLModule
from ray.rllib.env.multi_agent_env import MultiAgentEnv

from tunewright import tune

AGENTS = ("speaker", "listener")
WORDS, ROUNDS = 3, 5


class Signalling(MultiAgentEnv):
    def __init__(self, config=None):
        super().__init__()
        self.agents = self.possible_agents = list(AGENTS)
        self.observation_spaces = dict.fromkeys(AGENTS, gymnasium.spaces.Box(0, 1, (WORDS,)))
        self.action_spaces = dict.fromkeys(AGENTS, gymnasium.spaces.Discrete(WORDS))

    def reset(self, *, seed=None, options=None):
        self.generator, self.turns = np.random.default_rng(seed), 0
        return self.new_target(), {}

    def new_target(self):
        self.target = self.generator.integers(WORDS)
        return {"speaker": np.eye(WORDS, dtype="float32")[self.target]}

    def step(self, actions):
        self.turns += 1
        if "speaker" in actions:
            heard = {"listener": np.eye(WORDS, dtype="float32")[actions["speaker"]]}
            return heard, {}, {"__all__": False}, {"__all__": False}, {}
        rewards = dict.fromkeys(AGENTS, float(actions["listener"] == self.target))
        is_over = self.turns == 2 * ROUNDS
        seen = dict.fromkeys(AGENTS, np.zeros(WORDS, "float32")) if is_over else self.new_target()
        return seen, rewards, {"__all__": is_over}, {"__all__": False}, {}


class Scores(RLlibCallback):
    def on_episode_end(self, *, episode, metrics_logger, **others):
        for agent, own in episode.agent_episodes.items():
            metrics_logger.log_value(("score", agent), own.get_return() / ROUNDS, window=50)


def roll_out(checkpoint, path):
    with checkpoint.as_directory() as folder:
        modules = Path(folder, "learner_group/learner/rl_module")
        policies = {agent: RLModule.from_checkpoint(modules / agent) for agent in AGENTS}
    game = Signalling()
    with open(path, "w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["episode", "agent", "observation", "action", "reward"])
        for episode in range(10):
            seen, _ = game.reset(seed=episode)
            for _ in range(2 * ROUNDS):
                ((agent, view),) = seen.items()
                output = policies[agent].forward_inference({"obs": torch.from_numpy(view[None])})
                action = int(output["action_dist_inputs"].argmax())
                seen, rewards, *_ = game.step({agent: action})
                writer.writerow([episode, agent, view.argmax(), action, rewards.get(agent, 0)])


parser = argparse.ArgumentParser()
parser.add_argument("--iterations", type=int, default=20)
parser.add_argument("--population", type=int, default=2)
arguments = parser.parse_args()

tune.register_env("signalling", lambda config: Signalling(config))
rate = tune.loguniform(1e-5, 1e-2)
results = tune.Tuner(
    "PPO",
    param_space={
        "env": "signalling",
        "policies": set(AGENTS),
        "policy_mapping_fn": lambda agent, *others, **more: agent,
        "callbacks": Scores,
        "num_env_runners": 0,
        "train_batch_size_per_learner": 300,
        "minibatch_size": 64,
        "num_epochs": 4,
        "lr": rate,
    },
    tune_config=tune.TuneConfig(
        metric="env_runners/score/listener",
        mode="max",
        num_samples=arguments.population,
        scheduler=tune.schedulers.PopulationBasedTraining(
            time_attr="training_iteration",
            perturbation_interval=2,
            hyperparam_mutations={"lr": rate},
            synch=True,
        ),
    ),
    run_config=tune.RunConfig(stop={"training_iteration": arguments.iterations}),
).fit()
best = results.get_best_result()
print("Scores:", best.metrics["env_runners"]["score"], "with lr", best.config["lr"])
roll_out(best.checkpoint, "episodes.csv")
