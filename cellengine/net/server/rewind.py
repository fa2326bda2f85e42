"""Lag compensation: a server remembers where things were, so that players hit what they saw."""

from collections import defaultdict, deque
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from cellengine.addons.collision.index.index import SpatialIndex
from cellengine.addons.collision.spatial import Fields, Spatial
from cellengine.addons.networking import predicts
from cellengine.addons.networking.cells import OWNER
from cellengine.addons.networking.plugin import net_config
from cellengine.core.errors import error
from cellengine.core.hooks import Observer
from cellengine.core.store.buffers import Slots, as_slots
from cellengine.core.store.hierarchy import TRANSFORM_FIELDS
from cellengine.core.store.store import Store
from cellengine.draw.plugin import scene_of
from cellengine.draw.scratch import Scratch
from cellengine.net.replica.interpolation import TransformHistory, interpolation_delay
from cellengine.standard.api import World

if TYPE_CHECKING:
    from cellengine.addons.collision.shapes import Colliders

_SLACK = 0.15
"""Seconds by which a claimed view may be older than latency explains, to allow for jitter and one frame."""
_SAMPLES = 8
_CLAIMS = 1024


@dataclass(slots=True)
class _Claim:
    """At tick `due` the player was seeing tick `view`. Later, they are assumed to be `lag` ticks behind."""

    due: int
    view: float
    lag: float


@dataclass
class _PlayerView:
    round_trips: deque[float] = field(default_factory=partial(deque, maxlen=_SAMPLES))
    claims: deque[_Claim] = field(default_factory=partial(deque, maxlen=_CLAIMS))


class Rewind(Observer):
    """Makes `world.spatial.seen_by` look into the past. It is not part of the world's state."""

    def __init__(self, world: World) -> None:
        game, self._store = world.game, world.store
        net = net_config(game)
        self._rate, self._delay, self._predicts = game.tick_rate, interpolation_delay(game), predicts(game)
        self._farthest = net.prediction.max_rewind * game.tick_rate
        self._track = TransformHistory(world, self._farthest)
        self._sights: defaultdict[int, _PlayerView] = defaultdict(_PlayerView)
        self.present, self._hooks = world.spatial, world.hooks
        self._listeners = scene_of(world).last_tick.listeners
        world.spatial.rewind = self._seen_by
        self._listeners.append(self._track.teleport)
        world.hooks.add(self)

    def close(self) -> None:
        """Detach from the world."""
        if self in self._hooks.of(Rewind):
            self._hooks.remove(self)
            self._listeners.remove(self._track.teleport)
            self.present.rewind = None
            self._sights.clear()

    def record(self) -> None:
        """Record the positions that were just sent to clients. Does nothing in a game without colliders."""
        if self._store.table("collider").allocated and self._farthest:
            self._track.record(self._store.tick)

    def measured(self, player: int, seconds: float) -> None:
        """Record a measured round trip to this player."""
        self._sights[player].round_trips.append(seconds * self._rate)

    def claim(self, player: int, tick: int, view: float) -> None:
        """Record that the input for `tick` was given while seeing `view`, as far as latency
        makes plausible.
        """
        sight, now = self._sights[player], self._store.tick
        explained = max(sight.round_trips, default=0) + self._delay + _SLACK * self._rate + 2
        due = max(tick, now)
        view = min(max(view, now - explained), due)
        while sight.claims and sight.claims[-1].due >= due:
            sight.claims.pop()
        sight.claims.append(_Claim(due, view, max(tick - view, 0)))
        self._in_force(sight)

    def forget(self, player: int) -> None:
        self._sights.pop(player, None)

    def view(self, player: int) -> float | None:
        """The tick at which a player's queries are answered, or None for the present."""
        now = self._store.tick
        claim = self._in_force(self._sights[player]) if player in self._sights else None
        if claim is None or not self._farthest:
            return None
        return max(claim.view if claim.due == now else now - claim.lag, now - self._farthest)

    def _in_force(self, sight: _PlayerView) -> _Claim | None:
        claims, now = sight.claims, self._store.tick
        while len(claims) > 1 and claims[1].due <= now:
            claims.popleft()
        return claims[0] if claims and claims[0].due <= now else None

    def _seen_by(self, player: int) -> Spatial:
        past = _RewoundSpatial(self._store, self.present.scratch, self, player)
        past.rewind = self._seen_by
        return past

    def move_back(self, colliders: "Colliders", player: int) -> None:
        if (view := self.view(player)) is None or not self._track or not len(colliders.ids):
            return
        store, track = self._store, self._track
        columns = store.table("transform").columns
        local = {name: columns[name].readable[: store.extent].copy() for name in TRANSFORM_FIELDS}
        rows = colliders.stored.present.nonzero()[0]
        slots = as_slots(colliders.index)[rows]
        # Players see their own entities in the present, and know of entities spawned during the delay.
        others = np.ones(store.extent, np.bool_)
        others[self._own(player)] = False
        movers = slots if store.hierarchy.flat else store.table("transform").slots()
        movers = movers[others[movers] & track.known(movers)]
        for name, values in zip(track.fields, track.at(view, movers, rounded=True), strict=True):
            local[name][movers] = values
        x, y, z = np.zeros((3, len(colliders.ids)))
        if store.hierarchy.flat:
            x[rows], y[rows], z[rows] = (local[axis][slots] for axis in "xyz")
        else:
            place = store.hierarchy.transforms(slots, list(local.values()))
            x[rows], y[rows], z[rows] = place.x, place.y, place.z
        present = colliders.stored.present.copy()
        present[rows[others[slots] & (track.born(slots) > view + self._delay)]] = False
        colliders.stored = colliders.stored._replace(present=present, x=x, y=y, z=z)
        colliders.place_hulls(list(local.values()))

    def _own(self, player: int) -> Slots:
        owners = self._store.table(OWNER)
        slots = owners.slots()
        if not self._predicts or not len(slots):
            return slots[:0]
        return self._store.hierarchy.descendants(slots[owners.columns["player"].data[slots] == player])

    # As an observer of the world

    def after_replace(self) -> None:
        self._track.forget()
        for sight in self._sights.values():
            sight.claims.clear()


class _RewoundSpatial(Spatial):
    """Answers each query at the tick that a player was seeing when they gave the current tick's input."""

    def __init__(self, store: Store, scratch: Scratch, rewind: Rewind, player: int) -> None:
        super().__init__(store, scratch)
        self._history, self._player = rewind, player

    def read_colliders(self) -> "Colliders":
        colliders = super().read_colliders()
        with np.errstate(all="ignore"):
            self._history.move_back(colliders, self._player)
        return colliders

    def current_index(self) -> SpatialIndex:
        if self._history.view(self._player) is None:
            return self._history.present.current_index()
        index = SpatialIndex(self._store, self.read_colliders())
        index.refresh()
        return index

    def collide(self, dt: float) -> tuple[Fields, Fields]:
        raise error("the past cannot be changed", "Call collide() on world.spatial itself.")

    def __repr__(self) -> str:
        view = self._history.view(self._player)
        return (
            f"<Spatial as player {self._player} sees {'the present' if view is None else f'tick {view:.2f}'}>"
        )
