"""What differs between two worlds: nothing, exactly when their hashes are equal."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import orjson

from cellengine.core.attributes.frozen import text_of
from cellengine.core.save.digest import counts, differing, digest_cells, form
from cellengine.core.save.state import NOBODY, Array, SavedCell, SavedColumn, State, live_state
from cellengine.core.save.writer import column_pieces
from cellengine.core.store.allocator import RETIRED, SLOT_MASK, Ids
from cellengine.standard.api import World

Kind = Literal["world", "entity", "cell", "field", "resource", "schema", "seen", "events", "attribute"]


@dataclass(frozen=True)
class Difference:
    """One way in which the worlds differ, for `count` entities. All of it is plain, JSON-able data.

    `examples` holds `(entity, a, b)` for the first of them, with values as a save spells them, and None
    where there is no entity. What `a` and `b` are depends on `kind`:

    - world: the values of `field`, which is "tick", "seed", "rolls", "parameters" or "next_id" (what a slot
      hands out next)
    - entity: whether the entity is alive
    - cell: whether it has `cell`, for an entity alive in both
    - field: the values of `cell.field`, for an entity that has the cell in both
    - resource: the same for a resource; with no `field`, whether the world has the resource
    - schema: the field's type, or None if there is no such field (only between two games)
    - seen: whether the `changed` filter of `system` has seen the entity, or the values it last saw
    - events: how many of the event `cell` are waiting for `system`; if as many, their contents differ
    - attribute: the values of `field` on `system`, or "as at first" for the one that `__init__` gave it
    """

    kind: Kind
    cell: str | None
    field: str | None
    count: int
    examples: tuple[tuple[int | None, Any, Any], ...]
    system: str | None = None


def diff(a: World, b: World, limit: int | None = None) -> list[Difference]:
    """`limit` bounds the examples of each difference, and making those is the only costly part."""
    first, second = (live_state(world.store, world.game.save_schema) for world in (a, b))
    return list(_Comparison(first, second, slice(limit)).run())


@dataclass(frozen=True)
class _Comparison:
    a: State
    b: State
    shown: slice

    def run(self) -> Iterator[Difference]:
        a, b = self.a, self.b
        for name in ("tick", "seed", "rolls"):
            if (first := getattr(a, name)) != (second := getattr(b, name)):
                yield Difference("world", None, name, 1, ((None, first, second),))
        if a.parameters.hashed != b.parameters.hashed:
            yield Difference(
                "world", None, "parameters", 1, ((None, a.parameters.given, b.parameters.given),)
            )
        yield from self._next_ids()
        yield from self._presence("entity", None, a.entities, b.entities)
        for name in sorted(a.cells.keys() | b.cells.keys()):
            yield from self._cell(name)
        yield from self._events()
        yield from self._attributes()
        for system in sorted(a.seen.keys() | b.seen.keys()):
            sides = a.seen.get(system, {}), b.seen.get(system, {})
            for name in sorted(sides[0].keys() | sides[1].keys()):
                rows = [_rows(side, name, "cell") for side in sides]
                ids = [side.ids[a.alive(side.ids) & b.alive(side.ids)] for side in rows]
                yield from self._presence("seen", name, ids[0], ids[1], system)
                yield from self._fields("seen", name, rows[0], rows[1], system)

    def _attributes(self) -> Iterator[Difference]:
        sides = self.a.attributes.changed(), self.b.attributes.changed()
        for key in sorted(sides[0].keys() | sides[1].keys()):
            if len({side[key].digest(key) if key in side else None for side in sides}) > 1:
                a, b = (
                    json.loads(text_of(side[key].trees[key])) if key in side else "as at first"
                    for side in sides
                )
                yield Difference("attribute", None, key[1], 1, ((None, a, b),), key[0])

    def _events(self) -> Iterator[Difference]:
        states = self.a, self.b
        for system, name in sorted(
            {(key, name) for s in states for key in s.events for name in s.events[key]}
        ):
            sides = [_rows(state.events.get(system, {}), name, "event") for state in states]
            if digest_cells({name: sides[0]}) != digest_cells({name: sides[1]}):
                yield Difference(
                    "events", name, None, 1, ((None, len(sides[0].ids), len(sides[1].ids)),), system
                )

    def _next_ids(self) -> Iterator[Difference]:
        """Slots that are empty in both worlds. The next id of one that was never used is its own number."""
        slots = np.tile(-np.arange(max(len(self.a.slots), len(self.b.slots))), (2, 1))
        used = np.zeros(slots.shape, np.bool_)
        for side, state in enumerate((self.a, self.b)):
            slots[side, : len(state.slots)], used[side, : len(state.slots)] = state.slots, True
        differs = (slots < 0).all(axis=0) & ((slots[0] != slots[1]) | (used[0] != used[1]))
        if count := int(differs.sum()):
            shown = differs.nonzero()[0][self.shown]
            ids = np.where(used & (slots == RETIRED), 0, -slots)[:, shown].T.tolist()
            examples = tuple((None, first or None, second or None) for first, second in ids)
            yield Difference("world", None, "next_id", count, examples)

    def _presence(
        self, kind: Kind, cell: str | None, first: Ids, second: Ids, system: str | None = None
    ) -> Iterator[Difference]:
        if np.array_equal(first, second):
            return
        ids = np.setxor1d(first, second, assume_unique=True)
        shown = ids[np.argsort(ids & SLOT_MASK, kind="stable")][self.shown]
        inside = np.isin(shown, first)
        examples = tuple(zip(shown.tolist(), inside.tolist(), (~inside).tolist(), strict=True))
        yield Difference(kind, cell, None, len(ids), examples, system)

    def _cell(self, name: str) -> Iterator[Difference]:
        first, second = (_rows(state.cells, name, "cell") for state in (self.a, self.b))
        yield from self._presence(
            "cell", name, first.ids[self.b.alive(first.ids)], second.ids[self.a.alive(second.ids)]
        )
        yield from self._fields("field", name, first, second)
        first, second = (_rows(state.cells, name, "resource") for state in (self.a, self.b))
        if counts(first) != counts(second):
            yield Difference("resource", name, None, 1, ((None, counts(first), counts(second)),))
        yield from self._fields("resource", name, first, second)

    def _fields(
        self, kind: Kind, cell: str, first: SavedCell, second: SavedCell, system: str | None = None
    ) -> Iterator[Difference]:
        if not np.array_equal(first.ids, second.ids):
            first, second = (
                first.only(np.isin(first.ids, second.ids)),
                second.only(np.isin(second.ids, first.ids)),
            )
        for name in {**first.columns, **second.columns} if len(first.ids) else ():
            left, right = first.columns.get(name), second.columns.get(name)
            if not left or not right or form(left) != form(right):
                yield Difference("schema", cell, name, 1, ((None, _type(left), _type(right)),), system)
            elif len(rows := differing(left, right).nonzero()[0]):
                shown = rows[self.shown]
                ids = [entity or None for entity in first.ids[shown].tolist()]
                examples = tuple(zip(ids, _plain(left, shown), _plain(right, shown), strict=True))
                yield Difference(kind, cell, name, len(rows), examples, system)


def _rows(cells: Mapping[str, SavedCell], name: str, kind: str) -> SavedCell:
    rows = cells.get(name)
    return rows if rows and rows.kind == kind and counts(rows) else SavedCell(kind, NOBODY, {})


def _type(column: SavedColumn | None) -> str | None:
    return f"{form(column)[0]}{list(form(column)[1]) or ''}" if column else None


def _plain(column: SavedColumn, rows: Array) -> Any:
    return orjson.loads(b"".join(column_pieces(column.data[rows], column.field.element.type)))
