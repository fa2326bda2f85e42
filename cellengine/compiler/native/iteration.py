"""What a `for` loop can run over."""

import ast
from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

from cellengine.compiler.codegen.ir import Operand, word
from cellengine.compiler.native import arrays, operators, tuples
from cellengine.compiler.native.code import FunctionCode
from cellengine.compiler.native.conversions import as_int
from cellengine.compiler.native.expressions import NativeExpressions
from cellengine.compiler.native.types import (
    INT,
    ArrayType,
    NotCompilable,
    StaticType,
    TupleType,
    Typed,
    integer,
    known_number,
    literal,
    tuple_of,
)

_MOST_UNROLLED = 24


class Iteration(NamedTuple):
    """A counter runs from `first` up to `stop`, and `item` gives the loop's value for each count."""

    first: Operand
    stop: Operand
    item: Callable[[Operand], Typed]
    unrolled: bool = False
    """Whether the body is compiled once for each item, so that a tuple's items may differ in type."""

    def length(self, code: FunctionCode) -> Operand:
        return self.stop if self.first.constant == 0 else _count(code, self.first, self.stop, word(1))

    def nth(self, code: FunctionCode, index: Operand) -> Typed:
        return self.item(code.add(index, self.first))


def _count(code: FunctionCode, start: Operand, stop: Operand, step: Operand) -> Operand:
    """No loop lives to see its 2**63rd turn."""
    count = arrays.steps_between(code, start, stop, step)
    return code.select(code.compare("<", count, word(0)), word(2**63 - 1), count)


def iteration_of(expressions: NativeExpressions, node: ast.expr) -> Iteration:
    code = expressions.code
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
        function = getattr(expressions.value(node.func).type, "value", None)
        keywords = {
            keyword.arg: expressions.value(keyword.value)
            for keyword in node.keywords
            if function in (enumerate, zip)
        }
        if function is range and 1 <= len(node.args) <= 3 and not node.keywords:
            bounds = [as_int(code, expressions.value(each), "an argument of range()") for each in node.args]
            return _range(code, *([word(0), *bounds] if len(bounds) == 1 else bounds))
        if (
            function is enumerate
            and 1 <= len(node.args) <= 2 - len(keywords)
            and keywords.keys() <= {"start"}
        ):
            inner = iteration_of(expressions, node.args[0])
            start = (
                expressions.value(node.args[1]) if node.args[1:] else keywords.get("start", literal(INT, 0))
            )
            return _enumerated(code, inner, integer(as_int(code, start, "the start of enumerate()")))
        if function is reversed and len(node.args) == 1:
            inner = iteration_of(expressions, node.args[0])
            length = inner.length(code)
            last = code.subtract(length, word(1))
            return Iteration(
                word(0), length, lambda at: inner.nth(code, code.subtract(last, at)), inner.unrolled
            )
        if function is zip and node.args and keywords.keys() <= {"strict"}:
            strict = known_number(keywords.get("strict", literal(INT, 0))) != 0
            return _zipped(code, [iteration_of(expressions, each) for each in node.args], strict)
    value = code.present(expressions.sequence(node))
    if isinstance(value.type, ArrayType):
        return Iteration(word(0), arrays.shape_of(value)[0], lambda at: arrays.item(code, value, at))
    if isinstance(value.type, TupleType):
        items = value.items()
        return Iteration(
            word(0),
            word(len(items)),
            lambda at: tuples.pick(code, items, at) if at.constant is None else items[at.constant],
            len(items) <= _MOST_UNROLLED,
        )
    if isinstance(value.type, StaticType) and isinstance(known := value.type.value, range):
        return _range(code, word(known.start), word(known.stop), word(known.step))
    fix = "Loop over a range, an array or a tuple, or enumerate, zip or reversed of those."
    raise NotCompilable(f"a loop over {value.type} cannot be compiled", fix)


def _range(code: FunctionCode, start: Operand, stop: Operand, step: Operand | None = None) -> Iteration:
    if step is None or step.constant == 1:
        return Iteration(start, stop, integer)
    code.require(code.compare("!=", step, word(0)), ValueError, "range() arg 3 must not be zero")
    count = _count(code, start, stop, step)
    return Iteration(word(0), count, lambda at: integer(code.add(code.multiply(at, step), start)))


def _enumerated(code: FunctionCode, inner: Iteration, start: Typed) -> Iteration:
    def item(at: Operand) -> Typed:
        number = (
            integer(at) if known_number(start) == 0 else operators.binary(code, ast.Add, integer(at), start)
        )
        return tuple_of([number, inner.nth(code, at)])

    return Iteration(word(0), inner.length(code), item, inner.unrolled)


def _zipped(code: FunctionCode, parts: list[Iteration], strict: bool) -> Iteration:
    lengths = [part.length(code) for part in parts]
    for length in lengths[1:] if strict else ():
        code.require(
            code.compare("==", length, lengths[0]), ValueError, "the arguments of zip() differ in length"
        )
    shortest = reduce(lambda a, b: code.select(code.compare("<", a, b), a, b), lengths)
    unrolled = all(part.unrolled for part in parts)
    return Iteration(word(0), shortest, lambda at: tuple_of(part.nth(code, at) for part in parts), unrolled)
