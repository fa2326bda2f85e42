"""Headless renderers over textures that a test makes up."""

import numpy as np
import pytest
from PIL import Image

from cellengine import Assets
from cellengine.draw import View
from cellengine.draw.renderer import open_renderer


@pytest.fixture
def make_renderer(gl, tmp_path):
    """Open a renderer over {name: RGBA rows}; keywords are the view's."""
    opened = []

    def make(images=None, size=(64, 48), **view):
        for name, rows in (images or {}).items():
            Image.fromarray(np.array(rows, np.uint8)).save(tmp_path / f"{name}.png", compress_level=1)
        opened.append(open_renderer("gl", View(size=size, **view), Assets(tmp_path), window=False))
        return opened[-1]

    yield make
    for renderer in opened:
        renderer.close()
