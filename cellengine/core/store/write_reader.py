"""Tells an index which slots of a cell it must read again."""

from collections.abc import Iterable

from cellengine.core.store.buffers import Slots
from cellengine.core.store.table import Table
from cellengine.core.store.write_log import ALL, WriteLog


class WriteReader:
    """Listens to some fields of a cell, and to which slots have it. The first look reports all slots."""

    __slots__ = ("_columns", "_held", "_seen", "_table", "log")

    def __init__(self, table: Table, fields: Iterable[str]) -> None:
        self._table, self._columns = table, [table.columns[name] for name in fields]
        self.log = table.log = table.log or WriteLog(table.version)
        for column in self._columns:
            if column.log is None:
                column.log = self.log
                table.store.layout += 1
        self._seen, self._held = self.log.words[0] - ALL, False

    def refresh(self) -> None:
        """Report what no writer does: a change of members, and what game code can do to arrays that it holds.

        After this the log is complete until Python runs again, so native code can read it by itself.
        """
        table, log = self._table, self.log
        if table.has_held_arrays or self._held:
            was_held, self._held = self._held, False
            for column in self._columns:
                if column.arrays.all:
                    column.arrays.push()
                    self._held |= bool(column.arrays.all)
            if was_held or self._held:
                log.add_all()
        if log.version != table.version:
            log.version = table.version
            log.add_all()

    def look(self) -> Slots | None:
        """The slots that may have changed since the last look, with repeats, or None if any may have."""
        self.refresh()
        seen, self._seen = self._seen, self.log.words[0]
        return self.log.since(seen)
