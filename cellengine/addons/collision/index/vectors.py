"""Steps on several numbers at once, which LLVM would not find by itself. No index is checked.

On many machines a load waits until the addresses of all earlier stores are known. So the index's loops first
test, into bits, and only then store to places that depend on the tests.
"""

from functools import reduce

import numpy as np

from cellengine.compiler.codegen import ir
from cellengine.compiler.codegen.ir import F32, I8, I32, I64, MachineType, Operand, word
from cellengine.compiler.native.code import FunctionCode
from cellengine.compiler.native.registry import Intrinsic
from cellengine.compiler.native.types import ArrayType, Typed, integer, known_number, tuple_of

LANES = 8
_SET_LANES = b"".join(
    bytes([lane for lane in range(LANES) if bits >> lane & 1]).ljust(LANES, b"\0") for bits in range(2**LANES)
)
"""For each byte, the positions of its set bits."""


def _load(code: FunctionCode, type: MachineType, array: Typed, at: Operand) -> Operand:
    return code.load(type, code.offset(array.parts[0], at, type.bits // 8), align=1)


def _bits(code: FunctionCode, flags: Operand) -> Typed:
    return integer(code.convert(code.reinterpret(flags, ir.int_type(flags.type.lanes)), I64, signed=False))


@Intrinsic
def lowest_bit(code: FunctionCode, bits: Typed) -> Typed:
    return integer(code.intrinsic("cttz", bits.operand))


@Intrinsic
def highest_bit(code: FunctionCode, bits: Typed) -> Typed:
    return integer(code.subtract(word(63), code.intrinsic("ctlz", bits.operand)))


@Intrinsic
def count_bits(code: FunctionCode, bits: Typed) -> Typed:
    """With the sign bit as one more."""
    return integer(code.intrinsic("ctpop", bits.operand))


@Intrinsic
def bytes_with(code: FunctionCode, array: Typed, at: Typed, bit: Typed) -> Typed:
    """A bit for each of 64 bytes, set if the byte has this bit."""
    wanted = code.splat(code.convert(bit.operand, I8), 64)
    masked = code.bit_and(_load(code, wanted.type, array, at.operand), wanted)
    return _bits(code, code.compare("!=", masked, ir.constant(masked.type, 0)))


@Intrinsic
def unequal(code: FunctionCode, array: Typed, at: Typed, others: Typed) -> Typed:
    """A bit for each of 64 numbers that differs from its like in another array, or from one number."""
    assert isinstance(array.type, ArrayType)
    type, bits = array.type.element.layout[0].vector(LANES), word(0)
    for first in map(word, range(0, 64, LANES)):
        if isinstance(others.type, ArrayType):
            other = _load(code, type, others, first)
        else:
            other = code.splat(code.convert(others.operand, array.type.element.layout[0]), LANES)
        flags = code.compare("!=", _load(code, type, array, code.add(at.operand, first)), other)
        bits = code.bit_or(bits, code.shift_left(_bits(code, flags).operand, first))
    return integer(bits)


def _centres(code: FunctionCode, array: Typed, at: Typed) -> list[Operand]:
    return [_load(code, F32.vector(LANES), array, code.add(at.operand, word(skip))) for skip in (0, LANES)]


@Intrinsic
def in_box(code: FunctionCode, centres: Typed, at: Typed, box: Typed) -> Typed:
    """A bit for each of LANES points that is within a left, top, right and bottom. All are f32s."""
    x, y = _centres(code, centres, at)
    left, top, right, bottom = (code.splat(side, LANES) for side in box.parts)
    tests = (code.compare("<=", *pair) for pair in ((left, x), (x, right), (top, y), (y, bottom)))
    return _bits(code, reduce(code.bit_and, tests))


@Intrinsic
def in_circles(code: FunctionCode, centres: Typed, at: Typed, circles: Typed) -> Typed:
    """Like `in_box`, for each of two circles: an x, a y and two squared radii."""
    x, y, *limits = (code.splat(number, LANES) for number in circles.parts)
    across, down = map(code.subtract, _centres(code, centres, at), (x, y))
    squared = code.add(code.multiply(across, across), code.multiply(down, down))
    return tuple_of(_bits(code, code.compare("<=", squared, limit)) for limit in limits)


@Intrinsic
def other_than(code: FunctionCode, array: Typed, at: Typed, value: Typed) -> Typed:
    """A bit for each of LANES i32s that differs from a value."""
    unwanted = code.splat(code.convert(value.operand, I32), LANES)
    return _bits(code, code.compare("!=", _load(code, unwanted.type, array, at.operand), unwanted))


@Intrinsic
def sort_lanes(code: FunctionCode, source: Typed, count: Typed, target: Typed, lanes: Typed) -> None:
    """Sort `count` i32s by a bitonic network. `lanes`, a constant power of two, are read and written."""
    size = known_number(lanes)
    type, span = I32.vector(size), 1
    numbers = code.load(type, ir.ConstantData(np.arange(size, dtype=np.int32).tobytes()), align=1)
    used = code.compare("<", numbers, code.splat(code.convert(count.operand, I32), size))
    values = code.select(used, _load(code, type, source, word(0)), ir.constant(type, 2**31 - 1))
    while (span := 2 * span) <= size:
        for flip in (span - 1, *(span >> shift for shift in range(2, span.bit_length()))):
            partners = code.shuffle(values, values, [lane ^ flip for lane in range(size)])
            low, high = (code.intrinsic(name, values, partners) for name in ("smin", "smax"))
            values = code.shuffle(low, high, [lane + size * (lane ^ flip < lane) for lane in range(size)])
    code.store(target.parts[0], values, align=1)


@Intrinsic
def copy_chosen(code: FunctionCode, source: Typed, at: Typed, bits: Typed, target: Typed, to: Typed) -> None:
    """Copy those of LANES i32s that have a bit, closing the gaps. All LANES places are written."""
    table = code.offset(ir.ConstantData(_SET_LANES), bits.operand, LANES)
    lanes = code.convert(code.load(I8.vector(LANES), table, align=1), I32.vector(LANES), signed=False)
    chosen = values = _load(code, lanes.type, source, at.operand)
    for lane in map(word, range(LANES)):  # LLVM makes one permutation of these.
        chosen = code.insert(chosen, code.extract(values, code.extract(lanes, lane)), lane)
    code.store(code.offset(target.parts[0], to.operand, 4), chosen, align=1)
