"""Counts the entities that a compiled loop leaves to Python, and chooses when to stop asking the loop."""

from collections.abc import Iterable
from typing import NamedTuple

from cellengine.compiler.programs import HandBackSite
from cellengine.core.errors import Problem

PATIENCE, PATIENCE_AGAIN = 16, 4
"""How many more hand-backs a loop may make than it has paid for: at first, and after a rest."""
FIRST_REST, LONGEST_REST = 16, 16384
"""In entities. A rest also ends within `RUNS_IN_A_REST` runs."""
RUNS_IN_A_REST = 64


class PythonLine(NamedTuple):
    """A line of a system at which compiled code hands an entity back, so that its update runs as Python."""

    file: str
    """The file that has it."""
    line: int
    """Its number."""
    cause: str
    """What cannot be compiled, or what the line met that only Python can deal with."""
    reached: int
    """How many of the `counted` updates stopped at it."""
    counted: int
    """How many updates were counted: all of them, or a sample while most of them need Python."""

    def __str__(self) -> str:
        often = f" Reached by {self.reached:,} of {self.counted:,} updates counted." if self.counted else ""
        return f"{Problem(self.cause, '', self.file, self.line)}{often}"


class HandBacks:
    """A hand-back costs as much as several entities in Python. When they cost more than the loop saves, the
    loop *rests*: so many entities run as plain Python, twice as many each time, before it is tried again.
    """

    __slots__ = ("_debt", "_lines", "_rest", "counted", "resting", "total")

    def __init__(self) -> None:
        self.total = 0
        """The entities that were handed back, or run during a rest."""
        self.counted = 0
        """The entities that the loop has started on."""
        self.resting = 0
        """How many entities are left of the present rest."""
        self._debt, self._rest = 0.0, 0
        self._lines: dict[HandBackSite, int] = {}

    def expect(self, sites: Iterable[HandBackSite]) -> None:
        """Start on new code. Its lines outside the subset are listed from now on, and others once reached."""
        before = self._lines
        self._lines = {site: before.get(site, 0) for site in sites if site.unsupported or site in before}
        self.resting, self._debt, self._rest = 0, 0.0, 0

    @property
    def paid(self) -> bool:
        """Whether the loop has made up for all its hand-backs."""
        return not self._debt

    def passed(self, count: int, saving: float) -> None:
        """The loop has finished entities, each of which saves so much of a hand-back's cost."""
        self.counted += count
        if self._debt:
            self._debt -= count * saving
            if self._debt <= 0:
                self._debt, self._rest = 0.0, 0

    def stopped(self, site: HandBackSite, matches: int) -> None:
        """The loop has handed an entity back."""
        self.total += 1
        self.counted += 1
        self._lines[site] = self._lines.get(site, 0) + 1
        self._debt += 1
        if self._debt >= PATIENCE:
            self.resting = self._rest = min(
                2 * self._rest or FIRST_REST, RUNS_IN_A_REST * matches, LONGEST_REST
            )
            self._debt = PATIENCE - PATIENCE_AGAIN

    def all_stopped(self, count: int) -> None:
        """There is no loop, since every path has one of the lines. If there is one line, all reach it."""
        if len(self._lines) == 1:
            self.counted += count
            self._lines[next(iter(self._lines))] += count

    def lines(self, chained: int) -> tuple[PythonLine, ...]:
        """`chained` is how many more entities the loop has finished, in a chain."""
        lines = (
            PythonLine(*site[:3], reached, self.counted + chained) for site, reached in self._lines.items()
        )
        return tuple(sorted(lines, key=lambda each: (each.file, each.line)))

    def reason(self) -> Problem | None:
        """The line outside the subset that keeps the loop resting for most of the time, if one does."""
        if self._rest < RUNS_IN_A_REST or self._debt < PATIENCE - PATIENCE_AGAIN:
            return None
        worst = max(self._lines, key=self._lines.__getitem__)
        return Problem(worst.cause, "", worst.file, worst.line) if worst.unsupported else None
