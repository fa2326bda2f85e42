"""numpy's functions that make an array out of a range, or by rearranging others."""

from collections.abc import Callable
from functools import partial

import numpy as np

from cellengine.compiler.codegen.ir import F64, I64, Operand, word
from cellengine.compiler.native.types import ArrayType
from cellengine.compiler.systems import comparison, containers, kinds, numpy_indexing, numpy_routines
from cellengine.compiler.systems.code import double
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.kinds import Choice, Value
from cellengine.compiler.systems.numpy_arrays import (
    Elements,
    Positions,
    Vector,
    elements,
    flat,
    for_each,
    is_sequence,
    known,
    made,
    size_of,
)
from cellengine.compiler.systems.numpy_reductions import Running, multiply_and_add
from cellengine.compiler.systems.numpy_scalars import NumpyScalar, apply, cast, dtype_of, is_scalar, plain
from cellengine.compiler.systems.storage import in_subset

_NONE, _ZERO, _ONE = Value(kinds.NONE), kinds.integer(0), kinds.integer(1)
_INT64, _FLOAT64 = np.dtype(np.int64), np.dtype(float)


def _array(context: Context, value: Value, ndim: int | None = None) -> Elements:
    source = elements(context, value)
    if not source.shape or ndim not in (None, len(source.shape)):
        raise Unsupported(f"this call cannot be compiled for an array of {len(source.shape)} axes")
    return source


def _flattened(context: Context, source: Elements) -> Elements:
    body = context.body
    return Elements((size_of(body, source.shape),), lambda at: flat(body, source, at[0]), source.kind)


def _new(context: Context, source: Elements) -> Value:
    return made(context, source.shape, source.get)


def _items(context: Context, value: Value) -> list[Value]:
    return containers.unrolled(context.fields, value) if is_sequence(value.kind) else [value]


def _axis(context: Context, axis: Value, ndim: int) -> int:
    number: int | None = context.body.whole(axis).constant
    if number is None or not -ndim <= number < ndim:
        raise Unsupported("an axis must be written out, and be one of the array's, to be compiled")
    return number % ndim


def _as_double(context: Context, number: Value) -> Operand:
    body = context.body
    if not is_scalar(number.kind) or getattr(number.kind, "dtype", _INT64).itemsize < 8:
        raise Unsupported(f"a range of {number.kind.noun} cannot be compiled")
    body.require(body.smaller(real := body.exact(number), 1e150))
    return real


def _arange(context: Context, start: Value, stop: Value | None = None, step: Value = _ONE) -> Value:
    body, given = context.body, (start, stop, step) if stop else (_ZERO, start, step)
    first, last, stride = (_as_double(context, each) for each in given)
    if (
        all(each.kind == kinds.INT and each.operand.constant is not None for each in given)
        and step.operand.constant
    ):
        count = word(len(range(*(each.operand.constant for each in given))))
    else:
        steps = body.divide(body.subtract(last, first), stride)
        body.require(body.both(body.smaller(steps, 2.0**26), body.invert(body.smaller(stride, 1e-150))))
        count = body.intrinsic("smax", body.convert(body.intrinsic("ceil", steps), I64), word(0))
    if all(plain(each).kind == kinds.INT for each in given):
        return made(
            context,
            [count],
            lambda at: _index(body.add(given[0].operand, body.multiply(at[0], step.operand))),
        )
    second = body.add(first, stride)

    def get(at: Positions) -> Value:
        later = multiply_and_add(body, body.convert(at[0], F64), body.subtract(second, first), first)
        early = body.select(body.nonzero(at[0]), second, first)
        return Value(NumpyScalar(_FLOAT64), (body.select(body.compare("<", at[0], word(2)), early, later),))

    return made(context, [count], get)


def _index(number: Operand) -> Value:
    return Value(NumpyScalar(_INT64), (number,))


