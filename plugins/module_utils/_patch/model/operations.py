"""Read the RFC 6902 operations of `json_patch`, and apply them. No error quotes a value, which may be secret."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..._documents import check_depth, parse_documents
from ..._errors import PatchworkError, did_you_mean
from ..._fields.content import SERVER_METADATA, is_bookkeeping
from ..._fields.pointer import Pointer
from ..._fields.values import ABSENT, Object, same, walk

try:
    import jsonpatch
except ImportError:
    HAS_JSONPATCH = False
else:
    HAS_JSONPATCH = True

NAMES = ("add", "remove", "replace", "move", "copy", "test")
_EXAMPLE = "[{op: add, path: /metadata/labels/team, value: shop}]"
_MAPS = ("labels", "annotations")


@dataclass(frozen=True)
class Operation:
    op: str
    path: Pointer
    value: Any = ABSENT
    source: Pointer | None = None

    def dump(self) -> Object:
        source = {"from": self.source.text} if self.source else {}
        return {
            "op": self.op,
            "path": self.path.text,
            **source,
            **({} if self.value is ABSENT else {"value": self.value}),
        }

    @property
    def changed(self) -> list[Pointer]:
        """Return the places that the operation writes."""
        return [] if self.op == "test" else [self.path, *([self.source] if self.source and self.op == "move" else [])]


def entries_of(given: Any) -> list[Any]:
    """Return the entries of the option, which may be text as kubectl takes it."""
    documents = parse_documents(given, "json_patch") if isinstance(given, str) else [given]
    check_depth(documents, "json_patch")
    if len(documents) != 1 or not (documents[0] and isinstance(documents[0], list)):
        raise PatchworkError(f"json_patch takes one list of operations, such as {_EXAMPLE}.")
    return documents[0]


def read(entry: Any, number: int) -> Operation:
    """Read one operation. As RFC 6902 asks, a member that it does not need is ignored."""
    about = f"Operation {number} of json_patch"
    if not (isinstance(entry, dict) and all(isinstance(entry.get(key), str) for key in ("op", "path"))):
        raise PatchworkError(f"{about} needs op and path, as in {_EXAMPLE}.")
    if (op := entry["op"]) not in NAMES:
        raise PatchworkError(
            f"{about} has an unknown op.{did_you_mean(op, NAMES) or ' Write one of ' + ', '.join(NAMES) + '.'}"
        )
    needed = "value" if op in ("add", "replace", "test") else "from" if op in ("move", "copy") else "path"
    if needed not in entry or (needed == "from" and not isinstance(entry["from"], str)):
        raise PatchworkError(f"{about} is {op}, and has no {needed}. Add it.")
    value = entry["value"] if needed == "value" else ABSENT
    if op != "test" and any(inner is None and path[-1] != "creationTimestamp" for path, inner in walk([value])):
        raise PatchworkError(f"{about} has null in its value. To delete a field, write op: remove.")
    operation = Operation(
        op, Pointer.parse(entry["path"]), value, Pointer.parse(entry["from"]) if needed == "from" else None
    )
    for pointer in filter(_is_fixed, operation.changed):
        raise PatchworkError(
            f"{about} changes {pointer.text}, which holds the object's identity or bookkeeping. Name single fields."
        )
    return operation


def refuse_leaks(operations: Sequence[Operation]) -> None:
    """Refuse what would put a Secret's value where a record or a result shows it."""
    for operation in operations:
        if operation.path.tokens[0] == "stringData":
            raise PatchworkError("json_patch cannot write stringData. Give it in a definition, or base64 under /data.")
        if operation.source and (operation.source.tokens[0], operation.path.tokens[0]) != ("data", "data"):
            raise PatchworkError(
                f"In a Secret, json_patch can {operation.op} only from one key of /data to another, as anyone may see "
                "the other fields. Give the value with op: add."
            )


def applied(operations: Sequence[Operation], obj: Object) -> Object:
    """Return what the operations make of the object."""
    if not HAS_JSONPATCH:
        raise PatchworkError("json_patch needs the Python library jsonpatch. Install it with pip.")
    # The server's own annotations are out of sight here, so an operation may count on the map being there.
    result = copy.deepcopy({**obj, "metadata": {**{name: {} for name in _MAPS}, **obj["metadata"]}})
    for number, operation in enumerate(operations, 1):
        try:
            jsonpatch.apply_patch(result, [copy.deepcopy(operation.dump())], in_place=True)
            # To Python, true equals 1.
            if operation.op == "test" and not same(
                jsonpatch.JsonPointer(operation.path.text).get(result), operation.value
            ):
                raise jsonpatch.JsonPatchTestFailed
        except (jsonpatch.JsonPatchException, jsonpatch.JsonPointerException, TypeError, LookupError):
            raise _failure(operation, number) from None
    result["metadata"] = {name: it for name, it in result["metadata"].items() if it or name not in _MAPS}
    return result


def _failure(operation: Operation, number: int) -> PatchworkError:
    about = f"Operation {number} of json_patch"
    if operation.op == "test":
        return PatchworkError(f"{about} tests {operation.path.text}, which has another value. Check the object.")
    places = " or ".join(pointer.text for pointer in (operation.source, operation.path) if pointer)
    return PatchworkError(
        f"{about} cannot {operation.op} {places}, as the object has no such place. Count items from 0, and add a "
        "missing list or map before anything in it."
    )


def _is_fixed(pointer: Pointer) -> bool:
    root, field, key = (*pointer.tokens, "", "")[:3]
    is_fixed_metadata = field in ("", "name", "namespace", *SERVER_METADATA) or (
        field == "annotations" and is_bookkeeping(key)
    )
    return root in ("apiVersion", "kind") or (root == "metadata" and is_fixed_metadata)
