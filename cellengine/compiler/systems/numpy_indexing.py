"""Indexes, slices and masks of arrays."""

from collections.abc import Callable
from functools import partial

import numpy as np

from cellengine.compiler.codegen.ir import I64, Operand, word
from cellengine.compiler.native import arrays, conversions, types
from cellengine.compiler.native.arrays import SliceBounds
from cellengine.compiler.systems import containers, kinds
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.fields import position
from cellengine.compiler.systems.kinds import Group, Place, Value, Walk
from cellengine.compiler.systems.lazy_kinds import Array, ArrayLike
from cellengine.compiler.systems.numpy_arrays import (
    Elements,
    FieldView,
    Made,
    Positions,
    Vector,
    assign,
    broadcast,
    elements,
    field_of,
    for_each,
    keep_in_memory,
    known,
    load,
    made,
    memory,
    read_now,
    require_fit,
    store,
    vector,
)
from cellengine.compiler.systems.numpy_scalars import NumpyScalar, plain

_WHOLE = kinds.group(slice, [Value(kinds.NONE)] * 3)


def _is_slice(step: Value) -> bool:
    return isinstance(step.kind, Group) and step.kind.form is slice


def _steps(context: Context, index: Value, ndim: int) -> list[Value]:
    """A slice or a number for every axis."""
    steps = containers.array_steps(index)
    if len(steps) > ndim:
        raise context.body.hand_back("an array has too many indexes")
    for step in steps:
        if plain(step).kind == kinds.BOOL or (
            isinstance(step.kind, Group | ArrayLike) and not _is_slice(step)
        ):
            raise Unsupported(f"an array is indexed by {step.kind.noun}")
    return steps + [_WHOLE] * (ndim - len(steps))


def _bounds(context: Context, step: Value) -> SliceBounds:
    return SliceBounds(
        *(None if each.kind == kinds.NONE else context.body.whole(each) for each in step.items())
    )


def _taken(bounds: SliceBounds, length: int | None) -> range | None:
    """The positions in a slice, if they are known."""
    if length is None or any(each and each.constant is None for each in bounds):
        return None
    start, stop, step = (each.constant if each else None for each in bounds)
    return range(length)[start:stop:step] if step != 0 else None


def _of_vector(context: Context, value: Value, index: Value) -> Value:
    body, kind, source = context.body, value.kind, elements(context, value)
    assert isinstance(kind, Vector)
    axes: list[list[Operand]] = []
    shape: list[int] = []
    for step, length in zip(_steps(context, index, len(kind.shape)), kind.shape, strict=True):
        if not _is_slice(step):
            axes.append([position(body, step, word(length))])
        elif (taken := _taken(_bounds(context, step), length)) is None:
            keep_in_memory(context, kind)
            raise body.hand_back()
        else:
            axes.append(list(map(word, taken)))
            if (shape and taken != range(length)) or (taken.step != 1 and len(kind.shape) > 1):
                keep_in_memory(context, kind)  # Whether rows are adjacent decides how sums round.
                raise body.hand_back()
            shape.append(len(taken))
    found = [
        source.get([axis[n] for axis, n in zip(axes, at, strict=True)]) for at in np.ndindex(*map(len, axes))
    ]
    return vector(found, tuple(shape), kind.lines) if shape else found[0]


def _view(context: Context, value: Value, array: types.Typed, steps: list[Value]) -> Value:
    body, lengths = context.body, arrays.shape_of(array)
    subscripts = [
        _bounds(context, each) if _is_slice(each) else types.integer(body.whole(each)) for each in steps
    ]
    with body.native() as code:
        view = arrays.read(code, array, subscripts)
        type, strides = arrays.type_of_array(view), conversions.strides_of(code, view)
    pairs = (pair for pair in zip(subscripts, lengths, strict=True) if isinstance(pair[0], SliceBounds))
    taken = [_taken(bounds, length.constant) for bounds, length in pairs]  # type: ignore[arg-type]
    shape = [
        own if each is None else word(len(each))
        for each, own in zip(taken, arrays.shape_of(view), strict=True)
    ]
    if field := field_of(context, value):
        return Value(FieldView(field, len(shape)), (*view.parts[:2], *shape, *strides))
    kind = Made(type, known(shape)) if isinstance(value.kind, Made) else Array(type)
    return Value(kind, (*view.parts[:2], *shape, *view.parts[2 + len(shape) :]))


