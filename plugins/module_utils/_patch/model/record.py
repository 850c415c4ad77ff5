"""Read and write the undo record. docs/record.md describes the formats, which later releases must read."""

from __future__ import annotations

import base64
import functools
import json
import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ..._errors import PatchworkError
from ..._fields.content import RECORD_PREFIX, annotations_of
from ..._fields.ownership import OwnedField
from ..._fields.paths import Path, PathSet
from ..._fields.values import Object
from . import format_1
from .displaced_text import Displaced
from .edits import NAMED, Edit
from .step_format import dump_owners, dump_step, read_owners, read_step, typed, without_empty
from .steps import Changed, Step
from .terms import STAMP_KEYS, Stamp

FORMAT = 3
# What this release can act on, of all that a record may list in `needs`.
FEATURES: frozenset[str] = frozenset()
PACK_FROM = 8 * 1024
_UNPACKED_LIMIT = 32 * 1024 * 1024
_KEYS = (
    *("format", "apiVersion", "kind", "name", "order", "digest", "created", "owed", "undone"),
    *("seen", "backup", "edits", "excerpts", "packed"),
)


@dataclass(frozen=True)
class Record:
    api_version: str
    order: int  # its place among the object's patches
    steps: tuple[Step, ...]
    digest: str = ""  # of the task's intent, where the same intent is known to give the same edits
    created: bool = False
    handover: tuple[OwnedField, ...] = ()  # fields that go back to their owners in the write after this one
    undone: bool = False  # only the handover is left to do
    notes: Object = field(default_factory=dict)  # the keys that undo does not depend on, kept as they are
    # These are the times of the last writes by the managers that it took from, by `Owner.writer`. Format 3 has them.
    seen: Mapping[str, str] | None = None
    displaced: tuple[Displaced, ...] = ()
    backup: tuple[str, ...] | None = None  # These keys of a Secret have their old values in a backup, if one is kept.

    @functools.cached_property
    def named(self) -> list[Edit]:
        """Return the edits that the task asked for."""
        return [step.edit for step in self.steps if isinstance(step.edit, NAMED) and not step.edit.inherited]

    @functools.cached_property
    def changes(self) -> dict[int, Changed]:
        """Return the steps in which something that the task named was changed, by their index."""
        steps = enumerate(self.steps)
        return {at: step for at, step in steps if isinstance(step, Changed) and isinstance(step.edit, NAMED)}

    @functools.cached_property
    def changed_paths(self) -> PathSet:
        return PathSet(step.edit.path for step in self.changes.values())

    @functools.cached_property
    def stamp(self) -> Stamp:
        return Stamp.read(self.notes)

    def stamped(self, stamp: Stamp) -> Record:
        others = {name: value for name, value in self.notes.items() if name not in STAMP_KEYS}
        return replace(self, notes={**stamp.dump(), **others})


class UnreadableRecord(PatchworkError):
    """The record is damaged, or from a later release."""


def record_path(name: str) -> Path:
    return ("metadata", "annotations", RECORD_PREFIX + name)


def patch_names(obj: Object) -> list[str]:
    return [key[len(RECORD_PREFIX) :] for key in annotations_of(obj) if key.startswith(RECORD_PREFIX)]


def read_all(obj: Object) -> dict[str, Record]:
    """Return the object's records, the earliest patch first."""
    return in_order({name: record for name in patch_names(obj) if (record := read(obj, name))})


def in_order(records: Mapping[str, Record]) -> dict[str, Record]:
    return dict(sorted(records.items(), key=lambda pair: (pair[1].order, pair[0])))


def read(obj: Object, name: str) -> Record | None:
    """Return the patch's record, or None where there is none or only a copy of another object's."""
    key = RECORD_PREFIX + name
    if key not in annotations_of(obj):
        return None
    version, record = _parse(key, annotations_of(obj)[key], obj["kind"], obj["metadata"]["name"])
    return replace(record, steps=format_1.migrated(record.steps, obj)) if record and version == 1 else record


@functools.lru_cache(maxsize=32)
def _parse(key: str, text: str, kind: str, name: str) -> tuple[int, Record | None]:
    try:
        data = json.loads(text)
        if (typed(data["kind"], str), typed(data["name"], str)) != (kind, name):
            return FORMAT, None
        _refuse_newer(key, data)
        large = _unpacked(data["packed"]) if "packed" in data else data
        large = {"edits": large} if data["format"] < 3 and "packed" in data else large
        seen = {writer: typed(time, str) for writer, time in data.get("seen", {}).items()}
        return data["format"], Record(
            api_version=typed(data["apiVersion"], str),
            order=typed(data["order"], int),
            steps=tuple(map(read_step, typed(large["edits"], list))),
            digest=typed(data.get("digest", ""), str),
            created=typed(data.get("created", False), bool),
            handover=read_owners(data.get("owed", [])),
            undone=typed(data.get("undone", False), bool),
            notes={name: value for name, value in data.items() if name not in _KEYS},
            seen=seen if "seen" in data else None,
            displaced=tuple(map(Displaced.read, large.get("excerpts", ()))),
            backup=tuple(typed(key, str) for key in data["backup"]) if "backup" in data else None,
        )
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, re.error, zlib.error):
        raise UnreadableRecord(
            f"The record {key} is damaged, so its patch cannot be undone. Restore the annotation from a backup, "
            f"or give up the undo and keep the patched values with: kubectl annotate <object> {key}-"
        ) from None


def _refuse_newer(key: str, data: Object) -> None:
    if typed(data["format"], int) > FORMAT:
        problem = f"has format {data['format']}, and this release reads up to {FORMAT}"
    elif unknown := set(typed(data.get("needs", []), list)) - FEATURES:
        problem = f"uses {', '.join(sorted(unknown))}, which this release does not have"
    else:
        return
    raise UnreadableRecord(f"The record {key} {problem}. Upgrade patchwork.kube.")


def dump(record: Record, obj: Object) -> str:
    large = {"edits": [dump_step(step, obj) for step in record.steps]}
    large.update(without_empty(excerpts=[each.dump() for each in record.displaced]))
    data = {
        "format": FORMAT,
        "apiVersion": record.api_version,
        "kind": obj["kind"],
        "name": obj["metadata"]["name"],
        "order": record.order,
        **record.notes,
        **without_empty(
            digest=record.digest, created=record.created, undone=record.undone, owed=dump_owners(record.handover)
        ),
    }
    data.update({name: value for name in ("seen", "backup") if (value := getattr(record, name)) is not None})
    plain = _json(large).encode()
    if len(plain) >= PACK_FROM and len(packed := base64.b64encode(zlib.compress(plain))) < len(plain):
        return _json({**data, "packed": packed.decode()})
    return _json({**data, **large})


def _json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def _unpacked(packed: str) -> Any:
    """Unpack the steps. What is cut off at the limit is no JSON, so a huge record counts as damaged."""
    return json.loads(zlib.decompressobj().decompress(base64.b64decode(packed, validate=True), _UNPACKED_LIMIT))
