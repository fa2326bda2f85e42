"""Prefabs that come from other kinds of file than YAML, such as maps."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Protocol

from cellengine.core.errors import Problem
from cellengine.core.parsing.report import Report
from cellengine.core.prefab.budget import Budget
from cellengine.core.prefab.flatten import FlatTree
from cellengine.core.schema.cell_files import CellFiles
from cellengine.core.schema.quick_dataclass import dataclass


class ForeignSource(Protocol):
    """A prefab file that is not YAML, as read by a plugin."""

    @property
    def bases(self) -> Mapping[str, int]:
        """The prefabs that it uses, each with the line of the first use."""

    def flatten(
        self, trees: Mapping[str, FlatTree], cells: CellFiles, budget: Budget, report: Report
    ) -> FlatTree:
        """Build the prefab's tree, given the `trees` of the prefabs that it uses. Raises TooLargeError."""


@dataclass(frozen=True)
class ForeignPrefab:
    """A prefab that is not a YAML file. `source` is None if it could not be read."""

    source: ForeignSource | None
    problems: list[Problem]


def report_broken(
    foreign: Mapping[str, ForeignPrefab],
    used: Iterable[str],
    problems: list[Problem],
    warnings: list[Problem],
) -> dict[str, list[Problem]]:
    """Report broken foreign prefabs: as errors if the `used` prefabs lead to them, and otherwise as warnings.

    Returns, for each unused one, the problems that spawning it would raise.
    """
    needed = _reached(used, foreign)
    for name, each in foreign.items():
        if name in needed:
            problems += each.problems
        elif each.problems:
            first = each.problems[0]
            warnings.append(replace(first, cause=f"{name} cannot be spawned: {first.cause}"))
    return {
        name: [problem for each in _reached([name], foreign).values() for problem in each.problems]
        for name in foreign.keys() - needed.keys()
    }


def _reached(first: Iterable[str], foreign: Mapping[str, ForeignPrefab]) -> dict[str, ForeignPrefab]:
    """The foreign prefabs among `first`, and the foreign prefabs that those use, transitively."""
    reached: dict[str, ForeignPrefab] = {}
    waiting = list(first)
    while waiting:
        if (name := waiting.pop()) in foreign and name not in reached:
            reached[name] = foreign[name]
            waiting += getattr(foreign[name].source, "bases", ())
    return reached
