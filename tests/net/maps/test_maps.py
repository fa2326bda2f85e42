"""Maps stream in chunks near the view, and then as edits."""

from pathlib import Path

import numpy as np
import pytest

import cellengine
from cellengine.net import Server

GAME = """
name: maze
start: maze
systems: [Steer, {system: GridMovement, side: shared}]
input: {axes: {move: {left: a, right: d}}}
net:
  replicate: {transform: [x, y], velocity: [x, y]}
  from_prefab: [collider, grid_mover]
"""
MOLE = "cells: {transform: {x: 20, y: 20}, velocity: {}, collider: {radius: 2}, grid_mover: {}}"
STEER = """
from cellengine import System

class Steer(System):
    cells, resources, side, compiled = ["velocity", "net_owner"], ["input"], "shared", False

    def update(self, velocity, net_owner, input):
        velocity.x = input.move_x * 120
"""


@pytest.fixture(scope="module")
def maze(make_game, maze_files):
    return make_game(
        {
            "game.yaml": GAME,
            "systems/steer.py": STEER,
            **maze_files,
            "prefabs/maze.yaml": "cells: {tile_grid: {layers: walls}}\nchildren: [{prefab: level}]",
            "prefabs/mole.yaml": MOLE,
        }
    )


@pytest.fixture
def pair(maze):
    server = Server(maze.new_world())
    client = server.connect_local()
    server.set_view(client.id, 40, 40, 40, 40)
    return server, client


def tiles(world, name="floor"):
    layer = world.tiles(name)
    return layer.get(*layer.coordinates())


def cost(server, client):
    before = client.bytes_received
    server.step()
    client.poll()
    return client.bytes_received - before


def test_only_chunks_near_the_view_come_and_more_as_it_moves(pair, play):
    server, client = pair
    play(server, client)
    truth = tiles(server.world)
    assert (tiles(client.world)[:32, :32] == truth[:32, :32]).all() and np.count_nonzero(
        tiles(client.world)
    ) == 32**2
    server.set_view(client.id, 1240, 1240, 40, 40)
    play(server, client)
    assert (tiles(client.world)[-16:, -16:] == truth[-16:, -16:]).all() and not tiles(client.world)[80].any()


def test_an_edit_costs_a_few_bytes_and_a_far_one_none_until_it_is_near(pair, play):
    server, client = pair
    play(server, client)
    floor = server.world.tiles("floor")
    assert cost(server, client) <= 4
    floor.set(3, 4, 0)
    floor.set(150, 150, 2, flip_x=True)
    assert cost(server, client) <= 12 and client.world.tiles("floor").get(3, 4) == 0
    floor.set(151, 150, 0)
    assert cost(server, client) == 2
    server.set_view(client.id)
    play(server, client, ticks=10)
    assert (tiles(client.world) == tiles(server.world)).all()
    assert client.world.tiles("floor").flips(150, 150) == (True, False, False)


def test_the_budget_holds_while_a_map_and_a_crowd_share_it(pair):
    server, client = pair
    server.set_budget(client.id, 120)
    server.world.spawn_many(None, 100, transform={"x": 9}, velocity={})
    movers, sizes = server.world.query("transform", "velocity"), []
    for _ in range(200):
        movers.transform.y += 0.1
        sizes.append(cost(server, client))
    assert max(sizes) <= 120 and len(client.world.query("velocity")) == 100
    assert (tiles(client.world)[:32, :32] == tiles(server.world)[:32, :32]).all()


def test_a_client_predicts_against_the_walls_that_it_was_sent(maze, play):
    server = Server(maze.new_world())
    client = server.connect_local(latency=0.05)
    mole = server.world.spawn("mole", net_owner={}, net_avatar={})
    play(server, client, ticks=20)
    client.world.input.set("move", 1, 0)
    play(server, client, ticks=60)
    assert client.world.get(client.avatar, "transform").x == server.world.get(mole, "transform").x
    assert 77 < server.world.get(mole, "transform").x <= 78 and client.prediction.corrections == 0
    server.world.grid.set_solid(84, 20, False)
    play(server, client, ticks=5)
    assert not client.world.grid.solid_at(84, 20) and client.world.grid.solid_at(84, 28)
    ours, theirs = server.world.grid, client.world.grid
    ours.set_cost(20, 20, 2.5), ours.set_opaque(28, 20), ours.explore(20, 20, 30)
    cell = server.world.get(server.world.query("tile_grid").ids[0], "tile_grid")
    cell.open_edges, legend = "top", cell.costs
    play(server, client, ticks=5)
    assert theirs.cost_at(20, 20) == 2.5 and theirs.opaque_at(28, 20) and not theirs.solid_at(20, -1)
    assert theirs.explored.any() and (theirs.explored == ours.explored).all()
    legend["~"] = 3
    play(server, client, ticks=5)
    assert client.world.get(client.world.query("tile_grid").ids[0], "tile_grid").costs == {"~": 3}


def test_the_map_follows_scenes_layers_and_a_reconnection(pair, play):
    server, client = pair
    world = server.world
    play(server, client)
    count = len(client.world)
    world.get(world.find("walls"), "map_layer").visible = False
    play(server, client)
    assert not client.world.get(client.world.tiles("walls").entity, "map_layer").visible
    world.tiles("floor").set(0, 0, 0)
    world.switch_scene("maze")
    play(server, client)
    client.reconnect()
    play(server, client)
    assert len(client.world) == count and client.world.tiles("floor").get(0, 0) != 0
    world.switch_scene(None)
    play(server, client)
    assert client.connected and len(client.world) == 0


def test_a_client_draws_an_isometric_map_as_the_server_would(tmp_path, write_game, play):
    village = Path(__file__).parents[3] / "examples/village"
    files = {str(each.relative_to(village)): each.read_bytes() for each in village.glob("assets/**/*.*")}
    settings = "name: v\nstart: isle\nview: {projection: isometric, tile: [32, 16]}\nnet: {replicate: {}}"
    game = cellengine.load(write_game({**files, "game.yaml": settings}))
    server = Server(game.new_world())
    client = server.connect_local()
    play(server, client, ticks=5)
    with game.open_renderer("svg") as renderer:
        for name, world in (("server", server.world), ("client", client.world)):
            renderer.render(world.draw())
            renderer.screenshot(tmp_path / f"{name}.svg")
    drawn = (tmp_path / "client.svg").read_text()
    assert drawn == (tmp_path / "server.svg").read_text() and len(drawn) > 10_000


@pytest.mark.parametrize("scope", [{"to": "nobody"}, {"to": "owner"}, {"channel": "red"}])
def test_what_is_scoped_is_not_streamed(pair, scope):
    server, client = pair
    world, floor = server.world, server.world.find("floor")
    world.add(floor, "net_scope", **scope)
    cost(server, client)
    assert len(client.world.query("tile_layer")) == 1 and tiles(client.world, "walls").any()
    world.remove(floor, "net_scope")
    cost(server, client)
    assert (tiles(client.world)[:32, :32] == tiles(world)[:32, :32]).all()
    world.add(world.get(floor, "node").parent, "net_scope", **scope)
    cost(server, client)
    assert client.connected and not len(client.world.query("map_layer"))
