"""Every kind of PNG, written here sample by sample so that the right pixels are known."""

import itertools
import shutil
import struct
import subprocess
import zlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cellengine import Assets, CellEngineError
from cellengine.addons.tilemap.tiled.images import ImageFile

SUITE = Path(__file__).parents[4] / "shared" / "assets" / "png" / "pngsuite"
GREY, RGB, PALETTE, GREY_ALPHA, RGBA = 0, 2, 3, 4, 6
DEPTHS = {GREY: (1, 2, 4, 8, 16), RGB: (8, 16), PALETTE: (1, 2, 4, 8), GREY_ALPHA: (8, 16), RGBA: (8, 16)}
CHANNELS = {GREY: 1, RGB: 3, PALETTE: 1, GREY_ALPHA: 2, RGBA: 4}
ADAM7 = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2)]


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def encode(samples, kind, depth, interlaced=False, extra=b"", size=None):
    parts = [samples[y::dy, x::dx] for x, y, dx, dy in ADAM7] if interlaced else [samples]
    shifts = np.arange(depth)[::-1]
    rows = [np.packbits(row.reshape(-1, 1) >> shifts & 1) for part in parts if part.size for row in part]
    header = struct.pack(">IIBBBBB", *(size or samples.shape[1::-1]), depth, kind, 0, 0, interlaced)
    body = chunk(b"IDAT", zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows)))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + extra + body + chunk(b"IEND", b"")


def read(folder, data):
    (folder / "a.png").write_bytes(data)
    return Assets(folder).image("a")


@pytest.mark.parametrize(("interlaced", "keyed"), list(itertools.product([False, True], repeat=2)))
@pytest.mark.parametrize(("kind", "depth"), [(kind, depth) for kind in DEPTHS for depth in DEPTHS[kind]])
def test_every_colour_type_and_depth(tmp_path, kind, depth, interlaced, keyed):
    random = np.random.default_rng(depth)
    samples = random.integers(0, 2**depth, (9, 11, CHANNELS[kind]))
    # The first pixel is the transparent key, and the second differs from it only in its lowest bit.
    samples[0, 0] |= 1
    samples[0, 1] = samples[0, 0] ^ 1
    scaled = samples >> 8 if depth == 16 else samples * 255 // (2**depth - 1)
    expected, extra = np.full((9, 11, 4), 255), b""
    if kind == PALETTE:
        palette = random.integers(0, 256, (2**depth, 4), np.uint8)
        extra = chunk(b"PLTE", palette[:, :3].tobytes()) + keyed * chunk(b"tRNS", palette[:, 3].tobytes())
        expected[..., : 3 + keyed] = palette[samples[..., 0], : 3 + keyed]
    elif kind in (GREY_ALPHA, RGBA):
        expected[..., :3], expected[..., 3] = scaled[..., :-1], scaled[..., -1]
    else:
        expected[..., :3] = scaled
        if keyed:
            extra = chunk(b"tRNS", samples[0, 0].astype(">u2").tobytes())
            expected[(samples == samples[0, 0]).all(axis=-1), 3] = 0
    assert np.array_equal(read(tmp_path, encode(samples, kind, depth, interlaced, extra)), expected)


# Other programs are called convert too, so mogrify is the sign of ImageMagick.
@pytest.mark.skipif(
    not SUITE.is_dir() or not shutil.which("mogrify"), reason="needs PngSuite and ImageMagick"
)
def test_pngsuite_reads_as_imagemagick_reads_it():
    paths = sorted(SUITE.glob("*.png"))
    assert paths
    for path in paths:
        command = ["convert", path, "-set", "colorspace", "sRGB", "-depth", "8", "rgba:-"]
        ours = Assets(SUITE).image(path.name).reshape(-1, 4).astype(int)
        theirs = np.frombuffer(subprocess.check_output(command), np.uint8).reshape(-1, 4)
        assert np.abs(ours - theirs).max() <= 1, path.name


SOUND = encode(np.arange(48).reshape(4, 4, 3), RGB, 8)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "not a PNG"),
        (b"\xff\xd8\xff\xe0" + bytes(100), "not a PNG"),
        (SOUND[:60], "damaged"),
        (SOUND[:50] + b"x" + SOUND[51:], "damaged"),
        (encode(np.zeros((1, 1, 1), int), PALETTE, 8), "damaged"),
        (encode(np.zeros((1, 1, 1), int), GREY, 8, size=(16385, 1)), "too large"),
        (encode(np.zeros((1, 1, 1), int), GREY, 8, size=(10_000, 10_000)), "too large"),
    ],
    ids=["empty", "jpeg", "cut short", "changed byte", "no palette", "too wide", "too many pixels"],
)
def test_a_bad_file_is_named(tmp_path, data, cause):
    with pytest.raises(CellEngineError, match=rf"{tmp_path.name}/a\.png: .*{cause}"):
        read(tmp_path, data)


@given(st.integers(0, len(SOUND) - 1), st.integers(0, 255), st.booleans())
def test_damage_is_reported_or_harmless(tmp_path, position, byte, cut):
    data = SOUND[:position] + (b"" if cut else bytes([byte]) + SOUND[position + 1 :])
    try:
        pixels = read(tmp_path, data)
    except CellEngineError as failure:
        assert failure.problems[0].file.endswith("a.png")
    else:
        assert pixels[..., :3].ravel().tolist() == list(range(48))


@pytest.mark.parametrize(
    "extra",
    [
        chunk(b"iTXt", b"XML:com.adobe.xmp\0\1\0\0\0" + zlib.compress(b" " * 3_000_000)),
        chunk(b"iCCP", b"wide\0\0" + zlib.compress(bytes(3_000_000))),
        chunk(b"tEXt", b"Author\0me")[:-4] + bytes(4),
        chunk(b"tEXt", b"transparency\0none"),
        chunk(b"pHYs", b"\1"),
        chunk(b"acTL", bytes(8)),
    ],
    ids=["large XMP", "large profile", "bad checksum", "text that Pillow obeys", "too short", "animation"],
)
def test_ancillary_chunks_are_ignored_before_and_after_the_pixels(tmp_path, extra):
    for place in (33, len(SOUND) - 12, len(SOUND)):
        pixels = read(tmp_path, SOUND[:place] + extra + SOUND[place:])
        assert pixels[..., :3].ravel().tolist() == list(range(48)) and (pixels[..., 3] == 255).all()
        assert np.array_equal(ImageFile(tmp_path / "a.png", 4, 4, None).pixels("a tileset"), pixels)


@pytest.mark.parametrize("place", range(4, 18))
def test_damage_to_the_transparency_is_never_ignored(tmp_path, place):
    key = bytearray(chunk(b"tRNS", bytes(6)))
    key[place] ^= 2
    with pytest.raises(CellEngineError, match="damaged"):
        read(tmp_path, SOUND[:33] + key + SOUND[33:])
