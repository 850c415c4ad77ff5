"""List, store, remove and put back the policies of one patch."""

from __future__ import annotations

import contextlib
import functools
import threading
import time
from dataclasses import replace

from ..._errors import ApiError, PatchworkError
from ..._fields.content import annotations_of
from ..._fields.ownership import MANAGER_PREFIX
from ..._fields.values import Object, same
from ..._kube.client import Client
from ..._kube.discovery import Resource
from ..model.record import UnreadableRecord
from ..ordinary.targets import namespaces_with
from ..policy.policy import BINDING, GROUP, LABEL, LATE, POLICY, ROLES, SOURCE, Policy, Role, Source
from ..policy.scope import Scope
from ..status import NO_POLICY, StoredPolicy

CREATED, UPDATED, DELETED = "created", "updated", "deleted"
# Each API server reads the policies anew once a second.
REFRESH_SECONDS = 1.5
_PLURALS = {POLICY: "mutatingadmissionpolicies", BINDING: "mutatingadmissionpolicybindings"}
_VERSIONS = {32: "v1alpha1", 33: "v1alpha1", 34: "v1beta1", 35: "v1beta1"}
# These are the objects of one policy. A killed task can leave some of them.
Objects = dict[Role, Object]


class Policies:
    def __init__(self, client: Client, patch_name: str | None, check_mode: bool) -> None:
        """With no `patch_name`, these are the policies of every patch, which can only be read."""
        self._client, self._patch_name, self._check_mode = client, patch_name or "", check_mode
        self._now: dict[str, Objects] = {}  # of those that this task has changed
        self._changed_at: float | None = None
        self._namespaces_with = functools.cache(functools.partial(namespaces_with, client))
        self._lock = threading.RLock()

    @functools.cached_property
    def api_version(self) -> str | None:
        """Return the API version of policies, or None where the cluster serves none."""
        discovery = self._client.discovery
        versions = discovery.versions(GROUP)
        return next((each for each in versions if any(kind.kind == POLICY for kind in discovery.resources(each))), None)

    def require_api(self) -> None:
        if self.api_version:
            return
        release = self._client.discovery.minor_release()
        advice = "It needs Kubernetes 1.32 or later, and is on by default from 1.36."
        if release >= min(_VERSIONS):
            advice = (
                "Start the API servers with --feature-gates=MutatingAdmissionPolicy=true and "
                f"--runtime-config={GROUP}/{_VERSIONS.get(release, 'v1')}=true."
            )
        raise PatchworkError(
            f"enforce needs {POLICY}, which this cluster (1.{release}) does not serve. {advice} Otherwise leave "
            "enforce out, and run the task, or a patch set, on a schedule."
        )

    @functools.cached_property
    def found(self) -> dict[str, Objects]:
        """Return the patch's policies by name, as they were before the task changed any."""
        by_name: dict[str, Objects] = {}
        for kind in _PLURALS if self.api_version else ():
            for obj in self._list(
                kind, f"{LABEL}={self._patch_name}" if self._patch_name else LABEL, not self._patch_name
            ):
                name = obj["metadata"]["name"]
                by_name.setdefault(name.removesuffix(LATE), {})[Role(kind, LATE * name.endswith(LATE))] = obj
        return by_name

    def may_be_listed(self) -> bool:
        try:
            return self.found is not None
        except ApiError as error:
            if error.status != 403:
                raise
            return False

    def as_found(self) -> list[StoredPolicy] | None:
        """Return what a patch's status needs to know of each, or None if the user may not list them or namespaces."""
        try:
            return list(map(self._stored, self.found, self.found.values()))
        except ApiError as error:
            if error.status != 403:
                raise
            return None

    def _stored(self, name: str, objects: Objects) -> StoredPolicy:
        try:
            source = self._with_namespaces(_source_of(objects))
        except UnreadableRecord as error:
            return StoredPolicy(name, None, error.msg)
        kind, api_version = source.header.kind, source.header.api_version
        if not set(source.roles) <= set(objects):
            return StoredPolicy(name, source, NO_POLICY)
        with contextlib.suppress(ApiError):  # An API that is down has no object to judge.
            if not any(each.kind == kind for each in self._client.discovery.resources(api_version, attempts=1)):
                cause = f"Its policy acts on {api_version}, which the server no longer serves."
                return StoredPolicy(name, source, f"{cause} Run its task again, in a version that is served.")
        return StoredPolicy(name, source)

    def source(self, name: str) -> Source | None:
        objects = self.found.get(name)
        return self._with_namespaces(_source_of(objects)) if objects else None

    def scope(self, name: str) -> Scope:
        return self._with_namespaces(_source_of(self.found[name])).scope

    def all_sources(self) -> list[Source]:
        """Return what the policies of every patch were made from."""
        return [self._with_namespaces(Source.read(it)) for it in self._list(POLICY, LABEL, metadata_only=True)]

    def _with_namespaces(self, source: Source) -> Source:
        labels = source.scope.namespace_selector
        return (
            replace(source, scope=replace(source.scope, namespaces=self._namespaces_with(labels))) if labels else source
        )

    def is_bound(self, name: str) -> bool:
        objects = self._objects(name)
        return bool(objects) and set(_source_of(objects).roles) <= set(objects)

    @property
    def changes(self) -> dict[str, str]:
        """Return what the task has done to each policy, all in all."""
        return {
            name: DELETED if not objects else UPDATED if name in self.found else CREATED
            for name, objects in sorted(self._now.items())
            if self._differing(name, self.found.get(name, {}))
        }

    def try_out(self, policy: Policy) -> None:
        """Send the policy as a dry run, in which the server compiles it."""
        manifests = policy.manifests()
        for role in self._differing(policy.name, manifests):
            self._send(role, policy.name, manifests.get(role), dry_run=True)

    def store(self, policy: Policy) -> None:
        self._change(policy.name, policy.manifests())

    def remove(self, name: str) -> None:
        self._change(name, {})

    def restore(self, name: str) -> None:
        self._change(name, self.found.get(name, {}))

    def forget_changes(self) -> None:
        """Drop what check mode has predicted, as a real run would stop before it."""
        self._now.clear()

    def await_refresh(self) -> None:
        """Wait for what no dry run can show: other API servers, and a policy that has no object yet."""
        if self._changed_at is not None:
            time.sleep(max(0, self._changed_at + REFRESH_SECONDS - time.monotonic()))

    def _objects(self, name: str) -> Objects:
        return self._now.get(name, self.found.get(name, {}))

    def _differing(self, name: str, wanted: Objects) -> list[Role]:
        """Return the objects to write, in their order."""
        roles = ROLES if wanted else reversed(ROLES)
        return [role for role in roles if not same(_essence(self._objects(name).get(role)), _essence(wanted.get(role)))]

    def _change(self, name: str, wanted: Objects) -> None:
        with self._lock:
            for role in self._differing(name, wanted):
                others = {other: obj for other, obj in self._objects(name).items() if other != role}
                after = {**others, role: wanted[role]} if role in wanted else others
                try:
                    if not (self._check_mode and wanted):
                        self._send(role, name, wanted.get(role), dry_run=self._check_mode)
                except PatchworkError as error:
                    if error.maybe_stored:
                        self._now[name] = after
                    raise
                self._now[name] = after
                self._changed_at = None if self._check_mode else time.monotonic()

    def _send(self, role: Role, name: str, wanted: Object | None, dry_run: bool) -> None:
        resource, manager = self._resource(role.kind), MANAGER_PREFIX + self._patch_name
        stored, name = self._objects(name).get(role), name + role.suffix
        if wanted is None:
            self._client.delete(resource, name, dry_run=dry_run)
            return
        spec, source = wanted["spec"], annotations_of(wanted)[SOURCE]
        if stored:
            # An apply would keep what someone else has added to it.
            values = {"/spec": spec, "/metadata/annotations": {**annotations_of(stored), SOURCE: source}}
            operations = [{"op": "add", "path": path, "value": value} for path, value in values.items()]
            self._client.json_patch(resource, name, None, operations, manager, dry_run)
        else:
            metadata = {"name": name, "labels": {LABEL: self._patch_name}, "annotations": {SOURCE: source}}
            self._client.apply(
                resource, {**resource.type_meta, "metadata": metadata, "spec": spec}, manager, True, dry_run
            )

    def _resource(self, kind: str) -> Resource:
        return Resource(GROUP, str(self.api_version).rpartition("/")[2], kind, _PLURALS[kind], namespaced=False)

    def _list(self, kind: str, labels: str, metadata_only: bool = False) -> list[Object]:
        try:
            return list(self._client.list(self._resource(kind), labels=labels, metadata_only=metadata_only))
        except ApiError as error:
            if error.is_rbac:
                error.msg += " The ClusterRole in docs/rbac/enforce.yml has all that an enforced patch needs."
            raise


def _source_of(objects: Objects) -> Source:
    return Source.read(objects.get(Role(POLICY)) or next(iter(objects.values())))


def listed(changes: dict[str, str]) -> list[Object]:
    """Return the changes to policies as a task's result shows them."""
    return [{"name": name, "change": change} for name, change in changes.items()]


def _essence(obj: Object | None) -> object:
    return obj and [obj.get("spec"), annotations_of(obj).get(SOURCE)]
