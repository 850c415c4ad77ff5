"""Rewrite the start of image names, read as a container runtime reads them. `policy/images` does it in CEL."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from ..._errors import PatchworkError
from ..._fields.content import NOTE_PREFIX, RECORD_PREFIX, annotations_of
from ..._fields.document import Document
from ..._fields.paths import Path
from ..._fields.pointer import CONTAINER_LISTS
from ..._fields.segments import Key
from ..._fields.values import Object
from .edits import Edit, EnsureItem, SetField

DOCKER_HUB, OLD_DOCKER_HUB, LIBRARY = "docker.io", "index.docker.io", "library/"
# A name with any other character is no reference, and is left alone.
REFERENCE = r"[A-Za-z0-9._:/@+\[\]-]+"
# In a record or a note, this stands ahead of an image that its patch sets.
SETS_IMAGE = '"image"],"value":"'
_TEMPLATE = ("spec", "template", "spec")
POD_SPECS: dict[str, Path] = {
    "Pod": ("spec",),
    "PodTemplate": ("template", "spec"),
    "ReplicationController": _TEMPLATE,
    **{f"apps/{kind}": _TEMPLATE for kind in ("DaemonSet", "Deployment", "ReplicaSet", "StatefulSet")},
    "batch/Job": _TEMPLATE,
    "batch/CronJob": ("spec", "jobTemplate", *_TEMPLATE),
}
_START = re.compile(r"([A-Za-z0-9][A-Za-z0-9.-]*|\[[0-9a-fA-F:]+\])(:[0-9]+)?(/[a-z0-9][a-z0-9._-]*)*")
_EXAMPLE = "{from: docker.io, to: mirror.example/hub}"


class ImageRule(NamedTuple):
    source: str  # It always has its registry.
    target: str

    @classmethod
    def of(cls, entry: Any) -> ImageRule:
        """Read one entry of `images`."""
        if not (isinstance(entry, dict) and set(entry) == {"from", "to"}):
            raise PatchworkError(f"Each entry of images has only from and to, as in {_EXAMPLE}.")
        source, target = (_checked(key, entry[key]) for key in ("from", "to"))
        return cls(_with_registry(source), target)

    @property
    def starts(self) -> tuple[str, ...]:
        """Return how a full name that the rule is for starts, if a space is put behind it.

        A rule takes a whole path only where that leaves more than a registry.
        """
        takes_whole_path = "/" in self.source and "/" in self.target
        return tuple(self.source + end for end in ("/:@ " if takes_whole_path else "/"))

    def feeds(self, other: ImageRule) -> bool:
        """Say whether the other rule could match a result of this one."""
        results = (_with_registry(self.target), *([full_name(self.target)] if "/" in self.target else []))
        return any(_are_nested(result, other.source) for result in results)


@dataclass(frozen=True)
class Images:
    """These are the rules of `images`, the longest first. `pod_spec` is known once the kind is."""

    rules: tuple[ImageRule, ...] = ()
    pod_spec: Path = ()
    spared: frozenset[str] = frozenset()  # Other patches have set these images.

    @classmethod
    def of(cls, rules: Iterable[ImageRule]) -> Images:
        ordered = sorted(set(rules), key=lambda rule: (-len(rule.source), rule))
        for one, other in itertools.product(ordered, repeat=2):
            if one.source == other.source and one != other:
                raise PatchworkError(f"images has two rules from {one.source}. Keep one of them.")
            if one.feeds(other):
                raise PatchworkError(
                    f"The rule from {other.source} would rewrite what the rule to {one.target} gives, and an image is "
                    "rewritten only once. Make from narrower, or let each rule lead straight to the last name."
                )
        return cls(tuple(ordered))

    def __bool__(self) -> bool:
        return bool(self.rules)

    def of_kind(self, group: str, kind: str) -> Images:
        if not self:
            return self
        if not (pod_spec := POD_SPECS.get(f"{group}/{kind}".lstrip("/"))):
            kinds = ", ".join(sorted(each.rpartition("/")[2] for each in POD_SPECS))
            raise PatchworkError(f"images knows no containers in a {kind}. Choose the targets among: {kinds}.")
        return replace(self, pod_spec=pod_spec)

    def on(self, obj: Object, patch_name: str) -> Images:
        """Return the rules for one object, where they leave alone the images that its other patches set."""
        kept = (
            text
            for key, text in annotations_of(obj).items()
            for prefix in (RECORD_PREFIX, NOTE_PREFIX)
            if key.startswith(prefix) and key != prefix + patch_name
        )
        spared = (part.partition('"')[0] for text in kept for part in text.split(SETS_IMAGE)[1:])
        return replace(self, spared=frozenset(spared)) if self else self

    def rewritten(self, image: str) -> str:
        if image in self.spared or not re.fullmatch(REFERENCE, image):
            return image
        name = full_name(image)
        rule = next((rule for rule in self.rules if f"{name} ".startswith(rule.starts)), None)
        return rule.target + name[len(rule.source) :] if rule else image

    def edits(self, values: Document) -> Iterator[Edit]:
        """Yield the edits for each container whose image a rule rewrites."""
        for field in CONTAINER_LISTS if self else ():
            for container in values.items_at((*self.pod_spec, field)).values:
                image = container.get("image") if isinstance(container, dict) else None
                if isinstance(image, str) and (result := self.rewritten(image)) != image:
                    key = Key.of(container, ["name"])
                    yield EnsureItem((*self.pod_spec, field, key), key.new_item())
                    yield SetField((*self.pod_spec, field, key, "image"), result)

    def would_change(self, obj: Object, patch_name: str) -> bool:
        return any(self.on(obj, patch_name).edits(Document(obj)))

    def goes_with(self, other: Images) -> bool:
        """Say whether two patches' rules leave each other's images alone, in either order."""
        pairs = list(itertools.product(self.rules, other.rules))
        return not any(_are_nested(a.source, b.source) or a.feeds(b) or b.feeds(a) for a, b in pairs)

    def dump(self) -> list[Object]:
        return [{"from": rule.source, "to": rule.target} for rule in self.rules]

    @classmethod
    def read(cls, data: Any, group: str, kind: str) -> Images:
        try:
            return cls.of(map(ImageRule.of, data)).of_kind(group, kind)
        except PatchworkError:
            raise ValueError from None


def full_name(image: str) -> str:
    """Return the name with its registry, and on Docker Hub with `library/` ahead of a path of one part."""
    registry, _slash, path = (_with_registry(image) if "/" in image else f"{DOCKER_HUB}/{image}").partition("/")
    return f"{registry}/{LIBRARY * (registry == DOCKER_HUB and '/' not in path)}{path}"


def _with_registry(start: str) -> str:
    first, slash, rest = start.partition("/")
    if not _is_registry(first):
        return f"{DOCKER_HUB}/{start}"
    return (DOCKER_HUB if first == OLD_DOCKER_HUB else first) + slash + rest


def _is_registry(part: str) -> bool:
    return part == "localhost" or bool(re.search("[.:A-Z]", part))


def _are_nested(one: str, other: str) -> bool:
    return f"{one}/".startswith(f"{other}/") or f"{other}/".startswith(f"{one}/")


def _checked(key: str, given: Any) -> str:
    start = given.strip().rstrip("/") if isinstance(given, str) else ""
    if not _START.fullmatch(start):
        raise PatchworkError(
            f"In images, {key} is {given!r}. Give a registry, or a registry and the first parts of a path, as in "
            f"{_EXAMPLE}. Leave out any https://, *, tag or digest."
        )
    if "/" not in start and not _is_registry(start):
        raise PatchworkError(
            f"In images, {key} is {start}, which has no registry. Write {DOCKER_HUB}/{LIBRARY}{start} for the official "
            f"image, or {DOCKER_HUB}/{start} for the images of that publisher."
        )
    return start
