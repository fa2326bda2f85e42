"""The functions that run one entity, as they are being written: their inputs, their frame and their exits."""

import struct
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from cellengine.compiler.codegen import ir
from cellengine.compiler.codegen.builder import Builder
from cellengine.compiler.codegen.ir import F64, I1, I8, I64, POINTER, TRUE, BasicBlock, Operand, word
from cellengine.compiler.native.code import DeadPath, FunctionCode, ModuleFacts
from cellengine.compiler.native.definition import Checks
from cellengine.compiler.native.reads import OutsideReads
from cellengine.compiler.native.types import NotCompilable, Typed
from cellengine.compiler.systems.errors import HandBackSite, Unreachable, Unsupported
from cellengine.compiler.systems.layout import (
    FRAME_SIZE,
    NATIVE_WORDS,
    SITE_WORD,
    BlockLayout,
    FrameWord,
    Header,
    Status,
)
from cellengine.compiler.systems.signals import TURNS
from cellengine.core.store import random

if TYPE_CHECKING:
    from cellengine.compiler.native.translate import NativeTranslator

FEW_CHOICES = 4
"""One of so few values is chosen by comparisons, and not from a table."""


class ArenaWord(IntEnum):
    """The words of the frame that follow the `FrameWord`s. See `arena`."""

    TOP = FRAME_SIZE
    END = FRAME_SIZE + 1
    CHUNK_SIZE = FRAME_SIZE + 2
    PINS = FRAME_SIZE + 3


def double(number: float) -> Operand:
    """An F64 constant."""
    return ir.constant(F64, number)


def are_alike(a: Operand, b: Operand) -> bool:
    """Whether two operands of one type are sure to have the same bits."""
    known = a.constant is not None and a.constant == b.constant
    return a is b or (known and repr(a.constant) == repr(b.constant))


def derived(code: Builder, key: Operand, count: Operand) -> Operand:
    """`random.derive`."""

    def stirred(bits: Operand, shift: int) -> Operand:
        return code.bit_xor(bits, code.shift_right(bits, word(shift), signed=False))

    bits = code.add(key, code.multiply(count, word(random.GAMMA)))
    for shift, factor in random.ROUNDS:
        bits = code.multiply(stirred(bits, shift), word(factor))
    return stirred(bits, random.LAST_SHIFT)


class Turn:
    """A loop's turn, as the arena sees it. `head` is a block that runs at the start of each."""

    def __init__(self, head: BasicBlock) -> None:
        self.head = head
        self.start: tuple[Operand, Operand, Operand] | None = None


@dataclass
class Scope:
    """What each function has of its own. `update` is one, and so is each helper that is not inlined."""

    words: Operand
    """The address of the block of words that Python fills. See `layout`."""
    slot: Operand
    careful: Operand
    """Whether the entity is run by itself, and not as one lane of a vector."""
    frame: Operand
    depth: Operand
    """How many Python calls would be under way."""
    exits: dict[Status, BasicBlock] = field(default_factory=dict)
    """The unfinished block that ends the entity's turn early, for each reason."""
    loaded: dict[Hashable, Operand] = field(default_factory=dict)
    loops: list[tuple[BasicBlock, int | None]] = field(default_factory=list)
    """The loops around the current line, outermost first: the block that leads in, and the turns if known."""
    turns: list[Turn] = field(default_factory=list)
    site_blocks: dict[HandBackSite, BasicBlock] = field(default_factory=dict)
    site: ir.Phi | None = None
    """The number of the site that is handing back, in the block that all of them lead to."""
    site_meeting: BasicBlock | None = None


