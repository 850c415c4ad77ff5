"""Name the workloads that `restart` rolls out, and make the checksum that does it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from ..._errors import PatchworkError
from ..._fields.paths import Path
from ..._fields.values import Object
from .edits import Digest

API_VERSION = "apps/v1"
CHECKSUM_PREFIX = "restart.patchwork.kube/"
TEMPLATE_ANNOTATIONS: Path = ("spec", "template", "metadata", "annotations")
_SHORT_NAMES = {"DaemonSet": "ds", "Deployment": "deploy", "StatefulSet": "sts"}
KINDS = tuple(_SHORT_NAMES)
_BY_SPELLING = {
    spelling.lower() + group: kind
    for kind, short_name in _SHORT_NAMES.items()
    for spelling in (kind, f"{kind}s", short_name)
    for group in ("", ".apps")
}


class Workload(NamedTuple):
    kind: str
    name: str

    @classmethod
    def of(cls, entry: Any) -> Workload:
        """Read one entry of `restart`."""
        is_complete = isinstance(entry, dict) and set(entry) == {"kind", "name"}
        if not (is_complete and all(isinstance(value, str) and value for value in entry.values())):
            raise PatchworkError(
                "Each entry of restart has only a kind and a name, as in {kind: DaemonSet, name: kube-proxy}. "
                "The workload is in the ConfigMap's namespace."
            )
        if not (kind := _BY_SPELLING.get(entry["kind"].lower())):
            raise PatchworkError(f"restart cannot roll out a {entry['kind']}. Name one of: {', '.join(KINDS)}.")
        return cls(kind, entry["name"])


def check_kind(group: str, kind: str) -> None:
    if (group, kind) != ("", "ConfigMap"):
        raise PatchworkError(f"restart is for a patch of a ConfigMap, and this is a {kind}. Leave it out.")


def checksum(config_maps: Iterable[Object], unlike: Any = None) -> str:
    """Return a checksum of the ConfigMaps' data. Pods may have started on other data since, so it is never `unlike`."""
    data = {each["metadata"]["name"]: [each.get("data") or {}, each.get("binaryData") or {}] for each in config_maps}
    first, second = (Digest.of([data, salt]).sha256[:16] for salt in (0, 1))
    return second if first == unlike else first


def with_checksum(key: str, value: str) -> Object:
    """Return the definition that puts a checksum into a workload's pod template."""
    return {"spec": {"template": {"metadata": {"annotations": {key: value}}}}}
