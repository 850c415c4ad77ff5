"""Hold a MutatingAdmissionPolicy and its binding. docs/enforce.md says what later releases must read."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import NamedTuple

from ..._fields.content import annotations_of
from ..._fields.values import Object, canonical
from ..model.record import UnreadableRecord
from ..model.step_format import typed, without_empty
from .findings import ItemFacts
from .note import Header
from .scope import Scope

FORMAT = 2
GROUP = "admissionregistration.k8s.io"
POLICY, BINDING = "MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding"
LABEL = "patchwork.kube/patch-name"
# Under any other prefix, as an annotation under patchwork.kube/ is the record of a patch.
SOURCE = "policy.patchwork.kube/source"
# This ends the name of the second policy, which patches the containers that webhooks inject.
LATE = "-late"


@dataclass(frozen=True)
class Source:
    """A source holds what a policy was made from."""

    patch_name: str
    patch_digest: str
    scope: Scope
    findings: ItemFacts
    header: Header
    has_late_policy: bool = False
    format: int = FORMAT

    @property
    def roles(self) -> list[Role]:
        return [role for role in ROLES if self.has_late_policy or not role.suffix]

    def matches(self, obj: Object) -> bool:
        """Say whether the object is one of the policy's targets."""
        is_its_kind = (obj["apiVersion"].rpartition("/")[0], obj["kind"]) == (self.scope.group, self.header.kind)
        return is_its_kind and self.scope.matches(obj)

    def dump(self) -> str:
        data = {"format": FORMAT, "patch": self.patch_name, "digest": self.patch_digest, "targets": self.scope.dump()}
        data.update(without_empty(late=self.has_late_policy))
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
            scope, header = Scope.read(data["targets"]), Header.read(data["note"])
            return cls(patch_name, digest, scope, ItemFacts.read(data), header, "late" in data, data["format"])
        except (ValueError, LookupError, TypeError, AttributeError):
            raise UnreadableRecord(
                f"The annotation {SOURCE} of the policy {name} is damaged. Run this, and then the task again: "
                f"kubectl delete mutatingadmissionpolicy,mutatingadmissionpolicybinding {name}"
            ) from None


class Role(NamedTuple):
    """This is one of the objects that a patch's policy consists of."""

    kind: str
    suffix: str = ""


# They are stored in this order and removed in the other, so a binding never lacks its policy.
ROLES = (Role(POLICY, LATE), Role(BINDING, LATE), Role(POLICY), Role(BINDING))


@dataclass(frozen=True)
class Policy:
    source: Source
    spec: Object
    selectors: Object
    late_spec: Object | None = None

    @property
    def name(self) -> str:
        return self.source.header.policy

    def manifests(self) -> dict[Role, Object]:
        """Return the policies and their bindings. Their fields are the same in v1alpha1, v1beta1 and v1."""

        def spec_of(role: Role) -> Object | None:
            if role.kind == BINDING:
                return {"policyName": self.name + role.suffix, "matchResources": self.selectors}
            return self.late_spec if role.suffix else self.spec

        metadata = {"annotations": {SOURCE: self.source.dump()}}
        return {role: {"metadata": metadata, "spec": spec_of(role)} for role in self.source.roles}
