"""What a script defines reaches the trial, and comes back in results, as itself."""

import json

DEFINITIONS = """
    import abc, collections, contextlib, contextvars, dataclasses, enum, functools, logging
    import pickle, sys, threading, typing
    from tunewright import tune

    class Pooling(enum.Enum):
        MEAN = enum.auto()
        MAX = enum.auto()
        AVERAGE = MEAN

    class Planet(enum.Enum):
        EARTH = (6.0, 6.4)

        def __init__(self, mass, radius):
            self.mass = mass

    class Part(enum.Flag):
        HEAD = 1
        BODY = 2
        ALL = 3

    @dataclasses.dataclass(frozen=True, slots=True)
    class Shape:
        width: int = 3
        tags: tuple = dataclasses.field(default_factory=tuple)

    class Point(typing.NamedTuple):
        x: int

    REGISTRY = []

    class Layer(abc.ABC):
        def __init_subclass__(cls, key):
            REGISTRY.append(key)

        @functools.cached_property
        def size(self):
            return SCALE

        @functools.singledispatchmethod
        def take(self, item):
            return "any"

    class Dense(Layer, key="dense"):
        class Options:
            pass

    @functools.lru_cache(maxsize=None)
    def fibonacci(n):
        return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

    @functools.singledispatch
    def show(item):
        return "any"

    show.register(int, lambda item: "int")

    def logged(function):
        @functools.wraps(function)
        def wrapper():
            return function()
        return wrapper

    @logged
    def decorated():
        return SCALE

    @contextlib.contextmanager
    def managed():
        yield SCALE

    class Diverged(Exception):
        pass

    SCALE = 1
    UNSET = object()
    double = lambda x: 2 * x
    log = logging.getLogger("search")
    local = threading.local()
    phase = contextvars.ContextVar("phase", default="train")
    Id = typing.NewType("Id", int)

    def everything():
        return {
            "member": Pooling.MAX, "alias": Pooling.AVERAGE, "planet": Planet.EARTH,
            "flag": Part.ALL, "dataclass": Shape, "tuple": Point, "class": Dense,
            "nested": Dense.Options, "cached": fibonacci, "dispatch": show, "lambda": double,
            "decorated": decorated, "managed": managed, "sentinel": UNSET, "logger": log,
            "missing": dataclasses.MISSING, "new_type": Id, "method": Layer.size.func,
        }

    def differences(config):
        own = everything()
        return [key for key in own if config[key] is not own[key]] + [
            key for key, value in instances().items()
            if config[key] != value or type(config[key]) is not type(value)
        ]

    def instances():
        return {"shape": Shape(4), "point": Point(1), "members": [Pooling.MEAN, Part.HEAD]}

    def space():
        return {key: tune.choice([value]) for key, value in everything().items()} | instances()
"""


def test_definitions_are_the_same_in_trainable_config_and_results_also_after_a_restore(script):
    source = script.write(
        "search.py",
        DEFINITIONS
        + """
    def train(config):
        global SCALE
        SCALE, local.step = 8, 1
        with config["managed"]() as scale:
            assert (scale, config["decorated"](), config["class"]().size) == (8, 8, 8)
        assert (fibonacci(80), show(1), Dense().take(1)) == (23416728348467685, "int", "any")
        assert (Planet.EARTH.mass, REGISTRY, phase.get()) == (6.0, ["dense"], "train")
        assert dataclasses.asdict(config["shape"]) == {"width": 4, "tags": ()}
        assert pickle.loads(pickle.dumps(config["shape"])) == Shape(4)
        saved = tune.Checkpoint.from_dict({"best": Pooling.MAX, "layer": Dense})
        tune.report({"differences": differences(config), "shape": Shape(5)}, checkpoint=saved)
        if sys.argv[1] != "last":
            raise Diverged

    if sys.argv[1] == "first":
        tuner = tune.Tuner(train, param_space=space(), run_config=tune.RunConfig("run", verbose=0))
    else:
        given = {"param_space": space()} if sys.argv[1] == "given" else {}
        tuner = tune.Tuner.restore("run", train, restart_errored=True, **given)
    (result,) = tuner.fit()
    assert result.metrics.get("differences") == [], result.error
    assert differences(result.config) == [], differences(result.config)
    assert result.metrics["shape"] == Shape(5)
    assert result.checkpoint.to_dict() == {"best": Pooling.MAX, "layer": Dense}
    assert result.error is None if sys.argv[1] == "last" else isinstance(result.error, Diverged)
    SCALE = 50
    assert (Dense().size, decorated(), REGISTRY) == (50, 50, ["dense"])
    """,
    )
    for stage in ("first", "given", "last"):
        script(source, stage)
    script(
        """
        import __main__
        from tunewright import tune

        before = set(vars(__main__))
        config = tune.ExperimentAnalysis("run").trials[0].config
        assert config["cached"](10) == 55 and config["member"].name == "MAX"
        assert isinstance(config["shape"], config["dataclass"])
        assert set(vars(__main__)) - before == {"before", "config"}
        """,
        flags=["-W", "error::UserWarning"],
    )


