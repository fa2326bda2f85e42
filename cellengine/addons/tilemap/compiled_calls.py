"""Tile layers in a compiled system."""

import inspect
from collections.abc import Sequence
from functools import partial
from typing import Any

from cellengine.addons.tilemap import NUMBER, layer_kernels
from cellengine.addons.tilemap.bindings import (
    TAG_ABSENT,
    TAG_BOOL,
    TAG_FLOAT,
    TAG_INT,
    TAG_OTHER,
    TAG_TEXT,
    LayersBinding,
    TableBinding,
    all_layers,
    is_own_layer,
    kept_layer,
    named_layers,
    number_named,
    tags_in,
    tile_classes,
    tile_properties,
)
from cellengine.addons.tilemap.layer import TileLayer
from cellengine.addons.tilemap.question import Question
from cellengine.addons.tilemap.tiled.palette import FLAGS, ROTATE_120
from cellengine.compiler.codegen import ir
from cellengine.compiler.codegen.ir import F64, I8, I64, POINTER, Operand, word
from cellengine.compiler.native import types
from cellengine.compiler.native.types import Typed
from cellengine.compiler.systems import comparison, kinds
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.inputs import SELF, attribute_of
from cellengine.compiler.systems.kinds import Keyed, Maybe, Outside, Value
from cellengine.compiler.systems.layout import Bound, PartOf
from cellengine.compiler.systems.native_calls import from_native
from cellengine.compiler.systems.observations import VALUE
from cellengine.compiler.systems.records import (
    InMemory,
    call_kernel,
    inline_kernel,
    parameter_types,
    record_at,
    require_unchanged,
)
from cellengine.compiler.systems.registry import WrongArguments
from cellengine.compiler.systems.sources import LoopInput
from cellengine.compiler.systems.system_facts import declare

SETS_TILES = "the system sets a layer's tiles"
_RECORD = (
    parameter_types(layer_kernels.set_tile)[0],
    parameter_types(layer_kernels.to_tile.one)[0],
    *[types.INT] * 2,
)
_NO, _NONE = kinds.constant(False), Value(kinds.NONE)


def ask(
    context: Context,
    method: Any,
    question: Question,
    record: Sequence[Typed | InMemory],
    given: tuple[Value, ...],
    named: dict[str, Value],
    *,
    inline: bool,
) -> Value:
    """Emit a call of a method that passes its arguments to the question's parameters of the same names."""
    try:
        bound = inspect.signature(method).bind(None, *given, **named)
    except TypeError:
        raise WrongArguments from None
    bound.apply_defaults()
    body, code = context.body, question.one.function.__code__
    values = (bound.arguments[name] for name in code.co_varnames[1 : code.co_argcount])
    numbers = [
        types.real(body.real(each if isinstance(each, Value) else kinds.constant(each))) for each in values
    ]
    return from_native(
        body, (inline_kernel if inline else call_kernel)(body, question.one, *record, *numbers)
    )


def _chosen(context: Context, key: Operand, *choice: Any) -> Value:
    body = context.body
    at = LayersBinding.address(body, *choice)
    require_unchanged(body, at)
    table = record_at(body, at, types.ArrayType(types.INT, 1, True))[0].load(body)
    found = body.variable(word(0))
    body.store(found, word(0))

    def look(number: Operand) -> None:
        row = body.offset(table.operand, number, 16)
        record = body.load(I64, body.offset(row, word(1), 8))
        body.store(found, body.select(body.same(body.load(I64, row), key), record, body.load(I64, found)))

    body.repeat(body.shift_right(table.parts[2], word(1)), look, ir.LoopHints(unroll=False))
    body.require(body.nonzero(record := body.load(I64, found)))
    return Value(CompiledLayer(), (body.reinterpret(record, POINTER),))


def tiles(context: Context, world: Value, /, layer: Value, under: Value = _NONE) -> Value:
    body, layer = context.body, context.body.present(layer)
    if not kinds.is_text(layer.kind):
        return _chosen(context, body.whole(layer), all_layers)

    def anywhere() -> Value:
        return context.engine.each_name(
            layer, lambda name: _chosen(context, word(0), named_layers, name, False)
        )

    def below() -> Value:
        return context.engine.each_name(
            layer, lambda name: _chosen(context, body.whole(under), named_layers, name, True)
        )

    if isinstance(under.kind, Maybe):
        return body.fork(under.parts[0], below, anywhere)
    return anywhere() if under.kind == kinds.NONE else below()


def kept(context: Context, value: Value) -> Value:
    source = value.kind
    assert isinstance(source, Outside)
    context.inputs.found[source.key] = LoopInput(source, is_own_layer)
    return _chosen(context, word(0), kept_layer, source)


def _whole(context: Context, value: Value) -> Typed:
    """A column, a row or a tile's number, which a bool is not."""
    value = context.body.present(value)
    if (value.kind.number(context, value) or value).kind == kinds.BOOL:
        raise context.body.hand_back()
    return types.integer(context.body.whole(value))


