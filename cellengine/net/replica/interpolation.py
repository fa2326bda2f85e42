"""Positions at each send, interpolated between sends. Clients draw them, and servers rewind to them."""

import bisect
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.addons.networking.plugin import net_config
from cellengine.core.store.buffers import Slots
from cellengine.core.store.hierarchy import TRANSFORM_FIELDS
from cellengine.core.store.wrapping import short_ways, wrap_of
from cellengine.standard.api import Game, World

Array = NDArray[Any]


def send_interval(game: Game) -> float:
    """The number of ticks between sends."""
    return max(game.tick_rate / (net_config(game).session.send_rate or game.tick_rate), 1)


def interpolation_delay(game: Game) -> float:
    """How many ticks a client's screen is behind the packets that reach it."""
    net = net_config(game)
    if (seconds := net.prediction.interpolation_delay) is not None:
        return seconds * game.tick_rate
    return 2 * send_interval(game)


def short_way(turn: Array) -> Array:
    shortest: Array = turn - math.tau * np.rint(turn / math.tau)
    return shortest


class TransformHistory:
    """The replicated fields of local transforms over the last `span` ticks, by slot.

    A slot's history is cut when it gets a new entity, a new parent or a teleport. At any time before the cut,
    it is where it was just after the cut.
    """

    def __init__(self, world: World, span: float) -> None:
        game, self._store = world.game, world.store
        self._table = self._store.table("transform")
        wires = {name: net_config(game).wire("transform", name) for name in TRANSFORM_FIELDS}
        self._wires = {name: wire for name, wire in wires.items() if wire}
        self.fields = list(self._wires)
        self._span, self._leap = span, game.view.teleport_distance
        self.max_extrapolation = net_config(game).prediction.max_extrapolation * game.tick_rate
        self.forget()

    def __bool__(self) -> bool:
        return bool(self._ticks)

    def forget(self) -> None:
        self._ticks: list[int] = []
        self._places: list[list[Array]] = []
        self._owners, self._parents, self._born, self._cut = np.zeros((4, 0), np.int64)
        self._first = np.zeros((len(self.fields), 0))
        self._jumped = np.zeros(0, np.bool_)

    def teleport(self, slots: Slots) -> None:
        self._jumped[slots[slots < len(self._jumped)]] = True

    def record(self, tick: int) -> None:
        """Record the store's transforms as those of `tick`."""
        if not self._table.allocated or (self._ticks and tick < self._ticks[-1]):
            self.forget()
        if not self._table.allocated:
            return
        self._grow()
        everything = slice(0, len(self._owners))
        now = [self._table.columns[name].data[everything] for name in self.fields]
        owners, parents = self._identities(everything)
        self._born[owners != self._owners] = tick if self._ticks else -1
        cut = (
            (owners != self._owners) | (parents != self._parents) | self._jumped | self._leaps(tick, now)
        ).nonzero()[0]
        self._owners, self._parents, self._cut[cut], self._jumped[:] = owners, parents, tick, False
        for first, values in zip(self._first, now, strict=True):
            first[cut] = values[cut]
        # A field that has not changed, such as z, shares the previous tick's array.
        before = self._places[-1] if self._places else [values[:0] for values in now]
        kept = [old if np.array_equal(old, new) else new.copy() for old, new in zip(before, now, strict=True)]
        if self._ticks and tick == self._ticks[-1]:
            del self._ticks[-1], self._places[-1]
        self._ticks.append(tick)
        self._places.append(kept)
        while len(self._ticks) > 2 and self._ticks[1] <= tick - self._span:
            del self._ticks[0], self._places[0]

    def known(self, slots: Slots) -> NDArray[np.bool_]:
        """Which slots have a usable history, because they have not been cut since the last `record`."""
        self._grow()
        owners, parents = self._identities(slots)
        same = (owners == self._owners[slots]) & (owners != 0) & (parents == self._parents[slots])
        known: NDArray[np.bool_] = same & ~self._jumped[slots]
        return known

    def born(self, slots: Slots) -> Array:
        """The first recorded tick in which each slot's entity existed, or infinity if there is none."""
        self._grow()
        return np.where(self._identities(slots)[0] == self._owners[slots], self._born[slots], math.inf)

    def at(self, moment: float, slots: Slots, *, rounded: bool = False) -> list[Array]:
        """The values of `fields` at `moment`, for `known` slots. `rounded` rounds them as the wire would."""
        ticks = self._ticks
        late = min(bisect.bisect_right(ticks, moment), len(ticks) - 1)
        early = max(late - 1, 0)
        beyond = moment - ticks[late]
        if beyond > self.max_extrapolation:
            # Past the limit of extrapolation, move back towards the last known position.
            beyond = max(2 * self.max_extrapolation - beyond, 0)
        share = beyond / (ticks[late] - ticks[early]) if late else 0.0
        cut, found = self._cut[slots] > ticks[early], []
        for name, before, after, first in zip(
            self.fields, self._places[early], self._places[late], self._first, strict=True
        ):
            start, end = (
                np.where(cut, first[slots], each.take(slots, mode="clip")) for each in (before, after)
            )
            if rounded:
                start, end = (self._wires[name].rounded(each).astype(np.float64) for each in (start, end))
            if before is not after:
                with np.errstate(all="ignore"):
                    step = self._step(name, start, end)
                    if name.startswith("scale"):
                        step[start * end < 0] = 0  # A flip takes no time.
                    end += np.where(np.isfinite(step), step * share, 0)
            found.append(end)
        return found

    def _step(self, name: str, start: Array, end: Array) -> Array:
        """The change of a field, the short way round if it is an angle or an axis that wraps."""
        if name in ("x", "y"):
            return short_ways(end - start, wrap_of(self._store)[2 + (name == "y")])
        return short_way(end - start) if name == "rotation" else end - start

    def _identities(self, index: Slots | slice) -> tuple[Array, Array]:
        owners = self._store.allocator.ids[index] * self._table.has(index)
        parents = self._store.hierarchy.parent_slots(index)
        return owners, np.zeros_like(owners) if parents is None else parents.astype(np.int64)

    def _leaps(self, tick: int, now: list[Array]) -> Any:
        """Which slots moved farther per tick than the view's `teleport_distance`."""
        if self._leap is None or not self._ticks:
            return False
        squares, ticks = np.zeros(len(self._owners)), max(tick - self._ticks[-1], 1)
        with np.errstate(all="ignore"):
            for name, old, new in zip(self.fields, self._places[-1], now, strict=True):
                if name in ("x", "y", "z"):
                    squares[: len(old)] += self._step(name, old, new[: len(old)].astype(np.float64)) ** 2
        return squares > (self._leap * ticks) ** 2

    def _grow(self) -> None:
        if (more := self._store.extent - len(self._owners)) > 0:
            kept = np.pad([self._owners, self._parents, self._born, self._cut], ((0, 0), (0, more)))
            self._owners, self._parents, self._born, self._cut = kept
            self._jumped = np.pad(self._jumped, (0, more))
            self._first = np.pad(self._first, ((0, 0), (0, more)))
