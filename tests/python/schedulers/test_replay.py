"""Members of a population, driven by hand, are replayed by real trials."""

import pytest

from schedulers.climbers import exploits_of
from stand_in import Controller
from tunewright import tune
from tunewright.tune.schedulers import PopulationBasedTraining, PopulationBasedTrainingReplay

# Trial, time and score.
ASYNCHRONOUS = """0 10 0, 1 11 10, 2 12 0, 3 13 0, 0 20 -10, 2 20 -20, 3 22 0, 1 18 0, 1 30 0,
    2 24 0, 3 36 10, 0 22 0, 0 42 20, 3 45 -40, 2 32 -50, 1 37 30, 2 50 -60, 0 52 0, 1 47 0,
    2 47 0, 3 52 0"""
SYNCHRONOUS = """0 10 0, 1 11 10, 2 12 0, 3 13 -1, 0 27 -10, 2 27 -20, 3 27 0, 1 18 1, 2 31 0,
    3 41 10, 0 38 -1, 1 30 0, 0 47 20, 3 50 -40, 2 39 -50, 1 37 30"""


class Lineages(Controller):
    """A trial's state is the list of the configs of its steps."""

    def save(self, trial):
        return list(trial.steps)

    def restore(self, trial, checkpoint):
        trial.steps = list(checkpoint)


class Remembers(tune.Trainable):
    def setup(self, config):
        self.steps = []

    def step(self):
        self.steps.append(self.config)
        return {"steps": list(self.steps)}

    def save_checkpoint(self, checkpoint_dir):
        return {}

    def load_checkpoint(self, checkpoint):
        pass

    def reset_config(self, new_config):
        return True


@pytest.mark.parametrize(
    ("reports", "exploits", "lineages"),
    [
        pytest.param(
            ASYNCHRONOUS,
            [(0, 1, 11), (2, 1, 11), (0, 3, 36), (3, 0, 42), (2, 0, 42), (2, 1, 37)],
            {0: (52, 3, [36]), 2: (47, 1, [37]), 3: (52, 3, [36, 42])},
            id="pbt_19",
        ),
        pytest.param(
            SYNCHRONOUS,
            [(3, 1, 11), (2, 1, 18), (0, 3, 41)],
            {0: (47, 1, [11, 41]), 2: (39, 1, [18]), 3: (50, 1, [11])},
            id="pbt_20",
        ),
    ],
)
def test_a_replay_follows_the_lineage(fit, tmp_path, reports, exploits, lineages):
    scheduler = PopulationBasedTraining(
        time_attr="training_iteration",
        metric="score",
        mode="max",
        perturbation_interval=5,
        resample_probability=0,
        hyperparam_mutations={"rate": lambda: 100.0, "batch": lambda: 10},
        synch=reports is SYNCHRONOUS,
    )
    controller = Lineages(scheduler, tmp_path)
    for variant in range(4):
        controller.add("RUNNING", rate=2.0, depth=3, batch=10, variant=variant).steps = []
    for number, time, score in (map(int, report.split()) for report in reports.split(",")):
        trial = controller.trials[number]
        trial.steps += [trial.config] * (time - len(trial.steps))
        controller.report(number, time, score)
    logged = [(int(line[0][0]), int(line[1][0]), line[3]) for line in exploits_of(tmp_path)]
    assert logged == exploits

    for number, (length, founder, switches) in lineages.items():
        replay = PopulationBasedTrainingReplay(tmp_path / f"pbt_policy_{number}.txt")
        results = fit(Remembers, scheduler=replay, stop={"training_iteration": length})
        steps = results[0].metrics["steps"]
        assert steps == controller.trials[number].steps
        assert steps[0]["variant"] == founder
        assert [step for step in range(1, length) if steps[step] != steps[step - 1]] == switches
    with pytest.raises(ValueError, match="pbt_policy_1"):
        PopulationBasedTrainingReplay(tmp_path / "pbt_policy_1.txt")
