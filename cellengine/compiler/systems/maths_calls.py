"""Calls the engine's maths functions from a system.

A system is translated at every start, and translating these too would be slow. So it only declares them, and
their text comes from the cache. LLVM inlines them once they are linked in.
"""

import math

from cellengine.compiler.codegen import ir
from cellengine.compiler.codegen.ir import F64, I64, Operand
from cellengine.compiler.native.maths import ORDINARY
from cellengine.compiler.native.types import FLOAT, UINT, NativeType, TupleType
from cellengine.compiler.systems.body import Body


def _call(body: Body, name: str, *arguments: Operand) -> tuple[Operand, ...]:
    from cellengine.compiler.native.build import maths_text  # Loads LLVM.

    symbol = f"maths_{name}_{len(arguments)}"
    function = next((each for each in body.module.linked if each.name == symbol), None)
    if function is None:
        types: tuple[NativeType, ...] = tuple(FLOAT if each.type == F64 else UINT for each in arguments)
        results = (I64, F64, F64) if name.startswith("reduce") else (F64,)
        function = ir.Function(
            symbol, [ir.Parameter(each.type) for each in arguments], results, exported=True
        )
        body.module.linked[function] = maths_text(name, (TupleType(types),) if name == "norm" else types)
    return body.call(function, *arguments)


def _reduced(body: Body, angle: Operand) -> list[Operand]:
    """A huge angle is reduced with its entity alone, so that the others stay vectorised."""
    ordinary, body.block = body.branch(body.smaller(angle, ORDINARY), likely=True)
    body.go_alone()
    slowly, huge = _call(body, "reduce_huge", angle), body.block
    joined = body.jump(body.new_block())
    body.block = ordinary
    quickly = _call(body, "reduce_ordinary", angle)
    body.block = body.jump(joined)
    return [body.phi(a.type, [(ordinary, a), (huge, b)]) for a, b in zip(quickly, slowly, strict=True)]


def transcendental(body: Body, name: str, *arguments: Operand) -> Operand:
    """`sin`, `pow` or the like. Python may raise where the result is not finite, so that is handed back."""
    if name in ("cos", "sin", "tan"):
        arguments = (*arguments, *_reduced(body, *arguments))
    (result,) = _call(body, "norm" if name == "hypot" else name, *arguments)
    body.require(body.smaller(result, math.inf))
    return result
