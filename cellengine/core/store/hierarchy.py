"""Parents and children.

The state is the `node.parent` column, which is always empty or a living entity, and never forms a cycle.
Lists of children are derived from it on first use, and kept up to date from then on.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from cellengine.core.errors import error
from cellengine.core.schema.field import NO_ENTITY
from cellengine.core.store import hierarchy_kernels as kernels
from cellengine.core.store.allocator import SLOT_MASK, Ids
from cellengine.core.store.buffers import Index, Slots, distinct, grown
from cellengine.core.store.result_array import ResultArray
from cellengine.core.store.table import Table

if TYPE_CHECKING:
    from cellengine.core.store.name_index import NameIndex

TRANSFORM_FIELDS = ("x", "y", "z", "rotation", "scale_x", "scale_y")


@dataclass(frozen=True, eq=False)
class Transforms:
    """Where entities are in the world, with their parents' transforms applied. From `World.transforms`.

    Each array is a copy, with a row per entity.
    The local point `p` of entity `i` is at `matrix[i] @ p + (x[i], y[i])`.
    """

    x: NDArray[np.float64]
    """Each entity's x in the world."""
    y: NDArray[np.float64]
    """Each entity's y in the world."""
    z: NDArray[np.float64]
    """Each entity's z in the world."""
    matrix: NDArray[np.float64]
    """Each entity's rotation and scale in the world, as a 2 by 2 matrix."""


