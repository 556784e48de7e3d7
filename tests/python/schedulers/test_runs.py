"""The built-in schedulers, over real trials."""

import math
import time
from pathlib import Path

import pytest

import tunewright
from schedulers.climbers import (
    HEIGHT,
    STEPS,
    Climber,
    Crash,
    ResettingClimber,
    assert_unbroken,
    climb,
    exploits_of,
    iterations_of,
    rows_of,
)
from tunewright import tune
from tunewright.tune.schedulers import (
    PB2,
    AsyncHyperBandScheduler,
    FIFOScheduler,
    HyperBandForBOHB,
    HyperBandScheduler,
    MedianStoppingRule,
    PopulationBasedTraining,
    PopulationBasedTrainingReplay,
)
from tunewright.tune.search import TuneBOHB

BOTH_KINDS = pytest.mark.parametrize("trainable", [climb, Climber])


def rates(*values):
    return {"rate": tune.grid_search(values)}


def pbt(**options):
    mutations = {"rate": tune.uniform(0, 1)}
    return PopulationBasedTraining(
        **{**STEPS, "perturbation_interval": 2, "hyperparam_mutations": mutations, **options}
    )


def test_e2e_1_a_stopped_function_leaves_its_with_block(fit):
    class Status:
        def __enter__(self):
            Path("status.txt").write_text("entered")

        def __exit__(self, *exception):
            Path("status.txt").write_text(Path("status.txt").read_text() + " left")

    def train(config):
        with Status():
            for step in range(10):
                tune.report({"step": step})

    class StopAtOnce(FIFOScheduler):
        def on_trial_result(self, controller, trial, result):
            return self.STOP

    results = fit(train, rates(1, 2), scheduler=StopAtOnce())
    assert iterations_of(results) == [1, 1]
    assert [Path(r.path, "status.txt").read_text() for r in results] == ["entered left"] * 2


class SavesAFile(tune.Trainable):
    def step(self):
        return {"count": self.iteration}

    def save_checkpoint(self, checkpoint_dir):
        Path(checkpoint_dir, "state").write_text("saved")
        return str(Path(checkpoint_dir, "state"))


class SavesADict(SavesAFile):
    def save_checkpoint(self, checkpoint_dir):
        return {"count": self.iteration}

    def load_checkpoint(self, checkpoint):
        assert checkpoint == {"count": self.iteration}


@pytest.mark.parametrize("trainable", [SavesAFile, SavesADict], ids=["e2e_2", "e2e_3"])
def test_pbt_over_a_class_with_periodic_checkpoints(trainable, tmp_path):
    tunewright.init(num_cpus=2)
    mutations = {"rate": lambda: 100.0, "batch": lambda: 10, "variant": [100]}
    analysis = tune.run(
        trainable,
        metric="count",
        mode="max",
        scheduler=pbt(hyperparam_mutations=mutations, resample_probability=0),
        config={"rate": 2.0, "batch": 10, "variant": 1},
        num_samples=3,
        checkpoint_freq=3,
        stop={"training_iteration": 30},
        storage_path=tmp_path,
        verbose=0,
    )
    assert [(t.status, t.has_checkpoint()) for t in analysis.trials] == [("TERMINATED", True)] * 3


@pytest.mark.parametrize(
    ("scheduler", "searcher"),
    [
        pytest.param(FIFOScheduler, None, id="e2e_4"),
        pytest.param(AsyncHyperBandScheduler, None, id="e2e_5"),
        pytest.param(HyperBandForBOHB, TuneBOHB, id="e2e_6"),
        pytest.param(MedianStoppingRule, None, id="e2e_7"),
        pytest.param(PopulationBasedTraining, None, id="e2e_8"),
    ],
)
def test_a_bare_number_with_a_mode_alone(fit, scheduler, searcher):
    results = fit(
        lambda config: config["value"],
        {"value": tune.uniform(-2, 2)},
        mode="max",
        scheduler=scheduler(),
        search_alg=searcher and searcher(),
    )
    best = results.get_best_result()
    assert (best.error, best.metrics["_metric"]) == (None, best.config["value"])


@BOTH_KINDS
def test_hyperband_pauses_and_resumes_more_trials_than_slots(fit, trainable):
    scheduler = HyperBandScheduler(max_t=9)
    results = fit(trainable, rates(*range(17)), scheduler=scheduler, **HEIGHT)
    assert iterations_of(results) == [9] * 3 + [3, 3, 3, 9, 9] + [1] * 6 + [3, 3, 9]
    assert scheduler.state() == {"num_brackets": 3, "num_stopped": 11}
    assert_unbroken(results)


