"""Whole arrays in compiled code: how they are held, read, made and assigned.

A small result lives in registers, as a `Vector`. That cannot be changed, so if the code does change one, the
next pass makes the arrays of its line in the arena instead, where large ones are anyway.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from cellengine.compiler.codegen.ir import F64, FALSE, I8, I64, POINTER, MachineType, Operand, word
from cellengine.compiler.native import arrays
from cellengine.compiler.native.frame import IN_BLOCK
from cellengine.compiler.native.types import ArrayType, NumberType, Typed, element_type
from cellengine.compiler.systems import arena, containers, kinds, undo
from cellengine.compiler.systems.body import Body
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.errors import Unreachable, Unsupported
from cellengine.compiler.systems.fields import from_native_number
from cellengine.compiler.systems.kinds import AnyContext, Group, Keyed, Kind, Value, is_color
from cellengine.compiler.systems.lazy_kinds import Array, ArrayLike, FieldRows, ReadAsArray
from cellengine.compiler.systems.numpy_scalars import Dtype, NumpyScalar, cast, dtype_of, is_scalar, plain
from cellengine.core.schema.field import Field

SMALL = 16
"""An array of at most this many elements is worked on in straight code, and a larger one in loops."""
LARGEST = 2**26
Positions = Sequence[Operand]


class Vector(ArrayLike, Keyed):
    """`lines` are those that may have made it. `verdict` is `all` or `any`, if that is its truth."""

    python_type = np.ndarray

    def __init__(
        self, dtype: Dtype, shape: tuple[int, ...], lines: frozenset[Any], verdict: str = ""
    ) -> None:
        self.dtype, self.shape, self.lines, self.verdict = dtype, shape, lines, verdict

    @property
    def layout(self) -> tuple[MachineType, ...]:
        return NumpyScalar(self.dtype).layout * math.prod(self.shape)

    @property
    def noun(self) -> str:
        return f"an array of {self.dtype} with the shape {list(self.shape)}"

    def united(self, other: Kind) -> Kind | None:
        if not isinstance(other, Vector | Made) or (other.dtype, other.shape) != (self.dtype, self.shape):
            return None
        if isinstance(other, Made):
            return other
        alike = other.verdict == self.verdict
        return Vector(self.dtype, self.shape, self.lines | other.lines, self.verdict) if alike else None

    def widened(self, context: AnyContext, value: Value, to: Kind) -> Value | None:
        if isinstance(to, Made) and value.kind == self:  # The next pass replaces this code.
            keep_in_memory(context, self)
            return Value(to, tuple(Operand(type, 0) for type in to.layout))
        return Value(to, value.parts) if isinstance(to, Vector) else None


class Made(Array):
    """An array in the arena, or a view of one. `shape` is None unless it is known."""

    def __init__(self, type: ArrayType, shape: tuple[int, ...] | None, is_result: bool = False) -> None:
        super().__init__(type)
        self.dtype, self.shape, self.is_result = type.element.dtype, shape, is_result

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Made) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash((self.type, self.shape))

    @property
    def in_arena(self) -> bool:
        return True

    def arrays(self, value: Value) -> list[Typed]:
        return []


class FieldView(ArrayLike, Keyed):
    """A slice of an array field, with the parts of a native array that is not contiguous."""

    def __init__(self, field: Field, ndim: int) -> None:
        self.field, self.ndim = field, ndim

    @property
    def layout(self) -> tuple[MachineType, ...]:
        return (POINTER, *[I64] * (1 + 2 * self.ndim))

    @property
    def noun(self) -> str:
        return f"a slice of {self.field.path}"


class Elements(NamedTuple):
    """An array, a sequence or one value, as numpy takes it. `get` emits the reading of an element."""

    shape: tuple[Operand, ...]
    get: Callable[[Positions], Value]
    kind: Kind | None
    """That of every element, if they have the same."""


def known(shape: Positions) -> tuple[int, ...] | None:
    lengths = tuple(length.constant for length in shape)
    return None if None in lengths else lengths


def is_small(shape: Positions) -> bool:
    return (lengths := known(shape)) is not None and math.prod(lengths) <= SMALL


def size_of(body: Body, shape: Positions) -> Operand:
    return reduce(body.multiply, shape, word(1))


def keep_in_memory(context: Context, kind: Vector) -> None:
    """Have the next pass make such vectors in the arena."""
    if not kind.lines:
        raise Unsupported(f"{kind.noun} is changed, which cannot be compiled for this one")
    if not kind.lines <= context.inputs.changed_arrays:
        context.inputs.changed_arrays |= kind.lines
        context.body.facts.changed = context.body.facts.outdated = True


def field_of(context: Context, value: Value) -> Field | None:
    kind = value.kind
    if isinstance(kind, FieldRows):
        return context.fields.field(kind.cell, kind.field)
    return kind.field if isinstance(kind, FieldView) else None


def memory(context: Context, value: Value) -> Typed:
    """Any array but a `Vector`, as native code has it."""
    kind, parts, field = value.kind, value.parts, field_of(context, value)
    if field is None:
        assert isinstance(kind, kinds.NumpyArray)
        if not isinstance(kind.type.element, NumberType):
            raise Unsupported("only native functions can use a structured array")
        shape = getattr(kind, "shape", None) or ()
        return Typed(kind.type, (*parts[:2], *map(word, shape), *parts[2 + len(shape) :]))
    if isinstance(kind, FieldView):
        return Typed(ArrayType(element_type(field.dtype), kind.ndim, False), parts)
    assert isinstance(kind, FieldRows)
    shape = field.shape[kind.depth :]
    first = context.fields.element(field, context.body.multiply(value.operand, word(math.prod(shape))))
    return Typed(ArrayType(element_type(field.dtype), len(shape), True), (first, word(0), *map(word, shape)))


def lent(context: Context, value: Value) -> Typed:
    """A vector, for a native function, which may change it."""
    if not isinstance(value.kind, Vector):
        raise Unsupported(f"{value.kind.noun} is passed to a native function, where its copy() would compile")
    keep_in_memory(context, value.kind)
    raise context.body.hand_back()


def load(context: Context, value: Value, array: Typed, at: Positions) -> Value:
    """An element, as indexing gives it: one of Python's numbers from a field, and else one of numpy's."""
    body, type = context.body, arrays.type_of_array(array).element
    with body.native() as code:
        place = arrays.address_of(code, array, at)
    if field := field_of(context, value):
        return context.fields.load(field, place)
    assert isinstance(type, NumberType)
    stored = body.load(I8 if type.kind == "b" else type.layout[0], place, align=1, region="numpy")
    number = from_native_number(body, Typed(type, (body.nonzero(stored) if type.kind == "b" else stored,)))
    return Value(NumpyScalar(type.dtype), number.parts)


def _stored_form(body: Body, value: Value, dtype: Dtype) -> Operand:
    machine = MachineType("float" if dtype.kind == "f" else "int", 8 * dtype.itemsize)
    return body.convert(cast(body, value, dtype).operand, machine, signed=dtype.kind != "b")


def store(context: Context, value: Value, array: Typed, at: Positions, element: Value) -> None:
    body = context.body
    with body.native() as code:
        place = arrays.address_of(code, array, at)
        arrays.require_writable(code, array)
    if field := field_of(context, value):
        context.fields.store(field, place, element)
        return
    if not is_scalar((element := body.present(element)).kind):
        raise Unsupported(f"{element.kind.noun} is assigned to an element of an array")
    stored = _stored_form(body, element, arrays.type_of_array(array).element.dtype)
    if isinstance(value.kind, Made):
        body.store(place, stored, region="numpy")
    else:
        # An array that a native function made may be freed before the turn ends, so it is never restored.
        with body.when(body.same(body.bit_and(array.parts[1], word(IN_BLOCK)), word(0))):
            undo.before_write(body, place, stored.type.size)
        body.store(place, stored, region="numpy")


def is_sequence(kind: Kind) -> bool:
    if isinstance(kind, Group):
        return issubclass(kind.form, tuple | list)
    form = getattr(kind, "python_type", None) or getattr(kind, "form", None)
    return isinstance(kind, kinds.NumberList) or form in (list, tuple, range)


def is_array(kind: Kind) -> bool:
    """Whether numpy takes it for an array, as an index."""
    is_list = is_sequence(kind) and not issubclass(getattr(kind, "form", list), tuple)
    return is_list or isinstance(kind, ArrayLike | ReadAsArray)


def marked_as_result(array: Value) -> Value:
    kind = array.kind
    return Value(Made(kind.type, kind.shape, True), array.parts) if isinstance(kind, Made) else array


def elements(context: Context, value: Value, *, wide: bool = True, numbers: bool = True) -> Elements:
    """An array field's numbers have 64 bits if `wide`. Without `numbers`, elements are left as they are."""
    body = context.body
    value = body.present(value)
    if isinstance(value.kind, ReadAsArray):
        value = value.kind.copied(context, value)
    kind = value.kind
    if isinstance(kind, Vector):
        scalars = [Value(NumpyScalar(kind.dtype), (part,)) for part in value.parts]
        return _listed(body, kind.shape, scalars)
    if isinstance(kind, ArrayLike | kinds.NumpyArray):
        return _in_memory(context, value, wide, numbers)
    if not is_sequence(kind) or (is_color(kind) and not numbers):
        if numbers and not is_scalar(kind):
            value = body.number(value)
        return Elements((), lambda _: value, value.kind)
    walk = containers.walk(context.fields, value)
    if walk.length.constant is None or walk.length.constant > 4 * SMALL:
        return _walked(context, walk, numbers)
    rows = [
        elements(context, walk.item(word(index)), wide=wide, numbers=numbers)
        for index in range(walk.length.constant)
    ]
    shapes = {known(row.shape) for row in rows} or {()}
    if len(shapes) > 1 or (inner := shapes.pop()) is None:
        raise Unsupported("the rows of an array must have one length, which is known when compiling")
    leaves = [row.get(at) for row in rows for at in every_position(inner)]
    if numbers:
        dtype = common_dtype([leaf.kind for leaf in leaves])
        leaves = [cast(body, leaf, dtype) for leaf in leaves]
    return _listed(body, (len(rows), *inner), leaves)


