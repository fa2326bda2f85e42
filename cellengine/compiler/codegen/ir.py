"""The intermediate form: functions of basic blocks, whose instructions make typed values, each once.

It is plain data. `Builder` adds to it and checks the types, and `llvm_text` writes it out.
"""

from functools import lru_cache
from typing import Any, Literal, NamedTuple


class MachineType(NamedTuple):
    """A number or an address, or a vector of them. Integers have no sign; the operations on them do."""

    kind: Literal["int", "float", "pointer"]
    bits: int
    lanes: int = 1

    def vector(self, lanes: int) -> "MachineType":
        """The type of so many of these, side by side. One lane is the scalar type."""
        return MachineType(self.kind, self.bits, lanes)

    @property
    def size(self) -> int:
        """In bytes."""
        return (self.bits * self.lanes + 7) // 8


def int_type(bits: int) -> MachineType:
    return MachineType("int", bits)


I1, I8, I16, I32, I64 = map(int_type, (1, 8, 16, 32, 64))
F32, F64 = MachineType("float", 32), MachineType("float", 64)
POINTER = MachineType("pointer", 64)


class Operand:
    """A parameter, an instruction's result or a constant. A vector's constant is in every lane."""

    __slots__ = ("constant", "type")

    def __init__(self, type: MachineType, constant: Any = None) -> None:
        self.type = type
        self.constant = constant
        """The value if it is known now, or else None. An integer's is signed, except that I1 has 0 or 1."""

    def __repr__(self) -> str:
        return f"<{self.type.kind}{self.type.bits} {'value' if self.constant is None else self.constant}>"


class Undefined(Operand):
    """A value that nothing looks at, so the optimiser may choose it."""

    __slots__ = ()


class ConstantData(Operand):
    """The address of bytes that are part of the code."""

    __slots__ = ("content",)

    def __init__(self, content: bytes) -> None:
        super().__init__(POINTER)
        self.content = content


def constant(type: MachineType, value: float) -> Operand:
    """An integer wraps to the type's width. A float must be exact in its type."""
    if type.kind == "float":
        return Operand(type, float(value))
    half = 1 << type.bits - 1
    return Operand(type, int(value) & 1 if type.bits == 1 else (int(value) + half) % (2 * half) - half)


@lru_cache(maxsize=1024)
def word(value: int) -> Operand:
    """An I64 constant."""
    return constant(I64, value)


TRUE, FALSE = constant(I1, 1), constant(I1, 0)


Instruction = tuple[str, tuple[Operand, ...], tuple[Operand, ...], dict[str, Any]]
"""An opcode, its results, its operands and its options. `Builder` has a method for each opcode."""


class BasicBlock:
    """Straight code, which `end` leaves. Instructions can still be added after it has its end."""

    __slots__ = ("end", "instructions", "phis")

    def __init__(self) -> None:
        self.phis: list[Phi] = []
        self.instructions: list[Instruction] = []
        self.end: Instruction | None = None


class Phi(Operand):
    """A value that depends on which block control came from."""

    __slots__ = ("sources",)

    def __init__(self, type: MachineType, sources: list[tuple[BasicBlock, Operand]]) -> None:
        super().__init__(type)
        self.sources = sources


class Parameter(Operand):
    """With `unaliased`, no other pointer reaches its memory. `readable` bytes may be loaded at any time."""

    __slots__ = ("readable", "unaliased")

    def __init__(self, type: MachineType, *, unaliased: bool = False, readable: int = 0) -> None:
        super().__init__(type)
        self.unaliased, self.readable = unaliased, readable


class LoopHints(NamedTuple):
    """For the branch that goes back to a loop's start. `lanes` asks for vectors of that width."""

    lanes: int = 0
    unroll: bool = True


class Function:
    """It may return any number of values. One that is `exported` follows C's convention, and returns one."""

    def __init__(
        self,
        name: str,
        parameters: list[Parameter],
        results: tuple[MachineType, ...] = (),
        *,
        exported: bool = False,
        inline: bool | None = None,
        cold: bool = False,
        vector_bits: int = 0,
    ) -> None:
        self.name, self.parameters, self.results = name, parameters, results
        self.exported, self.cold = exported, cold
        self.inline = inline
        """Always, never, or with None where the optimiser thinks that it pays."""
        self.vector_bits = vector_bits
        """The width of vector to prefer, if not the processor's usual one."""
        self.blocks = [BasicBlock()]

    @property
    def size(self) -> int:
        """How many instructions it has."""
        return sum(len(block.instructions) for block in self.blocks)


NEXT_MODULE = "\n; The next module\n"
"""In a module's text, it comes before that of each module that is to be linked in."""


class Module:
    """The functions that are compiled together. Only exported ones need distinct names."""

    def __init__(self) -> None:
        self.functions: list[Function] = []
        self.linked: dict[Function, str] = {}
        """Functions that are only declared here, each with the text of the module that exports it."""

    def add(self, function: Function) -> Function:
        self.functions.append(function)
        return function
