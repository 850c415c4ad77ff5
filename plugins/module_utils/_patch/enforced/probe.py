"""Use dry runs to see whether a policy is in force, and what it makes of an object."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TypeVar

from ..._errors import ApiError, PatchworkError
from ..._fields.content import annotations_of
from ..._fields.rendering import render
from ..._fields.values import Object
from ..._kube.client import Client
from ..ordinary import refusals
from ..ordinary.send import send
from ..ordinary.targets import Target
from ..plan import writes
from ..plan.writes import Write
from ..policy import note
from ..policy.matching import probe_manager
from ..policy.note import Header
from ..policy.owners_view import OwnersView

PATIENCE_SECONDS = 30
Seen = TypeVar("Seen")


class NoEffect(PatchworkError):
    """A policy did not start or stop acting in time."""


def touch(obj: Object, patch_name: str) -> Write:
    """Return an update that changes nothing, so that the policy acts and every field keeps its owner."""
    guard = {"op": "replace", "path": "/metadata/resourceVersion", "value": obj["metadata"]["resourceVersion"]}
    return Write(writes.JSON_PATCH, [guard], manager=probe_manager(patch_name))


def has_header(obj: Object, name: str, header: Header) -> bool:
    return bool(annotations_of(obj).get(note.key(name), "").partition("\n")[0] == header.dump())


class Probe:
    """The policies of one task share one deadline, so a server that ignores them costs one wait."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._has_given_up = False

    def dry_run_with_policy(self, target: Target, stored: Object, view: OwnersView, header: Header) -> Object:
        """Return the object as the policy leaves it when the owner writes it."""
        complaints: list[str] = []

        def through_policy() -> Object | None:
            try:
                reply = self._dry_run(target, view.write(stored, view.obj))
            except ApiError as error:
                # Without the policy the owner's values may be refused. For a new kind the server says 503 at first.
                if not (refusals.is_invalid(error, stored) or error.is_busy):
                    raise
                complaints.append(f" The server says: {error.detail}.")
                return None
            return reply if has_header(reply, target.patch.name, header) else None

        return self.until(
            through_policy,
            lambda: (
                f"The policy {header.policy} had no effect on this object within {PATIENCE_SECONDS} s."
                f"{''.join(complaints[-1:])} Check that the admission plugin MutatingAdmissionPolicy is on, and that "
                "the object's annotations have room for the values that the patch replaces."
            ),
        )

    def is_in_force(self, target: Target, stored: Object) -> bool:
        """Say whether the policy acts on an object that has its note, by blanking the note in a dry run."""
        key = note.key(target.patch.name)
        blank = {"op": "add", "path": render(("metadata", "annotations", key)), "value": ""}
        try:
            return bool(annotations_of(self._dry_run(target, Write(writes.JSON_PATCH, [blank]))).get(key))
        except ApiError as error:
            if not (refusals.is_stale(error, stored) or refusals.is_invalid(error, stored)):
                raise
            return False  # It is gone, or has lost its annotations.

    def until(self, look: Callable[[], Seen | None], failure: Callable[[], str]) -> Seen:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (seen := look()):
            if self._has_given_up or time.monotonic() > deadline:
                self._has_given_up = True
                raise NoEffect(failure())
            time.sleep(0.2)
        return seen

    def _dry_run(self, target: Target, write: Write) -> Object:
        probe = Write(write.verb, write.body, manager=probe_manager(target.patch.name))
        return send(self._client, target, probe, dry_run=True) or {}
