"""Memory that lasts for one entity's turn, for its lists, sets and dicts.

Taking some only moves a pointer. The first chunk is on the stack, so an ordinary entity never calls malloc.
Further chunks go on the native heap, which is emptied when the turn ends, however it ends.
"""

from cellengine.compiler.codegen import ir
from cellengine.compiler.codegen.builder import Builder
from cellengine.compiler.codegen.ir import FALSE, I1, I8, I64, POINTER, Operand, word
from cellengine.compiler.native.frame import BLOCK_HEADER, CAPSULE, KEPT, OLDER
from cellengine.compiler.systems.code import ArenaWord, EntityCode, Turn
from cellengine.compiler.systems.layout import FrameWord

FIRST_CHUNK = 2**14
MAX_CHUNK = 2**31
"""Python frees unused lists sooner than the arena can, so an entity that needs more is handed back."""
_TOO_MUCH = "its lists take more than 2 GB"


def _word(code: EntityCode, which: ArenaWord) -> Operand:
    if not code.uses_arena:
        code.uses_arena = True
        first = Builder(ir.Function("", []))
        first.entry = first.block = code.module.functions[0].blocks[0]
        chunk = first.reserve(I8, FIRST_CHUNK, align=16)
        values = chunk, first.offset(chunk, word(FIRST_CHUNK)), word(FIRST_CHUNK), word(0)
        for each, value in zip(ArenaWord, values, strict=True):
            first.store(first.offset(code.first_frame, word(each), 8), value)
    return code.offset(code.scope.frame, word(which), 8)


def top(code: EntityCode) -> Operand:
    """The address of the first free byte."""
    return code.load(POINTER, _word(code, ArenaWord.TOP))


def room(code: EntityCode) -> Operand:
    """How many bytes are free in the current chunk."""
    end = code.load(POINTER, _word(code, ArenaWord.END))
    return code.subtract(code.reinterpret(end, I64), code.reinterpret(top(code), I64))


def make_room(code: EntityCode, size: Operand) -> None:
    """See that so many bytes are free at `top`."""
    code.go_alone()
    with code.when(code.compare(">", size, room(code), signed=False), likely=False):
        last = _word(code, ArenaWord.CHUNK_SIZE)
        chunk = code.intrinsic("umax", code.multiply(code.load(I64, last), word(2)), size)
        code.require(code.compare("<=", chunk, word(MAX_CHUNK), signed=False), cause=_TOO_MUCH)
        block = code.call_c(
            "PyMem_RawMalloc", POINTER, code.add(chunk, word(BLOCK_HEADER)), effects="allocates"
        )
        code.require(code.nonzero(code.reinterpret(block, I64)), cause="there is no memory for its lists")
        newest = code.frame_word(FrameWord.HEAP)
        for index, value in ((OLDER, code.load(I64, newest)), (KEPT, word(1)), (CAPSULE, word(0))):
            code.store(code.offset(block, word(index), 8), value)
        code.store(newest, code.reinterpret(block, I64))
        code.store(last, chunk)
        code.store(_word(code, ArenaWord.TOP), start := code.offset(block, word(BLOCK_HEADER)))
        code.store(_word(code, ArenaWord.END), code.offset(start, chunk))
        pin(code)


def take(code: EntityCode, size: Operand) -> Operand:
    """The address of so many bytes, a multiple of 8, which `make_room` has found."""
    code.arena_uses += 1
    start = top(code)
    code.store(_word(code, ArenaWord.TOP), code.offset(start, size))
    return start


def allocate(code: EntityCode, size: Operand) -> Operand:
    """The address of so many new bytes, a multiple of 8."""
    make_room(code, size)
    return take(code, size)


def enlarge(code: EntityCode, holder: Operand, size: Operand) -> Operand:
    """`allocate`, for the container at `holder`. By itself, that gives a loop nothing to give back."""
    start = allocate(code, size)
    code.arena_uses -= 1
    pin(code, holder)
    return start


def pin(code: EntityCode, holder: Operand | None = None) -> None:
    """Keep all that has been allocated so far, because something older may now refer to it.

    If that is itself in the arena, at `holder`, a loop's turn that made it may still give it all back.
    """
    for turn in code.scope.turns if holder else ():
        mark, _, kept = _start(code, turn)
        start = code.reinterpret(mark, I64)
        offset, used = (
            code.subtract(code.reinterpret(each, I64), start) for each in (holder or mark, top(code))
        )
        code.store(kept, code.either(code.load(I1, kept), code.compare(">=", offset, used, signed=False)))
    if not (holder and code.in_update):
        pins = _word(code, ArenaWord.PINS)
        code.store(pins, code.add(code.load(I64, pins), word(1)))


def _start(code: EntityCode, turn: Turn) -> tuple[Operand, Operand, Operand]:
    """The top and the number of pins as the turn began, and a variable for whether its memory must stay."""
    if turn.start is None:
        with code.at(turn.head):
            turn.start = top(code), code.load(I64, _word(code, ArenaWord.PINS)), code.reserve(I1)
            code.store(turn.start[2], FALSE)
    return turn.start


def release(code: EntityCode, turn: Turn) -> None:
    """Give back what a turn has allocated, unless it is pinned. No variable may hold any of it."""
    mark, pins, kept = _start(code, turn)
    pinned = code.compare("!=", pins, code.load(I64, _word(code, ArenaWord.PINS)))
    code.store(
        _word(code, ArenaWord.TOP), code.select(code.either(pinned, code.load(I1, kept)), top(code), mark)
    )
