"""Attaches the interface: the `ui` section, the widgets' cells, their commands, and the player's side."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from cellengine.addons.ui import COMMAND, THEMES
from cellengine.addons.ui.checks import check_interface, check_pictures
from cellengine.addons.ui.model.cells import COMMAND_LENGTH, WIDGETS, WidgetPrefabs, widget_cells
from cellengine.addons.ui.model.commands import CommandHooks, WidgetCommands
from cellengine.addons.ui.model.registry import InterfaceRegistry, InterfaceSettings
from cellengine.addons.ui.theme import ThemeFile
from cellengine.core.errors import Problem
from cellengine.core.plugin.check import Check
from cellengine.core.plugin.draft import GameDraft
from cellengine.core.plugin.plugin import Plugin
from cellengine.core.world.world import BaseWorld
from cellengine.draw.plugin import Drawing

_COMMANDS_A_SECOND = 60


class InterfacePlugin(Plugin):
    requires = ["draw", "input", "networking"]
    sections = {"ui": InterfaceSettings}
    registry: InterfaceRegistry

    def asset_readers(self) -> Mapping[str, Callable[[Any, Path], Any]]:
        return dict.fromkeys(THEMES, ThemeFile)

    def configure(self, draft: GameDraft) -> None:
        self.registry, cells = InterfaceRegistry(self.settings["ui"]), list(widget_cells())
        for own in (draft.cells[cell.name] for cell in cells if cell.name in draft.cells):
            cause = f'the plugin "ui" has a cell called "{own.name}"'
            draft.report.problems.append(Problem(cause, "Rename this one.", own.file))
        draft.add_cells([cell for cell in cells if cell.name not in draft.cells], "ui")

    def finish(self, draft: GameDraft) -> None:
        draft.prefabs = WidgetPrefabs(draft.prefabs)
        if "net" in self.settings:
            self._join_network(draft)
        self.registry.complete(draft.cells, draft.prefabs, self.plugins.of(Drawing).assets)
        if all(not draft.cells[name].file for name in (*WIDGETS, COMMAND)):
            check_interface(draft, self.registry)

    def _join_network(self, draft: GameDraft) -> None:
        """Clients copy widgets from their own prefabs, and may send the one command."""
        from cellengine.addons.networking.cells import MarkedPrefabs
        from cellengine.addons.networking.session_options import CommandRules

        net = self.settings["net"]
        rules = CommandRules(("entities",), _COMMANDS_A_SECOND, COMMAND_LENGTH)
        session = replace(net.session, commands={**net.session.commands, COMMAND: rules})
        self.settings["net"] = replace(net, session=session, from_prefab=(*net.from_prefab, *WIDGETS))
        draft.prefabs = MarkedPrefabs(draft.prefabs, WIDGETS, ())

    def attach(self, world: BaseWorld) -> None:
        if world.is_replica:
            return
        registry = self.registry
        listed = {*registry.screens, *registry.keys.values(), *registry.openable}
        commands = WidgetCommands(world, registry, listed if "net" in self.settings else None)
        world.hooks.add(CommandHooks(world, commands))

    def frontend(self, side: Any) -> Any:
        from cellengine.addons.ui.view.frontend import InterfaceFrontend

        return InterfaceFrontend(side)

    def check(self, check: Check) -> None:
        check_pictures(check, self.registry, self.plugins.of(Drawing).assets)
