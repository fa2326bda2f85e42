"""The `random` that a game's systems import, which draws from the entity's stream."""

from collections.abc import Callable
from functools import partial

from cellengine.compiler.codegen.ir import Operand, word
from cellengine.compiler.systems import kinds, random_routines
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.kinds import Value
from cellengine.compiler.systems.layout import FrameWord
from cellengine.compiler.systems.lazy_kinds import call_python
from cellengine.compiler.systems.registry import call_checked

_FLOAT_BITS = 53
_AT_ONCE = 3
"""Up to half of all draws miss. Working out so many costs less than the branches that they save."""


def _bits(context: Context, count: Operand) -> Operand:
    """The top bits of the stream's next number."""
    body = context.body
    bits = context.engine.bits_at(body.count(FrameWord.ROLLS, 1))
    every = body.shift_right(bits, word(64 - _FLOAT_BITS), signed=False)
    return body.shift_right(every, body.subtract(word(_FLOAT_BITS), count), signed=False)


def _get_bits(context: Context, k: Value, /) -> Value:
    body = context.body
    body.require(body.between(0, count := body.whole(k), _FLOAT_BITS), cause="it draws more than 53 bits")
    return kinds.integer(_bits(context, count))


def _below(context: Context, count: Value) -> Value:
    """Python draws as many bits as the count has, until they are below it."""
    body, limit = context.body, context.body.whole(count)
    body.require(body.between(1, limit, 2**_FLOAT_BITS - 1), cause="a range is empty, or very long")
    unused = body.intrinsic("ctlz", limit)
    body.go_alone()
    body.block = again = body.jump(body.new_block())
    last = body.count(FrameWord.ROLLS, _AT_ONCE)
    drawn = body.shift_right(context.engine.bits_at(rolls := last), unused, signed=False)
    for back in range(1, _AT_ONCE):
        earlier = body.subtract(last, word(back))
        other = body.shift_right(context.engine.bits_at(earlier), unused, signed=False)
        fits = body.compare("<", other, limit)
        drawn, rolls = body.select(fits, other, drawn), body.select(fits, earlier, rolls)
    body.store(body.frame_word(FrameWord.ROLLS), rolls)
    body.block, _ = body.branch(body.compare("<", drawn, limit), no=again)
    body.sizes[drawn] = min(body.size(limit), 2**_FLOAT_BITS) - 1
    return kinds.integer(drawn)


_PRIMITIVES: dict[str, Callable[..., Value]] = {
    "below": _below,
    "getrandbits": _get_bits,
    "random": lambda context: context.engine.random(),
    "whole": lambda context, number: kinds.integer(context.body.whole(number)),
}


def call(context: Context, name: str, arguments: list[Value], keywords: dict[str, Value]) -> Value:
    if context.fields.subject.read_only:
        raise Unsupported("a draw system's random numbers come from Python's own generator")
    if name.startswith("numpy."):
        from cellengine.compiler.systems import numpy_random

        return numpy_random.call(context, name, _bits(context, word(_FLOAT_BITS)), arguments, keywords)
    if name in _PRIMITIVES:
        return call_checked(partial(_PRIMITIVES[name], context), *arguments, **keywords)
    if not hasattr(random_routines, name):
        raise Unsupported(f"a call of random.{name}() cannot be compiled")
    kind = (arguments[0] if arguments else keywords.get("population", Value(kinds.NONE))).kind
    form = getattr(kind, "form", None) or getattr(kind, "python_type", None)
    if name == "sample" and not (
        kind.noun == "a range"
        or getattr(kind, "is_result", False)
        or (isinstance(form, type) and issubclass(form, tuple | list))
    ):
        raise Unsupported(f"random.sample() of {kind.noun} cannot be compiled")
    return call_python(context, kinds.fixed(getattr(random_routines, name)), arguments, keywords)
