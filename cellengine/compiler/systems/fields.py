"""Native reads and writes of fields.

A scalar field that is only reached through the entity's own cell, by inlined code, is *staged*: it lives in
a variable, and the loop around the body stores it once the entity is done. That is what lets the loop
vectorise. Any other field is used in place, and its writes are logged so that they can be undone.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cellengine.compiler.codegen.ir import (
    F32,
    F64,
    FALSE,
    I8,
    I32,
    I64,
    POINTER,
    TRUE,
    MachineType,
    Operand,
    constant,
    word,
)
from cellengine.compiler.native import types
from cellengine.compiler.subject import Subject
from cellengine.compiler.systems import kinds, undo
from cellengine.compiler.systems.body import Body
from cellengine.compiler.systems.code import double
from cellengine.compiler.systems.comparison import channels, equal
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.kinds import ArrayField, CellRef, Choice, Maybe, Value, is_color
from cellengine.compiler.systems.layout import ColumnAddress, Header, LogAddress, WordAddress
from cellengine.compiler.systems.lazy_kinds import FieldRows, module
from cellengine.core.schema.cell import find_cell
from cellengine.core.schema.color import CHANNELS, Color
from cellengine.core.schema.field import F32_LIMIT, FLOAT_TYPES, MAX_ID, NO_ENTITY, Field
from cellengine.core.schema.json_value import is_text
from cellengine.core.schema.timed import companions_of, outdated_by
from cellengine.core.store.allocator import SLOT_MASK
from cellengine.core.store.store import bit_number
from cellengine.core.store.write_log import RING

_CHANNEL = Field("", "", "u8")

Place = tuple[Callable[[], Value], Callable[[Value], None]]
"""How to read and write something that can be assigned."""


def machine_type(field: Field) -> MachineType:
    return MachineType("float" if field.type in FLOAT_TYPES else "int", 8 * field.dtype.itemsize)


def from_native_number(body: Body, number: types.Typed) -> Value:
    """A machine number of any width as the bool, int or float that Python reads."""
    assert isinstance(number.type, types.NumberType)
    kind, bits = number.type.kind, number.type.bits
    if kind in "bf":
        return kinds.boolean(number.operand) if kind == "b" else kinds.real(body.convert(number.operand, F64))
    whole = body.convert(number.operand, I64, signed=kind == "i")
    if bits < 64:
        body.sizes[whole] = 2**bits
    elif kind == "u":
        body.require(body.compare(">=", whole, word(0)))
    return kinds.integer(whole)


@dataclass
class Staged:
    field: Field
    variable: Operand
    resource: bool
    written: bool = False
    latest: Operand | None = None
    """For a float, a variable with the last value that was written to it, or 0."""


class Fields:
    def __init__(self, body: Body, subject: Subject) -> None:
        self.body = body
        self.subject = subject
        self.staged: dict[Field, Staged] = {}
        self._sums: dict[MachineType, Operand] = {}
        self._slots: dict[Operand, Operand] = {}
        """The slot of each id that is known to be a living entity's."""
        self.unlogged: dict[tuple[str, str], None] = {}
        """Each cell and field that the loop may write without a report to its `WriteLog`."""

    def _id_at(self, slot: Operand) -> Operand:
        body = self.body
        return body.load(
            I64, body.offset(body.given(Header.IDS, POINTER), slot, 8, inside=False), region="ids"
        )

    def entity_at(self, slot: Operand) -> Value:
        """The id of the entity that lives in a slot. Using it as an entity then needs no test."""
        entity = self._id_at(slot)
        self._slots[entity], self.body.sizes[entity] = slot, MAX_ID
        return kinds.integer(entity)

    def living(self, entity: Operand) -> Value:
        """An id that is known to be a living entity's, or NO_ENTITY, such as one of a query's."""
        self._slots[entity], self.body.sizes[entity] = self.body.bit_and(entity, word(SLOT_MASK)), MAX_ID
        return kinds.integer(entity)

    def watch(self, cell: str, name: str) -> None:
        """Have every write to a field made in place and reported, since the loop reads an index of it."""
        body = self.body
        if LogAddress(cell, name) not in body.layout.words:
            body.layout.word(LogAddress(cell, name))
            body.facts.shared_fields.add((cell, name))
            body.facts.changed |= (cell, name) in self.unlogged or self.field(cell, name) in self.staged

    def _report(self, field: Field, slot: Operand) -> None:
        """Account for a write to a scalar field. A report is not undone."""
        body, key = self.body, LogAddress(field.cell, field.name)
        if key not in body.layout.words:
            self.unlogged[field.cell, field.name] = None
            return
        log = body.given(key, POINTER)
        count = body.load(I64, log, region="write log")
        place = body.offset(log, body.add(body.bit_and(count, word(RING - 1)), word(1)), 8)
        body.store(place, slot, region="write log")
        body.store(log, body.add(count, word(1)), region="write log")

    def as_entity(self, value: Value) -> Operand:
        """An id, where None stands for NO_ENTITY."""
        body, nothing = self.body, kinds.integer(NO_ENTITY)
        if isinstance(value.kind, Maybe):
            inner = Value(value.kind.inner, value.parts[1:])
            return body.fork(
                value.parts[0], lambda: kinds.integer(body.whole(inner)), lambda: nothing
            ).operand
        return nothing.operand if value.kind == kinds.NONE else body.whole(value)

    def slot_of(self, entity: Value) -> Operand:
        """The slot of a living entity, or 0, which has no cells."""
        body, wanted = self.body, self.as_entity(entity)
        if wanted in self._slots:
            return self._slots[wanted]
        slot = body.bit_and(wanted, word(SLOT_MASK))
        slot = body.select(body.compare("<", slot, body.given(Header.CAPACITY)), slot, word(0))
        return body.select(body.same(self._id_at(slot), wanted), slot, word(0))

    def row(self, name: str, slot: Operand | None = None) -> Value:
        """A slot's cell, or None. The slot defaults to that of the entity whose turn it is."""
        body, cell = self.body, find_cell(self.subject.cells, name)
        if slot is None and name in self.subject.required:
            return Value(CellRef(name, own=True), (body.scope.slot,))
        slot = slot or body.scope.slot
        place = body.offset(body.given(WordAddress(name), POINTER), slot, inside=False)
        byte = body.load(I8, place, region="cells")
        bit = constant(I8, 1 << bit_number(self.subject.cells, cell.name) % 8)
        return Value(
            Maybe(CellRef(name, own=False), kinds.NONE), (body.nonzero(body.bit_and(byte, bit)), slot)
        )

    def resource(self, name: str) -> Value:
        return Value(CellRef(find_cell(self.subject.cells, name, "resource").name, own=True), (word(0),))

    def field(self, cell: str, name: str) -> Field:
        field = self.subject.cells[cell].field(name)
        if field.type == "json":
            raise Unsupported(f"{field.path} is a json field, which only Python can use")
        return field

    def element(self, field: Field, index: Operand) -> Operand:
        """The address of one of a column's numbers."""
        column = self.body.given(ColumnAddress(field.cell, field.name), POINTER)
        return self.body.offset(column, index, field.dtype.itemsize)

    def _place(self, row: Value, field: Field) -> Operand:
        """A pointer to a scalar field."""
        assert isinstance(row.kind, CellRef)
        body, key = self.body, (field.cell, field.name)
        if not (row.kind.own and body.in_update) and key not in body.facts.shared_fields:
            body.facts.shared_fields.add(key)
            body.facts.changed |= field in self.staged
        if key in body.facts.shared_fields:
            return self.element(field, row.operand)
        if field not in self.staged:
            resource, type = self.subject.cells[field.cell].kind == "resource", machine_type(field)
            with body.at(body.entry):
                first = body.load(type, self.element(field, word(0) if resource else body.scope.slot))
            self.staged[field] = Staged(field, body.variable(first), resource)
        return self.staged[field].variable

    def read(self, row: Value, name: str) -> Value:
        assert isinstance(row.kind, CellRef)
        if name == "eid":
            resource = self.subject.cells[row.kind.cell].kind == "resource"
            return kinds.integer(NO_ENTITY) if resource else self.entity_at(row.operand)
        field = self.field(row.kind.cell, name)
        if field.item:
            return module(self.body.context, "list fields").read(self.body.context, field, row.operand)  # type: ignore[no-any-return]
        if field.shape:
            self.unlogged[field.cell, name] = None  # A native function may write it too.
            return Value(FieldRows(field.cell, name, 0), row.parts)
        value = self.load(field, self._place(row, field))
        if names := outdated_by(self.subject.cells[field.cell].fields, name):
            current = self.body.same(*(self.read(row, each).operand for each in names))
            zero = constant(value.operand.type, 0)
            return Value(value.kind, (self.body.select(current, value.operand, zero),))
        return value

    def write(self, row: Value, name: str, value: Value) -> None:
        assert isinstance(row.kind, CellRef)
        field = self.field(row.kind.cell, name)
        if field.item:
            module(self.body.context, "list fields").assign(self.body.context, field, row.operand, value)
            return
        if field.shape:
            self._assign_rows(self.read(row, name), value, exact=True)
            return
        if field.path == "node.parent":
            raise Unsupported("node.parent is assigned, where self.world.set_parent() would compile")
        self.store(field, self._place(row, field), value)
        self._report(field, row.operand)
        if names := companions_of(self.subject.cells[field.cell].fields, name):
            self.write(row, names[1], self.read(row, names[0]))

    def channel(self, color: Place, name: str) -> Place | None:
        """One channel of a field or an element, or None if that is no colour."""
        (read, write), number = color, CHANNELS.index(name)
        if not is_color((before := read()).kind):
            return None

        def write_channel(value: Value) -> None:
            levels = list(read().items())
            if (level := self.body.number(value)).kind != kinds.INT:
                level = kinds.real(self.body.intrinsic("trunc", level.operand))
            levels[number] = kinds.integer(self.encode(_CHANNEL, level))
            write(kinds.group(Color, levels))

        return lambda: list(before.items())[number], write_channel

    def length(self, array: ArrayField) -> int:
        return self.field(array.cell, array.field).shape[array.depth]

    def _indexed(self, array: Value, index: Value) -> tuple[Field, Operand]:
        assert isinstance(array.kind, ArrayField)
        body, length = self.body, word(self.length(array.kind))
        first = body.multiply(array.operand, length, fits=True)
        offset = body.add(first, position(body, index, length), fits=True)
        return self.field(array.kind.cell, array.kind.field), offset

    def read_item(self, array: Value, index: Value) -> Value:
        assert isinstance(array.kind, ArrayField)
        field, offset = self._indexed(array, index)
        if array.kind.depth + 1 < len(field.shape):
            return Value(FieldRows(field.cell, field.name, array.kind.depth + 1), (offset,))
        return self.load(field, self.element(field, offset))

    def write_item(self, array: Value, index: Value, value: Value) -> None:
        assert isinstance(array.kind, ArrayField)
        field, offset = self._indexed(array, index)
        if array.kind.depth + 1 < len(field.shape):
            self._assign_rows(
                Value(FieldRows(field.cell, field.name, array.kind.depth + 1), (offset,)), value
            )
        else:
            self.store(field, self.element(field, offset), value)

    def _assign_rows(self, rows: Value, value: Value, *, exact: bool = False) -> None:
        if value != rows:  # `+=` ends by assigning an array to itself.
            module(self.body.context, "numpy").assign(self.body.context, rows, value, exact=exact)

    def encode_all(self, field: Field, value: Value) -> list[Operand]:
        """`encode`, for each element of a value that is given to a whole array field."""
        found: list[Operand] = module(self.body.context, "numpy").encode_all(self.body.context, field, value)
        return found

    def load(self, field: Field, place: Operand) -> Value:
        """The value that Python reads from a field's stored number."""
        body = self.body
        stored = body.load(machine_type(field), place, region=field.path)
        if field.type == "f32" and field in self.staged and self.staged[field].written:
            stored = self._opaque(stored)
        if field.type == "bool":
            return kinds.boolean(body.nonzero(stored))
        number = from_native_number(body, types.Typed(types.element_type(field.dtype), (stored,)))
        if field.bounded and number.kind == kinds.INT:
            body.sizes[number.operand] = max(map(abs, field.bounds))
        if field.type == "color":
            shifted = (
                body.shift_right(number.operand, word(shift), signed=False) for shift in (0, 8, 16, 24)
            )
            return kinds.group(Color, [kinds.integer(body.bit_and(bits, word(255))) for bits in shifted])
        if field.refers:
            return body.context.registry.find("read row").emit(body.context, field, number.operand)  # type: ignore[no-any-return]
        return Value(
            {"enum": Choice(field.values), "str": kinds.TEXT}.get(field.type, number.kind), number.parts
        )

    def _opaque(self, single: Operand) -> Operand:
        """The same float. If LLVM saw that it was just rounded, it would compare it in 64 bits, slowly."""
        body = self.body
        return body.reinterpret(
            body.bit_xor(body.reinterpret(single, I32), body.given(Header.ZERO, I32)), F32
        )

    def require_writable(self) -> None:
        if self.subject.read_only:
            raise Unsupported("a draw system cannot change the world")

    def store(self, field: Field, place: Operand, value: Value) -> None:
        """Check a value, and write it to one of a field's numbers."""
        self.require_writable()
        body, type = self.body, machine_type(field)
        stored, staged = body.convert(self.encode(field, value), type), self.staged.get(field)
        if staged and staged.variable is place:
            staged.written = True
            body.wide &= not staged.resource
            if type.kind == "float":  # `finish` watches the value that stays, and this the ones replaced.
                staged.latest = staged.latest or body.variable(constant(type, 0))
                self._watch(body.load(type, staged.latest))
                body.store(staged.latest, stored)
            body.store(place, stored, region=field.path)
        else:
            self.write_logged(place, stored, field.path)

    def write_logged(self, place: Operand, stored: Operand, region: str = "") -> None:
        """Write to memory, in a way that is undone if the entity is handed back.

        A field's region is its path. Accesses that name different regions never overlap.
        """
        body, (cell, _, name) = self.body, region.rpartition(".")
        if (owner := self.subject.cells.get(cell)) and name in owner.fields:
            undo.before_field_write(body, owner, owner.fields[name], place)
        else:
            undo.before_write(body, place, stored.type.size)
        body.store(place, stored, region=region)

    def encode(self, field: Field, value: Value) -> Operand:
        """What `Field.check_element` would store, as an F64 or an I64. A misfit is handed back."""
        body = self.body
        if field.type in FLOAT_TYPES:
            return self._encode_float(field, body.real(value))
        if field.type == "color":
            packed = word(0)
            for shift, channel in enumerate(channels(body, value)):
                packed = body.bit_or(packed, body.shift_left(channel, word(8 * shift)))
            return packed
        if field.refers:
            return body.context.registry.find("row key").emit(body.context, field, value).operand  # type: ignore[no-any-return]
        if field.type in ("enum", "str"):
            return self._encode_text(field, body.present(value))
        if field.type == "entity" and (value.kind == kinds.NONE or isinstance(value.kind, Maybe)):
            value = kinds.integer(self.as_entity(value))
        number = body.number(value)
        whole = number.operand
        if number.kind != kinds.INT:
            integral = body.same(whole, body.intrinsic("trunc", whole))
            body.require(body.both(integral, body.smaller(whole, 2.0**63)))
            whole = body.convert(whole, I64)
        body.require(body.between(field.bounds[0], whole, field.bounds[1]))
        return whole

    def _watch(self, value: Operand) -> None:
        """Add `value * 0` to a sum, which turns to NaN unless all are finite. A test would cost more."""
        body, zero = self.body, constant(value.type, -0.0)
        if value.type not in self._sums:
            self._sums[value.type] = body.variable(zero)
        total = self._sums[value.type]
        body.store(total, body.intrinsic("fmuladd", value, zero, body.load(value.type, total)))

    def finish(self) -> None:
        """In a vector, give up on an entity that may have written NaN or infinity, to redo it by itself."""
        body = self.body
        for staged in self.staged.values():
            if staged.latest:
                self._watch(body.load(machine_type(staged.field), staged.variable))
        for type, variable in self._sums.items():
            total = body.load(type, variable)
            body.require(body.either(body.scope.careful, body.same(total, total)))

    def _encode_float(self, field: Field, number: Operand) -> Operand:
        body, careful = self.body, self.body.scope.careful
        if field.type == "f32":
            overflows = body.both(
                body.invert(body.smaller(number, F32_LIMIT)), body.smaller(number, math.inf)
            )
            body.require(body.invert(body.both(careful, overflows)))
        if field.bounded:
            kept = body.convert(body.convert(number, machine_type(field)), F64)
            low, high = map(double, field.bounds)
            body.require(body.both(body.compare(">=", kept, low), body.compare("<=", kept, high)))
        return body.select(body.both(careful, body.compare("!=", number, number)), double(math.nan), number)

    def _encode_text(self, field: Field, value: Value) -> Operand:
        value = value.kind.text(self.body.context, value) or value
        body, kind = self.body, value.kind
        if isinstance(kind, kinds.Either):
            return body.each_case(lambda case: kinds.integer(self._encode_text(field, case)), value).operand
        if isinstance(kind, Choice):  # It may be an enum's member.
            value = Value(kind := Choice(kind.options), value.parts)
        if not kinds.is_text(kind):
            raise Unsupported(f"{kind.noun} is written to the {field.type} field {field.path}")
        if isinstance(kind, Choice) and field.type == "str":
            body.require(
                body.pick(value.operand, [TRUE if is_text(text) else FALSE for text in kind.options])
            )
        if field.type == "str":
            return body.widen(value, kinds.TEXT).operand
        if isinstance(kind, Choice):
            code = body.widen(value, kinds.unite(Choice(field.values), kind)).operand
        else:
            code = word(-1)
            for index, name in enumerate(field.values):
                code = body.select(equal(body, value, kinds.constant(name)), word(index), code)
        body.require(body.between(0, code, len(field.values) - 1))
        return code


def position(body: Body, index: Value, length: Operand) -> Operand:
    """Where a Python index, which may count from the end, falls in a sequence."""
    if getattr(index.kind, "python_type", None) is np.bool_:
        raise Unsupported("one of numpy's bools is used as an index")
    whole = body.whole(index)
    at = body.select(body.compare("<", whole, word(0)), body.add(whole, length), whole)
    body.require(body.compare("<", at, length, signed=False))
    return at
