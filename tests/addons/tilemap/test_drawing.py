"""Maps in a running game, against pixels that are worked out here."""

import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from cellengine import CellEngineError

VIEW = "view: {size: [32, 32]}"
RED = (255, 0, 0, 255)
FRAMES = '<frame tileid="1" duration="50"/><frame tileid="2" duration="{}"/>'
ANIMATED = f'<tile id="0"><animation>{FRAMES}</animation></tile>'


def runs(world):
    return world.draw().frame(world.game.view, world.game.assets).passes[0].runs


def test_every_flip(maps, preview):
    rows = [[1 + h * maps.H + v * maps.V + d * maps.D for h in (0, 1) for v in (0, 1)] for d in (0, 1)]
    pixels, tile = (
        preview(maps.write(maps.tmx(maps.tileset(), maps.layer(rows), size=(4, 2)))),
        maps.picture(0),
    )
    expected = [
        np.hstack([each[::down, ::across] for across in (1, -1) for down in (1, -1)])
        for each in (tile, tile.swapaxes(0, 1))
    ]
    assert np.array_equal(pixels, np.vstack(expected))


def test_a_rectangle_of_an_image_at_the_size_of_the_grid(maps, preview):
    art = np.zeros((9, 9, 4), np.uint8)
    art[3:5, 2:6] = RED
    tile = '<tile id="4" x="2" y="3" width="4" height="2"><image source="a.png"/></tile>'
    for fill, rows in (("stretch", slice(0, 8)), ("preserve-aspect-fit", slice(2, 6))):
        tileset = f'<tileset firstgid="1" tilerendersize="grid" fillmode="{fill}">{tile}</tileset>'
        text, expected = maps.tmx(tileset, maps.layer([[5]]), size=(1, 1)), np.zeros((8, 8, 4), np.uint8)
        expected[rows] = RED
        assert np.array_equal(preview(maps.write(text, {"assets/a.png": maps.encoded(art)})), expected)


def test_ten_thousand_tiles_are_one_run_that_changes_only_with_them(maps):
    world = maps.world(maps.tmx(maps.tileset(), maps.layer([[1, 2] * 50] * 100), size=(100, 100)))
    before = world.hash()
    (first,) = runs(world)
    assert (len(first.sprites), world.hash()) == (10_000, before)
    world.step()
    world.spawn(transform={})
    world.restore(world.snapshot())
    floor = world.tiles("floor")
    floor.set(0, 0, 1)
    world.add(floor.entity, "transform", x=5)
    world.add(floor.entity, "map_layer", color="#ffffff80")
    assert runs(world)[0].key == first.key is not None
    floor.set(0, 0, 0)
    (changed,) = runs(world)
    assert (changed.key != first.key, len(changed.sprites)) == (True, 9_999)


def test_a_large_layer_is_culled_and_rebuilt_in_bands(maps):
    world = maps.world(maps.tmx(maps.tileset(), maps.layer([[1] * 256] * 512), size=(256, 512)))
    (seen,) = runs(world)
    world.tiles("floor").set(0, 500, 2)
    assert (len(seen.sprites), runs(world)[0].key) == (2**15, seen.key)


def test_a_change_and_its_rollback_show(maps, shot):
    world = maps.world(maps.tmx(maps.tileset(), maps.layer([[1]]), size=(1, 1)), game=VIEW)
    before, snapshot = shot(world), world.snapshot()
    world.tiles("floor").set(0, 0, 6)
    assert np.array_equal(shot(world)[16:24, 16:24], maps.picture(5))
    world.restore(snapshot)
    assert np.array_equal(shot(world), before) and np.array_equal(before[16:24, 16:24], maps.picture(0))


@pytest.mark.parametrize(("last", "frames"), [(100, [1, 1, 2, 2, 2, 2, 1]), (0, [1, 1, 2, 2, 2, 2, 2])])
def test_animations_follow_the_tick(maps, shot, last, frames):
    tileset, objects = maps.tileset(inside=ANIMATED.format(last)), maps.objects('<object gid="1" y="16"/>')
    world = maps.world(
        maps.tmx(tileset, maps.layer([[1, 8]]), objects, size=(2, 1)), game=f"{VIEW}\ntick_rate: 40"
    )
    still = set()
    for frame in frames:
        pixels = shot(world)
        assert np.array_equal(pixels[16:, 16:24], np.vstack([maps.picture(frame)] * 2))
        still.add(runs(world)[0].key)
        world.step()
    assert len(still) == 1


