"""Ask the cluster's own controller, with a ResourcePoolStatusRequest that is deleted again."""

from __future__ import annotations

import re
import time
import uuid
from typing import Any

from .._errors import ApiError, NotServed, PatchworkError
from .._kube.client import Client
from .._kube.discovery import Resource
from .fetch import find
from .results import COUNTS, POOL_KEYS, Entry, Warn
from .summaries import qualified

KIND = "ResourcePoolStatusRequest"
MAX_POOLS = 1000
# The controller drops a request for good after a few quick tries at an incomplete pool, so only a new one can help.
# Each gets twice as many seconds as the one before, so that a controller which is merely slow can answer too.
FIRST_PATIENCE, _MOST_PATIENCE = 4.0, 30.0

_PARTITION_FIELD = "defaultPartitionTypeAttribute"


def request_pools(
    client: Client, driver: str, pool_name: str | None, partition_attribute: str | None, timeout: float, warn: Warn
) -> tuple[list[Entry], int]:
    """The pools in the answer, and how many matched."""
    if not (resource := find(client, KIND)):
        raise NotServed(
            f"The cluster does not serve {KIND}. It needs Kubernetes 1.36 or later, the feature gate "
            "DRAResourcePoolStatus and --runtime-config=resource.k8s.io/v1alpha3=true. Or use source: computed."
        )
    spec: dict[str, Any] = {"driver": driver, "limit": MAX_POOLS}
    if pool_name:
        spec["poolName"] = pool_name
    if partition_attribute:
        spec[_PARTITION_FIELD] = qualified(partition_attribute, driver)
    deadline, patience = time.monotonic() + timeout, FIRST_PATIENCE
    while (status := _ask(client, resource, spec, patience, deadline, warn)) is None:
        if time.monotonic() >= deadline:
            raise PatchworkError(
                f"The {KIND} got no answer within {timeout:g} s. kube-controller-manager needs the feature gate "
                "DRAResourcePoolStatus, and does not answer while a matching pool is incomplete. "
                "Use source: computed, which also names the incomplete pools."
            )
        patience = min(patience * 2, _MOST_PATIENCE)
    return _read_status(status)


def _ask(client: Client, resource: Resource, spec: Entry, patience: float, deadline: float, warn: Warn) -> Entry | None:
    """Make one request, and return its status, or None if it gets no answer in time."""
    # With generateName, a request whose reply was lost could never be found again.
    name = f"patchwork-{uuid.uuid4().hex}"
    may_exist = True
    try:
        try:
            client.create(
                resource, {"apiVersion": resource.api_version, "kind": KIND, "metadata": {"name": name}, "spec": spec}
            )
        except PatchworkError as error:
            if not (isinstance(error, ApiError) and error.reason == "AlreadyExists"):
                may_exist = error.maybe_stored or (isinstance(error, ApiError) and error.status >= 500)
                raise
        return _await_status(client, resource, name, spec, min(deadline, time.monotonic() + patience))
    finally:
        if may_exist:
            _delete(client, resource, name, warn)


def _await_status(client: Client, resource: Resource, name: str, spec: Entry, deadline: float) -> Entry | None:
    pause = 0.05
    while True:
        if not (request := client.get(resource, name)):
            raise PatchworkError(f"The {KIND} {name} was deleted before it was answered. Run the task again.")
        if _PARTITION_FIELD in spec and _PARTITION_FIELD not in request["spec"]:
            raise PatchworkError(
                f"This cluster's {KIND} cannot express partition_attribute. Leave it out, or use source: computed."
            )
        status: Entry = request.get("status") or {}
        conditions = {
            condition["type"]: condition
            for condition in status.get("conditions") or ()
            if condition.get("status") == "True"
        }
        if failed := conditions.get("Failed"):
            cause = (
                ": ".join(filter(None, [failed.get("reason"), failed.get("message")])).rstrip(".") or "no reason given"
            )
            raise PatchworkError(
                f"The cluster failed the {KIND}: {cause}. Run the task again, or use source: computed."
            )
        if "Complete" in conditions:
            return status
        if (left := deadline - time.monotonic()) <= 0:
            return None
        time.sleep(min(pause, left))
        pause = min(pause * 2, 2)


def _delete(client: Client, resource: Resource, name: str, warn: Warn) -> None:
    """A failure here must hide neither the answer nor the first error."""
    try:
        client.delete(resource, name)
    except PatchworkError as error:
        warn(f"The {KIND} {name} may be left behind; an answered one expires after an hour. {error.msg}")


def _read_status(status: Entry) -> tuple[list[Entry], int]:
    pools = [{key: pool.get(key) for key in POOL_KEYS} for pool in _snake_case(status.get("pools") or [])]
    for pool in pools:
        if _voids_counts(pool):
            pool.update(dict.fromkeys(COUNTS))
    lacks_counts = any(pool[key] is None for pool in pools if not pool["validation_error"] for key in COUNTS)
    if lacks_counts or status.get("poolCount") is None:
        raise PatchworkError(f"The cluster completed the {KIND} without all of its counts. Use source: computed.")
    return sorted(pools, key=lambda pool: (pool["driver"], pool["pool_name"])), status["poolCount"]


def _voids_counts(pool: Entry) -> bool:
    """Other faults, such as PartitionTypeMissing, concern only the summaries. The prefix is part of the API."""
    fault = pool["validation_error"]
    return bool(fault) and (fault.startswith("PoolIncomplete") or any(pool[key] is None for key in COUNTS))


def _snake_case(value: Any) -> Any:
    if isinstance(value, list):
        return [_snake_case(item) for item in value]
    if isinstance(value, dict):
        return {re.sub("(?=[A-Z])", "_", key).lower(): _snake_case(item) for key, item in value.items()}
    return value
