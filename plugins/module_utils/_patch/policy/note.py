"""Read the note in which a policy keeps what the owner asked for where the patch has its own values.

docs/enforce.md describes the format, which later releases must still read. The policy writes it, not this code.
"""

from __future__ import annotations

import hashlib
import json
import re
from dataclasses import dataclass, field, replace
from typing import Any

from ..._fields.content import NOTE_PREFIX, annotations_of
from ..._fields.document import Document
from ..._fields.paths import Path, prefixes
from ..._fields.rendering import render
from ..._fields.segments import Key
from ..._fields.values import ABSENT, Object, canonical
from ..model.edits import Digest, Edit, EnsureEmpty, EnsureItem, RemoveField, RewriteImage, SetField
from ..model.images import Images
from ..model.record import UnreadableRecord
from ..model.step_format import DIGEST_FROM, typed, without_empty
from ..model.terms import Stamp
from . import fractions, patterns
from .patterns import Every, Pattern

FORMAT = 2
SET, REMOVE, MAKE = "set", "remove", "make"
# The policy has rewritten an image there. Such a line is read as one that sets it.
IMAGE = "image"
# The policy has stepped aside there.
SKIP = "skip"
IN_NEW_ITEM = "new"
# The patch has changed, and the task has not come to this object yet.
OF_EARLIER_POLICY = "outdated"
# The patch's conditions do not hold. The lines that remain are of what the owner's write has left on the object.
INACTIVE = "inactive"
# This starts a line with the digest of the create-only rules, in an object that was created with those.
CREATED_WITH = "created with "
_RULES: dict[str, type[Edit]] = {SET: SetField, REMOVE: RemoveField, IMAGE: RewriteImage}
_KIND_IN_HEADER = re.compile(r'\{"format":\d+,"kind":"(\w+)"')
_GO_ESCAPE = re.compile(r"\\(x..|U.{8}|.)")
_NOT_IN_JSON = {"a": "\a", "v": "\v"}


@dataclass(frozen=True)
class Mutation:
    """A mutation is one thing that a policy does. It gives a line for each place where it acts."""

    op: str
    path: Pattern
    value: Any = None
    is_entry: bool = False  # of an atomic value, whose parts have no owners
    is_create_only: bool = False

    @property
    def id(self) -> str:
        """Return a name that stays when only the value changes, so that a changed policy takes over the line."""
        text = canonical([self.op, patterns.dump(self.path)])
        return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:10]

    def dump(self) -> str:
        is_long = isinstance(self.value, str) and len(self.value) >= DIGEST_FROM
        value = {"sha256": Digest.of(self.value).sha256} if is_long else {"value": self.value}
        data = {"op": self.op, "path": patterns.dump(self.path), **({} if self.value is None else value)}
        return _json({**without_empty(createOnly=self.is_create_only), **data, **without_empty(entry=self.is_entry)})

    @classmethod
    def read(cls, data: Object) -> Mutation:
        value = Digest(typed(data["sha256"], str)) if "sha256" in data else data.get("value")
        if data["op"] not in (SET, REMOVE, MAKE, IMAGE, SKIP):
            raise ValueError
        return cls(data["op"], patterns.read(data["path"]), value, bool(data.get("entry")), "createOnly" in data)


@dataclass(frozen=True)
class Line:
    mutation: Mutation
    path: Path  # the site's, with the item for each `*` on the way
    found: list[Any]  # the value or none; a flag's words; or for removed items, [position, [item before], item] each
    is_in_new_item: bool = False
    is_rounded: bool = False  # A fraction in it is known only to six decimals.
    writers: tuple[str, ...] | None = None  # These managers have since left the patch's value alone. Format 2 has them.
    is_rewritten_image: bool = False


@dataclass(frozen=True)
class Header:
    kind: str
    api_version: str
    policy: str
    digest: str  # of all that the policy does
    rules: tuple[Edit, ...]  # without their values
    stamp: Stamp = field(default_factory=Stamp)
    own_parts: frozenset[str] = frozenset()  # See `parts.own_parts`.
    format: int = FORMAT
    create_only: str = ""  # This is the digest of the rules that only a new object can get.
    images: Images = field(default_factory=Images)
    reads: tuple[Pattern, ...] = ()  # The patch's conditions are about these.

    def dump(self) -> str:
        rules = [[_op(rule), patterns.dump(rule.path)] for rule in self.rules]
        rest = {"apiVersion": self.api_version, "policy": self.policy, "digest": self.digest, "rules": rules}
        optional = without_empty(
            **self.stamp.dump(),
            parts=sorted(self.own_parts),
            createOnly=self.create_only,
            images=self.images.dump(),
            reads=list(map(patterns.dump, self.reads)),
        )
        return opening(self.kind, self.format) + _json({**rest, **optional})[1:]

    def missing_items(self, obj: Object) -> list[Path]:
        """Return the owner's list items that the rules edit, and that the object does not have."""
        values, made = Document(obj), {rule.path for rule in self.rules if isinstance(rule, EnsureItem)}
        items = {item for rule in self.rules for item in prefixes(rule.path[:-1]) if isinstance(item[-1], Key)}
        paths = (path for item in items - made for path in patterns.paths_in(values, item))
        return sorted((path for path in paths if values.get(path) is ABSENT), key=render)

    @classmethod
    def read(cls, data: Object) -> Header:
        texts = (typed(data[name], str) for name in ("kind", "apiVersion", "policy", "digest"))
        images = Images.read(data.get("images", ()), data["apiVersion"].rpartition("/")[0], data["kind"])
        stamp, reads = Stamp.read(data), tuple(map(patterns.read, data.get("reads", ())))
        rules = tuple(_rule(op, patterns.read(path)) for op, path in data["rules"])
        own_parts = frozenset(typed(part, str) for part in data.get("parts", ()))
        version, create_only = typed(data["format"], int), typed(data.get("createOnly", ""), str)
        return cls(*texts, rules, stamp, own_parts, version, create_only, images, reads)  # type: ignore[call-arg]


