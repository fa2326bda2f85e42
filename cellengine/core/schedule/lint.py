"""Finds names in a system's code that would raise once their line runs: unknown cells, fields and prefabs."""

import ast
import inspect
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from types import FunctionType
from typing import Any
from weakref import WeakKeyDictionary

from cellengine.compiler.runtime.answers import digest, recall
from cellengine.core.attributes.remembered import class_digest
from cellengine.core.errors import CellEngineError, Problem
from cellengine.core.parsing.python_source import function_node, nodes_in, own_methods
from cellengine.core.prefab.spawn import find_prefab
from cellengine.core.prefab.template import Prefab
from cellengine.core.schedule.definition import METHODS, Definition
from cellengine.core.schedule.system import BaseSystem
from cellengine.core.schema.cell import Cell, find_cell
from cellengine.core.schema.color import CHANNELS, refuse_assignment

_CHECKED = (ast.Attribute, ast.Call, ast.Compare, ast.Assign)
"""The only kinds of node in which `_MethodLinter.checks` finds anything."""
_descriptions: WeakKeyDictionary[Cell, str] = WeakKeyDictionary()


def lint(
    definition: Definition,
    cells: Mapping[str, Cell],
    broken_cells: frozenset[str],
    prefabs: Mapping[str, Prefab] | None,
) -> Iterator[Problem]:
    """Yield the problems in a system's methods. Only literal names are checked. Broken cells are skipped, and
    so are prefab names if `prefabs` is None.
    """
    found = _problems(definition, cells, broken_cells, prefabs)
    given = definition.resources, definition.methods, definition.terms, sorted(broken_cells)
    question = class_digest(definition.system), digest(repr(given))
    topic = digest(
        repr(("lint", list(map(_described, cells.values())), prefabs is not None and list(prefabs)))
    )
    if not recall(topic, question, lambda: not any(found)):
        yield from _problems(definition, cells, broken_cells, prefabs)


def _described(cell: Cell) -> str:
    """All that the checks ask of a cell."""
    if cell not in _descriptions:
        fields: list[Any] = [(each.name, each.type, each.shape, each.values) for each in cell.fields.values()]
        rows = (
            next(iter(each.refers.keys.values()))
            for each in cell.fields.values()
            if each.refers and each.refers.keys
        )
        fields += [tuple(getattr(row, "__dict__", ())) for row in rows]  # Their tables' columns.
        _descriptions[cell] = digest(repr((cell.name, cell.kind, fields)))
    return _descriptions[cell]


def _problems(
    definition: Definition,
    cells: Mapping[str, Cell],
    broken_cells: frozenset[str],
    prefabs: Mapping[str, Prefab] | None,
) -> Iterator[Problem]:
    for name, member, node in _methods(definition):
        method = _MethodLinter(node, definition, name, cells, broken_cells, prefabs)
        for part in nodes_in(node):
            for check in method.checks(part) if isinstance(part, _CHECKED) else ():
                try:
                    check()
                except CellEngineError as failure:
                    place = (
                        member.__code__.co_filename,
                        getattr(part, "lineno", None),
                        f"{definition.name}.{name}",
                    )
                    yield Problem(failure.problems[0].cause, failure.problems[0].fix, *place)


def fields_read(definition: Definition, cells: Mapping[str, Cell]) -> Iterator[tuple[str, str, str, int]]:
    """The cell, field, file and line of the first read of each field, where the cell is certain."""
    found = set()
    for name, member, node in _methods(definition):
        method = _MethodLinter(node, definition, name, cells, frozenset(), None)
        updated = [part.target for part in nodes_in(node) if isinstance(part, ast.AugAssign)]
        for part in nodes_in(node):
            if isinstance(part, ast.Attribute) and (isinstance(part.ctx, ast.Load) or part in updated):
                cell = method.cell_of(part.value) or ""
                if cell in cells and part.attr in cells[cell].fields and (cell, part.attr) not in found:
                    found.add((cell, part.attr))
                    yield cell, part.attr, member.__code__.co_filename, part.lineno


def _methods(definition: Definition) -> Iterator[tuple[str, FunctionType, ast.FunctionDef]]:
    for name, member in own_methods(definition.system):
        node = function_node(member) if inspect.getattr_static(definition.system, name) is member else None
        if isinstance(node, ast.FunctionDef) and node.args.args:
            yield name, member, node


