import json
import os

from ray.tune import Trainable, TrainingResult


class LineModel(Trainable):
    def _setup(self):
        self.state = {"error": 1.0, "steps": 0}

    def _train(self):
        self.state["error"] *= 1 - self.config["rate"]
        self.state["steps"] += 1
        return TrainingResult(mean_loss=self.state["error"], timesteps_this_iter=1, info=self.state)

    def _save(self, checkpoint_dir):
        path = os.path.join(checkpoint_dir, "checkpoint")
        with open(path, "w") as file:
            json.dump(self.state, file)
        return path

    def _restore(self, checkpoint_path):
        with open(checkpoint_path) as file:
            self.state = json.load(file)
