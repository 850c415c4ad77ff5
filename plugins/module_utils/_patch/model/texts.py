"""Open the strings that a patch's merges give a format."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ..._errors import PatchworkError
from ..._fields.blocks import Block
from ..._fields.document import Document
from ..._fields.expressions import matching
from ..._fields.flags import FlagName
from ..._fields.items import Items
from ..._fields.paths import Path, texts_on
from ..._fields.rendering import render
from ..._fields.sections import TOP, Outline, outline_of
from ..._fields.text import COMMAS, LINES, Text
from ..._fields.values import ABSENT
from ..._text import braces
from .edits import Edit, EnsureItem, SetField
from .merges import Merge

_SHAPES: dict[type, str] = {dict: "a map", list: "a list"}


def located(merges: Iterable[Merge], values: Document) -> dict[Path, Text]:
    """Return the object's strings that have a format and its flags that are lists, with list items by position."""
    texts: dict[Path, Text] = {}
    for merge in sorted(merges, key=lambda merge: len(merge.pointer.tokens)):
        for place in merge.pointer.locate_all(values, texts) if merge.opens_texts else ():
            texts.update({place: Text(merge.format)} if merge.format else {})
            for name in merge.list_flags:
                repeats = range(len(FlagName(name).starts(values.items_at(place))))
                texts.update({(*place, FlagName(name, nth)): Text(COMMAS) for nth in repeats})
    return texts


def opened(string: Path, text: Text, wanted: Any, base: Document) -> Path:
    """Return the path into a string, whose content must take entries such as those `wanted`."""
    if not isinstance(base.get(string), str) and base.get(string) is not ABSENT:
        raise PatchworkError(f"{render(string)} is not a string in the object. Leave format out of its merge.")
    path = (*string, text)
    base.check_texts(path)
    content = base.get(path)
    if text.format != LINES and content is not ABSENT and type(content) is not type(wanted):
        raise PatchworkError(
            f"{render(string)} holds {_SHAPES.get(type(content), 'a single value')}, and the definition gives "
            f"{_SHAPES[type(wanted)]}. Give the same, or use format: lines for a file that is not {text.format}."
        )
    return path


def block_edit(text: str, merge: Merge, path: Path, atomic: Path, base: Document) -> Edit:
    items, lines = base.items_at(path), Text(LINES).read(text)
    outline = outline_of(tuple(items.values))
    opener = _opener(merge.within, outline, items, path) if merge.within else TOP
    within = outline.sections_to(opener) if merge.within else None
    expression = merge.after or merge.replaces
    found = [line for line in matching(expression, items.values) if line in outline.body(opener)] if expression else []
    if merge.is_at_start and not merge.within:
        block = Block(tuple(lines)).at(Items([*lines, *items.values]), 0)
        return EnsureItem((*path, block), lines, atomic, is_first=True)
    if merge.replaces:
        previous = items.values[found[0] - 1] if found and found[0] else None
        block = Block(tuple(lines), previous, merge.replaces, within=within).counted(items)
        is_in_place = len(block.matches(items)) == block.copies
    else:
        anchor = items.values[opener] if merge.is_at_start else items.values[found[0]] if found else None
        block, is_in_place = Block(tuple(lines), anchor, within=within).counted(items), False
    if expression and len(found) != 1 and not is_in_place:
        raise _not_one_line(path, expression, found)
    return (SetField if merge.replaces else EnsureItem)((*path, block.in_its_section(items)), lines, atomic)


def _opener(expression: str, outline: Outline, items: Items, path: Path) -> int:
    """Return the one line that `within` picks."""
    matches = matching(expression, items.values)
    found = list(filter(outline.opens_section, matches))
    if matches and not found:
        raise PatchworkError(
            f"Line {matches[0] + 1} of {render(path)} matches '{expression}', but opens no block or section. In "
            "within, pick a line that ends with { or is a [section]."
        )
    if len(found) != 1:
        raise _not_one_line(path, expression, found)
    return found[0]


def block_at(place: Path, items: Items) -> Block | None:
    """Return the line at this place, with all of the block in braces that it opens. A blank line is no block."""
    if place[-2:-1] != (Text(LINES),) or not isinstance(start := place[-1], int) or not items.values[start].strip():
        return None
    return Block(tuple(items.values[braces.block_at(items.values, start)])).at(items, start).with_neighbours(items)


def check_braces(edits: Iterable[Edit], before: Document, after: Document) -> None:
    for path in {path for edit in edits for path in texts_on(edit.path) if path[-1] == Text(LINES)}:
        if braces.are_balanced(before.items_at(path).values) and not braces.are_balanced(after.items_at(path).values):
            raise PatchworkError(
                f"The patch would unbalance the braces of {render(path)}. Give lines that close each block that they "
                "open. To replace or remove a block, pick the line that opens it."
            )


def _not_one_line(path: Path, expression: str, found: list[int]) -> PatchworkError:
    if not found:
        return PatchworkError(
            f"No line of {render(path)} matches '{expression}'. Check the expression against the text."
        )
    numbers = ", ".join(str(position + 1) for position in found[:5]) + (" and more" if found[5:] else "")
    return PatchworkError(
        f"Lines {numbers} of {render(path)} match '{expression}'. Write an expression that matches only one of them."
    )
