"""Read objects as Helm's record of a deployed release has them. A damaged or huge record is no evidence."""

from __future__ import annotations

import base64
import contextlib
import json
import re
import threading
import zlib
from typing import Any

from ..._documents import MAX_BYTES, parse_documents
from ..._errors import ApiError, PatchworkError
from ..._fields.content import annotations_of
from ..._fields.values import Object
from ..._kube.client import Client
from ..._kube.discovery import Resource
from ..model.intent import flatten
from ..model.manifests import RELEASE_NAME, RELEASE_NAMESPACE

_STORES = (Resource("", "v1", "Secret", "secrets", True), Resource("", "v1", "ConfigMap", "configmaps", True))
_FLUX_NAMESPACE = "helm.toolkit.fluxcd.io/namespace"
_NAME = re.compile(r"[a-z0-9]([a-z0-9.-]{0,61}[a-z0-9])?")
_GZIP = zlib.MAX_WBITS | 16


class Releases:
    """This reads each release once, and keeps its manifest in memory only."""

    def __init__(self, client: Client) -> None:
        self._client, self._lock = client, threading.Lock()
        self._documents: dict[tuple[str, str], list[str]] = {}

    def read(self, obj: Object) -> Object | None:
        """Return the object as its release has it. Raise only if the server fails, which may pass."""
        annotations, metadata = annotations_of(obj), obj["metadata"]
        name, home = annotations.get(RELEASE_NAME, ""), annotations.get(RELEASE_NAMESPACE, "")
        for namespace in (home, (metadata.get("labels") or {}).get(_FLUX_NAMESPACE, "")):
            documents = (
                self._of_release(namespace, name) if _NAME.fullmatch(name) and _NAME.fullmatch(namespace) else []
            )
            for text in (text for text in documents if metadata["name"] in text and obj["kind"] in text):
                with contextlib.suppress(PatchworkError):
                    for each in flatten(parse_documents(text, "The release")):
                        named = each.get("metadata", {})
                        is_here = metadata.get("namespace") in (None, named.get("namespace") or home)
                        if is_here and (each.get("kind"), named.get("name")) == (obj["kind"], metadata["name"]):
                            return each
        return None

    def read_if_possible(self, obj: Object) -> Object | None:
        with contextlib.suppress(PatchworkError):
            return self.read(obj)
        return None

    def _of_release(self, namespace: str, name: str) -> list[str]:
        with self._lock:
            if (namespace, name) not in self._documents:
                self._documents[namespace, name] = re.split(r"^---[ \t\r]*$", self._fetch(namespace, name), flags=re.M)
            return self._documents[namespace, name]

    def _fetch(self, namespace: str, name: str) -> str:
        for store in _STORES:
            try:
                deployed = self._client.list(store, namespace, f"owner=helm,status=deployed,name={name}")
            except ApiError as error:
                if error.status >= 500 or error.is_busy:
                    raise
                continue
            if deployed:
                return _manifest(deployed, is_secret=store.kind == "Secret")
        return ""


def _manifest(records: list[Object], is_secret: bool) -> str:
    """Return the manifest of the latest record. What is cut off at the limit is no JSON."""
    try:
        stored: Any = max(records, key=lambda record: int(record["metadata"]["labels"]["version"]))["data"]["release"]
        packed = base64.b64decode(base64.b64decode(stored) if is_secret else stored)
        manifest = json.loads(zlib.decompressobj(_GZIP).decompress(packed, MAX_BYTES))["manifest"]
    except (ValueError, LookupError, TypeError, RecursionError, zlib.error):
        return ""
    return manifest if isinstance(manifest, str) else ""
