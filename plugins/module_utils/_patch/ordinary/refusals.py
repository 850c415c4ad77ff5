"""Tell the server's refusals apart, and turn them into a cause and a fix."""

from __future__ import annotations

import re

from ..._convert.kinds import refusal_advice
from ..._errors import ApiError, PatchworkError
from ..._fields import ownership
from ..._fields.paths import Path, leaves
from ..._fields.rendering import render
from ..._fields.values import Object
from ..model.steps import Changed
from ..plan import warnings, writes
from ..plan.draft import Draft


def is_stale(error: PatchworkError, obj: Object) -> bool:
    """Say whether the object changed, went or came since it was read."""
    if not isinstance(error, ApiError):
        return False
    gone = error.reason == "NotFound" and writes.exists(obj)
    return error.status == 409 or gone or any(cause.get("field") == "metadata.uid" for cause in error.causes)


def is_about_content(error: ApiError, obj: Object) -> bool:
    # The server gives an unknown field or a bad quantity no reason or cause, and the status of any internal error.
    is_unreadable = error.status == 500 and bool(
        re.search("typed patch|not declared in schema|failed to convert new object.*quantit", error.detail)
    )
    is_denied_by_admission = error.status == 403 and not error.is_rbac
    return (error.status in (400, 413, 422) or is_unreadable or is_denied_by_admission) and not is_stale(error, obj)


def is_invalid(error: ApiError, obj: Object) -> bool:
    return error.status == 422 and not is_stale(error, obj)


def has_duplicate(error: ApiError) -> bool:
    return any(cause.get("reason") == "FieldValueDuplicate" for cause in error.causes)


def check_owners_versions(error: ApiError, obj: Object) -> None:
    """Raise if the server has failed to show the patched object to a manager in that manager's older API version."""
    owners = [owner for owner in ownership.read(obj) if owner.api_version != obj["apiVersion"] and not owner.patch_name]
    if error.status == 500 and "not declared in schema" in error.detail and owners:
        who = " and ".join(sorted({f"{owner.manager} in {owner.api_version}" for owner in owners}))
        raise PatchworkError(
            f"The patch names a field that only {obj['apiVersion']} has, and the server cannot track it while the "
            f"object is managed by {who}. Have that manager apply the object in {obj['apiVersion']}, or leave the "
            f"field out. The server says: {error.detail}"
        ) from None


def explained(error: ApiError, kind: str, draft: Draft | None) -> PatchworkError:
    # A long quoted value is the whole object, which can hold a Secret's earlier values.
    detail = re.sub(r'Invalid value: "(?:[^"\\]|\\.){200,}"', "Invalid value", error.detail).rstrip(". ")
    to_restore = [step.edit.path for step in draft.dropped if isinstance(step, Changed)] if draft else []
    if draft and not draft.edits:
        return PatchworkError(
            f"The server refuses the undo: {detail}. Undoing would change {_at_fault(to_restore, error)}. "
            "If that cannot be allowed, run the task with state: released, which gives the patch up and keeps "
            "its values."
        )
    advice = [refusal_advice(kind, detail) or "Change the patch so that the result is allowed."]
    if draft:
        advice += warnings.misspelt_containers(draft.edits, draft.live.values)
    if to_restore:
        advice.append(
            f"This run also undoes {_at_fault(to_restore, error)}, which the task no longer names. "
            "To keep that, name it again, or first run the task with state: released."
        )
    return PatchworkError(f"The server refuses the result: {detail}. {' '.join(advice)}")


def _at_fault(paths: list[Path], error: ApiError) -> str:
    """Name the paths that the server's causes point at, or else all of them."""
    fields = [re.sub(r"\[[^\]]*\]", "", cause.get("field", "")) for cause in error.causes]

    def is_blamed(path: Path) -> bool:
        dotted = ".".join(segment for segment in path if isinstance(segment, str))
        return any(field and dotted.startswith(field) for field in fields)

    paths = leaves(paths)
    return ", ".join(map(render, list(filter(is_blamed, paths)) or paths)) or "only the record"
