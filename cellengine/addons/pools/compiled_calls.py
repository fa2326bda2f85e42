"""`world.pool` in a compiled system. A pool's figures cannot change while a system runs."""

from dataclasses import fields

from cellengine.addons.pools.bindings import PoolBinding
from cellengine.addons.pools.pools import PoolStats
from cellengine.compiler.codegen.ir import I64
from cellengine.compiler.native import types
from cellengine.compiler.systems import kinds
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.kinds import Keyed, Value
from cellengine.compiler.systems.records import record_at

_NAMES = [field.name for field in fields(PoolStats)]


class CompiledStats(Keyed):
    layout, noun = (I64,) * len(_NAMES), "a pool's figures"

    def attribute(self, context: Context, value: Value, name: str) -> Value | None:
        return kinds.integer(value.parts[_NAMES.index(name)]) if name in _NAMES else None


def pool(context: Context, world: Value, /, prefab: Value) -> Value:
    def stats(name: str) -> Value:
        figures = record_at(context.body, PoolBinding.address(context.body, name), *[types.INT] * len(_NAMES))
        return Value(CompiledStats(), tuple(each.load(context.body).operand for each in figures))

    return context.engine.each_name(prefab, stats)
