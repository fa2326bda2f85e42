"""Gives a running World its edited game, so that whoever holds the world goes on holding it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from cellengine.addons.input.plugin import input_map
from cellengine.core.errors import error, show
from cellengine.core.world import build
from cellengine.standard.api import Game, World
from cellengine.tools.reload.instances import follow_edit
from cellengine.tools.reload.live_state import migrated, split_attributes

_UNLISTED = "attributes"
"""The key, in a store's notes, of the attributes of systems that game.yaml no longer lists."""


@contextmanager
def swapping(world: World, game: Game, services: Mapping[str, Any]) -> Iterator[None]:
    """Inside the block, the world is of `game`. If anything raises, it is exactly as it was."""
    state, queue = migrated(world, game), world.input
    earlier = world.store.notes.get(_UNLISTED)
    state.attributes, unlisted = split_attributes(state.attributes, earlier, game.save_schema)
    kept = {"input": queue, "player_side": world.player_side}
    with build.rebuilding(world, game, state.seed, services, kept) as old:
        build.resume_from(world, state, adjust=lambda: follow_edit(old, world))
        world.store.notes[_UNLISTED] = unlisted
        _require_subscribed_events(old, game)
        yield
        queue.rebind(world.store, input_map(game))


def _require_subscribed_events(old: World, game: Game) -> None:
    for event in (inbox.cell for inbox in old.store.event_bus.subscribers if inbox.outlives_reload):
        if (cell := game.cells.get(event.name)) is None or cell.kind != "event":
            cause = f"the event {show(event.name)} is gone, but the running world has a subscriber to it"
            raise error(cause, "Put it back, or start the game again.", file=event.file or None)
