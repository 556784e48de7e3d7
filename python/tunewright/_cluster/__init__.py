"""Cluster back ends, and the Ray that scripts and trials use. Other runs import none of it."""

from typing import TYPE_CHECKING

from tunewright._lazy import lazy_exports

if TYPE_CHECKING:
    from tunewright._cluster.code import gather_code
    from tunewright._cluster.ray_link import link_for_nodes, link_on_this_machine
    from tunewright._cluster.ray_query import ray_resources, require_cluster
    from tunewright._cluster.ray_start import connect, intercept_start
    from tunewright._cluster.ray_trial import is_on_ray_node, join_drivers_ray, start_trials_ray

__all__ = [
    "connect",
    "gather_code",
    "intercept_start",
    "is_on_ray_node",
    "join_drivers_ray",
    "link_for_nodes",
    "link_on_this_machine",
    "ray_resources",
    "require_cluster",
    "start_trials_ray",
]

__getattr__, __dir__ = lazy_exports(
    __name__,
    {
        f"{__name__}.code": "gather_code",
        f"{__name__}.ray_link": "link_for_nodes link_on_this_machine",
        f"{__name__}.ray_query": "ray_resources require_cluster",
        f"{__name__}.ray_start": "connect intercept_start",
        f"{__name__}.ray_trial": "is_on_ray_node join_drivers_ray start_trials_ray",
    },
)
