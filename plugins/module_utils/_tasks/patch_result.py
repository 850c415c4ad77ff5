"""What k8s_ssa_patch returns, from what happened to each target."""

from __future__ import annotations

from .._fields.ownership import MANAGER_PREFIX
from .._fields.values import walk
from .._patch.enforced.policies import listed
from .._patch.ordinary.execute import Outcome
from .._patch.spec import PatchSpec
from .._patch.verbs.change_set import ChangeSet
from .._redact import is_secret, mask_object, scrub
from . import report
from .base import Result, Run

_TARGETS_SHOWN = 5
_KINDS_SHOWN = 10


def result_of(spec: PatchSpec, change_set: ChangeSet, run: Run, return_object: bool = False) -> Result:
    """With `failed` and `msg` where any part of it failed. Warnings go to `run`."""
    outcomes = change_set.outcomes
    _hide_secrets(outcomes, run)
    result = _return_values(spec, change_set, run, return_object)
    _warn(outcomes, run)
    if failures := [text for text in (_failed_targets(outcomes), _unread_kinds(change_set)) if text]:
        return {**result, "failed": True, "msg": scrub(" ".join(failures), run.secrets)}
    if outcomes and all(outcome.is_inactive for outcome in outcomes):
        result["msg"] = scrub(f"The patch is inactive. {_said(outcomes)}", run.secrets)
    elif spec.is_expired:
        result["msg"] = f"The patch expired on {spec.terms.expires}."
    elif spec.ends_patch and not result["changed"] and (outcomes or spec.everywhere):
        verb = "undo" if spec.state == "absent" else "release"
        found = _said(outcomes) or f"No object has the patch {spec.name}."
        result["msg"] = scrub(f"There was nothing to {verb}. {found}", run.secrets)
    return result


def _hide_secrets(outcomes: list[Outcome], run: Run) -> None:
    for outcome in outcomes:
        asked = {**outcome.target.resource.type_meta, "metadata": {}, **outcome.target.patch.body}
        if is_secret(asked):
            run.secrets.update(
                it
                for each in outcome.target.patch.operations
                for _path, it in walk([each.value])
                if isinstance(it, str)
            )
        backed_up = {**outcome.target.resource.type_meta, "metadata": {}, "data": dict(enumerate(outcome.secrets))}
        for obj in (asked, backed_up, outcome.before, outcome.last):
            run.secrets.update(report.secret_values(obj or {}))


def _failed_targets(outcomes: list[Outcome]) -> str:
    failed = [outcome for outcome in outcomes if outcome.failed]
    count = f"{len(failed)} of {len(outcomes)} targets failed. " if failed and len(outcomes) > 1 else ""
    return count + _said(failed)


def _unread_kinds(change_set: ChangeSet) -> str:
    if not (kinds := sorted(change_set.unread)):
        return ""
    more = f" and {len(kinds) - _KINDS_SHOWN} more" if kinds[_KINDS_SHOWN:] else ""
    return (
        f"The patch may still be on these, which could not be read: {', '.join(kinds[:_KINDS_SHOWN])}{more}. "
        f"{kinds[0]}: {change_set.unread[kinds[0]]} See objects for what was found in the other kinds. "
        "To search only one kind, leave out everywhere, and set kind, all_objects and all_namespaces."
    )


def _said(outcomes: list[Outcome]) -> str:
    said = " ".join(f"{outcome.target.label}: {outcome.msg}" for outcome in outcomes[:_TARGETS_SHOWN])
    return said + (" See objects for the rest." if outcomes[_TARGETS_SHOWN:] else "")


def _return_values(spec: PatchSpec, change_set: ChangeSet, run: Run, return_object: bool) -> Result:
    outcomes, policies = change_set.outcomes, change_set.policies
    objects, diffs = [], [report.policy_diff(name, change) for name, change in policies.items()]
    for outcome in outcomes:
        target = outcome.target
        before, after = report.views(outcome.before, outcome.after)
        changes = report.changes(before, after, report.edited_texts(target.patch.name, outcome.before, outcome.after))
        objects.append(
            {
                "api_version": target.resource.api_version,
                "kind": target.resource.kind,
                "namespace": target.namespace,
                "name": target.name,
                "changed": outcome.changed,
                "failed": outcome.failed,
                "msg": outcome.msg and scrub(outcome.msg, run.secrets),
                "changes": changes,
            }
        )
        if changes and run.diff:
            diffs.append(report.diff(target.label, before, after))
    last = outcomes[0].last if return_object and change_set.is_one_object else None
    return {
        "changed": bool(policies) or any(outcome.changed for outcome in outcomes),
        "field_manager": MANAGER_PREFIX + spec.name,
        "objects": objects,
        "policies": listed(policies),
        "result": last and mask_object(last),
        "conflicts": [
            {"object": outcome.target.label, **conflict._asdict()}
            for outcome in outcomes
            for conflict in outcome.conflicts
        ],
        **({"diff": diffs} if run.diff else {}),
    }


def _warn(outcomes: list[Outcome], run: Run) -> None:
    """A warning that holds for a whole fleet is given once."""
    labels: dict[str, list[str]] = {}
    for outcome in outcomes:
        for warning in outcome.warnings if outcome.changed or not outcome.failed else ():
            labels.setdefault(warning, []).append(outcome.target.label)
    for warning, (first, *more) in labels.items():
        run.warn(f"{first}{f' and {len(more)} more' if more else ''}: {warning}")
