"""Plain values as words that both compiled code and Python can read and write, each with its exact type."""

from collections.abc import Callable, Hashable
from enum import Enum
from functools import partial
from typing import Any

import numpy as np

from cellengine.compiler.codegen.ir import I1, I64, Operand, word
from cellengine.compiler.systems import kinds
from cellengine.compiler.systems.body import Body
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.kinds import (
    BOOL,
    FLOAT,
    INT,
    NONE,
    TEXT,
    UNBOUND,
    Choice,
    Group,
    Kind,
    Value,
)
from cellengine.compiler.systems.lazy_kinds import module
from cellengine.compiler.systems.outside_containers import is_plain_record
from cellengine.compiler.systems.packer import ABSENT, Absent, Packer

MAX_WORDS = 64
_PLAIN: dict[type, Kind] = {bool: BOOL, int: INT, float: FLOAT, type(None): NONE}
_TYPES = {kind: type for type, kind in _PLAIN.items()} | {TEXT: str, UNBOUND: Absent}


def each_type(body: Body, value: Value, then: Callable[[Value], Value | None]) -> Value:
    """Emit `then` for each of Python's types that a value may have."""
    kind, parts = value.kind, value.parts
    if isinstance(kind, kinds.Maybe):
        inner = Value(kind.inner, parts[1:])
        return body.fork(parts[0], partial(each_type, body, inner, then), lambda: then(Value(kind.absent)))
    if kind == kinds.MIXED:
        whole = kinds.integer(body.convert(parts[0], I64))
        return body.fork(parts[1], lambda: then(whole), lambda: then(kinds.real(parts[0])))
    if isinstance(kind, kinds.Either):
        return body.each_case(lambda case: each_type(body, case, then), value)
    return then(value) or Value(NONE)


def _outline(kind: Kind) -> Hashable:
    """What the values that share a tag have in common: their type, and for a tuple its length too."""
    if isinstance(kind, Group) and issubclass(kind.form, tuple):
        return kind.form, len(kind.items)
    if found := _TYPES.get(kind) or (kind.is_boxed and kind.python_type):  # type: ignore[attr-defined]
        return found
    if isinstance(kind, Choice):
        return str
    raise Unsupported(
        f"{kind.noun} is not a number, text, an enum's member or a tuple, so only Python keeps it"
    )


def kind_of(context: kinds.AnyContext, value: Any, key: Hashable) -> Kind:
    """Of what an attribute holds now. `key` stands for that attribute."""
    if value is ABSENT:
        return UNBOUND
    if type(value) is str and context.inputs.keeps_changing(key, value):
        return TEXT
    if type(value) in (*_PLAIN, str):
        return kinds.constant(value).kind
    if (type(value) is tuple or is_plain_record(type(value))) and len(value) < MAX_WORDS:
        return Group(type(value), tuple(kind_of(context, item, (key, at)) for at, item in enumerate(value)))
    if isinstance(value, Enum | np.generic):
        found: Value = module(context, "enums" if isinstance(value, Enum) else "numpy").constant(value)
        return found.kind
    raise Unsupported(f"a {type(value).__name__} is replaced, which only Python can do")


class Packing(Packer):
    """A tag, which is an index into `cases`, and then that case's words. A tuple has a packing an item."""

    def __init__(self) -> None:
        super().__init__({})
        self.cases: dict[Hashable, Any] = {}

    def admit(self, kind: Kind) -> bool:
        """Make room for a kind's values. Returns whether that changed anything."""
        if isinstance(kind, kinds.Maybe | kinds.Either) or kind == kinds.MIXED:
            options = (INT, FLOAT) if kind == kinds.MIXED else getattr(kind, "options", None)
            return any([self.admit(each) for each in options or (kind.inner, kind.absent)])  # type: ignore[union-attr]  # noqa: C419
        before = self.cases.get(outline := _outline(kind))
        if isinstance(kind, Group):
            items = self.cases[outline] = self.forms[outline] = before or [Packing() for _ in kind.items]
            return any([before is None, *map(Packing.admit, items, kind.items)])
        case = self.cases[outline] = kinds.unite(before or kind, kind)
        self.forms[outline] = getattr(case, "members", None) or getattr(case, "options", ())
        return bool(self.cases[outline] != before)

    def write(self, body: Body, value: Value, put: Callable[[int, Operand], None], at: int = 0) -> None:
        """Emit `put` for each word of a value that was admitted."""

        def write_case(one: Value) -> None:
            case, start = self.cases[outline := _outline(one.kind)], at + 1
            if len(self.cases) > 1:
                put(at, word(list(self.cases).index(outline)))
            if isinstance(case, list):
                for packing, item in zip(case, one.items(), strict=True):
                    packing.write(body, item, put, start)
                    start += packing.size
            elif case.layout:
                part = body.widen(one, case).operand
                put(
                    start,
                    body.convert(part, I64, signed=False) if part.type == I1 else body.reinterpret(part, I64),
                )

        each_type(body, value, write_case)

    def read(self, body: Body, get: Callable[[int], Operand], at: int = 0) -> Value:
        def read_case(outline: Any, case: Any) -> Value:
            start = at + 1
            if case == UNBOUND:
                raise body.hand_back("an attribute does not exist")
            if not isinstance(case, list):
                parts = (
                    body.nonzero(get(start)) if type == I1 else body.reinterpret(get(start), type)
                    for type in case.layout
                )
                return Value(case, tuple(parts))
            items = []
            for packing in case:
                items.append(packing.read(body, get, start))
                start += packing.size
            return kinds.group(outline[0], items)

        tag = get(at) if len(self.cases) > 1 else word(0)
        return body.dispatch(tag, [partial(read_case, *each) for each in self.cases.items()])
