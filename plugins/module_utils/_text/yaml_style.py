"""Learn how a YAML text is laid out, and write new entries in the same way."""

from __future__ import annotations

from typing import Any, NamedTuple

from .flow import Flow
from .nodes import BLOCK_SCALARS, QUOTED, Notation, TextNode, column_of, newline_of
from .scalars import can_be_block, can_be_plain, spell_yaml
from .values import has_entries, items_of


class Written(NamedTuple):
    """A value under a key or dash: the part on that line, and the whole lines below it."""

    head: str
    lines: str = ""


class Style:
    """Each habit is taken from its first example in the text. Without one, it is kubectl's."""

    def __init__(self, text: str, root: TextNode, block_scalars: bool) -> None:
        found: dict[str, Any] = {}
        for node in root.walk():
            if node.form in QUOTED and node.value:
                found.setdefault("quotes", node.form)
            for entry in node.entries if node.form is Notation.BLOCK else ():
                child = entry.node
                if child.form is Notation.BLOCK:
                    habit = "dash" if entry.key is None else "map" if isinstance(child.value, dict) else "list"
                    if habit not in found:
                        found[habit] = column_of(text, child.start) - column_of(text, entry.start)
                elif entry.key and child.entries and isinstance(child.value, list):
                    found["flow list"] = True
        self.newline = newline_of(text)
        self._block_scalars = block_scalars
        self._quotes: Notation = found.get("quotes", Notation.DOUBLE_QUOTED)
        self._map_indent: int = found.get("map") or found.get("list") or 2
        self._list_indent: int = found.get("list", 0)
        self._dash_width: int = max(found.get("dash", 2), 2)
        self._flow_lists = "flow list" in found and "list" not in found
        self.flow = Flow(text, self._spell_in_flow, self.newline, " " * self._map_indent)

    def entries(self, collection: Any, column: int) -> str:
        return "".join(self.entry(key, value, column) for key, value in items_of(collection))

    def entry(self, key: str | None, value: Any, column: int, neighbour: TextNode | None = None) -> str:
        """The whole lines of a new entry. A list item is written like its neighbour."""
        lead = " " * column + ("-" if key is None else spell_yaml(key, Notation.PLAIN, self._quotes) + ":")
        like = neighbour if key is None else None
        if has_entries(value) and (_is_flow(like) if key is None else self._is_flow_list(value)):
            head, lines = self.flow.write(value, "", False), ""
        else:
            head, lines = self.value(value, column, key is None, _chosen_quotes(like))
        if key is None and not head:
            return lead + lines[len(lead) :]
        return lead + (" " + head if head else "") + self.newline + lines

    def value(self, value: Any, column: int, in_list: bool, form: Notation, inner_column: int = 0) -> Written:
        """A value for the entry at `column`. Its lines start at `inner_column`, if that is given."""
        if has_entries(value):
            under_key = self._map_indent if isinstance(value, dict) else self._list_indent
            return Written(
                "", self.entries(value, inner_column or column + (self._dash_width if in_list else under_key))
            )
        if isinstance(value, str) and self._suits_block(value, form):
            lines = value.removesuffix("\n").split("\n")
            indent = " " * (inner_column or column + (self._dash_width if in_list else self._map_indent))
            head = (">" if form is Notation.FOLDED and len(lines) == 1 else "|") + ("" if value.endswith("\n") else "-")
            return Written(head, "".join((indent + line if line else "") + self.newline for line in lines))
        return Written(self.inline(value, form))

    def inline(self, value: Any, form: Notation) -> str:
        """A scalar or an empty collection, on one line."""
        return spell_yaml(value, form, self._quotes)

    def _suits_block(self, string: str, form: Notation) -> bool:
        is_wanted = form in BLOCK_SCALARS or ("\n" in string and form is not Notation.DOUBLE_QUOTED)
        return self._block_scalars and is_wanted and can_be_block(string)

    def _is_flow_list(self, value: Any) -> bool:
        return self._flow_lists and isinstance(value, list) and not any(map(has_entries, value))

    def _spell_in_flow(self, value: Any, like: TextNode | None) -> str:
        return spell_yaml(value, like.form if like else Notation.PLAIN, self._quotes, in_flow=True)


def _is_flow(node: TextNode | None) -> bool:
    return node is not None and node.form is Notation.FLOW and bool(node.entries)


def _chosen_quotes(node: TextNode | None) -> Notation:
    """The quotes of a string that did not need any, which shows a preference."""
    return node.form if node and node.form in QUOTED and can_be_plain(str(node.value)) else Notation.PLAIN
