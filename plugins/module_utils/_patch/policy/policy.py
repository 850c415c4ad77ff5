"""Make a MutatingAdmissionPolicy and its binding. docs/enforce.md says what later releases must read."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass

from ..._fields.content import annotations_of
from ..._fields.rendering import render
from ..._fields.schema import Schema
from ..._fields.values import Object, canonical
from ..model.edits import Edit
from ..model.intent import Patch
from ..model.record import Stamp, UnreadableRecord
from ..model.step_format import typed
from ..plan.writes import ANNOTATION_LIMIT
from . import cel, matching, note
from .compiler import Compiler
from .findings import ItemFacts
from .note import Header
from .patterns import Every
from .rules import NotEnforceable
from .scope import Scope
from .steps import IN_NEW_ITEM, KEEP, KEEP_IF_PATCH_CHANGED, NEWLINE, NOTHING, RENEW, TAB
from .tree import tree_of

FORMAT = 1
GROUP = "admissionregistration.k8s.io"
POLICY, BINDING = "MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding"
LABEL = "patchwork.kube/patch-name"
# Under any other prefix, as an annotation under patchwork.kube/ is the record of a patch.
SOURCE = "policy.patchwork.kube/source"
_EXPRESSION_LIMIT = 100_000


def probe_manager(patch_name: str) -> str:
    """Return the manager whose writes this patch's policy takes for the owner's own, so that it starts a new note."""
    return f"patchwork-enforce/{patch_name}"


@dataclass(frozen=True)
class Source:
    """A source holds what a policy was made from."""

    patch_name: str
    patch_digest: str
    scope: Scope
    findings: ItemFacts
    header: Header

    def matches(self, obj: Object) -> bool:
        """Say whether the object is one of the policy's targets."""
        is_its_kind = (obj["apiVersion"].rpartition("/")[0], obj["kind"]) == (self.scope.group, self.header.kind)
        return is_its_kind and self.scope.matches(obj)

    def dump(self) -> str:
        data = {"format": FORMAT, "patch": self.patch_name, "digest": self.patch_digest, "targets": self.scope.dump()}
        return canonical({**data, **self.findings.dump(), "note": json.loads(self.header.dump())})

    @classmethod
    def read(cls, policy: Object) -> Source:
        name = policy["metadata"]["name"]
        try:
            data = json.loads(annotations_of(policy)[SOURCE])
            if typed(data["format"], int) > FORMAT:
                raise UnreadableRecord(
                    f"The policy {name} has format {data['format']}, and this release reads up to {FORMAT}. "
                    "Upgrade patchwork.kube."
                )
            patch_name, digest = typed(data["patch"], str), typed(data["digest"], str)
            return cls(patch_name, digest, Scope.read(data["targets"]), ItemFacts.read(data), Header.read(data["note"]))
        except (ValueError, LookupError, TypeError, AttributeError):
            raise UnreadableRecord(
                f"The annotation {SOURCE} of the policy {name} is damaged. Run this, and then the task again: "
                f"kubectl delete mutatingadmissionpolicy,mutatingadmissionpolicybinding {name}"
            ) from None


@dataclass(frozen=True)
class Policy:
    source: Source
    spec: Object

    @property
    def name(self) -> str:
        return self.source.header.policy

    def manifest(self, kind: str, api_version: str) -> Object:
        """Return the policy or its binding. Their fields are the same in v1alpha1, v1beta1 and v1."""
        metadata: Object = {"name": self.name, "labels": {LABEL: self.source.patch_name}}
        metadata["annotations"] = {SOURCE: self.source.dump()}
        binding = {"policyName": self.name, "matchResources": matching.selectors(self.source.scope)}
        spec = self.spec if kind == POLICY else binding
        return {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}


@dataclass(frozen=True)
class Kind:
    """This is the kind of a policy's targets, as one cluster serves it."""

    api_version: str
    name: str
    is_namespaced: bool
    schema: Schema
    minor_release: int


def compile_policy(
    patch: Patch, rules: list[Edit], findings: ItemFacts, scope: Scope, kind: Kind, stamp: Stamp
) -> Policy:
    matching.check(scope, rules, kind.schema)
    rules = findings.applied_to(rules)
    compiler = Compiler(kind.schema, kind.minor_release)
    walk = compiler.walk(tree_of(rules, kind.schema))
    variables = {
        "values": cel.literal(compiler.values),
        "sites": cel.listed(
            cel.listed(map(cel.text, (mutation.id, mutation.dump()))) for mutation in compiler.mutations
        ),
        **_last_note(patch.name, kind.name),
        **compiler.variables,
        "steps": f'{walk}.split({NEWLINE}).map(step, step != "", step.split({TAB}))',
    }
    digest = hashlib.sha256(canonical(variables).encode(errors="replace")).hexdigest()[:16]
    bare_rules = tuple(type(rule)(rule.path) for rule in rules if not _is_any_item(rule))
    header = Header(
        kind.name, kind.api_version, scope.policy_name(patch.name), digest, bare_rules, stamp, findings.own_parts
    )
    variables["note"] = _new_note(header)
    if (length := max(map(len, variables.values()))) > _EXPRESSION_LIMIT:
        raise NotEnforceable(
            f"a patch this large: it takes an expression of {length:,} characters, and the server allows "
            f"{_EXPRESSION_LIMIT:,}",
            "Split it into several patches",
        )
    spec = {
        "failurePolicy": "Ignore",
        # A second pass would meet the patch's own values, and take them for an update that leaves them alone.
        "reinvocationPolicy": "Never",
        "matchConstraints": matching.constraints(scope, kind.api_version.rpartition("/")[2]),
        "matchConditions": matching.conditions(scope, patch.name, kind.is_namespaced),
        "variables": [{"name": name, "expression": expression} for name, expression in variables.items()],
        # One mutation, so that the values and the note change together, with no defaulting in between.
        "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": _json_patch(patch.name)}}],
    }
    return Policy(Source(patch.name, patch.digest, scope, findings, header), spec)


