"""Turns an object's properties into values for the fields of the prefab that it spawns."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from cellengine.addons.tilemap.tiled.properties import Properties, Property
from cellengine.core.errors import CellEngineError, Problem, error, show
from cellengine.core.parsing.json_reader import parse_json
from cellengine.core.parsing.names import normal
from cellengine.core.parsing.report import Report
from cellengine.core.parsing.tree import Scalar
from cellengine.core.prefab.source import Cells
from cellengine.core.schema.cell import Cell, find_cell
from cellengine.core.schema.cell_files import CellFiles
from cellengine.core.schema.field import NO_ENTITY, Field
from cellengine.core.schema.field_value import read_value
from cellengine.core.schema.quick_dataclass import dataclass


@dataclass(frozen=True, slots=True)
class Reference:
    """A placeholder in an entity field for the Tiled object with this id, until all objects have nodes."""

    id: int
    origin: Property


@dataclass
class Overrides:
    """Reads objects' properties. Problems go to the map's report, under the file that has the property."""

    cell_files: CellFiles
    folder: Path
    report: Report

    def read(
        self, properties: Properties, prefab: str, cells: Cells, *, links: bool = True
    ) -> dict[str, dict[str, Any]]:
        """The field values, by cell, that an object's properties set. `cells` are those of the
        prefab's root. Without `links`, no property may refer to an object.
        """
        changes: dict[str, dict[str, Any]] = {}
        for written, each in properties.items():
            try:
                for cell, name, value in self._targets(normal(written), each, prefab, cells):
                    fields = changes.setdefault(cell.name, {})
                    if name is not None:
                        self._set(fields, cell, name, value)
                        if not links and isinstance(fields.get(name), Reference):
                            del fields[name]
                            raise error("a tile's shape cannot refer to an object", "Remove the property.")
            except CellEngineError as failure:
                self.report_at(each, failure.problems[0], written)
        return changes

    def report_at(self, origin: Property, problem: Problem, field: str, *, warn: bool = False) -> None:
        placed = replace(problem, file=str(origin.file), line=origin.line, field=field[:120])
        self.report.count += not warn
        if not self.report.full:
            (self.report.warnings if warn else self.report.problems).append(placed)

    def _set(self, fields: dict[str, Any], cell: Cell, name: str, value: Property) -> None:
        try:
            if name not in cell.fields:
                fix = self.report.suggest(name, cell.fields, "fields")
                raise error(f'cell "{cell.name}" has no field {show(name)}', fix)
            fields[name] = self._value(cell.fields[name], value)
        except CellEngineError as failure:
            self.report_at(value, failure.problems[0], f"{cell.name}.{name}")

    def _targets(
        self, name: str, each: Property, prefab: str, cells: Cells
    ) -> Iterator[tuple[Cell, str | None, Property]]:
        known = self.cell_files.cells
        if name.partition(".")[0] in self.cell_files.broken:
            self.report.count += 1
        elif "." in name:
            cell, _, field = name.partition(".")
            yield find_cell(known, cell), field, each
        elif each.type == "class" and name in known:
            yield find_cell(known, name), None, each
            yield from ((known[name], normal(field), value) for field, value in each.value.items())
        else:
            usable = [known[cell] for cell in cells if cell in known and cell != "node"]
            owners = [cell for cell in usable if name in cell.fields]
            # A field that the engine has gained since must not take a name from the game's own.
            owners = [cell for cell in owners if not cell.fields[name].since] or owners
            if len(owners) > 1:
                choices = " or ".join(f'"{cell.name}.{name}"' for cell in owners)
                raise error(f"several cells of prefab {show(prefab)} have this field", f"Write {choices}.")
            if owners:
                yield owners[0], name, each
            elif not (name in ("collider", "one_way") and each.type == "bool"):
                self._warn_unused(name, each, prefab, usable)

    def _warn_unused(self, name: str, each: Property, prefab: str, cells: list[Cell]) -> None:
        near = self.cell_files.known if each.type == "class" else [f for cell in cells for f in cell.fields]
        fix = self.report.suggest(name, near, "fields")
        if not fix.startswith("Did"):
            fix = 'It is kept in map_object.properties. To set a field, call it "cell.field".'
        cause = f"the property sets no field of prefab {show(prefab)}"
        self.report_at(each, Problem(cause, fix), name, warn=True)

    def _value(self, field: Field, each: Property) -> Any:
        if field.cell == "node":
            raise error("a property cannot set it", "Give the object a name, and put it in a layer.")
        value = each.plain(self.folder)
        if field.type == "entity":
            if each.type not in ("object", "int") or field.shape:
                raise error("an entity field takes one object", "Give the property the type object.")
            return Reference(value, each) if value else NO_ENTITY
        if each.type != "string" or (field.type == "str" and not field.shape):
            if each.type == "color" and not value:
                return field.default
            return field.check(value)
        # Tiled has no other way to write a list, so text is read as a prefab file would read it.
        if (field.shape or field.type in ("json", "list")) and value.lstrip().startswith(("[", "{")):
            problems: list[Problem] = []
            node = parse_json(value, Report("", problems))
            if problems:
                raise CellEngineError(*problems)
            return read_value(node, field)
        return read_value(Scalar(each.line, value, quoted=field.type == "json" or not value), field)
