"""Turns a player's keys, mouse and gamepads into commands, in the world's own coordinates."""

import math
from collections import deque
from collections.abc import Mapping

from cellengine.addons.input.bindings import MOUSE, PAD, POINTER, Binding, InputMap
from cellengine.addons.input.command import Command
from cellengine.draw.frontend import Frontend, PlayerEvent
from cellengine.draw.gamepad import HELD, pad_levels
from cellengine.draw.player_side import PlayerSide
from cellengine.draw.plugin import scene_of

_CLICKS = frozenset(button for button in MOUSE if button.startswith("mouse_"))
_NO_CONTROLS = InputMap()


class Devices(Frontend):
    """The frontend of a game's `input` section. It gets what no menu has taken."""

    order = -100

    def __init__(self, side: PlayerSide) -> None:
        self._side, self._world = side, side.world
        self._events: deque[PlayerEvent] = deque()
        self._down: set[str] = set()
        self._pad_players: dict[int, int] = {}
        """The player of each gamepad."""
        self._pads: dict[int, dict[str, float]] = {}
        self._sent: dict[tuple[int, str], tuple[float, ...]] = {}
        self._cursor: tuple[float, float] | None = None
        self._clicked = 0
        self._clicked_at: tuple[int, int] | None = None
        self._declared = self._read_declared()
        self.rebind(self._declared)

    def rebind(self, bindings: InputMap) -> None:
        """Use other buttons for the same controls. Keys that are down stay down."""
        self.map, self._buttons = bindings, bindings.buttons
        self._down &= self._buttons
        self._present = {
            player
            for player, own in enumerate(bindings.bindings)
            if any(button not in PAD for sides in own.values() for side in sides for button in side)
        }
        """The players who have keys, or have had a gamepad. The rest cost nothing in a frame."""

    def open(self) -> None:
        if self._side.loop is not None:  # A program with a loop of its own may be holding controls itself.
            self._release_all()

    def close(self) -> None:
        self._down.clear()
        self._events.clear()

    def reloaded(self) -> None:
        if (declared := self._read_declared()) != self._declared:
            self._declared, self._pad_players = declared, {}
            self.rebind(declared)
            if self._side.window is not None:
                self._release_all()

    def loaded(self) -> None:
        self._clicked = 0

    def handle(self, event: PlayerEvent) -> bool:
        bound = event.button in self._buttons
        if event.pad >= 0:
            return False  # Gamepads are read as levels, once a frame.
        if event.kind == "pointer" and self._events and self._events[-1].kind == "pointer":
            self._events[-1] = event
        elif event.kind in ("pointer", "blur") or (bound and event.kind != "repeat"):
            self._events.append(event)
        return bound

    def frame(self, seconds: float) -> None:
        loop = self._side.loop
        ticks = self._world.tick, 0 if loop is None else loop.ticks_run
        points = POINTER in self.map.controls
        # The pointer stays where it was clicked until a tick has seen the click.
        while self._events and not (self._events[0].kind == "pointer" and self._clicked_at == ticks):
            event = self._events.popleft()
            if event.kind == "pointer":
                self._cursor = event.x, event.y
            elif event.kind == "blur":
                self._down.clear()
            else:
                (self._down.add if event.kind == "press" else self._down.discard)(event.button)
                if points and event.button in _CLICKS and event.kind == "press":
                    self._point(click=True)
                    self._clicked_at = ticks
                self._send_levels()
        if not self._buttons.isdisjoint(PAD):
            self._read_pads(self._side.gamepads)
        self._send_levels()
        if points and self._clicked_at != ticks and not self._side.paused:
            self._point(click=False)

    def _read_declared(self) -> InputMap:
        declared: InputMap = self._world.game.plugins.settings.get("input", _NO_CONTROLS)
        return declared

    def _release_all(self) -> None:
        """A loaded world may hold keys that nobody is pressing now."""
        self._sent.clear()
        for player in range(len(self.map.bindings) if self.map is not _NO_CONTROLS else 0):
            self._world.input.release_all(player=player)

    def _point(self, *, click: bool) -> None:
        if self._cursor is None:
            return
        (x, y), size, (box, scale) = self._cursor, self._side.size, self._side.canvas
        if self._world.game.view.scale != "none":  # In the game's pixels, its size would be rounded.
            x, y, size = x * scale, y * scale, box[2:]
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
        self._pads, taken = {}, self._side.taken_from_pads
        for pad, player in self._pad_players.items() if self._side.focused else ():
            levels = pad_levels(pads[pad], self.map.dead_zone).items()
            self._pads[player] = {button: level for button, level in levels if (pad, button) not in taken}

    def _send_levels(self) -> None:
        blocked = any(each.blocks_input for each in self._side.frontends())
        for player in sorted(self._present):
            levels = {} if blocked else self._pads.get(player, {}) | dict.fromkeys(self._down, 1.0)
            for name, sides in self.map.bindings[player].items():
                self._send(player, name, self._values(sides, levels))

    def _values(self, sides: Binding, levels: Mapping[str, float]) -> tuple[float, ...]:
        pushed = [max((levels.get(button, 0.0) for button in side), default=0.0) for side in sides]
        if len(pushed) == 1:
            return (int(pushed[0] >= HELD),)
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