def test_bohb_learns_from_budgets(fit):
    results = fit(
        ResettingClimber,
        {"rate": tune.uniform(0, 1)},
        scheduler=HyperBandForBOHB(max_t=9),
        search_alg=TuneBOHB(seed=0, max_concurrent=2),
        num_samples=51,
        reuse_actors=True,
        **HEIGHT,
    )
    assert set(iterations_of(results)) == {1, 3, 9}
    assert rows_of(results[0])[0]["hyperband_info"] == {"budget": 1}
    assert sum(result.config["rate"] > 0.7 for result in list(results)[-25:]) >= 13


@pytest.mark.parametrize("kind", [HyperBandScheduler, HyperBandForBOHB])
def test_p2_brackets_close_although_trials_raise_return_and_jump(fit, kind):
    def train(config):
        tune.report({"height": 0, "time": 0})
        if config["rate"] == 0:
            raise RuntimeError("slipped")
        for step in range(1, 2 if config["rate"] == 1 else 99):
            tune.report(
                {"height": config["rate"], "time": step * (7 if config["rate"] == 2 else 1)}
            )

    scheduler = kind(time_attr="time", max_t=10, reduction_factor=2)
    results = fit(train, rates(*range(6)), scheduler=scheduler, max_concurrent_trials=1, **HEIGHT)
    assert (results.num_terminated, results.num_errors) == (5, 1)
    assert scheduler.brackets() == []


def test_p2_a_stalled_run_names_the_blocked_trials(fit):
    class Stubborn(FIFOScheduler):
        def choose_trial_to_run(self, controller):
            return None

    with pytest.raises(tune.TuneError, match=r"nothing is running.*climb_\w+ \(PENDING\)"):
        fit(climb, rates(1), scheduler=Stubborn())


@BOTH_KINDS
def test_the_median_rule_stops_those_below_it(fit, trainable):
    results = fit(
        trainable,
        rates(3, 4, 1, 5),
        scheduler=MedianStoppingRule(**STEPS, grace_period=2, min_samples_required=2),
        max_concurrent_trials=1,
        stop={"training_iteration": 4},
        **HEIGHT,
    )
    assert iterations_of(results) == [4, 4, 2, 4]


@pytest.mark.parametrize("synch", [False, True])
@pytest.mark.parametrize("trainable", [climb, Climber, ResettingClimber])
def test_pbt_exploits_with_more_trials_than_slots_and_can_be_replayed(
    fit, experiment, trainable, synch
):
    stop = {"training_iteration": 8}
    scheduler = pbt(synch=synch, quantile_fraction=0.5)
    results = fit(
        trainable,
        rates(8.0, 4.0, 0.02, 0.01),
        scheduler=scheduler,
        stop=stop,
        reuse_actors=trainable is ResettingClimber,
        **HEIGHT,
    )
    assert iterations_of(results) == [8] * 4
    assert_unbroken(results)
    assert len(exploits_of(experiment)) == scheduler.num_perturbations > 0
    weakest = results[3].metrics
    assert weakest["path"][0] in (8.0, 4.0)

    replay = PopulationBasedTrainingReplay(experiment / f"pbt_policy_{weakest['trial_id']}.txt")
    replayed = fit(trainable, scheduler=replay, stop=stop, name="replay")
    assert replayed[0].metrics["path"] == weakest["path"]


def test_p3_the_barrier_counts_live_members_across_a_resume(fit, experiment):
    ends = [{}, {}, {"returns_at": 3}, {"raises_at": 6}]

    def train(config):
        climb({**config, **ends[int(tune.get_context().get_trial_id()[-1])]})

    with pytest.raises(InterruptedError):
        fit(
            train,
            rates(1.0, 4.0, 2.0, 3.0),
            scheduler=pbt(synch=True, burn_in_period=5),
            stop={"training_iteration": 12},
            callbacks=[Crash(8)],
            **HEIGHT,
        )
    results = tune.Tuner.restore(experiment, train).fit()
    assert [result.metrics["training_iteration"] for result in results] == [12, 12, 3, 5]
    assert [line[2] for line in exploits_of(experiment)] == [5, 7, 9, 11]
    assert_unbroken(results)


def test_a_copy_waits_for_the_save_that_a_crash_cut_off(fit, experiment):
    class SlowToSave(Climber):
        def save_checkpoint(self, checkpoint_dir):
            while self.config["rate"] == 4 and not (experiment / "crashed").exists():
                time.sleep(0.01)
            return super().save_checkpoint(checkpoint_dir)

    with pytest.raises(InterruptedError):
        fit(
            SlowToSave,
            rates(1, 2, 3, 4),
            scheduler=pbt(synch=True),
            stop={"training_iteration": 4},
            callbacks=[Crash(3)],
            **HEIGHT,
        )
    results = tune.Tuner.restore(experiment, SlowToSave).fit()
    assert results[0].metrics["path"][:2] == [4, 4]
    assert_unbroken(results)


