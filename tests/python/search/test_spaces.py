"""Search spaces, as the default search expands them."""

import collections
import copy
import pickle
import random
import subprocess
import sys

import numpy as np
import pytest

from search.driving import configs_of
from tunewright.tune.search import BasicVariantGenerator, grid_search, sample
from tunewright.tune.search._resolve import flat_keys, make_source
from tunewright.tune.search.sample import choice, randint, sample_from, uniform
from tunewright.tune.search.variant_generator import (
    RecursiveDependencyError,
    assign_value,
    count_variants,
    generate_variants,
    parse_spec_vars,
)


@pytest.mark.parametrize(
    ("domain", "values"),
    [
        (sample.quniform(0.1, 0.3, 0.1), {0.1, 0.2, 0.3}),
        (sample.quniform(1, 3, 1), {1.0, 2.0, 3.0}),
        (sample.qloguniform(0.5, 2, 0.5), {0.5, 1.0, 1.5, 2.0}),
        (sample.randint(-2, 2), {-2, -1, 0, 1}),
        (sample.randint(3), {0, 1, 2}),
        (sample.lograndint(1, 4), {1, 2, 3}),
        (sample.qrandint(0, 10, 5), {0, 5, 10}),
        (sample.qrandint(1, 10, 3), {3, 6, 9}),
        (sample.qrandint(2, 2, 2), {2}),
        (sample.qrandint(0, 4), {0, 1, 2, 3}),
        (sample.qlograndint(1, 10, 3), {3, 6, 9}),
        (sample.choice(x for x in "ab"), {"a", "b"}),
    ],
)
def test_a_finite_domain_gives_exactly_its_values(domain, values):
    in_configs = [config["x"] for config in configs_of({"x": domain}, 300)]
    for drawn in (in_configs, domain.sample(size=300, random_state=0)):
        assert set(drawn) == values
        assert {type(value) for value in drawn} == {type(value) for value in values}


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: sample.uniform(1, 0), "lower bound is above"),
        (lambda: sample.uniform(0, float("inf")), "finite"),
        (lambda: sample.loguniform(0, 1), "positive"),
        (lambda: sample.quniform(0.15, 1, 0.1), "divisible"),
        (lambda: sample.quniform(0, 1, 0), "q must be positive"),
        (lambda: sample.randn(0, 0), "standard deviation"),
        (lambda: sample.randint(3, 3), "upper bound is excluded"),
        (lambda: sample.qrandint(4, 5, 3), "no multiple"),
        (lambda: sample.choice([]), "at least one"),
        (lambda: configs_of({"a": choice([grid_search([1, 2])])}), "cannot hold a grid"),
        (lambda: configs_of({"a": sample_from(lambda: grid_search([1]))}), "cannot return a grid"),
    ],
)
def test_a_domain_that_can_never_work_is_refused(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_a_space_that_contains_itself_is_refused():
    space = {"a": uniform(0, 1)}
    space["self"] = space
    with pytest.raises(ValueError, match="contains itself"):
        configs_of(space)


def test_domains_show_what_libraries_inspect():
    domain = pickle.loads(pickle.dumps(copy.deepcopy(sample.qloguniform(1e-3, 1, 1e-3))))
    assert isinstance(domain, sample.Float)
    assert (domain.lower, domain.upper, domain.sampler.q) == (1e-3, 1, 1e-3)
    assert isinstance(domain.get_sampler(), sample.Quantized)
    assert isinstance(domain.sampler.sampler, sample.LogUniform)
    assert domain.is_valid(0.5)
    assert not domain.is_valid(2)
    assert sample.randn(1, 2).sampler.sd == 2
    assert choice("ab").categories == ["a", "b"]
    assert sample_from(lambda spec: spec.config.a + 1).sample({"a": 1}) == 2


def test_domains_are_found_at_any_depth_and_containers_survive():
    marker = object()
    ordered = collections.OrderedDict(a=1)
    space = {
        "net": {"layers": [randint(1, 2), (randint(2, 3), "relu")]},
        "pick": choice([{"inner": randint(5, 6)}]),
        "weights": {0: randint(7, 8), "$": 1},
        "marker": marker,
        "ordered": ordered,
    }
    (config,) = configs_of(space)
    assert config["net"] == {"layers": [1, (2, "relu")]}
    assert config["pick"] == {"inner": 5}
    assert config["weights"] == {0: 7, "$": 1}
    assert config["marker"] is marker
    assert config["ordered"] is ordered
    assert isinstance(space["net"]["layers"][0], sample.Integer)


def test_grids_are_sorted_by_path_and_the_first_varies_fastest():
    space = {"b": grid_search("xy"), "a": {"grid_search": [1, 2]}}
    walk = [(1, "x"), (2, "x"), (1, "y"), (2, "y")]
    assert [(c["a"], c["b"]) for c in configs_of(space, 2)] == walk * 2
    assert configs_of({"a": grid_search([]), "b": uniform(0, 1)}, 3) == []


def test_functions_read_the_config_in_every_spelling_and_run_once():
    calls = []

    def first(spec):
        calls.append(spec.config.base)
        return spec.config.net.later + spec["config"]["base"] + spec["net"]["sizes"][-1]

    space = {
        "first": sample_from(first),
        "net": {
            "later": sample_from(lambda config: config["base"] * 10),
            "sizes": [sample_from(lambda: 7), sample_from(lambda c: c["net"]["sizes"][0] * 100)],
        },
        "base": grid_search([1, 2]),
        "text": {"eval": "spec.config.first + int(np.sqrt(4))"},
        "bare": lambda spec: spec.config.base,
        "drawn": sample_from(lambda config: randint(config["base"], config["base"] + 1)),
    }
    configs = configs_of(space)
    assert [(c["first"], c["text"], c["bare"], c["drawn"]) for c in configs] == [
        (711, 713, 1, 1),
        (722, 724, 2, 2),
    ]
    assert calls == [1, 2]


def test_a_real_key_named_config_takes_precedence():
    space = {"config": {"a": 1}, "a": 2, "b": sample_from(lambda spec: spec.config)}
    (config,) = configs_of(space)
    assert config["b"] == {"a": 1}
    assert type(config["b"]) is dict


def test_functions_that_wait_for_each_other_are_named():
    space = {"a": sample_from(lambda c: c["b"]), "b": sample_from(lambda c: c["a"])}
    with pytest.raises(RecursiveDependencyError, match="'a' reads 'b' reads 'a'"):
        configs_of(space)


def test_a_function_raises_its_own_error_and_cannot_keep_the_config():
    with pytest.raises(KeyError, match="missing"):
        configs_of({"a": sample_from(lambda config: config["missing"])})
    kept = []
    configs_of({"x": 1, "a": sample_from(kept.append)})
    with pytest.raises(RuntimeError, match="only while"):
        kept[0]["x"]


def test_a_domain_with_its_own_sample_method_is_used():
    class Fixed(sample.Domain):
        def sample(self, config=None, size=1, random_state=None):
            return config["a"] + 1

    assert configs_of({"a": 1, "b": Fixed()}) == [{"a": 1, "b": 2}]


def test_points_to_evaluate_run_first_and_collapse_their_grid():
    space = {"a": grid_search([1, 2]), "net": {"b": uniform(0, 1)}, "c": lambda spec: spec.config.a}
    searcher = BasicVariantGenerator(points_to_evaluate=[{"a": 9, "net": {"b": 5.0}}])
    configs = configs_of(space, 2, searcher)
    assert configs[0] == {"a": 9, "net": {"b": 5.0}, "c": 9}
    assert [config["a"] for config in configs] == [9, 1, 2]

    many = BasicVariantGenerator(points_to_evaluate=[{"net/b": 0.5}, {"a": 2}])
    assert [config["a"] for config in configs_of(space, 1, many)] == [1, 2, 2]
    with pytest.raises(ValueError, match="no 'nett'; did you mean 'net'"):
        configs_of(space, 1, BasicVariantGenerator(points_to_evaluate=[{"nett": 1}]))


def test_constant_grid_search_holds_draws_and_functions_for_one_walk():
    space = {
        "grid": grid_search([1, 2, 3]),
        "drawn": uniform(0, 1),
        "noise": sample_from(random.random),
        "follows": sample_from(lambda config: config["grid"] * 2),
    }
    configs = configs_of(space, 2, BasicVariantGenerator(constant_grid_search=True))
    for key in ("drawn", "noise"):
        values = [config[key] for config in configs]
        assert values == [values[0]] * 3 + [values[3]] * 3
        assert values[0] != values[3]
    assert [config["follows"] for config in configs] == [2, 4, 6] * 2


def test_a_large_constant_is_pickled_once():
    class Counted:
        pickles = 0

        def __reduce__(self):
            type(self).pickles += 1
            return bytes, (b"x" * 100_000,)

    big = Counted()
    configs = configs_of({"big": big, "x": uniform(0, 1)}, 20)
    assert all(config["big"] is big for config in configs)
    assert Counted.pickles == 1


def test_p42_the_seed_comes_from_random_state_or_numpy():
    def seed_of(random_state=None):
        return make_source(BasicVariantGenerator(random_state=random_state), {}).seed

    np.random.seed(1)
    first = seed_of()
    np.random.seed(1)
    assert seed_of(7) == 7
    assert seed_of(np.random.default_rng(3)) == seed_of(np.random.default_rng(3))
    assert seed_of(np.random.RandomState(3)) == seed_of(np.random.RandomState(3))
    assert seed_of() == first
    assert seed_of() != first
    with pytest.raises(TypeError, match="seed"):
        seed_of("seven")


def test_searching_does_not_import_numpy():
    script = (
        f"import sys; sys.path[:0] = {sys.path!r}\n"
        "from tunewright.tune.search import _resolve, sample\n"
        "assert _resolve.make_source('tpe', {'x': sample.uniform(0, 1)}, mode='min').seed is None\n"
        "assert 0 <= sample.uniform(0, 1).sample() < 1 and 'numpy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_variant_generator_functions():
    spec = {"config": {"a": grid_search([1, 2]), "b": (0, randint(3, 4)), "c": 5}, "num_samples": 3}
    variants = list(generate_variants(spec))
    assert variants[1][0] == {("config", "a"): 2, ("config", "b", 1): 3}
    assert variants[1][1]["config"] == {"a": 2, "b": (0, 3), "c": 5}
    assert count_variants(spec, [{"a": 1}]) == 5
    constants, domains, grids = parse_spec_vars(spec["config"])
    assert constants == [(("b", 0), 0), (("c",), 5)]
    assert [path for path, _ in domains + grids] == [("b", 1), ("a",)]
    assign_value(spec, ("config", "b", 1), 9)
    assert spec["config"]["b"] == (0, 9)


def test_flat_keys_do_not_depend_on_what_is_searched():
    before = {"a": 1, "net": {"b": [1, 2], "c": choice([{"x": 1}])}}
    after = {"net": {"b": [uniform(0, 1)], "c": 3}, "a": grid_search([1, 2])}
    assert flat_keys(before) == flat_keys(after) == ["a", "net/b", "net/c"]