class _MethodLinter:
    def __init__(
        self,
        node: ast.FunctionDef,
        definition: Definition,
        name: str,
        cells: Mapping[str, Cell],
        broken_cells: frozenset[str],
        prefabs: Mapping[str, Prefab] | None,
    ) -> None:
        self._system, self._cells, self._prefabs = definition.system, cells, prefabs
        self._broken = broken_cells
        self._this, *parameters = (parameter.arg for parameter in node.args.posonlyargs + node.args.args)
        self._variables: dict[str, str | None] = {
            f"{self._this}.{name}": name for name in definition.resources
        }
        # If the parameters could not be matched to cells, fall back to those that are named exactly after
        # one.
        named = [each if name in METHODS and each in definition.terms.readable else "" for each in parameters]
        given = list(zip(parameters, definition.methods.get(name, named), strict=False))
        bindings = Counter(name for part in nodes_in(node) for name in _binds(part))
        for part in nodes_in(node):
            if isinstance(part, ast.Assign) and isinstance(part.targets[0], ast.Name):
                given.append((part.targets[0].id, self.cell_of(part.value) or ""))
        self._variables |= {variable: cell for variable, cell in given if bindings[variable] == 1}
        self._per_entity = name in METHODS and name != "update_all"
        self._colors = {
            part.targets[0].id: ast.unparse(part.value)
            for part in nodes_in(node)
            if isinstance(part, ast.Assign)
            and isinstance(part.targets[0], ast.Name)
            and bindings[part.targets[0].id] == 1
            and self._is_one_color(part.value)
        }
        """The variables that certainly hold a Color, and the field that each was read from."""

    def _is_one_color(self, node: ast.expr) -> bool:
        """Whether an expression is certainly a single Color. In `update_all` a colour field is an array
        instead.
        """
        if not isinstance(node, ast.Attribute) or not (
            cell := self._cells.get(self.cell_of(node.value) or "")
        ):
            return False
        field = cell.fields.get(node.attr)
        one = self._per_entity or cell.kind == "resource" or self._engine_call(node.value) == "get"
        return one and field is not None and field.type == "color" and not field.shape

    def _engine_call(self, node: ast.AST) -> str:
        """The method's name, if `node` calls one of `self` or `self.world`."""
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            owner, name = ast.unparse(node.func.value), node.func.attr
            inherited = name in vars(BaseSystem) and getattr(self._system, name) is getattr(BaseSystem, name)
            return name if owner == f"{self._this}.world" or (owner == self._this and inherited) else ""
        return ""

    def cell_of(self, node: ast.expr) -> str | None:
        """The name of the cell that an expression certainly refers to, or None."""
        position = {"get_cell": 0, "resource": 0, "get": 1}.get(self._engine_call(node))
        if position is not None:
            return _texts(node).get(position)
        return self._variables.get(ast.unparse(node)) if isinstance(node, ast.Name | ast.Attribute) else None

    def _field_checks(self, cell: str | None, names: Iterable[Any]) -> Iterator[Callable[[], Any]]:
        if cell and cell in self._cells and cell not in self._broken:
            yield from (partial(self._cells[cell].field, name) for name in names if name not in (None, "eid"))

    def _enum_checks(self, node: ast.AST) -> Iterator[Callable[[], Any]]:
        """The checks for text literals that are compared with an enum field, or assigned to one."""
        if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Eq | ast.NotEq | ast.In | ast.NotIn):
            subject, other = node.left, node.comparators[0]
            texts = getattr(other, "elts", [other] if isinstance(node.ops[0], ast.Eq | ast.NotEq) else [])
        elif isinstance(node, ast.Assign):
            subject, texts = node.targets[0], [node.value]
        else:
            return
        cell = self.cell_of(subject.value) if isinstance(subject, ast.Attribute) else None
        if cell and cell in self._cells and cell not in self._broken:
            field = self._cells[cell].fields.get(getattr(subject, "attr", ""))
            for text in texts if field and field.type == "enum" else ():
                if field and isinstance(text, ast.Constant) and isinstance(text.value, str):
                    yield partial(field.check_element, text.value)

    def checks(self, node: ast.AST) -> Iterator[Callable[[], Any]]:
        """The checks for one syntax node. Each is a function that raises CellEngineError if it finds a
        mistake.
        """
        if isinstance(node, ast.Attribute) and not node.attr.startswith("_"):
            cell = self.cell_of(node.value)
            yield from self._field_checks(cell, [node.attr])
            if cell and cell in self._cells and node.attr == "eid" and isinstance(node.ctx, ast.Store):
                yield partial(self._cells[cell].field, "eid")
            if isinstance(node.value, ast.Attribute) and self._per_entity:
                owner = self._cells.get(self.cell_of(node.value.value) or "")
                field = owner.fields.get(node.value.attr) if owner else None
                if field and field.refers and field.refers.keys and not field.shape:
                    yield partial(getattr, next(iter(field.refers.keys.values())), node.attr)
            variable = getattr(node.value, "id", "")
            if variable in self._colors and node.attr in CHANNELS and isinstance(node.ctx, ast.Store):
                yield partial(refuse_assignment, variable, self._colors[variable], node.attr)
        yield from self._enum_checks(node)
        method = self._engine_call(node)
        if not method or not isinstance(node, ast.Call):
            return
        texts, keywords = _texts(node), [keyword.arg for keyword in node.keywords]
        named: list[str | None] = []
        if method in ("spawn", "spawn_many"):
            if 0 in texts and self._prefabs is not None:
                yield partial(find_prefab, self._prefabs, texts[0])
            named = keywords
            for keyword in node.keywords:
                keys = keyword.value.keys if isinstance(keyword.value, ast.Dict) else []
                yield from self._field_checks(
                    keyword.arg, (key.value for key in keys if isinstance(key, ast.Constant))
                )
        elif method in ("add", "remove", "query"):
            named = list(texts.values())
            yield from self._field_checks(named[0] if named and method == "add" else None, keywords)
        elif method in ("get", "has", "gather", "scatter_add"):
            named = [texts.get(1)]
            yield from self._field_checks(texts.get(1), [texts.get(2)])
        elif method in ("emit", "read") and 0 in texts and texts[0] not in self._broken:
            yield partial(find_cell, self._cells, texts[0], "event")
            yield from self._field_checks(texts[0], keywords)
        elif method in ("resource", "get_cell") and 0 in texts and texts[0] not in self._broken:
            kind = "resource" if method == "resource" else getattr(self._cells.get(texts[0]), "kind", "cell")
            yield partial(find_cell, self._cells, texts[0], kind)
        yield from (
            partial(find_cell, self._cells, name) for name in named if name and name not in self._broken
        )


def _binds(node: ast.AST) -> set[str]:
    if isinstance(node, ast.arg):
        return {node.arg}
    return {node.id} if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load) else set()


def _texts(call: Any) -> dict[int, str]:
    """The arguments that are string literals, by position."""
    constants = (
        (index, part.value) for index, part in enumerate(call.args) if isinstance(part, ast.Constant)
    )
    return {index: value for index, value in constants if isinstance(value, str)}
