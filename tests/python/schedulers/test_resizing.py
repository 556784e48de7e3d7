import pytest

import tunewright
from schedulers.climbers import HEIGHT, Climber, assert_unbroken, climb, iterations_of, rows_of
from tunewright import tune
from tunewright.tune.schedulers import HyperBandForBOHB, ResourceChangingScheduler
from tunewright.tune.schedulers.resource_changing_scheduler import (
    DistributeResources,
    DistributeResourcesToTopJob,
)


def cpus_of(result):
    return [row["cpus"] for row in rows_of(result)]


@pytest.mark.parametrize(
    ("trainable", "options", "grown"),
    [
        (climb, {}, 8),
        (Climber, {"reserve_resources": {"CPU": 3}}, 5),
        (Climber, {"increase_by": {"CPU": 2}}, 7),
        (climb, {"increase_by": {"cpu": 2}, "increase_by_times": 1}, 3),
    ],
)
def test_a_lone_trial_grows_into_idle_cpus(fit, trainable, options, grown):
    tunewright.init(num_cpus=8)
    scheduler = ResourceChangingScheduler(None, DistributeResources(**options))
    results = fit(trainable, {"rate": 1}, scheduler=scheduler, stop={"training_iteration": 4})
    assert cpus_of(results[0]) == [1, grown, grown, grown]
    assert scheduler.base_trial_resources == tune.PlacementGroupFactory([{"CPU": 1}])
    assert_unbroken(results)


def test_trials_share_equally_under_a_scheduler_that_pauses(fit):
    tunewright.init(num_cpus=6)
    results = fit(
        Climber,
        {"rate": tune.grid_search([1, 2, 3])},
        scheduler=ResourceChangingScheduler(HyperBandForBOHB(max_t=6, reduction_factor=3)),
        **HEIGHT,
    )
    assert iterations_of(results) == [2, 6, 6]  # a bracket for 5 keeps 2
    assert [cpus_of(result)[:2] for result in results] == [[1, 2]] * 3
    assert all(cpus_of(result)[-1] in (3, 6) for result in results[1:])
    assert_unbroken(results)


def test_the_top_job_takes_what_the_others_leave(fit):
    tunewright.init(num_cpus=5)
    scheduler = ResourceChangingScheduler(
        HyperBandForBOHB(max_t=3),
        DistributeResourcesToTopJob(
            increase_by={"CPU": 1}, increase_by_times=2, metric="rank", mode="min"
        ),
    )

    class Ranked(Climber):
        def step(self):
            return {**super().step(), "rank": None if self.config["rate"] < 3 else 1}

    results = fit(Ranked, {"rate": tune.grid_search([1, 2, 3])}, scheduler=scheduler, **HEIGHT)
    assert [cpus_of(result) for result in results] == [[1], [1], [1, 3, 3]]


def test_a_users_function_decides_and_a_trial_without_checkpoints_is_left_alone(fit, capfd):
    def allocate(controller, trial, result, scheduler):
        return (
            {"cpu": controller._resource_updater.get_num_cpus()} if result["height"] > 1 else None
        )

    def forgetful(config):
        for height in range(4):
            yield {"height": height, "cpus": tune.get_context().get_trial_resources().head_cpus}

    scheduler = tune.create_scheduler("resource_changing", resources_allocation_function=allocate)
    assert cpus_of(fit(climb, {"rate": 1, "returns_at": 4}, scheduler=scheduler)[0]) == [1, 1, 2, 2]
    assert cpus_of(fit(forgetful, scheduler=scheduler)[0]) == [1] * 4
    assert "keeps its resources" in "".join(capfd.readouterr())


def test_what_cannot_work_is_named(fit):
    with pytest.raises(ValueError, match="resources_allocation_function"):
        ResourceChangingScheduler(None, DistributeResources)
    with pytest.raises(ValueError, match="increase_by"):
        DistributeResources(increase_by={"CPU": -1})
    with pytest.raises(ValueError, match="99 CPU"):
        fit(climb, {"rate": 1}, scheduler=ResourceChangingScheduler(None, lambda *_: {"cpu": 99}))
