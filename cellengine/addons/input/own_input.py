"""The input of a network client, which belongs to one player and is sent to the server tick by tick."""

from dataclasses import dataclass, replace
from typing import Any

from cellengine.addons.input.bindings import InputMap
from cellengine.addons.input.command import Command
from cellengine.addons.input.queue import Input
from cellengine.core.store.store import Store


@dataclass(frozen=True)
class InputFrame:
    """The commands for the server's `tick`, given while the screen showed the server's moment `view`."""

    tick: int
    view: float
    commands: tuple[Command, ...] = ()


class OwnInput(Input):
    """An `Input` that gives every command to this client's player, whichever player the command names."""

    def __init__(self, store: Store, declared: InputMap | None) -> None:
        super().__init__(store, declared)
        self._player = 0

    def send(self, *commands: Command) -> None:
        own = (replace(each, player=self._player) if isinstance(each, Command) else each for each in commands)
        super().send(*own)

    def set_player(self, player: int | None) -> None:
        """Switch to a player. The server starts a connection with no input, so held controls are resent."""
        before, again = self._player, []
        self._player = player if player is not None and player < len(self._map.bindings) else 0
        for name, fields in self._fields.items():
            values = tuple(field[before].item() for field in fields)
            if self._map.controls[name] == "action":
                values = (int(values[0] and not values[2]),)
            if any(values):
                again.append(Command(name, values))
            for field in fields:
                field[before] = 0
        with self._lock:
            self._waiting = [replace(each, player=self._player) for each in again + self._waiting]
            self._untimed = [(at, replace(each, player=self._player)) for at, each in self._untimed]
            self._timed = [(tick, at, replace(each, player=self._player)) for tick, at, each in self._timed]

    def take_commands(self) -> tuple[Command, ...]:
        """Begin a tick, and return the commands that had an effect, ordered so that a server defers none."""
        applied = self.apply_due()
        actions = [each for each in applied if self._map.controls[each.name] == "action"]
        others = {each.name: each for each in applied if self._map.controls[each.name] != "action"}
        return (*others.values(), *actions)

    def skip_commands(self) -> None:
        """Begin a tick for which commands would reach the server too late, and leave them queued."""
        self._clear_edges()

    def has_pending_press(self) -> bool:
        """Whether a press has been sent for the next tick."""
        with self._lock:
            return any(
                self._map.controls[each.name] == "action" and each.values[0] for _, each in self._untimed
            )

    def is_holding(self) -> bool:
        return any(held[self._player] for held, _, _ in self._actions)

    def get_values(self) -> list[Any]:
        return [field[self._player] for fields in self._fields.values() for field in fields]

    def set_values(self, values: list[Any]) -> None:
        for field, value in zip((f for fields in self._fields.values() for f in fields), values, strict=True):
            field[self._player] = value
