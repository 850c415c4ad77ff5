"""Hold what a task asks for on one object, and check it as far as that goes without the server."""

from __future__ import annotations

import base64
import functools
import hashlib
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ..._errors import PatchworkError, not_a_string
from ..._fields.content import RECORD_PREFIX, SERVER_METADATA, content, is_bookkeeping, with_annotations
from ..._fields.document import Document
from ..._fields.ownership import MANAGER_PREFIX
from ..._fields.paths import PathSet, without_items
from ..._fields.pointer import EVERY, Pointer, is_image, is_position, selector
from ..._fields.rendering import render_in
from ..._fields.values import ABSENT, Object, canonical, walk
from . import wildcards
from .conditions import refuse_secret_values
from .images import Images
from .merges import Merge
from .operations import Operation, refuse_leaks
from .step_format import without_empty
from .terms import Terms

FORCE_ANNOTATION = "pulumi.com/patchForce"
_LABEL_VALUE = re.compile(r"[A-Za-z0-9]([A-Za-z0-9_.-]{0,61}[A-Za-z0-9])?")
_FIXED_METADATA = ("name", "namespace", *SERVER_METADATA)


@dataclass(frozen=True)
class Patch:
    """A patch's `body` is its definition without the object's identity."""

    name: str
    body: Object
    merges: tuple[Merge, ...] = ()
    removes: tuple[Pointer, ...] = ()
    force: bool = False
    force_from: tuple[str, ...] = ()  # where it is given, only these managers' fields may be taken
    terms: Terms = field(default_factory=Terms)
    adds: tuple[Pointer, ...] = ()  # These list items are meant to be new.
    images: Images = field(default_factory=Images)
    operations: tuple[Operation, ...] = ()  # These stand in place of a body.
    secret_backup: bool = True
    succeeds: Mapping[str, str] = field(default_factory=dict)  # This has its earlier name, by the key of a target.

    @property
    def manager(self) -> str:
        return MANAGER_PREFIX + self.name

    @property
    def is_empty(self) -> bool:
        """Say whether it asks for nothing, as an undo does."""
        return not (self.body or self.removes or self.images or self.operations)

    @property
    def has_only_images(self) -> bool:
        return bool(self.images) and not (self.body or self.removes or self.operations)

    @functools.cached_property
    def dry_run_record(self) -> str:
        """Return what stands for the record in a dry run. Like that, it tells a policy which images the patch sets."""
        images = [{"path": ["image"], "value": value} for path, value in walk(self.body) if is_image(path)]
        return canonical(without_empty(edits=images))

    def on(self, obj: Object) -> Patch:
        """Return the patch for one object, whose other patches may have set some of its images."""
        return replace(self, images=self.images.on(obj, self.name)) if self.images else self

    @property
    def pointers(self) -> list[Pointer]:
        """Return the pointers that lead into the object, and may go through its texts."""
        return [*self.removes, *(condition.pointer for condition in self.terms.only_while)]

    @property
    def pointer_texts(self) -> list[str]:
        """Return every pointer that another API version may spell differently."""
        return [pointer.text for pointer in (*(merge.pointer for merge in self.merges), *self.pointers)]

    def converted(self, body: Object, pointer_texts: list[str]) -> Patch:
        """Return the patch with its body and its `pointer_texts` as another API version spells them."""
        parsed = map(Pointer.parse, pointer_texts)
        merges = tuple(replace(merge, pointer=next(parsed)) for merge in self.merges)
        removes = tuple(next(parsed) for _pointer in self.removes)
        terms = replace(self.terms, only_while=tuple(replace(it, pointer=next(parsed)) for it in self.terms.only_while))
        return replace(self, body=body, merges=merges, removes=removes, terms=terms)

    @functools.cached_property
    def digest(self) -> str:
        merges = [merge.intent for merge in self.merges]
        adds = [[pointer.text for pointer in self.adds]] if self.adds else []
        others = without_empty(images=self.images.dump(), operations=[each.dump() for each in self.operations])
        text = canonical(
            [self.body, merges, [pointer.text for pointer in self.removes], *adds, *filter(None, [others])]
        )
        return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]

    def digest_on(self, obj: Object) -> str | None:
        """Return a digest that is equal where the patch gives the same edits, which a `*` makes depend on `obj`."""
        if any(operation.op in ("test", "copy") for operation in self.operations):
            return None
        if not self._wildcard_lists:
            return self.digest
        has_lists_out_of_sight = any(merge.format for merge in self.merges)
        return None if has_lists_out_of_sight else f"{self.digest}*{wildcards.count_items(obj, self._wildcard_lists)}"

    @functools.cached_property
    def _wildcard_lists(self) -> set[str]:
        return wildcards.list_names(self.body, (merge.pointer for merge in self.merges))

    @functools.cached_property
    def field_names(self) -> PathSet:
        """Return the paths of what it sets and removes, without their list items, for a rough comparison."""
        values = (path for path, value in walk(self.body) if not (value and isinstance(value, (dict, list))))
        paths = [path for path in values if path[-1] != "name" or not isinstance(path[-2:][0], int)]
        for pointer in (*self.removes, *(each for operation in self.operations for each in operation.changed)):
            names = (it for it in pointer.tokens if not (it in (EVERY, "-") or "=" in it or is_position(it)))
            paths.append(tuple(names))
        return PathSet(map(without_items, paths))

    def outside_texts(self, pointer: Pointer) -> Pointer:
        """Return the pointer as far as the server's schema goes."""
        strings = [merge.pointer for merge in self.merges if merge.opens_texts and merge.pointer.leads_to(pointer)]
        return min(strings, key=lambda string: len(string.tokens), default=pointer)

    @functools.cached_property
    def outline(self) -> Object:
        """Return the body in the form that the server knows, with a string where a text is edited."""
        body = Document(self.body)
        for place in [place for merge in self.merges if merge.format for place in merge.pointer.locate_all(body)]:
            if body.get(place) is not ABSENT:
                body.set(place, "")
        outline: Object = body.root
        return outline


