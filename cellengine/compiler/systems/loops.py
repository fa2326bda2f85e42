"""Loops: how variables are carried from one turn to the next, and how anything is gone over."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from cellengine.compiler.codegen.ir import I64, Operand, word
from cellengine.compiler.native import heap
from cellengine.compiler.systems import arena, containers, kinds
from cellengine.compiler.systems.body import RESULT, Body, Branch
from cellengine.compiler.systems.code import Turn
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.kinds import UNBOUND, Kind, Value, Visitor, Walk

SHORT_LOOP = 64
"""Loops that are known to take at most this many turns for one entity need not look out for Ctrl-C."""
STRETCH = 2**16
"""A range is gone over in stretches of this many turns, and signals are looked for only between them."""
STALE = kinds.Conflict("a function or an iterator from an earlier turn of a loop")
_UNBOUND = Value(UNBOUND)


def each(context: Context, iterable: Value, visitor: Visitor) -> None:
    """Emit the visitor's code for each item, and go on after the last."""
    iterable = context.body.present(iterable)
    if isinstance(iterable.kind, kinds.Either) and iterable.kind.depends:
        context.body.each_case(lambda case: each(context, case, visitor), iterable)
    elif not iterable.kind.each(context, iterable, visitor):
        over(context.body, containers.walk(context.fields, iterable), visitor)


def over(body: Body, walk: Walk, visitor: Visitor) -> None:
    """A counted loop. It has no test for signals inside, so that LLVM may vectorise it."""
    counter, length = body.variable(word(0)), walk.length.constant
    body.store(counter, word(0))

    def turn() -> None:
        index = body.load(I64, counter)
        body.store(counter, body.add(index, word(1), fits=True))
        visitor.visit(walk.item(index))

    def below(stop: Callable[[], Operand]) -> Callable[[], Operand]:
        return lambda: body.compare("<", body.load(I64, counter), stop())

    def stretch() -> None:
        # It is never negative, and knowing so LLVM can drop the tests for indexes that count from the end.
        body.store(counter, start := body.intrinsic("smax", body.load(I64, counter), word(0)))
        turns = body.intrinsic("smin", body.subtract(walk.length, start, fits=True), word(STRETCH))
        body.count_turns(turns)
        stop = body.add(start, turns, fits=True)
        loop(body, below(lambda: stop), turn, visitor.assigned)

    def growing() -> None:
        body.count_turns(1)
        turn()

    with repeating(body, length) as counted:
        if walk.length_now:
            loop(body, below(walk.length_now), growing, visitor.assigned)
        elif walk.may_be_endless and (length is None or length > STRETCH):
            loop(body, below(lambda: walk.length), stretch, visitor.assigned, length)
        else:
            if counted:
                body.count_turns(walk.length)
            loop(body, below(lambda: walk.length), turn, visitor.assigned, length)


@contextmanager
def repeating(body: Body, length: int | None) -> Iterator[bool]:
    """Around a loop of so many turns, if that is known. Gives whether its turns must be counted."""
    outer, body.has_loops = body.repeats, True
    short = length is not None and length * (outer or 1) <= SHORT_LOOP
    if not short:
        body.go_alone()
    body.repeats = outer * max(length or 0, 1) if short and outer else None
    try:
        yield body.repeats is None
    finally:
        body.repeats = outer


def loop(
    body: Body,
    goes_on: Callable[[], Operand],
    turn: Callable[[], object],
    assigned: frozenset[str],
    turns: int | None = None,
) -> None:
    """`while goes_on(): turn()`. The variables that it changes get the kinds that earlier passes found.

    `assigned` names those that it may change and read again. Any other costs one more pass.
    """
    known = body.facts.loop_variables.setdefault(body.position, {})
    wanted = {}
    for name in sorted({*assigned, *known}):
        kind = _lasting(body.variables.get(name, _UNBOUND).kind)
        wanted[name] = kinds.unite(known.get(name, kind), kind)
    (arrival,) = body.enter([body.path()], wanted)
    head, allocations, arena_uses = body.block, body.allocations, body.arena_uses
    phis = {
        name: [body.phi(part.type, [(arrival.block, part)]) for part in arrival.variables[name].parts]
        for name in wanted
    }
    at_head = arrival.variables | {name: Value(kind, tuple(phis[name])) for name, kind in wanted.items()}
    del at_head[RESULT]
    finished: list[Branch] = []

    def one_turn() -> None:
        turn()

    def whole_turn() -> None:
        going, ends = body.split(goes_on())
        finished.extend(ends)
        body.meet([end for start in going for end in body.follow(start, one_turn)])

    body.scope.loops.append((arrival.block, turns))
    body.scope.turns.append(this_turn := Turn(head))
    ends = body.follow(Branch(body.jump(body.new_block()), at_head), whole_turn)
    body.scope.loops.pop()
    body.scope.turns.pop()

    def go_round() -> None:
        if body.allocations != allocations:
            _free_unused_arrays(body, arrival)
        if body.arena_uses != arena_uses and not any(_may_be_in_arena(at_head[name]) for name in wanted):
            arena.release(body, this_turn)
        for end in body.arrive(body.path(), wanted, head):
            for name in wanted:
                for phi, part in zip(phis[name], end.variables[name].parts, strict=True):
                    phi.sources.append((end.block, part))

    for path in ends:
        for name, before in at_head.items():
            now = path.variables.get(name, _UNBOUND)
            if now is not before:
                needed = kinds.unite(_lasting(before.kind), _lasting(now.kind))
                if needed != wanted.get(name):
                    known[name], body.facts.changed = kinds.unite(known.get(name, needed), needed), True
        if not body.facts.changed:
            body.follow(path, go_round)
    body.meet(finished)


def _may_be_in_arena(value: Value) -> bool:
    """Any array may be, such as a native function's view of one that it was given."""
    return value.kind.in_arena or bool(value.kind.arrays(value))


def _lasting(kind: Kind) -> Kind:
    return STALE if kind.depends else kind


def _free_unused_arrays(body: Body, since: Branch) -> None:
    """Free the arrays that calls have returned since the loop began, unless a variable holds them."""
    held = [array for value in body.variables.values() for array in value.kind.arrays(value)]
    with body.native() as code:
        heap.collect(code, since.block, held)
