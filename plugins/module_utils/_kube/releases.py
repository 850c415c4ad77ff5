"""Objects that a release of Kubernetes stores, but does not survive."""

from __future__ import annotations

from .._errors import PatchworkError


def check_taint_rules(minor: int, patch: int) -> None:
    """Refuse to make a DeviceTaintRule on a release whose scheduler would crash at the next ResourceSlice."""
    if minor == 36 and patch < 3:
        raise PatchworkError(
            f"A DeviceTaintRule crashes the scheduler of Kubernetes 1.36.0 to 1.36.2, and this is 1.36.{patch}. "
            "Upgrade to 1.36.3, or cordon the node instead. To remove a rule that is there, set state: absent."
        )
