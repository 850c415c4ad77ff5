"""Find what only an object can tell about a patch. The policy keeps it, as the object may change."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ..._fields.document import Document
from ..._fields.paths import RUNS, within, without_items
from ..._fields.pointer import Pointer, is_container_list
from ..._fields.segments import Key, Value
from ..._fields.values import ABSENT, Object, canonical, is_scalar
from ..model import parts
from ..model.edits import Edit, EnsureItem, SetField
from ..model.step_format import without_empty
from ..plan.doubts import is_added
from . import patterns
from .patterns import Pattern, shown
from .rules import NotEnforceable
from .tree import OwnersItem


@dataclass(frozen=True)
class ItemFacts:
    # Items that the patch only edits. Where the owner drops one, the policy must not make it again from a part.
    owners_items: frozenset[Pattern] = frozenset()
    # Merged items as the server stores them. The policy would not find one with a default in it, and add it again.
    stored_as: dict[Pattern, Any] = field(default_factory=dict)
    # The parts of whole values that no target had. An owner who writes one has copied it from the patch.
    own_parts: frozenset[str] = frozenset()
    # These keys and values were on targets that have a controller, which does not select them.
    free_labels: frozenset[tuple[str, str]] = frozenset()
    # An object whose note has this digest was created with the same patch, under a policy of format 1.
    earlier_digest: str = ""

    @classmethod
    def read(cls, data: Object) -> ItemFacts:
        stored_as = {patterns.read(given): patterns.read(stored)[-1] for given, stored in data["spellings"]}
        return cls(
            frozenset(map(patterns.read, data["ownersItems"])),
            stored_as,
            frozenset(data["note"].get("parts", ())),
            frozenset((key, value) for key, value in data.get("freeLabels", ())),
            data["note"]["digest"] if data["format"] == 1 else data.get("earlierDigest", ""),
        )

    def dump(self) -> Object:
        stored_as = ([given, (*given[:-1], stored)] for given, stored in self.stored_as.items())
        return {
            "ownersItems": sorted(map(patterns.dump, self.owners_items), key=canonical),
            "spellings": sorted((list(map(patterns.dump, pair)) for pair in stored_as), key=canonical),
            **without_empty(freeLabels=sorted(self.free_labels), earlierDigest=self.earlier_digest),
        }

    def applied_to(self, rules: list[Edit]) -> list[Edit]:
        def with_stored_items(path: Pattern) -> Pattern:
            return tuple(self.stored_as.get(path[:length], segment) for length, segment in enumerate(path, 1))

        marked = (
            OwnersItem(it.path) if isinstance(it, EnsureItem) and it.path in self.owners_items else it for it in rules
        )
        return [replace(rule, path=with_stored_items(rule.path)) for rule in marked]

    def missing_from(self, values: Document) -> list[Pattern]:
        paths = (path for item in self.owners_items for path in patterns.paths_in(values, item))
        return sorted((path for path in paths if values.get(path) is ABSENT), key=shown)

    def still_apply(self, edits: list[Edit], values: Document) -> list[Edit]:
        """Return the edits without those inside items that the owner has dropped."""
        dropped = [values.by_position(path) for path in self.missing_from(values)]
        return [edit for edit in edits if not any(within(values.by_position(edit.path), item) for item in dropped)]


def owners_items(
    rules: list[Edit], objects: Sequence[Document], earlier: frozenset[Pattern], adds: Sequence[Pointer] = ()
) -> frozenset[Pattern]:
    """Return the items that the patch only edits. `objects` are the targets without the patch."""
    found = set()
    for item in _keyed_items(rules):
        if item[-2] == "env":
            continue  # A variable is no more than its name and value.
        inside = [rule.path[len(item) :] for rule in rules if rule.path != item and within(rule.path, item)]
        named = {*item[-1].names, *(path[0] for path in inside)}
        is_flat = all(len(path) == 1 for path in inside) and not _is_always_a_part(item)
        present = [values.get(path) for values in objects for path in patterns.paths_in(values, item)]
        is_only_a_part = any(not (is_flat and set(each) <= named) for each in present if each is not ABSENT)
        if (not is_only_a_part and is_added(item, adds)) or (not objects and _is_a_whole_volume(item, named)):
            continue
        if item in earlier or is_only_a_part or (is_container_list(item[:-1]) and not objects and "image" not in named):
            found.add(item)
        elif not objects and not is_flat:
            question = f"whether the patch adds {shown(item)} or edits its owner's"
            raise _needs_an_object(question, "If it adds that, list it in adds. Otherwise run")
    return frozenset(found)


def own_parts(rules: list[Edit], objects: Sequence[Document]) -> frozenset[str]:
    def displaced(rule: Edit) -> list[Any]:
        return [values.get(path) for values in objects for path in patterns.paths_in(values, rule.path)]

    whole = (rule for rule in rules if isinstance(rule, SetField) and not isinstance(rule.path[-1], RUNS))
    return frozenset().union(*(parts.own_parts(rule.value, *displaced(rule)) for rule in whole))


def stored_as(rules: list[Edit], rehearsed: Iterable[Edit], has_objects: bool) -> dict[Pattern, Any]:
    """Return the server's spelling of merged items, from the planner's edits on the targets."""
    stored = {
        (without_items(edit.path[:-1]), canonical(edit.value)): edit.path[-1] for edit in rehearsed if _is_entry(edit)
    }
    found = {}
    for rule in filter(_is_entry, rules):
        segment = stored.get((without_items(rule.path[:-1]), canonical(rule.value)))
        is_sure = isinstance(rule.path[-1], Key) and all(rule.value.values())
        if segment is None and not is_sure:
            reason = f"how the server stores {shown(rule.path)}"
            if has_objects:
                raise NotEnforceable(f"this patch, as no target shows {reason}", "Name the item's keys in merge's by")
            raise _needs_an_object(reason)
        if segment not in (None, rule.path[-1]):
            found[rule.path] = segment
    return found


def _is_always_a_part(item: Pattern) -> bool:
    return is_container_list(item[:-1]) or item[-2] == "devices"


def _is_a_whole_volume(item: Pattern, named: set[Any]) -> bool:
    """Say whether the item is a volume with its source, which is all that a volume has."""
    return item[-2] == "volumes" and len(named) > 1


def _needs_an_object(question: str, lead: str = "Run") -> NotEnforceable:
    return NotEnforceable(
        f"this patch before a target exists, as only a target shows {question}",
        f"{lead} the task once there is one, or set if_missing: wait",
    )


def _keyed_items(rules: list[Edit]) -> list[Pattern]:
    return [rule.path for rule in rules if isinstance(rule, EnsureItem) and isinstance(rule.path[-1], Key)]


def _is_entry(edit: Edit) -> bool:
    is_merged_item = isinstance(edit, EnsureItem) and bool(edit.atomic) and isinstance(edit.path[-1], (Key, Value))
    return is_merged_item and not is_scalar(edit.value)
