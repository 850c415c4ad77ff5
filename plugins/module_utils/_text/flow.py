"""Write and edit collections in brackets: all of JSON, and YAML's flow style."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any, Callable, NamedTuple

from .align import Delete, Insert, Keep, align
from .nodes import Entry, Notation, TextNode, skip_filler
from .values import has_entries, items_of, same, same_collection_type

_AFTER_COMMA = re.compile(r"([ \t]*#[^\r\n]*)?((?:\s*#[^\r\n]*)*)(\s*)")


class _Gap(NamedTuple):
    """The text between two entries, or between an entry and a bracket, in its order."""

    comma: str
    trailing_comment: str
    comment_lines: str
    space: str


class _Output:
    """Joins the pieces of a collection so that none lands inside a comment."""

    def __init__(self, line_break: str) -> None:
        self.pieces: list[str] = []
        self.in_comment = False
        self._line_break = line_break

    def comment(self, comment: str) -> None:
        if comment:
            self.pieces.append(comment)
            self.in_comment = True

    def content(self, space: str, content: str) -> None:
        self.pieces += [self._line_break if self.in_comment and "\n" not in space else space, content]
        self.in_comment = False


@dataclass
class Flow:
    """The `indent` of each method is that of the line on which the value starts."""

    text: str
    # Spells a scalar or a key, in the form of the node given where that is possible.
    spell: Callable[[Any, TextNode | None], str]
    newline: str
    indent_step: str
    colon: str = ": "
    space_after_comma: str = " "

    def write(self, value: Any, indent: str, multiline: bool, like: TextNode | None = None) -> str:
        if not isinstance(value, (dict, list)):
            return self.spell(value, like)
        opening, closing = "{}" if isinstance(value, dict) else "[]"
        inner = indent + self.indent_step
        entries = [self._write_entry(key, item, inner, multiline) for key, item in items_of(value)]
        if multiline and entries:
            lines = ",".join(self.newline + inner + entry for entry in entries)
            return opening + lines + self.newline + indent + closing
        return opening + ("," + self.space_after_comma).join(entries) + closing

    def _write_entry(
        self, key: str | None, value: Any, indent: str, multiline: bool, like: TextNode | None = None
    ) -> str:
        if key is None:
            return self.write(value, indent, multiline, like)
        return self.spell(key, None) + self.colon + self.write(value, indent, multiline)

    def edit(self, node: TextNode, value: Any, indent: str, multiline: bool) -> str:
        """The text that takes the node's place. `multiline` is the layout for a collection that has none yet."""
        if same(node.value, value):
            return self.text[node.start : node.end]
        if self.can_edit_entries(node, value):
            return self._edit_entries(node, value, indent)
        return self.write(value, indent, multiline, node)

    def can_edit_entries(self, node: TextNode, value: Any) -> bool:
        if node.form is not Notation.FLOW or not same_collection_type(node.value, value):
            return False
        is_bare_pair = bool(node.entries) and node.entries[0].start == node.start
        return not is_bare_pair and (bool(node.entries) or "#" in self.text[node.start : node.end])

    def _edit_entries(self, node: TextNode, value: Any, indent: str) -> str:
        entries, gaps = node.entries, self._gaps(node)
        steps = align(node, value)
        remaining = sum(not isinstance(step, Delete) for step in steps)
        usual_comma = gaps[1].comma if len(entries) > 1 and "#" not in gaps[1].comma else ","
        usual_space = self._usual_space(gaps)
        output = _Output(self.newline + indent + self.indent_step)
        output.content("", self.text[node.start])
        output.comment(gaps[0].trailing_comment)
        neighbour = entries[0].node if entries else None
        follows_bracket, line_indent = not gaps[0].comment_lines, indent
        for step in steps:
            space, after = usual_space, _Gap("", "", "", "")
            if not isinstance(step, Insert):
                before, after = gaps[step.position : step.position + 2]
                output.comment(before.comment_lines)
                follows_bracket = follows_bracket and not before.comment_lines
                if step.position or before.comment_lines:
                    space = before.space
            if isinstance(step, Delete):
                continue
            if follows_bracket:
                space = gaps[0].space
            multiline = "\n" in space
            if multiline:
                line_indent = space.rpartition("\n")[2]
            if isinstance(step, Keep):
                neighbour = entries[step.position].node
                written = self._edit_entry(entries[step.position], step.value, line_indent, multiline)
            else:
                expand = multiline and not self._is_one_line_collection(neighbour, step.key)
                written = self._write_entry(step.key, step.value, line_indent, expand, neighbour)
            follows_bracket, remaining = False, remaining - 1
            needs_comma = remaining or gaps[-1].comma
            output.content(space, written + ((after.comma or usual_comma) if needs_comma else _comments(after.comma)))
            output.comment(after.trailing_comment)
        output.comment(gaps[-1].comment_lines)
        output.content(gaps[-1].space if value or output.in_comment else "", self.text[node.end - 1])
        return "".join(output.pieces)

    def _edit_entry(self, entry: Entry, value: Any, indent: str, multiline: bool) -> str:
        node = entry.node
        head = self.text[entry.start : node.start]
        if node.is_omitted and not same(node.value, value):
            lacks_colon = entry.key is not None and entry.key.end == entry.indicator_end
            head += ": " if lacks_colon else " "
        return head + self.edit(node, value, indent, multiline)

    def _is_one_line_collection(self, neighbour: TextNode | None, key: str | None) -> bool:
        """A list that has one item to a line gets new items in that layout."""
        if key is not None or neighbour is None or not has_entries(neighbour.value):
            return False
        return self.text.find("\n", neighbour.start, neighbour.end) < 0

    def _usual_space(self, gaps: list[_Gap]) -> str:
        if len(gaps) > 2:
            return _last_line(gaps[-2].space)
        return _last_line(gaps[0].space) if "\n" in gaps[0].space else self.space_after_comma

    def _gaps(self, node: TextNode) -> list[_Gap]:
        """The gap before each entry, and the one before the closing bracket."""
        starts = [node.start + 1, *(entry.node.end for entry in node.entries)]
        gaps = []
        for start in starts:
            token = skip_filler(self.text, start)
            comma_end = token + 1 if self.text[token] == "," else start
            rest = _AFTER_COMMA.match(self.text, comma_end)
            gaps.append(_Gap(self.text[start:comma_end], *(rest.groups("") if rest else ())))
        return gaps


def _comments(comma: str) -> str:
    """What must stay of the text up to a comma, when the comma goes."""
    return comma[:-1] if "#" in comma else ""


def _last_line(space: str) -> str:
    """White space without its blank lines."""
    return space[space.rfind("\n", 0, max(space.rfind("\n"), 0)) + 1 :].lstrip(" \t") if "\n" in space else space
