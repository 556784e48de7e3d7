"""Users' own schedulers and stoppers, in real runs and across a resume."""

import random
import threading

import pytest

from schedulers.climbers import (
    HEIGHT,
    STEPS,
    Climber,
    Crash,
    assert_unbroken,
    climb,
    iterations_of,
    rows_of,
)
from tunewright import tune
from tunewright.tune.schedulers import (
    ASHAScheduler,
    FIFOScheduler,
    HyperBandScheduler,
    PopulationBasedTraining,
    TrialScheduler,
)

STOP_AT_4 = {"training_iteration": 4}


def test_every_trial_gets_one_closing_call_of_the_right_kind(fit):
    class CallRecorder(TrialScheduler):
        def __init__(self):
            self.calls = {}

        def note(self, trial, call):
            self.calls.setdefault(trial.config["fate"]["name"], []).append(call)

        def on_trial_add(self, controller, trial):
            self.note(trial, "add")
            if trial.config["fate"]["name"] == "removed":
                controller.stop_trial(trial)
                assert trial.status == "TERMINATED"
                assert trial not in controller.get_live_trials()

        def on_trial_result(self, controller, trial, result):
            assert controller.get_trial(trial.trial_id) is trial
            self.note(trial, result["training_iteration"])
            return self.STOP if result["config/fate/name"] == "stopped" else self.NOOP

        def on_trial_complete(self, controller, trial, result):
            self.note(trial, f"complete {result['training_iteration']}")

        def on_trial_error(self, controller, trial):
            self.note(trial, "error")

        def on_trial_remove(self, controller, trial):
            self.note(trial, "remove")

    fates = [
        {"name": "returns", "returns_at": 2},
        {"name": "raises", "raises_at": 2},
        *({"name": name} for name in ("stopped", "removed", "ends")),
    ]
    recorder = CallRecorder()
    fit(
        lambda config: climb({"rate": 1, **config["fate"]}),
        {"fate": tune.grid_search(fates)},
        scheduler=recorder,
        stop={"training_iteration": 3},
    )
    assert recorder.calls == {
        "returns": ["add", 1, 2, "complete 2"],
        "raises": ["add", 1, "error"],
        "stopped": ["add", 1, "complete 1"],
        "removed": ["add", "remove"],
        "ends": ["add", 1, 2, "complete 3"],
    }


def test_a_scheduler_takes_turns_and_ends_the_experiment(fit):
    class RoundRobin(FIFOScheduler):
        def __init__(self):
            self.order = []

        def on_trial_result(self, controller, trial, result):
            self.order.append(trial.config["rate"])
            result["turn"] = len(self.order)
            if len(self.order) == 7:
                controller.request_stop_experiment()
            return self.PAUSE

        def choose_trial_to_run(self, controller):
            return min(
                controller.get_live_trials(),
                key=lambda trial: trial.last_result.get("training_iteration", 0),
            )

    scheduler = RoundRobin()
    hungry = tune.with_resources(Climber, {"cpu": 2})
    results = fit(hungry, {"rate": tune.grid_search([1, 2, 3])}, scheduler=scheduler)
    assert scheduler.order == [1, 2, 3, 1, 2, 3, 1]
    assert [result.metrics["turn"] for result in results] == [7, 5, 6]
    assert_unbroken(results)


class Redraws(FIFOScheduler):
    """Gives the trial a random rate after each result, and checks the config in every hook."""

    def on_trial_result(self, controller, trial, result):
        assert trial.config["rate"] == result["config/rate"] == result["path"][-1]
        trial.config["rate"] = random.SystemRandom().random()
        return self.CONTINUE

    def on_trial_complete(self, controller, trial, result):
        assert trial.config["rate"] == result["path"][-1]


@pytest.mark.parametrize("trainable", [climb, Climber])
def test_an_edited_config_is_never_stale(fit, experiment, trainable):
    class Checks(Crash):
        def on_trial_result(self, trial, result, **info):
            assert result["config"]["rate"] == result["path"][-1]
            super().on_trial_result(trial, result)

    with pytest.raises(InterruptedError):
        fit(trainable, {"rate": 2}, scheduler=Redraws(), stop=STOP_AT_4, callbacks=[Checks(3)])
    results = tune.Tuner.restore(experiment, trainable).fit()
    assert len(set(results[0].metrics["path"])) == 4
    assert_unbroken(results)


