"""What the stages of one tick hand to each other."""

from typing import NamedTuple

from cellengine.addons.collision.solver.records import Solids, States, Touches
from cellengine.addons.collision.solver.walls import SolverWalls
from cellengine.compiler.native.declared import bool_1d, i64_1d


class Roster(NamedTuple):
    """Every solid, by number. `states` and `touches` are those of the last tick until this one is stored.

    `row` is its row in `Shapes`, `owner` the slot of the entity that it moves with, and `index` its place in
    `solids` or NONE. `leader` and `next` link the parts of a body. `known` is whether it was a solid of this
    kind in the last tick, and `active` whether it is awake or, if it is fixed, has just changed.
    """

    states: States
    touches: Touches
    row: i64_1d
    owner: i64_1d
    index: i64_1d  # type: ignore[assignment]
    leader: i64_1d
    next: i64_1d
    known: bool_1d
    active: bool_1d


class SolverScene(NamedTuple):
    """`solids` has the fixed ones, and from `first` on those that are awake.

    `changed` has the numbers of the fixed ones that are active.
    """

    walls: SolverWalls
    solids: Solids
    first: int
    changed: i64_1d
    dt: float
