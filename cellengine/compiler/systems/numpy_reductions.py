"""Sums, extremes, products and interpolation of arrays, in the order in which numpy rounds them."""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from cellengine.compiler.codegen.ir import F64, I64, Operand, constant, word
from cellengine.compiler.systems import kinds
from cellengine.compiler.systems.body import Body
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.kinds import Value
from cellengine.compiler.systems.numpy_arrays import (
    Elements,
    Positions,
    elements,
    flat,
    for_each,
    made,
    size_of,
)
from cellengine.compiler.systems.numpy_scalars import Dtype, NumpyScalar, apply, cast, dtype_of, plain

SHORT_AXIS, _MOST_TERMS = 64, 2**16
"""In a game's systems, matrices within these limits are multiplied portably, and so are thin ones."""
_LONGEST_SUM = 128
"""numpy adds up to this many floats in eight running sums. It splits a longer array."""
_BUFFER = 8192
_TOO_LONG = "numpy's own loop adds so many floats"


class Running:
    """A variable that holds one kind of number."""

    def __init__(self, body: Body, first: Value) -> None:
        self._body, self._kind, self._type = body, first.kind, first.operand.type
        self._place = body.variable(constant(self._type, 0))
        self.set(first)

    def get(self) -> Value:
        return Value(self._kind, (self._body.load(self._type, self._place),))

    def set(self, value: Value) -> None:
        self._body.store(self._place, value.operand)

    def apply(self, ufunc: np.ufunc, value: Value) -> None:
        self.set(apply(self._body, ufunc, self.get(), value))

    def count(self, amount: Operand) -> Operand:
        """Add to an int, and return what it was."""
        before = self.get().operand
        self._body.store(self._place, self._body.add(before, amount))
        return before


def _dtype(source: Elements) -> Dtype:
    return dtype_of(source.kind or kinds.NONE)


def _folded(body: Body, source: Elements, ufunc: np.ufunc, first: Value) -> Value:
    total = Running(body, first)
    for_each(
        body, source.shape, lambda at: total.apply(ufunc, cast(body, source.get(at), dtype_of(first.kind)))
    )
    return total.get()


def _total(body: Body, source: Elements, ufunc: np.ufunc = np.add, *, in_turn: bool = False) -> Value:
    dtype = _dtype(source)
    wide = dtype if dtype.kind == "f" else np.dtype(np.uint64 if dtype.kind == "u" else np.int64)
    first = cast(body, kinds.integer(int(ufunc is np.multiply)), wide)
    count = size_of(body, source.shape)
    if in_turn or dtype.kind != "f" or ufunc is not np.add or (count.constant or 8) < 8:
        return _folded(body, source, ufunc, first)
    if count.constant is not None and count.constant <= _LONGEST_SUM:
        return _block_sum(body, source, first, word(0), count)
    if not _sums_whole_arrays():
        body.require(body.compare("<=", count, word(_BUFFER)), cause=_TOO_LONG)
    return _pairwise_sum(body, source, first, count)


@cache
def _sums_whole_arrays() -> bool:
    """Whether this numpy halves the whole of a long array, rather than each buffer's worth."""
    numbers = np.float32(1) / np.arange(1, 20_017, dtype=np.float32)
    parts = (np.roll(numbers, shift) for shift in range(0, 20_000, 500))
    return all(each.sum() == each[:10_008].sum() + each[10_008:].sum() for each in parts)


