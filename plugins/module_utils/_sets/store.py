"""Read and write the inventories on the cluster."""

from __future__ import annotations

from .._errors import ApiError, PatchworkError
from .._fields.values import Object
from .._kube.client import Client
from .._kube.discovery import Resource
from . import claims, inventory
from .inventory import Inventory, Listing, UnreadableInventory

_CONFIG_MAPS = Resource("", "v1", "ConfigMap", "configmaps", namespaced=True)
# Not of the form of a patch's manager, or the inventory would count as patched.
_MANAGER = "patchwork-set"


class Crossed(PatchworkError):
    """Someone else has written the inventory during this run."""


def read_all(client: Client, namespace: str, but: str | None = None) -> tuple[list[Inventory], list[str]]:
    """Return the cluster's inventories, or else those of `namespace`, and why any cannot be read."""
    try:
        found = client.list(_CONFIG_MAPS, labels=inventory.LABEL)
    except ApiError as error:
        if error.status != 403:
            raise
        found = client.list(_CONFIG_MAPS, namespace, labels=inventory.LABEL)
    readable, problems = [], []
    for config_map in filter(inventory.is_inventory, found):
        metadata = config_map["metadata"]
        try:
            if (metadata["namespace"], metadata["labels"][inventory.LABEL]) != (namespace, but):
                readable.append(inventory.read(config_map))
        except UnreadableInventory as error:
            problems.append(error.msg)
    return readable, problems


class Store:
    """A store holds one set's inventory. Each write carries the version that was last read or written."""

    def __init__(self, client: Client, set_name: str, namespace: str, check_mode: bool) -> None:
        self._client, self._set_name, self._namespace, self._check_mode = client, set_name, namespace, check_mode
        self.name, self.changed = inventory.config_map_name(set_name), False
        self._stored: Object | None = None

    @property
    def exists(self) -> bool:
        return self._stored is not None

    def read(self) -> Inventory:
        self._stored = self._client.get(_CONFIG_MAPS, self.name, self._namespace)
        return inventory.read(self._stored) if self._stored else Inventory(self._set_name, self._namespace, {})

    def others(self) -> tuple[list[Inventory], list[str]]:
        return read_all(self._client, self._namespace, but=self._set_name)

    def write(self, patches: Listing) -> None:
        """Store the inventory, or delete it if it lists nothing."""
        if self._says(patches):
            return
        try:
            self._send(patches)
        except PatchworkError as error:
            self.changed |= error.maybe_stored
            if not (isinstance(error, ApiError) and self._is_stale(error)):
                error.msg = f"Cannot write the inventory {self._namespace}/{self.name}. {error.msg}{_advice(error)}"
                raise
            self.read()
            if not self._says(patches):
                raise Crossed(
                    f"The inventory {self._namespace}/{self.name} changed during this run. "
                    "Let any other run of the set end, and run this one again."
                ) from None
        else:
            self.changed = True

    def reassert(self, patches: Listing) -> bool:
        """List these again, if another run has dropped them meanwhile. It returns whether one has written."""
        version = self._version
        theirs = self.read().patches
        if self._version == version:
            return False
        self.write(claims.united(theirs, patches))
        return True

    @property
    def _version(self) -> str | None:
        return self._stored["metadata"]["resourceVersion"] if self._stored else None

    def _says(self, patches: Listing) -> bool:
        if not (self._stored and patches):
            return not (self._stored or patches)
        listed = inventory.read(self._stored).patches
        is_the_same = inventory.dump(self._set_name, listed) == inventory.dump(self._set_name, patches)
        return is_the_same and inventory.is_inventory(self._stored)

    def _is_stale(self, error: ApiError) -> bool:
        return error.status == 409 or (error.reason == "NotFound" and self.exists)

    def _send(self, patches: Listing) -> None:
        client, namespace, dry_run = self._client, self._namespace, self._check_mode
        data, labels = {inventory.KEY: inventory.dump(self._set_name, patches)}, {inventory.LABEL: self._set_name}
        written = None
        if not self._stored:
            metadata = {"name": self.name, "namespace": namespace, "labels": labels}
            body = {**_CONFIG_MAPS.type_meta, "metadata": metadata, "data": data}
            written = client.create(_CONFIG_MAPS, body, _MANAGER, dry_run)
        elif patches:
            values = {
                "/metadata/resourceVersion": self._version,
                "/metadata/labels": {**self._stored["metadata"].get("labels", {}), **labels},
                "/data": {**self._stored["data"], **data},
            }
            operations = [{"op": "add", "path": path, "value": value} for path, value in values.items()]
            written = client.json_patch(_CONFIG_MAPS, self.name, namespace, operations, _MANAGER, dry_run)
        else:
            client.delete(_CONFIG_MAPS, self.name, namespace, {"resourceVersion": str(self._version)}, dry_run)
        if not dry_run:
            self._stored = written


def _advice(error: PatchworkError) -> str:
    if not isinstance(error, ApiError):
        return ""
    if error.status == 404:
        return " Create the namespace, or set inventory_namespace to one that exists."
    is_too_long = error.status == 413 or any(cause.get("reason") == "FieldValueTooLong" for cause in error.causes)
    return " Choose targets by selector and not by name, or split the set." * is_too_long
