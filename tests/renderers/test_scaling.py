"""What each `view.scale` makes of a frame that is not of the view's size."""

import numpy as np
import pytest
from PIL import Image

from cellengine import Assets, Color, DrawList
from cellengine.draw import View
from cellengine.draw.renderer import find_backend

BLUE, RED, GREEN = (0, 0, 255), (255, 0, 0), (0, 255, 0)


@pytest.fixture
def draw(gl, tmp_path):
    """A checked square of 8 by 8 in the middle of a view of 40 by 20, and a dot in the HUD's last corner."""
    squares = np.where((np.indices((8, 8)).sum(0) % 2)[..., None], RED, (0, 0, 0))
    Image.fromarray(squares.astype(np.uint8)).save(tmp_path / "checks.png")
    assets = Assets(tmp_path)
    backend = find_backend("gl")(assets, (40, 20), None)

    def drawn(scale, size):
        sprites = DrawList()
        sprites.add_sprites(0, 0, texture="checks")
        sprites.add_sprites(-1, -1, width=2, height=2, color="#00ff00", screen=(1, 1))
        backend.draw(sprites.frame(View(size=(40, 20), background=Color(*BLUE), scale=scale), assets, size))
        return backend.pixels()[..., :3]

    yield drawn
    backend.close()


def box(pixels, color):
    rows, columns = np.nonzero((pixels == color).all(-1))
    return columns.min(), rows.min(), columns.max() + 1, rows.max() + 1


def test_each_scale_places_the_picture_and_keeps_its_texels_crisp(draw):
    for scale, size, picture, times in [
        ("none", (140, 100), (0, 0, 140, 100), 1),
        ("fit", (160, 100), (0, 10, 160, 90), 4),
        ("fit", (200, 60), (40, 0, 160, 60), 3),
        ("integer", (141, 101), (10, 20, 130, 80), 3),
        ("fill", (141, 100), (0, 0, 141, 100), 5),
    ]:
        pixels, (left, top, right, bottom) = draw(scale, size), picture
        assert box(pixels, BLUE) == picture
        assert box(pixels, GREEN) == (right - 2 * times, bottom - 2 * times, right, bottom)
        x, y = (left + right) // 2 - 4 * times, (top + bottom) // 2 - 4 * times
        wanted = (np.indices((8, 8)).sum(0) % 2 * 255).repeat(times, 0).repeat(times, 1)
        assert np.array_equal(pixels[y : y + 8 * times, x : x + 8 * times, 0], wanted)
        pixels[top:bottom, left:right] = 0
        assert not pixels.any()


def test_between_whole_sizes_only_the_pixel_on_a_texels_edge_is_blended(draw):
    row = draw("fit", (180, 90))[47, 72:108, 0]
    assert 0 < ((row > 0) & (row < 255)).sum() <= 7