@pytest.mark.parametrize(
    ("how", "view", "behind", "before"),
    [
        ({}, "y_sort: true", (4, -1), (4, 9)),
        (
            {"orientation": "isometric", "tile": (8, 4)},
            "projection: isometric, tile: [8, 4]",
            (-0.1, 0.5),
            (1.1, 0.5),
        ),
    ],
)
def test_a_character_passes_behind_and_before_a_sorted_tile(maps, shot, how, view, behind, before):
    walls = maps.layer([[9]], "walls", inside=maps.properties(("sorted", "bool", "true")))
    text = maps.tmx(maps.tileset(), maps.tileset("tall", 9), maps.layer([[1]]), walls, size=(1, 1), **how)
    world = maps.world(text, game=f"view: {{size: [32, 32], {view}}}")
    giant = world.spawn(transform={}, sprite={"width": 99, "height": 99, "color": "#ff0000"})
    for (x, y), wall in ((behind, 8 * 20), (before, 0)):
        world.add(giant, "transform", x=x, y=y)
        assert (shot(world) != RED).any(-1).sum() == wall


@pytest.mark.parametrize("kind", ["flat", "sorted", "object", "image"])
def test_parallax_is_at_rest_at_the_maps_origin(maps, shot, kind):
    slow = 'parallaxx="0.5" parallaxy="0.25"'
    layer = {
        "flat": maps.layer([[1]], more=slow),
        "sorted": maps.layer([[1]], more=slow, inside=maps.properties(("sorted", "bool", "true"))),
        "object": maps.objects('<object gid="1" y="8"/>', more=slow),
        "image": f'<imagelayer {slow}><image source="ground.png"/></imagelayer>',
    }[kind]
    text = maps.tmx(maps.tileset(), layer, size=(1, 1), more='parallaxoriginx="4" parallaxoriginy="2"')
    world = maps.world(text, game="view: {size: [32, 32], y_sort: true}")
    world.add(world.find("level"), "transform", x=100)
    camera = world.spawn(transform={"x": 104, "y": 2}, camera={})
    assert np.array_equal(shot(world)[14:22, 12:20], maps.picture(0))
    world.add(camera, "transform", x=112, y=10)
    assert np.array_equal(shot(world)[12:20, 8:16], maps.picture(0))


def test_a_repeating_image_has_no_end(maps, shot):
    text = maps.tmx('<imagelayer repeatx="1" repeaty="1"><image source="wide.png"/></imagelayer>')
    world = maps.world(text, game=VIEW)
    world.spawn(transform={"x": 16 - 14 * 5000, "y": 16 + 6 * 7000}, camera={})
    assert np.array_equal(shot(world), np.tile(maps.art["wide"], (6, 3, 1))[:32, :32])


def test_a_layer_is_tinted_faded_and_hidden_with_its_objects(maps, shot):
    look = 'tintcolor="#80ff0080" opacity="0.5"'
    layers = maps.layer([[1]], more=look), maps.objects('<object gid="1" y="16"/>', more=look)
    world = maps.world(maps.tmx(maps.tileset(), *layers, size=(1, 1)), game=VIEW)
    expected = np.vstack([maps.picture(0)[..., :3] * (1, 0, 0.5) / 4] * 2)
    assert np.abs(shot(world)[16:, 16:24, :3] - expected).max() <= 1.5
    world.query("map_layer").map_layer.visible = False
    assert not shot(world)[..., :3].any()


def test_the_preview_command(maps, preview):
    path = maps.write(maps.tmx(maps.tileset(), maps.layer([[1, 0, 3], [4, 5, 6]])))

    def run(*arguments):
        command = [sys.executable, "-m", "cellengine", "preview", *arguments]
        return subprocess.run(command, cwd=path.parent, capture_output=True, text=True, timeout=120)

    assert run("level.tmx", "--screenshot", "out.png").returncode == 0
    assert np.array_equal(Image.open(path.with_name("out.png")), preview(path))
    old = '{"width": 2, "height": 1, "tilewidth": 5, "tileheight": 3, "layers": []}'
    path.with_name("old.json").write_text(old)
    assert run("old.json", "--screenshot", "old.png").returncode == 0
    assert np.array_equal(Image.open(path.with_name("old.png")), np.zeros((3, 10, 4)))
    assert "the game's own files" in run("level.tmx", "--screenshot", "ground.png").stderr
    path.write_text(maps.tmx(orientation="round"))
    refused = run("level.tmx", "--screenshot", "out.png")
    assert refused.returncode and 'level.tmx:1: map.orientation: the orientation "round"' in refused.stderr


def diamonds(maps, *, sorts):
    """A green isometric floor that fills the view, on a red ground."""
    v, u = np.indices((16, 32)) + 0.5
    art = ((abs(u - 16) / 16 + abs(v - 8) / 8 < 1)[..., None] * (0, 255, 0, 255)).astype(np.uint8)
    floor = maps.layer([[1] * 40] * 40, inside=maps.properties(("sorted", "bool", sorts)))
    text = maps.tmx(maps.tileset(size=(32, 16)), floor, size=(40, 40), tile=(32, 16), orientation="isometric")
    view = 'view: {projection: isometric, tile: [32, 16], size: [96, 64], background: "#ff0000"}'
    return maps.world(text, {"assets/ground.png": maps.encoded(art)}, view)


