"""List fields in replicas, events and commands."""

import pytest

import cellengine
from cellengine import NO_ENTITY, CellEngineError
from cellengine.addons.networking.wire_types import WireError

ITEMS = {
    "allies": "entity",
    "gear": {"type": "enum", "values": ["rope", "key"]},
    "path": {"type": "f32", "shape": [2]},
    "words": "str",
}


def fields(capacity):
    return {name: {"type": "list", "of": of, "capacity": capacity} for name, of in ITEMS.items()}


def files(capacity):
    sent = {"allies": None, "gear": None, "path": {"type": "i16", "step": 0.5}, "words": {"owner_only": True}}
    pack = fields(capacity)
    pack["words"]["default"] = ["unknown"]
    return {"game.yaml": {"name": "t", "net": {"replicate": {"pack": sent}}}, "cells/pack.json": pack}


def test_a_replica_follows_and_unused_room_is_not_sent(make_game, make_rig):
    sizes = []
    for capacity in (3, 12):
        rig = make_rig(make_game(files(capacity)))
        world, owner, other = rig.world, rig.join(0), rig.join(1)
        unseen, friend = world.spawn(), world.spawn(pack={})
        given = {
            "allies": [friend, unseen],
            "gear": ["rope", "key"],
            "path": [(0.1, 2.5)],
            "words": ["a", ""],
        }
        pack = world.get(hero := world.spawn(pack=given, net_owner={"player": 0}), "pack")
        rig.send()
        mine, theirs = owner.get(hero, "pack"), other.get(hero, "pack")
        assert mine.allies == [owner.of(friend), NO_ENTITY] and theirs.gear == ["rope", "key"]
        assert (mine.path, mine.words) == ([(0.1, 2.5)], ["a", ""])
        assert (theirs.path, theirs.words) == ([(0, 2.5)], ["unknown"])
        pack.gear.append("key"), pack.gear.pop()
        rig.send()
        assert not owner.body
        pack.gear.pop(0), pack.allies.clear(), pack.words.append("z")
        rig.send()
        assert (mine.gear, mine.allies, mine.words) == (["key"], [], ["a", "", "z"])
        sizes.append(list(map(len, owner.bodies)))
    assert sizes[1] == pytest.approx(sizes[0], abs=1)  # The number of a lane may take another byte.

    pack.path.append((1e6, 0))
    with pytest.raises(CellEngineError, match=rf"pack\.path: entity {hero} has 1000000"):
        rig.send()
    pack.path.pop(), pack.gear.append("rope")
    body = rig.sender.send()[owner.id]
    assert body.endswith(b"\x02")
    with pytest.raises(WireError, match="longer than its capacity"):
        owner.take(body[:-1] + b"\x0d")
    assert mine.gear == ["key"]


def test_commands_and_events_carry_lists(write_town, serve, play, hear):
    cells = {f"cells/{name}.json": {"$kind": "event", **fields(3)} for name in ("order", "news")}
    server = serve(
        cellengine.load(write_town(cells, commands={"order": {}}, events={"news": "all"})).new_world()
    )
    client, other = server.connect_local(), server.connect_local()
    orders, news = hear(server.world, "order"), hear(client.world, "news")
    play(server, client)
    own, theirs = (server.clients[each.id].avatar for each in (client, other))
    seen = {each: client.entity(server.net_id(client.id, each)) for each in (own, theirs)}
    rest = {"gear": ["key"], "path": [(1, 2), (3, 4)], "words": ["é", ""]}
    client.command("order", allies=[seen[own], seen[theirs]])
    client.command("order", allies=[seen[own]], **rest)
    client.command("order")
    server.world.emit("news", allies=[[], [theirs, own], [own]], **rest)
    play(server, client, ticks=3)
    assert [each[1:] for each in orders] == [([own], *rest.values()), ([], [], [], [])]
    assert [each[1:] for each in news] == [
        ([seen[each] for each in ids], *rest.values()) for ids in ([], [theirs, own], [own])
    ]
