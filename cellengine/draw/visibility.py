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
    """Answers for one moment, until `forget`. While nothing is hidden, that takes a look at a few columns."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._drawn = [store.table(name) for name in ("sprite", "shape", "text")]
        self._fades = store.table("visibility")
        self._has_fades = self._fades.cell.is_new
        self._opacities: Opacities | None = None
        self._own: dict[Table, Opacities] = {}
        """Each drawn cell's own opacity by slot, while any is below 1. `_strongest` is the greatest."""
        self._strongest: Opacities = np.empty(0, np.float32)
        self._known = False

    def forget(self) -> None:
        self._known = False

    def opacity(self, index: Index, table: Table | None = None) -> Opacities | None:
        """Each slot's opacity, which is 0 if it is hidden. None if all are 1.

        With the `table` of a sprite, shape or text, it is that cell's, which may be less than the entity's.
        """
        if not self._known:
            self._opacities, self._known = self._inherited(), True
        if self._opacities is None:
            return None
        found = self._opacities[index]
        if len(self._own) > 1 and table in self._own:
            own, strongest = self._own[table][index], self._strongest[index]
            found = found * np.divide(
                own, strongest, out=np.ones_like(own), where=(own >= 0) & (own < strongest)
            )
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
        fading = fades.allocated and self._has_fades and len(fades.slots())
        dimmed = any(map(self._dims_any, self._drawn))
        self._own = {table: self._read(table) for table in self._drawn if dimmed and table.allocated}
        if not (dimmed or fading):
            return None
        from cellengine.draw import visibility_kernels as kernels

        extent = store.extent
        # An entity hands down the opacity of its most opaque cell. -1 stands for no cell, which counts as 1.
        self._strongest = np.full(extent, -1, np.float32)
        for each in self._own.values():
            np.maximum(self._strongest, each, out=self._strongest)
        own: Opacities = abs(self._strongest)
        if fading:
            own *= abs(self._read(fades))
        if not store.hierarchy.flat:
            kernels.inherit(
                store.hierarchy.links, own, np.zeros(extent, np.bool_), np.empty(extent, np.int32)
            )
        return own

    def _dims_any(self, table: Table) -> bool:
        if not table.allocated:
            return False
        word, bit, extent = table.word.data, table.bit, self._store.extent
        visible, opacity = _standard(table, "visible", "bool"), _standard(table, "opacity", "f32")
        return (visible is not None and cell_kernels.any_hidden(word, bit, visible, extent)) or (
            opacity is not None and cell_kernels.any_faded(word, bit, opacity, extent)
        )

    def _read(self, table: Table) -> Opacities:
        from cellengine.draw import visibility_kernels as kernels

        out = np.empty(self._store.extent, np.float32)
        visible, opacity = _standard(table, "visible", "bool"), _standard(table, "opacity", "f32")
        visible = np.ones(len(out), np.bool_) if visible is None else visible
        kernels.read(
            table.word.data, table.bit, visible, np.ones_like(out) if opacity is None else opacity, out
        )
        return out


def faded(color: NDArray[Any], opacity: Opacities) -> NDArray[np.uint8]:
    """Rows of RGBA, or one row for all, with each alpha multiplied by an opacity."""
    from cellengine.draw import visibility_kernels as kernels

    out = np.empty((len(opacity), 4), np.uint8)
    kernels.faded(np.ascontiguousarray(color, np.uint8), np.ascontiguousarray(opacity), out)
    return sealed(out)


def _standard(table: Table, name: str, type: str) -> NDArray[Any] | None:
    """A column, unless the game has made the field its own. Then it means what the game says."""
    field = table.cell.fields.get(name)
    is_standard = field is not None and field.since and (field.type, field.shape) == (type, ())
    return table.columns[name].readable if is_standard else None
