"""Say what has become of each patch on an object. Every report asks here, so they cannot disagree."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Optional

from .._errors import PatchworkError, abbreviate
from .._fields import ownership
from .._fields.content import is_being_deleted
from .._fields.paths import Path, PathSet, leaves
from .._fields.rendering import render
from .._fields.values import ABSENT, Object, same
from .._redact import MASK
from .model import expiry, record
from .model.edits import Ensure
from .model.intent import Patch
from .model.live import Live, open_handovers
from .model.manifests import HelmReader, manifests_of
from .model.record import Record, UnreadableRecord
from .model.step_format import is_hidden
from .model.terms import Stamp
from .plan import dropped, overridden, settled
from .plan.owner_intent import Asks, HeldBack
from .plan.stack import without_patches
from .policy import note, patterns
from .policy.activity import why_not_wanted
from .policy.owners_view import describe_older, describe_skipped, unchangeable_fields
from .policy.policy import BINDING, FORMAT, LABEL, POLICY, Source
from .policy.revert import revert

INTACT, MISSING, OVERWRITTEN, STALE, OUTDATED = "intact", "missing", "overwritten", "stale", "outdated"
ORPHANED, FAILED, UNKNOWN, ADOPTED = "orphaned", "failed", "unknown", "adopted"
EXPIRED, INACTIVE = "expired", "inactive"
# The most urgent status comes first, and is that of a patch whose objects differ. Each has one character, for a table.
MARKS = {
    FAILED: "F",
    EXPIRED: "E",
    OVERWRITTEN: "O",
    MISSING: "M",
    STALE: "S",
    OUTDATED: "D",
    ORPHANED: "X",
    UNKNOWN: "?",
    INTACT: ".",
    ADOPTED: "A",
    INACTIVE: "I",
}
BY_URGENCY = tuple(MARKS)
NO_DRIFT = (INTACT, ADOPTED, INACTIVE, UNKNOWN)

NO_POLICY = "No policy enforces the patch."
_NO_RECORD = "The patch and its record are gone, as when the owner replaces the object whole."
_NO_NOTE = (
    "Its policy matches the object, but the patch is not on it. The object is older than the policy, or the owner's "
    "values are too large for the patch's note."
)
_CUT_OFF = "Its last task was cut off, so only a part of the patch is on it."
_RESTART_DUE = "The task that changes its ConfigMap was cut off before the restart."
_ADOPTED = "The owner now asks for every value of the patch, so it can be deleted."
_LEFT_OVER = " A part of the patch is still on it, which the next run undoes."
_SHOWN = 3


class StoredPolicy(NamedTuple):
    name: str
    source: Source | None  # It is None if it cannot be read.
    problem: str = ""  # This says why the policy does not act.

    def acts_on(self, obj: Object, patch_name: str) -> bool:
        return bool(
            self.source and not self.problem and self.source.patch_name == patch_name and self.source.matches(obj)
        )


# None stands for policies that the user may not list.
StoredPolicies = Optional[Sequence[StoredPolicy]]


class Surroundings(NamedTuple):
    """This is what a status depends on besides the object itself."""

    policies: StoredPolicies = None
    read_helm: HelmReader = lambda _obj: None


@dataclass(frozen=True)
class PatchStatus:
    patch_name: str
    status: str
    msg: str = ""
    fields: Sequence[patterns.Pattern] = ()
    overwritten: Sequence[Path] = ()
    held_back: Sequence[HeldBack] = ()
    enforced: bool = False
    subresource: str | None = None
    stamp: Stamp = field(default_factory=Stamp)


def statuses(obj: Object, surroundings: Surroundings) -> list[PatchStatus]:
    """Return the status of each patch that has left a trace on the object, or whose policy matches it."""
    policies = surroundings.policies
    expected = {each.source.patch_name: each for each in policies or () if each.source and each.source.matches(obj)}
    if not (names := patch_names(obj) | set(expected)):
        return []
    records, unreadable = _read_records(obj)
    live, found = Live.read(obj, "", records).with_evidence(surroundings.read_helm), []
    for name in sorted(names):
        owned = ownership.read(obj, Patch(name, {}).manager)
        on_object = leaves(path for owner, paths in owned.items() if not owner.subresource for path in paths)
        if note.is_on(obj, name):
            found.append(_with_terms(_of_note(live, name, surroundings)))
        elif name in live.records:
            found.append(_with_terms(_of_record(live, name, surroundings)))
        elif name in unreadable:
            found.append(PatchStatus(name, FAILED, unreadable[name]))
        elif name in expected and not is_being_deleted(obj):
            found.append(PatchStatus(name, MISSING, expected[name].problem or _NO_NOTE))
        elif on_object and name in live.obsolete:
            found.append(PatchStatus(name, MISSING, _CUT_OFF if name in open_handovers(obj) else _NO_RECORD))
        elif on_object:
            found.append(PatchStatus(name, MISSING, _NO_RECORD, on_object))
        found += [
            PatchStatus(name, INTACT, fields=leaves(paths), subresource=owner.subresource)
            for owner, paths in owned.items()
            if owner.subresource
        ]
    return found


def is_drift(status: str, is_on_a_target: bool = True) -> bool:
    return is_on_a_target if status == EXPIRED else status not in NO_DRIFT


def describe_expired(expires: str | None, is_on_it: bool) -> str:
    return f"The patch expired on {expires}" + (", and is still on it." if is_on_it else ", and is on no target.")


def _with_terms(found: PatchStatus) -> PatchStatus:
    terms = found.stamp.terms
    if found.status != FAILED and expiry.has_passed(terms.expires):
        return replace(found, status=EXPIRED, msg=describe_expired(terms.expires, is_on_it=True))
    return replace(found, status=MISSING, msg=_RESTART_DUE) if terms.is_restart_due else found


def status_of(obj: Object | None, name: str, subresource: str | None, surroundings: Surroundings) -> PatchStatus | None:
    """Return the status of one patch, or None if nothing shows that it belongs on the object."""
    found = statuses(obj, surroundings) if obj else []
    return next((each for each in found if (each.patch_name, each.subresource) == (name, subresource)), None)


def status_in_memory(live: Live, name: str) -> PatchStatus:
    """Return the status of a patch on an object that no server has, and whose records are only in `live`."""
    return _of_record(live, name, Surroundings())


def patch_names(obj: Object) -> set[str]:
    """Return the names that the metadata shows. One can turn out to be a copy of another object's record."""
    managers = {ownership.Owner.of(entry).patch_name for entry in ownership.entries(obj)}
    if obj["kind"] in (POLICY, BINDING):
        # A patch writes its policy under its own manager, which does not make the policy a patched object.
        managers.discard((obj["metadata"].get("labels") or {}).get(LABEL))
    return {*record.patch_names(obj), *note.patch_names(obj), *filter(None, managers)}


