"""Builds and destroys entities in scattered slots, where numpy would need several calls for each column."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cellengine.compiler.native.objects import Packed
from cellengine.core.commands.native_batches import bound_to
from cellengine.core.commands.native_changes import NativeChanges, make_ready
from cellengine.core.prefab.spawn import Overrides, SpawnPlan
from cellengine.core.store.allocator import SLOT_MASK, Ids
from cellengine.core.store.buffers import Slots
from cellengine.core.store.table import Table

_MOST_KEPT = 1024


class NativeBulk:
    """It serves one `Structure`, for as long as the store has the table of `strings`."""

    def __init__(self, structure: Any) -> None:
        self._store, self._changes = structure.store, NativeChanges(structure)
        self.strings = self._store.strings
        self._builders: dict[tuple[Any, ...], tuple[Callable[[Ids], int], list[Table]]] = {}
        self.destroy: Callable[[Slots], int] = bound_to("destroy_entities", self._changes.store_record)
        """`Store.destroy`, for a contiguous array."""

    def build(self, plan: SpawnPlan, ids: Ids, overrides: Overrides) -> Slots | None:
        """`SpawnPlan.build` for a simple plan. It does nothing and returns None if Python must do it."""
        store = self._store
        if plan.strings is not self.strings or (plan.has_origin and store.tracks_origins):
            return None
        given = {column: value for values in overrides.values() for column, value in values.items()}
        if (known := self._builders.get(key := (plan, *overrides, *given))) is None:
            if len(self._builders) >= _MOST_KEPT:
                self._builders.clear()
            record = Packed(self._changes.store_record, self._changes.describe_build(plan, overrides, given))
            known = self._builders[key] = bound_to("build_entities", record), [*overrides, *plan.single]
        store.extend((ids.item(-1) & SLOT_MASK) + 1)
        if not make_ready(known[1]):
            return None
        known[0](np.ascontiguousarray(ids, np.int64))
        slots = ids & SLOT_MASK
        for column, value in given.items():
            column.memory[slots] = value
        return slots
