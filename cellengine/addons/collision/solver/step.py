"""One tick of the solver.

Whatever moves things has done so before the solver runs. It finds where each solid began, and so its move:

1. `survey` compares the solids with the last tick's, and `reading` fills in those that are active.
2. `wall_contacts` slides each body along the walls, and `body_contacts` pairs the bodies.
3. `solve` shares out impulses, and `advance` lets none of them take a body through a wall.
4. `writing` puts the outcome into the world.

All that one tick leaves to the next is in `contact_memory`. The tree of walls is only derived from that.
"""

from typing import Any, NamedTuple, Protocol

import numpy as np

from cellengine.addons.collision.distances import Space
from cellengine.addons.collision.packed import PackedField
from cellengine.addons.collision.shapes import Colliders
from cellengine.addons.collision.solver import reading, writing
from cellengine.addons.collision.solver.advance import FULL, SIDES, advance
from cellengine.addons.collision.solver.cells import BodyCells, body_cells, columns, kinds_of_responses
from cellengine.addons.collision.solver.records import CONTACT, HIT, NEAR, NODE, NONE, SOLID, STATE, TOUCH
from cellengine.addons.collision.solver.scene import Roster, SolverScene
from cellengine.addons.collision.solver.sorting import INDEX
from cellengine.addons.collision.solver.survey import survey
from cellengine.addons.collision.solver.tiles import NO_TILES, Tiles
from cellengine.addons.collision.solver.tree import plant
from cellengine.addons.collision.solver.walls import LEGS, SolverWalls
from cellengine.compiler.native.annotations import Array
from cellengine.core.errors import error
from cellengine.core.store.store import Store

_TILES_NEAR = 4096
"""The most solid tiles that one body can be near."""
_ROUNDS, _FEW = 4, 256
"""With few bodies awake, a tick is solved again if one is pushed beyond its neighbours."""
MOST_SOLIDS = (INDEX + 1) // 16


class Steering(Protocol):
    """Moves the bodies that have some cell by rules of its own, around the solver's."""

    cell: str

    def before(self, scene: SolverScene) -> None:
        """Set their moves, which must not cross a wall."""

    def after(self, scene: SolverScene, contacts: Array) -> None:
        """Read their contacts, and correct their moves and velocities."""


class Outcome(NamedTuple):
    """Internal: what a tick came to. `quiet` is whether the same solids touch as before, for certain.

    `fast` is 0 unless a body has gone farther than its size, and then includes the layers of all that have.
    """

    scene: SolverScene
    roster: Roster
    contacts: Array
    touches: Array
    sources: Array
    fast: int
    quiet: bool

    def pairs(self, others: Array, times: Array) -> tuple[Array, ...]:
        """The pairs of rows that touch, among others, when they met, and what `describe` needs."""
        return writing.merge_pairs(self.touches, self.sources, self.roster.row, self.contacts, others, times)

    def describe(self, sources: Array, details: Array, space: Space) -> None:
        writing.describe(self.scene, self.contacts, sources, details, space)

    def show(self, colliders: Colliders) -> None:
        """Change a tick's colliders to have the solids where they ended, as triggers are to meet them."""
        shapes = colliders.shapes
        x, y, dx, dy = shapes.x.copy(), shapes.y.copy(), shapes.dx, shapes.dy
        if self.fast and not len(dx):
            dx, dy = np.zeros((2, len(x)))
        writing.place(self.scene, self.roster, colliders.column("collider", "swept"), x, y, dx, dy)
        colliders.stored = shapes = shapes._replace(x=x, y=y, dx=dx, dy=dy)
        if self.scene.first > 4 * (np.count_nonzero(shapes.present) - len(self.roster.row)) + 64:
            colliders.stored = shapes._replace(
                present=writing.without_far_walls(self.scene, self.roster, shapes)
            )