def is_on(obj: Object, name: str, subresource: str | None) -> bool:
    """Say whether there is anything of the patch to undo. An unreadable record counts, so that its undo says why."""
    patch = Patch(name, {})
    if subresource:
        return any(owner.subresource and paths for owner, paths in ownership.read(obj, patch.manager).items())
    try:
        return note.is_on(obj, name) or settled.is_present(obj, patch)
    except UnreadableRecord:
        return True


def _read_records(obj: Object) -> tuple[dict[str, Record], dict[str, str]]:
    """Return the records that can be read, and why each other one cannot. A bad one must not hide the rest."""
    records, unreadable = {}, {}
    for name in record.patch_names(obj):
        try:
            if kept := record.read(obj, name):
                records[name] = kept
        except UnreadableRecord as error:
            unreadable[name] = error.msg
    return record.in_order(records), unreadable


def _of_record(live: Live, name: str, surroundings: Surroundings) -> PatchStatus:
    kept = live.records[name]
    fields, gone = leaves(edit.path for edit in kept.named), dropped.dropped_containers(live.obj, kept)
    shown, in_gone = set(fields), PathSet(gone).around
    lost = {
        edit.path: edit.owned_path
        for edit in kept.named
        if edit.path in shown and not in_gone(edit.path) and not live.holds(name, edit)
    }
    held_back, is_adopted, has_effect = _against_owner(live, name)
    found = PatchStatus(name, INTACT, "", fields, list(lost), held_back, stamp=kept.stamp)
    if why := _why_inactive(live.obj, found, surroundings):
        # A container that its owner has dropped is on the object only for the patches that edit it.
        return replace(found, status=INACTIVE, msg=why + _LEFT_OVER * (has_effect or any(map(live.values.has, gone))))
    if lost:
        return replace(found, status=OVERWRITTEN, msg=_who_overwrote(live, name, lost))
    if name in open_handovers(live.obj):
        return replace(found, status=MISSING, msg=_CUT_OFF)
    if why_stale := dropped.describe(gone) or overridden.describe_record(kept, live.values):
        return replace(found, status=STALE, msg=why_stale)
    return replace(found, status=ADOPTED, msg=_ADOPTED) if is_adopted else found


def _why_inactive(obj: Object, found: PatchStatus, surroundings: Surroundings) -> str:
    with contextlib.suppress(PatchworkError):  # The task's next run says why they cannot be judged.
        return why_not_wanted(obj, found.patch_name, found.stamp.terms.only_while, surroundings.read_helm)
    return ""


