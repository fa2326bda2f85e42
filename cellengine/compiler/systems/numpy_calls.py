"""numpy's operators, functions and methods, on arrays, array fields and scalars."""

import ast
from collections.abc import Callable
from functools import cache, partial, reduce
from typing import Any

import numpy as np

from cellengine.compiler.codegen.ir import FALSE, I64, TRUE, Operand, word
from cellengine.compiler.native import arrays
from cellengine.compiler.systems import (
    comparison,
    containers,
    kinds,
    numpy_building,
    numpy_reductions,
    numpy_scalars,
)
from cellengine.compiler.systems.body import Body
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.kinds import Choice, Outside, Value
from cellengine.compiler.systems.lazy_kinds import ArrayLike, LibraryFunction, ReadAsArray
from cellengine.compiler.systems.numpy_arrays import (
    Vector,
    assign,
    broadcast,
    elements,
    encode_all,
    field_of,
    is_sequence,
    is_small,
    known,
    lent,
    made,
    mapped,
    memory,
    size_of,
)
from cellengine.compiler.systems.numpy_scalars import (
    UFUNCS,
    Dtype,
    NumpyScalar,
    apply,
    cast,
    dtype_of,
    is_scalar,
    plain,
)
from cellengine.compiler.systems.registry import call_checked
from cellengine.core.store.whole_numbers import GROWING

__all__ = ["assign", "encode_all", "lent"]

_NONE = Value(kinds.NONE)
READING_METHODS = (
    *("all", "any", "argmax", "argmin", "argsort", "astype", "clip", "copy", "cumsum", "dot", "flatten"),
    *("max", "mean", "min", "nonzero", "prod", "round", "std", "sum", "tolist", "var"),
)
_SHARING = ("asarray", "ravel", "reshape")


def constant(number: Any) -> Value:
    """One of numpy's scalars."""
    return Value(NumpyScalar(number.dtype), kinds.constant(number.item()).parts)


def _ufunc(ufunc: np.ufunc, context: Context, *values: Value) -> Value:
    if len(values) != ufunc.nin:
        raise Unsupported(f"numpy.{ufunc.__name__} takes only its {ufunc.nin} inputs in compiled code")
    return mapped(context, lambda body, *numbers: apply(body, ufunc, *numbers), *values)


def _mixed_in(value: Value) -> list[Value]:
    if isinstance(value.kind, kinds.Group):
        return [number for item in value.items() for number in _mixed_in(item)]
    return [value] if value.kind == kinds.MIXED else []


def _settled(body: Body, whole: bool, value: Value) -> Value:
    if isinstance(kind := value.kind, kinds.Group) and _mixed_in(value):
        return kinds.group(kind.form, [_settled(body, whole, item) for item in value.items()], kind.keys)
    if kind != kinds.MIXED:
        return value
    return kinds.integer(body.convert(value.operand, I64)) if whole else kinds.real(value.operand)


def _as_ints_or_floats(body: Body, emit: Callable[..., Value], *values: Value) -> Value:
    """Of the numbers that may be ints or floats, one float makes numpy take all for floats."""
    flags = [number.parts[1] for value in values for number in _mixed_in(value)]
    if not flags:
        return emit(*values)

    def case(whole: bool) -> Value:
        return body.attempt_part(whole, emit, *(_settled(body, whole, value) for value in values))

    return body.fork(body.both(*flags), partial(case, True), partial(case, False))


def as_plain(context: Context, value: Value) -> Value:
    """The value, with a copy in place of each array that is read where it is stored."""
    kind = value.kind
    if isinstance(kind, kinds.Group) and any(isinstance(item, ReadAsArray) for item in kind.items):
        return kinds.group(kind.form, [as_plain(context, item) for item in value.items()], kind.keys)
    return kind.copied(context, value) if isinstance(kind, ReadAsArray) else value