def _linspace(
    context: Context, start: Value, stop: Value, num: Value | None = None, endpoint: Value | None = None
) -> Value:
    body, first, last = context.body, _as_double(context, start), _as_double(context, stop)
    count = body.whole(num or kinds.integer(50))
    has_end = comparison.truth(body, endpoint or kinds.constant(True))
    gaps = body.subtract(count, body.convert(has_end, I64, signed=False))
    span, is_divided = body.subtract(last, first), body.compare(">", gaps, word(0))
    step = body.select(is_divided, body.divide(span, body.convert(gaps, F64)), span)
    body.require(body.either(body.nonzero(step), body.same(span, double(0))))

    def get(at: Positions) -> Value:
        number = body.add(body.multiply(body.convert(at[0], F64), step), first)
        is_end = body.both(has_end, is_divided, body.same(at[0], gaps))
        return Value(NumpyScalar(_FLOAT64), (body.select(is_end, last, number),))

    return made(context, [count], get)


def _argwhere(context: Context, a: Value) -> Value:
    require_stand_in(context)
    return numpy_indexing.nonzero(context, _array(context, a))


def require_stand_in(context: Context) -> None:
    if context.body.place.file not in context.inputs.portable:
        raise Unsupported("this call of numpy's compiles only in the files under systems/")


def nonzero(context: Context, a: Value) -> Value:
    source = _array(context, a)
    rows = elements(context, numpy_indexing.nonzero(context, source))

    def column(axis: int) -> Value:
        return made(context, rows.shape[:1], lambda at: rows.get([at[0], word(axis)]))

    return kinds.group(tuple, list(map(column, range(len(source.shape)))))


def _flat_nonzero(context: Context, a: Value) -> Value:
    rows = numpy_indexing.nonzero(context, _flattened(context, _array(context, a)))
    return _reshape(context, rows, kinds.integer(rows.parts[2]))


