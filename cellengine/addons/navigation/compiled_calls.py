"""The grid and its flow fields in a compiled system, which calls the kernels that Python does."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from cellengine.addons.navigation import (
    editing,
    flow_kernels,
    lattice,
    route_kernels,
    sight_kernels,
    terrain,
    view_kernels,
    wall_kernels,
)
from cellengine.addons.navigation.bindings import (
    GridBinding,
    PartBinding,
    checksum_part,
    copy_part,
    flows_part,
    found_part,
    is_own_flow,
    is_own_grid,
    kept_flow_part,
    routes_part,
)
from cellengine.addons.navigation.tile_grid import TileGrid
from cellengine.addons.tilemap.compiled_calls import SETS_TILES, ask
from cellengine.addons.tilemap.question import Question
from cellengine.compiler.codegen.ir import F64, I64, POINTER, Operand, word
from cellengine.compiler.native import types
from cellengine.compiler.native.frame import READ_ONLY
from cellengine.compiler.native.types import ArrayType, Typed
from cellengine.compiler.systems import arena, comparison, containers, kinds
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.kinds import Keyed, Maybe, Outside, Value
from cellengine.compiler.systems.lazy_kinds import Array, Result
from cellengine.compiler.systems.native_calls import from_native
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

_EDITING, _ROUTES = parameter_types(editing.assign)[0], parameter_types(route_kernels.route)[0]
_FLOW: Any = parameter_types(flow_kernels.ask)[0]
_FLOATS = ArrayType(types.FLOAT, 1, True)
_EDITS = "the system changes the grid"
_TRUE, _ZERO, _ENDLESS = kinds.constant(True), kinds.constant(0.0), kinds.constant(math.inf)


def _editing(context: Context) -> InMemory:
    """Emit what every use of the grid starts with."""
    body = context.body
    at = GridBinding.address(body)
    require_unchanged(body, at)
    (record,) = record_at(body, at, _EDITING)
    if is_declared(body, SETS_TILES):
        body.require(
            inline_kernel(body, editing.follow_layers, record).operand,
            cause="a layer's tile was set where set_solid has been called",
        )
    return record


def _terrain(context: Context) -> InMemory:
    return _editing(context).item(context.body, 0)


def _part(context: Context, part: Callable[..., Any], items: list[Any], *more: Any) -> list[InMemory]:
    _editing(context)
    return record_at(context.body, PartBinding.address(context.body, part, *more), *items)


def _revision(context: Context, counter: int = terrain.REVISION) -> Operand:
    counters = _terrain(context).item(context.body, 4).load(context.body).operand
    return context.body.load(I64, context.body.offset(counters, word(counter), 8))


def _reals(context: Context, *values: Value) -> list[Typed]:
    return [types.real(context.body.real(each)) for each in values]


def _flag(context: Context, value: Value) -> Typed:
    """1.0 or 0.0, by a value's truth."""
    return _reals(context, kinds.boolean(comparison.truth(context.body, value)))[0]


def _routes(context: Context) -> InMemory:
    return _part(context, routes_part, [_ROUTES])[0]


def _columns(context: Context, *values: Value) -> tuple[Operand, Operand]:
    """Numbers or sequences of them, broadcast: the address of a row of floats for each, and their length."""
    body, axes = context.body, [_numbers(context, each) for each in values]
    count = max((axis.length for axis in axes), key=lambda length: length.constant != 1)
    start = arena.allocate(body, body.multiply(count, word(8 * len(axes))))
    for row, axis in enumerate(axes):
        if axis.length.constant != 1:
            body.require(body.same(axis.length, count))

        def fill(index: Operand, row: int = row, axis: kinds.Walk = axis) -> None:
            number = body.real(axis.item(word(0) if axis.length.constant == 1 else index))
            body.store(body.offset(start, body.add(body.multiply(count, word(row)), index), 8), number)

        body.repeat(count, fill)
    return start, count


def _rows(context: Context, start: Operand, count: Operand, rows: int) -> list[Typed]:
    body = context.body
    starts = (body.offset(start, body.multiply(count, word(row)), 8) for row in range(rows))
    return [array_at(each, np.float64, count) for each in starts]


def _visible(context: Context, x: Value, y: Value, radius: Value) -> Typed:
    viewers = _rows(context, *_columns(context, x, y, radius), 3)
    return call_kernel(context.body, view_kernels.visible, _routes(context), *viewers)


