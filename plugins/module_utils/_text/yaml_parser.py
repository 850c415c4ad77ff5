"""Turn PyYAML's events into nodes that know their place in the text."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from .._documents import MAX_ALIASED_VALUES, MAX_DEPTH
from . import nodes
from .errors import TextError, refusal, syntax_error
from .nodes import Entry, Notation, TextNode, match_end, repeated_key, skip_filler, too_deep
from .scalars import resolve

try:
    import yaml
except ImportError:
    HAS_YAML = False
else:
    HAS_YAML = True

TAG = "tag:yaml.org,2002:"

_RESOLVED_TAGS = {TAG + name for name in ("null", "bool", "int", "float")}
_PROPERTY = re.compile(r"&[\w-]+|!\S*")
_REST_OF_LINE = re.compile(r"[^\r\n]*")
_FORBIDDEN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff\ufffe\uffff]")
BLOCK_HEADER = re.compile(r"[|>][-+0-9]*")


@lru_cache(maxsize=nodes.CACHED_TEXTS)
def parse(text: str) -> TextNode:
    """The root of a text that has no byte order mark, which PyYAML's two parsers would count differently."""
    if not HAS_YAML:
        raise TextError("cannot be read without the Python library PyYAML. Install it with pip.")
    if forbidden := _FORBIDDEN.search(text):
        raise refusal(text, forbidden.start(), "has a control character", "Remove it")
    try:
        return _Parser(text, yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))).root()
    except yaml.MarkedYAMLError as error:
        # Only the parser in Python quotes more than one character of the text, and only for a tag.
        problem = re.sub(r" '!.*", "", error.problem or "")
        line, column = (error.problem_mark.line, error.problem_mark.column) if error.problem_mark else (0, 0)
        raise syntax_error("YAML", line + 1, column + 1, problem) from None
    except (ValueError, OverflowError):
        raise TextError("has an escape that is no character. Correct the text, or replace the whole value.") from None


class _Anchor(NamedTuple):
    node: TextNode
    size: int
    height: int