class Solver:
    """Internal: runs the ticks of one world's solids, and keeps the memory that they use again."""

    def __init__(self, store: Store, *, replica: bool) -> None:
        self._store, self._replica, self._kinds = store, replica, kinds_of_responses(store)
        self._states = PackedField(store, "solids", STATE)
        self._touches = PackedField(store, "impulses", TOUCH)
        self._solids, self._nodes = np.empty(0, SOLID), np.zeros(1, NODE)
        self._near, self._hits = np.empty(_TILES_NEAR, NEAR), np.empty(LEGS, HIT)
        self._contacts = np.empty(1024, CONTACT)
        self._planted: tuple[int, int, int] | None = None
        """How many walls that have never changed are in `_solids`, their hash, and the node after theirs."""
        self._left: tuple[Array | None, Array | None] = None, None
        self._movers = 0
        """How many walls are in the second tree."""
        self._tables = [store.tables[cell] for cell in ("velocity", "rigid_body", "collider", "grid_mover")]
        self._cells: tuple[int, str | None, BodyCells] | None = None

    def step(
        self, colliders: Colliders, rows: Array, tiles: Tiles | None, steering: Steering | None, dt: float
    ) -> Outcome:
        """Move and deflect the solids in these rows."""
        store, shapes, ids = self._store, colliders.shapes, colliders.ids
        self._make_room(len(rows))
        cells = self._body_cells(steering.cell if steering else None)
        walls = SolverWalls(
            self._nodes, shapes.corners, tiles or NO_TILES, shapes.period, self._near, self._hits
        )
        before, touched = self._states.read(), self._touches.read()
        followed = before is self._left[0] and touched is self._left[1]
        if not followed:
            self._check(before, touched)
        roster, order, changed, still, first, key, same = survey(
            shapes, ids, rows, cells, walls, before, touched, dt
        )
        scene = SolverScene(walls, self._solids[: len(order)], first, changed, dt)
        kept = still if self._planted and self._planted[:2] == (still, key) else 0
        if kept and not (same and followed):
            reading.renumber(self._solids, order[:still])
        if kept < len(order):
            reading.read(scene, roster, order[kept:], shapes, ids, cells)
        if not (kept and self._planted):
            self._planted = still, key, plant(self._nodes, 1, self._solids, np.arange(still))
        if first > still or self._movers:
            plant(self._nodes, self._planted[2], self._solids, np.arange(still, first))
        self._movers = first - still

        quiet = same and len(order) == first and not len(changed)
        if quiet:
            contacts, touches, sources, fast = self._contacts[:0], touched, np.full(len(touched), NONE), 0
        else:
            if steering:
                steering.before(scene)
            scene, contacts, islands = self._advance(scene, roster, colliders, cells)
            if steering:
                steering.after(scene, contacts)
            touches, sources, fast = writing.conclude(scene, roster, contacts, islands)
        if len(roster.states) > first:
            places = columns(store, "transform", "x", "y", written=True)
            speeds = columns(store, "velocity", "x", "y", written=True)
            writing.write(scene, roster, shapes, cells.tree, places, speeds)
        self._states.write(roster.states)
        self._touches.write(touches)
        self._left = roster.states, touches
        return Outcome(scene, roster, contacts, touches, sources, fast, quiet and followed)

    def _body_cells(self, steered: str | None) -> BodyCells:
        """They are kept until a column moves, unless game code holds an array that it may have written to."""
        store, kept = self._store, self._cells
        stale = True in [table.has_held_arrays for table in self._tables]
        if (
            stale
            or not kept
            or kept[:2] != (store.layout, steered)
            or kept[2].tree is not store.hierarchy.tree()
        ):
            kept = self._cells = store.layout, steered, body_cells(store, self._kinds, steered, self._replica)
        return kept[2]

    def _advance(self, scene: SolverScene, roster: Roster, colliders: Colliders, cells: BodyCells) -> Any:
        shapes, rounds = colliders.shapes, 0
        while True:
            if len(scene.solids) < len(roster.states) and len(woken := reading.wake(scene, roster, shapes)):
                scene = scene._replace(solids=self._solids[: len(scene.solids) + len(woken)])
                reading.read(scene, roster, woken, shapes, colliders.ids, cells)
            awake = len(scene.solids) - scene.first
            islands = np.empty(awake + 1, np.int64)
            count = advance(scene, roster, self._contacts, islands, rounds < _ROUNDS and awake <= _FEW)
            if count >= 0:
                return scene, self._contacts[:count], islands
            if count != FULL:
                rounds += 1
            elif len(self._contacts) > INDEX:
                raise error(f"solids have more than {INDEX:,} contacts", "Mask some layers from each other.")
            else:
                self._contacts = np.empty(min(4 * len(self._contacts), INDEX + 1), CONTACT)

    def _make_room(self, count: int) -> None:
        if count > MOST_SOLIDS:
            fix = 'Give some the response "trigger", or use solid tiles for walls.'
            raise error(
                f"{count:,} colliders are solid, and at most {MOST_SOLIDS:,} can be", fix, field="collider"
            )
        if count > len(self._solids):
            self._solids, self._nodes = np.empty(2 * count, SOLID), np.zeros(4 * count + 1, NODE)
            self._near, self._planted = np.empty(2 * count + _TILES_NEAR, NEAR), None
            self._contacts = np.empty(max(len(self._contacts), 2 * count), CONTACT)

    def _check(self, states: Array, touches: Array) -> None:
        """Kernels trust these numbers, and a save may have been edited."""
        count, links = len(states), np.concatenate([states["island"], states["support"]])
        if len(links) and not NONE <= links.min() <= links.max() < count:
            raise self._states.damaged()
        a, b = touches["a"], touches["b"]
        if len(a) and not (a.min() >= 0 and b.min() >= -SIDES and max(a.max(), b.max()) < count):
            raise self._touches.damaged()
