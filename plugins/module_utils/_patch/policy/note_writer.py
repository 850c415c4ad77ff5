"""Write the CEL that reads an object's last note and makes its next one. `note` reads the same in Python."""

from __future__ import annotations

from ..._fields.rendering import render
from ..plan.writes import ANNOTATION_LIMIT
from . import cel, matching, note
from .note import Header
from .steps import FORGET, IN_NEW_ITEM, KEEP, KEEP_IF_PATCH_CHANGED, NEWLINE, NOTHING, RENEW, TAB

# In place of its writers, this marks a line for a container that a webhook has injected.
_LATE = cel.text('["patchwork-late"],')
_OF_STEP = {"site": "variables.sites[int(step[1])]", "at": "variables.noted.indexOf(site[0] + step[2])"}
_KEEPS = f"step[3] == {KEEP} || step[3] == {KEEP_IF_PATCH_CHANGED} && variables.lines[at][1] != site[1]"


def last_note(name: str, kind: str, has_late_policy: bool) -> dict[str, str]:
    """Read the stored note, and not the request's, which an owner may have dropped or copied from an old one.

    A new object has only the request's, which is right for one that is restored from a backup.
    """
    lines = "variables.rows.filter(line, !variables.isProbe)"
    if has_late_policy:  # Policies run in any order, so that one may have patched a new container already.
        is_new = f"size(line) > 3 && line[3] == {_LATE} && !variables.rows.exists(row, row[0] == line[0])"
        lines += f" + {_rows(_lines_of('object', name, kind))}.filter(line, {is_new})"
    # Neither our own tasks nor a write to the status say anything of what an owner wants.
    says_nothing = f'name.startsWith("patchwork") || {matching.SUBRESOURCE} != ""'
    return {
        "old": "oldObject == null ? dyn(object) : dyn(oldObject)",
        "isProbe": f"{matching.MANAGER} == {cel.text(matching.probe_manager(name))}",
        "last": _lines_of("variables.old", name, kind),
        "rows": _rows("variables.last"),
        "lines": lines,
        "writer": cel.let(
            {"name": f"string({matching.MANAGER})"}, f'{says_nothing} ? "" : {cel.written("[name]")} + ","'
        ),
        "writersFields": (
            'dyn(dyn(object.metadata)[?"managedFields"].orValue(dyn([])))'
            f'.map(e, "fieldsV1" in e && {matching.MANAGER} in ["", {cel.string_at("e", "manager")}], '
            'dyn(e)["fieldsV1"])'
        ),
        "noted": "variables.lines.map(line, line[0])",
    }


def requests_note(name: str, kind: str) -> dict[str, str]:
    """Read the note that the patch's first policy has just written, for the late one."""
    return {
        "old": "dyn(object)",
        "last": _lines_of("object", name, kind),
        "lines": _rows("variables.last"),
        "noted": "variables.lines.map(line, line[0])",
    }


def _lines_of(root: str, name: str, kind: str) -> str:
    text = f"string({cel.string_at(root, 'metadata', 'annotations', note.key(name))})"
    return f"{cel.let({'text': text}, cel.choice(matching.is_note_of('text', kind), 'text'))}.split({NEWLINE})"


def _rows(lines: str) -> str:
    return f"{lines}.map(line, line.split({TAB})).filter(line, size(line) >= 3)"


def new_note(header: Header, walked_ids: str, is_sealed: str, has_late_policy: bool) -> str:
    """Make the note. Lines stay whose rules have not run, and those of an earlier policy until its task undoes them."""
    is_marked = f"""line[1].startsWith({cel.text('{"createOnly"')})"""
    outlasts_probe = f"{is_sealed} && ({is_marked} || variables.sites.exists(site, line[0].startsWith(site[0])))"
    stays = f'!(line[0].split(",")[0] in ids) && (!variables.isProbe || {outlasts_probe})'
    keeps, is_conditional = _KEEPS, bool(header.reads)
    writers = _writers(keeps)
    if has_late_policy:
        is_late = f"at >= 0 && ({keeps}) && {_LATE} in variables.lines[at]"
        writers = cel.choice("at >= size(variables.rows)", "[]", cel.choice(is_late, f"[{_LATE}]", writers))
        keeps += " || at >= size(variables.rows)"
    is_renewed = f"at < 0 || step[3] in [{RENEW}, {KEEP_IF_PATCH_CHANGED}]"
    found = cel.choice(f"at >= 0 && ({keeps})", "variables.lines[at][2]", cel.choice(is_renewed, "step[4]", "step[3]"))
    if is_conditional:  # An inactive patch makes no new line, and keeps those of what is still on the object.
        is_forgotten = f'variables.takenBack.exists(it, it[0] == "{FORGET}" && (site[0] + step[2]).startsWith(it[1]))'
        found = cel.choice(
            f"variables.isActive || at >= 0 && ({keeps} || step[3] == {NOTHING}) && !{is_forgotten}", found
        )
    line = cel.let(_OF_STEP, f"[site[0] + step[2], site[1], {found}] + {writers}")
    own = f'variables.steps.map(step, step[0] == "note", {line}).filter(line, line[2] != "")'
    rows = f"(variables.rows.filter(line, {stays}) + {own})"
    if has_late_policy:  # Its lines stay last, where it has put them, so that a repeated write stores nothing.
        rows = cel.let({"all": rows}, f"all.filter(line, !({_LATE} in line)) + all.filter(line, {_LATE} in line)")
    first, mark = cel.text(header.dump()), cel.text(note.OF_EARLIER_POLICY)
    is_outdated = f"size(variables.last) > 1 && variables.last[0] != {first} || {mark} in variables.last"
    start = f"[{first}] + (!variables.isProbe && ({is_outdated}) ? [{mark}] : [])"
    if is_conditional:
        start += f" + (variables.isActive ? [] : [{cel.text(note.INACTIVE)}])"
    if header.create_only:
        lacks_them = "variables.isOlder" + " || !variables.isActive" * is_conditional
        start += f" + ({lacks_them} ? [] : [{cel.text(note.CREATED_WITH + header.create_only)}])"
    return cel.let({"ids": walked_ids}, f"({start} + {rows}.map(line, line.join({TAB}))).join({NEWLINE})")


