"""A `PatchContext` is a client, the mode of a run, and what the run has learned about kinds and about its user."""

from __future__ import annotations

import copy
import functools
import threading
import time
from collections.abc import Callable

from ..._errors import ApiError
from ..._fields.paths import Path
from ..._fields.schema import Schema
from ..._fields.shape import LearnedShape
from ..._fields.values import Object
from ..._kube.client import Client
from ..._kube.discovery import Resource
from ..model.terms import Stamp, Terms
from .helm import Releases

Warn = Callable[[str], None]
_REVIEW = Resource("authentication.k8s.io", "v1", "SelfSubjectReview", "selfsubjectreviews", namespaced=False)


class PatchContext:
    def __init__(self, client: Client, check_mode: bool, progress: Callable[[str], None]) -> None:
        self.client, self.check_mode, self.progress = client, check_mode, progress
        self.releases = Releases(client)
        self._built_in_documents: dict[str, Object] = {}
        self._lock = threading.Lock()
        self.forget_kinds()

    def in_check_mode(self) -> PatchContext:
        other = copy.copy(self)
        other.check_mode = True
        return other

    def forget_kinds(self) -> None:
        """Forget what an earlier patch may have changed, since it can edit a CustomResourceDefinition."""
        self.shapes: dict[tuple[Resource, str], LearnedShape] = {}  # by the patch's digest
        self.honoured: set[tuple[Resource, Path]] = set()  # fields that the server does not discard
        self._schemas: dict[Resource, Schema | None] = {}

    def stamp(self, terms: Terms) -> Stamp:
        with self._lock:
            return Stamp(terms, self._author, time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()))

    @functools.cached_property
    def _author(self) -> str | None:
        """Return the user's name, if the server says it. The review stores nothing, so check mode may ask too."""
        try:
            review = self.client.create(_REVIEW, {**_REVIEW.type_meta, "metadata": {}})
        except ApiError:
            return None
        return review.get("status", {}).get("userInfo", {}).get("username") or None

    def schema(self, resource: Resource) -> Schema | None:
        with self._lock:
            if resource not in self._schemas:
                self._schemas[resource] = self._fetch(resource)
            return self._schemas[resource]

    def _fetch(self, resource: Resource) -> Schema | None:
        for pause in (0, 0.5, 1):  # A new CustomResourceDefinition takes a moment to be published.
            time.sleep(pause)
            try:
                document = self._built_in_documents.get(resource.api_version) or self.client.openapi(
                    resource.api_version
                )
            except ApiError as error:
                if error.status not in (403, 404):
                    raise
                continue
            if "." not in resource.group:  # The group of a CustomResourceDefinition has a dot.
                self._built_in_documents[resource.api_version] = document
            if schema := Schema.find(document, resource.group, resource.version, resource.kind):
                return schema
        return None
