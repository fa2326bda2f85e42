"""Reading Tiled's files: what people have is accepted, and the rest is refused with its place."""

import base64
import gzip
import importlib
import json
import re
import subprocess
import sys
import tracemalloc
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cellengine
from cellengine import CellEngineError
from cellengine.addons.tilemap.tiled.properties import plain
from cellengine.addons.tilemap.tiled.reader import read_map

zstd = importlib.import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
TILES = [1, 0, 3 + 2**31, 8 + 2**30 + 2**29, 5, 6]
RAW = np.array(TILES, "<u4").tobytes()
PACKERS = {"": bytes, "zlib": zlib.compress, "gzip": gzip.compress, "zstd": zstd.compress}
GROUND = {"firstgid": 1, "name": "ground", "tilewidth": 8, "tileheight": 8, "image": "ground.png"}


def packed(raw, compression):
    return base64.b64encode(PACKERS[compression](raw)).decode()


def with_data(maps, data):
    return maps.tmx(maps.tileset(), f'<layer name="floor" width="3" height="2">{data}</layer>')


def tmj(*layers, **more):
    head = {
        "type": "map",
        "orientation": "orthogonal",
        "width": 3,
        "height": 2,
        "tilewidth": 8,
        "tileheight": 8,
    }
    return {**head, "tilesets": [GROUND], "layers": layers, **more}


def tile_layer(data=TILES, **more):
    return {"type": "tilelayer", "name": "floor", "width": 3, "height": 2, "data": data, **more}


def refusal(maps, text, files=None, name="level.tmx"):
    with pytest.raises(CellEngineError) as caught:
        maps.read(text, files, name)
    (problem,) = caught.value.problems
    return problem


@pytest.mark.parametrize("compression", PACKERS)
def test_base64_in_both_formats(maps, compression):
    text = packed(RAW, compression)
    xml = with_data(maps, f'<data encoding="base64" compression="{compression}">\n  {text}\n </data>')
    other = tmj(tile_layer(text, encoding="base64", compression=compression))
    for tiled in (maps.read(xml), maps.read(other, name="level.tmj")):
        assert tiled.layers[0].tiles.ravel().tolist() == TILES


def test_tiles_as_xml_csv_and_a_json_list(maps):
    elements = "".join(f'<tile gid="{tile}"/>' if tile else "<tile/>" for tile in TILES)
    listed = ",\r\n".join(map(str, TILES))
    for text in (
        with_data(maps, f"<data>{elements}</data>"),
        with_data(maps, f'<data encoding="csv">\n{listed},\n</data>'),
        tmj(tile_layer()),
        tmj(tile_layer([*map(float, TILES[:-1]), "6"])),
    ):
        assert maps.read(text).layers[0].tiles.ravel().tolist() == TILES


def test_json_chunks_at_negative_places(maps):
    chunks = [{"x": -2, "y": -17, "width": 3, "height": 2, "data": TILES}]
    tiled = maps.read(tmj({"type": "tilelayer", "chunks": chunks}, infinite=True))
    assert tiled.bounds == (-16, -32, 32, 32)
    assert tiled.layers[0].tiles[15:17, 14:17].ravel().tolist() == TILES


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
        lambda text: ('<?xml version="1.0" encoding="UTF-16"?>' + text).encode("utf-16"),
        lambda text: ('<?xml version="1.0" encoding="ISO-8859-1"?>' + text).encode("latin-1"),
        lambda text: ('\n <?xml version="1.0"?><!DOCTYPE map SYSTEM "map.dtd">' + text).encode(),
    ],
)
def test_however_an_editor_saved_it(maps, encode):
    tiled = maps.read(encode(maps.tmx(maps.tileset(), maps.layer([[1, 2, 3], [4, 5, 6]], "café"))))
    assert tiled.layers[0].name == "café"


@pytest.mark.parametrize(("kind", "tolerance"), [("BMP", 0), ("JPEG", 3), ("GIF", 0)])
def test_other_images_outside_the_assets_through_backslashes(maps, kind, tolerance):
    sheet = np.full((8, 8, 4), (200, 100, 50, 255), np.uint8)
    tileset = maps.tileset().replace("ground.png", "..\\..\\art\\a.img").replace('firstgid="1" ', "")
    files = {"art/a.img": maps.encoded(sheet, kind), "assets/sets/a.tsx": tileset}
    game = maps.game(maps.tmx('<tileset firstgid="1" source="sets\\a.tsx"/>'), files)
    assert np.abs(game.assets.image("level.tmx#ground/0").astype(int) - sheet).max() <= tolerance


