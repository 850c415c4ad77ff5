"""Compile a tree of rules into the CEL that walks an object. `steps` says what the walk gives."""

from __future__ import annotations

import itertools
from dataclasses import replace
from typing import Any

from ..._fields.document import container_for
from ..._fields.schema import Schema
from ..._fields.values import canonical, is_scalar
from ..model.edits import SetField
from . import cel, note
from .lists import ListCompiler
from .note import Mutation
from .steps import IN_NEW_ITEM, KEEP, KEEP_IF_PATCH_CHANGED, NEWLINE, NO_LINE, NOTHING, RENEW, TAB, CelLocation
from .tree import RuleNode

# Before 1.33 CEL cannot count a list's items off, so their positions are spelt out.
_COUNTS_FROM, _SPELT_OUT = 33, 256
_LONG = 600


class Compiler:
    def __init__(self, schema: Schema, minor_release: int) -> None:
        self.values: list[Any] = [{}]
        self.mutations: list[Mutation] = []
        self.variables = {} if minor_release >= _COUNTS_FROM else {"positions": str(list(range(_SPELT_OUT + 1)))}
        self._schema, self._can_count = schema, minor_release >= _COUNTS_FROM
        self._numbers, self._value_indexes = itertools.count(1), {canonical({}): 0}

    def walk(self, root: RuleNode) -> str:
        return self.fields(root, CelLocation("[dyn(object)]", "[variables.old]"))

    def name(self, word: str) -> str:
        return f"{word}{next(self._numbers)}"

    def bind(self, word: str, expression: str, place: CelLocation) -> str:
        """Make a variable of it. Under a `*` that is a list, so the expression must not fail for any item.

        The server takes a time to check an expression that grows with the square of its length, so each is kept short.
        """
        name = self.name(word)
        for position, positions in reversed(place.loops):
            expression = f"{positions}.map({position}, {expression})"
        self.variables[name] = expression
        return f"variables.{name}" + "".join(f"[{position}]" for position, _positions in place.loops)

    def bind_if_long(self, steps: str, place: CelLocation) -> str:
        """Each variable costs the server about 60 KB of memory."""
        return self.bind("steps", steps, place) if len(steps) > _LONG else steps

    def value(self, value: Any) -> str:
        return f"variables.values[{self._index_of(value)}]"

    def positions(self, items: str) -> str:
        if self._can_count:
            return f"{items}.transformList(i, m, i)"
        # Past the last one it fails, and the policy does nothing.
        return f"variables.positions.filter(i, variables.positions[size({items})] > i)"

    def change(self, op: str, place: CelLocation, value: Any = None) -> str:
        index = 0 if value is None else self._index_of(value)
        return cel.joined(cel.text(f"{op}\t"), *place.pointer, cel.text(f"\t{index}\n"))

    def note(self, mutation: Mutation, place: CelLocation, if_noted: str, otherwise: str) -> str:
        if mutation not in self.mutations:
            self.mutations.append(mutation)
        start = cel.text(f"note\t{self.mutations.index(mutation)}\t")
        return cel.joined(start, *place.keys, TAB, if_noted, TAB, otherwise, NEWLINE)

    def is_noted(self, mutation: Mutation, place: CelLocation) -> str:
        return f"{cel.joined(cel.text(mutation.id), *place.keys)} in variables.noted"

    def was_absent(self, mutation: Mutation, place: CelLocation) -> str:
        name = cel.joined(cel.text(mutation.id), *place.keys)
        return f"variables.lines.exists(l, l[0] == {name} && l[2] == {NOTHING})"

    def mutation(self, op: str, node: RuleNode, value: Any = None) -> Mutation:
        return Mutation(op, node.path, value, is_entry=self._is_in_atomic_value(node))

    def fields(self, node: RuleNode, place: CelLocation) -> str:
        return cel.joined(*(self._field(child, place) for child in node.children.values()))

    def set(self, node: RuleNode, place: CelLocation, op: str = "add") -> str:
        """An update that leaves the patch's value alone says nothing of what the owner wants."""
        value = node.value
        holds = f"{place.new} == [{self.value(value)}]"
        if_unchanged = KEEP_IF_PATCH_CHANGED if self._is_stored_as_given(node) else KEEP
        if_noted = cel.choice(holds, KEEP, cel.choice(f"{place.new} == {place.old}", if_unchanged, RENEW))
        noted = self.note_value(self.mutation(note.SET, node, value), place, if_noted, self._found(node, place))
        return cel.joined(noted, cel.choice(holds, '""', self.change(op, place, value)))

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
        removal = cel.joined(self.note(mutation, place, RENEW, self._found(node, place)), self.change("remove", place))
        return cel.choice(f"size({place.new}) > 0", removal, self.still_removed(mutation, parent))

    def still_removed(self, mutation: Mutation, parent: CelLocation) -> str:
        """What was removed is forgotten when the owner drops all that it was part of."""
        is_dropped = cel.any_of(parent.is_in_new_item, f"size({parent.new}) < size({parent.old})")
        return self.note(mutation, parent, cel.choice(is_dropped, RENEW, KEEP), NO_LINE)

    def _container(self, node: RuleNode, place: CelLocation) -> str:
        kind = "list" if node.is_list else "map"
        empty: Any = [] if node.is_list else {}
        exists = f"{place.new}.exists(m, type(m) == {kind})"
        inside = ListCompiler(self, node, place).steps() if node.is_list else self.fields(node, place)
        if not node.is_made:
            return cel.choice(exists, inside) if node.is_partial and _has_additions(node) else inside
        made = self.change("add", place, empty)
        if node.path[:-1] == ("metadata",):  # An empty map or list there is the same as none.
            return cel.joined(cel.choice(exists, '""', made), inside)
        mutation = self.mutation(note.MAKE, node, empty)
        is_owners_own = f"{place.new} != {place.old} && size({place.new}[0]) == 0"
        if_noted = cel.choice(is_owners_own, RENEW, cel.choice(f"{place.new} == {place.old}", KEEP, NOTHING))
        noted = self.note_value(mutation, place, RENEW, self._found(node, place))
        return cel.joined(
            cel.choice(exists, self.note(mutation, place, if_noted, NO_LINE), cel.joined(noted, made)), inside
        )

    def note_value(self, mutation: Mutation, place: CelLocation, if_noted: str, found: str) -> str:
        is_new = place.is_in_new_item
        return self.note(mutation, place, cel.choice(is_new, RENEW, if_noted), cel.choice(is_new, IN_NEW_ITEM, found))

    def _found(self, node: RuleNode, place: CelLocation) -> str:
        if self._schema.type_at(node.path) not in ("number", None):
            return cel.written(place.new)
        exact = cel.joined('"["', f"string({place.new}[0])", '"]"')
        return cel.choice(f"{place.new}.exists(m, type(m) == double)", exact, cel.written(place.new))

    def _is_stored_as_given(self, node: RuleNode) -> bool:
        """The server drops zero values, adds defaults to structures, and respells quantities and times."""
        return bool(node.value) and is_scalar(node.value) and self._schema.is_verbatim(node.path)

    def _is_in_atomic_value(self, node: RuleNode) -> bool:
        path = node.path
        return any(
            self._schema.form(path[:length], container_for(path[length])()).atomic for length in range(1, len(path))
        )

    def _index_of(self, value: Any) -> int:
        index = self._value_indexes.setdefault(canonical(value), len(self.values))
        if index == len(self.values):
            self.values.append(value)
        return index


def _has_additions(node: RuleNode) -> bool:
    return any(child.is_made for child in node.children.values())
