"""The domains of a search space. They only declare; the engine draws from them.

Each takes a `default`: the value that one would use without tuning. The defaults run first, guide
the search at its start, and are what the gain is measured from.
"""

# Annotations are evaluated here: FLAML reads the types of values from those of `is_valid`.
import copy
import math
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from tunewright import _engine
from tunewright._lazy import lazy_exports
from tunewright.tune.search._config_view import call_with_config
from tunewright.tune.search._seed import draw_seed

_DomainT = TypeVar("_DomainT", bound="Domain")
# None can be the default of a choice.
_NO_DEFAULT: Any = ...


class Sampler:
    """How a domain's values are distributed. A subclass overrides `sample`."""

    def sample(
        self, domain: "Domain", config: Any = None, size: int = 1, random_state: Any = None
    ) -> Any:
        """One value, or a list of `size` values."""
        values = domain._draw(self, config, size, random_state)
        return values[0] if size == 1 else values

    def __str__(self) -> str:
        return type(self).__name__.removeprefix("_")


class BaseSampler(Sampler):
    """The sampler of a function."""


class Uniform(Sampler):
    """Every value is equally likely."""


class LogUniform(Sampler):
    """Uniform in the logarithm, whatever the base."""

    def __init__(self, base: float = 10) -> None:
        self.base = base


class Normal(Sampler):
    """Normally distributed."""

    def __init__(self, mean: float = 0.0, sd: float = 1.0) -> None:
        self.mean = mean
        self.sd = sd


class Grid(Sampler):
    """Every value is tried."""


class Quantized(Sampler):
    """Another sampler, kept to multiples of `q`."""

    def __init__(self, sampler: Sampler, q: float) -> None:
        self.sampler = sampler
        self.q = q

    def get_sampler(self) -> Sampler:
        """The sampler that is quantized."""
        return self.sampler


class Domain:
    """A set of values with a distribution."""

    sampler: Sampler | None = None
    default_sampler_cls: type[Sampler] = Uniform
    _condition: tuple[str, tuple[Any, ...]] | None = None
    _default: Any = _NO_DEFAULT

    def when(self: _DomainT, parent: str, *values: Any) -> _DomainT:
        """A copy that is in a config only where the parameter `parent` has one of `values`."""
        if not values or self._condition is not None:
            raise ValueError("when() takes a key and at least one value, and applies only once")
        conditional = copy.copy(self)
        conditional._condition = (parent, values)
        return conditional

    def set_sampler(self, sampler: Sampler, allow_override: bool = False) -> None:
        """Sets the distribution."""
        if self.sampler is not None and not allow_override:
            raise ValueError(f"this domain is already {self.sampler}, so it cannot be {sampler}")
        self.sampler = sampler

    def get_sampler(self) -> Sampler:
        """The distribution."""
        return self.default_sampler_cls() if self.sampler is None else self.sampler

    def sample(self, config: Any = None, size: int = 1, random_state: Any = None) -> Any:
        """One value, or a list of `size`. `random_state` is a seed or a NumPy generator."""
        return self.get_sampler().sample(self, config, size, random_state)

    def cast(self, value: Any) -> Any:
        """The value in the domain's type."""
        return value

    def is_grid(self) -> bool:
        """Whether every value is tried."""
        return isinstance(self.sampler, Grid)

    def is_function(self) -> bool:
        """Whether a function gives the values."""
        return False

    def is_valid(self, value: Any) -> bool:
        """Whether the value lies within the bounds, or among the categories."""
        raise NotImplementedError

    @property
    def domain_str(self) -> str:
        """The bounds or categories, as text."""
        return "(unknown)"

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.get_sampler()} {self.domain_str}>"

    def _draw(self, sampler: Sampler, config: Any, size: int, random_state: Any) -> list[Any]:
        raise NotImplementedError(f"{type(self).__name__} must override sample()")

    def _with(self: _DomainT, sampler: Sampler, replace: bool = False) -> _DomainT:
        changed = copy.copy(self)
        changed.set_sampler(sampler, allow_override=replace)
        changed._check()
        return changed

    def _with_default(self: _DomainT, default: Any) -> _DomainT:
        if default is not _NO_DEFAULT:
            self._default = default
            self._check()
        return self

    def _with_default_in(self, description: dict[str, Any]) -> dict[str, Any]:
        has_none = self._default is _NO_DEFAULT
        return description if has_none else {**description, "default": self._default}

    def _check(self) -> None:
        """Raises ValueError if there is nothing to draw."""


