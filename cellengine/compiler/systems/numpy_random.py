"""The `numpy.random` that a game's systems import.

Each call seeds a PCG64 from the entity's stream, as `RandomSource.generator` does.
"""

import inspect
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from cellengine.compiler.codegen.ir import F64, I64, POINTER, Operand, constant, int_type, word
from cellengine.compiler.systems import comparison, containers, kinds, numpy_indexing
from cellengine.compiler.systems import numpy_random_routines as routines
from cellengine.compiler.systems.body import Body
from cellengine.compiler.systems.code import double
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.kinds import Keyed, Value
from cellengine.compiler.systems.layout import Bound, PartOf
from cellengine.compiler.systems.lazy_kinds import ArrayLike
from cellengine.compiler.systems.numpy_arrays import (
    LARGEST,
    assign,
    elements,
    field_of,
    is_sequence,
    made,
    size_of,
)
from cellengine.compiler.systems.numpy_building import from_list
from cellengine.compiler.systems.numpy_calls import snapshot
from cellengine.compiler.systems.numpy_reductions import multiply_and_add
from cellengine.compiler.systems.numpy_scalars import NumpyScalar, cast, is_scalar
from cellengine.compiler.systems.platform_maths import EXP, LOG, PlatformMaths, rounds_as_numpy
from cellengine.compiler.systems.registry import WrongArguments, call_checked
from cellengine.compiler.systems.storage import in_subset
from cellengine.core.store.random import PCG_INCREMENT, PCG_MULTIPLIER

_STATE = int_type(128)
_SPARE_BITS, _SPARE_NORMAL = 16, 24
_NONE = Value(kinds.NONE)


def _next(body: Body, state: Operand) -> Operand:
    """Step the generator whose state is at this address, and return its 64 bits."""
    now = body.multiply(body.load(_STATE, state), constant(_STATE, PCG_MULTIPLIER))
    body.store(state, now := body.add(now, constant(_STATE, PCG_INCREMENT)))
    high = body.convert(body.shift_right(now, constant(_STATE, 64)), I64)
    bits, turn = body.bit_xor(high, body.convert(now, I64)), body.shift_right(high, word(58), signed=False)
    back = body.bit_and(body.negate(turn), word(63))
    return body.bit_or(body.shift_right(bits, turn, signed=False), body.shift_left(bits, back))


class _BitSource(Keyed):
    """By the address of its state, then its spare 32 bits or -1, then its spare normal number or NaN."""

    layout, noun = (POINTER,), "numpy's generator"

    def call_fraction(self, context: Context, value: Value) -> Value:
        body = context.body
        top = body.shift_right(_next(body, value.operand), word(11), signed=False)
        return kinds.real(body.multiply(body.convert(top, F64), double(2.0**-53)))

    def call_up_to(self, context: Context, value: Value, most: Value) -> Value:
        """numpy masks each half of its 64 bits in turn, until one is in range."""
        body, limit = context.body, context.body.whole(most)
        spare = body.offset(value.operand, word(_SPARE_BITS))
        body.require(body.between(0, limit, 2**32 - 1))

        def fresh() -> Value:
            body.store(spare, body.shift_right(bits := _next(body, value.operand), word(32), signed=False))
            return kinds.integer(bits)

        def draw() -> Value:
            width = body.subtract(word(64), body.intrinsic("ctlz", limit))
            mask = body.subtract(body.shift_left(word(1), width), word(1))
            body.block = again = body.jump(body.new_block())
            kept = body.load(I64, spare)
            body.store(spare, word(-1))
            bits = body.fork(body.compare("<", kept, word(0)), fresh, lambda: kinds.integer(kept))
            drawn = body.bit_and(bits.operand, mask)
            body.block, _ = body.branch(body.compare("<=", drawn, limit), no=again)
            return kinds.integer(drawn)

        return body.fork(body.nonzero(limit), draw, lambda: kinds.integer(0))

    def call_swap_spare(self, context: Context, value: Value, number: Value) -> Value:
        body = context.body
        kept = body.load(F64, place := body.offset(value.operand, word(_SPARE_NORMAL)))
        body.store(place, body.real(number))
        return kinds.real(kept)

    def call_scaled(self, context: Context, value: Value, *numbers: Value) -> Value:
        return kinds.real(multiply_and_add(context.body, *map(context.body.real, numbers)))

    def call_log(self, context: Context, value: Value, x: Value) -> Value:
        return _platform_maths(context, LOG, x)

    def call_exp(self, context: Context, value: Value, x: Value) -> Value:
        return _platform_maths(context, EXP, x)


def _platform_maths(context: Context, number: int, x: Value) -> Value:
    if not rounds_as_numpy():
        raise Unsupported("compiled code cannot round as this build of numpy does, so use `random`")
    body = context.body
    function = body.given(PartOf(Bound(PlatformMaths, 2), number), POINTER)
    return kinds.real(body.call_c(function, F64, body.real(x)))


def _drawn(context: Context, routine: Any, size: Value, *arguments: Value) -> Value:
    """`routine(*arguments)`, or an array of such numbers."""
    if size.kind == kinds.NONE:
        return in_subset(context, routine, *arguments)
    body = context.body
    given = containers.unrolled(context.fields, size) if is_sequence(size.kind) else [size]
    if not (shape := list(map(body.whole, given))) or len(shape) > 3:
        raise Unsupported("an array of random numbers needs one to three axes to be compiled")
    body.require(body.both(*(body.between(0, length, 2**20) for length in shape)))
    body.require(body.between(1, count := size_of(body, shape), LARGEST), cause="an array is empty, or huge")
    function = Value(kinds.fixed(routine))
    numbers = in_subset(context, routines.several, function, kinds.integer(count), *arguments)
    return from_list(context, numbers, shape)


