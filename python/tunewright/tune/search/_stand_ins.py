"""Ray Tune's wrappers of small libraries, served by the nearest built-in searcher.

Each warns of that as it is built, and results name the searcher that ran.
"""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

from tunewright import _engine
from tunewright._lazy import added_members
from tunewright.tune.search import _library_spaces as spaces
from tunewright.tune.search._model import ModelSearcher
from tunewright.tune.search._space import leaves, nested
from tunewright.tune.search.sample import Domain

# The acquisition that scripts name because it is the library's default, or Ray's example of it.
_USUAL_UTILITY = {"kind": ("ucb", "ei"), "kappa": (2.5, 2.576), "xi": (0,)}


def _translated(argument: str, space: Any, convert: Any) -> Any:
    if not isinstance(space or {}, Mapping):
        raise ValueError(f"{argument} must be a dict by name, not a {type(space).__name__}")
    return space and spaces.translate(space, convert)


class StandIn(ModelSearcher):
    _name = "gp"
    _library: str
    _max_concurrent: int | None = None

    def _start(
        self,
        space: Any,
        metric: Any,
        mode: Any,
        points: Sequence[Any] | None,
        rewards: Sequence[Any] | None = None,
        **options: Any,
    ) -> None:
        """Points with rewards are learnt from, and do not run."""
        if self._max_concurrent is not None and self._max_concurrent < 0:
            raise ValueError(f"the limit on live trials is negative: {self._max_concurrent}")
        configs = [self._config_of(point, space) for point in points or ()]
        if rewards is not None and len(rewards):
            if len(rewards) != len(configs):
                raise ValueError(
                    "evaluated_rewards needs one result for each of points_to_evaluate"
                )
            configs, options["warm_start"] = [], list(zip(configs, rewards, strict=True))
        given = {name: value for name, value in options.items() if value is not None}
        ModelSearcher.__init__(self, space, metric, mode, points_to_evaluate=configs, **given)
        built_in = f"{self._name.upper()}Search"
        warnings.warn(
            f"{type(self).__name__} runs Tunewright's {built_in}, and not {self._library}. Use "
            f"tune.search.{built_in} for more options and no warning",
            stacklevel=3,
        )

    @staticmethod
    def convert_search_space(
        spec: dict[Any, Any], join: bool = False, prefix: str = ""
    ) -> dict[Any, Any]:
        """The domains of a space, by flat key. The constructor takes them as they are."""
        start = (prefix,) if prefix else ()
        return {
            "/".join(map(str, (*start, *path))): value
            for path, value in leaves(spec)
            if isinstance(value, Domain)
        }

    def _config_of(self, point: Any, space: dict[Any, Any] | None) -> dict[Any, Any]:
        if isinstance(point, Mapping):
            return nested(point)
        names = list(self.convert_search_space(space or {}))
        if len(point) != len(names):
            raise ValueError(f"the point {point} needs a dict, or a value for each of {names}")
        return nested(dict(zip(names, point, strict=True)))

    def _build(self) -> _engine.Source:
        source = super()._build()
        limit = self._max_concurrent
        return _engine.limit_concurrency(source, limit) if limit else source

    def _refuse(self, argument: str, alternative: str = "leave it out") -> NoReturn:
        raise ValueError(
            f"{argument} is not supported: {type(self).__name__} runs {self._name.upper()}Search, "
            f"and not {self._library}, so {alternative}"
        )

    def _refuse_all(self, arguments: Mapping[str, Any]) -> None:
        for name in arguments:
            self._refuse(name)


@added_members("optimizer")
class BayesOptSearch(StandIn):
    """Runs `GPSearch`. Entries of `space` may be pairs of bounds.

    `random_search_steps` is its `startup_trials`, and `analysis` its warm start. It never repeats a
    config unless `skip_duplicate` is false, so `patience` never runs out.
    """

    _library = "bayesian-optimization"

    def __init__(
        self,
        space: Mapping[Any, Any] | None = None,
        metric: str | None = None,
        mode: str | None = None,
        points_to_evaluate: Sequence[dict[Any, Any]] | None = None,
        utility_kwargs: Mapping[str, Any] | None = None,
        random_state: Any = 42,
        random_search_steps: int | None = None,
        verbose: int = 0,
        patience: int = 5,
        skip_duplicate: bool = True,
        analysis: Any = None,
        repeat_float_precision: int = 5,
        max_concurrent: int | None = None,
    ) -> None:
        for name, value in (utility_kwargs or {}).items():
            if value not in _USUAL_UTILITY.get(name, ()):
                self._refuse(f"{name}={value!r} in utility_kwargs")
        if repeat_float_precision != 5:
            self._refuse("repeat_float_precision", "round the space, with tune.quniform")
        if (random_search_steps or 0) < 0:
            raise ValueError(f"random_search_steps cannot be negative: {random_search_steps}")
        self._max_concurrent = max_concurrent
        self._start(
            _translated("space", space, spaces.from_bayesopt),
            metric,
            mode,
            points_to_evaluate,
            seed=random_state,
            warm_start=analysis,
            allow_repeats=not skip_duplicate,
            startup_trials=None if random_search_steps is None else max(random_search_steps, 1),
        )

    def register_analysis(self, analysis: Any) -> None:
        """Learns from an earlier experiment's results."""
        self._learn_from(analysis)


