"""Find every patch on a cluster, and every patch that a set's inventory expects there and that is gone."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field, replace

from .._errors import PatchworkError, Unreachable
from .._fields.values import Object
from .._patch.model import expiry
from .._patch.model.selection import Selection
from .._patch.model.terms import Stamp
from .._patch.patcher import Patcher
from .._patch.status import (
    ADOPTED,
    EXPIRED,
    INACTIVE,
    INTACT,
    MISSING,
    NO_POLICY,
    ORPHANED,
    UNKNOWN,
    StoredPolicies,
    describe_expired,
)
from . import drift, store
from .drift import Finding
from .finder import Finder
from .inventory import Inventory
from .places import Place, unmatched

_LEAVES_NO_RECORD = (
    "The patch has no record there, as where it has nothing to do. Run its set in check mode to judge it."
)


@dataclass
class Scanned:
    """This holds what a scan has found of one patch."""

    set_name: str | None = None
    stamps: dict[Place, Stamp] = field(default_factory=dict)  # There is one for each of its objects.
    findings: list[Finding] = field(default_factory=list)
    held_back: list[Object] = field(default_factory=list)
    restarts_in: set[str | None] = field(default_factory=set)  # It changes a ConfigMap in these namespaces.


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
                patch.held_back += drift.held_back_of(each, str(place))
                if each.stamp.terms.restart and each.status not in (ADOPTED, INACTIVE):
                    patch.restarts_in.add(place.namespace)
                # A workload whose checksum holds says nothing of whether the patch is needed.
                if not (each.stamp.terms.restart_for and each.status == INTACT):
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
            patch = self.patches.setdefault(source.patch_name, Scanned(findings=[finding]))
            if expiry.has_passed(expires := source.header.stamp.terms.expires) and not patch.stamps:
                patch.findings.append(Finding(EXPIRED, "The cluster", describe_expired(expires, is_on_it=True)))

    def _check_policy(self, name: str, place: Place) -> None:
        """Judge an enforced patch that is on no object by whether it has a policy that acts."""
        if self._policies is None:
            self.patches[name].findings.append(Finding(UNKNOWN, text="Its policy could not be read."))
        elif not any(each.source and each.source.patch_name == name and not each.problem for each in self._policies):
            self.patches[name].findings.append(Finding(MISSING, str(place), NO_POLICY))

    def _compare(self, name: str, inventory: Inventory) -> None:
        patch = self.patches.setdefault(name, Scanned())
        patch.set_name = inventory.set_name
        places = [each for place in inventory.patches[name] if not place.left for each in _expected(place, patch)]
        try:
            objects = {place: self._expect(name, place) for place in places}
            for place in unmatched(places, lambda place: bool(objects[place]) or place.kind in self.unread):
                patch.findings.append(self._of_empty(place))
            for place in (place for place in places if place.enforced and not patch.stamps):
                self._check_policy(name, place)
        except Unreachable:
            raise
        except PatchworkError as error:
            patch.findings.append(Finding(UNKNOWN, text=f"Its targets could not be read. {error.msg}"))
            return
        targets = {each for found in objects.values() for each in found}
        for place, stamp in patch.stamps.items():
            if (
                place not in targets
                and not stamp.terms.restart_for
                and any(map(place.may_overlap, inventory.patches[name]))
            ):
                patch.findings.append(Finding(ORPHANED, str(place), "The set no longer wants the patch on it."))
        if not (patch.stamps or patch.findings or inventory.claims(name)):
            patch.findings.append(Finding(ORPHANED, text="The patch has left the set, and was found on no object."))

    def _expect(self, name: str, place: Place) -> set[Place]:
        """Judge the place's objects that have nothing of the patch, and return all its objects."""
        patch = self.patches[name]
        if place.kind in self.unread:
            patch.findings.append(Finding(UNKNOWN, str(place), "Its kind could not be read."))
            return set()
        is_found = place in patch.stamps
        objects = {place} if is_found else {seen.place for seen in self._finder.objects_in([place])}
        without = sorted(objects - set(patch.stamps), key=str)
        whole = self._finder.read_all(place) if without and (place.only_while or place.images) else {}
        patch.findings += [self._without_record(name, each, place, whole.get(each)) for each in without]
        return objects

    def _without_record(self, name: str, one: Place, place: Place, obj: Object | None) -> Finding:
        if obj and (why := self._patcher.why_not_wanted(obj, name, place.only_while)):
            return Finding(INACTIVE, str(one), why)
        if obj and place.images and not place.images.would_change(obj, name):
            return Finding(INTACT)
        return (
            Finding(UNKNOWN, str(one), _LEAVES_NO_RECORD)
            if place.removes_only
            else Finding(MISSING, str(one), drift.NOT_THERE)
        )

    def _of_empty(self, place: Place) -> Finding:
        if _names_one_object(place, self._finder):
            return Finding(INTACT if place.optional else MISSING, str(place), "No such object exists.")
        return drift.of_no_match(place.optional, str(place))

    def unread_but(self, kinds: Collection[str]) -> dict[str, str]:
        excused = {kind.lower() for kind in kinds}
        return {kind: why for kind, why in sorted(self.unread.items()) if kind.lower() not in excused}


def _names_one_object(place: Place, finder: Finder) -> bool:
    resource = finder.resource(place)
    return place.selection(resource).is_one_object if resource else True


def _expected(place: Place, patch: Scanned) -> list[Place]:
    """Return the place, or for a workload to restart, one in each namespace where the patch changes a ConfigMap."""
    if not place.is_restarted:
        return [place]
    return [
        replace(place, namespace=each) for each in sorted(patch.restarts_in, key=str) if place.namespace in (None, each)
    ]
