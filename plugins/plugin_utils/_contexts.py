"""Run one task on several contexts of a kubeconfig, for the playbooks that report on many clusters."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor

from ..module_utils._errors import PatchworkError
from ..module_utils._kube.config import context_names, current_context, variables_of, with_environment
from ..module_utils._tasks.base import Params, Result, Run, Task, execute

# A task that has this variable returns `clusters`, with a result for each, and a cluster's failure does not fail it.
# It is a list of names, or `all`. An empty list is the one cluster that the task would use anyway.
VARIABLE = "_patchwork_contexts"
ALL = "all"
AT_ONCE = 32
# Each of these would hold for every context, and so send all the work, or one cluster's secret, to the wrong server.
_OF_ONE_CLUSTER = ("host", "api_key", "username", "password", "client_cert", "client_key", "ca_cert")


def arguments_by_context(contexts: list[str] | str, arguments: Params) -> dict[str, Params]:
    if not contexts:
        return {arguments.get("context") or "": arguments}
    options = with_environment(arguments)
    for option in filter(options.get, _OF_ONE_CLUSTER):
        name = next(filter(os.environ.get, variables_of(option)), option)
        raise PatchworkError(
            f"contexts takes each cluster's address and user from the kubeconfig, and {name} would replace that for "
            "all of them. Unset it. In AWX, give the job a kubeconfig in place of a Kubernetes credential."
        )
    names = _every_context(options) if contexts == ALL else contexts
    return {name: {**arguments, "context": name} for name in names}


def known_and_current(arguments: Params, needed_by: str) -> tuple[list[str], str]:
    """Return the kubeconfig's contexts, and the one that says where a task with these arguments goes."""
    options = with_environment(arguments)
    if options.get("host") or not (current := options.get("context") or current_context(options)):
        raise PatchworkError(
            f"{needed_by} goes by the name of the cluster's context, and this run has none. Give it a kubeconfig with "
            "no host beside it, or name the cluster's folder in overlays."
        )
    return context_names(options), current


def _every_context(options: Params) -> list[str]:
    if not (names := context_names(options)):
        raise PatchworkError(
            "contexts is all, and no kubeconfig with a context was found. Set kubeconfig or KUBECONFIG."
        )
    return names


def in_parallel(task: Task, arguments: Mapping[str, Params], new_run: Callable[[], Run]) -> dict[str, Result]:
    def run_on(context: str) -> Result:
        run = new_run()
        if context and (show := run.show):
            run.show = lambda message: show(f"{context}: {message}")
        return execute(task, copy.deepcopy(arguments[context]), run)

    with ThreadPoolExecutor(AT_ONCE) as threads:
        return dict(zip(arguments, threads.map(run_on, arguments)))


def joined(results: Mapping[str, Result]) -> Result:
    clusters, diffs = [], []
    warned: dict[str, list[str]] = {}
    for context, result in results.items():
        for warning in result.pop("warnings", None) or ():
            warned.setdefault(warning if isinstance(warning, str) else warning.event.msg, []).append(context)
        for diff in result.pop("diff", None) or ():
            diffs.append(
                {key: text if key in ("before", "after") else _from(text, [context]) for key, text in diff.items()}
            )
        kept = {key: value for key, value in result.items() if key not in ("invocation", "exception", "ansible_facts")}
        clusters.append({"context": context or None, "failed": False, **kept})
    return {
        "changed": any(cluster.get("changed") for cluster in clusters),
        "clusters": clusters,
        **({"diff": diffs} if diffs else {}),
        **({"warnings": [_from(warning, contexts) for warning, contexts in warned.items()]} if warned else {}),
    }


def _from(text: str, contexts: list[str]) -> str:
    first, *more = contexts
    return f"{first}{f' and {len(more)} more' if more else ''}: {text}" if first else text
