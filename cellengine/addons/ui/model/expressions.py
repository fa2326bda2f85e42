"""Bindings: a small part of Python's expressions, which can read fields and call nothing of a game's."""

import ast
import math
import operator
import re
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from typing import Any

from cellengine.addons.ui.model.reading import (
    UNSEEN,
    BindingScope,
    BoundField,
    EntityId,
    PlayerSideError,
    WorldReader,
    as_entity,
    plain_text,
)
from cellengine.core.errors import error, show, suggest
from cellengine.core.schema.message import packed
from cellengine.core.store.row import Row

Read = Callable[[BindingScope], Any]
MOST_ITEMS = 1_000_000
_LONGEST, _DEEPEST = 1000, 40
_CONSTANTS = {"true": True, "false": False, "null": None}
_MISTAKES = (TypeError, ValueError, ArithmeticError, LookupError)
_ARITHMETIC: Mapping[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
}
_COMPARISONS: Mapping[type, Callable[[Any, Any], Any]] = {
    **dict.fromkeys((ast.Eq, ast.Is), operator.eq),
    **dict.fromkeys((ast.NotEq, ast.IsNot), operator.ne),
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
}
FORMAT = re.compile(r"(.?[<>^=])?[-+ ]?#?\d{0,3}[,_]?(\.\d{1,2})?[bdeEfFgGosxX%]?")


def formatted(value: Any, form: str) -> str:
    """As plain text if the format does not suit the value."""
    if not form or value is None:
        return plain_text(value)
    try:
        return format(round(value) if form[-1] in "bdoxX" and isinstance(value, float) else value, form)
    except _MISTAKES:
        return plain_text(value)


