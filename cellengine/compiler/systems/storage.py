"""What lists, sets and dicts share: a header in the arena, and items of one kind that passes work out.

A container's kind names only the *sites*, the places in the code that may have made it. The kind of its items
is kept for those sites in `Facts`, and is the same for all the sites that ever share a variable.
"""

import ast
from functools import reduce
from types import FunctionType
from typing import Any

from cellengine.compiler.codegen.builder import Builder
from cellengine.compiler.codegen.ir import I64, POINTER, MachineType, Operand, constant, word
from cellengine.compiler.systems import arena, kinds
from cellengine.compiler.systems.body import Body
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.kinds import NOTHING, Keyed, Kind, Value

DATA, LENGTH, CAPACITY, VERSION = range(4)
"""The first words of a header. VERSION counts the changes that Python refuses during a loop."""


class Stored(Keyed):
    """A container that compiled code made, by the address of its header. `form` is its Python type."""

    has_identity = True

    def __init__(self, form: Any, sites: frozenset[int]) -> None:
        self.form, self.sites = form, sites

    @property
    def layout(self) -> tuple[MachineType, ...]:
        return (POINTER,)

    @property
    def noun(self) -> str:
        return f"a {self.form.__name__}"

    @property
    def in_arena(self) -> bool:
        return True

    def united(self, other: Kind) -> Kind | None:
        if isinstance(other, Stored) and other.form == self.form:
            return type(self)(self.form, self.sites | other.sites)
        return None

    def widened(self, context: Context, value: Value, to: Kind) -> Value | None:
        return Value(to, value.parts) if isinstance(value.kind, Stored) and isinstance(to, Stored) else None

    def truth(self, context: Context, value: Value) -> Operand:
        length = self.length(context, value)
        assert length
        return context.body.nonzero(length)

    def compare(self, context: Context, op: type[ast.cmpop], left: Value, right: Value) -> Value | None:
        body = context.body
        if (
            op is ast.Is
            and self.form is not tuple
            and isinstance(left.kind, Stored)
            and isinstance(right.kind, Stored)
        ):
            return kinds.boolean(body.same(*(body.reinterpret(each.operand, I64) for each in (left, right))))
        return None

    def element(self, body: Body, adding: Kind = NOTHING) -> Kind:
        """The kind of its items, once it also holds `adding`. If code relies on another, pass again."""
        facts = body.facts
        linked = frozenset().union(*(facts.linked_sites.get(site, (site,)) for site in self.sites))
        before = {site: facts.elements.get(site, NOTHING) for site in sorted(linked)}
        element = reduce(kinds.unite, (*before.values(), adding))
        if adding != NOTHING:
            _require_storable(element, self.noun)
        for site, kind in before.items():
            facts.changed |= kind != element and site in body.laid_out
            facts.elements[site], facts.linked_sites[site] = element, linked
        body.laid_out |= linked
        return element


def _require_storable(kind: Kind, noun: str) -> None:
    blank = Value(kind, tuple(constant(type, 0) for type in kind.layout))
    if isinstance(kind, kinds.Conflict) or kind.depends or kind.arrays(blank):
        raise Unsupported(f"{noun} that holds {kind.noun} cannot be compiled")


def new_header(body: Body, words: int) -> Operand:
    header = arena.allocate(body, word(8 * words))
    for number in range(words):
        put(body, header, number, word(0))
    return header


def get(body: Builder, header: Operand, number: int, type: MachineType = I64) -> Operand:
    return body.load(type, body.offset(header, word(number), 8), region="header", natural=type == I64)


def put(body: Builder, header: Operand, number: int, value: Operand) -> None:
    body.store(body.offset(header, word(number), 8), value, region="header")


def count(body: Body, header: Operand, number: int, amount: int) -> None:
    put(body, header, number, body.add(get(body, header, number), word(amount), fits=True))


def read(body: Body, address: Operand, kind: Kind) -> Value:
    """Each part of an item has a word."""
    if kind == NOTHING:
        raise body.hand_back()
    places = ((type, body.offset(address, word(number), 8)) for number, type in enumerate(kind.layout))
    return Value(kind, tuple(body.load(*place, region="item") for place in places))


def write(body: Body, header: Operand, address: Operand, item: Value) -> None:
    for number, part in enumerate(item.parts):
        body.store(body.offset(address, word(number), 8), part, region="item")
    if item.kind.in_arena:
        arena.pin(body, header)


def in_subset(context: Context, function: Any, *arguments: Value) -> Value:
    """Inline one of the functions of `subset_library`."""
    assert isinstance(function, FunctionType)
    return context.call_helper(kinds.fixed(function), list(arguments), {}, context.body.position)
