"""Read an object as the server holds it into values, records and ownership."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from ..._fields import ownership
from ..._fields.content import content
from ..._fields.document import Document
from ..._fields.ownership import MANAGER_PREFIX, OwnedField, Owner, Ownership
from ..._fields.paths import Path, PathSet
from ..._fields.values import HIDDEN, Object, same
from . import record
from .edits import Edit
from .manifests import HelmReader, Manifest, manifests_of
from .record import Record, record_path
from .steps import AlreadyThere, Changed, Step


@dataclass
class Live:
    obj: Object
    values: Document
    records: dict[str, Record]  # the earliest patch first
    foreign: Ownership = field(default_factory=lambda: Ownership({}))  # every owner but our patches
    ours: dict[str, set[Path]] = field(default_factory=dict)  # what each patch owns
    obsolete: set[str] = field(default_factory=set)  # records that are only left to be removed
    # Whether `managedFields` says something else than the two above, so that the next write must correct it.
    is_misfiled: bool = False
    manifests: tuple[Manifest, ...] = ()
    write_times: Mapping[str, str] = field(default_factory=dict)  # They go by `Owner.writer`.

    @classmethod
    def read(cls, obj: Object, name: str, records: Mapping[str, Record] | None = None) -> Live:
        """Read the object as the patch `name` sees it. A handover that a killed task left open counts as done."""
        live = cls(obj, Document(content(obj)), dict(record.read_all(obj) if records is None else records))
        for owner, paths in ownership.read(obj).items():
            patch = "" if owner.subresource else owner.patch_name
            if patch and (patch == name or patch in live.records or owner.operation == "Update"):
                live.ours.setdefault(patch, set()).update(paths)
            else:
                live.foreign.fields[owner] = set(paths)
        for patch in open_handovers(obj):
            live._count_handover_as_done(patch)
        for patch, kept in list(live.records.items()):
            if kept.undone or live._came_back(patch):
                del live.records[patch]
                live.obsolete.add(patch)
                live.foreign.remove(live.foreign.at(record_path(patch)))
                live.is_misfiled = True
            for copy in live.foreign.at(record_path(patch)):
                live._count_copy_as_ours(patch, copy.owner)
        return live

    def with_evidence(self, read_helm: HelmReader) -> Live:
        """Return the object with what its owners have said since, which only a patch that has a record needs."""
        if not self.records:
            return self
        return replace(self, manifests=manifests_of(self.obj, read_helm), write_times=ownership.write_times(self.obj))

    def _count_handover_as_done(self, name: str) -> None:
        self.is_misfiled = True
        still_ours = self.ours.get(name, set())

        def has_moved_on(path: Path) -> bool:
            by_another_patch = any(path in paths for patch, paths in self.ours.items() if patch != name)
            return path not in still_ours and (by_another_patch or bool(self.foreign.at(path)))

        owed = self.records[name].handover if name in self.records else ()
        self.foreign.add([each for each in owed if not has_moved_on(each.path)])

    def _came_back(self, name: str) -> bool:
        """Say whether the record is of a patch that is gone, since `kubectl rollout undo` brings annotations back."""
        kept = self.records[name]
        if kept.created or not self.foreign.at(record_path(name)):
            return False
        changes = [step.edit for step in kept.changes.values()]
        is_overlaid = any(other.order > kept.order for other in self.records.values())
        return bool(changes) and not is_overlaid and not any(edit.holds(self.values) for edit in changes)

    def _count_copy_as_ours(self, name: str, copier: Owner) -> None:
        """Give the patch the fields of a manager who has copied its record, as a restore from a backup does."""
        changes = (step.edit for step in self.records[name].steps if isinstance(step, Changed))
        roots = PathSet([record_path(name), *(edit.owned_path for edit in changes if edit.holds(self.values))])
        copied = [OwnedField(copier, path) for path in self.foreign.fields[copier] if roots.around(path)]
        self.foreign.remove(copied)
        shared = {path for edit in self.named(name) for path in edit.owned_fields()} & self.foreign.fields[copier]
        self.ours.setdefault(name, set()).update(shared, (each.path for each in copied))
        self.is_misfiled = True

    @property
    def api_version(self) -> str:
        return str(self.obj["apiVersion"])

    def named(self, name: str) -> list[Edit]:
        return self.records[name].named if name in self.records else []

    def owns(self, name: str, path: Path) -> bool:
        return path in self.ours.get(name, ())

    def holds(self, name: str, edit: Edit) -> bool:
        """Say whether an edit of that patch is still in force. For a Secret's value, only ownership can tell."""
        return edit.holds(self.values) and (edit.value is not HIDDEN or self.owns(name, edit.path))

    def ownership_for(self, values: Document, records: Mapping[str, Record], foreign: Ownership) -> Ownership:
        """Return everyone's fields in a new state. Those of our patches follow from their records."""
        result = foreign.copy()
        of_later_patches: set[Path] = set()
        for name, kept in reversed(list(records.items())):
            paths = {record_path(name)}
            if kept.api_version != self.api_version:
                paths |= self.ours.get(name, set())
            else:
                for step in kept.steps:
                    if step.edit.holds(values) and self._may_own(name, step, values, foreign, of_later_patches):
                        paths.update(step.edit.owned_fields())
            result.fields[Owner(MANAGER_PREFIX + name, "Apply", kept.api_version)] = paths
            of_later_patches |= paths
        return result

    def _may_own(self, name: str, step: Step, values: Document, foreign: Ownership, taken: set[Path]) -> bool:
        path = step.edit.owned_path
        if step.edit.value is HIDDEN:
            is_still_ours = self.owns(name, path) and same(values.get(path), self.values.get(path))
            return is_still_ours or not (foreign.at(path) or path in taken)
        if not step.edit.atomic or isinstance(step, AlreadyThere):
            return True
        # A list that someone else has written since stays theirs alone, though our entry is still in it.
        return self.owns(name, path) or not foreign.at(path)


def open_handovers(obj: Object) -> list[str]:
    """Return the patches that still have an Update entry, which a JSON Patch leaves until its handover."""
    owners = (Owner.of(entry) for entry in ownership.entries(obj) if entry.get("operation") == "Update")
    return [owner.patch_name for owner in owners if owner.patch_name]
