"""Read and judge `only_while`, the conditions under which a patch is wanted on an object."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ..._errors import PatchworkError, did_you_mean
from ..._fields.document import Document
from ..._fields.flags import Flag, FlagName, ListEntry
from ..._fields.paths import Path
from ..._fields.pointer import Pointer
from ..._fields.rendering import spelled
from ..._fields.values import ABSENT, Marker, Object, is_scalar
from ..._redact import is_secret
from . import texts
from .merges import Merge

TESTS = ("value", "one_of", "prefix", "absent")
_EXAMPLE = "{path: /metadata/labels/version, prefix: v1.4.}"


@dataclass(frozen=True)
class Condition:
    """A field has one of the `values` or starts with the `prefix`, or with neither it is absent.

    Values are compared as text, because a template makes "3" of 3. `merges` open the texts that the pointer leads into.
    """

    pointer: Pointer
    values: tuple[str, ...] = ()
    prefix: str = ""
    merges: tuple[Merge, ...] = ()

    @classmethod
    def of(cls, entry: Any, merges: Iterable[Merge] = ()) -> Condition:
        """Read one entry of `only_while`."""
        if not (isinstance(entry, dict) and isinstance(entry.get("path"), str)):
            raise PatchworkError(f"Each condition of only_while is a map with a path, such as {_EXAMPLE}.")
        pointer = Pointer.parse(entry["path"])
        about = f"The condition on {pointer.text}"
        for key in (key for key in entry if key not in ("path", *TESTS)):
            hint = did_you_mean(key, TESTS) or f" Give one of {', '.join(TESTS)}."
            raise PatchworkError(f"{about} has the unknown key {key}.{hint}")
        if len(given := [test for test in TESTS if entry.get(test) is not None]) != 1:
            raise PatchworkError(f"{about} needs exactly one of {', '.join(TESTS)}. Write a condition for each test.")
        if pointer.has_wildcard:
            raise PatchworkError(f"{about} has *, which could mean any item or every item. Name one, as in name=app.")
        around = tuple(merge.opener for merge in merges if merge.opens_texts and merge.pointer.leads_to(pointer))
        return cls(pointer, *_checked(given[0], entry[given[0]], about), around)

    @classmethod
    def read(cls, data: Object) -> Condition:
        return cls.of({key: it for key, it in data.items() if key != "merge"}, map(Merge.of, data.get("merge", ())))

    def dump(self) -> Object:
        test: Object = {"one_of": list(self.values)} if self.values else {"prefix": self.prefix}
        merges = {"merge": [merge.dump_opener() for merge in self.merges]} if self.merges else {}
        return {"path": self.pointer.text, **({"absent": True} if self.wants_absent else test), **merges}

    @property
    def wants_absent(self) -> bool:
        return not (self.values or self.prefix)

    def why_unmet(self, owners: Document) -> str:
        """Say how the object fails the condition, or return nothing if it holds."""
        places = self.pointer.locate_all(owners, texts.located(self.merges, owners))
        found = _text_at(owners, places[-1]) if places else ABSENT  # Of a repeated flag, the last one wins.
        if self._accepts(found):
            return ""
        if found is ABSENT:
            return f"{self.pointer.text} is not set"
        if not isinstance(found, str) or is_secret(owners.root):
            return f"{self.pointer.text} is set" + " to something else" * (not self.wants_absent)
        return f"{self.pointer.text} is {textwrap.shorten(found, 200, placeholder='...') or 'empty'}"

    def _accepts(self, found: Any) -> bool:
        if self.wants_absent or not isinstance(found, str):
            return self.wants_absent and found is ABSENT
        return found.startswith(self.prefix) if self.prefix else found in self.values


def why_inactive(conditions: Iterable[Condition], owners: Document) -> str:
    """Return a sentence about the first condition that the owner's object fails, or nothing if all hold."""
    unmet = next(filter(None, (condition.why_unmet(owners) for condition in conditions)), "")
    return unmet and f"Its only_while does not hold, as {unmet}."


def refuse_secret_values(conditions: Iterable[Condition]) -> None:
    """Refuse a comparison with a Secret's value, as conditions are stored where others can read them."""
    for condition in conditions:
        if condition.pointer.tokens[0] == "stringData" or (
            condition.pointer.tokens[0] == "data" and not condition.wants_absent
        ):
            raise PatchworkError(
                "only_while is stored with the patch, so it cannot compare a Secret's value. Ask whether /data/<key> "
                "is absent, or compare a label."
            )


def _checked(test: str, given: Any, about: str) -> tuple[tuple[str, ...], str]:
    """Return the values and the prefix of a test."""
    if test == "absent":
        if given is not True and str(given).lower() != "true":
            raise PatchworkError(f"{about} takes only absent: true. For a field that is set, give value or prefix.")
        return (), ""
    if test == "prefix":
        if not (given and isinstance(given, str)):
            raise PatchworkError(f"{about} needs a prefix that is text, and not empty. Put quotes around it.")
        return (), given
    values = given if test == "one_of" else [given]
    if not (values and isinstance(values, list) and all(is_scalar(each) and each is not None for each in values)):
        raise PatchworkError(f"{about} needs a single value, or a list of them in one_of. Point at one field.")
    if any(isinstance(each, float) for each in values):
        raise PatchworkError(f"{about} has a value that YAML read as a fraction, as it does 1.10. Quote it.")
    return tuple(map(spelled, values)), ""


def _text_at(values: Document, place: Path) -> Any:
    """Return a single value as text. That of a flag or of a list's entry is what follows its name."""
    found = values.get(place)
    if isinstance(place[-1], Flag):
        return "=".join(found)
    if isinstance(place[-1], (FlagName, ListEntry)):
        _name, equals, value = (found if isinstance(found, str) else "=".join(found)).partition("=")
        return value if equals else "true"
    return spelled(found) if is_scalar(found) and not isinstance(found, Marker) else found
