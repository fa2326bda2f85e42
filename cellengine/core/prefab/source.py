"""Reads a prefab file into a tree as written, before inheritance, with every value checked
against its field.
"""

from collections.abc import Mapping
from dataclasses import field
from typing import Annotated, Any

import pydantic

from cellengine.core import limits
from cellengine.core.errors import CellEngineError, error, show
from cellengine.core.parsing.names import normal
from cellengine.core.parsing.report import Report, without_anchor_holders
from cellengine.core.parsing.scalars import read_number, read_text, read_whole
from cellengine.core.parsing.tree import MappingNode, Node, Scalar, is_null
from cellengine.core.prefab.budget import Budget
from cellengine.core.prefab.catalog import Catalog
from cellengine.core.prefab.paths import NodePath, Paths
from cellengine.core.schema.cell import Cell
from cellengine.core.schema.cell_files import CellFiles
from cellengine.core.schema.field import FLOAT_TYPES, INTEGER_TYPES, NO_ENTITY, Field
from cellengine.core.schema.field_value import read_value
from cellengine.core.schema.json_ids import LinkedJson, convert_ids, is_id
from cellengine.core.schema.json_value import freeze
from cellengine.core.schema.option_value import Name, read_options
from cellengine.core.schema.quick_dataclass import dataclass

Cells = Mapping[str, Mapping[str, Any]]

NODE_KEYS = {
    "name": str,
    "prefab": Node,
    "cells": Node,
    "children": Node,
    "overrides": Node,
    "count": Annotated[int, pydantic.Field(ge=0)],
    "offset": Node,
    "was": tuple[Name, ...] | None,
}


class WrittenCells(dict[str, dict[str, Any]]):
    """Cells as a YAML file gives them, with their `Places`."""

    def __init__(self) -> None:
        self.places: dict[str, tuple[str, int]] = {}


@dataclass(frozen=True, slots=True)
class RepeatStep:
    """What each copy of a repeated child adds to one field."""

    field: Field
    amount: float
    line: int


@dataclass(slots=True)
class SourceNode:
    """One node as written.

    After a mistake, `partial` says that it may have more children, and `name_unknown` that its name may be
    wrong.
    """

    line: int
    name: str | None = None
    base: str | None = None
    cells: Cells = field(default_factory=dict)
    children: list["SourceNode"] = field(default_factory=list)
    overrides: list[tuple[NodePath, Cells]] = field(default_factory=list)
    count: int | None = None
    count_line: int = 0
    offset: list[RepeatStep] = field(default_factory=list)
    options: dict[str, dict[str, Any]] = field(default_factory=dict)
    was: tuple[str, ...] = ()
    was_line: int = 0
    partial: bool = False
    name_unknown: bool = False


