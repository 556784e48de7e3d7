"""Searching with Nevergrad itself."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from tunewright._lazy import lazy_exports
from tunewright.tune.search import sample
from tunewright.tune.search._flat_space import FlatSpace, options_of
from tunewright.tune.search._foreign import ForeignSearcher, as_scores, range_of
from tunewright.tune.search._seed import draw_seed
from tunewright.tune.search._space import has_domains, nested

__all__ = ["NevergradSearch"]

_PARTS = ("_optim", "_optimizer", "optimizers", "optims")  # where one optimizer keeps others
_WORST_LOSS = 1e20  # Nevergrad clips losses at five times this, with a warning


class NevergradSearch(ForeignSearcher):
    """Asks a Nevergrad optimizer for each config, and tells it the results.

    Args:
        optimizer: A class such as `ng.optimizers.OnePlusOne`, which is the default, or an instance.
        optimizer_kwargs: For the class. `budget` is by default the experiment's `num_samples`.
        space: In place of `param_space`: a dict of domains, or an `ng.p.Dict` or
            `ng.p.Instrumentation`. For an instance that searches an array, its entries' names.
        metric: The objective, or a list of several.
        mode: "min" or "max", or a list.
        points_to_evaluate: Whole configs that run first.
        seed: For the class's random numbers. By default one is drawn from NumPy's.
    """

    _libraries = ("Nevergrad",)

    def __init__(
        self,
        optimizer: Any = None,
        optimizer_kwargs: Mapping[str, Any] | None = None,
        space: Any = None,
        metric: str | Sequence[str] | None = None,
        mode: str | Sequence[str] | None = None,
        points_to_evaluate: Sequence[dict[Any, Any]] | None = None,
        *,
        seed: Any = None,
    ) -> None:
        super().__init__("nevergrad", None, metric, mode)
        import nevergrad

        self._options = dict(optimizer_kwargs or {})
        self._points = list(points_to_evaluate or ())
        self._live: dict[str, Any] = {}
        self._is_seeded = seed is not None
        self._seed = draw_seed(seed) % 2**32
        self._factory = nevergrad.optimizers.OnePlusOne if optimizer is None else optimizer
        self._optimizer: Any = None
        if isinstance(optimizer, nevergrad.optimization.Optimizer):
            self._adopt(optimizer, space)
        elif not callable(self._factory):
            raise TypeError(f"optimizer must be one of Nevergrad's, not {optimizer!r}")
        elif space is not None and not (isinstance(space, dict) and not space):
            self._take_space(space)
            self._has_own_space = True

    @property
    def optimizer(self) -> Any:
        """Nevergrad's optimizer, for its `recommend()`. Maximised scores are negated in it."""
        if self._optimizer is None:
            self._objectives()
            is_flat = isinstance(self._space, FlatSpace)
            parameters = _parametrization_of(self._space) if is_flat else self._space
            if self._is_seeded or parameters._random_state is None:
                parameters.random_state.seed(self._seed)
            self._optimizer = self._factory(parameters, **self._options)
        return self._optimizer

    # Scripts written for Ray Tune read the optimizer under this name.
    _nevergrad_opt = optimizer

    @staticmethod
    def convert_search_space(spec: dict[Any, Any]) -> Any:
        """An `ng.p.Dict` of the domains in a space, by flat key."""
        return _parametrization_of(FlatSpace(spec, "NevergradSearch"), has_real_options=True)

    def set_search_properties(
        self, metric: Any, mode: Any, config: dict[Any, Any], **spec: Any
    ) -> bool:
        is_taken = super().set_search_properties(metric, mode, config)
        if (num_samples := spec.get("num_samples", -1)) > 0:
            self._options.setdefault("budget", num_samples)
        for point in self._points:
            self._candidate_for(point)
        self._warn_of_unused_points(self._points, num_samples)
        return is_taken

    def suggest(self, trial_id: str) -> dict[Any, Any] | None:
        if self._live and _is_sequential(self.optimizer):  # asking would block for ever
            return None
        is_given = bool(self._points)
        candidate = self._candidate_for(self._points.pop(0)) if is_given else self.optimizer.ask()
        self._live[trial_id] = candidate
        if isinstance(self._space, FlatSpace):
            return self._space.config_of(candidate.value)
        if isinstance(self._space, list):
            return nested(dict(zip(self._space, candidate.args[0], strict=True)))
        return nested(candidate.kwargs or candidate.value, makes_lists=True)

    def on_trial_complete(
        self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False
    ) -> None:
        if (candidate := self._live.pop(trial_id, None)) is not None:
            self._tell(candidate, None if error else self._scores_in(result))

    def add_evaluated_point(
        self,
        parameters: dict[Any, Any],
        value: Any,
        error: bool = False,
        pruned: bool = False,
        intermediate_values: list[float] | None = None,
    ) -> None:
        try:
            candidate = self._candidate_for(parameters)
        except ValueError as problem:
            warnings.warn(f"Nevergrad does not learn from {parameters}: {problem}", stacklevel=2)
            return
        self._tell(candidate, None if error else as_scores(value))

    def _saves_complete_state(self) -> bool:
        """A sequential optimizer may run on a thread. A resume then repeats its calls."""
        return not _is_sequential(self._optimizer)

    def _adopt(self, optimizer: Any, names: Any) -> None:
        if self._options or self._is_seeded:
            raise ValueError("optimizer_kwargs and seed need a class as optimizer, not an instance")
        if names is None:
            _check_has_names(optimizer.parametrization)
        elif not isinstance(names, list) or len(names) != optimizer.dimension:
            raise ValueError(
                f"the optimizer has its space, so space can only list {optimizer.dimension} names"
            )
        self._optimizer = optimizer
        self._space = optimizer.parametrization if names is None else names
        self._has_own_space = True

    def _take_space(self, space: Any) -> None:
        import nevergrad

        if isinstance(space, dict) and has_domains(space):
            space = FlatSpace(space, "NevergradSearch")
            space.check_replaces(None if self._optimizer is None else self._space)
        elif isinstance(space, dict):
            if not any(isinstance(each, nevergrad.p.Parameter) for each in space.values()):
                raise ValueError("NevergradSearch needs a space, of its own or as param_space")
            space = nevergrad.p.Dict(**space)
        else:
            _check_has_names(space)
        self._space = space

    def _candidate_for(self, config: dict[Any, Any]) -> Any:
        parametrization = self.optimizer.parametrization
        value: Any
        if isinstance(self._space, FlatSpace):
            value = self._space.parameters_of(config)
        else:
            names = _names_in(self._space)
            if missing := [name for name in names if name not in config]:
                raise ValueError(f"the config has no value for {missing}")
            value = {name: config[name] for name in names}
            if isinstance(self._space, list):
                value = list(value.values())
            elif parametrization.kwargs:
                value = ((), value)
        return parametrization.spawn_child(new_value=value)

    def _tell(self, candidate: Any, scores: list[float] | None) -> None:
        import nevergrad

        objectives = self._objectives()
        # Some optimizers wait for every candidate, so a failure is told too, as the worst loss.
        losses = [_WORST_LOSS] * len(objectives)
        if scores is not None:
            signs = [-1 if mode == "max" else 1 for _, mode in objectives]
            losses = [min(a * b, _WORST_LOSS) for a, b in zip(signs, scores, strict=True)]
        try:
            self.optimizer.tell(candidate, losses if losses[1:] else losses[0])
        except nevergrad.errors.TellNotAskedNotSupportedError:
            warnings.warn("this optimizer learns only from its own configs", stacklevel=1)


