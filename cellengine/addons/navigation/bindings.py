"""Gives a compiled system the grid and its flow fields."""

from collections.abc import Callable
from typing import Any

from cellengine.addons.navigation import terrain
from cellengine.addons.navigation.flow import FlowField
from cellengine.addons.navigation.solid_tiles import TEXTS
from cellengine.addons.navigation.source import GridSource
from cellengine.addons.navigation.tile_grid import TileGrid
from cellengine.addons.tilemap.bindings import read_only_cells
from cellengine.compiler.systems.record_bindings import RecordBinding
from cellengine.compiler.systems.sources import Source
from cellengine.core.store.store import Store
from cellengine.core.store.wrapping import WRAP, WRAP_FIELDS


class GridBinding(RecordBinding):
    reads_only = (
        *(("tile_grid", name) for name in (*TEXTS, "costs")),
        *((WRAP, name) for name in WRAP_FIELDS),
        *read_only_cells(),
    )

    def source(self) -> GridSource:
        grid: TileGrid = self.system.world.services.own("grid")
        return grid.source

    def fetch(self) -> int:
        source = self.source().refresh()
        return self.memory.hold(self.store, (source.editing,), source.detector)

    def after(self) -> None:
        if self.words[0]:
            self.source().save_edits()


class PartBinding(RecordBinding):
    """Passes what a function makes of the grid."""

    def fetch(self, part: Callable[..., tuple[Any, ...]], *more: Any) -> int:
        source = self.system.world.services.own("grid").source.refresh()
        return self.memory.hold(self.store, part(source, self.system, *more))


def routes_part(source: GridSource, system: Any) -> tuple[Any, ...]:
    return (source.routes(),)


def flows_part(source: GridSource, system: Any) -> tuple[Any, ...]:
    return (source.flows(),)


def kept_flow_part(source: GridSource, system: Any, field: Source) -> tuple[Any, ...]:
    return tuple(field.read(system).within(source))[1:]


def found_part(source: GridSource, system: Any, characters: str) -> tuple[Any, ...]:
    return source.find(characters)


def checksum_part(source: GridSource, system: Any) -> tuple[Any, ...]:
    return source.tiles.checksum(), source.terrain.counters.item(terrain.REVISION)


def copy_part(source: GridSource, system: Any, name: str) -> tuple[Any, ...]:
    return source.tiles.copy_of(name), source.terrain.counters.item(terrain.CHANGED)


def is_own_grid(grid: Any, store: Store) -> bool:
    return type(grid) is TileGrid and grid.source.world.store is store


def is_own_flow(field: Any, store: Store) -> bool:
    return type(field) is FlowField and field.store is store
