"""Show an object with a patch's record where that is elsewhere: under an earlier name, or on a ReplicaSet.

The object also gets an open handover, so the task's next write stores it as it is shown.
"""

from __future__ import annotations

import contextlib

from ..._errors import ApiError
from ..._fields import ownership
from ..._fields.content import NOTE_PREFIX, RECORD_PREFIX, annotations_of, bookkeeping_of, with_annotations
from ..._fields.ownership import MANAGER_PREFIX, OwnedField, Owner, Ownership
from ..._fields.values import Object
from ..._kube.client import Client
from ..._kube.discovery import Resource
from ..model import record
from ..model.live import open_handovers

_REPLICA_SETS = Resource("apps", "v1", "ReplicaSet", "replicasets", namespaced=True)


def renamed(obj: Object, old: str, new: str) -> Object:
    """Return the object with one patch's record or note, and its fields, under the name of its successor."""
    if any(bookkeeping_of(obj, new)) or not any(bookkeeping_of(obj, old)):
        return obj
    keys = {prefix + old: prefix + new for prefix in (RECORD_PREFIX, NOTE_PREFIX)}
    annotations = {keys.get(key, key): text for key, text in annotations_of(obj).items()}
    owners = {
        owner._replace(manager=MANAGER_PREFIX + new) if owner.patch_name == old and not owner.subresource else owner: [
            path for path in paths if path != record.record_path(old)
        ]
        for owner, paths in ownership.read(obj).items()
    }
    return _to_be_stored(with_annotations(obj, annotations), Ownership(owners), new)


def with_record_from_replica_set(client: Client, obj: Object, name: str) -> Object:
    """Find the record that `kubectl rollout undo` has taken from a Deployment, on the latest ReplicaSet to have it."""
    if (obj["apiVersion"], obj["kind"]) != ("apps/v1", "Deployment") or any(bookkeeping_of(obj, name)):
        return obj
    entries = ownership.read(obj, MANAGER_PREFIX + name)
    ours = {path for owner, paths in entries.items() if not owner.subresource for path in paths}
    if not ours or name in open_handovers(obj):
        return obj

    def copy_of_record(replica_set: Object) -> tuple[str, Object] | None:
        is_its = any(ref["uid"] == obj["metadata"]["uid"] for ref in replica_set["metadata"].get("ownerReferences", []))
        if is_its and (text := annotations_of(replica_set).get(RECORD_PREFIX + name)):
            whole = with_annotations(obj, {**annotations_of(obj), RECORD_PREFIX + name: text})
            with contextlib.suppress(record.UnreadableRecord):
                kept = record.read(whole, name)
                if kept and ours <= {path for edit in kept.named for path in edit.owned_fields()}:
                    return kept.stamp.at or "", whole
        return None

    try:
        copies = client.list(_REPLICA_SETS, obj["metadata"]["namespace"], keep=copy_of_record, metadata_only=True)
    except ApiError as error:
        if error.status != 403:
            raise
        copies = []
    latest = max(copies, key=lambda copy: copy[0], default=None)
    return _to_be_stored(latest[1], Ownership(ownership.read(obj)), name) if latest else obj


def _to_be_stored(obj: Object, owners: Ownership, name: str) -> Object:
    if record.read(obj, name):
        owners.add([OwnedField(Owner(MANAGER_PREFIX + name, "Update", obj["apiVersion"]), record.record_path(name))])
    return {**obj, "metadata": {**obj["metadata"], "managedFields": ownership.write(owners, obj)}}
