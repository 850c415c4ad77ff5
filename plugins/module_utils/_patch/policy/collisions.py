"""Refuse a patch that a policy would overrule, or that would hide the owner's value from a policy's conditions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence

from ..._errors import PatchworkError
from ..._fields.document import Document
from ..._fields.pointer import is_image
from ..._fields.selectors import NAME
from ..._fields.values import Object
from ..model import record
from ..model.edits import Edit, RewriteImage, SetField
from ..model.intent import Patch
from . import note, patterns
from .note import Header
from .patterns import Pattern
from .policy import Source
from .scope import Scope

_CHANGE_IT = "Change that patch instead, or undo or release it first."
_HIDES = "A policy would take that for the owner's value. Let only_while read another field, or join the two patches."


def guard_of(obj: Object, name: str, is_enforced: bool = False) -> Callable[[Sequence[Edit]], None]:
    """Return the check of a patch's edits against the object's notes, which takes no request."""

    def guard(edits: Sequence[Edit]) -> None:
        notes = {other: note.read(obj, other) for other in note.patch_names(obj) if other != name}
        for other, kept in ((other, kept) for other, kept in notes.items() if kept):
            if fields := _collisions(edits, _without_rewrites(kept.header.rules), [obj]):
                raise PatchworkError(f"The enforced patch {other} sets {fields}. {_CHANGE_IT}")
            if is_enforced:  # `against_other_policies` has judged the rest.
                continue
            if fields := _collisions(edits, [SetField(it.path) for it in kept.lines if it.is_rewritten_image], [obj]):
                raise PatchworkError(
                    f"The enforced patch {other} rewrites {fields}, so an undo could not tell the owner's image. To "
                    "set an image there, use enforce: true."
                )
            if fields := _collisions(edits, _as_rules(kept.header.reads), [obj]):
                raise PatchworkError(f"The only_while of the enforced patch {other} reads {fields}. {_HIDES}")

    return guard


def against_other_policies(
    patch: Patch,
    scope: Scope,
    rules: Sequence[Edit],
    reads: Sequence[Pattern],
    objects: Sequence[Object],
    others: Iterable[Source],
) -> Iterator[str]:
    """Raise where two policies would meet, and yield a warning where they only may."""
    for other in others:
        if not scope.may_overlap(other.scope) or (other.patch_name, other.scope) == (patch.name, scope):
            continue
        shared = [obj for obj in objects if other.scope.matches(obj)]
        is_sure = shared or scope.contains(other.scope) or other.scope.contains(scope)
        if other.patch_name == patch.name and (is_sure or not (scope.only(NAME) or other.scope.only(NAME))):
            raise PatchworkError(
                f"The patch {patch.name} is enforced on {other.scope} already, and an object can have only one policy "
                "of a patch. Use another patch_name. To change the targets, first run the task on the earlier ones "
                "without enforce, which changes no value, or with state: absent."
            )
        for what, advice in _meetings(patch, rules, reads, other.header, shared):
            meeting = f"The enforced patch {other.patch_name} {what} on {other.scope}."
            if is_sure:
                raise PatchworkError(f"{meeting} {advice}")
            yield f"{meeting} If an object comes to match both patches, either may win."


def refuse_hidden_by_records(name: str, reads: Sequence[Pattern], objects: Iterable[Object]) -> None:
    """Refuse a policy's condition on a field that an ordinary patch has changed."""
    for obj in objects if reads else ():
        for other, kept in record.read_all(obj).items():
            changes = [step.edit for step in kept.changes.values()]
            if other != name and (fields := _collisions(changes, _as_rules(reads), [obj])):
                raise PatchworkError(f"The patch {other} sets {fields}, which only_while reads. {_HIDES}")


def _meetings(
    patch: Patch, rules: Sequence[Edit], reads: Sequence[Pattern], other: Header, objects: Sequence[Object]
) -> Iterator[tuple[str, str]]:
    """Yield what the other policy does in the way of this one, each with a way out."""
    ours, theirs = _without_rewrites(rules), _without_rewrites(other.rules)
    our_images, their_images = ([it for it in side if isinstance(it, RewriteImage)] for side in (rules, other.rules))
    # A rule of `images` leaves alone an image that a patch sets.
    clashes: list[tuple[Sequence[Edit], Sequence[Edit]]] = [
        (ours, theirs),
        (our_images, _without_set_images(theirs)),
        (_without_set_images(ours), their_images),
    ]
    clashes += [] if patch.images.goes_with(other.images) else [(our_images, their_images)]
    for fields in filter(None, (_collisions(*sides, objects) for sides in clashes)):
        yield f"sets {fields}", _CHANGE_IT
    if fields := _collisions(theirs, _as_rules(reads), objects):
        yield f"sets {fields}, which only_while reads,", _HIDES
    if fields := _collisions(ours, _as_rules(other.reads), objects):
        yield f"has an only_while that reads {fields}", _HIDES


def _without_rewrites(rules: Iterable[Edit]) -> list[Edit]:
    return [rule for rule in rules if not isinstance(rule, RewriteImage)]


def _without_set_images(rules: Iterable[Edit]) -> list[Edit]:
    return [rule for rule in rules if not (isinstance(rule, SetField) and is_image(rule.path))]


def _as_rules(reads: Iterable[Pattern]) -> list[Edit]:
    return list(map(SetField, reads))


def _collisions(edits: Sequence[Edit], rules: Sequence[Edit], objects: Sequence[Object]) -> str:
    documents = list(map(Document, objects)) or [Document({})]
    found = (
        patterns.shown(rule.path)
        for rule in rules
        if any(patterns.collide(edit, rule, values) for edit in edits for values in documents)
    )
    return ", ".join(dict.fromkeys(found))
