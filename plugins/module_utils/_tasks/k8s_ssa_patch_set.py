"""The k8s_ssa_patch_set task: check every document, bring the cluster to the set, and say what was found."""

from __future__ import annotations

import contextlib
from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from .._errors import NotServed, PatchworkError, abbreviate
from .._kube.client import Client
from .._patch import status
from .._patch.patcher import Patcher
from .._redact import scrub
from .._sets import inventory
from .._sets.documents import SetDocument
from .._sets.members import Member, member_of
from .._sets.prune import Leftovers
from .._sets.steps import Runner
from .._sets.store import Store
from .._sets.sync import Sync
from . import report, set_documents
from .base import Params, Result, Run, Task
from .set_result import patch_entry

ARGUMENT_SPEC: dict[str, Any] = {
    "name": {"type": "str", "required": True},
    "src": {"type": "path"},
    "patches": {"type": "list", "elements": "dict"},
    "overlays": {"type": "list", "elements": "path"},
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "prune": {"type": "bool", "default": True},
    "inventory_namespace": {"type": "str", "default": "kube-system"},
}
_FAILURES_SHOWN = 5


def _run(params: Params, client: Client, run: Run) -> Result:
    report.require_jsonpatch()
    patches, is_absent = _patches(params), params["state"] == "absent"
    runner = Runner(Patcher(client, run.check_mode, run.progress))
    store = Store(client, params["name"], params["inventory_namespace"], run.check_mode)
    sync, failure = Sync(runner, store, run.warn, prunes=params["prune"] or is_absent), None
    try:
        with store.locking(run.warn):
            if is_absent:
                sync.undo(_served_members(patches, runner))
            else:
                sync.apply([member_of(name, patches[name], runner) for name in patches])
    except PatchworkError as error:
        failure = error.msg
    entries = _entries(sync, run)
    diffs = [diff for entry in entries for diff in entry.pop("diff")]
    changed = store.changed or any(entry["changed"] for entry in entries)
    failure = " ".join(filter(None, (_failed_patches(entries), failure)))
    result = {
        "changed": changed,
        "in_sync": not (store.changed or failure or any(entry["drifted"] for entry in entries)),
        "patches": entries,
        **({"diff": diffs} if run.diff else {}),
    }
    if failure:
        raise PatchworkError(failure, **result)
    _warn_of_adoption(params["name"], sync, entries, run)
    return {**result, "msg": scrub(_summary(entries, store, is_absent), run.secrets)}


def _patches(params: Params) -> dict[str, list[SetDocument]]:
    """Return the documents by patch. The controller has turned `src` into `patches`."""
    inventory.check_set_name(params["name"] or "")
    if not (params["inventory_namespace"] or "").strip():
        raise PatchworkError("inventory_namespace is blank. Give it a value, or leave it out.")
    if not params["patches"] and params["state"] != "absent":
        raise PatchworkError(
            f"The set {params['name']} has no patch. Give it a folder of .yml, .yaml or .json files as src, or a list "
            "as patches. To undo all of it, set state: absent."
        )
    return set_documents.by_patch(params["patches"] or [], prunes=params["prune"] and params["state"] != "absent")


def check_documents(arguments: Params) -> None:
    """Raise for a fault in the set itself, so that it is one error and is blamed on no cluster."""
    own = {name: value for name, value in arguments.items() if name in ARGUMENT_SPEC}
    checked = ArgumentSpecValidator(ARGUMENT_SPEC).validate(own)
    if not (checked.error_messages or "src" in own):
        _patches(checked.validated_parameters)


def _served_members(patches: dict[str, list[SetDocument]], runner: Runner) -> list[Member]:
    """A kind that the server does not have has no patch to undo."""
    members = []
    for name in patches:
        with contextlib.suppress(NotServed):
            members.append(member_of(name, patches[name], runner))
    return members


def _entries(sync: Sync, run: Run) -> list[Result]:
    orphans = [
        name
        for name, found in sync.leftovers.items()
        if name not in sync.members and (name in sync.listed or found.strays or found.failed or found.has_changed)
    ]
    return [
        patch_entry(name, sync.members.get(name), sync.leftovers.get(name) or Leftovers(name), run)
        for name in (*sync.members, *orphans)
    ]


def _failed_patches(entries: list[Result]) -> str:
    if not (failed := [entry for entry in entries if entry["failed"]]):
        return ""
    said = [f"{entry['file'] or entry['patch_name']}: {entry['msg']}" for entry in failed[:_FAILURES_SHOWN]]
    rest = ["See patches for the rest."] if failed[_FAILURES_SHOWN:] else []
    return " ".join([f"{len(failed)} of {len(entries)} patches failed.", *said, *rest])


def _warn_of_adoption(set_name: str, sync: Sync, entries: list[Result], run: Run) -> None:
    was_there = (status.INTACT, status.ADOPTED, status.OVERWRITTEN, status.STALE, status.OUTDATED)
    adopted = [entry["patch_name"] for entry in entries if entry["status"] in was_there and entry["applied_at"]]
    if adopted and not sync.listed:
        run.warn(
            f"The set {set_name} has no inventory, and adopts patches that are on the cluster already: "
            f"{abbreviate(adopted, 3)}. If its inventory was lost, it cannot prune what had left it by then. "
            "The playbook patchwork.kube.patch_report shows such patches as in no set."
        )


def _summary(entries: list[Result], store: Store, is_absent: bool) -> str:
    statuses = [entry["status"] for entry in entries]
    if not entries:
        return f"There was nothing to undo. The set has no inventory {store.name}." if is_absent else ""
    counts = ", ".join(f"{statuses.count(each)} {each}" for each in status.BY_URGENCY if each in statuses)
    is_only_the_inventory = store.changed and not any(entry["drifted"] for entry in entries)
    return f"Found {counts}." + " The inventory was missing or out of date." * is_only_the_inventory


TASK = Task(
    name="k8s_ssa_patch_set",
    argument_spec=ARGUMENT_SPEC,
    run=_run,
    has_libraries=lambda _arguments: report.HAS_JSONPATCH,
    returns={"in_sync": False, "patches": []},
    mutually_exclusive=[("src", "patches")],
)
