"""Compile a tree of rules into the CEL that walks an object. `steps` says what the walk gives."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ..model.edits import SetField
from . import cel, note
from .emitter import Emitter
from .lists import ListCompiler
from .steps import KEEP, NO_LINE, NOTHING, RENEW, CelLocation
from .tree import RuleNode


class Compiler(Emitter):
    def walk(self, root: RuleNode) -> str:
        return self.fields(root, CelLocation("[dyn(object)]", "[variables.old]"))

    def fields(self, node: RuleNode, place: CelLocation) -> str:
        return cel.joined(*(self._field(child, place) for child in node.children.values()))

    def _field(self, node: RuleNode, parent: CelLocation) -> str:
        place = parent.field(node.path[-1])
        if node.is_removed:
            steps = self._remove(node, place, parent)
        elif isinstance(node.rule, SetField):
            steps = self.set(node, place)
        else:
            if not node.is_list:
                place = replace(place, new=self.bind("new", place.new, place), old=self.bind("old", place.old, place))
            steps = self._container(node, place)
        return self.bind_if_long(steps, place)

    def _remove(self, node: RuleNode, place: CelLocation, parent: CelLocation) -> str:
        mutation = self.mutation(note.REMOVE, node)
        removal = cel.joined(self.note(mutation, place, RENEW, self.found(node, place)), self.change("remove", place))
        return cel.choice(f"size({place.new}) > 0", removal, self.still_removed(mutation, parent))

    def _container(self, node: RuleNode, place: CelLocation) -> str:
        kind = "list" if node.is_list else "map"
        empty: Any = [] if node.is_list else {}
        exists = f"{place.new}.exists(m, type(m) == {kind})"
        inside = ListCompiler(self, node, place, self.fields).steps() if node.is_list else self.fields(node, place)
        if not node.is_made:
            return cel.choice(exists, inside) if node.is_partial and _has_additions(node) else inside
        made = self.change("add", place, empty)
        if node.path[:-1] == ("metadata",):  # An empty map or list there is the same as none.
            return cel.joined(cel.choice(exists, '""', made), inside)
        mutation = self.mutation(note.MAKE, node, empty)
        is_owners_own = f"{place.new} != {place.old} && size({place.new}[0]) == 0"
        if_noted = cel.choice(is_owners_own, RENEW, cel.choice(f"{place.new} == {place.old}", KEEP, NOTHING))
        noted = self.note_value(mutation, place, RENEW, self.found(node, place))
        return cel.joined(
            cel.choice(exists, self.note(mutation, place, if_noted, NO_LINE), cel.joined(noted, made)), inside
        )


def _has_additions(node: RuleNode) -> bool:
    return any(child.is_made for child in node.children.values())
