"""The queue of input commands, and how each tick writes them to the `input` resource."""

import heapq
import itertools
import threading
from collections import Counter
from collections.abc import Callable, Container, Mapping
from numbers import Real
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from cellengine.addons.input import INPUT
from cellengine.addons.input.bindings import POINTER, InputMap, fields_of
from cellengine.addons.input.command import EVENT, Command
from cellengine.addons.input.deferral import Deferral
from cellengine.core import limits
from cellengine.core.errors import CellEngineError, error, show, suggest
from cellengine.core.schema.field import MAX_ID
from cellengine.core.schema.quick_dataclass import dataclass
from cellengine.core.store.store import Store

_FARTHEST = 1e18
_WHOLE = (int, np.integer)
_NUMBERS = (float, int, np.bool_, Real)
"""Real includes the first two, and is slow to test for."""
_RANGES: dict[str, tuple[list[tuple[Any, Any]], str]] = {
    "axis": ([(-1.0, 1.0)], "one number from -1 to 1"),
    "direction": ([(-1.0, 1.0)] * 2, "x and y, each from -1 to 1"),
    "pointer": ([(-_FARTHEST, _FARTHEST)] * 2 + [(0, MAX_ID)], "a finite x and y, and an entity's id or 0"),
    "action": ([(0, 1)], "1 for held or 0 for not"),
}


@dataclass(frozen=True)
class Queued:
    """A copy of the commands that have yet to take effect, as `Input` keeps them."""

    timed: tuple[tuple[int, int, Command], ...] = ()
    untimed: tuple[tuple[int, Command], ...] = ()
    waiting: tuple[Command, ...] = ()

    def __len__(self) -> int:
        return len(self.timed) + len(self.untimed) + len(self.waiting)

    @property
    def commands(self) -> list[Command]:
        return [each[2] for each in self.timed] + [each[1] for each in self.untimed] + [*self.waiting]

    @property
    def players(self) -> set[int]:
        return {command.player for command in self.commands}

    def without(self, players: Container[int]) -> "Queued":
        return Queued(
            tuple(sorted(each for each in self.timed if each[-1].player not in players)),
            tuple(each for each in self.untimed if each[-1].player not in players),
            tuple(command for command in self.waiting if command.player not in players),
        )