def operands(context: Context, function: Any, values: list[Value]) -> list[Value]:
    """`as_plain` for each. Where a result could wrap round, a field's integers are given 64 bits."""
    given = [as_plain(context, value) for value in values]
    narrow = [
        isinstance(each.kind, ReadAsArray) and each.kind.dtype.kind in "iu" and each.kind.dtype.itemsize < 8
        for each in values
    ]
    if not any(narrow) or not isinstance(function, np.ufunc) or function not in GROWING:
        return given
    found = [elements(context, each).kind or kinds.NONE for each in given]
    if any(each != kinds.MIXED and dtype_of(each).kind == "f" for each in found):
        return given
    wide = Value(LibraryFunction("numpy.int64"))
    return [
        _array(context, each, wide) if widens else each for each, widens in zip(given, narrow, strict=True)
    ]


def snapshot(context: Context, value: Value) -> Value:
    """A copy of an array or a sequence, which no later write changes."""
    is_many = isinstance(value.kind, ArrayLike | ReadAsArray) or is_sequence(value.kind)
    return _array(context, value) if is_many else value


def operate(context: Context, op: type, *values: Value) -> Value | None:
    """An operator, of which at least one side is an array or one of numpy's scalars."""
    if op is ast.Is or any(each.kind == kinds.NONE for each in values):
        return None
    if op in (ast.Eq, ast.NotEq) and any(isinstance(each.kind, kinds.Maybe) for each in values):
        if any(isinstance(each.kind, ArrayLike) for each in values):
            raise Unsupported("an array is compared with what may be None")
        return None
    values = tuple(operands(context, UFUNCS.get(op, np.matmul), list(map(context.body.present, values))))
    if op is ast.MatMult:
        return _as_ints_or_floats(
            context.body, partial(numpy_reductions.product, context, is_operator=True), *values
        )
    has_array = any(isinstance(each.kind, ArrayLike) for each in values)
    if not has_array and not all(is_scalar(each.kind) or each.kind.number(context, each) for each in values):
        raise Unsupported(f"{values[0].kind.noun} is combined with {values[-1].kind.noun}")
    emit = partial(_ufunc, UFUNCS[op], context)
    result = _as_ints_or_floats(context.body, emit, *values) if has_array else emit(*values)
    if op not in (ast.Eq, ast.NotEq) or not any(field_of(context, each) for each in values):
        return result
    # As a condition, an array field compares with a sequence as a list does.
    shapes = [elements(context, each).shape for each in values]
    if not all(shapes):
        return result
    if not field_of(context, values[0]) and not is_sequence(values[0].kind):
        return result
    if not isinstance(kind := result.kind, Vector) or known(shapes[0]) != known(shapes[1]):
        raise Unsupported("an array field is compared with a sequence that is long, or of another shape")
    return Value(Vector(kind.dtype, kind.shape, frozenset(), "all" if op is ast.Eq else "any"), result.parts)


def in_place(context: Context, op: type[ast.operator], value: Value, right: Value) -> Value:
    if _mixed_in(right):
        return _as_ints_or_floats(context.body, partial(in_place, context, op, value), right)
    result = operate(context, op, value, right)
    if result is None or op is ast.MatMult:
        raise Unsupported(f"{value.kind.noun} is changed in place by {right.kind.noun}")
    dtypes = [dtype_of(elements(context, each).kind or kinds.NONE) for each in (result, value)]
    if not field_of(context, value) and not np.can_cast(dtypes[0], dtypes[1], "same_kind"):
        raise context.body.hand_back("the result does not have the array's type")
    assign(context, value, result, fresh=True, exact=True)
    return value


