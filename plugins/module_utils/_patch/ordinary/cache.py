"""What one task has learned about kinds and about its user, shared by its targets."""

from __future__ import annotations

import functools
import threading
import time

from ..._errors import ApiError
from ..._fields.paths import Path
from ..._fields.schema import Schema
from ..._fields.shape import LearnedShape
from ..._kube.client import Client
from ..._kube.discovery import Resource
from ..model.record import Stamp
from . import author


class TaskCache:
    def __init__(self, client: Client) -> None:
        self.client = client
        self.shapes: dict[tuple[Resource, str], LearnedShape] = {}  # by the patch's digest
        self.honoured: set[tuple[Resource, Path]] = set()  # fields that the server does not discard
        self._schemas: dict[Resource, Schema | None] = {}
        self._lock = threading.Lock()

    def stamp(self, reason: str | None) -> Stamp:
        with self._lock:
            return Stamp(reason, self._author, time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()))

    @functools.cached_property
    def _author(self) -> str | None:
        return author.username(self.client)

    def schema(self, resource: Resource) -> Schema | None:
        with self._lock:
            if resource not in self._schemas:
                self._schemas[resource] = self._fetch(resource)
            return self._schemas[resource]

    def _fetch(self, resource: Resource) -> Schema | None:
        for pause in (0, 0.5, 1):  # A new CustomResourceDefinition takes a moment to be published.
            time.sleep(pause)
            try:
                document = self.client.openapi(resource.api_version)
            except ApiError as error:
                if error.status not in (403, 404):
                    raise
            else:
                if schema := Schema.find(document, resource.group, resource.version, resource.kind):
                    return schema
        return None
