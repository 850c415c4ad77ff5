"""Refuse what a policy must not be asked to do, and prove that it does what the planner would."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from ..._errors import PatchworkError
from ..._fields.content import content
from ..._fields.document import Document
from ..._fields.paths import Path, PathSet
from ..._fields.rendering import render
from ..._fields.segments import by_fields
from ..._fields.values import ABSENT, Object, canonical, is_hollow, is_scalar
from ..model.edits import Edit, EnsureItem, RemoveField, SetField, SideEffect
from ..model.steps import Changed, Step
from ..plan import compare
from . import kinds, note, patterns
from .owners_view import OwnersView, with_owners_images
from .policy import GROUP
from .rules import NotEnforceable

_SCHEDULE = "To bring a patch back after its owner's writes, leave enforce out and run the task on a schedule"


def refuse_kind(group: str, kind: str) -> None:
    if (group, kind) == ("", "Secret"):
        raise PatchworkError(
            f"enforce cannot keep a patch of a Secret, as the policy would show its values. {_SCHEDULE}."
        )
    if group == GROUP and kind in kinds.EXEMPT:
        raise PatchworkError(f"enforce cannot keep a patch of a {kind}, as no policy acts on that kind. {_SCHEDULE}.")


def refuse_alike_items(rules: Iterable[Edit], objects: Iterable[Object]) -> None:
    """Refuse items under a `*` that look alike, as the note could not say which of them had what."""
    paths: list[patterns.Pattern] = [rule.path for rule in rules]
    lists = {
        path[:length]: segment.names
        for path in paths
        for length, segment in enumerate(path[:-1])
        if isinstance(segment, patterns.Every)
    }
    for values in map(Document, objects):
        for pattern, names in lists.items():
            for path in patterns.paths_in(values, pattern):
                identities = list(map(by_fields(names), values.items_at(path).values))
                if len(set(identities)) < len(identities):
                    raise NotEnforceable(
                        f"an edit in every item of {render(path)}, as its fields do not tell them apart",
                        "Give the list whole",
                    )


def refuse_inexact(edits: list[Edit], planned: Document, steps: Sequence[Step], result: Object) -> None:
    """Refuse a patch that changes more than a note would hold. `steps` is the ordinary patch's record."""
    stored = Document(result)
    if rewritten := [each.path for each in compare.differences(edits, planned, stored) if each.stored is not ABSENT]:
        raise NotEnforceable(
            f"{_listed(rewritten)}, as the server or a webhook stores another value there", "Give the stored value"
        )
    if refilled := [edit.path for edit in edits if isinstance(edit, RemoveField) and not edit.holds(stored)]:
        raise NotEnforceable(
            f"the removal of {_listed(refilled)}, as the server fills in its default", "Set the value that you want"
        )
    changes = [step for step in steps if isinstance(step, Changed)]
    ours = PathSet(
        step.edit.path[: step.existing_depth + 1] for step in changes if isinstance(step.edit, (SetField, EnsureItem))
    )
    effects = [
        step.edit.path
        for step in changes
        if isinstance(step.edit, SideEffect) and not ours.around(step.edit.path)
        if step.edit.path[-1] != "serviceAccount" and not (is_hollow(step.was) and is_hollow(step.edit.value))
    ]
    if effects:
        raise NotEnforceable(
            f"this patch, as the server then also changes {_listed(effects)}, which an undo would not restore",
            "Name that in the patch too",
        )


def prove(patched: Object, name: str, planned: Object | None, unpatched: Object) -> None:
    """Raise unless the policy's dry run gives the planned object, and a note that leads back from it."""
    if planned and (kept := note.read(patched, name)) and kept.skipped:
        values, stored = Document(planned).copy(), Document(patched)
        for path in kept.skipped:
            values.set(path, stored.get(path))
        planned = values.root
    if planned and (fields := _differences(patched, _under_rules_of(name, patched, planned), is_order_free=True)):
        raise NotEnforceable(f"{fields}, where the policy gives another result than the patch")
    undone = OwnersView.of(patched, name, None).obj
    if fields := _differences(with_owners_images(undone), with_owners_images(unpatched), is_order_free=False):
        raise NotEnforceable(f"{fields}, as the policy's note would not restore that")


def _under_rules_of(name: str, patched: Object, planned: Object) -> Object:
    """Return the plan with the images that other patches' policies have rewritten in the same write."""
    values = Document(planned)
    for kept in filter(None, (note.read(patched, other) for other in note.patch_names(patched) if other != name)):
        for line in kept.lines:
            if line.is_rewritten_image and values.get(line.path) == line.found[0]:
                values.set(line.path, Document(patched).get(line.path))
    result: Object = values.root
    return result


def _differences(one: Object, other: Object, is_order_free: bool) -> str:
    def plain(value: Any, field: str = "") -> Any:
        if is_scalar(value):
            return value
        if isinstance(value, dict):
            return {name: plain(child, name) for name, child in value.items() if not is_hollow(child)}
        items = list(map(plain, value))
        return sorted(items, key=canonical) if is_order_free and field != "initContainers" else items

    sides = (plain({**content(obj), "status": {}}) for obj in (one, other))
    return _listed(each.path for each in compare.replacements(*sides))


def _listed(paths: Iterable[Path]) -> str:
    return ", ".join(dict.fromkeys(map(render, paths)))