def common_dtype(given: list[Kind]) -> Dtype:
    """That of an array that is made from such numbers."""
    sure = [dtype_of(kind) for kind in given if kind != kinds.MIXED]
    if kinds.MIXED in given:
        if not any(dtype.kind == "f" for dtype in sure):
            raise Unsupported("an array is made of numbers that may all be ints, or not: use float() on one")
        sure.append(np.dtype(float))
    return np.result_type(*sure) if sure else np.dtype(float)


def _walked(context: Context, walk: kinds.Walk, numbers: bool) -> Elements:
    body = context.body
    body.require(body.nonzero(walk.length), cause="an array is made from an empty list")
    first = elements(context, walk.item(word(0)), wide=False, numbers=numbers)

    def get(at: Positions) -> Value:
        row = elements(context, walk.item(at[0]), wide=False, numbers=numbers)
        same = map(body.same, row.shape, first.shape)
        body.require(body.both(*same), cause="the rows of an array differ in length")
        item = row.get(at[1:])
        return cast(body, item, common_dtype([item.kind])) if numbers else item

    if not first.shape:
        return Elements((walk.length,), get, get([word(0)]).kind)
    body.require(body.nonzero(size_of(body, first.shape)), cause="an array is made from empty rows")
    return Elements((walk.length, *first.shape), get, first.kind)