class CompiledLayer(Keyed):
    """A `TileLayer`, by the address of its record."""

    layout, noun = (POINTER,), "a tile layer"

    def _record(self, context: Context, value: Value) -> list[InMemory]:
        return record_at(context.body, value.operand, *_RECORD)

    def truth(self, context: Context, value: Value) -> Operand:
        return ir.TRUE

    def attribute(self, context: Context, value: Value, name: str) -> Value | None:
        if name not in ("bounds", "entity"):
            return None
        arrays, _, _, entity = self._record(context, value)
        return from_native(
            context.body, (entity if name == "entity" else arrays.item(context.body, 1)).load(context.body)
        )

    def _with_flips(self, context: Context, value: Value, x: Value, y: Value) -> Operand:
        given = self._record(context, value)[0], _whole(context, x), _whole(context, y)
        return inline_kernel(context.body, layer_kernels.tile_at, *given).operand

    def call_get(self, context: Context, value: Value, x: Value, y: Value) -> Value:
        return kinds.integer(context.body.bit_and(self._with_flips(context, value, x, y), word(NUMBER)))

    def call_flips(self, context: Context, value: Value, x: Value, y: Value) -> Value:
        body, tile = context.body, self._with_flips(context, value, x, y)
        return kinds.group(
            tuple, [kinds.boolean(body.nonzero(body.bit_and(tile, word(bit)))) for bit in FLAGS[:3]]
        )

    def call_rotated_120(self, context: Context, value: Value, x: Value, y: Value) -> Value:
        body, tile = context.body, self._with_flips(context, value, x, y)
        return kinds.boolean(body.nonzero(body.bit_and(tile, word(ROTATE_120))))

    def _look_up(
        self, context: Context, value: Value, number: Operand, default: Value | None, *table: Any
    ) -> Value:
        """A table's value for a tile. Only the types that the game's maps have are compiled."""
        body, key, first = (
            context.body,
            Bound(TableBinding, 2, table),
            self._record(context, value)[2].load(context.body).operand,
        )
        body.require(body.compare(">=", first, word(0)), cause="the layer's map is no prefab of the game")
        at = body.add(first, number)
        tag = body.convert(body.load(I8, body.offset(body.given(PartOf(key, 0), POINTER), at)), I64)
        bits = body.load(I64, body.offset(body.given(PartOf(key, 1), POINTER), at, 8))
        found = {
            TAG_BOOL: kinds.boolean(body.nonzero(bits)),
            TAG_INT: kinds.integer(bits),
            TAG_FLOAT: kinds.real(body.reinterpret(bits, F64)),
            TAG_TEXT: Value(kinds.TEXT, (bits,)),
        }
        tags = attribute_of(SELF, "world").part(("tags", table), "self.world", partial(tags_in, table))
        present = context.inputs.peek(tags, VALUE)

        def case(tag: int) -> Value:
            if result := default if tag == TAG_ABSENT else tag in present and found[tag]:
                return result
            raise body.hand_back()

        return body.dispatch(tag, [partial(case, each) for each in range(TAG_OTHER)])

    def call_class_at(self, context: Context, value: Value, x: Value, y: Value) -> Value:
        number = self.call_get(context, value, x, y).operand
        return self._look_up(context, value, number, kinds.constant(""), tile_classes)

    def call_property_at(
        self, context: Context, value: Value, x: Value, y: Value, name: Value, default: Value = _NONE
    ) -> Value:
        number = self.call_get(context, value, x, y).operand
        return context.engine.each_name(
            name, partial(self._look_up, context, value, number, default, tile_properties)
        )

    def call_tile(self, context: Context, value: Value, name: Value) -> Value:
        return context.engine.each_name(
            name, partial(self._look_up, context, value, word(0), None, number_named)
        )

    def call_set(
        self,
        context: Context,
        value: Value,
        x: Value,
        y: Value,
        tile: Value,
        *,
        flip_x: Value = _NO,
        flip_y: Value = _NO,
        flip_diagonal: Value = _NO,
        rotate_120: Value = _NO,
    ) -> Value:
        body, flips = context.body, word(0)
        context.fields.require_writable()
        declare(body, SETS_TILES)
        tile = self.call_tile(context, value, tile) if kinds.is_text(body.present(tile).kind) else tile
        for bit, flipped in zip(FLAGS, (flip_x, flip_y, flip_diagonal, rotate_120), strict=True):
            flips = body.bit_or(
                flips, body.select(comparison.truth(body, body.number(flipped)), word(bit), word(0))
            )
        arrays, numbers = self._record(context, value)[0], [_whole(context, each) for each in (x, y, tile)]
        body.require(
            inline_kernel(body, layer_kernels.set_tile, arrays, *numbers, types.integer(flips)).operand
        )
        return _NONE

    def _placement(self, context: Context, value: Value) -> list[InMemory]:
        require_unchanged(context.body, value.operand)
        return self._record(context, value)[1:2]

    def call_to_tile(self, context: Context, value: Value, /, *given: Value, **named: Value) -> Value:
        placement = self._placement(context, value)
        return ask(context, TileLayer.to_tile, layer_kernels.to_tile, placement, given, named, inline=True)

    def call_to_world(self, context: Context, value: Value, /, *given: Value, **named: Value) -> Value:
        placement = self._placement(context, value)
        return ask(context, TileLayer.to_world, layer_kernels.to_world, placement, given, named, inline=True)
