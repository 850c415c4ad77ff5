"""Send a plan's requests."""

from __future__ import annotations

from ..._fields.values import Object
from ..._kube.client import Client
from ..plan import writes
from ..plan.writes import Write
from .targets import Target


def send(client: Client, target: Target, write: Write, dry_run: bool = False) -> Object | None:
    resource, manager = target.resource, write.manager or target.patch.manager
    if write.verb == writes.APPLY:
        # Conflicts were judged on the resourceVersion that the body carries, so force takes only what the plan says.
        return client.apply(resource, write.body, manager, True, dry_run, write.subresource)
    if write.verb == writes.JSON_PATCH:
        return client.json_patch(resource, target.name, target.namespace, write.body, manager, dry_run)
    client.delete(resource, target.name, target.namespace, write.body, dry_run)
    return None
