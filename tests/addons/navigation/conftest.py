"""Worlds whose grid is an array of bools, or a small map."""

import io

import pytest
from PIL import Image

MAP = """
<map orientation="{orientation}" width="4" height="3" tilewidth="16" tileheight="8">
 <properties><property name="open_edges" value="bottom"/></properties>
 <tileset firstgid="1" name="art" tilewidth="16" tileheight="8"><image source="art.png"/>
  <tile id="0"><properties><property name="cost" type="int" value="2"/></properties></tile>
  <tile id="2"><properties><property name="cost" type="float" value="4"/>
   <property name="dense" type="bool" value="true"/></properties></tile>
  <tile id="3"><properties><property name="ledge" type="bool" value="true"/></properties></tile>
  <tile id="1"><properties><property name="solid" type="bool" value="true"/>
   <property name="dense" type="bool" value="false"/>
   <property name="word" value="false"/></properties></tile>
 </tileset>
 <layer name="ground" width="4" height="3"><data encoding="csv">1,1,1,1,1,1,1,1,1,1,1,2</data></layer>
 <layer name="walls" width="4" height="3"><data encoding="csv">0,0,0,0,0,2,1,0,0,0,0,0</data></layer>
</map>
"""


@pytest.fixture(scope="session")
def game(make_game):
    return make_game({"game.yaml": "name: test\ntick_rate: 1\nsystems: [Movement, GridMovement]"})


@pytest.fixture(scope="session")
def world_of(game):
    def build(solid, size=(1, 1), at=(0, 0)):
        rows = solid if isinstance(solid, str) else "\n".join("".join(".#"[t] for t in r) for r in 1 * solid)
        world = game.new_world()
        place = {"x": at[0], "y": at[1], "scale_x": size[0], "scale_y": size[1]}
        world.spawn(tile_grid={"rows": rows}, transform=place, node={"name": "grid"})
        return world

    return build


@pytest.fixture(scope="session")
def map_game(make_game):
    def build(orientation="orthogonal", more=""):
        art = io.BytesIO()
        Image.new("RGBA", (64, 8), "red").save(art, "PNG")
        return make_game(
            {
                "game.yaml": f"name: test\nstart: level\nsystems: [GridMovement]\n{more}",
                "assets/art.png": art.getvalue(),
                "assets/yard.tmx": MAP.format(orientation=orientation),
                "prefabs/level.yaml": """
                    cells: {tile_grid: {layers: "ground, walls", property: solid}, node: {name: grid}}
                    children: [{prefab: yard.tmx, name: yard}]
                """,
            }
        )

    return build