def truth(context: Context, value: Value) -> Operand:
    body = context.body
    if field_of(context, value):
        return body.nonzero(memory(context, value).parts[2])
    if verdict := getattr(value.kind, "verdict", ""):
        return (body.both if verdict == "all" else body.either)(*value.parts)
    source = elements(context, value)
    size = size_of(body, source.shape)

    def of_several() -> Value:
        if not getattr(value.kind, "is_result", False):
            raise body.hand_back("an array is used as a condition")
        return kinds.boolean(body.nonzero(size))

    def of_one() -> Value:
        return kinds.boolean(comparison.truth(body, source.get([word(0)] * len(source.shape))))

    return body.fork(body.same(size, word(1)), of_one, of_several).operand


def contains(context: Context, value: Value, item: Value) -> Operand | None:
    if field_of(context, value):
        if len(arrays.shape_of(memory(context, value))) == 1:
            return None
        if not is_scalar(item.kind):
            raise Unsupported(f"{item.kind.noun} is looked for in an array field")
    return numpy_reductions.REDUCTIONS["any"](context, _ufunc(np.equal, context, value, item)).operand


def attribute(context: Context, value: Value, name: str) -> Value | None:
    if name in (*READING_METHODS, "fill", "ravel", "reshape"):
        return Value(LibraryFunction(f"numpy.ndarray.{name}", value.kind), value.parts)
    if name not in ("shape", "size", "ndim"):
        return None
    is_vector = isinstance(value.kind, Vector)
    shape = elements(context, value).shape if is_vector else arrays.shape_of(memory(context, value))
    if name == "shape":
        return kinds.group(tuple, list(map(kinds.integer, shape)))
    return kinds.integer(len(shape) if name == "ndim" else size_of(context.body, shape))


def _dtype(context: Context, value: Value) -> Dtype:
    kind: Any = value.kind
    if isinstance(kind, LibraryFunction):
        named = vars(np).get(kind.name.removeprefix("numpy."))
    elif isinstance(kind, Choice) and len(kind.options) == 1:
        named = kind.options[0]
    else:
        named = context.inputs.peek(kind) if isinstance(kind, Outside) else None
    try:
        if isinstance(named, type | str):
            return NumpyScalar(np.dtype(named)).dtype
    except TypeError:
        pass
    raise Unsupported("an array's type must be written out, as a type of number, to be compiled")


def _array(context: Context, object: Value, dtype: Value = _NONE) -> Value:
    body, wanted = context.body, None if dtype.kind == kinds.NONE else _dtype(context, dtype)
    source = elements(
        context, object, wide=False, numbers=wanted is None or isinstance(object.kind, ArrayLike)
    )
    if not source.shape:
        raise Unsupported("an array with no dimensions cannot be compiled")
    if wanted is None:
        return made(context, source.shape, source.get)
    return made(context, source.shape, lambda at: cast(body, source.get(at), wanted))


def _as_array(context: Context, a: Value, dtype: Value = _NONE) -> Value:
    if isinstance(a.kind, ReadAsArray):
        raise Unsupported(f"numpy.asarray of {a.kind.noun} cannot be compiled, where numpy.array would")
    if not isinstance(a.kind, ArrayLike):
        return _array(context, a, dtype)
    if not field_of(context, a):
        same = dtype.kind == kinds.NONE or elements(context, a).kind == NumpyScalar(_dtype(context, dtype))
        return a if same else _array(context, a, dtype)
    copy = _array(context, a, dtype)  # It is read-only.
    if not isinstance(copy.kind, Vector):
        raise Unsupported("numpy.asarray of a large array field cannot be compiled")
    return Value(Vector(copy.kind.dtype, copy.kind.shape, frozenset()), copy.parts)


def _as_type(context: Context, a: Value, dtype: Value) -> Value:
    is_one = is_scalar(a.kind)
    return cast(context.body, a, _dtype(context, dtype)) if is_one else _array(context, a, dtype)


def _full(context: Context, shape: Value, fill_value: Value, dtype: Value = _NONE) -> Value:
    body = context.body
    lengths = containers.unrolled(context.fields, shape) if is_sequence(shape.kind) else [shape]
    if not lengths or not is_scalar(fill_value.kind):
        raise Unsupported("a new array needs an axis, and one number to be filled with")
    number = cast(body, fill_value, dtype_of(fill_value.kind) if dtype == _NONE else _dtype(context, dtype))
    return made(context, list(map(body.whole, lengths)), lambda _: number)


