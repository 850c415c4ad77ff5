"""Wait for an object to appear or to become ready. A connection that drops meanwhile is tried again."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from typing import TypeVar

from ..._errors import ApiError, PatchworkError, Unreachable
from ..._fields.document import Document
from ..._fields.rendering import render
from ..._fields.values import Object
from ..._kube.client import Client
from ..model.live import Live
from ..spec import Wait
from . import readiness
from .targets import Target

Found = TypeVar("Found")
_PODS_SHOWN = 10
# How long a controller has to take back a failure that it reported before the patch, which may be the cure.
GRACE_SECONDS = 5


class Waiter:
    def __init__(self, wait: Wait, progress: Callable[[str], None]) -> None:
        self._timeout, self._condition, self._field, self._progress = wait.timeout, wait.condition, wait.field, progress

    def _follows_rollout(self, obj: Object) -> bool:
        return readiness.is_rollout(obj) and not (self._condition or self._field)

    def until_found(self, read: Callable[[], Found | None], what: str, since: float | None = None) -> Found:
        deadline = (since or time.monotonic()) + self._timeout
        for found in _poll(read):
            if found and not isinstance(found, PatchworkError):
                return found
            if time.monotonic() >= deadline:
                break
        if isinstance(found, PatchworkError):
            raise found
        raise PatchworkError(
            f"{what} did not appear within {self._timeout:g} s. Check the target, or raise wait_timeout."
        )

    def until_ready(self, client: Client, target: Target, patched: Object | None) -> tuple[Object, str | None]:
        """Return the ready object, and any warning. `patched` is the object with the patch in force."""
        deadline, seen = time.monotonic() + self._timeout, set()
        grace_ends = time.monotonic() + GRACE_SECONDS
        for obj in _poll(lambda: target.read(client)):
            if obj is None:
                raise PatchworkError(
                    "It was deleted during the wait. Find out what deleted it, and run the task again."
                )
            if isinstance(obj, PatchworkError):
                if time.monotonic() >= deadline:
                    raise obj
                continue
            if patched:
                _refuse_reverted(patched, obj, target.patch.name)
            found = readiness.assess(obj, self._condition, self._field)
            if found.state not in seen:
                # Pods that flap go through the same few states, so they cannot keep the wait alive.
                seen.add(found.state)
                self._progress(f"{target.label}: {found.state}")
                if self._follows_rollout(obj):
                    deadline = time.monotonic() + self._timeout
            if found.ready:
                return obj, found.warning
            may_recover = _has_old_status(obj, patched) and time.monotonic() < grace_ends
            if (found.hopeless and not may_recover) or time.monotonic() >= deadline:
                raise PatchworkError(self._failure(client, target, obj, found))
        raise AssertionError("polling never ends by itself")

    def _failure(self, client: Client, target: Target, obj: Object, found: readiness.Readiness) -> str:
        if found.hopeless:
            cause = "It will not become ready"
        elif self._follows_rollout(obj):
            cause = f"The rollout made no progress for {self._timeout:g} s"
        else:
            cause = f"It was not ready within {self._timeout:g} s"
        pods = _stuck_pods(client, target, obj) if readiness.is_rollout(obj) else ""
        return f"{cause}: {found.state}.{pods} Fix the cause{'' if found.hopeless else ', or raise wait_timeout'}."


def _poll(read: Callable[[], Found]) -> Iterator[Found | PatchworkError]:
    """Return each answer, or the passing fault that came in its place."""
    pause = 0.1
    while True:
        try:
            yield read()
        except (Unreachable, ApiError) as error:
            if isinstance(error, ApiError) and not error.is_busy and error.status != 500:
                raise
            yield error
        time.sleep(pause)
        pause = min(pause * 1.5, 1)


def _has_old_status(obj: Object, patched: Object | None) -> bool:
    if not patched or obj["metadata"].get("deletionTimestamp"):
        return False
    return obj.get("status") == patched.get("status")


def _refuse_reverted(patched: Object, obj: Object, name: str) -> None:
    then, values = Live.read(patched, name), Document(obj)
    lost = [edit for edit in then.named(name) if edit.holds(then.values) and not edit.holds(values)]
    if not lost:
        return
    now = Live.read(obj, name)
    managers = {field.owner.manager for edit in lost for field in now.foreign.under(edit.owned_path)}
    managers |= {
        f"patchwork/{other}"
        for other in now.ours
        for edit in lost
        if other != name and now.owns(other, edit.owned_path)
    }
    # Deleting a field leaves no owner, but whoever did it wrote last.
    others = [
        entry
        for entry in obj["metadata"].get("managedFields", [])
        if entry not in patched["metadata"].get("managedFields", [])
    ]
    writers = [
        entry["manager"] for entry in others if not entry.get("subresource") and entry["manager"] != f"patchwork/{name}"
    ]
    who = " and ".join(sorted(managers or set(writers))) or "Another manager"
    raise PatchworkError(
        f"{who} reverted {', '.join(render(edit.path) for edit in lost)} during the wait. "
        "Make the change through that owner, or have it ignore the field."
    )


def _stuck_pods(client: Client, target: Target, obj: Object) -> str:
    try:
        pods = client.discovery.find("Pod", "v1")
        stuck = client.list(pods, target.namespace, labels=readiness.pod_selector(obj), keep=readiness.why_stuck)
    except PatchworkError as error:
        return f" Its pods could not be listed: {error.msg}"
    more = f"; and {len(stuck) - _PODS_SHOWN} more" if len(stuck) > _PODS_SHOWN else ""
    return f" Stuck pods: {'; '.join(stuck[:_PODS_SHOWN])}{more}." if stuck else " No pod is stuck, so see its events."
