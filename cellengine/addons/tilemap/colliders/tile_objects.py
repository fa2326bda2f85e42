"""Makes a tile object's colliders again when its tile, size or flips have changed."""

import functools
from typing import Any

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
from cellengine.core.store.write_reader import WriteReader
from cellengine.core.world.world import BaseWorld
from cellengine.draw.plugin import assets_of

_Colliders = list[dict[str, dict[str, Any]]]
_COMPARED = (*SHAPED_BY, "shapes_from", "shape_settings")


class TileObjectColliders(Hooks):
    """Looks before and after a tick's systems. What it does depends only on the world's state."""

    def __init__(self, world: BaseWorld) -> None:
        self._world, self._table = world, world.store.table("tile_object")
        self._reader, self._is_resumed = WriteReader(self._table, _COMPARED), True
        self._seen: tuple[Any, Slots, list[Any]] | None = None
        self._colliders = functools.lru_cache(1024)(self._work_out)

    def resume(self) -> None:
        self._is_resumed, self._seen = True, None

    def before_systems(self) -> None:
        self.after_systems()

    def after_systems(self) -> None:
        written, store = self._reader.look(), self._world.store
        if written is not None and not (len(written) or self._is_resumed):
            return
        self._is_resumed = False
        for slot in self._suspects().tolist():
            cell = self._world.get(entity := store.allocator.cells[slot], "tile_object")
            if (now := source_of({name: getattr(cell, name) for name in SHAPED_BY})) != cell.shapes_from:
                self._remake(entity, cell.shape_settings, cell.shapes_from, now)
                cell.shapes_from = now

    def _suspects(self) -> Slots:
        """The slots whose fields are not as they were at the last look."""
        table, strings = self._table, self._world.store.strings
        if not len(slots := table.slots()):
            return slots
        slots = slots[table.columns["shape_settings"].readable[slots] != strings.code("")]
        values = [table.columns[name].readable[slots] for name in _COMPARED]
        seen, self._seen = self._seen, (strings, slots, values)
        if not seen or seen[0] is not strings or not len(seen[1]):
            return slots
        rows = seen[1].searchsorted(slots).clip(max=len(seen[1]) - 1)
        differs = [new != old[rows] for new, old in zip(values, seen[2], strict=True)]
        suspects: Slots = slots[np.any(differs, axis=0) | (seen[1][rows] != slots)]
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
