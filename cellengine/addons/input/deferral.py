"""Decides which of a tick's commands are deferred to the next, so that no quick tap or click is lost."""

from collections.abc import Mapping, Sequence

from cellengine.addons.input.bindings import Kind
from cellengine.addons.input.command import Command
from cellengine.math import dist, hypot

Key = tuple[str, int]
Values = tuple[float, ...]

_JUMP = 0.25
"""A key changes an axis by at least this much at once. A stick's drift and jitter are smaller."""


def _contested(commands: Sequence[Command], carried: int) -> set[int]:
    """The players who could have to wait: those with a command carried over, or with two for one control."""
    players, seen = {each.player for each in commands[:carried]}, set[Key]()
    for each in commands:
        if (key := (each.name, each.player)) in seen:
            players.add(each.player)
        seen.add(key)
    return players


class Deferral:
    """One tick's commands, of which the first `carried` were deferred. Call `waits` on each in order."""

    def __init__(self, controls: Mapping[str, Kind], commands: Sequence[Command], carried: int) -> None:
        self._controls, self._commands, self._carried = controls, commands, carried
        self._blocked: set[Key] = set()
        self._earlier: dict[Key, set[Values]] = {}
        """The values that each axis had earlier in this tick."""
        self._pushed: set[tuple[Key, int]] = set()
        """The parts of axes that have changed sign in this tick."""
        self._pressed: set[Key] = set()
        self._pointed: set[int] = set()
        self._pinned: set[int] = set()
        """The players whose pointer must stay where it is, until systems have seen their click there."""
        self._behind: set[int] = set()
        """The players whose pointer is deferred. Their later actions are deferred with it."""
        self._contested = _contested(commands, carried)
        rivals = [(at, each) for at, each in enumerate(commands) if each.player in self._contested]
        self._last_push = {(each.name, each.player): at for at, each in rivals if any(each.values)}
        self._next_press: dict[int, Key | None] = {}
        coming: dict[int, Key] = {}
        for at, each in reversed(rivals):
            if controls[each.name] == "pointer":
                self._next_press[at] = coming.get(each.player)
            elif controls[each.name] == "action" and each.values[0]:
                coming[each.player] = each.name, each.player

    def waits(self, at: int, now: Values, *, released: bool) -> bool:
        """`now` is the control's value, and `released` whether it is an action that went up in this tick."""
        command = self._commands[at]
        if command.player not in self._contested:
            return False
        key, kind = (command.name, command.player), self._controls[command.name]
        if key in self._blocked or (kind == "action" and command.player in self._behind):
            waits = True
        elif kind == "pointer":
            self._pointed.add(command.player)
            pinned = command.player in self._pinned or self._next_press[at] in self._pressed
            if waits := pinned and command.values != now:
                self._behind.add(command.player)
        elif command.values == now:
            waits = False
        elif kind == "action":
            waits = released
            if command.values[0]:
                self._pressed.add(key)
                if waits or at < self._carried or command.player in self._pointed:
                    self._pinned.add(command.player)
        elif not (waits := self._ends_a_tap(at, key, now, command.values)):
            self._earlier.setdefault(key, set()).add(now)
            pairs = enumerate(zip(now, command.values, strict=True))
            self._pushed.update((key, part) for part, (old, new) in pairs if new and old * new <= 0)
        if waits:
            self._blocked.add(key)
        return waits

    def _ends_a_tap(self, at: int, key: Key, now: Values, new: Values) -> bool:
        if key not in self._earlier or not any(now):
            return False
        if not any(new):
            # A stick at the edge of its dead zone comes back to rest over and over.
            return hypot(*now) >= _JUMP or self._last_push.get(key, -1) < at
        if new in self._earlier[key] and dist(now, new) >= _JUMP:
            return True
        return any(
            (key, part) in self._pushed and abs(now[part]) >= _JUMP and not new[part]
            for part in range(len(new))
        )
