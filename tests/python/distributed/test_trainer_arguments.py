"""What a `TorchTrainer` refuses before any worker starts. None of this needs PyTorch."""

import os

import pytest
from tunewright.train import ScalingConfig
from tunewright.train.torch import TorchTrainer
from tunewright.tune.integration.ray_train import TuneReportCallback

import tunewright
from tunewright import train, tune


def work(config):
    pass


@pytest.mark.parametrize(
    ("scaling", "error"),
    [
        ({"num_workers": 0}, "at least 1"),
        ({"num_workers": (1, 4)}, "elastic num_workers is not supported: give one number"),
        ({"use_tpu": True}, "use_tpu is not supported"),
        ({"label_selector": {"zone": "a"}}, "label_selector .* custom resource"),
        ({"resources_per_worker": {"GPU": 1}}, "use_gpu is False"),
        ({"use_gpu": True, "resources_per_worker": {"CPU": 1, "GPU": 0}}, "use_gpu is True"),
        ({"resources_per_worker": {"CPU": -1}}, "at least 0"),
        ({"placement_strategy": "STRICT_SPREAD"}, "STRICT_SPREAD. is not supported"),
        ({"num_workers": 3}, "3 x .* can never fit"),
        ({"accelerator_type": "A100"}, "accelerator_type:A100.* can never fit"),
    ],
)
def test_a_scaling_that_cannot_be_honoured(scaling, error):
    tunewright.init(num_cpus=2)
    with pytest.raises(ValueError, match=error):
        TorchTrainer(work, scaling_config=ScalingConfig(**scaling)).fit()


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda: TorchTrainer(lambda config, data: 1), "a config or nothing"),
        (lambda: TorchTrainer(work, scaling_config={"num_workers": 2}), "must be a ScalingConfig"),
        (lambda: TorchTrainer(work, datasets={"train": [1]}), "ray.data.Dataset"),
        (lambda: TorchTrainer(work, validation_config=1), "validate in the training function"),
        (lambda: TorchTrainer.can_restore("path"), r"fit\(\) goes on"),
        (lambda: tune.Tuner(TorchTrainer(work), param_space={"lr": 1}), "train_loop_config"),
        (lambda: train.RunConfig(worker_runtime_env={"pip": ["a"]}), "driver's packages"),
        (lambda: train.RunConfig(logging_config=1), "logging_config .*: use verbose"),
        (lambda: train.FailureConfig(max_preemption_failures=2), "not supported: use max_failures"),
        (lambda: train.get_dataset_shard(), "training function of a TorchTrainer"),
        (TuneReportCallback, "inside a trial"),
    ],
)
def test_a_mistake_is_named(call, error):
    with pytest.raises((ValueError, RuntimeError), match=error):
        call()


def test_what_has_no_effect_is_warned_of():
    with pytest.warns(UserWarning, match="SPREAD. has no effect"):
        TorchTrainer(work, scaling_config=ScalingConfig(placement_strategy="SPREAD"))
    with pytest.warns(UserWarning, match="train_loop_config .* not searched"):
        TorchTrainer(work, train_loop_config={"lr": tune.uniform(0, 1)})


def test_a_worker_reserves_a_gpu_or_else_a_cpu():
    assert ScalingConfig(num_workers=3).total_resources == {"CPU": 3}
    assert ScalingConfig(num_workers=3, use_gpu=True).total_resources == {"GPU": 3}
    scaling = ScalingConfig(num_workers=2, use_gpu=True, resources_per_worker={"CPU": 4, "disk": 1})
    assert scaling.total_resources == {"CPU": 8, "GPU": 2, "disk": 2}
    again = ScalingConfig.from_placement_group_factory(scaling.as_placement_group_factory())
    assert (again.num_workers, again.total_resources) == (2, scaling.total_resources)


def test_a_scaling_config_is_a_request_too(fit):
    def look(config):
        return tune.get_context().get_trial_resources().required_resources

    assert fit(tune.with_resources(look, ScalingConfig(num_workers=2)))[0].metrics["CPU"] == 2


def test_a_runs_variables_reach_its_trials_and_are_not_stored(fit, experiment):
    variables = {"env_vars": {"TOKEN": "hush-hush"}}
    (result,) = fit(lambda config: len(os.environ["TOKEN"]), worker_runtime_env=variables)
    assert result.metrics["_metric"] == 9
    assert not [
        path for path in experiment.rglob("*.*") if path.is_file() and b"hush" in path.read_bytes()
    ]
