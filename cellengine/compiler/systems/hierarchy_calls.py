"""`world_position`, `transforms`, `children`, `find` and `despawning`."""

import numpy as np

from cellengine.compiler.codegen.ir import F64, I8, I32, I64, POINTER, Operand, word
from cellengine.compiler.native import types
from cellengine.compiler.native.types import ArrayType, TupleType
from cellengine.compiler.systems import arena, kinds, undo
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.engine_calls import ASKS_DESPAWNING, DESPAWN_MARKS
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.kinds import CellRef, Choice, Keyed, Maybe, Value
from cellengine.compiler.systems.layout import Bound, Header, PartOf, TextCode
from cellengine.compiler.systems.lazy_kinds import Array, Result
from cellengine.compiler.systems.record_bindings import LinksBinding, NamesBinding, TreeBinding
from cellengine.compiler.systems.records import (
    array_at,
    call_kernel,
    parameter_types,
    record_at,
)
from cellengine.compiler.systems.system_facts import declare
from cellengine.compiler.systems.world_bindings import PathsBinding
from cellengine.core.store import hierarchy_kernels
from cellengine.core.store.hierarchy import TRANSFORM_FIELDS
from cellengine.core.store.name_index import find_slot

_LINKS = ArrayType(types.element_type(np.dtype(np.int32)), 2, True)


def living_slot(context: Context, entity: Value) -> Operand:
    """Hands back unless the entity is alive."""
    slot = context.fields.slot_of(context.body.present(entity))
    context.body.require(context.body.nonzero(slot), cause="an entity is not alive")
    return slot


def _parent(context: Context, slot: Operand) -> Operand:
    """A slot's parent's, or 0."""
    body = context.body
    links = record_at(body, LinksBinding.address(body), _LINKS)[0].load(body)
    return body.fork(
        body.nonzero(links.parts[2]),
        lambda: kinds.integer(body.convert(body.load(I32, body.offset(links.parts[0], slot, 16)), I64)),
        lambda: kinds.integer(0),
    ).operand


def _composed(context: Context, slot: Operand) -> list[Value]:
    """The position and the matrix."""
    body, fields = context.body, context.fields
    for name in TRANSFORM_FIELDS:  # The kernel reads the columns, so writes must go straight to them.
        fields.read(Value(CellRef("transform", own=False), (slot,)), name)
    (declared, _), dtypes = (
        parameter_types(hierarchy_kernels.compose_one),
        [fields.field("transform", name).dtype for name in TRANSFORM_FIELDS],
    )
    assert isinstance(declared, TupleType)
    columns = TupleType(tuple(ArrayType(types.element_type(dtype), 1, True) for dtype in dtypes))
    (tree,) = record_at(
        body, TreeBinding.address(body), TupleType((*declared.items[:-1], columns), declared.record)
    )
    composed = call_kernel(
        body, hierarchy_kernels.compose_one, tree, types.integer(slot), types=(tree.type, types.INT)
    )
    return [kinds.real(part) for part in composed.parts]


def world_position(context: Context, world: Value, /, entity: Value) -> Value:
    body, fields, slot = context.body, context.fields, living_slot(context, entity)
    row = fields.row("transform", slot)

    def own() -> Value:
        cell = Value(CellRef("transform", own=False), (slot,))
        return kinds.group(tuple, [kinds.real(body.real(fields.read(cell, name))) for name in "xyz"])

    is_root = body.both(row.parts[0], body.same(_parent(context, slot), word(0)))
    return body.fork(is_root, own, lambda: kinds.group(tuple, _composed(context, slot)[:3]))


class _OneTransform(Keyed):
    """The `Transforms` of one entity, as seven floats in the arena."""

    layout, noun, in_arena = (POINTER,), "one entity's transforms", True

    def attribute(self, context: Context, value: Value, name: str) -> Value | None:
        if name not in (names := ("x", "y", "z", "matrix")):
            return None
        start, shape = context.body.offset(value.operand, word(names.index(name)), 8), (1, 2, 2)
        array = array_at(start, np.float64, *map(word, shape if name == "matrix" else shape[:1]))
        return Value(Array(array.type), array.parts)  # type: ignore[arg-type]


