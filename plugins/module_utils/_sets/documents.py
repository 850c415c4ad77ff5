"""A set's documents each hold a patch's spec, and say where it was written."""

from __future__ import annotations

from collections.abc import Callable, Sequence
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
    option_lines: dict[str, int] = field(default_factory=dict)  # A part of one is known as option/index/field.
    beside: Sequence[str] = ()  # Where `src` is one file, the others of its folder may have these patches.

    def line_of(self, *place: object) -> int | None:
        """Return the line of an option, or of the deepest part of it that is known."""
        keys = ("/".join(map(str, place[:length])) for length in range(len(place), 0, -1))
        return next(filter(None, map(self.option_lines.get, keys)), self.line)

    def at(self, *place: object) -> str:
        line = self.line_of(*place)
        return f"{self.source}, line {line}" if line else self.source

    def error(self, message: str, *place: object) -> SetFault:
        return SetFault(f"{self.at(*place)}: {message}", self.source, self.line_of(*place), message)


class SetFault(PatchworkError):
    """Something is wrong at one place of a set. `problem` says what, and the message also says where."""

    def __init__(self, msg: str, source: str, line: int | None, problem: str) -> None:
        super().__init__(msg)
        self.source, self.line, self.problem = source, line, problem


# It takes the faults of one file or document. If it returns, the reader goes on with the next.
Report = Callable[[Sequence[SetFault]], None]


def raise_faults(faults: Sequence[SetFault]) -> None:
    raise PatchworkError(" ".join(fault.msg for fault in faults))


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
