"""Translates Python statements."""

import ast
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

from cellengine.compiler.codegen.ir import (
    I64,
    Operand,
    word,
)
from cellengine.compiler.native.arrays import steps_between
from cellengine.compiler.systems import arithmetic, containers, kinds, operations, state
from cellengine.compiler.systems.body import Branch
from cellengine.compiler.systems.code import are_alike
from cellengine.compiler.systems.errors import Unreachable, Unsupported
from cellengine.compiler.systems.expressions import Expressions
from cellengine.compiler.systems.kinds import UNBOUND, Outside, Place, Value, Walk, integer
from cellengine.compiler.systems.native_calls import free_unused_arrays
from cellengine.core.parsing.python_source import stored_names
from cellengine.core.schema.color import CHANNELS

SHORT_LOOP = 64
"""Loops that are known to take at most this many turns for one entity need not look out for Ctrl-C."""

_NAMES = {
    ast.Try: "try",
    ast.With: "with",
    ast.Delete: "del",
    ast.Import: "import",
    ast.ImportFrom: "import",
    ast.FunctionDef: "a nested function",
}


def _has_effects(node: ast.expr) -> bool:
    return any(isinstance(part, ast.Call | ast.NamedExpr) for part in ast.walk(node))


@dataclass
class _LoopExits:
    breaks: list[Branch] = field(default_factory=list)
    continues: list[Branch] = field(default_factory=list)


