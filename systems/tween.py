"""The standard system that plays tweens."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine import NO_ENTITY, System, World

from . import _tweened
from ._easing import Floats, ease
from ._few_tweens import BEGUN, EXACT_FIELDS, play_few
from ._rows import Columns, Rows, blocks, few_for, groups, take
from .motion_rules import SLACK, Place, find_place

_MOST_LAPS = 64
_SLOT = 2**32 - 1


class Tween(System):
    """Advances each tween, and writes the value that it has reached."""

    side = "shared"
    cells = ["tween"]

    def __init__(self) -> None:
        self._places: dict[str, Place] = {}
        self._leftovers = _tweened.LeftoverFinder(self.world)
        self._few = few_for(self.world, "tween", EXACT_FIELDS)

    def _place(self, text: str) -> Place:
        if text not in self._places:
            self._places[text] = find_place(text, self.world.game.cells)
        return self._places[text]

    def update_all(self, tween: Any) -> None:
        if not (count := len(tween)):
            return
        if count <= self._few and play_few(self.world, tween.eid.tolist(), self._place, self.dt):
            return
        run = _TweenTick(self.world, tween, self._place)
        orphans, ended = run.orphans(), run.play(self.dt)
        gone = run.ids[orphans]
        if len(ended):
            targets = np.asarray(tween.playing_on)[ended]
            self.emit("tween_finished", entity=run.ids[ended], target=targets)
            fatal, kept = (tween.then == "despawn")[ended], (tween.then == "keep")[ended]
            self.despawn(targets[fatal])
            gone = np.concatenate([gone, run.ids[ended[~kept & ~run.loops(ended)]]])
        if len(gone):
            self.remove(gone, "tween")
            self.despawn(self._leftovers.find(gone))


def _distinct(ids: _tweened.Ids) -> bool:
    """Whether no living entity appears twice. It marks slots, which is quicker than sorting."""
    slots = ids & _SLOT
    seen = np.zeros(slots.max() + 1, np.bool_)
    seen[slots] = True
    return int(np.count_nonzero(seen)) == len(ids)


def _turns(targets: _tweened.Ids, fields: Rows, times: Floats, rows: Rows) -> Iterator[Rows]:
    """Yield the indices of the youngest tween of each field on each target, in rounds, oldest first. No round
    has a target twice.
    """
    order = np.lexsort((rows, -times, fields, targets))
    youngest = order[np.append((np.diff(targets[order]) != 0) | (np.diff(fields[order]) != 0), True)]
    youngest = youngest[np.lexsort((rows[youngest], -times[youngest], targets[youngest]))]
    turns = np.arange(len(youngest)) - targets[youngest].searchsorted(targets[youngest])
    for turn in range(turns.max() + 1):
        yield youngest[turns == turn]


class _TweenTick:
    """One tick of all tweens. Rows are always ascending."""

    def __init__(self, world: World, tween: Any, place: Callable[[str], Place]) -> None:
        self.world, self.tween, self.place = world, tween, place
        self.ids = tween.eid
        self.rows = np.arange(len(self.ids))
        self.time, self.finished = np.array(tween.time), np.array(tween.finished)
        self.begun = tween.playing != ""
        self.named = np.asarray(tween.target)
        self.after, self.again_after = self._rows_of(tween.after), self._rows_of(tween.again_after)
        self.goals = np.array(tween.to)
        for text, part in groups(tween.field, self.rows):
            if place(text).is_color:
                self.goals[part] = _tweened.packed(np.asarray(tween.to_color)[part])
        changed = (tween.field.codes != tween.playing.codes) | (self.goals != np.asarray(tween.playing_to))
        changed |= (self.named != NO_ENTITY) & (self.named != np.asarray(tween.playing_on))
        self._rewind(self.begun & (changed | (self.time == 0)))
        self.lost = np.zeros(len(self.ids), np.bool_)

    def _rows_of(self, entities: Any) -> Rows | None:
        """The row of each entity's tween, or -1. None if there is no entity at all."""
        entities = np.asarray(entities)
        if not entities.any():
            return None
        order = self.ids.argsort(kind="stable")
        rows = order.take(self.ids[order].searchsorted(entities), mode="clip")
        return np.where(self.ids[rows] == entities, rows, -1)

    def _rewind(self, chosen: NDArray[np.bool_]) -> None:
        if chosen.any():
            self.time[chosen], self.finished[chosen], self.begun[chosen] = 0, False, False
            self.tween.playing[chosen] = ""

    @cached_property
    def _firsts(self) -> Rows:
        """For each tween, the row of the first step of its sequence."""
        again = self.again_after
        above = self.rows if self.after is None else np.where(self.after < 0, self.rows, self.after)
        if again is not None:
            above = np.where(again < 0, above, self.rows)
        for _ in range(len(above).bit_length()):
            above, before = above[above], above
            if (above == before).all():
                break
        if again is None:
            return above
        # The step that ends a loop is part of it, though no `after` may lead there.
        heads, joined = np.flatnonzero(again >= 0), self.rows.copy()
        roots = above[again[heads]]
        joined[roots[again[roots] < 0]] = heads[again[roots] < 0]
        return joined[above]

    def loops(self, rows: Rows) -> NDArray[np.bool_]:
        """Which of these tweens are steps of a sequence that loops."""
        if self.again_after is None:
            return np.zeros(len(rows), np.bool_)
        return self.again_after[self._firsts[rows]] >= 0

    def orphans(self) -> NDArray[np.bool_]:
        """Mark the tweens whose targets have died, so that `play` skips them, and return that mask."""
        targets = np.asarray(self.tween.playing_on)
        targets = targets if self.begun.all() else np.where(self.begun, targets, self.named)
        if (others := (targets != NO_ENTITY) & (targets != self.ids)).any():
            self.lost = others & ~self.world.alive(targets)
        return self.lost

    def play(self, seconds: float) -> Rows:
        """Advance all tweens, and return a row for each time that one ended. Leftover time goes to the next
        step, so that sequences do not drift.
        """
        after, again, count = self.after, self.again_after, len(self.ids)
        free = ~self.lost & ~np.asarray(self.tween.paused)
        ready = free & ~self.finished
        if after is not None:
            ready &= (after < 0) | self.finished[after] | self.begun
        rows = self.rows if ready.all() else np.flatnonzero(ready)
        given = np.broadcast_to(seconds, len(rows))
        ended, laps, last_spare = [self.rows[:0]], np.zeros(count, np.int8), np.full(count, np.inf)
        while len(rows):
            rows, given = self._advance(rows, given)
            ended.append(rows)
            if not len(rows) or (after is None and again is None):
                break
            spare = np.full(count + 1, -1.0)  # The extra one is what a row of -1 finds.
            spare[rows] = given
            gets = np.full(count, -1.0) if after is None else np.where(self.begun, -1.0, spare[after])
            if again is not None and (due := spare[again] >= 0).any():
                firsts, left = self._firsts, spare[again]
                self._rewind(due[firsts])
                # A sequence that takes no time, or next to none, would never let the tick end.
                due &= (left < last_spare - SLACK) & (laps < _MOST_LAPS)
                leading = True if after is None else (again >= 0) | (after < 0)
                gets = np.where(due[firsts] & leading, left[firsts], gets)
                last_spare[due] = left[due]
                laps += due
            rows = np.flatnonzero((gets >= 0) & free)
            given = gets[rows]
        self.tween.time, self.tween.finished = self.time, self.finished
        return np.sort(np.concatenate(ended))

    def _advance(self, rows: Rows, seconds: Floats) -> tuple[Rows, Floats]:
        """Advance these rows by `seconds`. Returns the rows that ended, and their leftover seconds."""
        tween = Columns(self.tween)
        time = take(self.time, rows) + seconds
        self.time[slice(None) if len(rows) == len(self.ids) else rows] = np.maximum(time, BEGUN, out=time)
        time -= take(tween.delay, rows)
        if not (due := time >= -SLACK).all():
            rows, time = rows[due], time[due]
        if not (begun := take(self.begun, rows)).all():
            self._begin(rows[~begun])
        ends = [self._show(tween, rows[block], time[block]) for block in blocks(len(rows))] or [(rows, time)]
        for winners in self._winners(tween, rows, time):
            self._show(tween, rows[winners], time[winners])
        return np.concatenate([ended for ended, _ in ends]), np.concatenate([spare for _, spare in ends])

    def _winners(self, tween: Columns, rows: Rows, time: Floats) -> Iterator[Rows]:
        """Where several tweens write one value, yield indices into `rows` to write again, so that the last to
        start wins.

        A colour and its channels may each have a winner, so those are written in rounds, oldest first.
        """
        targets = take(tween.playing_on, rows)
        places = [(self.place(text), part) for text, part in groups(tween.field, rows)]
        colors = {(place.cell, place.field, place.index) for place, _ in places if place.is_color}
        values: dict[tuple[Any, ...], list[tuple[int, Any, _tweened.Ids]]] = {}
        for number, (place, part) in enumerate(places):
            whole = place.cell, place.field, place.index[:-1]
            key = whole if whole in colors else (place.cell, place.field, place.index)
            values.setdefault(key, []).append((number, part, targets[part] * (not place.is_resource)))
        for writers in values.values():
            shared = np.concatenate([each for _, _, each in writers])
            if not _distinct(shared):
                rivals = np.concatenate([np.arange(len(rows))[part] for _, part, _ in writers])
                fields = np.concatenate([np.full(len(each), number) for number, _, each in writers])
                for turn in _turns(shared, fields, time[rivals], rivals):
                    yield np.sort(rivals[turn])

    def _show(self, tween: Columns, rows: Rows, time: Floats) -> tuple[Rows, Floats]:
        """Write the tweens' values at `time` past their delays. Returns the rows that ended, and their
        leftover seconds.
        """
        length, mode = take(tween.seconds, rows), take(tween.mode.codes, rows)
        legs = np.maximum(time, 0) / np.maximum(length, BEGUN)
        if (repeats := mode != tween.mode.names.index("once")).any():
            returns, times = mode == tween.mode.names.index("ping_pong"), take(tween.times, rows)
            total = length * np.where(repeats, times * (1.0 + returns), 1)
            done = (time + SLACK >= total) & ~(repeats & (times == 0))
            whole = np.floor((time + SLACK) / np.maximum(length, BEGUN))
            shares = np.clip(legs - whole, 0, 1)
            shares = np.where(returns & (np.floor(whole / 2) * 2 != whole), 1 - shares, shares)
            shares = np.where(done | (length == 0), ~returns, shares)
        else:
            total, done = length, time + SLACK >= length
            shares = np.where(done, 1.0, legs)
        self._write(tween, rows, shares)

        rows, total = rows[done], total[done]
        self.finished[rows] = True
        self.time[rows] = np.maximum(take(tween.delay, rows) + total, BEGUN)
        return rows, np.maximum(time[done] - total, 0)

    def _begin(self, rows: Rows) -> None:
        tween, world = self.tween, self.world
        for text, part in groups(tween.field, rows):
            place, some = self.place(text), rows[part]
            if not place.is_color:
                place.check(self.goals[some], take(tween.relative, some))
            targets = _tweened.find_targets(world, place, self.ids[some], self.named[some])
            tween.playing[some] = text
            tween.playing_on[some] = targets
            tween.playing_from[some] = _tweened.read(world, place, targets)
        tween.playing_to[rows] = self.goals[rows]
        self.begun[rows] = True

    def _write(self, tween: Columns, rows: Rows, shares: Floats) -> None:
        for easing, part in groups(tween.easing, rows):
            shares[part] = ease(easing, shares[part])
        targets, starts = take(tween.playing_on, rows), take(tween.playing_from, rows)
        goals, relative = take(self.goals, rows), take(tween.relative, rows)
        for text, part in groups(tween.field, rows):
            place = self.place(text)
            start, end = starts[part], goals[part]
            if not place.is_color and relative.any():
                end = np.where(relative[part], start + end, end)
            _tweened.write(self.world, place, targets[part], start, end, shares[part])
