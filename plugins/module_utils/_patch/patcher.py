"""`Patcher` is the front door of the package: a spec goes in, and a change set comes out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from .._fields.schema import Schema
from .._fields.values import Object
from .._kube.client import Client
from .._kube.discovery import Resource
from .model.conditions import Condition
from .ordinary.context import PatchContext, Warn
from .ordinary.execute import Outcome
from .ordinary.outage import Outage
from .ordinary.targets import TargetSet
from .policy import activity
from .spec import PatchSpec
from .verbs import apply, inspect, joint_write, lift, release, resolve, undo
from .verbs.change_set import ChangeSet


class Patcher:
    """A verb raises only before its first write to an object. After that, a failure is one target's outcome."""

    def __init__(
        self, client: Client, check_mode: bool = False, progress: Callable[[str], None] = lambda _: None
    ) -> None:
        self.client, self.check_mode = client, check_mode
        self._context = PatchContext(client, check_mode, progress)

    def run(self, spec: PatchSpec, warn: Warn) -> ChangeSet:
        """Apply, undo or release the patch, as its `state` says."""
        return {"present": self.apply, "absent": self.undo, "released": self.release}[spec.state](spec, warn)

    def apply(self, spec: PatchSpec, warn: Warn) -> ChangeSet:
        self._context.forget_kinds()
        return apply.apply(self._context, spec, warn)

    def undo(self, spec: PatchSpec, warn: Warn) -> ChangeSet:
        return undo.undo(self._context, replace(spec, state="absent"), warn)

    def release(self, spec: PatchSpec, warn: Warn) -> ChangeSet:
        return release.release(self._context, replace(spec, state="released", rollback=False), warn)

    def lift(self, spec: PatchSpec, warn: Warn) -> ChangeSet:
        """Remove only the patch's policies."""
        return lift.lift(self._context, replace(spec, state="absent"), warn)

    def write_jointly(
        self, tasks: Sequence[tuple[PatchSpec, Sequence[TargetSet]]], outage: Outage
    ) -> list[tuple[PatchSpec, Outcome]]:
        """Store what the tasks change in a workload that they share, in one write. Each task must still be run."""
        self._context.forget_kinds()
        return joint_write.write_jointly(self._context, tasks, outage)

    def schema(self, resource: Resource) -> Schema | None:
        return self._context.schema(resource)

    def why_not_wanted(self, obj: Object, patch_name: str, conditions: Sequence[Condition]) -> str:
        """Return why a patch with these conditions is inactive on the object, or nothing if it is not."""
        return activity.why_not_wanted(obj, patch_name, conditions, self._context.releases.read_if_possible)

    def inspect(self) -> inspect.Inspection:
        return inspect.Inspection(self._context)

    def resolve(self, spec: PatchSpec, warn: Warn) -> list[TargetSet]:
        """Check the spec against the cluster's kinds, as each verb does first, and return its targets."""
        return resolve.resolve(self._context, spec, warn)
