"""Finds tables, rows and columns that a game's systems name, and that do not exist."""

import ast
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress

from cellengine.addons.tables import FOLDER
from cellengine.addons.tables.contents import TableContents
from cellengine.addons.tables.row import TableRow, unknown_column
from cellengine.addons.tables.table import DataTable
from cellengine.core.errors import CellEngineError, error, show, suggest
from cellengine.core.parsing.discover import find_files
from cellengine.core.parsing.text import read_file_text
from cellengine.core.plugin.check import Check
from cellengine.core.plugin.plugin import subfolder

_TABLES = (f"self.{FOLDER}", f"self.world.{FOLDER}")
Meaning = tuple[str, TableContents | None] | None
"""What an expression certainly is: "tables", or a "table", a "row" or some "rows" of one."""


def system_sources(check: Check) -> Iterator[tuple[str, ast.Module]]:
    """The game's own Python. A file that does not parse is reported elsewhere."""
    for path in find_files(subfolder(check.folder, "systems"), [".py"]):
        with suppress(CellEngineError, SyntaxError, ValueError):
            yield str(path), ast.parse(read_file_text(path))


def check_systems(check: Check, tables: Mapping[str, TableContents]) -> None:
    for file, tree in system_sources(check):
        for function in (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)):
            reader = _FunctionReader(function, tables)
            for node in ast.walk(function):
                try:
                    reader.meaning(node)
                except CellEngineError as failure:
                    found = failure.located(file=file, line=getattr(node, "lineno", None)).problems
                    check.problems += [each for each in found if each not in check.problems]


class _FunctionReader:
    """Follows the variables of one function that are assigned once."""

    def __init__(self, function: ast.FunctionDef, tables: Mapping[str, TableContents]) -> None:
        self._tables, self._variables = tables, dict[str, Meaning]()
        nodes = list(ast.walk(function))
        stores = Counter(
            node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
        )
        stores.update(node.arg for node in nodes if isinstance(node, ast.arg))
        for node in nodes:
            match node:
                case ast.Assign(targets=[ast.Name(id=name)], value=value) if stores[name] == 1:
                    with suppress(CellEngineError):
                        self._variables[name] = self.meaning(value)
                case ast.For(target=ast.Name(id=name), iter=value) if stores[name] == 1:
                    with suppress(CellEngineError):
                        if (found := self.meaning(value)) and found[0] in ("table", "rows"):
                            self._variables[name] = "row", found[1]

    def meaning(self, node: ast.AST) -> Meaning:
        """Raises CellEngineError for a name that does not exist."""
        match node:
            case ast.Name(id=name):
                return self._variables.get(name)
            case ast.Attribute() if node.attr == FOLDER and ast.unparse(node) in _TABLES:
                return "tables", None
            case ast.Attribute(value=owner, attr=name) if (found := self.meaning(owner)) and name[0] != "_":
                return self._attribute(*found, name)
            case ast.Subscript(value=owner, slice=key) if found := self.meaning(owner):
                return self._item(*found, key.value if isinstance(key, ast.Constant) else None)
            case ast.Call(func=ast.Attribute(value=owner, attr="pick" | "where" as method)) if (
                found := self.meaning(owner)
            ):
                if found[0] == "table" and (table := found[1]):
                    _check_choice(table, node)
                    return "row" if method == "pick" else "rows", table
        return None

    def _attribute(self, kind: str, table: TableContents | None, name: str) -> Meaning:
        if table is None:
            if name not in self._tables:
                raise error(f"table {show(name)} is unknown", suggest(name, self._tables, "tables"))
            return "table", self._tables[name]
        if kind == "rows" or (kind == "table" and name == "rows"):
            return ("rows", table) if kind == "table" else None
        if name not in table.fields and not hasattr(TableRow if kind == "row" else DataTable, name):
            raise unknown_column(table, name)
        field = table.fields.get(name)
        target = field and kind == "row" and not field.element.shape and table.target(field)
        return ("rows" if field.item else "row", target) if field and target else None

    def _item(self, kind: str, table: TableContents | None, key: object) -> Meaning:
        if table is None:
            return self._attribute(kind, table, key) if isinstance(key, str) else None
        if kind == "table" and isinstance(key, str | int) and str(key) not in table.by_key:
            raise error(*table.missing(key))
        return ("row", table) if kind == "table" else None


def _check_choice(table: TableContents, call: ast.Call) -> None:
    given = {each.arg: each.value for each in call.keywords if each.arg}
    weight = given.pop("by", None) or next(iter(call.args), None)
    name = weight.value if isinstance(weight, ast.Constant) and isinstance(weight.value, str) else None
    groups = table.groups(tuple(given), name)
    if len(written := [each.value for each in given.values() if isinstance(each, ast.Constant)]) == len(
        given
    ):
        groups.find(written)
