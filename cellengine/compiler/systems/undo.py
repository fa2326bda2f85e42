"""The undo log, which lets an entity be handed back after it has written to memory.

An entity's first writes go to the short log, inline: an address, a size of at most 8 bytes, and what was
there. The rest go to the long log, which grows. It keeps a piece of an array at a time, and a table tells it
which pieces it has already, so its size follows the memory that was written and not the number of writes.
"""

import math
from collections.abc import Callable

from cellengine.compiler.codegen import ir
from cellengine.compiler.codegen.builder import Builder
from cellengine.compiler.codegen.ir import I64, POINTER, Operand, word
from cellengine.compiler.systems.body import Body
from cellengine.compiler.systems.layout import ColumnAddress, FrameWord
from cellengine.compiler.systems.undo_log import DATA, ENTRIES, FAILED, SHORT, SHORT_USED, SIZE, TURN, USED
from cellengine.core.schema.cell import Cell
from cellengine.core.schema.field import Field

PIECE = 256
"""How many bytes of an array field the long log keeps at once."""
BYTES_A_TURN = 32
"""A resource's array is copied whole before a loop that takes a turn for every so many of its bytes."""

_BYTES_A_ROW, _FIRST_SIZE = 64, 2**16


def _at(code: Builder, base: Operand, number: int) -> Operand:
    return code.offset(base, word(number), 8, inside=False)


def _short_entry(code: Builder, log: Operand, index: Operand) -> list[Operand]:
    entry = code.offset(_at(code, log, ENTRIES), index, 24)
    return [_at(code, entry, number) for number in range(3)]


def _padded(code: Builder, length: Operand) -> Operand:
    return code.bit_and(code.add(length, word(7)), word(-8))


def _keep(body: Body, code: Builder, frame: Operand, start: Operand, length: Operand, usual: int) -> None:
    """Put bytes in the long log. Their neighbours of the `usual` length get the next rows of its table."""
    function = next((each for each in body.module.functions if each.name == "keep old bytes"), None)
    log, counter = code.load(POINTER, _at(code, frame, FrameWord.UNDO)), _at(code, frame, FrameWord.UNDO_USED)
    row = code.shift_right(code.reinterpret(start, I64), word(usual.bit_length() - 1), signed=False)
    code.call(function or body.module.add(_keep_function()), log, code.load(I64, counter), start, length, row)
    code.store(counter, word(SHORT + 1))


def _remember(
    body: Body, code: Builder, frame: Operand, place: Operand, size: int, keep: Callable[[], None] | None
) -> None:
    counter = _at(code, frame, FrameWord.UNDO_USED)
    done = code.new_block()
    if size in (1, 2, 4, 8):
        count = code.load(I64, counter)
        code.block, full = code.branch(code.compare("<", count, word(SHORT)), likely=True)
        log = code.load(POINTER, _at(code, frame, FrameWord.UNDO))
        old = code.load(ir.int_type(8 * size), place, align=1)
        for part, value in zip(_short_entry(code, log, count), (place, word(size), old), strict=True):
            code.store(part, value, region="undo log")
        code.store(counter, code.add(count, word(1)))
        code.jump(done)
        code.block = full
    if keep:
        keep()
    else:
        _keep(body, code, frame, place, word(size), size)
    code.block = code.jump(done)


def _use_log(body: Body) -> None:
    body.wide = False
    body.frame_words |= dict.fromkeys((FrameWord.UNDO, FrameWord.UNDO_USED))


def before_write(body: Body, place: Operand, size: int) -> None:
    """Log the bytes at `place`, which are about to be written."""
    before_native_write(body, body, body.scope.frame, place, size)


def before_native_write(body: Body, code: Builder, frame: Operand, place: Operand, size: int) -> None:
    """`before_write`, in a native function that the system calls."""
    _use_log(body)
    _remember(body, code, frame, place, size, None)


def store(body: Body, place: Operand, value: Operand, region: str = "") -> None:
    """Write to memory, in a way that is undone if the entity is handed back."""
    before_write(body, place, value.type.size)
    body.store(place, value, region=region)