def test_members_that_share_a_slot_get_past_a_peak_in_their_score(fit):
    class Overfitting(Climber):
        def step(self):
            return {**super().step(), "height": -abs(self.iteration - 1)}

    tunewright.init(num_cpus=1)
    reports = []

    def stop(trial_id, result):
        reports.append(trial_id)
        return result["training_iteration"] == 8 or len(reports) > 200

    results = fit(Overfitting, rates(1, 2, 3), scheduler=pbt(), stop=stop, **HEIGHT)
    assert iterations_of(results) == [8, 8, 8]
    assert_unbroken(results)


def test_a_trial_that_waits_for_its_copy_has_no_checkpoint_yet(fit):
    answers = set()

    class Ask(tune.Callback):
        def on_step_end(self, iteration, trials, **info):
            answers.update((t.has_checkpoint(), t.checkpoint is not None) for t in trials)

    fit(
        Climber,
        rates(1, 2, 3, 4),
        scheduler=pbt(synch=True),
        stop={"training_iteration": 6},
        callbacks=[Ask()],
        **HEIGHT,
    )
    assert answers == {(False, False), (True, True)}


def test_p16_no_restore_finds_its_checkpoint_missing(fit, experiment):
    class Sinking(tune.Trainable):
        def step(self):
            time.sleep(0.002)
            return {"height": -self.iteration, "should_checkpoint": True}

        def save_checkpoint(self, checkpoint_dir):
            Path(checkpoint_dir, "iteration").write_text(str(self.iteration))

        def load_checkpoint(self, checkpoint):
            time.sleep(0.02 if hasattr(self, "has_loaded") else 1)
            self.has_loaded = True
            assert Path(checkpoint, "iteration").read_text() == str(self.iteration)

        def reset_config(self, new_config):
            return True

    class Enough(tune.Stopper):
        def stop_all(self):
            return scheduler.num_perturbations >= 200

    tunewright.init(num_cpus=4)
    scheduler = pbt(perturbation_interval=1, quantile_fraction=0.5)
    keep = tune.CheckpointConfig(num_to_keep=1, checkpoint_score_attribute="height")
    results = fit(
        Sinking, num_samples=4, scheduler=scheduler, stop=Enough(), checkpoint_config=keep, **HEIGHT
    )
    assert not results.errors
    assert len(exploits_of(experiment)) >= 200
    # The best and the latest stay.
    assert all(1 <= len(list(Path(result.path).glob("checkpoint_*"))) <= 2 for result in results)


@pytest.mark.parametrize("scheduler", [pbt, lambda: HyperBandForBOHB(max_t=9)], ids=["pbt", "bohb"])
def test_p17_a_function_without_checkpoints_is_told_once(fit, experiment, capfd, scheduler):
    def train(config):
        for step in range(1, 7):
            tune.report({"height": step * config["rate"], "step": step})

    results = fit(train, rates(1.0, 2.0, 3.0, 4.0), scheduler=scheduler(), **HEIGHT)
    assert "".join(capfd.readouterr()).count("checkpoints are required") == 1
    assert not results.errors
    assert exploits_of(experiment) == []
    assert all(row["step"] == row["training_iteration"] for r in results for row in rows_of(r))


@pytest.mark.parametrize("mode", ["min", "max"])
def test_p36_nan_loses_a_cut_and_is_never_a_donor(fit, experiment, mode):
    space = rates(math.nan, 0.3, math.inf, 0.2)
    cut = fit(
        Climber,
        space,
        metric="height",
        mode=mode,
        scheduler=HyperBandForBOHB(max_t=2, reduction_factor=2),
        name="cut",
    )
    assert iterations_of(cut)[:2] == [1, 2]
    fit(
        Climber,
        space,
        metric="height",
        mode=mode,
        scheduler=pbt(synch=True),
        stop={"training_iteration": 3},
    )
    ((taker, donor, *_),) = exploits_of(experiment)
    assert (taker[0], donor[0]) == ("0", "3" if mode == "min" else "2")


def test_pb2_raises_the_rate_and_resumes(fit, experiment):
    scheduler = PB2(
        **STEPS, perturbation_interval=1, hyperparam_bounds={"rate": [0, 1]}, synch=True
    )
    with pytest.raises(InterruptedError):
        fit(
            ResettingClimber,
            rates(0.01, 0.02, 0.03, 0.04),
            scheduler=scheduler,
            stop={"training_iteration": 10},
            callbacks=[Crash(5)],
            reuse_actors=True,
            **HEIGHT,
        )
    results = tune.Tuner.restore(experiment, ResettingClimber).fit()
    assert iterations_of(results) == [10] * 4
    assert_unbroken(results)
    assert 0.9 < results.get_best_result().config["rate"] <= 1
    with pytest.raises(ValueError, match="hyperparam_bounds"):
        tune.create_scheduler("pb2")
