"""The options of k8s_ssa_patch, and the checked request that they make."""

from __future__ import annotations

from ansible.module_utils.basic import missing_required_lib

from .._errors import PatchworkError
from .._fields.pointer import Pointer
from .._kube.client import Client
from .._patch.model.awaited_field import AwaitedField
from .._patch.model.intent import check_name
from .._patch.options import TARGET_OPTIONS
from .._patch.ordinary.execute import Mode
from .._patch.ordinary.wait import Wait
from .._patch.verbs.request import Request, target_sets_of
from . import report
from .base import Params, Run


def request_of(params: Params, client: Client, run: Run) -> Request:
    """From options that fit ARGUMENT_SPEC. It asks the server only about kinds, and writes nothing."""
    if not report.HAS_JSONPATCH:
        raise PatchworkError(missing_required_lib("jsonpatch"))
    check_name(params["patch_name"])
    mode, everywhere = _mode(params, run), params["everywhere"]
    if everywhere:
        _check_everywhere(params)
    target_sets = () if everywhere else tuple(target_sets_of(params, client, run.warn))
    return Request(params["patch_name"], mode, target_sets, everywhere, params["return_object"])


def _check_everywhere(params: Params) -> None:
    if params["state"] == "present":
        raise PatchworkError(
            "everywhere finds the objects that have the patch already, so it needs state: absent or released. "
            "To patch every object of a kind, set kind, all_objects and all_namespaces instead."
        )
    if given := [name for name in (*TARGET_OPTIONS, "definition", "src", "subresource") if params[name]]:
        raise PatchworkError(
            f"everywhere stands in place of a target, so leave out {', '.join(given)}. "
            "To reach only one kind or namespace, leave out everywhere, and set kind with all_objects: true."
        )


def _mode(params: Params, run: Run) -> Mode:
    wait = _wait(params, run)
    if params["rollback_on_failure"] and not wait.for_readiness:
        run.warn(
            "rollback_on_failure does nothing without wait, as only a wait can fail after the write. Set wait: true."
        )
    return Mode(
        state=params["state"],
        if_missing=params["if_missing"],
        status=bool(params["subresource"]),
        check_mode=run.check_mode,
        wait=wait,
        rollback=params["rollback_on_failure"] and params["state"] != "released",
        enforce=params["enforce"],
    )


def _wait(params: Params, run: Run) -> Wait:
    condition, field = params["wait_condition"], params["wait_field"]
    if condition:
        condition = {**condition, "status": str(condition["status"]).capitalize()}
        if condition["status"] not in ("True", "False", "Unknown"):
            raise PatchworkError("wait_condition's status must be True, False or Unknown.")
    if params["wait_timeout"] < 0:
        raise PatchworkError("wait_timeout must be 0 seconds or more.")
    awaited = AwaitedField(Pointer.parse(field["path"]), field["value"]) if field else None
    return Wait(bool(params["wait"] or condition or awaited), params["wait_timeout"], condition, awaited, run.progress)
