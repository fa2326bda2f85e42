"""The methods of `System` and `World` whose code is imported only by the systems that call them."""

from typing import Any

from cellengine.compiler.systems.kinds import AnyContext, Group, Kind, Value
from cellengine.compiler.systems.registry import SystemIntrinsic, call_checked, lazily


def _events() -> Any:
    from cellengine.compiler.systems import event_calls

    return event_calls


def _many() -> Any:
    from cellengine.compiler.systems import gather_calls

    return gather_calls


def _queries() -> Any:
    from cellengine.compiler.systems import query_calls

    return query_calls


def _hierarchy() -> Any:
    from cellengine.compiler.systems import hierarchy_calls

    return hierarchy_calls


def _state() -> Any:
    from cellengine.compiler.systems import world_state_calls

    return world_state_calls


def _despawn(context: AnyContext, entities: Value) -> Value:
    emit = (
        _state().despawn_each if _is_collection(entities.kind) else lambda _, one: context.engine.despawn(one)
    )
    done: Value = emit(context, entities)
    return done


def _teleport(context: AnyContext, world: Value, /, entities: Value) -> Value:
    done: Value = _state().teleport(context, entities, several=_is_collection(entities.kind))
    return done


def _for_each_id(name: str) -> SystemIntrinsic:
    """A question about one entity, which gives a mask for several."""

    def emit(context: AnyContext, world: Value, /, entities: Value, *more: Value, **named: Value) -> Any:
        def ask(entity: Value) -> Any:
            return call_checked(getattr(context.engine, name), entity, *more, **named)

        return _many().each_answer(context, entities, ask) if _is_collection(entities.kind) else ask(entities)

    return SystemIntrinsic(emit)


def _is_collection(kind: Kind) -> bool:
    return isinstance(kind, Group) or type(kind).walk is not Kind.walk or type(kind).each is not Kind.each


CALLS = {
    "System.despawn": SystemIntrinsic(
        lambda context, _, entity=None: _despawn(context, entity or context.engine.own())
    ),
    "World.despawn": SystemIntrinsic(lambda context, _, entities: _despawn(context, entities)),
    "System.despawning": SystemIntrinsic(
        lambda context, system, entity=None: _hierarchy().despawning(
            context, system, entity or context.engine.own()
        )
    ),
    "System.read": lazily(_events, "read"),
    "World.__len__": lazily(_state, "length"),
    "World.alive": _for_each_id("alive"),
    "World.has": _for_each_id("has"),
    **{f"World.{name}": lazily(_many, name) for name in ("gather", "scatter", "scatter_add")},
    "World.cells_of": lazily(_state, "cells_of"),
    "World.children": lazily(_hierarchy, "children"),
    "World.despawning": lazily(_hierarchy, "despawning"),
    "World.find": lazily(_hierarchy, "find"),
    "World.query": lazily(_queries, "inline"),
    "World.random": lazily(_state, "world_random"),
    "World.teleport": SystemIntrinsic(_teleport),
    "World.transforms": lazily(_hierarchy, "transforms"),
    "World.world_position": lazily(_hierarchy, "world_position"),
    "value cellengine.core.store.query.Query": lazily(_queries, "kept"),
}