@dataclass
class _Parser:
    text: str
    events: Iterator[Any]

    def __post_init__(self) -> None:
        self._anchors: dict[str, _Anchor | None] = {}
        # These count as if every alias were written out.
        self._values = self._aliased_values = self._deepest = 0

    def root(self) -> TextNode:
        next(self.events)
        end = len(self.text)
        if isinstance(next(self.events), yaml.StreamEndEvent):
            return TextNode(None, Notation.PLAIN, end, end)
        event = next(self.events)
        root = self._node(event, min(event.start_mark.index, end), 0)
        next(self.events)
        event = next(self.events)
        start = event.start_mark.index
        if isinstance(event, yaml.DocumentStartEvent):
            raise refusal(self.text, start, "holds several documents, the second", "Keep one document")
        return root

    def _node(self, event: Any, omitted_at: int, depth: int, is_key: bool = False) -> TextNode:
        """The node that starts with `event`. A value that is left out gets the place `omitted_at`."""
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, depth)
        values_before, deepest_before = self._values, self._deepest
        self._deepest = depth
        if event.anchor:
            self._anchors[event.anchor] = None
        if isinstance(event, yaml.ScalarEvent):
            node = self._scalar(event, omitted_at, is_key)
        else:
            node = self._collection(event, depth + 1)
        node.tag = event.tag
        if event.anchor and self._anchors[event.anchor] is None:
            self._anchors[event.anchor] = _Anchor(node, self._values - values_before, self._deepest - depth)
        self._deepest = max(self._deepest, deepest_before)
        return node

    def _alias(self, event: Any, depth: int) -> TextNode:
        start = event.start_mark.index
        anchor = self._anchors.get(event.anchor)
        if anchor is None:
            raise refusal(self.text, start, "has an alias with no complete anchor before it", "Put it in quotes")
        self._values += anchor.size
        self._aliased_values += anchor.size
        if self._aliased_values > MAX_ALIASED_VALUES:
            problem = f"has aliases that expand to more than {MAX_ALIASED_VALUES:,} values"
            raise refusal(self.text, start, problem, "Use fewer of them")
        self._reach(depth + anchor.height, start)
        anchor.node.has_alias = True
        return TextNode(anchor.node.value, Notation.ALIAS, start, event.end_mark.index)

    def _reach(self, depth: int, position: int) -> None:
        if depth > MAX_DEPTH:
            raise too_deep(self.text, position)
        self._deepest = max(self._deepest, depth)

    def _content_start(self, event: Any) -> int:
        start: int = event.start_mark.index
        for has_property in (event.anchor, event.tag):
            if has_property:
                start = skip_filler(self.text, match_end(_PROPERTY, self.text, start))
        return start

    def _scalar(self, event: Any, omitted_at: int, is_key: bool) -> TextNode:
        # A long string counts by its size, or a few aliases of it could fill the memory.
        self._values += 1 + len(event.value) // 64
        form = Notation(event.style or "")
        start, end = self._content_start(event), event.end_mark.index
        if form is Notation.PLAIN and not event.value:
            start = end = end if event.anchor or event.tag else omitted_at
        elif form in nodes.BLOCK_SCALARS:
            end = self._block_scalar_end(start, end, event.value)
        is_typed = event.tag in _RESOLVED_TAGS if event.tag else form is Notation.PLAIN
        return TextNode(resolve(event.value) if is_typed and not is_key else event.value, form, start, end)

    def _block_scalar_end(self, start: int, end: int, value: str) -> int:
        """The parser's end includes the blank lines that follow, whether or not they are content."""
        written = self.text[start:end]
        if "+" in self.text[start : match_end(BLOCK_HEADER, self.text, start)]:
            return start + len(written.removesuffix("\n").removesuffix("\r"))
        ends_with_spaces_line = value.rstrip("\n").rpartition("\n")[2].isspace()
        content = written.rstrip("\r\n" if ends_with_spaces_line else " \r\n")
        return match_end(_REST_OF_LINE, self.text, start + len(content))

    def _collection(self, opening: Any, depth: int) -> TextNode:
        text, start = self.text, self._content_start(opening)
        self._reach(depth, start)
        self._values += 1
        is_map = isinstance(opening, yaml.MappingStartEvent)
        # In `[a: 1]` the map has no braces.
        has_brackets = opening.flow_style and text.startswith("{" if is_map else "[", start)
        entries: list[Entry] = []
        end = start + 1 if has_brackets else start
        for event in self.events:
            if isinstance(event, yaml.CollectionEndEvent):
                break
            position = self._next_entry(end, opening.flow_style)
            if is_map:
                entries.append(self._pair(event, position, depth))
            else:
                dash_end = position if opening.flow_style else position + 1
                entries.append(Entry(position, dash_end, None, self._node(event, dash_end, depth)))
            end = entries[-1].node.end
        form = Notation.FLOW if opening.flow_style else Notation.BLOCK
        node = TextNode(None, form, start, self._next_entry(end, True) + 1 if has_brackets else end, entries)
        node.value = self._map_value(node) if is_map else [entry.node.value for entry in entries]
        return node

    def _next_entry(self, end: int, in_flow: bool) -> int:
        """Where the next entry, or the closing bracket, starts."""
        position = skip_filler(self.text, end)
        return skip_filler(self.text, position + 1) if in_flow and self.text.startswith(",", position) else position

    def _pair(self, event: Any, start: int, depth: int) -> Entry:
        key = self._node(event, start, depth, is_key=True)
        if not isinstance(key.value, str):
            fix = "If it is a template such as {{Name}}, put it in quotes"
            raise refusal(self.text, key.start, "has a key that is not a string", fix)
        colon = skip_filler(self.text, key.end)
        colon_end = colon + 1 if self.text.startswith(":", colon) else key.end
        return Entry(start, colon_end, key, self._node(next(self.events), colon_end, depth))

    def _map_value(self, node: TextNode) -> dict[str, Any]:
        value: dict[str, Any] = {}
        written = set()
        for key, child in ((entry.key, entry.node) for entry in node.entries if entry.key):
            if key.value in written:
                raise repeated_key(self.text, key.start)
            written.add(key.value)
            if key.value == nodes.MERGE_KEY and key.form is Notation.PLAIN:
                node.merged = self._merged(child)
                value.update({name: item for name, item in node.merged.items() if name not in value})
            else:
                value[key.value] = child.value
        return value

    def _merged(self, node: TextNode) -> dict[str, Any]:
        sources = node.value if isinstance(node.value, list) else [node.value]
        if not all(isinstance(source, dict) for source in sources):
            raise refusal(self.text, node.start, "has a merge key whose value is not a map", "Correct the text")
        return {name: item for source in reversed(sources) for name, item in source.items()}
