"""Show an object as its owner has it, without one patch, and make the writes that lead away from that."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..._errors import PatchworkError
from ..._fields import ownership
from ..._fields.content import annotations_of, content, with_annotations
from ..._fields.document import Document
from ..._fields.ownership import Ownership
from ..._fields.paths import Path, leaves
from ..._fields.values import ABSENT, Object
from ..model import record
from ..model.edits import Edit, RewriteImage
from ..model.live import Live
from ..model.manifests import HelmReader, manifests_of
from ..model.record import Record
from ..plan import warnings, writes
from ..plan.owner_intent import cannot_tell
from ..plan.stack import remove_patch
from ..plan.state import State
from ..plan.writes import Write
from . import kinds, note, patterns
from .activity import why_not_wanted
from .note import Header, Note
from .policy import Source
from .revert import RevertedNote, revert

_ROUNDED = "An earlier release noted the fractions inside {} to six decimals, so check them."
_UNCHANGEABLE = "No update can change {}, so that keeps the patch's value until the object is made again."


@dataclass(frozen=True)
class OwnersView:
    obj: Object  # with the stored object's resourceVersion, and the owners that it should have
    note: Note | None = None
    reverted: RevertedNote = field(default_factory=lambda: RevertedNote({}))
    ordinary_fields: tuple[Path, ...] = ()  # what an ordinary patch of the same name has named
    why_inactive: str = ""  # This goes by the conditions in the note.

    @classmethod
    def of(cls, stored: Object, name: str, read_helm: HelmReader | None, as_new: bool = False) -> OwnersView:
        """Return the view without the patch, whether that is an ordinary or an enforced one.

        Without `read_helm`, it goes by the record or the note alone. `as_new` also reverts what no update can change.
        """
        ordinary = tuple(edit.path for edit in Live.read(stored, name).named(name))
        if not (kept := note.read(stored, name)):
            return cls(_without_record(stored, name, read_helm), ordinary_fields=ordinary)
        reverted = revert(stored, name, kept, manifests_of(stored, read_helm) if read_helm else (), as_new)
        may_differ = reverted.overwritten or any(line.mutation.op == note.REMOVE for line in kept.lines)
        if kept.header.api_version != stored["apiVersion"] and may_differ:
            raise PatchworkError(
                f"The patch was enforced in {kept.header.api_version}, whose fields may differ from those of "
                f"{stored['apiVersion']}. Keep to that api_version, or run the task with state: released first."
            )
        unpatched = with_note(writes.compose(stored, reverted.values, {}), name, None)
        why = why_not_wanted(stored, name, kept.header.stamp.terms.only_while, read_helm or (lambda _obj: None))
        return cls(_without_record(unpatched, name, read_helm), kept, reverted, ordinary, why)

    @property
    def warnings(self) -> list[str]:
        said = warnings.about(
            {
                warnings.ADOPTED: leaves(self.reverted.adopted),
                warnings.SET_BY_OTHERS: self.reverted.overwritten,
                warnings.ITEM_STAYS: self.reverted.kept_items,
                _ROUNDED: self.reverted.rounded,
            }
        )
        return said + warnings.unsure_of((*doubt, False) for doubt in self.reverted.unsure)

    @property
    def what_stays(self) -> list[str]:
        return warnings.about({_UNCHANGEABLE: leaves(self.reverted.unchangeable)})

    @property
    def patched_fields(self) -> list[Path]:
        """Return what the patch has done to the object, in either way."""
        return [*self.ordinary_fields, *(line.path for line in (self.note.lines if self.note else ()))]

    def refuse_unknown(self) -> None:
        if self.reverted.unknown:
            raise cannot_tell(self.reverted.unknown)

    def is_current(self, header: Header) -> bool:
        """Say whether this policy has done all that there is to do on the object."""
        kept = self.note
        if not (kept and kept.header == header and kept.is_inactive == bool(self.why_inactive)):
            return False
        has_leftovers = kept.is_inactive and bool(kept.lines)
        return not (kept.is_mixed or has_leftovers or self.reverted.overwritten or self.ordinary_fields)

    def no_longer_named(self, header: Header) -> list[str]:
        """Return a warning about what a changed policy undoes."""
        earlier = [path for path in self.patched_fields if path not in self.reverted.unchangeable]
        dropped = (path for path in earlier if not any(_names(rule, path) for rule in header.rules))
        return warnings.about({warnings.NO_LONGER_NAMED: leaves(dropped)})

    def too_old_for(self, source: Source) -> list[str]:
        """Return a warning about the fields that the object would have had to be created with."""
        kept, header = self.note, source.header
        was_made_so = kept and (
            kept.header.digest == source.findings.earlier_digest
            or (kept.header.create_only == header.create_only and not kept.is_older)
        )
        return [] if was_made_so else list(filter(None, [describe_older(self.obj, header)]))

    @property
    def owners(self) -> Ownership:
        return Ownership(ownership.read(self.obj))

    def write(self, stored: Object, wanted: Object) -> Write:
        return writes.rewrite(stored, wanted, self.owners)

    def with_handover(self, wanted: Object, name: str, reply: Object) -> Object:
        """Add a record that has the next write hand back the fields that the server gives to this one's manager."""
        values, api_version = Document(self.obj), self.obj["apiVersion"]
        owed = tuple(
            lost
            for lost in self.owners.missing_from(Ownership(ownership.read(reply)))
            if lost.owner.api_version != api_version or values.get(lost.path) is not ABSENT
        )
        text = record.dump(Record(api_version, order=0, steps=(), handover=owed, undone=True), self.obj)
        return writes.compose(wanted, content(wanted), {name: text})


