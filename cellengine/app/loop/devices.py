"""Turns a window's keys, mouse and gamepads into commands, in the world's own coordinates."""

import math
from collections import deque
from collections.abc import Mapping

from cellengine.addons.input.bindings import MOUSE, PAD, POINTER, Binding, InputMap
from cellengine.addons.input.command import Command
from cellengine.draw.backend import DeviceEvent
from cellengine.draw.plugin import scene_of
from cellengine.draw.renderer import Renderer
from cellengine.standard.api import World

_HELD = 0.5
_CLICKS = frozenset(button for button in MOUSE if button.startswith("mouse_"))


class Devices:
    """Call `feed` after each `poll` of the window."""

    def __init__(
        self, world: World, declared: InputMap, window: Renderer, old: "Devices | None" = None
    ) -> None:
        """The keys that are down in `old` stay down."""
        self._world, self.map, self._window = world, declared, window
        self.buttons = declared.buttons
        self._present = {
            player
            for player, bindings in enumerate(declared.bindings)
            if any(button not in PAD for sides in bindings.values() for side in sides for button in side)
        }
        """The players who have keys, or have had a gamepad. The rest cost nothing in a frame."""
        self._events: deque[DeviceEvent] = deque()
        self.down: set[str] = old.down & self.buttons if old else set()
        self._focused = True
        self._pad_players: dict[int, int] = {}
        """The player of each gamepad."""
        self._pads: dict[int, dict[str, float]] = {}
        self._sent: dict[tuple[int, str], tuple[float, ...]] = {}
        self.cursor: tuple[float, ...] | None = old.cursor if old else None
        self._clicked = 0
        self._clicked_at: int | None = None
        # A loaded world may hold keys that nobody is pressing now.
        for player in range(len(declared.bindings)):
            world.input.release_all(player=player)

    def feed(self, ticks_run: int) -> None:
        """`ticks_run` is any count that rises with each tick."""
        for event in self._window.device_events():
            if event[0] == POINTER and self._events and self._events[-1][0] == POINTER:
                self._events.pop()
            self._events.append(event)
        # The pointer stays where it was clicked until a tick has seen the click.
        while self._events and not (self._events[0][0] == POINTER and self._clicked_at == ticks_run):
            name, values = self._events.popleft()
            if name == POINTER:
                self.cursor = values
            elif name == "focus":
                self._focused = bool(values[0])
                self.down = self.down if self._focused else set()
            elif name in self.buttons:
                (self.down.add if values[0] else self.down.discard)(name)
                if name in _CLICKS and values[0] and POINTER in self.map.controls:
                    self._point(click=True)
                    self._clicked_at = ticks_run
                self._send_levels()
        if not self.buttons.isdisjoint(PAD):
            self._read_pads(self._window.gamepads())
        self._send_levels()
        if POINTER in self.map.controls and self._clicked_at != ticks_run:
            self._point(click=False)

    def forget_click(self) -> None:
        """The world was replaced, so what was clicked is not there."""
        self._clicked = 0

    def _point(self, *, click: bool) -> None:
        if self.cursor is None:
            return
        (width, height), ratio = self._window.frame_size
        size = max(round(width / ratio), 1), max(round(height / ratio), 1)
        x, y = (value / ratio for value in self.cursor)
        if click:
            self._clicked = self._world.pick(x, y, size=size)
        self._send(0, POINTER, (*self._world.to_world(x, y, size=size), self._clicked))

    def _read_pads(self, pads: Mapping[int, Mapping[str, float]]) -> None:
        self._pad_players = {pad: player for pad, player in self._pad_players.items() if pad in pads}
        free = (
            player for player in range(len(self.map.bindings)) if player not in self._pad_players.values()
        )
        self._pad_players |= dict(zip(sorted(pads.keys() - self._pad_players.keys()), free, strict=False))
        self._present.update(self._pad_players.values())
        players = self._pad_players if self._focused else {}
        self._pads = {player: _pad_levels(pads[pad], self.map.dead_zone) for pad, player in players.items()}

    def _send_levels(self) -> None:
        for player in sorted(self._present):
            levels = self._pads.get(player, {}) | dict.fromkeys(self.down, 1.0)
            for name, sides in self.map.bindings[player].items():
                self._send(player, name, self._values(sides, levels))

    def _values(self, sides: Binding, levels: Mapping[str, float]) -> tuple[float, ...]:
        pushed = [max((levels.get(button, 0.0) for button in side), default=0.0) for side in sides]
        if len(pushed) == 1:
            return (int(pushed[0] >= _HELD),)
        if len(pushed) == 2:
            return (pushed[1] - pushed[0],)
        return self._direction(pushed[1] - pushed[0], pushed[3] - pushed[2])

    def _direction(self, right: float, down: float) -> tuple[float, float]:
        """The direction in the world that looks like this on the screen. Its length is 1 at most."""
        if not (length := min(math.hypot(right, down), 1.0)):
            return 0.0, 0.0
        cameras = scene_of(self._world).cameras()
        turn = cameras[0].rotation if cameras else 0.0
        cos, sin = math.cos(turn), math.sin(turn)
        x, y = map(float, self._world.game.view.unproject(cos * right - sin * down, sin * right + cos * down))
        whole = math.hypot(x, y)
        return x / whole * length, y / whole * length

    def _send(self, player: int, name: str, values: tuple[float, ...]) -> None:
        # Only changes are sent, so that a script can drive the controls that nobody is touching.
        at_rest = None if name == POINTER else (0,) * len(values)
        if values != self._sent.get((player, name), at_rest):
            self._sent[player, name] = values
            self._world.input.send(Command(name, values, player))


def _pad_levels(state: Mapping[str, float], dead_zone: float) -> dict[str, float]:
    """Each of `PAD` from 0 to 1. The dead zone of a stick is round, so that it bends no direction."""

    def live(amount: float) -> float:
        return min(max(amount - dead_zone, 0.0) / (1 - dead_zone), 1.0)

    levels = dict(state)
    for side in ("left", "right"):
        levels[f"pad_{side}_trigger"] = live(state.get(f"pad_{side}_trigger", 0.0))
        x, y = state.get(f"pad_{side}_x", 0.0), state.get(f"pad_{side}_y", 0.0)
        if length := math.hypot(x, y):
            for direction, amount in (("left", -x), ("right", x), ("up", -y), ("down", y)):
                levels[f"pad_{side}_stick_{direction}"] = max(amount, 0.0) / length * live(length)
    return levels
