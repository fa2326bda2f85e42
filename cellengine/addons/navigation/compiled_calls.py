"""The grid and its flow fields in a compiled system, which calls the kernels that Python does."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cellengine.addons.navigation import flow_kernels, route_kernels, terrain, wall_kernels
from cellengine.addons.navigation.bindings import (
    GridBinding,
    PartBinding,
    checksum_part,
    flows_part,
    found_part,
    is_own_flow,
    is_own_grid,
    kept_flow_part,
    routes_part,
)
from cellengine.addons.navigation.flow import FlowField
from cellengine.addons.navigation.tile_grid import TileGrid
from cellengine.addons.tilemap.compiled_calls import SETS_TILES, ask
from cellengine.addons.tilemap.question import Question
from cellengine.compiler.codegen.ir import I64, POINTER, Operand, word
from cellengine.compiler.native import types
from cellengine.compiler.native.frame import READ_ONLY
from cellengine.compiler.native.types import ArrayType, Typed
from cellengine.compiler.systems import arena, comparison, containers, kinds
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.kinds import Keyed, Maybe, Outside, Value
from cellengine.compiler.systems.lazy_kinds import Array, Result
from cellengine.compiler.systems.query_calls import count_of
from cellengine.compiler.systems.records import (
    InMemory,
    array_at,
    call_kernel,
    inline_kernel,
    parameter_types,
    record_at,
    require_unchanged,
)
from cellengine.compiler.systems.sources import LoopInput
from cellengine.compiler.systems.system_facts import declare, is_declared
from cellengine.core.store.match import Filter

_EDITING, _ROUTES = parameter_types(terrain.set_solid.one)[0], parameter_types(route_kernels.path)[0]
_FLOW: Any = parameter_types(flow_kernels.direction.one)[0]
_FLOATS = ArrayType(types.FLOAT, 1, True)
_EDITS = "the system calls set_solid"
_TRUE = kinds.constant(True)


def _editing(context: Context) -> InMemory:
    """Emit what every use of the grid starts with."""
    body = context.body
    at = GridBinding.address(body)
    require_unchanged(body, at)
    (editing,) = record_at(body, at, _EDITING)
    if is_declared(body, SETS_TILES):
        body.require(
            inline_kernel(body, terrain.follow_layers, editing).operand,
            cause="a layer's tile was set where set_solid has been called",
        )
    return editing


def _terrain(context: Context) -> InMemory:
    return _editing(context).item(context.body, 0)


def _part(context: Context, part: Callable[..., Any], items: list[Any], *more: Any) -> list[InMemory]:
    _editing(context)
    return record_at(context.body, PartBinding.address(context.body, part, *more), *items)


def _revision(context: Context) -> Operand:
    counters = _terrain(context).item(context.body, 4).load(context.body).operand
    return context.body.load(I64, context.body.offset(counters, word(terrain.REVISION), 8))


def _allowed(context: Context, diagonal: Value) -> Operand:
    body = context.body
    return body.select(
        comparison.truth(body, diagonal), word(route_kernels.ANY_STEP), word(route_kernels.STRAIGHT)
    )


def _asks(method: Any, question: Question, *, inline: bool = False) -> Any:
    """What emits a method whose parameters are those of a question, by name. `inline` suits a small one."""

    def emit(kind: Any, context: Context, value: Value, /, *given: Value, **named: Value) -> Value:
        return ask(context, method, question, kind.record(context, value), given, named, inline=inline)

    return emit


class CompiledGrid(Keyed):
    """The world's `TileGrid`."""

    noun = "the grid"

    def record(self, context: Context, value: Value) -> list[InMemory]:
        return [_terrain(context)]

    call_line_of_sight = _asks(TileGrid.line_of_sight, wall_kernels.line_of_sight)
    call_ray = _asks(TileGrid.ray, wall_kernels.ray)
    call_slide = _asks(TileGrid.slide, wall_kernels.slide)
    call_solid_at = _asks(TileGrid.solid_at, terrain.solid_at, inline=True)
    call_to_tile = _asks(TileGrid.to_tile, terrain.to_tile, inline=True)
    call_to_world = _asks(TileGrid.to_world, terrain.to_world, inline=True)

    def truth(self, context: Context, value: Value) -> Operand:
        return context.body.nonzero(count_of(context, Filter(frozenset(["tile_grid"]))))

    def attribute(self, context: Context, value: Value, name: str) -> Value | None:
        body = context.body
        if name == "checksum":
            checksum, revision = (each.load(body) for each in _part(context, checksum_part, [types.INT] * 2))
            body.require(
                body.same(revision.operand, _revision(context)), cause="the checksum has just changed"
            )
            return kinds.integer(checksum.operand)
        if name not in ("bounds", "solid", "tile_size"):
            return None
        padded, place, first, *_ = _terrain(context).load(body).items()
        start, _, *shape = padded.parts
        height, width = (body.subtract(side, word(2)) for side in shape)
        if name == "tile_size":
            return kinds.group(tuple, list(map(kinds.real, place.parts[2:])))
        if name == "bounds":
            return kinds.group(tuple, list(map(kinds.integer, (*first.parts, width, height))))
        parts = (
            body.offset(start, body.add(shape[1], word(1))),
            word(READ_ONLY),
            height,
            width,
            shape[1],
            word(1),
        )
        solid = Value(Array(ArrayType(types.BOOL, 2, False)), parts)
        changes = is_declared(body, _EDITS) | is_declared(body, SETS_TILES)
        return _Unchanged.of(solid, _revision(context)) if changes else solid

    def call_set_solid(
        self, context: Context, value: Value, x: Value, y: Value, solid: Value = _TRUE
    ) -> Value:
        body = context.body
        context.fields.require_writable()
        declare(body, _EDITS)
        given = (types.real(body.real(each)) for each in (x, y, solid))
        body.require(inline_kernel(body, terrain.set_solid.one, _editing(context), *given).operand)
        return Value(kinds.NONE)

    def call_solid_tiles(self, context: Context, value: Value) -> Value:
        return _arrays(call_kernel(context.body, terrain.solid_tiles, _terrain(context)).items())

    def call_find(self, context: Context, value: Value, characters: Value) -> Value:
        def find(text: str) -> Value:
            found = (each.load(context.body) for each in _part(context, found_part, [_FLOATS] * 2, text))
            return _arrays([array_at(each.parts[0], np.float64, each.parts[2]) for each in found])

        return context.engine.each_name(characters, find)

    def call_path(
        self,
        context: Context,
        value: Value,
        x: Value,
        y: Value,
        to_x: Value,
        to_y: Value,
        *,
        diagonal: Value = _TRUE,
    ) -> Value:
        body = context.body
        given = [
            *(types.real(body.real(each)) for each in (x, y, to_x, to_y)),
            types.integer(_allowed(context, diagonal)),
        ]
        path: Any = call_kernel(body, route_kernels.path, *_part(context, routes_part, [_ROUTES]), *given)
        return Value(Maybe(Result(path.type.inner), kinds.NONE), path.parts)

    def call_flow(
        self, context: Context, value: Value, x: Value, y: Value, *, diagonal: Value = _TRUE
    ) -> Value:
        body, axes = context.body, [_numbers(context, each) for each in (x, y)]
        count = max((axis.length for axis in axes), key=lambda length: length.constant != 1)
        start = arena.allocate(body, body.multiply(count, word(16)))
        for row, axis in enumerate(axes):
            if axis.length.constant != 1:
                body.require(body.same(axis.length, count))

            def fill(index: Operand, row: int = row, axis: kinds.Walk = axis) -> None:
                number = body.real(axis.item(word(0) if axis.length.constant == 1 else index))
                body.store(body.offset(start, body.add(body.multiply(count, word(row)), index), 8), number)

            body.repeat(count, fill)
        goals, allowed = (
            array_at(start, np.float64, word(2), count),
            types.integer(_allowed(context, diagonal)),
        )
        key = inline_kernel(body, flow_kernels.flow_key, _terrain(context), goals, allowed)
        return Value(CompiledFlow(), (start, count, allowed.operand, key.operand))


