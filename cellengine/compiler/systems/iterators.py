"""Ranges, and what can be gone over only once: generators, `enumerate`, `zip` and `reversed`."""

import ast
import math
from functools import reduce

from cellengine.compiler.codegen.ir import I64, MachineType, Operand, word
from cellengine.compiler.native.arrays import steps_between
from cellengine.compiler.systems import arithmetic, containers, kinds, loops
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.fields import position
from cellengine.compiler.systems.kinds import Keyed, Kind, Value, Visitor, Walk, integer
from cellengine.compiler.systems.names import Namespace

FEW = 16
"""At most this many items are kept in registers, where their number is known."""
_MAX_COPIES = 64
"""Where comprehensions within each other would make more copies of their code, the outer ones are loops."""
_RANGE_LIMIT = 2**61


class Range(Keyed):
    """Its start, its length and its step."""

    noun = "a range"

    @property
    def layout(self) -> tuple[MachineType, ...]:
        return I64, I64, I64

    def walk(self, context: Context, value: Value) -> Walk:
        body, (start, length, step) = context.body, value.parts

        def item(index: Operand) -> Value:
            number = body.add(start, body.multiply(index, step, fits=True), fits=True)
            body.sizes.setdefault(number, _RANGE_LIMIT)
            return integer(number)

        return Walk(length, item, True, may_be_endless=True)

    def item(self, context: Context, value: Value, index: Value) -> Value:
        return self.walk(context, value).item(position(context.body, index, value.parts[1]))

    def truth(self, context: Context, value: Value) -> Operand:
        return context.body.nonzero(value.parts[1])

    def contains(self, context: Context, value: Value, item: Value) -> Operand | None:
        body, (start, length, step) = context.body, value.parts
        if item.kind != kinds.INT or step.constant != 1:
            return None
        return body.compare("<", body.subtract(item.operand, start), length, signed=False)


def range_of(
    context: Context, first: Value, stop: Value | None = None, step: Value | None = None, /
) -> Value:
    body = context.body
    given = (first, stop, step or integer(1)) if stop else (integer(0), first, integer(1))
    start, end, stride = bounds = list(map(body.whole, given))
    body.require(body.both(*(body.between(-_RANGE_LIMIT, bound, _RANGE_LIMIT) for bound in bounds)))
    body.require(body.nonzero(stride))
    if None not in (known := [bound.constant for bound in bounds]):
        length = word(len(range(*known)))
    else:
        length = steps_between(body, start, end, stride)
    return Value(Range(), (start, length, stride))


class Iterator(Keyed):
    """The variable `unused` exists until it is gone over. A second time, its entity is handed back."""

    noun = "an iterator"

    def __init__(self, context: Context, arguments: Value, count: int | None) -> None:
        self.arguments, self.count = arguments.kind, count
        """How many items it has, if that is known and few, so that it can be gone over without a loop."""
        self.unused = f"unused {context.body.site_number()}"

    @property
    def held(self) -> tuple[Kind, ...]:
        return (self.arguments,)

    @property
    def depends(self) -> frozenset[str]:
        return self.arguments.depends | {self.unused}

    def begun(self, context: Context, arguments: Value) -> Value:
        context.body.variables[self.unused] = Value(kinds.WORLD)  # Any kind that has no parts will do.
        return Value(self, arguments.parts)

    def use(self, context: Context, value: Value) -> list[Value]:
        """Its arguments."""
        body = context.body
        body.present(body.variables.pop(self.unused, Value(kinds.UNBOUND)), "an iterator is used twice")
        return list(Value(self.arguments, value.parts).items())

    def length(self, context: Context, value: Value) -> Operand:
        raise context.body.hand_back()


class Generator(Iterator):
    """A generator's code is inlined where it is gone over, with the loop's body in place of each `yield`."""

    noun = "a generator"

    def __init__(self, context: Context, arguments: Value, names: Namespace, count: int | None) -> None:
        super().__init__(context, arguments, count)
        facts, around = context.body.facts, dict(context.body.unrolling)
        looped = facts.learned.setdefault("looped generators", set())
        if self.unused in looped:
            self.count = None
        elif count and count * math.prod(around.values()) > _MAX_COPIES:
            looped.update(around)
            self.count, facts.changed, facts.outdated = None, True, True
        self.names = names

    @property
    def depends(self) -> frozenset[str]:
        return super().depends | (self.names.prefixes - {self.names.prefix})

    def each(self, context: Context, value: Value, visitor: Visitor) -> bool:
        assert isinstance(self.arguments, kinds.Group)
        given = dict(zip(self.arguments.keys, self.use(context, value), strict=True))
        context.inline(self.names, given, visitor)
        return True

    def walk(self, context: Context, value: Value) -> Walk:
        raise Unsupported("a generator cannot be compiled here, but a list would")


