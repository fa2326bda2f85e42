"""Gives compiled code a named tuple of arrays and numbers that Python keeps, and calls kernels with it."""

import struct
from collections.abc import Iterator
from functools import cache, partial
from operator import is_
from typing import Any, ClassVar, NamedTuple

import numpy as np

from cellengine.compiler.codegen import ir
from cellengine.compiler.codegen.ir import I64, POINTER, Operand, word
from cellengine.compiler.native import frame
from cellengine.compiler.native.build import CompiledFunction, compiled_function
from cellengine.compiler.native.declared import declared_signatures
from cellengine.compiler.native.definition import NativeDefinition
from cellengine.compiler.native.types import ArrayType, NativeType, TupleType, Typed, element_type
from cellengine.compiler.systems import undo
from cellengine.compiler.systems.bindings import Binding
from cellengine.compiler.systems.body import Body
from cellengine.compiler.systems.layout import BlockLayout, Bound, ColumnAddress, FrameWord, PartOf
from cellengine.core.errors import CellEngineError
from cellengine.core.store.buffers import address
from cellengine.core.store.store import Store

_WATCH_ROW = 4


def _words(value: Any) -> Iterator[int]:
    """A value's parts, as `type_of` lays them out. Arrays must be contiguous."""
    if isinstance(value, tuple):
        for item in value:
            yield from _words(item)
    elif isinstance(value, np.ndarray):
        yield from (address(value), 0, *value.shape)
    else:
        yield struct.unpack("q", struct.pack("d", value))[0] if isinstance(value, float) else value


