"""Arrays: their elements, their views, and new ones."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from cellengine.compiler.codegen import ir
from cellengine.compiler.codegen.builder import Builder
from cellengine.compiler.codegen.ir import Operand, word
from cellengine.compiler.native import heap
from cellengine.compiler.native.code import FunctionCode, pieces_of
from cellengine.compiler.native.conversions import as_int, cast, strides_of
from cellengine.compiler.native.frame import READ_ONLY
from cellengine.compiler.native.types import (
    BOOL,
    UINT,
    ArrayType,
    NotCompilable,
    NumberType,
    RowType,
    TupleType,
    Typed,
    boolean,
    element_type,
    integer,
)
from cellengine.core.errors import suggest

_NOT_WRITABLE = "the array is read-only. Pass a copy, or an array that can be written."


class SliceBounds(NamedTuple):
    start: Operand | None = None
    stop: Operand | None = None
    step: Operand | None = None


Subscripts = Sequence[Typed | SliceBounds]


def type_of_array(value: Typed) -> ArrayType:
    if not isinstance(value.type, ArrayType):
        raise NotCompilable(f"{value.type} is used as an array")
    return value.type


def shape_of(array: Typed) -> tuple[Operand, ...]:
    return array.parts[2 : 2 + type_of_array(array).ndim]


def size_of(code: FunctionCode, array: Typed) -> Operand:
    size, *others = shape_of(array)
    for length in others:
        size = code.multiply(size, length, fits=True)
    return size


def _is_read_only(code: FunctionCode, owner: Operand) -> Operand:
    return code.compare("!=", code.bit_and(owner, word(READ_ONLY)), word(0))


def require_writable(code: FunctionCode, value: Typed) -> None:
    if code.checks_indexes:
        code.require(code.invert(_is_read_only(code, value.parts[1])), ValueError, _NOT_WRITABLE)


def position(
    code: FunctionCode, index: Typed, length: Operand, what: str, written: Typed | None = None
) -> Operand:
    """Where an index falls among `length` items. `written` is an array that must be writable too."""
    index = code.present(index)
    if index.type == BOOL and "axis" in what:
        raise NotCompilable(
            "an array's index is a bool, which numpy takes for a mask", "Convert it with int()."
        )
    at = index.operand if index.type == UINT else as_int(code, index, "an index")
    if index.type != UINT and (code.like_python or at.constant is not None):
        negative = code.compare("<", at, word(0))
        at = at if negative.constant == 0 else code.select(negative, code.add(at, length), at)
    if code.checks_indexes:
        # One test for both mistakes leaves the loop one way out, so that it can still be vectorised.
        frozen = _is_read_only(code, written.parts[1]) if written else ir.FALSE
        inside = code.compare("<", at, code.select(frozen, word(0), length), signed=False)
        if inside.constant != 1:
            onward, code.block = code.branch(inside, likely=True)
            message = "index ", index, f" is out of bounds for {what} ", integer(length)
            site = code.site(IndexError, pieces_of(message))
            if written:
                site = code.select(frozen, code.site(ValueError, (_NOT_WRITABLE,)), site)
            code.fail_at(site, [index, integer(length)])
            code.block = onward
    return at


def address_of(code: FunctionCode, array: Typed, positions: Sequence[Operand]) -> Operand:
    """Of the element at these positions, which are not checked. Missing ones at the end are 0."""
    type, address = type_of_array(array), array.parts[0]
    if not type.contiguous:
        for at, stride in zip(positions, strides_of(code, array), strict=False):
            address = code.offset(address, code.multiply(at, stride, fits=True))
        return address
    flat = positions[0]
    for axis, length in enumerate(shape_of(array)[1:], 1):
        flat = code.multiply(flat, length, fits=True)
        flat = code.add(flat, positions[axis], fits=True) if axis < len(positions) else flat
    return code.offset(address, flat, type.element.dtype.itemsize)


def load(code: FunctionCode, type: NumberType | RowType, address: Operand, owner: Operand) -> Typed:
    """Numpy does not promise that an array is aligned."""
    if isinstance(type, RowType):
        return Typed(type, (address, owner))
    if type == BOOL:
        return boolean(code.compare("!=", code.load(ir.I8, address), ir.constant(ir.I8, 0)))
    return Typed(type, (code.load(type.layout[0], address, align=1),))


def store(
    code: FunctionCode, type: NumberType | RowType, address: Operand, value: Typed, wraps: bool = False
) -> None:
    if isinstance(type, RowType):
        if value.type != type:
            raise NotCompilable(f"{value.type} is assigned to {type}", "Assign its fields one by one.")
        code.copy_bytes(address, value.parts[0], word(type.dtype.itemsize))
        return
    operand = cast(code, value, type, wraps=wraps).operand
    code.store(address, code.convert(operand, ir.I8, signed=False) if type == BOOL else operand, align=1)


def _overwrite(
    code: FunctionCode, target: Typed, type: NumberType | RowType, address: Operand, value: Typed
) -> None:
    """`store`, into an array or a row that may have been there before the function was called."""
    if code.facts.before_write:
        code.facts.before_write(code, target.parts[1], address, type.dtype.itemsize)
    store(code, type, address, value)


def item(code: FunctionCode, array: Typed, *positions: Operand) -> Typed:
    """The element, or the view of the remaining axes, at positions that are known to be inside."""
    type, address, taken = type_of_array(array), address_of(code, array, positions), len(positions)
    if taken == type.ndim:
        return load(code, type.element, address, array.parts[1])
    strides = () if type.contiguous else strides_of(code, array)[taken:]
    view = ArrayType(type.element, type.ndim - taken, type.contiguous)
    return Typed(view, (address, array.parts[1], *shape_of(array)[taken:], *strides))


def _positions(code: FunctionCode, array: Typed, indexes: Sequence[Typed], writing: bool) -> list[Operand]:
    return [
        position(code, index, length, f"axis {axis} with size", array if writing and not axis else None)
        for axis, (index, length) in enumerate(zip(indexes, shape_of(array), strict=False))
    ]


def _plain_indexes(array: Typed, subscripts: Subscripts) -> list[Typed] | None:
    type = type_of_array(array)
    if not 0 < len(subscripts) <= type.ndim:
        dimensions = f"{type.ndim} dimension{'s' * (type.ndim > 1)}"
        cause = f"the array has {dimensions}, but {len(subscripts)} indexes are given"
        raise NotCompilable(cause, "Pass an array of the shape that the function expects.")
    indexes = [each for each in subscripts if isinstance(each, Typed)]
    return indexes if len(indexes) == len(subscripts) else None


def read(code: FunctionCode, array: Typed, subscripts: Subscripts) -> Typed:
    """`array[subscripts]`."""
    if (indexes := _plain_indexes(array, subscripts)) is not None:
        return item(code, array, *_positions(code, array, indexes, False))
    type, starts, shape, strides = type_of_array(array), [], list[Operand](), []
    contiguous, whole = type.contiguous, [SliceBounds()] * (type.ndim - len(subscripts))
    axes = zip([*subscripts, *whole], shape_of(array), strides_of(code, array), strict=True)
    for axis, (subscript, length, stride) in enumerate(axes):
        contiguous &= not shape or subscript == SliceBounds()
        if isinstance(subscript, Typed):
            starts.append(position(code, subscript, length, f"axis {axis} with size"))
            continue
        start, count, step = sliced(code, subscript, length)
        contiguous &= step.constant == 1
        starts.append(start)
        shape.append(count)
        strides.append(code.multiply(stride, step))
    parts = address_of(code, array, starts), array.parts[1], *shape, *(() if contiguous else strides)
    return Typed(ArrayType(type.element, len(shape), contiguous), parts)


def steps_between(code: Builder, start: Operand, stop: Operand, step: Operand) -> Operand:
    """`len(range(start, stop, step))`, unsigned, for a step that is not 0."""
    backward = code.compare("<", step, word(0))
    low, high = code.select(backward, stop, start), code.select(backward, start, stop)
    count, stride = code.subtract(high, low), code.select(backward, code.negate(step), step)
    if stride.constant != 1:
        count = code.add(code.divide(code.subtract(count, word(1)), stride, signed=False), word(1))
    return code.select(code.compare("<", low, high), count, word(0))


def sliced(code: FunctionCode, bounds: SliceBounds, length: Operand) -> tuple[Operand, Operand, Operand]:
    """A slice's first position, its length and its step."""
    step = bounds.step or word(1)
    if bounds == SliceBounds():
        return word(0), length, step
    code.require(code.compare("!=", step, word(0)), ValueError, "slice step cannot be zero")
    backward = code.compare("<", step, word(0))
    low = code.select(backward, word(-1), word(0))
    high = code.add(length, low)

    def clipped(bound: Operand | None, default: Operand) -> Operand:
        if bound is None:
            return default
        from_end = code.intrinsic("smax", code.add(bound, length), low)
        return code.select(code.compare("<", bound, word(0)), from_end, code.intrinsic("smin", bound, high))

    start = clipped(bounds.start, code.select(backward, high, low))
    stop = clipped(bounds.stop, code.select(backward, low, high))
    first = start if backward.constant == 0 else code.intrinsic("smax", start, word(0))
    return first, steps_between(code, start, stop, step), step