def test_a_module_of_its_own_type_travels_by_name(script):
    script.write(
        "flags.py",
        """
        import sys, types

        class Flags(types.ModuleType):
            is_fast = property(lambda self: True)

        sys.modules[__name__].__class__ = Flags
        """,
    )
    script(
        """
        import flags
        from tunewright import tune

        assert tune.run(lambda config: {"is_fast": flags.is_fast}).trials[0].last_result["is_fast"]
        """
    )


def test_a_trainable_finds_definitions_by_their_names(script):
    script(
        """
        from tunewright import tune

        class Wide:
            size = 9

        train = lambda config: {"size": globals()[config["net"]].size}
        assert tune.run(train, config={"net": "Wide"}).trials[0].last_result["size"] == 9
        """
    )


def test_a_space_given_again_keeps_its_points_and_runs_the_new_objects(script):
    source = script.write(
        "search.py",
        """
        import json, sys
        import numpy as np
        import tunewright
        from tunewright import tune

        stage = int(sys.argv[1])

        class Scaler:
            def __init__(self, factor):
                self.factor = factor

            def version(self):
                return stage

        def train(config):
            if (stage, config["step"].factor) == (0, 2):
                raise RuntimeError
            rows = len(tunewright.get(config["table"]))
            return {"seen": [config["step"].factor, rows, config["step"].version()]}

        factors = [[1, 2], [2, 1], [3, 1, 2], [2, 3, 1]][stage]
        space = {
            "step": tune.grid_search([Scaler(factor) for factor in factors]),
            "table": tune.grid_search([tunewright.put(np.zeros(rows)) for rows in (10, 500)]),
        }
        if stage == 0:
            where = tune.RunConfig("run", verbose=0)
            tuner = tune.Tuner(train, param_space=space, run_config=where)
        else:
            tuner = tune.Tuner.restore("run", train, param_space=space, restart_errored=True)
        print(json.dumps(sorted(each.metrics["seen"] for each in tuner.fit() if not each.error)))
        """,
    )
    for stage, count in enumerate([1, 2, 3, 3]):
        expected = [[f, rows, f - 1] for f in range(1, count + 1) for rows in (10, 500)]
        assert json.loads(script(source, stage).stdout) == expected


def test_a_searcher_does_not_repeat_the_objects_of_a_widened_choice(script):
    source = script.write(
        "search.py",
        """
        import sys
        from tunewright import tune

        options = [lambda: 1, lambda: 2, lambda: 3]
        train = lambda config: {"loss": config["f"]()}
        if sys.argv[1] == "first":
            tuner = tune.Tuner(
                train,
                param_space={"f": tune.choice(options)},
                tune_config=tune.TuneConfig("min", "loss", search_alg="tpe", num_samples=3),
                run_config=tune.RunConfig("run", verbose=0),
            )
        else:
            space = {"f": tune.choice([lambda: 0, *reversed(options)])}
            tuner = tune.Tuner.restore("run", train, param_space=space, num_samples=9)
        print(sorted(each.metrics["loss"] for each in tuner.fit()))
        """,
    )
    assert json.loads(script(source, "first").stdout) == [1, 2, 3]
    assert json.loads(script(source, "wider").stdout) == [0, 1, 2, 3]
