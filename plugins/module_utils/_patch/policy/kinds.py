"""Hold what a policy must know about built-in kinds, and their schemas do not say.

A field is written with dots, and `*` stands for any item of a list. The facts are from Kubernetes' own validation,
admission plugins and controllers.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ..._fields.values import Object
from .patterns import Pattern


def fields(text: str, under: str = "") -> tuple[Pattern, ...]:
    return tuple(tuple(f"{under}.{each}".strip(".").split(".")) for each in text.split())


def overlaps(path: Pattern, places: Iterable[Pattern]) -> bool:
    """Say whether the path leads to one of the places, into it, or to something around it."""
    return any(_agree(path, place) for place in places)


def is_within(path: Pattern, places: Iterable[Pattern]) -> bool:
    return any(len(path) >= len(place) and _agree(path, place) for place in places)


def general(path: Pattern) -> Pattern:
    return tuple(segment if isinstance(segment, str) else "*" for segment in path)


def _agree(path: Pattern, place: Pattern) -> bool:
    return all(ours == theirs for ours, theirs in zip(general(path), place))


@dataclass(frozen=True)
class KindFacts:
    # No update can change these, and the object lasts, so a patch of them is refused.
    immutable: tuple[Pattern, ...] = ()
    # No update can change these either, but such objects come and go, so a patch reaches the new ones.
    create_only: tuple[Pattern, ...] = ()
    # They are create-only only in an object that has this switch on.
    sealed_by: str = ""
    # These can change, although they lie within one of the above.
    mutable: tuple[Pattern, ...] = ()
    # Built-in admission derives these from the field that is their key. It does so again if the policy drops them.
    derived_again: Mapping[Pattern, tuple[Pattern, ...]] = field(default_factory=dict)
    # Built-in admission has acted on these, or has set them, before any policy runs.
    admitted: tuple[Pattern, ...] = ()
    # A controller compares these with its template, and replaces or rewrites an object that differs.
    compared: tuple[Pattern, ...] = ()
    # Its controller finds it by its labels.
    is_selected: bool = False
    # The server assigns these, so a new object cannot have those of another.
    assigned: tuple[Pattern, ...] = ()
    # These fields of `TAGGED` may stay beside any tag in this kind.
    untagged: tuple[Pattern, ...] = ()
    # This is the object to patch in place of this one.
    maker: str = "controller"

    def is_create_only(self, path: Pattern) -> bool:
        return overlaps(path, self.create_only) and not is_within(path, self.mutable)

    def is_immutable(self, path: Pattern) -> bool:
        return overlaps(path, self.immutable) and not is_within(path, self.mutable)

    @property
    def is_always_sealed(self) -> bool:
        """Say whether each object of the kind has create-only fields, as a Pod and a Job do."""
        return bool(self.create_only) and not self.sealed_by

    def is_sealed(self, obj: Object) -> bool:
        return self.is_always_sealed or bool(obj.get(self.sealed_by))

    def cannot_change(self, obj: Object, path: Pattern) -> bool:
        return self.is_immutable(path) or (self.is_sealed(obj) and self.is_create_only(path))


def _labels(*keys: str) -> tuple[Pattern, ...]:
    return tuple(("metadata", "labels", key) for key in keys)


def _immutable(text: str, under: str = "") -> KindFacts:
    return KindFacts(immutable=fields(text, under))


def _immutable_spec(but: str) -> KindFacts:
    return KindFacts(immutable=fields("spec"), mutable=fields(but, "spec"))


_JOB_LABELS = ("job-name", "controller-uid", "batch.kubernetes.io/job-name", "batch.kubernetes.io/controller-uid")
_VOLUME_MAY_CHANGE = (
    "accessModes capacity claimRef mountOptions persistentVolumeReclaimPolicy storageClassName "
    "volumeAttributesClassName"
)
_STATEFUL_SET_MAY_CHANGE = (
    "minReadySeconds ordinals persistentVolumeClaimRetentionPolicy replicas revisionHistoryLimit template "
    "updateStrategy"
)
_KINDS = {
    "Pod": KindFacts(
        create_only=fields("spec"),
        mutable=fields("containers.*.image initContainers.*.image", "spec"),
        derived_again={("spec", "priorityClassName"): fields("priority preemptionPolicy", "spec")},
        admitted=fields(
            "automountServiceAccountToken overhead preemptionPolicy priority runtimeClassName serviceAccount "
            "serviceAccountName",
            "spec",
        ),
        compared=_labels(
            "pod-template-hash",
            "controller-revision-hash",
            "pod-template-generation",
            "statefulset.kubernetes.io/pod-name",
            *_JOB_LABELS,
        ),
        is_selected=True,
        assigned=fields("ephemeralContainers preemptionPolicy priority", "spec"),
        maker="Deployment, DaemonSet, StatefulSet or Job",
    ),
    "batch/Job": KindFacts(
        create_only=fields(
            "backoffLimitPerIndex completionMode completions managedBy manualSelector podFailurePolicy successPolicy "
            "template",
            "spec",
        ),
        immutable=fields("spec.selector"),
        assigned=(
            *fields("selector manualSelector", "spec"),
            *(("spec", "template", *label) for label in _labels(*_JOB_LABELS)),
        ),
        maker="CronJob or chart",
    ),
    "ConfigMap": KindFacts(fields("immutable"), create_only=fields("data binaryData"), sealed_by="immutable"),
    "apps/ReplicaSet": KindFacts(
        fields("spec.selector"),
        compared=(("spec",), *_labels("pod-template-hash")),
        is_selected=True,
        maker="Deployment",
    ),
    "apps/ControllerRevision": KindFacts(
        fields("data"), compared=_labels("controller-revision-hash"), is_selected=True, maker="DaemonSet or StatefulSet"
    ),
    "apps/DaemonSet": KindFacts(fields("spec.selector"), untagged=fields("rollingUpdate")),
    "apps/Deployment": _immutable("spec.selector"),
    "apps/StatefulSet": _immutable_spec(but=_STATEFUL_SET_MAY_CHANGE),
    "Service": KindFacts(
        fields("clusterIP clusterIPs healthCheckNodePort ipFamilies loadBalancerClass", "spec"),
        assigned=fields("clusterIP clusterIPs healthCheckNodePort ports.*.nodePort", "spec"),
    ),
    "Node": _immutable("podCIDR podCIDRs providerID", "spec"),
    "PersistentVolume": _immutable_spec(but=_VOLUME_MAY_CHANGE),
    "PersistentVolumeClaim": _immutable("spec"),
    "ResourceQuota": _immutable("spec.scopes"),
    "apiextensions.k8s.io/CustomResourceDefinition": _immutable("group names.kind names.plural scope", "spec"),
    "certificates.k8s.io/CertificateSigningRequest": _immutable("spec"),
    "discovery.k8s.io/EndpointSlice": KindFacts(
        fields("addressType"),
        compared=_labels("kubernetes.io/service-name", "endpointslice.kubernetes.io/managed-by"),
        maker="Service",
    ),
    "networking.k8s.io/IngressClass": _immutable("spec.controller"),
    "networking.k8s.io/IPAddress": _immutable("spec"),
    "networking.k8s.io/ServiceCIDR": _immutable("spec"),
    "node.k8s.io/RuntimeClass": _immutable("handler"),
    "rbac.authorization.k8s.io/ClusterRoleBinding": _immutable("roleRef"),
    "rbac.authorization.k8s.io/RoleBinding": _immutable("roleRef"),
    "resource.k8s.io/ResourceClaim": _immutable("spec"),
    "resource.k8s.io/ResourceClaimTemplate": _immutable("spec"),
    "resource.k8s.io/ResourceSlice": _immutable("driver nodeName pool.name", "spec"),
    "scheduling.k8s.io/PriorityClass": _immutable("value preemptionPolicy"),
    "storage.k8s.io/CSIDriver": _immutable("attachRequired volumeLifecycleModes", "spec"),
    "storage.k8s.io/CSIStorageCapacity": _immutable("nodeTopology storageClassName"),
    "storage.k8s.io/StorageClass": _immutable("parameters provisioner reclaimPolicy volumeBindingMode"),
    "storage.k8s.io/VolumeAttachment": _immutable("spec"),
    "storage.k8s.io/VolumeAttributesClass": _immutable("driverName parameters"),
}
# No policy acts on these kinds of admissionregistration.k8s.io.
EXEMPT = [f"{what}AdmissionPolicy{part}" for what in ("Mutating", "Validating") for part in ("", "Binding")]
# A write to these subresources can store an object's labels and annotations.
STORE_METADATA = ("approval", "finalize", "status")
# The ServiceAccount plugin names its volume so, and mounts it there.
TOKEN_VOLUME, TOKEN_MOUNT = "kube-api-access-", "/var/run/secrets/kubernetes.io/serviceaccount"


def facts_of(api_version: str, kind: str) -> KindFacts:
    return _KINDS.get(f"{api_version.rpartition('/')[0]}/{kind}".lstrip("/"), KindFacts())


# A map that has all the fields of one of these may have only one of them.
UNIONS = [
    frozenset(members.split())
    for members in (
        "exec grpc httpGet tcpSocket",
        "exec httpGet sleep tcpSocket",
        "configMapKeyRef fieldRef resourceFieldRef secretKeyRef",
        "subPath subPathExpr",
        "resourceClaimName resourceClaimTemplateName",
        "maxUnavailable minAvailable",
        "service url",
        "resource service",
        "name number",
    )
]
# A map that has these fields is a volume, in which all fields but the name are a union.
VOLUME = frozenset(("emptyDir", "name", "persistentVolumeClaim"))


class Tagged(NamedTuple):
    """A map may have the `field` only while its `tag` has one of the `values`."""

    field: Pattern
    tag: str
    values: tuple[str, ...]


TAGGED = [
    Tagged(each, tag, tuple(values.split()))
    for text, tag, values in (
        ("rollingUpdate", "type", "RollingUpdate"),
        ("localhostProfile", "type", "Localhost"),
        ("externalTrafficPolicy ports.*.nodePort", "type", "LoadBalancer NodePort"),
        ("allocateLoadBalancerNodePorts loadBalancerSourceRanges", "type", "LoadBalancer"),
    )
    for each in fields(text)
]
