"""The storage of sets and dicts. Keys are numbers, text, enums, cells, None or tuples of those.

Entries are kept in the order of their arrival, each a hash, a key and a value, and a table of twice their
capacity points at them. A deleted one has the hash 0, and stays until the entries are next moved. Python's
order for a set follows from that of arrival, unless it has lost members or taken them from another set.
"""

from collections.abc import Callable
from enum import EnumType
from numbers import Integral

from cellengine.compiler.codegen import ir
from cellengine.compiler.codegen.builder import Builder
from cellengine.compiler.codegen.ir import F64, I64, POINTER, TRUE, Operand, word
from cellengine.compiler.systems import arena, kinds
from cellengine.compiler.systems.body import Body
from cellengine.compiler.systems.code import double
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.kinds import NONE, NOTHING, Group, Kind, Value
from cellengine.compiler.systems.storage import (
    CAPACITY,
    DATA,
    LENGTH,
    VERSION,
    Stored,
    count,
    get,
    put,
    read,
    write,
)

TABLE, MASK, LIVE, UNORDERED, EMPTY = range(4, 9)
"""More words of the header. The table of a new container is the one word EMPTY."""
_NONE = Value(NONE)


def lose_order(body: Body, header: Operand) -> None:
    put(body, header, UNORDERED, word(1))


def _is_member(kind: Kind) -> bool:
    return isinstance(getattr(kind, "python_type", None), EnumType)


def _is_numpy_int(kind: Kind) -> bool:
    return issubclass(getattr(kind, "python_type", object), Integral)


def _words(body: Body, key: Value, *, check: bool = False) -> list[Operand]:
    """For keys of one kind, these are the same just where Python finds the keys equal."""
    kind = key.kind
    if isinstance(kind, kinds.Maybe):
        flag, inner = key.items()
        words = word(1), *_words(body, inner, check=check)
        return [body.select(flag.operand, each, word(0)) for each in words]
    if isinstance(kind, Group) and issubclass(kind.form, tuple) and not kinds.is_color(kind):
        return [each for item in key.items() for each in _words(body, item, check=check)]
    if kind == NONE or kinds.is_text(kind) or isinstance(kind, kinds.CellRef) or _is_member(kind):
        return list(key.parts)
    if kind.stands_for_text:
        return list(key.parts)
    options = kind.options if isinstance(kind, kinds.Either) else (kind,)
    if not all(each in kinds.NUMBERS or _is_numpy_int(each) for each in options):
        raise Unsupported(f"a set or a dict with {kind.noun} as a key cannot be compiled")
    number = body.number(key).operand
    if number.type != F64:
        return [number]
    if check:
        body.require(body.same(number, number), cause="NaN is used as a key")
    return [body.reinterpret(body.add(number, double(0)), I64)]


def _free_slot(code: Builder, table: Operand, mask: Operand, hashed: Operand) -> Operand:
    before = code.block
    code.block = again = code.jump(code.new_block())
    probe = code.phi(I64, [(before, hashed)])
    slot = code.offset(table, code.bit_and(probe, mask), 8)
    probe.sources.append((again, code.add(probe, word(1))))
    _, code.block = code.branch(code.compare("!=", code.load(I64, slot), word(0)), again)
    return slot


def _mover(body: Body) -> ir.Function:
    """Takes a header, room for entries followed by a table, their capacity and their size."""
    if found := next((each for each in body.module.functions if each.name == "<move entries>"), None):
        return found
    header, room, capacity, size = parameters = [ir.Parameter(type) for type in (POINTER, POINTER, I64, I64)]
    code = Builder(body.module.add(ir.Function("<move entries>", parameters, inline=False)))
    table, slots = code.offset(room, code.multiply(capacity, size)), code.multiply(capacity, word(2))
    mask, kept = code.subtract(slots, word(1)), code.variable(room)
    code.repeat(slots, lambda at: code.store(code.offset(table, at, 8), word(0)), ir.LoopHints(unroll=False))

    def move(number: Operand) -> None:
        entry = code.offset(get(code, header, DATA, POINTER), code.multiply(number, size))
        with code.when(code.compare("!=", hashed := code.load(I64, entry), word(0))):
            code.copy_bytes(moved := code.load(POINTER, kept), entry, size)
            code.store(kept, code.offset(moved, size))
            code.store(_free_slot(code, table, mask, hashed), moved)

    code.repeat(get(code, header, LENGTH), move, ir.LoopHints(unroll=False))
    live = get(code, header, LIVE)
    for number, value in ((DATA, room), (LENGTH, live), (CAPACITY, capacity), (TABLE, table), (MASK, mask)):
        put(code, header, number, value)
    code.leave()
    return code.function


