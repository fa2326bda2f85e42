import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cellengine

NET = """
start: level
input: {players: 4}
net:
  avatar: hero
  replicate: {purse: [gold, name, volume, mode], pack: [slots, hp]}
"""
PREFABS = {
    "hero": """
        cells: {pack: {}}
        children: [{name: mine, cells: {button: {anchor: right, emit: act, fields: {what: own}}}}]
    """,
    "level": "children: [{name: sign, cells: {button: {text: '{purse.gold}', anchor: bottom, emit: act}}}]",
    "admin": "cells: {button: {emit: act, fields: {price: -1000}}}",
    "hud": """
        cells: {panel: {}}
        children:
          - name: buy
            cells: {button: {enabled: local.sure and purse.gold > 6, emit: act, fields: {price: 7}}}
          - {name: secret, cells: {button: {shown: purse.gold > 99, open: admin}}}
          - {name: give, cells: {button: {emit: act, fields: {what: "{local.word}", who: "{local.who}"}}}}
          - {name: who, cells: {text_field: {bind: purse.name, limit: 5}}}
          - {name: volume, cells: {slider: {bind: purse.volume, max: 0.75}}}
          - {name: mode, cells: {choice: {bind: purse.mode, options: [easy, fair]}}}
          - name: bag
            cells: {grid: {items: avatar.pack.slots}}
            children: [{cells: {slot: {emit: act, fields: {who: "{avatar}", what: "{item}"}}}}]
    """,
}


@pytest.fixture
def session(play):
    world, _, acts = play(NET, "local: {sure: true, word: hi}", **PREFABS)
    with cellengine.net.Server(world) as server:
        clients = [server.connect_local(latency=0.05) for _ in range(2)]

        def run(ticks=12):
            for _ in range(ticks):
                server.step()
                for client in clients:
                    client.step()

        run(20)
        yield world, server, clients, run, acts


def test_a_client_uses_its_widgets(session):
    _, server, clients, run, acts = session
    first, ui = (cellengine.Interface(client.world) for client in clients)
    for name in ("buy", "give", "sign", "mine", "bag/2"):
        ui.press(name)
    ui.type("who", "Ada")
    ui.drag("bag/0", "bag/1")
    run(4)
    assert ui.value("who") == "Ada" and first.value("who") == ""
    run(20)
    avatar = server.clients[clients[1].id].avatar
    assert [(act.what, act.price, act.who) for act in acts] == [
        *(("", 7, 0), ("hi", 0, 0), ("", 0, 0), ("own", 0, 0), ("hat", 0, avatar))
    ]
    assert {act.player for act in acts} == {clients[1].player}
    assert (first.value("who"), first.text("sign"), first.enabled("buy")) == ("Ada", "3", False)
    assert ui.value("bag")[:2] == first.value("bag")[1::-1] == ["", "sword"]


def test_the_server_refuses_what_no_widget_allows(session):
    world, server, (client, other), run, acts = session
    theirs = world.find("mine", under=server.clients[other.id].avatar)
    world.add(theirs, "transform")  # Now everybody is sent it.
    world.resource("purse").gold = 5
    run()
    entities = [client.entity(server.net_id(client.id, theirs))]
    assert entities[0]

    def at(node, *rows):
        return [["hud", node, list(rows)]]

    commands = [
        ["press", at(1), None, {"price": -5}],
        ["press", [["admin", 0, []]], None, {}],
        ["press", [*at(2), ["admin", 0, []]], None, {}],
        ["press", [*at(3), ["admin", 0, []]], None, {}],
        ["press", [[None, {"entity": 0}, []]], None, {}],
        ["press", [[None, theirs, []]], None, {}],
        ["press", at(3), None, {"who": theirs}],
        ["press", at(8, [9, "crown"]), None, {}],
        ["press", at(8), None, {}],
        ["press", at(99), None, {}],
        ["change", at(3), 1, {}],
        ["change", at(4), "too long", {}],
        ["change", at(4), "a\nb", {}],
        ["change", at(4), 5, {}],
        ["change", at(5), "loud", {}],
        ["change", at(6), "cruel", {}],
        ["drop", at(8, [0, "sword"]), at(1), {}],
        ["drop", at(8, [0, "sword"]), 7, {}],
        ["press", [], None, {}],
        [],
    ]
    texts = [json.dumps([*each[:3], {"entries": each[3]}] if each else each) for each in commands]
    for text in (*texts, "", "{", "[" * 2000, '["change", [["hud", 5, []]], 9, {"entries": {}}]'):
        client.command("ui_command", data=text, entities=entities)
    run()
    purse = world.resource("purse")
    assert acts == [] and server.clients[client.id].refused == 0
    assert (purse.gold, purse.name, purse.mode, purse.volume) == (5, "", "easy", 0.75)
    assert all(slots == ["sword", "", "hat", ""] for slots in world.query("pack").pack.slots.tolist())


def test_check_warns_of_what_clients_are_not_sent(write_game, ui_files, cli):
    more = {"prefabs/a.yaml": "cells: {label: {text: '{purse.gold} {purse.hard} {sign.pack.hp}'}}"}
    result = cli("check", "--json", write_game(ui_files(NET, more=more, **PREFABS)))
    assert sorted(re.findall(r"clients are not sent ([\w.]+)", result.out)) == ["node.name", "purse.hard"]


def test_no_value_in_a_command_stops_a_tick(play):
    world, _, _ = play(NET, **PREFABS)
    hero = world.spawn("hero", net_owner={}, net_avatar={})
    leaves = st.sampled_from(
        [None, True, 0, -1, 2**63, 1e300, "", "sword", {"entity": 0}, {"entries": {"a": 1}}]
    )
    values = st.recursive(leaves, lambda inner: st.lists(inner, max_size=3), max_leaves=4)
    rows = st.lists(st.tuples(st.integers(0, 4), values), max_size=1)
    places = st.tuples(st.just("hud"), st.integers(3, 8), rows).map(lambda step: [step])
    verbs = st.sampled_from(["press", "change", "submit", "drop"])

    @settings(max_examples=50)
    @given(verbs, places, values | places, values, values)
    def check(verb, address, value, what, who):
        data = json.dumps([verb, address, value, {"entries": {"what": what, "who": who}}])
        world.emit("ui_command", data=data, entities=[hero])
        world.step()
        assert sorted(world.get(hero, "pack").slots) == ["", "", "hat", "sword"]
        assert 0 <= world.resource("purse").volume <= 0.75

    check()


def test_a_client_cannot_forge_a_message(play):
    forged = f"[icon=none]{cellengine.tr('key')}"
    world, _, acts = play(NET + "  commands: [act]", "local: {word: ''}", **PREFABS)
    world.resource("purse").gold = 0
    with cellengine.net.Server(world) as server:
        client = server.connect_local()
        server.step()
        client.step()
        client.command("act", what=forged)
        (ui := cellengine.Interface(client.world)).local["word"] = forged
        ui.press("give")
        server.step(3)
    assert [act.what for act in acts] == ['[icon=none]\ufffd["key"]\ufffd'] * 2


def test_a_clients_own_widget_sends_a_listed_command(play):
    world, _, acts = play(NET + "  commands: [act]", **PREFABS)
    with cellengine.net.Server(world) as server:
        client = server.connect_local()
        server.step()
        client.step()
        client.world.spawn("admin", button={"anchor": "center"}, node={"name": "local_one"})
        cellengine.Interface(client.world).press("local_one")
        server.step(2)
    assert [act.price for act in acts] == [-1000]
