"""A bank whose commands can make its systems fail in every way, at once or later."""

import pytest

import cellengine
from cellengine.hosting import Host

WHO = {"$kind": "event", "who": {"type": "entity"}, "amount": {"type": "i32"}}
FILES = {
    "game.yaml": """
        name: bank
        tick_rate: 20
        systems: [Audit, Fuse, Echo, Teller, Steer, Movement, Doorman, Porter, Doom]
        input:
          players: 8
          actions: {smash: space}
          axes: {move: {left: a, right: d, up: w, down: s}}
        net:
          replicate:
            transform: {x: i16, y: i16}
            purse: {gold: i16, diary: }
          avatar: hero
          view: {radius: 100}
          commands: [order]
          events: {paid: all}
        instances:
          town: {without: [Doom], checkpoint_seconds: 0.5}
          caves: {checkpoint_seconds: 0.5}
    """,
    "cells/order.json": {**WHO, "what": "", "to": ""},
    "cells/paid.json": WHO,
    "cells/echo.json": WHO,
    "cells/purse.json": {
        "gold": {"type": "i32", "default": 100},
        "share": 1,
        "diary": {"type": "json", "default": []},
    },
    "cells/fuse.json": {"ticks": 0, "label": ""},
    "cells/rules.json": {
        "$kind": "resource",
        "share": 1,
        "orders": 0,
        "doom": 0,
        "doors": 0,
        "notes": {"type": "json", "default": []},
        "rates": {"type": "str", "shape": [2]},
    },
    "prefabs/hero.yaml": "cells: {transform: {}, velocity: {}, purse: {}}",
    "systems/bank.py": """
        import itertools

        from cellengine import System

        CALLS = itertools.chain([1], itertools.repeat(0))

        class Audit(System):
            cells = ["purse"]
            resources = ["rules"]

            def update(self, purse, rules):
                if purse.share == 0 or rules.share == 0:
                    raise ZeroDivisionError

        class Fuse(System):
            cells = ["fuse"]

            def update(self, fuse):
                fuse.ticks -= 1
                if fuse.ticks <= 0:
                    raise RuntimeError("the fuse burnt down")

        class Echo(System):
            def update_all(self):
                for _ in self.read("echo"):
                    raise RuntimeError("an echo")

        class Teller(System):
            def __init__(self):
                self.served, self.share = [], 1

            def update_all(self):
                world = self.world
                if self.share == 0:
                    raise ZeroDivisionError
                for order in self.read("order"):
                    if not world.has(order.who, "purse"):
                        continue
                    purse, amount = world.get(order.who, "purse"), order.amount
                    rules = world.resource("rules")
                    rules.orders += 1
                    rules.notes.append(order.what)
                    self.served.append(order.what)
                    if order.what == "spoil self":
                        self.share = 0
                    elif order.what == "hoard":
                        self.served.append(each for each in ())
                    elif order.what == "earn":
                        purse.gold += amount
                        self.emit("paid", who=order.who, amount=amount)
                    elif order.what in ("give", "rob"):
                        others = world.query("net_avatar", "purse")
                        for other in others.ids[others.net_avatar.name == order.to].tolist():
                            world.get(other, "purse").gold += amount
                            if order.what == "rob":
                                raise RuntimeError("\\x1b[2Jhalf way")
                            purse.gold -= amount
                    elif order.what == "spoil":
                        purse.share = 0
                    elif order.what == "spoil all":
                        rules.share = 0
                    elif order.what == "arm":
                        self.spawn(fuse={"ticks": amount, "label": "lit"})
                    elif order.what == "open":
                        self.spawn(purse={}, net_owner={"player": world.get(order.who, "net_owner").player})
                    elif order.what == "echo":
                        self.emit("echo")
                    elif order.what == "write":
                        purse.diary.append("x" * amount)
                    elif order.what == "jump":
                        world.get(order.who, "velocity").y = float(order.to)
                    elif order.what == "hiccup" and next(CALLS) % 2:
                        raise OSError("not now")
                    elif order.what == "go":
                        self.emit("transfer", player=world.get(order.who, "net_owner").player, to=order.to)

        class Steer(System):
            cells = ["velocity", "net_owner"]
            resources = ["input"]

            def update(self, velocity, net_owner, input):
                velocity.x = input.move_x[net_owner.player] * 100
                if input.smash[net_owner.player]:
                    raise RuntimeError("smashed")

        class Doorman(System):
            cells = ["net_avatar"]

            def on_enter(self, net_avatar):
                self.world.resource("rules").doors += 100
                if net_avatar.name == "banned":
                    raise RuntimeError("not you")

            def on_exit(self, net_avatar):
                self.world.resource("rules").doors -= 100
                if net_avatar.name == "clingy":
                    raise RuntimeError("stay")

            def update_all(self, net_avatar):
                for joined in self.read("client_joined"):
                    if joined.name == "odd":
                        raise RuntimeError("an odd name")

        class Porter(System):
            cells = ["net_avatar"]

            def on_exit(self):
                self.world.resource("rules").doors += 1

        class Doom(System):
            def update_all(self):
                if 0 < self.world.resource("rules").doom <= self.world.tick:
                    raise RuntimeError("doom")
    """,
}


class Bank:
    """A host that is stepped by hand, and its clients."""

    def __init__(self, game, database):
        self.game, self.database, self.clients = game, database, {}
        self.open()

    def open(self, take_over=False):
        self.host = Host(self.game, self.database, lease_seconds=600, ticket_seconds=600)
        for name in ("town", "caves") if take_over else ():
            self.host._cluster.revoke(name)
        self.host.step()

    @property
    def world(self):
        return self.host.servers["town"].world

    def join(self, name):
        client = self.clients[name] = self.host.connect_local(name)
        self.step(3)
        return client

    def step(self, ticks=1):
        for _ in range(ticks):
            self.host.step()
            for client in self.clients.values():
                if client.connected:
                    client.step()

    def order(self, name, what, amount=0, to=""):
        client = self.clients[name]
        client.command("order", who=client.avatar, what=what, amount=amount, to=to)

    def get(self, name, cell="purse"):
        (found,) = [
            server.world.get(each.avatar, cell)
            for server in self.host.servers.values()
            for each in server.clients.values()
            if each.name == name
        ]
        return found

    @property
    def errors(self):
        counts = self.host.instances["town"].running.server.sessions.guard.errors.counts
        return {kind: count for kind, count in counts.items() if count}


@pytest.fixture(scope="session")
def bank_game(write_game):
    return cellengine.load(write_game(FILES))


@pytest.fixture(scope="session")
def open_bank(bank_game):
    return lambda database: Bank(bank_game, database)


@pytest.fixture
def bank(open_bank, tmp_path):
    bank = open_bank(tmp_path / "bank.sqlite")
    bank.join("ada"), bank.join("mal")
    yield bank
    bank.host.close()