def has_only_additions_left() -> str:
    """Say whether the request has given each replaced or removed value back, so that it is valid without the rest."""
    is_addition = f"variables.lines[at][2] in [{NOTHING}, {IN_NEW_ITEM}]"
    is_given_back = cel.let(_OF_STEP, f"at < 0 || !({_KEEPS}) || {is_addition}")
    return f'variables.steps.all(step, step[0] != "note" || {is_given_back})'


def extended_note() -> str:
    """Make the late policy's note, which is the request's with the lines of its new containers."""
    line = cel.let({"site": "variables.sites[int(step[1])]"}, f"[site[0] + step[2], site[1], step[4], {_LATE}]")
    own = f'variables.steps.map(step, step[0] == "note" && step[4] != "", {line}.join({TAB}))'
    return f"(variables.last + {own}).join({NEWLINE})"


def _writers(keeps: str) -> str:
    """Add to a line that stays the managers who have left the patch's value alone, as they may have adopted it."""
    line, is_entry = "variables.lines[at]", cel.text('"entry":true}')
    # Where the patch has added a field of its own, `managedFields` shows who else applies it.
    needs_them = f"(!({line}[2] in [{NOTHING}, {IN_NEW_ITEM}]) || site[1].endsWith({is_entry}))"
    # Another's field says nothing of this manager, and a write that is repeated must store nothing.
    has_it = '[site[0], site[0] + step[2]].exists(name, variables.writersSites.contains(name + ";"))'
    names = cel.let(
        {"names": f'size({line}) > 3 ? {line}[3] : ""'},
        f'names + (names.contains(variables.writer) || !{has_it} ? "" : variables.writer)',
    )
    return f'(at >= 0 && ({keeps}) && {line}[1] == site[1] && {needs_them} ? [{names}].filter(names, names != "") : [])'


def json_patch(name: str, has_texts: bool, is_conditional: bool) -> str:
    """Make the mutation. Where the note would not fit, the owner's write goes through as it is."""
    key, path = cel.text(note.key(name)), cel.text(render(("metadata", "annotations", note.key(name))))
    others = f"annotations.map(k, k != {key}, size(bytes(string(k))) + size(bytes(string(annotations[k]))))"
    fits = f"({others} + [size({key}) + size(bytes(given.note))]).sum() <= {ANNOTATION_LIMIT}"
    start = 'has(object.metadata.annotations) ? [] : [JSONPatch{op: "add", path: "/metadata/annotations", value: {}}]'
    value = cel.choice("size(step) > 3" if has_texts else "false", "dyn(step[3])", "given.values[int(step[2])]")
    change = f"JSONPatch{{op: step[0], path: step[1], value: {value}}}"
    changes = f'given.steps.map(step, step[0] != "note", {change})'
    if is_conditional:
        changes = cel.choice("given.isActive", changes, f'given.takenBack.map(step, step[0] != "{FORGET}", {change})')
    patched = f'({start}) + {changes} + [JSONPatch{{op: "add", path: {path}, value: given.note}}]'
    dropped = f'[{key}].map(k, k in annotations, JSONPatch{{op: "remove", path: {path}}})'
    # Before 1.34 the server cannot find the type of `variables` in a mutation.
    bindings = {"given": "dyn(variables)", "annotations": "dyn(object.metadata.?annotations.orValue({}))"}
    return cel.let(bindings, cel.choice(fits, patched, dropped))