def write(code: FunctionCode, array: Typed, subscripts: Subscripts, value: Typed) -> None:
    """`array[subscripts] = value`."""
    type, indexes = type_of_array(array), _plain_indexes(array, subscripts)
    if indexes is not None and len(indexes) == type.ndim:
        address = address_of(code, array, _positions(code, array, indexes, True))
        _overwrite(code, array, type.element, address, value)
    else:
        assign(code, read(code, array, subscripts), value)


def each_position(
    code: FunctionCode, shape: Sequence[Operand], body: Callable[..., object], *outer: Operand
) -> None:
    """Run what `body` adds for the positions of every element, in C's order."""
    if len(outer) == len(shape):
        body(*outer)
    else:
        code.repeat(
            shape[len(outer)], lambda at: each_position(code, shape, body, *outer, at), code.loop_hints
        )


def assign(
    code: FunctionCode, target: Typed, value: Typed, combine: Callable[[Typed, Typed], Typed] | None = None
) -> None:
    """Set every element from a number, a tuple, or an array that has the shape of the target's last axes.

    With `combine`, an element becomes the result of that on its old value and the new one.
    """
    type, shape, value = type_of_array(target), shape_of(target), code.present(value)
    require_writable(code, target)
    if isinstance(value.type, TupleType):
        if type.ndim == 1 and combine is None:
            _require_length(code, shape[0], word(len(value.type.items)))
            for index, each in enumerate(value.items()):
                _overwrite(code, target, type.element, address_of(code, target, [word(index)]), each)
            return
        value = from_tuple(code, value, type.element)
    axes = value.type.ndim if isinstance(value.type, ArrayType) else 0
    if axes > type.ndim:
        raise NotCompilable(f"{value.type} is assigned to {type}")
    if axes:
        for ours, theirs in zip(shape[-axes:], shape_of(value), strict=True):
            _require_length(code, ours, theirs)
        if value.type == type and type.contiguous and combine is None and not code.facts.before_write:
            _copy_bytes(code, target, value)
            return
        value = copy(code, value)  # The two may overlap.

    def one(*positions: Operand) -> None:
        new = item(code, value, *positions[-axes:]) if axes else value
        new = combine(item(code, target, *positions), new) if combine else new
        _overwrite(code, target, type.element, address_of(code, target, positions), new)

    each_position(code, shape, one)


