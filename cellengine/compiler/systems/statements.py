"""Translates Python statements."""

import ast
from collections.abc import Callable
from functools import partial

from cellengine.compiler.codegen.ir import FALSE, TRUE, Operand
from cellengine.compiler.systems import (
    calls,
    comparison,
    displays,
    kinds,
    lists,
    loops,
    operations,
)
from cellengine.compiler.systems.body import Branch
from cellengine.compiler.systems.errors import Unreachable, Unsupported
from cellengine.compiler.systems.expressions import Expressions
from cellengine.compiler.systems.kinds import Place, Value, Visitor, boolean
from cellengine.core.parsing.python_source import nodes_in
from cellengine.core.schema.color import CHANNELS

_NAMES = {ast.With: "with", ast.Import: "import", ast.ImportFrom: "import", ast.ClassDef: "a class"}


class Statements:
    """The statements of one Python function. `returns` collects the paths that leave it.

    A generator has a `visitor`, whose code takes the place of each `yield`.
    """

    def __init__(self, expressions: Expressions, visitor: Visitor | None = None) -> None:
        self.expressions, self.names, self.visitor = expressions, expressions.names, visitor
        self.context, self.body = expressions.context, expressions.body
        self.value, self.test = expressions.value, expressions.test
        self.returns: list[Branch] = []
        self._breaks: list[list[Branch]] = []
        self._continues: list[list[Branch]] = []
        self._outer = self.body.place, self.body.position

    def suite(self, statements: list[ast.stmt]) -> None:
        for node in statements:
            self.expressions.translated(node, getattr(self, f"_{type(node).__name__}", self._refuse))

    def _refuse(self, node: ast.stmt) -> None:
        raise Unsupported(f"{_NAMES.get(type(node), 'this statement')} cannot be compiled")

    def _Pass(self, node: ast.stmt) -> None:
        """Nothing to do. That goes for `global` too, since assigning to one is refused where it happens."""

    _Global = _Nonlocal = _Pass

    def _Expr(self, node: ast.Expr) -> None:
        inner = node.value
        if isinstance(inner, ast.Yield):
            self._yield(self.value(inner.value) if inner.value else Value(kinds.NONE))
        elif isinstance(inner, ast.YieldFrom) and self.visitor:
            loops.each(self.context, self.value(inner.value), Visitor(self._yield, self.visitor.assigned))
        elif not isinstance(inner, ast.Constant):
            self.value(inner)

    def _yield(self, item: Value) -> None:
        assert self.visitor
        body, inner = self.body, (self.body.place, self.body.position)
        body.place, body.position = self._outer
        try:
            self.visitor.visit(item)
        finally:
            body.place, body.position = inner

    def _Raise(self, node: ast.Raise) -> None:
        raise self.body.hand_back()

    def _Assert(self, node: ast.Assert) -> None:
        if __debug__:
            self.body.require(self.test(node.test))

    def _Try(self, node: ast.Try) -> None:
        """Whatever raises is handed back, so compiled code never gets to a handler."""
        leaves = ast.Return | ast.Break | ast.Continue | ast.Yield | ast.YieldFrom
        if node.finalbody and any(isinstance(each, leaves) for each in nodes_in(node)):
            raise Unsupported("leaving a try that has a finally cannot be compiled")
        self.suite([*node.body, *node.orelse, *node.finalbody])

    def _FunctionDef(self, node: ast.FunctionDef) -> None:
        if node.decorator_list:
            raise Unsupported("a nested function with a decorator cannot be compiled")
        self.expressions.bind(node.name, self.expressions.closure(node))

    def _Return(self, node: ast.Return) -> None:
        self.returns.append(self.body.path(self.value(node.value) if node.value else None))
        raise Unreachable

    # Assignment

    def _Assign(self, node: ast.Assign) -> None:
        value = self.value(node.value)
        for target in node.targets:
            self._assign(target, value)

    def _AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self._assign(node.target, self.value(node.value))

    def _assign(self, target: ast.expr, value: Value) -> None:
        if not isinstance(target, ast.Tuple | ast.List):
            return self._place(target.value if isinstance(target, ast.Starred) else target)[1](value)
        star = next((at for at, part in enumerate(target.elts) if isinstance(part, ast.Starred)), None)
        with self.body.within(target):
            items = displays.unpacked(self.context, value, len(target.elts), star)
        for part, item in zip(target.elts, items, strict=True):
            self._assign(part, item)

    def _AugAssign(self, node: ast.AugAssign) -> None:
        read, write = self._place(node.target)
        write(operations.in_place(self.context, type(node.op), read(), self.value(node.value)))

    def _place(self, target: ast.expr) -> Place:
        """How to read and write a target, whose own parts are evaluated once, now."""
        if isinstance(target, ast.Name):
            return partial(self.value, target), partial(self.expressions.bind, target.id)
        if not isinstance(target, ast.Attribute | ast.Subscript):
            raise Unsupported(f"assigning to {ast.unparse(target)} cannot be compiled")
        inner = target.value
        if getattr(target, "attr", "") not in CHANNELS or not isinstance(
            inner, ast.Attribute | ast.Subscript
        ):
            return self._place_in(self.value(inner), target)
        holder = self.body.present(self.value(inner.value))
        if not isinstance(holder.kind, kinds.CellRef | kinds.ArrayField) and isinstance(inner, ast.Subscript):
            return self._place_in(operations.item(self.context, holder, self.value(inner.slice)), target)
        field = self._place_in(holder, inner)
        is_field = isinstance(holder.kind, kinds.CellRef | kinds.ArrayField)
        channel = self.context.fields.channel(field, target.attr) if is_field else None  # type: ignore[union-attr]
        return channel or self._place_in(field[0](), target)

    def _place_in(self, owner: Value, target: ast.Attribute | ast.Subscript) -> Place:
        body, context = self.body, self.context
        if isinstance(target, ast.Subscript):
            place = partial(operations.item_place, context)
            return operations.in_each_case(body, place, body.present(owner), self.value(target.slice))
        place = partial(calls.attribute_place, context, self.expressions.mangled(target.attr))
        return operations.in_each_case(body, place, body.present(owner))

    def _Delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            if isinstance(target, ast.Subscript):
                parts = self.body.present(self.value(target.value)), self.value(target.slice)
                self.body.each_case(partial(operations.delete_item, self.context), *parts)
            elif isinstance(target, ast.Name):
                self.value(target)
                self.expressions.bind(target.id, Value(kinds.UNBOUND))
            else:
                raise Unsupported(f"del {ast.unparse(target)} cannot be compiled")

    # Choices

    def _If(self, node: ast.If) -> None:
        self.body.fork(self.test(node.test), partial(self.suite, node.body), partial(self.suite, node.orelse))

    def _Match(self, node: ast.Match) -> None:
        subject = self.value(node.subject)

        def from_case(number: int) -> None:
            if number < len(node.cases):
                case, captures = node.cases[number], dict[str, Value]()
                fits = self._fits(case.pattern, subject, captures)

                def guarded() -> Value:
                    for name, value in captures.items():
                        self.expressions.bind(name, value)
                    return boolean(self.test(case.guard) if case.guard else TRUE)

                if case.guard or captures:
                    fits = self.body.fork(fits, guarded, partial(boolean, FALSE)).operand
                self.body.fork(fits, partial(self.suite, case.body), partial(from_case, number + 1))

        from_case(0)

    def _fits(self, pattern: ast.pattern, subject: Value, captures: dict[str, Value]) -> Operand:
        """Whether a `case` pattern fits. What it would assign is put in `captures`."""
        body = self.body
        if isinstance(pattern, ast.MatchValue):
            return comparison.equal(body, subject, self.value(pattern.value))
        if isinstance(pattern, ast.MatchSingleton):
            return comparison.identical(body, subject, kinds.constant(pattern.value))
        if isinstance(pattern, ast.MatchAs):
            captures |= {pattern.name: subject} if pattern.name else {}
            return self._fits(pattern.pattern, subject, captures) if pattern.pattern else TRUE
        if isinstance(pattern, ast.MatchOr):
            inner: dict[str, Value] = {}
            fits = body.either(*(self._fits(option, subject, inner) for option in pattern.patterns))
            if not inner:
                return fits
        is_fixed = isinstance(subject.kind, kinds.Group) and lists.form_of(subject.kind)
        if isinstance(pattern, ast.MatchSequence) and is_fixed:
            items, parts = list(subject.items()), pattern.patterns
            if len(items) == len(parts):
                return body.both(*(self._fits(*pair, captures) for pair in zip(parts, items, strict=True)))
            if not any(isinstance(part, ast.MatchStar) for part in parts):
                return FALSE
        raise Unsupported(f"the pattern {ast.unparse(pattern)} cannot be compiled")

    # Loops

    def _Break(self, node: ast.Break) -> None:
        self._breaks[-1].append(self.body.path())
        raise Unreachable

    def _Continue(self, node: ast.Continue) -> None:
        self._continues[-1].append(self.body.path())
        raise Unreachable

    def _While(self, node: ast.While) -> None:
        body = self.body

        def goes_on() -> Operand:
            body.count_turns(1)
            return self.test(node.test)

        def run(visitor: Visitor) -> None:
            with loops.repeating(body, None):
                loops.loop(body, goes_on, partial(visitor.visit, Value(kinds.NONE)), visitor.assigned)

        self._loop(node, run)

    def _For(self, node: ast.For) -> None:
        items = self.value(node.iter)

        def turn(item: Value) -> None:
            self._assign(node.target, item)
            self.suite(node.body)

        if self.visitor and self.visitor.unrolls:
            lists.unroll(self.context, items, turn)
        else:
            self._loop(node, partial(loops.each, self.context, items))

    def _loop(self, node: ast.For | ast.While, run: Callable[[Visitor], None]) -> None:
        """A variable that no later turn can read is not carried round."""
        body, declared, breaks = self.body, self.names.declared, list[Branch]()
        assigned, live = declared.liveness.assigned[node], declared.liveness.at_head[node] | declared.captured
        dead = {self.names.prefix + name for name in (assigned - live) & declared.locals}
        carried = frozenset(filter(None, map(self.names.variable, assigned))) - dead

        def suite(item: Value) -> None:
            for name in carried:  # A generator may come here twice without going round a loop.
                if name in body.variables and body.variables[name].kind.depends:
                    body.variables[name] = Value(loops.STALE)
            if isinstance(node, ast.For):
                self._assign(node.target, item)
            self.suite(node.body)

        def turn(item: Value) -> None:
            self._breaks.append(breaks)
            self._continues.append([])
            try:
                ends = body.follow(body.path(), partial(suite, item))
            finally:
                self._breaks.pop()
                continues = self._continues.pop()
            body.meet([path.without(dead) for path in ends + continues])

        visitor = Visitor(turn, carried | (self.visitor.assigned if self.visitor else frozenset()))
        finished = body.follow(body.path().without(dead), partial(run, visitor))
        body.meet(
            breaks + [end for path in finished for end in body.follow(path, partial(self.suite, node.orelse))]
        )
