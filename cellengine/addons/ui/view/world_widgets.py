"""Follows the widgets that are entities, at the cost of comparing their columns' bytes once a frame."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from cellengine.addons.ui.model.cells import WIDGETS
from cellengine.addons.ui.model.entities import ancestors, entity_spec, entity_values, owning_player
from cellengine.addons.ui.model.spec import WidgetSpec
from cellengine.core.schema.json_value import ChangingJson, freeze
from cellengine.core.store.allocator import SLOT_MASK
from cellengine.core.store.buffers import Slots
from cellengine.core.store.table import Table
from cellengine.core.world.world import BaseWorld
from cellengine.draw.visibility import Visibility


class _Watched:
    """Some columns of one table, for the slots that hold widgets."""

    def __init__(self, table: Table, slots: Slots, fields: tuple[str, ...] | None = None) -> None:
        self._table, self.slots = table, slots
        columns = [column for name, column in table.columns.items() if fields is None or name in fields]
        self._plain = [column for column in columns if column.field.type != "json"]
        self._json = [column for column in columns if column.field.type == "json"]
        # Between two widgets of a kind there is nothing that changes. In `node` there may be.
        runs = np.split(slots, np.flatnonzero(np.diff(slots) > (1 if fields else 64)) + 1)
        self._views = [column.memory[run[0] : run[-1] + 1].data for column in self._plain for run in runs]
        memories: list[Any] = [column.memory for column in self._json]
        firsts = {id(memories[0].page(slot)): slot for slot in slots.tolist()} if memories else {}
        self._pages = [(memory.page, slot) for memory in memories for slot in firsts.values()]
        self._remember()

    def _remember(self) -> None:
        self._bytes = b"".join(self._views)
        self._copies = [list(page(slot)) for page, slot in self._pages]
        self._rows = [column.memory[self.slots] for column in self._plain]
        self._values = [column.memory[self.slots].tolist() for column in self._json]
        self._live = [
            (value, value.frozen())
            for values in self._values
            for value in values
            if isinstance(value, ChangingJson)
        ]
        if self._live:
            self._values = [list(map(freeze, values)) for values in self._values]

    def changed(self) -> list[int]:
        """The slots whose values differ since the last call."""
        if self._table.has_held_arrays:
            for column in self._plain:
                column.readable  # noqa: B018 - it brings in what game code wrote to an array that it holds.
        if (
            b"".join(self._views) == self._bytes
            and [page(slot) for page, slot in self._pages] == self._copies
            and all(value.frozen() == frozen for value, frozen in self._live)
        ):
            return []
        rows, values = self._rows, self._values
        self._remember()
        differs = np.zeros(len(self.slots), np.bool_)
        for old, new in zip(rows, self._rows, strict=True):
            if old.tobytes() != new.tobytes():
                differs |= old != new
        for before, now in zip(values, self._values, strict=True):
            if before != now:
                differs |= [freeze(a) != freeze(b) for a, b in zip(before, now, strict=True)]
        return list(self.slots[differs].tolist())


class WorldWidgets:
    def __init__(self, world: BaseWorld) -> None:
        self._world, self._store = world, world.store
        self._tables = [world.store.tables[kind] for kind in WIDGETS]
        self._specs: dict[int, WidgetSpec] = {}
        self._sign: object = None
        self._memory: object = None
        self._slots = np.zeros(0, np.int64)
        self._ids = self._opacities = b""
        self._visibility = Visibility(world.store)
        self._watched: list[_Watched] = []
        self._parents: _Watched | None = None
        self._family, self._placed = self._slots, b""
        """The slots of the roots and their owners, and which of them had a transform."""
        self.roots: list[tuple[WidgetSpec, int]] = []
        """Each root that is this player's to see, with the entity above it or 0."""

    def update(self, player: int) -> tuple[bool, list[WidgetSpec]]:
        """Whether the trees have another shape, and the specs that have new values."""
        reshaped, changed = self._follow_cells(player)
        return reshaped, changed + self._follow_opacity(reshaped) if self._specs else changed

    def _follow_opacity(self, reshaped: bool) -> list[WidgetSpec]:
        self._visibility.forget()
        found = self._visibility.opacity(self._slots)
        before, self._opacities = self._opacities, b"" if found is None else found.tobytes()
        if before == self._opacities and not reshaped:
            return []
        changed, ids = [], self._store.allocator.ids[self._slots].tolist()
        for entity, opacity in zip(ids, [1.0] * len(ids) if found is None else found.tolist(), strict=True):
            if (spec := self._specs[entity]).opacity != opacity:
                spec.opacity = opacity
                changed.append(spec)
        return changed

    def _follow_cells(self, player: int) -> tuple[bool, list[WidgetSpec]]:
        store = self._store
        versions = [table.version for table in self._tables]
        sign = (versions, player, store.layout, store.strings) if self._specs else (versions, player)
        if sign == self._sign and not self._specs:
            return False, []
        moved = self._parents is not None and self._parents.changed()
        if sign != self._sign or moved or store.allocator.ids[self._slots].tobytes() != self._ids:
            changed = self._read_all(player, is_watching=self._memory == (store.layout, store.strings))
            self._sign = (
                (versions, player, store.layout, store.strings) if self._specs else (versions, player)
            )
            return True, changed
        specs = [
            self._specs[int(store.allocator.ids[slot])] for each in self._watched for slot in each.changed()
        ]
        orders = [(spec.values["order"], spec.values["anchor"]) for spec in specs]
        changed = [spec for spec in specs if self._reread(spec)]
        reordered = orders != [(spec.values["order"], spec.values["anchor"]) for spec in specs]
        if reordered := reordered or self._placed != self._have_transforms():
            self._link(player)
        return reordered, changed

    def _reread(self, spec: WidgetSpec) -> bool:
        values = entity_values(self._world, spec.key, spec.kind)
        return values != spec.values and bool(spec.load(values))

    def _held(self) -> Iterator[tuple[Table, Slots]]:
        return ((table, slots) for table in self._tables if table.allocated and len(slots := table.slots()))

    def _read_all(self, player: int, *, is_watching: bool) -> list[WidgetSpec]:
        """`is_watching` says that the columns are where they were, so that changed widgets can be told."""
        stale = {slot for each in self._watched for slot in each.changed()} if is_watching else None
        self._memory = self._store.layout, self._store.strings
        old, self._specs, changed, ids = self._specs, {}, [], self._store.allocator.ids
        held = list(self._held())
        for table, slots in held:
            for entity in (each for each in ids[slots].tolist() if each not in self._specs):
                if (spec := old.get(entity)) is None or spec.kind != table.cell.name:
                    spec = entity_spec(self._world, entity, table.cell.name)
                elif (stale is None or entity & SLOT_MASK in stale) and self._reread(spec):
                    changed.append(spec)
                self._specs[entity] = spec
        # Not np.unique, which imports numpy.ma as the game starts.
        self._slots = np.array(sorted({at for _, slots in held for at in slots.tolist()}), self._slots.dtype)
        self._ids, nodes = ids[self._slots].tobytes(), self._store.tables["node"]
        self._watched = [_Watched(table, slots) for table, slots in held]
        self._parents = _Watched(nodes, self._slots, ("parent",)) if held and nodes.allocated else None
        self._link(player)
        return changed

    def _link(self, player: int) -> None:
        self.roots, world = [], self._world
        for spec in self._specs.values():
            spec.children = []
        for spec in sorted(self._specs.values(), key=lambda each: (each.values["order"] or 2**32, each.key)):
            above = list(ancestors(world, spec.key))
            spec.parent = next((self._specs[each] for each in above if each in self._specs), None)
            if spec.parent is not None:
                spec.parent.children.append(spec)
                continue
            owner = above[0] if above else 0
            placed = (spec.key, owner) if owner and spec.values["anchor"] == "auto" else (spec.key,)
            spec.stands = spec.kind != "dialog" and any(world.has(each, "transform") for each in placed)
            if spec.stands or owning_player(world, spec.key) in (None, player):
                self.roots.append((spec, owner))
        self.roots.sort(key=lambda root: not root[0].stands)
        family = [entity & SLOT_MASK for spec, owner in self.roots for entity in (spec.key, owner) if entity]
        self._family = np.array(family, np.int64)
        self._placed = self._have_transforms()

    def _have_transforms(self) -> bytes:
        return self._store.tables["transform"].has(self._family).tobytes()
