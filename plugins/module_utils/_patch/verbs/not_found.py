"""An undo that finds nothing to undo succeeds. It says what it did find, as the task may have a slip in it."""

from __future__ import annotations

import contextlib

from ..._errors import PatchworkError
from ..._fields.values import Object
from ..._kube.client import Client
from .. import status
from ..model.selection import Selection
from ..ordinary.execute import Outcome
from ..ordinary.targets import Target, list_selected
from ..plan.warnings import near_name


def explain(outcomes: list[Outcome], client: Client) -> None:
    for outcome in outcomes:
        if outcome.changed or outcome.failed:
            continue
        if outcome.last and not outcome.msg:
            _list_patches(outcome, outcome.last)
        elif len(outcomes) == 1 and (namespaces := _where_it_is_patched(outcome.target, client)):
            outcome.warnings.append(f"It does not exist, but one of that name has this patch in {namespaces}.")


def _list_patches(outcome: Outcome, obj: Object) -> None:
    name = outcome.target.patch.name
    found = status.statuses(obj, status.Surroundings())
    outcome.warnings += [patch.msg for patch in found if patch.status == status.FAILED]
    others = sorted({patch.patch_name for patch in found} - {name})
    if any(patch.patch_name == name for patch in found):
        outcome.msg = f"It has the patch {name} only on another subresource. Add or leave out subresource: status."
    elif others:
        outcome.msg = f"It has no patch named {name}. Its patches are: {', '.join(others)}."
    else:
        outcome.msg = "It has no patches."
    if near := near_name(name, others):
        outcome.warnings.append(f"It has no patch named {name}. Did you mean {near}?")


def _where_it_is_patched(target: Target, client: Client) -> str:
    def namespace(obj: Object) -> str | None:
        return obj["metadata"]["namespace"] if target.patch.name in status.patch_names(obj) else None

    # This is only a hint, and the user may not be allowed to look.
    with contextlib.suppress(PatchworkError):
        if target.namespace:
            namesakes = Selection(target.name, all_namespaces=True)
            return ", ".join(list_selected(client, target.resource, namesakes, keep=namespace, metadata_only=True))
    return ""
