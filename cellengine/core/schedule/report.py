"""What a world says about its systems."""

from dataclasses import dataclass
from typing import Literal

from cellengine.core.errors import Problem
from cellengine.core.schedule.definition import Phase


@dataclass(frozen=True)
class SystemReport:
    """How a system runs, and what it has cost so far. `World.systems` has one for each."""

    name: str
    """Its class's name, followed by `#2` and so on if game.yaml lists it again."""
    phase: Phase
    """Whether it is listed under `systems` or under `draw`."""
    mode: Literal["compiled", "python", "columns", "hooks"]
    """How it runs: `update` compiled or as Python, `update_all` on columns, or only through hooks."""
    reason: Problem | None
    """Why an `update` runs as Python, with the line at fault. Otherwise None."""
    matches: int | None
    """How many entities it matches now. None for a system that declares no cells."""
    runs: int
    """How many times it has run in this world."""
    seconds: float
    """The time that those runs took, with the structural changes that they asked for."""
    handed_back: int
    """How many times the compiled loop left an entity to Python."""
