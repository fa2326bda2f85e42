"""Attaches the standard menus: the `menus` section, and what their prefabs bind to and do."""

from functools import partial
from typing import Any

import pydantic

from cellengine.addons.menus.frontend import ACTIONS, PAUSE, MenuFrontend
from cellengine.addons.ui.model.templates import template
from cellengine.core.errors import CellEngineError, error
from cellengine.core.plugin.check import Check
from cellengine.core.plugin.draft import GameDraft
from cellengine.core.plugin.plugin import Plugin
from cellengine.core.schema.option_value import Words
from cellengine.draw.plugin import Drawing


class MenuOptions(pydantic.BaseModel):
    """The `menus` section of game.yaml."""

    title_screen: bool = True
    logo: str = ""
    backdrop: str = ""
    music: str = ""
    subtitle: Words = ""
    credits: tuple[Words, ...] = ()
    start: str = ""
    random_seed: bool = False
    slots: int = pydantic.Field(3, ge=0, le=99)
    summary: Words = ""
    keys: tuple[str, ...] = ("escape", "pad_start")


class MenusPlugin(Plugin):
    requires = ["draw", "input", "tables", "ui", "settings"]
    sections = {"menus": MenuOptions}

    def configure(self, draft: GameDraft) -> None:
        ui: Any = self.plugins.named("ui")
        options, registry = self.settings["menus"], ui.registry
        registry.sources["menu"] = lambda side: side.frontend(MenuFrontend).source
        registry.actions |= {name: partial(_act, name) for name in ACTIONS}
        for key in options.keys:
            registry.keys.setdefault(key, PAUSE)
        try:
            template(options.summary)
            if options.music and all(each.name != "audio" for each in self.plugins):
                raise error('music needs the plugin "audio"', "Add it to plugins.")
            if options.start:
                draft.catalog.find(options.start, draft.report)
        except CellEngineError as failure:
            draft.report.absorb(failure, draft.document.lines["menus"], "menus")

    def frontend(self, side: Any) -> Any:
        return MenuFrontend(side)

    def check(self, check: Check) -> None:
        for key in ("logo", "backdrop"):
            if name := getattr(self.settings["menus"], key):
                with check.catching(f"menus.{key}"):
                    self.plugins.of(Drawing).assets.size(name)
        if clip := self.settings["menus"].music:
            with check.catching("menus.music"):
                self.plugins.of(Drawing).assets.find(clip, (".wav", ".ogg", ".mp3", ".flac"), "sound")


def _act(name: str, side: Any, *arguments: Any) -> None:
    getattr(side.frontend(MenuFrontend), name)(*arguments)
