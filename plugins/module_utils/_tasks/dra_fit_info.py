"""dra_fit_info: say whether the pods of a manifest would be placed, if it were submitted now."""

from __future__ import annotations

import re
from typing import Any

from .._collector import collector_paused
from .._documents import check_depth, parse_documents, read_documents
from .._dra.expressions import library_installed
from .._dra.fit.fetch import fetch
from .._dra.fit.manifest import read_manifest
from .._dra.fit.results import answer, requested_pods
from .._errors import PatchworkError
from .._kube.client import Client
from .base import Params, Result, Run, Task


def _run(params: Params, client: Client, run: Run) -> Result:
    if params["replicas"] is not None and params["replicas"] < 1:
        raise PatchworkError(f"replicas is {params['replicas']}. Give 1 or more, or leave it out.")
    # A variable that came out blank must not change the question.
    if params["namespace"] is not None and not re.fullmatch(r"[a-z0-9-]+", params["namespace"]):
        raise PatchworkError(f"namespace is {params['namespace']!r}. Give one name in lower case, or leave it out.")
    manifest = read_manifest(_documents(params), "The manifest", params["namespace"], client.namespace)
    requested = requested_pods(manifest, params["replicas"])
    with collector_paused():
        return answer(fetch(client, manifest), requested, run.warn)


def _documents(params: Params) -> list[Any]:
    definition = params["definition"]
    if params["src"]:
        return read_documents(params["src"], params["src"])
    if definition is None:
        raise PatchworkError("There is nothing to place. Give a Pod or a workload as definition, or its file as src.")
    if isinstance(definition, str):
        return parse_documents(definition, "The definition")
    check_depth([definition], "The definition")
    return [definition]


TASK = Task(
    name="dra_fit_info",
    argument_spec={
        "definition": {"type": "raw"},
        "src": {"type": "path"},
        "replicas": {"type": "int"},
        "namespace": {"type": "str"},
    },
    run=_run,
    has_libraries=lambda _arguments: library_installed(),
    returns=dict.fromkeys(("fits", "requested", "placed", "nodes", "reason", "message", "not_judged")),
    mutually_exclusive=[("definition", "src")],
)
