"""Calls a kernel by its address. The caller gets no copy of it, so is compiled and loaded no more slowly."""

from functools import cache

from cellengine.compiler.codegen.builder import Builder
from cellengine.compiler.codegen.ir import I64, POINTER, Operand, word
from cellengine.compiler.native import frame
from cellengine.compiler.native.code import FunctionCode
from cellengine.compiler.native.definition import NativeDefinition
from cellengine.compiler.native.registry import Intrinsic
from cellengine.compiler.native.types import NativeType, Typed, integer


@cache
def _loaded(definition: NativeDefinition, types: tuple[NativeType, ...]) -> tuple[int, object]:
    from cellengine.compiler.native.build import compiled_function  # Loads LLVM.

    compiled = compiled_function(definition, types)
    return compiled.code.address("run"), compiled


def entry_point(definition: NativeDefinition, *types: NativeType) -> int:
    """The address of a kernel for these types. It takes a frame, and must make no local array."""
    return _loaded(definition, types)[0]


def emit_call(code: Builder, entry: Operand, *arguments: Operand) -> tuple[Operand, Operand]:
    """Call a kernel that takes 64-bit numbers and returns an int. Gives whether it succeeded, and the int."""
    words = code.reserve(I64, frame.ARGUMENTS + len(arguments))
    for number, argument in enumerate(arguments, frame.ARGUMENTS):
        code.store(code.offset(words, word(number), 8), argument)
    failed = code.call_c(code.reinterpret(entry, POINTER), I64, words)
    return code.compare("==", failed, word(0)), code.load(I64, code.offset(words, word(frame.ARGUMENTS), 8))


@Intrinsic
def call_kernel(code: FunctionCode, entry: Typed, *arguments: Typed) -> Typed:
    """`emit_call`, for a kernel."""
    succeeded, result = emit_call(code, entry.operand, *(each.operand for each in arguments))
    code.require(succeeded, MemoryError, "there is no room for the spatial index")
    return integer(result)
