"""Make the table of built-in kinds that `render` and `check` use, from a real server. `make kinds` calls this."""

import json

from plugins.plugin_utils._render.kinds import TABLE
from tests.support.control_plane import ControlPlane, exit_on_signals

_KEPT = ("type", "additionalProperties", "x-kubernetes-int-or-string", "x-kubernetes-preserve-unknown-fields")
_KEPT += tuple(f"x-kubernetes-{name}" for name in ("list-type", "list-map-keys", "map-type"))
_OLD_LIST_TYPE = ("x-kubernetes-patch-strategy", "x-kubernetes-patch-merge-key")


def _reduced(node):
    """Return what says which fields there are, and how they merge."""
    kept = {key: node[key] for key in _KEPT if key in node}
    if node.get("x-kubernetes-list-type") == "atomic":
        del kept["x-kubernetes-list-type"]  # It is what a list is when nothing is said.
    elif "x-kubernetes-list-type" not in node:
        kept.update({key: node[key] for key in _OLD_LIST_TYPE if key in node})
    if reference := node.get("$ref") or node.get("allOf", [{}])[0].get("$ref"):
        kept["$ref"] = reference.rpartition("/")[2]
    if node.get("format") == "int-or-string":
        kept["format"] = node["format"]
    if node.get("default"):
        kept["default"] = node["default"]
    if "properties" in node:
        kept["properties"] = {name: _reduced(child) for name, child in node["properties"].items()}
    children = (key for key in ("items", "additionalProperties") if isinstance(node.get(key), dict))
    return {**kept, **{key: _reduced(node[key]) for key in children}}


def _references(node):
    if isinstance(node, dict):
        for key, child in node.items():
            yield from [child] if key == "$ref" and isinstance(child, str) else _references(child)


def table_of(api):
    """Return the table's text, with a line for each kind and each type. A group's preferred version comes first."""
    versions = [each["groupVersion"] for group in api.request("GET", "/apis")["groups"] for each in group["versions"]]
    kinds, schemas = [], {}
    for api_version in ["v1", *versions]:
        group, _slash, version = api_version.rpartition("/")
        root = f"/apis/{api_version}" if group else "/api/v1"
        if "." in group and not group.endswith(".k8s.io"):
            continue
        published = api.request("GET", f"/openapi/v3{root}")["components"]["schemas"]
        schemas.update({name: _reduced(schema) for name, schema in published.items()})
        resources = api.request("GET", root)["resources"]
        for resource in (each for each in resources if "/" not in each["name"] and "patch" in each["verbs"]):
            wanted = {"group": group, "version": version, "kind": resource["kind"]}
            (name,) = (key for key, it in published.items() if wanted in it.get("x-kubernetes-group-version-kind", ()))
            kinds.append(
                {
                    **wanted,
                    "names": [resource["name"], *resource.get("shortNames", ())],
                    "is_namespaced": resource["namespaced"],
                    "has_status": any(each["name"] == f"{resource['name']}/status" for each in resources),
                    "schema": name,
                }
            )
    used, waiting = set(), [kind["schema"] for kind in kinds]
    while waiting:
        if (name := waiting.pop()) not in used:
            used.add(name)
            waiting += _references(schemas[name])
    compact = json.JSONEncoder(separators=(",", ":"), sort_keys=True).encode
    release = ".".join(api.request("GET", "/version")[part] for part in ("major", "minor"))
    kind_lines = ",\n".join(map(compact, kinds))
    schema_lines = ",\n".join(f'"{name}":{compact(schemas[name])}' for name in sorted(used))
    return f'{{"release":"{release}",\n"kinds":[\n{kind_lines}\n],\n"schemas":{{\n{schema_lines}\n}}}}\n'


if __name__ == "__main__":
    exit_on_signals()
    with ControlPlane() as cluster:
        TABLE.write_text(table_of(cluster.api))
