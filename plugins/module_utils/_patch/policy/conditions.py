"""Compile `only_while` into CEL, which judges each write by what the owner asks for in it.

Values are compared as a note prints them, since for a field that the patch replaces the note is all that there is.
"""

from __future__ import annotations

import contextlib
import json
import re
from dataclasses import replace
from typing import Any

from ..._fields.flags import Flag, FlagName
from ..._fields.pointer import is_image
from ..._fields.schema import Schema
from ..._fields.segments import Key, Value
from ..model.conditions import Condition
from ..model.edits import RewriteImage, SetField
from . import cel, images, note, patterns, words
from .emitter import Emitter
from .lists import id_of, identity_of, items_of
from .patterns import Every, Pattern, shown
from .rules import NotEnforceable, pattern_of
from .steps import IN_NEW_ITEM, NOTHING, CelLocation
from .tree import RuleNode

WAS_INACTIVE = f"{cel.text(note.INACTIVE)} in variables.last"


def path_of(condition: Condition, schema: Schema) -> Pattern:
    """Return the place that a condition reads, or raise if no policy can follow it."""
    path = pattern_of(condition.pointer, schema)
    if path[0] == "status" or path in (("metadata", "labels"), ("metadata", "annotations")):
        raise NotEnforceable(
            f"a patch whose only_while reads {shown(path)}, as a policy cannot follow that",
            "Point at a single field that the owner writes",
        )
    return path


class ConditionCompiler:
    def __init__(self, emitter: Emitter, schema: Schema, tree: RuleNode) -> None:
        self._emitter, self._schema, self._tree = emitter, schema, tree

    def holds(self, condition: Condition) -> str:
        path = path_of(condition, self._schema)
        asked = self._emitter.bind("asked", self._owners_value(path), CelLocation("", ""))
        if condition.wants_absent:
            return f"{asked} in [{NOTHING}, {IN_NEW_ITEM}]"
        if not condition.prefix:
            spellings = (each for value in condition.values for each in _spellings(value, path[-1], is_whole=True))
            return f"{asked} in {cel.listed(cel.written(self._emitter.value(each)) for each in spellings)}"
        printed = (
            cel.written(self._emitter.value(it)) for it in _spellings(condition.prefix, path[-1], is_whole=False)
        )
        tests = [f"{cel.listed(printed)}.exists(p, {asked}.startsWith(p.substring(0, size(p) - 2)))"]
        if re.fullmatch(r"[-\w]+", condition.prefix):  # It may start a number, which has no quotes.
            tests.append(f"{asked}.startsWith({cel.text('[' + condition.prefix)})")
        return cel.any_of(*tests)

    def _owners_value(self, path: Pattern) -> str:
        """Return what the owner asks for at the path, as the third column of a note has it."""
        place = CelLocation("[dyn(object)]", "[variables.old]")
        for segment in path:
            place = place.field(segment) if isinstance(segment, str) else self._item(place, segment)
        is_rewritable = is_image(path) and self._schema.is_built_in
        requested = images.owners_image(place.new, place.above[-1]) if is_rewritable else cel.written(place.new)
        node, keys = self._node_at(path)
        if not node or isinstance(node.rule, RewriteImage) or not (node.is_made or node.is_removed):
            return requested
        is_set, is_unchanged = isinstance(node.rule, SetField), f"{place.new} == {place.old}"
        op = note.REMOVE if node.is_removed else note.SET if is_set else note.MAKE
        noted = self._emitter.noted_value(self._emitter.mutation(op, node), replace(place, keys=keys))
        if node.is_removed:
            is_the_patchs = f"size({place.new}) == 0"
        elif is_set:
            ours = self._emitter.value(node.value if isinstance(path[-1], FlagName) else [node.value])
            is_the_patchs = f"({place.new} == {ours} || {is_unchanged})"
        else:  # The line of a map or list outlasts the owner's additions to it.
            is_the_patchs = is_unchanged + f" && !({WAS_INACTIVE})" * isinstance(path[-1], str)
        return cel.let({"noted": noted}, cel.choice(f'noted != "" && {is_the_patchs}', "noted", requested))

    def _item(self, place: CelLocation, segment: Any) -> CelLocation:
        new, old = (
            self._picked(self._emitter.bind("items", items_of(it), place), segment) for it in (place.new, place.old)
        )
        return replace(place, new=new, old=old, above=(*place.above, place.new))

    def _picked(self, items: str, segment: Key | Value | Flag | FlagName) -> str:
        """Return a list of the last such item, or of a flag's words."""
        positions = self._emitter.positions(items)
        if isinstance(segment, (Flag, FlagName)):
            found = words.entry_of(segment, [], items, positions)
        else:
            identity = identity_of("m", segment.names if isinstance(segment, Key) else ())
            wanted = self._emitter.value(id_of(segment))
            found = f"[{items}.map(m, dyn({identity})).lastIndexOf({wanted})].filter(i, i >= 0)"
        return self._emitter.bind("picked", f"{found}.map(i, {items}[i])", CelLocation("", ""))

    def _node_at(self, path: Pattern) -> tuple[RuleNode | None, tuple[str, ...]]:
        """Return the rules at the path, if there are any, with the keys of each `*` on the way."""
        node, keys = self._tree, ()
        for segment in path:
            every = Every(segment.names) if isinstance(segment, Key) else None
            if node.is_removed or isinstance(node.rule, SetField):
                raise _hidden(path, node.path)
            if segment in node.children:
                node = node.children[segment]
            elif every in node.children:
                identity = cel.written(self._emitter.value(id_of(segment)))
                node, keys = node.children[every], (*keys, '","', identity)  # type: ignore[assignment]
            elif other := next((key for key in node.children if patterns.covers((key,), (segment,))), None):
                raise _hidden(path, (*node.path, other))
            else:
                return None, ()
        if node.is_removed and not isinstance(path[-1], str):
            raise _hidden(path, node.path)
        return node, keys


def _spellings(text: str, segment: Any, is_whole: bool) -> list[list[Any]]:
    """Return each way in which a note's list can hold this text."""
    if isinstance(segment, FlagName):
        return [[f"{segment.name}={text}"], [segment.name, text], *([[segment.name]] * (is_whole and text == "true"))]
    if isinstance(segment, Flag):
        return [[text], text.split("=", 1)]
    with contextlib.suppress(ValueError):
        if is_whole and isinstance(value := json.loads(text), int) and json.dumps(value) == text:
            return [[text], [value]]
    return [[text]]


def _hidden(path: Pattern, changed: Pattern) -> NotEnforceable:
    return NotEnforceable(
        f"a patch whose only_while reads {shown(path)}, as it also changes {shown(changed)} in a way that hides the "
        "owner's value from a policy",
        "Point at a field that the patch sets, or at one that it leaves alone",
    )
