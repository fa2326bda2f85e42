"""Reads a game's maps as prefabs."""

from collections import Counter
from collections.abc import Mapping, Sequence

from cellengine.addons.tilemap.prefab import MapSource
from cellengine.addons.tilemap.tiled.model import TiledMap
from cellengine.addons.tilemap.tiled.pictures import find_map
from cellengine.core.errors import CellEngineError, Problem, show, suggest
from cellengine.core.parsing.names import normal
from cellengine.core.prefab.catalog import Catalog
from cellengine.draw.assets import BaseAssets
from cellengine.draw.view import View


def read_maps(
    names: Sequence[str],
    catalog: Catalog,
    assets: BaseAssets,
    view: View,
    problems: Mapping[str, list[Problem]],
    warnings: list[Problem],
) -> dict[str, MapSource | None]:
    """Each map as a prefab's source, or None if it is unreadable. `problems` has a list for each name."""
    sources: dict[str, MapSource | None] = dict.fromkeys(names)
    # An object's class spawns a map only by its full name: a door of class "cave" leads to that map, and must
    # not spawn it.
    spawnable = {way: name for way, name in catalog.names.items() if name not in sources or way == name}
    for name in names:
        try:
            tiled = find_map(assets, name).map
        except CellEngineError as failure:
            problems[name].extend(failure.problems)
            continue
        warnings += [*tiled.warnings, *_view_warnings(tiled, view)]
        kinds = {each.kind: each.line for layer in tiled.leaves() for each in reversed(layer.objects)}
        prefabs = {kind: spawnable[normal(kind)] for kind in kinds if normal(kind) in spawnable}
        for kind in [kind for kind in kinds if kind and kind not in prefabs][:100]:
            if (fix := suggest(kind, spawnable, "prefabs")).startswith("Did") and _is_close(kind, fix):
                cause = f"objects of class {show(kind)} spawn no prefab"
                warnings.append(Problem(cause, fix, str(tiled.file), kinds[kind]))
        sources[name] = MapSource(tiled, name, assets.root_of(tiled.file), view, prefabs)
    return sources


def _is_close(kind: str, fix: str) -> bool:
    """Whether a class looks like a misspelt prefab. Most classes are not meant to be prefabs at all."""
    ours, theirs = Counter(kind.casefold()), Counter(fix.split('"')[1].rpartition("/")[2].casefold())
    return max((ours - theirs).total(), (theirs - ours).total()) <= 1


def _view_warnings(tiled: TiledMap, view: View) -> list[Problem]:
    axes, (width, height) = [list(axis[:2]) for axis in view.axes], tiled.tile_size
    if tiled.isometric:
        fits = axes == tiled.cell_axes.tolist()
        wanted = f"{{projection: isometric, tile: {list(tiled.tile_size)}}}"
    else:
        fits, wanted = view.projection in ("top_down", "matrix"), "{projection: top_down}"
        diamonds = [[width // 2, -(width // 2)], [height // 2, height // 2]]
        fits |= tiled.layout.orientation == "staggered" and axes == diamonds
    cause = "the game's view does not match the map, so the world's axes and units are not its grid's"
    return (
        [] if fits else [Problem(cause, f"Write view: {wanted} in game.yaml.", str(tiled.file), tiled.line)]
    )
