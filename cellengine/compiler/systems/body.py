"""The function being written for one entity: its variables, and how paths part and meet."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from functools import reduce

from cellengine.compiler.systems import kinds
from cellengine.compiler.systems.ir import (
    FALSE,
    TRUE,
    Block,
    Emitter,
    Unreachable,
    Unsupported,
    double,
    literal,
)
from cellengine.compiler.systems.kinds import (
    BOOL,
    FLOAT,
    INT,
    MIXED,
    TEXT,
    UNBOUND,
    Choice,
    Group,
    Kind,
    Maybe,
    Value,
)
from cellengine.compiler.systems.layout import BlockLayout, Header, TextCode
from cellengine.compiler.systems.signals import TURNS

EXACT = 2**53
"""Every int up to this size is also a float."""
RESULT = ""
"""The variable that carries an expression's value to where its paths meet."""
_ZERO = {"double": double(0.0), "i1": FALSE, "i64": "0"}


@dataclass
class Facts:
    """What one pass over the code learned that earlier code depended on. Passes repeat until none is new."""

    loop_variables: dict[Hashable, Kind] = field(default_factory=dict)
    shared_fields: set[tuple[str, str]] = field(default_factory=set)
    changed: bool = False


@dataclass
class Branch:
    """A block that still lacks its jump, and the variables at its end."""

    block: Block
    variables: dict[str, Value]


