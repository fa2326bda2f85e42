"""A client's world: the server's entities a little in the past, and its own a little in the future."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from cellengine.addons.input.own_input import InputFrame, OwnInput
from cellengine.addons.input.plugin import input_map
from cellengine.addons.networking import predicts
from cellengine.addons.networking.cells import REMOTE
from cellengine.addons.networking.plugin import net_config
from cellengine.addons.states import STATE
from cellengine.addons.states.states import States
from cellengine.core.errors import error
from cellengine.core.hooks import Hooks
from cellengine.core.save.snapshot import Snapshot
from cellengine.core.store.allocator import SLOT_MASK, Ids
from cellengine.core.store.buffers import Slots
from cellengine.core.world.build import blank_world
from cellengine.core.world.starting import begin
from cellengine.draw import DrawList
from cellengine.draw.plugin import scene_of
from cellengine.net.replica.clock import MARGIN, Clock
from cellengine.net.replica.instance_systems import InstanceSystems
from cellengine.net.replica.interpolation import TransformHistory, interpolation_delay, send_interval
from cellengine.net.replica.prediction import Prediction
from cellengine.net.replica.sides import SideRules, replica_systems
from cellengine.net.replication.receiver import Applied, Receiver
from cellengine.standard.api import Game, World

MAX_LEAD = 2.0
"""How many seconds a client predicts beyond an overdue packet before it stops. This bounds a replay."""
_HEARTBEAT = 0.1
"""Seconds between input frames while there is no input. They keep the clocks synchronised."""


@dataclass(frozen=True)
class PredictionStats:
    """Statistics on a client's prediction, from `Client.prediction`."""

    corrections: int
    """How many packets have contradicted the prediction."""
    error: float
    """The position error at the last correction, in world units."""
    worst_error: float
    """The largest `error` so far."""
    replayed_ticks: int
    """How many ticks have been run again to make corrections."""
    late_inputs: int
    """How many packets have reported that input arrived after its tick."""
    lead: float
    """Seconds between the time at which other entities are shown and the time that is predicted."""


class ReplicaWorld(World):
    is_replica = True
    drawn_alpha = 1.0
    """Internal: the alpha of the last frame that was drawn since the last tick."""
    client: Callable[[], Any] = staticmethod(lambda: None)
    """Internal: a weak reference to its `Client`."""

    def step(self, ticks: int = 1) -> None:
        raise error("a client's world keeps time with its server", "Call client.step() instead.")

    def restore(self, snapshot: Snapshot) -> None:
        raise error("a client's world follows its server", "Restore the server's world instead.")

    def draw(self, alpha: float = 1.0) -> DrawList:
        drawn = super().draw(alpha)
        self.drawn_alpha = alpha
        return drawn


