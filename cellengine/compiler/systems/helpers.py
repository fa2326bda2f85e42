"""Translates calls of Python functions: `update` itself, and the game's helpers and methods.

A helper is inlined, so that the loop can still be vectorised. One that is recursive, or whose copies would
make too much code, becomes a function of its own for each list of its arguments' kinds.
"""

import ast
import inspect
from collections import Counter
from collections.abc import Hashable
from inspect import Parameter

from cellengine.compiler.codegen import ir
from cellengine.compiler.codegen.ir import I8, I64, POINTER, word
from cellengine.compiler.systems import iterables, kinds, reflection
from cellengine.compiler.systems.body import RESULT
from cellengine.compiler.systems.calls import invoke
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.engine_calls import EngineCalls
from cellengine.compiler.systems.errors import Unreachable, Unsupported
from cellengine.compiler.systems.expressions import Expressions
from cellengine.compiler.systems.fields import Fields
from cellengine.compiler.systems.inputs import Inputs
from cellengine.compiler.systems.iterators import Generator
from cellengine.compiler.systems.kinds import Kind, Outside, Value, Visitor
from cellengine.compiler.systems.layout import Status
from cellengine.compiler.systems.names import CallChain, Closure, Namespace
from cellengine.compiler.systems.registry import CallRegistry, SystemIntrinsic, WrongArguments
from cellengine.compiler.systems.statements import Statements
from cellengine.core.parsing.python_source import FunctionNode, function_node

SMALL = 100
"""A helper of at most this many instructions is always inlined."""
INLINED = 1500
"""A larger one is inlined until its copies have this many instructions."""
MAX_DEPTH = 200
"""Deeper recursion is handed back. This is well short of Python's limit, so no RecursionError is missed."""
MAX_VARIANTS = 6
"""A recursion that keeps changing the kinds of its arguments is handed back after this many changes."""
MAX_RESULT_PARTS = 64
_LANGUAGE = {twin: SystemIntrinsic(emit) for twin, emit in (iterables.CALLS | reflection.CALLS).items()}


class _HelperFunction:
    """`result` is None while no path is known to return."""

    def __init__(self, function: ir.Function, result: Kind | None) -> None:
        self.function, self.result, self.called = function, result, False