def _against_owner(live: Live, name: str) -> tuple[list[HeldBack], bool, bool]:
    """Return what an ordinary patch holds back, whether its owner asks for all of it too, and if it changes any."""
    kept = live.records[name]
    try:
        owners, reverted = without_patches(live)
        asked, did = owners.values.copy(), reverted[name]
    except PatchworkError:  # A text can no longer be edited, which an undo will say.
        return [], False, True
    held_back = [
        HeldBack(step.edit.path, MASK if is_hidden(live.obj, step) else value, did.asks[index] is not Asks.UNKNOWN)
        for index, step in enumerate(kept.steps)
        if index in did.restored and index in did.asks and (value := asked.get(step.edit.path)) is not ABSENT
    ]
    is_same = (
        edit.holds(asked) if isinstance(edit, Ensure) else same(asked.get(edit.path), live.values.get(edit.path))
        for edit in kept.named
    )
    is_adopted = bool(kept.named) and not (kept.created or did.unknown) and all(is_same)
    return held_back, is_adopted, bool(did.restored or did.dropped)


def _of_note(live: Live, name: str, surroundings: Surroundings) -> PatchStatus:
    obj, policies = live.obj, surroundings.policies
    try:
        kept = note.read(obj, name)
    except UnreadableRecord as error:
        return PatchStatus(
            name, FAILED, error.msg, enforced=policies is None or any(each.acts_on(obj, name) for each in policies)
        )
    if not kept:
        raise AssertionError("the object has the note")
    reverted = revert(obj, name, kept, manifests_of(obj, surroundings.read_helm))
    policy = next((each for each in policies or () if each.name == kept.header.policy), None)
    is_enforced = policies is None or bool(policy and policy.acts_on(obj, name))
    lost, gone = leaves(dict.fromkeys(reverted.overwritten)), kept.header.missing_items(obj)
    fields, has_effect = leaves(rule.path for rule in kept.header.rules), not same(reverted.values, live.values.root)
    found = PatchStatus(name, INTACT, "", fields, lost, reverted.held_back, is_enforced, stamp=kept.header.stamp)
    why_inactive = _why_inactive(obj, found, surroundings)
    if lost and not why_inactive:
        verdict = OVERWRITTEN, _who_overwrote(live, name, dict(zip(lost, lost)))
    elif not is_enforced:
        verdict = FAILED if policy and not policy.source else MISSING, (policy and policy.problem) or NO_POLICY
    elif name in open_handovers(obj):
        verdict = MISSING, _CUT_OFF
    elif policy and policy.source and policy.source.format < FORMAT:
        verdict = (
            OUTDATED,
            "An earlier release has stored its policy. The next run replaces that, and changes no value.",
        )
    elif why_inactive:
        verdict = INACTIVE, why_inactive + _LEFT_OVER * has_effect
    elif kept.is_inactive:
        verdict = MISSING, "Its only_while holds again, and no write has brought the patch back yet."
    elif why_stale := dropped.describe(gone) or _without_effect(live, kept):
        verdict = STALE, why_stale
    elif kept.is_mixed or (policy and policy.source and policy.source.header.digest != kept.header.digest):
        verdict = OUTDATED, "It has an earlier form of the patch."
    elif policies is None:
        verdict = UNKNOWN, "Its policy could not be read."
    else:
        is_needless = not (has_effect or reverted.unchangeable or unchangeable_fields(obj, kept.header))
        # An object with no image to rewrite says nothing of whether the rules are needed.
        verdict = (ADOPTED, _ADOPTED) if is_needless and (reverted.adopted or not kept.header.images) else (INTACT, "")
    return replace(found, status=verdict[0], msg=verdict[1])


def _without_effect(live: Live, kept: note.Note) -> str:
    set_paths = (line.path for line in kept.lines if line.mutation.op == note.SET)
    too_old = describe_older(live.obj, kept.header) if kept.is_older else ""
    return describe_skipped(kept) or too_old or overridden.describe(set_paths, live.values, is_last=True)


def _who_overwrote(live: Live, name: str, lost: Mapping[Path, Path]) -> str:
    """Name the managers of the lost fields. `lost` has, for each field, the path that the server gives an owner."""
    fields: dict[str, list[str]] = {}
    for path, owned in lost.items():
        managers = {each.owner.manager for each in live.foreign.under(owned)}
        managers |= {Patch(other, {}).manager for other in live.ours if other != name and live.owns(other, owned)}
        fields.setdefault(" and ".join(sorted(managers)), []).append(render(path))
    return " ".join(
        f"{who} overwrote {abbreviate(pointers, _SHOWN)}."
        if who
        else f"{abbreviate(pointers, _SHOWN)} was changed or removed, and the server does not say by whom."
        for who, pointers in fields.items()
    )