def item(context: Context, value: Value, index: Value) -> Value:
    if isinstance(index.kind, ArrayLike):
        return _selected(context, value, index)
    if isinstance(value.kind, Vector):
        return _of_vector(context, value, index)
    return item_place(context, value, index)[0]()


def item_place(context: Context, value: Value, index: Value) -> Place:
    body = context.body
    if isinstance(value.kind, Vector):
        keep_in_memory(context, value.kind)
        raise body.hand_back()
    if isinstance(index.kind, ArrayLike):
        return partial(_selected, context, value, index), partial(_assign_masked, context, value, index)
    array = memory(context, value)
    shape = arrays.shape_of(array)
    steps = _steps(context, index, len(shape))
    if not any(map(_is_slice, steps)):
        at = [position(body, step, length) for step, length in zip(steps, shape, strict=True)]
        return partial(load, context, value, array, at), partial(store, context, value, array, at)
    view = _view(context, value, array, steps)
    return lambda: view, lambda new: None if new is view else assign(context, view, new)


def walk(context: Context, value: Value) -> Walk:
    is_vector = isinstance(value.kind, Vector)
    length = elements(context, value).shape[0] if is_vector else memory(context, value).parts[2]
    (length,) = context.inputs.fixed_shape([length], 4)
    return Walk(length, lambda index: item(context, value, kinds.integer(index)), True)


def _mask(context: Context, shape: Positions, index: Value) -> tuple[Elements, Operand]:
    """A mask as it is now, and how many elements it selects."""
    body, mask = context.body, read_now(context, index, numbers=True)
    if mask.kind != NumpyScalar(np.dtype(bool)) or len(mask.shape) != len(shape):
        raise Unsupported("an array is indexed by another, which is not a mask of its shape")
    body.require(body.both(*map(body.same, mask.shape, shape)), cause="a mask does not fit its array")
    count = body.variable(word(0))
    body.store(count, word(0))
    for_each(
        body, shape, lambda at: _step(context, count, body.convert(mask.get(at).operand, I64, signed=False))
    )
    return mask, body.load(I64, count)


def _step(context: Context, counter: Operand, amount: Operand) -> Operand:
    before = context.body.load(I64, counter)
    context.body.store(counter, context.body.add(before, amount))
    return before


def _each_selected(context: Context, mask: Elements, emit: Callable[[Positions, Operand], None]) -> None:
    """`emit(at, number)` for each position that a mask selects."""
    body, counter = context.body, context.body.variable(word(0))
    body.store(counter, word(0))

    def visit(at: Positions) -> None:
        body.fork(mask.get(at).operand, lambda: emit(at, _step(context, counter, word(1))), lambda: None)

    for_each(body, mask.shape, visit)


def _selected(context: Context, value: Value, index: Value) -> Value:
    source = elements(context, value)
    mask, count = _mask(context, source.shape, index)
    assert source.kind is not None
    zero = Value(
        source.kind, (Operand(source.kind.layout[0], 0.0 if source.kind.layout[0].kind == "float" else 0),)
    )
    result = made(context, [count], lambda _: zero)
    array = memory(context, result)
    _each_selected(context, mask, lambda at, n: store(context, result, array, [n], source.get(at)))
    return result


def _assign_masked(context: Context, target: Value, index: Value, value: Value) -> None:
    body, array = context.body, memory(context, target)
    mask, count = _mask(context, arrays.shape_of(array), index)
    if field_of(context, target):
        context.fields.require_writable()
    require_fit(context, target, given := read_now(context, value, numbers=False))
    (source,) = broadcast(body, [given], [count])
    _each_selected(context, mask, lambda at, n: store(context, target, array, at, source.get([n])))
