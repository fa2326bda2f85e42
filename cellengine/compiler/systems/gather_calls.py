"""The calls that take many ids: `gather`, `scatter`, `scatter_add`, `alive` and `has`."""

import ast
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from cellengine.compiler.codegen.ir import Operand, word
from cellengine.compiler.systems import containers, kinds, numpy_calls, operations
from cellengine.compiler.systems.column_values import as_result, like_a_field
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.kinds import Value, Walk
from cellengine.compiler.systems.numpy_arrays import Positions, elements, made
from cellengine.compiler.systems.numpy_scalars import NumpyScalar, cast, is_scalar
from cellengine.core.schema.field import Field
from cellengine.core.schema.timed import TICKS


def _ids(context: Context, entities: Value) -> Walk:
    if is_scalar(entities.kind):
        entities = kinds.group(tuple, [entities])
    walk = containers.walk(context.fields, entities)

    def item(at: Operand) -> Value:
        entity = walk.item(at)
        if getattr(entity.kind, "plain", entity.kind) != kinds.INT:
            raise Unsupported(f"{entity.kind.noun} is among some entities' ids")
        return entity

    return Walk(walk.length, item)


def each_answer(context: Context, entities: Value, ask: Callable[[Value], Value]) -> Value:
    """A mask, such as `world.alive(ids)`."""
    ids = _ids(context, entities)
    return made(context, [ids.length], lambda at: cast(context.body, ask(ids.item(at[0])), np.dtype(bool)))


def _with_field(context: Context, cell: Value, name: Value, emit: Callable[[Field], Value]) -> Value:
    def one(cell_name: str, field_name: str) -> Value:
        context.fields.row(cell_name, word(0))
        field = context.fields.field(cell_name, field_name)
        is_plain = field.type == "entity" or (field.is_number and field.type != "u64" and not field.item)
        if not is_plain or field_name.endswith(TICKS) or field_name == "finished":
            raise Unsupported(f"only Python can use {field.path} as an array")
        return emit(field)

    each_name = context.engine.each_name
    return each_name(cell, lambda found: each_name(name, partial(one, found)))


def _row(context: Context, field: Field, entity: Value) -> tuple[Operand, Value]:
    """Whether the entity has the field's cell, and that cell."""
    has, row = context.fields.row(field.cell, context.fields.slot_of(entity)).items()
    return has.operand, row


def gather(
    context: Context, world: Value, /, entities: Value, cell: Value, field: Value, default: Any = None
) -> Value:
    body, fields, ids = context.body, context.fields, _ids(context, entities)

    def emit(found: Field) -> Value:
        kind, otherwise = NumpyScalar(found.dtype), None
        if default and default.kind != kinds.NONE:
            fields.encode(found, default)
            otherwise = cast(body, default, found.dtype)

        def get(at: Positions) -> Value:
            has, row = _row(context, found, ids.item(at[0]))

            def read() -> Value:
                number = fields.read(row, found.name)
                for step in at[1:]:
                    number = fields.read_item(number, kinds.integer(step))
                return Value(kind, number.parts)

            if otherwise:
                return body.fork(has, read, lambda: otherwise)
            body.require(has)
            return read()

        return like_a_field(made(context, [ids.length, *map(word, found.shape)], get))

    return _with_field(context, cell, field, emit)


def _write_each(
    adds: bool, context: Context, entities: Value, cell: Value, name: Value, given: Value
) -> Value:
    body, fields = context.body, context.fields
    fields.require_writable()
    ids = elements(context, as_result(context, _ids(context, entities)))
    source = elements(context, numpy_calls.snapshot(context, given), numbers=False)
    if len(source.shape) > 1:
        raise Unsupported("values with several axes are scattered")
    if source.shape:
        body.require(body.same(source.shape[0], ids.shape[0]))

    def emit(field: Field) -> Value:
        if field.shape or (adds and field.type in ("bool", "entity")):
            raise Unsupported(f"only Python can scatter to {field.path}")

        def checked(at: Positions) -> Value:
            number = source.get(at[: len(source.shape)])
            if not adds:
                fields.encode(field, number)
                return number
            if field.dtype.kind != "f":
                return kinds.integer(body.whole(number))
            body.require(body.smaller(body.real(number), 1e30))
            return cast(body, number, field.dtype)

        def write(index: Operand) -> None:
            number, (has, row) = checked([index]), _row(context, field, ids.get([index]))

            def change() -> None:
                old = fields.read(row, field.name)
                new = operations.binary(context, ast.Add, old, body.number(number)) if adds else number
                fields.write(row, field.name, new)

            body.fork(has, change, lambda: None)

        if not source.shape:
            checked(())
        body.go_alone()
        body.repeat(ids.shape[0], write)
        return Value(kinds.NONE)

    return _with_field(context, cell, name, emit)


def scatter(
    context: Context, world: Value, /, entities: Value, cell: Value, field: Value, values: Value
) -> Value:
    return _write_each(False, context, entities, cell, field, values)


def scatter_add(
    context: Context, world: Value, /, entities: Value, cell: Value, field: Value, amounts: Value
) -> Value:
    return _write_each(True, context, entities, cell, field, amounts)
