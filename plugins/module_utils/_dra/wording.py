"""Keep messages short on a cluster of thousands of nodes."""

from __future__ import annotations

from .._errors import abbreviate
from .model import Holder

# This holder stands for the pods of a workload that are placed only in thought.
PLACED = Holder("", None, (), ())


def plural(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def they_are(number: int) -> str:
    return "1 is" if number == 1 else f"{number} are"


def users_of(holder: Holder) -> list[str]:
    return [f"pod {pod}" for pod in holder.pods] + [f"pod group {group}" for group in holder.pod_groups]


def describe_holder(holder: Holder, admin: bool = False) -> str:
    if holder == PLACED:
        return "the pods placed before"
    if holder.claim is None:
        return f"pod {holder.namespace}/{holder.pods[0]}"
    return f"{holder.namespace}/{holder.claim} ({abbreviate(['admin access'] * admin + users_of(holder)) or 'no pod'})"