def _copy_bytes(code: FunctionCode, target: Typed, source: Typed) -> None:
    """Between contiguous arrays of one type and shape."""
    size = code.multiply(size_of(code, target), word(type_of_array(target).element.dtype.itemsize))
    code.copy_bytes(target.parts[0], source.parts[0], size)


def _require_length(code: FunctionCode, ours: Operand, theirs: Operand) -> None:
    if code.checks_indexes:
        message = integer(theirs), " values are assigned to an axis with size ", integer(ours)
        code.require(code.compare("==", ours, theirs), ValueError, *message)


def new_array(
    code: FunctionCode, element: NumberType | RowType, shape: Sequence[Operand], zeroed: bool
) -> Typed:
    if not shape:
        raise NotCompilable("an array has no dimensions", "Use a plain number.")
    size, fits = word(element.dtype.itemsize), ir.TRUE
    for length in shape:
        size, overflowed = code.overflowing("mul", size, length)
        fits = code.both(fits, code.invert(overflowed), code.compare(">=", length, word(0)))
    code.require(fits, ValueError, "an array's size is negative, or too large")
    return Typed(ArrayType(element, len(shape), True), (*heap.allocate(code, size, zeroed=zeroed), *shape))


def copy(code: FunctionCode, array: Typed, element: NumberType | RowType | None = None) -> Typed:
    """A new contiguous array. In another `element` type, integers wrap as in numpy's `astype`."""
    type, shape = element or type_of_array(array).element, shape_of(array)
    made = new_array(code, type, shape, False)
    if made.type == array.type:
        _copy_bytes(code, made, array)
    else:
        each_position(
            code,
            shape,
            lambda *at: store(code, type, address_of(code, made, at), item(code, array, *at), True),
        )
    return made


