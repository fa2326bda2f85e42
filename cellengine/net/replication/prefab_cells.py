"""Gives a replica's entities the cells that it copies from its own prefabs."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from cellengine.core.errors import CellEngineError
from cellengine.core.prefab.template import Prefab
from cellengine.core.schema.field import NO_ENTITY
from cellengine.core.store.store import Store
from cellengine.core.store.table import Table, Values

Look = tuple[str, int]
"""The prefab name and node number in `net_prefab`. The name is empty for an entity without that cell."""


class PrefabCells:
    def __init__(self, store: Store, prefabs: Mapping[str, Prefab], copied: Collection[str]) -> None:
        self._store, self._prefabs = store, prefabs
        self._copied = {*copied, "transform"}

    def cells(self, look: Look) -> dict[Table, Values]:
        """The cells to copy from a prefab's node, in stored form. Empty if this client lacks the node."""
        try:
            node = self._prefabs[look[0]].nodes[look[1]] if look[0] else {}
        except (LookupError, CellEngineError):
            return {}
        tables = {self._store.tables[name]: fields for name, fields in node.items() if name in self._copied}
        return {table: {**table.defaults, **self._stored(table, fields)} for table, fields in tables.items()}

    def _stored(self, table: Table, fields: Mapping[str, Any]) -> Values:
        columns = {table.columns[name]: value for name, value in fields.items()}
        return {
            column: np.int64(NO_ENTITY) if column.field.type == "entity" else column.stored(value)
            for column, value in columns.items()
        }