def _listed(body: Body, shape: tuple[int, ...], leaves: list[Value]) -> Elements:
    def get(at: Positions) -> Value:
        flat = word(0)
        for position, length in zip(at, shape, strict=True):
            flat = body.add(body.multiply(flat, word(length)), position)
        if flat.constant is not None:
            return leaves[flat.constant]  # type: ignore[no-any-return]
        if alike is None:
            return body.dispatch(flat, [lambda leaf=leaf: leaf for leaf in leaves])  # type: ignore[misc]
        return Value(
            alike, tuple(body.pick(flat, each) for each in zip(*(leaf.parts for leaf in leaves), strict=True))
        )

    if not leaves:
        raise Unsupported("an empty array cannot be compiled")
    alike = leaves[0].kind if all(leaf.kind == leaves[0].kind for leaf in leaves) else None
    return Elements(tuple(map(word, shape)), get, alike)


def _in_memory(context: Context, value: Value, wide: bool, numbers: bool) -> Elements:
    body, array, field = context.body, memory(context, value), field_of(context, value)
    type, shape = arrays.type_of_array(array), context.inputs.fixed_shape(arrays.shape_of(array), SMALL)
    array = Typed(type, (*array.parts[:2], *shape, *array.parts[2 + len(shape) :]))
    if field and not numbers:
        return Elements(shape, lambda at: load(context, value, array, at), None)
    if field and not field.is_number:
        raise Unsupported(f"{field.path} does not hold numbers, so only its elements can be used")
    if not (field or type.contiguous):  # numpy keeps the order in memory, which decides how sums round.
        strides = array.parts[2 + len(shape) :]
        body.require(
            body.both(*(body.compare(">=", a, b) for a, b in itertools.pairwise(strides))),
            cause="an array's rows are not in order in memory",
        )
    dtype = type.element.dtype
    if field and wide and field.type not in ("bool", "u64"):
        dtype = np.dtype(float if dtype.kind == "f" else np.int64)
    kind = NumpyScalar(dtype)
    return Elements(shape, lambda at: Value(kind, plain(load(context, value, array, at)).parts), kind)


