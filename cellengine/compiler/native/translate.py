"""Translates native functions, and all that they call, into one module of the intermediate form."""

import ast
import inspect
import sys
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from types import BuiltinFunctionType, FunctionType
from typing import Any

from cellengine.compiler.codegen import ir
from cellengine.compiler.codegen.ir import word
from cellengine.compiler.native import array_library, frame, heap, math_library
from cellengine.compiler.native.code import Callee, DeadPath, FunctionCode, ModuleFacts
from cellengine.compiler.native.conversions import RESULT, convert, truth
from cellengine.compiler.native.definition import Checks, NativeDefinition, is_compilers_own, node_of
from cellengine.compiler.native.expressions import NativeExpressions
from cellengine.compiler.native.hints import conform, exact_type, hints_of, is_record, refuse_special_methods
from cellengine.compiler.native.operators import settled
from cellengine.compiler.native.outside import lift
from cellengine.compiler.native.reads import OutsideReads
from cellengine.compiler.native.registry import Intrinsic, standard
from cellengine.compiler.native.statements import NativeStatements
from cellengine.compiler.native.types import (
    NONE,
    NativeType,
    NotCompilable,
    NumberType,
    StaticType,
    Typed,
    boolean,
    number_type,
    split_parts,
    tuple_of,
)
from cellengine.core.errors import error

_LIBRARY = {
    id(function): emit for function, emit in (math_library.FUNCTIONS | array_library.FUNCTIONS).items()
}
_ONLY_IN_FOR = (range, enumerate, zip, reversed)


@dataclass(eq=False)
class TranslatedFunction:
    """One function for one list of parameter types. `result` is None if it never returns.

    If `code.frame` is set, it follows the convention that `frame` describes.
    """

    code: FunctionCode
    result: NativeType | None = None
    finished: bool = False
    recursive: bool = False


def _python(callee: Callee) -> FunctionType:
    return callee.function if isinstance(callee, NativeDefinition) else callee