def _is_sequential(optimizer: Any) -> bool:
    """Whether it, or one that it has chosen as NGOpt does, takes one candidate at a time."""
    if isinstance(optimizer, list):
        return any(map(_is_sequential, optimizer))
    parts = (getattr(optimizer, "__dict__", {}).get(name) for name in _PARTS)
    is_own = getattr(optimizer, "no_parallelization", False)
    return is_own or any(_is_sequential(part) for part in parts if part is not None)


def _names_in(space: Any) -> list[str]:
    return space if isinstance(space, list) else list(space.kwargs or space.value)


def _check_has_names(parametrization: Any) -> None:
    value = getattr(parametrization, "value", None)
    is_by_keyword = getattr(parametrization, "kwargs", None) and not parametrization.args
    if not isinstance(value, dict) and not is_by_keyword:
        raise ValueError(
            "NevergradSearch needs names for its parameters: use an ng.p.Dict or an "
            "ng.p.Instrumentation of keywords, or give an optimizer and a list of names as space"
        )


def _parametrization_of(space: FlatSpace, has_real_options: bool = False) -> Any:
    from nevergrad import p

    def parameter_for(domain: sample.Categorical | sample.Float | sample.Integer) -> Any:
        if isinstance(domain, sample.Categorical):
            return p.Choice(domain.categories if has_real_options else options_of(domain))
        span = range_of(domain)
        if span.low == span.high:
            return span.low
        bounds = {"lower": span.low, "upper": span.high}
        number = p.Log(**bounds) if span.is_log else p.Scalar(**bounds)
        return number.set_integer_casting() if span.is_integer else number

    return p.Dict(**{name: parameter_for(domain) for name, domain in space.domains.items()})


__path__: list[str] = []  # `compat.table` lists modules and names below this one
__getattr__, __dir__ = lazy_exports(__name__, {})
