"""A map as a prefab, and the prefabs that its objects spawn."""

import math
import warnings

import pytest

import cellengine
from cellengine import CellEngineError, CellEngineWarning

FILES = {
    "cells/guard.json": {
        "hp": {"type": "u8", "default": 9},
        "speed": 1,
        "mood": {"type": "enum", "values": ["calm", "angry"]},
        "friend": {"type": "entity"},
        "slots": {"type": "u8", "shape": [2]},
        "loot": {"type": "json"},
    },
    "prefabs/orc.yaml": """
        cells: {guard: {speed: 3}, velocity: {}, transform: {z: 2, scale_x: 2}, sprite: {width: 4, height: 4}}
        children: [{name: club, cells: {transform: {x: 1}}}]
    """,
    "prefabs/coin.yaml": "cells: {guard: {}}",
}


def orc(maps, *properties, more=""):
    return f'<object id="1" type="orc" x="5" y="6" {more}>{maps.properties(*properties)}</object>'


def test_an_object_spawns_its_prefab_with_its_properties(maps):
    tint = maps.properties(("color", "color", "#80ff0000"), ("texture", "file", "ground.png"))
    first = orc(
        maps,
        ("hp", "int", 50),
        ("guard.mood", "string", "angry"),
        ("friend", "object", 2),
        ("slots", "string", "[3, 4]"),
        ("loot", "string", "{&quot;gold&quot;: 2}"),
        ("collider.radius", "string", "2.5"),
        more='name="boss" rotation="90"',
    ).replace("</properties>", f'<property name="sprite" type="class">{tint}</property></properties>')
    world = maps.world(maps.tmx(maps.objects(first, '<object id="2" class="orc" x="1" y="20"/>')), FILES)
    boss, other = world.find("boss"), world.find("orc")
    guard, sprite = world.get(boss, "guard"), world.get(boss, "sprite")
    assert (guard.hp, guard.speed, guard.mood, guard.friend) == (50, 3, "angry", other)
    assert (guard.slots, guard.loot, world.get(boss, "collider").radius) == ([3, 4], {"gold": 2}, 2.5)
    assert (sprite.color, sprite.texture, sprite.width) == ("#ff000080", "ground.png", 4)
    assert world.world_position(boss) == (5, 6, 2)
    assert world.get(boss, "transform").rotation == pytest.approx(math.pi / 2)
    assert (world.get(other, "guard").hp, world.world_position(world.find("club", under=other))) == (
        9,
        (3, 20, 2),
    )


@pytest.mark.parametrize(
    ("written", "words"),
    [
        (("hp", "int", 300), "guard.hp: 300 is out of range"),
        (("hp", "float", 1.5), "not a whole number"),
        (("mood", "string", "angy"), 'Did you mean "angry"?'),
        (("guard.hpp", "int", 1), 'Did you mean "hp"?'),
        (("gaurd.hp", "int", 1), 'Did you mean "guard"?'),
        (("x", "int", 1), '"velocity.x"'),
        (("friend", "object", 77), "no object with the id 77"),
        (("friend", "string", "bob"), "takes one object"),
        (("node.parent", "object", 1), "cannot set it"),
    ],
)
def test_a_wrong_property_is_refused_at_its_line(maps, written, words):
    with pytest.raises(CellEngineError) as caught:
        maps.game(maps.tmx(maps.objects(orc(maps, written))), FILES)
    (problem,) = caught.value.problems
    assert words in str(problem)
    assert (problem.file.endswith("assets/level.tmx"), problem.line) == (True, 4)


def test_a_templates_wrong_property_is_refused_in_the_template(maps):
    files = {**FILES, "assets/orc.tx": f"<template>{orc(maps, ('hp', 'int', -1))}</template>"}
    with pytest.raises(CellEngineError, match=r"assets/orc\.tx:2: guard\.hp"):
        maps.game(maps.tmx(maps.objects('<object template="orc.tx"/>')), files)


def test_slips_draw_warnings(maps):
    text = maps.tmx(
        maps.objects(orc(maps, ("sped", "int", 1)), '<object type="Coin"/>', '<object type="zone"/>')
    )
    with pytest.warns(CellEngineWarning) as caught:
        world = maps.world(text, FILES, "view: {projection: isometric}")
    view, kind, field = (str(each.message) for each in caught)
    assert "top_down" in view and 'Did you mean "coin"?' in kind and 'Did you mean "speed"?' in field
    assert world.get(world.find("orc"), "map_object").properties == {"sped": 1}


def test_a_prefab_shows_its_objects_tile_unless_it_has_a_look(maps):
    tileset = maps.tileset(inside=f'<tile id="0" type="coin">{maps.properties(("hp", "int", 2))}</tile>')
    objects = maps.objects('<object gid="1"/>', f'<object gid="{2 + maps.H}" type="orc"/>')
    world = maps.world(maps.tmx(tileset, objects), FILES)
    coin, foe = world.find("coin"), world.find("orc")
    assert world.get(coin, "guard").hp == 2
    assert world.has(coin, "tile_object") and not world.has(foe, "tile_object")
    assert world.get(foe, "transform").scale_x == -2


def test_an_isometric_world_is_measured_in_tiles(maps):
    objects = maps.objects(
        '<object name="zone" x="8" y="2" width="4" height="12"/>',
        '<object name="way" x="0" y="0"><polyline points="0,0 4,8"/></object>',
        more='offsety="-8"',
    )
    with warnings.catch_warnings(action="error"):
        text = maps.tmx(objects, orientation="isometric", tile=(8, 4))
        world = maps.world(text, game="view: {projection: isometric, tile: [8, 4]}")
    zone = world.get(world.find("zone"), "map_object")
    assert (world.world_position(zone.eid), zone.width, zone.height) == ((2, 0.5, 2), 1, 3)
    assert world.get(world.find("way"), "map_object").points == [[0, 0], [1, 2]]