class NativeTranslator:
    """Adds functions to a module. Whatever it reads from Python is noted in `facts.reads`."""

    def __init__(self, module: ir.Module, reads: OutsideReads) -> None:
        self.module, self.facts = module, ModuleFacts(reads)
        self._known: dict[Hashable, TranslatedFunction] = {}

    def function(
        self, callee: Callee, types: Sequence[NativeType], caller: FunctionCode | None = None
    ) -> TranslatedFunction:
        """A plain Python function takes its caller's checks. Raises CellEngineError, which names the line."""
        python = _python(callee)
        if isinstance(callee, NativeDefinition):
            checks, inline = callee.checks.resolved(), callee.inline
        else:
            checks, inline = caller.checks if caller else Checks.PYTHON, None
        borrowed = caller.place if caller and is_compilers_own(python) else None
        key = callee, tuple(types), checks
        if found := self._known.get(key) or self._known.get((key, borrowed)):
            return found
        parameters = [ir.Parameter(part) for type in types for part in type.layout]
        function = self.module.add(ir.Function(python.__name__, list(parameters), inline=inline))
        code = FunctionCode(function, self.facts, checks, borrowed or (callee, 0))
        code.invoke = partial(self.invoke, code)
        self._known[key] = translated = TranslatedFunction(code)
        try:
            self._translate(translated, callee, list(split_parts(types, tuple(parameters))))
        except (NotCompilable, RecursionError) as refusal:
            if not isinstance(refusal, NotCompilable):
                refusal = NotCompilable("the code is nested too deeply to be compiled")
            place = _python(code.place[0]).__code__
            line = place.co_firstlineno + code.place[1]
            raise error(
                refusal.cause, refusal.fix, file=place.co_filename, line=line, field=place.co_name
            ) from None
        if borrowed and code.frame:  # Its errors name this caller's line.
            self._known[key, borrowed] = self._known.pop(key)
        return translated

    def _translate(self, translated: TranslatedFunction, callee: Callee, arguments: list[Typed]) -> None:
        code, node, python = translated.code, node_of(callee), _python(callee)
        body: list[ast.stmt] = (
            node.body
            if isinstance(node, ast.FunctionDef)
            else [ast.copy_location(ast.Return(node.body), node)]
        )
        hint = hints_of(python).get("return", Any)
        translated.result = exact_type(hint)
        if hint is Any and not any(isinstance(each, ast.Return) and each.value for each in _within(body)):
            translated.result = NONE

        def finish(value: Typed) -> Typed:
            if hint is bool and isinstance(value.type, NumberType):
                return boolean(truth(code, value))
            if value.type == NONE and translated.result is not None and not _allows_none(hint):
                raise code.fail(TypeError, f"{python.__name__}() ends without returning {translated.result}")
            return _through(code, value, hint, RESULT)

        variables = dict(zip(python.__code__.co_varnames, arguments, strict=False))
        result = NativeStatements(NativeExpressions(code, callee, variables), body, finish).run()
        if result and translated.recursive and translated.result:
            result = convert(code, result, translated.result)
        if result and code.allocations:
            heap.collect(code, code.entry, [result])
        if not translated.recursive:
            translated.result = result.type if result else None
        failed = [ir.FALSE] if code.frame else []
        code.function.results = (*(ir.I1 for _ in failed), *(translated.result or NONE).layout)
        if result:
            code.leave(*failed, *result.parts)
        code.finish_failures()
        translated.finished = True

    def invoke(self, code: FunctionCode, function: Any, /, *arguments: Typed, **keywords: Typed) -> Typed:
        """Add to `code` a call of anything that native code may call."""
        reads, function = self.facts.reads, standard(function)
        if isinstance(function, BuiltinFunctionType) and function.__module__ == "math":
            reads.include(function)
        function = reads.read("registered", function) or function
        name = getattr(function, "__name__", None) or str(StaticType(function))
        emit: Callable[..., Typed | None] | None
        if isinstance(function, array_library.BuiltInMethod):
            name, emit = function
        elif isinstance(function, Intrinsic):
            name, emit = function.emit.__name__, function.emit
        elif (emit := _LIBRARY.get(id(function))) is None and (number := number_type(function)):
            emit = partial(math_library.convert_number, number)
        if emit:
            try:
                return emit(code, *arguments, **keywords) or Typed(NONE)
            except TypeError:
                _bind(name, emit, [code, *arguments], keywords)
                raise
        if is_record(function):
            refuse_special_methods(function, "__init__", "__new__")
            given = _bind(name, function, arguments, keywords)
            defaults = (
                reads.read("attribute", function, "_field_defaults")
                if len(given) < len(function._fields)
                else {}
            )
            items = [
                given.get(each) or settled(lift(code, reads.read("item", defaults, each)))
                for each in function._fields
            ]
            return _through(code, tuple_of(items, function), function, name)
        if isinstance(function, NativeDefinition) or (
            isinstance(function, FunctionType) and not _is_library(function)
        ):
            return self._call(code, function, arguments, keywords)
        if any(function is each for each in _ONLY_IN_FOR):
            raise NotCompilable(
                f"{name}() is used in a way that cannot be compiled", "Use it in a for statement."
            )
        raise NotCompilable(
            f"{name}() cannot be called from native code", "Call it in Python, and pass its result in."
        )

    def _call(
        self, code: FunctionCode, callee: Callee, arguments: Sequence[Typed], keywords: dict[str, Typed]
    ) -> Typed:
        python = _python(callee)
        node_of(callee)
        names = python.__code__.co_varnames[: python.__code__.co_argcount + python.__code__.co_kwonlyargcount]
        given, hints, values = _bind(python.__name__, python, arguments, keywords), hints_of(python), []
        for name in names:
            value = given.get(name) or settled(lift(code, self.facts.reads.read("default", callee, name)))
            values.append(_through(code, value, hints.get(name, Any), f"{name} of {python.__name__}()"))
        return self.call(code, self.function(callee, [value.type for value in values], code), values)

    def call(self, code: FunctionCode, callee: TranslatedFunction, arguments: Sequence[Typed]) -> Typed:
        """Call with arguments of exactly its parameters' types, and pass on its failure."""
        parts = [part for argument in arguments for part in argument.parts]
        if not callee.finished:
            results = self._recurse(code, callee, parts)
        elif callee.code.frame:
            results = code.call(callee.code.function, *parts, code.need_frame())
        else:
            results = code.call(callee.code.function, *parts)
        if callee.code.frame:
            failed, code.block = code.branch(results[0], likely=False)
            code.passed_on.append(failed)
            results = results[1:]
        if callee.result is None:
            code.unreachable()
            raise DeadPath
        result = Typed(callee.result, results)
        code.allocations += bool(callee.code.allocations and any(heap.owners(result)))
        return result

    def _recurse(
        self, code: FunctionCode, callee: TranslatedFunction, parts: list[ir.Operand]
    ) -> tuple[ir.Operand, ...]:
        function = callee.code.function
        if callee.result is None:
            fix = "Annotate its result as None, a number or a tuple of numbers."
            raise NotCompilable(
                f"{function.name}() calls itself, so the type of its result must be known", fix
            )
        callee.recursive, function.inline = True, None
        callee.code.need_frame()
        counter = code.frame_word(frame.DEPTH)
        depth = code.load(ir.I64, counter)
        message = f"calls are nested more than {frame.MAX_DEPTH} deep"
        code.require(code.compare("<", depth, word(frame.MAX_DEPTH)), RecursionError, message)
        code.count_turns(word(1))
        code.store(counter, code.add(depth, word(1)))
        results = code.call(function, *parts, code.need_frame(), results=(ir.I1, *callee.result.layout))
        code.store(counter, depth)
        return results

    def entry(self, definition: NativeDefinition, types: Sequence[NativeType]) -> NativeType:
        """Export `run`, which takes a frame with the arguments in it, and returns 1 if it failed, or else 0.

        Returns the type of the result, which replaces the arguments.
        """
        self.facts.thorough = definition.thorough
        callee = self.function(definition, types)
        if not callee.recursive:
            callee.code.function.inline = True
        run = self.module.add(ir.Function("run", [], (ir.I64,), exported=True))
        code = FunctionCode(run, self.facts, Checks.NONE, (definition, 0))
        code.need_frame()
        layout = [part for type in types for part in type.layout]
        parts = tuple(_load_word(code, index, part) for index, part in enumerate(layout))
        try:
            result = self.call(code, callee, list(split_parts(types, parts)))
        except DeadPath:
            result = Typed(NONE)
        else:
            for index, part in enumerate(result.parts):
                code.store(code.frame_word(frame.ARGUMENTS + index), part)
            code.leave(word(0))
        for block in code.passed_on:
            code.block = block
            code.leave(word(1))
        return result.type


