"""Near a border a client shows both instances, and crossing shows no gap."""

import numpy as np
import pytest
from PIL import Image

import cellengine
from benchmarks import instances_stored
from cellengine.net.protocol.messages import REDIRECT
from cellengine.net.transport.link import LOST

WIDE = 320
WEST_POSTS, EAST_POSTS = [(316, 50), (316, 135)], [(WIDE + 4, 60), (WIDE + 4, 125)]


@pytest.fixture
def in_the_west(shown):
    """Places as the west would give them, wherever the client is."""
    return lambda client, color: [
        (x + WIDE * (client.instance == "east"), y) for x, y in shown(client, color)
    ]


def floors(client):
    """Each map's file, and the x of its first tile, where it has come."""
    world, found = client.world, set()
    for layer in map(world.tiles, world.query("tile_layer")):
        if layer.get(4, 5) and layer.get(23, 5):
            name = world.get(layer.entity, "tile_layer").file.partition("_")[0]
            found.add((name, float(layer.to_world(4, 5)[0]) + WIDE * (client.instance == "east")))
    return found


@pytest.mark.parametrize(
    ("net", "link"),
    [
        ({}, {"latency": 0.1}),
        ({"send_rate": 5}, {"latency": 0.04, "jitter": 0.06, "seed": 3}),
        ({"predict": False, "view": {"half_width": 150, "half_height": 100}}, {}),
    ],
)
def test_every_tick_of_a_crossing_and_back_shows_everything_once(
    hosting, lands, write_lands, run, in_the_west, net, link
):
    host = hosting(cellengine.load(write_lands(**net)) if net else lands)
    client = host.connect_local("ada", **link)
    run(host, client, until=lambda: in_the_west(client, "ffff00") and len(floors(client)) == 2)
    world, avatar, path, seen_from = client.world, client.avatar, [], []

    def look():
        (hero,), (hat,) = in_the_west(client, "ff0000"), in_the_west(client, "ff00ff")
        assert client.avatar == avatar and hat == pytest.approx((hero[0], hero[1] - 20))
        assert (in_the_west(client, "0000ff"), in_the_west(client, "ffff00")) == (WEST_POSTS, EAST_POSTS)
        assert floors(client) == {("west", 8), ("east", WIDE + 8)}
        beyond = world.query("net_neighbour", "sprite").sprite.color
        assert np.asarray(beyond)[:, 2].tolist() == [255 * (client.instance == "east")] * 2
        (camera,) = world.query("camera")
        path.append(hero[0])
        seen_from.append(world.world_position(camera)[0] - world.world_position(avatar)[0])
        assert world.world_position(world.system("Screen").bar)[:2] == (30, 8)

    for way, goal in ((1, "east"), (-1, "west")):
        world.input.set("move", way, 0)
        run(host, client, until=lambda goal=goal: client.instance == goal, each=look)
        run(host, client, ticks=25, each=look)
        steps = way * np.diff(path[15:])
        assert steps.min() > -0.01 and steps.max() <= 6.01, str(np.round(steps, 1).tolist())
        path.clear()
    assert max(map(abs, seen_from)) < 8 and world.grid.bounds == (0, 0, 28, 10)


def test_a_neighbours_entities_move_smoothly_and_its_events_are_moved(hosting, run, shown, hear):
    host = hosting()
    client = host.connect_local("ada", latency=0.05)
    east, bangs, news = host.servers["east"].world, hear(client.world, "bang"), hear(client.world, "news")
    east.spawn("cart", transform={"x": 20, "y": 20}, velocity={"x": 40})
    run(host, client, ticks=40)
    places = []
    east.emit("bang", x=5, y=6)
    east.emit("news")
    run(host, client, ticks=20, each=lambda: places.extend(shown(client, "00ffff")))
    assert np.diff(np.array(places)[:, 0]) == pytest.approx(1, abs=0.15) and places[0][0] > WIDE + 20
    assert [(each.x, each.y) for each in bangs] == [(WIDE + 5, 6)] and not news


def test_the_neighbour_goes_when_the_player_walks_away_and_nothing_is_left(hosting, run, shown):
    host = hosting()
    client = host.connect_local("ada")
    run(host, client, ticks=1)
    alone = len(client.world)
    run(host, client, until=lambda: shown(client, "ffff00"))
    client.world.input.set("move", -1, 0)
    run(host, client, until=lambda: not shown(client, "ffff00"))
    run(host, client, ticks=15)
    assert len(client.world) == alone and not host.servers["east"]._sessions.by_id


