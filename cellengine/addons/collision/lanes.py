"""Tests four discs at once. LLVM vectorises only long loops, so this is written with explicit vectors."""

from cellengine.compiler.codegen import ir
from cellengine.compiler.native.code import FunctionCode
from cellengine.compiler.native.registry import Intrinsic
from cellengine.compiler.native.types import ArrayType, Typed, integer

LANES = 4


@Intrinsic
def overlaps(code: FunctionCode, discs: Typed, first: Typed, x: Typed, y: Typed, radius: Typed) -> Typed:
    """A bit for each of the discs from `first` on, set if `dx * dx + dy * dy <= reach * reach` in 64 bits.

    `discs` is flat, and its memory must go on for LANES discs from there. That is never checked.
    """
    assert isinstance(discs.type, ArrayType)
    element = discs.type.element.layout[0]
    start = code.offset(discs.parts[0], first.operand, 4 * element.size)
    low, high = (
        code.load(element.vector(2 * LANES), code.offset(start, ir.word(half), 8 * element.size), align=1)
        for half in range(2)
    )
    squares = []
    for part, (ours, combine) in enumerate(((x, code.subtract), (y, code.subtract), (radius, code.add))):
        theirs = code.convert(code.shuffle(low, high, range(part, 4 * LANES, 4)), ir.F64.vector(LANES))
        length = combine(code.splat(ours.operand, LANES), theirs)
        squares.append(code.multiply(length, length))
    inside = code.compare("<=", code.add(squares[0], squares[1]), squares[2])
    return integer(code.convert(code.reinterpret(inside, ir.int_type(LANES)), ir.I64, signed=False))
