"""Translates calls of Python functions: `update` itself, and the game's helpers and methods.

A helper is inlined, so that the loop can still be vectorised. One that is recursive, or whose copies would
make too much code, becomes a function of its own for each list of its arguments' kinds.
"""

import ast
import inspect
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from types import CodeType

from cellengine.compiler.codegen import ir
from cellengine.compiler.codegen.ir import I8, I64, POINTER, word
from cellengine.compiler.systems import kinds
from cellengine.compiler.systems.body import RESULT
from cellengine.compiler.systems.context import CallChain, Context
from cellengine.compiler.systems.engine_calls import EngineCalls
from cellengine.compiler.systems.errors import Unreachable, Unsupported
from cellengine.compiler.systems.expressions import Expressions
from cellengine.compiler.systems.fields import Fields
from cellengine.compiler.systems.inputs import Inputs
from cellengine.compiler.systems.kinds import Kind, Outside, Value
from cellengine.compiler.systems.layout import Status
from cellengine.compiler.systems.registry import CallRegistry
from cellengine.compiler.systems.statements import Statements
from cellengine.core.parsing.python_source import function_node

SMALL = 100
"""A helper of at most this many instructions is always inlined."""
INLINED = 1500
"""A larger one is inlined until its copies have this many instructions."""
MAX_DEPTH = 200
"""Deeper recursion is handed back. This is well short of Python's limit, so no RecursionError is missed."""
MAX_VARIANTS = 6
"""A recursion that keeps changing the kinds of its arguments is handed back after this many changes."""
MAX_RESULT_PARTS = 64


@dataclass
class _HelperFunction:
    """`result` is None while no path is known to return."""

    function: ir.Function
    result: Kind | None
    called: bool = False


class Helpers:
    """One pass over a system. `context` is what its functions share."""

    def __init__(self, fields: Fields, inputs: Inputs, registry: CallRegistry) -> None:
        self.body = fields.body
        self.context = Context(fields.body, fields, EngineCalls(fields, inputs), inputs, registry, self.call)
        self.body.context = self.context
        self._active: list[CodeType] = []
        self._last_size, self._total_size = Counter[CodeType](), Counter[CodeType]()
        self._functions: dict[Hashable, _HelperFunction] = {}

    def call(
        self, source: Outside, arguments: list[Value], keywords: dict[str, Value], calls: CallChain
    ) -> Value:
        function = self.context.inputs.peek(source)
        node = function_node(function) if inspect.isfunction(function) else None
        if node is None:
            raise Unsupported(
                f"the source of {source.label} is missing, or has changed since it was imported"
            )
        code = function.__code__
        if code.co_flags & (inspect.CO_GENERATOR | inspect.CO_VARARGS | inspect.CO_VARKEYWORDS):
            raise Unsupported(f"{source.label} has yield, *args or **kwargs")
        variables = self.context.inputs.bind(self.body, source, arguments, keywords)
        statements: list[ast.stmt] = (
            node.body
            if isinstance(node, ast.FunctionDef)
            else [ast.copy_location(ast.Return(node.body), node)]
        )
        too_large = self._last_size[code] > SMALL and self._total_size[code] > INLINED
        if calls and (too_large or code in self._active):
            return self._call_function(source, statements, variables, calls)
        first = len(self.body.function.blocks)
        start, before = self.body.block, len(self.body.block.instructions)
        try:
            return self._inline(source, statements, variables, calls)
        finally:
            if not calls:
                self.body.facts.end_pass()
            blocks = start, *self.body.function.blocks[first:]
            self._last_size[code] = sum(len(block.instructions) + 1 for block in blocks) - before
            self._total_size[code] += self._last_size[code]

    def _inline(
        self, source: Outside, code: list[ast.stmt], variables: dict[str, Value], calls: CallChain
    ) -> Value:
        body, statements = self.body, Statements(Expressions(self.context, source, calls))
        outer, body.variables = body.variables, variables
        self._active.append(statements.expressions.function.__code__)
        ends = body.follow(body.path(), lambda: statements.suite(code)) + statements.returns
        self._active.pop()
        for path in ends:
            path.variables = {RESULT: path.variables[RESULT]}
        result = body.meet(ends)
        body.variables = outer
        return result

    def _call_function(
        self, source: Outside, code: list[ast.stmt], variables: dict[str, Value], calls: CallChain
    ) -> Value:
        body, python = self.body, self.context.inputs.peek(source)
        # One function may be reached by many routes, such as a method of `self` or its own global name.
        key = python, *((name, value.kind) for name, value in variables.items())
        if key not in self._functions:
            if self._active.count(python.__code__) > MAX_VARIANTS:
                raise body.hand_back()
            self._define(key, source, code, variables)
        self.context.inputs.expect_same(source)
        callee, scope = self._functions[key], body.scope
        callee.called = True
        body.go_alone()
        depth = body.add(scope.depth, word(len(calls)))
        body.require(body.compare("<", depth, word(MAX_DEPTH)))
        parts = (part for value in variables.values() for part in value.parts)
        types = I8, *(callee.result or kinds.NONE).layout
        status, *results = body.call(
            callee.function, scope.words, scope.slot, scope.frame, depth, *parts, results=types
        )
        body.pass_on(status)
        if callee.result is None:
            raise body.hand_back()
        body.allocations += bool(body.allocations)
        return Value(callee.result, tuple(results))

    def _define(self, key: Hashable, source: Outside, code: list[ast.stmt], given: dict[str, Value]) -> None:
        """Write the function. If it calls itself, it assumes the result that earlier passes found."""
        body, facts = self.body, self.body.facts
        parameters = [ir.Parameter(type) for type in (POINTER, I64, POINTER, I64)]
        variables = {}
        for name, value in given.items():
            parts = [ir.Parameter(type) for type in value.kind.layout]
            variables[name] = Value(value.kind, tuple(parts))
            parameters += parts
        function = ir.Function(source.label, parameters, (I8,))
        helper = self._functions[key] = _HelperFunction(function, facts.recursive_results.get(key))
        outer = body.variables, body.repeats
        body.repeats, body.has_loops = None, True
        with body.inside(function):
            try:
                body.count_turns(1)
                result = self._inline(source, code, variables, (key,))
                kind = kinds.unite(helper.result or result.kind, result.kind)
                if helper.called and kind != helper.result:
                    if len(kind.layout) > MAX_RESULT_PARTS:
                        raise Unsupported(f"{source.label} calls itself to build ever larger tuples")
                    facts.recursive_results[key], facts.changed = kind, True
                helper.result = kind
                body.leave(ir.constant(I8, Status.DONE), *body.widen(result, kind).parts)
            except Unreachable:
                pass
            function.results = I8, *(helper.result or kinds.NONE).layout
            body.finish_helper()
        body.variables, body.repeats = outer
