"""Resource requests."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from tunewright._lazy import added_members, lazy_exports

__all__ = ["PlacementGroupFactory"]

_STRATEGIES = ("PACK", "SPREAD", "STRICT_PACK", "STRICT_SPREAD")
_BUILT_IN = {"cpu": "CPU", "CPU": "CPU", "gpu": "GPU", "GPU": "GPU", "memory": "memory"}
_EXTRAS = {f"extra_{name}": _BUILT_IN[name] for name in ("cpu", "gpu", "memory")}
_NESTED = ("custom", "custom_resources", "extra_custom_resources")
_IGNORED = ("object_store_memory", "extra_object_store_memory", "has_placement_group")


@added_members("to_placement_group")
class PlacementGroupFactory:
    """A resource request in several bundles. A trial reserves their sum, on one machine.

    Args:
        bundles: Dicts such as `{"CPU": 2, "GPU": 0.5}`. Other keys are custom resources.
        strategy: "PACK", "SPREAD", "STRICT_PACK" or "STRICT_SPREAD". It has no effect.
    """

    strategy = "PACK"

    def __init__(self, bundles: Iterable[Mapping[str, float]], strategy: str = "PACK") -> None:
        if isinstance(bundles, Mapping):
            raise TypeError("PlacementGroupFactory takes a list of dicts, not one dict.")
        if strategy not in _STRATEGIES:
            raise ValueError(f"strategy must be one of {_STRATEGIES}, not {strategy!r}.")
        self._bundles = [_read_bundle(bundle) for bundle in bundles]
        self.strategy = strategy
        if not any(self._bundles):
            raise ValueError("A resource request must reserve something: all its amounts are 0.")

    @property
    def bundles(self) -> list[dict[str, float]]:
        """The bundles, without amounts of zero and without an empty first one."""
        kept = self._bundles[1:] if self.head_bundle_is_empty else self._bundles
        return [dict(bundle) for bundle in kept]

    @property
    def head_bundle_is_empty(self) -> bool:
        """Whether the first bundle, the trial's own, reserves nothing."""
        return not self._bundles[0]

    @property
    def head_cpus(self) -> float:
        """The CPUs of the first bundle."""
        return self._bundles[0].get("CPU", 0.0)

    @property
    def required_resources(self) -> dict[str, float]:
        """The sum of the bundles."""
        total: dict[str, float] = {}
        for bundle in self._bundles:
            _add(total, bundle)
        return total

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, PlacementGroupFactory):
            return NotImplemented
        return (self._bundles, self.strategy) == (other._bundles, other.strategy)

    def __hash__(self) -> int:
        return hash(frozenset(self.required_resources.items()))

    def __repr__(self) -> str:
        return f"PlacementGroupFactory({self._bundles!r}, strategy={self.strategy!r})"


class Resources(NamedTuple):
    """A resource request. The `extra_` amounts are added to the trial's reservation."""

    cpu: float = 1
    gpu: float = 0
    memory: float = 0
    object_store_memory: float = 0
    extra_cpu: float = 0
    extra_gpu: float = 0
    extra_memory: float = 0
    extra_object_store_memory: float = 0
    custom_resources: Mapping[str, float] | None = None
    extra_custom_resources: Mapping[str, float] | None = None

    def cpu_total(self) -> float:
        """All CPUs that are reserved."""
        return self.cpu + self.extra_cpu

    def gpu_total(self) -> float:
        """All GPUs that are reserved."""
        return self.gpu + self.extra_gpu

    def memory_total(self) -> float:
        """All memory that is reserved, in bytes."""
        return self.memory + self.extra_memory


def parse_resources(request: Any) -> dict[str, Any]:
    """Any form of request as the engine takes it: cpu, gpu, memory and a dict named custom."""
    amounts = _as_factory(request).required_resources
    return {
        "cpu": amounts.pop("CPU", 0.0),
        "gpu": amounts.pop("GPU", 0.0),
        "memory": amounts.pop("memory", 0.0),
        "custom": amounts,
    }


def _as_factory(request: Any) -> PlacementGroupFactory:
    """Any form of request. None and an empty dict ask for one CPU."""
    if hasattr(request, "head_bundle_is_empty"):  # Ray's own class, which RLlib returns
        head: list[dict[str, float]] = [{}] if request.head_bundle_is_empty else []
        return PlacementGroupFactory([*head, *request.bundles], request.strategy)
    if hasattr(request, "as_placement_group_factory"):  # a ScalingConfig
        request = request.as_placement_group_factory()
    if isinstance(request, PlacementGroupFactory):
        return request
    if hasattr(request, "_asdict"):
        request = request._asdict()
    if request is None or request == {}:
        request = {"CPU": 1}
    return PlacementGroupFactory([request])


def _read_bundle(bundle: Any) -> dict[str, float]:
    if not isinstance(bundle, Mapping):
        raise TypeError(
            "A resource request is a dict such as {'cpu': 2} or a PlacementGroupFactory, "
            f"not a {type(bundle).__name__}."
        )
    amounts: dict[str, float] = {}
    for key, amount in bundle.items():
        if not isinstance(key, str):
            raise TypeError(f"The name of a resource must be a string, not {key!r}.")
        if key in _IGNORED or amount is None:
            continue
        if key in _NESTED and isinstance(amount, Mapping):
            _add(amounts, _read_bundle(amount))
        else:
            _add(amounts, {_BUILT_IN.get(key) or _EXTRAS.get(key, key): _read_amount(key, amount)})
    return amounts


def _read_amount(name: str, amount: Any) -> float:
    if not hasattr(amount, "__float__"):
        raise TypeError(f"The amount of the resource {name!r} must be a number, not {amount!r}.")
    if not 0 <= float(amount) < math.inf:
        raise ValueError(
            f"The amount of the resource {name!r} must be finite and at least 0, not {amount!r}."
        )
    return float(amount)


def _add(total: dict[str, float], amounts: Mapping[str, float]) -> None:
    for name, amount in amounts.items():
        if amount:
            total[name] = total.get(name, 0.0) + amount


__getattr__, __dir__ = lazy_exports(__name__, {})
