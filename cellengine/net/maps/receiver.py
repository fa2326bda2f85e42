"""Builds a client's maps, as local entities, from the server's stream."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from cellengine.addons.tilemap import CHUNK
from cellengine.core import limits
from cellengine.core.errors import CellEngineError, from_game_code
from cellengine.core.store.allocator import Ids
from cellengine.net.protocol.framing import ByteReader, MalformedError
from cellengine.net.protocol.map_format import (
    AREA,
    EDIT,
    REMOVE,
    SET,
    FieldGroup,
    Tiles,
    read_edits,
    read_runs,
)
from cellengine.standard.api import World

if TYPE_CHECKING:
    from cellengine.addons.tilemap.chunks import Numbering

_LONGEST_ITEM = 2**26
_STOPPING = "tile_grid", "tile_collision", "collider"
"""The cells by which a map stops bodies. A neighbour's maps lack them."""
_EMPTY: Tiles = np.zeros(AREA, np.uint32)


@dataclass
class _ReceivedLayer:
    chunks: Ids
    numbering: "Numbering"
    tiles: dict[int, Tiles] = field(default_factory=dict)


class MapReceiver:
    """Applies a map stream to a client's world. Chunks that have not arrived yet are empty."""

    def __init__(self, world: World, groups: list[FieldGroup]) -> None:
        self._world, self._groups = world, groups
        self._pieces: dict[int, int] = {}
        self._layers: dict[int, _ReceivedLayer] = {}
        self._unread = bytearray()
        self._anchor = 0
        """The parent of all the maps once they belong to a neighbouring instance, and 0 until then."""

    def place(self, offset: tuple[float, float]) -> None:
        """Make these a neighbour's maps: shifted, unnamed and without a grid, so `world.tiles` skips them."""
        world = self._world
        if not self._anchor:
            self._anchor = world.spawn(transform={}, persistent={})
            pieces = np.array(list(self._pieces.values()), np.int64)
            pieces = pieces[world.has(pieces, "node")]
            for cell in _STOPPING:
                world.remove(pieces, cell)
            world.scatter(pieces, "node", "name", "")
            world.set_parent(pieces[world.gather(pieces, "node", "parent") == 0], self._anchor)
        world.add(self._anchor, "transform", x=offset[0], y=offset[1])

    def entities(self) -> list[int]:
        return [self._anchor, *self._pieces.values()]

    def clear(self) -> None:
        self.reset()
        self._world.despawn(self._anchor)

    def reset(self) -> None:
        self._world.despawn(list(self._pieces.values()))
        self._pieces, self._layers, self._unread = {}, {}, bytearray()

    def take(self, part: bytes) -> None:
        """Add bytes from the stream, and apply each item that is now complete. Raises MalformedError."""
        self._unread += part
        while any(byte < 128 for byte in self._unread[:8]) or len(self._unread) >= 8:
            head = ByteReader(bytes(self._unread[:9]))
            end = head.index(_LONGEST_ITEM, "map item of size") + head.at
            if end > len(self._unread):
                return
            item = ByteReader(bytes(self._unread[head.at : end]))
            del self._unread[:end]
            try:
                self._apply(item)
            except CellEngineError as failure:
                if from_game_code(failure):
                    raise
                raise MalformedError(f"its map does not fit this copy of the game: {failure}") from None

    def _apply(self, reader: ByteReader) -> None:
        kind, piece = reader.index(4, "kind of map item"), reader.varint()
        if kind in (SET, REMOVE):
            group = self._groups[reader.index(len(self._groups), "group")]
            values = group.layout.read(reader, self._resolve, finite=False) if kind == SET else None
            reader.end()
            if values is None:
                self._remove(piece, group.cell)
            else:
                self._set(piece, group.cell, values)
            return
        from cellengine.addons.tilemap.chunks import write_chunk

        if (layer := self._layers.get(piece)) is None:
            raise MalformedError("tiles came for no layer")
        index = reader.index(len(layer.chunks), "chunk")
        tiles = read_edits(reader, layer.tiles.get(index, _EMPTY)) if kind == EDIT else read_runs(reader)
        layer.numbering.read_chunk(text := write_chunk(tiles))
        layer.tiles[index] = tiles
        self._world.scatter(layer.chunks[index : index + 1], "tile_chunk", "tiles", text)
        self._world.services.own("tile_layers").note(self._pieces[piece], [index])

    def _resolve(self, _: object, piece: int) -> int:
        entity = self._pieces.get(piece, 0)
        return entity if self._world.alive(entity) else 0

    def _set(self, piece: int, cell: str, values: Mapping[str, Any]) -> None:
        world = self._world
        if self._anchor and cell in _STOPPING:
            return
        if self._anchor and cell == "node":
            values = {"name": "", "parent": values["parent"] or self._anchor}
        if piece not in self._pieces:
            if cell != "node":
                raise MalformedError("a cell came for no piece of a map")
            self._pieces[piece] = world.spawn(persistent={})
        if cell == "tile_layer":
            self._start_layer(piece, values)
        elif world.alive(entity := self._pieces[piece]):
            world.add(entity, cell, **values)

    def _start_layer(self, piece: int, values: Mapping[str, Any]) -> None:
        from cellengine.addons.tilemap.chunks import Numbering, count_chunks
        from cellengine.addons.tilemap.tiled.pictures import find_map

        world, entity = self._world, self._pieces[piece]
        count = count_chunks(values["width"]) * count_chunks(values["height"])
        if count * CHUNK**2 > 4 * limits.MAP_TILES:
            raise MalformedError("a layer is too large")
        palette = find_map(world.game.assets, values["file"]).map.palette
        numbering = Numbering(values["tilesets"], palette, values["file"])
        self._remove(piece, "tile_layer")
        chunks = np.zeros(count, np.int64)
        if world.alive(entity):
            chunks = world.spawn_many(
                None, count, node={"parent": entity}, tile_chunk={"index": np.arange(count)}
            )
            world.add(entity, "tile_layer", **values)
        self._layers[piece] = _ReceivedLayer(chunks, numbering)

    def _remove(self, piece: int, cell: str) -> None:
        if cell in ("node", "tile_layer") and (layer := self._layers.pop(piece, None)):
            self._world.despawn(layer.chunks)
        if cell == "node":
            self._world.despawn(self._pieces.pop(piece, 0))
        else:
            self._world.remove(self._pieces.get(piece, 0), cell)