class Search:
    """The look-up of one key, emitted as this is made. `adding` is the kind of a value to store."""

    def __init__(self, body: Body, container: Value, key: Value, adding: Kind = NOTHING) -> None:
        assert isinstance(container.kind, Hashed)
        self.body, self.header = body, container.operand
        _words(body, key, check=True)
        self.key_kind, self.value_kind, self.size = container.kind.entry(body, key.kind, adding)
        self.key = body.widen(key, self.key_kind)
        words, hashed = _words(body, self.key), word(0)
        for each in words:
            hashed = body.multiply(body.bit_xor(hashed, each), word(0x9E3779B97F4A7C15))
            hashed = body.bit_xor(hashed, body.shift_right(hashed, word(32), signed=False))
        self.hash = body.bit_or(hashed, word(-(2**63)))
        table, mask, before = get(body, self.header, TABLE, POINTER), get(body, self.header, MASK), body.block
        body.block = head = body.jump(body.new_block())
        probe = body.phi(I64, [(before, self.hash)])
        self.slot = body.offset(table, body.bit_and(probe, mask), 8)
        self.entry = body.load(POINTER, self.slot)
        self.found = body.nonzero(body.reinterpret(self.entry, I64))
        body.block, done = body.branch(self.found)
        body.block, onward = body.branch(body.same(body.load(I64, self.entry), self.hash))
        theirs = _words(body, read(body, body.offset(self.entry, word(8)), self.key_kind))
        body.branch(body.both(*map(body.same, words, theirs)), done, onward)
        body.block = onward
        probe.sources.append((onward, body.add(probe, word(1))))
        body.jump(head)
        body.block = done

    def _add(self) -> Operand:
        """Returns the new entry. Entries move only here, so a loop over a dict may assign to its keys."""
        body, header = self.body, self.header
        slot = body.reserve(POINTER)
        body.store(slot, self.slot)
        with body.when(body.same(get(body, header, LENGTH), get(body, header, CAPACITY)), likely=False):
            least = body.bit_or(body.multiply(get(body, header, LIVE), word(2)), word(15))
            capacity = body.shift_left(word(1), body.subtract(word(64), body.intrinsic("ctlz", least)))
            room = arena.enlarge(body, header, body.multiply(capacity, word(self.size + 16)))
            body.call(_mover(body), header, room, capacity, word(self.size))
            body.store(
                slot, _free_slot(body, get(body, header, TABLE, POINTER), get(body, header, MASK), self.hash)
            )
        entry = body.offset(get(body, header, DATA, POINTER), get(body, header, LENGTH), self.size)
        body.store(entry, self.hash)
        write(body, header, body.offset(entry, word(8)), self.key)
        body.store(body.load(POINTER, slot), entry)
        for number in (LENGTH, LIVE, VERSION):
            count(body, header, number, 1)
        return entry

    def _value_at(self, entry: Operand) -> Operand:
        return self.body.offset(entry, word(1 + len(self.key_kind.layout)), 8)

    def value(self) -> Value:
        return read(self.body, self._value_at(self.entry), self.value_kind)

    def store(self, value: Value) -> None:
        body, header = self.body, self.header
        value, entry = body.widen(value, self.value_kind), body.reserve(POINTER)
        body.store(entry, self.entry)
        with body.when(body.invert(self.found)):
            body.store(entry, self._add())
        write(body, header, self._value_at(body.load(POINTER, entry)), value)

    def delete(self) -> Value:
        """Returns the value."""
        value = self.value()
        self.body.store(self.entry, word(0))
        lose_order(self.body, self.header)
        count(self.body, self.header, LIVE, -1)
        count(self.body, self.header, VERSION, 1)
        return value

    def either(
        self, present: Callable[[], Value | None], missing: Callable[[], Value | None] | None
    ) -> Value:
        """Without `missing`, Python raises KeyError."""
        if missing is None:
            self.body.require(self.found, cause="a key is not there")
        return self.body.fork(self.found if missing else TRUE, present, missing or present)


def store(context: Context, container: Value, key: Value, value: Value = _NONE) -> None:
    Search(context.body, container, key, value.kind).store(value)


class Hashed(Stored):
    """What a set and a dict share."""

    def entry(self, body: Body, key: Kind = NOTHING, value: Kind = NOTHING) -> tuple[Kind, Kind, int]:
        """The kinds of its keys and its values, once it can hold these too, and the size of an entry."""
        pair = self.element(body, Group(tuple, (key, value)))
        assert isinstance(pair, Group)
        return pair.items[0], pair.items[1], 8 + 8 * len(pair.layout)

    def length(self, context: Context, value: Value) -> Operand:
        return get(context.body, value.operand, LIVE)

    def contains(self, context: Context, value: Value, item: Value) -> Operand:
        return Search(context.body, value, item).found

    def call_clear(self, context: Context, value: Value, /) -> Value:
        body, header = context.body, value.operand
        for number in (LENGTH, CAPACITY, MASK, LIVE):
            put(body, header, number, word(0))
        put(body, header, TABLE, body.offset(header, word(EMPTY), 8))
        count(body, header, VERSION, 1)
        return _NONE
