"""The part of the world that a client is shown."""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cellengine.core.errors import error, show
from cellengine.core.store.allocator import Ids
from cellengine.core.store.by_id import as_entity

CENTRE = ("x", "y", "z")
REACH = ("half_width", "half_height", "half_depth", "radius", "hysteresis")


@dataclass(frozen=True, eq=False)
class Candidates:
    """The entities that a view's `rule` chooses from, as parallel arrays.

    The rule returns a bool for each.
    """

    eid: Ids
    """The entities' ids in the server's world."""
    x: NDArray[np.float64]
    """Their x in world coordinates."""
    y: NDArray[np.float64]
    """Their y in world coordinates."""
    z: NDArray[np.float64]
    """Their z in world coordinates."""
    held: NDArray[np.bool_]
    """Whether the client already has each one. Use it to keep an entity from flickering at an edge."""

    def __len__(self) -> int:
        return len(self.eid)

    def __repr__(self) -> str:
        return f"<Candidates: {len(self)} entities>"


@dataclass(frozen=True)
class Region:
    """A client's view: everything within all the given limits, edges included. The default is unlimited.

    `radius` ignores z unless `sphere` is set. An entity that the client already has stays until it is
    `hysteresis` beyond the limit. `follow` centres the view on an entity, and 0 means the first one that the
    client owns.
    """

    x: float = 0.0
    y: float = 0.0
    z: float = 0.0
    half_width: float = math.inf
    half_height: float = math.inf
    half_depth: float = math.inf
    radius: float = math.inf
    sphere: bool = False
    hysteresis: float = 0.0
    follow: int | None = None
    rule: Callable[[Candidates], ArrayLike] | None = None

    def __post_init__(self) -> None:
        for name in (*CENTRE, *REACH):
            value: Any = getattr(self, name)
            number = isinstance(value, float | int | Real)
            if name in CENTRE and not (number and math.isfinite(value)):
                raise error(f"a view's {name} is {show(value)}", "Give a finite number.")
            if name in REACH and not (number and value >= 0):
                raise error(f"a view's {name} is {show(value)}", "Give a number, 0 or more.")
        if self.follow is not None and not 0 <= as_entity(self.follow) < 2**63:
            raise error(f"a view cannot follow {show(self.follow)}", "Pass an entity's id.")
        if self.rule is not None and not callable(self.rule):
            raise error(f"{show(self.rule)} is not a function", "Pass one that takes the candidates.")

    def __repr__(self) -> str:
        given = (each.name for each in fields(self) if getattr(self, each.name) != each.default)
        return f"Region({', '.join(f'{name}={getattr(self, name)!r}' for name in given)})"