def test_an_edit_that_comes_too_late_does_not_show(fit):
    class Late(FIFOScheduler):
        def on_trial_result(self, controller, trial, result):
            self.trial, trial.config = trial, {"rate": 5}
            return self.STOP

    scheduler = Late()
    assert fit(climb, {"rate": 2}, scheduler=scheduler)[0].config == {"rate": 2}
    assert scheduler.trial.config == {"rate": 2}


def test_an_override_of_a_built_in_hook_takes_effect(fit):
    class Merciful(ASHAScheduler):
        def on_trial_result(self, controller, trial, result):
            decision = super().on_trial_result(controller, trial, result)
            return self.CONTINUE if trial.config["rate"] == 1 else decision

    results = fit(
        climb,
        {"rate": tune.grid_search([3, 2, 1])},
        scheduler=Merciful(),
        stop=STOP_AT_4,
        max_concurrent_trials=1,
        **HEIGHT,
    )
    assert iterations_of(results) == [4, 1, 4]


class WatchedHyperBand(HyperBandScheduler):
    def on_trial_result(self, controller, trial, result):
        return super().on_trial_result(controller, trial, result)


class WatchedPbt(PopulationBasedTraining):
    def on_trial_result(self, controller, trial, result):
        assert trial.config["rate"] == result["path"][-1]
        return super().on_trial_result(controller, trial, result)


@pytest.mark.parametrize(
    ("subclass", "options"),
    [
        (WatchedHyperBand, {"max_t": 4, "reduction_factor": 2}),
        (
            WatchedPbt,
            {
                "perturbation_interval": 2,
                "synch": True,
                "custom_explore_fn": lambda config: {"rate": config["rate"] + 10},
            },
        ),
    ],
)
def test_a_subclass_decides_as_its_base_does_across_a_resume(fit, experiment, subclass, options):
    def run(kind, **more):
        return fit(
            Climber,
            {"rate": tune.grid_search([1, 2, 3, 4] if subclass is WatchedPbt else range(6))},
            scheduler=kind(**STEPS, **options),
            stop={"training_iteration": 5},
            **HEIGHT,
            **more,
        )

    expected = run(subclass.__base__, name="plain")
    with pytest.raises(InterruptedError):
        run(subclass, callbacks=[Crash(4)])
    results = tune.Tuner.restore(experiment, Climber).fit()
    assert [r.metrics["path"] for r in results] == [r.metrics["path"] for r in expected]


class Lengthening(TrialScheduler):
    """Each trial gets one step more than the one before."""

    def __init__(self):
        self.steps = {}

    def on_trial_add(self, controller, trial):
        self.steps[trial] = len(self.steps) + 1

    def on_trial_result(self, controller, trial, result):
        return self.STOP if result["training_iteration"] >= self.steps[trial] else self.CONTINUE


class Unpicklable(Lengthening):
    def on_trial_add(self, controller, trial):
        self.lock = threading.Lock()
        super().on_trial_add(controller, trial)


class LengtheningStopper(tune.Stopper):
    def __init__(self):
        self.steps = {}

    def __call__(self, trial_id, result):
        return result["training_iteration"] >= self.steps.setdefault(trial_id, len(self.steps) + 1)


@pytest.mark.filterwarnings("ignore:the state of Unpicklable")
@pytest.mark.parametrize(
    ("argument", "kind"),
    [("scheduler", Lengthening), ("scheduler", Unpicklable), ("stop", LengtheningStopper)],
)
def test_state_survives_a_crash_and_an_extension(fit, experiment, argument, kind):
    policy = {argument: kind()}
    with pytest.raises(InterruptedError):
        fit(
            climb,
            {"rate": 1},
            num_samples=3,
            max_concurrent_trials=1,
            callbacks=[Crash(3)],
            **policy,
        )
    assert iterations_of(tune.Tuner.restore(experiment, climb).fit()) == [1, 2, 3]
    results = tune.Tuner.restore(experiment, climb, num_samples=5).fit()
    assert [len(rows_of(result)) for result in results] == [1, 2, 3, 4, 5]


def test_a_wrong_answer_is_named(fit):
    class Silent(FIFOScheduler):
        def on_trial_result(self, controller, trial, result):
            pass

    with pytest.raises(ValueError, match=r"Silent\.on_trial_result must return"):
        fit(climb, {"rate": 1}, scheduler=Silent())
