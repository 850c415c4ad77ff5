"""Put patches on one manifest with the planner of live objects. `stored` answers in place of a dry run."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from dataclasses import replace

from ...module_utils._errors import PatchworkError, abbreviate
from ...module_utils._fields.document import Document
from ...module_utils._fields.paths import Path, leaves, texts_on
from ...module_utils._fields.pointer import is_container_list, is_image
from ...module_utils._fields.rendering import render
from ...module_utils._fields.values import ABSENT, Object, same
from ...module_utils._patch import status
from ...module_utils._patch.model import stored_items
from ...module_utils._patch.model.conditions import why_inactive
from ...module_utils._patch.model.definition import edits_of
from ...module_utils._patch.model.edits import Edit, Ensure, EnsureItem, SetField
from ...module_utils._patch.model.intent import Patch
from ...module_utils._patch.model.live import Live
from ...module_utils._patch.model.record import Record
from ...module_utils._patch.model.steps import Step
from ...module_utils._patch.plan import dropped, preview, warnings
from ...module_utils._patch.plan.draft import Draft, RetryHints
from ...module_utils._redact import is_secret
from . import stored
from .kinds import Version
from .manifests import Manifest
from .settings import Settings

# Each draft after the first has learned something, and items lie only so deep in one another.
_DRAFTS = 8


class Stale(PatchworkError):
    """A part of the patch has nothing to act on."""


class Target:
    """A target is a manifest with the patches that it has got so far. Their records stay in memory."""

    def __init__(self, manifest: Manifest, version: Version, namespace: str, settings: Settings) -> None:
        self.manifest, self.namespace, self._version, self._settings = manifest, namespace, version, settings
        self.label = f"{manifest.kind} " + f"{namespace}/{manifest.name}".lstrip("/")
        if path := stored.misshapen(manifest.obj, version.schema):
            # In a Secret, a key can be a mistyped value.
            place = render(path[:1] if is_secret(manifest.obj) else path)
            raise manifest.part.error(
                f"{self.label} has the wrong type in {place}, so no server would take it. Correct it."
            )
        self.stored = self._owners = self._as_stored(manifest.obj)
        self._records: dict[str, Record] = {}
        self._patches: list[Patch] = []

    def why_inactive(self, patch: Patch) -> str:
        """Judge the patch's conditions on the manifest as its owner wrote it."""
        return why_inactive(patch.terms.only_while, Document(self._owners))

    def has(self, patch_name: str) -> bool:
        return patch_name in self._records

    def apply(self, patch: Patch) -> bool:
        """Put the patch on the manifest, and say whether that has changed what a server would store."""
        self._refuse_contradictions(patch)
        live, before = self.live(), self.stored
        draft, changed, reply = self._rehearsed(
            live, replace(patch, images=replace(patch.images, spared=self._images_set))
        )
        self._refuse_half_containers(draft.edits, live.values, reply)
        steps = draft.apply(draft.unpatched.copy(), list(_as_stored(draft.edits, reply)), [reply])
        for warning in _warnings(draft, steps):
            self._settings.warn(f"{patch.name}: {self.label}: {warning}")
        if not same(changed, self.manifest.obj):
            self.manifest.replace(changed)
        self._records[patch.name] = Record(self.manifest.api_version, len(self._records), tuple(steps))
        self._patches.append(patch)
        self.stored = reply.root
        return not same(before, self.stored)

    def status(self, patch: Patch) -> tuple[str, str]:
        """Return what has become of the patch once all are applied, and why."""
        found = status.status_in_memory(self.live(), patch.name)
        if found.status != status.OVERWRITTEN:
            return found.status, found.msg
        # An image that a later patch sets is no longer one for the rules of `images`.
        if not (lost := [path for path in found.overwritten if not (patch.images and is_image(path))]):
            return status.INTACT, ""
        names = list(self._records)
        later = " or ".join(names[names.index(patch.name) + 1 :])
        return status.FAILED, _contradiction(later, lost)

    def _refuse_contradictions(self, patch: Patch) -> None:
        """Refuse what a set refuses on a cluster, where each run would write both patches in turn."""
        schema = self._version.schema
        for other in self._patches:
            do_meet = preview.meet(preview.reach(other, schema), preview.reach(patch, schema))
            if do_meet and (paths := preview.contradictions(self._owners, (other, patch), schema)):
                raise PatchworkError(_contradiction(other.name, paths))

    @property
    def _images_set(self) -> frozenset[str]:
        edits = (edit for kept in self._records.values() for edit in kept.named if isinstance(edit, SetField))
        return frozenset(edit.value for edit in edits if is_image(edit.path) and isinstance(edit.value, str))

    def _as_stored(self, manifest: Object) -> Object:
        return stored.as_stored(manifest, self._version.schema, self.namespace)

    def live(self) -> Live:
        # To the planner, an object without a uid is one that the patch creates.
        metadata = {"name": self.manifest.name, **self.stored["metadata"], "uid": ""}
        return Live({**self.stored, "metadata": metadata}, Document(self.stored), dict(self._records))

    def _rehearsed(self, live: Live, patch: Patch) -> tuple[Draft, Object, Document]:
        """Return the draft, the manifest that it makes, and how a server would store that."""
        hints = RetryHints()
        for _number in range(_DRAFTS):
            draft = Draft(live, patch, functools.partial(self._edits, patch), hints)
            named = (edit.path for edit in draft.edits if isinstance(edit, SetField))
            changed = stored.with_change(self.manifest.obj, self.stored, draft.planned.values, named)
            reply = Document(self._as_stored(changed))
            if not (stored_as := stored_items.as_stored(draft.edits, draft.planned.values, reply)):
                return draft, changed, reply
            hints = replace(hints, stored_as={**hints.stored_as, **stored_as})
        raise PatchworkError("A merged item cannot be found again. Name the fields that identify it in merge's by.")

    def _edits(self, patch: Patch, base: Document) -> list[Edit]:
        edits = edits_of(patch, base, self._version.schema)
        for edit in () if self._version.is_known or patch.operations else edits:
            is_whole_list = (
                isinstance(edit, SetField) and isinstance(edit.value, list) and isinstance(edit.path[-1], str)
            )
            if is_whole_list and edit.path[0] != "metadata" and not texts_on(edit.path):
                raise PatchworkError(
                    f"Nothing says whether a server merges the list {render(edit.path)} or replaces it. Give the "
                    f"definition of {self.manifest.kind} {self.manifest.api_version} in {self._settings.option('crds')}"
                    ", or name the list in merge, with the fields that identify an item in by."
                )
        return edits

    def _refuse_half_containers(self, edits: list[Edit], before: Document, after: Document) -> None:
        """A server refuses a container without an image, which is what an edit of a renamed container would make."""
        items = (edit.path for edit in edits if isinstance(edit, EnsureItem) and is_container_list(edit.path[:-1]))
        gone = [path for path in items if not (before.has(path) or after.has((*path, "image")))]
        if gone and self._version.schema.is_built_in:
            names = (str(item.get("name")) for item in before.items_at(gone[0][:-1]).values if isinstance(item, dict))
            raise Stale(
                f"{dropped.describe(gone)} The {gone[0][-2]} are: {', '.join(names) or 'none'}. Correct the name."
            )


def _contradiction(other: str, paths: list[Path]) -> str:
    fields = abbreviate(map(render, leaves(paths)), 3)
    return f"The patch {other} wants something else in {fields}. Keep that in only one of them."


def _as_stored(edits: list[Edit], reply: Document) -> Iterator[Edit]:
    """Yield the edits with the values that a server would store, by which their status is judged."""
    for edit in edits:
        if not isinstance(edit, Ensure):
            has_default = isinstance(edit, SetField) or isinstance(edit.path[-1], str)
            yield replace(edit, value=reply.get(edit.path)) if has_default else edit
        elif reply.get(edit.path) is not ABSENT:
            yield edit


def _warnings(draft: Draft, steps: list[Step]) -> list[str]:
    fields = {
        warnings.REPLACES_WHOLE: [] if draft.patch.operations else warnings.replaced_whole(draft.live, steps),
        warnings.REPLACES_ENTRIES: list(warnings.replaced_entries(draft.live, steps)),
    }
    return [*warnings.misspelt_containers(draft.edits, draft.live.values), *warnings.about(fields)]
