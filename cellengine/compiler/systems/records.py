"""Gives compiled code a named tuple of arrays and numbers that Python keeps, and calls kernels with it."""

from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from cellengine.compiler.codegen import ir
from cellengine.compiler.codegen.ir import I64, POINTER, Operand, word
from cellengine.compiler.native import frame
from cellengine.compiler.native.declared import declared_signatures
from cellengine.compiler.native.definition import NativeDefinition
from cellengine.compiler.native.types import ArrayType, NativeType, TupleType, Typed, element_type
from cellengine.compiler.systems import undo
from cellengine.compiler.systems.body import Body
from cellengine.compiler.systems.layout import Bound, FrameWord, PartOf
from cellengine.compiler.systems.record_bindings import WATCH_ROW, KernelAddress, result_of


class InMemory(NamedTuple):
    """A value whose parts are consecutive words in memory. Nothing is read until it is used."""

    start: Operand
    type: NativeType

    def item(self, body: Body, number: int) -> "InMemory":
        assert isinstance(self.type, TupleType)
        before = sum(len(each.layout) for each in self.type.items[:number])
        return InMemory(body.offset(self.start, word(before), 8), self.type.items[number])

    def load(self, body: Body) -> Typed:
        places = (body.offset(self.start, word(at), 8) for at in range(len(self.type.layout)))
        return Typed(self.type, tuple(map(body.load, self.type.layout, places)))


def record_at(body: Body, at: Operand, *items: NativeType) -> list[InMemory]:
    """The items of the record at an address."""
    record = InMemory(body.offset(at, word(1), 8), TupleType(items))
    return [record.item(body, number) for number in range(len(items))]


def require_unchanged(body: Body, at: Operand) -> None:
    """Hand back if the loop has changed a value that the record was derived from, or may be changing one."""
    watch = body.load(POINTER, at)

    def check(number: Operand) -> None:
        row = body.offset(body.offset(watch, word(1), 8), number, 8 * WATCH_ROW)
        mask, bits, slot = (body.load(I64, body.offset(row, word(each), 8)) for each in (1, 2, 3))
        now = body.bit_and(body.load(I64, body.load(POINTER, row), volatile=True), mask)
        same = body.both(body.same(now, bits), body.compare("!=", slot, body.scope.slot))
        body.require(same, cause="the system uses the cells of a map that it asks about")

    body.repeat(body.load(I64, watch), check, ir.LoopHints(unroll=False))


@cache
def parameter_types(kernel: NativeDefinition) -> tuple[NativeType, ...]:
    return declared_signatures(kernel.function)[0]


def call_kernel(
    body: Body, kernel: Any, *pieces: Typed | InMemory, types: tuple[NativeType, ...] | None = None
) -> Typed:
    """Call the machine code that Python calls. What it writes is not undone, so that must be only a cache.

    The `pieces` make up its arguments, whose `types` are the declared ones unless they are given.
    """
    given = types or parameter_types(kernel)
    result, key = result_of(kernel, given), Bound(KernelAddress, 2, (kernel, given))
    layout = TupleType(given).layout
    assert layout == TupleType(tuple(each.type for each in pieces)).layout
    body.go_alone()
    words = body.reserve(I64, frame.ARGUMENTS + max(len(layout), len(result.layout)))
    heap = body.frame_word(FrameWord.HEAP) if POINTER in result.layout else None
    head = {
        frame.HEAP: body.load(I64, heap) if heap else word(0),
        frame.DEPTH: word(0),
        frame.TURNS: word(2**62),
        frame.LINKS: body.given(PartOf(key, 1)),
    }
    for number, part in head.items():
        body.store(body.offset(words, word(number), 8), part)
    at = frame.ARGUMENTS
    for piece in pieces:
        if isinstance(piece, InMemory):
            body.copy_bytes(body.offset(words, word(at), 8), piece.start, word(8 * len(piece.type.layout)))
        for number, part in enumerate(() if isinstance(piece, InMemory) else piece.parts, at):
            body.store(body.offset(words, word(number), 8), part)
        at += len(piece.type.layout)
    failed = body.call_c(body.given(PartOf(key, 0), POINTER), I64, words)
    if heap:
        body.store(heap, body.load(I64, body.offset(words, word(frame.HEAP), 8)))
        body.allocations += 1
    body.require(body.same(failed, word(0)))
    return InMemory(body.offset(words, word(frame.ARGUMENTS), 8), result).load(body)


def inline_kernel(body: Body, kernel: Any, *given: Typed | InMemory) -> Typed:
    """Compile a small kernel into the system. What it writes is undone if the entity is handed back."""
    body.go_alone()
    arguments = [each.load(body) if isinstance(each, InMemory) else each for each in given]
    body.native_facts.reads.include(kernel)
    body.native_facts.before_write = body.native_facts.before_write or partial(_before_write, body)
    with body.native() as code:
        return body.natives.call(
            code, body.natives.function(kernel, [each.type for each in arguments]), arguments
        )


def _before_write(body: Body, code: Any, owner: Operand, place: Operand, size: int) -> None:
    with code.when(code.compare("==", code.bit_and(owner, word(frame.IN_BLOCK)), word(0))):
        undo.before_native_write(body, code, code.need_frame(), place, size)


def array_at(start: Operand, dtype: Any, *shape: Operand, writable: bool = False) -> Typed:
    """Contiguous memory as an array."""
    type = ArrayType(element_type(np.dtype(dtype)), len(shape), True)
    return Typed(type, (start, word(0 if writable else frame.READ_ONLY), *shape))
