"""`world.spatial`: overlap, nearest and ray queries about colliders."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cellengine.addons.collision import contacts, pairs, queries
from cellengine.addons.collision.shapes import LOW, Colliders
from cellengine.compiler.native.function import warm_up
from cellengine.core.errors import error, show
from cellengine.core.schema.field import NO_ENTITY
from cellengine.core.store.allocator import Ids
from cellengine.core.store.by_id import as_ids, is_many
from cellengine.core.store.store import Store
from cellengine.draw.arguments import array
from cellengine.draw.scratch import Scratch
from cellengine.math.warming import warm_up_maths

ALL_LAYERS = 2**32 - 1
Fields = dict[str, NDArray[Any]]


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

    Touching counts as overlapping. Every call reads all the colliders, so make many queries in one call by
    passing arrays. `mask` is the layers to look for, and `ignore` an id to skip, or one for each query. A
    wrong argument raises CellEngineError.
    """

    def __init__(self, store: Store, scratch: Scratch | None = None) -> None:
        self._store = store
        self.scratch = scratch or Scratch()
        """Internal: the memory that each query uses again."""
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
        return pairs.as_ids(pairs.overlapping(colliders), colliders.ids)

    def within(
        self, x: ArrayLike, y: ArrayLike, radius: ArrayLike, *, mask: int = ALL_LAYERS, ignore: Any = None
    ) -> Ids:
        """The ids of the colliders that overlap a circle. For many circles, rows of a circle's index and an
        id.
        """
        return self._find_all(queries.CIRCLE, (x, y, radius, 0), mask, ignore)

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
        return self._find_all(queries.RECTANGLE, (left, top, right, bottom), mask, ignore)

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
        asked, ignored, many = _query_rows((x, y, radius, 0), ignore)
        with np.errstate(all="ignore"):
            search, ids = self._search(queries.NEAREST, asked, mask, ignored)
            found = _ids_of(search.first()[0], ids)
        return found if many else found.item()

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
        asked, ignored, many = _query_rows((x, y, to_x, to_y), ignore)
        with np.errstate(all="ignore"):
            search, ids = self._search(queries.RAY, asked, mask, ignored)
            rows, fractions = search.first()
            start, end = asked.T[:2], asked.T[2:]
            point = np.where(rows < 0, end, start + fractions * (end - start))
            dx, dy = point - start
            parts = (_ids_of(rows, ids), *point, np.sqrt(dx * dx + dy * dy), *search.normals())
        return RayHit(*(part if many else part.item() for part in parts))

    def collide(self, dt: float) -> tuple[Fields, Fields]:
        """Do the work of the Collide system, and return the fields of its enter and of its exit events.

        Raises CellEngineError unless game.yaml lists Collide.
        """
        if self._store.read_only:
            raise self._store.refusal()
        if "contact_memory" not in self._store.resources:
            raise error("this game keeps no contacts", 'Add Collide to "systems" in game.yaml.')
        with np.errstate(all="ignore"):
            return contacts.collide(
                self.read_colliders(), float(dt), self._store.resource("contact_memory").row(0, NO_ENTITY)
            )

    def warm_up(self) -> None:
        """Compile or load the native code of collisions and queries now, rather than at their first use.

        A window or a server does this by itself if the game lists Collide, or has a prefab with a collider.
        """
        warm_up("cellengine.addons.collision")
        warm_up_maths()

    def read_colliders(self) -> Colliders:
        """Internal: the colliders that one query searches. A server's subclass moves them into the past."""
        self.scratch.reset()
        with np.errstate(all="ignore"):
            return Colliders(self._store, self.scratch)

    def _search(self, kind: int, asked: NDArray[Any], mask: int, ignored: Ids) -> tuple[queries.Search, Ids]:
        if not isinstance(mask, Integral) or not -ALL_LAYERS - 1 <= int(mask) <= ALL_LAYERS:
            raise error(
                f"{show(mask)} is not a mask", "Pass one whole number: the sum of the layers to find."
            )
        colliders = self.read_colliders()
        search = queries.Search(colliders, kind, asked, int(mask) & ALL_LAYERS, ignored)
        return search, colliders.ids

    def _find_all(self, kind: int, numbers: tuple[ArrayLike, ...], mask: int, ignore: Any) -> Ids:
        asked, ignored, many = _query_rows(numbers, ignore)
        if kind == queries.RECTANGLE:
            asked = np.hstack(
                [np.minimum(asked[:, :2], asked[:, 2:]), np.maximum(asked[:, :2], asked[:, 2:])]
            )
        with np.errstate(all="ignore"):
            search, ids = self._search(kind, asked, mask, ignored)
            matches = search.everything()
        found: Ids = ids[matches & LOW]
        return np.stack([matches >> 32, found], 1) if many else found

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


def _ids_of(rows: NDArray[Any], ids: Ids) -> Ids:
    found = np.full(len(rows), NO_ENTITY, np.int64)
    found[rows >= 0] = ids[rows[rows >= 0]]
    return found