def _change(context: Context, change: Question, x: Value, y: Value, number: Typed) -> Value:
    context.fields.require_writable()
    declare(context.body, _EDITS)
    given: Any = _editing(context), *_reals(context, x, y), number
    context.body.require(inline_kernel(context.body, change.one, *given).operand)
    return Value(kinds.NONE)


def _wall(context: Context, flag: Value, wall: int) -> Typed:
    """`wall` if a number is not 0."""
    body, real = context.body, _reals(context, flag)[0]
    chosen = body.select(comparison.truth(body, kinds.real(real.operand)), word(wall), word(0))
    return _reals(context, kinds.integer(chosen))[0]


def _walls(context: Context, wall: int) -> Value:
    return _arrays(
        call_kernel(context.body, terrain.walls, _terrain(context), types.integer(word(wall))).items()
    )


def _route(context: Context, line: list[Value], is_path: bool, diagonal: Value, size: list[Value]) -> Any:
    flags = Typed(types.BOOL, (kinds.constant(is_path).operand,)), _flag(context, diagonal)
    given = *_reals(context, *line), *flags, *_reals(context, *size)
    return call_kernel(context.body, route_kernels.route, _routes(context), *given)


def _asks(method: Any, question: Question, record: Any = _terrain, *, inline: bool = False) -> Any:
    """What emits a method whose parameters are those of a question, by name. `inline` suits a small one."""

    def emit(kind: Any, context: Context, value: Value, /, *given: Value, **named: Value) -> Value:
        return ask(context, method, question, [record(context)], given, named, inline=inline)

    return emit


