"""Finds which of many bindings have changed, mostly without evaluating them.

A binding is evaluated once while what it reads is noted. After that only those inputs are compared: the raw
values of single fields, in one pass with no Python per field, and a probe for each other thing.
"""

import ast
from collections.abc import Callable, Hashable
from functools import lru_cache, partial
from operator import attrgetter, getitem
from typing import Any

from cellengine.addons.ui.model.expressions import WORLD_FUNCTIONS, Expression
from cellengine.addons.ui.model.reading import BindingScope, EntityId, WorldReader
from cellengine.core.schema.json_value import freeze
from cellengine.core.schema.timed import outdated_by
from cellengine.core.store.allocator import SLOT_MASK
from cellengine.core.store.column import Column
from cellengine.core.store.row import Row, table_of

_CELLS = attrgetter("cells")
_IMMUTABLE = (str, int, float, type(None), Row)
Watched = tuple[Expression, BindingScope, bool]
"""A binding, its scope, and whether it gives a list's items."""
Inputs = tuple[list[tuple[Column, int]], dict[Hashable, Callable[[], Any]]]
"""The single fields that a binding has read, and its other inputs' probes."""


@lru_cache(4096)
def _names_in(binding: Expression) -> frozenset[str]:
    """Its names, and those of its functions that read the world."""
    nodes = list(ast.walk(binding.tree))
    called = {node.func for node in nodes if isinstance(node, ast.Call)}
    names = (node for node in nodes if isinstance(node, ast.Name))
    return frozenset(node.id for node in names if node not in called or node.id in WORLD_FUNCTIONS)


def _snapshot(value: Any) -> Any:
    """A player-side source may change its list or its dict in place."""
    return value.copy() if type(value) in (list, dict) else value


def _contents(column: Column, slot: int) -> bytes:
    return freeze(column.cells[slot]).text if column.field.type == "json" else column.readable[slot].tobytes()


class _Tracer:
    """Stands in for a reader's getters, and notes what they are asked for."""

    def __init__(self, reader: WorldReader) -> None:
        self._getters, self._tables = reader.getters, reader.world.store.tables
        self.inputs: Inputs = [], {}

    def __getitem__(self, key: tuple[type, str]) -> Callable[[Any], Any]:
        return partial(self._read, key)

    def _read(self, key: tuple[type, str], value: Any) -> Any:
        (fields, probes), name = self.inputs, key[1]
        if type(value) is EntityId and name in self._tables:
            probes[self._tables[name]] = partial(getattr, self._tables[name], "version")
        elif isinstance(value, Row) and name in (table := table_of(value)).columns:
            slot = value.eid & SLOT_MASK
            for column in map(table.column, (name, *(outdated_by(table.cell.fields, name) or ()))):
                if column.field.shape or column.field.type in ("list", "json"):
                    probes[column, slot] = partial(_contents, column, slot)
                else:
                    fields.append((column, slot))
        return self._getters[key](value)


class BindingWatch:
    """`steady` names the reader's sources that never change."""

    def __init__(self, reader: WorldReader, steady: frozenset[str], bindings: list[Watched]) -> None:
        self._reader, self._store, self._steady, self._bindings = reader, reader.world.store, steady, bindings
        self._values = [self._read(at) for at in range(len(bindings))]
        self._sign: object = None
        self._inputs: dict[int, Inputs] = {}
        self._always: list[int] = []
        """The bindings whose inputs cannot be watched."""
        self._raw: list[Any] = []
        self._probed: list[Any] = []
        self._index()

    def _read(self, at: int) -> Any:
        binding, scope, is_items = self._bindings[at]
        value = binding.read(scope)
        if is_items and hasattr(value, "__len__") and not isinstance(value, list | dict | str):
            return list(value.values() if hasattr(value, "values") else value)
        return _snapshot(value)

    def changed(self) -> list[int]:
        """The places in the list of the bindings whose values differ since the last call."""
        if (sign := (self._store.layout, self._store.strings)) != self._sign:
            self._sign, self._inputs, self._always = sign, {}, []
            return self._trace(list(range(len(self._bindings))))
        found = [at for at in self._always if self._differs(at, self._read(at))]
        raw, probed = (
            list(map(getitem, map(_CELLS, self._columns), self._slots)),
            [probe() for probe in self._probes],
        )
        if raw == self._raw and probed == self._probed:
            return found
        stale = {self._owners[at] for at, value in enumerate(raw) if value != self._raw[at]}
        stale.update(
            *(users for users, now, old in zip(self._users, probed, self._probed, strict=True) if now != old)
        )
        self._raw, self._probed = raw, probed
        return sorted(found + self._trace(list(stale)))

    def _differs(self, at: int, value: Any) -> bool:
        before, self._values[at] = self._values[at], value
        return bool(value != before)

    def _trace(self, places: list[int]) -> list[int]:
        reader, found, is_new = self._reader, [], False
        getters, tracer = reader.getters, _Tracer(reader)
        reader.getters = tracer
        try:
            for at in places:
                inputs: Inputs = [], {}
                tracer.inputs = inputs
                found += [at] if self._differs(at, self._read(at)) else []
                old = self._inputs.pop(at, None)
                if self._probe_names(at, inputs[1]):
                    self._inputs[at] = inputs
                else:
                    self._always.append(at)
                is_new |= (
                    at not in self._inputs or not old or (old[0], [*old[1]]) != (inputs[0], [*inputs[1]])
                )
        finally:
            reader.getters = getters
        if is_new:
            self._index()
        return found

    def _probe_names(self, at: int, probes: dict[Hashable, Callable[[], Any]]) -> bool:
        """Add a probe for each name in a binding. False if one may change in a way that no probe shows."""
        (binding, scope, _), reader = self._bindings[at], self._reader
        own = scope.flattened().names
        for name in _names_in(binding) - self._steady:
            if name in own:
                if not isinstance(own[name], _IMMUTABLE):
                    return False
            elif name in reader.sources or name in WORLD_FUNCTIONS:
                return False
            elif name not in self._store.resources:
                probes[name] = partial(getitem, reader, name)
        return True

    def _index(self) -> None:
        fields: list[Any] = [
            (column, slot, at) for at, (read, _) in self._inputs.items() for column, slot in read
        ]
        self._columns, self._slots, self._owners = ([each[part] for each in fields] for part in range(3))
        shared: dict[Hashable, tuple[Callable[[], Any], list[int]]] = {}
        for at, (_, probes) in self._inputs.items():
            for key, probe in probes.items():
                shared.setdefault(key, (probe, []))[1].append(at)
        self._probes, self._users = (
            [probe for probe, _ in shared.values()],
            [users for _, users in shared.values()],
        )
        self._raw = list(map(getitem, map(_CELLS, self._columns), self._slots))
        self._probed = [probe() for probe in self._probes]