@pytest.mark.parametrize("home_too", [False, True])
def test_a_watch_that_is_lost_comes_back(hosting, run, shown, home_too):
    host = hosting()
    client = host.connect_local("ada")
    run(host, client, until=lambda: shown(client, "ffff00"))
    if home_too:
        client._session.home.link.peer.abandon()
        client.poll()
        client.reconnect()
    else:
        client._session.watches.neighbours[0].feed.link.peer.close()
    run(host, client, until=lambda: not shown(client, "ffff00"))
    run(host, client, until=lambda: shown(client, "ffff00"))
    assert shown(client, "ffff00") == EAST_POSTS and client.connected


@pytest.mark.parametrize("heard_first", ["source", "target"])
def test_a_client_that_loses_the_target_as_it_is_let_in_does_not_stay_on_as_a_watcher(
    hosting, run, heard_first
):
    host = hosting()
    client = host.connect_local("ada")
    client.world.input.set("move", 1, 0)
    run(host, client, until=lambda: client._session._transfer)
    handshake = client._session._transfer.handshake
    run(host, until=lambda: not host.servers["west"].clients)
    handshake.link.receive()
    handshake.link.peer.abandon()
    if heard_first == "target":
        client._session._follow(client._session._transfer)
    client.poll()
    assert client.reason == LOST


@pytest.mark.parametrize("heard_first", ["source", "target"])
@pytest.mark.parametrize("way", [(1, 0), (0, -1)], ids=["seam", "portal"])
def test_a_client_whose_player_logs_in_elsewhere_on_the_way_is_told_so(
    hosting, run, monkeypatch, way, heard_first
):
    host = hosting()
    client = host.connect_local("ada")
    client.world.input.set("move", *way)
    run(client, host, until=lambda: instances_stored.locate(host._cluster, "ada").state == "moving")
    second, home = host.connect_local("ada"), client._session.home
    home.fetch()
    held_back = []
    while heard_first == "target" and home.unread[-1][0] != REDIRECT:
        held_back.insert(0, home.unread.pop())
    with monkeypatch.context() as patch:
        patch.setattr(home, "fetch", lambda: None)
        client.poll()
        run(host, second, client, until=lambda: client._session._transfer is None)
    home.unread += held_back
    run(host, second, client, until=lambda: not client.connected)
    assert client._session.code == "replaced" and second.connected


def test_both_sides_are_drawn_together_in_order_of_depth(hosting, lands, run, gl, tmp_path):
    host = hosting()
    client = host.connect_local("ada", latency=0.05)
    client.world.input.set("move", 1, 0)
    with lands.open_renderer() as renderer:
        for goal in ("west", "east"):
            run(host, client, until=lambda goal=goal: client.instance == goal)
            run(host, client, ticks=30 if goal == "west" else 0)
            renderer.render(client.world.draw())
            renderer.screenshot(tmp_path / f"{goal}.png")
            picture = Image.open(tmp_path / f"{goal}.png").convert("RGB")
            x = np.array([280, 360, WIDE, WIDE]) - WIDE * (goal == "east")
            pixels = np.transpose(client.world.to_screen(x, [100, 100, 40, 115])).astype(int).tolist()
            # Of two posts that overlap, the lower is in front: first the east's, and then the west's.
            colors = [(40, 120, 60), (170, 150, 70), (255, 255, 0), (0, 0, 255)]
            assert [picture.getpixel(tuple(each)) for each in pixels] == colors


def test_a_neighbours_camera_and_hud_are_not_shown(hosting, run):
    host = hosting()
    client = host.connect_local("ada")
    world = client.world
    for server in host.servers.values():
        server.world.spawn("monitor")

    def on_screen():
        signs = world.query("hud", "sprite", "net_remote")
        return len(world.query("camera", "net_remote")), np.count_nonzero(abs(signs.hud.anchor_x[:]) <= 1)

    def change(instance):
        there = host.servers[instance].world
        there.query("camera").camera.zoom, there.query("hud").hud.anchor_x = 2, 0.5
        run(host, client, ticks=5)

    run(host, client, until=lambda: len(world.query("hud", "net_neighbour")))
    change("east")
    assert on_screen() == (1, 1) and not len(world.query("camera", "net_neighbour"))
    world.input.set("move", 1, 0)
    run(host, client, until=lambda: client.instance == "east")
    assert on_screen() == (1, 1) and not len(world.query("camera", "net_neighbour"))
    change("west")
    assert on_screen() == (1, 1) and not len(world.query("camera", "net_neighbour"))
    west = host.servers["west"].world
    west.remove(west.query("camera").ids, "camera")
    run(host, client, ticks=5)
    assert on_screen() == (1, 1) and any(each.open for each in client._session.watches.neighbours)
