"""A space as a flat list of parameters, for libraries that know no nesting."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from tunewright.tune.search import sample
from tunewright.tune.search._foreign import check_domains, index_of, range_of
from tunewright.tune.search._space import copy_containers, has_domains, leaves
from tunewright.tune.search.variant_generator import assign_value


class FlatSpace:
    """The library's value for a choice is one of `options_of`, and for a range a number."""

    def __init__(self, space: dict[Any, Any], searcher: str) -> None:
        check_domains(space, searcher, takes_normal=False)
        self._space = space
        self._searcher = searcher
        self._paths = {"/".join(map(str, path)): path for path, _ in leaves(space)}
        self.domains = {
            name: domain
            for name, (_, domain) in zip(self._paths, leaves(space), strict=True)
            if isinstance(domain, (sample.Categorical, sample.Float, sample.Integer))
        }
        for name, domain in self.domains.items():
            if isinstance(domain, sample.Categorical) and has_domains(domain.categories):
                raise ValueError(
                    f"{searcher} cannot search domains inside the options of '{name}'; the "
                    "built-in searchers can"
                )

    def check_replaces(self, searched: FlatSpace | None) -> None:
        """A library's model is of one space, so a searcher that is used again must keep it."""
        if searched is not None and self._describe() != searched._describe():
            raise ValueError(f"this {self._searcher} has searched another space: make a new one")

    def config_of(self, parameters: Mapping[str, Any]) -> dict[Any, Any]:
        config: dict[Any, Any] = copy_containers(self._space)
        for name, domain in self.domains.items():
            if isinstance(domain, sample.Categorical):
                value = domain.categories[options_of(domain).index(parameters[name])]
            else:
                value = range_of(domain).snap(parameters[name])
            assign_value(config, self._paths[name], value)
        return config

    def parameters_of(self, config: Mapping[Any, Any]) -> dict[str, Any]:
        """The inverse of `config_of`. Raises ValueError unless the config is of this space."""
        parameters = {}
        for name, domain in self.domains.items():
            value = config[name] if name in config else self._value_in(config, name)
            if isinstance(domain, sample.Categorical):
                if (index := index_of(value, domain.categories)) is None:
                    raise ValueError(f"{value!r} is not among the options of '{name}'")
                parameters[name] = options_of(domain)[index]
            elif (span := range_of(domain)).low <= value <= span.high:
                parameters[name] = domain.cast(value)
            else:
                raise ValueError(f"{value!r} is outside the bounds of '{name}'")
        return parameters

    def _describe(self) -> dict[str, Any]:
        return {
            name: options_of(each) if isinstance(each, sample.Categorical) else repr(each)
            for name, each in self.domains.items()
        }

    def _value_in(self, config: Any, name: str) -> Any:
        try:
            for key in self._paths[name]:
                config = config[key]
        except (LookupError, TypeError):
            raise ValueError(f"the config has no value for '{name}'") from None
        return config


def options_of(choice: sample.Categorical) -> list[Any]:
    """The options themselves if they are distinct and of one plain type, or else their indices."""
    options = choice.categories
    is_plain = {type(each) for each in options} in ({bool}, {int}, {float}, {str})
    return options if is_plain and len(set(options)) == len(options) else list(range(len(options)))
