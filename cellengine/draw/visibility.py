"""What is hidden, faded or unlit, by its own cells or by an ancestor's."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.core.store.buffers import Index
from cellengine.core.store.store import Store
from cellengine.core.store.table import Table
from cellengine.draw import cell_kernels
from cellengine.draw.scratch import sealed

Opacities = NDArray[np.float32]


class Visibility:
    """Answers for one moment, until `forget`. While nothing is hidden, that takes a look at three columns."""

    def __init__(self, store: Store) -> None:
        self._store = store
        # A game's own field or cell of the same name means what the game says, and is left alone.
        drawn = (store.table(name) for name in ("sprite", "shape", "text"))
        self._drawn = [table for table in drawn if _is_standard(table, "visible", "bool")]
        self._fades = store.table("visibility")
        self._has_fades = self._fades.cell.is_new
        self._opacities: Opacities | None = None
        self._known = False

    def forget(self) -> None:
        self._known = False

    def opacity(self, index: Index, table: Table | None = None) -> Opacities | None:
        """Each slot's opacity, which is 0 if it is hidden. None if all are 1.

        With the `table` of a sprite, shape or text, it is 0 also where only that cell is hidden.
        """
        if not self._known:
            self._opacities, self._known = self._inherited(), True
        if self._opacities is None:
            return None
        found = self._opacities[index]
        if table in self._drawn and table.allocated:
            found = found * (table.columns["visible"].readable[index] | ~table.has(index))
        return None if (found == 1).all() else found

    def unlit(self, index: Index) -> NDArray[np.bool_] | None:
        """Whether each slot, or an ancestor of it, has the tag `unlit`. None if none has."""
        store = self._store
        if "unlit" not in store.cells or not len(tagged := store.table("unlit").slots()):
            return None
        marks = np.zeros(store.extent, np.bool_)
        marks[store.hierarchy.descendants(tagged)] = True
        return sealed(found) if (found := marks[index]).any() else None

    def _inherited(self) -> Opacities | None:
        store, fades = self._store, self._fades
        hides, extent = False, store.extent
        for table in self._drawn:
            if table.allocated:
                visible = table.columns["visible"].readable
                hides |= cell_kernels.any_hidden(table.word.data, table.bit, visible, extent)
        fading = fades.allocated and self._has_fades and len(fades.slots())
        if not (hides or fading):
            return None
        from cellengine.draw import visibility_kernels as kernels

        votes = np.zeros(extent, np.uint8)
        for table in self._drawn if hides else ():
            if table.allocated:
                kernels.vote(table.word.data, table.bit, table.columns["visible"].readable, votes)
        own: Opacities = (votes != kernels.HIDES).astype(np.float32)
        if fading:
            columns = (fades.columns[name].readable for name in ("visible", "opacity"))
            kernels.fade(fades.word.data, fades.bit, *columns, own)
        if not store.hierarchy.flat:
            kernels.inherit(
                store.hierarchy.links, own, np.zeros(extent, np.bool_), np.empty(extent, np.int32)
            )
        return own


def faded(color: NDArray[Any], opacity: Opacities) -> NDArray[np.uint8]:
    """Rows of RGBA, or one row for all, with each alpha multiplied by an opacity."""
    from cellengine.draw import visibility_kernels as kernels

    out = np.empty((len(opacity), 4), np.uint8)
    kernels.faded(np.ascontiguousarray(color, np.uint8), np.ascontiguousarray(opacity), out)
    return sealed(out)


def _is_standard(table: Table, name: str, type: str) -> bool:
    field = table.cell.fields.get(name)
    return field is not None and bool(field.since) and (field.type, field.shape) == (type, ())
