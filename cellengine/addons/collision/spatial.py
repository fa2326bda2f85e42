"""`world.spatial`: overlap, nearest and ray queries about colliders."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cellengine.addons.collision import contacts, distances, pairs
from cellengine.addons.collision.index.index import (
    SpatialIndex,
    find_all,
    find_all_of_many,
    find_first,
    find_first_of_many,
    load_kernels,
)
from cellengine.addons.collision.narrow import CIRCLE, NEAREST, RAY, RECTANGLE
from cellengine.addons.collision.shapes import Colliders
from cellengine.compiler.native.function import warm_up
from cellengine.core.errors import error, show
from cellengine.core.schema.field import MAX_ID, NO_ENTITY
from cellengine.core.store.allocator import Ids
from cellengine.core.store.by_id import as_ids, is_many
from cellengine.core.store.result_array import ResultArray
from cellengine.core.store.store import Store
from cellengine.core.store.wrapping import wrap_of
from cellengine.draw.arguments import array
from cellengine.draw.scratch import Scratch
from cellengine.math.warming import warm_up_maths

ALL_LAYERS = 2**32 - 1
Fields = dict[str, NDArray[Any]]
_IDS = {int, np.int64}
_NUMBERS = {float, np.float32, np.float64, *_IDS}


@dataclass(frozen=True, eq=False)
class RayHit:
    """What `Spatial.ray` found: numbers for one ray, and arrays for many."""

    entity: Any
    """The collider that was hit, or NO_ENTITY."""
    x: Any
    """The x of the hit, or of the ray's end if it hit nothing."""
    y: Any
    """The same for y."""
    distance: Any
    """From the ray's start to (x, y)."""
    normal_x: Any
    """The x of the unit normal of the surface that was hit, or 0."""
    normal_y: Any
    """The same for y."""


