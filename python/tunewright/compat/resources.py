"""`available_resources`."""

from __future__ import annotations

from tunewright import _real_ray
from tunewright._driver.trials import TrialRegistry
from tunewright._runtime import are_trials_on_ray, cluster_resources
from tunewright._worker import session


def available_resources() -> dict[str, float]:
    """`cluster_resources`, less what trials and tasks reserve. A trial sees no other trial."""
    ray = _real_ray.running() if _real_ray.is_aliased() else None
    if session.current is not None:
        reserved = [session.current.identity().request()]
    else:
        live = (
            trial for registry in list(TrialRegistry.instances) for trial in registry.live_trials()
        )
        reserved = [each.placement_group_factory for each in live if each.status == each.RUNNING]
    free = dict(ray.available_resources()) if ray else cluster_resources()
    if ray and are_trials_on_ray():
        return free
    for request in reserved:
        for name, amount in request.required_resources.items():
            free[name] = free.get(name, 0.0) - amount
    return {name: amount for name, amount in free.items() if amount > 0}
