"""Any mapping is a group of keys, and any real number is a number."""

import collections
import sys
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

import tunewright
from tunewright import tune
from tunewright.tune.schedulers import ASHAScheduler
from tunewright.tune.schedulers.pbt import explore
from tunewright.tune.search import Searcher


def attribute_dict(**items):
    class AttributeDict(dict):
        def __init__(self, **items):
            super().__init__(items)
            self.__dict__ = self

    return AttributeDict(**items)


def read_only(**items):
    class ReadOnly(collections.abc.Mapping):
        def __init__(self, items):
            self._items = dict(items)

        def __getitem__(self, key):
            return self._items[key]

        def __iter__(self):
            return iter(self._items)

        def __len__(self):
            return len(self._items)

    return ReadOnly(items)


MAPPINGS = [
    collections.OrderedDict,
    collections.UserDict,
    lambda **items: collections.defaultdict(list, items),
    attribute_dict,
    read_only,
]


@pytest.mark.parametrize("make", MAPPINGS)
def test_a_mapping_is_searched_by_key_and_keeps_its_type(fit, make):
    group = make(lr=tune.grid_search([0.1, 0.2]), momentum=0.9)

    def train(config):
        return {"kind": type(config["opt"]).__name__, "lr": config["opt"]["lr"]}

    results = fit(train, {"opt": group, "fixed": make(depth=3)})
    assert [(each.metrics["kind"], each.metrics["lr"]) for each in results] == [
        (type(group).__name__, lr) for lr in (0.1, 0.2)
    ]
    assert type(results[1].config["opt"]) is type(group)
    assert dict(results[1].config["opt"]) == {"lr": 0.2, "momentum": 0.9}
    frame = results.get_dataframe()
    assert list(frame["config/opt/lr"]) == [0.1, 0.2]
    assert list(frame["config/fixed/depth"]) == [3, 3]


@pytest.mark.parametrize("make", MAPPINGS)
def test_pbt_changes_one_key_of_a_mapping_and_keeps_the_rest(make):
    group = make(lr=0.5, momentum=0.9)
    explored = explore({"opt": group}, {"opt": {"lr": tune.uniform(0, 1)}}, 0)["opt"]
    assert type(explored) is type(group)
    assert explored["lr"] in (0.4, 0.6)
    assert (explored["momentum"], group["lr"]) == (0.9, 0.5)


def test_a_searcher_changes_one_key_of_a_mapping_and_keeps_the_rest(fit):
    class Fixed(Searcher):
        def suggest(self, trial_id):
            return {"opt": {"lr": 0.5}}

        def on_trial_complete(self, trial_id, result=None, error=False):
            pass

    space = {"opt": attribute_dict(lr=0.1, momentum=0.9)}
    (result,) = fit(
        lambda config: {"loss": config["opt"].lr * config["opt"].momentum},
        space,
        search_alg=Fixed(),
        metric="loss",
        mode="min",
    )
    assert result.metrics["loss"] == 0.45


@pytest.mark.parametrize("real", [Fraction, Decimal, np.longdouble, np.float16])
def test_any_real_number_is_a_bound_an_option_and_a_result(fit, real):
    def train(config):
        for _ in range(9):
            tune.report({"loss": real(config["n"]) / 4, "is_exact": type(config["c"]) is real})

    results = fit(
        train,
        {"n": tune.grid_search([3, 1]), "x": tune.uniform(real(1), real(2)), "c": real(1) / 2},
        metric="loss",
        mode="min",
        scheduler=ASHAScheduler(max_t=real(4), grace_period=real(4)),
        time_budget_s=real(1000),
        stop={"training_iteration": real(3)},
    )
    best = results.get_best_result()
    assert (best.metrics["loss"], best.metrics["training_iteration"]) == (0.25, 3)
    assert 1 <= best.config["x"] <= 2
    assert best.metrics["is_exact"] or issubclass(real, np.floating)  # those become floats


def test_a_study_takes_any_real_number():
    study = tunewright.Study({"x": tune.uniform(0, 1)})
    for value in (Fraction(1, 2), Decimal("0.25"), 10**30):
        study.tell(study.ask(), value)
    assert study.best.value == 0.25


@pytest.mark.parametrize("domain", [tune.randint, tune.lograndint])
def test_integer_domains_draw_every_bit(domain):
    wide = domain(2**60, sys.maxsize).sample(size=1000, random_state=0)
    assert len({value % 64 for value in wide}) == 64
    narrow = domain(2**60 + 1, 2**60 + 11).sample(size=1000, random_state=0)
    assert set(narrow) == set(range(2**60 + 1, 2**60 + 11))


def test_long_integers_keep_their_step_and_both_ends():
    drawn = tune.qrandint(2**62 - 7, 2**62 + 8, 4).sample(size=200, random_state=0)
    assert set(drawn) == set(range(2**62 - 4, 2**62 + 9, 4))
    full = tune.randint(-(2**63), 2**63).sample(size=200, random_state=0)
    assert {(value < 0, value % 2) for value in full} == {(a, b) for a in (0, 1) for b in (0, 1)}
