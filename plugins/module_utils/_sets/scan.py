"""Find every patch on a cluster, and every patch that a set's inventory expects there and that is gone."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field

from .._errors import PatchworkError, Unreachable
from .._patch.model.record import Stamp
from .._patch.model.selection import Selection
from .._patch.patcher import Patcher
from .._patch.status import INTACT, MISSING, NO_POLICY, ORPHANED, UNKNOWN, StoredPolicies
from . import drift, store
from .drift import Finding
from .finder import Finder
from .inventory import Inventory
from .places import Place

_LEAVES_NO_RECORD = "The patch only removes, and has no record there. Run its set in check mode to judge it."


@dataclass
class Scanned:
    """This holds what a scan has found of one patch."""

    set_name: str | None = None
    stamps: dict[Place, Stamp] = field(default_factory=dict)  # There is one for each of its objects.
    findings: list[Finding] = field(default_factory=list)


class Scan:
    def __init__(self, patcher: Patcher) -> None:
        self._patcher, self._client, self._finder = patcher, patcher.client, Finder(patcher.client)
        self.patches: dict[str, Scanned] = {}
        self.unread: dict[str, str] = {}  # why, by kind
        self.problems: list[str] = []  # with inventories
        self._policies: StoredPolicies = None

    def run(self, inventory_namespace: str) -> None:
        inspection = self._patcher.inspect()
        found = inspection.find(Selection(all_namespaces=True), None, None)
        self.unread, self._policies = found.unread, inspection.policies
        for resource, obj in found.patched:
            selection = Selection(obj["metadata"]["name"], obj["metadata"].get("namespace"))
            for each in inspection.statuses(obj):
                patch, place = (
                    self.patches.setdefault(each.patch_name, Scanned()),
                    Place.of(resource, selection, each.subresource),
                )
                patch.stamps[place] = each.stamp
                patch.findings.append(Finding(each.status, str(place), each.msg))
        try:
            inventories, self.problems = store.read_all(self._client, inventory_namespace)
        except PatchworkError as error:
            inventories, self.problems = [], [f"The sets' inventories could not be read. {error.msg}"]
        for inventory in inventories:
            for name in inventory.patches:
                if inventory.claims(name) or not any(other.claims(name) for other in inventories):
                    self._compare(name, inventory)
        for source in (each.source for each in self._policies or () if each.source):
            finding = Finding(UNKNOWN, text=f"It is enforced on {source.scope}, and no such object was found.")
            self.patches.setdefault(source.patch_name, Scanned(findings=[finding]))

    def _check_policy(self, name: str, place: Place) -> None:
        """Judge an enforced patch that is on no object by whether it has a policy that acts."""
        if self._policies is None:
            self.patches[name].findings.append(Finding(UNKNOWN, text="Its policy could not be read."))
        elif not any(each.source and each.source.patch_name == name and not each.problem for each in self._policies):
            self.patches[name].findings.append(Finding(MISSING, str(place), NO_POLICY))

    def _compare(self, name: str, inventory: Inventory) -> None:
        patch = self.patches.setdefault(name, Scanned())
        patch.set_name = inventory.set_name
        targets: set[Place] = set()
        try:
            for place in (place for place in inventory.patches[name] if not place.left):
                targets |= self._expect(patch, place)
                if place.enforced and not patch.stamps:
                    self._check_policy(name, place)
        except Unreachable:
            raise
        except PatchworkError as error:
            patch.findings.append(Finding(UNKNOWN, text=f"Its targets could not be read. {error.msg}"))
            return
        for place in patch.stamps:
            if place not in targets and any(map(place.may_overlap, inventory.patches[name])):
                patch.findings.append(Finding(ORPHANED, str(place), "The set no longer wants the patch on it."))
        if not (patch.stamps or patch.findings or inventory.claims(name)):
            patch.findings.append(Finding(ORPHANED, text="The patch has left the set, and was found on no object."))

    def _expect(self, patch: Scanned, place: Place) -> set[Place]:
        """Return the place's objects."""
        if place.kind in self.unread:
            patch.findings.append(Finding(UNKNOWN, str(place), "Its kind could not be read."))
            return set()
        is_found = place in patch.stamps
        objects = {place} if is_found else {seen.place for seen in self._finder.objects_in([place])}
        if not objects and _names_one_object(place, self._finder):
            patch.findings.append(Finding(INTACT if place.optional else MISSING, str(place), "No such object exists."))
        elif not objects:
            patch.findings.append(drift.of_no_match(place.optional, str(place)))
        for each in sorted(objects - set(patch.stamps), key=str):
            status, text = (UNKNOWN, _LEAVES_NO_RECORD) if place.removes_only else (MISSING, drift.NOT_THERE)
            patch.findings.append(Finding(status, str(each), text))
        return objects

    def unread_but(self, kinds: Collection[str]) -> dict[str, str]:
        excused = {kind.lower() for kind in kinds}
        return {kind: why for kind, why in sorted(self.unread.items()) if kind.lower() not in excused}


def _names_one_object(place: Place, finder: Finder) -> bool:
    resource = finder.resource(place)
    return place.selection(resource).is_one_object if resource else True