def check_name(name: str) -> None:
    if not _LABEL_VALUE.fullmatch(name):
        raise PatchworkError(
            f"patch_name {name!r} is not valid. Use 1 to 63 letters, digits, '-', '_' or '.', "
            "with a letter or digit at each end."
        )


def check_pointers(patch: Patch, secret: bool) -> None:
    for pointer in patch.removes:
        _check_removal(pointer, secret)
    if secret:
        refuse_secret_values(patch.terms.only_while)
        refuse_leaks(patch.operations)
    for merge in patch.merges:
        if secret and merge.format:
            raise PatchworkError(
                f"format cannot edit inside {merge.pointer.text} of a Secret, as the undo record would hold parts of "
                "its value. Give the whole value."
            )


def check_merges(patches: list[Patch]) -> None:
    """Refuse a merge that no document uses. They go by position, as a conversion may have changed their pointers."""
    for merges in zip(*(patch.merges for patch in patches)):
        uses = [merge.is_used_by(patch.body, patch.pointers) for merge, patch in zip(merges, patches)]
        if not any(uses):
            raise PatchworkError(
                f"merge names {merges[0].pointer.text}, where the definition has nothing. Correct the path."
            )


def check_adds(patches: list[Patch]) -> None:
    """Refuse a pointer of `adds` that names no list item of any document by its fields."""
    for pointer in patches[0].adds if patches else ():
        places = [place for patch in patches for place in pointer.locate_all(Document(patch.outline))]
        if not (places and selector(pointer.tokens[-1]) and all(isinstance(place[-1], int) for place in places)):
            raise PatchworkError(
                f"adds names {pointer.text}, where the definition has no list item. Name each by its key, as in "
                "/spec/template/spec/containers/name=proxy."
            )


def _check_removal(pointer: Pointer, secret: bool) -> None:
    root, *rest = pointer.tokens
    if secret and (root == "stringData" or (root == "data" and not rest)):
        raise PatchworkError(f"remove cannot take {pointer.text} from a Secret. Name each key, as /data/<key>.")
    if rest[:1] == ["annotations"]:
        fixed = len(rest) == 1 or is_bookkeeping(rest[1])
    else:
        fixed = not rest or rest[0] in _FIXED_METADATA
    if root in ("apiVersion", "kind") or (root == "metadata" and fixed):
        raise PatchworkError(
            f"remove cannot take {pointer.text}: it holds the object's identity or bookkeeping. "
            f"Name single fields, and use state: absent to drop a {RECORD_PREFIX} record."
        )


