"""`available_resources`."""

from __future__ import annotations

from tunewright._driver.trials import TrialRegistry
from tunewright._runtime import cluster_resources
from tunewright._worker import session


def available_resources() -> dict[str, float]:
    """`cluster_resources`, less what running trials reserve. In a trial, only it counts."""
    if session.current is not None:
        reserved = [session.current.identity().request()]
    else:
        live = (
            trial for registry in list(TrialRegistry.instances) for trial in registry.live_trials()
        )
        reserved = [each.placement_group_factory for each in live if each.status == each.RUNNING]
    free = cluster_resources()
    for request in reserved:
        for name, amount in request.required_resources.items():
            free[name] = free.get(name, 0.0) - amount
    return {name: amount for name, amount in free.items() if amount > 0}
