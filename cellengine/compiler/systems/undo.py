"""The undo log, which lets an entity be handed back after it has written to memory.

An entry is three words: an address, a size of at most 8 bytes, and what was there.
"""

from collections.abc import Callable

from cellengine.compiler.codegen import ir
from cellengine.compiler.codegen.builder import Builder
from cellengine.compiler.codegen.ir import I64, POINTER, Operand, word
from cellengine.compiler.systems.layout import UNDO_ENTRIES, FrameWord

_ENTRY_SIZE = 24


def _parts(code: Builder, log: Operand, index: Operand) -> list[Operand]:
    entry = code.offset(log, index, _ENTRY_SIZE)
    return [code.offset(entry, word(number), 8) for number in range(3)]


def remember(
    code: Builder, frame: Operand, place: Operand, size: int, require: Callable[[Operand], None]
) -> None:
    """Log the bytes at `place`, which are about to be written. `require` must stop if the log is full."""
    counter = code.offset(frame, word(FrameWord.UNDO_USED), 8)
    for start in range(0, size, 8):
        count = code.load(I64, counter)
        require(code.compare("<", count, word(UNDO_ENTRIES)))
        log = code.reinterpret(code.load(I64, code.offset(frame, word(FrameWord.UNDO), 8)), POINTER)
        address, length, old = _parts(code, log, count)
        source, taken = code.offset(place, word(start)), word(min(size - start, 8))
        code.store(address, source)
        code.store(length, taken)
        code.copy_bytes(old, source, taken)
        code.store(counter, code.add(count, word(1)))


def undo_function() -> ir.Function:
    """Takes the log and the number of its entries, and restores them, newest first."""
    log, count = parameters = [ir.Parameter(POINTER), ir.Parameter(I64)]
    code = Builder(ir.Function("undo", parameters, inline=False, cold=True))

    def restore(number: Operand) -> None:
        address, length, old = _parts(code, log, code.subtract(code.subtract(count, word(1)), number))
        code.copy_bytes(code.load(POINTER, address), old, code.load(I64, length))

    code.repeat(count, restore, ir.LoopHints(unroll=False))
    code.leave()
    return code.function