class Spatial:
    """`world.spatial`: queries about the entities with a `collider` and a `transform`, as they are now.

    Touching counts as overlapping. A query costs by what it finds, and compiles in a system's `update`. From
    Python, arrays ask many in one call. `mask` is the layers to look for, and `ignore` an id to skip, or one
    for each query. A wrong argument raises CellEngineError.
    """

    def __init__(self, store: Store, scratch: Scratch | None = None) -> None:
        self._store = store
        self._index: SpatialIndex | None = None
        self.scratch = scratch or Scratch()
        """Internal: the memory that `pairs` and `collide` use again."""
        self.contacts = contacts.Contacts(store, self.scratch)
        """Internal: what runs `collide`."""
        self.rewind: Callable[[int], Spatial] | None = None
        """Internal: set by a server, to answer `seen_by`."""

    def seen_by(self, player: int) -> "Spatial":
        """A `Spatial` whose colliders are where a player's screen showed them when they gave this input.

        Only a server keeps past positions. In any other world, and for a player with no client, it answers
        for the present.
        """
        if not isinstance(player, Integral) or player < 0:
            raise error(f"{show(player)} is not a player", "Pass one number, such as net_owner.player.")
        return self.rewind(int(player)) if self.rewind else self

    def pairs(self) -> Ids:
        """Each pair that overlaps and whose layers and masks match, once: (n, 2) ids, in slot order."""
        colliders = self.read_colliders()
        return pairs.as_ids(pairs.overlapping(colliders), colliders.ids).view(ResultArray)

    def within(
        self, x: ArrayLike, y: ArrayLike, radius: ArrayLike, *, mask: int = ALL_LAYERS, ignore: Any = None
    ) -> Ids:
        """The ids of the colliders that overlap a circle. For many circles, rows of a circle's index and an
        id.
        """
        found: Ids = self._ask(find_all, find_all_of_many, CIRCLE, x, y, radius, 0.0, mask, ignore)
        return found.view(ResultArray)

    def in_rectangle(
        self,
        left: ArrayLike,
        top: ArrayLike,
        right: ArrayLike,
        bottom: ArrayLike,
        *,
        mask: int = ALL_LAYERS,
        ignore: Any = None,
    ) -> Ids:
        """Like `within`, for the rectangle between two opposite corners."""
        found: Ids = self._ask(find_all, find_all_of_many, RECTANGLE, left, top, right, bottom, mask, ignore)
        return found.view(ResultArray)

    def nearest(
        self,
        x: ArrayLike,
        y: ArrayLike,
        radius: ArrayLike = np.inf,
        *,
        mask: int = ALL_LAYERS,
        ignore: Any = None,
    ) -> Any:
        """The collider whose edge is nearest and within `radius`, or NO_ENTITY. For many points, an array."""
        return self._ask(find_first, find_first_of_many, NEAREST, x, y, radius, 0.0, mask, ignore)[0]

    def ray(
        self,
        x: ArrayLike,
        y: ArrayLike,
        to_x: ArrayLike,
        to_y: ArrayLike,
        *,
        mask: int = ALL_LAYERS,
        ignore: Any = None,
    ) -> RayHit:
        """The first collider on the way from one point to another."""
        entity, *rest = self._ask(find_first, find_first_of_many, RAY, x, y, to_x, to_y, mask, ignore)
        return RayHit(entity, *(rest if type(entity) is int else rest[0]))

    def offset(self, x: ArrayLike, y: ArrayLike, to_x: ArrayLike, to_y: ArrayLike) -> tuple[Any, Any]:
        """What to add to one point to reach another. Where space wraps, it is the short way round."""
        return self._measure(x, y, to_x, to_y)[:2]

    def distance(self, x: ArrayLike, y: ArrayLike, to_x: ArrayLike, to_y: ArrayLike) -> Any:
        """The length of `offset`."""
        return self._measure(x, y, to_x, to_y)[2]

    def wrap(self, x: ArrayLike, y: ArrayLike) -> tuple[Any, Any]:
        """The same point inside the space. Along an axis that does not wrap, it stays as it is."""
        if not {type(x), type(y)} <= _NUMBERS:
            asked, _, several = _query_rows((x, y, 0.0, 0.0), None)
            if several:
                return tuple(distances.inside_many(asked, wrap_of(self._store)))
            x, y = asked[0, :2].tolist()
        return distances.inside(x, y, wrap_of(self._store))

    def _measure(self, *ends: Any) -> tuple[Any, Any, Any]:
        if not set(map(type, ends)) <= _NUMBERS:
            asked, _, several = _query_rows(ends, None)
            if several:
                return tuple(distances.measure_many(asked, wrap_of(self._store)))
            ends = asked[0].tolist()
        return distances.measure(ends[0], ends[1], ends[2], ends[3], wrap_of(self._store))

    def collide(self, dt: float) -> tuple[Fields, Fields]:
        """Do the work of the Collide system, and return the fields of its enter and of its exit events.

        Raises CellEngineError unless game.yaml lists Collide.
        """
        if self._store.read_only:
            raise self._store.refusal()
        if "contact_memory" not in self._store.resources:
            raise error("this game keeps no contacts", 'Add Collide to "systems" in game.yaml.')
        with np.errstate(all="ignore"):
            return self.contacts.collide(float(dt))

    def warm_up(self) -> None:
        """Compile or load the native code of collisions and queries now, rather than at their first use.

        A window or a server does this by itself if the game lists Collide, or has a prefab with a collider.
        """
        warm_up("cellengine.addons.collision")
        load_kernels(self._store.cells)
        warm_up_maths()

    def read_colliders(self) -> Colliders:
        """Internal: all the colliders, for one call. A server's subclass moves them into the past."""
        self.scratch.reset()
        with np.errstate(all="ignore"):
            return Colliders(self._store, self.scratch)

    def is_of(self, store: Store) -> bool:
        """Internal: whether it answers for the world that has this store."""
        return store is self._store

    def current_index(self) -> SpatialIndex:
        """Internal: the index, ready for queries. It is made on first use."""
        if self._index is None:
            self._index = SpatialIndex(self._store)
        self._index.refresh()
        return self._index

    def _ask(
        self, one: Any, many: Any, kind: int, a: Any, b: Any, c: Any, d: Any, mask: Any, ignore: Any
    ) -> Any:
        """The result of the kernel for one query, or of that for many."""
        if not (
            {type(a), type(b), type(c), type(d)} <= _NUMBERS
            and type(mask) is int
            and 0 <= mask <= ALL_LAYERS
            and (ignore is None or (type(ignore) in _IDS and 0 <= ignore <= MAX_ID))
        ):
            asked, ignored, several = _query_rows((a, b, c, d), ignore)
            if not isinstance(mask, Integral) or not -ALL_LAYERS - 1 <= int(mask) <= ALL_LAYERS:
                fix = "Pass one whole number: the sum of the layers to find."
                raise error(f"{show(mask)} is not a mask", fix)
            mask = int(mask) & ALL_LAYERS
            if several:
                return self._run(many, kind, asked, mask, ignored)
            (a, b, c, d), ignore = asked[0].tolist(), ignored.item()
        return self._run(one, kind, a, b, c, d, mask, ignore or NO_ENTITY)

    def _run(self, find: Any, *arguments: Any) -> Any:
        index = self.current_index()
        while True:
            try:
                return find(index.entry, index.address, *arguments)
            except MemoryError:
                if not index.recover():
                    raise

    def __repr__(self) -> str:
        return f"<Spatial: {len(self._store.table('collider').slots())} colliders>"


def _query_rows(numbers: tuple[ArrayLike, ...], ignore: Any) -> tuple[NDArray[np.float64], Ids, bool]:
    """A row of four numbers and an id to skip for each query, and whether any argument was an array."""
    arrays = [array(number, kinds="iuf") for number in numbers]
    if nested := [each for each in arrays if each.ndim > 1]:
        raise error(f"{show(nested[0].tolist())} is not a flat array of numbers", "Pass x and y separately.")
    ignored = as_ids(ignore).ravel()
    lengths = {len(each) for each in arrays if each.ndim} | ({len(ignored)} if is_many(ignore) else set())
    if len(lengths) > 1 or (is_many(ignore) and not any(each.ndim for each in arrays)):
        fix = "Give each argument, and ignore too, one value for all the questions or one for each."
        raise error("the arguments do not agree on how many questions there are", fix)
    asked = np.empty((max(lengths, default=1), 4))
    for column, each in enumerate(arrays):
        asked[:, column] = each
    return asked, np.full(len(asked), ignored), bool(lengths)
