"""Tests four discs at once. numba vectorises only long loops, so this is written as LLVM vectors."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

LANES = 4


def _overlaps(typing_context: Any, discs: Any, first: Any, x: Any, y: Any, radius: Any) -> Any:
    """A bit for each of the discs from `first` on, set if `dx * dx + dy * dy <= reach * reach` in 64 bits.

    `discs` is flat, and must go on for LANES discs from there.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(discs)(context, builder, arguments[0]).data
        start = builder.gep(data, [builder.shl(arguments[1], ir.IntType(64)(2))])
        half = ir.VectorType(context.get_data_type(discs.dtype), 2 * LANES)
        start = builder.bitcast(start, half.as_pointer())
        halves = [builder.load(builder.gep(start, [ir.IntType(64)(n)]), align=4) for n in range(2)]
        doubles, picks = ir.VectorType(ir.DoubleType(), LANES), ir.VectorType(ir.IntType(32), LANES)
        squares = []
        for part, combine in enumerate((builder.fsub, builder.fsub, builder.fadd)):
            theirs = builder.shuffle_vector(*halves, picks(list(range(part, 4 * LANES, 4))))
            if discs.dtype == types.float32:
                theirs = builder.fpext(theirs, doubles)
            ours = builder.insert_element(doubles(ir.Undefined), arguments[2 + part], ir.IntType(32)(0))
            length = combine(builder.shuffle_vector(ours, ours, picks([0] * LANES)), theirs)
            squares.append(builder.fmul(length, length))
        inside = builder.fcmp_ordered("<=", builder.fadd(squares[0], squares[1]), squares[2])
        return builder.zext(builder.bitcast(inside, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(discs, types.int64, types.float64, types.float64, types.float64), generate


overlaps = intrinsic(_overlaps)