class Helpers:
    """One pass over a system. `context` is what its functions share."""

    def __init__(self, fields: Fields, inputs: Inputs, registry: CallRegistry) -> None:
        self.body = fields.body
        self.context = self.body.context = Context(
            fields.body,
            fields,
            EngineCalls(fields, inputs),
            inputs,
            CallRegistry(_LANGUAGE, registry),
            self.call,
            self._call_closure,
            lambda *call: invoke(self.context, *call),
            self._namespace,
            self._inline,
        )
        self._defining: list[FunctionNode] = []
        self._last_size, self._total_size = Counter[FunctionNode](), Counter[FunctionNode]()
        self._functions: dict[Hashable, _HelperFunction] = {}

    def _namespace(
        self, source: Outside, node: FunctionNode, parent: Namespace | None, calls: CallChain
    ) -> Namespace:
        """The same object in every pass, since the kinds that passes learn may refer to it."""
        known, key = self.body.facts.namespaces, (source, node, parent, calls)
        if key not in known:
            known[key] = Namespace(
                source, self.context.inputs.peek(source), node, parent, (*calls, node), len(known)
            )
        return known[key]  # type: ignore[no-any-return]

    def call(
        self, source: Outside, arguments: list[Value], keywords: dict[str, Value], calls: CallChain
    ) -> Value:
        function = self.context.inputs.peek(source)
        node = function_node(function) if inspect.isfunction(function) else None
        if node is None:
            raise Unsupported(
                f"the source of {source.label} is missing, or has changed since it was imported"
            )
        code, more = function.__code__, {}
        if node.args.vararg:
            arguments, rest = arguments[: code.co_argcount], arguments[code.co_argcount :]
            more[node.args.vararg.arg] = kinds.group(tuple, rest)
        if node.args.kwarg:
            named = {each.arg for each in (*node.args.args, *node.args.kwonlyargs)}
            others = {name: value for name, value in keywords.items() if name not in named}
            keywords = {name: value for name, value in keywords.items() if name in named}
            more[node.args.kwarg.arg] = kinds.group(dict, list(others.values()), tuple(others))
        given = self.context.inputs.bind(self.body, source, arguments, keywords) | more
        names = self._namespace(source, node, None, calls)
        if calls and (names.is_blamed or names.is_library):
            return self._call(names, given)
        if calls:
            failed = self.body.facts.failed
            before = len(failed)
            try:
                return self._call(names, given)
            finally:  # What fails inside the engine means nothing to the game's author.
                for failure in list(failed.values())[before:]:
                    failure.cause = f"a call of {source.label}() cannot be compiled"
        if names.declared.is_generator:
            raise Unsupported("update has yield")
        try:
            return self._inline(names, given)
        finally:
            self.body.facts.end_pass()

    def _call_closure(self, callee: Value, arguments: list[Value], keywords: dict[str, Value]) -> Value:
        kind = callee.kind
        assert isinstance(kind, Closure)
        try:
            bound = _signature(kind.node.args, list(Value(kind.defaults, callee.parts).items())).bind(
                *arguments, **keywords
            )
        except TypeError:
            raise WrongArguments from None
        bound.apply_defaults()
        given = {
            name: value
            if isinstance(value, Value)
            else kinds.group(tuple, list(value))
            if isinstance(value, tuple)
            else kinds.group(dict, list(value.values()), tuple(value))
            for name, value in bound.arguments.items()
        }
        return self._call(
            self._namespace(kind.parent.source, kind.node, kind.parent, self.body.position), given
        )

    def _call(self, names: Namespace, given: dict[str, Value]) -> Value:
        node, body = names.node, self.body
        is_recursive = node in names.calls[:-1] and not names.is_library
        if names.declared.is_generator:
            if is_recursive:
                raise Unsupported("a generator that calls itself cannot be compiled")
            held = kinds.group(dict, list(given.values()), tuple(given))
            return Generator(self.context, held, names, None).begun(self.context, held)
        is_free = not (names.parent or names.is_library or any(each.kind.depends for each in given.values()))
        is_large = self._last_size[node] > SMALL and self._total_size[node] > INLINED
        if is_recursive or (is_free and is_large):
            return self._call_function(names, given)
        first, start, before = len(body.function.blocks), body.block, len(body.block.instructions)
        result = self._inline(names, given)
        blocks = start, *body.function.blocks[first:]
        size = 0 if result.kind.depends else sum(len(block.instructions) + 1 for block in blocks) - before
        self._last_size[node] = size
        self._total_size[node] += size
        return result

    def _inline(self, names: Namespace, given: dict[str, Value], visitor: Visitor | None = None) -> Value:
        """Its variables join the caller's while it runs, and stay if it returns a function that uses them."""
        body, prefix = self.body, names.prefix
        statements = Statements(Expressions(self.context, names), visitor)
        start = body.path()
        start = start.without({name for name in start.variables if name.startswith(prefix)})
        # A loop carries only the variables that exist at its start.
        shared = dict.fromkeys(sorted(names.declared.shared & names.declared.locals), Value(kinds.UNBOUND))
        start.variables |= {prefix + name: value for name, value in (shared | given).items()}
        ends = body.follow(start, lambda: statements.suite(names.declared.statements)) + statements.returns
        if not any(prefix in path.variables[RESULT].kind.depends for path in ends):
            ends = [
                path.without({name for name in path.variables if name.startswith(prefix)}) for path in ends
            ]
        return body.meet(ends)

    def _captured(self, names: Namespace, given: dict[str, Value]) -> dict[str, Value]:
        """The outer variables that a nested function, or one among the arguments, may read."""
        wanted = set(names.prefixes - {names.prefix}).union(*(each.kind.depends for each in given.values()))
        found: dict[str, Value] = {}
        while True:
            scopes = [each for each in self.body.facts.namespaces.values() if each.prefix in wanted]
            if any(each.declared.shared for each in scopes):
                raise Unsupported(
                    "a nested function that calls itself cannot be compiled along with nonlocal"
                )
            used = {each.prefix + name for each in scopes for name in each.declared.captured}
            more = {name: value for name, value in self.body.variables.items() if name in used}
            if len(more) == len(found):
                return dict(sorted(found.items()))
            found = more
            wanted = wanted.union(*(each.kind.depends for each in found.values()))

    def _call_function(self, names: Namespace, given: dict[str, Value]) -> Value:
        body, captured = self.body, self._captured(names, given)
        passed = captured | given
        # One function may be reached by many routes, such as a method of `self` or its own global name.
        key = names.function, names.node, names.parent, *((name, each.kind) for name, each in passed.items())
        if key not in self._functions:
            if self._defining.count(names.node) > MAX_VARIANTS:
                raise body.hand_back()
            self._define(
                key, self._namespace(names.source, names.node, names.parent, (key,)), captured, given
            )
        self.context.inputs.expect_same(names.source)
        callee, scope = self._functions[key], body.scope
        callee.called = True
        body.go_alone()
        depth = body.add(scope.depth, word(sum(isinstance(step, FunctionNode) for step in names.calls) - 1))
        body.require(body.compare("<", depth, word(MAX_DEPTH)), cause=f"calls go {MAX_DEPTH} deep")
        parts = (part for value in passed.values() for part in value.parts)
        types = I8, *(callee.result or kinds.NONE).layout
        status, *results = body.call(
            callee.function, scope.words, scope.slot, scope.frame, depth, *parts, results=types
        )
        body.pass_on(status)
        if callee.result is None:
            raise body.hand_back()
        body.allocations += bool(body.allocations)
        body.arena_uses += body.uses_arena
        return Value(callee.result, tuple(results))

    def _define(
        self, key: Hashable, names: Namespace, captured: dict[str, Value], given: dict[str, Value]
    ) -> None:
        """Write the function. If it calls itself, it assumes the result that earlier passes found."""
        body, facts, label = self.body, self.body.facts, getattr(names.node, "name", "lambda")
        inside = {
            name: Value(value.kind, tuple(map(ir.Parameter, value.kind.layout)))
            for name, value in (captured | given).items()
        }
        parameters = [ir.Parameter(type) for type in (POINTER, I64, POINTER, I64)]
        parameters += [
            part for value in inside.values() for part in value.parts if isinstance(part, ir.Parameter)
        ]
        function = ir.Function(label, parameters, (I8,))
        helper = self._functions[key] = _HelperFunction(function, facts.recursive_results.get(key))
        outer = body.variables, body.repeats
        body.variables, body.repeats, body.has_loops = {name: inside[name] for name in captured}, None, True
        self._defining.append(names.node)
        try:
            with body.inside(function):
                try:
                    body.count_turns(1)
                    result = self._inline(names, {name: inside[name] for name in given})
                    kind = kinds.unite(helper.result or result.kind, result.kind)
                    if kind.depends or len(kind.layout) > MAX_RESULT_PARTS:
                        raise Unsupported(
                            f"{label} calls itself and returns {kind.noun}, which cannot be compiled"
                        )
                    if helper.called and kind != helper.result:
                        facts.recursive_results[key], facts.changed = kind, True
                    helper.result = kind
                    body.leave(ir.constant(I8, Status.DONE), *body.widen(result, kind).parts)
                except Unreachable:
                    pass
                function.results = I8, *(helper.result or kinds.NONE).layout
                body.finish_helper()
        finally:
            body.variables, body.repeats = outer
            self._defining.pop()


def _signature(arguments: ast.arguments, defaults: list[Value]) -> inspect.Signature:
    """Of a nested function, given the values of its defaults in the order in which they are written."""
    ordered = [*arguments.posonlyargs, *arguments.args]
    optional = ordered[len(ordered) - len(arguments.defaults) :]
    optional += [
        each for each, given in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True) if given
    ]
    values = dict(zip(optional, defaults, strict=True))
    groups = (
        (Parameter.POSITIONAL_ONLY, arguments.posonlyargs),
        (Parameter.POSITIONAL_OR_KEYWORD, arguments.args),
        (Parameter.VAR_POSITIONAL, filter(None, [arguments.vararg])),
        (Parameter.KEYWORD_ONLY, arguments.kwonlyargs),
        (Parameter.VAR_KEYWORD, filter(None, [arguments.kwarg])),
    )
    return inspect.Signature(
        [
            Parameter(each.arg, way, default=values.get(each, Parameter.empty))
            for way, group in groups
            for each in group
        ]
    )