class Statements:
    """The statements of one Python function. `returns` collects the paths that leave it."""

    def __init__(self, expressions: Expressions) -> None:
        self.expressions = expressions
        self.body, self.fields = expressions.body, expressions.fields
        self.value, self.test = expressions.value, expressions.test
        self.returns: list[Branch] = []
        self._loops: list[_LoopExits] = []

    def suite(self, statements: list[ast.stmt]) -> None:
        for node in statements:
            self.expressions.translated(node, getattr(self, f"_{type(node).__name__}", self._refuse))

    def _refuse(self, node: ast.stmt) -> None:
        raise Unsupported(f"{_NAMES.get(type(node), 'this statement')} cannot be compiled")

    def _Pass(self, node: ast.stmt) -> None:
        """Nothing to do. That goes for `global` too, since assigning to one is refused where it happens."""

    _Global = _Nonlocal = _Pass

    def _Expr(self, node: ast.Expr) -> None:
        if not isinstance(node.value, ast.Constant):
            self.value(node.value)

    def _Raise(self, node: ast.Raise) -> None:
        raise self.body.hand_back()

    def _Assert(self, node: ast.Assert) -> None:
        if __debug__:
            self.body.require(self.test(node.test))

    def _Return(self, node: ast.Return) -> None:
        self.returns.append(self.body.path(self.value(node.value) if node.value else None))
        raise Unreachable

    def _Break(self, node: ast.Break) -> None:
        self._loops[-1].breaks.append(self.body.path())
        raise Unreachable

    def _Continue(self, node: ast.Continue) -> None:
        self._loops[-1].continues.append(self.body.path())
        raise Unreachable

    def _Assign(self, node: ast.Assign) -> None:
        value = self.value(node.value)
        for target in node.targets:
            self._assign(target, value)

    def _AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self._assign(node.target, self.value(node.value))

    def _assign(self, target: ast.expr, value: Value) -> None:
        if isinstance(target, ast.Tuple | ast.List):
            items = containers.unrolled(self.fields, value)
            if any(isinstance(part, ast.Starred) for part in target.elts):
                raise Unsupported("unpacking with * cannot be compiled")
            if len(items) != len(target.elts):
                raise self.body.hand_back()
            for part, item in zip(target.elts, items, strict=True):
                self._assign(part, item)
        else:
            self._place(target)[1](value)

    def _AugAssign(self, node: ast.AugAssign) -> None:
        read, write = self._place(node.target)
        write(operations.in_place(self.expressions.context, type(node.op), read(), self.value(node.value)))

    def _place(self, target: ast.expr) -> Place:
        """How to read and write a target, whose own parts are evaluated once, now."""
        if isinstance(target, ast.Name):
            return partial(self.value, target), partial(self.expressions.bind, target.id)
        if isinstance(target, ast.Attribute) and target.attr in CHANNELS:
            color = self._field_place(target.value)
            place = self.fields.channel(color, target.attr) if color else None
            # What led to no field is evaluated again below, so it must have had no effect.
            if not color and (isinstance(target.value, ast.Call) or not _has_effects(target.value)):
                place = self._field_place(target)
        else:
            place = self._field_place(target)
        if place is None:
            raise Unsupported(
                f"{ast.unparse(target)} is assigned, and is neither a field nor a local variable"
            )
        return place

    def _field_place(self, target: ast.expr) -> Place | None:
        fields = self.fields
        if isinstance(target, ast.Attribute | ast.Subscript):
            owner = self.body.present(self.value(target.value))
            context = self.expressions.context
            if isinstance(target, ast.Attribute):
                if isinstance(owner.kind, kinds.CellRef):
                    return partial(fields.read, owner, target.attr), partial(fields.write, owner, target.attr)
                if isinstance(owner.kind, Outside):
                    read = partial(self.expressions.attribute, owner, target)
                    return read, partial(state.assign, context, owner.kind, target.attr)
                return owner.kind.attribute_place(context, owner, target.attr)
            index = self.value(target.slice)
            if found := owner.kind.item_place(context, owner, index):
                return found
            if isinstance(owner.kind, kinds.ArrayField):
                *outer, last = containers.array_steps(index)
                if outer:
                    owner = containers.subscript(fields, owner, kinds.group(tuple, outer))
                if not isinstance(owner.kind, kinds.ArrayField):
                    raise self.body.hand_back()
                return partial(fields.read_item, owner, last), partial(fields.write_item, owner, last)
        return None

    def _If(self, node: ast.If) -> None:
        self.body.fork(self.test(node.test), partial(self.suite, node.body), partial(self.suite, node.orelse))

    def _Match(self, node: ast.Match) -> None:
        subject = self.value(node.subject)

        def from_case(number: int) -> None:
            if number < len(node.cases):
                case = node.cases[number]
                fits = self.expressions.matches(case.pattern, subject)
                if guard := case.guard:
                    fits = self.body.fork(
                        fits, lambda: kinds.boolean(self.test(guard)), lambda: kinds.constant(False)
                    ).operand
                self.body.fork(fits, partial(self.suite, case.body), partial(from_case, number + 1))

        from_case(0)

    def _While(self, node: ast.While) -> None:
        with self._repeating(None) as count_turn:

            def goes_on() -> Operand:
                count_turn()
                return self.test(node.test)

            self._loop(node, goes_on, partial(self.suite, node.body))

    @contextmanager
    def _repeating(self, length: int | None) -> Iterator[Callable[[], None]]:
        """Around a loop of so many turns, if that is known. Gives what each turn must emit."""
        body, outer = self.body, self.body.repeats
        body.has_loops = True
        if length is not None and length * (outer or 1) <= SHORT_LOOP:
            if outer is None:
                body.count_turns(length)
            body.repeats, count_turn = outer and outer * max(length, 1), lambda: None
        else:
            body.go_alone()
            body.repeats, count_turn = None, partial(body.count_turns, 1)
        try:
            yield count_turn
        finally:
            body.repeats = outer

    def _For(self, node: ast.For) -> None:
        body, items = self.body, self._walk(node.iter)
        counter = body.variable(word(0))
        body.store(counter, word(0))

        def goes_on() -> Operand:
            return body.compare("<", body.load(I64, counter), (items.length_now or (lambda: items.length))())

        def turn() -> None:
            count_turn()
            index = body.load(I64, counter)
            body.store(counter, body.add(index, word(1), fits=True))
            self._assign(node.target, items.item(index))
            self.suite(node.body)

        with self._repeating(items.length.constant) as count_turn:
            self._loop(node, goes_on, turn, items.length.constant)

    def _loop(
        self,
        node: ast.For | ast.While,
        goes_on: Callable[[], Operand],
        turn: Callable[[], None],
        turns: int | None = None,
    ) -> None:
        """Variables that the loop assigns get the kinds that earlier passes found them to need."""
        body, facts, loop = self.body, self.body.facts, _LoopExits()
        keys = {name: (self.expressions.calls, node, name) for name in sorted(stored_names(node))}
        wanted = {}
        for name, key in keys.items():
            kind = body.variables.get(name, Value(UNBOUND)).kind
            wanted[name] = kinds.unite(facts.loop_variables.get(key, kind), kind)
        (arrival,) = body.enter([body.path()], wanted)
        head, allocations = body.block, body.allocations
        phis = {
            name: [body.phi(part.type, [(arrival.block, part)]) for part in arrival.variables[name].parts]
            for name in wanted
        }
        carried = {name: Value(kind, tuple(phis[name])) for name, kind in wanted.items()}
        body.variables = {**arrival.variables, **carried}
        finished: list[Branch] = []
        body.scope.loops.append((arrival.block, turns))
        try:
            going, finished = body.split(goes_on())
            self._loops.append(loop)
            loop.continues += [end for start in going for end in body.follow(start, turn)]
            self._loops.pop()
        except Unreachable:
            pass
        body.scope.loops.pop()

        for path in loop.continues:
            for name, kind in wanted.items():
                needed = kinds.unite(kind, path.variables.get(name, Value(UNBOUND)).kind)
                if needed != kind:
                    facts.loop_variables[keys[name]] = kinds.unite(
                        facts.loop_variables.get(keys[name], kind), needed
                    )
                    facts.changed = True
        for path in () if facts.changed else loop.continues:
            if body.allocations != allocations:
                (path,) = body.follow(path, partial(free_unused_arrays, body, arrival.block))
            for end in body.arrive(path, wanted, head):
                for name in wanted:
                    for phi, part in zip(phis[name], end.variables[name].parts, strict=True):
                        phi.sources.append((end.block, part))
        body.meet(
            loop.breaks
            + [end for path in finished for end in body.follow(path, partial(self.suite, node.orelse))]
        )

    def _walk(self, node: ast.expr) -> Walk:
        """What a `for` goes over."""
        body, builder = self.body, None
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.args:
            callee = self.value(node.func).kind
            builder = self.expressions.inputs.peek(callee) if isinstance(callee, Outside) else None
        if not isinstance(node, ast.Call) or not any(
            builder is known for known in (range, enumerate, reversed, zip)
        ):
            return containers.walk(self.fields, self.value(node))
        if builder is range and len(node.args) <= 3 and not node.keywords:
            return self._range([body.whole(self.value(argument)) for argument in node.args])
        inner = self._walk(node.args[0])
        rest, keywords = node.args[1:], {keyword.arg: keyword.value for keyword in node.keywords}
        if builder is zip and keywords.keys() <= {"strict"}:
            walks = [inner, *map(self._walk, rest)]
            strict = keywords.get("strict", ast.Constant(False))
            equal = all(are_alike(walk.length, inner.length) for walk in walks)
            known = all(walk.length.constant is not None for walk in walks)
            if isinstance(strict, ast.Constant) and (equal or (known and not strict.value)):
                shortest = min((walk.length for walk in walks), key=lambda length: length.constant or 0)
                return Walk(shortest, lambda index: kinds.group(tuple, [walk.item(index) for walk in walks]))
        elif builder is enumerate and keywords.keys() <= {"start"} and len(rest) + len(keywords) <= 1:
            start = integer(
                body.whole(
                    self.value([*rest, *keywords.values(), ast.copy_location(ast.Constant(0), node)][0])
                )
            )
            count = partial(arithmetic.binary, body, ast.Add, start)
            return Walk(
                inner.length, lambda index: kinds.group(tuple, [count(integer(index)), inner.item(index)])
            )
        elif builder is reversed and not rest and not keywords and inner.reversible:
            last = body.subtract(inner.length, word(1))
            return Walk(inner.length, lambda index: inner.item(body.subtract(last, index)))
        raise Unsupported(f"{ast.unparse(node.func)}() cannot be compiled with these arguments")

    def _range(self, bounds: list[Operand]) -> Walk:
        body = self.body
        start, stop, step = (word(0), bounds[0], word(1)) if len(bounds) == 1 else (*bounds, word(1))[:3]
        body.require(body.both(*(body.between(-(2**61), bound, 2**61) for bound in bounds)))
        body.require(body.nonzero(step))
        if None not in (known := (start.constant, stop.constant, step.constant)):
            length = word(len(range(*known)))
        else:
            with body.native() as code:
                length = steps_between(code, start, stop, step)
        return Walk(length, lambda index: integer(body.add(start, body.multiply(index, step))), True)
