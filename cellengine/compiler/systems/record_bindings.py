"""The bindings that pass compiled code a named tuple of arrays and numbers, or the address of a kernel."""

import struct
from collections.abc import Iterator
from functools import cache, partial
from operator import is_
from typing import Any, ClassVar

import numpy as np

from cellengine.compiler.codegen.ir import I64, POINTER, Operand
from cellengine.compiler.native import frame
from cellengine.compiler.native.build import CompiledFunction, compile_ahead, compiled_function
from cellengine.compiler.native.definition import NativeDefinition
from cellengine.compiler.native.types import NativeType
from cellengine.compiler.systems.bindings import Binding
from cellengine.compiler.systems.layout import BlockLayout, Bound, ColumnAddress, PartOf
from cellengine.core.errors import CellEngineError
from cellengine.core.store.buffers import address
from cellengine.core.store.store import Store

WATCH_ROW = 4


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
            words = self._words = np.array([0, *parts, len(rows) // WATCH_ROW, *rows], np.int64)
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
    def address(cls, body: Any, *arguments: Any) -> Operand:
        """Emit the reading of the record's address."""
        body.go_alone()
        found: Operand = body.given(PartOf(Bound(cls, 1, (body.layout, *arguments)), 0), POINTER)
        body.require(body.nonzero(body.reinterpret(found, I64)))
        return found


_begun: dict[tuple[NativeDefinition, tuple[NativeType, ...]], CompiledFunction | None] = {}
"""The kernels that `result_of` was asked about. None stands for one that the second process still has."""


@cache
def result_of(kernel: NativeDefinition, given: tuple[NativeType, ...]) -> NativeType:
    """The type that a kernel returns. If a second process is compiling systems, it compiles this too."""
    from cellengine.compiler.runtime import background

    def hand_over(*job: Any) -> bool:
        return background.is_running() and background.start(*job)

    _begun[kernel, given] = None
    return compile_ahead(kernel, given, partial(_begun.__setitem__, (kernel, given)), hand_over)


@cache
def loaded_kernel(kernel: NativeDefinition, given: tuple[NativeType, ...]) -> tuple[CompiledFunction, Any]:
    if (kernel, given) in _begun and not _begun[kernel, given]:
        from cellengine.compiler.runtime import background

        background.finish()
    compiled = _begun.get((kernel, given)) or compiled_function(kernel, given)
    return compiled, np.array([(address(each), frame.READ_ONLY) for each in compiled.links], np.int64)


class KernelAddress(Binding):
    def __init__(self, store: Store, system: Any, words: Any, *key: Any) -> None:
        super().__init__(store, system, words)
        compiled, links = loaded_kernel(*key)
        words[0], words[1] = compiled.code.address("run"), address(links)


class TreeBinding(RecordBinding):
    def fetch(self) -> int:
        return self.memory.hold(self.store, (self.store.hierarchy.tree(),))


class LinksBinding(RecordBinding):
    def fetch(self) -> int:
        return self.memory.hold(self.store, (self.store.hierarchy.links,))


class NamesBinding(RecordBinding):
    def fetch(self) -> int:
        hierarchy = self.store.hierarchy
        return self.memory.hold(self.store, (hierarchy.names.lists(hierarchy.links),))
