"""Hold an object that is being worked on in memory."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..._fields.document import Document
from ..._fields.ownership import Ownership
from ..._fields.paths import Path
from ..._fields.values import ABSENT, HIDDEN
from ..model.live import Live
from ..model.record import Record, dump


@dataclass
class State:
    live: Live
    values: Document
    foreign: Ownership
    records: dict[str, Record]
    hidden: list[Path] = field(default_factory=list)  # Secret keys that were reverted to a value that no record has

    @classmethod
    def of(cls, live: Live) -> State:
        return cls(live, live.values.copy(), live.foreign.copy(), dict(live.records))

    def copy(self) -> State:
        return State(self.live, self.values.copy(), self.foreign.copy(), dict(self.records), list(self.hidden))

    def changed_records(self) -> list[str]:
        """Return the patches whose records now say something else than on the cluster."""
        obj, stored = self.live.obj, self.live.records
        return [
            name
            for name, kept in self.records.items()
            if kept is not stored[name] and dump(kept, obj) != dump(stored[name], obj)
        ]

    def disown(self, path: Path) -> None:
        self.foreign.remove(self.foreign.under(path))

    def keep_hidden_values(self) -> None:
        """A Secret key that cannot be restored keeps its present value."""
        for path in self.hidden:
            if self.values.get(path) is HIDDEN:
                self.values.set(path, self.live.values.get(path))
                if self.values.get(path) is ABSENT:
                    self.disown(path)
