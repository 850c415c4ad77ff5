"""Tell the user what a plan takes, what it cannot bring back, and what it leaves in place."""

from __future__ import annotations

import difflib
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ..._fields import flags
from ..._fields.content import annotations_of
from ..._fields.document import Document
from ..._fields.flags import FlagName, ListEntry
from ..._fields.paths import RUNS, Path, PathSet, leaves
from ..._fields.pointer import is_container_list
from ..._fields.rendering import render
from ..._fields.segments import Key
from ..._fields.values import ABSENT, HIDDEN, Object, canonical, is_scalar, same
from ..._redact import is_secret
from ..model.edits import NAMED, Edit, Ensure, EnsureItem, RemoveField, Retype, SetField
from ..model.live import Live
from ..model.step_format import is_hidden
from ..model.steps import Changed, Step
from .conflicts import Conflict
from .draft import Draft
from .owner_intent import Asks
from .state import State

REPLACES_WHOLE = "This patch replaces all of {}, with the entries of others. List it in merge to keep them."
REPLACES_ENTRIES = "This patch replaces a flag's value, so it drops {}. To keep that, name the flag in list_flags."
REWRITTEN = "The server or an admission webhook stores another value in {} than the patch gives."
DEFAULTED_AGAIN = "The server fills {} in again with its default."
NOT_AS_BEFORE = "The server or an admission webhook does not leave {} as it was before the patch."
SECRET_LOST = "secret_backup is false, so an undo cannot restore {}."
RECORD_LOST = "The patch has lost its record, so {} is released and keeps its value."
_SECRET_STAYS = "The earlier value of {} is not restored, as the patch was made without a backup of it."
NO_LONGER_NAMED = "The task no longer names {}, so that is undone."
SET_BY_OTHERS = "Someone else has set {} since the patch did, so it is left as it is."
ITEM_STAYS = "The patch added {}, which stays because someone else has changed it since."
_NOT_BROUGHT_BACK = "{} is not brought back, because someone else has since rewritten or removed what it was part of."
ADOPTED = "The owner now asks for the same as the patch in {}, so that stays."
_DERIVED = "Someone has changed the patch's value in {}. Their change stays, and the patch's part is taken out."
_BUILT_ON = "The patch {0} builds on {{}}, so that stays whole until {0} is undone."
_REPLACED = "The patch {0} has put another item in the place of {{}}, so that comes back when {0} is undone."
_SHOWN = 10
_NEAR_NAME = 0.75


def about(fields: Mapping[str, Iterable[Path]]) -> list[str]:
    """Return one sentence for each of the texts above that has any fields."""
    listed = {text: ", ".join(dict.fromkeys(map(render, paths))) for text, paths in fields.items()}
    return [text.format(pointers) for text, pointers in listed.items() if pointers]


def taken_fields(obj: Object, conflicts: list[Conflict], expected: Iterable[str], can_enforce: bool) -> Iterator[str]:
    release = annotations_of(obj).get("meta.helm.sh/release-name")
    lasting = " To keep it through the owner's writes, set enforce: true." if can_enforce and not is_secret(obj) else ""
    for manager in sorted({conflict.manager for conflict in conflicts}.difference(expected)):
        fields = ", ".join(conflict.field for conflict in conflicts if conflict.manager == manager)
        if release and "helm" in manager.lower():
            yield (
                f"This patch takes {fields} from the Helm release {release}, whose next upgrade will fail or revert "
                f"it. Prefer a chart value; otherwise undo the patch, upgrade, and patch again.{lasting}"
            )
        else:
            yield f"This patch takes {fields} from {manager}, whose next apply will fail or revert it.{lasting}"


def replaced_whole(live: Live, steps: Iterable[Step]) -> list[Path]:
    """Return the atomic values where the patch drops entries that it did not put there."""
    return [
        step.edit.path
        for step in steps
        if isinstance(step, Changed) and isinstance(step.edit, SetField) and not is_scalar(step.was)
        if not isinstance(step.edit.path[-1], RUNS) and not step.edit.holds(live.values)
        if any(is_scalar(step.edit.value) or entry not in step.edit.value for entry in step.was)
    ]


def replaced_entries(live: Live, steps: Iterable[Step]) -> Iterator[Path]:
    """Yield the entries that go where the patch replaces a flag whose value is a list with commas."""
    for step in steps:
        edit = step.edit
        is_replaced = isinstance(step, Changed) and isinstance(edit, SetField) and isinstance(edit.path[-1], FlagName)
        if isinstance(step, Changed) and is_replaced and isinstance(step.was, list) and not edit.holds(live.values):
            old, new = (flags.list_entries(words) for words in (step.was, edit.value))
            if old[1:] or new[1:] or all("=" in entry for entry in (*old, *new)):
                kept = set(map(flags.key_of, new))
                yield from ((*edit.path, ListEntry(key)) for key in map(flags.key_of, old) if key not in kept)


def lost_secrets(live: Live, steps: Iterable[Step]) -> list[Path]:
    return [
        step.edit.path
        for step in steps
        if isinstance(step, Changed) and step.was is not ABSENT and is_hidden(live.obj, step)
        if not step.edit.holds(live.values)
    ]