def leaves(value: Typed) -> tuple[tuple[int, ...], list[Typed]]:
    """The shape of nested tuples, and what they hold."""
    if not isinstance(value.type, TupleType):
        return (), [value]
    inner = list(map(leaves, value.items()))
    if len({shape for shape, _ in inner}) > 1:
        raise NotCompilable("the rows of an array differ in length")
    return (len(inner), *(inner[0][0] if inner else ())), [leaf for _, each in inner for leaf in each]


def from_tuple(code: FunctionCode, value: Typed, element: NumberType | RowType) -> Typed:
    shape, numbers = leaves(value)
    made = new_array(code, element, list(map(word, shape)), False)
    for index, number in enumerate(numbers):
        store(code, element, code.offset(made.parts[0], word(index), element.dtype.itemsize), number)
    return made


def field_of(code: FunctionCode, value: Typed, name: str) -> tuple[NumberType | RowType, Operand]:
    """The type of a field of a structured array or of one of its rows, and its first address."""
    row = value.type.element if isinstance(value.type, ArrayType) else value.type
    fields = row.dtype.fields if isinstance(row, RowType) else None
    if fields is None or name not in fields:
        raise NotCompilable(f'{value.type} has no field "{name}"', suggest(name, fields or (), "fields"))
    return element_type(fields[name][0]), code.offset(value.parts[0], word(fields[name][1]))


def read_field(code: FunctionCode, value: Typed, name: str) -> Typed:
    type, address = field_of(code, value, name)
    if not isinstance(value.type, ArrayType):
        return load(code, type, address, value.parts[1])
    parts = address, value.parts[1], *shape_of(value), *strides_of(code, value)
    return Typed(ArrayType(type, value.type.ndim, False), parts)


def write_field(code: FunctionCode, target: Typed, name: str, value: Typed) -> None:
    if isinstance(target.type, ArrayType):
        assign(code, read_field(code, target, name), value)
    else:
        require_writable(code, target)
        _overwrite(code, target, *field_of(code, target, name), value)