class Body(Emitter):
    def __init__(self, layout: BlockLayout, facts: Facts) -> None:
        super().__init__()
        self.layout = layout
        self.facts = facts
        self.variables: dict[str, Value] = {}
        self.wide = True
        """Whether it is safe and worthwhile to run this on a whole block of slots, matching or not."""
        self.repeats: int | None = 1
        """How often the current line runs for one entity, or None inside a loop that may be long."""
        self.has_loops = False
        self.turns_left = ""
        """The variable that counts down to the next check for signals, if there is one."""
        self._loaded: dict[Hashable, str] = {}

    def word_address(self, what: Hashable) -> str:
        return self.op(f"getelementptr i64, ptr %block, i64 {self.layout.word(what)}", self.entry)

    def given(self, what: Hashable, type: str = "i64") -> str:
        """A word of the block, as it was when this entity's turn began."""
        if what not in self._loaded:
            self._loaded[what] = self.op(f"load {type}, ptr {self.word_address(what)}", self.entry)
        return self._loaded[what]

    def count_turns(self, turns: int) -> None:
        """Every so many turns, let signal handlers run. If one raises, the entity's turn is undone."""
        self.turns_left = self.turns_left or self.variable("i64", self.given(Header.TURNS_LEFT))
        left = self.op(f"sub i64 {self.op(f'load i64, ptr {self.turns_left}')}, {turns}")
        self.do(f"store i64 {left}, ptr {self.turns_left}")
        self.block, onward = self.branch(self.op(f"icmp slt i64 {left}, 0"))
        self.do(f"store i64 {TURNS}, ptr {self.turns_left}")
        check = self.given(Header.CHECK_SIGNALS, "ptr")
        raised = self.op(f"call i64 {check}() cold nounwind memory(inaccessiblemem: readwrite)")
        self.require(self.same(raised, "0"))
        self.jump(onward)
        self.block = onward

    def present(self, value: Value) -> Value:
        """The value, for an operation on which None would raise."""
        while isinstance(value.kind, Maybe):
            self.require(value.parts[0])
            value = Value(value.kind.inner, value.parts[1:])
        if value.kind in (kinds.NONE, UNBOUND):
            raise self.hand_back()
        return value

    def number(self, value: Value) -> Value:
        """The value as INT, FLOAT or MIXED."""
        value = self.present(value)
        if value.kind not in kinds.NUMBERS:
            raise Unsupported(f"{value.kind.noun} is used as a number")
        return self.convert(value, INT) if value.kind == BOOL else value

    def whole(self, value: Value) -> str:
        """An i64, for an operation on which a float would raise."""
        value = self.number(value)
        if value.kind == INT:
            return value.operand
        self.require(value.parts[1] if value.kind == MIXED else FALSE)
        return self.op(f"fptosi double {value.operand} to i64")

    def real(self, value: Value) -> str:
        """A double, rounded as `float()` rounds."""
        value = self.number(value)
        if value.kind != INT:
            return value.operand
        known = literal(value.operand)
        return self.op(f"sitofp i64 {value.operand} to double") if known is None else double(known)

    def exact(self, value: Value) -> str:
        """A double that equals the number."""
        value = self.number(value)
        if value.kind == INT:
            known = literal(value.operand)
            if known is None or float(known) != known or known == -(2**63):
                self.require(self.between(-EXACT, value.operand, EXACT))
        return self.real(value)

    def pick(self, index: str, type: str, operands: list[str]) -> str:
        """`operands[index]`, for an index known to be in range."""
        result = operands[-1]
        for position, operand in enumerate(operands[:-1]):
            result = self.select(self.same(index, str(position)), type, operand, result)
        return result

    def convert(self, value: Value, kind: Kind) -> Value:
        """The same value in a kind that `unite` gave."""
        have = value.kind
        parts: Iterable[str]
        if have == kind:
            parts = value.parts
        elif isinstance(kind, Maybe):
            parts = self._convert_to_maybe(value, kind)
        elif kind == INT:
            parts = [self.select(value.operand, "i64", "1", "0")]
        elif kind == MIXED:
            parts = [self.exact(value), FALSE if have == FLOAT else TRUE]
        elif isinstance(have, Choice) and isinstance(kind, Choice):
            indices = [str(kind.options.index(option)) for option in have.options]
            unchanged = kind.options[: len(indices)] == have.options
            parts = [value.operand if unchanged else self.pick(value.operand, "i64", indices)]
        elif isinstance(have, Choice) and kind == TEXT:
            parts = [self.pick(value.operand, "i64", [self.given(TextCode(text)) for text in have.options])]
        elif isinstance(kind, Group):
            items = [
                self.convert(item, wanted) for item, wanted in zip(value.items(), kind.items, strict=True)
            ]
            parts = [part for item in items for part in item.parts]
        else:
            parts = value.parts[: len(kind.layout)]
        return Value(kind, tuple(parts))

    def _convert_to_maybe(self, value: Value, kind: Maybe) -> list[str]:
        # The parts of an absent value are zeros, which every conversion takes without handing back.
        if value.kind == kind.absent:
            return [FALSE, *(_ZERO[type] for type in kind.inner.layout)]
        flag = TRUE
        if isinstance(value.kind, Maybe) and value.kind.absent == kind.absent:
            flag, value = value.parts[0], Value(value.kind.inner, value.parts[1:])
        return [flag, *self.convert(value, kind.inner).parts]

    def leave(self, result: Value | None = None) -> Branch:
        """Set the current path aside, to be given to `meet`."""
        return Branch(self.block, {**self.variables, RESULT: result or Value(kinds.NONE)})

    def follow(self, start: Branch, code: Callable[[], Value | None]) -> list[Branch]:
        """Emit `code` on a path, and return that path's end unless it never gets there."""
        self.block, self.variables = start.block, dict(start.variables)
        try:
            return [self.leave(code())]
        except Unreachable:
            return []

    def arrive(self, path: Branch, wanted: dict[str, Kind], target: Block) -> list[Branch]:
        """Convert a path's variables, and jump."""

        def convert() -> Value:
            for name, kind in wanted.items():
                self.variables[name] = self.convert(self.variables.get(name, Value(UNBOUND)), kind)
            self.jump(target)
            return self.variables.get(RESULT, Value(kinds.NONE))

        return self.follow(path, convert)

    def meet(self, paths: list[Branch]) -> Value:
        """Continue from all these paths at once. Returns their result."""
        target = self.new_block()
        names = dict.fromkeys(name for path in paths for name in path.variables)
        wanted = {
            name: reduce(kinds.unite, (path.variables.get(name, Value(UNBOUND)).kind for path in paths))
            for name in names
        }
        paths = [end for path in paths for end in self.arrive(path, wanted, target)]
        if not paths:
            raise Unreachable
        self.block, self.variables = target, {}
        for name, kind in wanted.items():
            parts = []
            for index, type in enumerate(kind.layout):
                operands = {path.variables[name].parts[index] for path in paths}
                parts.append(operands.pop() if len(operands) == 1 else self.op(phi(type, paths, name, index)))
            self.variables[name] = Value(kind, tuple(parts))
        return self.variables.pop(RESULT)

    def split(self, condition: str) -> tuple[list[Branch], list[Branch]]:
        """The path on which a condition holds and the one on which it does not, where there can be one."""
        if condition in (TRUE, FALSE):
            return ([self.leave()], []) if condition == TRUE else ([], [self.leave()])
        yes, no = self.branch(condition)
        return [Branch(yes, self.variables)], [Branch(no, self.variables)]

    def fork(self, condition: str, yes: Callable[[], Value | None], no: Callable[[], Value | None]) -> Value:
        """`yes() if condition else no()`."""
        arms = zip(self.split(condition), (yes, no), strict=True)
        return self.meet(
            [end for starts, code in arms for start in starts for end in self.follow(start, code)]
        )

    def switch(self, index: str, cases: list[Callable[[], Value | None]]) -> Value:
        """`cases[index]()`. Any other index hands the entity back."""
        if (known := literal(index)) is not None:
            self.require(self.between(0, index, len(cases) - 1))
            return cases[known]() or Value(kinds.NONE)
        starts = [Branch(self.new_block(), self.variables) for _ in cases]
        targets = " ".join(f"i64 {number}, label %{start.block.label}" for number, start in enumerate(starts))
        self.do(f"switch i64 {index}, label %hand_back [{targets}]")
        return self.meet(
            [end for start, case in zip(starts, cases, strict=True) for end in self.follow(start, case)]
        )


def phi(type: str, paths: list[Branch], name: str, index: int) -> str:
    sources = (f"[{path.variables[name].parts[index]}, %{path.block.label}]" for path in paths)
    return f"phi {type} {', '.join(sources)}"
