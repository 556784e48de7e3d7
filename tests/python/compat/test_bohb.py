from tunewright import tune
from tunewright.tune.schedulers import HyperBandForBOHB
from tunewright.tune.search.bohb import TuneBOHB


def test_bohb_nears_a_bound_but_never_suggests_it(fit):
    results = fit(
        lambda config: {"score": 1 / config["width"] + config["height"]},
        {"width": tune.uniform(0, 20), "height": tune.uniform(0, 1)},
        metric="score",
        mode="max",
        search_alg=TuneBOHB(seed=0),
        scheduler=HyperBandForBOHB(max_t=1),
        num_samples=40,
        max_concurrent_trials=1,
    )
    assert not results.errors
    assert 0 < min(result.config["width"] for result in results) < 0.1
    assert max(result.config["height"] for result in results) < 1
