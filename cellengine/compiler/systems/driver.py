"""Wraps the body for one entity in the loop over a system's matches.

The loop looks at 64 slots at a time. Where the body allows and enough of them match, it takes them in groups:
it runs the body on every lane of a group, matching or not, into buffers, and keeps the results of those that
match. That loop has a fixed length and cannot alias anything, so LLVM turns it into one pass of vector
instructions, and scattered matches cost little more than a solid run. If a match has to leave it, to spawn,
to call a function or to be handed back, the buffers are dropped and the group is redone a slot at a time.

A system in random order, or with no cells, is given a list of slots instead.
"""

from collections.abc import Callable

from cellengine.compiler.codegen import ir
from cellengine.compiler.codegen.builder import Builder
from cellengine.compiler.codegen.ir import (
    FALSE,
    I1,
    I8,
    I32,
    I64,
    POINTER,
    TRUE,
    BasicBlock,
    Operand,
    constant,
    word,
)
from cellengine.compiler.native import heap
from cellengine.compiler.systems.bindings import Binding
from cellengine.compiler.systems.code import derived
from cellengine.compiler.systems.fields import Fields, Staged, machine_type
from cellengine.compiler.systems.layout import (
    FRAME_SOURCES,
    KEPT_WORDS,
    ColumnAddress,
    FrameWord,
    Header,
    Status,
)
from cellengine.compiler.systems.undo import undo_function
from cellengine.core.store.buffers import BLOCK

DENSE = 12
"""With fewer matches in a block than this, visiting them one by one is quicker."""
AHEAD = 512
"""How many slots ahead the written columns are fetched, which pays once they outgrow the nearer caches."""
LISTED_AHEAD = 4
"""The same in a random order, which the processor cannot foresee."""
SMALL_BODY = 300
"""In instructions."""
_DONE = constant(I8, Status.DONE)


def finish_module(fields: Fields) -> ir.Module:
    """The whole module, once the body's current block is the end of `update`. Its entry point is `run`."""
    written = [staged for staged in fields.staged.values() if staged.written]
    _finish_update(fields, written)
    module = fields.body.module
    module.add(_MatchLoop(fields, written).function)
    return module


def _finish_update(fields: Fields, written: list[Staged]) -> None:
    """Every way out returns a status and the staged fields. Only success keeps what the entity did."""
    body = fields.body
    fields.finish()
    if committing := [key for key in body.layout.bound if key.kind.commit is not Binding.commit]:
        body.wide = False
        for staged in written:
            place = fields.element(staged.field, word(0) if staged.resource else body.scope.slot)
            body.store(place, body.load(machine_type(staged.field), staged.variable))
        for key in committing:
            key.kind.commit(fields, key)
    with body.when(body.scope.careful):
        for kept in filter(body.frame_words.__contains__, KEPT_WORDS):
            body.store(body.word_address(FRAME_SOURCES[kept]), body.load(I64, body.frame_word(kept)))
    sources, leave = [(body.block, _DONE)], body.jump(body.new_block())
    undo = body.module.add(undo_function()) if FrameWord.UNDO in body.frame_words else None
    for status, block in body.scope.exits.items():
        body.block = block
        if undo:
            count = body.load(I64, body.frame_word(FrameWord.UNDO_USED))
            with body.when(body.nonzero(count)):
                body.call(undo, body.reinterpret(body.given(Header.UNDO), POINTER), count)
        for staged in written:  # Nobody looks at these, so LLVM need not choose between two values.
            body.store(staged.variable, ir.Undefined(machine_type(staged.field)))
        sources.append((body.block, constant(I8, status)))
        body.jump(leave)
    body.block = leave
    results = [
        body.phi(I8, sources),
        *(body.load(machine_type(each.field), each.variable) for each in written),
    ]
    if FrameWord.HEAP in body.frame_words:
        with body.native() as code:
            heap.free_all(code)
    body.function.results = tuple(result.type for result in results)
    body.leave(*results)
    with body.at(body.entry):
        for used in list(body.frame_words):
            first = body.given(FRAME_SOURCES[used]) if used in FRAME_SOURCES else word(0)
            body.store(body.frame_word(used), first)
        body.barrier()  # Loads that were moved into branches would be done a lane at a time.


