"""One line of a game's `systems` or `draw` list, and the parameters that it gives."""

from collections.abc import Collection, Mapping
from dataclasses import field, replace
from typing import Any

from cellengine.core.errors import Problem
from cellengine.core.parsing.report import Report
from cellengine.core.parsing.tree import MappingNode
from cellengine.core.schema.option_value import read_options
from cellengine.core.schema.quick_dataclass import dataclass


@dataclass(frozen=True)
class SystemEntry:
    """One item of `systems` or `draw` in game.yaml, before its class has been found."""

    system: str
    """The class's name."""
    every: int = 1
    """It runs once in this many ticks."""
    file: str = ""
    """The file that lists it."""
    line: int | None = None
    """Its line in that file."""
    parameters: MappingNode | None = field(default=None, repr=False, compare=False)
    """Its `with` mapping as written, since only the class knows the types."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """What it gives for the keys that plugins add."""
    lines: Mapping[str, int] = field(default_factory=dict, repr=False, compare=False)
    """The line of each key."""
    order: str | None = None
    """Either "random" or "fixed", if it overrides the class's order of entities."""


def read_parameters(
    entry: SystemEntry, annotations: Mapping[str, Any], required: Collection[str], problems: list[Problem]
) -> dict[str, Any]:
    """The entry's valid parameters, each of its annotated type. Whatever is wrong is added to `problems`."""
    report = Report(entry.file, problems)
    given = replace(entry.parameters or MappingNode(1, {}, {}), line=entry.line or 1)
    values = read_options(given, annotations, report, entry.system, "parameter")
    for name in required:
        fix = f"Write {{system: {entry.system}, with: {{{name}: ...}}}}, or give it a default in the class."
        report.require(given, name, annotations, f'parameter "{name}" is missing', fix, entry.system)
    return values
