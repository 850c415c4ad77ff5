"""Define what a policy's walk over an object gives.

CEL has no loops or recursion, and before Kubernetes 1.35 cannot flatten a list. So the walk gives text, one step a
line, and `policy` turns the steps into a JSON Patch and a note. Their columns are parted by tabs:

    add | replace | remove, a pointer, an index into `values`, and perhaps a text that stands in place of that value
    forget, how the names of the lines start that the next note is not to have
    note, an index into `sites`, the keys of each `*` on the way, what to write if the last note has this site, and else

A value that may be missing is a list of one or none.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

from ..._fields.rendering import escape
from . import cel, note

# What a step can ask for where the last note has its site.
KEEP, KEEP_IF_PATCH_CHANGED, RENEW = '"keep"', '"keep if the patch changed"', '"renew"'
NO_LINE, NOTHING, IN_NEW_ITEM = '""', '"[]"', cel.text(note.IN_NEW_ITEM)
FORGET = "forget"
TAB, NEWLINE = cel.text("\t"), cel.text("\n")


@dataclass(frozen=True)
class CelLocation:
    """A location is a place in the object, as CEL expressions."""

    new: str  # what the request has there
    old: str  # what is stored there
    pointer: tuple[str, ...] = ()  # strings to join
    keys: tuple[str, ...] = ()  # of each `*` on the way
    is_in_new_item: str = "false"
    loops: tuple[tuple[str, str], ...] = ()  # for each `*` on the way: a name for the position, and all positions
    above: tuple[str, ...] = ()  # what the request has at each place on the way

    def field(self, name: str) -> CelLocation:
        pointer, step = self.pointer, cel.text("/" + escape(name))
        is_literal = pointer and pointer[-1].startswith('"')
        pointer = (*pointer[:-1], pointer[-1][:-1] + step[1:]) if is_literal else (*pointer, step)
        new, old = cel.field(self.new, name), cel.field(self.old, name)
        return replace(self, new=new, old=old, pointer=pointer, above=(*self.above, self.new))

    def item(self, index: str) -> CelLocation:
        return replace(self, pointer=(*self.pointer, '"/"', f"string({index})"), above=(*self.above, self.new))


def parsed(walk: str) -> str:
    """Return CEL for a walk's steps, each as a list of its columns."""
    return f'{walk}.split({NEWLINE}).map(step, step != "", step.split({TAB}))'