class _Range(Domain):
    lower: Any
    upper: Any
    _names: tuple[str, str]  # on a linear and on a logarithmic scale

    def uniform(self: _DomainT) -> _DomainT:
        """A copy that is uniform."""
        return self._with(self.default_sampler_cls())

    def loguniform(self: _DomainT, base: float = 10) -> _DomainT:
        """A copy that is uniform in the logarithm."""
        return self._with(self._LogUniform(base))  # type: ignore[attr-defined]

    def quantized(self: _DomainT, q: float) -> _DomainT:
        """A copy that is kept to multiples of `q`."""
        return self._with(Quantized(self.get_sampler(), q), replace=True)

    @property
    def domain_str(self) -> str:
        return f"({self.lower}, {self.upper})"

    def _describe(self, sampler: Sampler) -> dict[str, Any]:
        if isinstance(sampler, Quantized):
            plain = self._describe(sampler.sampler)
            return {**plain, "$": "q" + plain["$"], "q": float(sampler.q)}
        if isinstance(sampler, Normal):
            return {"$": "randn", "mean": float(sampler.mean), "sd": float(sampler.sd)}
        name = self._names[isinstance(sampler, LogUniform)]
        return {"$": name, "lower": self._bound(self.lower), "upper": self._bound(self.upper)}

    def _bound(self, number: Any) -> float:
        return float(number)

    def _check(self) -> None:
        _engine.Space(self._with_default_in(self._describe(self.get_sampler())))

    def _draw(self, sampler: Sampler, config: Any, size: int, random_state: Any) -> list[Any]:
        return _engine.Space(self._describe(sampler)).draw(draw_seed(random_state), size)


class Float(_Range):
    """Floats between two bounds. `None` means no bound."""

    # Each domain has sampler classes of its own, by which libraries tell domains apart.
    class _Uniform(Uniform): ...

    class _LogUniform(LogUniform): ...

    class _Normal(Normal): ...

    default_sampler_cls = _Uniform
    _names = ("uniform", "loguniform")

    def __init__(self, lower: float | None, upper: float | None) -> None:
        self.lower = -math.inf if lower is None else lower
        self.upper = math.inf if upper is None else upper

    def normal(self, mean: float = 0.0, sd: float = 1.0) -> "Float":
        """A copy that is normally distributed. The bounds then play no part."""
        return self._with(self._Normal(mean, sd))

    def cast(self, value: Any) -> float:
        return float(value)

    def is_valid(self, value: float) -> bool:
        return bool(self.lower <= value <= self.upper)


class Integer(_Range):
    """Integers from `lower` up to, but without, `upper`."""

    class _Uniform(Uniform): ...

    class _LogUniform(LogUniform): ...

    default_sampler_cls = _Uniform
    _names = ("randint", "lograndint")

    def __init__(self, lower: int, upper: int) -> None:
        self.lower = lower
        self.upper = upper

    def cast(self, value: Any) -> int:
        return int(value)

    def is_valid(self, value: int) -> bool:
        return bool(self.lower <= value <= self.upper)

    def _bound(self, number: Any) -> float:
        # A float would round a bound beyond 2**53.
        is_whole = abs(float(number)) <= 2**63 and number == int(number)
        return int(number) if is_whole and -(2**63) <= int(number) < 2**63 else float(number)


class Categorical(Domain):
    """One of some objects."""

    class _Uniform(Uniform): ...

    default_sampler_cls = _Uniform

    def __init__(self, categories: Iterable[Any]) -> None:
        self.categories = list(categories)

    def uniform(self) -> "Categorical":
        """A copy in which every category is equally likely."""
        return self._with(self._Uniform())

    def grid(self) -> "Categorical":
        """A copy of which every category is tried."""
        return self._with(Grid())

    def is_valid(self, value: Any) -> bool:
        return value in self.categories

    @property
    def domain_str(self) -> str:
        return str(self.categories)

    def __len__(self) -> int:
        return len(self.categories)

    def __getitem__(self, index: int) -> Any:
        return self.categories[index]

    def _check(self) -> None:
        if not self.categories and not self.is_grid():
            raise ValueError("choice() needs at least one option")
        plain = (int, float, str, type(None))
        is_plain = all(isinstance(each, plain) for each in (self._default, *self.categories))
        if is_plain and self._default not in self.categories:
            raise ValueError(f"the default {self._default!r} is not one of {self.categories}")

    def _draw(self, sampler: Sampler, config: Any, size: int, random_state: Any) -> list[Any]:
        indices = Integer(0, len(self))._draw(Uniform(), config, size, random_state)
        return [self.categories[index] for index in indices]


