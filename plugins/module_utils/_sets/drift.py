"""Say what has become of a patch, from the objects that it is meant to be on."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from .._errors import abbreviate
from .._fields.ownership import MANAGER_PREFIX
from .._fields.paths import Path
from .._fields.rendering import render
from .._fields.values import Object
from .._patch import describe
from .._patch.model import record
from .._patch.model.intent import Patch
from .._patch.model.live import Live
from .._patch.model.record import UnreadableRecord
from .._patch.ordinary.execute import Mode, Outcome

INTACT, MISSING, OVERWRITTEN, OUTDATED = "intact", "missing", "overwritten", "outdated"
ORPHANED, FAILED, UNKNOWN = "orphaned", "failed", "unknown"
# A patch has the first of these that any of its objects has.
BY_URGENCY = (FAILED, OVERWRITTEN, MISSING, OUTDATED, ORPHANED, UNKNOWN, INTACT)
NOT_THERE = "The patch is not on it."
NO_POLICY = "No policy enforces the patch."
_SHOWN = 3


class Finding(NamedTuple):
    status: str
    label: str = ""  # of the object
    text: str = ""


def of_outcome(outcome: Outcome, mode: Mode) -> Finding:
    """What the task found, which is not what it left."""
    label, patch, obj = outcome.target.label, outcome.target.patch, as_found(outcome)
    if not (outcome.changed or outcome.failed):
        return Finding(INTACT, label, "" if mode.ends_patch else outcome.msg)
    if mode.ends_patch:
        ending = f"The patch is on it, and its state is now {mode.state}."
        return Finding(FAILED, label, outcome.msg) if outcome.failed else Finding(OUTDATED, label, ending)
    status, text = _of_object(obj, patch, mode)
    if outcome.failed and not (status == OVERWRITTEN and outcome.conflicts):
        return Finding(FAILED, label, outcome.msg)
    return Finding(status, label, f"{text} {outcome.msg}".strip())


def as_found(outcome: Outcome) -> Object | None:
    return outcome.before if outcome.before or outcome.after else outcome.last


def _of_object(obj: Object | None, patch: Patch, mode: Mode) -> tuple[str, str]:
    entry = entry_on(obj, patch.name, "status" if mode.status else None)
    if not (obj and entry):
        return MISSING, NOT_THERE
    if entry["overwritten"]:
        return OVERWRITTEN, who_overwrote(obj, entry)
    if not entry["intact"] or (not (mode.status or mode.enforce) and _is_recorded_as_it_is(obj, patch)):
        return MISSING, "Only a part of the patch is on it."
    return OUTDATED, "It has an earlier form of the patch."


def _is_recorded_as_it_is(obj: Object, patch: Patch) -> bool:
    kept = record.read(obj, patch.name)
    return kept is not None and kept.digest.startswith(patch.digest) and kept.stamp.reason == patch.reason


def entry_on(obj: Object | None, patch_name: str, subresource: str | None) -> Object | None:
    """As k8s_ssa_info shows it."""
    entries = describe.patches(obj, lambda _unreadable: None) if obj else []
    return next(
        (each for each in entries if (each["patch_name"], each["subresource"]) == (patch_name, subresource)), None
    )


def who_overwrote(obj: Object, entry: Object) -> str:
    name = entry["patch_name"]
    try:
        live = Live.read(obj, name)
    except UnreadableRecord:  # of another patch
        live = Live.read(obj, name, {name: kept} if (kept := record.read(obj, name)) else {})
    owned_at = {render(edit.path): edit.owned_path for edit in live.named(name)}
    if entry["enforced"]:  # It has no record, and owns nothing.
        owned_at = {render(path): path for paths in live.foreign.fields.values() for path in paths}
    fields: dict[str, list[str]] = {}
    for pointer in entry["overwritten"]:
        managers = _managers(live, name, owned_at[pointer]) if pointer in owned_at else []
        fields.setdefault(" and ".join(managers), []).append(pointer)
    return " ".join(
        f"{who} overwrote {abbreviate(pointers, _SHOWN)}."
        if who
        else f"{abbreviate(pointers, _SHOWN)} was changed or removed, and the server does not say by whom."
        for who, pointers in fields.items()
    )


def _managers(live: Live, name: str, path: Path) -> list[str]:
    foreign = {field.owner.manager for field in live.foreign.under(path)}
    patches = {MANAGER_PREFIX + other for other in live.ours if other != name and live.owns(other, path)}
    return sorted(foreign | patches)


def status_of(findings: Iterable[Finding]) -> str:
    return min((finding.status for finding in findings), key=BY_URGENCY.index, default=INTACT)


def message_of(findings: Iterable[Finding]) -> str:
    """What holds for many objects is said once."""
    labels: dict[str, list[str]] = {}
    for finding in sorted(findings, key=lambda finding: BY_URGENCY.index(finding.status)):
        if finding.text:
            labels.setdefault(finding.text, []).extend(filter(None, [finding.label]))
    said = [f"{abbreviate(objects, _SHOWN)}: {text}" if objects else text for text, objects in labels.items()]
    return " ".join(said[:_SHOWN]) + " See objects for the rest." * bool(said[_SHOWN:])


def stamp_of(entries: Iterable[Object | None]) -> Object:
    """Of the latest write."""
    latest = max(filter(None, entries), key=lambda entry: entry["applied_at"] or "", default={})
    return {key: latest.get(key) for key in ("reason", "applied_by", "applied_at")}
