"""The colliders of a layer's tiles. They are entities below its chunks, and follow its tiles."""

import functools
import hashlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from cellengine.addons.tilemap import CHUNK
from cellengine.addons.tilemap.colliders.pieces import Form, fine, forms_of, rectangle, to_ground
from cellengine.addons.tilemap.colliders.settings import FIXED, combined, tile_shapes
from cellengine.addons.tilemap.grid import Grid
from cellengine.addons.tilemap.overrides import Overrides
from cellengine.addons.tilemap.space import from_pixels, middles
from cellengine.core.errors import error, show
from cellengine.core.hooks import Hooks
from cellengine.core.parsing.report import Report
from cellengine.core.schema.cell_files import CellFiles
from cellengine.core.world.world import BaseWorld
from cellengine.draw.plugin import view_of

_Box = tuple[int, float, float, float, float]
"""The number of a group of cells, a range along one axis, and a range along the other."""
_KEPT_CHUNKS = 1024


class _Wanted(NamedTuple):
    """A collider, placed from its chunk's first tile. `group` is the number of its other cells."""

    group: int
    form: Form


def _checksum(*parts: Any) -> int:
    return int.from_bytes(hashlib.blake2b(repr(parts).encode(), digest_size=6).digest())


class _LayerShapes:
    """The colliders that one map's tiles come to, with one layer's settings."""

    def __init__(self, world: BaseWorld, grid: Grid, settings: str) -> None:
        self._map, self._folder, self._view = grid.map, grid.folder, view_of(world.game)
        self._overrides = Overrides(CellFiles(world.game.cells, {}), grid.folder, Report("", []))
        try:
            given = orjson.loads(settings or "{}")
            self._whole, self._base = bool(given.pop("whole", False)), combined(FIXED, given)
        except (ValueError, TypeError, AttributeError):
            fix = "Set them with properties in Tiled. If this is a save, it is damaged."
            raise error(f"{show(settings)} are not settings", fix, field="tile_collision.settings") from None
        self.groups: list[dict[str, dict[str, Any]]] = []
        self._numbers: dict[int, int] = {}
        self._sums: list[int] = []
        self._tiles: dict[int, tuple[list[_Box], list[_Wanted]]] = {}
        self._chunks: dict[bytes, dict[int, _Wanted]] = {}
        self._boxes: dict[tuple[float, float], Form] = {}
        rows, columns = np.divmod(np.arange(CHUNK**2), CHUNK)
        places = from_pixels(self._view, middles(grid.map, columns + grid.left % 2, rows + grid.top % 2))
        self._places = (places - places[:, :1]).T.tolist()
        described = [self._tile(number) for number in grid.map.palette.described]
        self.checksum = _checksum(settings, described, self._sums, grid.map.layout, self._view.axes) or 1

    def _tile(self, tile: int) -> tuple[list[_Box], list[_Wanted]]:
        """A tile's upright rectangles and level lines, which can be merged, and its other colliders."""
        if tile not in self._tiles:
            boxes, others, ground = list[_Box](), list[_Wanted](), to_ground(self._view)
            for shape in tile_shapes(self._map, self._overrides, tile, None, whole=self._whole):
                group = self._group(combined(self._base, shape.settings, shape.marker(self._folder)))
                for piece in (each.mapped(ground) for each in shape.pieces):
                    points = {(fine(x), fine(y)) for x, y in piece.points}
                    xs, ys = (sorted(set(axis)) for axis in zip(*points, strict=True))
                    if not piece.length and len(xs) == 2 and len(ys) <= 2 and len(points) == 2 * len(ys):
                        boxes.append((group, ys[0], ys[-1], *xs))  # type: ignore[arg-type]
                    else:
                        others += [_Wanted(group, form) for form in forms_of(piece)]
            self._tiles[tile] = boxes, others
        return self._tiles[tile]

    def _group(self, cells: dict[str, dict[str, Any]]) -> int:
        if (checksum := _checksum(cells)) not in self._numbers:
            self._numbers[checksum] = len(self.groups)
            self.groups.append(cells)
            self._sums.append(checksum)
        return self._numbers[checksum]

    def of_chunk(self, tiles: NDArray[np.uint32]) -> dict[int, _Wanted]:
        """A chunk's colliders, by their checksums."""
        if (key := tiles.tobytes()) not in self._chunks:
            if len(self._chunks) >= _KEPT_CHUNKS:
                self._chunks.clear()
            boxes, wanted = list[_Box](), list[_Wanted]()
            for tile, (x, y) in zip(tiles.ravel().tolist(), self._places, strict=True):
                if tile:
                    own, others = self._tile(tile)
                    for group, top, bottom, left, right in own:
                        boxes.append((group, top + y, bottom + y, left + x, right + x))
                    for group, form in others:
                        wanted.append(_Wanted(group, Form(form.x + x, form.y + y, *form[2:])))
            wanted += self._merged(boxes)
            self._chunks[key] = {_checksum(self._sums[each.group], *each.form): each for each in wanted}
        return self._chunks[key]

    def _merged(self, boxes: list[_Box]) -> Iterator[_Wanted]:
        """Rectangles joined along rows, and then down. Every top of a one-way one counts, as does a line."""
        rows, upright, apart = _joined(boxes), list[_Box](), list[_Box]()
        for group, top, bottom, left, right in rows:
            alone = top == bottom or self.groups[group]["collider"].get("one_way")
            (apart if alone else upright).append((group, left, right, top, bottom))
        for group, left, right, top, bottom in apart + _joined(upright):
            if (size := (right - left, bottom - top)) not in self._boxes:
                (self._boxes[size],) = forms_of(rectangle(0, 0, *size))
            form = self._boxes[size]
            yield _Wanted(group, Form(form.x + left, form.y + top, *form[2:]))


