"""`world.spatial`. Its modules are imported on first use, because they load numba."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cellengine.core.errors import error, show
from cellengine.core.schema.field import NO_ENTITY
from cellengine.core.store.allocator import Ids
from cellengine.core.store.by_id import as_ids, is_many
from cellengine.core.store.store import Store
from cellengine.draw.arguments import array
from cellengine.draw.scratch import Scratch

if TYPE_CHECKING:
    from cellengine.addons.collision.queries import Search
    from cellengine.addons.collision.shapes import Colliders

ALL_LAYERS = 2**32 - 1
Fields = dict[str, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class RayHit:
    """Numbers for one ray, and arrays for many. A ray that meets nothing has NO_ENTITY, and its own end."""

    entity: Any
    x: Any
    y: Any
    distance: Any
    normal_x: Any
    normal_y: Any


class Spatial:
    """Questions about entities with a `collider` and a `transform`, answered from the world as it is now.

    Touching counts as overlapping. Every call reads all the colliders, so ask many questions at once, by
    passing arrays. `mask` is the layers to look for, and `ignore` an id to pass over, or one for each.
    """

    def __init__(self, store: Store, scratch: Scratch | None = None) -> None:
        self._store = store
        self.scratch = scratch or Scratch()
        """Internal: the memory that each query uses again."""
        self.rewind: Callable[[int], Spatial] | None = None
        """Internal: set by a server, to answer `seen_by`."""

    def seen_by(self, player: int) -> "Spatial":
        """The same questions, about colliders where a player's screen had them when they gave this input.

        Only a server has a past. In any other world, and for a player with no client, it is the present.
        """
        if not isinstance(player, Integral) or player < 0:
            raise error(f"{show(player)} is not a player", "Pass one number, such as net_owner.player.")
        return self.rewind(int(player)) if self.rewind else self

    def pairs(self) -> Ids:
        """Each pair that overlaps and whose layers agree, once: an (n, 2) array of ids, in slot order."""
        from cellengine.addons.collision import pairs

        colliders = self.read_colliders()
        return pairs.as_ids(pairs.overlapping(colliders), colliders.ids)

    def within(
        self, x: ArrayLike, y: ArrayLike, radius: ArrayLike, *, mask: int = ALL_LAYERS, ignore: Any = None
    ) -> Ids:
        """The ids of the colliders that overlap a circle. For many circles, rows of its index and an id."""
        return self._everything("CIRCLE", (x, y, radius, 0), mask, ignore)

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
        return self._everything("RECTANGLE", (left, top, right, bottom), mask, ignore)

    def nearest(
        self,
        x: ArrayLike,
        y: ArrayLike,
        radius: ArrayLike = np.inf,
        *,
        mask: int = ALL_LAYERS,
        ignore: Any = None,
    ) -> Any:
        """The id whose edge is nearest and within `radius`, or NO_ENTITY. For many points, an array."""
        asked, ignored, many = _questions((x, y, radius, 0), ignore)
        with np.errstate(all="ignore"):
            search, ids = self._search("NEAREST", asked, mask, ignored)
            found = _named(search.first()[0], ids)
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
        asked, ignored, many = _questions((x, y, to_x, to_y), ignore)
        with np.errstate(all="ignore"):
            search, ids = self._search("RAY", asked, mask, ignored)
            rows, fractions = search.first()
            start, end = asked.T[:2], asked.T[2:]
            point = np.where(rows < 0, end, start + fractions * (end - start))
            dx, dy = point - start
            parts = (_named(rows, ids), *point, np.sqrt(dx * dx + dy * dy), *search.normals())
        return RayHit(*(part if many else part.item() for part in parts))

    def collide(self, dt: float) -> tuple[Fields, Fields]:
        """The work of the Collide system. Returns the fields of its enter events and of its exit events."""
        from cellengine.addons.collision.contacts import collide

        if self._store.read_only:
            raise self._store.refusal()
        if "contact_memory" not in self._store.resources:
            raise error("this game keeps no contacts", 'Add Collide to "systems" in game.yaml.')
        with np.errstate(all="ignore"):
            return collide(
                self.read_colliders(), float(dt), self._store.resource("contact_memory").row(0, NO_ENTITY)
            )

    def warm_up(self) -> None:
        """Load the native code now, rather than in the middle of a game."""
        from cellengine.addons.collision.rehearsal import rehearse

        store = Store(self._store.cells)
        rehearse(store, Spatial(store))

    def read_colliders(self) -> "Colliders":
        """Internal: the colliders that one query searches. A server's subclass moves them into the past."""
        from cellengine.addons.collision.shapes import Colliders

        self.scratch.reset()
        with np.errstate(all="ignore"):
            return Colliders(self._store, self.scratch)

    def _search(self, kind: str, asked: NDArray[Any], mask: int, ignored: Ids) -> tuple["Search", Ids]:
        from cellengine.addons.collision import queries

        if not isinstance(mask, Integral) or not -ALL_LAYERS - 1 <= int(mask) <= ALL_LAYERS:
            raise error(
                f"{show(mask)} is not a mask", "Pass one whole number: the sum of the layers to find."
            )
        colliders = self.read_colliders()
        search = queries.Search(colliders, getattr(queries, kind), asked, int(mask) & ALL_LAYERS, ignored)
        return search, colliders.ids

    def _everything(self, kind: str, numbers: tuple[ArrayLike, ...], mask: int, ignore: Any) -> Ids:
        asked, ignored, many = _questions(numbers, ignore)
        if kind == "RECTANGLE":
            asked = np.hstack(
                [np.minimum(asked[:, :2], asked[:, 2:]), np.maximum(asked[:, :2], asked[:, 2:])]
            )
        with np.errstate(all="ignore"):
            search, ids = self._search(kind, asked, mask, ignored)
            pairs = search.everything()
        found: Ids = ids[pairs & 0xFFFFFFFF]
        return np.stack([pairs >> 32, found], 1) if many else found

    def __repr__(self) -> str:
        return f"<Spatial: {len(self._store.table('collider').slots())} colliders>"


def _questions(numbers: tuple[ArrayLike, ...], ignore: Any) -> tuple[NDArray[np.float64], Ids, bool]:
    """A row of four numbers and an id for each question, and whether any argument was an array."""
    arrays = [array(number, kinds="iuf") for number in numbers]
    if nested := [each for each in arrays if each.ndim > 1]:
        raise error(f"an array of shape {nested[0].shape} is not a flat one", "Pass x and y separately.")
    ignored = as_ids(ignore).ravel()
    lengths = {len(each) for each in arrays if each.ndim} | ({len(ignored)} if is_many(ignore) else set())
    if len(lengths) > 1 or (is_many(ignore) and not any(each.ndim for each in arrays)):
        fix = "Give each argument, and ignore too, one value for all the questions or one for each."
        raise error("the arguments do not agree on how many questions there are", fix)
    asked = np.empty((max(lengths, default=1), 4))
    for column, each in enumerate(arrays):
        asked[:, column] = each
    return asked, np.full(len(asked), ignored), bool(lengths)


def _named(rows: NDArray[Any], ids: Ids) -> Ids:
    found = np.full(len(rows), NO_ENTITY, np.int64)
    found[rows >= 0] = ids[rows[rows >= 0]]
    return found