class RecordMemory:
    """A record as words, after the address of the stored values that it was derived from."""

    def __init__(self, layout: BlockLayout) -> None:
        self._layout, self._address = layout, 0
        self._held: tuple[Any, ...] = ()

    def hold(self, store: Store, record: tuple[Any, ...], *detectors: Any) -> int:
        """Returns the address. A detector's `values` are the columns and slots that the record depends on."""
        held = (*record, *detectors, store.layout if detectors else 0)
        if len(held) != len(self._held) or not all(map(is_, held, self._held)):
            rows = [row for each in detectors for value in each.values for row in self._watch(*value)]
            parts = list(_words(record))
            words = self._words = np.array([0, *parts, len(rows) // _WATCH_ROW, *rows], np.int64)
            self._held, self._address = held, address(words)
            words[0] = self._address + 8 * (1 + len(parts))
        return self._address

    def _watch(self, column: Any, slot: int) -> list[int]:
        """If the loop uses the field: the aligned word with the value, its mask, its bits and the slot."""
        if ColumnAddress(column.field.cell, column.field.name) not in self._layout.words:
            return []
        values = column.readable[slot : slot + 1]
        before = bytes((place := address(values)) % 8)
        mask, bits = (
            (before + each).ljust(8, b"\0") for each in (b"\xff" * values.itemsize, values.tobytes())
        )
        return [place & -8, *struct.unpack("qq", mask + bits), slot]


class RecordBinding(Binding):
    """Passes a record. While there is none, an entity that needs it is handed back, and Python says why."""

    reads_only: ClassVar[tuple[tuple[str, str], ...]] = ()
    """The cells and fields that the record stands for. A loop that uses one itself gets no record."""

    def __init__(self, store: Store, system: Any, words: Any, layout: BlockLayout, *arguments: Any) -> None:
        super().__init__(store, system, words)
        self.layout, self.arguments, self.memory = layout, arguments, RecordMemory(layout)
        self._usable = not any(ColumnAddress(*each) in layout.words for each in self.reads_only)

    def fetch(self, *arguments: Any) -> int:
        """What `memory.hold` returns. It may raise CellEngineError."""
        raise NotImplementedError

    def before(self) -> bool:
        try:
            self.words[0] = self._usable and self.fetch(*self.arguments)
        except CellEngineError:
            self.words[0] = 0
        return True

    @classmethod
    def address(cls, body: Body, *arguments: Any) -> Operand:
        """Emit the reading of the record's address."""
        body.go_alone()
        found = body.given(PartOf(Bound(cls, 1, (body.layout, *arguments)), 0), POINTER)
        body.require(body.nonzero(body.reinterpret(found, I64)))
        return found


class Stored(NamedTuple):
    """A value whose parts are consecutive words in memory. Nothing is read until it is used."""

    start: Operand
    type: NativeType

    def item(self, body: Body, number: int) -> "Stored":
        assert isinstance(self.type, TupleType)
        before = sum(len(each.layout) for each in self.type.items[:number])
        return Stored(body.offset(self.start, word(before), 8), self.type.items[number])

    def load(self, body: Body) -> Typed:
        places = (body.offset(self.start, word(at), 8) for at in range(len(self.type.layout)))
        return Typed(self.type, tuple(map(body.load, self.type.layout, places)))


def record_at(body: Body, at: Operand, *items: NativeType) -> list[Stored]:
    """The items of the record at an address."""
    record = Stored(body.offset(at, word(1), 8), TupleType(items))
    return [record.item(body, number) for number in range(len(items))]


def require_unchanged(body: Body, at: Operand) -> None:
    """Hand back if the loop has changed a value that the record was derived from, or may be changing one."""
    watch = body.load(POINTER, at)

    def check(number: Operand) -> None:
        row = body.offset(body.offset(watch, word(1), 8), number, 8 * _WATCH_ROW)
        mask, bits, slot = (body.load(I64, body.offset(row, word(each), 8)) for each in (1, 2, 3))
        now = body.bit_and(body.load(I64, body.load(POINTER, row), volatile=True), mask)
        same = body.both(body.same(now, bits), body.compare("!=", slot, body.scope.slot))
        body.require(same, cause="the system uses the cells of a map that it asks about")

    body.repeat(body.load(I64, watch), check, ir.LoopHints(unroll=False))


@cache
def parameter_types(kernel: NativeDefinition) -> tuple[NativeType, ...]:
    return declared_signatures(kernel.function)[0]


@cache
def _loaded(kernel: NativeDefinition, given: tuple[NativeType, ...]) -> tuple[CompiledFunction, Any]:
    compiled = compiled_function(kernel, given)
    return compiled, np.array([(address(each), frame.READ_ONLY) for each in compiled.links], np.int64)


class _KernelAddress(Binding):
    def __init__(self, store: Store, system: Any, words: Any, *key: Any) -> None:
        super().__init__(store, system, words)
        compiled, links = _loaded(*key)
        words[0], words[1] = compiled.code.address("run"), address(links)


def call_kernel(
    body: Body, kernel: Any, *pieces: Typed | Stored, types: tuple[NativeType, ...] | None = None
) -> Typed:
    """Call the machine code that Python calls. What it writes is not undone, so that must be only a cache.

    The `pieces` make up its arguments, whose `types` are the declared ones unless they are given.
    """
    given = types or parameter_types(kernel)
    result, key = _loaded(kernel, given)[0].result, Bound(_KernelAddress, 2, (kernel, given))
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
        if isinstance(piece, Stored):
            body.copy_bytes(body.offset(words, word(at), 8), piece.start, word(8 * len(piece.type.layout)))
        for number, part in enumerate(() if isinstance(piece, Stored) else piece.parts, at):
            body.store(body.offset(words, word(number), 8), part)
        at += len(piece.type.layout)
    failed = body.call_c(body.given(PartOf(key, 0), POINTER), I64, words)
    if heap:
        body.store(heap, body.load(I64, body.offset(words, word(frame.HEAP), 8)))
        body.allocations += 1
    body.require(body.same(failed, word(0)))
    return Stored(body.offset(words, word(frame.ARGUMENTS), 8), result).load(body)


def inline_kernel(body: Body, kernel: Any, *given: Typed | Stored) -> Typed:
    """Compile a small kernel into the system. What it writes is undone if the entity is handed back."""
    body.go_alone()
    arguments = [each.load(body) if isinstance(each, Stored) else each for each in given]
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
