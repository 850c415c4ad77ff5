"""Say which set a patch belongs to, and what an inventory must list so that no patch is forgotten."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from .._errors import PatchworkError, abbreviate
from .documents import Origin
from .inventory import Inventory, Listing, config_map_name
from .places import Place


def refuse_second_inventory(own: Inventory, others: Sequence[Inventory]) -> None:
    """Refuse a run that has another inventory_namespace, as it would not know what to prune."""
    for other in others:
        if other.set_name == own.set_name and not own.patches:
            raise PatchworkError(
                f"The set {own.set_name} has its inventory in the namespace {other.namespace}, not in "
                f"{own.namespace}. Set inventory_namespace: {other.namespace}. To move it, copy the ConfigMap "
                f"{config_map_name(own.set_name)} to the new namespace, and delete the old one."
            )


def refuse_claimed(patch_names: Collection[str], others: Sequence[Inventory]) -> None:
    for other in others:
        for name in filter(other.claims, patch_names):
            raise PatchworkError(
                f"The patch {name} belongs to the set {other.set_name}, whose inventory is in {other.namespace}. "
                f"Give it another patch_name. To move it here without an undo, take it out of {other.set_name}, and "
                "run that set once with prune: false."
            )


def refuse_one_file_of_folder(origin: Origin, orphans: set[str]) -> None:
    """Refuse a run of one file that would prune the patches in the files beside it."""
    if beside := orphans.intersection(origin.beside):
        raise PatchworkError(
            f"src names only {origin.source}, so the run would prune {abbreviate(beside, 3)}, which other files of its "
            "folder still have. Give the folder as src. To apply only this file, set prune: false."
        )


def announced(listed: Listing, wanted: Listing) -> Listing:
    """Return what the inventory says while a run is under way: all that is wanted, and all that it had."""
    return {name: _joined(listed.get(name, ()), wanted.get(name, ())) for name in sorted({*listed, *wanted})}


def _joined(listed: Sequence[Place], wanted: Sequence[Place]) -> list[Place]:
    had_policy, is_wanted = {place for place in listed if place.enforced}, set(wanted)
    current = [replace(place, enforced=True) if place in had_policy else place for place in wanted]
    return current + [replace(place, left=True) for place in listed if place not in is_wanted]


def united(theirs: Listing, ours: Listing) -> Listing:
    """Join the listings of two runs that have crossed. The next run prunes whatever is too much."""
    return {
        name: list(dict.fromkeys([*theirs.get(name, ()), *ours.get(name, ())])) for name in sorted({*theirs, *ours})
    }


def taken_over(patch_name: str, others: Sequence[Inventory]) -> list[Place]:
    """Return the places where another set now answers for the patch."""
    return [place for other in others for place in other.patches.get(patch_name, ()) if not place.left]
