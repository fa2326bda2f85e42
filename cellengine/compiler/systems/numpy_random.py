"""Single numbers from the `numpy.random` that a game's systems import.

Each call seeds a PCG64 from the entity's stream, as `RandomSource.generator` does.
"""

import math
from collections.abc import Callable

from cellengine.compiler.codegen.ir import F64, I64, Operand, constant, int_type, word
from cellengine.compiler.systems import kinds
from cellengine.compiler.systems.body import Body
from cellengine.compiler.systems.code import double
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.kinds import Value
from cellengine.compiler.systems.numpy_reductions import multiply_and_add
from cellengine.compiler.systems.registry import call_checked
from cellengine.core.store.random import PCG_INCREMENT, PCG_MULTIPLIER

_STATE = int_type(128)


def _next(body: Body, state: Operand) -> Operand:
    """Step the generator whose state is at this address, and return its 64 bits."""
    now = body.multiply(body.load(_STATE, state), constant(_STATE, PCG_MULTIPLIER))
    body.store(state, now := body.add(now, constant(_STATE, PCG_INCREMENT)))
    high = body.convert(body.shift_right(now, constant(_STATE, 64)), I64)
    bits, turn = body.bit_xor(high, body.convert(now, I64)), body.shift_right(high, word(58), signed=False)
    back = body.bit_and(body.negate(turn), word(63))
    return body.bit_or(body.shift_right(bits, turn, signed=False), body.shift_left(bits, back))


def _fraction(body: Body, state: Operand) -> Value:
    top = body.shift_right(_next(body, state), word(11), signed=False)
    return kinds.real(body.multiply(body.convert(top, F64), double(2.0**-53)))


def _uniform(body: Body, state: Operand, low: Value | None = None, high: Value | None = None) -> Value:
    start = body.real(low) if low else double(0)
    span = body.subtract(body.real(high) if high else double(1), start)
    body.require(body.both(body.smaller(span, math.inf), body.compare(">=", span, double(0))))
    return kinds.real(multiply_and_add(body, span, _fraction(body, state).operand, start))


def _whole(body: Body, state: Operand, low: Value, high: Value | None = None) -> Value:
    """numpy masks each half of its 64 bits in turn, until one is in range."""
    start, stop = (body.whole(low), body.whole(high)) if high else (word(0), body.whole(low))
    most = body.subtract(body.subtract(stop, start), word(1))
    body.require(body.both(body.compare("<", start, stop), body.between(0, most, 2**32 - 1)))
    width = body.subtract(word(64), body.intrinsic("ctlz", most))
    mask = body.subtract(body.shift_left(word(1), width), word(1))
    body.block = again = body.jump(body.new_block())
    bits = _next(body, state)
    first, second = (body.bit_and(half, mask) for half in (bits, body.shift_right(bits, word(32))))
    drawn = body.select(body.compare("<=", first, most), first, second)
    body.block, _ = body.branch(body.compare("<=", drawn, most), no=again)
    return kinds.integer(body.add(start, drawn))


_FUNCTIONS: dict[str, Callable[..., Value]] = {
    "numpy.rand": _fraction,
    "numpy.random": _fraction,
    "numpy.random_sample": _fraction,
    "numpy.randint": _whole,
    "numpy.uniform": _uniform,
}


def call(
    context: Context, name: str, seed: Operand, arguments: list[Value], keywords: dict[str, Value]
) -> Value:
    if name not in _FUNCTIONS:
        raise Unsupported(f"a call of {name.replace('.', '.random.')}() cannot be compiled")
    body, state = context.body, context.body.reserve(_STATE)
    body.go_alone()
    body.store(state, body.multiply(body.convert(seed, _STATE), constant(_STATE, PCG_MULTIPLIER)))
    return call_checked(_FUNCTIONS[name], body, state, *arguments, **keywords)
