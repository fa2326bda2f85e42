"""Reads `wrap` in game.yaml, and gives the game the resource and the system that go with it."""

from dataclasses import replace
from typing import Annotated

import pydantic

from cellengine.core.parsing.tree import Node
from cellengine.core.plugin.draft import GameDraft
from cellengine.core.schedule.entry import SystemEntry
from cellengine.core.schema.cell import Cell
from cellengine.core.schema.field import Field
from cellengine.core.schema.option_value import read_options
from cellengine.core.store.wrapping import WRAP, WRAP_DOC, WRAP_FIELDS

_LIMIT = 1e15
_Edge = Annotated[float, pydantic.Field(ge=-_LIMIT, le=_LIMIT)]
_Size = Annotated[float, pydantic.Field(ge=0, le=_LIMIT)]
WRAP_KEYS = {"left": _Edge, "top": _Edge, "width": _Size, "height": _Size}
_SYSTEM, _MOVERS = "WrapSpace", ("Movement", "GridMovement")


def add_resource(draft: GameDraft, node: Node) -> None:
    table = draft.report.table(node, "{width: 800, height: 600}", "wrap")
    given = read_options(table, WRAP_KEYS, draft.report, "wrap")
    if table is node and not table.entries.keys() - {"left", "top"}:
        fix = "Give width, height or both: wrap: {width: 800, height: 600}."
        draft.report.add(node.line, "no axis wraps", fix, "wrap")
    lowest = {"left": -_LIMIT, "top": -_LIMIT, "width": 0, "height": 0}
    fields = {
        name: Field(WRAP, name, "f64", given.get(name, 0.0), min=lowest[name], max=_LIMIT, doc=WRAP_DOC)
        for name in WRAP_FIELDS
    }
    draft.add_cells([Cell(WRAP, fields, "resource", doc=WRAP_DOC)], "wrap")


def add_system(draft: GameDraft) -> None:
    config, line = draft.config, draft.document.lines["wrap"]
    entry = SystemEntry(_SYSTEM, file=config.file, line=line)
    variants = {
        name: replace(each, systems=_with(each.systems, entry)) for name, each in config.variants.items()
    }
    draft.config = replace(config, systems=_with(config.systems, entry), variants=variants)


def _with(systems: tuple[SystemEntry, ...], wrap: SystemEntry) -> tuple[SystemEntry, ...]:
    """It follows each standard mover, and ends the tick. A game that lists it has chosen for itself."""
    if any(each.system == _SYSTEM for each in systems):
        return systems
    listed = [one for each in systems for one in ((each, wrap) if each.system in _MOVERS else (each,))]
    return tuple(listed if listed and listed[-1] is wrap else [*listed, wrap])
