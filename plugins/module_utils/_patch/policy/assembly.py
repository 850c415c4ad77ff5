"""Assemble a patch's policies from its rules.

Each part of the rules has its own condition. Metadata can be written through a subresource, which drops all else, and
create-only fields cannot change in an object that was made without them.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from ..._fields.paths import within
from ..._fields.pointer import is_container_list
from ..._fields.schema import Schema
from ..._fields.values import ABSENT, Object, canonical
from ..model.edits import Digest, Edit, EnsureItem
from ..model.intent import Patch
from ..model.terms import Stamp
from . import cel, kinds, matching, note, note_writer, patterns, steps, take_back
from .compiler import Compiler
from .conditions import WAS_INACTIVE, ConditionCompiler, path_of
from .findings import ItemFacts
from .kinds import KindFacts
from .matching import Reach
from .note import Header
from .obstacles import Obstacles
from .patterns import Every, Pattern
from .policy import Policy, Source
from .rules import NotEnforceable
from .scope import Scope
from .tree import OwnersItem, RuleNode, tree_of

_EXPRESSION_LIMIT = 100_000


@dataclass(frozen=True)
class Kind:
    """This is the kind of a policy's targets, as one cluster serves it."""

    api_version: str
    name: str
    is_namespaced: bool
    schema: Schema
    minor_release: int
    versions: Sequence[str]  # The policy names each of these.
    subresources: Sequence[str]

    @property
    def facts(self) -> KindFacts:
        return kinds.facts_of(self.api_version, self.name)


class Part(NamedTuple):
    tree: RuleNode | None
    condition: str
    is_create_only: bool = False


def compile_policy(
    patch: Patch, rules: list[Edit], findings: ItemFacts, scope: Scope, kind: Kind, stamp: Stamp
) -> Policy:
    return _Assembler(patch, findings.applied_to(rules), findings, scope, kind).policy(stamp)


