"""Tells in about a microsecond whether some entities have been moved, renamed or otherwise changed."""

from collections.abc import Iterable, Mapping
from operator import attrgetter, getitem
from typing import Any

from cellengine.core.store.allocator import SLOT_MASK
from cellengine.core.store.store import Store

NAMING = {"node": ("name", "parent")}
PLACING = NAMING | {"transform": ("x", "y", "rotation", "scale_x", "scale_y")}
_CELLS, _VERSION = attrgetter("cells"), attrgetter("version")


class ChangeDetector:
    """Notices any change to some `fields` of entities and of their ancestors, however it was written, by
    comparing stored values. It also notices when any entity gets or loses one of the `counted` cells.
    """

    def __init__(
        self, store: Store, entities: Iterable[int], fields: Mapping[str, Iterable[str]], *counted: str
    ) -> None:
        self._store, self._counted = store, list(map(store.table, counted))
        self.values: dict[tuple[Any, int], None] = {}
        """Each column and slot that it compares."""
        words: dict[tuple[Any, int], None] = {}
        hierarchy = store.hierarchy
        for entity in entities:
            slot = entity & SLOT_MASK
            while slot:
                for cell, names in fields.items():
                    table = store.table(cell)
                    store.allocate_word(table.word)
                    words[table.word, slot] = None
                    if table.has_one(slot):
                        self.values |= {(table.columns[name], slot): None for name in names}
                slot = hierarchy.parents.read(slot) & SLOT_MASK if hierarchy.nodes.has_one(slot) else 0
        self._sources, self._slots = ([each[part] for each in words | self.values] for part in (0, 1))
        self._seen = self._look()

    def _look(self) -> list[Any]:
        # Compare the string table too, since text codes change when the store replaces it.
        values = map(getitem, map(_CELLS, self._sources), self._slots)
        return [self._store.strings, *map(_VERSION, self._counted), *values]

    def changed(self) -> bool:
        return self._look() != self._seen