def before_field_write(body: Body, cell: Cell, field: Field, place: Operand) -> None:
    """`before_write`, for one number of a field."""
    _use_log(body)
    frame, size = body.scope.frame, field.dtype.itemsize
    whole, turns = size * math.prod(field.shape), 1
    column = body.given(ColumnAddress(field.cell, field.name), POINTER)
    for start, length in reversed(body.scope.loops if cell.kind == "resource" else ()):
        turns *= length or 1
        if turns >= max(whole // BYTES_A_TURN, 64):
            with body.at(start):
                _keep(body, body, frame, column, word(whole), whole)
            return

    def keep_piece() -> None:
        distance = body.subtract(*(body.reinterpret(each, I64) for each in (place, column)))
        in_row = body.remainder(distance, word(whole), signed=False)
        in_piece = body.bit_and(in_row, word(PIECE - 1))
        length = body.intrinsic("umin", body.add(body.subtract(word(whole), in_row), in_piece), word(PIECE))
        _keep(body, body, frame, body.offset(place, body.negate(in_piece)), length, min(whole, PIECE))

    _remember(body, body, frame, place, size, keep_piece if field.shape else None)


def _keep_function() -> ir.Function:
    log, count, start, length, row = parameters = [
        ir.Parameter(type) for type in (POINTER, I64, POINTER, I64, I64)
    ]
    code = Builder(ir.Function("keep old bytes", parameters, inline=False))

    def get(number: int, type: ir.MachineType = I64) -> Operand:
        return code.load(type, _at(code, log, number))

    def table_row() -> list[tuple[Operand, Operand]]:
        mask = code.subtract(code.divide(get(SIZE), word(_BYTES_A_ROW), signed=False), word(1))
        found = code.offset(code.offset(get(DATA, POINTER), get(SIZE)), code.bit_and(row, mask), 24)
        values = code.reinterpret(start, I64), length, get(TURN)
        return [(_at(code, found, number), value) for number, value in enumerate(values)]

    with code.when(code.compare("<=", count, word(SHORT))):
        turn = code.add(get(TURN), word(1))
        for number, value in ((SHORT_USED, count), (USED, word(0)), (TURN, turn), (FAILED, word(0))):
            code.store(_at(code, log, number), value)
    with code.when(code.compare("!=", get(SIZE), word(0))):
        same = [code.compare("==", code.load(I64, place), value) for place, value in table_row()]
        with code.when(code.both(*same)):
            code.leave()
    used = get(USED)
    needed = code.add(code.add(used, _padded(code, length)), word(16))
    with code.when(code.compare(">", needed, get(SIZE)), likely=False):
        bits = code.subtract(word(64), code.intrinsic("ctlz", code.bit_or(needed, word(_FIRST_SIZE - 1))))
        size = code.shift_left(word(1), bits)
        rows = code.divide(size, word(_BYTES_A_ROW))
        data = code.call_c("PyMem_RawCalloc", POINTER, rows, word(_BYTES_A_ROW + 24))
        with code.when(code.compare("==", code.reinterpret(data, I64), word(0))):
            code.store(_at(code, log, FAILED), word(1))
            code.leave()
        code.copy_bytes(data, get(DATA, POINTER), used)
        code.call_c("PyMem_RawFree", I64, get(DATA))
        code.store(_at(code, log, DATA), data)
        code.store(_at(code, log, SIZE), size)
    for place, value in table_row():
        code.store(place, value)
    code.copy_bytes(code.offset(get(DATA, POINTER), used), start, length)
    end = code.offset(get(DATA, POINTER), needed)
    code.store(_at(code, end, -2), start)
    code.store(_at(code, end, -1), length)
    code.store(_at(code, log, USED), needed)
    code.leave()
    return code.function


def undo_function() -> ir.Function:
    """Takes the log and the entity's count, and restores all that was logged, newest first."""
    log, count = parameters = [ir.Parameter(POINTER), ir.Parameter(I64)]
    code = Builder(ir.Function("undo", parameters, inline=False, cold=True))
    is_long = code.compare(">", count, word(SHORT))
    with code.when(is_long):
        code.block = head = code.jump(code.new_block())
        used = code.load(I64, _at(code, log, USED))
        code.block, done = code.branch(code.compare(">", used, word(0)))
        data = code.load(POINTER, _at(code, log, DATA))
        end = code.offset(data, used)
        length = code.load(I64, _at(code, end, -1))
        earlier = code.subtract(used, code.add(_padded(code, length), word(16)))
        code.copy_bytes(code.load(POINTER, _at(code, end, -2)), code.offset(data, earlier), length)
        code.store(_at(code, log, USED), earlier)
        code.jump(head)
        code.block = done
    short = code.select(is_long, code.load(I64, _at(code, log, SHORT_USED)), count)

    def restore(number: Operand) -> None:
        place, length, old = _short_entry(code, log, code.subtract(code.subtract(short, word(1)), number))
        code.copy_bytes(code.load(POINTER, place), old, code.load(I64, length))

    code.repeat(short, restore, ir.LoopHints(unroll=False))
    code.leave()
    return code.function
