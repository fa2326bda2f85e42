"""Commands up and events down."""

import pytest

import cellengine
from cellengine import NO_ENTITY, CellEngineError


@pytest.fixture(params=[2, 18], ids=["few", "many"])
def apart(serve, play, request):
    """A server, a client who sees round x = 0, one who sees round x = 1000, and a rock near the first."""
    server = serve()
    west, east, *rest = (server.connect_local() for _ in range(request.param))
    for client in (east, *rest):
        server.set_view(client.id, 1000, 0, radius=50)
        server.world.get(server.clients[client.id].avatar, "transform").x = 1000
    server.set_view(west.id, 0, 0, 50, 50)
    rock = server.world.spawn(transform={"x": 5})
    play(server, west, east)
    return server, west, east, rock


def test_a_command_is_stamped_and_its_answer_goes_to_that_player(serve, play, hear):
    server = serve()
    other, buyer = server.connect_local(), server.connect_local()
    unheard, receipts = hear(other.world, "receipt"), hear(buyer.world, "receipt")
    buyer.command("buy", price=[1, 2], player=0)
    server.step()
    buyer.poll(), other.poll()
    assert [each[1:] for each in receipts] == [(1, 1), (1, 2)] and not unheard
    buyer.world.emit("buy", price=3)
    play(server, buyer, ticks=3)
    assert [each.price for each in receipts] == [1, 2, 3]


def test_a_client_commands_only_what_it_owns(serve, play, hear):
    server = serve()
    world, client, other = server.world, server.connect_local(), server.connect_local()
    orders = hear(world, "order")
    own, theirs = (server.clients[each.id].avatar for each in (client, other))
    child = world.spawn(transform={}, node={"parent": own})
    play(server, client)
    seen = {each: client.entity(server.net_id(client.id, each)) for each in (own, theirs, child)}
    client.command("order", unit=seen[theirs])
    client.command("order", unit=seen[child], target=seen[theirs])
    play(server, client)
    client.command("order", unit=seen[child])
    world.despawn(child)
    play(server, client)
    assert [each[1:] for each in orders] == [(child, theirs)]
    assert client.connected and server.clients[client.id].refused == 2


def test_events_reach_those_near_and_never_name_what_is_hidden(apart, play, hear):
    server, west, east, rock = apart
    heard = [{name: hear(each.world, name) for name in ("news", "boom", "hurt")} for each in (west, east)]
    server.world.emit("news", text="é\n", about=rock)
    server.world.emit("boom", x=[10, 990, 500, 1045], y=[0, 0, 0, 45])
    server.world.emit("hurt", victim=rock)
    play(server, west, east)
    seen = west.entity(server.net_id(west.id, rock))
    found = [{name: [each[1:] for each in events] for name, events in side.items()} for side in heard]
    assert found[0] == {"news": [("é\n", seen)], "boom": [(10, 0)], "hurt": [(seen,)]}
    assert found[1] == {"news": [("é\n", NO_ENTITY)], "boom": [(990, 0)], "hurt": []}

    server.world.emit("hurt", victim=rock)
    server.world.despawn(rock)
    born = server.world.spawn(transform={})
    server.world.emit("hurt", victim=born)
    play(server, west, east)
    assert [each.victim for each in heard[0]["hurt"][1:]] == [0, west.entity(server.net_id(west.id, born))]
    assert not heard[1]["hurt"]


def test_the_server_can_choose_the_hearers(serve, play, hear):
    server = serve(send_rate=10)
    first, second = server.connect_local(), server.connect_local()
    server.step()
    server.emit("news", to=second.id, text="psst")
    server.emit("news", text="all")
    server.emit("hurt", to=[first.id], victim=1)
    server.kick(first.id)
    late = server.connect_local()
    heard = [hear(each.world, "news") for each in (second, late)]
    play(server, second, late, ticks=5)
    assert [[each.text for each in side] for side in heard] == [["psst", "all"], []]


def test_every_type_travels_both_ways(write_town, serve, play, hear):
    values = {
        "bool": True,
        "i8": -128,
        "u64": 2**64 - 1,
        "i64": -(2**63),
        "f32": 0.5,
        "f64": 0.1,
        "str": "犬",
    }
    values |= {"color": (1, 2, 3, 4), "json": {"a": [1, None]}}
    fields = {f"a_{kind}": {"type": kind} for kind in values}
    fields |= {"mood": {"type": "enum", "values": ["x", "y"]}, "grid": {"type": "u8", "shape": [2, 2]}}
    fields |= {"party": {"type": "entity", "shape": [2]}, "$kind": "event"}
    folder = write_town(
        {"cells/up.json": fields, "cells/down.json": fields}, commands=["up"], events={"down": "all"}
    )
    server = serve(cellengine.load(folder).new_world())
    client = server.connect_local()
    play(server, client)
    ups, downs = hear(server.world, "up"), hear(client.world, "down")
    given = {f"a_{kind}": value for kind, value in values.items()} | {"mood": "y", "grid": [[1, 2], [3, 4]]}
    there, here = {"party": [0, server.clients[client.id].avatar]}, {"party": [0, client.avatar]}
    client.command("up", **given, **here)
    server.emit("down", **given, **there)
    play(server, client)
    assert [each._asdict() | {"tick": 0} for each in ups] == [{"tick": 0, **given, **there}]
    assert [each._asdict() | {"tick": 0} for each in downs] == [{"tick": 0, **given, **here}]


@pytest.mark.parametrize(
    ("name", "fields", "message"),
    [
        ("news", {}, "not a command"),
        ("buy", {"price": float("inf")}, "must be finite"),
        ("buy", {"note": "x" * 5000}, "more than the 4,096"),
        ("buy", {"prize": 1}, 'Did you mean "price"'),
    ],
)
def test_a_client_is_stopped_before_it_earns_a_drop(serve, play, name, fields, message):
    server = serve()
    client = server.connect_local()
    with pytest.raises(CellEngineError, match=message):
        client.command(name, **fields)
    play(server, client)
    assert client.connected


def test_a_full_inbox_costs_commands_and_not_the_server(write_town, serve, play):
    buy = {"$kind": "event", "$limit": 2, "player": {"type": "u16"}, "price": 0}
    server = serve(cellengine.load(write_town({"cells/buy.json": buy})).new_world())
    client = server.connect_local()
    client.command("buy", price=[1, 2, 3])
    play(server, client)
    assert client.connected and server.clients[client.id].refused == 1
