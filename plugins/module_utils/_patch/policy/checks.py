"""Refuse what a policy must not be asked to do, and prove that it does what the planner would."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from ..._errors import PatchworkError
from ..._fields.content import content
from ..._fields.document import Document
from ..._fields.paths import Path, PathSet
from ..._fields.rendering import render
from ..._fields.segments import by_fields
from ..._fields.selectors import NAME
from ..._fields.values import ABSENT, Object, canonical, is_hollow, is_scalar
from ..model.edits import Edit, EnsureItem, RemoveField, SetField, SideEffect
from ..model.steps import Changed, Step
from ..plan import compare
from . import kinds, note, patterns
from .owners_view import OwnersView
from .policy import GROUP, Source
from .rules import NotEnforceable
from .scope import Scope

_SCHEDULE = "To bring a patch back after its owner's writes, leave enforce out and run the task on a schedule"


def refuse_kind(group: str, kind: str) -> None:
    if (group, kind) == ("", "Secret"):
        raise PatchworkError(
            f"enforce cannot keep a patch of a Secret, as the policy would show its values. {_SCHEDULE}."
        )
    if group == GROUP and kind in kinds.EXEMPT:
        raise PatchworkError(f"enforce cannot keep a patch of a {kind}, as no policy acts on that kind. {_SCHEDULE}.")


def guard_of(obj: Object, name: str) -> Callable[[Sequence[Edit]], None]:
    return lambda edits: refuse_enforced_fields(obj, name, edits)


def refuse_enforced_fields(obj: Object, name: str, edits: Sequence[Edit]) -> None:
    """Refuse an ordinary patch that a policy would overrule. The notes tell, so this takes no request."""
    for other in note.patch_names(obj):
        kept = note.read(obj, other) if other != name else None
        if kept and (fields := _collisions(edits, kept.header.rules, [obj])):
            raise PatchworkError(
                f"The enforced patch {other} sets {fields}. Change that patch instead, or undo or release it first."
            )


def against_other_policies(
    name: str, scope: Scope, rules: Sequence[Edit], objects: Sequence[Object], others: Iterable[Source]
) -> Iterator[str]:
    """Raise where two policies would meet, and yield a warning where they only may."""
    for other in others:
        if not scope.may_overlap(other.scope) or (other.patch_name, other.scope) == (name, scope):
            continue
        shared = [obj for obj in objects if other.scope.matches(obj)]
        is_sure = shared or scope.contains(other.scope) or other.scope.contains(scope)
        if other.patch_name == name and (is_sure or not (scope.only(NAME) or other.scope.only(NAME))):
            raise PatchworkError(
                f"The patch {name} is enforced on {other.scope} already, and an object can have only one policy of a "
                "patch. Use another patch_name. To change the targets, first run the task on the earlier ones "
                "without enforce, which changes no value, or with state: absent."
            )
        if fields := _collisions(rules, other.header.rules, shared):
            meeting = f"The enforced patch {other.patch_name} sets {fields} on {other.scope}."
            if is_sure:
                raise PatchworkError(f"{meeting} Change that patch instead, or undo or release it first.")
            yield f"{meeting} If an object comes to match both patches, either may win."


def _collisions(edits: Sequence[Edit], rules: Sequence[Edit], objects: Sequence[Object]) -> str:
    documents = list(map(Document, objects)) or [Document({})]
    found = (
        patterns.shown(rule.path)
        for rule in rules
        if any(patterns.collide(edit, rule, values) for edit in edits for values in documents)
    )
    return ", ".join(dict.fromkeys(found))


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
    if planned and (fields := _differences(patched, planned, is_order_free=True)):
        raise NotEnforceable(f"{fields}, where the policy gives another result than the patch")
    if fields := _differences(OwnersView.of(patched, name, None).obj, unpatched, is_order_free=False):
        raise NotEnforceable(f"{fields}, as the policy's note would not restore that")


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
