"""Compile a tree of rules into the CEL that walks an object. `steps` says what the walk gives."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ..._fields.schema import Schema
from ..model.edits import RewriteImage, SetField
from ..model.intent import Patch
from . import cel, images, note
from .emitter import Emitter
from .kinds import KindFacts
from .lists import ListCompiler
from .obstacles import Obstacles
from .steps import KEEP, NO_LINE, NOTHING, RENEW, CelLocation
from .tree import RuleNode


class Compiler(Emitter):
    def __init__(
        self, patch: Patch, schema: Schema, minor_release: int, facts: KindFacts, obstacles: Obstacles
    ) -> None:
        super().__init__(schema, minor_release)
        self._patch, self._facts, self._obstacles = patch, facts, obstacles

    def walk(self, root: RuleNode) -> str:
        return self.fields(root, CelLocation("[dyn(object)]", "[variables.old]"))

    def fields(self, node: RuleNode, place: CelLocation) -> str:
        return cel.joined(*(self._field(child, place) for child in node.children.values()))

    def _field(self, node: RuleNode, parent: CelLocation) -> str:
        place = parent.field(node.path[-1])
        if isinstance(node.rule, RewriteImage):
            return self.bind_if_long(self._rewrite_image(node, place, parent.new), place)
        if node.is_removed:
            steps = self._remove(node, place, parent)
        elif isinstance(node.rule, SetField):
            steps = self.set(node, place)
        else:
            if not node.is_list:
                place = replace(place, new=self.bind("new", place.new, place), old=self.bind("old", place.old, place))
            steps = self._container(node, place)
        steps = cel.joined(steps, self._drop_derived(node, parent))
        return self.bind_if_long(self._unless_in_the_way(node, place, steps), place)

    def _rewrite_image(self, node: RuleNode, place: CelLocation, container: str) -> str:
        """Rewrite the owner's image, which is the note's where the request only carries the last result."""
        mutation, image = self.mutation(note.IMAGE, node), self.bind("image", images.text_of(place.new), place)
        line = self.bind("line", self.noted_value(mutation, place), place)
        is_last_result = f"{line}.endsWith({images.ending(image, container)})"
        original = self.bind(
            "original", cel.choice(is_last_result, f"{line}.split({cel.text(chr(34))})[1]", image), place
        )
        result = self.bind("result", images.rewritten(original, self._patch.images, self._patch.name), place)
        noted = self.note(
            mutation, place, cel.choice(f"{result} == {image}", KEEP, RENEW), images.entry(original, result, container)
        )
        # Another patch may have set the image after this one did, and a write that changes nothing must store nothing.
        is_left_alone = f'{line} != "" && {original} == {image} && {place.new} == {place.old}'
        untouched = cel.choice(is_left_alone, self.note(mutation, place, KEEP, NO_LINE))
        return cel.joined(
            cel.choice(f"{result} != {original}", noted, untouched),
            cel.choice(f"{result} != {image}", self.change_to_text(place, result)),
        )

    def _unless_in_the_way(self, node: RuleNode, place: CelLocation, steps: str) -> str:
        """Step aside for an obstacle, and take back what the policy had added there, which has no owner to do so."""
        op = note.REMOVE if node.is_removed else note.SET if isinstance(node.rule, SetField) else note.MAKE
        mutation = self.mutation(op, node)
        obstacle = self._obstacles.at(node, place, self.is_noted(mutation, place))
        if obstacle == "false":
            return steps
        is_left_over = f"size({place.new}) > 0 && {place.new} == {place.old} && {self.was_made(mutation, place)}"
        aside = cel.joined(self._skip(node, place), cel.choice(is_left_over, self.change("remove", place)))
        return cel.choice(self.bind("obstacle", obstacle, place), aside, steps)

    def _skip(self, node: RuleNode, place: CelLocation) -> str:
        return self.note(self.mutation(note.SKIP, node), place, RENEW, NOTHING)

    def _drop_derived(self, node: RuleNode, parent: CelLocation) -> str:
        """Drop what admission has derived from the owner's value, so that its second round derives the patch's."""
        derived = [parent.field(path[-1]) for path in self._facts.derived_again.get(node.path, ())]
        drops = (cel.choice(f"oldObject == null && size({it.new}) > 0", self.change("remove", it)) for it in derived)
        return cel.joined(*drops)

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
            is_needed = node.is_partial and _has_additions(node)
            return cel.choice(exists, inside, self._skip(node, place)) if is_needed else inside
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
