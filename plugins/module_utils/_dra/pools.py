"""Put slices together into pools, and say which pools cannot be counted."""

from __future__ import annotations

import collections
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from .model import Device, NodeInfo, ResourceSlice


@dataclass(frozen=True)
class Pool:
    """`slices` are those of the newest generation. A device plugin's pool has `plugin_node`, and one empty slice."""

    driver: str
    name: str
    slices: tuple[ResourceSlice, ...]
    plugin_node: NodeInfo | None = None

    @property
    def label(self) -> str:
        return f"{self.driver}/{self.name}"

    @property
    def nodes(self) -> set[str]:
        reaches = [part.reach for part in self.slices] + [device.reach for _part, device in self.devices()]
        return {node for reach in reaches for node in reach.nodes}

    @property
    def node_name(self) -> str | None:
        """The one node that all of the pool is on, if there is one."""
        places = {device.reach.nodes for _part, device in self.devices()} or {part.reach.nodes for part in self.slices}
        nodes = places.pop()
        return nodes[0] if len(nodes) == 1 and not places else None

    def devices(self) -> Iterator[tuple[ResourceSlice, Device]]:
        return ((part, device) for part in self.slices for device in part.devices)


def assemble(slices: Iterable[ResourceSlice]) -> list[Pool]:
    """Pools sorted by driver, then name."""
    groups: dict[tuple[str, str], list[ResourceSlice]] = collections.defaultdict(list)
    for part in slices:
        groups[part.driver, part.pool].append(part)
    pools = []
    for (driver, name), parts in sorted(groups.items()):
        newest = max(part.generation or 0 for part in parts)
        pools.append(Pool(driver, name, tuple(part for part in parts if (part.generation or 0) == newest)))
    return pools


def validation_error(pool: Pool) -> str | None:
    return missing_slices(pool) or repeated_name(pool)


def missing_slices(pool: Pool) -> str | None:
    for part in pool.slices:
        if part.slice_count not in (None, len(pool.slices)):
            found = f"generation {part.generation} has {len(pool.slices)} slice(s)"
            return f"{found}, but its resourceSliceCount is {part.slice_count}"
    return None


def repeated_name(pool: Pool) -> str | None:
    seen = set()
    for _part, device in pool.devices():
        if device.name in seen:
            return f"the device name {device.name} appears more than once"
        seen.add(device.name)
    return None
