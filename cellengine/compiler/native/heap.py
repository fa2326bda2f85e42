"""The memory of local arrays.

Blocks form a list, newest first. An array can be held only by a variable, so at the end of a loop's turn and
of a function, the blocks that were allocated since its start and that no variable holds are freed.
"""

from collections.abc import Iterable, Iterator

from cellengine.compiler.codegen import ir
from cellengine.compiler.codegen.ir import BasicBlock, Operand, word
from cellengine.compiler.native.code import FunctionCode
from cellengine.compiler.native.definition import routine
from cellengine.compiler.native.frame import BLOCK_HEADER, CAPSULE, HEAP, IN_BLOCK, KEPT, OLDER, OWNER_FLAGS
from cellengine.compiler.native.raw_memory import call_c, peek, poke
from cellengine.compiler.native.types import ArrayType, MaybeType, RowType, TupleType, Typed, integer


def allocate(code: FunctionCode, size: Operand, *, zeroed: bool) -> tuple[Operand, Operand]:
    """The address of so many new bytes, and their owner."""
    total = code.add(size, word(BLOCK_HEADER))
    name, arguments = ("PyMem_RawCalloc", (total, word(1))) if zeroed else ("PyMem_RawMalloc", (total,))
    block = code.call_c(name, ir.POINTER, *arguments, effects="allocates")
    address = code.reinterpret(block, ir.I64)
    code.require(
        code.compare("!=", address, word(0)), MemoryError, "there is no room for ", integer(size), " bytes"
    )
    head = code.frame_word(HEAP)
    for index, value in ((OLDER, code.load(ir.I64, head)), (KEPT, word(0)), (CAPSULE, word(0))):
        code.store(code.offset(block, word(index), 8), value)
    code.store(head, address)
    code.allocations += 1
    return code.offset(block, word(BLOCK_HEADER)), code.bit_or(address, word(IN_BLOCK))


def owners(value: Typed) -> Iterator[Operand]:
    """Of the arrays in a value. One that is missing has the owner 0."""
    if isinstance(value.type, ArrayType | RowType):
        yield value.parts[1]
    elif isinstance(value.type, MaybeType):
        yield from owners(Typed(value.type.inner, value.parts[1:]))
    elif isinstance(value.type, TupleType):
        for item in value.items():
            yield from owners(item)


def collect(code: FunctionCode, since: BasicBlock, held: Iterable[Typed]) -> None:
    """Free what was allocated after the end of the block `since`, unless it is `held`."""
    with code.at(since):
        oldest = code.load(ir.I64, code.frame_word(HEAP))
    kept = [integer(owner) for value in held for owner in owners(value)]
    for owner in kept:
        code.invoke(_mark, owner, integer(word(1)))
    head = code.frame_word(HEAP)
    code.store(head, code.invoke(_sweep, integer(code.load(ir.I64, head)), integer(oldest)).operand)
    for owner in kept:
        code.invoke(_mark, owner, integer(word(0)))


def free_all(code: FunctionCode) -> None:
    """Free every block that is left. The frame must not be used again."""
    before, newest = code.block, code.load(ir.I64, code.frame_word(HEAP))
    code.block = head = code.jump(code.new_block())
    address = code.phi(ir.I64, [(before, newest)])
    code.block, after = code.branch(code.compare("!=", address, word(0)), likely=False)
    block = code.reinterpret(address, ir.POINTER)
    address.sources.append((code.block, code.load(ir.I64, code.offset(block, word(OLDER), 8))))
    code.call_c("PyMem_RawFree", ir.I64, address)
    code.jump(head)
    code.block = after


@routine
def _mark(owner: int, kept: int) -> None:
    if owner & IN_BLOCK:
        poke(owner & ~OWNER_FLAGS, KEPT, kept)


@routine
def _sweep(block: int, oldest: int) -> int:
    """Returns the new head of the list. The blocks that stay are relinked in reverse, which does no harm."""
    head = oldest
    while block != oldest:
        older = peek(block, OLDER)
        if peek(block, KEPT):
            poke(block, OLDER, head)
            head = block
        else:
            call_c("PyMem_RawFree", block)
        block = older
    return head