def _like(context: Context, a: Value, fill_value: Value, dtype: Value = _NONE) -> Value:
    source = elements(context, a, wide=False)
    wanted = dtype_of(source.kind or kinds.NONE) if dtype.kind == kinds.NONE else _dtype(context, dtype)
    element = cast(context.body, fill_value, wanted)
    if not source.shape:
        raise Unsupported("an array with no dimensions cannot be compiled")
    return made(context, source.shape, lambda _: element)


def _fill(context: Context, a: Value, value: Value, /) -> Value:
    if isinstance(value.kind, ArrayLike) or is_sequence(value.kind):
        raise Unsupported("an array is filled with a sequence")
    assign(context, a, value)
    return _NONE


def _to_list(context: Context, a: Value) -> Value:
    source = elements(context, a, numbers=False)
    if len(source.shape) > 1 or not is_small(source.shape):
        return numpy_building.to_list(context, a)
    return kinds.group(list, [plain(source.get([word(index)])) for index in range(source.shape[0].constant)])


def _clip(context: Context, a: Value, a_min: Value, a_max: Value) -> Value:
    given = [each for each in (a, a_min, a_max) if each.kind != kinds.NONE]

    def clip(body: Body, number: Value, *bounds: Value) -> Value:
        low, high = (
            _NONE if each.kind == kinds.NONE else bounds[end] for end, each in ((0, a_min), (-1, a_max))
        )
        return numpy_scalars.clip(body, number, low, high)

    return mapped(context, clip, *given)


def _round(context: Context, a: Value, decimals: Value = kinds.integer(0)) -> Value:  # noqa: B008
    if (digits := context.body.whole(decimals).constant) is None:
        raise Unsupported("the decimals that numpy rounds to must be written out to be compiled")
    return mapped(context, lambda body, number: numpy_scalars.around(body, number, digits), a)


def _where(context: Context, condition: Value, x: Value | None = None, y: Value | None = None, /) -> Value:
    body = context.body
    if x is None:
        return numpy_building.nonzero(context, condition)
    if y is None:
        raise body.hand_back()
    test, *options = broadcast(body, [elements(context, each) for each in (condition, x, y)])
    if not test.shape:
        numpy_building.require_stand_in(context)
    dtype = numpy_scalars.promoted(*(each.kind or kinds.NONE for each in options))

    def choose(at: Any) -> Value:
        yes, no = (cast(body, each.get(at), dtype) for each in options)
        return Value(yes.kind, (body.select(comparison.truth(body, test.get(at)), yes.operand, no.operand),))

    return made(context, test.shape, choose)


def _cross(context: Context, a: Value, b: Value) -> Value:
    body, ours, theirs = context.body, elements(context, a), elements(context, b)
    if {known(ours.shape), known(theirs.shape)} != {(3,)}:
        raise Unsupported("numpy.cross takes two vectors of 3 in compiled code")

    def along(at: Any) -> Value:
        j, k = ([word((at[0].constant + step) % 3)] for step in (1, 2))
        terms = (apply(body, np.multiply, ours.get(p), theirs.get(q)) for p, q in ((j, k), (k, j)))
        return apply(body, np.subtract, *terms)

    return made(context, [word(3)], along)


def _array_equal(context: Context, a1: Value, a2: Value) -> Value:
    shapes = [elements(context, each).shape for each in (a1, a2)]
    alike = context.body.both(*map(context.body.same, *shapes)) if len(set(map(len, shapes))) == 1 else FALSE

    def compare() -> Value:
        return plain(numpy_reductions.REDUCTIONS["all"](context, _ufunc(np.equal, context, a1, a2)))

    return context.body.fork(alike, compare, lambda: kinds.constant(False))


