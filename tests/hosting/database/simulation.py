"""A seeded game of picking things up and dropping them, played on agents while anything may fail.

Other parties run in the middle of a transaction, between its reads and its write, so races are real.
"""

import json
import random
from collections import Counter

from benchmarks import instances_stored
from cellengine.hosting.database.events import (
    Admitted,
    Cleared,
    Departed,
    Evict,
    LeaseLost,
    Opened,
    Redirected,
    Refused,
    Saved,
)

from .rig import Rig

PLACES = {"town": 4, "caves": 2, "arena": 1}
PLAYERS = ["ann", "bob", "cy", "di"]


class Killed(BaseException):
    pass


def start_of(name):
    return [f"{name} {number}" for number in range(2)]


def items(data, name):
    return start_of(name) if data is None else json.loads(data)["items"]


class Process:
    """An instance, as `serve` would drive its agent."""

    def __init__(self, game, name):
        self.game, self.name, self.busy = game, name, False
        self.db = game.db(name, capacity=PLACES[name], on_step=lambda step, _: game.at_step(self, step))
        game.wires[self.db].fault = lambda change: game.at_write()
        self.ground, self.bags, self.unconfirmed = None, {}, {}

    def run(self, part):
        if self.busy:
            return
        self.busy = True
        try:
            part()
        except Killed:
            self.game.kill(self.name)
        self.busy = False

    def tick(self):
        game, leaving, departing = self.game, set(), set()
        for event in self.db.poll():
            game.seen[type(event).__name__] += 1
            match event:
                case Opened(_, checkpoint):
                    self.ground = items(checkpoint, self.name)
                case LeaseLost():
                    self.ground, self.bags, self.unconfirmed, leaving, departing = None, {}, {}, set(), set()
                case Admitted(player=player, record=record):
                    self.enter(player, record)
                case Refused(player, _, _, record) if record is not None:
                    self.enter(player, record)
                case Evict(player):
                    leaving.add(player)
                case Cleared(player):
                    departing.add(player)
                case Departed(player, target, _, ticket) | Redirected(_, player, target, _, ticket):
                    game.clients.append((self, player, target, ticket))
                case Saved(number):
                    for done in [each for each in self.unconfirmed if each <= number]:
                        for player, version in self.unconfirmed.pop(done).items():
                            game.confirmed[player] = max(game.confirmed[player], version)
        assert self.db.players == self.bags.keys()
        if self.ground is None:
            return
        chance = game.random.random
        for player, bag in self.bags.items() if game.playing else ():
            source, sink = (bag, self.ground) if chance() < 0.5 else (self.ground, bag)
            if source:
                sink.append(source.pop(0))
            if chance() < 0.25:
                self.db.transfer(player, game.random.choice(list(PLACES)))
            if chance() < 0.03:
                leaving.add(player)
        if leaving or departing or (game.playing and chance() < 0.15):
            self.save(leaving, departing)

    def enter(self, player, record):
        assert player not in self.bags
        if self.current:
            assert (json.loads(record)["version"] if record else 0) >= self.game.confirmed[player]
        self.bags[player] = items(record, player)

    @property
    def current(self):
        return (self.name, self.db.epoch) in self.game.holders()

    def save(self, leaving=(), departing=()):
        self.game.version += 1

        def encode(things):
            return json.dumps({"items": things, "version": self.game.version}).encode()

        records = {player: encode(bag) for player, bag in self.bags.items()}
        number = self.db.save(encode(self.ground), records, leaving=leaving, departing=departing)
        self.unconfirmed[number] = dict.fromkeys(records, self.game.version)
        for player in {*leaving, *departing}:
            del self.bags[player]