def _reshape(context: Context, a: Value, *shape: Value) -> Value:
    """A view, so only of an array whose elements are adjacent."""
    body, kind = context.body, a.kind
    if not (isinstance(kind, Vector) or (isinstance(kind, kinds.NumpyArray) and kind.type.contiguous)):
        raise Unsupported(f"{kind.noun} is reshaped, where its copy() would compile")
    lengths = [body.whole(each) for each in (_items(context, shape[0]) if len(shape) == 1 else shape)]
    size, rest = size_of(body, elements(context, a).shape), [n for n in lengths if n.constant != -1]
    if not lengths or len(rest) < len(lengths) - 1:
        raise body.hand_back()
    if len(rest) > 3:
        raise Unsupported("an array is given more than three axes")
    body.require(body.both(*(body.between(0, length, 2**20) for length in rest)))
    if len(rest) < len(lengths):
        body.require(body.nonzero(given := size_of(body, rest)))
        left = word(size.constant // given.constant) if known([size, given]) else body.divide(size, given)
        lengths = [left if length.constant == -1 else length for length in lengths]
    body.require(body.same(size, size_of(body, lengths)))
    if isinstance(kind, Vector):
        if not (fixed := known(lengths)):
            raise Unsupported("a small array is given a shape that is not written out")
        return Value(Vector(kind.dtype, fixed, kind.lines), a.parts)
    type = ArrayType(kind.type.element, len(lengths), True)
    return Value(numpy_indexing.view_kind(a, type, lengths), (*a.parts[:2], *lengths))


def _roll(context: Context, a: Value, shift: Value, axis: Value = _NONE) -> Value:
    body, source = context.body, _array(context, a, 1 if axis.kind == kinds.NONE else None)
    shifts, axes = _items(context, shift), _items(context, _ZERO if axis.kind == kinds.NONE else axis)
    if len(shifts) not in (1, len(axes)):
        raise Unsupported("numpy.roll needs one shift, or one for each axis, to be compiled")
    body.require(body.nonzero(size_of(body, source.shape)), cause="an array is empty")
    starts: dict[int, Operand] = {}
    for each, steps in zip(axes, shifts * len(axes), strict=False):
        along = _axis(context, each, len(source.shape))
        length = source.shape[along]
        back = body.subtract(length, body.remainder(body.whole(steps), length))
        starts[along] = body.remainder(body.add(starts.get(along, word(0)), back), length)

    def wrapped(along: int, step: Operand) -> Operand:
        if along not in starts:
            return step
        moved, length = body.add(step, starts[along]), source.shape[along]
        return body.select(body.compare("<", moved, length), moved, body.subtract(moved, length))

    return made(context, source.shape, lambda at: source.get([wrapped(*each) for each in enumerate(at)]))


def _joined(context: Context, parts: list[Elements], along: int) -> Value:
    body, first = context.body, parts[0]
    if len({len(each.shape) for each in parts}) > 1:
        raise body.hand_back("the shapes of arrays do not fit")
    shape = list(first.shape)
    for each in parts[1:]:
        pairs = (pair for axis, pair in enumerate(zip(each.shape, shape, strict=True)) if axis != along)
        body.require(
            body.both(*(body.same(*pair) for pair in pairs)), cause="the shapes of arrays do not fit"
        )
        shape[along] = body.add(shape[along], each.shape[along])
    dtype = np.result_type(*(dtype_of(each.kind or kinds.NONE) for each in parts))

    def get(at: Positions, number: int = 0) -> Value:
        part, length = parts[number], parts[number].shape[along]
        if number == len(parts) - 1:
            return cast(body, part.get(at), dtype)
        later = [*at[:along], body.subtract(at[along], length), *at[along + 1 :]]
        is_here = body.compare("<", at[along], length)
        return body.fork(is_here, lambda: cast(body, part.get(at), dtype), partial(get, later, number + 1))

    return made(context, shape, get)


def _with_axis(source: Elements, along: int) -> Elements:
    shape = (*source.shape[:along], word(1), *source.shape[along:])
    return Elements(shape, lambda at: source.get([*at[:along], *at[along + 1 :]]), source.kind)


def _parts(context: Context, given: Value) -> list[Elements]:
    if not is_sequence(given.kind) or not (parts := _items(context, given)):
        raise Unsupported(f"{given.kind.noun} cannot be joined in compiled code")
    return [_array(context, each) for each in parts]


def _concatenate(context: Context, given: Value, /, axis: Value = _ZERO) -> Value:
    parts = _parts(context, given)
    return _joined(context, parts, _axis(context, axis, len(parts[0].shape)))


def _stack(context: Context, given: Value, /, axis: Value = _ZERO) -> Value:
    parts = _parts(context, given)
    along = _axis(context, axis, len(parts[0].shape) + 1)
    return _joined(context, [_with_axis(each, along) for each in parts], along)


def _stack_flat_ones(along: int, context: Context, given: Value, /) -> Value:
    parts = [_with_axis(each, along) if len(each.shape) == 1 else each for each in _parts(context, given)]
    return _joined(context, parts, along)


def _append(context: Context, arr: Value, values: Value) -> Value:
    return _joined(context, [_flattened(context, elements(context, each)) for each in (arr, values)], 0)


def _cumulative_sum(context: Context, a: Value) -> Value:
    body, source = context.body, _flattened(context, _array(context, a))
    dtype = np.cumsum(np.zeros(1, dtype_of(source.kind or kinds.NONE))).dtype
    total = Running(body, cast(body, kinds.constant(-0.0), dtype))

    def get(at: Positions) -> Value:
        total.apply(np.add, cast(body, source.get(at), dtype))
        return total.get()

    return made(context, source.shape, get)


def _diff(context: Context, a: Value) -> Value:
    body, source = context.body, _array(context, a, 1)
    count = body.subtract(source.shape[0], word(1))
    return made(
        context,
        [count],
        lambda at: apply(body, np.subtract, source.get([body.add(at[0], word(1))]), source.get(at)),
    )


def _is_in(context: Context, element: Value, test_elements: Value) -> Value:
    body, source, others = context.body, _array(context, element), _array(context, test_elements)

    def get(at: Positions) -> Value:
        number, found = source.get(at), Running(body, cast(body, _ZERO, np.dtype(bool)))
        for_each(
            body,
            others.shape,
            lambda n: found.apply(np.logical_or, apply(body, np.equal, number, others.get(n))),
        )
        return found.get()

    return made(context, source.shape, get)


def from_list(context: Context, items: Value, shape: Positions | None = None) -> Value:
    """An array of the ints or floats in a list that a routine has made."""
    body, walk = context.body, containers.walk(context.fields, items)

    def get(at: Positions) -> Value:
        index = at[0]
        for step, length in zip(at[1:], (shape or ())[1:], strict=True):
            index = body.add(body.multiply(index, length), step)
        number = walk.item(index)
        return cast(body, number, dtype_of(number.kind))

    return made(context, shape or [walk.length], get)


def _in_order(context: Context, a: Value, kind: Value, *, shows_ties: bool) -> tuple[Value, Value]:
    is_stable = kind.kind in (Choice(("stable",)), Choice(("mergesort",)))
    if not is_stable and kind.kind != kinds.NONE:
        raise Unsupported("this kind of sort cannot be compiled")
    numbers, flags = _new(context, _array(context, a, 1)), map(kinds.constant, (is_stable, shows_ties))
    return numbers, from_list(context, in_subset(context, numpy_routines.order, numbers, *flags))


def _argsort(context: Context, a: Value, *, kind: Value = _NONE) -> Value:
    return _in_order(context, a, kind, shows_ties=True)[1]


def _sort(context: Context, a: Value, *, kind: Value = _NONE) -> Value:
    return numpy_indexing.item(context, *_in_order(context, a, kind, shows_ties=False))


def _unique(context: Context, ar: Value) -> Value:
    numbers = _new(context, _flattened(context, _array(context, ar)))
    places = from_list(context, in_subset(context, numpy_routines.distinct, numbers))
    return numpy_indexing.item(context, numbers, places)


def _bincount(context: Context, x: Value, /, *, minlength: Value = _ZERO) -> Value:
    source = _array(context, x, 1)
    if dtype_of(source.kind or kinds.NONE).kind != "i":
        raise Unsupported("numpy.bincount takes signed integers in compiled code")
    least = kinds.integer(context.body.whole(minlength))
    return from_list(context, in_subset(context, numpy_routines.counts, _new(context, source), least))


def _unravel_index(context: Context, indices: Value, shape: Value) -> Value:
    body, index = context.body, context.body.whole(indices)
    lengths = [body.whole(each) for each in _items(context, shape)]
    body.require(body.both(body.compare(">=", index, word(0)), *(body.between(1, n, 2**15) for n in lengths)))
    at = []
    for length in reversed(lengths):
        at.append(_index(body.remainder(index, length)))
        index = body.divide(index, length)
    body.require(body.same(index, word(0)))
    return kinds.group(tuple, at[::-1])


def to_list(context: Context, a: Value) -> Value:
    ndim = len(_array(context, a).shape)
    if ndim > 2:
        raise Unsupported(f"tolist() of {a.kind.noun} cannot be compiled")
    routine = numpy_routines.listed if ndim == 1 else numpy_routines.listed_rows
    return in_subset(context, routine, _new(context, elements(context, a)))


FUNCTIONS: dict[str, Callable[..., Value]] = {
    "append": _append,
    "arange": _arange,
    "argsort": _argsort,
    "argwhere": _argwhere,
    "bincount": _bincount,
    "column_stack": partial(_stack_flat_ones, 1),
    "concatenate": _concatenate,
    "cumsum": _cumulative_sum,
    "diff": _diff,
    "flatnonzero": _flat_nonzero,
    "isin": _is_in,
    "linspace": _linspace,
    "ndarray.flatten": lambda context, a: _new(context, _flattened(context, _array(context, a))),
    "ndarray.reshape": _reshape,
    "nonzero": nonzero,
    "ravel": lambda context, a: _reshape(context, a, kinds.integer(-1)),
    "reshape": lambda context, a, shape, /: _reshape(context, a, shape),
    "roll": _roll,
    "sort": _sort,
    "stack": _stack,
    "unique": _unique,
    "unravel_index": _unravel_index,
    "vstack": partial(_stack_flat_ones, 0),
}
