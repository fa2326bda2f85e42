"""Python's values in the code for one entity: its variables, and how paths part and meet."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import Any, TypeVar

from cellengine.compiler.codegen import ir
from cellengine.compiler.codegen.ir import F64, FALSE, I64, TRUE, BasicBlock, Operand, word
from cellengine.compiler.systems import kinds
from cellengine.compiler.systems.code import EntityCode, are_alike
from cellengine.compiler.systems.errors import HandBackSite, Unreachable, Unsupported
from cellengine.compiler.systems.kinds import (
    BOOL,
    FLOAT,
    INT,
    MIXED,
    TEXT,
    UNBOUND,
    Choice,
    Either,
    Group,
    Kind,
    Maybe,
    Value,
)
from cellengine.compiler.systems.layout import BlockLayout, TextCode
from cellengine.core.errors import CellEngineError

EXACT = 2**53
"""Every int up to this size is also a float."""
RESULT = ""
"""The variable that carries an expression's value to where its paths meet."""
_NOTHING = Value(kinds.NONE)
MAX_CASES = 256
"""Code is emitted for at most this many combinations of the kinds of some values."""
_T = TypeVar("_T")


@dataclass
class Facts:
    """What one pass over the code learned that earlier code depended on. Passes repeat until none is new."""

    loop_variables: dict[Hashable, dict[str, Kind]] = field(default_factory=dict)
    recursive_results: dict[Hashable, Kind] = field(default_factory=dict)
    shared_fields: set[tuple[str, str]] = field(default_factory=set)
    learned: dict[Hashable, Any] = field(default_factory=dict)
    """For any kind's own facts."""
    namespaces: dict[Hashable, Any] = field(default_factory=dict)
    site_numbers: dict[Hashable, int] = field(default_factory=dict)
    changed_sites: set[int] = field(default_factory=set)
    """The sites that write out a container which is later changed."""
    elements: dict[int, Kind] = field(default_factory=dict)
    linked_sites: dict[int, frozenset[int]] = field(default_factory=dict)
    """These two give the kind of the items of each site's containers. See `storage`."""
    written_lengths: dict[int, int] = field(default_factory=dict)
    """By site, the length of a list that is written out and later changed."""
    outdated: bool = False
    """Whether a site's containers have changed their kind, so that the kinds learned so far are wrong."""
    changed: bool = False
    strict: bool = True
    """Whether code outside the subset raises Unsupported, rather than hands back who reaches it."""
    refused: dict[Hashable, Unsupported] = field(default_factory=dict)
    """The statements and expressions that are outside the subset. No pass looks inside them again."""
    failed: dict[Hashable, Unsupported] = field(default_factory=dict)
    """Those that this pass has found. They leave its code half written, so there must be another."""

    def end_pass(self) -> None:
        """A failure counts only in a pass that learned nothing else, since a wider kind may cure it."""
        failed, self.failed = self.failed, {}
        if self.outdated:
            self.loop_variables, self.recursive_results, self.elements, self.outdated = {}, {}, {}, False
        if failed and not self.changed:
            if self.strict:
                raise next(iter(failed.values()))
            self.refused |= failed
            self.changed = True


@dataclass
class Branch:
    """A block that still lacks its jump, and the variables at its end."""

    block: BasicBlock
    variables: dict[str, Value]

    def without(self, names: set[str]) -> "Branch":
        return Branch(
            self.block, {name: value for name, value in self.variables.items() if name not in names}
        )


