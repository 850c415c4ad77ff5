"""A verdict gives the state of a claim, and the reason if it is blocked."""

from __future__ import annotations

from dataclasses import dataclass

ALLOCATED, ALLOCATABLE, BLOCKED, UNKNOWN = "allocated", "allocatable", "blocked", "unknown"

CLASS_MISSING = "class_missing"
SELECTOR_ERROR = "selector_error"
NO_MATCH = "no_match"
POOL_INVALID = "pool_invalid"
IN_USE = "in_use"
TAINTED = "tainted"
COUNTERS = "counters"
CAPACITY = "capacity"
SPREAD = "spread"
CONSTRAINT = "constraint"
NODE_EXCLUDED = "node_excluded"
TOO_MANY = "too_many"
UNHEALTHY = "unhealthy"
NODE_FULL = "node_full"


@dataclass(frozen=True)
class Verdict:
    """`about` names the claim or extended resource that the message speaks of, where that is only one of a pod's."""

    state: str
    message: str
    reason: str | None = None
    nodes: tuple[str, ...] = ()
    about: str | None = None


def blocked(reason: str, message: str, about: str | None = None) -> Verdict:
    return Verdict(BLOCKED, message, reason, about=about)


def unknown(message: str, about: str | None = None) -> Verdict:
    return Verdict(UNKNOWN, message, about=about)