class _MatchLoop(Builder):
    """Writes `run`, which takes the block of words and returns a `Status`."""

    def __init__(self, fields: Fields, written: list[Staged]) -> None:
        from cellengine.compiler.runtime import machine  # Loads LLVM.

        body = fields.body
        self._update, self._written = body.function, written
        self._types = [machine_type(staged.field) for staged in written]
        # The values of 16 slots take longer to redo, and only a small body's fit the registers of AVX2.
        small = machine.is_x86() and body.function.size <= SMALL_BODY
        self._lanes = 16 if (small or machine.has_avx512()) and not body.may_go_alone else 8
        self._words = ir.Parameter(POINTER, unaliased=True, readable=8 * body.layout.size)
        super().__init__(ir.Function("run", [self._words], (I64,), exported=True, vector_bits=512))
        columns = (ColumnAddress(staged.field.cell, staged.field.name) for staged in written)
        self._columns = [self.load(POINTER, self._word(body.layout.word(column))) for column in columns]
        self._members = self.load(POINTER, self._word(Header.MEMBERS))
        key, tick = (self.load(I64, self._word(each)) for each in (Header.SYSTEM_KEY, Header.TICK))
        self._key = derived(self, key, tick)
        self.store(self._word(Header.RANDOM_KEY), self._key)
        self._ids = self.load(POINTER, self._word(Header.IDS)) if body.uses_given_key else None
        self._next_key = self.reserve(I64) if body.uses_given_key and not body.wide else None
        """Branches on random numbers are mispredicted, so an entity's key is made a turn early."""
        if fields.subject.shuffled or not fields.subject.has_entity:
            self._each_listed(self._own_columns(fields) if fields.subject.shuffled else [])
        else:
            self._each_block(DENSE if body.wide else BLOCK + 1)

    def _key_of(self, slot: Operand) -> Operand:
        """The key of an entity's random numbers, if `update` uses it."""
        if self._ids is None:
            return word(0)
        return derived(self, self._key, self.load(I64, self.offset(self._ids, slot, 8), region="ids"))

    def _leave_after(self, passed: Operand, status: Operand) -> None:
        self.store(self._word(Header.PASSED), self.add(self.load(I64, self._word(Header.PASSED)), passed))
        self.leave(self.convert(status, I64, signed=False))

    def _own_columns(self, fields: Fields) -> list[tuple[Operand, int]]:
        """The address and the bytes of a row, for the ids and each field of its own cells that it uses."""
        found = [(self.load(POINTER, self._word(Header.IDS)), 8)]
        for key, number in fields.body.layout.words.items():
            if isinstance(key, ColumnAddress) and key.cell in fields.subject.required:
                field = fields.subject.cells[key.cell].fields[key.field]
                if not field.shape:
                    found.append((self.load(POINTER, self._word(number)), field.dtype.itemsize))
        return found

    def _each_listed(self, fetched: list[tuple[Operand, int]]) -> None:
        start, stop = (self.load(I64, self._word(each)) for each in (Header.POSITION, Header.STOP))

        def run(number: Operand) -> None:
            position = self.add(start, number, fits=True)
            later = self.intrinsic(
                "smin", self.add(position, word(LISTED_AHEAD)), self.subtract(stop, word(1))
            )
            for column, size in fetched:
                slot = self.load(I64, self.offset(self._members, later, 8))
                self.prefetch(self.offset(column, slot, size, inside=False))
            slot = self.load(I64, self.offset(self._members, position, 8))
            self._run_one(slot, self._key_of(slot), lambda: (position, number))

        self.repeat(count := self.subtract(stop, start), run, ir.LoopHints(unroll=False))
        self._leave_after(count, _DONE)

    def _word(self, number: int) -> Operand:
        return self.offset(self._words, word(number), 8)

    def _bits(self, flags: Operand) -> Operand:
        """A vector of conditions as the low bits of an I64."""
        return self.convert(self.reinterpret(flags, ir.int_type(flags.type.lanes)), I64, signed=False)

    def _each_block(self, dense: int) -> None:
        """Where the members are listed, each is taken as a block of its own, so as to share the code."""
        start, stop = (self.load(I64, self._word(each)) for each in (Header.POSITION, Header.STOP))
        listed = self.compare("!=", self.load(I64, self._word(Header.LISTED)), word(0))
        first = self.select(listed, start, self.bit_and(start, word(-BLOCK)))
        first_wanted = self.shift_left(word(-1), self.bit_and(start, word(BLOCK - 1)))
        step = self.select(listed, word(1), word(BLOCK))
        before, block_done, found = self.block, self.new_block(), self.new_block()
        self.block = next_block = self.jump(self.new_block())
        position = self.phi(I64, [(before, first)])
        wanted = self.phi(I64, [(before, first_wanted), (block_done, word(-1))])
        passed = self.phi(I64, [(before, word(0))])
        self.block, done = self.branch(self.compare("<", position, stop))

        self.block, flagged = from_list, _ = self.branch(listed, likely=False)
        slot = self.load(I64, self.offset(self._members, position, 8))
        alone = (
            self.bit_and(slot, word(-BLOCK)),
            self.shift_left(word(1), self.bit_and(slot, word(BLOCK - 1))),
        )
        self.jump(found)

        self.block = flagged
        members = self.load(I8.vector(BLOCK), self.offset(self._members, position, inside=False), align=1)
        matching = self._bits(self.compare("!=", members, constant(members.type, 0)))
        kept = self.bit_and(matching, wanted)
        enough = self.compare(">=", self.intrinsic("ctpop", kept), word(dense), signed=False)
        whole = self.bit_and(enough, self.compare("==", kept, matching))
        self.block = self.jump(found)
        base, bits, wide = (
            self.phi(one.type, [(from_list, one), (flagged, many)])
            for one, many in zip((*alone, FALSE), (position, kept, whole), strict=True)
        )

        def stop_at(lane: Operand) -> tuple[Operand, Operand]:
            earlier = self.bit_and(bits, self.invert(self.shift_left(word(-1), lane)))
            at = self.select(listed, position, self.add(base, lane))
            return at, self.add(passed, self.intrinsic("ctpop", earlier))

        self._groups_or_slots(base, bits, wide, stop_at, block_done)
        self.block = block_done
        position.sources.append((block_done, self.add(position, step, fits=True)))
        passed.sources.append((block_done, self.add(passed, self.intrinsic("ctpop", bits))))
        self.jump(next_block)
        self.block = done
        self._leave_after(passed, _DONE)

    def _groups_or_slots(
        self,
        base: Operand,
        bits: Operand,
        wide: Operand,
        stop_at: Callable[[Operand], tuple[Operand, Operand]],
        block_done: BasicBlock,
    ) -> None:
        """Run the matches of one block, which has a bit for each."""
        following = self.add(base, word(BLOCK), fits=True)
        self._make_next_key(base, bits)
        solid, look = self.compare("==", bits, word(-1)), self.block
        group, next_slot = self.branch(wide)

        self.block = group
        group_base = self.phi(I64, [(look, base)])
        next_group = self.add(group_base, word(self._lanes), fits=True)
        values, left_lanes = self._run_lanes(group_base)
        keep, self.block = self.branch(self.compare("==", left_lanes, word(0)), likely=True)
        self.barrier()  # Or LLVM would find out for every group which lanes match.
        shift = self.subtract(group_base, base)
        trouble = self.bit_and(left_lanes, self.shift_right(bits, shift, signed=False))
        self.block, redo = self.branch(self.compare("==", trouble, word(0)), keep)
        self._keep_group(group_base, values, solid)
        group_base.sources.append((self.block, next_group))
        self.branch(self.compare("<", next_group, following, signed=False), group, block_done)

        self.block = redo
        group_bits = self.bit_and(bits, self.shift_left(word(2**self._lanes - 1), shift))
        self.block = self.jump(next_slot)
        left = self.phi(I64, [(look, bits), (redo, group_bits)])
        resume = self.phi(I64, [(look, following), (redo, next_group)])
        slots_done, self.block = self.branch(self.compare("==", left, word(0)))
        lane = self.intrinsic("cttz", left)
        slot, rest = self.add(base, lane, fits=True), self.bit_and(left, self.subtract(left, word(1)))
        key = self._key_of(slot) if self._next_key is None else self.load(I64, self._next_key, volatile=True)
        self._make_next_key(base, rest)
        self._run_one(slot, key, lambda: stop_at(lane))
        left.sources.append((self.block, rest))
        resume.sources.append((self.block, resume))
        self.jump(next_slot)

        self.block = slots_done
        group_base.sources.append((slots_done, resume))
        self.branch(self.compare("<", resume, following, signed=False), group, block_done)

    def _make_next_key(self, base: Operand, bits: Operand) -> None:
        """For the lowest of these bits, if there is one. Without `volatile`, LLVM would put it off."""
        if self._next_key is not None:
            lane = self.intrinsic("cttz", self.bit_or(bits, word(-(2**63))))
            self.store(self._next_key, self._key_of(self.add(base, lane, fits=True)), volatile=True)

    def _run_lanes(self, group_base: Operand) -> tuple[list[Operand], Operand]:
        """Returns a vector for each written field, and a bit for each lane that did not finish."""
        types = [*self._types, I32]
        buffers = [self.reserve(type.vector(self._lanes), align=64) for type in types]
        before = self.block
        self.block = head = self.jump(self.new_block())
        lane = self.phi(I64, [(before, word(0))])
        slot = self.add(group_base, lane, fits=True)
        status, *values = self.call(self._update, self._words, slot, FALSE, word(0))
        mark = self.convert(self.compare("!=", status, _DONE), I32)
        for buffer, value in zip(buffers, [*values, mark], strict=True):
            self.store(self.offset(buffer, lane, value.type.size), value)
        lane.sources.append((head, next_lane := self.add(lane, word(1), fits=True)))
        more = self.compare("<", next_lane, word(self._lanes), signed=False)
        _, self.block = self.branch(more, head, loop=ir.LoopHints(self._lanes, unroll=False))
        pairs = zip(types, buffers, strict=True)
        *vectors, marks = (self.load(type.vector(self._lanes), buffer, align=64) for type, buffer in pairs)
        for type, column in zip(self._types, self._columns, strict=True):
            place = self.offset(column, group_base, type.size)
            self.prefetch(self.offset(place, word(AHEAD), type.size, inside=False))
        return vectors, self._bits(self.compare("<", marks, constant(marks.type, 0)))

    def _keep_group(self, group_base: Operand, values: list[Operand], solid: Operand) -> None:
        """Without `volatile`, LLVM merges the two ways or uses masked stores, which some AMDs do slowly."""
        pairs = zip(self._types, self._columns, strict=True)
        places = [self.offset(column, group_base, type.size) for type, column in pairs]
        self.block, keep_some = self.branch(solid)
        for place, new in zip(places, values, strict=True):
            self.store(place, new, align=1, volatile=True)
        kept, self.block = self.jump(self.new_block()), keep_some
        members = self.load(I8.vector(self._lanes), self.offset(self._members, group_base), align=1)
        flags = self.convert(members, I1.vector(self._lanes))
        for place, new in zip(places, values, strict=True):
            old = self.load(new.type, place, align=1, volatile=True)
            self.store(place, self.select(flags, new, old), align=1)
        self.block = self.jump(kept)

    def _run_one(self, slot: Operand, key: Operand, stop: Callable[[], tuple[Operand, Operand]]) -> None:
        """`stop` gives the position, and the number of entities that were done before it."""
        status, *values = self.call(self._update, self._words, slot, TRUE, key)
        with self.when(self.compare("!=", status, _DONE)):
            position, passed = stop()
            self.store(self._word(Header.POSITION), position)
            self._leave_after(passed, status)
        for staged, column, value in zip(self._written, self._columns, values, strict=True):
            self.store(self.offset(column, word(0) if staged.resource else slot, value.type.size), value)
