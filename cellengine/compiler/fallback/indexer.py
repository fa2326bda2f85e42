"""Rewrites `cell.field` in a Python update to index the field's column.

Indexing a column is the costliest thing left, so the fields that a body starts with are *mirrored* in locals,
which the loop fills for each entity. A mirror is used until the first code that could write a field unseen.
"""

import ast
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from cellengine.core.schema.field import FLOAT_TYPES, Field
from cellengine.core.schema.timed import outdated_by

LATER = (ast.Lambda, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.GeneratorExp)
"""Code that may run after this entity's turn. It needs a row, which knows when it has gone stale."""

_INERT = (ast.Name, ast.Constant, ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.Tuple)
_INERT_STATEMENTS = (
    ast.Assign,
    ast.AugAssign,
    ast.If,
    ast.While,
    ast.Return,
    ast.Break,
    ast.Continue,
    ast.Pass,
)


def code(place: ast.AST, text: str) -> list[Any]:
    """Statements that tracebacks and debuggers will attribute to `place`."""
    module = ast.parse(text)
    for part in ast.walk(module):
        ast.copy_location(part, place)
        if isinstance(place, ast.FunctionDef) and hasattr(part, "lineno"):
            part.end_lineno, part.end_col_offset = part.lineno, part.col_offset  # type: ignore[attr-defined]
    return module.body


class Indexer(ast.NodeTransformer):
    """Handles reads and plain assignments. Any other use of a cell is left as it is, for a row.

    `fields` numbers them: field n has `__column{n}`, `__cells{n}`, `__read{n}`, `__write{n}` and the mirror
    `__field{n}`.
    """

    def __init__(
        self,
        body: list[ast.stmt],
        cells: Mapping[str, Mapping[str, Field]],
        is_plain_attribute: Callable[[ast.Attribute], bool],
    ) -> None:
        self._cells, self._is_plain_attribute = cells, is_plain_attribute
        self.fields: dict[Field, int] = {}
        self.written: dict[int, None] = {}
        """The numbers of the assigned fields whose `__write` must be a `slot_writer`."""
        self.inert = all(map(self._is_inert, body))
        """Whether the body runs no code but its own."""
        self.mirrored = list(dict.fromkeys(self._leading_reads(body)))
        self._mirroring = True

    def _field(self, node: ast.AST) -> Field | None:
        if not (isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name)):
            return None
        fields = self._cells.get(node.value.id, {})
        field = fields.get(node.attr)
        # Time in state and the like depend on two other fields, which a row sees to.
        return field if field and not field.shape and not outdated_by(fields, node.attr) else None

    def _is_simple(self, node: ast.AST) -> bool:
        """False for an assignment that is left to a row, and so may write behind a mirror's back."""
        if not isinstance(node, ast.Assign):
            return True
        parts = _targets(node)
        return len(node.targets) == 1 and all(
            isinstance(part, ast.Name) or self._field(part) for part in parts
        )

    def _is_inert(self, node: ast.AST) -> bool:
        return all(map(self._is_simple, ast.walk(node))) and all(
            bool(self._field(part) or self._is_plain_attribute(part))
            if isinstance(part, ast.Attribute)
            else isinstance(part, _INERT + _INERT_STATEMENTS) or not isinstance(part, ast.expr | ast.stmt)
            for part in ast.walk(node)
        )

    def _leading_reads(self, body: list[ast.stmt]) -> Iterator[Field]:
        """The number fields that nearly every entity reads first."""
        for statement in body:
            head = statement.test if isinstance(statement, ast.If) else statement
            for part in ast.walk(head) if self._is_inert(head) else ():
                field = self._field(part)
                if field and field.is_number and (isinstance(head, ast.AugAssign) or _is_load(part)):
                    yield field
            if not self._is_inert(statement) or any(
                isinstance(part, ast.Return) for part in ast.walk(statement)
            ):
                return

    def number(self, field: Field) -> int:
        return self.fields.setdefault(field, len(self.fields))

    def element(self, field: Field) -> str:
        """Other code may take an array of the field, and the column then changes its `cells`."""
        return ("__cells{}[__slot]" if self.inert else "__column{}.cells[__slot]").format(self.number(field))

    def _read(self, field: Field, place: ast.AST) -> Any:
        number = self.number(field)
        text = self.element(field)
        if self._mirroring and field in self.mirrored:
            text = f"__field{number}"
        elif not field.is_number:
            text = f"{field.values!r}[{text}]" if field.type == "enum" else f"__read{number}(__slot)"
        return code(place, text)[0].value

    def _write(self, field: Field, name: str, place: ast.expr) -> list[Any]:
        number = self.number(field)
        text = f"__write{number}(__slot, {name})"
        if field.type == "json":
            text += f"\ndel {name}"  # The field shares a list with any variable that still has it.
        elif field.is_number or field.type in ("enum", "str"):
            self.written[number] = None
        if self._mirroring and field in self.mirrored:
            text = f"__field{number} = {text}"
        return code(place, text)

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.stmt) and not self._is_inert(node.test if isinstance(node, ast.If) else node):
            self._mirroring = False
        return node if isinstance(node, (*LATER, ast.MatchValue)) else super().visit(node)

    def visit_Attribute(self, node: ast.Attribute) -> Any:
        field = self._field(node)
        return self._read(field, node) if field and _is_load(node) else self.generic_visit(node)

    def visit_Compare(self, node: ast.Compare) -> Any:
        # Python compares two floats much faster than a float with an int.
        sides = [node.left, *node.comparators]
        numeric = not any(isinstance(op, ast.Is | ast.IsNot | ast.In | ast.NotIn) for op in node.ops)
        if numeric and all(isinstance(side, ast.Constant) or self._is_float(side) for side in sides):
            for side in sides:
                if isinstance(side, ast.Constant) and type(side.value) is int and side.value < 2**53:
                    side.value = float(side.value)
        return self.generic_visit(node)

    def _is_float(self, node: ast.expr) -> bool:
        return getattr(self._field(node), "type", "") in FLOAT_TYPES

    def visit_AugAssign(self, node: ast.AugAssign) -> Any:
        field = self._field(node.target)
        if field is None:
            return self.generic_visit(node)
        current = self._read(field, node.target)
        name = current.id if isinstance(current, ast.Name) else "__value"
        start, step = code(node, f"{name} = 0\n{name} += 0")
        start.value, step.op, step.value = current, node.op, self.visit(node.value)
        return [*([start] if name == "__value" else []), step, *self._write(field, name, node.target)]

    def visit_Assign(self, node: ast.Assign) -> Any:
        if not self._is_simple(node):
            return self.generic_visit(node)
        parts = _targets(node)
        node.value, writes = self.visit(node.value), []
        for index, part in enumerate(parts):
            if field := self._field(part):
                parts[index] = ast.copy_location(ast.Name(f"__value{index}", ast.Store()), part)
                writes += self._write(field, f"__value{index}", part)
        return [node, *writes]


def _targets(node: ast.Assign) -> list[ast.expr]:
    return node.targets[0].elts if isinstance(node.targets[0], ast.Tuple) else node.targets


def _is_load(node: ast.AST) -> bool:
    return isinstance(getattr(node, "ctx", None), ast.Load)
