"""What only its owner may see leaves no trace for anyone else."""

import pytest

from cellengine.hosting import Host

GAME = {
    "game.yaml": """
        name: test
        net:
          avatar: hero
          events: {used: near, found: all}
          replicate:
            transform: [x, y]
            item: {kind: {owner_only: true}}
            worn: []
        instances: {town: {}}
    """,
    "cells/item.json": {"kind": ""},
    "cells/worn.json": {},
    "cells/used.json": {"$kind": "event", "what": {"type": "entity"}},
    "cells/found.json": {"$kind": "event", "what": {"type": "entity"}},
    "prefabs/hero.yaml": "cells: {transform: {}}",
    "prefabs/key.yaml": "cells: {item: {kind: key}, shape: {}}",
    "prefabs/note.yaml": "cells: {item: {kind: note}}",
    "prefabs/badge.yaml": "cells: {shape: {}}",
    "prefabs/bag.yaml": "children: [{prefab: key}, {prefab: note}, {prefab: badge}]",
}


@pytest.fixture(scope="module")
def game(make_game):
    return make_game(GAME)


def prefab(peer, entity):
    mirrored = peer.of(entity)
    return peer.world.has(mirrored, "net_prefab") and peer.world.get(mirrored, "net_prefab").name


def test_an_inventory_leaves_no_trace_in_the_bytes_of_others(game, make_rig):
    def play(carrying):
        rig = make_rig(game)
        world, ada, others = rig.world, rig.join(0), [rig.join(1), rig.join(None)]
        hero = world.spawn("hero", net_owner={"player": 0})
        rig.sender.set_budget(others[0].id, 30)
        for turn in range(4):
            if carrying:
                bag = world.spawn("bag", node={"parent": hero})
                world.add(world.children(bag)[0], "item", kind=f"key {turn}")
                world.despawn(world.children(bag)[1])
                world.spawn("key", net_owner={"player": 0})
                world.spawn("key")
                rig.sender.teleport(world.store.allocator.slots(world.children(bag)))
            world.spawn("hero")
            rig.send()
        assert len(ada.world.query("item")) == len(ada.world.query("shape")) - 4 * carrying == 8 * carrying
        return [peer.bodies for peer in others]

    assert play(carrying=True) == play(carrying=False)


def test_an_item_follows_its_owner_and_is_public_while_it_has_something_to_show(rig):
    world, ada, bob = rig.world, rig.join(0), rig.join(1)
    heroes = [world.spawn("hero", net_owner={"player": player}) for player in (0, 1)]
    key = world.spawn("key", node={"parent": heroes[0]})

    def seen():
        rig.send()
        return [prefab(peer, key) for peer in (ada, bob)], [key in peer.held for peer in (ada, bob)]

    assert seen() == (["key", False], [True, False])
    world.set_parent(key, heroes[1])
    assert seen() == ([False, "key"], [False, True])
    assert bob.get(key, "item").kind == "key"
    for cell in ("worn", "transform"):
        world.add(key, cell)
        assert seen() == (["key", "key"], [True, True])
        assert not ada.world.has(ada.of(key), "item")
        world.remove(key, cell)
        assert seen() == ([False, "key"], [False, True])
    world.set_parent(key, None)
    assert seen() == ([False, False], [False, False])


def test_a_private_parent_of_something_visible_is_sent_bare(rig):
    world, ada, bob = rig.world, rig.join(0), rig.join(1)
    key = world.spawn("key", net_owner={"player": 0})
    glow = world.spawn(transform={}, node={"parent": key})
    rig.send()
    assert bob.get(glow, "node").parent == bob.of(key) != 0
    assert bob.world.cells_of(bob.of(key)) == ("net_remote",)
    assert b"key" not in bob.body and prefab(ada, key) == "key"
    world.get(key, "net_owner").player = 1
    rig.send()
    assert ada.world.cells_of(ada.of(key)) == ("net_remote",)
    assert prefab(bob, key) == "key" and bob.world.has(bob.of(key), "shape")


def test_looks_that_nobody_owns_go_to_everybody(rig):
    peer, badge = rig.join(0), rig.world.spawn("badge")
    rig.send()
    assert prefab(peer, badge) == "badge"


def test_events_tell_others_nothing_of_an_item(game):
    with Host(game) as host:
        clients = [host.connect_local(name) for name in ("ada", "bob")]
        town, heard = host.servers["town"], {}
        key = town.world.spawn("key", node={"parent": town.clients[clients[0].id].avatar})
        for client in clients:
            for event in ("used", "found"):
                client.world.subscribe(event, heard.setdefault((client.name, event), []).extend)
        host.step(3)
        town.world.emit("used", what=key)
        town.world.emit("found", what=key)
        for _ in range(20):
            host.step()
            for client in clients:
                client.step()
        named = {key: [bool(each.what) for each in events] for key, events in heard.items()}
        assert named == {
            ("ada", "used"): [True],
            ("ada", "found"): [True],
            ("bob", "used"): [],
            ("bob", "found"): [False],
        }
