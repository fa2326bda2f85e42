"""Layers' blend modes, against the formulas of SVG's compositing, which Tiled's manual refers to."""

import io
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image


def hard_light(s, b):
    return np.where(s <= 0.5, 2 * s * b, 1 - 2 * (1 - s) * (1 - b))


def soft_light(s, b):
    lighter = np.where(b <= 0.25, ((16 * b - 12) * b + 4) * b, np.sqrt(b))
    return np.where(s <= 0.5, b - (1 - 2 * s) * b * (1 - b), b + (2 * s - 1) * (lighter - b))


MODES = {
    "normal": lambda s, b: s,
    "add": None,
    "multiply": np.multiply,
    "screen": lambda s, b: s + b - s * b,
    "overlay": lambda s, b: hard_light(b, s),
    "darken": np.minimum,
    "lighten": np.maximum,
    "color-dodge": lambda s, b: np.minimum(b / (1 - s), 1),
    "color-burn": lambda s, b: 1 - np.minimum((1 - b) / s, 1),
    "hard-light": hard_light,
    "soft-light": soft_light,
    "difference": lambda s, b: abs(s - b),
    "exclusion": lambda s, b: s + b - 2 * s * b,
}


def premultiplied(pixels):
    return np.dstack([pixels[..., :3] * (pixels[..., 3:] / 255), pixels[..., 3]]) / 255


def blend(canvas, picture, x, y, mode):
    over, under = premultiplied(picture), canvas[y : y + len(picture), x : x + picture.shape[1]]
    if mode == "add":
        under[:] = np.minimum(over + under, 1)
        return
    top, bottom = over[..., 3:], under[..., 3:]
    both = MODES[mode](picture[..., :3] / 255, under[..., :3] / np.maximum(bottom, 1e-9))
    under[:] = np.dstack([both, top * 0 + 1]) * top * bottom + over * (1 - bottom) + under * (1 - top)


@pytest.fixture(scope="module", params=["#00000000", "#406080"])
def scene(request, maps):
    """For each mode: overlapping tiles of a flat layer, a sorted one, an object and an image."""
    rng = np.random.default_rng(0)
    art = {name: rng.integers(60, 196, each.shape, np.uint8) for name, each in maps.art.items()}
    for each in art.values():
        each[..., 3] = rng.choice([0, 150, 255, 255], each.shape[:2])
    canvas = np.zeros((8 * len(MODES), 80, 4))
    canvas[:] = np.array([64, 96, 128, 255]) / 255 if request.param == "#406080" else 0
    layers = [maps.layer([[1] * 10] * len(MODES))]
    for x, y in np.ndindex(10, len(MODES)):
        blend(canvas, art["ground"][:8, :8], 8 * x, 8 * y, "normal")
    sorts = maps.properties(("sorted", "bool", "true"))
    for n, mode in enumerate(MODES):
        flat, ordered = np.zeros((2, len(MODES), 10), int)
        flat[n, :2] = ordered[n, 3:5] = 9
        more = f'mode="{mode}"'
        layers += [
            maps.layer(flat, more=more),
            maps.objects(f'<object gid="9" x="50" y="{8 * n + 8}"/>', more=more),
            f'<imagelayer offsetx="65" offsety="{8 * n + 2}" {more}><image source="wide.png"/></imagelayer>',
        ]
        layers.insert(1 + n, maps.layer(ordered, more=more, inside=sorts))
        for x in (0, 8, 24, 32, 50, 65):
            blend(canvas, art["wide"], x, 8 * n + 2, mode)
    text = maps.tmx(maps.tileset(), maps.tileset("wide", 9), *layers, size=(10, len(MODES)))
    files = {f"assets/{name}.png": maps.encoded(each) for name, each in art.items()}
    view = f'view: {{size: [80, {len(canvas)}], background: "{request.param}", y_sort: true}}'
    world = maps.world(text, files, view)
    world.spawn(transform={"x": 40, "y": len(canvas) / 2}, camera={})
    return world, canvas


def worst(pixels, expected):
    errors = abs(premultiplied(pixels) - expected).reshape(len(MODES), -1).max(1) * 255
    return {mode: round(error) for mode, error in zip(MODES, errors, strict=True) if error > 6}


def test_gl_blends_each_tile_by_its_layers_mode(scene, shot):
    assert worst(shot(scene[0]), scene[1]) == {}


@pytest.mark.skipif(not shutil.which("rsvg-convert"), reason="needs rsvg-convert")
def test_svg_does_too(scene, tmp_path):
    world, expected = scene
    with world.game.open_renderer("svg") as renderer:
        renderer.render(world.draw())
        renderer.screenshot(tmp_path / "map.svg")
    png = subprocess.check_output(["rsvg-convert", tmp_path / "map.svg"])
    # librsvg lacks plus-lighter.
    assert worst(np.array(Image.open(io.BytesIO(png)).convert("RGBA")), expected).keys() <= {"add"}
    assert "plus-lighter" in (tmp_path / "map.svg").read_text()
