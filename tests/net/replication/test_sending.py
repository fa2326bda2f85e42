"""What is sent, what it costs, and what never is."""

import math

import numpy as np
import pytest

from cellengine import NO_ENTITY, CellEngineError
from cellengine.addons.networking.region import Region
from cellengine.net import Server


def test_one_byte_costs_at_most_four_and_nothing_costs_nothing(rig):
    peer, ids = rig.join(), rig.world.spawn_many(None, 20_000, troll={}, transform={})
    rig.send()
    for entity in ids[[0, 300, -1]].tolist():
        rig.world.get(entity, "troll").hp = 1
        rig.send()
        assert 2 <= len(peer.body) <= 4
        assert (peer.applied.changed.tolist(), peer.get(entity, "troll").hp) == ([peer.of(entity)], 1)
    rig.world.add(ids, "transform", x=0.2, rotation=1)
    rig.world.add(ids, "troll", plan="unlisted", gold=99)
    rig.send()
    assert peer.body == b""


def test_hidden_entities_leave_no_trace_in_the_bytes(game, make_rig):
    def play(crowded):
        rig = make_rig(game)
        world, peer = rig.world, rig.join(0, radius=10)
        hidden = world.spawn_many("orc", 300 * crowded, transform={"x": 50})
        seen = world.spawn(transform={}, troll={})
        for turn in range(5):
            world.get(seen, "troll").hp = turn
            if crowded:
                world.add(seen, "troll", target=hidden[turn], gold=turn, rival=seen)
                world.spawn(troll={}, node={"parent": seen}, net_scope={"to": "owner"})
                world.spawn(transform={"x": 50}, node={"parent": world.spawn(secret={})})
                world.despawn(hidden[turn - 1])
                rig.sender.teleport(world.store.allocator.slots(hidden))
            rig.send()
        world.add(seen, "transform", x=11) if crowded else world.despawn(seen)
        rig.send()
        return peer.bodies

    assert play(crowded=True) == play(crowded=False)


def test_a_reference_is_repaired_when_its_entity_comes_into_view(rig):
    peer, prey = rig.join(radius=10), rig.world.spawn(transform={"x": 50})
    hunter, targets = rig.world.spawn(transform={}, troll={"target": prey}), []
    for x in (50, 5, 50, 5):
        rig.world.get(prey, "transform").x = x
        rig.send()
        targets.append(peer.get(hunter, "troll").target)
        assert targets[-1] == peer.of(prey)
    assert list(map(bool, targets)) == [False, True, False, True]


def test_a_disowned_client_loses_what_only_the_owner_gets(rig):
    peer, entity = rig.join(1), rig.world.spawn(troll={"gold": 50}, net_owner={"player": 1})
    rig.send()
    assert peer.get(entity, "troll").gold == 50
    rig.sender.disown(peer.id)
    rig.send()
    assert peer.get(entity, "troll").gold == 7 and peer.world.has(peer.of(entity), "net_remote")


def test_a_change_of_scope_alone_takes_effect_at_the_next_send(rig):
    """Families are kept between sends, and a write to a column moves no table's version."""
    peer, world = rig.join(1), rig.world
    entity = world.spawn(troll={}, net_scope={}, net_owner={"player": 2})
    scope, owner = world.query("net_scope").net_scope, world.query("net_owner").net_owner
    steps = [(scope, "to", "owner", False), (owner, "player", 1, True), (scope, "channel", "red", False)]
    rig.send()
    for cell, field, value, held in steps:
        setattr(cell, field, value)
        rig.send()
        assert (entity in peer.held) == held


def test_a_client_finds_its_avatar_again_after_it_was_hidden(make_game):
    text = "name: a\nnet: {avatar: hero, replicate: {transform: [x]}}"
    world = make_game({"game.yaml": text, "prefabs/hero.yaml": "cells: {transform: {}}"}).new_world()
    with Server(world) as server:
        client = server.connect_local()
        server.step()
        for to in ("view", "nobody", "view", "view"):
            world.add(server.clients[client.id].avatar, "net_scope", to=to)
            server.step()
            client.poll()
            assert client.world.alive(client.avatar) == (to == "view")


