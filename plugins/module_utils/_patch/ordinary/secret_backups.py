"""Keep the values that patches overwrite in a Secret, each patch's in a second Secret that the first one owns.

A backup gains its values before the write that needs them, and loses them only after the write that ends that need.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from ..._errors import ApiError, PatchworkError
from ..._fields.values import Object
from ..._kube.discovery import Resource
from ..._redact import is_secret
from ..model import old_secrets, record
from ..model.live import Live
from .context import PatchContext

TYPE = "patchwork.kube/backup"
_SECRETS = Resource("", "v1", "Secret", "secrets", namespaced=True)
# This is not of the form of a patch's manager, or the backup would count as patched.
_MANAGER = "patchwork-backup"


def is_backup(obj: Object) -> bool:
    return is_secret(obj) and obj.get("type") == TYPE


def backup_name(secret_name: str, patch_name: str) -> str:
    digest = hashlib.sha256(f"{secret_name}/{patch_name}".encode()).hexdigest()[:12]
    return f"patchwork-{secret_name[:200].rstrip('.-')}-{digest}"


class SecretBackups:
    """These are the backups of one object. Any other kind than a Secret has none, and costs no request."""

    def __init__(self, context: PatchContext, obj: Object) -> None:
        self._client, self._check_mode, self._obj = context.client, context.check_mode, obj
        self._namespace = obj["metadata"].get("namespace")
        self._stored: dict[str, dict[str, str] | None] = {}  # They go by the patch's name.
        self.on_read: Callable[[Iterable[str]], None] = lambda _values: None

    def read_into(self, live: Live) -> Live:
        """Return the object with the old values in its records, as far as their backups have them."""
        records = {
            name: old_secrets.with_old_values(kept, {key: data[key] for key in kept.backup if key in data})
            for name, kept in live.records.items()
            if kept.backup and is_secret(self._obj) and (data := self._read(name))
        }
        return replace(live, records={**live.records, **records}) if records else live

    def store(self, old_values: Mapping[str, Mapping[str, str]]) -> bool:
        """Add these values, by patch, to their backups. Say whether that took a write."""
        try:
            wanted = {name: {**(self._read(name) or {}), **values} for name, values in old_values.items() if values}
            changed = [self._write(name, data) for name, data in wanted.items() if data != self._stored[name]]
        except ApiError as error:
            raise PatchworkError(
                f"Nothing was written, because the Secret's old values could not be stored for an undo. {error.msg} "
                "To overwrite them for good, set secret_backup: false."
            ) from None
        return bool(changed)

    def clean_up(self, patched: Object, patch_name: str, may_have_one: bool) -> bool:
        """Drop the values that the object's records no longer need. Say whether there were any."""
        if may_have_one and is_secret(self._obj):
            try:
                self._read(patch_name)
            except ApiError as error:
                if error.status != 403:
                    raise
        changed = False
        for name, data in self._stored.items():
            kept = record.read(patched, name)
            needed = {key: value for key, value in (data or {}).items() if kept and key in (kept.backup or ())}
            if data is not None and (needed != data or not needed):
                changed = self._write(name, needed)
        return changed

    def _read(self, patch_name: str) -> dict[str, str] | None:
        if patch_name not in self._stored:
            name = backup_name(self._obj["metadata"]["name"], patch_name)
            backup = self._client.get(_SECRETS, name, self._namespace)
            if backup and not is_backup(backup):
                raise PatchworkError(f"The Secret {name} is in the way of this patch's backup. Use another patch_name.")
            self._stored[patch_name] = backup and backup.get("data", {})
            self.on_read((self._stored[patch_name] or {}).values())
        return self._stored[patch_name]

    def _write(self, patch_name: str, data: dict[str, str]) -> bool:
        target = self._obj["metadata"]
        name = backup_name(target["name"], patch_name)
        if data:
            owner = {**_SECRETS.type_meta, "name": target["name"], "uid": target["uid"]}
            metadata = {"name": name, "namespace": self._namespace, "ownerReferences": [owner]}
            backup = {**_SECRETS.type_meta, "metadata": metadata, "type": TYPE, "data": data}
            self._client.apply(_SECRETS, backup, _MANAGER, True, self._check_mode)
        else:
            self._client.delete(_SECRETS, name, self._namespace, dry_run=self._check_mode)
        self._stored[patch_name] = data or None
        return True