class EntityCode(Builder):
    """A builder that can hand the entity back. It starts in `update`.

    That takes words, slot, careful and, if it is careful, the key of the entity's random numbers.
    """

    def __init__(self, layout: BlockLayout) -> None:
        self.layout, self.module = layout, ir.Module()
        words, slot, careful, key = parameters = [ir.Parameter(type) for type in (POINTER, I64, I1, I64)]
        super().__init__(self.module.add(ir.Function("update", parameters, inline=True)))
        self.first_frame = self.reserve(I64, max(ArenaWord) + 1)
        self.scope = Scope(words, slot, careful, self.first_frame, word(0))
        self.given_key, self.uses_given_key = key, False
        self.place = HandBackSite("", 0, "")
        """The line that is being translated, and the usual cause of a hand-back in such code."""
        self.hand_back_sites: dict[HandBackSite, int] = {}
        """Each with its number, in order."""
        self.uses_arena = False
        self.arena_uses = 0
        """How many of the instructions so far take memory from the arena."""
        self.frame_words: dict[FrameWord, None] = {}
        """The words of the frame that are used, and so need their first values."""
        self.sizes: dict[Operand, int] = {}
        """For some I64 operands, a number that their absolute value cannot exceed."""
        self.draws: dict[Operand, tuple[Operand, int]] = {}
        """For each F64 that is a random number times a whole one, its 53 bits and that factor."""
        self.may_go_alone = False
        self.allocations = 0
        """How many of the calls so far may leave an array on the native heap."""
        self.native_facts = ModuleFacts(OutsideReads([None]))

    @contextmanager
    def inside(self, function: ir.Function) -> Iterator[None]:
        """Write another function. Its first parameters are words, slot, frame and depth."""
        outer = self.function, self.entry, self.block, self.scope
        words, slot, frame, depth = function.parameters[:4]
        Builder.__init__(self, self.module.add(function))
        self.scope = Scope(words, slot, TRUE, frame, depth)
        try:
            yield
        finally:
            self.function, self.entry, self.block, self.scope = outer

    @property
    def in_update(self) -> bool:
        """False inside a helper that is a function of its own."""
        return self.function is self.module.functions[0]

    # What Python passes in, and what the functions share

    def word_address(self, what: Hashable) -> Operand:
        with self.at(self.entry):
            return self.offset(self.scope.words, word(self.layout.word(what)), 8, inside=False)

    def given(self, what: Hashable, type: ir.MachineType = I64) -> Operand:
        """A word of the block, as it was when this entity's turn began."""
        if what not in self.scope.loaded:
            with self.at(self.entry):
                self.scope.loaded[what] = self.load(type, self.word_address(what))
        return self.scope.loaded[what]

    def frame_word(self, which: FrameWord) -> Operand:
        """The address of a variable that all the functions share during one entity's turn."""
        self.frame_words[which] = None
        return self.offset(self.scope.frame, word(which), 8)

    def count(self, which: FrameWord, amount: int | Operand) -> Operand:
        """Add to a word of the frame, and return its new value."""
        address = self.frame_word(which)
        self.store(
            address,
            total := self.add(self.load(I64, address), word(amount) if isinstance(amount, int) else amount),
        )
        return total

    def count_turns(self, turns: int | Operand) -> None:
        """Every so many turns, let signal handlers run. If one raises, the entity's turn is undone."""
        left = self.count(FrameWord.TURNS, -turns if isinstance(turns, int) else self.negate(turns))
        with self.when(self.compare("<", left, word(0)), likely=False):
            self.store(self.frame_word(FrameWord.TURNS), word(TURNS))
            raised = self.call_c(self.given(Header.CHECK_SIGNALS, POINTER), I64, effects="hidden", cold=True)
            self.require(self.same(raised, word(0)), cause="a signal handler raised")

    # Ending an entity's turn early

    def _way_out(self, status: Status) -> BasicBlock:
        if status not in self.scope.exits:
            self.scope.exits[status] = self.new_block()
        return self.scope.exits[status]

    def exit(self, status: Status = Status.HAND_BACK, cause: str = "") -> BasicBlock:
        """The block to go to. Only an entity that runs by itself notes the site, so vectors pay nothing."""
        if status != Status.HAND_BACK:
            return self._way_out(status)
        scope, site = self.scope, self.place._replace(cause=cause) if cause else self.place
        if scope.site is None or scope.site_meeting is None:
            scope.site_meeting = self.new_block()
            with self.at(scope.site_meeting):
                scope.site = self.phi(I64)
                with self.when(scope.careful):
                    self.store(self.word_address(SITE_WORD), scope.site)
                self.jump(self._way_out(status))
        if site not in scope.site_blocks:
            block = scope.site_blocks[site] = self.new_block()
            scope.site.sources.append(
                (block, word(self.hand_back_sites.setdefault(site, len(self.hand_back_sites))))
            )
            with self.at(block):
                self.jump(scope.site_meeting)
        return scope.site_blocks[site]

    def hand_back(self, cause: str = "") -> Unreachable:
        self.jump(self.exit(cause=cause))
        return Unreachable()

    def require(self, condition: Operand, otherwise: Status = Status.HAND_BACK, *, cause: str = "") -> None:
        """Carry on only if `condition` holds. `cause` is for reports, in place of the line's usual one."""
        if condition.constant == 0:
            raise self.hand_back(cause)
        if condition.constant is None:
            likely = True if self.scope.loops or not self.in_update else None
            self.block, _ = self.branch(condition, no=self.exit(otherwise, cause), likely=likely)

    def go_alone(self) -> None:
        """What follows cannot be done for many entities at once, so one that gets here is run by itself."""
        self.may_go_alone = True
        if self.scope.careful.constant is None:
            self.block, _ = self.branch(self.scope.careful, no=self._way_out(Status.HAND_BACK))

    def pass_on(self, status: Operand) -> None:
        """Carry on if a helper that was called is DONE, and otherwise stop for the same reason."""
        onward = self.new_block()
        reasons = {int(each): self.exit(each) for each in (Status.RECORDS_FULL, Status.POOL_EMPTY)}
        self.switch(status, {int(Status.DONE): onward, **reasons}, self._way_out(Status.HAND_BACK))
        self.block = onward

    def finish_helper(self) -> None:
        """Have each exit return its status, and nothing of use beside it."""
        for status, block in self.scope.exits.items():
            self.block = block
            self.leave(ir.constant(I8, status), *map(ir.Undefined, self.function.results[1:]))

    # The native compiler

    @cached_property
    def natives(self) -> "NativeTranslator":
        """Adds native functions to this module. Most systems call none, so it is imported late."""
        from cellengine.compiler.native.translate import NativeTranslator

        translator = NativeTranslator(self.module, self.native_facts.reads)
        translator.facts = self.native_facts
        return translator

    @contextmanager
    def native(self) -> Iterator[FunctionCode]:
        """Add code here with the native compiler's functions. Where that would raise, this hands back."""
        code = _InlineNativeCode(self)
        try:
            yield code
        except DeadPath:
            raise Unreachable from None
        except NotCompilable as refusal:
            raise Unsupported(refusal.cause) from None
        finally:
            for self.block in code.passed_on:
                self.hand_back()
            self.block = code.block
            self.allocations += code.allocations

    # Small operations

    def select(self, condition: Operand, yes: Operand, no: Operand) -> Operand:
        return yes if are_alike(yes, no) else super().select(condition, yes, no)

    def same(self, a: Operand, b: Operand) -> Operand:
        return self.compare("==", a, b)

    def nonzero(self, number: Operand) -> Operand:
        return self.compare("!=", number, ir.constant(number.type, 0))

    def between(self, low: int, operand: Operand, high: int) -> Operand:
        """`low <= operand <= high`, for an I64."""
        low, high = max(low, -(2**63)), min(high, 2**63 - 1)
        if low > high:
            return ir.FALSE
        return self.both(self.compare(">=", operand, word(low)), self.compare("<=", operand, word(high)))

    def smaller(self, operand: Operand, limit: float) -> Operand:
        """`abs(operand) < limit`, for an F64. False for NaN."""
        return self.compare("<", self.intrinsic("fabs", operand), double(limit))

    def size(self, operand: Operand) -> int:
        """The most that an I64's absolute value can be."""
        return self.sizes.get(operand, 2**63) if operand.constant is None else abs(operand.constant)

    def drawn(self, bits: Operand, factor: int = 1) -> Operand:
        """The fraction that 53 random bits stand for, times a factor from 1 to 2**53."""
        number = self.multiply(self.convert(bits, F64), double(factor * 2.0**-53))
        self.draws[number] = bits, factor
        return number

    def pick(self, index: Operand, operands: Sequence[Operand]) -> Operand:
        """`operands[index]`, for an index known to be in range."""
        if (
            len(operands) > FEW_CHOICES
            and index.constant is None
            and (found := self._look_up(index, operands))
        ):
            return found
        result = operands[-1]
        for position, operand in enumerate(operands[:-1]):
            result = self.select(self.same(index, word(position)), operand, result)
        return result

    def _look_up(self, index: Operand, operands: Sequence[Operand]) -> Operand | None:
        """From a table, if all are constants or words of the block. A lane of a vector may have any index."""
        type, given = operands[0].type, {operand: what for what, operand in self.scope.loaded.items()}
        constants = all(each.constant is not None for each in operands)
        if type not in (I64, F64) or not (constants or all(each in given for each in operands)):
            return None
        numbers = [each.constant if constants else self.layout.word(given[each]) for each in operands]
        index, stored = self.intrinsic("umin", index, word(len(numbers) - 1)), type if constants else I64
        if not constants and len(steps := {b - a for a, b in pairwise(numbers)}) == 1:
            at = self.add(word(numbers[0]), self.multiply(index, word(steps.pop())))
            return self.load(type, self.offset(self.scope.words, at, 8))
        table = ir.ConstantData(struct.pack(f"={len(numbers)}{'d' if stored == F64 else 'q'}", *numbers))
        found = self.load(stored, self.offset(table, index, 8))
        return found if constants else self.load(type, self.offset(self.scope.words, found, 8))


class _InlineNativeCode(FunctionCode):
    """Writes native code into the current function of an `EntityCode`, whose frame it uses."""

    def __init__(self, outer: EntityCode) -> None:
        # No failure is ever reported from here, so any function will do as the place.
        place: Any = double, 0
        super().__init__(ir.Function("", []), outer.native_facts, Checks.PYTHON, place)
        self.function, self.entry, self.block = outer.function, outer.entry, outer.block
        self._outer, self.invoke = outer, self._invoke

    def _invoke(self, function: Any, /, *arguments: Typed, **keywords: Typed) -> Typed:
        return self._outer.natives.invoke(self, function, *arguments, **keywords)

    def need_frame(self) -> Operand:
        self._outer.frame_words |= dict.fromkeys(NATIVE_WORDS)
        return self._outer.scope.frame

    def fail_at(self, site: Operand, numbers: Sequence[Typed] = ()) -> DeadPath:
        self.passed_on.append(self.block)
        return DeadPath()