class Game(Rig):
    def __init__(self, cluster, seed, trouble=1.0):
        super().__init__(cluster)
        self.random, self.trouble, self.playing = random.Random(seed), trouble, True
        self.clients, self.seen, self.confirmed, self.version, self.depth = [], Counter(), Counter(), 0, 0
        self.processes = {name: Process(self, name) for name in PLACES}
        self.everything = sorted(item for name in [*PLACES, *PLAYERS] for item in start_of(name))

    def holders(self):
        rows = {name: json.loads(row) for name, row in self.backend.scan("instances").items()}
        return {(name, row["epoch"]) for name, row in rows.items() if row["holder"]}

    def after_write(self):
        """Were everything to crash now, each item would exist once."""
        keys = [("checkpoints", name) for name in PLACES] + [("records", name) for name in PLAYERS]
        stored = zip(keys, self.backend.read(keys)[1], strict=True)
        assert sorted(item for (_, name), data in stored for item in items(data, name)) == self.everything

    def check_places(self):
        holders = self.holders()
        current = [each for each in self.processes.values() if (each.name, each.db.epoch) in holders]
        assert max(Counter(player for each in current for player in each.bags).values(), default=1) == 1
        assert all(len(each.bags) <= PLACES[each.name] for each in current)

    def happens(self, probability):
        return self.random.random() < probability * self.trouble

    def kill(self, name):
        if not self.down and self.random.random() < 0.5:
            self.cluster.revoke(name)
        self.processes[name] = Process(self, name)

    def pause(self, rounds, seconds):
        """The others go on, while whoever called this stands still."""
        if self.depth < 2:
            self.depth += 1
            for _ in range(rounds):
                self.round(seconds)
            self.depth -= 1

    def at_write(self):
        if self.happens(0.1):
            self.pause(1, 0)
        if self.happens(0.08):
            fault = self.random.choice(["lost", "reply lost", "reply lost", "late"])
            self.seen[fault] += 1
            return fault
        return None

    def at_step(self, process, step):
        if self.happens(0.06):
            self.strike(process, step, self.random.choice(FAULTS))

    def strike(self, process, step, fault):
        self.seen[step, fault] += 1
        if fault == "kill":
            raise Killed
        if fault == "kill the others":
            for other in list(self.processes.values()):
                if not other.busy:
                    self.kill(other.name)
        elif fault == "kill the client":
            self.clients.clear()
        elif fault == "pause":
            self.pause(5, 5)
        elif fault == "outage":
            self.down = True
        else:
            self.wires[process.db].fault = self.once("reply lost")

    def once(self, fault):
        faults = iter([fault])
        return lambda change: next(faults, None) or self.at_write()

    def round(self, seconds=0.3):
        self.now += seconds
        if self.down and self.random.random() < 0.4:
            self.down = False
            self.now += self.random.choice([0, 0, 30])
        if self.late and self.random.random() < 0.5 and self.backend.apply(self.late.pop(0)):
            self.after_write()
        if self.playing and self.random.random() < 0.5:
            player = self.random.choice(PLAYERS)
            for name in self.random.choices(list(PLACES), k=self.random.choice([1, 1, 2])):
                self.processes[name].db.login(player, entry=name if self.random.random() < 0.3 else None)
        clients, self.clients = self.clients, []
        for source, player, target, ticket in clients:
            for _ in range(0 if self.happens(0.1) else 2 if self.happens(0.2) else 1):
                self.processes[target].db.redeem(ticket)
            if self.happens(0.2):
                source.db.cancel_transfer(player)
        for name, part in self.random.sample([(name, part) for name in PLACES for part in (0, 1)], 6):
            process = self.processes[name]
            process.run(process.db.pump if part else process.tick)
        self.check_places()

    def recover(self):
        """With no more faults, all settles by itself and every player can be in exactly one place."""
        self.trouble, self.playing, self.down = 0, False, False
        for _ in range(14):
            self.round(2.5)
        assert all(each.db.epoch and each.db.database_up and each.db.idle for each in self.processes.values())
        for instance in instances_stored.instances(self.cluster):
            seats = self.backend.scan(f"seats/{instance.name}")
            kept = {player for player, seat in seats.items() if json.loads(seat)["expires"] is None}
            assert kept == self.processes[instance.name].bags.keys()
        town = self.processes["town"]
        for player in PLAYERS:
            town.db.login(player)
        for _ in range(8):
            self.round()
        assert sorted(player for each in self.processes.values() for player in each.bags) == PLAYERS
        held = [things for each in self.processes.values() for things in [each.ground, *each.bags.values()]]
        assert sorted(item for things in held for item in things) == self.everything


FAULTS = ["kill", "kill the others", "kill the client", "pause", "outage", "lose the reply"]