def _block_sum(body: Body, source: Elements, zero: Value, start: Operand, count: Operand) -> Value:
    rows = body.shift_right(count, word(3)) if count.constant is None else word(count.constant // 8)
    sums = [Running(body, zero) for _ in range(8)]

    def add_row(at: Positions) -> None:
        row = body.add(start, body.multiply(at[0], word(8)))
        for lane, running in enumerate(sums):
            running.apply(np.add, flat(body, source, body.add(row, word(lane))))

    for_each(body, [rows], add_row)
    pairs = [running.get() for running in sums]
    while len(pairs) > 1:
        pairs = [apply(body, np.add, a, b) for a, b in zip(pairs[::2], pairs[1::2], strict=True)]
    done = body.multiply(rows, word(8))
    left, after = body.subtract(count, done), body.add(start, done)
    rest = Elements((left,), lambda at: flat(body, source, body.add(after, at[0])), None)
    return _folded(body, rest, np.add, pairs[0])


def _pairwise_sum(body: Body, source: Elements, zero: Value, count: Operand) -> Value:
    """numpy's recursion. Each level of the stack has the length of its right half until that is begun, and
    from then on the sum of its left half.
    """
    body.go_alone()
    rights, lefts = body.reserve(I64, 32), body.reserve(F64, 32)
    start, length, depth = (Running(body, kinds.integer(each)) for each in (0, count, 0))
    total = Running(body, zero)

    def top(stack: Operand) -> Operand:
        return body.offset(stack, body.subtract(depth.get().operand, word(1)), 8)

    body.block = split = body.jump(body.new_block())
    whole = length.get().operand
    body.block, short = body.branch(body.compare(">", whole, word(_LONGEST_SUM)))
    half = body.bit_and(body.shift_right(whole, word(1)), word(-8))
    depth.count(word(1))
    body.store(top(rights), body.subtract(whole, half))
    length.set(kinds.integer(half))
    body.jump(split)
    body.block = short
    total.set(_block_sum(body, source, zero, start.count(whole), whole))
    body.block = join = body.jump(body.new_block())
    body.block, done = body.branch(body.nonzero(depth.get().operand))
    body.block, complete = body.branch(body.nonzero(right := body.load(I64, top(rights))))
    body.store(top(lefts), total.get().operand)
    body.store(top(rights), word(0))
    length.set(kinds.integer(right))
    body.jump(split)
    body.block = complete
    total.apply(np.add, Value(zero.kind, (body.load(F64, top(lefts)),)))
    depth.count(word(-1))
    body.jump(join)
    body.block = done
    return total.get()


def _mean(body: Body, source: Elements, *, in_turn: bool = False) -> Value:
    total = _total(body, source, in_turn=in_turn)
    return apply(body, np.divide, total, kinds.integer(size_of(body, source.shape)))


def _variance(context: Context, a: Value, *, root: bool = False) -> Value:
    body, source = context.body, elements(context, a)
    if len(source.shape) != 1:
        raise Unsupported("the variance of an array of several axes cannot be compiled")
    mean = _mean(body, source)

    def square(at: Positions) -> Value:
        return apply(body, np.square, apply(body, np.subtract, source.get(at), mean))

    variance = _mean(body, Elements(source.shape, square, mean.kind))
    return apply(body, np.sqrt, variance) if root else variance


def _length(body: Body, source: Elements, *, in_turn: bool = False) -> Value:
    dtype = _dtype(source) if _dtype(source).kind == "f" else np.dtype(float)
    squares = Elements(
        source.shape, lambda at: apply(body, np.square, cast(body, source.get(at), dtype)), NumpyScalar(dtype)
    )
    return apply(body, np.sqrt, _total(body, squares, in_turn=in_turn))


def _first(body: Body, source: Elements) -> Value:
    body.require(body.nonzero(size_of(body, source.shape)), cause="an array is empty")
    return cast(body, source.get([word(0)] * len(source.shape)), _dtype(source))


def _extreme(ufunc: np.ufunc, body: Body, source: Elements) -> Value:
    return _folded(body, source, ufunc, _first(body, source))


def _place_of_extreme(ufunc: np.ufunc, body: Body, source: Elements) -> Value:
    best, place, count = (Running(body, each) for each in (_first(body, source), *[kinds.integer(0)] * 2))

    def visit(at: Positions) -> None:
        number, index = source.get(at), count.get()
        body.require(body.same(number.operand, number.operand), cause="a number is NaN")
        better = apply(body, ufunc, number, best.get()).operand
        for running, new in ((best, number), (place, index)):
            running.set(Value(new.kind, (body.select(better, new.operand, running.get().operand),)))
        count.set(kinds.integer(body.add(index.operand, word(1))))

    for_each(body, source.shape, visit)
    return cast(body, place.get(), np.dtype(np.int64))


def _truths(ufunc: np.ufunc, body: Body, source: Elements) -> Value:
    return _folded(body, source, ufunc, cast(body, kinds.constant(ufunc is np.logical_and), np.dtype(bool)))


def _count_nonzero(context: Context, a: Value) -> Value:
    body, source, flag = context.body, elements(context, a), np.dtype(bool)
    count = _total(
        body, Elements(source.shape, lambda at: cast(body, source.get(at), flag), NumpyScalar(flag))
    )
    return plain(count) if np.count_nonzero([1]).__class__.__module__ == "builtins" else count


def _reduce(emit: Callable[..., Value], context: Context, a: Value, axis: Value | None = None) -> Value:
    body, source, kind = context.body, elements(context, a), a.kind
    ndim, number = len(source.shape), None if axis is None or axis.kind == kinds.NONE else body.whole(axis)
    adds_floats = emit in (_total, _mean, _length) and (emit is _length or _dtype(source).kind == "f")
    scattered = isinstance(kind, kinds.NumpyArray) and ndim > 1 and not kind.type.contiguous
    if number is None:
        if adds_floats and scattered and emit is not _length:
            raise Unsupported(
                "floats are added up over a slice of several axes, where its copy() would compile"
            )
        return emit(body, source)
    if number.constant is None or not -ndim <= number.constant < ndim:
        raise Unsupported("an axis must be written out, and be one of the array's, to be compiled")
    along = number.constant % ndim
    if adds_floats and along < ndim - 1:  # numpy adds rows in turn, unless they have one element.
        has_rows = body.compare(">", size_of(body, source.shape[along + 1 :]), word(1))
        is_short = body.compare("<", source.shape[along], word(8))
        body.require(is_short if scattered else body.either(is_short, has_rows), cause=_TOO_LONG)
        emit = partial(emit, in_turn=True)

    def of_line(at: Positions) -> Value:
        line = Elements(
            (source.shape[along],), lambda n: source.get([*at[:along], *n, *at[along:]]), source.kind
        )
        return emit(body, line)

    return made(context, source.shape[:along] + source.shape[along + 1 :], of_line)


_EMITTERS: dict[str, Callable[..., Value]] = {
    "all": partial(_truths, np.logical_and),
    "any": partial(_truths, np.logical_or),
    "argmax": partial(_place_of_extreme, np.greater),
    "argmin": partial(_place_of_extreme, np.less),
    "max": partial(_extreme, np.maximum),
    "mean": _mean,
    "min": partial(_extreme, np.minimum),
    "prod": partial(_total, ufunc=np.multiply),
    "sum": _total,
}
REDUCTIONS: dict[str, Callable[..., Value]] = {
    **{name: partial(_reduce, emit) for name, emit in _EMITTERS.items()},
    "std": lambda context, a: _variance(context, a, root=True),
    "var": lambda context, a: _variance(context, a),
    "count_nonzero": _count_nonzero,
    "linalg.norm": lambda context, x, *, axis=None: _reduce(_length, context, x, axis),
}


def product(context: Context, a: Value, b: Value, *, is_operator: bool = False) -> Value:
    """`a @ b`, as `cellengine.math.for_numpy` works it out."""
    body, left, right = context.body, elements(context, a), elements(context, b)
    dtype = np.result_type(_dtype(left), _dtype(right))
    if is_operator and dtype.kind == "f" and body.place.file not in context.inputs.portable:
        raise Unsupported("outside systems/, the last bits of this product differ between machines")
    if not (0 < len(left.shape) < 3 and 0 < len(right.shape) < 3) or dtype.kind == "b":
        raise Unsupported("only vectors and matrices of numbers can be multiplied in compiled code")
    length, shape = left.shape[-1], (*left.shape[:-1], *right.shape[1:])
    body.require(body.both(body.same(length, right.shape[0]), body.nonzero(length)))

    def term(at: Positions, step: Operand) -> Value:
        pair = left.get([*at[: len(left.shape) - 1], step]), right.get([step, *at[len(left.shape) - 1 :]])
        return apply(body, np.multiply, *(cast(body, each, dtype) for each in pair))

    if not shape:
        return cast(
            body, _total(body, Elements((length,), lambda at: term((), at[0]), NumpyScalar(dtype))), dtype
        )
    is_small = body.between(0, body.multiply(size_of(body, shape), length), _MOST_TERMS)
    is_short = body.both(body.compare("<=", length, word(SHORT_AXIS)), is_small)
    body.require(body.either(body.compare("<=", length, word(4)), is_short), cause=_TOO_LONG)

    def entry(at: Positions) -> Value:
        rest = Elements((body.subtract(length, word(1)),), lambda n: term(at, body.add(n[0], word(1))), None)
        return _folded(body, rest, np.add, term(at, word(0)))

    return made(context, shape, entry)


@cache
def _numpy_fuses() -> bool:
    """Whether this build of numpy multiplies and adds with one rounding."""
    return bool(np.interp(0.1, [0, 1], [-1, 9]) != 10 * 0.1 - 1)


def multiply_and_add(body: Body, a: Operand, b: Operand, c: Operand) -> Operand:
    """`a * b + c`, as the C code of numpy has it."""
    return body.intrinsic("fma", a, b, c) if _numpy_fuses() else body.add(body.multiply(a, b), c)


def interpolate(context: Context, x: Value, xp: Value, fp: Value) -> Value:
    """Infinities, NaN and points that are out of order are handed back."""
    body, points, values, given = context.body, *(elements(context, each) for each in (xp, fp, x))
    if len(points.shape) != 1 or len(values.shape) != 1:
        raise body.hand_back()
    count = points.shape[0]
    body.require(body.both(body.same(count, values.shape[0]), body.compare(">", count, word(1))))

    def real(source: Elements, *at: Operand) -> Operand:
        return body.real(source.get(at))

    def at_one(at: Any) -> Value:
        wanted, below = real(given, *at), Running(body, kinds.integer(0))

        def passed(step: Positions) -> None:
            start, stop = real(points, step[0]), real(points, body.add(step[0], word(1)))
            body.require(body.compare("<", start, stop), cause="the points to interpolate are out of order")
            below.set(
                kinds.integer(body.select(body.compare("<=", start, wanted), step[0], below.get().operand))
            )

        for_each(body, [body.subtract(count, word(1))], passed)
        steps = below.get().operand, body.add(below.get().operand, word(1))
        (x0, x1), (y0, y1) = ([real(each, step) for step in steps] for each in (points, values))
        slope, run = body.divide(body.subtract(y1, y0), body.subtract(x1, x0)), body.subtract(wanted, x0)
        result = multiply_and_add(body, slope, run, y0)
        result = body.select(body.compare("<=", wanted, x0), y0, result)
        result = body.select(body.compare(">=", wanted, x1), y1, result)
        body.require(body.smaller(result, math.inf))
        return Value(NumpyScalar(np.dtype(float)), (result,))

    return made(context, given.shape, at_one)
