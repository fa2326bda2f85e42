"""JPEG and WebP, as sprites and as atlas pages."""

import io
import json

import numpy as np
import pytest
from PIL import Image, ImageOps

from cellengine import Assets, CellEngineError

# Blocks of 16 pixels, which JPEG keeps nearly exact.
BLOCKS = np.array([[(250, 0, 0), (0, 250, 0), (0, 0, 250)], [(0, 0, 0), (128,) * 3, (255,) * 3]], np.uint8)
PICTURE = Image.fromarray(BLOCKS.repeat(16, 0).repeat(16, 1))


def blocks(pixels):
    return pytest.approx(np.asarray(pixels)[8::16, 8::16].astype(int), abs=6)


@pytest.mark.parametrize(
    ("file", "mode"),
    [("a.jpg", "RGB"), ("a.JPEG", "L"), ("a.jpg", "CMYK"), ("a.webp", "RGB"), ("a.webp", "RGBA")],
)
def test_it_loads_with_or_without_its_suffix_and_as_a_page(tmp_path, file, mode):
    picture = PICTURE.convert(mode)
    if mode == "RGBA":
        picture.putalpha(100)
    picture.save(tmp_path / file, quality=98)
    frames = {"f": {"frame": {"x": 16, "y": 0, "w": 32, "h": 32}}}
    (tmp_path / "b.json").write_text(json.dumps({"frames": frames, "meta": {"image": file}}))
    assets, expected = Assets(tmp_path), np.array(picture.convert("RGBA"))
    for name in ("a", file):
        assert assets.image(name)[8::16, 8::16] == blocks(expected)
        assert (assets.size(name), assets.image(name).flags.writeable) == ((48, 32), False)
    assert assets.image("b#f")[8::16, 8::16] == blocks(expected[:, 16:])


@pytest.mark.parametrize("suffix", ["jpg", "webp"])
@pytest.mark.parametrize("orientation", range(10))
def test_a_photograph_is_upright(tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    PICTURE.save(tmp_path / f"a.{suffix}", exif=exif)
    with Image.open(tmp_path / f"a.{suffix}") as stored:
        upright = ImageOps.exif_transpose(stored).convert("RGBA")
    assert np.array_equal(Assets(tmp_path).image("a"), upright)


def test_a_png_wins_a_bare_name_and_other_twins_are_refused(tmp_path):
    for size, name in enumerate(["a.png", "a.jpg", "b.jpg", "b.webp"], 1):
        Image.new("RGB", (size, size)).save(tmp_path / name)
    PICTURE.save(tmp_path / "misnamed.png", "JPEG")
    assets = Assets(tmp_path)
    assert [assets.size(name)[0] for name in ("a", "a.jpg", "b.webp", "misnamed")] == [1, 2, 4, 48]
    with pytest.raises(CellEngineError, match="could be either"):
        assets.image("b")


@pytest.mark.parametrize("suffix", ["jpeg", "webp"])
def test_a_file_cut_short_is_refused_by_name(tmp_path, suffix):
    PICTURE.save(file := io.BytesIO(), suffix)
    for size in range(0, len(file.getvalue()) - 8, 13):
        (tmp_path / f"a.{suffix}").write_bytes(file.getvalue()[:size])
        with pytest.raises(CellEngineError, match=rf"a\.{suffix}: "):
            Assets(tmp_path).image("a")
