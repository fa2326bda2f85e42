"""Decides where each of a map's layers lies among the sprites, whose own layer is 0 by default."""

from collections.abc import Container
from typing import Any, NamedTuple

from cellengine.addons.tilemap.tiled.model import TiledLayer, TiledMap
from cellengine.core.errors import show
from cellengine.core.parsing.report import Report
from cellengine.draw.view import View


class Stacking(NamedTuple):
    """The `map_layer` fields of these names."""

    layer: int
    sorted: bool


def stack(tiled: TiledMap, prefabs: Container[str], view: View, report: Report) -> dict[TiledLayer, Stacking]:
    """Each layer's draw order.

    Layer 0 is given to the sorted layers, or else to the first that spawns a prefab, or else is above all.
    """
    layers = tiled.leaves()
    asked = [_setting(layer, "sorted", "bool", None, report) for layer in layers]
    spawns = [any(each.kind in prefabs for each in layer.objects) for layer in layers]
    by_depth = list(map(bool, asked))
    # Sort an object layer that spawns prefabs along with a neighbouring sorted layer, unless an unsorted one
    # is drawn in between.
    for order in (range(len(layers)), reversed(range(len(layers)))):
        beside = False
        for index in order:
            if asked[index] is None and spawns[index]:
                by_depth[index] |= beside
            elif asked[index] or spawns[index] or _draws(layers[index]):
                beside = by_depth[index]
    zero = (by_depth if any(by_depth) else [*spawns, True]).index(True)
    if any(by_depth) and not (view.projection != "top_down" if view.y_sort is None else view.y_sort):
        first = layers[asked.index(True)]
        cause = f"layer {show(first.name)} is sorted, but the view does not sort by depth"
        report.warn(first.line, cause, 'Add "y_sort: true" to the view in game.yaml.')
    return {
        layer: Stacking(_setting(layer, "layer", "int", 0 if sorts else index - zero, report), sorts)
        for index, (layer, sorts) in enumerate(zip(layers, by_depth, strict=True))
    }


def _draws(layer: TiledLayer) -> bool:
    shows = layer.tag != "objectgroup" or any(each.tile or each.text for each in layer.objects)
    return shows and layer.style.visible


def _setting(layer: TiledLayer, name: str, kind: str, default: Any, report: Report) -> Any:
    if (found := layer.properties.get(name)) is None:
        return default
    if found.type != kind:
        cause = f"the property is ignored, because its type is {found.type}"
        report.warn(found.line, cause, f"For the engine to use it, give it the type {kind}.", name)
        return default
    return found.value