def test_a_class_is_written_as_type_or_as_class(maps):
    objects = maps.objects('<object type="a"/>', '<object class="b"/>')
    assert [each.kind for each in maps.read(maps.tmx(objects)).layers[0].objects] == ["a", "b"]


def test_properties_of_every_type_are_the_same_in_both_formats(maps):
    xml = """<properties><property name="note">two\nlines</property>
        <property name="n" type="int" value="-3"/><property name="f" type="float" value="0.5"/>
        <property name="c" type="color" value="#80ff0000"/>
        <property name="file" type="file" value="../x/a.ogg"/>
        <property name="o" type="object" value="7"/>
        <property name="l" type="list"><item type="int" value="1"/><item value="a"/></property>
        <property name="k" type="class" propertytype="K"><properties>
        <property name="on" type="bool" value="true"/>
        <property name="inner" type="class"><properties><property name="c" type="color" value="#ff0000ff"/>
        </properties></property></properties></property></properties>"""
    rows = [
        ("note", "string", "two\nlines"),
        ("n", "int", -3),
        ("f", "float", 0.5),
        ("c", "color", "#80ff0000"),
    ]
    rows += [("file", "file", "../x/a.ogg"), ("o", "object", 7)]
    rows += [("l", "list", [{"type": "int", "value": 1}, {"type": "string", "value": "a"}])]
    rows += [("k", "class", {"on": True, "inner": {"c": "#ff0000ff"}})]
    listed = [dict(zip(("name", "type", "value"), row, strict=True)) for row in rows]
    for text in (maps.tmx(xml), tmj(properties=listed)):
        tiled = maps.read(
            text, name="maps/level.tmx", files={"assets/maps/ground.png": maps.encoded(maps.art["ground"])}
        )
        assert plain(tiled.properties, tiled.file.parent.parent) == {
            "note": "two\nlines",
            "n": -3,
            "f": 0.5,
            "c": "#ff000080",
            "file": "x/a.ogg",
            "o": 7,
            "l": [1, "a"],
            "k": {"on": True, "inner": {"c": "#0000ff"}},
        }


def test_json_from_before_tiled_1_2(maps):
    tileset = {**GROUND, "tiles": {"1": {"type": "wall"}}, "tileproperties": {"2": {"cost": 3}}}
    old = tmj(tilesets=[tileset], properties={"music": "a"})
    del old["type"]
    tiled = maps.read(old)
    assert tiled.properties["music"].value == "a"
    assert (tiled.palette.classes, tiled.palette.described[3].properties["cost"].value) == ({"wall": [2]}, 3)


