"""Finds a world's tile layers, and keeps what has been derived from each."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from cellengine.addons.tilemap.grid import Grid
from cellengine.addons.tilemap.layer import TileLayer
from cellengine.addons.tilemap.saved import check_pictures
from cellengine.addons.tilemap.tiled.palette import Palette
from cellengine.addons.tilemap.tiled.pictures import find_map
from cellengine.addons.tilemap.watch import NAMING, ChangeDetector
from cellengine.core.errors import CellEngineError, error, show, suggest
from cellengine.core.parsing.names import normal
from cellengine.core.store.by_id import as_entity
from cellengine.core.world.world import BaseWorld
from cellengine.draw.plugin import assets_of

if TYPE_CHECKING:
    from cellengine.addons.tilemap.colliders.tiles import TileColliders


class MapInUse(NamedTuple):
    """`first` is where its tile numbers start in a table that has those of all the game's maps."""

    palette: Palette
    folder: Path
    first: int


class Layers:
    """The `tile_layers` service, which has one `TileLayer` for each layer that has been asked for."""

    def __init__(self, world: BaseWorld) -> None:
        self._world, self._store = world, world.store
        self._known: dict[int, TileLayer] = {}
        self._naming: ChangeDetector | None = None
        self._maps: dict[str, MapInUse] | None = None
        self._found: dict[tuple[str, Any], int] = {}
        self._colliders: TileColliders | None = None

    def find(self, layer: Any, under: int | None = None) -> TileLayer:
        """See `World.tiles`."""
        if (next_scene := self._world.next_scene).latest:
            known = under if isinstance(layer, str) else layer
            known = next_scene.find(str(layer)) if known is None else known
            if known is not None and (home := next_scene.home(known)) is not self._world:
                return layers_of(home).find(layer, under)
        entity = self.named(layer, under) if isinstance(layer, str) else as_entity(layer)
        found = self.layer_of(entity)
        found.grid.refresh()
        return found

    def grid(self, entity: int) -> Grid:
        return self.find(entity, None).grid

    def check(self) -> None:
        """Raises CellEngineError if the world holds tiles or pictures that their map no longer has."""
        for entity in self.entities():
            self.grid(entity)
        check_pictures(self._store, assets_of(self._world.game))

    def entities(self) -> list[int]:
        """The ids of all tile layers."""
        ids: list[int] = self._store.allocator.ids[self._store.table("tile_layer").slots()].tolist()
        return ids

    def holders(self) -> list[int]:
        """The ids of all tile layers and their ancestors."""
        ids = self._store.allocator.cells
        return list(dict.fromkeys(ids[slot] for _, slot in self.naming().values))

    def maps(self) -> dict[str, MapInUse]:
        """The maps of the tile layers in the game's prefabs, by their names."""
        if self._maps is None:
            game, maps, first = self._world.game, {}, 0
            nodes = (
                node for prefab in game.prefabs.values() for node in prefab.nodes if "tile_layer" in node
            )
            for file in dict.fromkeys(node["tile_layer"].get("file", "") for node in nodes):
                with suppress(CellEngineError):
                    tiled = find_map(assets := assets_of(game), file).map
                    maps[file] = MapInUse(tiled.palette, assets.root_of(tiled.file), first)
                    first += tiled.palette.end
            self._maps = maps
        return self._maps

    def layer_of(self, entity: int) -> TileLayer:
        """An entity's `TileLayer`, unchecked: if the entity is no tile layer, it raises when it is used."""
        if entity not in self._known:
            world = self._world
            self._known = {old: each for old, each in self._known.items() if world.has(old, "tile_layer")}
            self._known[entity] = TileLayer(
                world, Grid(self._store, assets_of(world.game), entity, self.note)
            )
        return self._known[entity]

    def keep_colliders(self) -> None:
        """From now on, give tiles the colliders of their shapes."""
        from cellengine.addons.tilemap.colliders.tiles import TileColliders

        self._colliders = TileColliders(self._world, self.grid)
        self._world.hooks.add(self._colliders)

    def note(self, layer: int, chunks: list[int]) -> None:
        """Have a layer's colliders follow the new tiles of some of its chunks."""
        if self._colliders is not None:
            self._colliders.note(layer, chunks)

    def move_to(self, world: BaseWorld) -> None:
        """Point the layers that systems have kept at `world`, which now has their entities."""
        for entity, layer in self._known.items():
            layer.world, layer.grid = world, layers_of(world).layer_of(entity).grid

    def naming(self) -> ChangeDetector:
        """What tells when a name may have come to mean another layer."""
        if self._naming is None or self._naming.changed():
            self._naming, self._found = ChangeDetector(self._store, self.entities(), NAMING, "tile_layer"), {}
        return self._naming

    def named(self, name: str, under: int | None) -> int:
        """The one layer of this name. Raises CellEngineError."""
        self.naming()
        if under is not None and type(under) is not int:
            return self._search(normal(name), under)
        if (name, under) not in self._found:
            self._found[name, under] = self._search(normal(name), under)
        return self._found[name, under]

    def _search(self, name: str, under: int | None) -> int:
        paths = {
            entity: path for entity in self.entities() if (path := self._path(entity, under)) is not None
        }
        found = [entity for entity, path in paths.items() if path.endswith(f"/{name}")]
        if len(found) > 1:
            fix = f"Give its group too, as in {show(paths[found[0]][1:])}, or the map's root as under=."
            raise error(f"{len(found)} tile layers are called {show(name)}", fix)
        if not found:
            names = dict.fromkeys(path.rpartition("/")[2] for path in paths.values())
            raise error(f"there is no tile layer called {show(name)}", suggest(name, names, "tile layers"))
        return found[0]

    def _path(self, entity: int, under: int | None) -> str | None:
        """The names from `under`, or from the top, down to `entity`. None if it is not below `under`."""
        store, path = self._store, ""
        nodes = store.hierarchy.nodes
        while entity != under and nodes.has_one(slot := store.allocator.slot(entity)):
            path = f"/{nodes.columns['name'].read(slot)}{path}"
            entity = store.hierarchy.parents.read(slot)
        return path if under is None or entity == under else None


def layers_of(world: BaseWorld) -> Layers:
    layers: Layers = world.services.own("tile_layers")
    return layers
