"""Broken references stop only what needs them, and a save that no longer fits its map is refused."""

import struct
import zlib

import numpy as np
import pytest

import cellengine
from cellengine import CellEngineError, CellEngineWarning

SHEET = '<tileset firstgid="9" name="x" tilewidth="8" tileheight="8"><image source="{}"/>{}</tileset>'
FRAME = '<tile id="{}"><animation><frame tileid="{}" duration="9"/></animation></tile>'
COLLECTION = '<tileset firstgid="9" name="x">{}<tile id="1"><image source="{}"/></tile></tileset>'
EMPTY = {"assets/empty.tsx": "", "assets/empty.png": b""}
BROKEN = [
    ('<tileset firstgid="9" source=":/automap-tiles.tsx"/>', "not the path of a file"),
    ('<tileset firstgid="9" source="gone.tsx"/>', '"gone.tsx" was not found'),
    ('<tileset firstgid="9" source="empty.tsx"/>', "the file is empty"),
    (SHEET.format("gone.png", ""), '"gone.png" was not found'),
    (SHEET.format("empty.png", ""), "the image is damaged"),
    (SHEET.format("", ""), "was not found"),
    (SHEET.format("ground.png", FRAME.format(0, 40)), "its animation shows tile 40"),
    (COLLECTION.format('<tile id="0"><image source="gone.png"/></tile>', "wide.png"), "gone.png"),
    (
        COLLECTION.format(FRAME.format(0, 1).replace("<anim", '<image source="wide.png"/><anim'), "gone.png"),
        "gone.png",
    ),
]


@pytest.mark.parametrize(("tileset", "words"), BROKEN)
def test_a_broken_tile_matters_only_where_it_shows(maps, tileset, words):
    hidden = maps.layer([[9, 2]], "notes", 'visible="0"'), maps.objects('<object gid="9" visible="0"/>')
    with pytest.warns(CellEngineWarning, match=words):
        world = maps.world(maps.tmx(maps.tileset(), tileset, maps.layer([[3]]), *hidden), EMPTY)
    (run,) = world.draw().frame(world.game.view, world.game.assets).passes[0].runs
    assert run.sprites.textures == ("level.tmx#ground/2,0",)
    assert world.tiles("notes").get([0, 1], 0).tolist() == [0, 2]
    with pytest.raises(CellEngineError, match=words):
        world.tiles("floor").set(0, 0, 9)
    for shown in (maps.layer([[9]]), maps.objects('<object gid="9"/>')):
        with pytest.raises(CellEngineError, match=words):
            maps.read(maps.tmx(maps.tileset(), tileset, shown), EMPTY)


def test_stale_numbers_that_nothing_shows(maps):
    tileset = maps.tileset(inside=FRAME.format(40, 41))
    group = f'<group visible="0">{maps.layer([[1, 99]])}{maps.objects("""<object gid="77"/>""")}</group>'
    tiled = maps.read(maps.tmx(tileset, group, size=(2, 1)))
    floor, things = tiled.leaves()
    assert (floor.tiles.tolist(), things.objects[0].tile) == ([[1, 0]], 0)
    for warning, words in zip(tiled.warnings, ("tile 41", "tile 99", "tile 77"), strict=True):
        assert words in warning.cause


def test_a_templates_tileset_never_stands_in_for_a_broken_one(maps):
    files = {
        "assets/tall.tsx": maps.tileset("tall"),
        "assets/a.tx": '<template><tileset firstgid="1" source="tall.tsx"/><object gid="1"/></template>',
    }
    objects = maps.objects('<object template="a.tx"/>', '<object gid="9"/>')
    with pytest.raises(CellEngineError, match=r"gone\.tsx"):
        maps.read(maps.tmx(maps.tileset(), BROKEN[1][0], objects), files)


def test_a_hidden_image_layer_needs_its_picture_once_it_is_shown(maps, tmp_path):
    text = maps.tmx('<imagelayer name="sketch" visible="0"><image source="../mock.png"/></imagelayer>')
    with pytest.warns(CellEngineWarning, match="mock.png"):
        game = maps.game(text)
    game.new_world().save(tmp_path / "save.json")
    world = game.load_world(tmp_path / "save.json")
    assert len(world.draw()) == 0
    world.add(world.find("sketch"), "map_layer", visible=True)
    with pytest.raises(CellEngineError, match=r'mock\.png" was not found'):
        world.draw()
    with pytest.raises(CellEngineError, match=r'mock\.png" was not found'):
        maps.read(text.replace('visible="0"', ""))


