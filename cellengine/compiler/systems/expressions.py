"""Translates Python expressions."""

import ast
import builtins
import sys
from collections.abc import Callable
from functools import partial
from types import FunctionType
from typing import Any, TypeVar

from cellengine.compiler.codegen.ir import (
    FALSE,
    TRUE,
    Operand,
)
from cellengine.compiler.native.definition import NativeDefinition
from cellengine.compiler.native.registry import Intrinsic
from cellengine.compiler.systems import comparison, containers, kinds, operations, text
from cellengine.compiler.systems.context import CallChain, Context
from cellengine.compiler.systems.errors import HandBackSite, Unreachable, Unsupported
from cellengine.compiler.systems.inputs import SELF, attribute_of, is_plain_record
from cellengine.compiler.systems.kinds import Group, Maybe, Method, Outside, Value, boolean
from cellengine.compiler.systems.native_calls import call_native, to_list
from cellengine.compiler.systems.registry import SystemIntrinsic, WrongArguments, call_checked
from cellengine.core.errors import CellEngineError

_NAMES = {
    ast.Lambda: "a lambda",
    ast.ListComp: "a comprehension",
    ast.SetComp: "a comprehension",
    ast.DictComp: "a comprehension",
    ast.GeneratorExp: "a generator expression",
    ast.Starred: "unpacking with *",
}
_ANY_CAUSE = "it raises, or needs a value that only Python has"
_MISFIT = "a value does not fit where it is assigned"
_CAUSES: dict[type, str] = {
    ast.Assert: "an assertion fails",
    ast.Assign: _MISFIT,
    ast.AnnAssign: _MISFIT,
    ast.AugAssign: f"arithmetic overflows or raises, or {_MISFIT}",
    ast.Attribute: "an attribute of None is read, or an int needs more than 64 bits",
    ast.BinOp: "arithmetic overflows or raises",
    ast.Call: "a call raises, or gives a value that only Python has",
    ast.Compare: "None, NaN or a very large int is compared",
    ast.Name: "a variable has no value",
    ast.Raise: "it raises",
    ast.Subscript: "an index or a key is not there",
}
"""Why an entity is handed back from code that is inside the subset."""
_T = TypeVar("_T")


