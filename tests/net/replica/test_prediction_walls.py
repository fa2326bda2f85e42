"""A client predicts against colliders, grids and streamed tiles."""

import io

import pytest
from PIL import Image

from ..predicted import REPLICATE, SYSTEMS, Match, assert_agree, play, prefab, shooter


@pytest.mark.parametrize("mover", ["GridMovement", "Collide"])
def test_walls_are_predicted(make_game, mover):
    body = {"radius": 3, "response": "block"}
    hero = {"hero": {}, "transform": {"x": 15.3, "y": 15.7}, "velocity": {}, "collider": body}
    box = {"shape": "box", "width": 20, "height": 400, "response": "fixed"}
    wall = {"transform": {"x": 40, "y": 20}, "collider": box}
    if mover == "GridMovement":
        hero["grid_mover"], wall = {}, {"tile_grid": {"tile_size": 10, "rows": "####\n#..#\n#..#\n####"}}
    files = {"prefabs/hero.yaml": prefab(**hero), "prefabs/wall.yaml": prefab(**wall)}
    systems = [*SYSTEMS, {"system": mover, "side": "shared"}]
    net = {"from_prefab": ["collider", "grid_mover"]}
    match = Match(make_game(shooter(files, systems=systems, config={"start": "wall"}, **net)), latency=0.1)
    play(match, [([("set", "move", 1, 0.1)], 40), ([("set", "move", 0, 0)], 70)])
    assert match.true(match.avatar)[0] == pytest.approx(27, abs=0.1)
    assert match.client.prediction.corrections == 0
    assert_agree(match)


YARD = """
<map orientation="orthogonal" width="4" height="1" tilewidth="16" tileheight="16">
 <tileset firstgid="1" name="art" tilewidth="16" tileheight="16"><image source="art.png"/></tileset>
 <layer name="walls" width="4" height="1"><data encoding="csv">0,0,1,0</data></layer>
</map>
"""


def test_a_streamed_maps_tiles_stop_a_predicted_mover_until_they_are_edited(make_game):
    art = io.BytesIO()
    Image.new("RGBA", (16, 16), "red").save(art, "PNG")
    files = {
        "assets/art.png": art.getvalue(),
        "assets/yard.tmx": YARD,
        "prefabs/level.yaml": {**prefab(tile_grid={"layers": "walls"}), "children": [{"prefab": "yard.tmx"}]},
        "prefabs/hero.yaml": prefab(hero={}, transform={"x": 8, "y": 8}, velocity={}, grid_mover={}),
    }
    options = {"config": {"start": "level"}, "from_prefab": ["grid_mover"]}
    match = Match(make_game(shooter(files, systems=[*SYSTEMS, "GridMovement"], **options)), latency=0.1)
    play(match, [([("set", "move", 1, 0.1)], 40), ([("set", "move", 0, 0)], 20)])
    assert match.shown(match.avatar)[0] == pytest.approx(32, abs=0.1)
    match.world.grid.set_solid(40, 8, False)
    play(match, [([], 15), ([("set", "move", 1, 0)], 40)])
    assert match.shown(match.avatar)[0] == pytest.approx(64, abs=0.1)
    assert match.client.prediction.corrections == 0
    terrain = match.replica.grid.source.refresh().terrain
    match.world.get(match.avatar, "transform").x = 50
    match.run(30)
    assert match.client.prediction.corrections and match.replica.grid.source.refresh().terrain is terrain


@pytest.mark.parametrize("listed", [True, False])
def test_a_streamed_maps_shapes_are_a_clients_colliders_until_they_are_edited(make_game, listed):
    art = io.BytesIO()
    Image.new("RGBA", (16, 16), "red").save(art, "PNG")
    shape = '<tile id="0"><objectgroup><object x="4" width="8" height="16"/></objectgroup></tile></tileset>'
    wall = '<object x="56" y="-900" width="8" height="916"/><object name="rock" gid="1" x="2000" y="16"/>'
    wall = f'<objectgroup name="collision">{wall}</objectgroup></map>'
    yard = YARD.replace("</tileset>", shape).replace("</map>", wall).replace("<layer", '<layer mode="screen"')
    body = {"radius": 3, "response": "block"}
    hero = prefab(hero={}, transform={"x": 8, "y": 8}, velocity={}, collider=body)
    files = {"assets/art.png": art.getvalue(), "assets/yard.tmx": yard, "prefabs/hero.yaml": hero}
    systems = [*SYSTEMS, {"system": "Collide", "side": "shared"}]
    net = {"replicate": {**REPLICATE, "collider": "all"}} if listed else {"from_prefab": ["collider"]}
    game = shooter(files, systems=systems, config={"start": "yard.tmx"}, view={"radius": 200}, **net)
    match = Match(make_game(game), latency=0.1)
    play(match, [([], 15)])
    assert match.replica.spatial.ray(20, 8, 99, 8).x == 36 and len(match.replica.query("collider")) == 4
    assert match.replica.get(match.replica.tiles("walls").entity, "map_layer").blend == "screen"
    match.world.tiles("walls").set(2, 0, 0)
    assert match.replica.spatial.ray(1990, 8, 2100, 8).x == 2004
    match.world.get(match.world.find("rock"), "tile_object").width = 32
    play(match, [([], 15), ([("set", "move", 1, 0)], 40), ([("set", "move", 0, 0)], 20)])
    assert match.replica.spatial.ray(1990, 8, 2100, 8).x == 2008
    assert match.replica.spatial.ray(99, 8, 20, 8).x == 64 and len(match.replica.query("collider")) == 3
    assert match.shown(match.avatar)[0] == pytest.approx(53, abs=0.1)
    assert match.client.prediction.corrections == 0