@dataclass(frozen=True)
class Note:
    header: Header
    lines: tuple[Line, ...]
    is_mixed: bool = False  # it still has lines of an earlier form of the policy
    skipped: tuple[Path, ...] = ()  # The policy has stepped aside at these.
    is_older: bool = False  # The object was not created with the policy's create-only rules.
    is_inactive: bool = False


def opening(kind: str, version: int) -> str:
    """Return how a note starts. The kind shows a copy, such as a Deployment's on its ReplicaSets."""
    return _json({"format": version, "kind": kind})[:-1] + ","


def key(name: str) -> str:
    return NOTE_PREFIX + name


def patch_names(obj: Object) -> list[str]:
    names = (each[len(NOTE_PREFIX) :] for each in annotations_of(obj) if each.startswith(NOTE_PREFIX))
    return [name for name in names if is_on(obj, name)]


def is_on(obj: Object, name: str) -> bool:
    """Say whether the object has the patch's note, even a damaged one."""
    text = annotations_of(obj).get(key(name))
    copied = _KIND_IN_HEADER.match(text or "")
    return text is not None and not (copied and copied[1] != obj["kind"])


def policy_of(obj: Object, name: str) -> str:
    """Return the name of the policy that wrote the note, which is empty if that cannot be read."""
    try:
        kept = read(obj, name)
    except UnreadableRecord:
        return ""
    return kept.header.policy if kept else ""


def read(obj: Object, name: str) -> Note | None:
    if not is_on(obj, name):
        return None
    first, *rest = annotations_of(obj)[key(name)].split("\n")
    try:
        data = json.loads(first)
        if typed(data["format"], int) > FORMAT:
            raise UnreadableRecord(
                f"The note {key(name)} has format {data['format']}, and this release reads up to {FORMAT}. "
                "Upgrade patchwork.kube."
            )
        header, rows = Header.read(data), (text for text in rest if not text.startswith(CREATED_WITH))
        lines = [_line(text, header.format) for text in rows if text not in ("", OF_EARLIER_POLICY, INACTIVE)]
        return Note(
            header,
            tuple(line for line in lines if line.mutation.op != SKIP),
            is_mixed=OF_EARLIER_POLICY in rest,
            skipped=tuple(line.path for line in lines if line.mutation.op == SKIP),
            is_older=bool(header.create_only) and CREATED_WITH + header.create_only not in rest,
            is_inactive=INACTIVE in rest,
        )
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise UnreadableRecord(
            f"The note {key(name)} is damaged, so its patch cannot be undone. Run the task with state: released, "
            "which removes the policy and the note, and keeps the patched values."
        ) from None


def _line(text: str, version: int) -> Line:
    name, described, found, *since = text.split("\t")
    mutation, keys = Mutation.read(json.loads(described)), _parsed(f"[{name.partition(',')[2]}]")
    path = tuple(
        Key(tuple(zip(each.names, [None if value == "" else value for value in keys.pop(0)])))
        if isinstance(each, Every) and length < len(mutation.path)
        else each
        for length, each in enumerate(mutation.path, 1)
    )
    names = _parsed(f"[{''.join(since).rstrip(',')}]")
    writers = tuple(typed(name, str) for (name,) in names) if version > 1 else None
    if found == IN_NEW_ITEM:
        return Line(mutation, path, [], is_in_new_item=True, writers=writers)
    if mutation.op == IMAGE:
        original, result, _container = (typed(each, str) for each in json.loads(found))
        return Line(replace(mutation, op=SET, value=result), path, [original], writers=writers, is_rewritten_image=True)
    values, is_rounded = fractions.restored(typed(_parsed(found), list), _parsed)
    if mutation.op == REMOVE and not isinstance(path[-1], str):
        values = [[typed(at, int), typed(after, list), item, *own] for at, after, item, *own in values]
    return Line(mutation, path, values, is_rounded=is_rounded, writers=writers)


def _parsed(text: str) -> Any:
    """Parse what CEL's `format` wrote."""

    def unescaped(match: re.Match[str]) -> str:
        escape = match[1]
        return chr(int(escape[1:], 16)) if escape[0] in "xU" else _NOT_IN_JSON.get(escape, match[0])

    return json.loads(_GO_ESCAPE.sub(unescaped, text), strict=False)


def _op(rule: Edit) -> str:
    return next((op for op, kind in _RULES.items() if isinstance(rule, kind)), MAKE)


def _rule(op: str, path: Pattern) -> Edit:
    return {**_RULES, MAKE: EnsureEmpty if isinstance(path[-1], str) else EnsureItem}[op](path)


def _json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)
