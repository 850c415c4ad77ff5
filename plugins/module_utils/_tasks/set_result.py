"""What k8s_ssa_patch_set returns for one patch, from its own steps and from its pruning."""

from __future__ import annotations

from .._fields.values import Object
from .._patch.enforced.policies import CREATED
from .._patch.policy import note
from .._redact import scrub
from .._sets import drift
from .._sets.drift import FAILED, INTACT, MISSING, ORPHANED, OUTDATED, Finding
from .._sets.members import Member
from .._sets.prune import Leftovers
from .._sets.steps import Step
from .base import Result, Run

_HAS_LEFT = "The patch has left the set."
_NO_LONGER_A_TARGET = "The patch is on it, and no longer targets it."
_OTHER_POLICY = "Its policy is not as its document asks."


def patch_result(name: str, member: Member | None, leftovers: Leftovers, run: Run) -> Result:
    """With its `diff`. Warnings go to `run`."""
    own = [(step, step.result()) for step in (member.steps if member else ())]
    undos = [(step, step.result()) for step in leftovers.steps]
    findings = [finding for step, result in own for finding in _of_own_step(step, result)]
    findings += _of_pruning(leftovers, undos, is_member=member is not None)
    for step, _result in own + undos:
        for warning in step.run.warnings:
            run.warn(f"{name}: {warning}")
    results = [result for _step, result in own + undos]
    changed = any(result["changed"] for result in results)
    failed = bool(leftovers.error) or any(result.get("failed") for result in results)
    status, stamp = drift.status_of(findings), _stamp(name, member, leftovers, run)
    return {
        "patch_name": name,
        "file": member.origin.source if member and member.origin.is_file else None,
        "status": status,
        "msg": scrub(drift.message_of(findings), run.secrets),
        "changed": changed,
        "failed": failed,
        "mended": status != INTACT and not (run.check_mode or failed or leftovers.remains),
        "objects": [entry for result in results for entry in result["objects"]],
        "policies": [policy for result in results for policy in result["policies"]],
        **stamp,
        "reason": stamp["reason"] or (member.reason if member else None),
        "diff": [diff for result in results for diff in result.get("diff", ())],
    }


def _of_own_step(step: Step, result: Result) -> list[Finding]:
    findings = [drift.of_outcome(outcome, step.request.mode) for outcome in step.outcomes]
    if result.get("failed") and not any(outcome.failed for outcome in step.outcomes):
        return [*findings, Finding(FAILED, text=result["msg"])]
    if step.not_previewed:
        return [Finding(MISSING, text=step.not_previewed)]
    if _has_lost_its_policy(step):
        # A new policy writes each object's note anew, though the document is the same.
        return [
            *(finding for finding in findings if finding.status != OUTDATED),
            Finding(MISSING, text=drift.NO_POLICY),
        ]
    if step.performed.policies and drift.status_of(findings) == INTACT:
        return [Finding(OUTDATED, text=_OTHER_POLICY)]
    if not findings and not step.request.mode.ends_patch:
        return [Finding(INTACT, text="No object matches.")]
    return findings


def _has_lost_its_policy(step: Step) -> bool:
    """Or never had one, and has no object. It is otherwise where a document has only now turned enforce on."""
    if CREATED not in step.performed.policies.values():
        return False
    objects = list(filter(None, map(drift.as_found, step.outcomes)))
    return not objects or any(note.is_on(obj, step.request.patch_name) for obj in objects)


def _of_pruning(leftovers: Leftovers, undos: list[tuple[Step, Result]], is_member: bool) -> list[Finding]:
    status, text = (OUTDATED, _NO_LONGER_A_TARGET) if is_member else (ORPHANED, _HAS_LEFT)
    findings = [Finding(status, str(place), text) for place in (*leftovers.policies, *leftovers.strays)]
    if not (findings or is_member or leftovers.error):
        findings.append(Finding(status, text=f"{_HAS_LEFT} Nothing of it is left for this set to undo."))
    if leftovers.kept_because:
        findings.append(Finding(status, text=f"It is not undone, because {leftovers.kept_because}."))
    findings += [Finding(status, text=text) for text in leftovers.notes]
    failures = [leftovers.error, *(result["msg"] for _step, result in undos if result.get("failed"))]
    return findings + [Finding(FAILED, text=failure) for failure in failures if failure]


def _stamp(name: str, member: Member | None, leftovers: Leftovers, run: Run) -> Object:
    """As one of its objects has it after the run. What check mode predicts was written by no one."""
    steps = member.steps if member else leftovers.steps
    objects = [
        outcome.last if member and not run.check_mode else drift.as_found(outcome)
        for step in steps
        for outcome in sorted(step.outcomes, key=lambda outcome: outcome.changed == run.check_mode)
    ]
    entries = (drift.entry_on(obj, name, None) for obj in (*objects, *leftovers.strays.values()))
    return drift.stamp_of([next(filter(None, entries), None)])
