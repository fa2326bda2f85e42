"""Opens and closes a client's connections to neighbouring instances, as its own server directs."""

from collections.abc import Callable

from cellengine.net.replica.replica import Replica
from cellengine.net.replication.receiver import Offset
from cellengine.net.travel.feed import Feed
from cellengine.net.travel.handshake import Handshake, Redirection
from cellengine.net.travel.seam import LINGER, Neighbour
from cellengine.standard.api import Game

_MOST = 16
"""The most instances that a server can ask a client to watch at once."""


class Watches:
    """A client's neighbours.

    `feed_of` makes a feed from a finished handshake, or returns None if it failed.
    """

    def __init__(
        self, replica: Replica, clock: Callable[[], float], feed_of: Callable[[Handshake], Feed | None]
    ) -> None:
        self._replica, self._clock, self._feed_of = replica, clock, feed_of
        self.neighbours: list[Neighbour] = []
        self._opening: dict[str, tuple[Handshake, Game, Offset]] = {}
        self._lost: set[str] = set()
        """Instances whose connections have failed, which the server has not been told yet."""
        replica.also_show.append(self._show)

    @property
    def full(self) -> bool:
        return len(self.neighbours) + len(self._opening) >= 2 * _MOST

    def open(self, target: Redirection, game: Game, handshake: Handshake) -> None:
        self._cancel(target.instance)
        dx, dy = target.step or (0, 0)
        self._opening[target.instance] = handshake, game, (-dx, -dy)

    def close(self, instance: str) -> None:
        self._cancel(instance)
        for each in [each for each in self.neighbours if each.feed.instance == instance]:
            self._remove(each)

    def close_all(self) -> None:
        for instance in {*self._opening, *(each.feed.instance for each in self.neighbours)}:
            self.close(instance)
        self._lost.clear()

    def hang_up(self) -> None:
        """End the connections, and leave the world as it is."""
        self._lost.update(self._opening, (each.feed.instance for each in self.neighbours if each.open))
        for instance in list(self._opening):
            self._cancel(instance)
        for each in self.neighbours:
            each.hang_up()

    def poll(self, bound_for: str) -> list[str]:
        """Read the neighbours, and return those that were lost. `bound_for` is the target of any transfer."""
        for instance, (handshake, game, offset) in list(self._opening.items()):
            handshake.poll()
            if handshake.welcome or handshake.failure:
                del self._opening[instance]
                if (feed := self._feed_of(handshake)) is None:
                    self._lost.add(instance)
                else:
                    self._replace(feed)
                    self.add(Neighbour(feed, game, self._replica, self._clock), offset)
        for each in self.neighbours:
            was_open = each.open
            each.poll(expecting_avatar=each.feed.instance == bound_for)
            if was_open and not each.open and each.successor is None:
                self._lost.add(each.feed.instance)
        for each in [each for each in self.neighbours if each.update_visibility()]:
            self._remove(each)
        # Do not report the transfer's target: the server would take that to mean the transfer failed.
        lost, self._lost = sorted(self._lost - {bound_for}), self._lost & {bound_for}
        return lost

    def add(self, neighbour: Neighbour, offset: Offset) -> None:
        self.neighbours.append(neighbour)
        neighbour.place(offset)

    def cross(self, home: Feed, step: Offset) -> None:
        """Shift the neighbours after crossing a seam. The new instance will say which to keep watching."""
        self._lost.clear()
        for instance in list(self._opening):
            self._cancel(instance)
        for each in self.neighbours:
            each.place((each.offset[0] + step[0], each.offset[1] + step[1]))
            each.until = min(each.until, self._clock() + LINGER)
        self._replace(home)

    def _replace(self, feed: Feed) -> None:
        for each in self.neighbours:
            if each.feed.instance == feed.instance:
                each.successor, each.until = feed, min(each.until, self._clock() + LINGER)
                each.hang_up()

    def _cancel(self, instance: str) -> None:
        if instance in self._opening:
            self._opening.pop(instance)[0].cancel()

    def _remove(self, neighbour: Neighbour) -> None:
        self.neighbours.remove(neighbour)
        neighbour.remove()

    def _show(self, seconds: float) -> None:
        for each in self.neighbours:
            each.show(seconds)
