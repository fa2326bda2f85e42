"""Translates Python expressions."""

import ast
import builtins
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from types import BuiltinFunctionType, FunctionType

from cellengine.compiler.systems import arithmetic, comparison, containers, kinds
from cellengine.compiler.systems.body import Body
from cellengine.compiler.systems.engine_calls import EngineCalls
from cellengine.compiler.systems.fields import Fields
from cellengine.compiler.systems.inputs import SELF, Inputs, attribute_of
from cellengine.compiler.systems.ir import FALSE, TRUE, Unsupported
from cellengine.compiler.systems.kinds import Group, Maybe, Method, Outside, Value, boolean
from cellengine.compiler.systems.library import FUNCTIONS
from cellengine.core.errors import CellEngineError

_NAMES = {
    ast.JoinedStr: "an f-string",
    ast.Lambda: "a lambda",
    ast.ListComp: "a comprehension",
    ast.SetComp: "a comprehension",
    ast.DictComp: "a comprehension",
    ast.GeneratorExp: "a generator expression",
    ast.Slice: "a slice",
    ast.Starred: "unpacking with *",
}


@dataclass(frozen=True)
class Context:
    """What all the functions of one pass share. `inline` translates a call of a Python function."""

    body: Body
    fields: Fields
    engine: EngineCalls
    inputs: Inputs
    inline: Callable[[Outside, list[Value], dict[str, Value], tuple[ast.AST, ...]], Value]


