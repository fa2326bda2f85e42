"""Native reads and writes of fields.

A scalar field that is only reached through the entity's own cell is *staged*: it lives in a variable, and
the loop around the body stores it once the entity is done. That is what lets the loop vectorise. Any other
field is used in place, and its writes are logged so that they can be undone.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cellengine.compiler.subject import Subject
from cellengine.compiler.systems import kinds
from cellengine.compiler.systems.body import Body
from cellengine.compiler.systems.comparison import channels, equal, is_color
from cellengine.compiler.systems.ir import FALSE, TRUE, Unsupported, double, literal
from cellengine.compiler.systems.kinds import ArrayField, CellRef, Choice, Maybe, Value
from cellengine.compiler.systems.layout import UNDO_ENTRIES, ColumnAddress, Header, WordAddress
from cellengine.core.schema.cell import find_cell
from cellengine.core.schema.color import CHANNELS, Color
from cellengine.core.schema.field import F32_LIMIT, FLOAT_TYPES, NO_ENTITY, Field
from cellengine.core.schema.json_value import is_text
from cellengine.core.schema.timed import companions_of, outdated_by
from cellengine.core.store.allocator import SLOT_MASK
from cellengine.core.store.store import bit_number

_BITS = {"float": 32, "double": 64}
_CHANNEL = Field("", "", "u8")

Place = tuple[Callable[[], Value], Callable[[Value], None]]
"""How to read and write something that can be assigned."""


def machine_type(field: Field) -> str:
    return {"f32": "float", "f64": "double"}.get(field.type) or f"i{field.dtype.itemsize * 8}"


@dataclass
class Staged:
    field: Field
    variable: str
    resource: bool
    written: bool = False
    latest: str | None = None
    """For a float, a variable with the last value that was written to it, or 0."""


class Fields:
    def __init__(self, body: Body, subject: Subject) -> None:
        self.body = body
        self.subject = subject
        self.staged: dict[Field, Staged] = {}
        self.undo_count: str | None = None
        self._sums: dict[str, str] = {}

    def entity_at(self, slot: str) -> Value:
        body = self.body
        address = body.op(f"getelementptr i64, ptr {body.given(Header.IDS, 'ptr')}, i64 {slot}")
        return kinds.integer(body.op(f"load i64, ptr {address}"))

    def as_entity(self, value: Value) -> str:
        """An id, where None stands for NO_ENTITY."""
        body, nothing = self.body, kinds.integer(NO_ENTITY)
        if isinstance(value.kind, Maybe):
            inner = Value(value.kind.inner, value.parts[1:])
            return body.fork(
                value.parts[0], lambda: kinds.integer(body.whole(inner)), lambda: nothing
            ).operand
        return nothing.operand if value.kind == kinds.NONE else body.whole(value)

    def slot_of(self, entity: Value) -> str:
        """The slot of a living entity, or 0, which has no cells."""
        body, wanted = self.body, self.as_entity(entity)
        slot = body.op(f"and i64 {wanted}, {SLOT_MASK}")
        slot = body.select(body.op(f"icmp slt i64 {slot}, {body.given(Header.CAPACITY)}"), "i64", slot, "0")
        return body.select(body.same(self.entity_at(slot).operand, wanted), "i64", slot, "0")

    def row(self, name: str, slot: str = "%slot") -> Value:
        """A slot's cell, or None."""
        body, cell = self.body, find_cell(self.subject.cells, name)
        if slot == "%slot" and name in self.subject.required:
            return Value(CellRef(name, own=True), (slot,))
        address = body.op(f"getelementptr i8, ptr {body.given(WordAddress(name), 'ptr')}, i64 {slot}")
        bit = 1 << bit_number(self.subject.cells, cell.name) % 8
        masked = body.op(f"and i8 {body.op(f'load i8, ptr {address}')}, {np.uint8(bit).astype(np.int8)}")
        return Value(Maybe(CellRef(name, own=False), kinds.NONE), (body.op(f"icmp ne i8 {masked}, 0"), slot))

    def resource(self, name: str) -> Value:
        return Value(CellRef(find_cell(self.subject.cells, name, "resource").name, own=True), ("0",))

    def field(self, cell: str, name: str) -> Field:
        field = self.subject.cells[cell].field(name)
        if field.type == "json":
            raise Unsupported(f"{field.path} is a json field, which only Python can use")
        return field

    def _element(self, field: Field, index: str, *, on_entry: bool = False) -> str:
        body = self.body
        column = body.given(ColumnAddress(field.cell, field.name), "ptr")
        instruction = f"getelementptr inbounds {machine_type(field)}, ptr {column}, i64 {index}"
        return body.op(instruction, body.entry if on_entry else None)

    def _place(self, row: Value, field: Field) -> str:
        """A pointer to a scalar field."""
        assert isinstance(row.kind, CellRef)
        body, key = self.body, (field.cell, field.name)
        if not row.kind.own and key not in body.facts.shared_fields:
            body.facts.shared_fields.add(key)
            body.facts.changed |= field in self.staged
        if key in body.facts.shared_fields:
            return self._element(field, row.operand)
        if field not in self.staged:
            resource, type = self.subject.cells[field.cell].kind == "resource", machine_type(field)
            address = self._element(field, "0" if resource else "%slot", on_entry=True)
            variable = body.variable(type, body.op(f"load {type}, ptr {address}", body.entry))
            self.staged[field] = Staged(field, variable, resource)
        return self.staged[field].variable

    def read(self, row: Value, name: str) -> Value:
        assert isinstance(row.kind, CellRef)
        if name == "eid":
            resource = self.subject.cells[row.kind.cell].kind == "resource"
            return kinds.integer(NO_ENTITY) if resource else self.entity_at(row.operand)
        field = self.field(row.kind.cell, name)
        if field.shape:
            return Value(ArrayField(field.cell, name, 0), row.parts)
        value = self._load(field, self._place(row, field))
        if names := outdated_by(self.subject.cells[field.cell].fields, name):
            current = self.body.same(*(self.read(row, each).operand for each in names))
            if field.type == "bool":
                return kinds.boolean(self.body.select(current, "i1", value.operand, FALSE))
            return kinds.integer(self.body.select(current, "i64", value.operand, "0"))
        return value

    def write(self, row: Value, name: str, value: Value) -> None:
        assert isinstance(row.kind, CellRef)
        field = self.field(row.kind.cell, name)
        if field.shape:
            raise Unsupported(f"{field.path} is assigned as a whole, where only its elements can be")
        if field.path == "node.parent":
            raise Unsupported("node.parent is assigned, where self.world.set_parent() would compile")
        self._store(field, self._place(row, field), value)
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

    def _indexed(self, array: Value, index: Value) -> tuple[Field, str]:
        assert isinstance(array.kind, ArrayField)
        body, length = self.body, self.length(array.kind)
        start = body.op(f"mul i64 {array.operand}, {length}")
        return self.field(array.kind.cell, array.kind.field), body.op(
            f"add i64 {start}, {position(body, index, length)}"
        )

    def read_item(self, array: Value, index: Value) -> Value:
        assert isinstance(array.kind, ArrayField)
        field, offset = self._indexed(array, index)
        if array.kind.depth + 1 < len(field.shape):
            return Value(ArrayField(field.cell, field.name, array.kind.depth + 1), (offset,))
        return self._load(field, self._element(field, offset))

    def write_item(self, array: Value, index: Value, value: Value) -> None:
        assert isinstance(array.kind, ArrayField)
        field, offset = self._indexed(array, index)
        if array.kind.depth + 1 < len(field.shape):
            raise Unsupported(f"a row of {field.path} is assigned, where only its elements can be")
        self._store(field, self._element(field, offset), value)

    def _load(self, field: Field, place: str) -> Value:
        body, type = self.body, machine_type(field)
        stored = body.op(f"load {type}, ptr {place}")
        if type == "float" and field in self.staged and self.staged[field].written:
            stored = self._opaque(stored)
        if field.type in FLOAT_TYPES:
            return kinds.real(stored if type == "double" else body.op(f"fpext float {stored} to double"))
        if field.type == "bool":
            return kinds.boolean(body.op(f"icmp ne i8 {stored}, 0"))
        if type != "i64":
            stored = body.op(f"{'sext' if field.dtype.kind == 'i' else 'zext'} {type} {stored} to i64")
            body.sizes[stored] = 256**field.dtype.itemsize
        if field.type == "u64":
            body.require(body.between(0, stored, 2**63))
        if field.type == "color":
            shifted = (body.op(f"lshr i64 {stored}, {shift}") for shift in (0, 8, 16, 24))
            return kinds.group(Color, [kinds.integer(body.op(f"and i64 {bits}, 255")) for bits in shifted])
        return Value({"enum": Choice(field.values), "str": kinds.TEXT}.get(field.type, kinds.INT), (stored,))

    def _opaque(self, single: str) -> str:
        """The same float. If LLVM saw that it was just rounded, it would compare it in 64 bits, slowly."""
        body = self.body
        bits = body.op(
            f"xor i32 {body.op(f'bitcast float {single} to i32')}, {body.given(Header.ZERO, 'i32')}"
        )
        return body.op(f"bitcast i32 {bits} to float")

    def require_writable(self) -> None:
        if self.subject.read_only:
            raise Unsupported("a draw system cannot change the world")

    def _store(self, field: Field, place: str, value: Value) -> None:
        self.require_writable()
        body, type, stored = self.body, machine_type(field), self.encode(field, value)
        if type not in ("i64", "double"):
            narrow = "fptrunc double" if type == "float" else "trunc i64"
            stored = body.op(f"{narrow} {stored} to {type}")
        staged = self.staged.get(field)
        if staged and staged.variable == place:
            staged.written = True
            body.wide &= not staged.resource
            if type in _BITS:  # `finish` watches the value that stays, so only one that is replaced is here.
                staged.latest = staged.latest or body.variable(type, double(0.0))
                self._watch(type, body.op(f"load {type}, ptr {staged.latest}"))
                body.do(f"store {type} {stored}, ptr {staged.latest}")
        else:
            self._log(place, field.dtype.itemsize)
        body.do(f"store {type} {stored}, ptr {place}")

    def _log(self, place: str, size: int) -> None:
        body = self.body
        body.wide = False
        self.undo_count = self.undo_count or body.variable("i64", "0")
        count = body.op(f"load i64, ptr {self.undo_count}")
        body.require(body.op(f"icmp slt i64 {count}, {UNDO_ENTRIES}"))
        body.do(
            f"call void @remember(ptr {body.given(Header.UNDO, 'ptr')}, i64 {count}, ptr {place}, i64 {size})"
        )
        body.do(f"store i64 {body.op(f'add i64 {count}, 1')}, ptr {self.undo_count}")

    def encode(self, field: Field, value: Value) -> str:
        """What `Field.check_element` would store, as a double or an i64. A misfit is handed back."""
        body = self.body
        if field.type in FLOAT_TYPES:
            return self._encode_float(field, body.real(value))
        if field.type == "color":
            packed = "0"
            for shift, channel in enumerate(channels(body, value)):
                packed = body.op(f"or i64 {packed}, {body.op(f'shl i64 {channel}, {8 * shift}')}")
            return packed
        if field.type in ("enum", "str"):
            return self._encode_text(field, body.present(value))
        if field.type == "entity" and (value.kind == kinds.NONE or isinstance(value.kind, Maybe)):
            value = kinds.integer(self.as_entity(value))
        number = body.number(value)
        whole = number.operand
        if number.kind != kinds.INT:
            integral = body.op(f"fcmp oeq double {whole}, {body.intrinsic('trunc', whole)}")
            body.require(body.both(integral, body.smaller(whole, 2.0**63)))
            whole = body.op(f"fptosi double {whole} to i64")
        body.require(body.between(field.bounds[0], whole, field.bounds[1]))
        return whole

    def _watch(self, type: str, value: str) -> None:
        """Add `value * 0` to a sum, which turns to NaN unless all are finite. A test would cost more."""
        body, name = self.body, f"@llvm.fmuladd.f{_BITS[type]}"
        if type not in self._sums:
            self._sums[type] = body.variable(type, double(-0.0))
            body.declarations[f"declare {type} {name}({type}, {type}, {type})"] = None
        terms = value, double(-0.0), body.op(f"load {type}, ptr {self._sums[type]}")
        total = body.op(f"call {type} {name}({', '.join(f'{type} {term}' for term in terms)})")
        body.do(f"store {type} {total}, ptr {self._sums[type]}")

    def finish(self) -> None:
        """Unless `%careful`, give up on an entity that may have written NaN or infinity, to redo it."""
        body = self.body
        for staged in self.staged.values():
            if staged.latest:
                type = machine_type(staged.field)
                self._watch(type, body.op(f"load {type}, ptr {staged.variable}"))
        for type, variable in self._sums.items():
            total = body.op(f"load {type}, ptr {variable}")
            body.require(body.either("%careful", body.op(f"fcmp ord {type} {total}, {total}")))

    def _encode_float(self, field: Field, number: str) -> str:
        body = self.body
        if field.type == "f32":
            overflows = body.both(
                body.negate(body.smaller(number, F32_LIMIT)), body.smaller(number, math.inf)
            )
            body.require(body.negate(body.both("%careful", overflows)))
        if field.bounded:
            kept = number
            if field.type == "f32":
                kept = body.op(f"fpext float {body.op(f'fptrunc double {number} to float')} to double")
            limits = zip(("oge", "ole"), field.bounds, strict=True)
            body.require(
                body.both(*(body.op(f"fcmp {test} double {kept}, {double(limit)}") for test, limit in limits))
            )
        unknown = body.both("%careful", body.op(f"fcmp uno double {number}, {number}"))
        return body.select(unknown, "double", double(math.nan), number)

    def _encode_text(self, field: Field, value: Value) -> str:
        body, kind = self.body, value.kind
        if not kinds.is_text(kind):
            raise Unsupported(f"{kind.noun} is written to the {field.type} field {field.path}")
        if isinstance(kind, Choice) and field.type == "str":
            body.require(
                body.pick(value.operand, "i1", [TRUE if is_text(text) else FALSE for text in kind.options])
            )
        if field.type == "str":
            return body.convert(value, kinds.TEXT).operand
        if isinstance(kind, Choice):
            code = body.convert(value, kinds.unite(Choice(field.values), kind)).operand
        else:
            code = "-1"
            for index, name in enumerate(field.values):
                code = body.select(equal(body, value, kinds.constant(name)), "i64", str(index), code)
        body.require(body.between(0, code, len(field.values) - 1))
        return code


def position(body: Body, index: Value, length: int) -> str:
    """Where a Python index, which may count from the end, falls in a sequence."""
    whole = body.whole(index)
    body.require(body.between(-length, whole, length - 1))
    if (known := literal(whole)) is not None:
        return str(known % length)
    return body.select(
        body.op(f"icmp slt i64 {whole}, 0"), "i64", body.op(f"add i64 {whole}, {length}"), whole
    )
