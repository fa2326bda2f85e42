"""Translates Python expressions."""

import ast
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from types import FunctionType
from typing import Any, TypeVar

from cellengine.compiler.codegen.ir import FALSE, Operand
from cellengine.compiler.systems import (
    calls,
    comparison,
    containers,
    displays,
    hashed,
    kinds,
    lengths,
    lists,
    operations,
    sources,
    text,
)
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.errors import HandBackSite, Unsupported
from cellengine.compiler.systems.iterators import Generator, few, require_iterable
from cellengine.compiler.systems.kinds import Maybe, Outside, Value, boolean
from cellengine.compiler.systems.named_constants import named_constant
from cellengine.compiler.systems.names import Closure, Comprehension, Namespace, generator_function
from cellengine.compiler.systems.storage import Stored
from cellengine.core.parsing.python_source import FunctionNode, mangled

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
    """The expressions of one copy of a Python function."""

    def __init__(self, context: Context, names: Namespace) -> None:
        self.context, self.names = context, names
        self.body, self.inputs = context.body, context.inputs
        self._file = names.function.__code__.co_filename

    def translated(self, node: ast.expr | ast.stmt, emit: Callable[[Any], _T]) -> _T:
        """`emit(node)`, with its hand-backs put down to its line. Code outside the subset is one."""
        body = self.body
        outer = body.place, body.position
        if self.names.is_blamed:
            body.place = HandBackSite(self._file, node.lineno, _CAUSES.get(type(node), _ANY_CAUSE))
        body.position = (*self.names.calls, node)
        try:
            return body.attempt(emit, node)
        finally:
            body.place, body.position = outer

    def value(self, node: ast.expr) -> Value:
        return self.translated(node, self._value)

    def _value(self, node: ast.expr) -> Value:
        translate = getattr(self, f"_{type(node).__name__}", None)
        if translate is None:
            raise Unsupported("this expression cannot be compiled")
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
        go_on, condition = (
            partial(self._chain, op, operands[1:], evaluate),
            comparison.truth(self.body, first),
        )
        if isinstance(op, ast.And):
            return self.body.fork(condition, go_on, lambda: first)
        true = Value(first.kind.inner, first.parts[1:]) if isinstance(first.kind, Maybe) else first
        return self.body.fork(condition, lambda: true, go_on)

    # Names

    def _Constant(self, node: ast.Constant) -> Value:
        return kinds.constant(node.value)

    def _Name(self, node: ast.Name) -> Value:
        if variable := self.names.variable(node.id):
            value = self.body.variables.get(variable, Value(kinds.UNBOUND))
            if value.kind == kinds.UNBOUND:
                raise self.body.hand_back()
            if isinstance(value.kind, Maybe) and value.kind.absent == kinds.UNBOUND:
                self.body.require(value.parts[0])
                return Value(value.kind.inner, value.parts[1:])
            return value
        name, function = self.mangled(node.id), self.names.function
        if name in function.__code__.co_freevars:
            return self.inputs.lift(self.body, self._free(name))
        names = function.__globals__
        source = Outside((id(names), name), name, partial(sources.global_value, names, name))
        if self.names.is_library:  # Nothing changes the compiler's own globals.
            found = source.read(None)
            return Value(kinds.fixed(found)) if callable(found) else kinds.constant(found)
        return named_constant(self.context, source) or self.inputs.lift(self.body, source)

    def _free(self, name: str) -> Outside:
        index = self.names.function.__code__.co_freevars.index(name)
        return self.names.source.part(("free", name), name, partial(sources.free_variable, index))

    def mangled(self, name: str) -> str:
        """A private name, as Python spells it inside a class."""
        if not name.startswith("__"):
            return name
        path = self.names.function.__code__.co_qualname.split(".")
        classes = [outer for outer, inner in pairwise(path) if "<locals>" not in (outer, inner)]
        return mangled(name, classes[-1]) if classes else name

    def _NamedExpr(self, node: ast.NamedExpr) -> Value:
        value = self.value(node.value)
        self.bind(node.target.id, value)
        return value

    def bind(self, name: str, value: Value) -> None:
        variable = self.names.variable(name)
        if variable is None:
            raise Unsupported(f"{name} is assigned, and is not a local variable")
        if name not in self.names.declared.locals and value.kind.depends:
            raise Unsupported(f"assigning {value.kind.noun} to the outer variable {name} cannot be compiled")
        self.body.variables[variable] = value

    # Displays and comprehensions

    def _entries(self, nodes: list[ast.expr]) -> list[displays.Entry]:
        entries = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                entries += self.translated(
                    node, lambda each: displays.starred(self.context, self.value(each.value))
                )
            else:
                entries.append((False, self.value(node)))
        return entries

    def _Tuple(self, node: ast.Tuple) -> Value:
        return displays.sequence(self.context, tuple, self._entries(node.elts))

    def _List(self, node: ast.List) -> Value:
        return displays.sequence(self.context, list, self._entries(node.elts))

    def _Set(self, node: ast.Set) -> Value:
        written = [each.value for each in node.elts if isinstance(each, ast.Constant)]
        constants = len(set(written)) == len(node.elts)
        return displays.set_display(self.context, self._entries(node.elts), constants=constants)

    def _Dict(self, node: ast.Dict) -> Value:
        pairs = zip(node.keys, node.values, strict=True)
        return displays.dict_display(
            self.context, [(self.value(key) if key else None, self.value(item)) for key, item in pairs]
        )

    def _GeneratorExp(self, node: Comprehension) -> Value:
        context, (clause, *others) = self.context, node.generators
        first = require_iterable(context, self.value(clause.iter))
        count = None if others or clause.ifs else few(context, first)
        names = context.namespace(self.names.source, generator_function(node), self.names, self.body.position)
        given = kinds.group(dict, [first], (".0",))
        return Generator(context, given, names, count).begun(context, given)

    def _ListComp(self, node: ast.ListComp) -> Value:
        return lists.collected(self.context, self._GeneratorExp(node))

    def _SetComp(self, node: ast.SetComp) -> Value:
        return hashed.set_of(self.context, self._GeneratorExp(node))

    def _DictComp(self, node: ast.DictComp) -> Value:
        return hashed.dict_of(self.context, self._GeneratorExp(node))

    def closure(self, node: FunctionNode) -> Value:
        given = [*node.args.defaults, *filter(None, node.args.kw_defaults)]
        defaults = kinds.group(tuple, list(map(self.value, given)))
        return Value(Closure(node, self.names, defaults.kind), defaults.parts)

    _Lambda = closure

    def _Slice(self, node: ast.Slice) -> Value:
        bounds = node.lower, node.upper, node.step
        return kinds.group(slice, [self.value(each) if each else Value(kinds.NONE) for each in bounds])

    def _JoinedStr(self, node: ast.JoinedStr) -> Value:
        return text.joined(self.context, [self._value(piece) for piece in node.values])

    def _FormattedValue(self, node: ast.FormattedValue) -> Value:
        value, conversion = self.value(node.value), chr(node.conversion) if node.conversion > 0 else ""
        spec = self._value(node.format_spec) if node.format_spec else None

        def emit(value: Value) -> Value:
            own = value.kind.formatted(self.context, value, conversion, spec)
            return own or text.formatted(self.context, value, conversion, spec)

        return self.body.each_case(emit, value)

    # Operators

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
            sides = type(node.ops[step]), left, right
            result = lengths.compared(self.body, *sides) or operations.compare(self.context, *sides)
            if step + 1 == len(node.ops):
                return result
            holds = comparison.truth(self.body, result)
            failed = boolean(FALSE) if result.kind == kinds.BOOL else result
            return self.body.fork(holds, partial(from_step, step + 1, right), lambda: failed)

        return from_step(0, self.value(node.left))

    def _Subscript(self, node: ast.Subscript) -> Value:
        return operations.item(self.context, self.value(node.value), self.value(node.slice))

    # Attributes and calls

    def _Attribute(self, node: ast.Attribute) -> Value:
        owner, name = node.value, self.mangled(node.attr)
        if isinstance(owner, ast.Call) and getattr(owner.func, "id", "") == "super" and not owner.args:
            return self._inherited(self.value(owner.func), name)
        return calls.attribute(self.context, self.value(owner), name)

    def _inherited(self, function: Value, name: str) -> Value:
        """`super().name`, for a method."""
        names, inputs, code = self.names, self.inputs, self.names.function.__code__
        this = self.body.variables.get(names.prefix + "".join(code.co_varnames[:1]), function)
        is_super = isinstance(function.kind, Outside) and inputs.peek(function.kind) is super
        if (
            not is_super
            or names.parent
            or "__class__" not in code.co_freevars
            or not isinstance(this.kind, Outside | Stored)
        ):
            raise Unsupported("this use of super() cannot be compiled")
        owner, instance = self._free("__class__"), this.kind
        of = (
            instance.part("class", instance.label, type)
            if isinstance(instance, Outside)
            else kinds.fixed(instance.form)
        )
        read = partial(sources.inherited, of.read, owner.read, name)
        source = Outside((owner.key, of.key, name), f"super().{name}", read)
        if not isinstance(inputs.peek(source), FunctionType):
            raise Unsupported(f"super().{name} cannot be compiled, as it is not a plain method")
        inputs.lift(self.body, source)
        return Value(kinds.Method(source, instance), this.parts)

    def _Call(self, node: ast.Call) -> Value:
        callee, arguments = self.value(node.func), []
        for each in node.args:
            if not isinstance(each, ast.Starred):
                arguments.append(self.value(each))
                continue
            items = self.body.present(self.value(each.value))
            is_zip = isinstance(callee.kind, Outside) and self.inputs.peek(callee.kind) is zip
            if is_zip and len(node.args) == 1 and not node.keywords and few(self.context, items) is None:
                return displays.transposed(self.context, items)
            with self.body.within(each):
                known = lists.few_items(self.context, items)
            arguments += containers.unrolled(self.context.fields, items) if known is None else known
        keywords: dict[str, Value] = {}
        for keyword in node.keywords:
            value = self.value(keyword.value)
            more = {keyword.arg: value} if keyword.arg else displays.named_items(self.context, value)
            if any(name in keywords or type(name) is not str for name in more):
                raise self.body.hand_back()
            keywords |= more
        return calls.invoke(self.context, callee, arguments, keywords)