def _distribution(
    routine: Any, context: Context, generator: Value, /, *given: Value, **named: Value
) -> Value:
    """The routine's parameters after the first are numpy's, before `size`."""
    body, parameters = context.body, list(inspect.signature(routine).parameters.values())[1:]
    size = inspect.Parameter("size", inspect.Parameter.POSITIONAL_OR_KEYWORD, default=None)
    try:
        bound = inspect.Signature([*parameters, size]).bind(*given, **named)
    except TypeError:
        raise WrongArguments from None
    bound.apply_defaults()
    *values, shape = (each if isinstance(each, Value) else kinds.constant(each) for each in bound.args)
    numbers = [
        kinds.real(body.real(value))
        if parameter.annotation is float
        else value
        if value.kind == kinds.NONE
        else kinds.integer(body.whole(value))
        for parameter, value in zip(parameters, values, strict=True)
    ]
    return _drawn(context, routine, shape, generator, *numbers)


def _by_lengths(routine: Any, context: Context, generator: Value, /, *lengths: Value) -> Value:
    return _drawn(context, routine, kinds.group(tuple, list(lengths)) if lengths else _NONE, generator)


def _permuted(context: Context, generator: Value, count: Operand) -> Value:
    context.body.require(context.body.between(0, count, LARGEST))
    order = in_subset(context, routines.permutation, generator, kinds.integer(count))
    return from_list(context, order, [count])


def _permutation(context: Context, generator: Value, /, x: Value) -> Value:
    if is_scalar(x.kind):
        return _permuted(context, generator, context.body.whole(x))
    copy = snapshot(context, x)
    return numpy_indexing.item(context, copy, _permuted(context, generator, elements(context, copy).shape[0]))


def _shuffle(context: Context, generator: Value, /, x: Value) -> Value:
    if isinstance(x.kind, ArrayLike) and len(elements(context, x, numbers=False).shape) > 1:
        assign(context, x, _permutation(context, generator, x))
        return _NONE
    return in_subset(context, routines.shuffle, generator, x)


def _choice(
    context: Context,
    generator: Value,
    /,
    a: Value,
    size: Value = _NONE,
    replace: Value | None = None,
    p: Value = _NONE,
) -> Value:
    body = context.body
    if is_scalar(a.kind):
        source, count = None, body.whole(a)
    else:
        source = elements(context, a, wide=False, numbers=False)
        if len(source.shape) != 1:
            raise body.hand_back()
        count = source.shape[0]
    body.require(body.compare(">", count, word(0)), cause="there is nothing to choose from")
    repeats = comparison.truth(body, replace or kinds.constant(True))
    if repeats.constant is None or not (repeats.constant or (p.kind == kinds.NONE and is_scalar(size.kind))):
        raise Unsupported("a choice without replacement compiles with a number as its size, and with no p")
    if not repeats.constant:
        body.require(body.compare("<=", body.whole(size), count, signed=False))
        order = elements(context, _permuted(context, generator, count))
        places = made(context, [body.whole(size)], order.get)
    elif p.kind == kinds.NONE:
        places = _drawn(context, routines.randint, size, generator, kinds.integer(count))
    else:
        chances = elements(context, p, wide=False)
        if len(chances.shape) != 1:
            raise body.hand_back()
        body.require(body.same(chances.shape[0], count))
        is_single = isinstance(p.kind, ArrayLike) and not field_of(context, p)
        is_single &= chances.kind == NumpyScalar(np.dtype(np.float32))
        with body.within("chances"):
            doubles = made(context, chances.shape, lambda at: cast(body, chances.get(at), np.dtype(float)))
            sums = in_subset(
                context, routines.running_shares, doubles, kinds.constant(3e-4 if is_single else 1e-8)
            )
        places = _drawn(context, routines.weighted, size, generator, sums)
    if source is None:
        return places
    if size.kind == kinds.NONE and kinds.is_text(source.get([word(0)]).kind):
        if not kinds.is_text((chosen := source.get([places.operand])).kind):
            raise Unsupported("a choice among text and other values cannot be compiled")
        return chosen
    return numpy_indexing.item(context, snapshot(context, a), places)


_FUNCTIONS: dict[str, Callable[..., Value]] = {
    **{
        name: partial(_distribution, getattr(routines, name))
        for name in (
            *("binomial", "exponential", "lognormal", "normal", "poisson", "randint", "random_sample"),
            *("standard_normal", "uniform"),
        )
    },
    "choice": _choice,
    "permutation": _permutation,
    "rand": partial(_by_lengths, routines.random_sample),
    "randn": partial(_by_lengths, routines.standard_normal),
    "random": partial(_distribution, routines.random_sample),
    "shuffle": _shuffle,
}


def call(
    context: Context, name: str, seed: Operand, arguments: list[Value], keywords: dict[str, Value]
) -> Value:
    if (emit := _FUNCTIONS.get(name.removeprefix("numpy."))) is None:
        raise Unsupported(f"a call of {name.replace('.', '.random.')}() cannot be compiled")
    body, state = context.body, context.body.reserve(_STATE, 2)
    body.go_alone()
    body.store(state, body.multiply(body.convert(seed, _STATE), constant(_STATE, PCG_MULTIPLIER)))
    body.store(body.offset(state, word(_SPARE_BITS)), word(-1))
    body.store(body.offset(state, word(_SPARE_NORMAL)), double(math.nan))
    given = (each if each.kind == kinds.NONE else body.present(each) for each in arguments)
    return call_checked(emit, context, Value(_BitSource(), (state,)), *given, **keywords)