def _arrays(arrays: list[Typed]) -> Value:
    return kinds.group(tuple, [Value(Array(each.type), each.parts) for each in arrays])  # type: ignore[arg-type]


def _numbers(context: Context, value: Value) -> kinds.Walk:
    """One number, or a sequence of them."""
    value = context.body.present(value)
    if value.kind in kinds.NUMBERS or hasattr(value.kind, "plain"):
        return kinds.Walk(word(1), lambda _: value)
    return containers.walk(context.fields, value)


class _Unchanged(Keyed):
    """`grid.solid` or a part of it, in a system that changes tiles. Python's array would stay as it was."""

    def __init__(self, array: Array) -> None:
        self.array = array

    noun = "the grid's solid tiles"

    @property
    def layout(self) -> tuple[Any, ...]:
        return (I64, *self.array.layout)

    @staticmethod
    def of(value: Value, revision: Operand) -> Value:
        return Value(_Unchanged(value.kind), (revision, *value.parts)) if type(value.kind) is Array else value

    def item(self, context: Context, value: Value, index: Value) -> Value:
        body, revision = context.body, value.operand
        body.require(
            body.same(revision, _revision(context)), cause="grid.solid is used after a tile has changed"
        )
        return self.of(
            containers.subscript(context.fields, Value(self.array, value.parts[1:]), index), revision
        )

    def attribute(self, context: Context, value: Value, name: str) -> Value | None:
        array = Value(self.array, value.parts[1:])
        return array.kind.attribute(context, array, name) if name == "shape" else None


class CompiledFlow(Keyed):
    """A `FlowField`: the address and the number of its goals, the steps that it allows, and its key."""

    layout, noun, in_arena = (POINTER, I64, I64, I64), "a flow field", True

    def record(self, context: Context, value: Value) -> list[Typed | InMemory]:
        start, count, *numbers = value.parts
        goals = array_at(start, np.float64, word(2), count)
        return [*_part(context, flows_part, [_FLOW.items[0]]), goals, *map(types.integer, numbers)]

    def truth(self, context: Context, value: Value) -> Operand:
        return _TRUE.operand

    call_direction = _asks(FlowField.direction, flow_kernels.direction)
    call_distance = _asks(FlowField.distance, flow_kernels.distance)
    call_goal = _asks(FlowField.goal, flow_kernels.goal)


def _expect(context: Context, value: Value, accepts: Callable[[Any, Any], bool]) -> Outside:
    source = value.kind
    assert isinstance(source, Outside)
    context.inputs.found[source.key] = LoopInput(source, accepts)
    return source


def grid(context: Context, value: Value) -> Value:
    _expect(context, value, is_own_grid)
    return Value(CompiledGrid())


def flow(context: Context, value: Value) -> Value:
    source = _expect(context, value, is_own_flow)
    goals, allowed, key = (
        each.load(context.body) for each in _part(context, kept_flow_part, list(_FLOW.items[1:]), source)
    )
    return Value(CompiledFlow(), (goals.parts[0], goals.parts[-1], allowed.operand, key.operand))