class Input:
    """`world.input`: the queue through which keys, bots, tests and the network control a world.

    A command takes effect at the start of the next tick, or of the tick that it names. Any thread may send.
    Every method raises CellEngineError for an unknown control or player, a value out of range, a full queue,
    or a call from one of the world's own systems.
    """

    def __init__(self, store: Store, declared: InputMap | None) -> None:
        self._lock, self._order = threading.Lock(), itertools.count()
        self._timed: list[tuple[int, int, Command]] = []
        self._untimed: list[tuple[int, Command]] = []
        self._waiting: list[Command] = []
        self._recorded = False
        self._ticking_thread = 0
        self.on_event: Callable[[], None] = lambda: None
        """Internal: called when an event may have been queued, which even a game without controls allows."""
        self.rebind(store, declared)
        self.applied: list[Command] = []
        """The commands that took effect in the current tick, or in the last."""

    def __len__(self) -> int:
        """How many commands have yet to take effect."""
        return len(self._timed) + len(self._untimed) + len(self._waiting)

    def __bool__(self) -> bool:
        """Always true, even when no command is waiting."""
        return True

    def __repr__(self) -> str:
        return f"<Input of {', '.join(self._map.controls) or 'nothing'}: {len(self)} queued>"

    def press(self, action: str, *, player: int = 0, tick: int | None = None) -> None:
        """Hold an action down until it is released."""
        self.send(Command(self._action(action), (1,), player, tick))

    def release(self, action: str, *, player: int = 0, tick: int | None = None) -> None:
        """Let go of an action. Nothing happens if it is not held."""
        self.send(Command(self._action(action), (0,), player, tick))

    def tap(self, action: str, *, player: int = 0, tick: int | None = None) -> None:
        """Press and release an action within one tick."""
        self.send(*(Command(self._action(action), (level,), player, tick) for level in (1, 0)))

    def set(self, axis: str, *values: float, player: int = 0, tick: int | None = None) -> None:
        """Hold an axis at a value, or one with four sides at an x and a y in the world's directions."""
        self.send(Command(axis, values, player, tick))

    def point(self, x: float, y: float, entity: int = 0, *, player: int = 0, tick: int | None = None) -> None:
        """Put the pointer at a world position, over `entity`. It needs `pointer: true` in game.yaml."""
        self.send(Command(POINTER, (x, y, entity), player, tick))

    def release_all(self, *, player: int = 0, tick: int | None = None) -> None:
        """Release every action and centre every axis."""
        names = (name for name, kind in self._map.controls.items() if kind != "pointer")
        zeros = {name: (0,) * len(_RANGES[self._map.controls[name]][0]) for name in names}
        self.send(*(Command(name, values, player, tick) for name, values in zeros.items()))

    def send(self, *commands: Command) -> None:
        """Queue all of these commands, or none if one is wrong. A late one takes effect in the next tick."""
        if self._store.busy and self._ticking_thread in (0, threading.get_ident()):
            fix = "The queue is no part of the world. Write to a cell, or emit an event."
            raise error("a system cannot send input to its own world", fix)
        checked = list(map(self._check, commands))
        with self._lock:
            if len(self) + len(checked) > limits.INPUT_QUEUE:
                cause = f"the input queue is full at {limits.INPUT_QUEUE:,} commands"
                raise error(cause, "Step the world before sending more.")
            for command in checked:
                if command.tick is None:
                    self._untimed.append((next(self._order), command))
                else:
                    heapq.heappush(self._timed, (command.tick, next(self._order), command))

    def _action(self, name: str) -> str:
        if isinstance(name, str) and self._map.controls.get(name, "action") != "action":
            raise error(
                f"{show(name)} is not an action", "Use set() for an axis, and point() for the pointer."
            )
        return name

    def _check(self, command: Command) -> Command:
        if not isinstance(command, Command):
            raise error(f"{show(command)} is not a command", "Pass a cellengine.Command.")
        name, values, player, tick = command.name, command.values, command.player, command.tick
        controls, players = self._map.controls, len(self._map.bindings)
        is_event = isinstance(name, str) and name.startswith(EVENT)
        if not (is_event or (isinstance(name, str) and name in controls)):
            fix = suggest(name, controls, "actions and axes")
            fix = "Add pointer: true under input in game.yaml." if name == POINTER else fix
            raise error(f"the game's input has no {show(name)}", fix)
        if not isinstance(player, _WHOLE) or not 0 <= player < players:
            raise error(f"there is no player {show(player)}", f"The game has {players}, numbered from 0.")
        if tick is not None and not (isinstance(tick, _WHOLE) and 0 <= tick <= MAX_ID):
            raise error(f"{show(tick)} is not a tick", "Give a whole number from 0, or None for the next.")
        if is_event:
            self._event_fields(command)
            self.on_event()
            return command
        ranges, wanted = _RANGES[controls[name]]
        # A server gets one from each client in each tick, so avoid copying a command that is already normal.
        if type(player) is type(tick) is int and _is_plain(values, ranges):
            return command
        if (plain := _plain(values, ranges)) is None:
            raise error(f"{show(name)} cannot be {show(values)}", f"Give {wanted}.")
        return Command(name, plain, int(player), None if tick is None else int(tick))

    def _event_fields(self, command: Command) -> dict[str, Any]:
        cell = self._store.event(command.name.removeprefix(EVENT)).cell
        try:
            (text,) = command.values
            return {name: cell.field(name).check(value) for name, value in orjson.loads(str(text)).items()}
        except (TypeError, ValueError, AttributeError):
            raise error(f"{show(command.values)} are not the fields of {show(cell.name)}") from None

    def send_event(self, event: str, fields: Mapping[str, Any]) -> None:
        """Internal: emit an event as the next tick begins. It is recorded like any other command."""
        values: Any = (orjson.dumps(fields).decode(),)
        self.send(Command(EVENT + event, values))

    # The rest is for the world, and runs in the thread that steps it.

    def rebind(self, store: Store, declared: InputMap | None) -> None:
        """Internal: write to this store from now on. Commands that no longer fit the controls are dropped."""
        with self._lock:
            self._store, self._map, self._declared = store, declared or InputMap(), declared is not None
            controls, columns = self._map.controls, store.resources[INPUT].columns if declared else {}
            # A resource's arrays never move. Flat, each has an element for each player.
            self._fields: dict[str, list[NDArray[Any]]] = {
                name: [columns[field].data[:1].reshape(-1) for field, _ in fields_of(name, kind)]
                for name, kind in controls.items()
            }
            self._actions = [self._fields[name] for name, kind in controls.items() if kind == "action"]
            self._timed = sorted((at, n, fit) for at, n, each in self._timed for fit in self._if_fits(each))
            self._untimed = [(order, fit) for order, each in self._untimed for fit in self._if_fits(each)]
            self._waiting = [fit for each in self._waiting for fit in self._if_fits(each)]

    def _if_fits(self, command: Command) -> list[Command]:
        try:
            return [self._check(command)]
        except CellEngineError:
            return []

    def send_recorded(self, *commands: Command) -> None:
        """Internal: queue one recorded tick's commands. None of them is deferred to a later tick."""
        self.send(*commands)
        self._recorded = True

    def count_queued(self, player: int) -> int:
        """Internal: how many of one player's commands have yet to take effect."""
        with self._lock:
            queued = self.copy_queue().commands
        return sum(command.player == player for command in queued)

    def copy_queue(self) -> Queued:
        """Internal: a copy of the commands that have yet to take effect."""
        return Queued(tuple(self._timed), tuple(self._untimed), tuple(self._waiting))

    def restore_queue(self, queued: Queued) -> None:
        """Internal: replace the queue with an earlier copy."""
        self._timed, self._untimed, self._waiting = [*queued.timed], [*queued.untimed], [*queued.waiting]

    def take_over(self, queued: Queued | None) -> None:
        """Internal: replace the queue with a copy of any world's, or empty it."""
        queued = queued or Queued()
        with self._lock:
            self.restore_queue(queued)
            last = max([0, *(each[1] for each in queued.timed), *(each[0] for each in queued.untimed)])
            self._order, self._recorded, self.applied = itertools.count(last + 1), False, []
        if len(self):
            self.on_event()

    def collapse_backlog(self, limit: int) -> None:
        """Internal: for each player with over `limit` deferred commands, keep only each control's last."""
        if len(self._waiting) <= limit:
            return
        with self._lock:
            counts = Counter(each.player for each in self._waiting)
            last = {(each.player, each.name): at for at, each in enumerate(self._waiting)}
            self._waiting = [
                each
                for at, each in enumerate(self._waiting)
                if counts[each.player] <= limit or last[each.player, each.name] == at
            ]

    def reset_player(self, player: int) -> None:
        """Internal: drop a player's queued commands, and release all their controls."""
        if not self._declared or player >= len(self._map.bindings):
            return
        with self._lock:
            self.restore_queue(self.copy_queue().without({player}))
        self.release_all(player=player)
        if POINTER in self._map.controls:
            self.point(0, 0, player=player)

    def _clear_edges(self) -> None:
        for held, pressed, released in self._actions:
            if b"\1" in pressed.tobytes() + released.tobytes():
                held &= ~released
                pressed[:] = released[:] = False

    def apply_due(self) -> list[Command]:
        """Internal: start a tick by applying the commands that are due. Returns those that had an effect."""
        self._ticking_thread, tick = threading.get_ident(), self._store.tick
        self._clear_edges()
        applied: list[Command] = []
        with self._lock:
            due, self._untimed = self._untimed, []
            while self._timed and self._timed[0][0] <= tick:
                due.append(heapq.heappop(self._timed)[1:])
            if due or self._waiting:
                commands = self._waiting + [command for _, command in sorted(due)]
                applied, self._waiting = self._apply(commands, tick)
            self._recorded = False
        self.applied = applied
        return applied

    def _apply(self, commands: list[Command], tick: int) -> tuple[list[Command], list[Command]]:
        """Returns the commands that changed something, and those that are deferred to the next tick."""
        applied, waiting = [], []
        if events := [each for each in commands if each.name[0] == EVENT]:
            commands, bus = [each for each in commands if each.name[0] != EVENT], self._store.event_bus
            for each in events:
                event = self._store.event(each.name[1:])
                bus.post(event.cell.name, bus.encode(event, self._event_fields(each)))
                applied.append(Command(each.name, each.values, each.player, tick))
        deferral = Deferral(self._map.controls, commands, len(self._waiting))
        for at, command in enumerate(commands):
            name, values, player = command.name, command.values, command.player
            fields, kind = self._fields[name], self._map.controls[name]
            if kind == "action":
                held, pressed, released = fields
                went_up = bool(released[player])
                now: tuple[float, ...] = (int(held[player] and not went_up),)
            else:
                went_up, now = False, tuple([field.item(player) for field in fields])
            if not self._recorded and deferral.waits(at, now, released=went_up):
                waiting.append(command)
            elif values != now:
                if kind != "action":
                    for field, value in zip(fields, values, strict=True):
                        field[player] = value
                elif values[0]:
                    held[player] = pressed[player] = True
                else:
                    held[player], released[player] = pressed[player], True
                applied.append(command if command.tick == tick else Command(name, values, player, tick))
        return applied, waiting

    def remember_controls(self) -> Callable[[], None]:
        """Internal: returns a function that resets the `input` resource to its present values.

        The entity under the pointer is cleared instead, because its id may be reused by then.
        """
        kept = [(field, field.copy()) for fields in self._fields.values() for field in fields]

        def put_back() -> None:
            for field, values in kept:
                field[:] = 0 if field.dtype == np.int64 else values

        return put_back


def _is_plain(values: Any, ranges: list[tuple[Any, Any]]) -> bool:
    """Whether `_plain` would return the values unchanged. A zero never counts, as it may be -0.0."""
    if type(values) is not tuple or len(values) != len(ranges):
        return False
    for at, (low, high) in enumerate(ranges):
        value = values[at]
        if not (type(value) is type(low) and value and low <= value <= high):
            return False
    return True


def _plain(values: Any, ranges: list[tuple[Any, Any]]) -> tuple[float, ...] | None:
    """The values as Python ints or floats, like their ranges. None if any is out of range."""
    if not isinstance(values, (tuple, list)) or len(values) != len(ranges):
        return None
    plain = []
    for value, (low, high) in zip(values, ranges, strict=True):
        if not (isinstance(value, _NUMBERS) and low <= value <= high):
            return None
        if type(low) is int and value % 1:
            return None
        plain.append(type(low)(value) + 0)  # Adding 0 turns -0.0, which hashes differently, into 0.0.
    return tuple(plain)
