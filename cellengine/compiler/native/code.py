"""The code of one native function as it is being written, and what all those of a module share."""

from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any

from cellengine.compiler.codegen import ir
from cellengine.compiler.codegen.builder import Builder
from cellengine.compiler.codegen.ir import BasicBlock, Operand, word
from cellengine.compiler.native import frame
from cellengine.compiler.native.definition import Checks, NativeDefinition
from cellengine.compiler.native.failures import FailureSite, QuotedNumber
from cellengine.compiler.native.reads import OutsideReads
from cellengine.compiler.native.types import NONE, ArrayType, MaybeType, NotCompilable, NumberType, Typed

Callee = NativeDefinition | FunctionType


class DeadPath(Exception):
    """Control never gets past this point, and the block has been ended."""


class ModuleFacts:
    """What a caller needs, beside the machine code, to run a module's functions."""

    def __init__(self, reads: OutsideReads) -> None:
        self.reads = reads
        self.thorough = False
        self.sites: dict[FailureSite, int] = {}
        self.links: list[Any] = []
        """The global arrays that the code reaches through the frame's LINKS."""
        self.before_write: Callable[[FunctionCode, Operand, Operand, int], None] | None = None
        """Adds code before each write to an array, given its owner, the address and the size in bytes."""


class FunctionCode(Builder):
    """A builder that also knows how to fail, and how to call Python's functions.

    `invoke(function, *arguments, **keywords)` compiles a call of anything that native code may call.
    """

    invoke: Callable[..., Typed]

    def __init__(
        self, function: ir.Function, facts: ModuleFacts, checks: Checks, place: tuple[Callee, int]
    ) -> None:
        super().__init__(function)
        self.facts, self.checks = facts, checks
        self.like_python = checks is Checks.PYTHON
        self.checks_indexes = checks is not Checks.NONE
        self.loop_hints = None if facts.thorough else ir.LoopHints(unroll=False)
        """For a loop of unknown length, whose unrolling costs much compiling, and gains little."""
        self.place = place
        """The function and the line, counted from its first, that an error here names."""
        self.frame: Operand | None = None
        self.allocations = 0
        """How many of the instructions so far may leave a new block on the heap."""
        self.failures: list[tuple[BasicBlock, list[Operand]]] = []
        self.passed_on: list[BasicBlock] = []
        """The blocks that are reached when a callee has failed."""

    def need_frame(self) -> Operand:
        if self.frame is None:
            self.frame = ir.Parameter(ir.POINTER, unaliased=True)
            self.function.parameters.append(self.frame)
        return self.frame

    def frame_word(self, number: int) -> Operand:
        """The address of one of the frame's words."""
        return self.offset(self.need_frame(), word(number), 8)

    def to_word(self, number: Typed) -> Operand:
        """A number as the frame holds it: an integer in 64 bits, or the bits of an f64."""
        assert isinstance(number.type, NumberType)
        if number.type.kind == "f":
            return self.reinterpret(self.convert(number.operand, ir.F64), ir.I64)
        return self.convert(number.operand, ir.I64, signed=number.type.kind == "i")

    # Failing

    def site(self, error: type[BaseException], *arguments: tuple[Any, ...], written: bool = False) -> Operand:
        found = FailureSite(error, arguments, *self.place, written)
        return word(self.facts.sites.setdefault(found, len(self.facts.sites) + 1))

    def fail_at(self, site: Operand, numbers: Sequence[Typed] = ()) -> DeadPath:
        """End the block with a failure."""
        if len(numbers) > frame.MAX_VALUES:
            raise NotCompilable(f"an exception quotes more than {frame.MAX_VALUES} numbers", "Quote fewer.")
        self.need_frame()
        words = [site, *map(self.to_word, numbers)]
        self.failures.append((self.block, words))
        return DeadPath()

    def fail(self, error: type[BaseException], *message: str | Typed) -> DeadPath:
        """The message is pieces of text and numbers."""
        return self.fail_at(
            self.site(error, pieces_of(message)), [each for each in message if not isinstance(each, str)]
        )

    def require(self, condition: Operand, error: type[BaseException], *message: str | Typed) -> None:
        """Fail unless the condition holds."""
        if condition.constant != 1:
            onward, self.block = self.branch(condition, likely=True)
            self.fail(error, *message)
            self.block = onward

    def present(self, value: Typed) -> Typed:
        """The value, for an operation on which None would raise."""
        if isinstance(value.type, MaybeType):
            self.require(value.parts[0], TypeError, f"a value is None, where {value.type.inner} is needed")
            return Typed(value.type.inner, value.parts[1:])
        if value.type == NONE:
            raise self.fail(TypeError, "a value is None, where a number or an array is needed")
        return value

    def finish_failures(self) -> None:
        """Write the one way out that all failures take. The function's results must be known."""
        if self.failures:
            self.block = self.new_block()
            for number in range(max(len(words) for _, words in self.failures)):
                sources = [
                    (at, words[number] if number < len(words) else ir.Undefined(ir.I64))
                    for at, words in self.failures
                ]
                self.store(self.frame_word(frame.SITE + number), self.phi(ir.I64, sources))
            self._gather([at for at, _ in self.failures])
            self.passed_on.append(self.block)
        if self.passed_on:
            self.gather(self.passed_on)
            self.leave(ir.TRUE, *map(ir.Undefined, self.function.results[1:]))

    # Control

    def _gather(self, blocks: Sequence[BasicBlock]) -> None:
        target = self.block
        for self.block in blocks:
            self.jump(target)
        self.block = target

    def gather(self, blocks: Sequence[BasicBlock]) -> None:
        """Go on from wherever one of these unfinished blocks ends."""
        self.block = blocks[0] if len(blocks) == 1 else self.new_block()
        if len(blocks) > 1:
            self._gather(blocks)

    def split(self, condition: Operand) -> tuple[list[BasicBlock], list[BasicBlock]]:
        """The unfinished blocks in which a condition is true, and those in which it is false."""
        if condition.constant is not None:
            return ([self.block], []) if condition.constant else ([], [self.block])
        yes, no = self.branch(condition)
        return [yes], [no]

    def count_turns(self, turns: Operand) -> None:
        """Every so many turns of loops, let signal handlers run, so that Ctrl-C ends an endless one."""
        if not self.like_python:
            return
        counter = self.frame_word(frame.TURNS)
        self.store(counter, left := self.subtract(self.load(ir.I64, counter), turns))
        with self.when(self.compare("<", left, word(0)), likely=False):
            self.store(counter, word(frame.TURNS_BETWEEN_POLLS))
            poll = self.load(ir.POINTER, self.frame_word(frame.POLL))
            raised = self.call_c(poll, ir.I64, effects="hidden", cold=True)
            onward, self.block = self.branch(self.compare("==", raised, word(0)), likely=True)
            self.fail_at(word(0))
            self.block = onward


def pieces_of(message: Sequence[str | Typed]) -> tuple[Any, ...]:
    return tuple(each if isinstance(each, str) else QuotedNumber(number_of(each)) for each in message)


def number_of(value: Typed) -> NumberType:
    """The type of what must be a number."""
    if not isinstance(value.type, NumberType):
        whole = isinstance(value.type, ArrayType)
        raise NotCompilable(
            f"{value.type} is used as a number", "Work on its elements in a loop." if whole else ""
        )
    return value.type
