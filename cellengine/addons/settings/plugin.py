"""Attaches settings: the `settings` section, and `world.settings`."""

from collections.abc import Mapping
from typing import Annotated, Any

import pydantic

from cellengine.addons.settings.declared import STANDARD, NumberSetting, Setting, declare
from cellengine.addons.settings.settings import Settings, SettingsFrontend
from cellengine.core.errors import show
from cellengine.core.plugin.draft import GameDraft
from cellengine.core.plugin.plugin import Plugin
from cellengine.core.schema.option_value import Name
from cellengine.core.services import Factory

_Options = Annotated[list[Name], pydantic.Field(min_length=1)]


class SettingsPlugin(Plugin):
    requires = ["draw", "input"]
    sections = {"settings": dict[str, bool | float | _Options | NumberSetting]}
    declared: Mapping[str, Setting] = {}
    """The game's own settings."""

    def configure(self, draft: GameDraft) -> None:
        self.declared = {name: declare(each) for name, each in self.settings.get("settings", {}).items()}
        for name, setting in self.declared.items():
            line, place = draft.document.lines["settings"], f"settings.{name}"
            if name in STANDARD or not name.isidentifier():
                fix = f"Use letters, digits and _, and none of: {', '.join(STANDARD)}."
                draft.report.add(line, f"{show(name)} cannot name a setting", fix, place)
            elif not setting.fits(setting.default):
                fix = f"{setting.wanted} For another range, write {{default: 2, min: 1, max: 4}}."
                draft.report.add(line, f"its default is {show(setting.default)}", fix, place)

    def services(self) -> Mapping[str, Factory]:
        return {"settings": lambda world: Settings(world.services.own("player_side"))}

    def frontend(self, side: Any) -> Any:
        return SettingsFrontend(side)
