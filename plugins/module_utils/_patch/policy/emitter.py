"""Emit the CEL of single steps, and collect the variables, values and mutations that they use."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

from ..._fields.document import container_for
from ..._fields.pointer import is_container_list, is_image
from ..._fields.schema import Schema
from ..._fields.segments import Key
from ..._fields.values import canonical, is_scalar
from . import cel, fractions, images, note
from .note import Mutation
from .patterns import Every, Pattern
from .steps import IN_NEW_ITEM, KEEP, KEEP_IF_PATCH_CHANGED, NEWLINE, NO_LINE, NOTHING, RENEW, TAB, CelLocation
from .tree import RuleNode

# Before 1.33 CEL cannot count a list's items off, so their positions are spelt out.
_COUNTS_FROM, _SPELT_OUT = 33, 256
_LONG = 600


class Emitter:
    def __init__(self, schema: Schema, minor_release: int) -> None:
        self.values: list[Any] = [{}]
        self.mutations: list[Mutation] = []
        self.variables = {} if minor_release >= _COUNTS_FROM else {"positions": str(list(range(_SPELT_OUT + 1)))}
        self._schema, self._can_count = schema, minor_release >= _COUNTS_FROM
        self.is_create_only = False  # The rules that are being compiled are so.
        self.only_new_containers = False  # The walk leaves each container alone that the note knows.
        self.is_probe = "variables.isProbe"  # This says whether the request is the task's own.
        self.uses: list[Mutation] = []  # Each step for the note adds its mutation to these.
        self._numbers, self._value_indexes = itertools.count(1), {canonical({}): 0}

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
        """Make a variable of long steps only, since each one costs the server about 60 KB of memory."""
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

    def change_to_text(self, place: CelLocation, text: str) -> str:
        return cel.joined(cel.text("replace\t"), *place.pointer, cel.text("\t0\t"), text, NEWLINE)

    def note(self, mutation: Mutation, place: CelLocation, if_noted: str, otherwise: str) -> str:
        if mutation not in self.mutations:
            self.mutations.append(mutation)
        self.uses.append(mutation)
        start = cel.text(f"note\t{self.mutations.index(mutation)}\t")
        return cel.joined(start, *place.keys, TAB, if_noted, TAB, otherwise, NEWLINE)

    def is_noted(self, mutation: Mutation, place: CelLocation) -> str:
        return f"{cel.joined(cel.text(mutation.id), *place.keys)} in variables.noted"

    def noted_value(self, mutation: Mutation, place: CelLocation) -> str:
        """Return what the last note has for the owner there, which is empty if it has no line."""
        return f"variables.lines.map(l, l[0] == {cel.joined(cel.text(mutation.id), *place.keys)}, l[2]).join()"

    def if_new_container(self, node: RuleNode, place: CelLocation, steps: Callable[[], str]) -> str:
        """Return the steps of an item, under the condition that `only_new_containers` asks for."""
        start, text = len(self.uses), steps()
        if not (self.only_new_containers and is_container_list(node.path[:-1])):
            return text
        ids, keys = cel.listed(map(cel.text, sorted({each.id for each in self.uses[start:]}))), cel.joined(*place.keys)
        is_known = f'{ids}.exists(id, variables.noted.exists(n, (n + ",").startsWith(id + {keys} + ",")))'
        return text if text == '""' else cel.choice(is_known, '""', text)

    def was_made(self, mutation: Mutation, place: CelLocation) -> str:
        return f"{self.noted_value(mutation, place)} in [{NOTHING}, {IN_NEW_ITEM}]"

    def was_absent(self, mutation: Mutation, place: CelLocation) -> str:
        return f"{self.noted_value(mutation, place)} == {NOTHING}"

    def mutation(self, op: str, node: RuleNode, value: Any = None) -> Mutation:
        return Mutation(op, node.path, value, bool(self._atomic_value(node.path)), self.is_create_only)

    def set(self, node: RuleNode, place: CelLocation, op: str = "add") -> str:
        """Set a value. An update that leaves the patch's value alone says nothing of what the owner wants."""
        value = node.value
        holds = f"{place.new} == [{self.value(value)}]"
        if_unchanged = KEEP_IF_PATCH_CHANGED if self._is_stored_as_given(node) else KEEP
        if_noted = cel.choice(holds, KEEP, cel.choice(f"{place.new} == {place.old}", if_unchanged, RENEW))
        noted = self.note_value(self.mutation(note.SET, node, value), place, if_noted, self.found(node, place))
        return cel.joined(noted, cel.choice(holds, '""', self.change(op, place, value)))

    def still_removed(self, mutation: Mutation, parent: CelLocation) -> str:
        """Keep the line of a removal, until the owner drops all that the value was part of."""
        is_dropped = cel.any_of(parent.is_in_new_item, f"size({parent.new}) < size({parent.old})")
        return self.note(mutation, parent, cel.choice(is_dropped, RENEW, KEEP), NO_LINE)

    def note_value(self, mutation: Mutation, place: CelLocation, if_noted: str, found: str) -> str:
        is_new = place.is_in_new_item
        return self.note(mutation, place, cel.choice(is_new, RENEW, if_noted), cel.choice(is_new, IN_NEW_ITEM, found))

    def found(self, node: RuleNode, place: CelLocation) -> str:
        if is_image(node.path) and self._schema.is_built_in and not node.is_removed:
            return images.owners_image(place.new, place.above[-1])
        if self._schema.type_at(node.path) not in ("number", None):
            return self.written(place.new, node.path, place)
        exact = cel.joined('"["', f"string({place.new}[0])", '"]"')
        return cel.choice(f"{place.new}.exists(m, type(m) == double)", exact, self.written(place.new, node.path, place))

    def written(self, values: str, path: Pattern, place: CelLocation) -> str:
        """Print a list of what the owner has at this path, with its exact fractions if the schema allows any."""
        if not self._schema.may_hold_fractions(path):
            return cel.written(values)
        exact = self.bind("fractions", fractions.listed(values, self.positions), place)
        return cel.written(f"dyn({values}) + dyn({exact})")

    def _is_stored_as_given(self, node: RuleNode) -> bool:
        """Say whether the server keeps the value as it is. It drops zeros, adds defaults and respells quantities."""
        return bool(node.value) and is_scalar(node.value) and self._schema.is_verbatim(node.path)

    def sites_of_writer(self) -> str:
        """Return a text that lists the sites whose fields the request's manager owns, and those that have no owner."""
        ids: dict[Pattern, list[str]] = {}
        for each in (each for each in self.mutations if each.op != note.SKIP):
            is_gone = each.op == note.REMOVE and not each.is_entry
            ids.setdefault(() if is_gone else self._atomic_value(each.path) or each.path, []).append(each.id)
        always = cel.text("".join(f"{name};" for name in ids.pop((), ())))
        return f"{always} + variables.writersFields.map(f, {cel.joined(*map(_owned_sites, ids, ids.values()))}).join()"

    def _atomic_value(self, path: Pattern) -> Pattern:
        around = (path[:length] for length in range(1, len(path)))
        return next((it for it in around if self._schema.form(it, container_for(path[len(it)])()).atomic), ())

    def _index_of(self, value: Any) -> int:
        index = self._value_indexes.setdefault(canonical(value), len(self.values))
        if index == len(self.values):
            self.values.append(value)
        return index


def _owned_sites(path: Pattern, ids: list[str]) -> str:
    """Look a path up in `f`, an entry of managedFields, as far as its items go by their names."""
    has_one_every = sum(isinstance(segment, Every) for segment in path) == 1
    steps, items = "", None
    for segment in path:
        if isinstance(segment, str):
            steps += f"[?{cel.text(f'f:{segment}')}]"
        elif isinstance(segment, Key) and segment.names == ("name",):
            steps += f"[?{cel.text(f'k:{canonical(segment.new_item())}')}]"
        elif segment == Every(("name",)) and has_one_every:
            steps, items = "", f"dyn(f{steps}.orValue(dyn({{}})))"
        else:
            break
    if not items:
        return cel.choice(f"f{steps}.hasValue()", cel.text("".join(f"{name};" for name in ids)))
    # The key of an item is k:{"name":"app"}, and its sites end in ,["app"].
    sites = cel.joined(*(f'{cel.text(f"{name},[")} + string(k).substring(10, size(k) - 1) + "];"' for name in ids))
    return cel.let({"items": items}, f'items.map(k, k != "." && items[?k]{steps}.hasValue(), {sites}).join()')
