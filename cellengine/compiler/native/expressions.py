"""Compiles the expressions of a native function."""

import ast
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from cellengine.compiler.codegen import ir
from cellengine.compiler.codegen.ir import BasicBlock, Operand
from cellengine.compiler.native import array_library, arrays, operators, routines, tuples
from cellengine.compiler.native.arrays import SliceBounds
from cellengine.compiler.native.code import Callee, DeadPath, FunctionCode
from cellengine.compiler.native.conversions import RESULT, FlowPath, as_int, merge, truth
from cellengine.compiler.native.definition import NativeDefinition
from cellengine.compiler.native.outside import lift
from cellengine.compiler.native.records import own_method
from cellengine.compiler.native.types import (
    BOOL,
    NONE,
    UNBOUND,
    ArrayType,
    MaybeType,
    NotCompilable,
    NumberType,
    RowType,
    StaticType,
    TupleType,
    Typed,
    boolean,
    known_number,
    literal,
    tuple_of,
)
from cellengine.core.errors import suggest

Blocks = list[BasicBlock]
_TESTS = {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
_KEEP_LOW_BITS = (ast.Add, ast.Sub, ast.Mult, ast.LShift, ast.BitOr, ast.BitXor)
"""The low bits of their results depend only on the low bits of their operands."""
_LOOP = "Write a for loop."
_REFUSED: dict[type, tuple[str, str]] = {
    ast.Dict: ("a dict", "Use an array or a NamedTuple."),
    ast.DictComp: ("a comprehension", _LOOP),
    ast.GeneratorExp: ("a generator expression", _LOOP),
    ast.JoinedStr: ("an f-string outside raise and assert", "Return the numbers, and format them in Python."),
    ast.Lambda: ("a lambda", "Define a function outside this one."),
    ast.List: (
        "a list",
        "Use a tuple or an array. For a stack or a queue, use np.zeros(most, int) and a count.",
    ),
    ast.ListComp: ("a comprehension", _LOOP),
    ast.NamedExpr: ("the operator :=", "Assign on a line of its own."),
    ast.Set: ("a set", "Use a tuple."),
    ast.SetComp: ("a comprehension", _LOOP),
}


class NativeExpressions:
    def __init__(self, code: FunctionCode, callee: Callee, variables: dict[str, Typed]) -> None:
        self.code, self.callee = code, callee
        self.variables = variables
        """As they are in the present block. Paths share it, so it is replaced and never changed."""
        self._python = (callee.function if isinstance(callee, NativeDefinition) else callee).__code__
        self._names_lines = code.place[0] is callee

    def note_line(self, node: ast.expr | ast.stmt) -> None:
        if self._names_lines:
            self.code.place = self.callee, node.lineno - self._python.co_firstlineno

    def value(self, node: ast.expr) -> Typed:
        return operators.settled(self._exact(node))

    def present(self, node: ast.expr) -> Typed:
        return self.code.present(self.value(node))

    def sequence(self, node: ast.expr) -> Typed:
        """Like `value`, where a list or a set that is written out is only read, and so can be a tuple."""
        if isinstance(node, ast.List | ast.Set | ast.Tuple):
            return tuple_of(self._spread(node.elts, self.sequence))
        return self.value(node)

    def _exact(self, node: ast.expr) -> Typed:
        """A constant integer may have any size."""
        self.note_line(node)
        match node:
            case ast.Name(id=name):
                return self._variable(name)
            case ast.Constant(value=constant):
                return lift(self.code, constant)
            case ast.BinOp(op=ast.BitAnd() | ast.Mod()) if self._is_fixed(node.right):
                return self._masked(node)
            case ast.BinOp():
                left, right = self._exact(node.left), self._exact(node.right)
                self.note_line(node)
                return self.binary(type(node.op), left, right)
            case ast.Subscript():
                container, subscripts = self.present(node.value), self.subscripts(node.slice)
                self.note_line(node)
                return self.item(container, subscripts)
            case ast.Attribute():
                return self.attribute(self.present(node.value), node.attr)
            case ast.Call():
                return self._call(node)
            case ast.Tuple():
                return tuple_of(self._spread(node.elts, self.value))
            case ast.UnaryOp(op=ast.Not()):
                return boolean(self.code.invert(self._truth(node.operand)))
            case ast.UnaryOp():
                return operators.unary(self.code, type(node.op), self._exact(node.operand))
            case ast.Compare(ops=[op], comparators=[other]):
                return boolean(self._compare(op, self.value(node.left), self.sequence(other)))
            case ast.Compare():
                return boolean(self._truth(node))
            case ast.IfExp():
                yes, no = self.condition(node.test)
                return self._join(self._arm(yes, node.body) + self._arm(no, node.orelse))
            case ast.BoolOp():
                return self._first_decisive(node)
        noun, fix = _REFUSED.get(type(node), (f"`{ast.unparse(node)}`", ""))
        raise NotCompilable(f"{noun} cannot be compiled", fix)

    def binary(
        self, op: type[ast.operator], left: Typed, right: Typed, deferred: list[Operand] | None = None
    ) -> Typed:
        result = operators.binary(self.code, op, left, right, deferred)
        by_user = self.code.like_python and self._names_lines
        return operators.signed_if_small(op, left, right, result) if by_user else result

    def _is_fixed(self, node: ast.expr) -> bool:
        """Whether no other code can change its value, so that it may be worked out early."""
        match node:
            case ast.BinOp():
                return self._is_fixed(node.left) and self._is_fixed(node.right)
            case ast.Attribute(value=ast.Name(id=name)) if name not in self._python.co_varnames:
                return isinstance(self._variable(name).type, StaticType)
        return isinstance(node, ast.Constant | ast.Name)

    def _masked(self, node: ast.BinOp) -> Typed:
        """`x & mask` and `x % 2**n` need only the low 64 bits of an integer, however large that is."""
        op, right = type(node.op), self._exact(node.right)
        known = known_number(right)
        mask = known - (op is ast.Mod) if isinstance(known, int) else -1
        keeps_low_bits = 0 <= mask < 2**64 and (op is ast.BitAnd or known.bit_count() == 1)
        left = self._low_bits(node.left) if keeps_low_bits else self._exact(node.left)
        self.note_line(node)
        if keeps_low_bits and known >= 2**63 and _is_integer(left):
            op, right = ast.BitAnd, operators.python_number(mask)
        return self.binary(op, left, right)

    def _low_bits(self, node: ast.expr) -> Typed:
        """The value, of which only the low 64 bits need be right if it is an integer."""
        fitted: list[Operand] = []

        def part(node: ast.expr) -> Typed:
            if not isinstance(node, ast.BinOp) or not isinstance(node.op, _KEEP_LOW_BITS):
                return self._exact(node)
            left = part(node.left)
            right = (self._exact if isinstance(node.op, ast.LShift) else part)(node.right)
            self.note_line(node)
            result = self.binary(type(node.op), left, right, fitted)
            if not all(map(_is_integer, (left, right))):
                operators.require_fit(self.code, self.code.both(*fitted))
            return result

        return part(node)

    def _variable(self, name: str) -> Typed:
        code = self.code
        if name not in self._python.co_varnames and name not in self._python.co_cellvars:
            try:
                return lift(code, code.facts.reads.read("global", self.callee, name))
            except (KeyError, ValueError):
                raise NotCompilable(
                    f'the name "{name}" is not defined', suggest(name, self.variables, "variables")
                ) from None
        value, message = self.variables.get(name) or Typed(UNBOUND), f'the variable "{name}" has no value yet'
        if value.type == UNBOUND:
            raise code.fail(UnboundLocalError, message)
        if isinstance(value.type, MaybeType) and value.type.missing == UNBOUND:
            code.require(value.parts[0], UnboundLocalError, message)
            return Typed(value.type.inner, value.parts[1:])
        return value

    def _spread(self, nodes: Sequence[ast.expr], evaluate: Callable[[ast.expr], Typed]) -> list[Typed]:
        values = []
        for node in nodes:
            if not isinstance(node, ast.Starred):
                values.append(evaluate(node))
            elif isinstance((value := self.present(node.value)).type, TupleType):
                values += value.items()
            else:
                raise NotCompilable(f"* is used on {value.type}", "Only a tuple can be spread.")
        return values

    # Attributes, items and calls

    def attribute(self, owner: Typed, name: str) -> Typed:
        code, type = self.code, owner.type
        known: Any = ()
        if isinstance(type, StaticType):
            with suppress(AttributeError):
                return lift(code, code.facts.reads.read("attribute", type.value, name))
            known = dir(type.value)
        elif isinstance(type, RowType):
            return arrays.read_field(code, owner, name)
        elif isinstance(type, ArrayType):
            if name in (known := array_library.ATTRIBUTES):
                return array_library.ATTRIBUTES[name](code, owner)
        elif isinstance(type, TupleType) and type.record:
            if name in (known := type.record._fields):
                return owner.items()[int(known.index(name))]
            if isinstance(member := getattr(type.record, name, None), property):
                member = code.facts.reads.read("attribute", type.record, name)
                return code.invoke(code.facts.reads.read("attribute", member, "fget"), owner)
        raise NotCompilable(
            f'{type} has no attribute "{name}" in native code', suggest(name, known, "attributes")
        )

    def subscripts(self, node: ast.expr) -> list[Typed | SliceBounds]:
        if isinstance(node, ast.Tuple):
            parts = [self.subscripts(each) for each in node.elts]
            if self.code.like_python and any(len(part) != 1 for part in parts):
                cause = "a tuple stands among other indexes, where numpy takes it for an array of indexes"
                raise NotCompilable(cause, "Give each index by itself.")
            return [subscript for part in parts for subscript in part]
        if not isinstance(node, ast.Slice):
            value = self.value(node)
            return [*value.items()] if isinstance(value.type, TupleType) else [value]
        bounds = (self.value(each) if each else Typed(NONE) for each in (node.lower, node.upper, node.step))
        return [
            SliceBounds(
                *(None if each.type == NONE else as_int(self.code, each, "a slice") for each in bounds)
            )
        ]

    def item(self, container: Typed, subscripts: list[Typed | SliceBounds]) -> Typed:
        code, type, key = self.code, container.type, constant_key(subscripts)
        if isinstance(type, ArrayType | RowType) and isinstance(key, str):
            return arrays.read_field(code, container, key)
        if isinstance(type, ArrayType):
            return arrays.read(code, container, subscripts)
        if isinstance(type, TupleType) and len(subscripts) == 1:
            return tuples.read(code, container, subscripts[0])
        if isinstance(type, StaticType) and isinstance(type.value, dict):
            if key is None:
                raise NotCompilable("a dict's key is not a constant", "Use a tuple or an array as the table.")
            if key not in type.value:
                raise NotCompilable(
                    f"the dict has no key {key!r}", suggest(key, map(str, type.value), "keys")
                )
            return lift(code, code.facts.reads.read("item", type.value, key))
        raise NotCompilable(
            f"{type} cannot be indexed like this", "Pass an array with as many dimensions as indexes."
        )

    def _call(self, node: ast.Call) -> Typed:
        receiver: list[Typed] = []
        if isinstance(node.func, ast.Attribute):
            owner = self.present(node.func.value)
            if isinstance(owner.type, StaticType):
                function = self._callable(self.attribute(owner, node.func.attr))
            else:
                function, receiver = self._method(owner, node.func.attr), [owner]
        else:
            function = self._callable(self.value(node.func))
        only_reads = any(function is each for each in array_library.FUNCTIONS)
        if isinstance(function, type) and issubclass(function, np.integer):
            arguments = self._spread(node.args, lambda each: operators.settled(self._low_bits(each)))
        else:
            arguments = self._spread(node.args, self.sequence if only_reads else self.value)
        if any(keyword.arg is None for keyword in node.keywords):
            raise NotCompilable("** cannot be compiled in a call", "Name each argument.")
        keywords = {str(keyword.arg): self.value(keyword.value) for keyword in node.keywords}
        self.note_line(node)
        return self.code.invoke(function, *receiver, *arguments, **keywords)

    def _callable(self, value: Typed) -> Any:
        if not isinstance(value.type, StaticType):
            raise NotCompilable(f"{value.type} is called")
        return value.type.value

    def _method(self, owner: Typed, name: str) -> Any:
        type = owner.type
        if isinstance(type, TupleType) and type.record and name == "_replace":
            return array_library.BuiltInMethod(name, tuples.replaced)
        if method := own_method(self.code, owner, name):
            return method
        methods = {ArrayType: array_library.METHODS, NumberType: array_library.NUMBER_METHODS}.get(
            type.__class__, {}
        )
        if name not in methods:
            raise NotCompilable(
                f"{type} has no method {name}() in native code", suggest(name, methods, "methods")
            )
        return array_library.BuiltInMethod(name, methods[name])

    # Conditions

    def condition(self, node: ast.expr) -> tuple[Blocks, Blocks]:
        """The unfinished blocks in which it is true, and those in which it is false. Either may be none."""
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            yes, no = self.condition(node.operand)
            return no, yes
        onward: Blocks = [self.code.block]
        decided: Blocks = []
        if isinstance(node, ast.BoolOp):
            is_or = isinstance(node.op, ast.Or)
            for operand in node.values:
                if onward:
                    self.code.gather(onward)
                    yes, no = self.condition(operand)
                    onward, decided = (no, decided + yes) if is_or else (yes, decided + no)
            return (decided, onward) if is_or else (onward, decided)
        try:
            if not isinstance(node, ast.Compare):
                return self.code.split(truth(self.code, self.value(node)))
            left = self.value(node.left)
            onward = [self.code.block]
            for op, other in zip(node.ops, node.comparators, strict=True):
                if onward:
                    self.code.gather(onward)
                    right = self.sequence(other)
                    onward, no = self.code.split(self._compare(op, left, right))
                    left, decided = right, decided + no
        except DeadPath:
            onward = []
        return onward, decided

    def _truth(self, node: ast.expr) -> Operand:
        if not (isinstance(node, ast.BoolOp) or (isinstance(node, ast.Compare) and len(node.ops) > 1)):
            return truth(self.code, self.value(node))
        sides = zip(self.condition(node), (True, False), strict=True)
        return self._join(
            [FlowPath(at, {RESULT: literal(BOOL, holds)}) for side, holds in sides for at in side]
        ).operand

    def _arm(self, blocks: Blocks, node: ast.expr) -> list[FlowPath]:
        if blocks:
            self.code.gather(blocks)
            with suppress(DeadPath):
                value = self.value(node)
                return [FlowPath(self.code.block, {RESULT: value})]
        return []

    def _join(self, paths: list[FlowPath]) -> Typed:
        if not paths:
            raise DeadPath
        return merge(self.code, paths, [RESULT])[RESULT]

    def _first_decisive(self, node: ast.BoolOp) -> Typed:
        """The value of `a and b` or of `a or b`."""
        ends, onward, is_or = [], [self.code.block], isinstance(node.op, ast.Or)
        for operand in node.values[:-1]:
            arm, onward = self._arm(onward, operand), []
            for path in arm:
                value = path.get(RESULT)
                yes, no = self.code.split(truth(self.code, value))
                if is_or and isinstance(value.type, MaybeType):
                    value = Typed(value.type.inner, value.parts[1:])
                ends += [FlowPath(block, {RESULT: value}) for block in (yes if is_or else no)]
                onward = no if is_or else yes
        return self._join(ends + self._arm(onward, node.values[-1]))

    def _compare(self, op: ast.cmpop, left: Typed, right: Typed) -> Operand:
        code = self.code
        if isinstance(op, ast.In | ast.NotIn):
            if isinstance((right := code.present(right)).type, TupleType):
                found = code.either(*(self._equal(left, item) for item in right.items()))
            elif not isinstance(right.type, ArrayType):
                raise NotCompilable(f"`in` is used on {right.type}", "Use a tuple or an array.")
            else:
                found = code.invoke(routines.contains, right, left).operand
        elif isinstance(op, ast.Is | ast.IsNot):
            if NONE not in (left.type, right.type) and not left.type == right.type == BOOL:
                raise NotCompilable("`is` can only be compiled with None, or between bools", "Use ==.")
            found = self._equal(left, right)
        elif isinstance(op, ast.NotEq) and _have_own_equality(code, left, right):
            return operators.compare(code, "!=", left, right)
        elif isinstance(op, ast.Eq | ast.NotEq):
            found = self._equal(left, right)
        else:
            return operators.compare(code, _TESTS[type(op)], left, right)
        return code.invert(found) if isinstance(op, ast.NotIn | ast.IsNot | ast.NotEq) else found

    def _equal(self, left: Typed, right: Typed) -> Operand:
        for one, other in ((left, right), (right, left)):
            if isinstance(one.type, MaybeType):
                inner = self._equal(Typed(one.type.inner, one.parts[1:]), other)
                return self.code.select(one.parts[0], inner, self._equal(Typed(NONE), other))
        if NONE in (left.type, right.type):
            return ir.constant(ir.I1, left.type == right.type)
        if isinstance(left.type, StaticType) and isinstance(right.type, StaticType):
            return ir.constant(ir.I1, bool(left.type.value == right.type.value))
        return operators.compare(self.code, "==", left, right)


def _have_own_equality(code: FunctionCode, *values: Typed) -> bool:
    """Whether they are records whose `!=` need not be the opposite of their `==`."""
    return all(isinstance(each.type, TupleType) for each in values) and any(
        own_method(code, each, name) for each in values for name in ("__eq__", "__ne__")
    )


def _is_integer(value: Typed) -> bool:
    return value.type.kind != "f" if isinstance(value.type, NumberType) else known_number(value) is not None


def constant_key(subscripts: list[Typed | SliceBounds]) -> Any:
    """The text or the number that a subscript is sure to be, or None."""
    if len(subscripts) != 1 or not isinstance(key := subscripts[0], Typed):
        return None
    return (
        key.type.value
        if isinstance(key.type, StaticType) and isinstance(key.type.value, str)
        else known_number(key)
    )
