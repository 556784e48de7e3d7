"""What scripts register for RLlib, which looks it up in the registry of Ray's own Tune."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from typing import Any

from tunewright import _pickling, _real_ray
from tunewright._lazy import UnsupportedError

ENV_CREATOR = "env_creator"
_REGISTRY = "ray.tune.registry"

# Pickles by category and name, as Ray's registry holds them.
Registrations = dict[tuple[str, str], bytes]


def _load() -> Any:
    if _real_ray.find(_REGISTRY) is None:
        raise UnsupportedError("this registry is for RLlib: pip install 'ray[rllib]'", name="ray")
    return _real_ray.load(_REGISTRY)


class _RaysRegistry:
    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(_load()._global_registry, name)


_global_registry = _RaysRegistry()


def register_input(name: str, input_creator: Callable[..., Any]) -> None:
    """Stores a function that makes a reader of offline data."""
    _load().register_input(name, input_creator)


def registry_contains_input(name: str) -> bool:
    """Whether `register_input` was given this name."""
    return bool(_load().registry_contains_input(name))


def registry_get_input(name: str) -> Any:
    """What `register_input` was given."""
    return _load().registry_get_input(name)


def register_environment(name: str, creator: Callable[..., Any]) -> None:
    _real_ray.when_imported(_REGISTRY, lambda registry: registry.register_env(name, creator))


def list_registrations(environments: Mapping[str, Callable[..., Any]]) -> Registrations:
    """The environments, models and inputs that trials need. Ray keeps them for each job apart."""
    if _real_ray.loaded() is None or _REGISTRY not in sys.modules:
        return {(ENV_CREATOR, name): _pickling.dumps(each) for name, each in environments.items()}
    module = sys.modules[_REGISTRY]
    registry = module._global_registry
    stored = {
        key: module._internal_kv_get(module._make_key(registry.prefix, *key))
        for key in (registry._registered if _real_ray.running() else ())
    }
    return {
        key: pickled
        for key, pickled in (stored | registry._to_flush).items()
        if pickled is not None and key[0] != module.TRAINABLE_CLASS
    }


def adopt_registrations(registrations: Registrations) -> None:
    def adopt(module: Any) -> None:
        module._global_registry._to_flush.update(registrations)
        if _real_ray.running():
            module._global_registry.flush_values()

    _real_ray.when_imported(_REGISTRY, adopt)
