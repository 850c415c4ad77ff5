"""Read the manifest that an object's owner last gave to kubectl, Argo CD or Helm. None of it is ever shown."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Callable
from typing import Any, NamedTuple

from ..._errors import PatchworkError
from ..._fields import ownership
from ..._fields.content import annotations_of
from ..._fields.document import Document
from ..._fields.ownership import Owner
from ..._fields.values import Object
from ..._redact import is_secret
from .intent import secret_body

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
RELEASE_NAME, RELEASE_NAMESPACE = "meta.helm.sh/release-name", "meta.helm.sh/release-namespace"
# The tools add these themselves, so a manifest says nothing about them.
ADDED_BY_TOOLS = (LAST_APPLIED, RELEASE_NAME, RELEASE_NAMESPACE, "app.kubernetes.io/managed-by")
# This returns an object as the deployed Helm release that it names has it, or None if that cannot be read.
HelmReader = Callable[[Object], Any]


class Manifest(NamedTuple):
    is_written_by: Callable[[Owner], bool]
    values: Document | None  # It is None where the object names a release whose record cannot be read.


def manifests_of(obj: Object, read_helm: HelmReader) -> tuple[Manifest, ...]:
    """Return the manifests that the object has, the best evidence first."""
    found, annotations = [], annotations_of(obj)
    if LAST_APPLIED in annotations:
        path = ("metadata", "annotations", LAST_APPLIED)
        # Old releases of kubectl wrote under one name, whether they applied or edited.
        tools = {owner.manager for owner, paths in ownership.read(obj).items() if path in paths} - {"kubectl"}
        with contextlib.suppress(ValueError, RecursionError):
            if values := _usable(json.loads(annotations[LAST_APPLIED]), obj):
                found.append(Manifest(lambda owner: owner.manager in tools, values))
    if RELEASE_NAME in annotations:
        found.append(Manifest(lambda owner: "helm" in owner.manager.lower(), _usable(read_helm(obj), obj)))
    return tuple(found)


def _usable(manifest: Any, obj: Object) -> Document | None:
    """Return the manifest in the form that the server stores, if it is this object's and in its API version."""
    if not (isinstance(manifest, dict) and isinstance(manifest.get("metadata"), dict)):
        return None
    identity = (manifest.get("apiVersion"), manifest.get("kind"), manifest["metadata"].get("name"))
    if identity != (obj["apiVersion"], obj["kind"], obj["metadata"]["name"]):
        return None
    try:
        return Document(secret_body({key: it for key, it in manifest.items() if it}) if is_secret(obj) else manifest)
    except PatchworkError:
        return None