def flat(body: Body, source: Elements, index: Operand) -> Value:
    """An element by its number among all."""
    at: list[Operand] = []
    for length in source.shape[:0:-1]:
        if index.constant is not None and length.constant is not None:
            index, rest = map(word, divmod(index.constant, length.constant))
        else:
            index, rest = body.divide(index, length), body.remainder(index, length)
        at.insert(0, rest)
    return source.get([index, *at][: len(source.shape)])


def every_position(shape: tuple[int, ...]) -> list[Positions]:
    return list(itertools.product(*([word(index) for index in range(length)] for length in shape)))


def for_each(
    body: Body, shape: Positions, emit: Callable[[Positions], object], outer: Positions = ()
) -> None:
    """Emit code for every position, in order."""
    if is_small(shape) and (not outer or not shape or shape[0].constant <= 4):
        for at in every_position(known(shape) or ()):
            emit((*outer, *at))
        return

    def turn(index: Operand) -> None:
        try:
            for_each(body, shape[1:], emit, (*outer, index))
        except Unreachable:
            raise Unsupported("numpy raises for every element of this array") from None

    body.go_alone()
    body.scope.loops.append((body.block, shape[0].constant))
    try:
        body.repeat(shape[0], turn)
    finally:
        body.scope.loops.pop()


def broadcast(body: Body, given: list[Elements], shape: Positions | None = None) -> list[Elements]:
    """The same arrays with one shape. Only a 1 that is known when compiling is repeated."""
    if shape is None:
        axes = itertools.zip_longest(*(each.shape[::-1] for each in given), fillvalue=word(1))
        shape = [max(axis, key=lambda n: (n.constant != 1, n.constant is not None)) for axis in axes][::-1]

    def spread(each: Elements) -> Elements:
        if len(each.shape) > len(shape):
            raise body.hand_back("the shapes of arrays do not fit")
        for own, wanted in zip(each.shape[::-1], shape[::-1], strict=False):
            if own.constant != 1 and own is not wanted:
                body.require(body.same(own, wanted), cause="the shapes of arrays do not fit")

        def get(at: Positions) -> Value:
            pairs = zip(at[len(at) - len(each.shape) :], each.shape, strict=True)
            return each.get([word(0) if length.constant == 1 else index for index, length in pairs])

        return Elements(tuple(shape), get, each.kind)

    return list(map(spread, given))


def vector(values: list[Value], shape: tuple[int, ...], lines: frozenset[Any], verdict: str = "") -> Value:
    if not values:
        raise Unsupported("an empty array cannot be compiled")
    kind = Vector(dtype_of(values[0].kind), shape, lines, verdict)
    return Value(kind, tuple(value.operand for value in values))


def _room_for(body: Body, shape: Positions) -> Operand:
    body.require(body.both(*(body.between(0, length, LARGEST) for length in shape)))
    size = reduce(body.multiply, (body.convert(length, F64) for length in shape))
    body.require(body.smaller(size, LARGEST), cause="an array is too large")
    return arena.allocate(body, body.multiply(size_of(body, shape), word(8)))


