"""Draws the picture in docs/drawing/coordinates.md: python examples/make_coordinates.py [FOLDER]."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import cellengine
from cellengine.draw import Camera

VIEWS = {
    "top_down, at zoom 50": "projection: top_down",
    "isometric, tile: [96, 48]": "projection: isometric, tile: [96, 48]",
    "dimetric, tile: [104, 36], z_scale: 64": "projection: dimetric, tile: [104, 36], z_scale: 64",
    "matrix: [[56, -24, 0], [0, 40, -56]]": "projection: matrix, matrix: [[56, -24, 0], [0, 40, -56]]",
}
AXES = {"x": ((3.5, 0, 0), "#c83c32"), "y": ((0, 3.5, 0), "#2c8a3e"), "z": ((0, 0, 1.2), "#2f62c8")}
INK, GRID, GOLD = "#30343c", "#b9bec8", "#e09a1e"
PANEL = 420, 320


def panel(title: str, game: cellengine.Game) -> np.ndarray:
    flat = game.view.projection == "top_down"
    zoom = 50 if flat else 1
    world, picture = game.new_world(), cellengine.DrawList()
    world.spawn(transform={"x": 1.2, "y": 1.2}, camera={"zoom": zoom})
    picture.add_camera(Camera(1.2, 1.2, zoom=zoom))

    def label(text: str, at: tuple[float, ...], color: str, right: int, down: int, align: str) -> None:
        x, y = np.round(world.to_screen(*at))
        look = {"color": color, "size": 14, "align": align, "valign": "middle", "screen": (0, 0)}
        cellengine.add_text(picture, game.assets, x + right, y + down, value=text, **look)

    steps = np.arange(4)
    picture.add_lines(steps, 0, to_x=steps, to_y=3, color=GRID, width=1.2 / zoom)
    picture.add_lines(0, steps, to_x=3, to_y=steps, color=GRID, width=1.2 / zoom)
    for name, (tip, color) in AXES.items():
        if not (flat and name == "z"):
            picture.add_lines(
                0, 0, to_x=tip[0], to_y=tip[1], to_z=tip[2], color=color, width=3 / zoom, layer=1
            )
            picture.add_circles(*tip, radius=4 / zoom, color=color, layer=1)
            label(name, tip, color, -14 if name == "y" else 14, 0, "center")
    picture.add_lines(2, 1, to_x=2, to_y=1, to_z=1, color=GOLD, width=2 / zoom, layer=2)
    picture.add_circles(2, 1, radius=3 / zoom, color=GOLD, layer=2)
    picture.add_sprites(2, 1, 1, width=16 / zoom, height=16 / zoom, color=GOLD, layer=3)
    label("(0, 0, 0)", (0, 0, 0), INK, -8, -12, "right")
    label("(2, 1, 1)", (2, 1, 1), INK, 13, -11, "left")

    cellengine.add_text(picture, game.assets, 12, 8, value=title, color=INK, screen=(0, 0))
    picture.add_rectangles(0, 0, width=PANEL[0], height=PANEL[1], border=1, color=GRID, screen=(0.5, 0.5))
    with game.open_renderer() as renderer:
        renderer.render(picture)
        return renderer.pixels()


def main(folder: Path) -> None:
    panels = []
    for title, view in VIEWS.items():
        with tempfile.TemporaryDirectory() as scratch:
            config = f'name: coordinates\nview: {{{view}, size: {list(PANEL)}, background: "#ffffff"}}\n'
            (Path(scratch) / "game.yaml").write_text(config, "utf-8")
            panels.append(panel(title, cellengine.load(scratch)))
    whole = np.vstack([np.hstack(panels[:2]), np.hstack(panels[2:])])
    Image.fromarray(whole).convert("RGB").save(folder / "coordinates.png", optimize=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parents[1] / "docs" / "images")
