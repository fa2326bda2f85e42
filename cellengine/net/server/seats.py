"""Players as the world knows them: their numbers, their avatars, and the records of those who are offline."""

from collections.abc import Callable

import numpy as np

from cellengine.addons.networking.session_options import SessionOptions
from cellengine.core.schema.field import NO_ENTITY
from cellengine.core.store.allocator import Ids
from cellengine.net.protocol.schema import max_players
from cellengine.net.server.containment.guard import TickGuard
from cellengine.net.server.records import NOTE, outline_of, spawn_record
from cellengine.net.server.session import Seat
from cellengine.standard.api import World


class SeatTable:
    """Seats players and removes them. The table is mirrored in `net_players`, so every save records it."""

    def __init__(self, world: World, options: SessionOptions, guard: TickGuard) -> None:
        self._world, self._options, self._guard = world, options, guard
        self.size = max_players(world.game)
        self._seats: dict[int, Seat] = {}
        self._leaving: list[Seat] = []
        self._last_client = 0
        self._avatars = world.query("net_avatar", "net_owner")
        self._owned, self._records = world.query("net_owner"), world.query("net_record")
        self.on_leave: Callable[[Seat, int], None] = self._remember
        """Called with a leaver's seat and avatar, or NO_ENTITY, just before the avatar is despawned."""
        self.reconcile("the server stopped")

    def reconcile(self, reason: str) -> None:
        """Match a replaced state to the connected players: those only in the state leave, and the others
        join.
        """
        players = self._world.resource("net_players")
        self._last_client = max(self._last_client, players.last_client)
        known = [Seat(each["client"], each["player"], each["name"]) for each in players.online or ()]
        here = [seat for seat in self._seats.values() if seat not in self._leaving]
        self._seats, self._leaving = {seat.player: seat for seat in known}, []
        for seat in known:
            if seat not in here:
                self.leave(seat, reason)
        for seat in here:
            if seat not in known:
                self._seat(seat)
        self._publish()

    @property
    def full(self) -> bool:
        return len(self._seats) - len(self._leaving) >= self.size

    def displaces(self, name: str) -> bool:
        """Whether joining now would remove a leaver before systems have had their last tick with them."""
        crowded = len(self._seats) >= self.size
        return any(crowded or seat.name == name != "" for seat in self._leaving)

    def join(self, name: str, bring_back: Callable[[], int] | None = None) -> Seat:
        """Seat a player. `bring_back` spawns their avatar from a record that is kept outside the world.

        Raises CellEngineError, and keeps the record, if that no longer fits the game.
        """
        taken = self._seats.keys()
        if len(taken) >= self.size:
            taken = {player: seat for player, seat in self._seats.items() if seat not in self._leaving}.keys()
        seat = Seat(self._last_client + 1, next(each for each in range(self.size) if each not in taken), name)
        self._seat(seat, bring_back)
        return seat

    def _seat(self, seat: Seat, bring_back: Callable[[], int] | None = None) -> None:
        for earlier in list(self._leaving):
            if earlier.player == seat.player or (seat.name and earlier.name == seat.name):
                self._finish(earlier)
        with self._guard.all_or_nothing():
            avatar = self._bring_back(seat) if bring_back is None else bring_back()
            returning = avatar != NO_ENTITY
            if not returning and self._options.avatar is not None:
                cells = {"net_owner": {"player": seat.player}, "net_avatar": {"name": seat.name}}
                avatar = self._world.spawn(self._options.avatar, **cells)
        self.claim(avatar, seat.player)
        self._seats[seat.player], self._last_client = seat, max(self._last_client, seat.client)
        self._publish()
        self._world.emit("client_joined", **vars(seat), avatar=avatar, returning=returning)

    def leave(self, seat: Seat, reason: str) -> None:
        """Start a player's departure.

        Systems get one more tick with the avatar, and then `settle` removes it.
        """
        self._leaving.append(seat)
        self._world.input.reset_player(seat.player)
        self._world.emit(
            "client_left", **vars(seat), avatar=self.avatars().get(seat.player, 0), reason=reason
        )

    def leaving(self) -> list[Seat]:
        return list(self._leaving)

    def settle(self, seats: list[Seat]) -> None:
        """Remove the players who were `leaving` before the tick that has just run."""
        for seat in seats:
            if seat in self._leaving:
                self._finish(seat)

    def avatars(self) -> dict[int, int]:
        """Each player number's avatar."""
        if not len(found := self._avatars):
            return {}
        return dict(zip(found.net_owner.player[::-1].tolist(), found.ids[::-1].tolist(), strict=True))

    def detach_child_avatars(self, avatar: int) -> None:
        """Unparent other players' avatars from below this one, so that they are not despawned with it."""
        world = self._world
        if not world.alive(avatar):
            return
        riders = np.intersect1d(self._family(avatar), list(self.avatars().values()))
        riders = riders[riders != avatar]
        if len(riders):
            at = world.transforms(riders)
            world.set_parent(riders, None)
            for axis in "xyz":
                world.scatter(riders, "transform", axis, getattr(at, axis))

    def _family(self, avatar: int) -> Ids:
        store = self._world.store
        family: Ids = store.allocator.ids[store.hierarchy.descendants(self._world.slots_of(avatar))]
        return family

    def _finish(self, seat: Seat) -> None:
        world, avatar = self._world, self.avatars().get(seat.player, NO_ENTITY)
        self.detach_child_avatars(avatar)
        self.on_leave(seat, avatar)

        def remove() -> None:
            world.despawn(avatar)
            # Whoever gets the number next must not inherit what this player owned.
            world.remove(self._owned.ids[self._owned.net_owner.player == seat.player], "net_owner")

        self._guard.force(remove)
        self._leaving.remove(seat)
        del self._seats[seat.player]
        self._publish()

    def _remember(self, seat: Seat, avatar: int) -> None:
        if avatar and seat.name and self._options.remember:
            note = {NOTE: outline_of(self._world.game)}
            record = {"name": seat.name, "exported": self._world.export(avatar) | note}
            self._world.spawn(persistent={}, net_record=record)

    def _bring_back(self, seat: Seat) -> int:
        if not (seat.name and self._options.remember and len(self._records)):
            return NO_ENTITY
        found = self._records.ids[np.asarray(self._records.net_record.name == seat.name)]
        if not len(found):
            return NO_ENTITY
        avatar = spawn_record(self._world, self._world.get(int(found[0]), "net_record").exported)
        self._world.despawn(found)
        return avatar

    def claim(self, avatar: int, player: int) -> None:
        """Set `net_owner` throughout an avatar, whose parts may still have an old or default
        player number.
        """
        if self._world.alive(avatar):
            self._world.scatter(self._family(avatar), "net_owner", "player", player)

    def _publish(self) -> None:
        players = self._world.resource("net_players")
        players.online = [vars(self._seats[player]) for player in sorted(self._seats)]
        players.last_client = self._last_client