@pytest.mark.parametrize("snap", [False, True])
@pytest.mark.parametrize("among_shapes", [False, True])
def test_sorted_diamonds_let_no_ground_through(maps, preview, snap, among_shapes):
    world = diamonds(maps, sorts=True)
    level, camera = world.find("level"), world.spawn(transform={}, camera={"snap": snap})
    if among_shapes:
        world.spawn(transform={"x": 20, "y": 20}, shape={"kind": "circle", "color": "#0000ff"})
    with world.game.open_renderer() as renderer:
        for zoom in (1, 2, 0.37, 0.5, 1.3, 2.5):
            for x, turn, shift in ((20.013, 0, 0), (20, 0.3, 0), (20, 0, 0.027)):
                world.add(camera, "camera", zoom=zoom)
                world.add(camera, "transform", x=x, y=20, rotation=turn)
                world.add(level, "transform", x=shift)
                renderer.render(world.draw())
                assert renderer.pixels()[..., 0].max() <= 1, (zoom, x, turn, shift)


def test_a_sprite_among_sorted_tiles_keeps_its_soft_edges(maps, shot):
    pictures = []
    for sorts in (False, True):
        world = diamonds(maps, sorts=sorts)
        world.spawn(transform={"x": 20.013, "y": 20}, camera={"zoom": 1.3})
        world.spawn(transform={"x": 30, "y": 30, "z": 10}, sprite={"texture": "ground", "color": "#000000"})
        pictures.append(shot(world).astype(int))
    assert ((pictures[0][..., 1] > 130) & (pictures[0][..., 1] < 245)).any()
    assert np.abs(pictures[0] - pictures[1]).max() <= 1


@pytest.mark.parametrize(
    ("isometric", "alignment", "x", "y"),
    [
        (True, "unspecified", 4, 4),
        (True, "top", -16, -16),
        (False, "unspecified", 0, 4),
        (False, "center", 4, -6),
    ],
)
def test_a_tile_object_sorts_as_the_same_tile_in_a_layer(maps, shot, isometric, alignment, x, y):
    sorts, tileset = (
        maps.properties(("sorted", "bool", "true")),
        maps.tileset("tall", more=f'objectalignment="{alignment}"'),
    )
    how = {"size": (1, 1), "tile": (8, 4), "orientation": "isometric" if isometric else "orthogonal"}
    view = "projection: isometric, tile: [8, 4]" if isometric else "y_sort: true"
    middle = 0.5 if isometric else 2
    for layer in (maps.layer([[1]], inside=sorts), maps.objects(sorts, f'<object gid="1" x="{x}" y="{y}"/>')):
        world = maps.world(maps.tmx(tileset, layer, **how), game=f"view: {{size: [40, 40], {view}}}")
        giant = world.spawn(transform={}, sprite={"width": 99, "height": 99, "color": "#ff0000"})
        for step, wall in ((-0.05, 8 * 20), (0.05, 0)):
            world.add(giant, "transform", x=0.5, y=middle + step)
            assert (shot(world) != RED).any(-1).sum() == wall


def test_a_text_follows_its_layer(maps, shot):
    text = '<object name="{}" y="{}" {}><text color="#ffffff" pixelsize="12">HI</text></object>'
    objects = text.format("a", -16, ""), text.format("b", 0, 'visible="0"')
    cover = '<imagelayer name="cover" visible="0" offsety="-16"><image source="ground.png"/></imagelayer>'
    world = maps.world(maps.tmx(maps.objects(*objects, more='visible="0"'), cover), game=VIEW)
    things = world.find("things")
    assert not shot(world)[..., :3].any()
    world.add(things, "map_layer", visible=True)
    white = shot(world)[..., :3]
    assert white[:16].max() > 200 and not white[16:].any()
    world.add(world.children(world.find("b")), "map_text", visible=True)
    world.add(things, "map_layer", color="#00ff00")
    assert np.array_equal(shot(world)[..., :3], np.vstack([white[:16] * (0, 1, 0)] * 2))
    world.add(world.find("cover"), "map_layer", visible=True)
    assert np.array_equal(shot(world)[:16, 16:], maps.art["ground"][:, :16])
    world.add(things, "map_layer", layer=5)
    assert not np.array_equal(shot(world)[:16, 16:], maps.art["ground"][:, :16])


def test_a_tile_object_can_be_on_the_hud_and_a_map_cannot(maps, shot):
    world = maps.world(maps.tmx(maps.tileset(), maps.layer([[0]])), game=VIEW)
    world.spawn(hud={}, transform={"y": 8}, tile_object={"tile": "level.tmx#ground/2"})
    assert np.array_equal(shot(world)[:8, :8], maps.picture(2))
    world.add(world.find("level"), "hud")
    with pytest.raises(CellEngineError, match="a map cannot be drawn on the HUD"):
        world.draw()
