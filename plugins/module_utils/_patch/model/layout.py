"""Say what a patch's merges mean for each place in its definition. There, list items go by position."""

from __future__ import annotations

from ..._fields.document import Document
from ..._fields.paths import Path
from ..._fields.pointer import EVERY, is_position, selector
from . import wildcards
from .intent import Patch
from .merges import Merge


class Layout:
    def __init__(self, patch: Patch) -> None:
        self.merged: dict[Path, tuple[str, ...]] = {}  # the places to merge, with the fields that identify an item
        self.by_position: dict[Path, set[int]] = {}  # the lists whose items a merge path picks by position
        self.for_every_item: set[Path] = set()  # the lists that a merge path goes through with `*`
        self.texts: dict[Path, Merge] = {}
        self.lists: dict[Path, Merge] = {}  # These have `list_flags` or `at`.
        for place in wildcards.container_places(patch.body):
            self.merged.update(dict.fromkeys((place[:length] for length in range(len(place))), ()))
            self.merged[place[:-1]] = ("name",)
        body = Document(patch.body)
        # Those with a `*` go first, so that a path to one item wins.
        for merge in sorted(patch.merges, key=lambda merge: not merge.pointer.has_wildcard):
            for place in merge.pointer.locate_all(body):
                self._note(merge, place)

    def _note(self, merge: Merge, place: Path) -> None:
        # A merge keeps what lies around it too, where that is part of one atomic value.
        for length, token in enumerate(merge.pointer.tokens):
            parent, is_item = place[:length], isinstance(place[length], int)
            self.merged[parent] = self.merged.get(parent) or tuple(selector(token))
            if is_item and is_position(token):
                self.by_position.setdefault(parent, set()).add(int(token))
            elif is_item and token == EVERY:
                self.for_every_item.add(parent)
        self.merged[place] = merge.by or self.merged.get(place, ())
        if merge.list_flags or merge.is_at_start:
            self.lists[place] = merge
        if merge.format:
            self.texts[place] = merge
