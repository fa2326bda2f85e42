"""Streams a server's maps: their structure to every client, and tile chunks to those whose view is near."""

from collections import deque

import numpy as np
from numpy.typing import NDArray

from cellengine.addons.tilemap import CHUNK
from cellengine.net.maps.frames import MapFrames
from cellengine.net.protocol.framing import sized, varint
from cellengine.net.protocol.map_format import AREA, EDIT, TILES, FieldGroup, Tiles, write_edits, write_runs
from cellengine.standard.api import World

_MARGIN = 8
"""How many tiles beyond a view are sent, so that a chunk arrives before it is visible."""
_FAR = 1e12
_CORNERS = np.array([[-1, -1, 1, 1], [-1, 1, -1, 1]])
_LONGEST_QUEUE = 100_000


class _SentLayer:
    """A copy of a layer's chunks. A chunk's version counts its changes, from 0 for an empty one."""

    def __init__(self, world: World, entity: int, piece: int, frame: bytes) -> None:
        self.source, self.piece, self.frame = world.tiles(entity), piece, frame
        self.revision = -1
        down, across = (side // CHUNK for side in self.source.grid.padded.shape)
        self.versions = np.zeros((down, across), np.uint32)
        self._chunks: Tiles = np.zeros((down * across, AREA), np.uint32)
        self._whole: dict[int, bytes] = {}
        self._edits: dict[int, bytes] = {}

    def refresh(self) -> None:
        grid, (down, across) = self.source.current_grid(), self.versions.shape
        if grid.revision != self.revision:
            first, suspects = self.revision < 0, grid.changed_since(self.revision)
            self.revision, blocks = (
                grid.revision,
                grid.padded.reshape(down, CHUNK, across, CHUNK).swapaxes(1, 2),
            )
            indexes = np.arange(down * across) if suspects is None else np.array(sorted(suspects), np.int64)
            chunks = blocks[indexes // across, indexes % across].reshape(-1, AREA)
            differing = (chunks != self._chunks[indexes]).any(axis=1)
            changed, chunks = indexes[differing], chunks[differing]
            self.versions.flat[changed] += 1
            for index, chunk in () if first else zip(changed.tolist(), chunks, strict=True):
                self._whole.pop(index, None)
                self._edits[index] = self._item(EDIT, index, write_edits(self._chunks[index], chunk))
            self._chunks[changed] = chunks

    def item(self, index: int, held: int) -> bytes:
        """The shortest item that updates a chunk for a client that has version `held`."""
        if index not in self._whole:
            self._whole[index] = self._item(TILES, index, write_runs(self._chunks[index]))
        whole = self._whole[index]
        return (
            min(whole, self._edits.get(index, whole), key=len)
            if held + 1 == self.versions.flat[index]
            else whole
        )

    def _item(self, kind: int, index: int, content: bytes) -> bytes:
        return sized(varint(kind) + varint(self.piece) + varint(index) + content)

    def reach(self, views: NDArray[np.float64]) -> list[list[int]]:
        """For each view, the chunks that it needs: the start and stop row, then the start and stop column."""
        (down, across), (left, top, _, _) = self.versions.shape, self.source.bounds
        halves = np.minimum(views[:, 2:], _FAR)
        x, y = (
            np.nan_to_num(views[:, axis, None]) + halves[:, axis, None] * _CORNERS[axis] for axis in (0, 1)
        )
        columns, rows = self.source.to_tile(x, y)
        edges = []
        for places, count in ((rows - top, down), (columns - left, across)):
            low, high = (places.min(axis=1) - _MARGIN) // CHUNK, (places.max(axis=1) + _MARGIN) // CHUNK + 1
            edges += [low.clip(0, count), high.clip(0, count)]
        reach = np.stack(edges, axis=1)
        world, entity = self.source.world, self.source.entity
        if world.has(entity, "map_layer"):
            look = world.get(entity, "map_layer")
            # Which part of a layer with parallax shows depends on the client's camera.
            if (look.parallax_x, look.parallax_y) != (1, 1):
                reach[:] = 0, down, 0, across
        reach[np.isnan(views[:, 0])] = 0
        listed: list[list[int]] = reach.tolist()
        return listed


class _Stream:
    """One client's map stream. Items may be split across packets, so no packet exceeds its budget."""

    def __init__(self, frames: list[bytes]) -> None:
        self.frames = deque(frames)
        self.unsent = bytearray()
        self.held: dict[_SentLayer, NDArray[np.uint32]] = {}
        self.settled: dict[_SentLayer, tuple[int, list[int]]] = {}
        """For each layer, the revision and chunk range at which nothing was left to send."""


class MapSender:
    def __init__(self, world: World, groups: list[FieldGroup]) -> None:
        self._world, self._frames = world, MapFrames(world, groups)
        self._layer_group = next(at for at, group in enumerate(groups) if group.cell == "tile_layer")
        self._layers: dict[int, _SentLayer] = {}
        self._streams: dict[int, _Stream] = {}

    def forget(self, client: int) -> None:
        """Drop a client's stream, because it has left or is being reset."""
        self._streams.pop(client, None)

    def refresh(self) -> bool:
        """Find what has changed. Returns False if there is no map and nothing is left to send."""
        if changes := self._frames.refresh():
            for stream in self._streams.values():
                stream.frames.extend(item for _, item in changes)
            self._find_layers()
        for layer in self._layers.values():
            layer.refresh()
        return bool(self._frames.items) or any(each.frames or each.unsent for each in self._streams.values())

    def busy(self, client: int) -> bool:
        """Whether more of the map is known to be waiting for this client."""
        stream = self._streams.get(client)
        return stream is None or bool(stream.frames or stream.unsent)

    def overrun(self, client: int) -> bool:
        """Whether the map's structure is changing faster than this client's budget can carry."""
        stream = self._streams.get(client)
        return stream is not None and len(stream.frames) > len(self._frames.items) + _LONGEST_QUEUE

    def _find_layers(self) -> None:
        layers, frames = {}, self._frames
        for entity in self._world.services.own("tile_layers").entities():
            if (piece := frames.pieces.get(entity)) is None:
                continue
            frame, known = frames.items[self._layer_group, piece], self._layers.get(piece)
            # A client clears a layer whenever the layer's own cell is sent again.
            layers[piece] = (
                known if known and known.frame == frame else _SentLayer(self._world, entity, piece, frame)
            )
        for gone in set(self._layers.values()) - set(layers.values()):
            for stream in self._streams.values():
                stream.held.pop(gone, None)
                stream.settled.pop(gone, None)
        self._layers = layers

    def send(self, clients: list[int], views: NDArray[np.float64], room: dict[int, int]) -> dict[int, bytes]:
        """The next bytes of each client's stream, up to its `room`. `views` has a row for each client."""
        reaches = [(layer, layer.reach(views)) for layer in self._layers.values()]
        parts = {}
        for row, client in enumerate(clients):
            if not (most := room.get(client)):
                continue
            if (stream := self._streams.get(client)) is None:
                stream = self._streams[client] = _Stream(self._frames.in_order())
            while stream.frames and len(stream.unsent) < most:
                stream.unsent += stream.frames.popleft()
            stale = [
                (layer, reach[row])
                for layer, reach in reaches
                if stream.settled.get(layer) != (layer.revision, reach[row])
            ]
            if stale and len(stream.unsent) < most:
                self._add_chunks(stream, stale, most)
            if stream.unsent:
                parts[client] = bytes(stream.unsent[:most])
                del stream.unsent[:most]
        return parts

    def _add_chunks(self, stream: _Stream, stale: list[tuple[_SentLayer, list[int]]], most: int) -> None:
        """Queue the chunks that a client lacks, those nearest the middle of its view first."""
        wanted = []
        for layer, reach in stale:
            top, bottom, left, right = reach
            if layer not in stream.held:
                stream.held[layer] = np.zeros_like(layer.versions)
            window = slice(top, bottom), slice(left, right)
            rows, columns = np.nonzero(layer.versions[window] != stream.held[layer][window])
            if not len(rows):
                stream.settled[layer] = layer.revision, reach
                continue
            far = np.hypot(rows - (bottom - top - 1) / 2, columns - (right - left - 1) / 2)
            nearest = far.argsort(kind="stable")[: most // 4 + 1]
            indices = (rows[nearest] + top) * layer.versions.shape[1] + columns[nearest] + left
            wanted += [
                (each, layer.piece, index)
                for each, index in zip(far[nearest].tolist(), indices.tolist(), strict=True)
            ]
        for _, piece, index in sorted(wanted):
            if len(stream.unsent) >= most:
                break
            layer = self._layers[piece]
            held = stream.held[layer]
            stream.unsent += layer.item(index, int(held.flat[index]))
            held.flat[index] = layer.versions.flat[index]
