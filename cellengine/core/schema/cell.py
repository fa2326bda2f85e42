"""A cell's definition."""

import dataclasses
from collections.abc import Mapping
from typing import Literal

from cellengine.core.errors import Problem, UnknownFieldError, error, show, suggest
from cellengine.core.schema.field import Field
from cellengine.core.schema.quick_dataclass import dataclass


@dataclass(frozen=True, eq=False)
class Cell:
    """The definition of a cell, a resource or an event. Get it from `game.cells[name]`.

    A cell with no fields is a tag.
    """

    name: str
    """Its name, which is that of its file."""
    fields: Mapping[str, Field]
    """Each `Field` by name, in the order of the file. `eid` is not among them."""
    kind: Literal["cell", "resource", "event"] = "cell"
    """"cell" if entities have it, "resource" if a world has one, or "event"."""
    was: tuple[str, ...] = ()
    """Its former names, under which older saves hold it."""
    doc: str = ""
    """Its "$doc"."""
    file: str = dataclasses.field(default="", repr=False)
    """The path of the file that defines it, or "" if code does."""
    limit: int = 2**20
    """For an event, how many may wait for one reader."""
    hashed: bool = dataclasses.field(default=True, repr=False)
    """Internal: false for what is saved with a world, but is no part of the simulation."""

    @property
    def is_new(self) -> bool:
        """Internal: whether all its fields have a `since`. A game's own cell of that name may be older, so it
        takes this one's place whole, and the engine does not read it.
        """
        return bool(self.fields) and all(field.since for field in self.fields.values())

    def field(self, name: str) -> Field:
        """Internal: the field of this name. Raises UnknownFieldError, with a suggestion."""
        if name in self.fields:
            return self.fields[name]
        raise self.unknown_field(name)

    def unknown_field(self, name: str) -> UnknownFieldError:
        """Internal: the error for a name that is not a field, or cannot be written."""
        if name == "eid":
            return UnknownFieldError(
                Problem("it is read-only", "An id never changes.", field=f"{self.name}.eid")
            )
        return UnknownFieldError(
            Problem(f'cell "{self.name}" has no field {show(name)}', suggest(name, self.fields, "fields"))
        )

    def __repr__(self) -> str:
        fields = ", ".join(f"{field.name}: {field.type}" for field in self.fields.values())
        return f"<{self.kind} {self.name}({fields})>"


def find_cell(cells: Mapping[str, Cell], name: str, kind: str = "cell") -> Cell:
    """The definition called `name`. Raises CellEngineError if there is none, or it is of another kind."""
    cell = cells.get(name) if isinstance(name, str) else None
    if cell is None:
        known = (other.name for other in cells.values() if other.kind == kind)
        raise error(f"{kind} {show(name)} is unknown", suggest(name, known, f"{kind}s"))
    if cell.kind != kind:
        fixes = {
            "cell": f'If it should be one, add "$kind": "{kind}" to {cell.file or "its file"}.',
            "resource": f'A system declares it with resources = ["{name}"]; a world has resource("{name}").',
            "event": f'Emit it with emit("{name}"), and read it with read("{name}").',
        }
        found, wanted = (f"an {each}" if each == "event" else f"a {each}" for each in (cell.kind, kind))
        raise error(f'"{name}" is {found}, not {wanted}', fixes[cell.kind])
    return cell
