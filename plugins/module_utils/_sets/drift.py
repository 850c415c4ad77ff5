"""Sum up a patch's status on each of its objects, and compare that with what its document asks for."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .._errors import abbreviate
from .._fields.rendering import render
from .._fields.values import Object
from .._patch import status as patch_status
from .._patch.model import record
from .._patch.model.intent import Patch
from .._patch.model.terms import Stamp
from .._patch.ordinary.execute import Outcome
from .._patch.ordinary.targets import key
from .._patch.spec import PatchSpec
from .._patch.status import EXPIRED, FAILED, INACTIVE, INTACT, MISSING, OUTDATED, OVERWRITTEN, STALE, PatchStatus

NOT_THERE = "The patch is not on it."
_SHOWN = 3


class Finding(NamedTuple):
    status: str
    label: str = ""  # This names the object.
    text: str = ""
    is_on_target: bool = True  # An expired patch is drift only while it is.


def of_outcome(outcome: Outcome, spec: PatchSpec, found: PatchStatus | None) -> Finding:
    """Return what the run found on one target, which is not what it left. `found` is the status before the run."""
    label, obj = outcome.target.label, as_found(outcome)
    if spec.is_expired and not outcome.failed:
        return of_expired(spec, label, is_on_target=outcome.changed)
    if spec.ends_patch:
        ending = Finding(OUTDATED, label, f"The patch is on it, and its state is now {spec.state}.")
        return Finding(FAILED, label, outcome.msg) if outcome.failed else ending if outcome.changed else Finding(INTACT)
    status, text = (found.status, found.msg) if found else (MISSING, NOT_THERE)
    if predecessor := outcome.target.patch.succeeds.get(key(outcome.target)):
        status, text = MISSING, f"It has the patch under the name {predecessor}."
    if outcome.failed:
        has_lost_its_note = found and spec.enforce and status == MISSING
        if not (status == STALE or has_lost_its_note or (status == OVERWRITTEN and outcome.conflicts)):
            status, text = FAILED, ""
    elif not outcome.changed:
        # A patch that only removes leaves no trace where there is nothing to remove.
        status, text = (status, text) if found else (INACTIVE if outcome.is_inactive else INTACT, "")
    elif outcome.is_inactive and status == INACTIVE:
        pass  # To take away what is left of it mends no drift.
    elif obj and status in patch_status.NO_DRIFT:
        is_same_document = not (spec.subresource or spec.enforce) and _is_recorded_as_it_is(obj, outcome.target.patch)
        status = MISSING if is_same_document else OUTDATED
        text = "Only a part of the patch is on it." if is_same_document else "It has an earlier form of the patch."
    return Finding(status, label, outcome.msg if text in outcome.msg else f"{text} {outcome.msg}".strip())


def of_expired(spec: PatchSpec, label: str, is_on_target: bool) -> Finding:
    text = patch_status.describe_expired(spec.terms.expires, is_on_target)
    return Finding(EXPIRED, label * is_on_target, text, is_on_target)


def of_no_match(is_optional: bool, label: str = "") -> Finding:
    """Return the finding for a selector that matches nothing."""
    if is_optional:
        return Finding(INTACT, label, "No object matches.")
    return Finding(STALE, label, "No object matches. Correct the selectors, or accept that with if_missing: skip.")


def as_found(outcome: Outcome) -> Object | None:
    return outcome.before if outcome.before or outcome.after else outcome.last


def _is_recorded_as_it_is(obj: Object, patch: Patch) -> bool:
    kept = record.read(obj, patch.name)
    return kept is not None and kept.digest.startswith(patch.digest) and kept.stamp.terms == patch.terms


def most_urgent(findings: Iterable[Finding]) -> str:
    return min((finding.status for finding in findings), key=patch_status.BY_URGENCY.index, default=INTACT)


def has_drift(findings: Iterable[Finding]) -> bool:
    return any(patch_status.is_drift(finding.status, finding.is_on_target) for finding in findings)


def message_of(findings: Sequence[Finding]) -> str:
    """Join the findings' texts, and say only once what holds for many objects."""
    findings = [finding for finding in findings if finding.is_on_target] or findings
    labels: dict[str, list[str]] = {}
    for finding in sorted(findings, key=lambda finding: patch_status.BY_URGENCY.index(finding.status)):
        if finding.text:
            labels.setdefault(finding.text, []).extend(filter(None, [finding.label]))
    said = [f"{abbreviate(objects, _SHOWN)}: {text}" if objects else text for text, objects in labels.items()]
    return " ".join(said[:_SHOWN]) + " See objects for the rest." * bool(said[_SHOWN:])


def stamp_of(stamps: Iterable[Stamp]) -> Object:
    """Return the reason, expiry, author and time of the most recent write."""
    last = max(stamps, key=lambda stamp: stamp.at or "", default=Stamp())
    return {"reason": last.terms.reason, "expires": last.terms.expires, "applied_by": last.by, "applied_at": last.at}


def held_back_of(patch: PatchStatus, label: str = "") -> list[Object]:
    """Return what the patch holds back on one object, as a result shows it."""
    entries = (
        {**({"object": label} if label else {}), "field": render(path), "value": value, "certain": is_certain}
        for path, value, is_certain in patch.held_back
    )
    return sorted(entries, key=lambda entry: str(entry["field"]))
