"""Every patch on a cluster, and every patch that a set's inventory expects there and that is gone."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from .._errors import PatchworkError, Unreachable
from .._fields.values import Object
from .._kube.client import Client
from .._patch import describe
from .._patch.enforced.policies import Policies
from .._patch.ordinary.targets import Selection
from .._patch.policy import note
from .._patch.verbs import search
from . import drift, store
from .drift import FAILED, INTACT, MISSING, ORPHANED, OVERWRITTEN, UNKNOWN, Finding
from .finder import Finder
from .inventory import Inventory
from .places import Place

_LEAVES_NO_RECORD = "The patch only removes, and has no record there. Run its set in check mode to judge it."


@dataclass
class Scanned:
    """One patch."""

    set_name: str | None = None
    entries: dict[Place, Object] = field(default_factory=dict)  # as k8s_ssa_info shows them, by object
    findings: list[Finding] = field(default_factory=list)


class Scan:
    def __init__(self, client: Client, warn: Callable[[str], None]) -> None:
        self._client, self._warn, self._finder = client, warn, Finder(client)
        self.patches: dict[str, Scanned] = {}
        self.unread: dict[str, str] = {}  # why, by kind
        self.problems: list[str] = []  # with inventories
        self._policies: dict[str, Policies] = {}

    def run(self, inventory_namespace: str) -> None:
        findings = search.in_every_kind(self._client, Selection(all_namespaces=True), None)
        self.unread = findings.unread
        for resource, obj in findings.patched:
            selection = Selection(obj["metadata"]["name"], obj["metadata"].get("namespace"))
            for entry in describe.patches(obj, self._warn):
                self._note(Place.of(resource, selection, entry["subresource"]), obj, entry)
        try:
            inventories, self.problems = store.read_all(self._client, inventory_namespace)
        except PatchworkError as error:
            inventories, self.problems = [], [f"The sets' inventories could not be read. {error.msg}"]
        for inventory in inventories:
            for name in inventory.patches:
                if inventory.claims(name) or not any(other.claims(name) for other in inventories):
                    self._compare(name, inventory)

    def _note(self, place: Place, obj: Object, entry: Object) -> None:
        patch = self.patches.setdefault(entry["patch_name"], Scanned())
        patch.entries[place] = entry
        if entry["enforced"]:
            self._check_policy(entry["patch_name"], place, note.policy_of(obj, entry["patch_name"]))
        if entry["overwritten"]:
            patch.findings.append(Finding(OVERWRITTEN, str(place), drift.who_overwrote(obj, entry)))
        elif not entry["intact"]:
            text = "The patch's record is lost or unreadable, or its last task was cut off. Run that task again."
            patch.findings.append(Finding(FAILED, str(place), text))

    def _check_policy(self, name: str, place: Place, policy: str | None = None) -> None:
        """The one that an object's note names, or else any of the patch's."""
        policies = self._policies.setdefault(name, Policies(self._client, name, check_mode=True))
        if not policies.may_be_listed():
            self.patches[name].findings.append(Finding(UNKNOWN, text="Its policy could not be read."))
        elif not any(map(policies.is_bound, [policy] if policy else policies.found)):
            self.patches[name].findings.append(Finding(MISSING, str(place), drift.NO_POLICY))

    def _compare(self, name: str, inventory: Inventory) -> None:
        patch = self.patches.setdefault(name, Scanned())
        patch.set_name = inventory.set_name
        targets: set[Place] = set()
        try:
            for place in (place for place in inventory.patches[name] if not place.left):
                targets |= self._expect(patch, place)
                if place.enforced and not patch.entries:
                    self._check_policy(name, place)
        except Unreachable:
            raise
        except PatchworkError as error:
            patch.findings.append(Finding(UNKNOWN, text=f"Its targets could not be read. {error.msg}"))
            return
        for place in patch.entries:
            if place not in targets and any(map(place.may_overlap, inventory.patches[name])):
                patch.findings.append(Finding(ORPHANED, str(place), "The set no longer wants the patch on it."))
        if not (patch.entries or patch.findings or inventory.claims(name)):
            patch.findings.append(Finding(ORPHANED, text="The patch has left the set, and was found on no object."))

    def _expect(self, patch: Scanned, place: Place) -> set[Place]:
        """The place's objects."""
        if place.kind in self.unread:
            patch.findings.append(Finding(UNKNOWN, str(place), "Its kind could not be read."))
            return set()
        is_found = place in patch.entries
        objects = {place} if is_found else {seen.place for seen in self._finder.objects_in([place])}
        if not objects:
            is_required = _names_one_object(place, self._finder) and not place.optional
            patch.findings.append(Finding(MISSING if is_required else INTACT, str(place), "No such object exists."))
        for each in sorted(objects - set(patch.entries), key=str):
            status, text = (UNKNOWN, _LEAVES_NO_RECORD) if place.removes_only else (MISSING, drift.NOT_THERE)
            patch.findings.append(Finding(status, str(each), text))
        return objects

    def unread_but(self, kinds: Collection[str]) -> dict[str, str]:
        excused = {kind.lower() for kind in kinds}
        return {kind: why for kind, why in sorted(self.unread.items()) if kind.lower() not in excused}


def _names_one_object(place: Place, finder: Finder) -> bool:
    resource = finder.resource(place)
    return place.selection(resource).is_one_object if resource else True
