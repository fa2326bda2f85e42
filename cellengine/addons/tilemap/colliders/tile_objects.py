"""Makes a tile object's colliders again when its tile, size or flips have changed."""

import functools
from typing import Any, NamedTuple

import numpy as np
import orjson

from cellengine.addons.tilemap.colliders.objects import SHAPED_BY, Recipe, shapes_of_tile, source_of
from cellengine.addons.tilemap.overrides import Overrides
from cellengine.addons.tilemap.pictures import named_tile
from cellengine.addons.tilemap.tiled.palette import FLAGS
from cellengine.core.errors import error, show
from cellengine.core.hooks import Hooks
from cellengine.core.parsing.report import Report
from cellengine.core.schema.cell_files import CellFiles
from cellengine.core.store.buffers import Slots
from cellengine.core.store.strings import Strings
from cellengine.core.store.write_reader import WriteReader
from cellengine.core.world.world import BaseWorld
from cellengine.draw.plugin import assets_of

_Colliders = list[dict[str, dict[str, Any]]]
_COMPARED = (*SHAPED_BY, "shapes_from", "shape_settings")


class _ShapedObjects(NamedTuple):
    """The tile objects that may have colliders, and their stored values for each of _COMPARED."""

    strings: Strings
    slots: Slots
    values: list[Any]


class TileObjectColliders(Hooks):
    """Looks before and after a tick's systems. What it does depends only on the world's state."""

    def __init__(self, world: BaseWorld) -> None:
        self._world, self._table = world, world.store.table("tile_object")
        self._reader, self._is_resumed = WriteReader(self._table, _COMPARED), True
        self._settled: _ShapedObjects | None = None
        self._colliders = functools.lru_cache(1024)(self._work_out)

    def resume(self) -> None:
        self._is_resumed = True

    def before_systems(self) -> None:
        self.after_systems()

    def after_systems(self) -> None:
        written, store = self._reader.look(), self._world.store
        if written is not None and not (len(written) or self._is_resumed):
            return
        state = self._state()
        if len(suspects := self._suspects(state)):
            for entity in store.allocator.ids[suspects].tolist():
                cell = self._world.get(entity, "tile_object")
                if (now := source_of({name: getattr(cell, name) for name in SHAPED_BY})) != cell.shapes_from:
                    self._remake(entity, cell.shape_settings, cell.shapes_from, now)
                    cell.shapes_from = now
            state = self._state()
        self._settled, self._is_resumed = state, False

    def _state(self) -> _ShapedObjects:
        table, strings = self._table, self._world.store.strings
        if not len(slots := table.slots()):
            return _ShapedObjects(strings, slots, [])
        slots = slots[table.columns["shape_settings"].readable[slots] != strings.code("")]
        return _ShapedObjects(strings, slots, [table.columns[name].readable[slots] for name in _COMPARED])

    def _suspects(self, now: _ShapedObjects) -> Slots:
        """The slots whose fields are not as they were when all colliders were last up to date."""
        old = self._settled
        if not (old and old.strings is now.strings and len(old.slots) and len(now.slots)):
            return now.slots
        rows = old.slots.searchsorted(now.slots).clip(max=len(old.slots) - 1)
        differs = [new != before[rows] for new, before in zip(now.values, old.values, strict=True)]
        suspects: Slots = now.slots[np.any(differs, axis=0)]
        return suspects

    def _remake(self, entity: int, settings: str, before: str, now: str) -> None:
        world, (kept, new) = self._world, self._colliders(settings, now)
        if world.has(entity, "tile_collider"):
            old = self._colliders(settings, before)[1]
            for name in sorted({"collider", "tile_collider"}.union(*old).difference(kept)):
                world.remove(entity, name)
        if len(children := np.asarray(world.children(entity))):
            world.despawn(children[world.has(children, "tile_collider")])
        for cells in new:
            if "transform" in cells:
                world.spawn(**cells, node={"parent": entity})
            else:
                for name, fields in cells.items():
                    world.add(entity, name, **fields)

    def _work_out(self, settings: str, source: str) -> tuple[list[str], _Colliders]:
        """The object's own cells, and those of the colliders of a tile. Raises CellEngineError."""
        try:
            recipe, (name, width, height, *flips) = Recipe(*orjson.loads(settings)), orjson.loads(source)
        except (ValueError, TypeError):
            fix = "Leave this field to the engine. If this is a save, it is damaged."
            raise error(
                f"{show(settings)} are not settings", fix, field="tile_object.shape_settings"
            ) from None
        if not name:
            return list(recipe.kept or ()), []
        game = self._world.game
        tiled, _, index, local = named_tile(assets := assets_of(game), name)
        region = tiled.palette.tilesets[index].region(local)
        size = (width or region.width, height or region.height) if region else (width, height)
        tile = (tiled.palette.firsts[index] + local) | sum(
            bit for bit, on in zip(FLAGS, flips, strict=False) if on
        )
        overrides = Overrides(CellFiles(game.cells, {}), assets.root_of(tiled.file), Report("", []))
        shapes = shapes_of_tile(tiled, overrides, tile, size, whole=recipe.whole)
        return list(recipe.kept or ()), recipe.colliders(shapes)