def _is_close(
    context: Context, a: Value, b: Value, rtol: Value | None = None, atol: Value | None = None
) -> Value:
    def close(body: Body, x: Value, y: Value) -> Value:
        x, y = (kinds.real(body.exact(each)) if plain(each).kind != kinds.FLOAT else each for each in (x, y))
        if any(dtype_of(each.kind).itemsize < 8 for each in (x, y)):
            raise Unsupported("numpy.isclose of float32 cannot be compiled")
        body.require(reduce(body.both, (body.smaller(each.operand, 1e300) for each in (x, y)), TRUE))
        gap, size = (apply(body, np.absolute, each) for each in (apply(body, np.subtract, x, y), y))
        room = apply(body, np.multiply, rtol or kinds.constant(1e-5), size)
        near = apply(body, np.less_equal, gap, apply(body, np.add, atol or kinds.constant(1e-8), room))
        return apply(body, np.bitwise_or, near, apply(body, np.equal, x, y))

    return mapped(context, close, a, b)


@cache
def _functions() -> dict[str, Callable[..., Value]]:
    reductions = numpy_reductions.REDUCTIONS
    return {
        **reductions,
        **numpy_building.FUNCTIONS,
        **{f"a{name}": reductions[name] for name in ("max", "min")},
        "full_like": _like,
        "ones_like": lambda context, a, dtype=_NONE: _like(context, a, kinds.integer(1), dtype),
        "zeros_like": lambda context, a, dtype=_NONE: _like(context, a, kinds.integer(0), dtype),
        **dict.fromkeys(("round", "around"), _round),
        **dict.fromkeys(("dot", "matmul"), numpy_reductions.product),
        "allclose": lambda context, *given, **named: plain(
            reductions["all"](context, _is_close(context, *given, **named))
        ),
        "array": _array,
        "array_equal": _array_equal,
        "asarray": _as_array,
        "astype": _as_type,
        "clip": _clip,
        "copy": lambda context, a: _array(context, a),
        "cross": _cross,
        "full": _full,
        "interp": numpy_reductions.interpolate,
        "isclose": _is_close,
        "item": lambda context, number: plain(number),
        "ndarray.clip": lambda context, a, min=_NONE, max=_NONE: _clip(context, a, min, max),
        "ndarray.dot": partial(numpy_reductions.product, is_operator=True),
        "ndarray.fill": _fill,
        "ndarray.tolist": _to_list,
        "ones": lambda context, shape, dtype=_NONE: _full(context, shape, kinds.constant(1.0), dtype),
        "where": _where,
        "zeros": lambda context, shape, dtype=_NONE: _full(context, shape, kinds.constant(0.0), dtype),
    }


def call(context: Context, name: str, arguments: list[Value], keywords: dict[str, Value]) -> Value:
    """`numpy.name(...)`, or a method such as "ndarray.sum"."""
    emit, real = _functions().get(name) or _functions().get(name.removeprefix("ndarray.")), vars(np).get(name)
    if emit is None and isinstance(real, np.ufunc):
        emit = partial(_ufunc, real)
    elif emit is None and isinstance(real, type) and issubclass(real, np.number | np.bool_):
        emit = partial(_converted, NumpyScalar(np.dtype(real)).dtype)
    elif emit is None:
        raise Unsupported(f"a call of numpy.{name}() cannot be compiled")
    given = [each if each.kind == kinds.NONE else context.body.present(each) for each in arguments]
    if name not in _SHARING:
        given = operands(context, real, given)
    return _as_ints_or_floats(context.body, partial(call_checked, emit, context, **keywords), *given)


def _converted(dtype: Dtype, context: Context, value: Value, /) -> Value:
    source = elements(context, value, wide=False, numbers=isinstance(value.kind, ArrayLike))
    return made(context, source.shape, lambda at: cast(context.body, source.get(at), dtype))
