"""Give a patch up and keep its values."""

from __future__ import annotations

from dataclasses import replace

from ..._errors import PatchworkError
from ..._fields.ownership import MANAGER_PREFIX, OwnedField
from ..._fields.paths import leaves, within
from ..._fields.rendering import render
from ..._fields.values import ABSENT, is_hollow
from ..model import record
from ..model.edits import NAMED
from ..model.live import Live
from ..model.steps import Changed
from . import writes
from .state import State
from .writes import Plan


def plan_release(live: Live, name: str) -> Plan:
    state = State.of(live)
    released = state.records.pop(name, None)
    taken = (
        [field for step in released.steps if isinstance(step, Changed) for field in step.taken_from] if released else []
    )
    later = [other for other, kept in state.records.items() if released and kept.order > released.order]
    state.foreign.give_back([field for field in taken if not _pass_on(state, later, field) and _exists(live, field)])
    return _plan(state, name)


def refuse_undo_without_record(live: Live, name: str) -> None:
    """Raise if a value is still the patch's alone. What only names a list item, or is shared, needs no undo."""
    ours = [path for path in leaves(live.ours.get(name, ())) if not live.foreign.at(path) and live.values.has(path)]
    values = [path for path in ours if isinstance(path[-1], str) and path[-1] not in getattr(path[-2:][0], "names", ())]
    if values := [path for path in values if not is_hollow(live.values.get(path))]:
        raise PatchworkError(
            f"The patch has lost its record, so nothing tells what {', '.join(sorted(map(render, values)))} held "
            "before it. Run the task with state: released, which gives the patch up and keeps the values, and then "
            "correct them through the owner."
        )


def plan_status_release(live: Live, name: str) -> Plan:
    state = State.of(live)
    for owner, paths in state.foreign.fields.items():
        if (owner.manager, owner.subresource) == (MANAGER_PREFIX + name, "status"):
            paths.clear()
    return _plan(state, None)


def _pass_on(state: State, later: list[str], field: OwnedField) -> bool:
    """Let a later patch that has changed the field in its turn hold it from its owner."""
    for name in later:
        kept = state.records[name]
        for index, step in enumerate(kept.steps):
            if isinstance(step, Changed) and isinstance(step.edit, NAMED) and within(field.path, step.edit.owned_path):
                holder = replace(step, taken_from=(*step.taken_from, field))
                state.records[name] = replace(kept, steps=(*kept.steps[:index], holder, *kept.steps[index + 1 :]))
                return True
    return False


def _exists(live: Live, field: OwnedField) -> bool:
    return field.owner.api_version != live.api_version or live.values.get(field.path) is not ABSENT


def _plan(state: State, dropped: str | None) -> Plan:
    live = state.live
    texts: dict[str, str | None] = dict.fromkeys([*live.obsolete, *([dropped] if dropped else [])])
    texts.update({name: record.dump(state.records[name], live.obj) for name in state.changed_records()})
    after = writes.compose(live.obj, live.values.root, texts)
    return Plan(writes.rewrite(live.obj, after, live.ownership_for(live.values, state.records, state.foreign)), after)