def _clock(seconds: float) -> str:
    minutes, second = divmod(max(int(seconds), 0), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{second:02}" if minutes >= 60 else f"{minutes}:{second:02}"


FUNCTIONS: Mapping[str, Callable[..., Any]] = {
    **{each.__name__: each for each in (len, min, max, abs, int, sum, sorted, math.floor, math.ceil)},
    "round": lambda value, digits=None: round(value, digits and min(max(digits, -20), 20)),
    "range": lambda *ends: list(range(*map(int, ends))[:MOST_ITEMS]),
    "reversed": lambda items: list(reversed(items)),
    "str": plain_text,
    "format": lambda value, form: formatted(value, form) if FORMAT.fullmatch(form) else None,
    "clock": _clock,
}


def _query(reader: WorldReader, *cells: str) -> list[EntityId] | None:
    return reader.query(*cells) if cells and reader.world.store.tables.keys() >= {*cells} else None


def _find(reader: WorldReader, name: object) -> EntityId | None:
    return as_entity(reader.world.find(name)) if isinstance(name, str) else None


def _children(reader: WorldReader, entity: object) -> list[EntityId]:
    if type(entity) is not EntityId or not reader.world.alive(int(entity)):
        return []
    return list(map(EntityId, reader.world.children(int(entity)).tolist()))


WORLD_FUNCTIONS: Mapping[str, Callable[..., Any]] = {"query": _query, "find": _find, "children": _children}


class Expression:
    """`read(scope)` gives its value, which is None where something is missing or makes no sense."""

    __slots__ = ("place", "read", "text", "tree")

    def __init__(self, text: str, tree: ast.expr) -> None:
        self.text, self.tree, self.read = text, tree, _compiled(tree, 0)
        self.place: Callable[[BindingScope], BoundField | None] = _place(tree)
        """Where its value is kept, or None if it cannot be written."""


@lru_cache(4096)
def expression(text: str) -> Expression:
    """Raises CellEngineError if the text is not a binding."""
    inner = text.strip()
    if inner.startswith("{") and inner.endswith("}"):
        inner = inner[1:-1].strip()
    return Expression(text, _parsed(inner, "eval").body)


@lru_cache(1024)
def actions(text: str) -> tuple[tuple[str, tuple[Expression, ...]], ...]:
    """The name and arguments of each action in a widget's `do`. Raises CellEngineError."""
    found = []
    for statement in _parsed(text.strip(), "exec").body:
        call = statement.value if isinstance(statement, ast.Expr) else None
        function, given = (call.func, call.args) if isinstance(call, ast.Call) else (call, [])
        if not isinstance(function, ast.Name) or (isinstance(call, ast.Call) and call.keywords):
            fix = 'Write a name or a call, as in "close" or "focus(\'name\')". To write a field, use "set".'
            raise error(f"{show(ast.unparse(statement))} is not an action", fix)
        found.append((function.id, tuple(Expression(ast.unparse(each), each) for each in given)))
    return tuple(found)


def _parsed(text: str, mode: str) -> Any:
    if len(text) > _LONGEST:
        raise error(f"the binding has more than {_LONGEST:,} characters", "Work it out in a system.")
    try:
        return ast.parse(text, mode=mode)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        fix = "Write it as in Python, such as hero.health.hp > 0 and state == 'playing'."
        raise error(f"{show(text)} is not a binding", fix) from None


def _compiled(node: ast.expr, depth: int) -> Read:
    if depth > _DEEPEST:
        raise error("the binding is nested too deeply", "Work it out in a system.")

    def part(inner: ast.expr | None) -> Read:
        return _constant(None) if inner is None else _compiled(inner, depth + 1)

    match node:
        case ast.Constant(value=None | str() | int() | float() as value):
            return _constant(value)
        case ast.Name(id=name):
            return _constant(_CONSTANTS[name]) if name in _CONSTANTS else _named(name)
        case ast.Attribute(value=ast.Name(id=root) as value, attr=name) if not name.startswith("_"):
            return _cell_or_field(part(value), root, name)
        case ast.Attribute(value=value, attr=name) if not name.startswith("_"):
            return _attribute(part(value), name)
        case ast.Subscript(value=value, slice=ast.Slice(lower=lower, upper=upper, step=None)):
            return _applied(lambda items, start, end: items[start:end], part(value), part(lower), part(upper))
        case ast.Subscript(value=value, slice=key):
            return _applied(operator.getitem, part(value), part(key))
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return _applied(lambda *values: list(values), *map(part, items))
        case ast.UnaryOp(op=ast.Not() | ast.USub() as sign, operand=value):
            return _applied(operator.not_ if isinstance(sign, ast.Not) else operator.neg, part(value))
        case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _ARITHMETIC:
            return _applied(_arithmetic(type(sign)), part(left), part(right))
        case ast.BoolOp(op=sign, values=values):
            return _logical(isinstance(sign, ast.Or), list(map(part, values)))
        case ast.Compare(left=left, ops=signs, comparators=others):
            sides = list(map(part, (left, *others)))
            pairs = [_applied(_COMPARISONS[type(sign)], *sides[at : at + 2]) for at, sign in enumerate(signs)]
            return pairs[0] if len(pairs) == 1 else _logical(False, pairs)
        case ast.IfExp(test=test, body=body, orelse=other):
            when, then, otherwise = part(test), part(body), part(other)
            return lambda scope: then(scope) if when(scope) else otherwise(scope)
        case ast.Call(func=ast.Name(id="tr"), args=[key], keywords=named) if all(each.arg for each in named):
            translated = partial(_message, [str(each.arg) for each in named])
            return _applied(translated, part(key), *(part(each.value) for each in named))
        case ast.Call(func=ast.Name(id=name), args=given, keywords=[]):
            if name in WORLD_FUNCTIONS:
                return _applied(WORLD_FUNCTIONS[name], lambda scope: scope.reader, *map(part, given))
            if name in FUNCTIONS:
                return _applied(FUNCTIONS[name], *map(part, given))
            known = (*FUNCTIONS, *WORLD_FUNCTIONS)
            raise error(f"a binding has no function {show(name)}", suggest(name, known, "functions"))
    raise error(
        f"a binding cannot have {show(ast.unparse(node))}", "Work it out in a system, and bind to that."
    )


def _message(names: list[str], key: Any, *values: Any) -> str:
    return packed(
        plain_text(key),
        names,
        (each if isinstance(each, int | float) else plain_text(each) for each in values),
    )


def _constant(value: Any) -> Read:
    return lambda scope: value


def _named(name: str) -> Read:
    def read(scope: BindingScope) -> Any:
        at: BindingScope | None = scope
        while at is not None and name not in at.names:
            at = at.parent
        value = scope.reader[name] if at is None else at.names[name]
        if value is UNSEEN:
            raise PlayerSideError
        return value

    return read


def _attribute(inner: Read, name: str) -> Read:
    def read(scope: BindingScope) -> Any:
        value = inner(scope)
        return scope.reader.getters[type(value), name](value)

    return read


def _cell_or_field(inner: Read, root: str, name: str) -> Read:
    """`hero.hp` is short for `hero.hero.hp`, where the entity is named for its cell or was found by it."""

    def read(scope: BindingScope) -> Any:
        value, getters = inner(scope), scope.reader.getters
        found = getters[type(value), name](value)
        if found is None and type(value) is EntityId:
            row = getters[EntityId, root](value)
            return getters[type(row), name](row)
        return found

    return read


def _applied(function: Callable[..., Any], *parts: Read) -> Read:
    def read(scope: BindingScope) -> Any:
        values = [part(scope) for part in parts]
        try:
            return function(*values)
        except _MISTAKES:
            return None

    return read


def _arithmetic(sign: type) -> Callable[[Any, Any], Any]:
    """Only + takes text and lists, since * and % could make a huge one."""
    work = _ARITHMETIC[sign]
    if sign is ast.Add:
        return work
    return lambda a, b: work(a, b) if isinstance(a, int | float) and isinstance(b, int | float) else None


def _logical(decisive: bool, parts: list[Read]) -> Read:
    """`or` or `and`. The simulation gets its answer if the parts that it can read are enough for one."""

    def read(scope: BindingScope) -> Any:
        unseen, value = False, None
        for part in parts:
            try:
                value = part(scope)
            except PlayerSideError:
                unseen = True
                continue
            if bool(value) is decisive:
                # What an `or` gives depends on its earlier parts.
                if unseen and decisive:
                    break
                return value
        if unseen:
            raise PlayerSideError
        return value

    return read


def _place(node: ast.expr) -> Callable[[BindingScope], BoundField | None]:
    if isinstance(node, ast.Name):
        return lambda scope: _named_place(scope, node.id)
    if not isinstance(node, ast.Attribute | ast.Subscript) or isinstance(
        getattr(node, "slice", 0), ast.Slice
    ):
        return lambda scope: None
    key = _constant(node.attr) if isinstance(node, ast.Attribute) else _compiled(node.slice, 0)
    holder, outer = _compiled(node.value, 0), _place(node.value)

    def place(scope: BindingScope) -> BoundField | None:
        found, name = holder(scope), key(scope)
        if type(found) is EntityId and isinstance(node.value, ast.Name):
            found = scope.reader.getters[EntityId, node.value.id](found)
        if isinstance(found, Row):
            return BoundField(found, str(name))
        if (around := outer(scope)) is not None and isinstance(found, list | dict):
            return around.inside(name)
        return BoundField(found, name) if isinstance(found, Mapping) else None

    return place


def _named_place(scope: BindingScope | None, name: str) -> BoundField | None:
    while scope is not None and name not in scope.names:
        scope = scope.parent
    return scope.places[name]() if scope is not None and name in scope.places else None
