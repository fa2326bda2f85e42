"""Tells in a few microseconds whether anything that a grid is made from has changed."""

from collections.abc import Iterable
from typing import Any

from cellengine.core.store.allocator import SLOT_MASK
from cellengine.core.store.store import Store

_PLACING = ("x", "y", "rotation", "scale_x", "scale_y")


class ChangeDetector:
    """Notices any change to a grid's cells, however it was written, by comparing stored values.

    It follows the `tile_grid` and `tile_layer` cells of `entities`, their names and transforms and those of
    their ancestors, and every `tile_chunk`.
    """

    def __init__(self, store: Store, entities: Iterable[int]) -> None:
        self._store = store
        self._tables = [store.table(name) for name in ("tile_grid", "tile_layer", "tile_chunk")]
        nodes, chunks = store.hierarchy.nodes, self._tables[2]
        # A json field can only be one that a game added, and may change in place, so it is left out.
        watched: dict[tuple[Any, int], None] = {}
        for entity in entities:
            slot = entity & SLOT_MASK
            while slot:
                for table in (*self._tables[:2], nodes, store.table("transform")):
                    store.allocate_word(table.word)
                    watched[table.word, slot] = None
                    for name, column in table.columns.items() if table.has_one(slot) else ():
                        wanted = table.cell.name != "transform" or name in _PLACING
                        if wanted and column.field.type != "json" and not column.field.shape:
                            watched[column, slot] = None
                slot = store.hierarchy.parents.read(slot) & SLOT_MASK if nodes.has_one(slot) else 0
        self._values = list(watched)
        self._slots = chunks.slots()
        self._columns = [c for c in chunks.columns.values() if len(self._slots) and c.field.type != "json"]
        self._seen = self._look()

    def _look(self) -> tuple[Any, ...]:
        return (
            # Compare the string table too, since text codes change when the store replaces it.
            self._store.strings,
            [table.version for table in self._tables],
            [source.cells[slot] for source, slot in self._values],
            [column.data[self._slots].tobytes() for column in self._columns],
        )

    def changed(self) -> bool:
        return self._look() != self._seen