class Function(Domain):
    """Whatever a function returns. It takes the config, or no argument."""

    default_sampler_cls = BaseSampler

    def __init__(self, func: Callable[..., Any]) -> None:
        if not callable(func):
            raise TypeError(f"sample_from() needs a function, not {func!r}")
        self.func = func

    def is_function(self) -> bool:
        return True

    def is_valid(self, value: Any) -> bool:
        return True

    @property
    def domain_str(self) -> str:
        return f"{self.func}()"

    def _draw(self, sampler: Sampler, config: Any, size: int, random_state: Any) -> list[Any]:
        configs = config if isinstance(config, list) else [config] * size
        return [call_with_config(self.func, each) for each in configs[:size]]


def uniform(lower: float, upper: float, *, default: Any = _NO_DEFAULT) -> Float:
    """A float in [lower, upper)."""
    return Float(lower, upper).uniform()._with_default(default)


def quniform(lower: float, upper: float, q: float, *, default: Any = _NO_DEFAULT) -> Float:
    """A uniform float rounded to a multiple of `q`. Both bounds are multiples, and included."""
    return uniform(lower, upper).quantized(q)._with_default(default)


def loguniform(
    lower: float, upper: float, base: float = 10, *, default: Any = _NO_DEFAULT
) -> Float:
    """A float in [lower, upper), uniform in the logarithm. `base` makes no difference."""
    return Float(lower, upper).loguniform(base)._with_default(default)


def qloguniform(
    lower: float, upper: float, q: float, base: float = 10, *, default: Any = _NO_DEFAULT
) -> Float:
    """A log-uniform float rounded to a multiple of `q`. Both bounds are multiples, and included."""
    return loguniform(lower, upper, base).quantized(q)._with_default(default)


def randn(mean: float = 0.0, sd: float = 1.0, *, default: Any = _NO_DEFAULT) -> Float:
    """A normally distributed float."""
    return Float(None, None).normal(mean, sd)._with_default(default)


def qrandn(mean: float, sd: float, q: float, *, default: Any = _NO_DEFAULT) -> Float:
    """A normally distributed float rounded to a multiple of `q`."""
    return randn(mean, sd).quantized(q)._with_default(default)


def randint(lower: int, upper: int | None = None, *, default: Any = _NO_DEFAULT) -> Integer:
    """An integer in [lower, upper). With one argument, in [0, that argument)."""
    return (
        (Integer(0, lower) if upper is None else Integer(lower, upper))
        .uniform()
        ._with_default(default)
    )


def qrandint(lower: int, upper: int, q: int = 1, *, default: Any = _NO_DEFAULT) -> Integer:
    """A multiple of `q` in [lower, upper]. With `q=1`, `upper` is excluded."""
    return Integer(lower, upper)._with(Quantized(Integer._Uniform(), q))._with_default(default)


def lograndint(lower: int, upper: int, base: float = 10, *, default: Any = _NO_DEFAULT) -> Integer:
    """An integer in [lower, upper), uniform in the logarithm."""
    return Integer(lower, upper).loguniform(base)._with_default(default)


def qlograndint(
    lower: int, upper: int, q: int, base: float = 10, *, default: Any = _NO_DEFAULT
) -> Integer:
    """A log-uniform multiple of `q` in [lower, upper]. With `q=1`, `upper` is excluded."""
    sampler = Quantized(Integer._LogUniform(base), q)
    return Integer(lower, upper)._with(sampler)._with_default(default)


def choice(categories: Iterable[Any], *, default: Any = _NO_DEFAULT) -> Categorical:
    """One of the categories, which may hold further domains."""
    return Categorical(categories).uniform()._with_default(default)


def sample_from(func: Callable[..., Any], *, default: Any = _NO_DEFAULT) -> Function:
    """What `func` returns. It runs in the driver and may take the config, to read other values."""
    return Function(func)._with_default(default)


__path__: list[str] = []  # `compat.table` lists modules and names below this one
__getattr__, __dir__ = lazy_exports(__name__, {}, private="_BackwardsCompatibleNumpyRng")
