"""Show a manifest as a server would store it, and carry a change of that back into the manifest.

A patch is written for a stored object, which has no nulls, has its defaults, and has a Secret's values in base64.
"""

from __future__ import annotations

import base64
from collections.abc import Iterable, Iterator
from typing import Any

from ...module_utils._fields.content import annotations_of, content, with_annotations
from ...module_utils._fields.document import Document, get
from ...module_utils._fields.paths import Path
from ...module_utils._fields.pointer import CONTAINER_LISTS
from ...module_utils._fields.rendering import spelled
from ...module_utils._fields.schema import Schema
from ...module_utils._fields.values import ABSENT, Object, is_scalar, same
from ...module_utils._patch.model.images import POD_SPECS
from ...module_utils._redact import is_secret
from .manifests import namespace_labels

# Helm 4 needs this annotation back, to know the template that an object came from.
_HELM_FILE = "postrenderer.helm.sh/postrender-filename"
# No schema has these defaults of the core group, and selectors ask for them.
_DEFAULTS: dict[str, dict[Path, str]] = {"Secret": {("type",): "Opaque"}, "Service": {("spec", "type"): "ClusterIP"}}
_OUTSIDE = ("NodePort", "LoadBalancer")
_OF_LOAD_BALANCERS = ("allocateLoadBalancerNodePorts", "loadBalancerClass", "healthCheckNodePort")
_OF_ADDRESSES = ("clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy")


def misshapen(value: Any, schema: Schema, path: Path = ()) -> Path | None:
    """Return the first place that has a map, a list or a single value where another of the three belongs."""
    found, wanted = (
        "object" if isinstance(value, dict) else "array" if isinstance(value, list) else "",
        schema.type_at(path),
    )
    if value is not None and wanted and found != wanted * (wanted in ("object", "array")):
        return path
    children = () if is_scalar(value) else value.items() if isinstance(value, dict) else enumerate(value)
    return next(filter(None, (misshapen(child, schema, (*path, step)) for step, child in children)), None)


def as_stored(manifest: Object, schema: Schema, namespace: str) -> Object:
    obj = _with_defaults({**manifest, "metadata": manifest.get("metadata") or {}}, (), schema, is_in_atomic=False)
    if isinstance(annotations_of(obj), dict):
        obj = content(with_annotations(obj, {key: it for key, it in annotations_of(obj).items() if key != _HELM_FILE}))
    values = Document(obj)
    defaults = dict(_DEFAULTS.get(obj["kind"], {})) if obj["apiVersion"] == "v1" else {}
    defaults.update({("metadata", "namespace"): namespace} if namespace else {})
    if (obj["apiVersion"], obj["kind"]) == ("v1", "Namespace"):
        labels = namespace_labels(obj["metadata"].get("name", ""))
        defaults.update({("metadata", "labels", key): value for key, value in labels.items()})
    for path, value in defaults.items():
        if values.get(path) in (ABSENT, "") and values.can_hold(path):
            values.set(path, value)
    for path, container in _containers(values, obj):
        if isinstance(container.get("image"), str) and not container.get("imagePullPolicy"):
            values.set((*path, "imagePullPolicy"), _pull_policy(container["image"]))
    if is_secret(obj) and isinstance(obj.get("stringData"), dict):
        for key, value in obj["stringData"].items():
            values.set(("data", key), base64.b64encode(spelled(value).encode(errors="replace")).decode())
        values.set(("stringData",), ABSENT)
    stored: Object = values.root
    return stored


def with_change(manifest: Object, before: Object, after: Document, named: Iterable[Path]) -> Object:
    """Return the manifest with what differs between two stored forms. A `named` field is written even as a default."""
    values = Document(_carried(manifest, before, after.root))
    for path in map(after.by_position, named):
        is_field = all(isinstance(step, (str, int)) for step in path)
        if is_field and values.get(path) in (ABSENT, None) and not (is_secret(manifest) and path[0] == "data"):
            values.set(path, after.get(path))
    if is_secret(manifest) and isinstance(manifest.get("stringData"), dict):
        # The server lets stringData win over data.
        for key in manifest["stringData"]:
            if get(before, ("data", key)) != after.get(("data", key)):
                values.set(("stringData", key), ABSENT)
    if (manifest["apiVersion"], manifest["kind"]) == ("v1", "Service"):
        _drop_fields_of_old_type(values, before, after.root)
    _keep_pull_policies(values, after, manifest)
    changed: Object = values.root
    return changed