@pytest.mark.parametrize("stage", ["reading", "spawning"])
def test_a_broken_map_stops_only_a_game_that_names_it(maps, stage):
    wrong = maps.objects(f'<object type="orc">{maps.properties(("sprite.width", "string", "wide"))}</object>')
    text = maps.tmx(BROKEN[0][0], maps.layer([[9]])) if stage == "reading" else maps.tmx(wrong)
    words = "automap-tiles" if stage == "reading" else "sprite.width"
    holder = maps.tmx(maps.objects('<object type="auto/rule.tmx"/>'))
    files = {"assets/auto/rule.tmx": text, "assets/holder.tmx": holder, "prefabs/orc.yaml": "cells: {}"}
    with pytest.warns(CellEngineWarning, match="auto/rule.tmx cannot be spawned"):
        world = maps.world(maps.tmx(), files)
    for name in ("rule", "auto/rule.tmx", "holder"):
        with pytest.raises(CellEngineError, match=words):
            world.spawn(name)
    assert (len(world), "auto/rule.tmx" in list(world.game.prefabs)) == (1, False)
    for start, more in ((text, {}), (holder, {}), (maps.tmx(), {"prefabs/a.yaml": "prefab: holder"})):
        with pytest.raises(CellEngineError, match=words):
            maps.game(start, files | more)


@pytest.mark.parametrize(
    ("edit", "holder", "words"),
    [
        ("layer", "image", 'image_layer.texture: .* no tile or image layer "wide.png"'),
        ("namesake", "object", 'tile_object.tile: .* several tilesets called "ground"'),
        ("shrunk", "object", 'tile_object.tile: .* "ground/3,1"'),
        ("shrunk", "sprite", 'sprite.texture: .* "ground/3,1"'),
        ("map", "object", 'tile_object.tile: map "level.tmx" was not found'),
        ("map", "image", 'image_layer.texture: .*"level.tmx" was not found'),
    ],
)
def test_a_save_whose_picture_is_gone_is_refused_by_name(maps, edit, holder, words):
    held = {
        "image": '<imagelayer><image source="wide.png"/></imagelayer>',
        "object": maps.objects('<object gid="8"/>'),
        "sprite": "",
    }
    path = maps.write(maps.tmx(maps.tileset(), held[holder]))
    folder = path.parent.parent
    world = cellengine.load(folder).new_world()
    if holder == "sprite":
        world.spawn(transform={}, sprite={"texture": "level#ground/3,1"})
    world.save(folder / "save.json")
    assert len(world.game.load_world(folder / "save.json").draw()) == 1
    namesake = maps.tileset("wide", 9).replace('name="wide"', 'name="ground"')
    path.write_text(maps.tmx(maps.tileset(), namesake * (edit == "namesake")))
    if edit == "shrunk":
        path.with_name("ground.png").write_bytes(maps.encoded(maps.art["ground"][:8]))
    if edit == "map":
        path.unlink()
        (folder / "game.yaml").write_text("name: test")
    with pytest.raises(CellEngineError, match=rf"save\.json: {words}"):
        cellengine.load(folder).load_world(folder / "save.json")


@pytest.mark.parametrize("fault", ["checksum", "oversized"])
def test_a_sheet_is_read_despite_a_faulty_note_in_it(maps, fault):
    body = b"zTXtnote\0\0" + zlib.compress(b"x" * (2**22 if fault == "oversized" else 1))
    chunk = (
        struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body) ^ (fault == "checksum"))
    )
    png = maps.encoded(maps.art["ground"])
    game = maps.game(
        maps.tmx(maps.tileset(), maps.layer([[1]])), {"assets/ground.png": png[:33] + chunk + png[33:]}
    )
    assert np.array_equal(game.assets.image("level.tmx#ground/5"), maps.picture(5))