def test_an_object_lies_over_its_template_and_its_tile(maps):
    def health(**members):
        rows = [(name, "int", value) for name, value in members.items()]
        return f'<properties><property name="h" type="class">{maps.properties(*rows)}</property></properties>'

    files = {
        "assets/tall.tsx": maps.tileset(
            "tall", inside=f'<tile id="1" type="tree">{health(a=1, b=1, c=1)}</tile>'
        ),
        "assets/t/tree.tx": f"""<template><tileset firstgid="5" source="../tall.tsx"/>
            <object name="oak" gid="{6 + maps.H}" width="16" height="40">{health(b=2, c=2)}</object>
            </template>""",
        "assets/t/path.tj": {
            "type": "template",
            "object": {"polyline": [{"x": 0, "y": 1}, {"x": 2, "y": 3}]},
        },
    }
    objects = maps.objects(
        f'<object template="t/tree.tx" height="30">{health(c=3)}</object>',
        '<object template="t/tree.tx" name="" gid="2"/>',
        '<object template="t/path.tj"/>',
    )
    tiled = maps.read(maps.tmx(maps.tileset(), objects), files)
    oak, other, path = tiled.layers[0].objects
    assert (oak.name, oak.kind, oak.width, oak.height, oak.tile) == ("oak", "tree", 16, 30, 10 + maps.H)
    assert plain(oak.properties, tiled.file.parent) == {"h": {"a": 1, "b": 2, "c": 3}}
    assert (other.name, other.kind, other.tile) == ("", "", 2)
    assert (path.shape, path.points) == ("polyline", ((0, 1), (2, 3)))


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("orthogonal", "round", 1, 'orientation "round" is not supported'),
        ('"orthogonal"', '"hexagonal" hexsidelength="-8"', 1, "leave no room"),
        ('"orthogonal"', '"oblique" skewx="8" skewy="8"', 1, "flattens the map"),
        ('name="floor"', 'mode="hue"', 4, 'blend mode "hue" is not supported'),
        ('"csv"', '"base85"', 5, 'encoding "base85" is not supported'),
        ('"csv"', '"base64" compression="lz4"', 5, 'compression "lz4" is not supported'),
        ('<image source="ground.png"/>', "<image><data/></image>", 3, "embedded"),
        ("ground.png", "Ground.png", 3, '"Ground.png" was not found'),
        ("ground.png", "level.tmx", 3, "format is not supported"),
        ("ground.png", "https://example.invalid/a.png", 3, "not the path of a file"),
        ("5,6", "5,9", 5, "tile 9, at (2, 1), is in none of the tilesets"),
        ("5,6", "5", 5, "5 tiles, where 3 x 2 belong"),
        ("5,6", "5,,6", 5, "not whole numbers"),
        ("5,6", "5,6.5", 5, "not whole numbers"),
        ("5,6", "5,4294967302", 5, "too large"),
        ('name="floor"', 'opacity="0,5"', 4, '"0,5" is not a number'),
        ('name="floor"', 'offsetx="nan"', 4, '"nan" is not a number'),
        ('name="floor"', 'x="1"', 4, "outside the map's 3 x 2"),
        ("</layer>", "", 6, "XML is damaged"),
        ("<map", '<!DOCTYPE m [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><map', 1, "entities"),
        ("<layer", "<group>" * 300 + "<layer", 4, "nested more than"),
        ('width="3"', 'width="16000000"', 1, "which is the limit"),
        ('firstgid="1"', 'firstgid="2000000000"', 2, "which is the limit"),
    ],
)
def test_a_mistake_is_refused_with_its_line(maps, old, new, line, words):
    problem = refusal(maps, maps.tmx(maps.tileset(), maps.layer([[1, 2, 3], [4, 5, 6]])).replace(old, new, 1))
    assert words in problem.cause
    assert (problem.file.endswith("level.tmx"), problem.line) == (True, line)


def test_a_json_mistake_after_the_tiles_has_its_line(maps):
    text = json.dumps(tmj(tile_layer(), {"type": "objectgroup", "objects": [{"x": "far"}]}), indent=1)
    assert refusal(maps, text).line == text.count("\n", 0, text.index('"far"'))
    assert "not whole numbers" in refusal(maps, tmj(tile_layer([1, 2, 3, 4, 5, -6]))).cause
    assert 'holds a "tileset"' in refusal(maps, {"type": "tileset"}).cause


