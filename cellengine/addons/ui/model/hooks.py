"""Carries out each tick's commands before its systems run."""

from collections import Counter
from typing import Any

from cellengine.addons.ui import COMMAND, WAITING
from cellengine.addons.ui.model.commands import WidgetCommands
from cellengine.core.hooks import Hooks
from cellengine.core.schema.json_value import freeze
from cellengine.core.store.event_bus import Inbox
from cellengine.core.store.events import Events
from cellengine.core.world.world import BaseWorld

_MOST_WAITING = 32
"""For each player. More than any hand can do in a tick."""


class CommandHooks(Hooks):
    """A command that must wait is kept in the world, so that saves and rollback have it."""

    def __init__(self, world: BaseWorld, commands: WidgetCommands) -> None:
        self._store, self._commands = world.store, commands
        self._inbox = world.store.event_bus.open(Inbox(world.game.cells[COMMAND], "the interface"))
        self._waiting = world.store.resources[WAITING].columns["commands"]

    def before_systems(self) -> None:
        waiting = freeze(self._waiting.cells[0])
        if not self._inbox.count and waiting.text == b"[]":
            return
        clients, events = self._clients(), Events(self._store.events[COMMAND], self._inbox.peek())
        self._inbox.replace(None)
        due: list[Any] = waiting.thaw()
        due += ([each.player, clients.get(each.player), each.data, list(each.entities)] for each in events)
        kept, counts = [], Counter[int]()
        self._commands.emitted.clear()
        for command in due:
            player, client, data, entities = command
            if client != clients.get(player):
                continue  # The player has left, and another may have the number.
            if counts[player] or not self._commands.carry_out(player, data, entities):
                counts[player] += 1
                kept += [command] if counts[player] <= _MOST_WAITING else []
        self._waiting.write(0, kept)

    def _clients(self) -> dict[int, int]:
        if (players := self._store.resources.get("net_players")) is None:
            return {}
        online = freeze(players.columns["online"].cells[0]).thaw() or ()
        return {each["player"]: each["client"] for each in online}

    def resume(self) -> None:
        self._inbox.replace(None)
