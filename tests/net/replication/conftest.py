import random

import numpy as np
import pytest

from cellengine.addons.networking.plugin import net_config
from cellengine.addons.networking.region import Region
from cellengine.net.replication.receiver import Receiver
from cellengine.net.replication.sender import Sender

GAME = {
    "game.yaml": """
        name: test
        net:
          replicate:
            transform: {x: i16, y: {type: i16, step: 0.25}, z: f16}
            troll: [hp, state, name, target, {gold: {owner_only: true}}, {rival: {owner_only: true}}]
            gear: {slots: u8, tint: , notes: , friends: , worn: , tags: , wealth: ,
                   heat: {type: u8, offset: 100}}
            diary: [{page: {owner_only: true}}]
            stunned: []
            score: all
    """,
    "cells/troll.json": {
        "hp": {"type": "u8", "default": 30},
        "state": {"type": "enum", "values": ["idle", "angry", "asleep"]},
        "name": "",
        "target": {"type": "entity"},
        "rival": {"type": "entity"},
        "gold": {"type": "i32", "default": 7},
        "plan": "none",
    },
    "cells/gear.json": {
        "slots": {"type": "i32", "shape": [2, 2]},
        "tint": {"type": "color"},
        "notes": {"type": "json"},
        "friends": {"type": "entity", "shape": [2]},
        "worn": False,
        "tags": {"type": "str", "shape": [2]},
        "wealth": {"type": "u64"},
        "heat": {"type": "i16", "min": 100, "default": 120},
    },
    "cells/diary.json": {"page": "blank"},
    "cells/stunned.json": {},
    "cells/secret.json": {"code": 0},
    "cells/score.json": {
        "$kind": "resource",
        "red": {"type": "u16", "default": 3},
        "best": {"type": "entity"},
    },
    "prefabs/orc.yaml": """
        cells: {transform: {scale_x: 2}, troll: {plan: ambush}, shape: {color: "#00ff00"}, secret: {code: 9}}
        children:
          - {name: label, cells: {transform: {y: -1}, text: {value: orc}}}
    """,
    "prefabs/key.yaml": "cells: {shape: {}}",
    "prefabs/chest.yaml": "cells: {transform: {}, text: {value: chest}}",
}


class Peer:
    """One client: its replica, and the latest body and what that did."""

    def __init__(self, rig, id, player):
        self.id, self.player, self._sender = id, player, rig.sender
        self.world = rig.game.new_world()
        self.receiver = Receiver(self.world.structure, net_config(rig.game), rig.game.prefabs)
        self.bodies = []

    def take(self, body):
        self.body, self.applied = body, self.receiver.apply(body)
        self.bodies.append(body)

    def of(self, entity):
        """The replica's id for an entity of the server, or 0."""
        return int(self.receiver.entities_of(self._sender.net_ids(self.id, np.array([entity])))[0])

    def get(self, entity, cell):
        return self.world.get(self.of(entity), cell)

    def look(self, **region):
        self._sender.set_view(self.id, Region(**region))

    @property
    def held(self):
        return set(self._sender.held(self.id).tolist())


class Rig:
    """A server's world, and its clients, with nothing between them."""

    def __init__(self, game):
        self.game, self.world, self.peers = game, game.new_world(), {}
        self.sender = Sender(self.world.store, net_config(game))
        self._last = 0

    def join(self, player=None, **region):
        self._last += 1
        self.sender.add(self._last, player)
        peer = self.peers[self._last] = Peer(self, self._last, player)
        if region:
            peer.look(**region)
        return peer

    def send(self, skip=()):
        for client, body in self.sender.send(skip).items():
            self.peers[client].take(body)


class Churn:
    """Random changes of every kind to a world of GAME."""

    def __init__(self, world, seed):
        self.world, self.random, self._snapshot = world, random.Random(seed), None

    def anyone(self, *cells):
        return self.random.choice(self.world.query(*cells).ids.tolist() or [0])

    def _fields(self, cell):
        rng, pick = self.random, self.random.choice
        words = ["", "a", "größe", "竜" * 50, f"name {rng.random()}"]
        options = {
            "transform": {"x": rng.uniform(-60, 60), "y": rng.uniform(-60, 60), "z": rng.uniform(-30, 30)},
            "troll": {
                "hp": rng.randrange(256),
                "state": pick(["idle", "angry", "asleep"]),
                "name": pick(words),
                "target": self.anyone(),
                "rival": self.anyone(),
                "gold": rng.randrange(-3, 3),
                "plan": "flee",
            },
            "gear": {
                "slots": [[rng.randrange(2), 255], [0, rng.randrange(256)]],
                "tint": pick(["#00000000", "#123456"]),
                "notes": pick([None, {"a": [1, 2.5]}, "é"]),
                "friends": [self.anyone(), self.anyone()],
                "worn": pick([False, True]),
                "tags": [pick(words), pick(words)],
                "wealth": pick([0, 2**64 - 1]),
                "heat": rng.randrange(100, 356),
            },
            "diary": {"page": pick(words)},
            "net_owner": {"player": rng.randrange(3)},
            "net_scope": {
                "to": pick(["view", "view", "all", "owner", "nobody", "scene"]),
                "channel": pick(["", "", "", "red", "blue"]),
                "priority": pick([0.5, 1, 8]),
            },
        }.get(cell, {})
        return {name: value for name, value in options.items() if rng.random() < 0.7}

    def __call__(self, changes):
        world, rng = self.world, self.random
        cells = (
            ["transform"] * 4
            + ["troll"] * 3
            + ["gear", "diary", "stunned", "secret", "net_owner", "net_scope"]
        )
        for _ in range(changes):
            roll, cell, entity = rng.random(), rng.choice(cells), self.anyone()
            if roll < 0.07:
                world.spawn("key", node={"parent": entity}, **rng.choice([{}, {"diary": {}}]))
            elif roll < 0.25 or not entity:
                chosen = {"transform", cell, rng.choice(cells)} if rng.random() < 0.85 else {cell}
                world.spawn(
                    rng.choice([None, None, "orc"]), **{name: self._fields(name) for name in sorted(chosen)}
                )
            elif roll < 0.33:
                world.despawn(entity)
            elif roll < 0.43:
                world.remove(entity, rng.choice([*cells, "node"]))
            elif roll < 0.53:
                parent = above = self.anyone()
                while above and above != entity:
                    above = world.has(above, "node") and world.get(above, "node").parent
                world.set_parent(entity, None if above else parent)
            elif roll < 0.56:
                world.resource("score").red, world.resource("score").best = rng.randrange(3), entity
            elif roll < 0.57:
                self._snapshot = world.snapshot()
            elif roll < 0.58 and self._snapshot is not None:
                world.restore(self._snapshot)
            else:
                world.add(entity, cell, **self._fields(cell))


@pytest.fixture(scope="session")
def game(make_game):
    return make_game(GAME)


@pytest.fixture(scope="session")
def game_files():
    return GAME


@pytest.fixture(scope="session")
def make_rig():
    return Rig


@pytest.fixture(scope="session")
def make_churn():
    return Churn


@pytest.fixture
def rig(game):
    return Rig(game)
