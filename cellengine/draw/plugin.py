"""Attaches drawing: the `view` section, the game's assets, and each world's draw list and scene."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from numbers import Real
from typing import Annotated, Any

import pydantic

from cellengine.compiler.native.function import warm_up
from cellengine.core.errors import CellEngineError, error, show
from cellengine.core.game.data import GameData
from cellengine.core.game.game import BaseGame
from cellengine.core.hooks import Hooks
from cellengine.core.parsing.report import Report
from cellengine.core.parsing.tree import MappingNode, Node
from cellengine.core.plugin.check import Check
from cellengine.core.plugin.draft import GameDraft
from cellengine.core.plugin.plugin import OVERRIDES, Plugin, subfolder
from cellengine.core.schema.color import Color
from cellengine.core.schema.option_value import read_options
from cellengine.core.services import Factory
from cellengine.core.world.world import BaseWorld
from cellengine.draw.assets.library import READERS, BaseAssets, Readers
from cellengine.draw.draw_list import DrawList
from cellengine.draw.last_tick import LastTick
from cellengine.draw.player_side import PlayerSide
from cellengine.draw.scene import Scene
from cellengine.draw.view import Projection, Scale, View
from cellengine.draw.window_config import WINDOW_KEYS, Side, WindowConfig, read_window

_Pixels = Annotated[float, pydantic.Field(gt=0, le=1e6)]
_Scale = Annotated[float, pydantic.Field(ge=-1e6, le=1e6)]
VIEW_KEYS = {
    "projection": Projection,
    "size": tuple[Side, Side],
    "tile": tuple[_Pixels, _Pixels],
    "z_scale": _Scale | None,
    "background": Color,
    "matrix": tuple[tuple[_Scale, _Scale, _Scale], tuple[_Scale, _Scale, _Scale]],
    "y_sort": bool,
    "scale": Scale,
    "teleport_distance": Annotated[float, pydantic.Field(ge=0, le=1e18)] | None,
}


class Drawing(Plugin):
    """The plugin that gives a game its `view` and its assets, and each world a draw list and a scene."""

    sections = {"view": Node, "window": Node}
    assets_class = BaseAssets
    assets: BaseAssets
    view = View()
    window = WindowConfig()

    def __init__(self) -> None:
        self.finishers: list[Factory] = []
        """Each makes a world an object whose `finish(draw_list, seconds)` follows the draw systems."""

    def asset_readers(self) -> Readers:
        return READERS

    def find_prefabs(self, draft: GameDraft) -> None:
        folders = [folder for plugin in self.plugins if (folder := plugin.content("assets")).is_dir()]
        overrides = [subfolder(plugin.content(OVERRIDES), "assets") for plugin in self.plugins.listed]
        overrides = [folder for folder in overrides if folder.is_dir()]
        readers = self.plugins.asset_readers(draft.report.problems)
        self.assets = self.assets_class(
            draft.folder / "assets", plugin_folders=folders, override_folders=overrides, readers=readers
        )
        if len(folders) > 1 or len(overrides) > 1:
            with suppress(CellEngineError):  # A folder that cannot be listed is reported with the maps.
                self.assets.index.refresh()
            draft.report.problems += self.assets.index.clashes()

    def configure(self, draft: GameDraft) -> None:
        table = draft.report.table(self.settings.get("view"), "{projection: isometric}", "view")
        self.view = self.settings["view"] = _read_view(table, draft.report)
        table = draft.report.table(self.settings.get("window"), "{title: My Game}", "window")
        self.window = self.settings["window"] = read_window(table, draft.report)

    def warm_up(self, game: Any) -> None:
        from cellengine.draw import visibility_kernels  # noqa: F401 - the first real-time frame compiles them

    def check(self, check: Check) -> None:
        from cellengine.draw.checks import check_assets, check_window

        check_assets(check, self.assets)
        check_window(check, self.assets, self.window)

    def schemas(self, game: GameData) -> Mapping[str, dict[str, Any]]:
        from cellengine.core.plugin.json_schema import options

        return {"view": options(VIEW_KEYS), "window": options(WINDOW_KEYS)}

    def services(self) -> Mapping[str, Factory]:
        return {
            "assets": lambda world: self.assets,
            "draw_list": lambda world: DrawList(),
            "view": lambda world: self.view,
            "scene": _new_scene,
            "player_side": PlayerSide,
        }


def assets_of(game: BaseGame | GameData) -> BaseAssets:
    return game.plugins.of(Drawing).assets


def view_of(game: BaseGame | GameData) -> View:
    return game.plugins.of(Drawing).view


def window_of(game: BaseGame) -> WindowConfig:
    """The `window` section, with the game's name if it gives no title."""
    config = game.plugins.of(Drawing).window
    return replace(config, title=config.title or game.name)


def scene_of(world: BaseWorld) -> Scene:
    scene: Scene = world.services.own("scene")
    return scene


def draw_world(world: BaseWorld, alpha: float, *, frontends: bool = True) -> DrawList:
    """See `World.draw`. Without `frontends`, menus and the like are left out."""
    if not (isinstance(alpha, float | Real) and 0 <= float(alpha) <= 1):
        raise error(f"alpha is {show(alpha)}", "Give a number from 0 to 1.")
    world.schedule.require_idle("draw")
    if alpha < 1:  # Somebody is watching in real time. A screenshot loads only what it needs.
        world.game.plugins.warm_up(world.game)
        warm_up("cellengine.draw")
    draw_list: DrawList = world.services["draw_list"]
    draw_list.clear()
    scene, side = scene_of(world), world.services.own("player_side")
    draw_list.shown_in, draw_list.density = side.attach, side.scale
    scene.begin_frame(float(alpha))
    try:
        world.schedule.draw(float(alpha))
        if scene.finishers is None:
            scene.finishers = [make(world) for make in world.game.plugins.of(Drawing).finishers]
        for each in scene.finishers:
            each.finish(draw_list, max(world.tick - 1 + alpha, 0) / world.game.tick_rate)
        if frontends:
            side.draw(draw_list)
    finally:
        scene.end_frame()
    return draw_list


class InterpolationHooks(Hooks):
    """Keeps the copy of the last tick from which frames are interpolated."""

    def __init__(self, world: BaseWorld, last_tick: LastTick) -> None:
        self._schedule, self._last_tick = world.schedule, last_tick

    def begin_tick(self) -> None:
        if self._schedule.ticks_left == 1:
            self._last_tick.remember()

    def after_replace(self) -> None:
        self._last_tick.forget()


def _new_scene(world: BaseWorld) -> Scene:
    def moves_cameras() -> bool:
        """Whether a system such as CameraFollow is there to bring a smoothed camera to its target."""
        systems = (runner.definition for runner in world.schedule.runners)
        return any(each.phase == "tick" and "camera" in each.terms.readable for each in systems)

    scene = Scene(world.store, world.services["view"], world.services["assets"], moves_cameras)
    if not world.is_replica:  # A client takes the copy itself, before it predicts.
        world.hooks.add(InterpolationHooks(world, scene.last_tick))
    return scene


def _read_view(table: MappingNode, report: Report) -> View:
    options = read_options(table, VIEW_KEYS, report, "view")
    try:
        return View(**options)
    except CellEngineError as failure:
        # Report this only if both keys were valid. Otherwise it just follows from an error that is already
        # reported.
        if all(key in options or key not in table.entries for key in ("projection", "matrix")):
            report.absorb(failure, table.lines.get("matrix") or table.lines["projection"], "view.matrix")
        return View()
