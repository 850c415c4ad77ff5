"""Show a result of dra_pool_status, with one of dra_claim_info, as a table of text, a page and an artifact.

Results that have `clusters` are those of several contexts.
"""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ansible.errors import AnsibleFilterError

from ...module_utils._tasks.dra_pool_status import FILTER_OPTIONS
from .._controller import plain
from .rendering import aligned, render

Status = Mapping[str, Any]

_COUNTS = ("total_devices", "allocated_devices", "unavailable_devices", "available_devices")
_HEADINGS = ("DRIVER", "POOL", "NODE", "TOTAL", "ALLOCATED", "UNAVAILABLE", "AVAILABLE", "")
_NO_PLUGINS = "Device plugins are not counted. To add them, set extended_resources, for example to nvidia.com/gpu."
_PROBLEMS = {"cordoned": "cordoned", "not_ready": "not ready"}
_NO_WORKLOAD = "no known pod"


class _Pending(NamedTuple):
    """Neither is set where nobody asked. `unread` says why the claims are not known."""

    claims: list[Status] | None = None
    unread: str | None = None


def table(status: Status, filters: Mapping[str, Any] | None = None, claims: Status | None = None) -> list[str]:
    clusters, is_fleet = _clusters(status, claims), _is_fleet(status)
    rows, notes, uses, workloads, waiting, claim_notes = [], [], [], [], [], []
    for each, pending in clusters:
        name = each.get("context")
        about = f"{name}: " * is_fleet
        if each.get("failed") and is_fleet:
            rows.append((name, *[None] * 7, f"not read: {each['msg']}"))
            continue
        own = [
            (pool["driver"], pool["pool_name"], pool["node_name"], *_counts(pool), _remarks(pool))
            for pool in _pools(each)
        ]
        own += [(driver["driver"], "all valid pools", "", *_counts(driver), "") for driver in each.get("drivers") or ()]
        rows += [(name, *row) for row in own or [(*[None] * 7, "no pool matches")] * is_fleet]
        if each["truncated"]:
            notes.append(f"{about}Showing {len(each['pools'])} of {each['pool_count']} pools.")
        if _leaves_out_plugins(each, filters):
            notes.append(_NO_PLUGINS)
        notes += [about + note for note in _not_read(each)]
        workloads += [
            (name, use["namespace"], _workload(use), use["driver"], use["allocated_devices"])
            for use in _workloads(each)
        ]
        uses += [(name, use["namespace"], use["driver"], use["allocated_devices"]) for use in _namespaces(each)]
        waiting += [
            (name, _waiting(claim), claim["reason"] or claim["state"], claim["message"])
            for claim in pending.claims or ()
        ]
        claim_notes += [about + pending.unread] if pending.unread else []
    if is_fleet:
        whole = "all with totals" if _left_out(clusters) else "all"
        rows += [(whole, each["driver"], "all valid pools", "", *_counts(each), "") for each in _sums(clusters)]
    if not (waiting or claim_notes) and any(pending.claims is not None for _each, pending in clusters):
        is_whole = not any(each.get("failed") for each, _pending in clusters)
        claim_notes = ["No claim is pending." if is_whole else "No claim is pending on the clusters that were read."]

    def lines(headings: Sequence[str], cells: Sequence[Sequence[Any]], numeric: Sequence[int] = ()) -> list[str]:
        first = 0 if is_fleet else 1
        return aligned([row[first:] for row in (("CLUSTER", *headings), *cells)], [at + 1 - first for at in numeric])

    parts = [
        [*lines(_HEADINGS, rows, range(3, 7)), *dict.fromkeys(notes)],
        lines(("NAMESPACE", "DRIVER", "ALLOCATED"), uses, [2]) if uses else [],
        lines(("NAMESPACE", "WORKLOAD", "DRIVER", "ALLOCATED"), workloads, [3]) if workloads else [],
        [*(lines(("PENDING CLAIM", "REASON", "MESSAGE"), waiting) if waiting else []), *claim_notes],
    ]
    return [line for part in parts if part for line in ("", *part)][1:]


def _counts(entry: Status) -> list[int | None]:
    return [entry[key] for key in _COUNTS]


def _remarks(pool: Status) -> str:
    fault = "invalid: " * (pool["total_devices"] is None) + (pool["validation_error"] or "")
    return ", ".join(filter(None, [*_problems(pool), fault]))


def _problems(pool: Status) -> list[str]:
    return [_PROBLEMS[problem] for problem in pool.get("node_problems") or ()]


def _not_read(status: Status) -> list[str]:
    """Return a note for each part of the report that lacks something, because a list was not allowed."""
    kinds = status.get("not_read") or ()
    notes = ["Cordoned and unready nodes are not marked, because the nodes were not read."] * ("Node" in kinds)
    if owners := [kind for kind in kinds if kind != "Node"]:
        notes.append(f"Workloads are known only in part, because these kinds were not read: {', '.join(owners)}.")
    return notes


def _waiting(claim: Status) -> str:
    """Return what waits. An entry for an extended resource has that as its name, and is about one pod."""
    if "/" in claim["name"]:
        return f"{claim['namespace']}/{claim['pods'][0]} ({claim['name']})"
    return f"{claim['namespace']}/{claim['name']}"


def _workload(use: Status) -> str:
    return f"{use['kind']}/{use['name']}" if use["kind"] else _NO_WORKLOAD


