"""Translates a system's `update`, with every function that it calls inlined."""

import ast
import inspect
from dataclasses import dataclass
from typing import Any

from cellengine.compiler.subject import Subject
from cellengine.compiler.systems.body import RESULT, Body, Facts
from cellengine.compiler.systems.driver import module_text
from cellengine.compiler.systems.engine_calls import RECORD_HEAD, EngineCalls, Site
from cellengine.compiler.systems.expressions import Context, Expressions
from cellengine.compiler.systems.fields import Fields
from cellengine.compiler.systems.inputs import SELF, Inputs, LoopInput, attribute_of
from cellengine.compiler.systems.ir import Unreachable, Unsupported
from cellengine.compiler.systems.kinds import Method, Outside, Value
from cellengine.compiler.systems.layout import BlockLayout, Header
from cellengine.compiler.systems.statements import Statements
from cellengine.core.parsing.python_source import function_node

MAX_CALLS = 2000
"""How many calls may be inlined, which grows exponentially where helpers call helpers several times."""


@dataclass(frozen=True, eq=False)
class Translation:
    text: str
    layout: BlockLayout
    inputs: tuple[LoopInput, ...]
    sites: tuple[Site, ...]
    record_width: int
    uses_random: bool
    uses_undo: bool
    has_loops: bool


def translate(subject: Subject, system: object) -> Translation:
    """Raises Unsupported. The result suits any system object that its inputs accept."""
    layout, facts, inputs = BlockLayout(), Facts(), Inputs(system)
    while True:
        facts.changed = False
        attempt = _Translator(subject, layout, facts, inputs)
        try:
            finishes = attempt.run()
        except RecursionError:
            raise Unsupported("the code is nested too deeply to be compiled") from None
        if not facts.changed:
            break
    if not finishes:
        raise Unsupported("for every entity it raises, or needs a value that only Python has")
    engine, fields = attempt.context.engine, attempt.context.fields
    width = RECORD_HEAD + max((len(site.fields) for site in engine.sites), default=0)
    body = fields.body
    counters = engine.counters | ({Header.TURNS_LEFT: body.turns_left} if body.turns_left else {})
    text = module_text(fields, counters, width)
    uses = engine.uses_random, bool(fields.undo_count), body.has_loops
    return Translation(text, layout, tuple(inputs.found.values()), tuple(engine.sites), width, *uses)


class _Translator:
    def __init__(self, subject: Subject, layout: BlockLayout, facts: Facts, inputs: Inputs) -> None:
        body = Body(layout, facts)
        fields = Fields(body, subject)
        self.context = Context(body, fields, EngineCalls(fields), inputs, self.inline)
        self._active: list[object] = []
        self._calls = 0

    def run(self) -> bool:
        """Whether any path reaches the end of `update`."""
        context, fields = self.context, self.context.fields
        update = context.inputs.lift(context.body, attribute_of(SELF, "update")).kind
        if (
            not isinstance(update, Method)
            or not isinstance(update.function, Outside)
            or update.receiver != SELF
        ):
            raise Unsupported("update is not a method")
        cells = fields.subject.cells
        rows = [
            fields.row(name) if cells[name].kind == "cell" else fields.resource(name)
            for name in fields.subject.arguments
        ]
        try:
            self.inline(update.function, [Value(SELF), *rows], {}, ())
        except Unreachable:
            return False
        return True

    def inline(
        self, source: Outside, arguments: list[Value], keywords: dict[str, Value], calls: tuple[ast.AST, ...]
    ) -> Value:
        body, function = self.context.body, self.context.inputs.peek(source)
        node = function_node(function) if inspect.isfunction(function) else None
        self._calls += 1
        if node is None:
            raise Unsupported(
                f"the source of {source.label} is missing, or has changed since it was imported"
            )
        if function.__code__ in self._active:
            raise Unsupported(f"{source.label} calls itself, where a loop would compile")
        if self._calls > MAX_CALLS:
            raise Unsupported(f"it makes more than {MAX_CALLS} calls of helper functions")
        if function.__code__.co_flags & (inspect.CO_GENERATOR | inspect.CO_VARARGS | inspect.CO_VARKEYWORDS):
            raise Unsupported(f"{source.label} has yield, *args or **kwargs")
        variables = self._bind(source, node.args, arguments, keywords)
        statements = Statements(Expressions(self.context, source, calls))
        code: list[ast.stmt] = (
            node.body
            if isinstance(node, ast.FunctionDef)
            else [ast.copy_location(ast.Return(node.body), node)]
        )
        outer, body.variables = body.variables, variables
        self._active.append(function.__code__)
        ends = body.follow(body.leave(), lambda: statements.suite(code)) + statements.returns
        self._active.pop()
        for path in ends:
            path.variables = {RESULT: path.variables[RESULT]}
        result = body.meet(ends)
        body.variables = outer
        return result

    def _bind(
        self, source: Outside, parameters: ast.arguments, arguments: list[Value], keywords: dict[str, Value]
    ) -> dict[str, Value]:
        """The callee's first variables. Defaults come from the function object, where they were evaluated."""
        positional = [parameter.arg for parameter in parameters.posonlyargs + parameters.args]
        named = [parameter.arg for parameter in parameters.args + parameters.kwonlyargs]
        variables = dict(zip(positional, arguments, strict=False))
        if len(arguments) > len(positional) or any(
            name in variables or name not in named for name in keywords
        ):
            raise Unsupported(f"{source.label}() does not take these arguments")
        variables |= keywords
        for name in dict.fromkeys(positional + named):
            if name not in variables:
                index = positional.index(name) - len(positional) if name in positional else None

                def default(function: Any, name: str = name, index: int | None = index) -> Any:
                    return (
                        (function.__kwdefaults__ or {})[name]
                        if index is None
                        else (function.__defaults__ or ())[index]
                    )

                label = f"a value for {name} in {source.label}()"
                variables[name] = self.context.inputs.lift(
                    self.context.body, source.part(("default", name), label, default)
                )
        return variables
