"""Tile layers in a compiled system."""

import inspect
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from cellengine.addons.tilemap import NUMBER, layer_kernels
from cellengine.addons.tilemap.grid import HEADER
from cellengine.addons.tilemap.layer import TileLayer, tile_named
from cellengine.addons.tilemap.layers import Layers, MapInUse, layers_of
from cellengine.addons.tilemap.question import Question
from cellengine.addons.tilemap.tiled.palette import FLIP_DIAGONAL, FLIP_X, FLIP_Y
from cellengine.compiler.codegen import ir
from cellengine.compiler.codegen.ir import F64, I8, I64, POINTER, Operand, word
from cellengine.compiler.native import types
from cellengine.compiler.native.types import Typed
from cellengine.compiler.systems import comparison, kinds
from cellengine.compiler.systems.bindings import Binding
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.inputs import SELF, LoopInput, attribute_of
from cellengine.compiler.systems.kinds import Keyed, Maybe, Outside, Value
from cellengine.compiler.systems.layout import Bound, PartOf
from cellengine.compiler.systems.native_calls import from_native
from cellengine.compiler.systems.records import (
    RecordBinding,
    RecordMemory,
    Stored,
    call_kernel,
    inline_kernel,
    parameter_types,
    record_at,
    require_unchanged,
)
from cellengine.compiler.systems.registry import WrongArguments
from cellengine.compiler.systems.system_facts import declare
from cellengine.core.errors import CellEngineError
from cellengine.core.schema.json_value import is_text
from cellengine.core.store.buffers import address
from cellengine.core.store.store import Store

SETS_TILES = "the system sets a layer's tiles"
_RECORD = (
    parameter_types(layer_kernels.set_tile)[0],
    parameter_types(layer_kernels.to_tile.one)[0],
    *[types.INT] * 2,
)
_FLIPS = FLIP_X, FLIP_Y, FLIP_DIAGONAL
_ABSENT, _BOOL, _INT, _FLOAT, _TEXT, _OTHER = range(6)
_NO, _NONE = kinds.constant(False), Value(kinds.NONE)


def read_only_cells() -> list[tuple[str, str]]:
    """The fields that a layer's tiles are derived from."""
    return [("tile_chunk", "tiles"), *(("tile_layer", name) for name in HEADER)]


