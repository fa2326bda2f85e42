"""The parts of the intermediate form that native functions do not use: vectors, switches and hints."""

import ctypes
import re

import numpy as np
import pytest

from cellengine.compiler.codegen import ir
from cellengine.compiler.codegen.builder import Builder
from cellengine.compiler.codegen.ir import word
from cellengine.compiler.codegen.llvm_text import llvm_text
from cellengine.compiler.runtime import machine


@pytest.fixture
def run():
    """A builder of `run(address)`, that address, and what compiles the module."""
    module, address = ir.Module(), ir.Parameter(ir.POINTER, unaliased=True, readable=32)
    function = module.add(ir.Function("run", [address], (ir.I64,), exported=True, vector_bits=512))
    return Builder(function), address, lambda: llvm_text(module)


def call(text, array):
    return machine.native_function(text)(ctypes.c_void_p(array.ctypes.data))


def test_vectors(run):
    code, address, text = run
    four = ir.F64.vector(4)
    both = code.load(ir.F32.vector(8), address, align=4, volatile=True)
    even = code.convert(code.shuffle(both, both, [0, 2, 4, 6]), four)
    scaled = code.multiply(code.intrinsic("fabs", even), code.splat(code.extract(even, word(1)), 4))
    large = code.compare(">", scaled, ir.constant(four, 7))
    code.store(address, code.select(large, scaled, ir.constant(four, 0)), align=4)
    code.prefetch(code.offset(address, word(512), 8, inside=False))
    code.barrier()
    code.leave(code.convert(code.reinterpret(large, ir.int_type(4)), ir.I64, signed=False))
    array = np.array([1, 0, 2, 0, -4, 0, 8, 0], np.float32)
    assert (call(text(), array), array.view(np.float64).tolist()) == (0b1100, [0, 0, 8, 16])


def test_a_switch_and_a_variable(run):
    code, address, text = run
    result, cases, after = (
        code.variable(word(-1)),
        {3: code.new_block(), 5: code.new_block()},
        code.new_block(),
    )
    code.switch(code.load(ir.I64, address, natural=True), cases, after)
    for number, block in cases.items():
        code.block = block
        code.store(result, code.intrinsic("cttz", word(1 << 2 * number)))
        code.jump(after)
    code.block = after
    code.leave(code.load(ir.I64, result))
    assert [call(text(), np.full(4, number)) for number in (3, 4, 5)] == [6, -1, 10]


def test_regions_and_a_width_let_a_loop_vectorise_without_checks(run):
    code, address, text = run
    source, target = (code.load(ir.POINTER, code.offset(address, word(n), 8)) for n in range(2))

    def square(at):
        value = code.load(ir.F32, code.offset(source, at, 4), region="source")
        code.store(code.offset(target, at, 4), code.multiply(value, value), region="target")

    code.repeat(word(1024), square, ir.LoopHints(lanes=8, unroll=False))
    code.leave(word(0))
    optimised = str(machine.optimised(text()))
    assert re.search(r"fmul <8 x float>", optimised) and "memcheck" not in optimised


def test_types_are_checked_as_instructions_are_added(run):
    with pytest.raises(TypeError, match="one type"):
        run[0].add(word(1), ir.constant(ir.F64, 1))