def allocated(context: Context, shape: Positions, element: Kind) -> Value:
    """A new array in the arena, all of whose elements are yet to be written."""
    kind = Made(ArrayType(element_type(dtype_of(element)), len(shape), True), known(shape))
    return Value(kind, (_room_for(context.body, shape), word(0), *shape))


def made(context: Context, shape: Positions, get: Callable[[Positions], Value]) -> Value:
    """A new array, whose elements all have one kind. With no axes, it is the one element."""
    body, lengths, line = context.body, known(shape), context.body.place[:2]
    if not shape:
        return get(())
    if lengths and is_small(shape) and line not in context.inputs.changed_arrays:
        return vector(list(map(get, every_position(lengths))), lengths, frozenset([line]))
    start = _room_for(body, shape)
    found: list[Value] = []

    def fill(at: Positions) -> None:
        element = get(at)
        kind = Made(ArrayType(element_type(dtype_of(element.kind)), len(shape), True), lengths)
        found.append(array := Value(kind, (start, word(0), *shape)))
        store(context, array, memory(context, array), at, element)

    for_each(body, shape, fill)
    if not found:
        raise Unsupported("an empty array cannot be compiled")
    return found[0]


def mapped(context: Context, emit: Callable[..., Value], *values: Value) -> Value:
    """`emit(body, *numbers)` for the elements of arrays that are broadcast, or for single numbers."""
    given = broadcast(context.body, [elements(context, value) for value in values])
    return made(context, given[0].shape, lambda at: emit(context.body, *(each.get(at) for each in given)))


def read_now(context: Context, value: Value, *, numbers: bool) -> Elements:
    """The elements as they are now, whatever is written later."""
    source = elements(context, value, wide=False, numbers=numbers)
    if not isinstance(value.kind, ArrayLike) or isinstance(value.kind, Vector):
        return source
    if is_small(source.shape) and (shape := known(source.shape)):
        return _listed(context.body, shape, list(map(source.get, every_position(shape))))
    return elements(context, made(context, source.shape, elements(context, value, wide=False).get))


def encode_all(context: Context, field: Field, value: Value) -> list[Operand]:
    """Each element as `Fields.encode` gives it, of one value for all or an array of the field's shape."""
    body, source = context.body, elements(context, value, wide=False, numbers=False)
    if math.prod(field.shape) > 16 * SMALL or (field.type == "color" and source.shape):
        raise Unsupported(f"only Python can give {field.path} its many values at once")
    if source.shape:
        alike = len(source.shape) == len(field.shape)
        body.require(body.both(*map(body.same, source.shape, map(word, field.shape))) if alike else FALSE)
    return [
        context.fields.encode(field, source.get(at[: len(source.shape)]))
        for at in every_position(field.shape)
    ]


def require_fit(context: Context, target: Value, source: Elements) -> None:
    """Python checks a single value even where it is assigned to no element."""
    if source.shape:
        return
    if field := field_of(context, target):
        context.fields.encode(field, source.get(()))
    else:
        cast(context.body, source.get(()), arrays.type_of_array(memory(context, target)).element.dtype)


def assign(
    context: Context, target: Value, value: Value, *, fresh: bool = False, exact: bool = False
) -> None:
    """`target[...] = value`. A `fresh` value shares no memory. An `exact` one has the shape, or none."""
    body, field = context.body, field_of(context, target)
    if isinstance(target.kind, Vector):
        keep_in_memory(context, target.kind)
        raise body.hand_back()
    if field:
        context.fields.require_writable()
    value = body.present(value)
    if field and field.type == "color" and isinstance(value.kind, Group) and not is_color(value.kind):
        raise Unsupported(f"a {value.kind.form.__name__} is assigned to many colours of {field.path}")
    array = memory(context, target)
    shape = context.inputs.fixed_shape(arrays.shape_of(array), SMALL)
    source = (elements if fresh else read_now)(context, value, numbers=False)
    if exact and source.shape:
        if len(source.shape) != len(shape):
            raise body.hand_back("the shapes of arrays do not fit")
        body.require(body.both(*map(body.same, source.shape, shape)), cause="the shapes of arrays do not fit")
    require_fit(context, target, source)
    (source,) = broadcast(body, [source], shape)
    for_each(body, shape, lambda at: store(context, target, array, at, source.get(at)))
