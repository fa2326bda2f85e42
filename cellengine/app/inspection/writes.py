"""Finds which systems change one field, by reading it after each of them.

Comparing values catches every writer, compiled ones too. It misses only a write of the same value.
"""

import itertools
from dataclasses import dataclass
from typing import Any

from cellengine.addons.input.command import Command
from cellengine.app.inspection.stepping import tick_in_parts
from cellengine.app.inspection.values import Plain, column_values, one
from cellengine.core.attributes.frozen import Attributes
from cellengine.core.hooks import Observer
from cellengine.core.save.snapshot import Snapshot
from cellengine.core.schedule.runner import Runner
from cellengine.core.schema.field import NO_ENTITY
from cellengine.core.store.store import Store
from cellengine.core.world.build import blank_world
from cellengine.core.world.starting import run_start
from cellengine.standard.api import Game, World

INPUT, ENGINE = "(input)", "(engine)"


@dataclass(frozen=True)
class WatchedField:
    """A field of an entity, or with NO_ENTITY of a resource."""

    entity: int
    cell: str
    field: str

    def read(self, store: Store) -> Any:
        """None while the entity or its cell is absent."""
        if self.entity == NO_ENTITY:
            table, slot = store.resources[self.cell], 0
        else:
            table, slot = store.tables[self.cell], store.allocator.slot(self.entity)
            if not table.has_one(slot):
                return None
        return column_values(table.columns[self.field], one(slot))[0]


class FieldTrace:
    """The changes to a field in one tick. Make it before the tick, and give `probe` to the schedule."""

    def __init__(self, store: Store, watched: WatchedField) -> None:
        self._store, self._watched = store, watched
        self._value = watched.read(store)
        self.writes: list[Plain] = []

    def probe(self, runner: Runner | None) -> None:
        self.blame(ENGINE if runner is None else runner.definition.key)

    def blame(self, writer: str) -> None:
        value = self._watched.read(self._store)
        if repr(value) != repr(self._value):  # Unlike ==, this tells 1 from true.
            self.writes.append({"system": writer, "from": self._value, "to": value})
            self._value = value


class Rerun(Observer):
    """Runs a past tick again in a world of its own, to trace a field that was chosen too late."""

    def __init__(self, game: Game) -> None:
        self._game = game
        self._world: World | None = None
        self._trace: FieldTrace | None = None

    def writes(
        self,
        before: Snapshot,
        commands: list[Command],
        watched: WatchedField,
        digest: str,
        parts: int | None = None,
    ) -> list[Plain] | None:
        """In a tick, or its first `parts` systems. None unless that leads to the hash `digest` again."""
        try:
            world = self._world = self._world or self._new_world()
            world.restore(before)
            if commands:
                world.input.send_recorded(*commands)
            trace = self._trace = FieldTrace(world.store, watched)
            world.schedule.probe = trace.probe
            list(itertools.islice(tick_in_parts(world), parts))
            world.schedule.rest_of_tick = None
        except Exception:  # The real tick passed, so this says only that the copy is not faithful.
            return None
        return trace.writes if world.hash() == digest else None

    def _new_world(self) -> World:
        game = self._game
        world = blank_world(World, game, 0)
        if world.schedule.needs_start(Attributes()):
            run_start(world, game.config.start)
        world.schedule.prepare()
        world.hooks.add(self)
        return world

    # The rest is called by that world.

    def begin_tick(self) -> None:
        if self._trace is not None:
            self._trace.blame(INPUT)
