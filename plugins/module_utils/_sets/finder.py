"""Find the objects of a place. Each list is made once, and carries only metadata."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

from .._errors import NotServed
from .._fields.values import Object
from .._kube.client import Client
from .._kube.discovery import Resource
from .._kube.pool import CONCURRENCY
from .._patch import status
from .._patch.ordinary.targets import list_selected
from .places import Place


class Seen(NamedTuple):
    place: Place  # of one object
    patch_names: set[str]


class Finder:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._seen: dict[Place, list[Seen]] = {}

    def resource(self, place: Place) -> Resource | None:
        """Return the place's kind, or None if the server has it in no version, as after its definition was deleted."""
        discovery = self._client.discovery
        try:
            return discovery.find(f"{place.kind}.{place.group}") if place.group else discovery.find(place.kind, "v1")
        except NotServed:
            return None

    def objects_in(self, places: Sequence[Place]) -> list[Seen]:
        new = {place: self.resource(place) for place in places if place not in self._seen}
        with ThreadPoolExecutor(CONCURRENCY) as threads:
            self._seen.update(zip(new, list(threads.map(self._look, new, new.values()))))
        return list({seen.place: seen for place in places for seen in self._seen[place]}.values())

    def read(self, place: Place) -> Object | None:
        resource = self.resource(place)
        return self._client.get(resource, str(place.name), place.namespace) if resource else None

    def read_all(self, place: Place) -> dict[Place, Object]:
        """Return the place's objects whole."""
        if not (resource := self.resource(place)):
            return {}
        return {_place_of(obj, place): obj for obj in list_selected(self._client, resource, place.selection(resource))}

    def _look(self, place: Place, resource: Resource | None) -> list[Seen]:
        def seen(obj: Object) -> Seen:
            return Seen(_place_of(obj, place), status.patch_names(obj))

        if not resource:
            return []
        selection = place.selection(resource)
        if not selection.is_one_object:
            return list(list_selected(self._client, resource, selection, keep=seen, metadata_only=True))
        obj = self._client.get(resource, str(place.name), place.namespace)
        return [seen(obj)] if obj else []


def _place_of(obj: Object, within: Place) -> Place:
    return replace(within.reach, namespace=obj["metadata"].get("namespace"), name=obj["metadata"]["name"])