def flatten(documents: list[Any]) -> list[Object]:
    """Return the objects in a definition, out of any list or `kind: List` around them."""
    found = []
    for document in documents:
        if isinstance(document, list):
            found += flatten(document)
        elif not isinstance(document, dict):
            raise PatchworkError(
                "The definition holds a single value where an object belongs. "
                "Give a mapping such as {spec: ...}, or use src for a file."
            )
        elif str(document.get("kind")).endswith("List") and isinstance(document.get("items"), list):
            found += flatten(document["items"])
        elif not isinstance(document.get("metadata", {}), dict):
            raise PatchworkError("The definition's metadata is not a mapping. Check its indentation.")
        else:
            found.append(document)
    return found


def clean(document: Object) -> tuple[Object, bool]:
    """Return the fields that a document names, and whether it asks for force in Pulumi's way."""
    document = _without_null_timestamps({"metadata": {}, **document})
    given = document["metadata"].get("annotations")
    force = False
    if isinstance(given, dict):
        force = str(given.get(FORCE_ANNOTATION)).lower() == "true"
        kept = {name: value for name, value in given.items() if name != FORCE_ANNOTATION}
        document = content(with_annotations(document, kept))
    metadata = {name: value for name, value in document["metadata"].items() if name not in _FIXED_METADATA}
    body = {name: value for name, value in document.items() if name not in ("apiVersion", "kind", "metadata")}
    return {**({"metadata": metadata} if metadata else {}), **body}, force


def check_values(body: Object) -> None:
    for path, value in walk(body):
        if value is None:
            raise PatchworkError(
                f"The definition has null at {render_in(body, path)}. To delete a field, list its pointer in remove."
            )
        if isinstance(value, float) and not math.isfinite(value):
            raise not_a_string(render_in(body, path), value)


def writable(body: Object, kind: str, has_status: bool, subresource: str | None, warn: Callable[[str], None]) -> Object:
    """Return the part of the body that a write to the object, or to its subresource, can store."""
    if subresource and not has_status:
        raise PatchworkError(f"{kind} has no status subresource. Leave subresource out.")
    if subresource and (others := sorted(set(body) - {"status"})):
        raise PatchworkError(
            f"The status subresource would discard {', '.join(others)}. Patch that in a task of its own."
        )
    if has_status and not subresource:
        if list(body) == ["status"] and body["status"]:
            warn("The definition names only status, which is ignored. Set subresource: status to patch it.")
        body = {name: value for name, value in body.items() if name != "status"}
    check_values(body)
    return body


def secret_body(body: Object) -> Object:
    """Send `stringData` as `data`: the server would let it overwrite a key unowned and unnoticed."""
    if "data" not in body and "stringData" not in body:
        return body
    data = {}
    for part in ("data", "stringData"):
        values = body.get(part, {})
        if not isinstance(values, dict):
            raise PatchworkError(f"A Secret's {part} must be a mapping of keys to strings. Check its indentation.")
        for key, value in values.items():
            pointer = render_in(body, (part, key))
            if isinstance(value, (dict, list)):
                raise PatchworkError(f"{pointer} must be a string. Quote it, or pass it through to_json.")
            if not isinstance(value, str):
                raise not_a_string(pointer, value)
            try:
                raw = (
                    value.encode() if part == "stringData" else base64.b64decode("".join(value.split()), validate=True)
                )
            except ValueError:
                raise PatchworkError(
                    f"{pointer} is not valid. Put text under stringData, and base64 under data."
                ) from None
            data[key] = base64.b64encode(raw).decode()
    return {**{name: value for name, value in body.items() if name != "stringData"}, "data": data}


def _without_null_timestamps(value: Any) -> Any:
    if isinstance(value, dict):
        return {
            name: _without_null_timestamps(child)
            for name, child in value.items()
            if child is not None or name != "creationTimestamp"
        }
    return [_without_null_timestamps(child) for child in value] if isinstance(value, list) else value
