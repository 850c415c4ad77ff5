"""dra_claim_info: say whether each claim or extended resource can be allocated, and what stands in its way."""

from __future__ import annotations

import re

from .._collector import collector_paused
from .._dra.claims.fetch import ClaimQuery, fetch
from .._dra.claims.results import claim_entries
from .._dra.expressions import library_installed
from .._dra.extended import checked_names
from .._errors import PatchworkError
from .._kube.client import Client
from .base import Params, Result, Run, Task

EVERY_RESOURCE = "all"


def _run(params: Params, client: Client, run: Run) -> Result:
    query = _query(params, client)
    with collector_paused():
        snapshot = fetch(client, query)
        claims = claim_entries(snapshot, query, run.warn)
    if query.pod and not claims:
        run.warn(f"Pod {query.pod} asks for no device: it has no ResourceClaim and no extended resource.")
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
    given = [name.strip() for name in params["extended_resources"] or ()]
    if given and params["name"]:
        raise PatchworkError("name is one ResourceClaim, and extended_resources is for pods. Give only one of them.")
    resources = checked_names(name for name in given if name != EVERY_RESOURCE)
    return ClaimQuery(namespace, params["name"], params["pod"], resources, EVERY_RESOURCE in given)


TASK = Task(
    name="dra_claim_info",
    argument_spec={
        "name": {"type": "str"},
        "pod": {"type": "str"},
        "namespace": {"type": "str"},
        "all_namespaces": {"type": "bool", "default": False},
        "extended_resources": {"type": "list", "elements": "str"},
    },
    run=_run,
    has_libraries=lambda _arguments: library_installed(),
    returns={"claims": None},
    mutually_exclusive=[("name", "pod")],
)