def unchangeable_fields(obj: Object, header: Header) -> list[Path]:
    facts = kinds.facts_of(obj["apiVersion"], obj["kind"])
    to_rewrite = {edit.path[:-2] for edit in header.images.edits(Document(obj))}
    rules = (it for it in header.rules if not isinstance(it, RewriteImage) or it.path[:-2] in to_rewrite)
    return [path for path in leaves(rule.path for rule in rules) if facts.cannot_change(obj, path)]


def describe_older(obj: Object, header: Header) -> str:
    pointers = ", ".join(map(patterns.shown, unchangeable_fields(obj, header)))
    return (
        pointers
        and f"It is older than the patch, and no update can change {pointers}. It gets that when it is made again."
    )


def describe_skipped(kept: Note) -> str:
    pointers = ", ".join(map(patterns.shown, kept.skipped))
    return pointers and f"The policy steps aside at {pointers}, as the patch does not go with what the owner has there."


def with_note(obj: Object, name: str, text: str | None) -> Object:
    others = {key: value for key, value in annotations_of(obj).items() if key != note.key(name)}
    return with_annotations(obj, others if text is None else {**others, note.key(name): text})


def with_owners_images(obj: Object) -> Object:
    """Return the object with each image that a policy has rewritten under its owner's name for it."""
    values = Document(obj)
    for kept in filter(None, (note.read(obj, name) for name in note.patch_names(obj))):
        for line in kept.lines:
            if line.is_rewritten_image and values.get(line.path) == line.mutation.value:
                values.set(line.path, line.found[0])
    unmirrored: Object = values.root
    return unmirrored


def _names(rule: Edit, path: Path) -> bool:
    is_inside = len(path) > len(rule.path)
    return patterns.covers(rule.path, path) and not (is_inside and rule.leads_to_others)


def _without_record(obj: Object, name: str, read_helm: HelmReader | None) -> Object:
    live = Live.read(obj, name)
    if name in live.records and live.records[name].created:
        raise PatchworkError(
            "enforce cannot keep a patch that created its object, which has no other owner. Leave enforce out."
        )
    if name not in live.records and name not in live.ours and not live.is_misfiled:
        return obj
    state = State.of(live.with_evidence(read_helm) if read_helm else live)
    if unknown := remove_patch(state, name).unknown:
        raise cannot_tell(unknown)
    texts = {other: record.dump(state.records[other], obj) for other in state.changed_records()}
    unpatched = writes.compose(obj, state.values.root, {**dict.fromkeys((*live.obsolete, name)), **texts})
    owners = ownership.write(live.ownership_for(state.values, state.records, state.foreign), obj)
    return {**unpatched, "metadata": {**unpatched["metadata"], "managedFields": owners}}
