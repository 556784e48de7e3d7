"""A stand-in for the controller, with which tests drive schedulers by hand."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(eq=False)
class Trial:
    trial_id: str
    experiment_tag: str
    config: dict = field(default_factory=dict)
    status: str = "PENDING"
    last_result: dict = field(default_factory=dict)
    checkpoint: Any = None


class Searcher:
    def __init__(self):
        self.paused, self.unpaused = [], []

    def on_pause(self, trial_id):
        self.paused.append(int(trial_id))

    def on_unpause(self, trial_id):
        self.unpaused.append(int(trial_id))


class Controller:
    def __init__(self, scheduler, experiment_path=None):
        self.scheduler = scheduler
        self.experiment_path = experiment_path
        self.search_alg = Searcher()
        self.trial_executor = self
        self.trials = []

    def get_trials(self):
        return self.trials

    def stop_trial(self, trial):
        if trial.status == "RUNNING":
            self.scheduler.on_trial_complete(self, trial, trial.last_result)
        else:
            self.scheduler.on_trial_remove(self, trial)
        trial.status = "TERMINATED"

    def save(self, trial):
        return f"state of {trial.trial_id}"

    def restore(self, trial, checkpoint):
        trial.checkpoint = checkpoint

    def add(self, status="PENDING", **config):
        number = len(self.trials)
        trial = Trial(str(number), f"{number}tag", config)
        self.trials.append(trial)
        self.scheduler.on_trial_add(self, trial)
        trial.status = status
        return trial

    def deliver(self, number, result):
        """Stores the result, delivers it and carries out the answer."""
        trial = self.trials[number]
        trial.last_result = result
        decision = self.scheduler.on_trial_result(self, trial, result)
        if decision == "STOP":
            self.stop_trial(trial)
        elif decision == "PAUSE":
            trial.status = "PAUSED"
        return decision

    def report(self, number, time, score):
        return self.deliver(number, {"training_iteration": time, "score": score})
