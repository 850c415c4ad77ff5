"""Say in CEL when a rule must step aside, since the owner's write would be invalid or be disowned with it."""

from __future__ import annotations

from collections.abc import Iterator

from ..._fields.pointer import is_image
from ..._fields.schema import Schema
from ..model.edits import SetField
from . import cel, kinds
from .kinds import KindFacts
from .patterns import Pattern
from .steps import CelLocation
from .tree import RuleNode

_TEMPLATE_LABELS = ("spec", "template", "metadata", "labels")


class Obstacles:
    """`free_labels` are the keys and values that controlled targets had, and that their controllers do not select."""

    def __init__(
        self, schema: Schema, facts: KindFacts, root: RuleNode, free_labels: frozenset[tuple[str, str]]
    ) -> None:
        self._schema, self._facts, self._free_labels = schema, facts, free_labels
        self._settled = {node.path for node in root.walk() if node.is_removed or isinstance(node.rule, SetField)}
        self._adding = {node.path for node in root.walk() if node.adds}

    def at(self, node: RuleNode, place: CelLocation, is_noted: str) -> str:
        """Return the condition for a field. `is_noted` says whether the policy has acted there before."""
        found = [*self._in_union(node, place), *self._by_tag(node, place), *self._of_resources(node, place)]
        if is_image(node.path) and self._schema.is_built_in:
            # An apply has dropped this container, and left only another manager's part. An image would make it run.
            found.append(f"size({place.above[-1]}) > size({place.new})")
        return cel.any_of(*(found if node.adds else ()), *self._of_label(node, place, is_noted))

    def _is_owners(self, path: Pattern) -> bool:
        """Say whether the patch leaves the value to the owner. Otherwise the server has judged the two together."""
        return not any(path[:length] in self._settled for length in range(len(path) + 1))

    def _in_union(self, node: RuleNode, place: CelLocation) -> Iterator[str]:
        *parent, name = node.path
        known = set(self._schema.fields_at((*parent,)))
        volume = [known - {"name"}] if known >= kinds.VOLUME else []
        # A custom resource may use the same names for fields that go together.
        built_in = [members for members in kinds.UNIONS if members <= known and not self._is_custom(members)]
        unions = (members for members in (*built_in, *volume, *self._schema.unions_at((*parent,))) if name in members)
        rivals = {other for members in unions for other in members if (*parent, other) not in self._adding}
        if rivals := {other for other in rivals if self._is_owners((*parent, other))}:
            names = cel.listed(map(cel.text, sorted(rivals)))
            yield f'{place.above[-1]}.exists(m, type(m) == map && m.exists(k, k in {names} && m[k] != ""))'

    def _is_custom(self, members: frozenset[str]) -> bool:
        return len(members) < 3 and not self._schema.is_built_in

    def _by_tag(self, node: RuleNode, place: CelLocation) -> Iterator[str]:
        path = node.path
        tagged = (each for each in kinds.TAGGED if self._schema.is_built_in and each.field not in self._facts.untagged)
        for field, tag, values in tagged:
            is_field, depth = kinds.general(path[-len(field) :]) == field, len(field)
            is_other_tag = path[-1] == tag and isinstance(node.rule, SetField) and node.value not in values
            if is_field and tag in self._schema.fields_at(path[:-depth]) and self._is_owners((*path[:-depth], tag)):
                yield f"{cel.field(place.above[-depth], tag)}.exists(m, !(m in {cel.listed(map(cel.text, values))}))"
            elif is_other_tag and field[0] in self._schema.fields_at(path[:-1]):
                named = (each[len(path) - 1 :] for each in self._settled if each[: len(path) - 1] == path[:-1])
                if not any(kinds.overlaps(each, [field]) for each in named):
                    yield _exists(place.above[-1], field)

    def _of_resources(self, node: RuleNode, place: CelLocation) -> Iterator[str]:
        """A request may not exceed its limit, and must equal it for a resource that cannot be overcommitted."""
        path = node.path
        if path[-3:-1] not in (("resources", "requests"), ("resources", "limits")) or not node.rule:
            return
        side, comparison = ("limits", "<") if path[-2] == "requests" else ("requests", ">")
        if self._schema.is_built_in and self._is_owners((*path[:-2], side, path[-1])):
            comparison = "!=" if "/" in path[-1] or path[-1].startswith("hugepages-") else comparison
            theirs = cel.field(cel.field(place.above[-2], side), path[-1])
            ours = f"quantity({cel.text(str(node.value))})"
            yield f"{theirs}.exists(m, quantity(string(m)).compareTo({ours}) {comparison} 0)"

    def _of_label(self, node: RuleNode, place: CelLocation, is_noted: str) -> Iterator[str]:
        """A workload must select its own template, and a controller replaces an object that it no longer selects."""
        key, ours = node.path[-1], [node.value] if isinstance(node.rule, SetField) else []
        if node.path[:-1] == _TEMPLATE_LABELS and "selector" in self._schema.fields_at(("spec",)):
            selector = cel.field(place.above[-4], "selector")
            by_value = f"({cel.field(cel.field(selector, 'matchLabels'), key)} + {cel.field(selector, key)})"
            by_term = f"{cel.field(selector, 'matchExpressions')}.exists(m, m.exists(e, e.key == {cel.text(key)}))"
            yield f"{place.new} != {cel.literal(ours)} && (size({by_value}) > 0 || {by_term})"
        elif node.path[:-1] == ("metadata", "labels") and self._facts.is_selected:
            harmless = cel.literal([*ours, *sorted(value for name, value in self._free_labels if name == key)])
            owners = cel.field(place.above[-2], "ownerReferences")
            is_controlled = f'{owners}.exists(m, m.exists(r, "controller" in r && r["controller"]))'
            yield f"{place.new}.exists(m, !(m in {harmless})) && !({is_noted}) && {is_controlled}"


def _exists(maybe: str, path: Pattern) -> str:
    if "*" not in path:
        return f"size({cel.field(maybe, path[0])}) > 0"
    return f"{cel.field(maybe, path[0])}.exists(items, items.exists(item, {_exists('[item]', path[2:])}))"
