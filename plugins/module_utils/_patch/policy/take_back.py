"""Compile the walk that takes a patch's additions out of a write, once its conditions no longer hold.

What a policy adds has no owner, so no write of the owner's would drop it. Only a server-side apply shows whether the
owner has come to ask for it too. After any other write it stays, with its line, until the task undoes it.
"""

from __future__ import annotations

import re
from dataclasses import replace

from ..._fields.content import NOTE_PREFIX
from ..._fields.ownership import MANAGER_PREFIX
from ..._fields.paths import within
from ..._fields.schema import Schema
from ..._fields.segments import Key, Value
from ..._fields.values import canonical
from ..model.edits import RewriteImage, SetField
from . import cel, matching, note
from .emitter import Emitter
from .lists import id_of, identity_of, items_of
from .patterns import Every
from .steps import FORGET, NEWLINE, CelLocation
from .tree import RuleNode

_ENTRIES = 'dyn(dyn(object.metadata)[?"managedFields"].orValue(dyn([])))'
# The server escapes other characters in the names of managedFields.
_PLAIN = re.compile(r"[^\\<>&\x00-\x1f\x7f-\U0010ffff]*")


def is_safe(patch_name: str) -> str:
    """Say whether the request is an apply, to an object in which no other policy may have built on the patch.

    An ordinary patch's apply does not count, as its undo would bring back what was taken out.
    """

    def has_entry(operation: str) -> str:
        same_manager = f'{cel.string_at("e", "manager")} == {matching.MANAGER} && !("subresource" in e)'
        return f'{_ENTRIES}.exists(e, {same_manager} && e["operation"] == {cel.text(operation)})'

    is_anothers = f"string(k).startsWith({cel.text(NOTE_PREFIX)}) && k != {cel.text(note.key(patch_name))}"
    adds = f"""string(a[k]).matches({cel.text(f'"op":"({note.MAKE}|{note.SET})"')})"""
    annotations = 'dyn(dyn(variables.old.metadata)[?"annotations"].orValue(dyn({})))'
    has_others = cel.let({"a": annotations}, f"a.exists(k, {is_anothers} && {adds})")
    is_patch = f"{matching.MANAGER}.startsWith({cel.text(MANAGER_PREFIX)})"
    is_apply = f'{matching.SUBRESOURCE} == "" && {has_entry("Apply")} && !{has_entry("Update")}'
    return f"{is_apply} && !{is_patch} && !{has_others}"


class TakeBack:
    """`owned` is always a list of what each manager has at a place in managedFields."""

    def __init__(self, emitter: Emitter, schema: Schema) -> None:
        self._emitter, self._schema = emitter, schema

    def walk(self, root: RuleNode) -> str:
        place = CelLocation("[dyn(object)]", "[]")
        return self._inside(root, place, self._emitter.bind("owned", cel.field(_ENTRIES, "fieldsV1"), place))

    def _at(self, node: RuleNode, place: CelLocation, owned: str) -> str:
        if not node.adds or isinstance(node.rule, RewriteImage):
            return '""'
        steps = self._inside(node, place, owned)
        if node.is_made:
            is_field = isinstance(node.rule, SetField) and isinstance(node.path[-1], str)
            was_made = self._emitter.was_made(self._emitter.mutation(note.SET if is_field else note.MAKE, node), place)
            ids = sorted({each.id for each in self._emitter.mutations if within(each.path, node.path)})
            forgotten = (cel.joined(cel.text(f"{FORGET}\t{each}"), *place.keys, NEWLINE) for each in ids)
            removal = cel.joined(self._emitter.change("remove", place), *forgotten)
            steps = cel.choice(f"size({place.new}) > 0 && size({owned}) == 0 && {was_made}", removal, steps)
        return self._emitter.bind_if_long(steps, place)

    def _inside(self, node: RuleNode, place: CelLocation, owned: str) -> str:
        if not node.children or self._schema.form(node.path, [] if node.is_list else {}).atomic:
            return '""'
        if node.is_list:
            return self._items(node, place, owned)
        fields = node.children.items()
        return cel.joined(
            *(self._at(child, place.field(name), cel.field(owned, f"f:{name}")) for name, child in fields)
        )

    def _items(self, node: RuleNode, place: CelLocation, owned: str) -> str:
        """Go through the list from its last item to its first, so that no removal shifts one that is still to come."""
        emitter = self._emitter
        items, owned = emitter.bind("items", items_of(place.new), place), emitter.bind("owned", owned, place)
        positions, position = emitter.bind("positions", emitter.positions(items), place), emitter.name("position")
        item = replace(place.item(position), new=f"[{items}[{position}]]", loops=(*place.loops, (position, positions)))
        identity, steps = f"dyn({identity_of(f'{items}[{position}]', node.naming)})", '""'
        if every := node.children.get(Every(("name",))):
            name = cel.joined(cel.text('k:{"name":"'), f"string({identity}[0])", cel.text('"}'))
            of_item = cel.let({"key": name}, f"{owned}.map(m, key in m, m[key])")
            steps = self._at(every, replace(item, keys=(*item.keys, '","', cel.written(identity))), of_item)
        for entry in node.entries:
            segment = entry.path[-1]
            if isinstance(segment, (Key, Value)):
                name = f"{'k' if isinstance(segment, Key) else 'v'}:{canonical(segment.new_item())}"
                own = self._at(entry, item, cel.field(owned, name)) if _PLAIN.fullmatch(name) else '""'
                steps = cel.choice(f"{identity} == {emitter.value(id_of(segment))}", own, steps)
        return f"{positions}.map(i, size({items}) - 1 - i).map({position}, {steps}).join()"
