"""A replica's input: all of it is its own player's, and each tick's is kept to be sent and replayed."""

from dataclasses import dataclass, replace
from typing import Any

from cellengine.addons.input.bindings import InputMap
from cellengine.addons.input.queue import Command, Input
from cellengine.core.store.store import Store


@dataclass(frozen=True)
class InputFrame:
    """The commands for the server's `tick`, given while the screen showed the server's moment `view`."""

    tick: int
    view: float
    commands: tuple[Command, ...] = ()


class OwnInput(Input):
    """Whichever player a command names, it is this client's."""

    def __init__(self, store: Store, declared: InputMap | None) -> None:
        super().__init__(store, declared)
        self._player = 0

    def send(self, *commands: Command) -> None:
        own = (replace(each, player=self._player) if isinstance(each, Command) else each for each in commands)
        super().send(*own)

    def _become(self, player: int | None) -> None:
        """Start afresh, as the server does for a new connection. What is held is pressed again."""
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

    def _take(self) -> tuple[Command, ...]:
        """Begin a tick. The commands that counted, in an order in which a server makes none of them wait."""
        applied = self.apply_due()
        actions = [each for each in applied if self._map.controls[each.name] == "action"]
        others = {each.name: each for each in applied if self._map.controls[each.name] != "action"}
        return (*others.values(), *actions)

    def _coast(self) -> None:
        """Begin a tick for which commands would reach the server too late, and leave them queued."""
        self._age_edges()

    def _pressing(self) -> bool:
        """Whether a press has been sent for the next tick."""
        with self._lock:
            return any(
                self._map.controls[each.name] == "action" and each.values[0] for _, each in self._untimed
            )

    def _holding(self) -> bool:
        return any(held[self._player] for held, _, _ in self._actions)

    def _read(self) -> list[Any]:
        return [field[self._player] for fields in self._fields.values() for field in fields]

    def _write(self, values: list[Any]) -> None:
        for field, value in zip((f for fields in self._fields.values() for f in fields), values, strict=True):
            field[self._player] = value