@dataclass
class SourceReader:
    """Reads one file. `bases` gathers the prefabs that it uses, each with the line of the first use."""

    cell_files: CellFiles
    catalog: Catalog
    budget: Budget
    report: Report
    bases: dict[str, int] = field(default_factory=dict)
    uses_broken_cell: bool = False

    def __post_init__(self) -> None:
        self._keys = NODE_KEYS | dict.fromkeys(self.catalog.keys, Node)

    def read(self, node: Node, root: bool = True) -> SourceNode:
        report, source = self.report, SourceNode(node.line)
        if not root and is_null(node):
            report.add(
                node.line, "the child is empty", "Remove the dash, or write {} for a node with no cells."
            )
        word = node.text[:60] if isinstance(node, Scalar) else "..."
        table = self._without_misplaced_cells(report.table(node, f"{{prefab: {word}}} or {{cells: {{...}}}}"))
        table = without_anchor_holders(table, self._keys).listing("was")
        keys = read_options(table, self._keys, report)
        before = report.count
        if "prefab" in keys and not is_null(keys["prefab"]):
            self._read_base(source, keys["prefab"])
        children = report.items(keys.get("children"), 'each child after "- ", with its own name', "children")
        source.partial, source.name_unknown = report.count > before, not isinstance(node, MappingNode)
        if table.has_duplicate or len(keys) < len(table.entries):
            lost = (report.misspelt(table, self._keys) | table.entries.keys()) - keys.keys()
            source.partial |= table.has_duplicate or not lost.isdisjoint(("prefab", "children"))
            source.name_unknown |= table.has_duplicate or not lost.isdisjoint(("name", "count"))
        cells = self._read_cells(keys.get("cells"))
        self._read_name(source, keys.get("name"), cells, table)
        source.cells = cells
        self._read_repeat(source, keys, table, root)
        for key in filter(keys.__contains__, self.catalog.keys):
            self._read_option(source, key, keys[key], table.lines[key], root)
        if keys.get("was"):
            source.was, source.was_line = tuple(map(normal, keys["was"])), table.lines["was"]
            if not root:
                fix = "Write it at the top of the file that was renamed."
                report.add(source.was_line, "only the root of a prefab can have a former name", fix, "was")
        overrides = report.table(keys.get("overrides"), "path/to/child: {cell: {field: value}}", "overrides")
        for text, changes in overrides.entries.items():
            path = NodePath.parse(text, overrides.lines[text], "overrides")
            source.overrides.append((path, self._read_cells(changes, len(path.steps))))
        for child in children:
            source.children.append(self.read(child, root=False))
        return source

    def _without_misplaced_cells(self, table: MappingNode) -> MappingNode:
        misplaced = [key for key in table.entries if key not in self._keys and key in self.cell_files.cells]
        for key in misplaced:
            self.report.add(
                table.lines[key], f'"{key}" is a cell, not a key of a node', 'Put it under "cells".'
            )
        return table.without(set(misplaced)) if misplaced else table

    def _read_base(self, source: SourceNode, node: Node) -> None:
        with self.report.catching(node.line, None if isinstance(node, Scalar) else "prefab"):
            source.base = self.catalog.find(read_text(node), self.report)
            self.bases.setdefault(source.base, node.line)

    def _read_name(
        self, source: SourceNode, name: str | None, cells: dict[str, Any], table: MappingNode
    ) -> None:
        if "name" in cells.get("node", ()):
            if name is not None:
                self.report.add(table.lines["name"], "the node is named twice", "Remove node.name.")
            name = cells["node"].pop("name")
        try:
            source.name = None if name is None else _node_name(name)
        except CellEngineError as failure:
            source.name_unknown = True
            self.report.absorb(failure, table.lines["name"], "name")

    def _read_repeat(self, source: SourceNode, keys: dict[str, Any], table: MappingNode, root: bool) -> None:
        written = [key for key in ("count", "offset") if key in table.entries]
        if written and root:
            fix = 'Repeat a child: move this node under "children".'
            self.report.add(table.lines[written[0]], f'the root of a prefab cannot have "{written[0]}"', fix)
            return
        if written == ["offset"] and not source.name_unknown:
            fix = 'Add a "count". To place a single node, set its transform under "cells".'
            self.report.add(
                table.lines["offset"], '"offset" is the step between copies, and there are none', fix
            )
        source.count, source.count_line = keys.get("count"), table.lines.get("count", 0)
        steps = self.report.table(keys.get("offset"), "{transform: {x: 32}}", "offset")
        if bare := [key for key in steps.entries if self._is_bare_axis(key, steps)]:
            fix = f"Write offset: {{transform: {{{bare[0]}: ...}}}}."
            self.report.add(steps.lines[bare[0]], f'the offset "{bare[0]}" does not say of which cell', fix)
            return
        for _, values in self._written_fields(steps):
            for target, node in values:
                with self.report.catching(node.line, target.path):
                    source.offset.append(RepeatStep(target, _read_step(node, target), node.line))

    def _read_option(self, source: SourceNode, key: str, node: Node, line: int, root: bool) -> None:
        report, kind = self.report, self.catalog.keys[key]
        if not root:
            fix = f"Make this node a prefab of its own, and declare the {key} there."
            report.add(line, f"only the root of a prefab can have a {key}", fix)
            return
        table = report.table(node, kind.example, key)
        source.options[key] = read_options(table, kind.fields, report, key)
        for name in kind.required if isinstance(node, MappingNode) or is_null(node) else ():
            report.require(table, name, kind.fields, f"it has no {name}", f"Write {kind.example}.", key)

    def _is_bare_axis(self, key: str, steps: MappingNode) -> bool:
        return isinstance(steps.entries[key], Scalar) and key in self.cell_files.cells["transform"].fields

    def _read_cells(self, node: Node | None, levels: int = 0) -> dict[str, Any]:
        """Read a `{cell: {field: value}}` mapping. For an override, `levels` is how far down its target node
        is.
        """
        cells, file = WrittenCells(), self.report.file
        table = self.report.table(node, "{cell: {field: value}}, with no dashes", "cells")
        cells.places |= {normal(key): (file, line) for key, line in table.lines.items()}
        for name, values in self._written_fields(table):
            cells[name] = {}
            for target, value in values:
                cells.places[target.path] = file, value.line
                try:
                    cells[name][target.name] = self._read_value(value, target, levels)
                except CellEngineError as failure:
                    self.report.absorb(failure, value.line, target.path)
        return cells

    def _read_value(self, node: Node, target: Field, levels: int) -> Any:
        if target.cell == "node" and target.name == "parent":
            raise error("a node's parent is the node that lists it", 'Move it under that node\'s "children".')
        if target.cell == "node" and target.name == "name":
            return _node_name(read_value(node, target))
        if target.shape or target.item:
            self.budget.spend(0, target.size, node.line)
        if target.ids:
            return _read_linked_json(node, target, levels)
        if target.element.type != "entity":
            return read_value(node, target)
        paths: list[NodePath] = []

        def read_path(element: Node) -> int:
            paths.append(NodePath.parse(read_text(element), element.line, target.path))
            return len(paths)

        layout = read_value(node, target, read_path)
        return Paths(layout, tuple(paths), target.size, levels) if paths else layout

    def _written_fields(self, table: MappingNode) -> list[tuple[str, list[tuple[Field, Node]]]]:
        """Each known cell of a `{cell: {field: value}}` mapping, with its known fields."""
        found = []
        for key, node in table.entries.items():
            if self.report.full or (cell := self._find_cell(key, table)) is None:
                continue
            example = f"{{{next(iter(cell.fields))}: ...}}" if cell.fields else "{} or nothing"
            fields = self.report.table(node, example, cell.name)
            values = []
            for written, value in fields.entries.items():
                if (name := normal(written)) in cell.fields:
                    values.append((cell.fields[name], value))
                elif name != "eid" and cell.name not in self.cell_files.broken:
                    self._unknown_field(cell, name, value, fields.lines[written])
            found.append((cell.name, values))
        return found

    def _unknown_field(self, cell: Cell, name: str, value: Node, line: int) -> None:
        fix = self.report.suggest(name, cell.fields, "fields")
        if name in self.cell_files.cells and not fix.startswith("Did"):
            fix = f'"{name}" is a cell: indent it as far as "{cell.name}".'
        elif isinstance(value, Scalar) and value.empty and fix.startswith("The"):
            fix += " Inside braces, text with a comma needs quotes."
        self.report.add(
            line, f'cell "{cell.name}" has no field {show(name)}', fix, f"{cell.name}.{name[:60]}"
        )

    def _find_cell(self, key: str, table: MappingNode) -> Cell | None:
        name, line = normal(key), table.lines[key]
        cell = self.cell_files.broken.get(name) or self.cell_files.cells.get(name)
        self.uses_broken_cell |= name in self.cell_files.broken
        if cell is None:
            fix = self.report.suggest(name, self.cell_files.known, "cells")
            if name in self._keys:
                fix = f'Only cells go here. "{name}" is a key of a node: check the indentation.'
            self.report.add(line, f"cell {show(name)} is unknown", fix)
        elif cell.kind != "cell":
            what = "a resource, of which a world has one" if cell.kind == "resource" else "an event"
            self.report.add(
                line, f'"{name}" is {what}, so no entity can hold it', "Remove it from the prefab."
            )
            return None
        return cell