def _is_any_item(rule: Edit) -> bool:
    return rule.leads_to_others and isinstance(rule.path[-1], Every)


def _last_note(name: str, kind: str) -> dict[str, str]:
    """Read the stored note, and not the request's, which an owner may have dropped or copied from an old one."""
    text = f"string({cel.string_at('variables.old', 'metadata', 'annotations', note.key(name))})"
    is_its_own = cel.any_of(*(f"text.startsWith({cel.text(note.opening(kind, each))})" for each in (1, note.FORMAT)))
    counts = f"{is_its_own} && {matching.MANAGER} != {cel.text(probe_manager(name))}"
    lines = f"{cel.let({'text': text}, cel.choice(counts, 'text'))}.split({NEWLINE})"
    return {
        "old": "oldObject == null ? dyn(object) : dyn(oldObject)",
        "last": lines,
        "lines": f"variables.last.map(line, line.split({TAB})).filter(line, size(line) >= 3)",
        # Our own tasks say nothing of what an owner wants.
        "writer": cel.let(
            {"name": f"string({matching.MANAGER})"},
            f'name.startsWith("patchwork") ? "" : {cel.written("[name]")} + ","',
        ),
        "noted": "variables.lines.map(line, line[0])",
    }


def _new_note(header: Header) -> str:
    """Make the note. Lines of an earlier form of the policy stay, until the task has undone them."""
    of_earlier_policy = f'variables.lines.map(line, !(line[0].split(",")[0] in ids), line.join({TAB}))'
    keeps = f"step[3] == {KEEP} || step[3] == {KEEP_IF_PATCH_CHANGED} && variables.lines[at][1] != site[1]"
    is_renewed = f"at < 0 || step[3] in [{RENEW}, {KEEP_IF_PATCH_CHANGED}]"
    found = cel.choice(f"at >= 0 && ({keeps})", "variables.lines[at][2]", cel.choice(is_renewed, "step[4]", "step[3]"))
    bindings = {"site": "variables.sites[int(step[1])]", "at": "variables.noted.indexOf(site[0] + step[2])"}
    line = cel.let(bindings, f"[site[0] + step[2], site[1], {found}] + {_writers(keeps)}")
    own = f'variables.steps.map(step, step[0] == "note", {line}).map(line, line[2] != "", line.join({TAB}))'
    first, mark = cel.text(header.dump()), cel.text(note.OF_EARLIER_POLICY)
    is_outdated = f"size(variables.last) > 1 && variables.last[0] != {first} || {mark} in variables.last"
    lines = f"([{first}] + ({is_outdated} ? [{mark}] : []) + {of_earlier_policy} + {own})"
    return cel.let({"ids": "variables.sites.map(site, site[0])"}, f"{lines}.join({NEWLINE})")


def _writers(keeps: str) -> str:
    """Add to a line that stays the managers who have left the patch's value alone, as they may have adopted it."""
    line, is_entry = "variables.lines[at]", cel.text('"entry":true}')
    # Where the patch has added a field of its own, `managedFields` shows who else applies it.
    needs_them = f"(!({line}[2] in [{NOTHING}, {IN_NEW_ITEM}]) || site[1].endsWith({is_entry}))"
    names = cel.let(
        {"names": f'size({line}) > 3 ? {line}[3] : ""'},
        'names + (names.contains(variables.writer) ? "" : variables.writer)',
    )
    return f'(at >= 0 && ({keeps}) && {line}[1] == site[1] && {needs_them} ? [{names}].filter(names, names != "") : [])'


def _json_patch(name: str) -> str:
    """Make the mutation. Where the note would not fit, the owner's write goes through as it is."""
    key, path = cel.text(note.key(name)), cel.text(render(("metadata", "annotations", note.key(name))))
    others = f"annotations.map(k, k != {key}, size(bytes(string(k))) + size(bytes(string(annotations[k]))))"
    fits = f"({others} + [size({key}) + size(bytes(given.note))]).sum() <= {ANNOTATION_LIMIT}"
    start = 'has(object.metadata.annotations) ? [] : [JSONPatch{op: "add", path: "/metadata/annotations", value: {}}]'
    change = "JSONPatch{op: step[0], path: step[1], value: given.values[int(step[2])]}"
    patched = (
        f'({start}) + given.steps.map(step, step[0] != "note", {change}) + '
        f'[JSONPatch{{op: "add", path: {path}, value: given.note}}]'
    )
    dropped = f'[{key}].map(k, k in annotations, JSONPatch{{op: "remove", path: {path}}})'
    # Before 1.34 the server cannot find the type of `variables` in a mutation.
    bindings = {"given": "dyn(variables)", "annotations": "dyn(object.metadata.?annotations.orValue({}))"}
    return cel.let(bindings, cel.choice(fits, patched, dropped))