class Body(EntityCode):
    """A builder that knows the variables of the Python function that is being translated."""

    context: kinds.AnyContext
    """For the kinds' own methods."""

    def __init__(self, layout: BlockLayout, facts: Facts) -> None:
        super().__init__(layout)
        self.facts = facts
        self.variables: dict[str, Value] = {}
        self.wide = True
        """Whether it is safe and worthwhile to run this on a whole block of slots, matching or not."""
        self.repeats: int | None = 1
        """How often the current line runs for one entity, or None where that may be very often."""
        self.unrolling: list[tuple[str, int]] = []
        """The generators that are being unrolled around the current line: each one's name and length."""
        self.has_loops = False
        self.position: tuple[Hashable, ...] = ()
        """The calls that led to the current code, and its node. It is the same in each pass."""
        self.lengths: dict[Operand, tuple[Operand, tuple[Operand, ...]]] = {}
        """For each result of `hypot`, about its square, and its arguments."""
        self.laid_out: set[int] = set()
        """The sites on the kind of whose items some code already relies."""

    # Places in the code

    def site_number(self) -> int:
        numbers = self.facts.site_numbers
        return numbers.setdefault(self.position, len(numbers))

    @contextmanager
    def within(self, step: Hashable) -> Iterator[None]:
        """Gives what is emitted inside a position of its own."""
        outer, self.position = self.position, (*self.position, step)
        try:
            yield
        finally:
            self.position = outer

    def attempt(self, emit: Callable[..., _T], *arguments: Any) -> _T:
        """`emit(*arguments)`, or if the code at this position is outside the subset, a hand-back."""
        if self.facts.refused and (refusal := self.facts.refused.get(self.position)):
            outer, self.place = (
                self.place,
                HandBackSite(refusal.file or "", refusal.line or 0, refusal.cause, True),
            )
            ended, self.place = self.hand_back(), outer
            raise ended
        try:
            return emit(*arguments)
        except Unsupported as found:
            failure = found.with_traceback(None)
        except CellEngineError as error:
            problem = error.problems[0]
            failure = Unsupported(problem.cause)
            if problem.line:  # It is in a native function.
                failure.file, failure.line = problem.file, problem.line
        if failure.file is None:
            failure.file, failure.line = self.place[:2]
        self.facts.failed.setdefault(self.position, failure)
        raise Unreachable

    def attempt_part(self, step: Hashable, emit: Callable[..., _T], *arguments: Any) -> _T:
        """`attempt` for one way through an operation, so that the other ways can still be compiled."""
        with self.within(step):
            return self.attempt(emit, *arguments)

    def unchanged(self, written: Value) -> Value | None:
        """A container that is written out here, unless something is known to change it."""
        kind, site = written.kind, self.site_number()
        assert isinstance(kind, Group)
        if site in self.facts.changed_sites:
            return None
        return Value(Group(kind.form, kind.items, kind.keys, frozenset((site,))), written.parts)

    def changing(self, kind: Group) -> Unsupported:
        """What to raise on a change to a `Group`. If the code wrote it out, the next pass will succeed."""
        if fresh := kind.origins - kinds.FOREIGN - self.facts.changed_sites:
            self.facts.changed_sites |= fresh
            self.facts.changed = self.facts.outdated = True
        return Unsupported(f"changing a {kind.form.__name__} that update did not make cannot be compiled")

    # Kinds

    def each_case(self, emit: Callable[..., Value | None], *values: Value) -> Value:
        """`emit(*values)`, for each combination of the options of those that are an `Either`."""
        count, first = 1, None
        for at, value in enumerate(values):
            inner = value.kind.inner if isinstance(value.kind, Maybe) else value.kind
            if isinstance(inner, Either):
                count, first = count * len(inner.options), at if first is None else first
        if first is None:
            return emit(*values) or _NOTHING
        if count > MAX_CASES:
            raise Unsupported("the values here may be of too many different kinds")

        def case(value: Value) -> Value:
            settled = *values[:first], value, *values[first + 1 :]
            return self.attempt_part(value.kind.noun, self.each_case, emit, *settled)

        tag, *options = values[first].items()
        if isinstance(kind := values[first].kind, Maybe):
            return self.fork(tag.operand, partial(case, options[0]), partial(case, Value(kind.absent)))
        return self.dispatch(tag.operand, [partial(case, option) for option in options])

    def present(self, value: Value, cause: str = "") -> Value:
        """The value, for an operation on which None would raise."""
        while isinstance(value.kind, Maybe):
            self.require(value.parts[0], cause=cause)
            value = Value(value.kind.inner, value.parts[1:])
        if value.kind in (kinds.NONE, UNBOUND):
            raise self.hand_back(cause)
        return value

    def number(self, value: Value) -> Value:
        """The value as INT, FLOAT or MIXED."""
        value = self.present(value)
        if isinstance(value.kind, Either):
            return self.each_case(self.number, value)
        value = value.kind.number(self.context, value) or value
        if value.kind not in kinds.NUMBERS:
            raise Unsupported(f"{value.kind.noun} is used as a number")
        return self.widen(value, INT) if value.kind == BOOL else value

    def whole(self, value: Value) -> Operand:
        """An I64, for an operation on which a float would raise."""
        value = self.number(value)
        if value.kind != INT:
            self.require(value.parts[1] if value.kind == MIXED else FALSE)
        return self.convert(value.operand, I64)

    def real(self, value: Value) -> Operand:
        """An F64, rounded as `float()` rounds."""
        return self.convert(self.number(value).operand, F64)

    def exact(self, value: Value) -> Operand:
        """An F64 that equals the number."""
        value = self.number(value)
        if value.kind == INT:
            known = value.operand.constant
            if known is None or float(known) != known or known == -(2**63):
                self.require(self.between(-EXACT, value.operand, EXACT))
        return self.real(value)

    def widen(self, value: Value, kind: Kind) -> Value:
        """The same value in a kind that `unite` gave."""
        have = value.kind
        parts: Iterable[Operand]
        if have == kind:
            parts = value.parts
        elif isinstance(kind, Maybe):
            parts = self._widen_to_maybe(value, kind)
        elif isinstance(kind, Either):
            parts = self._widen_to_either(value, kind)
        elif isinstance(kind, kinds.Conflict):
            parts = ()
        elif found := have.widened(self.context, value, kind) or kind.widened(self.context, value, kind):
            parts = found.parts
        elif kind == INT:
            parts = [self.convert(value.operand, I64, signed=False)]
        elif kind == MIXED:
            parts = [self.exact(value), FALSE if have == FLOAT else TRUE]
        elif isinstance(have, Choice) and isinstance(kind, Choice):
            indices = [word(kind.options.index(option)) for option in have.options]
            unchanged = kind.options[: len(indices)] == have.options
            parts = [value.operand if unchanged else self.pick(value.operand, indices)]
        elif isinstance(have, Choice) and kind == TEXT:
            parts = [self.pick(value.operand, [self.given(TextCode(text)) for text in have.options])]
        elif isinstance(kind, Group):
            items = [self.widen(item, wanted) for item, wanted in zip(value.items(), kind.items, strict=True)]
            parts = [part for item in items for part in item.parts]
        else:
            parts = value.parts[: len(kind.layout)]
        return Value(kind, tuple(parts))

    def _widen_to_maybe(self, value: Value, kind: Maybe) -> list[Operand]:
        # The parts of an absent value are zeros, which every conversion takes without handing back.
        if value.kind == kind.absent:
            return [ir.constant(type, 0) for type in kind.layout]
        flag = TRUE
        if isinstance(value.kind, Maybe) and value.kind.absent == kind.absent:
            flag, value = value.parts[0], Value(value.kind.inner, value.parts[1:])
        return [flag, *self.widen(value, kind.inner).parts]

    def _widen_to_either(self, value: Value, kind: Either) -> list[Operand]:
        tag, *cases = value.items() if isinstance(value.kind, Either) else (kinds.integer(0), value)
        parts = [[ir.constant(type, 0) for type in option.layout] for option in kind.options]
        numbers = []
        for number, case in enumerate(cases):
            at = next(at for at, each in enumerate(kind.options) if kinds.unite(each, case.kind) == each)
            pairs = zip(self.widen(case, kind.options[at]).parts, parts[at], strict=True)
            parts[at] = [self.select(self.same(tag.operand, word(number)), *pair) for pair in pairs]
            numbers.append(word(at))
        return [self.pick(tag.operand, numbers), *(part for option in parts for part in option)]

    # Paths

    def path(self, result: Value | None = None) -> Branch:
        """Set the current path aside, to be given to `meet`."""
        return Branch(self.block, {**self.variables, RESULT: result or _NOTHING})

    def follow(self, start: Branch, code: Callable[[], Value | None]) -> list[Branch]:
        """Emit `code` on a path, and return that path's end unless it never gets there."""
        self.block, self.variables = start.block, dict(start.variables)
        try:
            return [self.path(code())]
        except Unreachable:
            return []

    def arrive(self, path: Branch, wanted: dict[str, Kind], target: BasicBlock) -> list[Branch]:
        """Widen a path's variables, and jump."""

        def widen() -> Value:
            for name, kind in wanted.items():
                self.variables[name] = self.widen(self.variables.get(name, Value(UNBOUND)), kind)
            self.jump(target)
            return self.variables.get(RESULT, Value(kinds.NONE))

        return self.follow(path, widen)

    def enter(self, paths: list[Branch], wanted: dict[str, Kind]) -> list[Branch]:
        """Lead the paths to a new block, and go on there. Returns those that arrive: one or more."""
        target = self.new_block()
        paths = [end for path in paths for end in self.arrive(path, wanted, target)]
        self.block = target
        if not paths:
            self.unreachable()
            raise Unreachable
        return paths

    def meet(self, paths: list[Branch]) -> Value:
        """Continue from all these paths at once. Returns their result."""
        names = dict.fromkeys(name for path in paths for name in path.variables)
        first, *others = (path.variables for path in paths or [self.path()])
        # Most variables are the same on every path, and so need nothing done.
        same = {
            name: value for name, value in first.items() if all(each.get(name) is value for each in others)
        }
        wanted = {
            name: reduce(kinds.unite, (path.variables.get(name, Value(UNBOUND)).kind for path in paths))
            for name in names
            if name not in same
        }
        paths = self.enter(paths, wanted)
        blocks = [path.block for path in paths]

        def joined(first: Operand, *others: Operand) -> Operand:
            if all(are_alike(first, other) for other in others):
                return first
            return self.phi(first.type, list(zip(blocks, (first, *others), strict=True)))

        self.variables = same | {
            name: Value(kind, tuple(map(joined, *(path.variables[name].parts for path in paths))))
            for name, kind in wanted.items()
        }
        return self.variables.pop(RESULT, _NOTHING)

    def split(self, condition: Operand, likely: bool | None = None) -> tuple[list[Branch], list[Branch]]:
        """The path on which a condition holds and the one on which it does not, where there can be one."""
        if condition.constant is not None:
            return ([self.path()], []) if condition.constant else ([], [self.path()])
        yes, no = self.branch(condition, likely=likely)
        return [Branch(yes, self.variables)], [Branch(no, self.variables)]

    def fork(
        self,
        condition: Operand,
        yes: Callable[[], Value | None],
        no: Callable[[], Value | None],
        *,
        likely: bool | None = None,
    ) -> Value:
        """`yes() if condition else no()`."""
        arms = zip(self.split(condition, likely), (yes, no), strict=True)
        return self.meet(
            [end for starts, code in arms for start in starts for end in self.follow(start, code)]
        )

    def dispatch(self, index: Operand, cases: list[Callable[[], Value | None]]) -> Value:
        """`cases[index]()`. Any other index hands the entity back."""
        if index.constant is not None:
            self.require(self.between(0, index, len(cases) - 1))
            return cases[index.constant]() or Value(kinds.NONE)
        starts = [Branch(self.new_block(), self.variables) for _ in cases]
        self.switch(index, {number: start.block for number, start in enumerate(starts)}, self.exit())
        return self.meet(
            [end for start, case in zip(starts, cases, strict=True) for end in self.follow(start, case)]
        )