class Expressions:
    """The expressions of one Python function. `calls` is the chain of calls that led into it."""

    def __init__(self, context: Context, source: Outside, calls: CallChain) -> None:
        self.context = context
        self.body, self.fields, self.inputs = context.body, context.fields, context.inputs
        self.source = source
        self.function: FunctionType = context.inputs.peek(source)
        self.calls = calls
        self._file = self.function.__code__.co_filename
        # The line to blame is the game's call, not one inside the engine.
        self._is_blamed = not calls or not (self.function.__module__ or "").startswith("cellengine.")

    def translated(self, node: ast.expr | ast.stmt, emit: Callable[[Any], _T]) -> _T:
        """`emit(node)`, with its hand-backs put down to its line. Code outside the subset is one."""
        body, outer = self.body, self.body.place
        if self._is_blamed:
            body.place = HandBackSite(self._file, node.lineno, _CAUSES.get(type(node), _ANY_CAUSE))
        try:
            if body.facts.refused and (refusal := body.facts.refused.get((self.calls, node))):
                body.place = HandBackSite(refusal.file or "", refusal.line or 0, refusal.cause, True)
                raise body.hand_back()
            return emit(node)
        except (Unsupported, CellEngineError) as failure:
            body.facts.failed.setdefault((self.calls, node), self._located(failure))
            raise Unreachable from None
        finally:
            body.place = outer

    def _located(self, failure: Unsupported | CellEngineError) -> Unsupported:
        if isinstance(failure, CellEngineError):
            problem = failure.problems[0]
            failure = Unsupported(problem.cause)
            if problem.line:  # It is in a native function.
                failure.file, failure.line = problem.file, problem.line
        if failure.file is None:
            failure.file, failure.line = self.body.place[:2]
        return failure.with_traceback(None)

    def value(self, node: ast.expr) -> Value:
        return self.translated(node, self._value)

    def _value(self, node: ast.expr) -> Value:
        translate = getattr(self, f"_{type(node).__name__}", None)
        if translate is None:
            raise Unsupported(f"{_NAMES.get(type(node), 'this expression')} cannot be compiled")
        result: Value = translate(node)
        if isinstance(result.kind, kinds.Conflict):
            raise Unsupported(f"{ast.unparse(node)} is {result.kind.noun}")
        return result

    def test(self, node: ast.expr) -> Operand:
        """An expression's truth. The operands of `and` and `or` need not be of one kind here."""
        if isinstance(node, ast.BoolOp):
            return self._chain(node.op, node.values, lambda operand: boolean(self.test(operand))).operand
        return self.translated(node, lambda _: comparison.truth(self.body, self._value(node)))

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

    def _Slice(self, node: ast.Slice) -> Value:
        bounds = node.lower, node.upper, node.step
        return kinds.group(slice, [self.value(each) if each else Value(kinds.NONE) for each in bounds])

    def _JoinedStr(self, node: ast.JoinedStr) -> Value:
        return text.joined(self.context, [self._value(piece) for piece in node.values])

    def _FormattedValue(self, node: ast.FormattedValue) -> Value:
        value, conversion = self._value(node.value), chr(node.conversion) if node.conversion > 0 else ""
        spec = self._value(node.format_spec) if node.format_spec else None
        own = value.kind.formatted(self.context, value, conversion, spec)
        return own or text.formatted(self.context, value, conversion, spec)

    def _BinOp(self, node: ast.BinOp) -> Value:
        return operations.binary(self.context, type(node.op), self.value(node.left), self.value(node.right))

    def _UnaryOp(self, node: ast.UnaryOp) -> Value:
        if isinstance(node.op, ast.Not):
            return boolean(self.body.invert(self.test(node.operand)))
        return operations.unary(self.context, type(node.op), self.value(node.operand))

    def _BoolOp(self, node: ast.BoolOp) -> Value:
        return self._chain(node.op, node.values, self.value)

    def _IfExp(self, node: ast.IfExp) -> Value:
        return self.body.fork(
            self.test(node.test), partial(self.value, node.body), partial(self.value, node.orelse)
        )

    def _Compare(self, node: ast.Compare) -> Value:
        def from_step(step: int, left: Value) -> Value:
            right = self.value(node.comparators[step])
            result = operations.compare(self.context, type(node.ops[step]), left, right)
            if step + 1 == len(node.ops):
                return result
            holds = comparison.truth(self.body, result)
            failed = boolean(FALSE) if result.kind == kinds.BOOL else result
            return self.body.fork(holds, partial(from_step, step + 1, right), lambda: failed)

        return from_step(0, self.value(node.left))

    def _Subscript(self, node: ast.Subscript) -> Value:
        return containers.subscript(self.fields, self.value(node.value), self.value(node.slice))

    def _Attribute(self, node: ast.Attribute) -> Value:
        return self.attribute(self.value(node.value), node)

    def attribute(self, owner: Value, node: ast.Attribute) -> Value:
        owner, name = self.body.present(owner), _unmangled(node.attr)
        kind, subject = owner.kind, self.fields.subject
        if found := kind.attribute(self.context, owner, name):
            return found
        if hasattr(kind, f"call_{name}") or (kinds.is_text(kind) and hasattr(str, name)):
            return Value(Method(name, kind), owner.parts)
        if isinstance(kind, kinds.CellRef):
            return self.fields.read(owner, name)
        if kind == kinds.WORLD and name == "tick":
            return self.context.engine.tick()
        if kind == kinds.WORLD and self.context.registry.find(f"World.{name}"):
            return Value(Method(name, kind))
        if kind == kinds.WORLD and name in subject.services:
            return self.inputs.lift(self.body, attribute_of(attribute_of(SELF, "world"), name))
        if isinstance(kind, kinds.NumpyArray) and name == "tolist":
            return Value(Method(name, kind), owner.parts)
        if isinstance(kind, Group) and name in getattr(kind.form, "_fields", ()):
            return list(owner.items())[kind.form._fields.index(name)]  # type: ignore[attr-defined]
        if isinstance(kind, Group) and kind.form is dict and name in ("get", "keys", "values", "items"):
            return Value(Method(name, kind), owner.parts)
        if not isinstance(kind, Outside):
            raise Unsupported(f"{ast.unparse(node)} cannot be compiled")
        if kind == SELF and name == "world":
            return Value(kinds.WORLD)
        defined = self.inputs.static_attribute(kind, name)
        if not isinstance(defined, property):
            return self.inputs.lift(self.body, attribute_of(kind, name))
        if kind == SELF and defined is vars(subject.base).get(name) and (known := self._of_system(name)):
            return self._call_registered(known, f"self.{name}", [owner], {}, node)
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
        callee = self.body.present(callee)
        kind = callee.kind
        try:
            if found := kind.call(self.context, callee, arguments, keywords):
                return found
            return self._call(kind, callee.parts, arguments, keywords, node)
        except WrongArguments:
            raise Unsupported(f"{kind.noun}() cannot be compiled with these arguments") from None

    def _call(
        self,
        kind: kinds.Kind,
        parts: tuple[Operand, ...],
        arguments: list[Value],
        keywords: dict[str, Value],
        node: ast.expr,
    ) -> Value:
        registry, source, known = (
            self.context.registry,
            kind.function if isinstance(kind, Method) else kind,
            None,
        )
        function: Any = self.inputs.peek(source) if isinstance(source, Outside) else None
        if isinstance(kind, Method):
            receiver = Value(kind.receiver, parts)
            if isinstance(source, str) and (emit := getattr(kind.receiver, f"call_{source}", None)):
                return call_checked(emit, self.context, receiver, *arguments, **keywords)
            if kinds.is_text(kind.receiver):
                return text.method(self.context, receiver, str(source), arguments, keywords)
            if isinstance(kind.receiver, Group):
                return call_checked(
                    containers.dict_method(self.fields, receiver, str(source)), *arguments, **keywords
                )
            if isinstance(kind.receiver, kinds.NumpyArray):
                return call_checked(partial(to_list, self.body, receiver), *arguments, **keywords)
            arguments, name = [receiver, *arguments], getattr(function, "__name__", "")
            if kind.receiver == kinds.WORLD:
                known = registry.find(f"World.{source}")
            elif kind.receiver == SELF and function is vars(self.fields.subject.base).get(name):
                known = self._of_system(name)
        if not known and isinstance(source, Outside) and (known := registry.find(function)):
            self.inputs.expect_same(source)
        if known:
            return self._call_registered(known, kind.noun, arguments, keywords, node)
        if isinstance(source, Outside):
            if isinstance(function, NativeDefinition):
                self.inputs.expect_same(source)
                return call_native(self.context, source, arguments, keywords)
            if is_plain_record(function):
                new = source.part("new", source.label, lambda record: record.__new__)
                _, *items = self.inputs.bind(self.body, new, [Value(source), *arguments], keywords).values()
                return kinds.group(function, items)
            if isinstance(function, FunctionType) and not _is_library(function):
                return self.context.call_helper(source, arguments, keywords, (*self.calls, node))
        raise Unsupported(f"a call of {kind.noun}() cannot be compiled")

    def _of_system(self, name: str) -> Any:
        return self.context.registry.find(f"System.{name}")

    def _call_registered(
        self, known: Any, label: str, arguments: list[Value], keywords: dict[str, Value], node: ast.expr
    ) -> Value:
        """Call what the registry has in place of a twin."""
        if isinstance(known, SystemIntrinsic):
            return call_checked(known.emit, self.context, *arguments, **keywords)
        source = Outside(("registered", id(known)), label, lambda _: known)
        if isinstance(known, NativeDefinition | Intrinsic):
            return call_native(self.context, source, arguments, keywords)
        return self.context.call_helper(source, arguments, keywords, (*self.calls, node))

    def matches(self, pattern: ast.pattern, subject: Value) -> Operand:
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
