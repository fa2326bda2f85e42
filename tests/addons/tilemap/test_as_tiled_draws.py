"""Maps of our own, drawn by the engine and by tmxrasterizer."""

import itertools

import numpy as np
import pytest

FLIPS = [sum(each) for each in itertools.product((0, 2**31), (0, 2**30), (0, 2**29))]
ALIGNMENTS = [
    "unspecified",
    "topleft",
    "top",
    "topright",
    "left",
    "center",
    "right",
    "bottomleft",
    "bottom",
    "bottomright",
]
ISO = {"orientation": "isometric", "tile": (8, 4)}
CASES = {}


def case(build):
    CASES[build.__name__] = build
    return build


def ordered(order):
    return lambda m: m.tmx(
        m.tileset("tall"),
        m.tileset("wide", 3),
        m.layer([[1, 3, 2], [3, 2, 3], [2, 3, 1]]),
        size=(3, 3),
        more=f'renderorder="{order}"',
    )


CASES |= {order: ordered(order) for order in ("right-down", "right-up", "left-down", "left-up")}


def flipped(**how):
    def build(m):
        rows = np.zeros((12, 16), np.int64)
        rows[3, 1::2], rows[8, 1::2] = np.add(FLIPS, 1), np.add(FLIPS, 3)
        offset = '<tileoffset x="3" y="-2"/>'
        return m.tmx(
            m.tileset("tall", inside=offset), m.tileset("wide", 3), m.layer(rows), size=(16, 12), **how
        )

    return build


CASES |= {"oblong_flips": flipped(), "isometric_oblong_flips": flipped(**ISO)}


def aligned(**how):
    def build(m):
        offset = '<tileoffset x="2" y="1"/>'
        tilesets = [
            m.tileset("wide", 1 + n, f'objectalignment="{name}"', offset) for n, name in enumerate(ALIGNMENTS)
        ]
        objects = [
            f'<object gid="{1 + n + FLIPS[n % 8]}" x="{20 + n % 4 * 12}" y="{12 + n * 4}"/>'
            for n in range(10)
        ]
        return m.tmx(*tilesets, m.objects(*objects), size=(20, 20), **how)

    return build


CASES |= {"alignments": aligned(), "isometric_alignments": aligned(**ISO)}


@case
def turned_and_stretched_objects(m):
    objects = [
        '<object gid="1" x="10" y="4" rotation="90"/>',
        f'<object gid="{2 + m.H}" x="40" y="4" rotation="-180"/>',
        '<object gid="1" x="40" y="60" width="24" height="40"/>',
        '<object gid="2" x="4" y="60" visible="0"/>',
    ]
    return m.tmx(m.tileset("tall", inside='<tileoffset x="1" y="2"/>'), m.objects(*objects), size=(9, 9))


@case
def draw_orders(m):
    def pair(x):
        return f'<object gid="1" x="{x}" y="14"/>', f'<object gid="2" x="{x + 2}" y="12"/>'

    return m.tmx(m.tileset(), m.objects(*pair(0)), m.objects(*pair(12), more='draworder="index"'))


def grouped(**how):
    return lambda m: m.tmx(
        m.tileset(),
        m.layer([[1, 2, 3], [4, 5, 6]], more='offsetx="-5" offsety="2"'),
        '<group offsetx="3" offsety="-7" opacity="0.8" tintcolor="#ff8040"><group offsetx="1" opacity="0.5">',
        m.layer([[8, 0, 7], [0, 6, 0]], more='offsety="1" tintcolor="#ffff80" parallaxx="0.5"'),
        m.objects('<object gid="3" x="4" y="12"/>', more='offsetx="6"'),
        '</group></group><group visible="0">',
        m.layer([[1, 1, 1], [1, 1, 1]], more='offsety="9"'),
        "</group>",
        **how,
    )


CASES |= {"groups": grouped(), "isometric_groups": grouped(**ISO)}


def imaged(repeat, **how):
    layer = (
        f'<imagelayer offsetx="5" offsety="-3" {repeat} opacity="0.6"><image source="wide.png"/></imagelayer>'
    )
    return lambda m: m.tmx(m.tileset(), m.layer([[1, 2, 3], [4, 5, 6]]), layer, "<imagelayer/>", **how)


CASES |= {
    "image": imaged(""),
    "image_across": imaged('repeatx="1"'),
    "image_down": imaged('repeaty="1"'),
    "isometric_image_all_over": imaged('repeatx="1" repeaty="1"', **ISO),
}


@case
def margins_and_a_clear_colour(m):
    clear = bytes(m.art["ground"][3, 3, :3]).hex()
    tileset = m.tileset(more='margin="1" spacing="2"', size=(6, 6)).replace(
        "<image", f'<image trans="{clear}"'
    )
    return m.tmx(tileset, m.layer([[1, 2, 3], [4, 5, 8]]))


@case
def fractional_places(m):
    objects = [f'<object gid="1" x="{n * 9 + n / 7}" y="{20 + n / 7}"/>' for n in range(7)]
    floor = m.layer([[1] * 8] * 3, more='offsetx="0.7" offsety="-1.2"')
    return m.tmx(m.tileset(), floor, m.objects(*objects), size=(8, 3))


