"""From the distributions that `RandomizedSearchCV` takes to a search space, and back."""

from __future__ import annotations

import contextlib
import copy
import numbers
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from tunewright.tune.search import sample

_PLAIN = (type(None), bool, int, float, str)
_ABSENT = object()
# The quantiles 0 and 1 may be infinite, or lie outside a discrete distribution.
_TAIL = 1e-4

_Decode = Callable[[Any, int], Any]  # from a drawn value and the trial's seed


class ParameterSpace:
    """One dict of distributions, or a choice among several. `own` has the estimator's values."""

    def __init__(self, distributions: Any, own: Mapping[str, Any]) -> None:
        grids = [distributions] if isinstance(distributions, Mapping) else list(distributions)
        if not grids or not all(isinstance(grid, Mapping) for grid in grids):
            raise TypeError(f"the distributions must be a dict or a list of dicts: {grids!r}")
        self._decoders: list[dict[str, _Decode]] = []
        options = []
        for index, grid in enumerate(grids):
            # Only a lone dict describes the estimator as it was given.
            known = own if len(grids) == 1 else {}
            forms = {name: _form_of(name, grid[name], known.get(name, _ABSENT)) for name in grid}
            self._decoders.append({name: decode for name, (_, decode) in forms.items()})
            options.append({"grid": index, "params": {name: forms[name][0] for name in grid}})
        self.space = {"chosen": sample.choice(options) if options[1:] else options[0]}

    def params_of(self, config: Mapping[str, Any], seed: int) -> dict[str, Any]:
        decoders, drawn = self._decoders[config["chosen"]["grid"]], config["chosen"]["params"]
        return {
            name: decoders[name](value, seed + place)
            for place, (name, value) in enumerate(drawn.items())
        }


def _as_it_is(value: Any, seed: int) -> Any:
    return value


def _form_of(name: str, given: Any, own: Any) -> tuple[Any, _Decode]:
    if isinstance(given, sample.Domain):
        has_default = given._default is not sample._NO_DEFAULT
        return given if has_default else _with_default(given, own), _as_it_is
    if hasattr(given, "ppf"):
        return _quantiles_of(given, own)
    if hasattr(given, "rvs"):  # nothing can be learnt of it
        return sample.sample_from(lambda config: 0), lambda _, seed: given.rvs(random_state=seed)
    if isinstance(given, (str, Mapping)) or not isinstance(given, Iterable):
        raise TypeError(f"{name} must be a list, a distribution or a domain, not {given!r}")
    options = [each.item() if hasattr(each, "dtype") and not each.shape else each for each in given]
    if not options:
        raise ValueError(f"{name} has no options")
    if all(type(each) in _PLAIN for each in options):
        return _with_default(sample.choice(options), own), _as_it_is
    # By name, so that estimators and arrays reach the search's results as the same objects.
    named = {f"option {index}": each for index, each in enumerate(options)}
    default = next((key for key, each in named.items() if repr(each) == repr(own)), _ABSENT)
    return _with_default(sample.choice(list(named)), default), lambda key, _: named[key]


def _quantiles_of(distribution: Any, own: Any) -> tuple[Any, _Decode]:
    """The searcher sees a distribution's quantile, which is on the scale that the user chose."""
    low, high = distribution.support()
    if getattr(getattr(distribution, "dist", None), "name", "") == "randint":
        return _with_default(sample.randint(int(low), int(high) + 1), own), _as_it_is
    kind = int if hasattr(distribution, "pmf") else float
    is_inside = isinstance(own, numbers.Real) and not isinstance(own, bool) and low <= own <= high
    default = min(max(float(distribution.cdf(own)), _TAIL), 1 - _TAIL) if is_inside else _ABSENT
    domain = _with_default(sample.uniform(_TAIL, 1 - _TAIL), default)
    return domain, lambda share, _: own if share == default else kind(distribution.ppf(share))


def _with_default(domain: sample.Domain, own: Any) -> sample.Domain:
    """The domain with the estimator's value as its default, if it holds that value."""
    if type(own) in _PLAIN:
        with contextlib.suppress(ValueError, TypeError):
            return copy.copy(domain)._with_default(own)
    return domain