class _Assembler:
    def __init__(self, patch: Patch, rules: list[Edit], findings: ItemFacts, scope: Scope, kind: Kind) -> None:
        self._patch, self._rules, self._findings, self._scope, self._kind = patch, rules, findings, scope, kind
        self._tree, self._facts = tree_of(rules, kind.schema), kind.facts
        self._added = [node.path for node in self._tree.walk() if isinstance(node.rule, EnsureItem)]
        create_only = [
            canonical([type(node.rule).__name__, patterns.dump(node.path), node.value is not ABSENT and node.value])
            for node in self._tree.walk()
            if node.rule and self._is_create_only(node.path)
        ]
        self._create_only = _digest(sorted(create_only)) if create_only else ""
        self._created_with = note.CREATED_WITH + self._create_only if self._create_only else ""
        # Webhooks inject containers into pods, and a `*` stands for those too.
        self._has_late_policy = any(node.rule and self._may_be_injected(node.path) for node in self._tree.walk())

    def policy(self, stamp: Stamp) -> Policy:
        name, kind, scope, has_late = self._patch.name, self._kind, self._scope, self._has_late_policy
        is_target, is_whole = "true", f'{matching.SUBRESOURCE} == ""'
        sealed_by = self._facts.sealed_by and f" && {cel.field('[dyn(oldObject)]', self._facts.sealed_by)} == [true]"
        is_sealed = f"(oldObject != null{sealed_by})" if self._facts.create_only else "false"
        variables = note_writer.last_note(name, kind.name, has_late)
        if self._create_only:
            earlier = cel.text(f'"digest":"{self._findings.earlier_digest}"')
            was_made_so = f"{cel.text(self._created_with)} in variables.last || variables.last[0].contains({earlier})"
            variables["isOlder"] = f"{is_sealed} && !({was_made_so})"
            variables["isTarget"], is_target = matching.is_target(scope, kind.is_namespaced), "variables.isTarget"
        # The order is fixed. Only the first part's steps shift no item, and lines that stay go ahead of new ones.
        parts = [
            Part(self._part(is_create_only=False), f"{is_whole} && {is_target}"),
            Part(
                self._part(is_create_only=True),
                f"{is_whole} && !variables.isOlder && !({is_sealed} && variables.isProbe)",
                True,
            ),
            Part(self._tree.part(lambda path: path[0] == "metadata"), is_target),
        ]
        compiler = self._compiler()
        walk, walked_ids = _walk(compiler, parts)
        after_steps = self._stepping_aside(compiler, is_sealed) if self._patch.terms.only_while else {}
        variables = {**_variables(compiler, variables, walk), **after_steps}
        variables["writersSites"] = compiler.sites_of_writer()
        header = self._header(_digest(variables), stamp)
        variables["note"] = note_writer.new_note(header, walked_ids, is_sealed, has_late)
        reach = Reach(
            scope,
            kind.name,
            kind.is_namespaced,
            kind.versions,
            [each for each in kinds.STORE_METADATA if each in kind.subresources],
            is_only_metadata=not (parts[0].tree or parts[1].tree),
            created_with=self._created_with,
        )
        source = Source(name, self._patch.digest, scope, self._findings, header, has_late)
        # A second pass would meet the patch's own values, and take them for an update that leaves them alone.
        spec = self._spec(reach, variables, is_late=False)
        # An object that was created with the patch needs it in each later write, whatever its labels are by then.
        selectors = matching.selectors(scope, by_label=not self._create_only or bool(self._facts.sealed_by))
        return Policy(source, spec, selectors, self._late_spec(header, reach) if has_late else None)

    def _late_spec(self, header: Header, reach: Reach) -> Object:
        """Return a policy that runs again after the webhooks, and patches only the containers that they injected."""
        compiler, is_current = self._compiler(), f"variables.last[0] == {cel.text(header.dump())}"
        compiler.only_new_containers, compiler.is_probe = True, "false"
        if self._patch.terms.only_while:  # It may run first, when the note is still that of the last write.
            is_current += f" && !({WAS_INACTIVE}) && {self._conditions_hold(compiler)}"
        was_made_so = f"{is_current} && {cel.text(self._created_with)} in variables.last"
        parts = [
            Part(self._tree.part(lambda it: self._may_be_injected(it) and not self._is_create_only(it)), is_current),
            Part(self._tree.part(lambda it: self._may_be_injected(it) and self._is_create_only(it)), was_made_so, True),
        ]
        walk, _ids = _walk(compiler, parts)
        variables = _variables(compiler, note_writer.requests_note(self._patch.name, self._kind.name), walk)
        variables["note"] = note_writer.extended_note()
        return self._spec(reach._replace(subresources=(), created_with=""), variables, is_late=True)

    def _conditions_hold(self, compiler: Compiler) -> str:
        conditions = ConditionCompiler(compiler, self._kind.schema, self._tree)
        return " && ".join(map(conditions.holds, self._patch.terms.only_while))

    def _stepping_aside(self, compiler: Compiler, is_sealed: str) -> dict[str, str]:
        """Return the variables that say whether the patch is wanted, and what to take back if it is not."""
        # A write to a subresource cannot change all of the patch, and an object cannot lose what it was created with.
        is_active = cel.choice(
            f'{matching.SUBRESOURCE} != "" && variables.last[0] != ""',
            f"!({WAS_INACTIVE})",
            self._conditions_hold(compiler),
        )
        if self._facts.create_only:
            is_active += f" || {is_sealed} && variables.last.exists(l, l.startsWith({cel.text(note.CREATED_WITH)}))"
        is_due = (
            f"!variables.isActive && {take_back.is_safe(self._patch.name)} && {note_writer.has_only_additions_left()}"
        )
        walk = take_back.TakeBack(compiler, self._kind.schema).walk(self._tree)
        return {"isActive": is_active, "takenBack": steps.parsed(cel.choice(is_due, walk))}

    def _is_create_only(self, path: Pattern) -> bool:
        return any(map(self._facts.is_create_only, (path, *self._added_around(path))))

    def _added_around(self, path: Pattern) -> list[Pattern]:
        return [item for item in self._added if within(path, item)]

    def _may_be_injected(self, path: Pattern) -> bool:
        item = next((path[:length] for length in range(1, len(path)) if is_container_list(path[: length - 1])), None)
        return bool(item and item not in self._added and (isinstance(item[-1], Every) or self._kind.name == "Pod"))

    def _part(self, is_create_only: bool) -> RuleNode | None:
        return self._tree.part(lambda path: path[0] != "metadata" and self._is_create_only(path) == is_create_only)

    def _compiler(self) -> Compiler:
        obstacles = Obstacles(self._kind.schema, self._facts, self._tree, self._findings.free_labels)
        return Compiler(self._patch, self._kind.schema, self._kind.minor_release, self._facts, obstacles)

    def _header(self, digest: str, stamp: Stamp) -> Header:
        kind, name = self._kind, self._scope.policy_name(self._patch.name)
        rules = tuple(type(rule)(rule.path) for rule in self._rules if not _is_only_a_place(rule))
        reads = tuple(path_of(condition, kind.schema) for condition in self._patch.terms.only_while)
        header = Header(kind.name, kind.api_version, name, digest, rules, stamp, self._findings.own_parts)
        return replace(header, create_only=self._create_only, images=self._patch.images, reads=reads)

    def _spec(self, reach: Reach, variables: dict[str, str], is_late: bool) -> Object:
        if (length := max(map(len, variables.values()))) > _EXPRESSION_LIMIT:
            raise NotEnforceable(
                f"a patch this large: it takes an expression of {length:,} characters, and the server allows "
                f"{_EXPRESSION_LIMIT:,}",
                "Split it into several patches",
            )
        is_conditional = bool(self._patch.terms.only_while) and not is_late
        expression = note_writer.json_patch(self._patch.name, bool(self._patch.images), is_conditional)
        if is_late:
            expression = f"size(dyn(variables).steps) == 0 ? [] : {expression}"
        return {
            "failurePolicy": "Ignore",
            "reinvocationPolicy": "IfNeeded" if is_late else "Never",
            "matchConstraints": matching.constraints(reach),
            "matchConditions": matching.conditions(reach, self._patch.name),
            "variables": [{"name": name, "expression": text} for name, text in variables.items()],
            # One mutation, so that the values and the note change together, with no defaulting in between.
            "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": expression}}],
        }


