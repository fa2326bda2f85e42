"""What using a widget does: its part on the player's side at once, and a command for the world's part."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from cellengine.addons.ui import COMMAND, WAITING
from cellengine.addons.ui.model.cells import COMMAND_LENGTH, MOST_ENTITIES
from cellengine.addons.ui.model.commands import WidgetCommands, event_of, pack, uses_effects
from cellengine.addons.ui.model.expressions import expression
from cellengine.addons.ui.model.reading import BindingScope, BoundField
from cellengine.addons.ui.model.spec import Given
from cellengine.addons.ui.view.screens import PlayerScreens
from cellengine.addons.ui.view.widget import Widget
from cellengine.core.errors import CellEngineError, CellEngineWarning, error, from_game_code, show, suggest
from cellengine.core.schema.json_value import freeze

_ROUND_TRIP = 1.0
"""For how many seconds a client shows the player's choice before it believes the server again."""
_DRAG_PERIOD = 0.05
"""The seconds between two commands from a slider that is being dragged."""


def _is_small(value: Any) -> bool:
    """A table's row, say, is not sent. The simulation has its own."""
    return isinstance(value, int | float | str) or (
        isinstance(value, list | dict) and len(pack(value)[0]) < 1000
    )


def row_index(widget: Widget) -> int | None:
    return next((each.row[0] for each in widget.line() if each.row), None)


def has_effects(widget: Widget) -> bool:
    return any(widget.spec.values[name] for name in ("emit", "set", "do", "open"))


def can_drag(widget: Widget) -> bool:
    return (
        widget.kind == "slot"
        and widget.enabled
        and widget.spec.holds("drag", widget.scope, bool(widget.value))
    )


def _drop_scope(target: Widget, source: Widget) -> BindingScope:
    return target.scope.within(value=target.value, dragged=source.value, dragged_index=row_index(source))


def accepts(target: Widget, source: Widget) -> bool:
    if target is source or target.kind != "slot" or not target.enabled:
        return False
    swaps_back = target.value and not target.spec.values["drop"]
    return target.spec.holds("accepts", _drop_scope(target, source)) and (
        not swaps_back or source.spec.holds("accepts", _drop_scope(source, target))
    )


