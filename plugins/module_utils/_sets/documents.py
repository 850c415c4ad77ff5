"""A set's documents each hold a patch's spec, and say where it was written."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from .._errors import PatchworkError
from .._fields.document import get
from .._fields.rendering import spelled
from .._fields.selectors import field_terms, field_text, label_terms
from .._fields.values import ABSENT
from .._patch.model.intent import Patch
from .._patch.model.selection import Selection
from .._patch.spec import PatchSpec

# The key under which the controller says where it has read a document.
ORIGIN = "_origin"


@dataclass(frozen=True)
class Origin:
    source: str  # a file, or an item of `patches`
    is_file: bool = False
    line: int | None = None
    option_lines: dict[str, int] = field(default_factory=dict)  # An entry of a list is known as option/index.
    beside: Sequence[str] = ()  # Where `src` is one file, the others of its folder may have these patches.

    def at(self, option: str | None = None, index: int | None = None) -> str:
        line = self.option_lines.get(f"{option}/{index}") or self.option_lines.get(option or "", self.line)
        return f"{self.source}, line {line}" if line else self.source

    def error(self, message: str, option: str | None = None) -> PatchworkError:
        return PatchworkError(f"{self.at(option)}: {message}")


@dataclass(frozen=True)
class SetDocument:
    spec: PatchSpec
    origin: Origin


def refuse_self_defeating(selection: Selection, patch: Patch) -> None:
    """Refuse a patch that takes its objects out of its own selection. Each run would undo what the last one did."""
    terms = [(term, ("metadata", "labels", term.key), None) for term in label_terms(selection.labels or "")]
    fields = [
        (term, tuple(term.key.split(".")), field_text({}, term.key)) for term in field_terms(selection.fields or "")
    ]
    for term, path, when_unset in (*terms, *fields):
        is_removed = any(tuple(pointer.tokens) == path[: len(pointer.tokens)] for pointer in patch.removes)
        value = get(patch.body, path)
        if (is_removed or value is not ABSENT) and not term.allows(when_unset if is_removed else spelled(value)):
            raise PatchworkError(
                f"The patch changes {term.key}, so its objects would stop matching {term}, and the next run would "
                "prune it. Choose the targets by something that the patch leaves alone."
            )
