"""Runs fades. They change scenes and states, so they are part of the simulation."""

from typing import Any

from cellengine.addons.states import STATE
from cellengine.core.errors import error, show, suggest
from cellengine.core.hooks import Hooks
from cellengine.core.schema.color import Color
from cellengine.core.schema.field import NO_ENTITY
from cellengine.core.store.event_bus import Inbox
from cellengine.core.store.events import Events
from cellengine.core.world.world import BaseWorld

_OPTIONS = "scene", "state", "color", "seconds", "direction", "hud"
_READER = "the plugin effects"
_ROUNDING = 1e-9


class Fades(Hooks):
    """Starts a fade for each `fade` event, and moves the resource `screen_fade` on in each tick."""

    def __init__(self, world: BaseWorld) -> None:
        self._world, bus = world, world.store.event_bus
        self._fade: Any = world.store.resource("screen_fade").row(0, NO_ENTITY)
        # Among the systems' inboxes, an event that waits between two ticks is saved and hashed.
        self._inbox = bus.inboxes[_READER, "fade"] = bus.open(Inbox(world.store.cells["fade"], _READER))
        self._before: float | None = None
        """The amount before the last tick, if a frame may be drawn between the two."""

    def cover(self, alpha: float) -> Color | None:
        """What is painted over a frame `alpha` of the way through the last tick."""
        now = self._fade.amount
        amount = now if self._before is None else self._before + (now - self._before) * alpha
        red, green, blue, opacity = self._fade.color
        return Color(red, green, blue, round(opacity * amount)) if amount > 0 else None

    def after_start(self) -> None:
        self._take_events()

    def after_replace(self) -> None:
        self._before = None

    def begin_tick(self) -> None:
        self._before = self._fade.amount

    def after_systems(self) -> None:
        self._take_events()
        fade, dt = self._fade, 1 / self._world.game.tick_rate
        if (phase := fade.phase) == "none":
            return
        step = dt / fade.seconds if fade.seconds else 1.0
        if phase == "out":
            fade.amount = 1 if fade.amount + step > 1 - _ROUNDING else fade.amount + step
            if fade.amount == 1:
                self._arrive()
        elif phase == "hold" and fade.hold_left > _ROUNDING:
            fade.hold_left = max(fade.hold_left - dt, 0)
        else:
            fade.amount = 0 if fade.amount - step < _ROUNDING else fade.amount - step
            fade.phase = "in" if fade.amount else "none"

    def _take_events(self) -> None:
        if self._inbox.count:
            events = Events(self._world.store.event("fade"), self._inbox.peek())
            self._inbox.replace(None)
            for event in events:
                self._start(event)

    def _start(self, event: Any) -> None:
        """A fade goes on from the present amount, so a system may ask for the same one in every tick."""
        fade = self._fade
        self._check(event)
        if not (event.scene or event.state) and (fade.scene or fade.state):
            return  # A flash does not call off a change of scene.
        if event.state and not event.scene and event.state == self._world.resource(STATE).next:
            return
        for name in _OPTIONS:
            setattr(fade, name, getattr(event, name))
        fade.phase, fade.hold_left = "out", event.hold
        if event.direction == "in":
            self._before = fade.amount = 1 if event.scene or event.state else fade.amount or 1
            self._arrive()

    def _check(self, event: Any) -> None:
        game = self._world.game
        if event.scene and not self._world.is_replica and event.scene not in game.prefabs:
            cause = f"prefab {show(event.scene)} is unknown"
            raise error(cause, suggest(event.scene, game.prefabs, "prefabs"), field="fade.scene")
        states = game.cells[STATE].fields["next"].values if STATE in game.cells else ()
        if event.state and event.state not in states:
            fix = suggest(event.state, states, "states") if states else "List the states in game.yaml."
            raise error(f"state {show(event.state)} is unknown", fix, field="fade.state")

    def _arrive(self) -> None:
        world, fade = self._world, self._fade
        scene, state, fade.scene, fade.state = fade.scene, fade.state, "", ""
        fade.phase = "none" if fade.direction == "out" else "hold"
        if scene or state:
            self._before = None  # No frame shows the new scene through the last of the fade.
        if scene and not world.is_replica:
            world.switch_scene(scene)
        if state:
            world.resource(STATE).next = state
        if fade.direction != "in":
            world.emit("faded", scene=scene, state=state)