def test_a_network_id_is_never_used_again(rig):
    peer, used = rig.join(), []
    for turn in range(6):
        entity = rig.world.spawn(troll={"hp": turn})
        if turn == 3:
            rig.sender.resync(peer.id)
        rig.send()
        assert not rig.sender.entities(peer.id, np.array(used, int)).any()
        assert not peer.receiver.entities_of(np.array(used, int)).any()
        assert peer.world.query("troll").troll.hp.tolist() == [turn]
        used += rig.sender.net_ids(peer.id, np.array([entity])).tolist()
        rig.world.despawn(entity)
    assert used == [1, 2, 3, 4, 5, 6]


def test_a_late_joiner_on_a_budget_gets_the_whole_view_and_the_stopped_settle(rig):
    ids = rig.world.spawn_many("orc", 60)
    rig.send()
    peer, moving = rig.join(), rig.world.query("troll", "transform").transform
    rig.sender.set_budget(peer.id, 200)
    for turn in range(60):
        moving.x += turn < 25
        rig.send(skip=[peer.id] * (turn == 24))
        assert len(peer.body) <= 200
        assert len(peer.world.query("troll")) == len(peer.world.query("text")), "trees come whole"
    assert [peer.get(entity, "transform").x for entity in ids] == [25] * 60


def test_priorities_share_a_budget_and_nothing_starves(rig):
    peer, priorities = rig.join(0), np.repeat([4, 1, 0.25], 10)
    ids = rig.world.spawn_many(None, 30, transform={}, net_scope={"priority": priorities})
    avatar = rig.world.spawn(transform={}, net_owner={})
    rig.send()
    rig.sender.set_budget(peer.id, 30)
    mirrored, updates = np.array([peer.of(entity) for entity in ids]), np.zeros(30)
    for turn in range(1, 200):
        rig.world.query("transform").transform.x = turn
        rig.send()
        updates += np.isin(mirrored, peer.applied.changed)
        assert len(peer.body) <= 30
        assert peer.get(avatar, "transform").x == turn
    high, usual, low = updates.reshape(3, 10).mean(axis=1)
    assert updates.min() > 0
    assert 3 < high / usual < 5
    assert 3 < usual / low < 5


def test_a_view_follows_what_the_client_owns(make_game, make_rig):
    rig = make_rig(make_game({"game.yaml": "name: a\nnet: {view: {radius: 5}, replicate: {transform: [x]}}"}))
    peer, world = rig.join(1), rig.world
    posts = world.spawn_many(None, 3, transform={"x": [0, 100, 200]}).tolist()
    rig.send()
    assert peer.held == set()
    pet = world.spawn(transform={"x": 100}, net_owner={"player": 1})
    rig.send()
    assert peer.held == {pet, posts[1]}
    avatar = world.spawn(transform={"x": 200}, net_owner={"player": 1}, net_avatar={})
    rig.send()
    assert peer.held == {pet, avatar, posts[2]}
    world.despawn([pet, avatar])
    rig.send()
    assert peer.held == {posts[2]}
    assert rig.sender.extents()[1].tolist() == [[200, 0, 5, 5]]


def test_the_start_prefab_is_a_scene_and_a_switch_replaces_it(make_game, make_rig):
    level = """
        cells: {transform: {x: 1000}}
        children:
          - cells: {transform: {x: -1000}}
          - cells: {transform: {}}
          - cells: {transform: {x: -1000}, hud: {}}
    """
    text = "name: a\nstart: level\nnet: {replicate: {transform: [x]}}"
    rig = make_rig(make_game({"game.yaml": text, "prefabs/level.yaml": level}))
    peer = rig.join(radius=5)
    rig.send()
    assert peer.world.transforms(peer.receiver.entities).x.tolist() == [1000, 0]
    rig.world.switch_scene(None, transform={"x": 3})
    rig.send()
    assert peer.world.transforms(peer.receiver.entities).x.tolist() == [3]


def test_looks_come_from_the_clients_own_prefab(rig):
    peer, orc = rig.join(), rig.world.spawn("orc", transform={"x": 4})
    rig.send()
    assert set(peer.world.cells_of(peer.of(orc))) == {
        "net_prefab",
        "net_remote",
        "node",
        "shape",
        "transform",
        "troll",
    }
    assert (peer.get(orc, "transform").x, peer.get(orc, "transform").scale_x) == (4, 2)
    assert peer.get(orc, "troll").plan == "none"
    assert peer.get(rig.world.children(orc)[0], "text").value == "orc"
    for name, looks in [("chest", {"text"}), ("unknown", set())]:
        rig.world.get(orc, "net_prefab").name = name
        rig.send()
        assert {"shape", "text"} & {*peer.world.cells_of(peer.of(orc))} == looks
        assert peer.get(orc, "transform").x == 4