class Expressions:
    """The expressions of one inlined function. `calls` is the chain of calls that led into it."""

    def __init__(self, context: Context, source: Outside, calls: tuple[ast.AST, ...]) -> None:
        self.context = context
        self.body, self.fields, self.inputs = context.body, context.fields, context.inputs
        self.source = source
        self.function: FunctionType = context.inputs.peek(source)
        self.calls = calls

    @contextmanager
    def at(self, node: ast.expr | ast.stmt) -> Iterator[None]:
        """Say where the code is that turns out not to compile."""
        try:
            try:
                yield
            except CellEngineError as failure:
                raise Unsupported(failure.problems[0].cause) from None
        except Unsupported as failure:
            if failure.file is None:
                failure.file, failure.line = self.function.__code__.co_filename, node.lineno
            raise

    def value(self, node: ast.expr) -> Value:
        with self.at(node):
            translate = getattr(self, f"_{type(node).__name__}", None)
            if translate is None:
                raise Unsupported(f"{_NAMES.get(type(node), 'this expression')} cannot be compiled")
            result: Value = translate(node)
            if isinstance(result.kind, kinds.Conflict):
                raise Unsupported(f"{ast.unparse(node)} is {result.kind.noun}")
            return result

    def test(self, node: ast.expr) -> str:
        """An expression's truth. The operands of `and` and `or` need not be of one kind here."""
        if isinstance(node, ast.BoolOp):
            return self._chain(node.op, node.values, lambda operand: boolean(self.test(operand))).operand
        with self.at(node):
            return comparison.truth(self.body, self.value(node))

    def _chain(
        self, op: ast.boolop, operands: list[ast.expr], evaluate: Callable[[ast.expr], Value]
    ) -> Value:
        first = evaluate(operands[0])
        if len(operands) == 1:
            return first
        stop, go_on = (lambda: first), partial(self._chain, op, operands[1:], evaluate)
        condition = comparison.truth(self.body, first)
        return self.body.fork(condition, *((go_on, stop) if isinstance(op, ast.And) else (stop, go_on)))

    def _Constant(self, node: ast.Constant) -> Value:
        return kinds.constant(node.value)

    def _Name(self, node: ast.Name) -> Value:
        name, code = _unmangled(node.id), self.function.__code__
        if name in code.co_varnames or name in code.co_cellvars:
            value = self.body.variables.get(name, Value(kinds.UNBOUND))
            if value.kind == kinds.UNBOUND:
                raise self.body.hand_back()
            if isinstance(value.kind, Maybe) and value.kind.absent == kinds.UNBOUND:
                self.body.require(value.parts[0])
                return Value(value.kind.inner, value.parts[1:])
            return value
        if name in code.co_freevars:
            index = code.co_freevars.index(name)
            source = self.source.part(("free", name), name, lambda f: f.__closure__[index].cell_contents)
        else:
            names, built_in = self.function.__globals__, vars(builtins)
            source = Outside(
                (id(names), name), name, lambda _: names[name] if name in names else built_in[name]
            )
        return self.inputs.lift(self.body, source)

    def _NamedExpr(self, node: ast.NamedExpr) -> Value:
        value = self.value(node.value)
        self.bind(node.target.id, value)
        return value

    def bind(self, name: str, value: Value) -> None:
        if _unmangled(name) not in self.function.__code__.co_varnames + self.function.__code__.co_cellvars:
            raise Unsupported(f"{name} is assigned, and is not a local variable")
        self.body.variables[name] = value

    def _Tuple(self, node: ast.Tuple) -> Value:
        return kinds.group(tuple, list(map(self.value, node.elts)))

    def _List(self, node: ast.List) -> Value:
        return kinds.group(list, list(map(self.value, node.elts)))

    def _Set(self, node: ast.Set) -> Value:
        if not all(isinstance(item, ast.Constant) for item in node.elts):
            raise Unsupported("a set must be made of constants to be compiled")
        return kinds.group(set, list(map(self.value, node.elts)))

    def _Dict(self, node: ast.Dict) -> Value:
        items = {}
        for key, item in zip(node.keys, node.values, strict=True):
            if not isinstance(key, ast.Constant) or type(key.value) not in (str, int):
                raise Unsupported("a dict's keys must be written out as text or ints to be compiled")
            items[key.value] = self.value(item)
        return kinds.group(dict, list(items.values()), tuple(items))

    def _BinOp(self, node: ast.BinOp) -> Value:
        return arithmetic.binary(self.body, type(node.op), self.value(node.left), self.value(node.right))

    def _UnaryOp(self, node: ast.UnaryOp) -> Value:
        body = self.body
        if isinstance(node.op, ast.Not):
            return boolean(body.negate(self.test(node.operand)))
        operand = self.value(node.operand)
        if isinstance(node.op, ast.Invert):
            return kinds.integer(body.op(f"xor i64 {body.whole(operand)}, -1"))
        return arithmetic.negative(body, operand) if isinstance(node.op, ast.USub) else body.number(operand)

    def _BoolOp(self, node: ast.BoolOp) -> Value:
        return self._chain(node.op, node.values, self.value)

    def _IfExp(self, node: ast.IfExp) -> Value:
        return self.body.fork(
            self.test(node.test), partial(self.value, node.body), partial(self.value, node.orelse)
        )

    def _Compare(self, node: ast.Compare) -> Value:
        def from_step(step: int, left: Value) -> Value:
            right = self.value(node.comparators[step])
            holds = self._compare(node.ops[step], left, right)
            if step + 1 == len(node.ops):
                return boolean(holds)
            return self.body.fork(holds, partial(from_step, step + 1, right), partial(boolean, FALSE))

        return from_step(0, self.value(node.left))

    def _compare(self, op: ast.cmpop, left: Value, right: Value) -> str:
        if isinstance(op, ast.Eq | ast.NotEq):
            holds = comparison.equal(self.body, left, right)
        elif isinstance(op, ast.Is | ast.IsNot):
            holds = comparison.identical(self.body, left, right)
        elif isinstance(op, ast.In | ast.NotIn):
            holds = containers.contains(self.fields, right, left)
        else:
            return comparison.order(self.body, type(op), left, right)
        return self.body.negate(holds) if isinstance(op, ast.NotEq | ast.IsNot | ast.NotIn) else holds

    def _Subscript(self, node: ast.Subscript) -> Value:
        return containers.subscript(self.fields, self.value(node.value), self.value(node.slice))

    def _Attribute(self, node: ast.Attribute) -> Value:
        return self.attribute(self.value(node.value), node)

    def attribute(self, owner: Value, node: ast.Attribute) -> Value:
        owner, name = self.body.present(owner), _unmangled(node.attr)
        kind, engine = owner.kind, self.context.engine
        if isinstance(kind, kinds.CellRef):
            return self.fields.read(owner, name)
        if kind == kinds.WORLD and (name in ("tick", "query") or name in engine.world):
            return engine.tick() if name == "tick" else Value(Method(name, kind))
        if isinstance(kind, Group) and name in getattr(kind.form, "_fields", ()):
            return list(owner.items())[kind.form._fields.index(name)]  # type: ignore[attr-defined]
        if isinstance(kind, Group) and kind.form is dict and name in ("get", "keys", "values", "items"):
            return Value(Method(name, kind), owner.parts)
        if not isinstance(kind, Outside):
            raise Unsupported(f"{ast.unparse(node)} cannot be compiled")
        if kind == SELF and name == "world":
            return Value(kinds.WORLD)
        found = self.inputs.static_attribute(kind, name)
        if not isinstance(found, property):
            return self.inputs.lift(self.body, attribute_of(kind, name))
        if kind == SELF and found is vars(self.fields.subject.base).get(name):
            return engine.eid() if name == "eid" else engine.tick()
        getter = kind.part(("getter", name), f"{kind.label}.{name}", lambda o: getattr(type(o), name).fget)
        return self._invoke(self.inputs.lift(self.body, getter), [owner], {}, node)

    def _Call(self, node: ast.Call) -> Value:
        callee = self.value(node.func)
        arguments = list(map(self.value, node.args))
        keywords = {}
        for keyword in node.keywords:
            if keyword.arg is None:
                raise Unsupported("unpacking with ** cannot be compiled")
            keywords[keyword.arg] = self.value(keyword.value)
        return self._invoke(callee, arguments, keywords, node)

    def _invoke(
        self, callee: Value, arguments: list[Value], keywords: dict[str, Value], node: ast.expr
    ) -> Value:
        kind, engine = callee.kind, self.context.engine
        source = kind.function if isinstance(kind, Method) else kind
        function = self.inputs.peek(source) if isinstance(source, Outside) else None
        emit: Callable[..., Value] | None = None
        if isinstance(kind, Method):
            receiver, name = Value(kind.receiver, callee.parts), getattr(function, "__name__", "")
            if kind.receiver == kinds.WORLD:
                emit = engine.world.get(str(source), self._query)
            elif isinstance(kind.receiver, Group):
                emit = containers.dict_method(self.fields, receiver, str(source))
            elif kind.receiver == SELF and function is vars(self.fields.subject.base).get(name):
                emit = engine.system.get(name)
            arguments = arguments if emit else [receiver, *arguments]
        elif isinstance(function, BuiltinFunctionType | type) and function in FUNCTIONS and not keywords:
            emit = partial(FUNCTIONS[function], self.fields)
        elif function is dict and not arguments:
            return kinds.group(dict, list(keywords.values()), tuple(keywords))
        if emit:
            try:
                inspect.signature(emit).bind(*arguments, **keywords)
            except TypeError:
                raise Unsupported(f"{kind.noun}() cannot be compiled with these arguments") from None
            return emit(*arguments, **keywords)
        if not isinstance(source, Outside) or not isinstance(function, FunctionType) or _is_library(function):
            raise Unsupported(f"a call of {kind.noun}() cannot be compiled")
        return self.context.inline(source, arguments, keywords, (*self.calls, node))

    def _query(self, *cells: Value, **lists: Value) -> Value:
        """`world.query` with names that are written out, which is asked once before each run."""

        def name(value: Value) -> str:
            if not isinstance(value.kind, kinds.Choice) or len(value.kind.options) > 1:
                raise Unsupported("the cells of a query must be written out to be compiled")
            return value.kind.options[0]

        names = tuple(map(name, cells))
        more = {
            key: tuple(map(name, value.items() if isinstance(value.kind, Group) else [value]))
            for key, value in lists.items()
        }
        if not more.keys() <= {"without", "optional", "any_of"}:
            raise Unsupported("a query with these arguments cannot be compiled")
        key = ("query", names, *more.items())
        return self.inputs.lift(self.body, Outside(key, "a query", lambda s: s.world.query(*names, **more)))

    def matches(self, pattern: ast.pattern, subject: Value) -> str:
        """Whether a `case` pattern fits."""
        if isinstance(pattern, ast.MatchValue):
            return comparison.equal(self.body, subject, self.value(pattern.value))
        if isinstance(pattern, ast.MatchSingleton):
            return comparison.identical(self.body, subject, kinds.constant(pattern.value))
        if isinstance(pattern, ast.MatchOr):
            return self.body.either(*(self.matches(option, subject) for option in pattern.patterns))
        if isinstance(pattern, ast.MatchAs) and pattern.pattern is None and pattern.name is None:
            return TRUE
        raise Unsupported("only values, alternatives and _ can be compiled as patterns")


def _unmangled(name: str) -> str:
    if name.startswith("__"):
        raise Unsupported(f"{name} cannot be compiled, as it starts with two underscores")
    return name


def _is_library(function: FunctionType) -> bool:
    """The line to blame is the game's call, not one inside the standard library or an installed package."""
    top = (function.__module__ or "").partition(".")[0]
    return top in sys.stdlib_module_names or top == "numpy"