def _joined(boxes: list[_Box]) -> list[_Box]:
    """Join those whose first ranges are equal and whose second ones touch."""
    joined: list[_Box] = []
    last: Any = None
    for box in sorted(boxes):
        if last and box[3] <= last[4] and box[:3] == last[:3]:
            last = joined[-1] = (*box[:3], last[3], max(last[4], box[4]))
        else:
            joined.append(last := box)
    return joined


class TileColliders(Hooks):
    """Keeps the colliders of each layer that has `tile_collision`. Only a game with such tiles has it.

    They change when a layer is spawned, when the system that has set tiles ends, and in the first tick after
    the tilesets' shapes have changed. Each of those shows in the world's state, so replays agree.
    """

    watched_cell = "tile_collision"

    def __init__(self, world: BaseWorld, grid_of: Callable[[int], Grid]) -> None:
        self._world, self._grid_of, self._table = world, grid_of, world.store.table("tile_collision")
        self._shapes: dict[tuple[str, str, int, int], _LayerShapes] = {}
        self._stale: dict[int, set[int]] = {}
        self._checked: Any = None
        self._encoded = functools.lru_cache(4096)(world.store.table("collider").columns["points"].encode)

    def after_spawn(self, entities: NDArray[np.int64]) -> None:
        for layer in entities.tolist():
            self._later(self._build, layer, None)

    def after_add(self, entities: NDArray[np.int64], cell: str) -> None:
        self.after_spawn(entities)

    def before_remove(self, entities: NDArray[np.int64], cell: str) -> None:
        for layer in entities.tolist():
            for chunk in self._world.children(layer).tolist():
                self._world.despawn(self._colliders(chunk))

    def resume(self) -> None:
        self._stale, self._checked = {}, None

    def before_systems(self) -> None:
        table, store = self._table, self._world.store
        if not len(slots := table.slots()):
            return
        settings, built = (table.columns[name].readable[slots].tobytes() for name in ("settings", "checksum"))
        if self._checked != (seen := (store.strings, table.version, settings, built)):
            self._checked = seen
            for layer in store.allocator.ids[slots].tolist():
                if self._world.has(layer, "tile_layer"):
                    shapes = self._shapes_of(self._grid_of(layer))
                    if self._world.get(layer, "tile_collision").checksum != shapes.checksum:
                        self._later(self._build, layer, None)

    def note(self, layer: int, chunks: Iterable[int]) -> None:
        """These chunks have got other tiles."""
        if self._world.has(layer, "tile_collision"):
            self._stale.setdefault(layer, set()).update(chunks)
            self._later(self._build_stale)

    def _later(self, *call: Any) -> None:
        """Call after all the changes that are waiting, among which a compiled system keeps no order."""
        submit = self._world.structure.submit
        submit(submit, *call)

    def _build_stale(self) -> None:
        stale, self._stale = self._stale, {}
        for layer in sorted(stale):
            self._build(layer, sorted(stale[layer]))

    def _shapes_of(self, grid: Grid) -> _LayerShapes:
        settings = self._world.get(grid.entity, "tile_collision").settings
        if (key := (grid.file, settings, grid.left % 2, grid.top % 2)) not in self._shapes:
            self._shapes[key] = _LayerShapes(self._world, grid, settings)
        return self._shapes[key]

    def _colliders(self, chunk: int) -> NDArray[np.int64]:
        children = np.asarray(self._world.children(chunk))
        return children[self._world.has(children, "tile_collider")] if len(children) else children

    def _build(self, layer: int, indexes: list[int] | None) -> None:
        """Give these chunks, or all, the colliders of their tiles. Those that are right already stay."""
        world = self._world
        if not (world.has(layer, "tile_collision") and world.has(layer, "tile_layer")):
            return
        shapes = self._shapes_of(grid := self._grid_of(layer))
        if indexes is None:
            indexes = list(range(grid.padded.size // CHUNK**2))
            world.get(layer, "tile_collision").checksum = shapes.checksum
        rows, columns = np.divmod(np.array(indexes, np.int64), max(grid.padded.shape[1] // CHUNK, 1))
        pixels = middles(grid.map, columns * CHUNK + grid.left, rows * CHUNK + grid.top)
        gone, new = list[int](), dict[int, list[tuple[Any, ...]]]()
        for index, x, y in zip(indexes, *from_pixels(view_of(world.game), pixels).tolist(), strict=True):
            chunk = grid.chunk(index)
            wanted = shapes.of_chunk(grid.block(index))
            if len(present := self._colliders(chunk)):
                wanted, sums = dict(wanted), world.gather(present, "tile_collider", "checksum").tolist()
                gone += [
                    e for e, key in zip(present.tolist(), sums, strict=True) if not wanted.pop(key, None)
                ]
            for checksum, (group, form) in wanted.items():
                new.setdefault(group, []).append((chunk, checksum, form.x + x, form.y + y, *form[2:]))
        if gone:
            world.structure.apply_despawn(np.array(gone))
        for group, each in new.items():
            self._spawn(shapes.groups[group], each)

    def _spawn(self, shared: dict[str, dict[str, Any]], rows: list[tuple[Any, ...]]) -> None:
        structure, store = self._world.structure, self._world.store
        chunks, checksums, x, y, points, radius, height, rotation, scale_y = zip(*rows, strict=True)
        own: Any = {
            "node": {"parent": chunks},
            "transform": {"x": x, "y": y, "rotation": rotation, "scale_y": scale_y},
            "collider": {"radius": radius, "height": height},
            "tile_collider": {"checksum": checksums},
        }
        own = {cell: {name: np.array(each) for name, each in fields.items()} for cell, fields in own.items()}
        own["collider"]["shape"] = ["polygon" if each else "capsule" for each in points]
        overrides: Any = structure.overrides(combined(shared, own), len(rows))
        # Few polygons differ, and checking one is slow.
        table = store.table("collider")
        numbers = {each: number for number, each in enumerate(dict.fromkeys(points))}
        records = np.array([self._encoded(each) for each in numbers])
        overrides[table][table.columns["points"]] = records[[numbers[each] for each in points]]
        structure.apply_spawn(structure.plans[None], store.allocator.reserve(len(rows)), overrides)
