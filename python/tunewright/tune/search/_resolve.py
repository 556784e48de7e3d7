"""From a run's search arguments to the engine's source."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from tunewright import _engine
from tunewright._hidden_domains import warn_of_foreign_domain, warn_of_hidden_domain
from tunewright.tune.search._builtin import AutoSearch
from tunewright.tune.search._foreign import ForeignSearcher
from tunewright.tune.search._hosted import is_hosted, source_of
from tunewright.tune.search._native import NativeSearcher
from tunewright.tune.search._registry import create_searcher
from tunewright.tune.search._seed import seed_from
from tunewright.tune.search._space import as_dict, copy_containers, has_domains, leaves
from tunewright.tune.search._task import Objectives, Task, as_tuple, objectives_of
from tunewright.tune.search._wrapper import Wrapper, offer_properties
from tunewright.tune.search.basic_variant import BasicVariantGenerator
from tunewright.tune.search.concurrency_limiter import ConcurrencyLimiter
from tunewright.tune.search.repeater import Repeater
from tunewright.tune.search.sample import Categorical, Domain
from tunewright.tune.search.searcher import Searcher

_OPTIONS_CHECKED = 100  # the options of a larger choice are alike


class ResolvedSearch(NamedTuple):
    """The engine's source, not yet prepared, with the run settings that the searcher implies."""

    source: _engine.Source
    seed: int | None
    objectives: Objectives
    max_concurrent: int | None
    searcher: Searcher
    is_hosted: bool


def make_source(
    search_alg: Searcher | str | None,
    param_space: Any,
    *,
    metric: Any = None,
    mode: Any = None,
    num_samples: int | None = 1,
    max_concurrent_trials: int | None = None,
    experiment_path: str | os.PathLike[str] | None = None,
    constraints: Any = None,
    result_constraints: Any = None,
    seed: Any = None,
    stop: Any = None,
    time_budget_s: Any = None,
) -> ResolvedSearch:
    """Checks the arguments against each other, and tells the searcher its task.

    `seed` is used if the searcher has none of its own. `stop` and `time_budget_s` are only shown to
    the searcher.
    """
    searcher = searcher_of(search_alg)
    layers = list(_layers_of(searcher))
    task = Task(
        copy_containers(as_dict(param_space)),
        as_tuple(constraints),
        _texts_of(result_constraints),
        None if experiment_path is None else os.fspath(experiment_path),
    )
    if not isinstance(layers[-1], BasicVariantGenerator):
        _check_agreement(searcher, metric, mode)
        metric, mode = metric or searcher.metric, mode or searcher.mode
    objectives = objectives_of(metric, mode)
    if objectives and not metric:
        metric = objectives[0][0]
    if not objectives and metric and isinstance(layers[-1], AutoSearch):
        warnings.warn(f"the metric {metric!r} has no mode, so 'auto' draws at random", stacklevel=2)
    for space in (task.param_space, getattr(layers[-1], "_space", None)):
        if type(space) is dict:
            _warn_of_unsearched(space, layers[-1])
    max_concurrent = _limit_of(searcher, max_concurrent_trials)
    count = -1 if num_samples is None else num_samples
    spec = {
        "num_samples": count,
        "total_num_samples": count,
        "stop": dict(stop) if isinstance(stop, Mapping) else {},
        "time_budget_s": time_budget_s,
    }
    _configure_searcher(searcher, task, metric, mode, spec)
    if max_concurrent is not None:
        searcher.set_max_concurrency(max_concurrent)
    if isinstance(searcher, NativeSearcher) and searcher._random_state is not None:
        seed = searcher._random_state
    return ResolvedSearch(
        source=source_of(searcher, task, is_wrapped=max_concurrent is not None),
        seed=seed_from(seed),
        objectives=objectives,
        max_concurrent=max_concurrent,
        searcher=searcher,
        is_hosted=any(map(is_hosted, layers)),
    )


def flat_keys(param_space: Any) -> list[str]:
    """The sorted keys of a space's constants and domains. A list counts as one value."""
    space = as_dict(param_space)
    return sorted({_flat_key(space, path) for path, _ in leaves(space)})


