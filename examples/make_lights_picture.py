"""Remakes docs/images/lights.png: python examples/make_lights_picture.py [FILE]."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

import cellengine

ROWS = """\
##############
#......#.....#
#......#.....#
#..#.........#
#......#..#..#
#......#.....#
###.####.....#
#......###.###
#..#.........#
#......#.....#
##############"""
VIEWS = {
    "top_down": "{size: [480, 400]}",
    "isometric": "{size: [820, 400], projection: isometric, tile: [64, 28]}",
}
LIGHTS = [
    ((4.7, 3.0), {"color": "#ffc070", "radius": 7, "intensity": 1.4}),
    ((12.2, 5.4), {"color": "#60a0ff", "radius": 6, "intensity": 1.5}),
    ((1.5, 9.3), {"color": "#ffffff", "radius": 11, "intensity": 1.2, "cone": 0.9}),
]


def paint_tiles(folder: Path) -> None:
    floor, wall = Image.new("RGBA", (64, 28)), Image.new("RGBA", (64, 60))
    diamond = [(31.5, -0.5), (64, 13.5), (31.5, 28), (-1, 13.5)]
    ImageDraw.Draw(floor).polygon(diamond, "#a8a098", "#989088")
    pen = ImageDraw.Draw(wall)
    pen.polygon([(0, 14), (31, 28), (31, 60), (0, 46)], "#b0a8a8")
    pen.polygon([(63, 14), (32, 28), (32, 60), (63, 46)], "#908890")
    pen.polygon(diamond, "#706c78")
    floor.save(folder / "floor.png")
    wall.save(folder / "wall.png")


def photograph(projection: str, folder: Path) -> Image.Image:
    (folder / "game.yaml").write_text(f"name: lit\nplugins: [lights]\nview: {VIEWS[projection]}\n")
    game, upright = cellengine.load(folder), projection == "isometric"
    world, unit = game.new_world(), 1 if upright else 32
    world.spawn(tile_grid={"rows": ROWS, "tile_size": unit}, ambient_light={"color": "#20243a"})
    world.spawn(transform={"x": 7 * unit, "y": 5.5 * unit, "z": 0.5}, camera={})
    floor = {"texture": "floor"} if upright else {"width": 32, "height": 32, "color": "#a8a098"}
    wall = {"texture": "wall", "anchor_y": 46 / 60} if upright else floor | {"color": "#706c78"}
    for character, sprite in (".", floor | {"layer": -1}), ("#", wall):
        x, y = world.grid.find(character)
        world.spawn_many(None, len(x), transform={"x": x, "y": y}, sprite=sprite)
    for (x, y), light in LIGHTS:
        world.spawn(
            transform={"x": x * unit, "y": y * unit, "rotation": -0.25 * ("cone" in light)},
            light=light | {"radius": light["radius"] * unit},  # type: ignore[operator]
            shape={"kind": "circle", "radius": 4, "color": light["color"]},
            unlit={},
        )
    figure = {"width": 14, "height": 40 if upright else 14, "anchor_y": 1, "color": "#e06050"}
    world.spawn(transform={"x": 2.5 * unit, "y": 1.6 * unit}, sprite=figure)
    with game.open_renderer() as renderer:
        renderer.render(world.draw())
        return Image.fromarray(renderer.pixels()[..., :3])


def main(file: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        (assets := Path(name) / "assets").mkdir()
        paint_tiles(assets)
        Image.fromarray(np.hstack([photograph(each, Path(name)) for each in VIEWS])).save(file, optimize=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[1] / "docs/images/lights.png")
