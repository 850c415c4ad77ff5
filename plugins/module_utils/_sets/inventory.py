"""Read and write a set's inventory. docs/patch-sets.md describes the format, which later releases must read."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .._errors import PatchworkError
from .._fields.values import Object
from .._patch.model.conditions import Condition
from .._patch.model.images import Images
from .._patch.model.intent import check_name
from .._patch.model.step_format import typed
from .places import Place

FORMAT = 1
LABEL = "patchwork.kube/patch-set"
KEY = "inventory.json"
_PREFIX = "patchwork-set-"
_TEXTS = {
    **{key: key for key in ("namespace", "name", "labels", "fields", "subresource")},
    "namespace_labels": "namespaceLabels",
}
_FLAGS = {
    "enforced": "enforced",
    "optional": "optional",
    "removes_only": "removesOnly",
    "left": "left",
    "is_one_of_kinds": "oneOfKinds",
    "is_restarted": "restarted",
}

# Every place that each patch may be in, by the patch's name.
Listing = Mapping[str, Sequence[Place]]


class UnreadableInventory(PatchworkError):
    """The inventory is damaged, or from a later release."""


@dataclass(frozen=True)
class Inventory:
    set_name: str
    namespace: str
    patches: Listing

    def claims(self, patch_name: str) -> bool:
        """Say whether the patch belongs to this set. One that has left it is free for another to adopt."""
        return any(not place.left for place in self.patches.get(patch_name, ()))


def check_set_name(name: str) -> None:
    if not re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", name):
        raise PatchworkError(
            f"The set's name {name!r} is not valid. Use 1 to 63 lower-case letters, digits or '-', "
            "with a letter or digit at each end."
        )


def config_map_name(set_name: str) -> str:
    return _PREFIX + set_name


def is_inventory(config_map: Object) -> bool:
    """Say whether the ConfigMap is an inventory. A copy under another name, such as a backup, is none."""
    metadata = config_map["metadata"]
    return bool(metadata["name"] == config_map_name((metadata.get("labels") or {}).get(LABEL, "")))


def dump(set_name: str, patches: Listing) -> str:
    listed = {name: {"targets": list(map(_dump_place, places))} for name, places in patches.items()}
    return json.dumps({"format": FORMAT, "set": set_name, "patches": listed}, separators=(",", ":"))


def read(config_map: Object) -> Inventory:
    namespace, name = config_map["metadata"]["namespace"], config_map["metadata"]["name"]
    set_name = name[len(_PREFIX) :]
    try:
        data = json.loads(config_map["data"][KEY])
        version = typed(data["format"], int)
        if version <= FORMAT:
            return Inventory(set_name, namespace, _read_patches(data, set_name))
    except (PatchworkError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise UnreadableInventory(
            f"The inventory of the set {set_name} is damaged. Restore the ConfigMap from a backup, or let the set's "
            f"next run write a new one after: kubectl delete configmap --namespace {namespace} {name}"
        ) from None
    raise UnreadableInventory(
        f"The inventory {namespace}/{name} has format {version}, and this release reads up to {FORMAT}. "
        "Upgrade patchwork.kube."
    )


def _read_patches(data: Object, set_name: str) -> Listing:
    if data["set"] != set_name:
        raise ValueError
    for name in data["patches"]:
        check_name(name)
    return {name: list(map(_read_place, typed(entry["targets"], list))) for name, entry in data["patches"].items()}


def _dump_place(place: Place) -> Object:
    values = {
        **{key: getattr(place, name) for name, key in {**_TEXTS, **_FLAGS}.items()},
        "onlyWhile": [condition.dump() for condition in place.only_while],
        "images": place.images.dump(),
    }
    return {"group": place.group, "kind": place.kind, **{key: value for key, value in values.items() if value}}


def _read_place(data: Object) -> Place:
    texts = {name: typed(data[key], str) for name, key in _TEXTS.items() if key in data}
    if not (data["kind"] and all(texts.values())) or texts.get("subresource", "status") != "status":
        raise ValueError
    flags = {flag: typed(data.get(key, False), bool) for flag, key in _FLAGS.items()}
    group, kind = typed(data["group"], str), typed(data["kind"], str)
    only_while, images = (
        tuple(map(Condition.read, data.get("onlyWhile", ()))),
        Images.read(data.get("images", ()), group, kind),
    )
    return Place(group, kind, **texts, **flags, only_while=only_while, images=images)
