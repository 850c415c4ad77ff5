"""Edit YAML's block style, in which an entry is a run of whole lines."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

from .align import Delete, Insert, Step, align
from .nodes import BLOCK_SCALARS, Entry, Notation, TextNode, column_of, line_start, match_end, next_line
from .values import has_entries, same, same_collection_type
from .yaml_parser import BLOCK_HEADER
from .yaml_style import Style

_NEXT_COMMENT = re.compile(r"(?:[ \t]*\r?\n)*([ \t]*)#.*\n")
_FIRST_TEXT = re.compile(r"^ +(?=[^ \r\n])", re.MULTILINE)
_PROPERTIES = re.compile(r"(?:[ \t]+[&!]\S*)*")


@dataclass
class BlockEditor:
    """Edits a text that is empty or ends with a line break."""

    text: str
    style: Style

    def edit(self, root: TextNode, value: Any) -> str:
        text = self.text
        if self._has_entries_to_edit(root, value):
            return self._edit_inside(root, value, 0, len(text), "")
        if root.form is Notation.BLOCK:
            column = column_of(text, root.start)
            start, end, leftover = self._edit_entries(root, _delete_all(root))
            return text[:start] + self._root_lines(value, column) + leftover + text[end:]
        is_inline = not (root.is_omitted or root.form in BLOCK_SCALARS)
        if is_inline and value is not None and not has_entries(value):
            return text[: root.start] + self.style.inline(value, root.form) + text[root.end :]
        if root.is_omitted:
            start = root.start if text.startswith("...", root.start) else len(text)
            return text[:start] + self._root_lines(value, 0) + text[start:]
        start, end = line_start(text, root.start), next_line(text, root.end)
        marker, comment = text[start : root.start].rstrip(), self._rest_of_line(root)
        kept = (marker + comment).lstrip(" \t") if marker or comment.strip() else ""
        return text[:start] + kept + self._root_lines(value, 0) + text[end:]

    def _root_lines(self, value: Any, column: int) -> str:
        if has_entries(value):
            return self.style.entries(value, column)
        return "" if value is None else " " * column + self.style.inline(value, Notation.PLAIN) + self.style.newline

    def _has_entries_to_edit(self, node: TextNode, value: Any) -> bool:
        if node.form is Notation.BLOCK:
            return same_collection_type(node.value, value) and bool(value)
        return self.style.flow.can_edit_entries(node, value)

    def _edit_inside(self, node: TextNode, value: Any, start: int, end: int, indent: str) -> str:
        """The text from `start` to `end`, with the entries of the collection in it edited."""
        if node.form is Notation.BLOCK:
            first, last, edited = self._edit_entries(node, align(node, value))
        else:
            first, last, edited = node.start, node.end, self.style.flow.edit(node, value, indent, False)
        return self.text[start:first] + edited + self.text[last:end]

    def _edit_entries(self, node: TextNode, steps: list[Step]) -> tuple[int, int, str]:
        """Where a collection's text starts and ends, and what takes its place."""
        text, entries = self.text, node.entries
        column = column_of(text, node.start)
        shares_line = bool(text[node.start - column : node.start].strip())
        start = done = node.start if shares_line else self._head_comments_start(node, column)
        pieces = []
        neighbour, after_block_scalar = entries[0].node, False
        for step in steps:
            if isinstance(step, Insert):
                pieces.append(self.style.entry(step.key, step.value, column, neighbour))
                continue
            entry = entries[step.position]
            pieces.append(text[done : entry.start - column])
            done = entry_end(text, entry, column)
            if not isinstance(step, Delete):
                pieces.append(" " * column + self._edit_entry(entry, step.value, column, done))
                neighbour, after_block_scalar = entry.node, last_leaf(entry.node).form in BLOCK_SCALARS
            elif not after_block_scalar:
                # After a block scalar, the entry's indented comments would become part of that string.
                pieces.append(text[next_line(text, entry.node.end) : done])
        edited = "".join(pieces)
        return start, done, edited.lstrip(" ") if shares_line else edited

    def _head_comments_start(self, node: TextNode, column: int) -> int:
        """Comments directly above the first entry are about it, unless they open the text."""
        start = first_line = node.start - column
        while start and self.text.startswith(" " * column + "#", above := line_start(self.text, start - 1)):
            start = above
        return start or first_line

    def _edit_entry(self, entry: Entry, value: Any, column: int, end: int) -> str:
        if same(entry.node.value, value):
            return self.text[entry.start : end]
        if self._has_entries_to_edit(entry.node, value):
            return self._edit_inside(entry.node, value, entry.start, end, " " * column)
        return self._replace_value(entry, value, column, end)

    def _replace_value(self, entry: Entry, value: Any, column: int, end: int) -> str:
        node, in_list = entry.node, entry.key is None
        lead, rest_of_line, comments = self._around_value(entry, end)
        if has_entries(value):
            inner_column = column + len(lead) if lead.rstrip(" ") == "-" and not node.is_omitted else 0
        else:
            inner_column = self._text_column(node)
        head, lines = self.style.value(value, column, in_list, node.form, inner_column)
        if head:
            return lead + head + rest_of_line + lines + comments
        lead = lead.rstrip()
        if lead == "-" and not (rest_of_line + comments).strip():
            return lead + lines[column + 1 :]
        return lead + rest_of_line + comments + lines

    def _around_value(self, entry: Entry, end: int) -> tuple[str, str, str]:
        """What stays when a value goes: the text before it, the rest of that line, and the comment lines below."""
        text, node = self.text, entry.node
        if node.form is not Notation.BLOCK:
            lead = text[entry.start : node.start] + (" " if node.is_omitted else "")
            return lead, self._rest_of_line(node), text[next_line(text, node.end) : end]
        first, last, leftover = self._edit_entries(node, _delete_all(node))
        lead_end = min(match_end(_PROPERTIES, text, entry.indicator_end), node.start)
        below = next_line(text, lead_end)
        if below > node.start:
            comments = " " * column_of(text, node.start) + leftover if leftover.startswith("#") else leftover
            return text[entry.start : node.start], self.style.newline, comments + text[last:end]
        return text[entry.start : lead_end] + " ", text[lead_end:below], text[below:first] + leftover + text[last:end]

    def _rest_of_line(self, node: TextNode) -> str:
        """What follows a value, or a block scalar's header, with the line break."""
        start = match_end(BLOCK_HEADER, self.text, node.start) if node.form in BLOCK_SCALARS else node.end
        return self.text[start : next_line(self.text, start)]

    def _text_column(self, node: TextNode) -> int:
        first_text = _FIRST_TEXT.search(self.text, node.start, node.end) if node.form in BLOCK_SCALARS else None
        return len(first_text[0]) if first_text else 0


def entry_end(text: str, entry: Entry, column: int) -> int:
    """Return the end of the entry's last line, or of the comments below it that are indented further."""
    end = next_line(text, entry.node.end)
    while (comment := _NEXT_COMMENT.match(text, end)) and len(comment[1]) > column:
        end = comment.end()
    return end


def last_leaf(node: TextNode) -> TextNode:
    while node.form is Notation.BLOCK:
        node = node.entries[-1].node
    return node


def _delete_all(node: TextNode) -> list[Step]:
    return [Delete(position) for position in range(len(node.entries))]
