"""Text in compiled code. Each operation is a Python function, whose results `tabulation` looks up."""

import ast
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from cellengine.compiler.codegen.ir import MachineType, Operand, word
from cellengine.compiler.systems import kinds, lists, loops
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.kinds import BOOL, INT, TEXT, AnyContext, Group, Keyed, Kind, Value
from cellengine.compiler.systems.lazy_kinds import module
from cellengine.compiler.systems.result_cache import concatenated, method_result, sliced
from cellengine.compiler.systems.text_pieces import piece, piece_count

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Mod: operator.mod,
    ast.Mult: operator.mul,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
_COUNTING = ("count", "find", "index", "rfind", "rindex")


class _Replacement(Keyed):
    """A `{value!conversion:spec}` that waits for the rest of its f-string."""

    noun = "text"

    def __init__(self, contents: Kind) -> None:
        self.contents = contents

    @property
    def layout(self) -> tuple[MachineType, ...]:
        return self.contents.layout


def result_of(context: AnyContext, function: Callable[..., Any], kind: Kind | None, *values: Value) -> Value:
    """`function(*values)`, which must depend on nothing else. `kind` is its result's, if that is known."""
    result: Value = module(context, "tabulation").result_of(context, function, kind, values)
    return result


def formatted(context: AnyContext, value: Value, conversion: str, spec: Value | None) -> Value:
    """One `{value!conversion:spec}` of an f-string. `conversion` is "", "s", "r" or "a"."""
    piece = kinds.group(tuple, [value, kinds.constant(conversion), spec or kinds.constant("")])
    return Value(_Replacement(piece.kind), piece.parts)


def joined(context: AnyContext, pieces: list[Value]) -> Value:
    """An f-string, from its pieces of text."""
    pieces = [Value(getattr(each.kind, "contents", each.kind), each.parts) for each in pieces]
    return result_of(context, concatenated, TEXT, *pieces)


def binary(context: AnyContext, op: type[ast.operator], left: Value, right: Value) -> Value:
    """An operator of which at least one side is text."""
    if op not in _OPERATORS:
        raise context.body.hand_back()
    return result_of(context, _OPERATORS[op], TEXT, left, right)


def compare(context: AnyContext, op: type[ast.cmpop], left: Value, right: Value) -> Value:
    return result_of(context, _OPERATORS[op], BOOL, left, right)


def item(context: AnyContext, text: Value, index: Value) -> Value:
    if isinstance(index.kind, Group) and index.kind.form is slice:
        return result_of(context, sliced, TEXT, text, kinds.group(tuple, list(index.items())))
    return result_of(context, operator.getitem, TEXT, text, index)


def contains(context: AnyContext, text: Value, part: Value) -> Operand:
    return result_of(context, operator.contains, BOOL, text, part).operand


def length(context: AnyContext, text: Value) -> Operand:
    return result_of(context, len, INT, text).operand


def method(
    context: AnyContext, text: Value, name: str, arguments: list[Value], keywords: dict[str, Value]
) -> Value:
    """`text.name(...)`."""
    if name in ("encode", "maketrans"):
        raise Unsupported(f"{name}() of text cannot be compiled")
    if name == "join":
        arguments = [module(context, "tabulation").as_tuple(context, each) for each in arguments]
    is_test = name.startswith("is") or name.endswith("swith")
    kind = BOOL if is_test else INT if name in _COUNTING else TEXT
    given = arguments, list(map(kinds.constant, keywords)), list(keywords.values())
    call = kinds.constant(name), text, *(kinds.group(tuple, each) for each in given)

    def piece_at(index: Operand) -> Value:
        return result_of(context, piece, TEXT, kinds.integer(index), *call)

    if name.endswith("partition"):
        return kinds.group(tuple, [piece_at(word(index)) for index in range(3)])
    if "split" not in name:
        return result_of(context, method_result, kind, *call)
    count, found = result_of(context, piece_count, INT, *call).operand, lists.new(context)
    loops.over(
        context.body, kinds.Walk(count, piece_at), kinds.Visitor(partial(lists.append, context, found))
    )
    return found
