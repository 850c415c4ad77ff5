"""The verbs that tasks use, on plain dicts."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .._errors import ApiError, PatchworkError
from .._fields.values import Object
from .config import Connection
from .discovery import Discovery, Resource, api_path
from .output import Output
from .transport import Transport

PAGE_SIZE = 500
_LIST_ATTEMPTS = 4
_METADATA_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"


class Client:
    def __init__(self, connection: Connection, output: Output) -> None:
        self.server = connection.server
        self.namespace = connection.namespace
        self._transport = Transport(connection, output)
        self.discovery = Discovery(self._transport)
        # This is called before each apply, patch and deletion that is no dry run, and may refuse it.
        self.before_write: Callable[[], None] = lambda: None

    def close(self) -> None:
        self._transport.close()

    def ping(self) -> None:
        """Raises Unreachable where the server gives no answer."""
        self._transport.request("GET", "/version")

    def get(self, resource: Resource, name: str, namespace: str | None = None) -> Object | None:
        try:
            return self._transport.request("GET", resource.path(namespace, name))
        except ApiError as error:
            if _is_not_found(error):
                return None
            raise

    def create(self, resource: Resource, body: Object, manager: str | None = None, dry_run: bool = False) -> Object:
        """A retry after a lost reply fails as AlreadyExists, with `maybe_stored` set."""
        return self._transport.request(
            "POST",
            resource.path(body["metadata"].get("namespace")),
            {"fieldManager": manager, "dryRun": dry_run and "All"},
            body,
            {"Content-Type": "application/json"},
        )

    def apply(
        self,
        resource: Resource,
        body: Object,
        manager: str,
        force: bool = False,
        dry_run: bool = False,
        subresource: str | None = None,
    ) -> Object:
        path = resource.path(body["metadata"].get("namespace"), body["metadata"]["name"])
        self._announce(dry_run)
        return self._transport.request(
            "PATCH",
            f"{path}/{subresource}" if subresource else path,
            {"fieldManager": manager, "force": force and "true", "dryRun": dry_run and "All"},
            body,
            {"Content-Type": "application/apply-patch+yaml"},
        )

    def json_patch(
        self,
        resource: Resource,
        name: str,
        namespace: str | None,
        operations: list[Object],
        manager: str,
        dry_run: bool = False,
    ) -> Object:
        self._announce(dry_run)
        return self._transport.request(
            "PATCH",
            resource.path(namespace, name),
            {"fieldManager": manager, "dryRun": dry_run and "All"},
            operations,
            {"Content-Type": "application/json-patch+json"},
        )

    def delete(
        self,
        resource: Resource,
        name: str,
        namespace: str | None = None,
        preconditions: dict[str, str] | None = None,
        dry_run: bool = False,
    ) -> None:
        """An object that is gone already is no error."""
        self._announce(dry_run)
        options = {"preconditions": preconditions, "dryRun": ["All"] if dry_run else None}
        try:
            self._transport.request(
                "DELETE",
                resource.path(namespace, name),
                {"dryRun": dry_run and "All"},
                {"apiVersion": "v1", "kind": "DeleteOptions", "propagationPolicy": "Background", **options},
                {"Content-Type": "application/json"},
            )
        except ApiError as error:
            if not _is_not_found(error):
                raise

    def _announce(self, dry_run: bool) -> None:
        if not dry_run:
            self.before_write()

    def openapi(self, api_version: str) -> Object:
        """Hundreds of kilobytes: keep it off the usual path."""
        return self._transport.request("GET", f"/openapi/v3{api_path(api_version)}")

    def list(
        self,
        resource: Resource,
        namespace: str | None = None,
        labels: str | None = None,
        fields: str | None = None,
        keep: Callable[[Object], Any] | None = None,
        metadata_only: bool = False,
    ) -> Any:
        """A list of every match, from one snapshot. `keep` maps each item as its page arrives, and None drops it."""
        query = {"labelSelector": labels, "fieldSelector": fields, "limit": PAGE_SIZE}
        headers = {"Accept": _METADATA_ONLY} if metadata_only else None
        for _attempt in range(_LIST_ATTEMPTS):
            items, token = [], None
            try:
                while True:
                    page = self._transport.request(
                        "GET", resource.path(namespace), {**query, "continue": token}, None, headers
                    )
                    if "items" not in page:
                        raise PatchworkError(
                            f"The reply to listing {resource.plural} is not a list. Check any proxy on the way."
                        )
                    for item in page["items"] or []:
                        item.update(apiVersion=resource.api_version, kind=resource.kind)
                        if (kept := keep(item) if keep else item) is not None:
                            items.append(kept)
                    if not (token := page.get("metadata", {}).get("continue")):
                        return items
            except ApiError as error:
                if error.status != 410:
                    raise
        raise PatchworkError(
            f"The list of {resource.plural} expired {_LIST_ATTEMPTS} times before its end. Run the task again."
        )


def _is_not_found(error: ApiError) -> bool:
    """Only the server's own word counts. A bare 404 can come from a proxy."""
    return error.status == 404 and error.reason == "NotFound"
