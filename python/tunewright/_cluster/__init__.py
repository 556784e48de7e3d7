"""The driver's side of cluster back ends. Local runs do not import this package."""

from typing import TYPE_CHECKING

from tunewright._lazy import lazy_exports

if TYPE_CHECKING:
    from tunewright._cluster.code import gather_code
    from tunewright._cluster.ray_query import ray_resources

__all__ = ["gather_code", "ray_resources"]

__getattr__, __dir__ = lazy_exports(
    __name__,
    {f"{__name__}.code": "gather_code", f"{__name__}.ray_query": "ray_resources"},
)
