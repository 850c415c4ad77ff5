"""Read and write the inventories on the cluster."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator

from .._errors import ApiError, PatchworkError
from .._fields.values import Object
from .._kube.client import Client
from .._kube.discovery import Resource
from . import claims, inventory, run_lock
from .inventory import Inventory, Listing, UnreadableInventory
from .run_lock import RunLock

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
    """A store holds one set's inventory. Each write carries the version that was last read or written.

    A run locks the inventory before its first write of any object, so a run that is in sync still writes nothing.
    """

    def __init__(self, client: Client, set_name: str, namespace: str, check_mode: bool) -> None:
        self._client, self._set_name, self._namespace, self._check_mode = client, set_name, namespace, check_mode
        self.name, self.changed = inventory.config_map_name(set_name), False
        self._stored: Object | None = None
        self._listing: Listing = {}  # This is what the inventory says, or is to say once the run writes anything.
        self._lock, self._mutex, self._is_writing = RunLock(), threading.RLock(), False
        self._crossed: Crossed | None = None

    @property
    def exists(self) -> bool:
        return self._stored is not None

    @contextlib.contextmanager
    def locking(self, warn: Callable[[str], None]) -> Iterator[None]:
        """Lock the inventory at the first write in the block, keep the lock fresh, and unlock it at the end."""
        self._client.before_write = self._take_lock
        try:
            with self._lock.renewed_by(self._renew):
                yield
        finally:
            try:
                if self._lock.is_ours(self._stored):
                    self._write(self._listing, is_locked=False)
            except PatchworkError as error:
                warn(f"The set stays locked, so its next run first waits {run_lock.LEASE_SECONDS} s. {error.msg}")

    def read(self) -> Inventory:
        """Read the inventory once no other run has it locked. Check mode does not wait."""
        self._stored = self._get() if self._check_mode else self._lock.wait_for_others(self._get)
        found = inventory.read(self._stored) if self._stored else Inventory(self._set_name, self._namespace, {})
        self._listing = found.patches
        return found

    def others(self) -> tuple[list[Inventory], list[str]]:
        return read_all(self._client, self._namespace, but=self._set_name)

    def write(self, patches: Listing, only_with_lock: bool = False) -> None:
        """Store the inventory. With `only_with_lock`, that waits for the run's first write of an object."""
        self._listing = patches
        if not (only_with_lock or self._says(patches)):
            self._write(patches, is_locked=True)
            self.changed = True

    def finish(self, patches: Listing) -> None:
        """Store the inventory without a lock, or delete it if it lists nothing."""
        with self._mutex:
            is_change = not self._says(patches)
            if is_change or (run_lock.holder(self._stored) and not self._check_mode):
                self._write(patches, is_locked=False)
                self.changed = self.changed or is_change or not self._lock.was_taken
            self._listing = patches

    def reassert(self, patches: Listing) -> bool:
        """List these again if someone has dropped them meanwhile, and say whether anyone has written."""
        with self._mutex:
            version, self._stored = self._version, self._get()
            if self._version == version:
                return False
            self._crossed = None
            self.write(claims.united(inventory.read(self._stored).patches if self._stored else {}, patches))
            return True

    def _get(self) -> Object | None:
        return self._client.get(_CONFIG_MAPS, self.name, self._namespace)

    def _take_lock(self) -> None:
        with self._mutex:
            if not self._is_writing and (self._crossed or not self._lock.is_ours(self._stored)):
                self._write(self._listing, is_locked=True)

    def _renew(self) -> None:
        with self._mutex, contextlib.suppress(PatchworkError):  # The run's next write meets the same fault.
            if self._lock.is_ours(self._stored):
                self._write(self._listing, is_locked=True)

    def _write(self, patches: Listing, is_locked: bool) -> None:
        with self._mutex:
            if self._crossed:
                raise Crossed(self._crossed.msg)
            lock, self._is_writing = self._lock.next_text() if is_locked else None, True
            try:
                self._send(patches, lock)
            except PatchworkError as error:
                self.changed |= error.maybe_stored
                if not (isinstance(error, ApiError) and self._is_stale(error)):
                    error.msg = f"Cannot write the inventory {self._namespace}/{self.name}. {error.msg}{_advice(error)}"
                    raise
                self._stored = self._get()  # A write whose reply was lost is refused when it is sent again.
                if not self._says(patches) or run_lock.holder(self._stored) != lock:
                    self._crossed = Crossed(
                        f"The inventory {self._namespace}/{self.name} changed during this run. "
                        "Let any other run of the set end, and run this one again."
                    )
                    raise self._crossed from None
            finally:
                self._is_writing = False

    @property
    def _version(self) -> str | None:
        return self._stored["metadata"]["resourceVersion"] if self._stored else None

    def _says(self, patches: Listing) -> bool:
        if not self._stored:
            return not patches
        listed = inventory.read(self._stored).patches
        is_the_same = inventory.dump(self._set_name, listed) == inventory.dump(self._set_name, patches)
        return is_the_same and inventory.is_inventory(self._stored) and bool(patches or run_lock.holder(self._stored))

    def _is_stale(self, error: ApiError) -> bool:
        return error.status == 409 or (error.reason == "NotFound" and self.exists)

    def _send(self, patches: Listing, lock: str | None) -> None:
        client, namespace, dry_run = self._client, self._namespace, self._check_mode
        data, labels = {inventory.KEY: inventory.dump(self._set_name, patches)}, {inventory.LABEL: self._set_name}
        annotations, written = run_lock.annotations_with(self._stored, lock), None
        if not self._stored:
            metadata = {"name": self.name, "namespace": namespace, "labels": labels, "annotations": annotations}
            body = {**_CONFIG_MAPS.type_meta, "metadata": metadata, "data": data}
            written = client.create(_CONFIG_MAPS, body, _MANAGER, dry_run)
        elif patches or lock:
            values = {
                "/metadata/resourceVersion": self._version,
                "/metadata/labels": {**self._stored["metadata"].get("labels", {}), **labels},
                "/metadata/annotations": annotations,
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