def _flat_key(space: Any, path: tuple[Any, ...]) -> str:
    keys = []
    for key in path:
        if not isinstance(space, Mapping):
            break
        keys.append(str(key))
        space = space[key]
    return "/".join(keys)


def searcher_of(search_alg: Any) -> Searcher:
    """The object that a `search_alg` stands for."""
    if search_alg is None:
        return BasicVariantGenerator()
    if isinstance(search_alg, str):
        return create_searcher(search_alg)
    if not isinstance(search_alg, Searcher):
        raise TypeError(f"search_alg must be a Searcher object or a name, not {search_alg!r}")
    return search_alg


def _layers_of(searcher: Searcher) -> Iterator[Searcher]:
    yield searcher
    if isinstance(searcher, Wrapper):
        yield from _layers_of(searcher.searcher)


def _texts_of(result_constraints: Any) -> tuple[str, ...]:
    texts = as_tuple(result_constraints)
    if not all(isinstance(text, str) for text in texts):
        raise TypeError("a constraint on results must be text, such as 'latency <= 20'")
    return texts


def _check_agreement(searcher: Searcher, metric: Any, mode: Any) -> None:
    for name, given, own in (("metric", metric, searcher.metric), ("mode", mode, searcher.mode)):
        if given and own and as_tuple(given) != as_tuple(own):
            raise ValueError(
                f"{name}={given!r} contradicts {name}={own!r} of {type(searcher).__name__}; "
                "give it in one place"
            )


def _limit_of(searcher: Searcher, max_concurrent_trials: int | None) -> int | None:
    limits = [max_concurrent_trials]
    own = searcher.max_concurrent if isinstance(searcher, ConcurrencyLimiter) else None
    if own is not None and max_concurrent_trials and max_concurrent_trials != own:
        raise ValueError(
            f"max_concurrent_trials={max_concurrent_trials} contradicts the "
            f"ConcurrencyLimiter's max_concurrent={own}; give only one"
        )
    runs_per_config = 1
    for layer in _layers_of(searcher):
        if isinstance(layer, Repeater):
            runs_per_config *= layer.repeat
        elif isinstance(layer, ConcurrencyLimiter):
            limits.append(layer.max_concurrent * runs_per_config)
        elif isinstance(layer, BasicVariantGenerator):
            limits.append(layer.max_concurrent)
    return min(filter(None, limits), default=None)


def _warn_of_unsearched(space: dict[Any, Any], searcher: Searcher) -> None:
    for path, value in leaves(space):
        key = "/".join(map(str, path))
        if isinstance(value, Domain) and value._with_default_in({}) and is_hosted(searcher):
            warnings.warn(
                f"{type(searcher).__name__} does not know of the default of '{key}': to run it "
                "first, give it to the searcher, or use a built-in one",
                stacklevel=3,
            )
        if isinstance(value, Categorical):
            for option in value.categories[:_OPTIONS_CHECKED]:
                for _, part in leaves({"": option}):
                    if not isinstance(part, Domain):
                        warn_of_hidden_domain(part, f"an option of '{key}'")
        elif not isinstance(value, Domain):
            warn_of_hidden_domain(value, f"'{key}' in the search space")
            # A user's own searcher may read any library's domains.
            if isinstance(searcher, (NativeSearcher, ForeignSearcher)):
                understood = getattr(searcher, "_libraries", ())
                warn_of_foreign_domain(value, f"'{key}' in the search space", understood)


def _configure_searcher(
    searcher: Searcher, task: Task, metric: Any, mode: Any, spec: dict[str, Any]
) -> None:
    if isinstance(searcher, NativeSearcher):
        searcher._set_task(task)
    # The searcher gets a copy, since some take the domains out of it.
    config = copy_containers(task.param_space)
    if not offer_properties(searcher, metric, mode, config, **spec) and has_domains(config):
        raise ValueError(
            f"param_space holds domains, but {type(searcher).__name__} has a search space of its "
            "own or takes none; give the space in one place"
        )
