"""dra_pool_status: count the devices of each pool, and wait for a count if asked."""

from __future__ import annotations

import time
from typing import Any

from .._collector import collector_paused
from .._dra import native
from .._dra.count import Count, count
from .._dra.details import read_details
from .._dra.expressions import library_installed
from .._dra.extended import ExtendedResources, checked_names
from .._dra.fetch import fetch, scheduler_of
from .._dra.goals import Goal
from .._dra.model import Filters
from .._dra.results import COUNTS, answer, namespace_entries, pool_entries, workload_entries
from .._errors import PatchworkError
from .._kube.client import Client
from .base import Params, Result, Run, Task

POLL_SECONDS = 1.0

FILTER_OPTIONS: dict[str, Any] = {
    "driver": {"type": "str"},
    "pool_name": {"type": "str"},
    "node_name": {"type": "str"},
    "device_class": {"type": "str"},
    # As a list, Ansible would split a single expression at its commas.
    "device_selectors": {"type": "raw"},
    "device_names": {"type": "list", "elements": "str"},
    "extended_resources": {"type": "list", "elements": "str"},
    "schedulable_only": {"type": "bool", "default": False},
}
DETAIL_OPTIONS: dict[str, Any] = {
    "limit": {"type": "int"},
    "devices": {"type": "bool", "default": False},
    "partition_attribute": {"type": "str"},
}
_OPTIONS: dict[str, Any] = {
    **FILTER_OPTIONS,
    **DETAIL_OPTIONS,
    "wait_available": {"type": "int"},
    "wait_same_node": {"type": "bool", "default": False},
    "wait_idle": {"type": "bool", "default": False},
    "wait_timeout": {"type": "int", "default": 300},
    "workloads": {"type": "bool", "default": False},
    "node_problems": {"type": "bool", "default": False},
    "source": {"type": "str", "choices": ["computed", "native"], "default": "computed"},
}
_COMPUTED_ONLY = (
    "node_name",
    "device_class",
    "device_selectors",
    "device_names",
    "extended_resources",
    "schedulable_only",
    "devices",
    "workloads",
    "node_problems",
    "wait_available",
    "wait_same_node",
    "wait_idle",
)


def _run(params: Params, client: Client, run: Run) -> Result:
    try:
        _check(params)
        found = _native(params, client, run) if params["source"] == "native" else _computed(params, client, run)
    except PatchworkError as error:
        error.result["source"] = params["source"]
        raise
    return {"source": params["source"], **found}


def _check(params: Params) -> None:
    for option in ("driver", "pool_name", "node_name", "device_class", "partition_attribute"):
        # A variable that came out blank must not widen the question to the whole cluster.
        if params[option] is not None and not params[option].strip():
            raise PatchworkError(f"{option} is blank. Give it a value, or leave it out.")
    if params["device_names"] is not None and not all(name.strip() for name in params["device_names"] or [""]):
        raise PatchworkError("device_names is empty or has a blank name. Name each device, or leave it out.")
    if params["limit"] is not None and not 1 <= params["limit"] <= native.MAX_POOLS:
        raise PatchworkError(
            f"limit is {params['limit']}. Give 1 to {native.MAX_POOLS}, or leave it out to get every pool."
        )
    if params["wait_available"] is not None and params["wait_available"] < 1:
        raise PatchworkError(
            f"wait_available is {params['wait_available']}. Give the number of devices to wait for, 1 or more."
        )
    if params["wait_timeout"] is None or params["wait_timeout"] < 0:
        raise PatchworkError(f"wait_timeout is {params['wait_timeout']}. Give a number of seconds, 0 or more.")
    if params["wait_same_node"] and params["wait_available"] is None:
        raise PatchworkError("wait_same_node needs wait_available. Say how many devices to wait for.")


def _filters(params: Params) -> Filters:
    given = params["device_selectors"]
    expressions = [] if given is None else given if isinstance(given, list) else [given]
    if not all(isinstance(expression, str) and expression.strip() for expression in expressions):
        raise PatchworkError(
            "device_selectors takes CEL expressions as text, none of them blank. Write each as a quoted string."
        )
    return Filters(
        params["driver"],
        params["pool_name"],
        params["node_name"],
        params["device_class"],
        tuple(expressions),
        checked_names(params["extended_resources"] or ()),
        bool(params["schedulable_only"]),
        tuple(name.strip() for name in params["device_names"] or ()),
    )


