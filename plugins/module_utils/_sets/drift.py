"""Sum up a patch's status on each of its objects, and compare that with what its document asks for."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from .._errors import abbreviate
from .._fields.values import Object
from .._patch import status as patch_status
from .._patch.model import record
from .._patch.model.intent import Patch
from .._patch.model.record import Stamp
from .._patch.ordinary.execute import Outcome
from .._patch.ordinary.targets import key
from .._patch.spec import PatchSpec
from .._patch.status import FAILED, INTACT, MISSING, OUTDATED, OVERWRITTEN, STALE, Surroundings, status_of

NOT_THERE = "The patch is not on it."
_SHOWN = 3


class Finding(NamedTuple):
    status: str
    label: str = ""  # This names the object.
    text: str = ""


def of_outcome(outcome: Outcome, spec: PatchSpec, surroundings: Surroundings) -> Finding:
    """Return what the run found on one target, which is not what it left."""
    label, obj = outcome.target.label, as_found(outcome)
    if spec.ends_patch:
        ending = Finding(OUTDATED, label, f"The patch is on it, and its state is now {spec.state}.")
        return Finding(FAILED, label, outcome.msg) if outcome.failed else ending if outcome.changed else Finding(INTACT)
    found = status_of(obj, spec.name, spec.subresource, surroundings)
    status, text = (found.status, found.msg) if found else (MISSING, NOT_THERE)
    if predecessor := outcome.target.patch.succeeds.get(key(outcome.target)):
        status, text = MISSING, f"It has the patch under the name {predecessor}."
    if outcome.failed:
        has_lost_its_note = found and spec.enforce and status == MISSING
        if not (status == STALE or has_lost_its_note or (status == OVERWRITTEN and outcome.conflicts)):
            status, text = FAILED, ""
    elif not outcome.changed:
        # A patch that only removes leaves no trace where there is nothing to remove.
        status, text = (status, text) if found else (INTACT, "")
    elif obj and status in patch_status.NO_DRIFT:
        is_same_document = not (spec.subresource or spec.enforce) and _is_recorded_as_it_is(obj, outcome.target.patch)
        status = MISSING if is_same_document else OUTDATED
        text = "Only a part of the patch is on it." if is_same_document else "It has an earlier form of the patch."
    return Finding(status, label, outcome.msg if text in outcome.msg else f"{text} {outcome.msg}".strip())


def of_no_match(is_optional: bool, label: str = "") -> Finding:
    """Return the finding for a selector that matches nothing."""
    if is_optional:
        return Finding(INTACT, label, "No object matches.")
    return Finding(STALE, label, "No object matches. Correct the selectors, or accept that with if_missing: skip.")


def as_found(outcome: Outcome) -> Object | None:
    return outcome.before if outcome.before or outcome.after else outcome.last


def _is_recorded_as_it_is(obj: Object, patch: Patch) -> bool:
    kept = record.read(obj, patch.name)
    return kept is not None and kept.digest.startswith(patch.digest) and kept.stamp.reason == patch.reason


def most_urgent(findings: Iterable[Finding]) -> str:
    return min((finding.status for finding in findings), key=patch_status.BY_URGENCY.index, default=INTACT)


def message_of(findings: Iterable[Finding]) -> str:
    """Join the findings' texts, and say only once what holds for many objects."""
    labels: dict[str, list[str]] = {}
    for finding in sorted(findings, key=lambda finding: patch_status.BY_URGENCY.index(finding.status)):
        if finding.text:
            labels.setdefault(finding.text, []).extend(filter(None, [finding.label]))
    said = [f"{abbreviate(objects, _SHOWN)}: {text}" if objects else text for text, objects in labels.items()]
    return " ".join(said[:_SHOWN]) + " See objects for the rest." * bool(said[_SHOWN:])


def stamp_of(stamps: Iterable[Stamp]) -> Object:
    """Return the reason, author and time of the most recent write."""
    return dict(
        zip(("reason", "applied_by", "applied_at"), max(stamps, key=lambda stamp: stamp.at or "", default=Stamp()))
    )