def near_name(name: str, known: Iterable[str]) -> str | None:
    return next(iter(difflib.get_close_matches(name, list(known), n=1, cutoff=_NEAR_NAME)), None)


def misspelt_containers(edits: Iterable[Edit], live: Document) -> Iterator[str]:
    """Warn of a new container whose name is near that of an existing one."""
    named = [edit.path for edit in edits if isinstance(edit, EnsureItem) and is_container_list(edit.path[:-1])]
    for path in named:
        present = [Key.of(item, ["name"]) for item in live.items_at(path[:-1]).values if isinstance(item, dict)]
        names = [str(key.new_item().get("name")) for key in present if (*path[:-1], key) not in named]
        if live.get(path) is ABSENT and isinstance(path[-1], Key):
            name = str(path[-1].new_item().get("name"))
            if near := near_name(name, names):
                yield f"The patch adds a new container, {name}, beside {near}. Did you mean {near}?"


def undoing(draft: Draft, edits: list[Edit], after: State) -> list[str]:
    """Warn of the earlier run's edits that are not among `edits`. `after` has the other patches' records."""
    old, reverted, heirs = draft.old.steps if draft.old else (), draft.reverted, draft.heirs
    is_undo = draft.patch.is_empty
    named, inherited = {edit.identity for edit in edits}, PathSet(root for roots in heirs.values() for root in roots)
    dropped = {
        index: step
        for index, step in enumerate(old)
        if _was_the_patchs_doing(step) and step.edit.identity not in named and not inherited.around(step.edit.path)
    }
    fields: dict[str, list[Path]] = {}
    for heir, roots in heirs.items():
        for root in roots:
            fields.setdefault((_BUILT_ON if draft.live.values.has(root) else _REPLACED).format(heir), []).append(root)
    holders, gone = _holders(after) if dropped else {}, PathSet(reverted.dropped)
    for index, step in dropped.items():
        if reverted.asks.get(index) is Asks.THE_SAME:
            fields.setdefault(ADOPTED, []).append(step.edit.path)
        elif step.edit.path in reverted.derived:
            fields.setdefault(_DERIVED, []).append(step.edit.path)
        elif index not in reverted.restored and gone.around(step.edit.path):
            continue  # It goes with what its owner has dropped.
        elif text := _fate(step, index in reverted.restored, holders, after.values, is_undo):
            fields.setdefault(text, []).append(step.edit.path)
    unsure = [step for step in reverted.unsure if step.edit.identity not in named and isinstance(step, Changed)]
    doubts = ((step.edit.path, step.was, step.edit.value, is_hidden(draft.live.obj, step)) for step in unsure)
    said = about({text: paths if text == ITEM_STAYS else leaves(paths) for text, paths in fields.items()})
    return said + unsure_of(doubts)


def unsure_of(doubts: Iterable[tuple[Path, Any, Any, bool]]) -> list[str]:
    """Warn of restored values that the owner may no longer want. Each has the patch's value, and may be secret."""

    def shown(value: Any) -> str:
        return "nothing" if value is ABSENT else textwrap.shorten(canonical(value), 120, placeholder="...")

    said = [
        f"{render(path)} gets its old value"
        if is_masked
        else f"{render(path)} goes back from {shown(ours)} to {shown(was)}"
        for path, was, ours, is_masked in doubts
    ]
    doubt = "The owner has written the object since, and nothing shows whether it still asks for that."
    return [f"{'; '.join(said[:_SHOWN])}{'; and more' * bool(said[_SHOWN:])}. {doubt} Check it."] if said else []


def _was_the_patchs_doing(step: Step) -> bool:
    if isinstance(step, Changed):
        return isinstance(step.edit, (*NAMED, Retype))
    return isinstance(step.edit, EnsureItem) and step.edit.introduced


def _holders(state: State) -> dict[Path, tuple[str, Edit]]:
    return {
        step.edit.path: (name, step.edit)
        for name, kept in state.records.items()
        for step in kept.steps
        if isinstance(step.edit, (*NAMED, Retype)) and step.edit.holds(state.values)
    }


def _fate(
    step: Step, is_restored: bool, holders: Mapping[Path, tuple[str, Edit]], after: Document, is_undo: bool
) -> str | None:
    edit, was = step.edit, step.was if isinstance(step, Changed) else ABSENT
    is_as_before = same(after.get(edit.path), was)
    if not is_as_before and (holder := _holder(edit.path, holders)):
        return f"The patch {holder} still holds {{}}, which stays until {holder} is undone."
    if is_restored:
        if was is HIDDEN:
            return _SECRET_STAYS
        return None if is_undo or edit.holds(after) else NO_LONGER_NAMED
    if is_as_before:
        return None
    if isinstance(edit, RemoveField) and edit.holds(after):
        return _NOT_BROUGHT_BACK if is_undo else None
    return ITEM_STAYS if isinstance(edit, Ensure) else SET_BY_OTHERS


def _holder(path: Path, holders: Mapping[Path, tuple[str, Edit]]) -> str | None:
    for length in range(len(path), 0, -1):
        name, edit = holders.get(path[:length], (None, None))
        if name and (length == len(path) or isinstance(edit, (SetField, RemoveField))):
            return name
    return None