class Replica(Hooks):
    """Runs a client's world. `clock` returns seconds."""

    def __init__(self, game: Game, clock: Callable[[], float]) -> None:
        net = net_config(game)
        self._seconds = clock
        self.world = world = blank_world(ReplicaWorld, game, game.config.seed, systems=replica_systems(game))
        self._store = world.store
        world.services.made["input"] = self.input = OwnInput(world.store, input_map(game))
        scene_of(world)
        self.receiver = Receiver(world.structure, net, game.prefabs)
        self.neighbours: list[Receiver] = []
        self.also_show: list[Callable[[float], None]] = []
        """Functions to call, with the displayed clock time, once the store holds the values to be shown."""
        self._systems, self.rules = InstanceSystems(world), SideRules(world, self._mirrored)
        self._tune(game)
        self._sent_state = {name for name in ("current", "previous", "ticks") if net.wire(STATE, name)}
        self._remote: Slots = np.zeros(0, np.int64)
        """The slots that are interpolated."""
        self._late_inputs = self.ticks_run = 0
        self._ahead = self._shown_at = 0.0
        """The due tick minus the clock's time in ticks, and the clock time of the last tick in seconds."""
        self.alpha = 1.0
        """How far the present lies between the last tick and the next, for `World.draw`."""
        self.restart(0)
        world.hooks.add(self)
        begin(world, None)
        world.schedule.prepare()

    def _tune(self, game: Game) -> None:
        """Create everything that depends on the tick rate or the systems."""
        self._rate, self._delay, self._predicts = game.tick_rate, interpolation_delay(game), predicts(game)
        self.rules.apply()
        self._prediction = Prediction(self.world, self.input, self.rules)
        self._patience = MAX_LEAD * self._rate + send_interval(game) + MARGIN
        self.track = TransformHistory(self.world, self._patience + self._delay)

    def _mirrored(self) -> Ids:
        return np.concatenate([each.entities for each in (self.receiver, *self.neighbours)])

    def move_to(self, game: Game, receiver: Receiver) -> None:
        """Follow another instance of the game, in the same world. Call `restart` next."""
        old, self.receiver, self._remote = self._prediction, receiver, self._remote[:0]
        self._systems.change(game)
        self._tune(game)
        for name in ("corrections", "error", "worst_error", "replayed_ticks"):
            setattr(self._prediction, name, getattr(old, name))
        self._systems.start()

    def restart(self, player: int, latency: float = 0.0) -> None:
        """Begin again on a new connection."""
        self.input.set_player(player)
        self._forget_time(latency * self._rate)

    def _forget_time(self, round_trip: float) -> None:
        self.clock = Clock(self._rate, round_trip, self._delay)
        self._prediction.forget()
        self.track.forget()
        self._newest: int | None = None
        self._last_frame = InputFrame(-(2**62), 0.0)
        self._view = self._view_before = 0.0
        self._aimed: float | None = None
        self._raw = False
        """Whether the store holds the server's values, rather than the values to be shown."""

    @property
    def stats(self) -> PredictionStats:
        own = self._prediction
        lead = (self._store.tick - self._view) / self._rate
        return PredictionStats(
            own.corrections, own.error, own.worst_error, own.replayed_ticks, self._late_inputs, lead
        )

    def receive(
        self,
        tick: int,
        body: bytes,
        echo: tuple[int, int] | None = None,
        also: Callable[[], None] | None = None,
    ) -> Applied:
        """Apply the server's state at `tick`. `echo` is an input's tick, and the tick at which it came."""
        world, receiver, now = self.world, self.receiver, self._seconds() * self._rate
        world.schedule.require_idle("poll")
        if self._newest is not None and tick < self._newest:  # The server has gone back to a snapshot.
            self._forget_time(max(self._store.tick - self._newest, 0))
        if self._newest is None:
            self._store.tick, self._view, self._view_before = tick, tick, tick
        self._raw = True
        with self.rules.during("receiving"):
            self._prediction.withdraw()
            receiver.restore()
            applied = receiver.apply(body)
        self._newest = tick
        self.clock.heard(now, tick)
        if echo:
            self.clock.echoed(now, *echo)
            self._late_inputs += echo[1] > echo[0]
        owned = receiver.owned if self._predicts else receiver.owned[:0]
        self._prediction.told(tick, owned, applied.teleported)
        self.track.teleport(applied.teleported & SLOT_MASK)
        self.track.record(tick)
        self._remote = self._store.table(REMOTE).slots() if self._predicts else receiver.entities & SLOT_MASK
        if len(applied.teleported):
            scene_of(world).last_tick.teleport(np.setdiff1d(applied.teleported, owned) & SLOT_MASK)
        if also:
            also()
        self._follow_state()
        return applied

    def _follow_state(self) -> None:
        """If the server has sent another game state, enter it with the hooks that a change of state has."""
        if not (found := self.world.hooks.of(States)):
            return
        (states,) = found
        state = self.world.resource(STATE)
        if state.current != states.current:
            sent = {name: getattr(state, name) for name in self._sent_state}
            state.current, state.next = states.current, state.current
            states.before_systems()
            for name, value in sent.items():
                setattr(state, name, value)

    def step(self) -> list[InputFrame]:
        """Run the ticks that are due. Returns the input to send at once."""
        self.world.schedule.require_idle("step")
        if self._newest is None:
            return []
        store, now = self._store, self._seconds() * self._rate
        seen = self._view - (1 - self.world.drawn_alpha) * (self._view - self._view_before)
        # More frames may be drawn between a press and its tick, but the player aimed at this one.
        if self._aimed is None and self.input.has_pending_press():
            self._aimed = seen
        due = self.clock.due(now)
        self._ahead = due - now
        if self._raw:
            self._raw = False
            corrected = self._prediction.reconcile()
            store.tick = max(store.tick, self._newest)
            self._show()
            if corrected:
                self.world.hooks.resume()
        last = math.floor(min(due + 1e-6, self._newest + self._patience))
        self.alpha = min(max(due - last, 0.0), 1.0) if last + 1 >= store.tick else 1.0
        if last < store.tick:
            return []
        while store.tick < last:
            self.input.skip_commands()
            self._tick()
        frame = InputFrame(last, seen if self._aimed is None else self._aimed, self.input.take_commands())
        self._aimed = None
        self._tick()
        if not self._worth_sending(frame):
            return []
        self._last_frame = frame
        self.clock.sent(now, last)
        return [frame]

    def _worth_sending(self, frame: InputFrame) -> bool:
        """Whether to send a frame.

        Between frames, the server assumes that the view advances with the tick.
        """
        ticks = frame.tick - self._last_frame.tick
        drift = abs(frame.view - self._last_frame.view - ticks)
        aiming = self.input.is_holding()
        return bool(frame.commands) or ticks >= _HEARTBEAT * self._rate or drift > (0.01 if aiming else 1)

    def _tick(self) -> None:
        scene_of(self.world).last_tick.remember()
        self._cancel_state_change()
        self.world.schedule.step(1)
        self.ticks_run += 1

    def before_systems(self) -> None:
        """Run the shared systems inside the tick, so that plugins' hooks surround them as on a server.

        They see remote entities as last shown, and the client systems see them as they will be shown next.
        """
        with self._owned_left_alone():
            self._prediction.tick()
        self._cancel_state_change()
        self._view_before, self._view = self._view, self.clock.view(self._store.tick)
        self._shown_at, self.world.drawn_alpha = (self._store.tick - self._ahead) / self._rate, 1.0
        self._show()

    def _cancel_state_change(self) -> None:
        """Leave a replicated game state to the server. If it were predicted, it would be entered twice."""
        if "current" in self._sent_state:
            state = self.world.resource(STATE)
            state.next = state.current

    @contextmanager
    def _owned_left_alone(self) -> Iterator[None]:
        """In a game that does not predict, treat the client's own entities as remote during the block."""
        remote = self._store.table(REMOTE)
        slots = () if self._predicts else self.receiver.owned & SLOT_MASK
        if not len(slots):
            yield
            return
        remote.attach(np.asarray(slots), remote.defaults)
        try:
            yield
        finally:
            remote.detach(np.asarray(slots))

    def _show(self) -> None:
        self._prediction.show()
        track, columns = self.track, self._store.table("transform").columns
        if track and len(self._remote) and len(slots := self._remote[track.known(self._remote)]):
            for name, values in zip(track.fields, track.at(self._view, slots), strict=True):
                columns[name].data[slots] = values
        for show in self.also_show:
            show(self._shown_at)