class Hierarchy:
    """A store's tree of entities, as links between slots."""

    def __init__(self, nodes: Table, transforms: Table) -> None:
        """`nodes` and `transforms` are the tables of the cells `node` and `transform`."""
        self._store, self.nodes, self._transforms = nodes.store, nodes, transforms
        self.parents = self.nodes.column("parent")
        self._links: NDArray[np.int32] = np.zeros((0, 4), np.int32)
        self._known = True
        self._marks: NDArray[np.int32] = np.zeros(0, np.int32)
        # Scratch memory for `compose`, reused because touching fresh pages costs more than composing does.
        self._composed, self._trail = np.empty((0, 7)), np.empty((2, 0), np.int64)
        self._tree: tuple[int, kernels.TransformTree] | None = None

    def forget(self) -> None:
        """Drop the links after `node.parent` was overwritten. They are derived again when needed."""
        self._links, self._known = self._links[:0], False

    @property
    def flat(self) -> bool:
        """True if no entity has had a parent yet, so that callers can skip walking the tree."""
        if not self._known:
            self._known = True
            self.adopt(self.nodes.slots())
        return not len(self._links)

    def _current(self) -> NDArray[np.int32]:
        """The links, long enough for every slot."""
        self.flat  # noqa: B018 - derives them if they were forgotten
        if len(self._links) < self._store.capacity:
            self._links = grown(self._links, self._store.capacity, len(self._links))
        return self._links

    @property
    def links(self) -> NDArray[np.int32]:
        """The links: a row for every slot, or none while the store is `flat`."""
        return self._links if self.flat else self._current()

    def _scratch(self) -> NDArray[np.int32]:
        """A scratch array with a zero for each slot. Kernels mark slots in it, and clear it before they
        return.
        """
        if len(self._marks) < self._store.capacity:
            self._marks = np.zeros(self._store.capacity, np.int32)
        return self._marks

    def adopt(self, slots: Slots) -> None:
        """Link entities to the parents in their fields, which are known to be alive and to form no cycle."""
        parents = self.parents.readable[slots] & SLOT_MASK
        if parents.any() or not self.flat:
            kernels.adopt(self._current(), slots, parents)

    def release(self, slots: Slots) -> None:
        """Unlink entities from their parents, before they lose their node cell or are despawned."""
        if not self.flat:
            kernels.adopt(self._current(), slots, np.zeros_like(slots))

    def check_alive(self, parents: Ids) -> Slots:
        """The slots of parents, each of which must be living or NO_ENTITY."""
        slots = self._store.allocator.slots(parents)
        if (dead := (slots == 0) & (parents != NO_ENTITY)).any():
            raise error(
                f"entity {parents[dead.argmax()]} is not alive, so it cannot be a parent",
                "Check with alive(). For one that this system spawned, use world.set_parent().",
                field="node.parent",
            )
        return slots

    def check(self, slots: Slots, parents: Ids) -> None:
        """Raise unless these entities can all move under these parents."""
        parent_slots = self.check_alive(parents)
        if not parent_slots.any():
            return
        links = self._current()
        before = kernels.relink(links, slots, parent_slots)
        on_cycle = kernels.find_cycle(links, self._scratch(), slots)
        kernels.relink(links, slots[::-1].copy(), before[::-1].copy())
        if on_cycle:
            raise error(
                f"entity {self._store.allocator.ids[on_cycle]} would become its own ancestor",
                "Detach the descendant first.",
                field="node.parent",
            )

    def reparent(self, slots: Slots, parents: Ids) -> None:
        """Set the parents of entities that have the node cell. If it raises, none has changed."""
        self.check(slots, parents)
        self.parents.data[slots] = parents
        self.adopt(slots)

    def is_alone(self, slot: int) -> bool:
        """Whether an entity has neither parent nor children."""
        links = self._links if self._known else self.links
        return slot >= len(links) or not (links.item(slot, 0) or links.item(slot, 1))

    def descendants(self, slots: Slots, depth: int = -1) -> Slots:
        """Living entities and those below them, down to `depth` levels: each once, in ascending order."""
        if self.flat:
            return distinct(slots)
        found: Slots = kernels.descend(self._current(), self._scratch(), slots, depth)
        found.sort()
        return found

    def children(self, slot: int) -> Ids:
        """The ids directly below a living entity, in slot order."""
        return (
            np.zeros(0, np.int64)
            if self.flat
            else kernels.children(self.links, self._store.allocator.ids, slot)
        ).view(ResultArray)

    @cached_property
    def names(self) -> "NameIndex":
        """Finds slots by name. Until it is first used, nothing keeps track of names."""
        from cellengine.core.store.name_index import NameIndex

        return NameIndex(self.nodes)

    def find(self, path: str, under: int) -> int:
        """The first slot below `under` with this name, or this path of names joined by "/"; or 0."""
        return self.names.find(self.links, path, under)

    def parent_slots(self, index: Index) -> NDArray[np.int32] | None:
        """The slot of each entity's parent, or 0 for a root. None if no entity has had a parent yet."""
        return None if self.flat else self._current()[index, 0]

    def tree(self) -> kernels.TransformTree:
        """What `compose_one` takes. It is good until Python runs again."""
        store, table, links = self._store, self._transforms, self.links
        if (
            table.has_held_arrays
            or not self._tree
            or self._tree[0] != store.layout
            or self._tree[1][0] is not links
        ):
            store.allocate_word(table.word)
            columns: Any = tuple(table.columns[name].readable for name in TRANSFORM_FIELDS)
            self._tree = store.layout, kernels.TransformTree(links, table.word.data, table.bit, columns)
        return self._tree[1]

    def position(self, slot: int) -> tuple[float, float, float]:
        """A living entity's x, y and z in the world."""
        return kernels.compose_one(self.tree(), slot)[:3]

    def transforms(self, slots: Slots, local: list[Any] | None = None) -> Transforms:
        """Compose local transforms down from the roots. An entity without one is at its parent's origin.

        `local` stands in for the columns of TRANSFORM_FIELDS.
        """
        table = self._transforms
        self._store.allocate_word(table.word)
        local = local or [table.columns[name].readable for name in TRANSFORM_FIELDS]
        links = self.links
        if len(self._composed) <= len(links):
            self._composed, self._trail = (
                np.empty((len(links) + 1, 7)),
                np.empty((2, len(links) + 1), np.int64),
            )
        places, matrix = np.empty((3, len(slots))), np.empty((len(slots), 2, 2))
        room = self._scratch(), self._composed, *self._trail
        kernels.compose(links, *room, slots, table.word.data, table.bit, *local, places, matrix)
        return Transforms(places[0], places[1], places[2], matrix)