class WidgetUse:
    """`actions` are the interface's own, each of which takes the widget and then its arguments."""

    def __init__(self, screens: PlayerScreens, actions: Mapping[str, Callable[..., object]]) -> None:
        self._screens, self._world, self._actions = screens, screens.world, actions
        self._unsent: tuple[Widget, Any] | None = None
        self._pending: dict[Widget, float] = {}
        """For each widget that shows the player's choice: until which tick, or on a client time."""
        self._time = self._dragged_at = 0.0
        self._sent_at = -1
        self._tick, self._tick_changes = self._world.tick, 0

    def _ticks(self) -> int:
        """A count that rises when the world's tick changes, even if a load has turned that back."""
        if self._tick != self._world.tick:
            self._tick, self._tick_changes = self._world.tick, self._tick_changes + 1
        return self._tick_changes

    @property
    def waiting(self) -> bool:
        """Whether a command has yet to be carried out."""
        left = freeze(self._world.store.resources[WAITING].columns["commands"].cells[0])
        return self._sent_at == self._ticks() or left.text != b"[]"

    def sound(self, name: str) -> None:
        """Play one of the theme's sounds, if the game has the plugin for that."""
        if (clip := self._screens.metrics.theme.sounds.get(name)) and "audio" in self._world.game.services:
            self._world.services["audio"].play(clip)

    def use(self, widget: Widget, verb: str, value: Any = None, *, dragging: bool = False) -> None:
        """`value` is a control's new value, or the slot that is dropped. With `dragging`, more will come."""
        spec = widget.spec
        writes: list[tuple[BoundField | None, Any]] = []
        if verb == "drop":
            scope = _drop_scope(widget, value)
            if not spec.values["drop"]:
                writes = [(spec.place(scope), value.value), (value.spec.place(value.scope), widget.value)]
            value = value.address()
        else:
            scope = widget.scope.within(value=widget.value if verb == "press" else value)
        if verb in ("change", "submit"):
            writes = [(place := spec.place(scope), value)]
            self._show(widget, value, waits=place is not None and place.in_world)
        event, effects = event_of(spec, verb), uses_effects(spec, verb)
        given: dict[str, Given] = {}
        for target, each in spec.given.get("set", {}).items() if effects else ():
            writes.append((expression(target).place(scope), each.read(scope)))
            given[f"set {target}"] = each
        with self._warning(widget):
            given |= spec.event_fields(self._world.store.event(event).cell, verb == "drop") if event else {}
            if event or any(place is not None and place.in_world for place, _ in writes):
                sent = {name: each.read(scope) for name, each in given.items() if each.expressions}
                sent = {
                    name: each
                    for name, each in sent.items()
                    if _is_small(each) and not (name == "value" and each is value)
                }
                self._queue(widget, [verb, widget.address(), value, sent], dragging)
            for place, written in writes:
                if place is not None and not place.in_world:
                    place.write(written)
            if effects:
                self._act(widget, scope)

    @contextmanager
    def _warning(self, widget: Widget) -> Iterator[None]:
        """A widget that cannot do its job does not end the game."""
        try:
            yield
        except CellEngineError as failure:
            if from_game_code(failure):
                raise
            warnings.warn(f"{widget!r} did not work: {failure}", CellEngineWarning, stacklevel=1)

    def _act(self, widget: Widget, scope: BindingScope) -> None:
        added = self._screens.registry.actions
        for name, arguments in widget.spec.actions:
            values = [each.read(scope) for each in arguments]
            if name in added:
                added[name](self._screens.side, *values)
            elif name in self._actions:
                self._actions[name](widget, *values)
            else:
                raise error(
                    f"action {show(name)} is unknown", suggest(name, [*self._actions, *added], "actions")
                )
        if screen := widget.spec.values["open"]:
            self._screens.open(screen, widget, widget.scope)

    def _show(self, widget: Widget, value: Any, *, waits: bool) -> None:
        widget.value = value
        self._screens.tree.repaint(widget)
        if waits:
            widget.pending, self._pending[widget] = (value,), float("inf")
        elif "bind" in widget.spec.bindings:
            self._pending[widget] = -1  # The source may refuse or change the value.

    def _queue(self, widget: Widget, command: list[Any], dragging: bool) -> None:
        if self._unsent is not None and self._unsent[0] is not widget:
            self.flush()
        self._unsent = widget, command
        if not dragging:
            self.flush()

    def flush(self) -> None:
        """Send the value of the slider that is being dragged."""
        if self._unsent is None:
            return
        (widget, command), self._unsent, world = self._unsent, None, self._world
        self._sent_at, self._dragged_at = self._ticks(), self._time
        if widget in self._pending:
            self._pending[widget] = self._time + _ROUND_TRIP if world.is_replica else self._ticks()
        data, entities = pack(command)
        if len(data.encode()) > COMMAND_LENGTH or len(entities) > MOST_ENTITIES:
            raise error("its command is too large", "Give its event fewer or shorter values.")
        if not world.is_replica:
            world.input.send_event(COMMAND, {"data": data, "entities": entities})
            return
        (screen, key, _), client = command[1][0], world.client()
        if client and screen is None and not client.net_id_of(int(key)):
            # The server has no such widget. The event reaches it only if it is one of the game's commands.
            WidgetCommands(world, self._screens.registry, None).carry_out(client.player, data, entities)
            world.store.event_bus.notify_subscribers()
        elif client and client.connected:
            client.command(COMMAND, data=data, entities=entities)

    def frame(self, seconds: float) -> None:
        self._time += seconds
        if self._time >= self._dragged_at + _DRAG_PERIOD and not self._screens.side.paused:
            self.flush()

    def expire(self) -> None:
        """Show the bound value again in the widgets whose commands have had their time."""
        if not self._pending:
            return
        now = self._time if self._world.is_replica else -0.5 if self.waiting else self._ticks()
        for widget in [each for each, end in self._pending.items() if now > end]:
            del self._pending[widget]
            widget.pending = None
            if widget.alive:
                self._screens.tree.refresh(widget)
