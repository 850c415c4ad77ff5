"""Let a set's patches share the answers that each task would otherwise fetch for itself."""

from __future__ import annotations

from .._fields.values import Object
from .._kube.client import Client
from .._kube.discovery import Resource


class RememberingClient(Client):
    """Another client's connection, which asks only once who its user is, and for the schemas of built-in kinds."""

    def __init__(self, client: Client) -> None:  # pylint: disable=super-init-not-called
        vars(self).update(vars(client))
        self._review: Object | None = None
        self._documents: dict[str, Object] = {}

    def create(self, resource: Resource, body: Object, manager: str | None = None, dry_run: bool = False) -> Object:
        if resource.kind != "SelfSubjectReview":
            return super().create(resource, body, manager, dry_run)
        self._review = self._review or super().create(resource, body, manager, dry_run)
        return self._review

    def openapi(self, api_version: str) -> Object:
        may_gain_kinds = "." in api_version  # The group of a CustomResourceDefinition has a dot.
        if may_gain_kinds or api_version not in self._documents:
            self._documents[api_version] = super().openapi(api_version)
        return self._documents[api_version]
