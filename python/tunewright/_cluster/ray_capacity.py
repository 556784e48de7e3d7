"""What the launcher's Ray cluster has, and whether it can grow."""

from __future__ import annotations

import json
import time
from collections import Counter
from typing import Any

import ray

from tunewright import _real_ray

# The first autoscaler writes its status every 5 s.
_STATUS_WAIT_S = 12.0
_STANDARD = ("CPU", "GPU", "memory")


def list_offers() -> list[dict[str, float]]:
    """Each living node's resources, without its own name and those of placement groups."""
    return [
        {
            name: amount
            for name, amount in node["Resources"].items()
            if not name.startswith("node:") and "_group_" not in name
        }
        for node in ray.nodes()
        if node["Alive"]
    ]


def describe() -> dict[str, Any]:
    """As the engine's `Capacity`."""
    offers = list_offers()
    total: Counter[str] = Counter()
    for offer in offers:
        total.update(offer)
    largest = max(offers, key=lambda each: (each.get("GPU", 0), each.get("CPU", 0)), default={})
    return {"total": _as_record(total), "largest": _as_record(largest)}


def _as_record(amounts: Any) -> dict[str, Any]:
    custom = {name: float(each) for name, each in amounts.items() if name not in _STANDARD}
    return {name.lower(): float(amounts.get(name, 0)) for name in _STANDARD} | {"custom": custom}


def has_autoscaler() -> bool:
    """Ray does not say. But only a cluster that can grow names its nodes' types or instances."""
    client = _real_ray.load("ray.experimental.internal_kv").internal_kv_get_gcs_client()
    if any(node.node_type_name or node.instance_id for node in client.get_all_node_info().values()):
        return True
    if _real_ray.load("ray.autoscaler.v2.utils").is_autoscaler_v2(fetch_from_server=True):
        return False
    deadline = time.monotonic() + _STATUS_WAIT_S
    while time.monotonic() < deadline:
        status = json.loads(client.internal_kv_get(b"__autoscaling_status", None) or "{}")
        if types := status.get("autoscaler_report", {}).get("active_nodes"):
            # Without an autoscaler, each node is a type of its own, named by the node's id.
            return not all(name.startswith("node_") for name in types)
        time.sleep(0.2)
    return False