def test_a_teleport_reaches_even_a_client_that_was_skipped(rig):
    peer, entity = rig.join(), rig.world.spawn(transform={})
    rig.send()
    rig.sender.teleport(np.array([entity]))
    rig.send(skip=[peer.id])
    rig.send()
    assert peer.applied.teleported.tolist() == [peer.of(entity)]
    rig.send()
    assert peer.body == b""


def test_a_replica_is_put_back_after_its_own_code_has_meddled(rig):
    peer, orc = rig.join(), rig.world.spawn("orc", troll={"hp": 5})
    hunter = rig.world.spawn(troll={"target": orc})
    rig.send()
    peer.get(hunter, "troll").hp = 0
    peer.world.add(peer.of(hunter), "stunned")
    peer.receiver.restore(np.array([peer.of(hunter)]))
    assert (peer.get(hunter, "troll").hp, peer.world.has(peer.of(hunter), "stunned")) == (30, False)
    peer.world.despawn(peer.of(orc))
    rig.send()
    assert peer.world.get(peer.get(hunter, "troll").target, "troll").hp == 5
    assert len(peer.world.children(peer.of(orc))) == 1


def test_hooks_find_entities_whole(make_game, make_rig, game_files):
    hooks = """
        from cellengine import System

        class Watch(System):
            cells = ["troll", "stunned"]

            def start(self):
                self.heard = []

            def on_enter(self, troll, stunned):
                self.heard.append(troll.hp)

            def on_exit(self, troll, stunned):
                self.heard.append(-troll.hp)
    """
    text = game_files["game.yaml"].replace("name: test", "name: test\n        systems: [Watch]")
    rig = make_rig(make_game({**game_files, "game.yaml": text, "systems/watch.py": hooks}))
    peer, world = rig.join(), rig.world
    first, second = world.spawn(troll={"hp": 1}, stunned={}), world.spawn(stunned={})
    rig.send()
    world.add(second, "troll", hp=2)
    rig.send()
    world.despawn(first)
    rig.send()
    assert peer.world.system("Watch").heard == [1, 2, -1]


def test_mistaken_views_are_refused(rig):
    for wrong in (
        {"x": math.nan},
        {"radius": -1},
        {"half_width": math.nan},
        {"y": "1"},
        {"rule": 3},
        {"follow": -1},
    ):
        with pytest.raises(CellEngineError):
            Region(**wrong)
    peer, entity = rig.join(), rig.world.spawn(transform={})
    for rule, message in [
        (lambda candidates: candidates.eid, "true or false for each"),
        (lambda candidates: rig.join(), "cannot change"),
    ]:
        peer.look(rule=rule)
        with pytest.raises(CellEngineError, match=message):
            rig.send()
    peer.look(rule=lambda candidates: ~candidates.held)
    for held in ({entity}, set(), {entity}):
        rig.send()
        assert peer.held == held


@pytest.mark.parametrize("tick", [2**16 - 2, 2**32 - 2])
def test_counters_do_not_wrap_and_events_do_not_name_the_hidden(make_game, tick):
    text = "name: a\nnet: {events: {hit: all}, replicate: {transform: [x]}}"
    hit = {"$kind": "event", "by": {"type": "entity"}, "on": {"type": "entity"}}
    world = make_game({"game.yaml": text, "cells/hit.json": hit}).new_world()
    world.store.tick, heard = tick, []
    seen, hidden = world.spawn(transform={}), world.spawn(transform={"x": 99})
    with Server(world) as server:
        server._sessions.sender._index.now = tick
        client = server.connect_local()
        client.world.subscribe("hit", heard.extend)
        server.set_view(client.id, 0, 0, 10, 10)
        for x in range(4):
            world.get(seen, "transform").x = x
            server.emit("hit", by=hidden, on=seen)
            server.step()
            client.poll()
            assert (client.server_tick, client.world.query("transform").transform.x.tolist()) == (
                world.tick,
                [x],
            )
        mirrored = client.entity(server.net_id(client.id, seen))
    assert [(event.by, event.on) for event in heard] == [(NO_ENTITY, mirrored)] * 4
