"""Calls a kernel by its address. The caller gets no copy of it, so is compiled and loaded no more slowly."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from cellengine.compiler.codegen.builder import Builder
from cellengine.compiler.codegen.ir import I64, POINTER, Operand, word
from cellengine.compiler.native import frame
from cellengine.compiler.native.code import FunctionCode
from cellengine.compiler.native.definition import Checks, NativeDefinition
from cellengine.compiler.native.registry import Intrinsic
from cellengine.compiler.native.types import NativeType, Typed, integer

_Result = TypeVar("_Result")


class _Subroutine(NativeDefinition):
    def __reduce__(self) -> str:
        """The cache of machine code refers to it by name."""
        self.__module__ = self.function.__module__
        return self.function.__qualname__


def subroutine(function: Callable[..., _Result], thorough: bool = False) -> Callable[..., _Result]:
    """Marks a kernel that only native code calls, and that its callers get no copy of."""
    return _Subroutine(function, Checks.IN_TESTS, False, thorough)  # type: ignore[return-value]


@cache
def _loaded(definition: NativeDefinition, types: tuple[NativeType, ...]) -> tuple[int, object]:
    from cellengine.compiler.native.build import compiled_function  # Loads LLVM.

    compiled = compiled_function(definition, types)
    return compiled.code.address("run"), compiled


def entry_point(definition: Any, *types: NativeType) -> int:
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
