"""Checks an edited game's pictures, fonts and shaders, and has the open renderers draw with them."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from cellengine.core.errors import CellEngineError
from cellengine.draw.assets.mentions import FIELDS, Mention, failures, mentions
from cellengine.draw.renderer import open_renderers
from cellengine.standard.api import Game, World


def unreadable(world: World) -> set[Mention]:
    """The assets that the world uses, and that are missing or damaged."""
    return {mention for mention, _ in failures(world.game.assets, _in_use(world))}


def redraw(world: World, old: Game, excused: Collection[Mention]) -> None:
    """Have each open renderer draw the reloaded world. If one fails, all go back to the old game.

    `excused` assets were unreadable before watching began, which a run that draws nothing can bear.
    """
    game = world.game
    named = {mention: files for mention, files in _in_use(world).items() if mention not in excused}
    problems = [
        problem
        if problem.file
        else replace(problem, file=min(named[each], default=None), field=f"{each.cell}.{each.field}")
        for each, problem in failures(game.assets, named)
    ]
    if problems:
        raise CellEngineError(*dict.fromkeys(problems))
    materials = [game.assets.material(each.name) for each in named if each.cell == "material"]
    renderers = open_renderers(old.assets)
    try:
        for renderer in renderers:
            renderer.switch_game(game.view, game.assets, materials)
            renderer.redraw(world.draw())
    except BaseException:
        for renderer in renderers:
            renderer.switch_game(old.view, old.assets, [])
        raise
    if game.view.size != old.view.size:
        for renderer in renderers:
            renderer.fit_window()


def _in_use(world: World) -> dict[Mention, set[str]]:
    """The assets that prefabs name, each with those prefabs' files, and the assets that entities name."""
    named, store = mentions(world.game.prefabs), world.store
    for cell, field in FIELDS:
        table = store.table(cell)
        if len(slots := table.slots()):
            for name in store.strings.decode(np.unique(table.column(field).data[slots])).tolist():
                if name:
                    named.setdefault(Mention(cell, field, name), set())
    return named