def _workloads(status: Status) -> list[Status]:
    """Return the largest users of each driver first, and nothing if no workload at all is known."""
    uses = status.get("workloads") or ()
    if not any(use["kind"] for use in uses):
        return []
    return sorted(uses, key=lambda use: (use["driver"], -use["allocated_devices"]))


def page(status: Status, filters: Mapping[str, Any] | None = None, claims: Status | None = None) -> str:
    clusters = _clusters(status, claims)
    shown = {name: plain(filters[name]) for name in FILTER_OPTIONS if filters and filters.get(name)}
    common = {"filters": shown, "runs": _runs, "users": _users, "problems": _problems, "workload": _workload}
    if not _is_fleet(status):
        return render("pools.html.j2", fleet=None, view=_view(*clusters[0], filters), **common)
    fleet = [(each, None if each["failed"] else _view(each, pending, filters)) for each, pending in clusters]
    return render("pools.html.j2", fleet=fleet, sums=_sums(clusters), left_out=_left_out(clusters), **common)


def _view(status: Status, pending: _Pending, filters: Mapping[str, Any] | None) -> dict[str, Any]:
    pools = _pools(status)
    # A count without devices gives a page that does not say who holds them.
    names_holders = any(pool["devices"] for pool in pools)
    return {
        "status": status,
        "pools": pools,
        "drivers": status.get("drivers") or (),
        "notes": [_NO_PLUGINS] * _leaves_out_plugins(status, filters) + _not_read(status),
        "namespaces": _namespaces(status) if names_holders else (),
        "workloads": _workloads(status) if names_holders else (),
        "pending": pending,
    }


def artifact(status: Status, claims: Status | None = None) -> dict[str, Any] | None:
    clusters = _clusters(status, claims)
    if not _is_fleet(status):
        return _summary(*clusters[0])
    return {
        "drivers": None if _left_out(clusters) else _sums(clusters),
        "failed": [each["context"] for each, _pending in clusters if each["failed"]],
        "clusters": [
            {
                "name": each["context"],
                "server": each.get("server"),
                "msg": each["msg"] if each["failed"] else None,
                "summary": None if each["failed"] else _summary(each, pending),
            }
            for each, pending in clusters
        ],
    }


def _summary(status: Status, pending: _Pending) -> dict[str, Any] | None:
    if not status["summary"]:
        return None
    sums = {key: status.get(key) for key in ("drivers", "namespaces", "workloads")}
    return {**status["summary"], **sums, "pending_claims": pending.claims, "pending_claims_error": pending.unread}


def _is_fleet(status: Status) -> bool:
    return isinstance(status, Mapping) and "clusters" in status


def _clusters(status: Status, claims: Status | None) -> list[tuple[Status, _Pending]]:
    if not _is_fleet(status):
        _pools(status)
        return [(status, _pending(claims))]
    by_context = {each["context"]: each for each in (claims or {}).get("clusters", ())}
    return [(_as_failure(each), _pending(by_context.get(each["context"]))) for each in status["clusters"]]


def _as_failure(status: Status) -> Status:
    """A native count is not made in check mode."""
    return status if status["failed"] or status["pools"] is not None else {**status, "failed": True}


def _left_out(clusters: Sequence[tuple[Status, _Pending]]) -> list[str]:
    return [each["context"] for each, _pending in clusters if each["failed"] or not each["summary"]]


def _sums(clusters: Sequence[tuple[Status, _Pending]]) -> list[Status]:
    sums: dict[str, Counter[str]] = {}
    for driver in (driver for each, _pending in clusters for driver in each.get("drivers") or ()):
        sums.setdefault(driver["driver"], Counter()).update({key: driver[key] for key in driver if key != "driver"})
    return [{"driver": name, **sums[name]} for name in sorted(sums)]


def _pools(status: Status) -> list[Status]:
    if not isinstance(status, Mapping) or not isinstance(status.get("pools"), list) or "summary" not in status:
        raise AnsibleFilterError("This is not a count of pools. Pass the registered result of dra_pool_status.")
    return list(status["pools"])


def _leaves_out_plugins(status: Status, filters: Mapping[str, Any] | None) -> bool:
    """Whether the count looks like that of all devices, and is only that of DRA. None is options that are not known."""
    names_the_devices = (
        "extended_resources",
        "driver",
        "pool_name",
        "device_class",
        "device_selectors",
        "device_names",
    )
    has_a_plugin = any("/" in driver["driver"] for driver in status.get("drivers") or ())
    return filters is not None and not has_a_plugin and not any(map(filters.get, names_the_devices))


def _namespaces(status: Status) -> list[Status]:
    """The largest users of each driver first."""
    return sorted(status.get("namespaces") or (), key=lambda use: (use["driver"], -use["allocated_devices"]))


def _pending(result: Status | None) -> _Pending:
    if result is None or (isinstance(result, Mapping) and result.get("skipped")):
        return _Pending()
    if not isinstance(result, Mapping) or "claims" not in result:
        raise AnsibleFilterError("claims is not a list of claims. Pass the registered result of dra_claim_info.")
    if result["claims"] is None:
        return _Pending(unread=f"The pending claims were not read. {result['msg']}")
    return _Pending([claim for claim in result["claims"] if claim["state"] != "allocated"])


def _runs(devices: Sequence[Status]) -> list[tuple[Status, int]]:
    """A device plugin's devices have no names, so those that are alike share a row."""
    return [(device, len(list(alike))) for device, alike in itertools.groupby(devices)]


def _users(holder: Status) -> list[str]:
    return [*holder["pods"], *(f"pod group {group}" for group in holder.get("pod_groups", ()))]
