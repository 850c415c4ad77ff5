"""A patch report as lines of text."""

from __future__ import annotations

import itertools
from typing import Any

from ...module_utils._errors import abbreviate
from ...module_utils._patch.status import MARKS
from .patches import ClusterRow, Report
from .rendering import aligned

# Patches are numbered where their names, side by side, would be wider than this.
_WIDTH_OF_NAMES = 80
_HELD_BACK_SHOWN = 5  # for each patch


def table(report: Report) -> list[str]:
    is_wide = sum(max(len(patch.name), len("overwritten")) + 2 for patch in report.patches) > _WIDTH_OF_NAMES
    is_numbered = is_wide and len(report.clusters) > 1
    parts = [_clusters(report, is_numbered), _notes(report), _patches(report, is_numbered), _drifts(report)]
    parts += [_needless(report), _held_back(report)]
    return [line for part in parts if part for line in ("", *part)][1:]


def _clusters(report: Report, is_numbered: bool) -> list[str]:
    names = [patch.name for patch in report.patches]
    if len(report.clusters) == 1 or not names:
        rows = [(each.name, each.state, each.counts or ("none" if each.is_read else "?")) for each in report.clusters]
        return aligned([("CLUSTER", "STATE", "PATCHES"), *rows])
    if not is_numbered:
        words = [(each.name, each.state, *(_cell(each, name) for name in names)) for each in report.clusters]
        return aligned([("CLUSTER", "STATE", *names), *words])
    lines = aligned([("CLUSTER", "STATE", "|"), *((each.name, each.state, "|") for each in report.clusters)])
    cells = [[str(number) for number in range(1, len(names) + 1)]]
    cells += [[_mark(each, name) for name in names] for each in report.clusters]
    width = len(cells[0][-1])
    lines = [line[:-1] + " ".join(cell.rjust(width) for cell in row) for line, row in zip(lines, cells)]
    legend = [*(f"{MARKS[status]} {status}" for status in report.statuses), "- not on this cluster"]
    return [*lines, "   ".join(legend + ["small letters: mended"] * any(drift.mended for drift in report.drifts))]


def _mark(cluster: ClusterRow, name: str) -> str:
    mark = MARKS.get(status := _status(cluster, name), status)
    return mark.lower() if cluster.patches.get(name, {}).get("mended") else mark


def _status(cluster: ClusterRow, name: str) -> str:
    if name in cluster.patches:
        return str(cluster.patches[name]["status"])
    return "-" if cluster.is_read else "?"


def _cell(cluster: ClusterRow, name: str) -> str:
    return _status(cluster, name) + ", mended" * bool(cluster.patches.get(name, {}).get("mended"))


def _notes(report: Report) -> list[str]:
    return [f"{cluster.name}: {' '.join(cluster.msg.split())}" for cluster in report.clusters if cluster.msg]


def _patches(report: Report, is_numbered: bool) -> list[str]:
    patches = report.patches
    columns: dict[str, list[Any] | None] = {
        "#": list(range(1, len(patches) + 1)) if is_numbered else None,
        "PATCH": [patch.name for patch in patches],
        "STATUS": [_cell(report.clusters[0], patch.name) for patch in patches] if len(report.clusters) == 1 else None,
        "SET": [", ".join(name or "-" for name in patch.sets) for patch in patches] if report.names_sets else None,
        "APPLIED BY": [", ".join(patch.authors) or None for patch in patches],
        "EXPIRES": [", ".join(patch.expires) or None for patch in patches]
        if any(it.expires for it in patches)
        else None,
        "REASON": [" / ".join(patch.reasons) or None for patch in patches],
    }
    shown = {heading: cells for heading, cells in columns.items() if cells}
    return aligned([list(shown), *zip(*shown.values())], numeric=[0] * is_numbered) if patches else []


def _where(clusters: list[str], report: Report) -> str:
    if len(report.clusters) == 1:
        return ""
    return "On every cluster. " if len(clusters) == len(report.clusters) else f"On {', '.join(clusters)}. "


def _drifts(report: Report) -> list[str]:
    rows = [
        (drift.patch_name, drift.status + ", mended" * drift.mended, _where(drift.clusters, report) + drift.msg)
        for drift in report.drifts
    ]
    return aligned([("DRIFT", "FOUND", "DETAIL"), *rows]) if rows else []


def _needless(report: Report) -> list[str]:
    deletable = report.deletable
    rows = [
        (it.patch_name, it.status, "yes" if it.patch_name in deletable else "no", _where(it.clusters, report) + it.msg)
        for it in report.needless
    ]
    return aligned([("NOT NEEDED", "FOUND", "CAN BE DELETED", "DETAIL"), *rows]) if rows else []


def _held_back(report: Report) -> list[str]:
    rows = []
    for name, group in itertools.groupby(report.held_back, lambda held: held.patch_name):
        entries = list(group)
        for held in entries[:_HELD_BACK_SHOWN]:
            rows.append(
                (name, held.value, f"{_where(held.clusters, report)}{abbreviate(held.objects, 2)}: {held.field}")
            )
        if rest := len(entries[_HELD_BACK_SHOWN:]):
            rows.append((name, f"and {rest} more", "See held_back in the artifact."))
    return aligned([("HOLDS BACK", "THE OWNER ASKS FOR", "WHERE"), *rows]) if rows else []
