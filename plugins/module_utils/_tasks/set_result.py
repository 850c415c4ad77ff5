"""What k8s_ssa_patch_set returns for one patch, from its own steps and from its pruning."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import replace

from .._fields.values import Object
from .._patch.enforced.policies import CREATED
from .._patch.ordinary.execute import Outcome
from .._patch.status import (
    FAILED,
    INTACT,
    MISSING,
    NO_DRIFT,
    NO_POLICY,
    ORPHANED,
    OUTDATED,
    STALE,
    PatchStatus,
    Surroundings,
    status_of,
)
from .._redact import scrub
from .._sets import drift
from .._sets.drift import Finding
from .._sets.members import Member
from .._sets.places import unmatched
from .._sets.prune import Leftovers
from .._sets.steps import SetStep
from .base import Result, Run
from .patch_result import result_of

_HAS_LEFT = "The patch has left the set."
_NO_LONGER_A_TARGET = "The patch is on it, and no longer targets it."
_OTHER_POLICY = "Its policy is not as its document asks."


def patch_entry(name: str, member: Member | None, leftovers: Leftovers, run: Run) -> Result:
    """Return the patch's entry with its `diff`, and give its warnings to `run`."""
    own = [(step, _result_of(step, name, run)) for step in (member.steps if member else ())]
    undos = [(step, _result_of(step, name, run)) for step in leftovers.steps]
    found = [(step, result, [_status_before(step, each) for each in step.outcomes]) for step, result in own]
    findings = [finding for step, result, statuses in found for finding in _of_own_step(step, result, statuses)]
    findings += _of_pruning(leftovers, undos, is_member=member is not None)
    results = [result for _step, result in own + undos]
    changed = any(result["changed"] for result in results)
    failed = bool(leftovers.error) or any(result.get("failed") for result in results)
    status, stamp = drift.most_urgent(findings), _stamp(name, member, leftovers, run)
    remains = run.check_mode or failed or leftovers.remains
    return {
        "patch_name": name,
        "file": member.origin.source if member and member.origin.is_file else None,
        "status": status,
        "msg": scrub(drift.message_of(findings), run.secrets),
        "changed": changed,
        "failed": failed,
        "drifted": drift.has_drift(findings),
        "mended": drift.has_drift(findings) and not remains and not any(_stays_stale(step) for step, _result in own),
        "objects": [entry for result in results for entry in result["objects"]],
        "policies": [policy for result in results for policy in result["policies"]],
        **stamp,
        "reason": stamp["reason"] or (member.terms.reason if member else None),
        "expires": member.terms.expires if member else stamp["expires"],
        "held_back": [entry for step, _result, statuses in found for entry in _held_back(step, statuses, run)],
        "diff": [diff for result in results for diff in result.get("diff", ())],
    }


def _status_before(step: SetStep, outcome: Outcome) -> PatchStatus | None:
    obj = None if step.spec.ends_patch else drift.as_found(outcome)
    return status_of(obj, step.spec.name, step.spec.subresource, step.changes.found)


def _held_back(step: SetStep, before: list[PatchStatus | None], run: Run) -> Iterator[Object]:
    """Yield what the patch holds back after the run, which in check mode is as it was."""
    for outcome, found in zip(step.outcomes, before):
        if outcome.changed and not run.check_mode:
            found = status_of(outcome.last, step.spec.name, step.spec.subresource, step.changes.found)
        yield from drift.held_back_of(found, outcome.target.label) if found else ()