def _computed(params: Params, client: Client, run: Run) -> Result:
    filters = _filters(params)
    goal = Goal(params["wait_available"], bool(params["wait_same_node"]), bool(params["wait_idle"]))
    counted, obstacle = _read_until(goal, client, filters, 0 if run.check_mode else params["wait_timeout"], run)
    for warning in counted.warnings:
        run.warn(warning)
    with_devices = bool(params["devices"])
    with collector_paused():
        details = read_details(
            client,
            counted,
            with_nodes=with_devices or params["node_problems"],
            with_workloads=with_devices or params["workloads"],
            warn=run.warn,
        )
    pools = pool_entries(counted, details, params["partition_attribute"], with_devices, run.warn)
    result = {
        **answer(pools, len(pools), params["limit"], run.warn),
        "namespaces": namespace_entries(counted),
        "workloads": workload_entries(counted, details),
        "not_read": list(details.not_read),
    }
    if obstacle and run.check_mode:
        run.warn(f"Check mode reads once. A real run would wait: {obstacle}.")
    elif obstacle:
        counts = ", ".join(f"{result['summary'][key]} {key.removesuffix('_devices')}" for key in COUNTS)
        raise PatchworkError(
            f"Gave up after {params['wait_timeout']} s ({counts}): {obstacle}. "
            "Check the filters, free the devices, or raise wait_timeout.",
            **result,
        )
    return result


def _count(client: Client, filters: Filters) -> Count:
    cluster = fetch(client, filters)
    extended = ExtendedResources(cluster, scheduler_of(client)) if filters.extended_resources else None
    return count(cluster, filters, extended)


def _read_until(goal: Goal, client: Client, filters: Filters, timeout: float, run: Run) -> tuple[Count, str | None]:
    deadline, shown = time.monotonic() + timeout, None
    while True:
        started = time.monotonic()
        with collector_paused():
            counted = _count(client, filters)
        obstacle, now = goal.obstacle(counted), time.monotonic()
        if not obstacle or now >= deadline:
            return counted, obstacle
        if obstacle != shown:
            shown = obstacle
            run.progress(" ".join([f"Waiting: {obstacle}.", *counted.warnings]))
        del counted  # A large cluster is not held twice.
        # Where a read is slow, rest twice as long as it took, to spare the server.
        time.sleep(min(max(POLL_SECONDS, 2 * (now - started)), deadline - now))


def _native(params: Params, client: Client, run: Run) -> Result:
    if refused := [option for option in _COMPUTED_ONLY if params[option]]:
        raise PatchworkError(
            f"source: native cannot express {', '.join(refused)}. Leave that out, or use source: computed."
        )
    if not params["driver"]:
        raise PatchworkError("source: native needs driver. Name one, such as gpu.example.com, or use source: computed.")
    if run.check_mode:
        return {"skipped": True, "msg": f"source: native creates a {native.KIND}, which check mode does not allow."}
    pools, pool_count = native.request_pools(
        client, params["driver"], params["pool_name"], params["partition_attribute"], params["wait_timeout"], run.warn
    )
    if not pool_count:
        wanted = f"driver {params['driver']}" + (f" and pool_name {params['pool_name']}" if params["pool_name"] else "")
        run.warn(f"No pool matches {wanted}. kubectl get resourceslices lists what is there.")
    elif len(pools) < pool_count:
        run.warn(f"The cluster gave {len(pools)} of {pool_count} pools, so there is no summary. Use source: computed.")
    return answer(pools, pool_count, params["limit"], run.warn)


TASK = Task(
    name="dra_pool_status",
    argument_spec=_OPTIONS,
    run=_run,
    has_libraries=lambda given: library_installed() or not (given.get("device_class") or given.get("device_selectors")),
    returns=dict.fromkeys(
        ("source", "pool_count", "truncated", "pools", "summary", "drivers", "namespaces", "workloads", "not_read")
    ),
)
