"""Gives a compiled system tile layers, and tables of their tiles' properties."""

import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from cellengine.addons.tilemap.grid import HEADER
from cellengine.addons.tilemap.layer import TileLayer, tile_named
from cellengine.addons.tilemap.layers import Layers, MapInUse, layers_of
from cellengine.compiler.systems.bindings import Binding
from cellengine.compiler.systems.record_bindings import RecordBinding, RecordMemory
from cellengine.compiler.systems.sources import Source
from cellengine.core.errors import CellEngineError
from cellengine.core.schema.json_value import is_text
from cellengine.core.store.buffers import address
from cellengine.core.store.store import Store

TAG_ABSENT, TAG_BOOL, TAG_INT, TAG_FLOAT, TAG_TEXT, TAG_OTHER = range(6)


def read_only_cells() -> list[tuple[str, str]]:
    """The fields that a layer's tiles are derived from."""
    return [("tile_chunk", "tiles"), *(("tile_layer", name) for name in HEADER)]


class LayersBinding(RecordBinding):
    """Passes some layers: their number, and then for each an id to choose it by and its record's address."""

    reads_only = tuple(read_only_cells())
    _layers: tuple[TileLayer, ...] = ()

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._memories: list[RecordMemory] = []
        self._table: list[int] = []

    def fetch(self, choose: Callable[..., Iterator[tuple[int, TileLayer]]], *more: Any) -> int:
        layers, table, self._layers = layers_of(self.system.world), list[int](), ()
        for number, (key, layer) in enumerate(choose(layers, self.system, *more)):
            if number == len(self._memories):
                self._memories.append(RecordMemory(self.layout))
            with suppress(CellEngineError):
                detector, placement = layer.placement()
                known = layers.maps().get(layer.grid.file)
                record = layer.grid.arrays, placement, known.first if known else -1, layer.entity
                table += key, self._memories[number].hold(self.store, record, detector)
                self._layers += (layer,)
        if table != self._table or not table:
            self._table, self._array = table, np.array(table, np.int64)
        return self.memory.hold(
            self.store, (self._array,), *([layers.naming()] if choose is named_layers else [])
        )

    def after(self) -> None:
        for layer in self._layers:
            layer.grid.save_tiles()


def kept_layer(layers: Layers, system: Any, source: Source) -> Iterator[tuple[int, TileLayer]]:
    yield 0, source.read(system)


def all_layers(layers: Layers, system: Any) -> Iterator[tuple[int, TileLayer]]:
    return ((entity, layers.layer_of(entity)) for entity in layers.entities())


def named_layers(layers: Layers, system: Any, name: str, below: bool) -> Iterator[tuple[int, TileLayer]]:
    """The layer of a name, or that below each entity which has just one."""
    for under in layers.holders() if below else [None]:
        with suppress(CellEngineError):
            yield under or 0, layers.layer_of(layers.named(name, under))


def tile_classes(map: MapInUse) -> dict[int, Any]:
    return {number: tile.kind for number, tile in map.palette.described.items()}


def tile_properties(map: MapInUse, name: str) -> dict[int, Any]:
    described = map.palette.described.items()
    return {
        number: tile.properties[name].plain(map.folder)
        for number, tile in described
        if name in tile.properties
    }


def number_named(map: MapInUse, name: str) -> dict[int, Any]:
    with suppress(CellEngineError):
        return {0: tile_named(map.palette, "", name)}
    return {}


def _tag(value: Any) -> int:
    if (type(value) is int and value.bit_length() >= 64) or (type(value) is str and not is_text(value)):
        return TAG_OTHER
    return {bool: TAG_BOOL, int: TAG_INT, float: TAG_FLOAT, str: TAG_TEXT}.get(type(value), TAG_OTHER)


class TableBinding(Binding):
    """A tag and a word for each tile number of each of the game's maps, which `entries` gives."""

    def __init__(
        self, store: Store, system: Any, words: Any, entries: Callable[..., Any], *more: Any
    ) -> None:
        super().__init__(store, system, words)
        self._entries = partial(_entries, system.world, entries, *more)
        self._strings: Any = None

    def before(self) -> bool:
        if self._strings is not (strings := self.store.strings):
            size = sum(each.palette.end for each in layers_of(self.system.world).maps().values())
            self._tags, self._values, self._strings = (
                np.zeros(size, np.uint8),
                np.zeros(size, np.int64),
                strings,
            )
            for at, value in self._entries():
                tag = self._tags[at] = _tag(value)
                if tag == TAG_FLOAT:
                    self._values[at] = struct.unpack("q", struct.pack("d", value))[0]
                elif tag != TAG_OTHER:
                    self._values[at] = strings.code(value) if tag == TAG_TEXT else value
            self.words[0], self.words[1] = address(self._tags), address(self._values)
        return True


def _entries(world: Any, entries: Callable[..., dict[int, Any]], *more: Any) -> Iterator[tuple[int, Any]]:
    for each in layers_of(world).maps().values():
        yield from ((each.first + number, value) for number, value in entries(each, *more).items())


def tags_in(table: tuple[Any, ...], world: Any) -> tuple[int, ...]:
    """The tags that a `TableBinding` with these arguments would have."""
    return tuple(sorted({_tag(each) for _, each in _entries(world, *table)}))


def is_own_layer(layer: Any, store: Store) -> bool:
    return type(layer) is TileLayer and layer.grid.store is store
