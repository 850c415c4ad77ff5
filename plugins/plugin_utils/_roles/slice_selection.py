"""Which slices and devices the resource_slice role's target means."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from ...module_utils._errors import PatchworkError, did_you_mean
from ...module_utils._fields.values import Object
from .definitions import dig
from .variables import Variables

ROLE = "resource_slice"
NAMED_RESOURCES = "resource.k8s.io/v1alpha2"


@dataclass(frozen=True)
class TargetSlice:
    """`devices` holds those that the target means, and `whole` says that there are no others."""

    name: str
    live: Object
    driver: str
    pool: str
    generation: int
    devices: dict[str, Object]
    whole: bool


@dataclass(frozen=True)
class SliceSelection:
    """`slices` has every generation, `current` only each pool's newest. `whole_pools` are meant in full."""

    slices: list[TargetSlice]
    current: list[TargetSlice]
    whole_pools: set[str]

    def require_devices(self, names: Iterable[str], variable: str) -> None:
        known = list(dict.fromkeys(name for piece in self.current for name in piece.devices))
        for name in names:
            if name not in known:
                raise PatchworkError(
                    f"{variable} names the device {name}, which the target does not have."
                    f"{did_you_mean(name, known)} Its devices are: {listed(known)}."
                )


def select(variables: Variables, objects: list[Object]) -> SliceSelection:
    name, node = variables["name"], variables["node_name"]
    candidates = [
        piece
        for piece in (_read(live, node) for live in objects)
        if (piece.name == name if name else piece.driver == variables["driver"])
        and variables["pool_name"] in ("", piece.pool)
    ]
    newest: dict[str, int] = {}
    for piece in candidates:
        newest[piece.pool] = max(piece.generation, newest.get(piece.pool, piece.generation))
    meant = [piece for piece in candidates if piece.whole or piece.devices]
    current = [piece for piece in meant if piece.generation == newest[piece.pool]]
    elsewhere = {piece.pool for piece in candidates if not piece.whole and piece.generation == newest[piece.pool]}
    return SliceSelection(meant, current, {piece.pool for piece in current} - elsewhere)


def describe(objects: list[Object]) -> str:
    """The pools that exist, for an error."""
    pools = sorted({f"{piece.driver}/{piece.pool}" for piece in (_read(live, "") for live in objects)})
    return f" The pools are: {listed(pools)}." if pools else ""


def listed(names: list[str], most: int = 20) -> str:
    return (", ".join(names[:most]) or "none") + (f" and {len(names) - most} more" if len(names) > most else "")


def _read(live: Object, node: str) -> TargetSlice:
    name = live["metadata"]["name"]
    if live["apiVersion"] == NAMED_RESOURCES:
        # There are no pools yet, so the node's name stands in.
        spec = {"driver": live["driverName"], "nodeName": live.get("nodeName", "")}
        pool, devices = {"name": spec["nodeName"]}, dig(live, "namedResources", "instances") or []
    else:
        spec = live["spec"]
        pool, devices = spec["pool"], spec.get("devices") or []
    on_node = not node or spec.get("nodeName") == node
    meant = {item["name"]: item for item in devices if on_node or item.get("basic", item).get("nodeName") == node}
    whole = on_node or 0 < len(meant) == len(devices)
    return TargetSlice(name, live, spec["driver"], pool["name"], int(pool.get("generation", 0)), meant, whole)
