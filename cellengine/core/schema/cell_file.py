"""Reads a cell file into a Cell, over the standard cell of the same name if there is one."""

import re
from typing import Annotated, Any, Literal

import pydantic

from cellengine.core import limits
from cellengine.core.errors import CellEngineError, show
from cellengine.core.parsing.names import check_cell_name, check_field_name, normal
from cellengine.core.parsing.report import Report
from cellengine.core.parsing.tree import MappingNode, Node, describe
from cellengine.core.schema.cell import Cell
from cellengine.core.schema.cell_file_field import former_names, read_field
from cellengine.core.schema.field import Field
from cellengine.core.schema.option_value import read_options
from cellengine.core.schema.timed import companions

HEADER_KEYS = {
    "$doc": str,
    "$schema": str,
    "$kind": Literal["cell", "resource", "event"],
    "$limit": Annotated[int, pydantic.Field(ge=1, le=2**26)],
    "$was": former_names(check_cell_name),
}


def read_cell(name: str, root: Node, standard: Cell | None, report: Report) -> Cell:
    """The cell, with the fields that are valid. Whatever is wrong is reported."""
    base = standard or Cell(name, {})
    if not isinstance(root, MappingNode):
        report.add(root.line, f"expected an object, but found {describe(root)}", 'Write {"field": default}.')
        return base
    described = {key: node for key, node in root.entries.items() if key.startswith("$")}
    header = read_options(MappingNode(root.line, described, root.lines), HEADER_KEYS, report, name)
    kind = _kind(header, root, standard, report)
    # A cell whose kind is misspelt may be a resource, so it gets the larger limit.
    roomy = kind == "resource" or ("$kind" in described and "$kind" not in header)
    room = limits.RESOURCE_ELEMENTS if roomy else limits.CELL_ELEMENTS
    fields, lines = dict(base.fields), dict[str, int]()
    for key, node in root.entries.items():
        if key in described or key == "eid" or report.full:
            continue
        field_name, line = normal(key), root.lines[key]
        if not _check_name(field_name, line, lines, base, report):
            continue
        field = read_field(name, field_name, node, base.fields.get(field_name), room, report)
        if field is None:
            fields.pop(field_name, None)
            continue
        fields[field_name] = field
        room -= field.size
        if room < 0:
            report.add(line, f"the cell is past the limit of {limits.CELL_ELEMENTS:,} elements", "Split it.")
            break
    _add_companions(fields, lines, kind, report)
    _check_former_names(fields, lines, report)
    if kind == "event" and "tick" in lines:
        report.add(lines["tick"], 'every event has "tick" already', "Remove or rename it.", f"{name}.tick")
    if kind != "event" and "$limit" in header:
        report.add(root.lines["$limit"], 'only an event has a "$limit"', "Remove it.", name)
    doc, limit = header.get("$doc", base.doc), header.get("$limit", base.limit)
    return Cell(name, fields, kind, header.get("$was", ()), doc, report.file, limit, base.hashed)


def spelling(name: str) -> str:
    """A name without case or separators, for spotting near misses: `scaleX` and `scale_x` give the same."""
    return re.sub("[-_ ]", "", name.casefold()).replace("colour", "color")


def _kind(header: dict[str, Any], root: MappingNode, standard: Cell | None, report: Report) -> Any:
    if standard is None:
        return header.get("$kind", "cell")
    if header.get("$kind", standard.kind) != standard.kind:
        report.add(
            root.lines["$kind"],
            f'"{standard.name}" is a standard {standard.kind}, and its kind cannot change',
            'Rename the file, or remove "$kind".',
        )
    return standard.kind


def _check_name(name: str, line: int, lines: dict[str, int], base: Cell, report: Report) -> bool:
    try:
        check_field_name(name)
    except CellEngineError as failure:
        report.absorb(failure, line, base.name)
        return False
    if name in lines:
        report.duplicate_key(MappingNode(line, {}, lines), name, line)
        return False
    lines[name] = line
    for other in () if name in base.fields else base.fields:
        if spelling(other) == spelling(name):
            report.warn(
                line,
                f'this adds a new field beside the standard "{other}", which the engine goes on using',
                f'Did you mean "{other}"?',
                f"{base.name}.{name}",
            )
    return True


def _add_companions(fields: dict[str, Field], lines: dict[str, int], kind: str, report: Report) -> None:
    for field in [field for field in fields.values() if field.timed and field.name in lines]:
        if kind == "event":
            report.add(lines[field.name], "an event's field cannot be timed", 'Remove "timed".', field.path)
        for companion in companions(field):
            if companion.name in lines:
                cause = f'"{field.name}" is timed, which adds a field of this name'
                report.add(lines[companion.name], cause, "Remove or rename this one.", companion.path)
            fields[companion.name], lines[companion.name] = companion, lines[field.name]


def _check_former_names(fields: dict[str, Field], lines: dict[str, int], report: Report) -> None:
    """Report each `was` that would make a name in an old save lead to two fields."""
    claimed = {name: name for name in fields}
    for field in fields.values():
        for former in field.was:
            if (owner := claimed.setdefault(former, field.name)) != field.name or former == field.name:
                whose = "is still a field" if owner == former else f'is also the "was" of "{owner}"'
                report.add(
                    lines[field.name],
                    f'its "was", {show(former)}, {whose}',
                    "A saved field can go to one place only: remove or correct it.",
                    field.path,
                )