def _walk(compiler: Compiler, parts: list[Part]) -> tuple[str, str]:
    """Return the walk over all parts, and CEL for the ids of the sites that it comes to in a request."""
    walks, ids = [], ['[""]']
    for part in parts:
        if part.tree:
            compiler.is_create_only, start = part.is_create_only, len(compiler.uses)
            walks.append(cel.choice(part.condition, compiler.walk(part.tree)))
            used = sorted({cel.text(each.id) for each in compiler.uses[start:]})
            ids.append(cel.choice(part.condition, cel.listed(used), "[]"))
    return cel.joined(*walks), " + ".join(ids)


def _variables(compiler: Compiler, given: dict[str, str], walk: str) -> dict[str, str]:
    """Return the variables up to `steps`, each behind those that it uses."""
    sites = (cel.listed(map(cel.text, (mutation.id, mutation.dump()))) for mutation in compiler.mutations)
    start_with = {"values": cel.literal(compiler.values), "sites": cel.listed(sites)}
    return {**start_with, **given, **compiler.variables, "steps": steps.parsed(walk)}


def _is_only_a_place(rule: Edit) -> bool:
    return isinstance(rule, OwnersItem) or (rule.leads_to_others and isinstance(rule.path[-1], Every))


def _digest(value: Any) -> str:
    return Digest.of(value).sha256[:16]