def _of_own_step(step: SetStep, result: Result, statuses: list[PatchStatus | None]) -> list[Finding]:
    findings = [drift.of_outcome(outcome, step.spec, found) for outcome, found in zip(step.outcomes, statuses)]
    if step.spec.terms.restart:  # A workload whose checksum holds says nothing of whether the patch is needed.
        is_config_map = (outcome.target.resource.kind == "ConfigMap" for outcome in step.outcomes)
        findings = [finding for finding, counts in zip(findings, is_config_map) if counts or finding.status != INTACT]
    if result.get("failed") and not any(outcome.failed for outcome in step.outcomes):
        return [*findings, Finding(FAILED, text=result["msg"])]
    if step.spec.is_expired:
        has_only_a_policy = bool(step.changes.policies) and not drift.has_drift(findings)
        return [*findings, drift.of_expired(step.spec, "The cluster", is_on_target=has_only_a_policy)]
    if step.not_previewed:
        return [Finding(MISSING, text=step.not_previewed)]
    if CREATED in step.changes.policies.values() and not any(map(drift.as_found, step.outcomes)):
        return [Finding(MISSING, text=NO_POLICY)]
    if step.changes.policies and drift.most_urgent(findings) in NO_DRIFT:
        return [Finding(OUTDATED, text=_OTHER_POLICY)]
    return findings + _of_unmatched(step)


def _of_unmatched(step: SetStep) -> list[Finding]:
    """Return a finding for each of the step's selectors that matches nothing."""
    reached, is_optional = step.reached, step.spec.if_missing == "skip"
    empty = unmatched(step.places, lambda place: place in reached or any(map(place.may_overlap, reached)))
    return [] if step.spec.ends_patch else [drift.of_no_match(is_optional, str(place)) for place in empty]


def _result_of(step: SetStep, name: str, run: Run) -> Result:
    """Return the step's result as k8s_ssa_patch would, and warn in the patch's name."""
    own_run = replace(run, warnings=step.warnings)
    if msg := step.error or step.not_previewed:
        result = {"changed": step.changed, "failed": step.failed, "msg": msg, "objects": [], "policies": []}
    else:
        result = result_of(step.spec, step.changes, own_run)
    for warning in own_run.warnings:
        run.warn(f"{name}: {warning}")
    return result


def _stays_stale(step: SetStep) -> bool:
    """Say whether a part of the patch has nothing to act on after the step either."""
    left = (status_of(outcome.last, step.spec.name, step.spec.subresource, Surroundings()) for outcome in step.outcomes)
    return any(each and each.status == STALE for each in (*_of_unmatched(step), *left))


def _of_pruning(leftovers: Leftovers, undos: list[tuple[SetStep, Result]], is_member: bool) -> list[Finding]:
    status, text = (OUTDATED, _NO_LONGER_A_TARGET) if is_member else (ORPHANED, _HAS_LEFT)
    findings = [Finding(status, str(place), text) for place in (*leftovers.policies, *leftovers.strays)]
    for place, successor in leftovers.successors.items():
        findings += (
            [] if place in leftovers.strays else [Finding(status, str(place), f"It passes to the patch {successor}.")]
        )
    if not (findings or is_member or leftovers.error):
        findings.append(Finding(status, text=f"{_HAS_LEFT} Nothing of it is left for this set to undo."))
    if leftovers.kept_because:
        findings.append(Finding(status, text=f"It is not undone, because {leftovers.kept_because}."))
    findings += [Finding(status, text=text) for text in leftovers.notes]
    failures = [leftovers.error, *(result["msg"] for _step, result in undos if result.get("failed"))]
    return findings + [Finding(FAILED, text=failure) for failure in failures if failure]


def _stamp(name: str, member: Member | None, leftovers: Leftovers, run: Run) -> Object:
    """Return the stamp that one of its objects has after the run. What check mode predicts was written by no one."""
    steps = member.steps if member else leftovers.steps
    objects = [
        outcome.last if member and not run.check_mode else drift.as_found(outcome)
        for step in steps
        for outcome in sorted(step.outcomes, key=lambda outcome: outcome.changed == run.check_mode)
    ]
    found = (status_of(obj, name, None, Surroundings()) for obj in (*objects, *leftovers.strays.values()))
    return drift.stamp_of(itertools.islice((each.stamp for each in found if each), 1))
