"""Scripts that need Ray itself, under the alias, where it is not installed."""

import pytest

import tunewright
from tunewright import tune


def test_a_trainable_that_is_sure_to_need_ray_is_refused_before_any_trial(aliased):
    output = aliased("""
        import ray
        from ray import tune

        def task(config):
            return {"y": sum(ray.get([ray.remote(abs).remote(each) for each in range(3)]))}

        def actor(config, size):
            for _ in range(size):
                @ray.remote
                class Counter: ...

        def read():
            from ray.data import read_csv

        def data(config):
            read()

        class Queued(tune.Trainable):
            def step(self):
                ray.util.queue.Queue()

        for each in (task, tune.with_parameters(actor, size=1), data, Queued):
            try:
                tune.Tuner(each)
            except ImportError as error:
                print(error)
    """)
    advice = "it needs Ray itself. Run `pip install 'ray{}'`, and import it from `ray`."
    assert output.stdout.splitlines() == [
        f"task uses ray.remote: {advice.format('')}",
        f"actor uses ray.remote: {advice.format('')}",
        f"read uses ray.data: {advice.format('[data]')}",
        f"step uses ray.util.queue: {advice.format('')}",
    ]


def test_a_use_that_may_not_happen_is_left_to_the_trial(aliased):
    output = aliased("""
        import ray
        from ray import tune

        def train(config):
            try:
                from ray import data
            except ImportError:
                pass
            if not config["is_parallel"]:
                return {"y": 1}
            ray.remote(abs)

        space = {"is_parallel": tune.grid_search([False, True])}
        quiet = tune.RunConfig(verbose=0)
        serial, parallel = tune.Tuner(train, param_space=space, run_config=quiet).fit()
        print(serial.metrics["y"], "pip install 'ray'" in str(parallel.error))
    """)
    assert output.stdout == "1 True\n"


def test_a_variable_that_is_called_ray_is_not_ray(aliased):
    output = aliased("""
        from types import SimpleNamespace
        import ray
        from ray import tune

        def local(config):
            ray = SimpleNamespace(data=1)
            return {"y": ray.data}

        def argument(config, ray):
            return {"y": ray.data}

        def enclose(ray):
            def enclosed(config):
                return {"y": ray.data}
            return enclosed

        beam = SimpleNamespace(data=2)
        for each in (local, tune.with_parameters(argument, ray=beam), enclose(beam)):
            print(tune.run(each, verbose=0).trials[0].last_result["y"])
    """)
    assert output.stdout.split() == ["1", "2", "2"]


def test_an_algorithm_by_name_says_what_to_install():
    with pytest.raises(tune.TuneError, match=r"pip install 'ray\[rllib\]'"):
        tune.Tuner("PPO")


def test_there_is_no_cluster_to_find():
    with pytest.raises(ConnectionError, match=r"pip install 'tunewright\[ray\]'"):
        tunewright.init("auto")
    assert not tunewright.is_initialized()
