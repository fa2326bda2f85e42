"""Native code that calls several systems' loops in turn, and times each."""

import ctypes
import sys
from array import array
from collections.abc import Callable
from functools import cache

from cellengine.compiler.codegen import ir
from cellengine.compiler.codegen.ir import I32, I64, POINTER, Operand, word
from cellengine.compiler.systems.compiled_loop import CompiledLoop
from cellengine.compiler.systems.layout import Header

RUNS, NANOSECONDS, ENTITIES = range(3)
"""The words of a system's tally, which counts the runs that a chain has finished for it."""

# The table's first words, and those of each row after them.
_TICK, _STATUS, _CLOCK, _LENGTH, _HEAD = range(5)
_FUNCTION, _BLOCK, _TALLY, _EVERY, _START, _STOP, _ROW = range(7)
_CLOCK_FILLS_ARGUMENT = sys.version_info >= (3, 13)


def _c_address(function: object) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0  # type: ignore[arg-type]


class NativeChain:
    """Loops that run in one call. It ends at the first that leaves something for Python to do."""

    def __init__(self, loops: "list[tuple[CompiledLoop, array[int]]]") -> None:
        """Takes each loop with its tally. The caller keeps both alive."""
        clock = "PyTime_PerfCounterRaw" if _CLOCK_FILLS_ARGUMENT else "_PyTime_GetPerfCounter"
        self._table = array("q", [0, 0, _c_address(ctypes.pythonapi[clock]), len(loops)])
        for loop, tally in loops:
            self._table.extend((_c_address(loop.function), loop.address, tally.buffer_info()[0], 0, 0, 0))
        self._address, self._function = self._table.buffer_info()[0], _chain_function()

    def set(self, number: int, every: int, start: int, stop: int) -> None:
        """Have a loop run these positions once in so many ticks, or with 0 never."""
        table, row = self._table, _HEAD + _ROW * number
        table[row + _EVERY], table[row + _START], table[row + _STOP] = every, start, stop

    def run(self, tick: int) -> int:
        """Returns how many loops are finished. Unless that is all of them, the next returned `status`."""
        self._table[_TICK] = tick
        return self._function(self._address)

    @property
    def status(self) -> int:
        return self._table[_STATUS]


@cache
def _chain_function() -> Callable[[int], int]:
    from cellengine.compiler.runtime import disk_cache, machine

    key = machine.cache_key(disk_cache.engine_digest(), "chain")
    return machine.stored_function(key) or machine.native_function(_chain_text(), key)


def _chain_text() -> str:
    from cellengine.compiler.codegen.builder import Builder
    from cellengine.compiler.codegen.llvm_text import llvm_text

    table, module = ir.Parameter(POINTER), ir.Module()
    code = Builder(module.add(ir.Function("run", [table], (I64,), exported=True)))

    def at(base: Operand, number: int) -> Operand:
        return code.offset(base, word(number), 8)

    def add(place: Operand, amount: Operand) -> None:
        code.store(place, code.add(code.load(I64, place), amount))

    tick, length = (code.load(I64, at(table, number)) for number in (_TICK, _LENGTH))
    clock, time = code.load(POINTER, at(table, _CLOCK)), code.reserve(I64)

    def read_clock() -> Operand:
        if _CLOCK_FILLS_ARGUMENT:
            code.call_c(clock, I32, time)
        else:
            code.store(time, code.call_c(clock, I64))
        return code.load(I64, time)

    def run_one(number: Operand) -> None:
        row = code.offset(at(table, _HEAD), number, 8 * _ROW)
        every, start, stop = (code.load(I64, at(row, each)) for each in (_EVERY, _START, _STOP))
        function, block, tally = (code.load(POINTER, at(row, each)) for each in (_FUNCTION, _BLOCK, _TALLY))
        skip = code.new_block()
        code.block, _ = code.branch(code.compare("!=", every, word(0)), no=skip)
        with code.when(code.compare("!=", every, word(1))):
            code.block, _ = code.branch(code.compare("==", code.remainder(tick, every), word(0)), no=skip)
        given = {Header.POSITION: start, Header.STOP: stop, Header.TICK: tick}
        for header, value in (given | dict.fromkeys((Header.PASSED, Header.RECORDS_USED), word(0))).items():
            code.store(at(block, header), value)
        status, before = code.call_c(function, I64, block), code.load(I64, time)
        add(at(tally, NANOSECONDS), code.subtract(read_clock(), before))
        recorded = code.load(I64, at(block, Header.RECORDS_USED))
        with code.when(code.compare("!=", code.bit_or(status, recorded), word(0))):
            code.store(at(table, _STATUS), status)
            code.leave(number)
        add(at(tally, RUNS), word(1))
        add(at(tally, ENTITIES), code.load(I64, at(block, Header.PASSED)))
        code.block = code.jump(skip)

    read_clock()
    code.repeat(length, run_one, ir.LoopHints(unroll=False))
    code.leave(length)
    return llvm_text(module)
