"""Tells which entities are waiting to be despawned. It reads the queue of commands only when it is asked."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.compiler.programs import Recorded
from cellengine.core.commands.structure import Structure
from cellengine.core.store import by_id
from cellengine.core.store.buffers import grown


class Despawning:
    """A slot whose despawn is in the present queue has the mark `round`. A compiled loop marks its own."""

    def __init__(self, structure: Structure) -> None:
        self._structure, self._store = structure, structure.store
        self.marks: NDArray[np.int64] = np.zeros(0, np.int64)
        self.round = 0
        self._queue: list[Any] | None = None
        self._read = 0
        self._dying: tuple[Any, frozenset[int]] = None, frozenset()

    def catch_up(self) -> None:
        """Mark the despawns that were queued since the last call."""
        structure, store = self._structure, self._store
        if len(self.marks) < store.capacity:
            self.marks = grown(self.marks, store.capacity, len(self.marks))
        if (queue := structure.queue) is not self._queue:
            self._queue, self._read = queue, 0
            self.round += 1
        for apply, arguments in queue[self._read :]:
            if apply == structure.apply_despawn:
                entities = arguments[0]
            elif arguments and type(recorded := arguments[-1]) is Recorded:
                despawns = np.array([site.action == "despawn" for site in recorded.sites])
                entities = recorded.records[despawns[recorded.records[:, 0]], 1]
            else:
                continue
            allocator = store.allocator
            slots = allocator.slot(entities) if type(entities) is int else allocator.slots(entities)
            self.marks[slots], self.marks[0] = self.round, 0
        self._read = len(queue)

    def _leaving(self) -> frozenset[int]:
        """The slots of the despawn whose `on_exit` hooks are running."""
        if (slots := self._structure.observers.dying) is not self._dying[0]:
            self._dying = slots, frozenset(() if slots is None else slots.tolist())
        return self._dying[1]

    def has(self, entities: Any) -> Any:
        """See `World.despawning`."""
        self.catch_up()
        allocator, links, marks = self._store.allocator, self._store.hierarchy.links, self.marks
        leaving = self._leaving()
        if type(entities) is not int and by_id.is_many(entities):
            slots = allocator.slots(by_id.as_ids(entities))
            found = np.zeros(slots.shape, np.bool_)
            while slots.any():
                found |= (marks[slots] == self.round) | np.isin(slots, list(leaving))
                slots = links[slots, 0] if len(links) else slots * 0
            return found
        slot = allocator.slot(entities if type(entities) is int else by_id.as_entity(entities))
        while slot and marks.item(slot) != self.round and slot not in leaving:
            slot = links.item(slot, 0) if len(links) else 0
        return slot != 0
