"""Refuse edits that the server would take, but that would have no effect or not the one that was meant."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from ..._errors import PatchworkError
from ..._fields import flags
from ..._fields.document import Document
from ..._fields.flags import Flag, FlagName, ListEntry
from ..._fields.paths import Path, PathSet
from ..._fields.pointer import EVERY, Pointer, is_container_list
from ..._fields.rendering import render
from ..._fields.segments import Key
from ..model.edits import Edit, RemoveField, SetField
from ..model.intent import Patch
from .overridden import words_of

_SHELL = re.compile(r"(.*/)?(a|ba|da|k|z)?sh")
_SCRIPT_FLAG = re.compile(r"-[a-z]*c[a-z]*")
_PASSES_ARGUMENTS_ON = re.compile(r"\$\{?[@*0-9]")


def refuse_doubtful(
    edits: list[Edit], patch: Patch, before: Document, after: Document, known: Collection[Path]
) -> None:
    """Raise for the first such edit. Those whose paths are `known` are on the object already, and stay as they are."""
    named = [edit for edit in edits if not (isinstance(edit, RemoveField) or edit.inherited)]
    paths = PathSet(edit.path for edit in named)
    existing = {edit.path[:-1] for edit in named if _is_container(edit.path) and before.has(edit.path)}
    for edit in named:
        path = edit.path
        if isinstance(path[-1], ListEntry):
            path = path[:-2]
        if isinstance(edit, SetField) and isinstance(path[-1], FlagName):
            _refuse_overridden(path, path[-1], after)
        if edit.path in known:
            continue
        if _is_container(path) and path[:-1] not in existing and not (patch.operations or is_added(path, patch.adds)):
            if {inner[len(path) :] for inner in paths.under(path)} == {(), ("image",)}:
                raise _unknown_container(path, before)
        elif edit.atomic and path[-2:-1] in (("args",), ("command",)) and _is_container(path[:-2]):
            _check_command_line(replace(edit, path=path), before)


def is_added(item: Path, adds: Sequence[Pointer]) -> bool:
    """Say whether one of the pointers names this list item."""
    tokens = Pointer.parse(render(tuple(each if isinstance(each, (str, Key)) else EVERY for each in item))).tokens
    return any(len(it.tokens) == len(tokens) and all(a in (b, EVERY) for a, b in zip(it.tokens, tokens)) for it in adds)


def _is_container(path: Path) -> bool:
    return is_container_list(path[:-1]) and isinstance(path[-1], Key)


def _unknown_container(path: Path, before: Document) -> PatchworkError:
    names = [str(item.get("name")) for item in before.items_at(path[:-1]).values if isinstance(item, dict)]
    return PatchworkError(
        f"There is no {render(path)}, and the patch gives it only an image. The {path[-2]} are: "
        f"{', '.join(names) or 'none'}. Correct the name. To add this container, list it in adds, as {render(path)}."
    )


def _refuse_overridden(path: Path, flag: FlagName, after: Document) -> None:
    starts = flag.starts(after.items_at(path[:-1]))
    if starts and (later := flags.overriding(flag.name, words_of(path[:-1], after), starts[0])):
        is_here = later in map(flags.flag_name, after.items_at(path[:-1]).values[starts[0] + 1 :])
        other = (*path[:-1], FlagName(later)) if is_here else (*path[:-2], "args", FlagName(later))
        raise PatchworkError(
            f"{render(path)} would have no effect, as {later} comes later and wins. List {render(other)} in remove."
        )


def _check_command_line(edit: Edit, before: Document) -> None:
    container, field = edit.path[:-2], edit.path[-2]
    command, args = (before.items_at((*container, name)).values for name in ("command", "args"))
    if not before.has(container):
        return
    if not (command or (args and field == "args")):
        raise PatchworkError(
            f"{render(container)} has no {'command or args' if field == 'args' else 'command'}, so its image's own "
            f"apply, and a merge into {field} would replace them. Look them up in the image, and give the whole list "
            f"as {field} in a definition of k8s_ssa_patch, without merge."
        )
    words, entry = [str(word) for word in (*command, *args)], edit.path[-1]
    is_a_flag = isinstance(entry, FlagName) or (isinstance(entry, Flag) and flags.is_flag(entry.words[0]))
    shell = next((at for at, word in enumerate(words[:3]) if _SHELL.fullmatch(word)), None)
    runs_script = shell is not None and any(map(_SCRIPT_FLAG.fullmatch, words[shell + 1 : shell + 4]))
    if is_a_flag and runs_script and not any(map(_PASSES_ARGUMENTS_ON.search, words)):
        raise PatchworkError(
            f"{render(container)} runs a script in a shell, which would never see {render(edit.path[-1:])[1:]}. "
            f"Put the flag into the script, and give the whole list as {field} in a definition of k8s_ssa_patch, "
            "without merge."
        )
