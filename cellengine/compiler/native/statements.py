"""Compiles the statements of a native function.

A variable has the type of the last value assigned to it. Where paths join it takes a type that holds all of
theirs, so a loop is compiled again if its first turn widens a variable.
"""

import ast
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from cellengine.compiler.codegen import ir
from cellengine.compiler.codegen.ir import word
from cellengine.compiler.native import arrays, heap, operators
from cellengine.compiler.native.code import DeadPath, number_of
from cellengine.compiler.native.conversions import RESULT, FlowPath, common_type, convert, merge
from cellengine.compiler.native.expressions import Blocks, NativeExpressions, constant_key
from cellengine.compiler.native.failures import QuotedNumber
from cellengine.compiler.native.iteration import Iteration, iteration_of
from cellengine.compiler.native.liveness import Liveness
from cellengine.compiler.native.records import own_operator
from cellengine.compiler.native.types import (
    NONE,
    ArrayType,
    NativeType,
    NotCompilable,
    RowType,
    StaticType,
    TupleType,
    Typed,
    integer,
    tuple_of,
)

_SHORT_LOOP = 64
"""A loop of no more turns than this does not count them towards a check for signals."""
_REFUSED: dict[type, tuple[str, str]] = {
    ast.ClassDef: ("a class", "Define it outside the function."),
    ast.Delete: ("del", ""),
    ast.FunctionDef: ("a function inside another", "Define it outside, and pass it what it needs."),
    ast.Global: ("assigning to a global", "Return the value, or write it to an array."),
    ast.Import: ("import", "Import at the top of the file."),
    ast.ImportFrom: ("import", "Import at the top of the file."),
    ast.Match: ("match", "Use if and elif."),
    ast.Nonlocal: ("assigning to an outer variable", "Return the value, or write it to an array."),
    ast.Try: ("try", "Test for the case first, or catch the exception in Python."),
    ast.With: ("with", ""),
}


@dataclass
class _Exits:
    """The paths that leave a turn of a loop early."""

    breaks: list[FlowPath] = field(default_factory=list)
    continues: list[FlowPath] = field(default_factory=list)


def _without_loss(old: Typed, new: Typed) -> Typed:
    """Like numpy, refuse to drop the fractions from a whole array."""
    if number_of(new).kind == "f" != number_of(old).kind:
        raise NotCompilable(f"floats are written to an array of {old.type}", "Convert it with astype(f64).")
    return new


