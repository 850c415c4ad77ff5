"""This module checks the fields of a manifest that decide where a pod fits. No server has seen them yet."""

from __future__ import annotations

import difflib
from typing import Any, NamedTuple

from ..._errors import PatchworkError
from ..._quantity import parse_quantity

QUANTITY = "quantity"
# No field of Kubernetes is this much like one that is read here, unless it is listed too.
_LIKENESS_OF_A_MISSPELLING = 0.88
_WORDS = {str: "text in quotes", int: "a whole number, 0 or more", bool: "true or false", dict: "a map", list: "a list"}


class MapOf(NamedTuple):
    values: Any


class Fields(NamedTuple):
    """These are the `known` fields of an object. It may have others, unless it is `closed`."""

    known: dict[str, Any]
    required: tuple[str, ...] = ()
    closed: bool = False


_QUANTITIES = MapOf(QUANTITY)
_RESOURCES = Fields({"requests": _QUANTITIES, "limits": _QUANTITIES, "claims": list}, closed=True)
_PORT = Fields({"containerPort": int, "hostPort": int, "protocol": str, "hostIP": str})
_CONTAINERS = [Fields({"name": str, "resources": _RESOURCES, "restartPolicy": str, "ports": [_PORT]}, ("name",))]
_TOLERATIONS = [Fields(dict.fromkeys(("key", "operator", "value", "effect"), str))]
_REQUIREMENTS = [Fields({"key": str, "operator": str, "values": [str]}, ("key", "operator"))]
_TERM = Fields({"matchExpressions": _REQUIREMENTS, "matchFields": _REQUIREMENTS}, closed=True)
_NODE_AFFINITY = Fields(
    {
        "requiredDuringSchedulingIgnoredDuringExecution": Fields({"nodeSelectorTerms": [_TERM]}, closed=True),
        "preferredDuringSchedulingIgnoredDuringExecution": list,
    },
    closed=True,
)
_POD_SPEC = Fields(
    {
        **dict.fromkeys(("nodeName", "runtimeClassName", "priorityClassName", "schedulerName"), str),
        "containers": _CONTAINERS,
        "initContainers": _CONTAINERS,
        "resources": _RESOURCES,
        "overhead": _QUANTITIES,
        "hostNetwork": bool,
        "nodeSelector": MapOf(str),
        "tolerations": _TOLERATIONS,
        "affinity": Fields({"nodeAffinity": _NODE_AFFINITY, "podAffinity": dict, "podAntiAffinity": dict}, closed=True),
        "resourceClaims": [
            Fields(dict.fromkeys(("name", "resourceClaimName", "resourceClaimTemplateName"), str), ("name",))
        ],
        "schedulingGates": [Fields({"name": str}, ("name",))],
        "volumes": [dict],
    },
    ("containers",),
)
METADATA = Fields({"name": str, "generateName": str, "namespace": str})
POD = Fields({"metadata": dict, "spec": _POD_SPEC}, ("spec",))
CONTROLLER = Fields(
    {
        **dict.fromkeys(("replicas", "parallelism", "completions"), int),
        "template": POD,
        "volumeClaimTemplates": [Fields({"metadata": Fields({"name": str}, ("name",))}, ("metadata",))],
    }
)

_SELECTORS = [Fields({"cel": Fields({"expression": str}, ("expression",))})]
_OF_A_REQUEST = {
    **dict.fromkeys(("name", "deviceClassName", "allocationMode"), str),
    "selectors": _SELECTORS,
    "count": int,
    "adminAccess": bool,
    "tolerations": _TOLERATIONS,
    "capacity": Fields({"requests": _QUANTITIES}),
}
_REQUEST = Fields(
    {
        **_OF_A_REQUEST,
        "exactly": Fields(_OF_A_REQUEST, ("deviceClassName",)),
        "firstAvailable": [Fields(_OF_A_REQUEST, ("name", "deviceClassName"))],
    },
    ("name",),
)
_CONSTRAINT = Fields({"requests": [str], "matchAttribute": str, "distinctAttribute": str})
_CLAIM_SPEC = Fields({"devices": Fields({"requests": [_REQUEST], "constraints": [_CONSTRAINT]})})
_LIMIT = Fields({"type": str, **dict.fromkeys(("default", "defaultRequest", "min", "max"), _QUANTITIES)})
# These are the kinds that a manifest may bring beside its workload, and that change the answer.
BROUGHT = {
    "ResourceClaim": Fields({"spec": _CLAIM_SPEC}, ("spec",)),
    "ResourceClaimTemplate": Fields({"spec": Fields({"spec": _CLAIM_SPEC}, ("spec",))}, ("spec",)),
    "DeviceClass": Fields({"spec": Fields({"selectors": _SELECTORS, "extendedResourceName": str})}),
    "LimitRange": Fields({"spec": Fields({"limits": [_LIMIT]}, ("limits",))}, ("spec",)),
    "RuntimeClass": Fields(
        {
            "overhead": Fields({"podFixed": _QUANTITIES}),
            "scheduling": Fields({"nodeSelector": MapOf(str), "tolerations": _TOLERATIONS}),
        }
    ),
}


def checked(value: Any, shape: Any, place: str) -> Any:
    """Return a copy without null fields and with quantities as text. `place` is what an error calls the value."""
    if shape == QUANTITY:
        return _quantity(value, place)
    kind: Any = dict if isinstance(shape, (Fields, MapOf)) else list if isinstance(shape, list) else shape
    # To isinstance(), true is a whole number.
    if type(value) is not kind or (kind is int and value < 0):  # pylint: disable=unidiomatic-typecheck
        raise PatchworkError(f"{place} must be {_WORDS[kind]}. Correct it, and check its indentation.")
    if isinstance(shape, list):
        return [checked(item, shape[0], f"{place}/{index}") for index, item in enumerate(value)]
    if isinstance(shape, MapOf):
        return {key: checked(item, shape.values, f"{place}/{key}") for key, item in value.items()}
    return _object(value, shape, place) if isinstance(shape, Fields) else value


def _object(value: dict[str, Any], shape: Fields, place: str) -> dict[str, Any]:
    by_lower = {name.lower(): name for name in shape.known}
    owner = place.removesuffix(", ").removeprefix("In ") if place.endswith(", ") else place
    for key in sorted(value.keys() - shape.known.keys()):
        if near := difflib.get_close_matches(key.lower(), by_lower, 1, _LIKENESS_OF_A_MISSPELLING):
            raise PatchworkError(f"{owner} has no field {key}. Did you mean {by_lower[near[0]]}?")
        if shape.closed:
            raise PatchworkError(f"{owner} has no field {key}. Put it under one of: {', '.join(shape.known)}.")
    for key in shape.required:
        if value.get(key) in (None, [], ""):
            raise PatchworkError(f"{owner} lacks {key}. Add it, and check its indentation.")
    return {
        key: checked(item, shape.known[key], f"{place}/{key}") if key in shape.known else item
        for key, item in value.items()
        if item is not None
    }


def _quantity(value: Any, place: str) -> str:
    try:
        if parse_quantity(str(value)) >= 0:
            return str(value)
    except ValueError:
        pass
    raise PatchworkError(f"{place} is no amount that Kubernetes takes. Write it like 2, 500m or 80Gi.")
