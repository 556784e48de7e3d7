"""Uses Ray's tasks, actors and data sets beside Tune. Run it under the alias."""

import contextlib
import importlib
import os
import sys

import ray
from ray import tune
from ray.exceptions import RayTaskError

import tunewright

ray.init(num_cpus=2, include_dashboard=False, runtime_env={"env_vars": {"FROM_INIT": "yes"}})
early = ray.put(20)
assert "ray._raylet" not in sys.modules

# Importing a module first must leave the function of the same name in place.
from ray.util.placement_group import placement_group  # noqa: E402

assert ray.util.placement_group is placement_group


@ray.remote(num_cpus=0)
class Counter:
    count = 0

    def add(self, amount):
        self.count += amount
        return self.count


@ray.remote
def look(amount):
    from ray import tune

    if amount is None:
        raise KeyError("no amount")
    return amount + 1, tune.__name__, os.environ["FROM_INIT"]


@ray.remote
def unpack(box):
    rays_own = sys.modules["ray._private.worker"]
    values = [ray.get(box["inner"]), ray.get(early), rays_own.get(box["inner"])]
    return values, rays_own.wait([early]) == ([early], []), ray.tune.__name__


def train(config, rows):
    value, tuner, variable = ray.get(look.remote(config["late"]))
    ray.get(counter.add.remote(early))
    tune.report(
        {
            "seen": [value, tuner, variable, sum(row["id"] for row in rows.iter_rows())],
            "count": ray.get(ray.get_actor("counter").add.remote(1)),
        }
    )
    if config["fails"]:
        ray.get(look.remote(None))


assert ray.get([look.remote(early), early]) == [(21, "tunewright.tune", "yes"), 20]
assert ray.get(unpack.remote({"inner": early})) == ([20, 20, 20], True, "tunewright.tune")
assert ray.wait([early]) == ([early], [])
assert isinstance(early, ray.ObjectRef)
with contextlib.suppress(RayTaskError):  # the class was imported before Ray was
    ray.get(look.remote(None))
    sys.exit("the task did not fail")

counter = Counter.options(name="counter").remote()
rows = ray.data.from_items([{"id": each} for each in range(4)])
request = tune.PlacementGroupFactory([{"CPU": 1}, {"CPU": 1}])
first, second = tune.Tuner(
    tune.with_resources(tune.with_parameters(train, rows=rows), request),
    param_space={"late": ray.put(4), "fails": tune.grid_search([False, True])},
    run_config=tune.RunConfig(verbose=0),
).fit()
assert first.error is None, first.error
assert first.metrics["seen"] == second.metrics["seen"] == [5, "tunewright.tune", "yes", 6]
assert (first.metrics["count"], second.metrics["count"]) == (21, 42)
assert isinstance(second.error, RayTaskError)
assert "no amount" in str(second.error)
assert ray.get(first.config["late"]) == 4
assert isinstance(first.config["late"], ray.ObjectRef)

# With Ray loaded, every way to import Tune still gives Tunewright.
import ray.tune.schedulers  # noqa: E402
from ray.tune.suggest import ConcurrencyLimiter  # noqa: E402

assert ray.tune is importlib.import_module("ray.tune") is tunewright.tune
assert __import__("ray.tune", fromlist=["run"]) is tunewright.tune
assert ConcurrencyLimiter is tunewright.tune.search.ConcurrencyLimiter

ray.shutdown()
assert not ray.is_initialized()
print("done")
