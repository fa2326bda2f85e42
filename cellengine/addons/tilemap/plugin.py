"""Attaches Tiled maps: as prefabs, as `world.tiles`, and as the `maps` service that draws them."""

from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import PurePosixPath
from typing import Any

from cellengine.core.errors import CellEngineError, Problem
from cellengine.core.hooks import Hooks
from cellengine.core.parsing.names import normal
from cellengine.core.plugin.draft import GameDraft
from cellengine.core.plugin.plugin import Plugin
from cellengine.core.prefab.catalog import Catalog
from cellengine.core.prefab.foreign import ForeignPrefab
from cellengine.core.schema.json_value import is_text
from cellengine.core.services import Factory
from cellengine.core.world.world import BaseWorld
from cellengine.draw.assets import Assets
from cellengine.draw.assets.parts import MAPS
from cellengine.draw.plugin import Drawing, scene_of


class Tilemaps(Plugin):
    requires = ["draw"]

    def find_prefabs(self, draft: GameDraft) -> None:
        self._names = _add_maps(draft.catalog, self.plugins.of(Drawing).assets, draft.report.problems)

    def configure(self, draft: GameDraft) -> None:
        if not self._names:
            return
        from cellengine.addons.tilemap.discover import read_maps

        drawing, faults = self.plugins.of(Drawing), {name: list[Problem]() for name in self._names}
        sources = read_maps(
            self._names, draft.catalog, drawing.assets, drawing.view, faults, draft.report.warnings
        )
        draft.foreign |= {name: ForeignPrefab(sources[name], faults[name]) for name in self._names}

    def services(self) -> Mapping[str, Factory]:
        return {"tile_layers": _new_layers, "maps": _new_maps}

    def attach(self, world: BaseWorld) -> None:
        world.hooks.add(_MapHooks(world))

    def references(self) -> Mapping[str, Callable[[Any, Any], Any]]:
        return {"$tiles": lambda world, entity: world.services.own("tile_layers").layer_of(int(entity))}


class _MapHooks(Hooks):
    def __init__(self, world: BaseWorld) -> None:
        self._services = world.services

    def check_loaded(self) -> None:
        self._services.own("tile_layers").check()

    def end_preview(self, world: BaseWorld) -> None:
        if "tile_layers" in self._services.made:
            self._services.own("tile_layers").move_to(world)


def _new_layers(world: BaseWorld) -> object:
    from cellengine.addons.tilemap.layers import Layers

    return Layers(world, world.store)


def _new_maps(world: BaseWorld) -> object:
    from cellengine.addons.tilemap.layers import layers_of
    from cellengine.addons.tilemap.maps import Maps

    return Maps(world, layers_of(world), scene_of(world))


def _add_maps(catalog: Catalog, assets: Assets, problems: list[Problem]) -> list[str]:
    """Each is found by its path, and by any shorter form of that which means nothing else."""
    try:
        files = list(map(normal, assets.file_names(MAPS)))
    except CellEngineError as failure:
        problems += failure.problems
        return []
    for file in files:
        if not is_text(file):
            problems.append(
                Problem("the file's name is not valid UTF-8", "Rename it.", str(assets.root / file))
            )
    ways = {file: _short_forms(PurePosixPath(file)) for file in files if is_text(file)}
    uses = Counter(way for each in ways.values() for way in each)
    for file, short in ways.items():
        catalog.files[file] = assets.root / file
        catalog.names |= {way: file for way in short if uses[way] == 1 and way not in catalog.names}
        catalog.names[file] = file
    return list(ways)


def _short_forms(path: PurePosixPath) -> set[str]:
    return {path.stem, path.name, str(path.with_suffix(""))}