@case
def odd_sizes(m):
    tilesets = m.tileset(size=(7, 5))
    objects = m.objects('<object gid="2" x="3" y="12"/>', f'<object gid="{3 + m.H}" x="12" y="7"/>')
    return m.tmx(tilesets, m.layer([[1, 2, 3], [4, 5 + m.H, 6 + m.V]]), objects, tile=(9, 7))


@case
def infinite(m):
    layers = m.chunks({(-17, 3): 1, (2, -1): 2}), m.chunks({(20, 0): 3, (90, 90): 0})
    return m.tmx(m.tileset(), *layers, more='infinite="1"')


@case
def isometric_infinite(m):
    return m.tmx(m.tileset(), m.chunks({(-1, -1): 1, (2, 5): 2}), size=(3, 6), more='infinite="1"', **ISO)


def staggered(orientation, tile, side, axis, index, infinite):
    def build(m):
        rng, more = np.random.default_rng(0), f'staggeraxis="{axis}" staggerindex="{index}"'
        more += f' hexsidelength="{side}" infinite="{infinite}" renderorder="left-up"'
        rows = rng.integers(1, 4, (5, 6)) + rng.choice(FLIPS[:: 2 if side else 1], (5, 6))
        far = {(-3, -1): 1, (-2, -1): 2, (-2, -2): 3, (0, 0): 1, (1, 1): 2}
        return m.tmx(
            m.tileset("tall", inside='<tileoffset x="1" y="2"/>'),
            m.tileset("wide", 3),
            m.chunks(far) if infinite else m.layer(rows),
            m.objects('<object gid="3" x="14" y="22"/>'),
            size=(6, 5),
            tile=tile,
            orientation=orientation,
            more=more,
        )

    return build


CASES |= {
    "staggered_rows": staggered("staggered", (9, 7), 0, "y", "odd", 0),
    "staggered_columns": staggered("staggered", (9, 7), 0, "x", "even", 1),
    "hexagonal_columns": staggered("hexagonal", (11, 9), 4, "x", "odd", 0),
    "hexagonal_rows_of_odd_side": staggered("hexagonal", (11, 9), 3, "y", "even", 1),
}


@pytest.mark.parametrize("name", CASES)
def test_the_preview_is_tileds_picture(name, maps, preview, rasterize, differing):
    path = maps.write(CASES[name](maps))
    ours = preview(path)
    assert ours[..., 3].any()
    assert differing(ours, rasterize(path)).sum() == 0


@pytest.mark.parametrize(
    "name",
    [
        "isometric_groups",
        "alignments",
        "image_across",
        "margins_and_a_clear_colour",
        "hexagonal_columns",
        "infinite",
    ],
)
def test_tileds_json_export_draws_the_same(name, maps, preview, run_tiled):
    path = maps.write(CASES[name](maps))
    run_tiled("tiled", "--export-map", "json", path, path.with_suffix(".tmj"))
    assert np.array_equal(preview(path.with_suffix(".tmj")), preview(path))


@pytest.mark.parametrize("tile", [(10, 5), (9, 4)])
def test_an_isometric_grid_of_odd_size_is_crisp_and_within_a_pixel(tile, maps, preview, rasterize):
    dot = np.pad(np.full((1, 1, 4), 255, np.uint8), [(1, 1), (1, 1), (0, 0)])
    text = maps.tmx(maps.tileset(size=(3, 3)), maps.layer([[1] * 3] * 2), tile=tile, orientation="isometric")
    path = maps.write(text, {"assets/ground.png": maps.encoded(dot)})
    ours, theirs = (np.argwhere(each[..., 3]) for each in (preview(path), rasterize(path)))
    assert len(ours) == 6 and np.abs(ours - theirs).max() <= 1


def test_a_text_is_in_the_part_of_its_box_where_tiled_puts_it(maps, preview, rasterize):
    for align in ('halign="left"', 'halign="center" valign="center"', 'halign="right" valign="bottom"'):
        words = f'<text color="#ff0000" {align}>HELLO</text>'
        text = f'<object x="20" y="10" width="160" height="90">{words}</object>'
        path = maps.write(maps.tmx(maps.objects(text), size=(25, 15)))
        ours, theirs = preview(path), rasterize(path)
        middles = [np.argwhere(each[..., 3] > 128).mean(0) for each in (ours, theirs)]
        assert np.abs(middles[0] - middles[1]).max() < 5
        assert (ours[ours[..., 3] > 200][:, :3] == (255, 0, 0)).all()


def test_a_turned_text_on_an_isometric_map(maps, preview, rasterize):
    words = '<text halign="right" valign="bottom">HELLO</text>'
    text = f'<object x="30" y="10" width="90" height="40" rotation="60">{words}</object>'
    path = maps.write(maps.tmx(maps.objects(text), size=(40, 40), **ISO))
    ours, theirs = (np.argwhere(each[..., 3] > 128).mean(0) for each in (preview(path), rasterize(path)))
    assert np.abs(ours - theirs).max() < 5


def test_an_infinite_isometric_map_is_whole_where_tmxrasterizer_would_cut_it_off(maps, preview):
    pixels = preview(
        maps.write(maps.tmx(maps.tileset(), maps.chunks({(8, 24): 2}), more='infinite="1"', **ISO))
    )
    assert pixels.shape[:2] == (64, 128)
    assert np.array_equal(pixels[28:36, 60:68], maps.picture(1))
