"""One model for every version of resource.k8s.io. What is made for each device is a tuple, which is quick to make."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

# (counter set, counter) to an amount in nano units, which keeps the arithmetic exact and quick.
Amounts = Mapping[tuple[str, str], int]


class Version(str):
    """An attribute that selectors see as a semantic version, not as a string."""

    __slots__ = ()


class NodeRequirement(NamedTuple):
    """One condition of a node selector: on a label, or on the node's name."""

    key: str
    operator: str
    values: tuple[str, ...]
    on_name: bool = False


# A node must meet every requirement of one term.
NodeSelector = tuple[tuple[NodeRequirement, ...], ...]


class Reach(NamedTuple):
    """Where a device can be used. `nodes` are those that can be named without reading any Node."""

    nodes: tuple[str, ...] = ()
    everywhere: bool = False
    terms: NodeSelector | None = None


@dataclass(frozen=True)
class Taint:
    key: str
    value: str
    effect: str
    rule: str | None = None

    @property
    def blocks(self) -> bool:
        return self.effect in ("NoSchedule", "NoExecute")

    def __str__(self) -> str:
        return f"{self.key}{'=' * bool(self.value)}{self.value}:{self.effect}"


class Toleration(NamedTuple):
    key: str
    operator: str
    value: str
    effect: str


@dataclass(frozen=True)
class NodeInfo:
    """`capacity` holds only the extended resources, and `allocatable` all, with CPU in millicores."""

    name: str
    labels: Mapping[str, str]
    taints: tuple[Taint, ...]
    ready: bool
    capacity: Mapping[str, int]
    allocatable: Mapping[str, int]


class Device(NamedTuple):
    """`groups` has the compatibility groups by counter set, and `policies` the request policies by capacity."""

    name: str
    reach: Reach
    attributes: Mapping[str, Any]
    capacity: Mapping[str, str]
    taints: tuple[Taint, ...] = ()
    consumes: Amounts | None = None
    shareable: bool = False
    groups: Mapping[str, frozenset[str]] | None = None
    policies: Mapping[str, Mapping[str, Any]] | None = None


@dataclass(frozen=True)
class ResourceSlice:
    """On 1.30 a slice has no `generation` and no `slice_count`."""

    name: str
    driver: str
    pool: str
    reach: Reach
    devices: tuple[Device, ...]
    generation: int | None = None
    slice_count: int | None = None
    counters: Amounts | None = None
    partition_attribute: str | None = None
    overdraft_blocks_all: bool = False


class Holder(NamedTuple):
    """An allocated claim, or with no `claim` a pod that got its devices from a device plugin."""

    namespace: str
    claim: str | None
    pods: tuple[str, ...]
    nodes: tuple[str, ...]
    pod_groups: tuple[str, ...] = ()

    @property
    def users(self) -> int:
        return len(self.pods) + len(self.pod_groups)


class Hold(NamedTuple):
    """One result of a claim's allocation. `share` is None where the claim took the whole device.

    A device plugin's devices have no names, so one hold stands for an `amount` of them. So does the hold of a pod
    whose extended resource DRA has served, beside the holds of its claim.
    """

    holder: Holder
    driver: str
    pool: str
    device: str | None
    admin: bool = False
    share: Mapping[str, str] | None = None
    amount: int = 1


@dataclass(frozen=True)
class TaintRule:
    """What a rule leaves unnamed matches everything."""

    name: str
    taint: Taint
    driver: str | None = None
    pool: str | None = None
    device: str | None = None
    device_class: str | None = None
    expressions: tuple[str, ...] = ()


@dataclass(frozen=True)
class ClusterState:
    """What was read. `classes` maps a DeviceClass to its CEL expressions.

    `extended_classes` maps an extended resource to the classes that declare it, with the newest first.
    """

    slices: Sequence[ResourceSlice]
    holds: Sequence[Hold] = ()
    rules: Sequence[TaintRule] = ()
    classes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    nodes: Sequence[NodeInfo] = ()
    extended_classes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)


@dataclass(frozen=True)
class Filters:
    driver: str | None = None
    pool_name: str | None = None
    node_name: str | None = None
    device_class: str | None = None
    device_selectors: tuple[str, ...] = ()
    extended_resources: tuple[str, ...] = ()
    schedulable_only: bool = False
    device_names: tuple[str, ...] = ()

    @property
    def resource(self) -> str | None:
        """Return the extended resource that `driver` names, if it names one."""
        return self.driver if self.driver in self.extended_resources else None
