"""Clusters against patches: what the table, the page and the artifact of the patch reports all show."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ansible.errors import AnsibleFilterError

from ...module_utils._errors import abbreviate
from ...module_utils._fields.rendering import spelled
from ...module_utils._patch.status import ADOPTED, BY_URGENCY, EXPIRED, FAILED, INACTIVE, INTACT, is_drift

Entry = Mapping[str, Any]

NOT_READ, PARTLY_READ, DRIFTED, MENDED, IN_SYNC = "not read", "partly read", "drifted", "mended", "in sync"
STATES = (NOT_READ, PARTLY_READ, FAILED, DRIFTED, MENDED, IN_SYNC)
_KEPT = ("status", "msg", "mended", "set", "reason", "expires", "held_back", "applied_by", "applied_at")
_VALUE_WIDTH = 80


@dataclass(frozen=True)
class ClusterRow:
    name: str
    server: str | None
    state: str
    msg: str  # what its patches do not say
    patches: dict[str, Entry]
    has_drift: bool

    @property
    def is_read(self) -> bool:
        return self.state not in (NOT_READ, PARTLY_READ)

    @property
    def counts(self) -> str:
        ordered = sorted(self.patches.values(), key=lambda patch: BY_URGENCY.index(patch["status"]))
        found = Counter(patch["status"] + " and mended" * bool(patch.get("mended")) for patch in ordered)
        return ", ".join(f"{count} {status}" for status, count in found.items())


class Drift(NamedTuple):
    """One finding, with all the clusters that have it."""

    patch_name: str
    status: str
    mended: bool
    msg: str
    is_needless: bool
    clusters: list[str]


class Held(NamedTuple):
    """This is one value that an owner asks for and does not get, with all the places where that is so."""

    patch_name: str
    field: str
    value: str
    objects: list[str]
    clusters: list[str]


class PatchRow(NamedTuple):
    """One patch on all clusters. Each list has the most frequent value first."""

    name: str
    sets: list[str | None]
    authors: list[str]
    applied_at: str | None  # the latest
    reasons: list[str]
    statuses: dict[str, int]
    expires: list[str]
    can_be_deleted: bool


class Report:
    def __init__(self, result: Any) -> None:
        results: list[Any] = result.get("clusters", [result]) if isinstance(result, Mapping) else [None]
        if not all(isinstance(each, Mapping) and ("in_sync" in each or each.get("failed")) for each in results):
            raise AnsibleFilterError(
                "This is not a patch set's result. Pass the registered result of k8s_ssa_patch_set."
            )
        self.clusters = list(map(_cluster, results))

    @functools.cached_property
    def patches(self) -> list[PatchRow]:
        names = sorted({name for cluster in self.clusters for name in cluster.patches})
        is_all_read = all(cluster.is_read for cluster in self.clusters)
        found = {name: [each.patches[name] for each in self.clusters if name in each.patches] for name in names}
        return [_patch(name, entries, is_all_read) for name, entries in found.items()]

    @functools.cached_property
    def held_back(self) -> list[Held]:
        rows: dict[tuple[str, str, str], Held] = {}
        for cluster in self.clusters:
            for name, patch in cluster.patches.items():
                for entry in patch.get("held_back") or ():
                    key = (name, entry["field"], _shown(entry))
                    row = rows.setdefault(key, Held(*key, [], []))
                    row.objects.append(entry["object"])
                    row.clusters.append(cluster.name)
        unique = (
            row._replace(objects=sorted(set(row.objects)), clusters=list(dict.fromkeys(row.clusters)))
            for row in rows.values()
        )
        return sorted(unique)

    @property
    def drifts(self) -> list[Drift]:
        return [finding for finding in self.findings if not finding.is_needless]

    @property
    def needless(self) -> list[Drift]:
        """Return the findings of patches that have nothing left to do on a cluster."""
        return [finding for finding in self.findings if finding.is_needless]

    @property
    def deletable(self) -> set[str]:
        return {patch.name for patch in self.patches if patch.can_be_deleted}

    @functools.cached_property
    def findings(self) -> list[Drift]:
        """Return each finding but `intact`. What still needs someone comes first."""
        clusters: dict[tuple[str, str, bool, str, bool], list[str]] = {}
        for cluster in self.clusters:
            for name, patch in cluster.patches.items():
                if patch["status"] != INTACT:
                    key = (name, patch["status"], bool(patch.get("mended")), patch["msg"], _is_needless(patch))
                    clusters.setdefault(key, []).append(cluster.name)
        drifts = [Drift(*key, names) for key, names in clusters.items()]
        return sorted(drifts, key=lambda drift: (drift.mended, BY_URGENCY.index(drift.status), drift.patch_name))

    @property
    def states(self) -> dict[str, int]:
        found = Counter(cluster.state for cluster in self.clusters)
        return {state: found[state] for state in STATES if found[state]}

    @property
    def statuses(self) -> list[str]:
        return [status for status in BY_URGENCY if any(status in patch.statuses for patch in self.patches)]

    @property
    def names_sets(self) -> bool:
        return any(patch.sets for patch in self.patches)

    def summary(self) -> dict[str, Any]:
        return {
            "in_sync": all(cluster.state == IN_SYNC for cluster in self.clusters),
            "drifted": [cluster.name for cluster in self.clusters if cluster.has_drift],
            "failed": [each.name for each in self.clusters if each.state in (NOT_READ, PARTLY_READ, FAILED)],
            "clusters": [
                {
                    "name": cluster.name,
                    "server": cluster.server,
                    "state": cluster.state,
                    "msg": cluster.msg,
                    "patches": [
                        {"patch_name": name, **{key: patch[key] for key in _KEPT if key in patch}}
                        for name, patch in cluster.patches.items()
                    ],
                }
                for cluster in self.clusters
            ],
        }


def _cluster(result: Entry) -> ClusterRow:
    patches = {patch["patch_name"]: patch for patch in result.get("patches") or ()}
    drifted = [patch for patch in patches.values() if _has_drifted(patch)]
    is_scan, msg = "unread_kinds" in result, result.get("msg") or ""
    has_drift = bool(drifted or (result.get("changed") and not result.get("in_sync")))
    if result.get("failed"):
        has_failed_patch = any(patch.get("failed") for patch in patches.values())
        state = NOT_READ if not (patches or has_drift) else PARTLY_READ if is_scan else FAILED
        msg = "" if has_failed_patch else msg
    elif drifted:
        state, msg = MENDED if all(patch.get("mended") for patch in drifted) else DRIFTED, ""
    else:
        state, msg = (DRIFTED, "The set's inventory was missing or out of date.") if has_drift else (IN_SYNC, "")
    if unread := result.get("unread_kinds"):
        msg = f"These optional kinds were not read: {abbreviate(unread, 3)}."
    name = result.get("context") or result.get("server") or "no cluster"
    return ClusterRow(name, result.get("server"), state, msg, patches, has_drift)


def _has_drifted(patch: Entry) -> bool:
    return is_drift(patch["status"], patch.get("drifted", True))


def _is_needless(patch: Entry) -> bool:
    return patch["status"] in (ADOPTED, INACTIVE, EXPIRED) and not _has_drifted(patch)


def _shown(held: Entry) -> str:
    value = held["value"]
    is_flag = isinstance(value, list) and "/flag=" in held["field"]
    text = " ".join((" ".join(map(str, value)) if is_flag else spelled(value)).split())
    return (text if len(text) <= _VALUE_WIDTH else f"{text[: _VALUE_WIDTH - 3]}...") + " (not certain)" * (
        not held["certain"]
    )


def _patch(name: str, entries: Sequence[Entry], is_all_read: bool) -> PatchRow:
    def frequent(key: str) -> list[Any]:
        return [value for value, _count in Counter(entry[key] for entry in entries if key in entry).most_common()]

    statuses = Counter(entry["status"] for entry in entries)
    return PatchRow(
        name,
        frequent("set"),
        list(filter(None, frequent("applied_by"))),
        max(filter(None, frequent("applied_at")), default=None),
        list(filter(None, frequent("reason"))),
        {status: statuses[status] for status in BY_URGENCY if statuses[status]},
        list(filter(None, frequent("expires"))),
        can_be_deleted=is_all_read and all(map(_is_needless, entries)),
    )