class SkOptSearch(StandIn):
    """Runs `GPSearch`. Entries of `space` may be in any of scikit-optimize's forms.

    With an `optimizer`, `space` lists the names of its dimensions. Its number of initial points and
    its random state are taken over. Values are always of Python's own types.
    """

    _library = "scikit-optimize"

    def __init__(
        self,
        optimizer: Any = None,
        space: Any = None,
        metric: str | None = None,
        mode: str | None = None,
        points_to_evaluate: Sequence[Any] | None = None,
        evaluated_rewards: Sequence[float] | None = None,
        convert_to_python: bool = True,
        max_concurrent: int | None = None,
        parameter_names: Sequence[str] | None = None,
        *,
        seed: Any = None,
    ) -> None:
        options = {"seed": seed}
        if optimizer is not None:
            if not hasattr(optimizer, "base_estimator_"):
                raise ValueError(f"optimizer must be a skopt.Optimizer or None, not {optimizer!r}")
            space = self._space_of(optimizer, parameter_names or space)
            options["seed"] = optimizer.rng if seed is None else seed
            options["startup_trials"] = max(optimizer.n_initial_points_, 1)
        elif space is not None and not isinstance(space, Mapping):
            raise ValueError("without an optimizer, space must be a dict from name to dimension")
        self._max_concurrent = max_concurrent
        space = _translated("space", space, spaces.from_skopt)
        self._start(space, metric, mode, points_to_evaluate, evaluated_rewards, **options)

    def _space_of(self, optimizer: Any, names: Any) -> dict[str, Any]:
        if type(optimizer.base_estimator_).__name__ != "GaussianProcessRegressor":
            self._refuse("an optimizer's other base_estimator", "use CQRSearch for trees")
        if optimizer.acq_func not in ("gp_hedge", "EI") or optimizer.acq_func_kwargs:
            self._refuse("an optimizer's own acquisition function")
        if optimizer.Xi:
            self._refuse("an optimizer that has been told results", "give evaluated_rewards")
        dimensions = optimizer.space.dimensions
        if not isinstance(names, (list, tuple)) or len(names) != len(dimensions):
            raise ValueError(f"space must list names for the {len(dimensions)} dimensions")
        return dict(zip(names, dimensions, strict=True))


class HEBOSearch(StandIn):
    """Runs `GPSearch`. `space` may be a `DesignSpace`, and `rand_sample` is `startup_trials`."""

    _library = "HEBO"

    def __init__(
        self,
        space: Any = None,
        metric: str | None = None,
        mode: str | None = None,
        points_to_evaluate: Sequence[dict[Any, Any]] | None = None,
        evaluated_rewards: Sequence[float] | None = None,
        random_state_seed: int | None = None,
        max_concurrent: int = 8,
        *,
        rand_sample: int | None = None,
        **kwargs: Any,
    ) -> None:
        self._refuse_all(kwargs)
        self._max_concurrent = max_concurrent
        is_hebos = hasattr(space, "para_config")
        if not is_hebos and not isinstance(space or {}, Mapping):
            raise ValueError("space must be a dict of domains, or DesignSpace().parse(a_list)")
        self._start(
            spaces.from_design_space(space) if is_hebos else space and nested(space),
            metric,
            mode,
            points_to_evaluate,
            evaluated_rewards,
            seed=random_state_seed,
            startup_trials=rand_sample,
        )

    def set_max_concurrency(self, max_concurrent: int) -> bool:
        """The experiment's limit replaces `max_concurrent`."""
        self._max_concurrent = max_concurrent
        return True


@added_members("optimizer")
class ZOOptSearch(StandIn):
    """Runs `TPESearch`, which like RACOS samples where good configs stand apart from bad ones.

    Entries of `dim_dict` may be ZOOpt's tuples. `parallel_num` limits the live trials, and `budget`
    must cover the experiment's `num_samples`.
    """

    _name = "tpe"
    _library = "ZOOpt"

    def __init__(
        self,
        algo: str = "asracos",
        budget: int | None = None,
        dim_dict: Mapping[Any, Any] | None = None,
        metric: str | None = None,
        mode: str | None = None,
        points_to_evaluate: Sequence[dict[Any, Any]] | None = None,
        parallel_num: int = 1,
        *,
        seed: Any = None,
        **kwargs: Any,
    ) -> None:
        self._refuse_all(kwargs)
        if algo.lower() not in ("asracos", "sracos"):
            raise ValueError(f"algo must be 'asracos' or 'sracos', not {algo!r}")
        self._budget = budget
        self._max_concurrent = parallel_num
        space = _translated("dim_dict", dim_dict, spaces.from_zoopt)
        self._start(space, metric, mode, points_to_evaluate, seed=seed)

    def set_search_properties(
        self, metric: Any, mode: Any, config: dict[Any, Any], **spec: Any
    ) -> bool:
        if self._budget is not None and spec.get("num_samples", 0) > self._budget:
            self._refuse("a budget below num_samples", "lower num_samples")
        return super().set_search_properties(metric, mode, config, **spec)
