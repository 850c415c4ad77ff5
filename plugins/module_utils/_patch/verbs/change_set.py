"""Run a verb over its targets, and return what happened as a `ChangeSet`."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..enforced import task as enforced
from ..enforced.enforcement import Enforcement
from ..enforced.planner import PlannerChoice
from ..ordinary.context import Warn
from ..ordinary.execute import Decide, Executor, Outcome
from ..ordinary.targets import key
from ..spec import PatchSpec
from ..status import Surroundings


@dataclass(frozen=True)
class ChangeSet:
    """A change set has an outcome for each target. One that fails does not stop the others."""

    outcomes: list[Outcome] = field(default_factory=list)
    policies: dict[str, str] = field(default_factory=dict)  # Each was created, updated or deleted.
    unread: dict[str, str] = field(default_factory=dict)  # These kinds may still have the patch, for this reason.
    found: Surroundings = field(default_factory=Surroundings)  # It has the patch's policies before the run.
    is_one_object: bool = False  # The spec names a single object.


def executor_of(enforcement: Enforcement, spec: PatchSpec) -> Executor:
    return Executor(enforcement.context, spec, PlannerChoice(enforcement, spec))


def run_targets(enforcement: Enforcement, spec: PatchSpec, found: enforced.Found, decide: Decide) -> list[Outcome]:
    enforcement.target_keys.update(map(key, found[0]))
    executor = executor_of(enforcement, spec)
    outcomes = executor.run(*found, decide)
    enforced.follow_restored_policies(enforcement, executor, outcomes)
    return outcomes


def change_set(enforcement: Enforcement, spec: PatchSpec, outcomes: list[Outcome], warn: Warn) -> ChangeSet:
    target_sets, policies = enforcement.target_sets, enforcement.policies
    if not (outcomes or enforcement.prepared or policies.changes):
        matches_nothing = f"No object matches {selected(enforcement)}, so nothing was done."
        warn(matches_nothing if target_sets else "The definition lists no object.")
    stored = policies.as_found() if spec.enforce and not spec.ends_patch else None
    found = Surroundings(stored, enforcement.context.releases.read_if_possible)
    is_one_object = not spec.has_kinds and len(target_sets) == 1 and target_sets[0].selection.is_one_object
    return ChangeSet(outcomes, policies.changes, found=found, is_one_object=is_one_object)


def selected(enforcement: Enforcement) -> str:
    return " or ".join(dict.fromkeys(str(each.selection) for each in enforcement.target_sets))