class _Enumerated(Iterator):
    def each(self, context: Context, value: Value, visitor: Visitor) -> bool:
        body, (items, start) = context.body, self.use(context, value)
        counter = body.variable(word(0))
        body.store(counter, start.operand)

        def visit(item: Value) -> None:
            number = body.load(I64, counter)
            body.store(counter, body.add(number, word(1), fits=True))
            body.sizes[number] = 2 * _RANGE_LIMIT
            visitor.visit(kinds.group(tuple, [integer(number), item]))

        loops.each(context, items, visitor._replace(visit=visit))
        return True

    def walk(self, context: Context, value: Value) -> Walk:
        items, start = self.use(context, value)
        inner = containers.walk(context.fields, items)

        def item(index: Operand) -> Value:
            number = arithmetic.binary(context.body, ast.Add, start, integer(index))
            return kinds.group(tuple, [number, inner.item(index)])

        return inner._replace(item=item, reversible=False)


class _Zipped(Iterator):
    def walk(self, context: Context, value: Value) -> Walk:
        body, (strict, *iterables) = context.body, self.use(context, value)
        walks = [containers.walk(context.fields, each) for each in iterables]

        def shortest(lengths: list[Operand]) -> Operand:
            equal = body.both(*(body.same(lengths[0], each) for each in lengths[1:]))
            body.require(body.either(body.invert(strict.operand), equal))
            return reduce(lambda a, b: body.select(body.compare("<", b, a), b, a), lengths)

        def length_now() -> Operand:
            return shortest([walk.length_now() if walk.length_now else walk.length for walk in walks])

        return Walk(
            shortest([walk.length for walk in walks]),
            lambda index: kinds.group(tuple, [walk.item(index) for walk in walks]),
            length_now=length_now if any(walk.length_now for walk in walks) else None,
            may_be_endless=all(walk.may_be_endless for walk in walks),
        )


class _Reversed(Iterator):
    def walk(self, context: Context, value: Value) -> Walk:
        body, (items, length) = context.body, self.use(context, value)
        inner, last = containers.walk(context.fields, items), body.subtract(length.operand, word(1))

        def item(index: Operand) -> Value:
            if inner.length_now:  # A deque raises here if it has changed.
                inner.length_now()
            return inner.item(body.subtract(last, index))

        return Walk(length.operand, item, may_be_endless=inner.may_be_endless)


def few(context: Context, iterable: Value) -> int | None:
    """The number of items, if it is known now and is at most FEW."""
    kind = iterable.kind
    return (
        kind.count if isinstance(kind, Iterator) else containers.known_length(context.fields, iterable, FEW)
    )


def _made(kind: type[Iterator], context: Context, inner: list[Value], *arguments: Value) -> Value:
    """An iterator over those that are `inner`."""
    held = kinds.group(tuple, list(arguments))
    counts = [None if isinstance(each.kind, Generator) else few(context, each) for each in inner]
    count = None if None in counts else min(each or 0 for each in counts)
    return kind(context, held, count).begun(context, held)


def require_iterable(context: Context, iterable: Value) -> Value:
    """Python looks at what an iterator goes over when it makes one, even if it is then never used."""
    iterable = context.body.present(iterable)
    if not (iterable.kind.depends or iterable.kind.has_identity):
        containers.length(context.fields, iterable)
    return iterable


def enumerate_of(context: Context, iterable: Value, start: Value | None = None) -> Value:
    body = context.body
    first = body.whole(start or integer(0))
    body.require(body.between(-_RANGE_LIMIT, first, _RANGE_LIMIT))
    return _made(_Enumerated, context, [iterable], require_iterable(context, iterable), integer(first))


def zip_of(context: Context, first: Value, /, *others: Value, strict: Value | None = None) -> Value:
    if strict and strict.kind != kinds.BOOL:
        raise Unsupported("strict must be a bool to be compiled")
    iterables = [require_iterable(context, each) for each in (first, *others)]
    return _made(_Zipped, context, iterables, strict or kinds.constant(False), *iterables)


def reversed_of(context: Context, items: Value, /) -> Value:
    walk = containers.walk(context.fields, items)
    if not walk.reversible:
        raise Unsupported(f"reversed() of {items.kind.noun} cannot be compiled")
    return _made(_Reversed, context, [items], items, integer(walk.length))
