"""dra_claim_info: say whether each claim can be allocated, and what stands in its way."""

from __future__ import annotations

import re

from .._collector import collector_paused
from .._dra.claims.fetch import ClaimQuery, fetch
from .._dra.claims.results import claim_entries
from .._dra.expressions import library_installed
from .._errors import PatchworkError
from .._kube.client import Client
from .base import Params, Result, Run, Task


def _run(params: Params, client: Client, run: Run) -> Result:
    query = _query(params, client)
    with collector_paused():
        snapshot = fetch(client, query)
        claims = claim_entries(snapshot, run.warn)
    if query.pod and not claims:
        run.warn(
            f"Pod {query.pod} uses no ResourceClaim. If it asks for a resource such as nvidia.com/gpu, "
            "count that with extended_resources in dra_pool_status."
        )
    return {"claims": claims}


def _query(params: Params, client: Client) -> ClaimQuery:
    for option in ("name", "pod", "namespace"):
        # A variable that came out blank must not change the question.
        if params[option] is not None and not params[option].strip():
            raise PatchworkError(f"{option} is blank. Give it a value, or leave it out.")
        if params[option] is not None and not re.fullmatch(r"[a-z0-9.-]+", params[option]):
            raise PatchworkError(
                f"{option} is {params[option]!r}, which cannot be a name in Kubernetes. "
                "Give one name in lower case, without its kind or namespace."
            )
    if params["all_namespaces"] and params["namespace"]:
        raise PatchworkError(f"all_namespaces contradicts the namespace {params['namespace']}. Give only one of them.")
    namespace = None if params["all_namespaces"] else params["namespace"] or client.namespace
    return ClaimQuery(namespace, params["name"], params["pod"])


TASK = Task(
    name="dra_claim_info",
    argument_spec={
        "name": {"type": "str"},
        "pod": {"type": "str"},
        "namespace": {"type": "str"},
        "all_namespaces": {"type": "bool", "default": False},
    },
    run=_run,
    has_libraries=lambda _arguments: library_installed(),
    returns={"claims": None},
    mutually_exclusive=[("name", "pod")],
)