def _with_defaults(value: Any, path: Path, schema: Schema, is_in_atomic: bool) -> Any:
    if isinstance(value, list):
        is_in_atomic = is_in_atomic or schema.form(path, value).atomic
        return [it if is_scalar(it) else _with_defaults(it, (*path, 0), schema, is_in_atomic) for it in value]
    fields = {}
    # An item of an atomic list is known by its whole value, and the server leaves out an empty string there.
    drops_empty = is_in_atomic and schema.is_built_in and not schema.form(path, value).open
    for name, child in value.items():
        if child is None and schema.type_at((*path, name)) == "string" and schema.form(path, value).open:
            child = "" if schema.is_built_in or path[:1] == ("metadata",) else None
        if child is not None and not (drops_empty and child == ""):
            fields[name] = child if is_scalar(child) else _with_defaults(child, (*path, name), schema, is_in_atomic)
    if "serviceAccount" in fields and schema.is_built_in and "containers" in fields:
        fields["serviceAccountName"] = fields.get("serviceAccountName") or fields["serviceAccount"]
        fields["serviceAccount"] = fields["serviceAccountName"]
    return {**fields, **{name: it for name, it in schema.defaults_at(path).items() if name not in fields}}


def _carried(given: Any, before: Any, after: Any) -> Any:
    """Return the manifest's own value wherever the stored one has not changed. Any of them may be ABSENT."""
    if same(before, after):
        return given
    if isinstance(after, list) and isinstance(given, list) and isinstance(before, list) and len(given) == len(before):
        return _carried_items(given, before, after)
    own, old, new = map(_as_map, (given, before, after))
    if not isinstance(after, dict) and not (after is ABSENT and _HELM_FILE in own):
        return after
    fields = {name: _carried(*(side.get(name, ABSENT) for side in (own, old, new))) for name in {**own, **new}}
    return {name: value for name, value in fields.items() if value is not ABSENT}


def _as_map(value: Any) -> Object:
    return value if isinstance(value, dict) else {}


def _carried_items(given: list[Any], before: list[Any], after: list[Any]) -> list[Any]:
    """An item that no edit has reached is still the same Python object. The others are paired in their order."""
    kept = {id(item): at for at, item in enumerate(before) if not is_scalar(item)}
    staying = set(map(id, after))
    edited = [at for at, item in enumerate(before) if isinstance(item, dict) and id(item) not in staying]
    items = []
    for item in after:
        at = kept.get(id(item))
        if at is None and isinstance(item, dict):
            at = next((at for at in edited if before[at].get("name") in (item.get("name"), None)), None)
            edited = [other for other in edited if other != at]
        items.append(item if at is None else _carried(given[at], before[at], item))
    return items


def _containers(values: Document, obj: Object) -> Iterator[tuple[Path, Object]]:
    pod_spec = POD_SPECS.get(f"{obj['apiVersion'].rpartition('/')[0]}/{obj['kind']}".lstrip("/"), ())
    for field in CONTAINER_LISTS if pod_spec else ():
        for at, container in enumerate(values.items_at((*pod_spec, field)).values):
            yield (*pod_spec, field, at), _as_map(container)


def _pull_policy(image: str) -> str:
    """Return the server's default, which is to pull the tag `latest` every time."""
    name, _at, digest = image.partition("@")
    tag = name.rpartition("/")[2].partition(":")[2]
    return "Always" if tag == "latest" or not (tag or digest) else "IfNotPresent"


def _keep_pull_policies(values: Document, after: Document, manifest: Object) -> None:
    """A stored container keeps its policy when its image changes, so write one that the new image would not get."""
    for path, container in _containers(after, manifest):
        policy, image = container.get("imagePullPolicy"), container.get("image")
        if policy and isinstance(image, str) and policy != _pull_policy(image):
            values.set((*path, "imagePullPolicy"), policy)


def _drop_fields_of_old_type(values: Document, before: Object, after: Object) -> None:
    """An update drops what a Service's new type cannot have, where a create would be refused."""
    old, new = (_as_map(side.get("spec")) for side in (before, after))
    if not (old and new) or all(old.get(name) == new.get(name) for name in ("type", "externalTrafficPolicy")):
        return
    kind = new.get("type")
    names = [
        *(_OF_LOAD_BALANCERS if kind != "LoadBalancer" else ()),
        *(["healthCheckNodePort"] if new.get("externalTrafficPolicy") != "Local" else ()),
        *(["externalTrafficPolicy"] if kind not in _OUTSIDE and not new.get("externalIPs") else ()),
        *(_OF_ADDRESSES if kind == "ExternalName" else ()),
    ]
    for name in (name for name in names if old.get(name) == new.get(name)):
        values.set(("spec", name), ABSENT)
    old_ports = [get(port, ("nodePort",)) for port in old.get("ports") or ()]
    for at, port in enumerate(new.get("ports") or ()) if kind not in _OUTSIDE else ():
        if get(port, ("nodePort",)) in old_ports:
            values.set(("spec", "ports", at, "nodePort"), ABSENT)
