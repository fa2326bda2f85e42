"""Joining, leaving, ownership, and players who are remembered."""

import pytest

import cellengine
from cellengine import CellEngineError


def test_systems_hear_of_a_player_who_comes_and_goes(serve, play, hear):
    server = serve()
    world = server.world
    joined, left = hear(world, "client_joined"), hear(world, "client_left")
    client = server.connect_local("ada")
    play(server, client)
    avatar = server.clients[client.id].avatar
    assert [each[1:] for each in joined] == [(client.id, 0, "ada", avatar, False)]
    assert client.avatar == client.entity(server.net_id(client.id, avatar)) != 0
    there = []
    world.subscribe("client_left", lambda events: there.append(world.alive(avatar)))
    client.close()
    server.step()
    assert [each[1:] for each in left] == [(client.id, 0, "ada", avatar, "left")]
    assert there == [True] and len(world) == 0 and not server.clients


def test_input_moves_only_the_senders_avatar(serve, play):
    server = serve()
    first, second = server.connect_local(), server.connect_local()
    second.world.input.set("move", 1, 0, player=0)
    play(server, first, second, ticks=20)
    still, moved = (
        server.world.get(server.clients[each.id].avatar, "transform").x for each in (first, second)
    )
    assert still == 0 and moved > 10


def test_the_next_holder_of_a_number_inherits_nothing(serve, play):
    server = serve()
    first = server.connect_local(latency=0.1)
    horse = server.world.spawn(transform={}, net_owner={"player": first.player})
    first.world.input.press("fire")
    first.world.input.point(5, 6)
    play(server, first, ticks=30)
    assert server.world.resource("input").fire[0]
    first.world.input.set("move", 1, 0)
    play(server, first, ticks=6)
    server.kick(first.id, "rude")
    server.step()
    second = server.connect_local()
    play(server, first, second, ticks=20)
    controls = server.world.resource("input")
    assert (second.player, first.reason) == (first.player, "rude") and second.id != first.id
    assert not (controls.fire[0] or controls.move_x[0] or controls.pointer_x[0])
    assert not server.world.has(horse, "net_owner")


def test_the_view_follows_the_avatar_also_after_a_respawn(serve, play):
    server = serve(view={"radius": 50})
    world, client = server.world, server.connect_local()
    rock = world.spawn(transform={"x": 500})
    play(server, client)
    assert not server.net_id(client.id, rock)
    world.despawn(server.clients[client.id].avatar)
    play(server, client)
    assert client.avatar == 0
    world.spawn("hero", transform={"x": 490}, net_owner={"player": client.player}, net_avatar={})
    play(server, client)
    assert server.net_id(client.id, rock) and client.world.get(client.avatar, "transform").x == 490


@pytest.mark.parametrize("online", [True, False])
def test_a_player_is_remembered_across_a_restart(serve, play, hear, tmp_path, online):
    server = serve(remember=True)
    server.connect_local("bob")
    ada = server.connect_local("ada")
    avatar = server.clients[ada.id].avatar
    server.world.get(avatar, "purse").gold = 9
    server.world.get(server.world.find("pouch", under=avatar), "purse").gold = 4
    if not online:
        ada.close()
    server.step()
    server.world.save(tmp_path / "world.json")

    server = serve(server.world.game.load_world(tmp_path / "world.json"))
    world = server.world
    joined = hear(world, "client_joined")
    server.step(online)
    again = server.connect_local("ada")
    play(server, again)
    assert again.id > ada.id and joined[0].returning
    assert world.query("purse").purse.gold.tolist() in ([9, 4], [4, 9])
    assert set(world.query("net_owner").net_owner.player) == {again.player}
    assert list(world.query("net_record").net_record.name) == ["bob"]


def test_one_who_returns_before_the_first_tick_is_not_doubled(serve):
    server = serve(remember=True)
    server.connect_local("ada")
    server.world.get(server.clients[1].avatar, "purse").gold = 9
    server.close()
    server = serve(server.world)
    server.connect_local("ada")
    server.step(2)
    assert server.world.query("net_avatar", "purse").purse.gold.tolist() == [9]
    assert len(server.world) == 2


def test_a_record_that_cannot_be_read_is_kept(serve):
    server = serve(remember=True)
    record = server.world.spawn(net_record={"name": "ada", "exported": {"no": 1}})
    with pytest.raises(CellEngineError, match="could not make this player's avatar"):
        server.connect_local("ada")
    assert server.world.alive(record) and server.connect_local("bob").player == 0


@pytest.mark.parametrize("hook", [None, lambda name, credentials: True])
def test_a_second_login_of_the_owner_takes_over(serve, play, hook):
    server = serve(authenticate=hook)
    old, new = server.connect_local("ada"), server.connect_local("ada")
    play(server, old, new)
    assert "from elsewhere" in old.reason and new.avatar and len(server.clients) == 1


def test_a_full_server_names_the_setting(serve, make_game):
    server = serve(limits={"clients": 1})
    first = server.connect_local()
    with pytest.raises(CellEngineError, match=r"full: net\.limits\.clients"):
        server.connect_local()
    server.kick(first.id)
    assert server.connect_local().player == 0
    game = make_game({"game.yaml": "name: a\ninput: {pointer: true}\nnet: {replicate: {transform: [x]}}"})
    server = serve(game.new_world())
    server.connect_local()
    with pytest.raises(CellEngineError, match=r"full: input\.players"):
        server.connect_local()


@pytest.mark.parametrize(
    ("net", "message"),
    [
        ({"avatar": "hreo"}, 'net.avatar: prefab "hreo" is unknown. Did you mean "hero"'),
        ({"commands": ["purse"]}, '"purse" is a cell, not an event'),
        ({"commands": ["client_left"]}, "only the server may emit"),
        ({"commands": ["news"]}, "both a command and an event"),
        ({"commands": {"order": {"visible": ["taget"]}}}, 'Did you mean "target"'),
        ({"events": {"news": "player"}}, "nothing says which player"),
        ({"events": {"receipt": "near"}}, "nothing says where it happens"),
        ({"events": {"news": "everyone"}}, "net.events.news"),
        ({"limits": {"client": 3}}, 'Did you mean "clients"'),
        ({"limits": {"queue": 0}}, "net.limits.queue"),
    ],
)
def test_mistakes_in_game_yaml_have_a_line(write_town, net, message):
    with pytest.raises(CellEngineError, match=rf"game\.yaml:\d+: .*{message}"):
        cellengine.load(write_town(**net))