class NativeStatements:
    """`finish` gives a returned value the type that the function's annotation asks for."""

    def __init__(
        self, expressions: NativeExpressions, body: list[ast.stmt], finish: Callable[[Typed], Typed]
    ) -> None:
        self._expressions, self._code, self._body, self._finish = expressions, expressions.code, body, finish
        self._live = Liveness(body)
        self._returns: list[FlowPath] = []
        self._loops: list[_Exits] = []
        self._widened: dict[tuple[ast.stmt, tuple[NativeType, ...]], dict[str, NativeType]] = {}

    def run(self) -> Typed | None:
        """The function's result, in the block that it ends in. None if it never returns."""
        for _ in self._follow([self._code.block], self._expressions.variables, self._body):
            with suppress(DeadPath):
                self._return(None)
        return merge(self._code, self._returns, [RESULT])[RESULT] if self._returns else None

    def _here(self) -> FlowPath:
        return FlowPath(self._code.block, self._expressions.variables)

    def _follow(
        self,
        blocks: Blocks,
        variables: dict[str, Typed],
        body: list[ast.stmt],
        first: Callable[[], None] | None = None,
    ) -> list[FlowPath]:
        """Compile statements from the end of some blocks. Returns the path that gets past them, if any."""
        if not blocks:
            return []
        self._code.gather(blocks)
        self._expressions.variables = variables
        try:
            if first:
                first()
            for node in body:
                self._expressions.note_line(node)
                self._statement(node)
        except DeadPath:
            return []
        return [self._here()]

    def _merge(self, node: ast.stmt, paths: list[FlowPath], live: Iterable[str]) -> None:
        if not paths:
            raise DeadPath
        self._expressions.note_line(node)
        names = [name for name in live if any(name in path.variables for path in paths)]
        self._expressions.variables = merge(self._code, paths, names)

    def _statement(self, node: ast.stmt) -> None:
        expressions = self._expressions
        match node:
            case ast.Assign():
                unpacked = all(isinstance(target, ast.Tuple | ast.List) for target in node.targets)
                value = (expressions.sequence if unpacked else expressions.value)(node.value)
                for target in node.targets:
                    self._assign(target, value)
            case ast.AugAssign():
                self._update(node)
            case ast.AnnAssign():
                if node.value:
                    self._assign(node.target, expressions.value(node.value))
            case ast.If():
                variables, (yes, no) = expressions.variables, expressions.condition(node.test)
                ends = self._follow(yes, variables, node.body) + self._follow(no, variables, node.orelse)
                self._merge(node, ends, self._live.after[node])
            case ast.For():
                self._for(node)
            case ast.While():
                self._loop(node, None)
            case ast.Break() | ast.Continue():
                exits = self._loops[-1]
                (exits.breaks if isinstance(node, ast.Break) else exits.continues).append(self._here())
                raise DeadPath
            case ast.Return():
                self._return(node.value)
            case ast.Raise():
                self._raise(node)
            case ast.Assert():
                yes, no = expressions.condition(node.test)
                message = [node.msg] if node.msg else []
                self._follow(no, expressions.variables, [], partial(self._fail, AssertionError, message))
                if not yes:
                    raise DeadPath
                self._code.gather(yes)
            case ast.Expr():
                if not isinstance(node.value, ast.Constant):
                    expressions.value(node.value)
            case ast.Pass():
                pass
            case _:
                noun, fix = _REFUSED.get(type(node), ("this statement", ""))
                raise NotCompilable(f"{noun} cannot be compiled", fix)

    def _return(self, node: ast.expr | None) -> None:
        value = self._finish(self._expressions.value(node) if node else Typed(NONE))
        if self._returns:  # A clash is reported at the line that causes it.
            common_type(RESULT, [*(path.get(RESULT).type for path in self._returns), value.type])
        self._returns.append(FlowPath(self._code.block, {RESULT: value}))
        raise DeadPath

    # Assignment

    def _assign(self, target: ast.expr, value: Typed) -> None:
        expressions = self._expressions
        if isinstance(target, ast.Name):
            expressions.variables = {**expressions.variables, target.id: value}
        elif isinstance(target, ast.Tuple | ast.List):
            for each, item in zip(target.elts, self._unpack(target.elts, value), strict=True):
                self._assign(each.value if isinstance(each, ast.Starred) else each, item)
        else:
            self._place(target)[1](value)

    def _unpack(self, targets: list[ast.expr], value: Typed) -> list[Typed]:
        code, count = self._code, len(targets)
        star = next((index for index, each in enumerate(targets) if isinstance(each, ast.Starred)), None)
        if isinstance((value := code.present(value)).type, ArrayType) and star is None:
            length = arrays.shape_of(value)[0]
            if code.checks_indexes:
                message = integer(length), f" values are unpacked into {count}"
                code.require(code.compare("==", length, word(count)), ValueError, *message)
            return [arrays.item(code, value, word(index)) for index in range(count)]
        if not isinstance(value.type, TupleType):
            raise NotCompilable(f"{value.type} cannot be unpacked like this")
        items = value.items()
        if star is not None and len(items) >= count - 1:
            stop = len(items) - (count - 1 - star)
            return [*items[:star], tuple_of(items[star:stop]), *items[stop:]]
        if len(items) != count:
            fix = "If it is a shape, pass an array with that many dimensions."
            raise NotCompilable(f"{value.type} is unpacked into {count} values", fix)
        return items

    def _place(self, target: ast.expr) -> tuple[Callable[[], Typed], Callable[[Typed], None]]:
        """How to read and how to write an item or an attribute, whose owner and index are evaluated once."""
        assert isinstance(target, ast.Subscript | ast.Attribute)
        code, expressions = self._code, self._expressions
        owner = expressions.present(target.value)
        if isinstance(target, ast.Attribute):
            if isinstance(owner.type, RowType):
                return partial(arrays.read_field, code, owner, target.attr), partial(
                    arrays.write_field, code, owner, target.attr
                )
        elif isinstance(owner.type, ArrayType | RowType):
            subscripts = expressions.subscripts(target.slice)
            read = partial(expressions.item, owner, subscripts)
            if isinstance(key := constant_key(subscripts), str):
                return read, partial(arrays.write_field, code, owner, key)
            return read, partial(arrays.write, code, owner, subscripts)
        raise NotCompilable(
            f"{owner.type} cannot be changed in native code", "Only the elements of arrays can."
        )

    def _update(self, node: ast.AugAssign) -> None:
        code, target = self._code, node.target
        if isinstance(target, ast.Name):
            before, write = self._expressions.value(target), partial(self._assign, target)
        else:
            read, write = self._place(target)  # type: ignore[assignment]
            before = read()
        value, combine = self._expressions.value(node.value), partial(self._expressions.binary, type(node.op))
        self._expressions.note_line(node)
        if isinstance(before.type, ArrayType):
            arrays.assign(code, before, value, lambda old, new: _without_loss(old, combine(old, new)))
        else:
            own = own_operator(code, f"i{operators.method_name(type(node.op))}", before, value)
            write(own or operators.settled(combine(before, value)))

    # Loops

    def _for(self, node: ast.For) -> None:
        code, iteration = self._code, iteration_of(self._expressions, node.iter)
        if not iteration.unrolled:
            if (
                code.like_python
                and not 0 <= ((turns := iteration.length(code)).constant or -1) <= _SHORT_LOOP
            ):
                code.count_turns(turns)
            self._loop(node, iteration)
            return
        breaks: list[FlowPath] = []
        ends = [self._here()]
        for index in range(iteration.stop.constant):
            if ends:
                self._merge(node, ends, self._live.at_head[node])
                exits = self._turn(node, [code.block], partial(iteration.item, word(index)))
                ends, breaks = exits.continues, breaks + exits.breaks
        if ends:
            self._merge(node, ends, self._live.at_head[node])
            ends = self._follow([code.block], self._expressions.variables, node.orelse)
        self._merge(node, ends + breaks, self._live.after[node])

    def _turn(self, node: ast.For | ast.While, blocks: Blocks, item: Callable[[], Typed] | None) -> _Exits:
        def first() -> None:
            if isinstance(node, ast.For) and item:
                self._assign(node.target, item())
            else:
                self._code.count_turns(word(1))

        self._loops.append(exits := _Exits())
        ends = self._follow(blocks, self._expressions.variables, node.body, first)
        exits.continues += ends
        return self._loops.pop()

    def _loop(self, node: ast.For | ast.While, iteration: Iteration | None) -> None:
        code, expressions, before = self._code, self._expressions, self._here()
        carried = sorted(self._live.assigned[node] & self._live.at_head[node])
        key = node, tuple(before.get(name).type for name in carried)
        types = self._widened.get(key) or dict(zip(carried, key[1], strict=True))
        written: list[list[Any]] = [code.function.blocks, code.failures, code.passed_on, self._returns]
        lengths, allocations = list(map(len, written)), code.allocations
        while True:
            code.block = start = code.new_block()
            initial = [convert(code, before.get(name), types[name]) for name in carried]
            entrance = code.block
            code.block = head = code.jump(code.new_block())
            phis = [[code.phi(part.type, [(entrance, part)]) for part in value.parts] for value in initial]
            at_head = {
                name: Typed(types[name], tuple(parts)) for name, parts in zip(carried, phis, strict=True)
            }
            expressions.variables = variables = before.variables | at_head
            if isinstance(node, ast.While):
                going, done = expressions.condition(node.test)
                exits = self._turn(node, going, None)
            else:
                assert iteration is not None
                counter = code.phi(ir.I64, [(entrance, iteration.first)])
                going, done = code.split(code.compare("<", counter, iteration.stop))
                exits = self._turn(node, going, partial(iteration.item, counter))
            expressions.note_line(node)
            wider = {
                name: common_type(name, [type, *(path.get(name).type for path in exits.continues)])
                for name, type in types.items()
            }
            if wider == types:
                break
            self._widened[key] = types = wider
            for each, length in zip(written, lengths, strict=True):
                del each[length:]
        with code.at(before.block):
            code.jump(start)
        if exits.continues:
            latest = merge(code, exits.continues, carried)
            values = [convert(code, latest[name], types[name]) for name in carried]
            if code.allocations > allocations:
                heap.collect(code, entrance, values)
            for parts, value in zip(phis, values, strict=True):
                for phi, part in zip(parts, value.parts, strict=True):
                    phi.sources.append((code.block, part))
            if iteration:
                counter.sources.append((code.block, code.add(counter, word(1), fits=True)))
            known = iteration is not None and None not in (iteration.first.constant, iteration.stop.constant)
            code.jump(head, loop=None if known else code.loop_hints)
        self._merge(node, self._follow(done, variables, node.orelse) + exits.breaks, self._live.after[node])

    # Exceptions

    def _raise(self, node: ast.Raise) -> None:
        call = node.exc if isinstance(node.exc, ast.Call) and not node.exc.keywords else None
        named = call.func if call else node.exc
        error = getattr(self._expressions.value(named).type, "value", None) if named else None
        if not (isinstance(error, type) and issubclass(error, BaseException)):
            raise NotCompilable(
                "this raise cannot be compiled", 'Name a class, as in raise ValueError("why").'
            )
        self._fail(error, call.args if call else [])

    def _fail(self, error: type[BaseException], nodes: list[ast.expr]) -> None:
        numbers: list[Typed] = []

        def piece(node: ast.expr, format: str | None) -> Any:
            if isinstance(node, ast.FormattedValue):
                spec = node.format_spec.values if isinstance(node.format_spec, ast.JoinedStr) else []
                if not all(isinstance(part, ast.Constant) for part in spec):
                    raise NotCompilable("a format is not a constant")
                return piece(node.value, "".join(getattr(part, "value", "") for part in spec))
            value = self._expressions.value(node)
            if isinstance(value.type, StaticType) and isinstance(value.type.value, str):
                return value.type.value
            numbers.append(value := self._code.present(value))
            return QuotedNumber(number_of(value), format)

        place = self._code.place
        arguments = [
            tuple(piece(part, "") for part in node.values)
            if isinstance(node, ast.JoinedStr)
            else (piece(node, None),)
            for node in nodes
        ]
        self._code.place = place
        own = place[0] is self._expressions.callee
        raise self._code.fail_at(self._code.site(error, *arguments, written=own), numbers)
