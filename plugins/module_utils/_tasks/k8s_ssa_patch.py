"""The k8s_ssa_patch task: check the options, patch the targets, and make the result."""

from __future__ import annotations

from .._errors import PatchworkError
from .._fields.ownership import MANAGER_PREFIX
from .._kube.client import Client
from .._patch.options import MUTUALLY_EXCLUSIVE, OPTIONS, expand_shorthand
from .._patch.patcher import Patcher
from .._patch.read_spec import read_spec
from . import report
from .base import Params, Result, Run, Task
from .patch_result import result_of


def _run(params: Params, client: Client, run: Run) -> Result:
    try:
        report.require_jsonpatch()
        spec = read_spec(params)
        changes = Patcher(client, run.check_mode, run.progress).run(spec, run.warn)
    except PatchworkError as error:
        raise PatchworkError(error.msg, field_manager=MANAGER_PREFIX + params["patch_name"], **error.result) from None
    result = result_of(spec, changes, run, params["return_object"])
    if result.pop("failed", False):
        raise PatchworkError(result.pop("msg"), **result)
    return result


TASK = Task(
    name="k8s_ssa_patch",
    argument_spec=OPTIONS,
    run=_run,
    has_libraries=lambda _arguments: report.HAS_JSONPATCH,
    returns={"field_manager": None, "objects": [], "result": None, "conflicts": [], "policies": []},
    mutually_exclusive=MUTUALLY_EXCLUSIVE,
    expand_shorthand=expand_shorthand,
)
