"""Indexes, slices and masks of arrays."""

from functools import partial

import numpy as np

from cellengine.compiler.codegen.ir import I64, Operand, word
from cellengine.compiler.native import arrays, conversions, types
from cellengine.compiler.native.arrays import SliceBounds
from cellengine.compiler.systems import comparison, containers, kinds
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.fields import position
from cellengine.compiler.systems.kinds import Group, Place, Value, Walk
from cellengine.compiler.systems.lazy_kinds import Array, ArrayLike, Result
from cellengine.compiler.systems.numpy_arrays import (
    Elements,
    FieldView,
    Made,
    Positions,
    Vector,
    allocated,
    assign,
    broadcast,
    elements,
    field_of,
    for_each,
    is_array,
    keep_in_memory,
    known,
    load,
    made,
    marked_as_result,
    memory,
    read_now,
    require_fit,
    store,
    vector,
)
from cellengine.compiler.systems.numpy_reductions import Running
from cellengine.compiler.systems.numpy_scalars import NumpyScalar, dtype_of, plain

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
    return Value(view_kind(value, type, shape), (*view.parts[:2], *shape, *view.parts[2 + len(shape) :]))


def view_kind(array: Value, type: types.ArrayType, shape: Positions) -> Array:
    kind = array.kind
    if isinstance(kind, Made):
        return Made(type, known(shape), kind.is_result)
    return Result(type) if isinstance(kind, Result) else Array(type)


def _with_new_axes(context: Context, value: Value, steps: list[Value]) -> Value:
    """An index with None in it."""
    others = [step for step in steps if step.kind != kinds.NONE]
    view = item(context, value, kinds.group(tuple, others)) if others else value
    if not isinstance(kind := view.kind, ArrayLike):
        raise Unsupported("None is an index of a single number")
    array = None if isinstance(kind, Vector) else memory(context, view)
    shape = list(arrays.shape_of(array) if array else elements(context, view).shape)
    with context.body.native() as code:
        strides = list(conversions.strides_of(code, array) if array else shape)
    for axis, step in enumerate(step for step in steps if step.kind == kinds.NONE or _is_slice(step)):
        if step.kind == kinds.NONE:
            shape.insert(axis, word(1))
            strides.insert(axis, strides[min(axis, len(strides) - 1)])
    if array is None:
        assert isinstance(kind, Vector)
        return Value(Vector(kind.dtype, known(shape) or (), kind.lines), view.parts)
    if field := field_of(context, view):
        return Value(FieldView(field, len(shape)), (*array.parts[:2], *shape, *strides))
    old = arrays.type_of_array(array)
    type = types.ArrayType(old.element, len(shape), old.contiguous)
    return Value(
        view_kind(view, type, shape), (*array.parts[:2], *shape, *(() if old.contiguous else strides))
    )


def item(context: Context, value: Value, index: Value) -> Value:
    steps = containers.array_steps(index)
    if any(is_array(step.kind) for step in steps):
        found = _selected(context, value, _Chosen(context, elements(context, value).shape, steps))
        return marked_as_result(found) if getattr(value.kind, "is_result", False) else found
    if any(step.kind == kinds.NONE for step in steps):
        return _with_new_axes(context, value, steps)
    if isinstance(value.kind, Vector):
        return _of_vector(context, value, index)
    return item_place(context, value, index)[0]()


def item_place(context: Context, value: Value, index: Value) -> Place:
    body = context.body
    if isinstance(value.kind, Vector):
        keep_in_memory(context, value.kind)
        raise body.hand_back()
    array = memory(context, value)
    shape, steps = arrays.shape_of(array), containers.array_steps(index)
    if any(is_array(step.kind) for step in steps):
        chosen = _Chosen(context, shape, steps)
        return partial(_selected, context, value, chosen), partial(_assign_selected, context, value, chosen)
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


def nonzero(context: Context, mask: Elements) -> Value:
    """A row of positions for each true element."""
    body, zero = context.body, Value(NumpyScalar(np.dtype(np.int64)), (word(0),))
    count = Running(body, kinds.integer(0))

    def is_true(at: Positions) -> Operand:
        return comparison.truth(body, mask.get(at))

    for_each(body, mask.shape, lambda at: count.count(body.convert(is_true(at), I64, signed=False)))
    found = allocated(context, [count.get().operand, word(len(mask.shape))], zero.kind)
    count.set(kinds.integer(0))

    def note(at: Positions) -> None:
        row = count.count(word(1))
        for axis, step in enumerate(at):
            store(context, found, memory(context, found), [row, word(axis)], Value(zero.kind, (step,)))

    for_each(body, mask.shape, lambda at: body.fork(is_true(at), partial(note, at), lambda: None))
    return found


class _Chosen:
    """What a mask, or arrays of positions, select along the first axes of an array, as they are now."""

    def __init__(self, context: Context, shape: Positions, steps: list[Value]) -> None:
        body = self._body = context.body
        while _is_slice(steps[-1]) and all(each.kind == kinds.NONE for each in steps[-1].items()):
            if len(steps) > len(shape):
                raise body.hand_back("an array has too many indexes")
            steps = steps[:-1]
        if any(_is_slice(step) or step.kind == kinds.NONE for step in steps):
            raise Unsupported("an array is indexed by another, together with a slice")
        given = [read_now(context, step, numbers=True) for step in steps]
        forms = [dtype_of(each.kind or kinds.NONE).kind for each in given]
        if forms == ["b"] and 0 < len(given[0].shape) <= len(shape):
            fits = map(body.same, given[0].shape, shape)
            body.require(body.both(*fits), cause="a mask does not fit its array")
            rows = elements(context, nonzero(context, given[0]))
            given = [
                Elements(rows.shape[:1], partial(lambda axis, at: rows.get([at[0], axis]), word(axis)), None)
                for axis in range(len(given[0].shape))
            ]
        elif not set(forms) <= {"i", "u"} or len(given) > len(shape):
            raise Unsupported("an array is indexed by another, which is neither one mask nor positions")
        else:
            for each, length in zip(given, shape, strict=False):
                if not each.shape:  # numpy checks it even if nothing is selected.
                    position(body, each.get(()), length)
        self._steps, self._lengths = broadcast(body, given), shape
        self.shape = (*self._steps[0].shape, *shape[len(given) :])

    def source(self, at: Positions) -> Positions:
        """Where in the array an element of the selection is."""
        used, pairs = len(self._steps[0].shape), zip(self._steps, self._lengths, strict=False)
        return [*(position(self._body, step.get(at[:used]), length) for step, length in pairs), *at[used:]]


def _selected(context: Context, value: Value, chosen: _Chosen) -> Value:
    source = elements(context, value)
    return made(context, chosen.shape, lambda at: source.get(chosen.source(at)))


def _assign_selected(context: Context, target: Value, chosen: _Chosen, value: Value) -> None:
    body, array = context.body, memory(context, target)
    if field_of(context, target):
        context.fields.require_writable()
    require_fit(context, target, given := read_now(context, value, numbers=False))
    (source,) = broadcast(body, [given], chosen.shape)
    for_each(body, chosen.shape, lambda at: store(context, target, array, chosen.source(at), source.get(at)))
