"""Refuse a set in which two patches want different things in one place. Each run would write both, in turn."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Sequence

from .._errors import ApiError, PatchworkError
from .._fields.paths import leaves
from .._fields.rendering import render
from .._fields.values import Object
from .._patch.model.record import UnreadableRecord
from .._patch.ordinary.targets import TargetSet, key, read_all
from .._patch.patcher import Patcher
from .._patch.plan import preview, settled
from .members import Member
from .places import Place


def refuse_contradictions(members: Sequence[Member], patcher: Patcher) -> None:
    """Read only the objects on which two patches reach the same field."""
    applied = [
        (member, place, targets)
        for member in members
        for step in member.steps
        for place, targets in zip(step.places, step.target_sets)
        if not step.spec.ends_patch
    ]
    for (one, _place, ours), (other, _other_place, theirs) in _overlapping(applied):
        with contextlib.suppress(ApiError, UnreadableRecord):  # The patch's own step meets the same, and says so.
            schema = patcher.schema(ours.resource) if ours.resource == theirs.resource else None
            if not (schema and preview.meet(preview.reach(ours.patch, schema), preview.reach(theirs.patch, schema))):
                continue
            targets, known = read_all(patcher.client, [theirs if theirs.selection.is_one_object else ours])
            for target in targets:
                obj = known[key(target)] if key(target) in known else target.read(patcher.client)
                if not (obj and _gets_both(obj, ours, theirs, patcher)):
                    continue
                if paths := preview.contradictions(obj, (ours.patch, theirs.patch), schema):
                    raise PatchworkError(
                        f"The patches {one.name} ({one.origin.at()}) and {other.name} ({other.origin.at()}) want "
                        f"different things in {', '.join(map(render, leaves(paths)))} of {target.label}, so each run "
                        "would write both in turn. Keep that in only one of them."
                    )


Applied = tuple[Member, Place, TargetSet]


def _overlapping(applied: list[Applied]) -> list[tuple[Applied, Applied]]:
    by_member = [list(group) for _name, group in itertools.groupby(applied, lambda each: each[0].name)]
    return [
        (one, other)
        for ones, others in itertools.combinations(by_member, 2)
        for one, other in itertools.product(ones, others)
        if one[1].may_overlap(other[1])
    ]


def _gets_both(obj: Object, ours: TargetSet, theirs: TargetSet, patcher: Patcher) -> bool:
    """Say whether both patches are for this object, and at least one has something left to write."""
    is_chosen = ours.selection.matches(obj) and theirs.selection.matches(obj)
    if not is_chosen or all(settled.is_settled(obj, each.patch) for each in (ours, theirs)):
        return False
    is_inactive = (patcher.why_not_wanted(obj, each.patch.name, each.patch.terms.only_while) for each in (ours, theirs))
    return not any(is_inactive)