def _within(body: list[ast.stmt]) -> Iterator[ast.AST]:
    return (node for statement in body for node in ast.walk(statement))


def _load_word(code: FunctionCode, index: int, type: ir.MachineType) -> ir.Operand:
    address = code.frame_word(frame.ARGUMENTS + index)
    if type == ir.POINTER:
        return code.load(type, address)
    return code.convert(code.load(ir.F64 if type.kind == "float" else ir.I64, address), type)


def _is_library(function: FunctionType) -> bool:
    """Whether it is one of Python's or numpy's, whose insides would only confuse an error message."""
    package = str(function.__module__).partition(".")[0]
    return package == "numpy" or (package in sys.stdlib_module_names and package != "__main__")


def _allows_none(hint: Any) -> bool:
    try:
        conform(NONE, hint)
    except NotCompilable:
        return False
    return True


def _through(code: FunctionCode, value: Typed, hint: Any, label: str) -> Typed:
    """The value as an annotation has it."""
    try:
        type = conform(value.type, hint)
    except NotCompilable as misfit:
        raise NotCompilable(f"{label}: {misfit.cause}", misfit.fix) from None
    return convert(code, value, type)


def _bind(name: str, function: Any, arguments: Sequence[Any], keywords: dict[str, Typed]) -> dict[str, Any]:
    try:
        return inspect.signature(function, follow_wrapped=False).bind(*arguments, **keywords).arguments
    except TypeError as misfit:
        raise NotCompilable(f"{name}() cannot be called like this in native code: {misfit}") from None