@pytest.mark.parametrize("compression", ["zlib", "gzip", "zstd"])
def test_a_bomb_is_not_expanded_and_a_stump_is_noticed(maps, compression):
    head = f'<data encoding="base64" compression="{compression}">'
    path = maps.write(with_data(maps, f"{head}{packed(bytes(2**25), compression)}</data>"))
    read_map(maps.write(maps.tmx(maps.tileset())))
    tracemalloc.start()
    with pytest.raises(CellEngineError, match="more than the 3 x 2 tiles"):
        read_map(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**22
    stump = base64.b64encode(PACKERS[compression](RAW)[:-2]).decode()
    assert "cut short" in refusal(maps, with_data(maps, f"{head}{stump}</data>")).cause


def test_chunks_far_apart_are_refused_before_memory_is_taken(maps):
    text = maps.tmx(maps.tileset(), maps.chunks({(0, 0): 1, (10**6, 10**6): 1}), more='infinite="1"')
    assert "which is the limit" in refusal(maps, text).cause


def test_a_template_cannot_multiply_its_properties_without_end(maps):
    template = f"<template><object>{maps.properties(('a', 'string', 'x' * 2**20))}</object></template>"
    text = maps.tmx(maps.objects(*['<object template="a.tx"/>'] * 99))
    assert "the limit" in refusal(maps, text, {"assets/a.tx": template}).cause


def test_check_finds_a_tileset_image_that_is_cut_short(maps):
    path = maps.write(maps.tmx(maps.tileset()), {"assets/ground.png": maps.encoded(maps.art["ground"])[:200]})
    command = [sys.executable, "-m", "cellengine", "check", path.parent.parent]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert result.returncode and "assets/ground.png: the image is damaged" in result.stderr


def rich_tmx(maps):
    moved = maps.properties(("x", "float", 2))
    frames = '<tile id="0" type="a"><animation><frame tileid="1" duration="5"/></animation></tile>'
    objects = maps.objects(
        f'<object id="1" type="orc" gid="2" x="1" width="4">{moved}</object>',
        '<object id="2" rotation="3"><polygon points="0,0 1,2"/></object>',
        '<object width="9"><text pixelsize="9" wrap="1" color="#ff0000">a</text></object>',
    )
    data = f'<data encoding="base64" compression="zlib">{packed(RAW, "zlib")}</data>'
    return maps.tmx(
        maps.tileset(more='margin="0" spacing="0"', inside=f'<tileoffset x="1" y="1"/>{frames}'),
        '<tileset firstgid="20" name="c"><tile id="1" x="1" width="3"><image source="wide.png"/></tile>',
        "</tileset>",
        f'<group parallaxx="0.5" opacity="1"><layer width="3" height="2">{data}</layer></group>',
        maps.layer(
            [[1, 21, 3], [4, 5, 6]], inside=maps.properties(("layer", "int", 3), ("sorted", "bool", "true"))
        ),
        '<imagelayer repeatx="1" offsety="2"><image source="wide.png"/></imagelayer>',
        objects,
        more='infinite="0"',
    )


def rich_tmj(_):
    orc = {
        "id": 1,
        "type": "orc",
        "gid": 2,
        "properties": [{"name": "transform", "type": "class", "value": {"z": 1}}],
    }
    objects = [orc, {"polygon": [{"x": 0, "y": 1}]}, {"text": {"text": "a", "pixelsize": 9}}]
    chunked = {"type": "tilelayer", "chunks": [{"x": -1, "y": 0, "width": 3, "height": 2, "data": TILES}]}
    group = {
        "type": "group",
        "layers": [chunked, {"type": "imagelayer", "image": "wide.png", "repeaty": True}],
    }
    tileset = {**GROUND, "tiles": [{"id": 0, "animation": [{"tileid": 1, "duration": 5}]}]}
    return json.dumps(
        tmj(group, {"type": "objectgroup", "objects": objects}, tilesets=[tileset], infinite=True)
    )


JUNK = [
    "",
    "0",
    "-1",
    "1e30",
    "1e-320",
    "99999",
    "2147483648",
    "nan",
    "é",
    "[]",
    "{}",
    "null",
    '"',
    "<",
    "true",
    "\\u0000",
]


@pytest.mark.filterwarnings("error", "ignore::cellengine.CellEngineWarning")
@pytest.mark.parametrize("build", [rich_tmx, rich_tmj])
def test_a_mutated_map_is_drawn_or_refused_with_its_file(maps, build):
    path = maps.write(build(maps), {"prefabs/orc.yaml": "cells: {transform: {}}"})
    tokens = re.findall(r"[\w.#=+/-]*\w|.", build(maps), re.DOTALL)
    values = [index for index, token in enumerate(tokens) if token[-1].isdigit()]
    outcomes = set()

    @settings(max_examples=150)
    @given(
        st.dictionaries(
            st.sampled_from(values) | st.integers(0, len(tokens) - 1),
            st.sampled_from(JUNK + tokens[::9]),
            max_size=2,
        )
    )
    def check(changes):
        path.write_text("".join(changes.get(index, token) for index, token in enumerate(tokens)), "utf-8")
        try:
            game = cellengine.load(path.parent.parent)
        except CellEngineError as failure:
            assert failure.problems and all(problem.file == str(path) for problem in failure.problems)
            outcomes.add("refused")
        else:
            game.new_world().draw().frame(game.view, game.assets)
            outcomes.add("drawn")

    check()
    assert outcomes == {"refused", "drawn"}
