"""Makes `add` start a tween, timer, path or emitter anew, where the entity still has an earlier one.

Otherwise `add` keeps the fields that it does not name, and the new one would be finished already, or loop
because the last one did.
"""

from collections.abc import Mapping
from typing import Any

from cellengine.core.commands.structure import Restart
from cellengine.core.store.buffers import Slots
from cellengine.core.store.table import Table

_MOTION = ("relative", "seconds", "delay", "easing", "mode", "times", "target")
_SEQUENCE = ("after", "again_after", "then", "paused")


def _reset(table: Table, slots: Slots, *fields: str) -> None:
    for column in map(table.column, fields):
        column.data[slots] = column.default


def _values(table: Table, slots: Slots, field: str) -> Any:
    return table.column(field).data[slots]


def _tween(table: Table, slots: Slots, given: Mapping[str, Any]) -> None:
    if "to" in given or "to_color" in given:
        _reset(table, slots[_values(table, slots, "finished")], "time")
        if "field" in given:
            _reset(table, slots, *_MOTION, *_SEQUENCE)


def _timer(table: Table, slots: Slots, given: Mapping[str, Any]) -> None:
    if "name" in given:
        _reset(table, slots[_values(table, slots, "name") != given["name"]], *table.columns)
    if "seconds" in given:
        _reset(table, slots[_values(table, slots, "finished")], "time", "finished")


def _path(table: Table, slots: Slots, given: Mapping[str, Any]) -> None:
    if "points" in given or "route" in given:
        _reset(table, slots[_values(table, slots, "finished")], "distance", "finished")
        _reset(table, slots, "route")


def _emitter(table: Table, slots: Slots, given: Mapping[str, Any]) -> None:
    if not given.keys().isdisjoint(("seconds", "rate", "burst")):
        seconds = _values(table, slots, "seconds")
        _reset(table, slots[(seconds > 0) & (_values(table, slots, "time") >= seconds)], "time")


RESTARTS: Mapping[str, Restart] = {
    "tween": _tween,
    "event_timer": _timer,
    "waypoint_path": _path,
    "particle_emitter": _emitter,
}