def transforms(context: Context, world: Value, /, entities: Value) -> Value:
    body, numbers = context.body, _composed(context, living_slot(context, entities))
    start = arena.allocate(body, word(8 * len(numbers)))
    for index, number in enumerate(numbers):
        body.store(body.offset(start, word(index), 8), body.convert(number.operand, F64))
    return Value(_OneTransform(), (start,))


def children(context: Context, world: Value, /, entity: Value) -> Value:
    body, slot = context.body, living_slot(context, entity)
    (links,) = record_at(body, LinksBinding.address(body), _LINKS)
    ids = array_at(body.given(Header.IDS, POINTER), np.int64, body.given(Header.CAPACITY))
    found = call_kernel(body, hierarchy_kernels.children, links, ids, types.integer(slot))
    return Value(Result(found.type), found.parts)  # type: ignore[arg-type]


def find(context: Context, world: Value, /, name: Value, under: Value | None = None) -> Value:
    body, name = context.body, context.body.present(name)
    if not kinds.is_text(name.kind):
        raise Unsupported(f"{name.kind.noun} is given as a name")
    context.fields.watch("node", "name")
    root = _under(context, under or Value(kinds.NONE))
    (names,) = record_at(body, NamesBinding.address(body), parameter_types(find_slot)[0])
    seen, log = (names.item(body, each).load(body).operand for each in (3, 4))
    with body.when(body.compare("!=", body.load(I64, log), body.load(I64, seen))):
        undo.before_write(body, seen, 8)  # So the index reads a slot again if its renaming is undone.

    def search(code: Operand, path: list[str]) -> Value:
        codes = body.reserve(I64, len(path) + 1)
        for index, part in enumerate(path):
            body.store(body.offset(codes, word(index), 8), body.given(TextCode(part)))
        above = array_at(codes, np.int64, word(len(path)))
        return kinds.integer(
            call_kernel(body, find_slot, names, types.integer(code), above, types.integer(root)).operand
        )

    if isinstance(name.kind, Choice) and any("/" in option for option in name.kind.options):
        slot = context.engine.each_name(
            name, lambda text: search(body.given(TextCode(text)), text.split("/") if "/" in text else [])
        ).operand
    else:
        slot = search(code := body.widen(name, kinds.TEXT).operand, []).operand
        if not isinstance(name.kind, Choice):
            with body.when(body.same(slot, word(0))):
                _require_no_path(context, code)
    entity = context.fields.entity_at(slot).operand
    return Value(
        Maybe(kinds.INT, kinds.NONE), (body.nonzero(slot), body.select(body.nonzero(slot), entity, word(0)))
    )


def _under(context: Context, under: Value) -> Operand:
    if not isinstance(under.kind, Maybe):
        return word(0) if under.kind == kinds.NONE else living_slot(context, under)
    return context.body.fork(
        under.parts[0], lambda: kinds.integer(living_slot(context, under)), lambda: kinds.integer(0)
    ).operand


def _require_no_path(context: Context, code: Operand) -> None:
    body, key, cause = (
        context.body,
        Bound(PathsBinding, 2, (context.body.layout,)),
        "a path of names is not written out",
    )
    body.require(body.compare("<", code, body.given(PartOf(key, 1))), cause=cause)
    flag = body.load(I8, body.offset(body.given(PartOf(key, 0), POINTER), code))
    body.require(body.invert(body.nonzero(flag)), cause=cause)


def despawning(context: Context, owner: Value, /, entities: Value) -> Value:
    body = context.body
    declare(body, ASKS_DESPAWNING)
    body.go_alone()
    marks, mark = body.given(PartOf(DESPAWN_MARKS, 0), POINTER), body.given(PartOf(DESPAWN_MARKS, 1))
    at = body.variable(word(0))
    body.store(at, context.fields.slot_of(entities))
    body.block = head = body.jump(body.new_block())
    slot = body.load(I64, at)
    unmarked = body.compare("!=", body.load(I64, body.offset(marks, slot, 8), region="despawning"), mark)
    body.block, done = body.branch(body.both(body.nonzero(slot), unmarked))
    body.store(at, _parent(context, slot))
    body.jump(head)
    body.block = done
    return kinds.boolean(body.nonzero(slot))
