"""Arrange rules by place, as a policy walks the object once from its root."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from ..._errors import PatchworkError
from ..._fields.flags import Flag, FlagName
from ..._fields.schema import Schema
from ..._fields.segments import Key
from ..model import wildcards
from ..model.edits import Edit, EnsureItem, RemoveField, SetField
from .patterns import Every, Pattern, shown
from .rules import NotEnforceable

_PROBE_HANDLERS = {"exec", "grpc", "httpGet", "tcpSocket"}


@dataclass(frozen=True)
class OwnersItem(EnsureItem):
    """The policy edits this item, or puts a new one ahead of it, but never adds it."""


@dataclass
class RuleNode:
    path: Pattern
    rule: Edit | None = None
    children: dict[Any, RuleNode] = field(default_factory=dict)
    is_partial: bool = False  # a map that would be invalid with only the patch's fields in it

    @property
    def is_list(self) -> bool:
        if self.children:
            return not isinstance(next(iter(self.children)), str)
        return self.value == [] and not isinstance(self.rule, SetField)

    @property
    def value(self) -> Any:
        return self.rule.value if self.rule else None

    @property
    def is_first(self) -> bool:
        return bool(self.rule and self.rule.is_first)

    @property
    def is_removed(self) -> bool:
        return isinstance(self.rule, RemoveField)

    @property
    def is_made(self) -> bool:
        """Say whether the policy makes it where the object has none."""
        if isinstance(self.path[-1], Every) or self.is_removed:
            return False
        if self.rule or not isinstance(self.path[-1], str):
            return self.rule is not None
        return not self.is_partial and any(child.is_made for child in self.children.values())

    @property
    def adds(self) -> bool:
        """Say whether the patch asks for a value here, or further in."""
        return any(node.rule and not node.is_removed for node in self.walk())

    @property
    def entries(self) -> list[RuleNode]:
        """Return the list's items that are named outright, and stay."""
        return [child for key, child in self.children.items() if not (child.is_removed or isinstance(key, Every))]

    @property
    def naming(self) -> tuple[str, ...]:
        """Return the fields that tell the list's items apart. With none, an item's value does."""
        return next(iter(self._namings()), ())

    def _namings(self) -> set[tuple[str, ...]]:
        return {getattr(key, "names", ()) for key, child in self.children.items() if not child.is_removed}

    def part(self, has_rule: Callable[[Pattern], bool]) -> RuleNode | None:
        """Return the tree with only the rules at these paths. A list keeps its other named items, as places."""
        parts = {key: child.part(has_rule) for key, child in self.children.items()}
        rule = self.rule if self.rule and has_rule(self.path) else None
        if not (rule or any(parts.values())):
            return None
        children = {
            key: parts[key] or RuleNode(child.path)
            for key, child in self.children.items()
            if parts[key] or (isinstance(key, Key) and not child.is_removed)
        }
        return replace(self, rule=rule, children=children)

    def walk(self) -> Iterator[RuleNode]:
        yield self
        for child in self.children.values():
            yield from child.walk()


def tree_of(rules: list[Edit], schema: Schema) -> RuleNode:
    root = RuleNode(())
    # A list's items keep the order of the definition, whatever the patch removes in them.
    for rule in sorted(_spread(rules), key=lambda rule: isinstance(rule, RemoveField)):
        node = root
        for segment in rule.path:
            node = node.children.setdefault(segment, RuleNode((*node.path, segment)))
        if node.rule and not isinstance(rule, (type(node.rule), OwnersItem)):
            raise _sets_and_removes(node)
        node.rule = node.rule if isinstance(rule, OwnersItem) else rule
    for node in root.walk():
        if node.is_removed and all(isinstance(each.rule, (RemoveField, type(None))) for each in node.walk()):
            node.children.clear()
        _check(node)
        node.is_partial = _lacks_required_fields(node, schema)
    return root


def _spread(rules: list[Edit]) -> list[Edit]:
    """Give an item that is named outright what a `*` asks of every item, unless it is the patch's own."""
    added = {rule.path for rule in rules if type(rule) is EnsureItem}  # pylint: disable=unidiomatic-typecheck
    for depth in range(max((len(rule.path) for rule in rules), default=0)):
        deep = [rule for rule in rules if len(rule.path) > depth + 1]
        in_items = [*deep, *(rule for rule in rules if isinstance(rule, OwnersItem) and len(rule.path) > depth)]
        named = dict.fromkeys(rule.path[: depth + 1] for rule in in_items if isinstance(rule.path[depth], Key))
        copies = [
            replace(rule, path=(*item, *rule.path[depth + 1 :]))
            for rule in deep
            for item in named
            if isinstance(rule.path[depth], Every) and rule.path[:depth] == item[:-1]
            if item not in added or isinstance(rule, RemoveField)
        ]
        rules = [*rules, *wildcards.not_overruled(copies, rules)]
    return [rule for rule in rules if not isinstance(rule.path[-1], Every) or isinstance(rule, RemoveField)]


def _check(node: RuleNode) -> None:
    here, keys = shown(node.path), list(node.children)
    if node.children and isinstance(node.rule, (SetField, RemoveField)):
        raise _sets_and_removes(node)
    if len({isinstance(key, str) for key in keys}) > 1:
        raise PatchworkError(f"The task takes {here} for both a map and a list. Correct the pointers.")
    if not node.is_list:
        changed_keys = set(getattr(node.path[-1], "names", ())) & set(keys) if node.path else ()
        if changed_keys:
            raise NotEnforceable(f"a change of {min(changed_keys)} in {here}, as that is how it finds the item")
    elif any(key == Every() and not child.is_removed for key, child in node.children.items()):
        raise NotEnforceable(f"an edit in every item of {here}, as no field tells them apart", "Give the list whole")
    elif not isinstance(node.path[-1], str):
        raise NotEnforceable(f"{here}, which is a list directly inside a list", "Give the outer list whole")
    elif len(node._namings()) > 1:
        raise NotEnforceable(
            f"{here}, whose items the task picks in more than one way",
            "Pick them by the same fields in the definition, merge and remove",
        )
    elif len(keys) > 1 and any(isinstance(key, Every) and node.children[key].is_removed for key in keys):
        raise NotEnforceable(f"the removal of every item of {here} beside other edits of it", "Give the list whole")
    elif any(isinstance(key, FlagName) and _takes_back(node, key) for key in keys):
        raise _sets_and_removes(node)


def _takes_back(node: RuleNode, flag: FlagName) -> bool:
    """Say whether a flag that is set or removed by its name is also added with a value."""
    added = (key for key, child in node.children.items() if isinstance(key, Flag) and not child.is_removed)
    return any(key.words[0].partition("=")[0] == flag.name for key in added)


def _sets_and_removes(node: RuleNode) -> PatchworkError:
    return PatchworkError(f"The task both sets and removes {shown(node.path)} or a part of it. Keep one of the two.")


def _lacks_required_fields(node: RuleNode, schema: Schema) -> bool:
    if set(schema.fields_at(node.path)) >= _PROBE_HANDLERS:
        return not _PROBE_HANDLERS & set(node.children)
    return not set(schema.required_at(node.path)) <= set(node.children)
