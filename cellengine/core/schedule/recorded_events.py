"""Posts the events that a native loop recorded."""

import numpy as np
from numpy.typing import NDArray

from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.declared import i64_1d, i64_2d
from cellengine.compiler.native.function import kernel
from cellengine.compiler.programs import Site
from cellengine.core.schedule.record_words import positions_of, stored_values, width_of, words_of
from cellengine.core.store.column import Column
from cellengine.core.store.store import Store


class RecordedEvents:
    """The events of one kind that a loop's sites emit."""

    def __init__(self, store: Store, sites: tuple[Site, ...], name: str) -> None:
        self._store, self._name, self._table = store, name, store.events[name]
        own = {
            number: positions_of(site)
            for number, site in enumerate(sites)
            if site.action == "emit" and site.cells[0] == name
        }
        self._places: dict[Column, int] = {}
        """Where each field that some site sets is among an event's words. The tick comes first."""
        defaults = [0]
        for field in dict.fromkeys(field for fields in own.values() for field in fields):
            self._places[column := self._table.columns[field.name]] = len(defaults)
            defaults += words_of(field, column.default)
        self._defaults = np.array(defaults, np.int64)
        self._positions = np.zeros((len(sites), len(defaults)), np.int64)
        for number, fields in own.items():
            self._positions[number, 0] = 1
            for field, position in fields.items():
                place, width = self._places[self._table.columns[field.name]], width_of(field)
                self._positions[number, place : place + width] = range(position, position + width)

    def post(self, records: NDArray[np.int64]) -> None:
        bus = self._store.event_bus
        if not bus.has_readers(self._name):
            return
        words = _event_words(records, self._positions, self._defaults, self._store.tick)
        if len(words):
            values = {column: stored_values(column.field, words, at) for column, at in self._places.items()}
            bus.post(self._name, bus.batch(self._table, values, words[:, 0].copy()))


@kernel
def _event_words(records: i64_2d, positions: i64_2d, defaults: i64_1d, tick: int) -> Array:
    """A row of words for each event.

    `positions` has a row for each site: whether it emits this event, and then for each of an event's words,
    which word of the site's records it is, or 0 for the default.
    """
    count = 0
    for index in range(len(records)):
        count += positions[records[index, 0], 0]
    words, count = np.empty((count, len(defaults)), np.int64), 0
    for index in range(len(records)):
        site = records[index, 0]
        if positions[site, 0]:
            words[count, 0] = tick
            for place in range(1, len(defaults)):
                position = positions[site, place]
                words[count, place] = records[index, position] if position else defaults[place]
            count += 1
    return words
