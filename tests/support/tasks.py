"""Run a task's own code in this process: the fast path without ansible-playbook's start-up."""

import json

from plugins.module_utils._tasks.base import Run, execute


def run_task(task, cluster, check_mode=False, diff=False, fails=False, **arguments):
    """The result, which has failed exactly if `fails`. With `fails=None` either is fine."""
    arguments = json.loads(json.dumps({"kubeconfig": cluster.kubeconfig, **arguments}, default=str))
    result = execute(task, arguments, Run(check_mode=check_mode, diff=diff))
    result.setdefault("warnings", [])
    assert fails is None or result.get("failed", False) == fails, result.get("msg", result)
    return result
