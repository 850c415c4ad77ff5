"""Compile the rules for one list: its removals first, then every item of a `*`, then each named item in turn."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ..._fields import flags
from ..._fields.flags import Flag, FlagName
from ..._fields.segments import Key, Value
from ..model.edits import SetField
from . import cel, note, words
from .emitter import Emitter
from .patterns import Every
from .steps import IN_NEW_ITEM, KEEP, KEEP_IF_PATCH_CHANGED, NO_LINE, NOTHING, RENEW, CelLocation
from .tree import RuleNode

CompileFields = Callable[[RuleNode, CelLocation], str]
# Where an item goes that is not added: past any position.
_NOWHERE = "1000000"


class ListCompiler:
    """Positions are those in the request's list, until `_index` allows for the steps before."""

    def __init__(self, emitter: Emitter, node: RuleNode, place: CelLocation, fields: CompileFields) -> None:
        self._fields = fields
        self._emitter, self._node, self._place = emitter, node, place
        self._entries = node.entries
        self._index_of = "lastIndexOf" if node.path[-1] == "env" else "indexOf"  # The last variable of a name wins.
        self._removals = [child for child in node.children.values() if child.is_removed]
        self._replaced = [entry for entry in self._entries if isinstance(entry.path[-1], FlagName)]
        self._takes_out = bool(self._removals or self._replaced)
        self._items = self._bind("items", items_of(place.new))
        self._positions = self._bind("positions", emitter.positions(self._items))
        # For each removal, its positions.
        self._removed = [self._bind("removed", self._matches(removal.path[-1])) for removal in self._removals]
        is_removed = cel.any_of(*(f"i in {positions}" for positions in self._removed))
        if len(self._removals) < len(node.children):
            # What each item goes by, or null if it is removed.
            identity = cel.choice(is_removed, "dyn(null)", f"dyn({identity_of(f'{self._items}[i]', node.naming)})")
            self._ids = self._bind("ids", f"{self._positions}.map(i, {identity})")
            self._old_items = self._old_ids = self._bind("oldItems", items_of(place.old))
            if node.naming:
                self._old_ids = self._bind("oldIds", f"{self._old_items}.map(m, dyn({identity_of('m', node.naming)}))")
        # For each entry: its positions, and the position that it is put ahead of.
        self._found = [self._bind("found", self._find(entry)) for entry in self._entries]
        self._insert_at = [self._insertion_point(*pair) for pair in enumerate(self._entries)]
        if self._takes_out:
            replaced = (f"i in {self._found_of(entry)} && !{self._holds(entry)}" for entry in self._replaced)
            self._gone = self._bind("gone", f"{self._positions}.filter(i, {cel.any_of(is_removed, *replaced)})")

    def steps(self) -> str:
        if not self._node.children:
            return '""'
        every = [child for key, child in self._node.children.items() if isinstance(key, Every) and not child.is_removed]
        steps = [
            *(self._note_removal(number, removal) for number, removal in enumerate(self._removals)),
            self._remove_gone(),
            *map(self._every_item, every),
            *(self._entry(number, entry) for number, entry in enumerate(self._entries)),
        ]
        return cel.joined(*(self._emitter.bind_if_long(each, self._place) for each in steps))

    def _bind(self, word: str, expression: str) -> str:
        return self._emitter.bind(word, expression, self._place)

    def _found_of(self, entry: RuleNode) -> str:
        return self._found[self._entries.index(entry)]

    def _matches(self, segment: Any) -> str:
        """Return the positions that a removal takes."""
        if isinstance(segment, Every):
            return self._positions
        if isinstance(segment, (Flag, FlagName)):
            return words.all_entries(segment, self._items, self._positions)
        identity = identity_of(f"{self._items}[i]", segment.names if isinstance(segment, Key) else ())
        return f"{self._positions}.filter(i, {identity} == {self._id_of(segment)})"

    def _find(self, entry: RuleNode) -> str:
        """Return the positions of the item that an entry names: none, one, or two for a flag and value."""
        segment = entry.path[-1]
        if isinstance(segment, (Flag, FlagName)):
            return words.entry_of(segment, _words_of(entry), self._ids, self._positions)
        return f"[{self._ids}.{self._index_of}({self._id_of(segment)})].filter(i, i >= 0)"

    def _id_of(self, segment: Key | Value) -> str:
        return self._emitter.value(id_of(segment))

    def _holds(self, flag: RuleNode) -> str:
        joint = " " if flags.is_switch(_words_of(flag)) else "="
        found = f'{self._found_of(flag)}.map(j, string({self._items}[j])).join("{joint}")'
        return f"({found} == {cel.text('='.join(_words_of(flag)))})"

    def _insertion_point(self, number: int, entry: RuleNode) -> str:
        if not entry.is_made:
            return _NOWHERE
        found, if_found = self._found_of(entry), _NOWHERE
        if entry in self._replaced:
            # One further on, so that a new entry at the same position goes ahead of it.
            if_found = cel.choice(self._holds(entry), _NOWHERE, f"{found}[0] + 1")
        best = f"({' + '.join(self._candidates(number, entry))})[0]"
        return self._bind("spot", cel.choice(f"size({found}) > 0", if_found, best))

    def _candidates(self, number: int, entry: RuleNode) -> list[str]:
        """Return lists of positions for a new item, the best first.

        It goes back ahead of what followed it, so that two policies give one order whichever runs first. Else it goes
        ahead of the next item in the definition that the list has, or last.
        """
        segment, later, last = entry.path[-1], self._entries[number + 1 :], f"size({self._items})"
        was = self._stored_position(entry)
        if entry.is_first:
            # Only what stood ahead of it stays there, which is another policy's first item.
            was_ahead = cel.let({"at": f"{self._old_ids}.indexOf({self._ids}[i])"}, f"at >= 0 && at < {was}")
            return [f"{self._positions}.filter(i, {self._emitter.is_probe} || !{was_ahead})", f"[{last}]"]
        if isinstance(segment, (Flag, FlagName)):
            follows = words.follows(self._ids, self._old_ids)
            later = [
                each for each in later if isinstance(each.path[-1], Flag) and not flags.is_flag(_words_of(each)[0])
            ]
            if not later:
                follows += f" && i < {words.end_of_flags(self._items)}"
            if isinstance(segment, Flag):  # It stays behind the owner's flags of its name, as the last one wins.
                follows += f" && {words.last_named(segment.words[0], self._items)} < i"
            has_flags = any(flags.is_flag(word) for each in self._entries for word in _words_of(each))
            last = cel.choice(
                "true" if has_flags else words.has_flags(self._items), words.end_of_flags(self._items), last
            )
        else:
            follows = f"{self._old_ids}.indexOf({self._ids}[i]) > was"
            later = [] if isinstance(entry.rule, SetField) else later
        as_stored = cel.let({"was": was}, f"{self._positions}.filter(i, was >= 0 && {follows})")
        ahead = [f"{cel.listed(map(self._found_of, later))}.map(f, size(f) > 0, f[0])"] if later else []
        return [as_stored, *ahead, f"[{last}]"]

    def _stored_position(self, entry: RuleNode) -> str:
        """Return where the stored list has the entry, or -1."""
        if not isinstance(segment := entry.path[-1], (Flag, FlagName)):
            return f"{self._old_ids}.indexOf({self._id_of(segment)})"
        stored = words.entry_of(segment, _words_of(entry), self._old_ids, self._emitter.positions(self._old_ids))
        return self._bind("was", f"({stored} + [-1])[0]")

    def _index(self, position: str, entries_before: int) -> str:
        index = position
        if self._takes_out:
            index += f" - size({self._gone}.filter(j, j < {position}))"
        added = [
            place
            for place, entry in zip(self._insert_at, self._entries[:entries_before])
            for _item in range(len(_words_of(entry)) or 1)
            if entry.is_made
        ]
        return f"{index} + size({cel.listed(added)}.filter(j, j <= {position}))" if added else index

    def _note_removal(self, number: int, removal: RuleNode) -> str:
        """Note each item with its position and its neighbours, not counting those that the patch added."""
        emitter, segment, removed = self._emitter, removal.path[-1], self._removed[number]
        is_ours = cel.any_of(*(self._is_added(entry) for entry in self._entries if entry.is_made))
        identity = identity_of(f"{self._items}[j]", segment.names if isinstance(segment, Key) else ())
        stays = " && ".join(f"!(j in {positions})" for positions in self._removed)
        later = f"{self._positions}.filter(j, j > i && size(others) > 0 && {stays} && !{is_ours})"
        nearest = cel.let(
            {"later": later}, "others.filter(j, j == others[size(others) - 1]) + later.filter(j, j == later[0])"
        )
        neighbours = "[]" if isinstance(segment, Every) else f"({nearest}).map(j, {identity})"
        mutation = emitter.mutation(note.REMOVE, removal)
        # In an atomic list the owner may come to ask for the patch's own item, which then keeps its place.
        own = f".map(j, j == i - 1 && {is_ours}, dyn({identity}))"
        behind_own = f" + {self._positions}{own}" if mutation.is_entry and is_ours != "false" else ""
        row = cel.let(
            {"others": f"{self._positions}.filter(j, j < i && !{is_ours})"},
            f"[dyn(size(others)), dyn({neighbours}), dyn({self._items}[i])]{behind_own}",
        )
        rows = emitter.written(f"{removed}.map(i, {row})", removal.path, self._place)
        noted = emitter.note(mutation, self._place, RENEW, rows)
        return cel.choice(f"size({removed}) > 0", noted, emitter.still_removed(mutation, self._place))

    def _is_added(self, entry: RuleNode) -> str:
        """Say whether item `j` is there only because of this entry."""
        if entry in self._replaced:
            mutation = self._emitter.mutation(note.SET, entry, _words_of(entry))
            is_ours = f"{self._holds(entry)} && {self._emitter.was_absent(mutation, self._place)}"
        else:
            is_ours = self._emitter.is_noted(self._emitter.mutation(note.MAKE, entry), self._place)
        if isinstance(entry.path[-1], Key):
            is_ours += f" && [{self._items}[j]] == {self._stored_item(self._id_of(entry.path[-1]))}"
        return f"(j in {self._found_of(entry)} && {is_ours})"

    def _remove_gone(self) -> str:
        if not self._takes_out:
            return '""'
        last_first = f"{self._positions}.map(i, size({self._items}) - 1 - i)"
        return f"{last_first}.map(i, i in {self._gone}, {self._emitter.change('remove', self._place.item('i'))}).join()"

    def _every_item(self, node: RuleNode) -> str:
        position = self._emitter.name("position")
        identity = f"{self._ids}[{position}]"
        place = self._place.item(self._index(position, 0))
        place = replace(place, loops=(*place.loops, (position, self._positions)))
        place = replace(
            place,
            new=f"[{self._items}[{position}]]",
            old=self._emitter.bind("old", self._stored_item(identity), place),
            keys=(*place.keys, '","', self._emitter.bind("keys", cel.written(f"dyn({identity})"), place)),
        )
        is_named = cel.any_of(*(f"{position} in {found}" for found in self._found))
        is_first = f"{identity} != null && {self._ids}.{self._index_of}({identity}) == {position} && !({is_named})"
        inside = self._emitter.if_new_container(node, place, lambda: self._fields(node, place))
        return f"{self._positions}.map({position}, {is_first}, {inside}).join()"

    def _stored_item(self, identity: str) -> str:
        return f"[{self._old_ids}.{self._index_of}({identity})].map(i, i >= 0, {self._old_items}[i])"

    def _entry(self, number: int, entry: RuleNode) -> str:
        if not (entry.rule or entry.children):
            return '""'  # It is only a place that other items go ahead of.
        found = self._found_of(entry)
        is_found = f"size({found}) > 0"
        position = cel.choice(is_found, f"{found}[0]", self._insert_at[number])
        index = self._index(position, number)
        place = self._place.item(self._bind("index", index) if entry.is_made and entry.children else index)
        if isinstance(entry.path[-1], (Flag, FlagName)):
            body = self._flag(entry, place, is_found)
        else:
            body = self._emitter.if_new_container(entry, place, lambda: self._item(entry, place, is_found))
        return body if entry.is_made else cel.choice(is_found, body)

    def _flag(self, entry: RuleNode, place: CelLocation, is_found: str) -> str:
        emitter, entry_words = self._emitter, _words_of(entry)
        added = cel.joined(*(emitter.change("add", place, word) for word in reversed(entry_words)))
        if entry not in self._replaced:
            return self._ensured(entry, place, is_found, KEEP, added)
        holds, found = self._holds(entry), cel.written(f"{self._found_of(entry)}.map(i, {self._items}[i])")
        if_unchanged = cel.choice(f"{self._items} == {self._old_items}", KEEP_IF_PATCH_CHANGED, RENEW)
        mutation = emitter.mutation(note.SET, entry, entry_words)
        noted = emitter.note_value(mutation, place, cel.choice(holds, KEEP, if_unchanged), found)
        return cel.joined(noted, cel.choice(holds, '""', added))

    def _item(self, entry: RuleNode, place: CelLocation, is_found: str) -> str:
        emitter, segment = self._emitter, entry.path[-1]
        new = self._bind("new", f"{self._found_of(entry)}.map(i, {self._items}[i])")
        old = self._bind("old", self._stored_item(self._id_of(segment)))
        inner, made = replace(place, new=new, old=old), '""'
        if entry.is_made:
            inner = replace(inner, is_in_new_item=f"(size({new}) == 0)")
            # An item that someone has changed is no longer the patch's alone.
            if_noted = cel.choice(f"{new} == {old}", KEEP, RENEW)
            made = self._ensured(entry, place, is_found, if_noted, emitter.change("add", place, segment.new_item()))
        is_one_value = isinstance(entry.rule, SetField)
        inside = emitter.set(entry, inner, "replace") if is_one_value else self._fields(entry, inner)
        return cel.joined(made, inside)

    def _ensured(self, entry: RuleNode, place: CelLocation, is_found: str, if_noted: str, addition: str) -> str:
        emitter, mutation = self._emitter, self._emitter.mutation(note.MAKE, entry)
        noted = emitter.note(mutation, place, RENEW, cel.choice(place.is_in_new_item, IN_NEW_ITEM, NOTHING))
        return cel.choice(is_found, emitter.note(mutation, place, if_noted, NO_LINE), cel.joined(noted, addition))


def items_of(maybe: str) -> str:
    return f"{maybe}.exists(m, type(m) == list) ? {maybe}[0].map(item, item) : []"


def id_of(segment: Key | Value) -> Any:
    """Return the `identity_of` of the item that a segment picks."""
    if isinstance(segment, Key):
        return ["" if value is None else value for _name, value in segment.fields]
    return segment.new_item()


def identity_of(item: str, names: tuple[str, ...]) -> str:
    """Return what an item goes by. A missing key is like an empty one, as it is to the server."""
    if not names:
        return item
    return f'{cel.listed(map(cel.text, names))}.map(k, type({item}) == map && k in {item} ? {item}[k] : dyn(""))'


def _words_of(entry: RuleNode) -> list[str]:
    """Return a flag's words, or none for an item that is no flag."""
    segment = entry.path[-1]
    if isinstance(segment, FlagName):
        return list(entry.value)
    return list(segment.words) if isinstance(segment, Flag) else []