def ask(
    context: Context,
    method: Any,
    question: Question,
    record: Sequence[Typed | Stored],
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


class _LayersBinding(RecordBinding):
    """Passes some layers: their number, and then for each an id to choose it by and its record's address."""

    reads_only = tuple(read_only_cells())
    _layers: tuple[TileLayer, ...] = ()

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._memories: list[RecordMemory] = []
        self._table: list[int] = []

    def fetch(self, choose: Callable[..., Iterator[tuple[int, TileLayer]]], *more: Any) -> int:
        layers, table, self._layers = layers_of(self.system.world), list[int](), ()
        for number, (key, layer) in enumerate(choose(layers, self.system, *more)):
            if number == len(self._memories):
                self._memories.append(RecordMemory(self.layout))
            with suppress(CellEngineError):
                detector, placement = layer.placement()
                known = layers.maps().get(layer.grid.file)
                record = layer.grid.arrays, placement, known.first if known else -1, layer.entity
                table += key, self._memories[number].hold(self.store, record, detector)
                self._layers += (layer,)
        if table != self._table or not table:
            self._table, self._array = table, np.array(table, np.int64)
        return self.memory.hold(self.store, (self._array,), *([layers.naming()] if choose is _named else []))

    def after(self) -> None:
        for layer in self._layers:
            layer.grid.save_tiles()


def _kept(layers: Layers, system: Any, source: Outside) -> Iterator[tuple[int, TileLayer]]:
    yield 0, source.read(system)


def _all(layers: Layers, system: Any) -> Iterator[tuple[int, TileLayer]]:
    return ((entity, layers.layer_of(entity)) for entity in layers.entities())


def _named(layers: Layers, system: Any, name: str, below: bool) -> Iterator[tuple[int, TileLayer]]:
    """The layer of a name, or that below each entity which has just one."""
    for under in layers.holders() if below else [None]:
        with suppress(CellEngineError):
            yield under or 0, layers.layer_of(layers.named(name, under))


def _chosen(context: Context, key: Operand, *choice: Any) -> Value:
    body = context.body
    at = _LayersBinding.address(body, *choice)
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
        return _chosen(context, body.whole(layer), _all)

    def anywhere() -> Value:
        return context.engine.each_name(layer, lambda name: _chosen(context, word(0), _named, name, False))

    def below() -> Value:
        return context.engine.each_name(
            layer, lambda name: _chosen(context, body.whole(under), _named, name, True)
        )

    if isinstance(under.kind, Maybe):
        return body.fork(under.parts[0], below, anywhere)
    return anywhere() if under.kind == kinds.NONE else below()


def kept(context: Context, value: Value) -> Value:
    source = value.kind
    assert isinstance(source, Outside)
    context.inputs.found[source.key] = LoopInput(
        source, lambda layer, store: type(layer) is TileLayer and layer.grid.store is store
    )
    return _chosen(context, word(0), _kept, source)


def _classes(map: MapInUse) -> dict[int, Any]:
    return {number: tile.kind for number, tile in map.palette.described.items()}


def _properties(map: MapInUse, name: str) -> dict[int, Any]:
    described = map.palette.described.items()
    return {
        number: tile.properties[name].plain(map.folder)
        for number, tile in described
        if name in tile.properties
    }


def _number_named(map: MapInUse, name: str) -> dict[int, Any]:
    with suppress(CellEngineError):
        return {0: tile_named(map.palette, "", name)}
    return {}


def _tag(value: Any) -> int:
    if (type(value) is int and value.bit_length() >= 64) or (type(value) is str and not is_text(value)):
        return _OTHER
    return {bool: _BOOL, int: _INT, float: _FLOAT, str: _TEXT}.get(type(value), _OTHER)


class _TableBinding(Binding):
    """A tag and a word for each tile number of each of the game's maps, which `entries` gives."""

    def __init__(
        self, store: Store, system: Any, words: Any, entries: Callable[..., Any], *more: Any
    ) -> None:
        super().__init__(store, system, words)
        self._entries = partial(_entries, system.world, entries, *more)
        self._strings: Any = None

    def before(self) -> bool:
        if self._strings is not (strings := self.store.strings):
            size = sum(each.palette.end for each in layers_of(self.system.world).maps().values())
            self._tags, self._values, self._strings = (
                np.zeros(size, np.uint8),
                np.zeros(size, np.int64),
                strings,
            )
            for at, value in self._entries():
                tag = self._tags[at] = _tag(value)
                if tag == _FLOAT:
                    self._values[at] = struct.unpack("q", struct.pack("d", value))[0]
                elif tag != _OTHER:
                    self._values[at] = strings.code(value) if tag == _TEXT else value
            self.words[0], self.words[1] = address(self._tags), address(self._values)
        return True


def _entries(world: Any, entries: Callable[..., dict[int, Any]], *more: Any) -> Iterator[tuple[int, Any]]:
    for each in layers_of(world).maps().values():
        yield from ((each.first + number, value) for number, value in entries(each, *more).items())


def _whole(context: Context, value: Value) -> Typed:
    """A column, a row or a tile's number, which a bool is not."""
    value = context.body.present(value)
    if (value.kind.number(context, value) or value).kind == kinds.BOOL:
        raise context.body.hand_back()
    return types.integer(context.body.whole(value))


class CompiledLayer(Keyed):
    """A `TileLayer`, by the address of its record."""

    layout, noun = (POINTER,), "a tile layer"

    def _record(self, context: Context, value: Value) -> list[Stored]:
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
            tuple, [kinds.boolean(body.nonzero(body.bit_and(tile, word(bit)))) for bit in _FLIPS]
        )

    def _look_up(
        self, context: Context, value: Value, number: Operand, default: Value | None, *table: Any
    ) -> Value:
        """A table's value for a tile. Only the types that the game's maps have are compiled."""
        body, key, first = (
            context.body,
            Bound(_TableBinding, 2, table),
            self._record(context, value)[2].load(context.body).operand,
        )
        body.require(body.compare(">=", first, word(0)), cause="the layer's map is no prefab of the game")
        at, world = body.add(first, number), context.inputs.peek(attribute_of(SELF, "world"))
        tag = body.convert(body.load(I8, body.offset(body.given(PartOf(key, 0), POINTER), at)), I64)
        bits = body.load(I64, body.offset(body.given(PartOf(key, 1), POINTER), at, 8))
        found = {
            _BOOL: kinds.boolean(body.nonzero(bits)),
            _INT: kinds.integer(bits),
            _FLOAT: kinds.real(body.reinterpret(bits, F64)),
            _TEXT: Value(kinds.TEXT, (bits,)),
        }
        present = {_tag(each) for _, each in _entries(world, *table)}

        def case(tag: int) -> Value:
            if result := default if tag == _ABSENT else tag in present and found[tag]:
                return result
            raise body.hand_back()

        return body.dispatch(tag, [partial(case, each) for each in range(_OTHER)])

    def call_class_at(self, context: Context, value: Value, x: Value, y: Value) -> Value:
        number = self.call_get(context, value, x, y).operand
        return self._look_up(context, value, number, kinds.constant(""), _classes)

    def call_property_at(
        self, context: Context, value: Value, x: Value, y: Value, name: Value, default: Value = _NONE
    ) -> Value:
        number = self.call_get(context, value, x, y).operand
        return context.engine.each_name(
            name, partial(self._look_up, context, value, number, default, _properties)
        )

    def call_tile(self, context: Context, value: Value, name: Value) -> Value:
        return context.engine.each_name(
            name, partial(self._look_up, context, value, word(0), None, _number_named)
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
    ) -> Value:
        body, flips = context.body, word(0)
        context.fields.require_writable()
        declare(body, SETS_TILES)
        tile = self.call_tile(context, value, tile) if kinds.is_text(body.present(tile).kind) else tile
        for bit, flipped in zip(_FLIPS, (flip_x, flip_y, flip_diagonal), strict=True):
            flips = body.bit_or(
                flips, body.select(comparison.truth(body, body.number(flipped)), word(bit), word(0))
            )
        arrays, numbers = self._record(context, value)[0], [_whole(context, each) for each in (x, y, tile)]
        body.require(
            inline_kernel(body, layer_kernels.set_tile, arrays, *numbers, types.integer(flips)).operand
        )
        return _NONE

    def _placement(self, context: Context, value: Value) -> list[Stored]:
        require_unchanged(context.body, value.operand)
        return self._record(context, value)[1:2]

    def call_to_tile(self, context: Context, value: Value, /, *given: Value, **named: Value) -> Value:
        placement = self._placement(context, value)
        return ask(context, TileLayer.to_tile, layer_kernels.to_tile, placement, given, named, inline=True)

    def call_to_world(self, context: Context, value: Value, /, *given: Value, **named: Value) -> Value:
        placement = self._placement(context, value)
        return ask(context, TileLayer.to_world, layer_kernels.to_world, placement, given, named, inline=True)