def test_a_map_is_named_like_a_prefab_and_nests_in_one(maps):
    floor = maps.tmx(maps.objects('<object name="gate" type="cave" x="3"/>'))
    files = {
        "assets/maps/cave.tmx": floor,
        "prefabs/level.yaml": "{prefab: maps/cave, overrides: {things/gate: {transform: {y: 4}}}}",
    }
    world = maps.world(maps.tmx(), files)
    for name in ("cave", "cave.tmx", "maps/cave", "maps/cave.tmx"):
        assert world.world_position(world.find("gate", under=world.spawn(name))) == (3, 0, 0)
    assert world.world_position(world.find("gate", under=world.spawn("level"))) == (3, 4, 0)
    assert len(world.children(world.spawn("level.tmx"))) == 0


def test_a_map_and_a_prefab_that_hold_each_other_are_refused(maps):
    with pytest.raises(CellEngineError, match="cycle"):
        maps.game(maps.tmx(maps.objects('<object type="door"/>')), {"prefabs/door.yaml": "prefab: level"})


def test_a_problem_names_the_map_the_way_the_game_was_named(maps, monkeypatch):
    folder = maps.write(maps.tmx(orientation="round")).parent.parent
    monkeypatch.chdir(folder.parent)
    with pytest.raises(CellEngineError) as caught:
        cellengine.load(folder.name)
    assert [problem.file for problem in caught.value.problems] == [f"{folder.name}/assets/level.tmx"]


@pytest.mark.parametrize(
    ("middle", "numbers"),
    [
        (lambda m: m.objects("<object/>"), [-3, -2, -1]),
        (lambda m: m.objects('<object type="coin"/>'), [-1, 0, 1]),
        (lambda m: m.objects(m.properties(("sorted", "bool", "true"))), [-1, 0, 1]),
        (lambda m: m.objects(m.properties(("layer", "int", "40"))), [-3, 40, -1]),
    ],
)
def test_layers_are_numbered_around_the_sprites(maps, middle, numbers):
    text = maps.tmx("<imagelayer/>", middle(maps), "<group><imagelayer/></group>")
    assert (
        maps.world(text, FILES, "view: {y_sort: true}").query("map_layer").map_layer.layer.tolist() == numbers
    )


def test_a_prefab_is_drawn_at_the_height_of_its_layer(maps):
    lamp = """
        cells: {sprite: {}}
        children:
          - {name: shadow, cells: {shape: {layer: -1}, text: {layer: 3}}}
          - {cells: {hud: {}}, children: [{name: icon, cells: {sprite: {}}}]}
    """
    fixed = f'<object name="fixed" type="lamp">{maps.properties(("sprite.layer", "int", 9))}</object>'
    low, high = (f'<object name="{name}" type="lamp"/>' for name in ("low", "high"))
    text = maps.tmx(maps.tileset(), maps.objects(low), maps.layer([[1]]), maps.objects(high, fixed))
    world = maps.world(text, {"prefabs/lamp.yaml": lamp})
    assert world.get(world.find("floor"), "map_layer").layer == 1
    for name, numbers in (("low", [0, -1, 3, 0]), ("high", [2, 1, 5, 0]), ("fixed", [9, 1, 5, 0])):
        root = world.find(name)
        shadow, icon = world.find("shadow", under=root), world.find("icon", under=root)
        drawn = (root, "sprite"), (shadow, "shape"), (shadow, "text"), (icon, "sprite")
        assert [world.get(*each).layer for each in drawn] == numbers


@pytest.mark.parametrize(
    ("order", "numbers"),
    [
        ("floor people walls zones people", [-1, 0, 0, 2, 0]),
        ("people floor walls floor people", [-2, -1, 0, 1, 2]),
        ("walls birds people", [0, 1, 2]),
    ],
)
def test_people_sort_with_the_walls_next_to_them(maps, order, numbers):
    layers = {
        "floor": maps.layer([[1]]),
        "walls": maps.layer([[1]], inside=maps.properties(("sorted", "bool", "true"))),
        "zones": maps.objects("<object/>"),
        "people": maps.objects(orc(maps)),
        "birds": maps.objects(maps.properties(("sorted", "bool", "false")), orc(maps)),
    }
    text = maps.tmx(maps.tileset(), *map(layers.get, order.split()))
    world = maps.world(text, FILES, "view: {y_sort: true}")
    assert world.query("map_layer").map_layer.layer.tolist() == numbers


@pytest.mark.parametrize(
    ("layer", "own", "words"),
    [
        ('visible="0"', "", "its layer is hidden"),
        ("", 'visible="0"', "the object is hidden"),
        ('opacity="0.5"', "", "its layer has an opacity"),
        ("", 'opacity="0.5"', "the object has an opacity"),
        ('parallaxx="0.5"', "", "its layer has parallax"),
    ],
)
def test_a_look_that_a_prefab_does_not_take_draws_one_warning(maps, layer, own, words):
    objects = f'<object type="coin" {own}/>', orc(maps, more=own), orc(maps, more=own)
    with pytest.warns(CellEngineWarning, match=f'level.tmx:4: prefab "orc" .*{words}') as caught:
        world = maps.world(maps.tmx(maps.objects(*objects, more=layer)), FILES)
    assert (len(caught), world.query("sprite").sprite.color.tolist()) == (1, [[255] * 4] * 2)
