"""What a world says about its systems."""

from dataclasses import dataclass
from typing import Literal

from cellengine.core.errors import Problem
from cellengine.core.schedule.definition import Phase


@dataclass(frozen=True)
class SystemReport:
    """How a system runs, and what it has cost so far."""

    name: str
    phase: Phase
    mode: Literal["compiled", "python", "columns", "hooks"]
    reason: Problem | None
    """Why an `update` runs as Python."""
    matches: int | None
    """None for a system that declares no cells."""
    runs: int
    seconds: float
    handed_back: int
    """How many times the native loop left an entity to Python."""
