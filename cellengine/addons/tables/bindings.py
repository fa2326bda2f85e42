"""Gives a compiled system the columns and indexes of its world's tables."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from cellengine.addons.tables.contents import TableContents
from cellengine.addons.tables.row import NUMBER, TABLE
from cellengine.compiler.systems.bindings import Binding
from cellengine.core.errors import CellEngineError
from cellengine.core.store.buffers import address
from cellengine.core.store.store import Store

UNKNOWN, RAISES, ABSENT = -3, -2, -1
"""In a `LookUp`: not worked out yet, something that Python refuses, and a key that the table lacks."""
ANSWERS, SIZE, FILL, QUESTION = range(4)
"""The header of a `LookUp`. It is not in the block, which compiled code takes for its own while it runs."""
Columns = tuple[str, ...] | None
"""Those by which rows are chosen, or None to find one row by its key."""


def tables_of(system: Any) -> Mapping[str, TableContents]:
    tables: Mapping[str, TableContents] = system.world.game.plugins.named("tables").tables
    return tables


def outline_of(read: Callable[[Any], Any], system: Any) -> str:
    """What code that uses these tables, this table or this row depends on. "" for another game's."""
    value, plugin = vars(read(system)), system.world.game.plugins.named("tables")
    if isinstance(contents := value.get(TABLE) or value.get("contents"), TableContents):
        return f"{contents.name} {plugin.outline}" if contents.others is plugin.tables else ""
    is_own = all(each.contents.others is plugin.tables for each in value.values())
    return plugin.outline if is_own else ""


def number_of(row: Any) -> int:
    number: int = vars(row)[NUMBER]
    return number


def rows_of(table: str, system: Any) -> Any:
    return tables_of(system)[table].rows


def column_of(table: str, name: str, system: Any) -> Any:
    return tables_of(system)[table].array(name)


def find(table: TableContents, columns: Columns, weight: str | None, key: str) -> int:
    """The number of a row or of a group of rows, or ABSENT or RAISES."""
    if columns is None:
        return number_of(table.by_key[key]) if key in table.by_key else ABSENT
    try:
        return table.groups(columns, weight).find_key(key)
    except CellEngineError:
        return RAISES


class FilledOnce(Binding):
    """Its words are filled once, since a world's tables never change."""

    def __init__(self, store: Store, system: Any, words: Any, table: str, *arguments: Any) -> None:
        super().__init__(store, system, words)
        self._table, self._arguments, self._is_filled = table, arguments, False

    def fetch(self, table: TableContents, *arguments: Any) -> tuple[int, ...]:
        raise NotImplementedError

    def before(self) -> bool:
        if not self._is_filled:
            for number, each in enumerate(self.fetch(tables_of(self.system)[self._table], *self._arguments)):
                self.words[number] = each
            self._is_filled = True
        return True


class RowCount(FilledOnce):
    def fetch(self, table: TableContents) -> tuple[int, ...]:
        return (len(table.rows),)


class ColumnWords(FilledOnce):
    """The addresses of a `PackedColumn`'s elements and starts."""

    def fetch(self, table: TableContents, name: str) -> tuple[int, ...]:
        return address(table.packed(name).elements), address(table.packed(name).starts)


class GroupWords(FilledOnce):
    """The addresses of the starts, order and sums of some `RowGroups`, or zeros where Python raises."""

    def fetch(self, table: TableContents, columns: tuple[str, ...], weight: str | None) -> tuple[int, ...]:
        try:
            groups = table.groups(columns, weight)
        except CellEngineError:
            return 0, 0, 0
        return address(groups.starts), address(groups.order), address(groups.sums)


class KnownKeys(FilledOnce):
    """What `find` gives for each of some keys that the code has built in."""

    def fetch(
        self, table: TableContents, columns: Columns, weight: str | None, *keys: str
    ) -> tuple[int, ...]:
        return tuple(find(table, columns, weight, key) for key in keys)


class LookUp(Binding):
    """An array of answers by number, each worked out when compiled code first calls FILL for it.

    The answers involve the codes of the world's texts. Those are made only for the texts that are used.
    """

    needs_gil = True

    def __init__(self, store: Store, system: Any, words: Any, table: str, *arguments: Any) -> None:
        super().__init__(store, system, words)
        self._table, self._arguments, self._fill = table, arguments, self._work_out
        self._answers, self._strings = np.zeros(0, np.int32), store.strings
        self._header = np.zeros(4, np.int64)
        self._header[FILL], words[0] = id(self._fill), address(self._header)

    def answer(self, table: TableContents, question: int, *arguments: Any) -> int:
        raise NotImplementedError

    def before(self) -> bool:
        if self._strings is not self.store.strings:
            self._strings, self._answers[:] = self.store.strings, UNKNOWN
        return True

    def _work_out(self) -> None:
        question = self._header.item(QUESTION)
        if question >= len(old := self._answers):
            answers = np.full(2 * question + 64, UNKNOWN, np.int32)
            answers[: len(old)] = old
            self._answers, self._header[ANSWERS], self._header[SIZE] = answers, address(answers), len(answers)
        self._answers[question] = self.answer(tables_of(self.system)[self._table], question, *self._arguments)


class KeysByCode(LookUp):
    """What `find` gives for the text with each code."""

    def answer(self, table: TableContents, question: int, columns: Columns, weight: str | None) -> int:
        return find(table, columns, weight, self.store.strings.texts[question])


class CodesOfTexts(LookUp):
    """The code of each of a `PackedColumn`'s texts."""

    def answer(self, table: TableContents, question: int, name: str) -> int:
        return self.store.strings.code(table.packed(name).texts[question])
