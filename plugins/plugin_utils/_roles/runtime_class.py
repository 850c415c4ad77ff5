"""The runtime_class role's variables as arguments of k8s_ssa_patch."""

from __future__ import annotations

from ...module_utils._errors import PatchworkError
from ...module_utils._fields.values import Object
from .definitions import filled, joined, metadata_of, own_definition, placement_merges, placement_of
from .variables import Variables, require_quantities, require_texts

ROLE = "runtime_class"


def check(variables: Variables) -> None:
    require_texts(variables, ROLE, "labels", "annotations", "node_selector")
    require_quantities(variables["overhead"], f"{ROLE}_overhead")


def plan(variables: Variables, found: Object | None = None) -> Object:
    """`found` is what k8s_ssa_info says of the class. It is read only where it must exist already."""
    if variables["state"] != "present":
        return {"definition": {}}
    if found and found.get("objects") == []:
        raise PatchworkError(
            f"The RuntimeClass {variables['name']} does not exist. "
            f"Check {ROLE}_name, or set {ROLE}_handler to create it. (server: {found['server']})"
        )
    ours = filled(
        metadata=metadata_of(variables),
        handler=variables["handler"],
        overhead=filled(podFixed=variables["overhead"]),
        scheduling=placement_of(variables),
    )
    definition = joined(ours, own_definition(variables, ROLE, "RuntimeClass", "node.k8s.io/v1"), ROLE)
    return {
        "definition": definition,
        "merge": placement_merges(definition, "scheduling"),
        "if_missing": "create" if variables["handler"] else "fail",
    }
