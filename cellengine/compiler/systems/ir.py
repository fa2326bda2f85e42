"""Writes LLVM's text form: operands are strings such as `%v7`, `42` or `true`."""

import struct
from dataclasses import dataclass, field

TRUE, FALSE = "true", "false"


class Unsupported(Exception):
    """The code is outside the subset. The translator adds the place."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.cause = cause
        self.file: str | None = None
        self.line: int | None = None


class Unreachable(Exception):
    """Control never gets past this point: it returned, left a loop or handed the entity back."""


@dataclass(eq=False)
class Block:
    label: str
    lines: list[str] = field(default_factory=list)


def double(number: float) -> str:
    return "0x" + struct.pack(">d", number).hex()


def literal(operand: str) -> int | None:
    """The value of an integer or boolean operand, if it is known now."""
    return None if operand[0] == "%" else int({TRUE: "1", FALSE: "0"}.get(operand, operand))


class Emitter:
    """One function's blocks. `entry` holds its variables and whatever is loaded only once."""

    def __init__(self) -> None:
        self.entry = Block("entry")
        self.blocks: list[Block] = []
        self.block = self.new_block()
        self.declarations: dict[str, None] = {}
        self.sizes: dict[str, int] = {}
        """For some i64 operands, a number that their absolute value cannot exceed."""
        self.may_go_alone = False
        self._count = 0

    def new_block(self) -> Block:
        self.blocks.append(Block(f"b{len(self.blocks)}"))
        return self.blocks[-1]

    def name(self) -> str:
        self._count += 1
        return f"%v{self._count}"

    def op(self, instruction: str, block: Block | None = None) -> str:
        """Emit an instruction that has a result, and return that."""
        name = self.name()
        (block or self.block).lines.append(f"{name} = {instruction}")
        return name

    def do(self, instruction: str) -> None:
        self.block.lines.append(instruction)

    def variable(self, type: str, initial: str) -> str:
        """A pointer to a local that starts at `initial`, which must be available on entry."""
        pointer = self.op(f"alloca {type}", self.entry)
        self.entry.lines.append(f"store {type} {initial}, ptr {pointer}")
        return pointer

    def jump(self, target: Block) -> None:
        self.do(f"br label %{target.label}")

    def branch(self, condition: str) -> tuple[Block, Block]:
        yes, no = self.new_block(), self.new_block()
        self.do(f"br i1 {condition}, label %{yes.label}, label %{no.label}")
        return yes, no

    def require(self, condition: str, otherwise: str = "hand_back") -> None:
        """Carry on only if `condition` holds."""
        if condition == FALSE:
            raise self.hand_back()
        if condition != TRUE:
            onward = self.new_block()
            self.do(f"br i1 {condition}, label %{onward.label}, label %{otherwise}")
            self.block = onward

    def go_alone(self) -> None:
        """What follows cannot be done for many entities at once, so one that gets here is run by itself."""
        self.may_go_alone = True
        self.require("%careful")

    def hand_back(self) -> Unreachable:
        self.do("br label %hand_back")
        return Unreachable()

    def select(self, condition: str, type: str, yes: str, no: str) -> str:
        if condition in (TRUE, FALSE) or yes == no:
            return no if condition == FALSE else yes
        return self.op(f"select i1 {condition}, {type} {yes}, {type} {no}")

    def both(self, *conditions: str) -> str:
        result = TRUE
        for condition in conditions:
            result = condition if result == TRUE else self.select(result, "i1", condition, FALSE)
        return result

    def either(self, *conditions: str) -> str:
        result = FALSE
        for condition in conditions:
            result = condition if result == FALSE else self.select(result, "i1", TRUE, condition)
        return result

    def negate(self, condition: str) -> str:
        return self.select(condition, "i1", FALSE, TRUE)

    def same(self, a: str, b: str) -> str:
        """Whether two i64 are equal."""
        if literal(a) is not None and literal(b) is not None:
            return TRUE if a == b else FALSE
        return self.op(f"icmp eq i64 {a}, {b}")

    def between(self, low: int, operand: str, high: int) -> str:
        """`low <= operand <= high`, for an i64."""
        low, high = max(low, -(2**63)), min(high, 2**63 - 1)
        if (known := literal(operand)) is not None or low > high:
            return TRUE if known is not None and low <= known <= high else FALSE
        return self.both(
            self.op(f"icmp sge i64 {operand}, {low}"), self.op(f"icmp sle i64 {operand}, {high}")
        )

    def size(self, operand: str) -> int:
        """The most that an i64's absolute value can be."""
        known = literal(operand)
        return self.sizes.get(operand, 2**63) if known is None else abs(known)

    def intrinsic(self, name: str, *arguments: str) -> str:
        """One of LLVM's exactly specified operations on doubles."""
        return self._call(f"llvm.{name}.f64", arguments)

    def libm(self, name: str, *arguments: str) -> str:
        """The C function that Python calls, under a name that keeps LLVM from rewriting it."""
        return self._call(f"cellengine_{name}", arguments)

    def _call(self, name: str, arguments: tuple[str, ...]) -> str:
        types = ", ".join("double" for _ in arguments)
        self.declarations[f"declare double @{name}({types}) nounwind willreturn memory(none)"] = None
        return self.op(f"call double @{name}({', '.join(f'double {argument}' for argument in arguments)})")

    def smaller(self, operand: str, limit: float) -> str:
        """`abs(operand) < limit`, for a double. False for NaN."""
        return self.op(f"fcmp olt double {self.intrinsic('fabs', operand)}, {double(limit)}")

    def text(self) -> str:
        entry = Block(self.entry.label, [*self.entry.lines, f"br label %{self.blocks[0].label}"])
        return "\n".join(
            f"{block.label}:\n  " + "\n  ".join(block.lines or ["unreachable"])
            for block in (entry, *self.blocks)
        )