class CompiledGrid(Keyed):
    """The world's `TileGrid`."""

    noun = "the grid"

    call_line_of_sight = _asks(TileGrid.line_of_sight, sight_kernels.line_of_sight)
    call_ray = _asks(TileGrid.ray, sight_kernels.ray)
    call_slide = _asks(TileGrid.slide, wall_kernels.slide)
    call_solid_at = _asks(TileGrid.solid_at, terrain.solid_at, inline=True)
    call_one_way_at = _asks(TileGrid.one_way_at, terrain.one_way_at, inline=True)
    call_opaque_at = _asks(TileGrid.opaque_at, terrain.opaque_at, inline=True)
    call_cost_at = _asks(TileGrid.cost_at, terrain.cost_at, inline=True)
    call_explored_at = _asks(TileGrid.explored_at, editing.explored_at, _editing, inline=True)
    call_can_see = _asks(TileGrid.can_see, view_kernels.can_see, _routes)
    call_tile_distance = _asks(TileGrid.tile_distance, lattice.tile_distance)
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
        if name in ("costs", "explored", "opaque"):
            type = ArrayType(types.FLOAT if name == "costs" else types.BOOL, 2, True)
            copy, changed = (each.load(body) for each in _part(context, copy_part, [type, types.INT], name))
            current = body.same(changed.operand, _revision(context, terrain.CHANGED))
            body.require(current, cause=f"grid.{name} is used after a tile has changed: ask about one place")
            return Value(Array(type), (copy.parts[0], word(READ_ONLY), *copy.parts[2:]))
        if name not in ("bounds", "solid", "tile_size"):
            return None
        _, place, first, *_ = _terrain(context).load(body).items()
        start, _, *shape = _editing(context).item(body, 1).load(body).parts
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
        return _change(context, editing.set_wall, x, y, _wall(context, solid, terrain.SOLID))

    def call_set_one_way(
        self, context: Context, value: Value, x: Value, y: Value, one_way: Value = _TRUE
    ) -> Value:
        return _change(context, editing.set_wall, x, y, _wall(context, one_way, terrain.ONE_WAY))

    def call_set_opaque(
        self, context: Context, value: Value, x: Value, y: Value, opaque: Value = _TRUE
    ) -> Value:
        return _change(context, editing.set_opaque, x, y, *_reals(context, opaque))

    def call_set_cost(self, context: Context, value: Value, x: Value, y: Value, cost: Value) -> Value:
        return _change(context, editing.set_cost, x, y, *_reals(context, cost))

    def call_explore(
        self, context: Context, value: Value, x: Value, y: Value, radius: Value = _ENDLESS
    ) -> Value:
        context.fields.require_writable()
        tiles = _visible(context, x, y, radius)
        return kinds.integer(inline_kernel(context.body, editing.explore, _editing(context), tiles).operand)

    def call_field_of_view(
        self, context: Context, value: Value, x: Value, y: Value, radius: Value = _ENDLESS
    ) -> Value:
        tiles = _visible(context, x, y, radius)
        return from_native(
            context.body, call_kernel(context.body, view_kernels.as_plane, _terrain(context), tiles)
        )

    def call_visible_tiles(
        self, context: Context, value: Value, x: Value, y: Value, radius: Value = _ENDLESS
    ) -> Value:
        tiles = _visible(context, x, y, radius)
        return _arrays(call_kernel(context.body, view_kernels.as_positions, _terrain(context), tiles).items())

    def call_neighbours(
        self, context: Context, value: Value, x: Value, y: Value, *, diagonal: Value = _TRUE
    ) -> Value:
        numbers = (kinds.real(each.operand) for each in _reals(context, x, y))
        given = *_rows(context, *_columns(context, *numbers), 2), _flag(context, diagonal)
        return _arrays(call_kernel(context.body, lattice.neighbours, _terrain(context), *given).items())

    def call_solid_tiles(self, context: Context, value: Value) -> Value:
        return _walls(context, terrain.SOLID)

    def call_one_way_tiles(self, context: Context, value: Value) -> Value:
        return _walls(context, terrain.ONE_WAY)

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
        radius: Value = _ZERO,
        width: Value = _ZERO,
        height: Value = _ZERO,
    ) -> Value:
        path = _route(context, [x, y, to_x, to_y], True, diagonal, [radius, width, height])
        return Value(Maybe(Result(path.type.inner), kinds.NONE), path.parts)

    def call_reachable(
        self,
        context: Context,
        value: Value,
        x: Value,
        y: Value,
        points: Value,
        *,
        diagonal: Value = _TRUE,
        radius: Value = _ZERO,
        width: Value = _ZERO,
        height: Value = _ZERO,
    ) -> Value:
        _, start, owner, _, count = _route(
            context, [x, y, points, _ZERO], False, diagonal, [radius, width, height]
        ).parts
        rows = _rows(context, start, count, 3)
        return _arrays([Typed(row.type, (row.parts[0], owner, count)) for row in rows])

    def call_flow(
        self,
        context: Context,
        value: Value,
        x: Value,
        y: Value,
        *,
        diagonal: Value = _TRUE,
        radius: Value = _ZERO,
        width: Value = _ZERO,
        height: Value = _ZERO,
    ) -> Value:
        (start, count), steps = _columns(context, x, y), _flag(context, diagonal)
        goals, size = (
            array_at(start, np.float64, word(2), count),
            types.tuple_of(_reals(context, radius, width, height)),
        )
        key = inline_kernel(context.body, flow_kernels.flow_key, _terrain(context), goals, steps, size)
        return Value(CompiledFlow(), (start, count, steps.operand, *size.parts, key.operand))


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
    """A `FlowField`: the address and the number of its goals, and then the rest of a `Flow`."""

    layout, noun, in_arena = (POINTER, I64, F64, F64, F64, F64, I64), "a flow field", True

    def _ask(self, context: Context, value: Value, what: int, x: Value, y: Value) -> list[Value]:
        start, count, *reals, key = value.parts
        flows, goals = (
            _part(context, flows_part, [_FLOW.items[0]]),
            array_at(start, np.float64, word(2), count),
        )
        given: Any = *flows, goals, *map(types.real, reals), types.integer(key), types.integer(word(what))
        answer = call_kernel(context.body, flow_kernels.ask, *given, *_reals(context, x, y))
        return list(map(kinds.real, answer.parts))

    def truth(self, context: Context, value: Value) -> Operand:
        return _TRUE.operand

    def call_direction(self, context: Context, value: Value, x: Value, y: Value) -> Value:
        return kinds.group(tuple, self._ask(context, value, flow_kernels.DIRECTION, x, y))

    def call_distance(self, context: Context, value: Value, x: Value, y: Value) -> Value:
        return self._ask(context, value, flow_kernels.DISTANCE, x, y)[0]

    def call_goal(self, context: Context, value: Value, x: Value, y: Value) -> Value:
        index = self._ask(context, value, flow_kernels.GOAL, x, y)[0]
        return kinds.integer(context.body.convert(index.operand, I64))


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
    goals, *rest = (
        each.load(context.body) for each in _part(context, kept_flow_part, list(_FLOW.items[1:]), source)
    )
    return Value(
        CompiledFlow(), (goals.parts[0], goals.parts[-1], *(part for each in rest for part in each.parts))
    )
