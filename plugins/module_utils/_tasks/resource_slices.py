"""Read the slices for the role resource_slice. Each entry's `patches` says, by name, whether one is enforced."""

from __future__ import annotations

from .._dra.slice_search import whole_pools
from .._fields.values import Object
from .._kube.client import Client
from .._patch import status
from .base import Params, Result, Run, Task

ARGUMENT_SPEC = {
    **{option: {"type": "str"} for option in ("name", "driver", "pool_name", "node_name")},
    "others_if_none": {"type": "bool", "default": False},
}


def _run(params: Params, client: Client, run: Run) -> Result:
    resource = client.discovery.find("resourceslices.resource.k8s.io")
    if params["name"]:
        found = list(filter(None, [client.get(resource, params["name"])]))
    else:
        found = whole_pools(client, resource, params["driver"], params["pool_name"], params["node_name"])
        if not found and params["others_if_none"]:
            found = client.list(resource)
    entries = sorted(map(_entry, found), key=lambda entry: entry["name"])
    return {"objects": entries, "minor": client.discovery.minor_release(), "patch": client.discovery.patch_release()}


def _entry(obj: Object) -> Object:
    enforced = {patch.patch_name: patch.enforced for patch in status.statuses(obj, status.Surroundings())}
    return {"name": obj["metadata"]["name"], "patches": enforced, "object": obj}


TASK = Task("_resource_slices", ARGUMENT_SPEC, _run, returns={"objects": [], "minor": None, "patch": None})