def _read_step(node: Node, target: Field) -> float:
    if target.shape or target.type not in INTEGER_TYPES + FLOAT_TYPES:
        raise error("only a field that holds one number can have an offset", 'Set it under "cells".')
    if target.type in FLOAT_TYPES:
        return float(Field(target.cell, target.name, "f64").check(read_number(node)))
    return read_whole(node)


def _node_name(name: str) -> str:
    if "/" in name or name in (".", "..") or len(name) > limits.NAME_LENGTH:
        raise error(
            f"a path could not reach a node called {show(name)}",
            f'A name has no "/", is not "." or "..", and has at most {limits.NAME_LENGTH} characters.',
        )
    return normal(name)


def _read_linked_json(node: Node, target: Field, levels: int) -> Any:
    """Read a json value whose field declares `ids`. Text in the place of an id is a path to a node."""
    value, paths = read_value(node, target), list[NodePath]()

    def number(item: Any) -> Any:
        if is_id(item):
            raise error(f"{item} is an id, which means nothing in a file", "Write a node's path, or null.")
        if not isinstance(item, str):
            return item
        paths.append(NodePath.parse(item, node.line, target.path))
        return len(paths)

    layout = convert_ids(value.thaw(), target.ids, number)
    if not paths:
        return value
    unlinked = convert_ids(layout, target.ids, lambda item: min(item, NO_ENTITY))
    return Paths(LinkedJson(freeze(unlinked).text, freeze(layout).text), tuple(paths), len(paths), levels)
