"""Text, in fonts built here whose glyphs are boxes, so that every pixel is known beforehand."""

import io
import sys
import tracemalloc

import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.t2CharStringPen import T2CharStringPen
from fontTools.pens.ttGlyphPen import TTGlyphPen
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageFont
from uniseg.graphemecluster import grapheme_cluster_boundaries
from uniseg.linebreak import line_break_boundaries

from cellengine import Assets, CellEngineError, DrawList, add_text, escape_markup
from cellengine.draw import Camera, View
from cellengine.draw.assets import library
from cellengine.draw.text import cache as set_texts
from cellengine.draw.text import layout
from cellengine.draw.text.segments import grapheme_starts, may_break
from cellengine.draw.text.style import ALIGNS, VALIGNS, Style

# Left, bottom, right, top and advance, in tenths of the em. A line is 8 above its baseline and 2 below.
BOXES = {"A": (1, 0, 5, 7, 6), "g": (0, -2, 3, 4, 4), "é": (0, 0, 2, 6, 3), "-": (0, 2, 1, 3, 2), " ": (3,)}
VIEW = View(size=(120, 80))


def build_font(boxes, *, truetype=True, features=""):
    shapes = {".notdef": (0, 0, 1, 1, 2)} | {f"u{ord(letter):04X}": box for letter, box in boxes.items()}
    builder = FontBuilder(1000, isTTF=truetype)
    builder.setupGlyphOrder(list(shapes))
    builder.setupCharacterMap({ord(letter): f"u{ord(letter):04X}" for letter in boxes})
    glyphs = {}
    for name, (*box, advance) in shapes.items():
        pen = TTGlyphPen(None) if truetype else T2CharStringPen(100 * advance, None)
        if box:
            left, bottom, right, top = (100 * edge for edge in box)
            pen.moveTo((left, bottom))
            for corner in ((left, top), (right, top), (right, bottom)):
                pen.lineTo(corner)
            pen.closePath()
        glyphs[name] = pen.glyph() if truetype else pen.getCharString()
    if truetype:
        builder.setupGlyf(glyphs)
    else:
        builder.setupCFF("Boxes", {}, glyphs, {})
    builder.setupHorizontalMetrics({n: (100 * b[-1], 100 * b[0] * (len(b) > 1)) for n, b in shapes.items()})
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": "Boxes", "styleName": "Regular"})
    builder.setupOS2()
    builder.setupPost()
    if features:
        builder.addOpenTypeFeatures(features)
    builder.save(file := io.BytesIO())
    return file.getvalue()


@pytest.fixture(scope="module")
def game(make_game):
    Image.new("RGBA", (8, 4), "gold").save(png := io.BytesIO(), "PNG")
    return make_game(
        {
            "assets/boxes.ttf": build_font(BOXES),
            "assets/fonts/curves.otf": build_font(BOXES, truetype=False),
            "assets/kerned.ttf": build_font(BOXES, features="feature kern { pos u0041 u0067 -200; } kern;"),
            "assets/spare.ttf": build_font({"日": (0, 0, 9, 3, 10)}),
            "assets/mixed.ttf": build_font(dict.fromkeys(LETTERS, (0, 0, 4, 4, 5)) | {" ": (3,)}),
            "assets/wide.ttf": build_font(
                dict.fromkeys("王は「光」大きなっと赤いカード影。", (0, 0, 9, 3, 10))
            ),
            "assets/joined.ttf": build_font(
                dict.fromkeys("\u0628\ufe90", (0, 0, 4, 4, 5)),
                features="languagesystem arab dflt; feature fina { sub u0628 by uFE90; } fina;",
            ),
            "assets/coin.png": png.getvalue(),
            "assets/broken.ttf": b"not a font",
        }
    )


def glyphs(draw_list, assets):
    """Each sprite's texture, and its top left corner from the middle of the view."""
    for each in draw_list.frame(VIEW, assets).passes:
        for run in each.runs:
            s = run.sprites
            for i in range(len(s)):
                name = s.textures[s.texture[i]]
                width, height = assets.size(name)
                yield name, s.x[i] - s.anchor_x[i] * width, s.y[i] - s.anchor_y[i] * height


def ink(draw_list, assets):
    """Each glyph's box, which must be solid and on whole pixels."""
    boxes = []
    for name, x, y in glyphs(draw_list, assets):
        assert max(abs(x - round(x)), abs(y - round(y))) < 0.002
        alpha = assets.image(name)[..., 3]
        left, top, right, bottom = Image.fromarray(alpha > 8).getbbox()
        assert alpha[top:bottom, left:right].min() > 240
        boxes.append((round(x) + left, round(y) + top, round(x) + right, round(y) + bottom))
    return boxes


def written(assets, value, **style):
    add_text(draw_list := DrawList(), assets, 0, 0, value=value, **{"font": "boxes", "size": 10, **style})
    return ink(draw_list, assets)


@pytest.mark.parametrize(
    ("value", "style", "expected"),
    [
        ("Ag", {}, [(1, 1, 5, 8), (6, 4, 9, 10)]),
        ("Ag", {"font": "fonts/curves"}, [(1, 1, 5, 8), (6, 4, 9, 10)]),
        ("Ag", {"size": 30}, [(3, 3, 15, 24), (18, 12, 27, 30)]),
        ("A", {"valign": "baseline"}, [(1, -7, 5, 0)]),
        ("A\n", {"valign": "bottom"}, [(1, -19, 5, -12)]),
        ("A\r\ng", {"align": "right"}, [(-5, 1, -1, 8), (-4, 14, -1, 20)]),
        ("A\ng", {"align": "center", "valign": "middle"}, [(-2, -9, 2, -2), (-2, 4, 1, 10)]),
        ("e\N{COMBINING ACUTE ACCENT}", {}, [(0, 2, 2, 8)]),
        ("\N{NO-BREAK SPACE}\N{ZERO WIDTH SPACE}\x1bg", {}, [(3, 4, 6, 10)]),
        ("\tg", {}, [(12, 4, 15, 10)]),
        ("日g", {}, [(0, 5, 9, 8), (10, 4, 13, 10)]),
        ("g  gg", {"wrap": 12, "align": "right"}, [(-4, 4, -1, 10), (-8, 14, -5, 20), (-4, 14, -1, 20)]),
        ("ggg", {"wrap": 8}, [(0, 4, 3, 10), (4, 4, 7, 10), (0, 14, 3, 20)]),
        ("gg", {"wrap": 1}, [(0, 4, 3, 10), (0, 14, 3, 20)]),
        ("g-gg", {"wrap": 11}, [(0, 4, 3, 10), (4, 5, 5, 6), (0, 14, 3, 20), (4, 14, 7, 20)]),
        (" \n", {}, []),
        ("", {}, []),
    ],
)
def test_where_glyphs_go(game, value, style, expected):
    assert written(game.assets, value, **style) == expected


def test_kerning(game):
    assert written(game.assets, "Ag", font="kerned")[1] == (4, 4, 7, 10)


def test_text_size(game):
    assert game.assets.text_size("A gg\nA", font="boxes", size=20) == (34, 40)
    assert game.assets.text_size("A gg\nA", font="boxes", size=20, wrap=20) == (16, 60)


def test_the_default_font_is_as_wide_and_as_dark_as_in_pillow(tmp_path):
    assets, line = Assets(tmp_path), "Score 0129, quiz!"
    theirs = ImageFont.load_default(200)
    assert assets.text_size(line, size=200)[0] == pytest.approx(theirs.getlength(line), rel=0.01)
    names = assets.typesetter.layout(line, Style("", 200, "left", "top", 0)).textures
    dark = sum(int(assets.image(name)[..., 3].sum()) for name in names)
    assert dark == pytest.approx(sum(bytes(theirs.getmask(line))), rel=0.02)


def test_a_character_that_no_font_has_is_a_box_and_never_nothing(game):
    add_text(draw_list := DrawList(), game.assets, 0, 0, value="\U0010fffd\ud800Z", font="boxes")
    names = [name for name, _, _ in glyphs(draw_list, game.assets)]
    assert len(names) == 3 and all(game.assets.image(name)[..., 3].any() for name in names)
    assert game.assets.typesetter.missing_characters("Z日é\U0010fffd \n", "") == "\U0010fffd"


def laid_out(assets, text, **style):
    return assets.typesetter.layout(text, Style("boxes", 10, "left", "top", 0)._replace(**style))


HEBREW = str.maketrans("ABCDEFG", "".join(map(chr, range(0x5D0, 0x5D7))))
LETTERS = "abcdefgx.,!%()0125" + "ABCDEFG".translate(HEBREW)


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("ab CDE FG.", "abGFEDC."),
        ("AB 12.5% C!", "!C12.5%BA"),
        ("AB (cd ef) G", "G(cdef)BA"),
        ("AB axe (face)", "axe(face)BA"),
        ("gag (AB) 5", "gag(BA)5"),
        ("a\N{RIGHT-TO-LEFT OVERRIDE}bcd\N{POP DIRECTIONAL FORMATTING}e", "adcbe"),
    ],
)
def test_right_to_left_with_capitals_standing_for_hebrew(game, line, shown):
    letters = {laid_out(game.assets, each, font="mixed").textures[0]: each for each in LETTERS}
    drawn = laid_out(game.assets, line.translate(HEBREW), font="mixed").textures
    assert "".join(map(letters.get, drawn)) == shown.translate(HEBREW)


def test_joined_scripts_are_shaped_without_any_library_of_the_system(game):
    beh, spaced = "\u0628", "\u0628 \u0628"
    (alone,), apart = laid_out(game.assets, beh).textures, laid_out(game.assets, spaced).textures
    final, first = laid_out(game.assets, beh * 2).textures
    assert apart == (alone, alone) and first == alone != final


@pytest.mark.parametrize(
    ("text", "first"),
    [("王は「光」", 2), ("大きなっと", 2), ("赤いカード", 2), ("王は光と影", 3), ("日日日。日", 2)],
)
def test_lines_break_by_the_rules_of_japanese(game, text, first):
    wrap = game.assets.text_size(text[:3], font="boxes", size=10)[0]
    tops = laid_out(game.assets, text, wrap=wrap).boxes[:, 1]
    assert (tops < 8).sum() == first


@settings(max_examples=25)
@given(st.text("ab1 -(.)日っ「,$\xa0", min_size=2, max_size=12))
def test_a_few_letters_around_a_place_say_whether_a_line_may_break_there(text):
    assert [at for at in range(1, len(text)) if may_break(text, at)] == list(line_break_boundaries(text))[:-1]


@settings(max_examples=60)
@given(st.text("a©я\u0301\u200d\u0600\u0915\u094d\u093e\u1100\u1161\uac00\U0001f1e9\U0001f468", max_size=12))
def test_graphemes_are_those_of_unicode(text):
    text = (text + "\U0001f1e9") * 4 if len(set(text)) > 4 else text
    assert list(grapheme_starts(text)) == list(grapheme_cluster_boundaries(text))[:-1]


def test_a_run_of_marks_is_cut_so_that_it_cannot_stall_a_frame(game):
    text = "A" + "\u0301\u0323" * 4000
    assert max(np.diff(grapheme_starts(text))) <= 33
    assert game.assets.text_size(text, wrap=50)[1] > 0


@pytest.mark.parametrize("typed", ["\u202eg", "\u2067\u202eg", "\u2069\u202e\u2066\u202cg", "\u202eg\u202c"])
def test_a_players_direction_controls_end_with_their_text(game, typed):
    def order(value):
        return game.assets.typesetter.layout(value, Style("", 10, "left", "top", 0, True)).textures

    assert order(f"A{escape_markup(typed)}A-é") == order("AgA-é")


@settings(max_examples=60)
@given(
    st.text("AVTo 1.-fié", max_size=9),
    st.builds(
        Style,
        *(st.just(""), st.integers(5, 40), st.sampled_from(ALIGNS), st.sampled_from(VALIGNS)),
        *(st.sampled_from([0, 60]), st.just(True), st.sampled_from([1.0, 2.37])),
    ),
)
def test_a_plain_label_is_laid_out_as_any_other_text(game, text, style):
    plain, tagged = (game.assets.typesetter.layout(each, style) for each in (text, text + "[/color]"))
    assert all(np.array_equal(*pair) for pair in zip(plain, tagged, strict=True))


def test_carets_stand_between_whole_letters(game):
    def carets(text, **style):
        found = game.assets.typesetter.carets(text, Style("boxes", 10, "left", "top", 0)._replace(**style))
        return [(each.at, round(each.x), each.top) for each in found]

    assert carets("") == [(0, 0, 0)]
    assert carets("Ae\u0301\ng") == [(0, 0, 0), (1, 6, 0), (3, 9, 0), (4, 0, 10), (5, 4, 10)]
    assert carets("g g", wrap=5) == [(0, 0, 0), (1, 4, 0), (2, 0, 10), (3, 4, 10)]
    assert carets("AB".translate(HEBREW), font="mixed") == [(0, 10, 0), (1, 5, 0), (2, 0, 0)]


def rows(game, **text):
    world = game.new_world()
    world.spawn(transform={}, text={"font": "boxes", "size": 10, "color": "#00ff0080"} | text)
    runs = [run for each in world.draw().frame(VIEW, game.assets).passes for run in each.runs]
    return [
        (s.textures[t], *c)
        for s in (run.sprites for run in runs)
        for t, c in zip(s.texture, s.color.tolist(), strict=True)
    ]


def test_markup_colours_and_icons_fade_with_their_text(game):
    drawn = rows(game, value="A[color=#f00]g[/color][icon=coin]A", markup=True)
    assert [each[1:] for each in drawn] == [
        (0, 255, 0, 128),
        (255, 0, 0, 128),
        (255, 255, 255, 128),
        (0, 255, 0, 128),
    ]
    assert drawn[2][0] == "coin"
    assert game.assets.text_size("[icon=coin]A", font="boxes", size=10, markup=True) == (26, 10)


def test_what_a_player_typed_is_never_markup(game):
    typed = "[icon=coin][[color=nope][/color]["
    assert len(rows(game, value=typed)) == len(typed)
    assert rows(game, value=escape_markup(typed), markup=True) == rows(game, value=typed)


def test_reveal_shows_letters_in_reading_order_and_moves_none(game):
    whole = written(game.assets, "Ag gA", align="center")
    for reveal, count in (0, 0), (0.2, 1), (0.6, 2), (0.8, 3), (7, 4):
        assert written(game.assets, "Ag gA", align="center", reveal=reveal) == whole[:count]
    assert written(game.assets, "AB".translate(HEBREW), font="mixed", reveal=0.5)[0][0] == 5


@pytest.mark.parametrize("markup", [False, True])
def test_an_enlarged_picture_gets_glyphs_at_its_own_size(game, markup):
    (draw_list := DrawList()).density = 3.0
    add_text(draw_list, game.assets, 0.4, 0, value="A", font="boxes", size=10, screen=(0, 0), markup=markup)
    (sprites,) = (run.sprites for run in draw_list.frame(VIEW, game.assets).passes[-1].runs)
    assert sprites.textures[sprites.texture[0]].startswith("boxes.ttf#30:")
    assert 3 * sprites.quads()[0] == pytest.approx(np.array([[14, 0, 3], [0, 23, 2]]), abs=0.01)


def test_the_cell_draws_each_entity_its_own_way_and_changes_nothing(game):
    world = game.new_world()
    fields = {"value": ["A", "", "gA", "A"], "size": [10, 10, 10, 20], "layer": [1, 0, 0, 0], "font": "boxes"}
    world.spawn_many(None, 4, transform={"x": [0, 5, 10, 30]}, text=fields)
    world.spawn(transform={"x": 2.4, "y": 2.6}, hud={}, text={"value": "g", "font": "boxes", "size": 10})
    before = world.hash()
    expected = [(10, 4, 13, 10), (15, 1, 19, 8), (32, 2, 40, 16), (1, 1, 5, 8), (2, 7, 5, 13)]
    assert ink(world.draw(), game.assets) == expected
    assert world.hash() == before


def test_a_snapping_camera_moves_all_glyphs_alike(game):
    def corners(x):
        (draw_list := DrawList()).add_camera(Camera(snap=True))
        add_text(draw_list, game.assets, x, x, value="The quick brown fox, 37", size=9, align="center")
        return np.array([corner for _, *corner in glyphs(draw_list, game.assets)])

    assert np.ptp(corners(0.5) - corners(0)) < 0.01


def test_a_text_is_laid_out_once_and_a_changing_score_does_not_leak(tmp_path, monkeypatch):
    monkeypatch.setattr(set_texts, "SPARE_WEIGHT", 1500)
    assets, laid_out, original = Assets(tmp_path), 0, layout.Typesetter.layout

    def counting(*arguments):
        nonlocal laid_out
        laid_out += 1
        return original(*arguments)

    def memory_after(scores):
        for score in scores:
            assets.text_size("Lives")
            assets.text_size(f"Score {score}")
        return tracemalloc.get_traced_memory()[0]

    monkeypatch.setattr(layout.Typesetter, "layout", counting)
    tracemalloc.start()
    try:
        early, late = memory_after(range(1000, 1500)), memory_after(range(1500, 3000))
    finally:
        tracemalloc.stop()
    assert laid_out == 2001
    assert late - early < 50_000


@pytest.mark.parametrize("churn", [False, True])
def test_unchanging_texts_run_no_python_of_their_own_however_many(game, monkeypatch, churn):
    monkeypatch.setattr(set_texts, "SPARE_WEIGHT", 500)

    def lines_run(count):
        world, lines = game.new_world(), []
        score = world.spawn(transform={}, text={})
        ids = world.spawn_many(None, count, transform={}, text={"value": [f"{i:04}" for i in range(count)]})

        def trace(frame, event, argument):
            lines.append(event)
            return trace

        vars(game.assets).pop("texts", None)
        for frame in range(3):
            if churn:
                world.despawn(int(ids[frame]))
                world.get(score, "text").value = str(frame)
            tracer = sys.gettrace()
            sys.settrace(trace if frame == 2 else tracer)
            try:
                shown = len(world.draw())
            finally:
                sys.settrace(tracer)
        assert shown == 4 * count - 11 * churn
        return len(lines)

    few = lines_run(100)
    assert lines_run(1000) < few + 500


def test_kept_texts_stay_right_while_others_are_forgotten(game, monkeypatch):
    monkeypatch.setattr(set_texts, "SPARE_WEIGHT", 60)
    assets, draw_list, rng = Assets(game.assets.folder), DrawList(), np.random.default_rng(2)
    for size in range(11, 90):
        values = ["Ag", "".join(rng.choice(list("Agé- "), 3)), "gA"]
        given = {"value": values, "font": "boxes", "size": [10, size, 10], "wrap": [0, 0, size % 2]}
        draw_list.clear()
        with monkeypatch.context() as patch:
            patch.setattr(set_texts, "_PART", 2)
            add_text(draw_list, assets, [0, 1, 2], 0, **given)
        add_text(fresh := DrawList(), Assets(assets.folder), [0, 1, 2], 0, **given)
        assert list(glyphs(draw_list, assets)) == list(glyphs(fresh, assets))
    assert len(assets.texts._names) < 40


def test_glyph_pictures_are_bounded_and_made_again_when_needed(game, monkeypatch):
    monkeypatch.setattr(library, "GLYPH_BYTES", 1 << 20)
    assets = Assets(game.assets.folder)
    written(assets, "Ag")
    tracemalloc.start()
    try:
        made = sum(assets.image(f"boxes.ttf#{size}:1").nbytes for size in range(100, 300))
        kept = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert made > 8 << 20 and kept < 2 << 20
    assert written(assets, "Ag") == [(1, 1, 5, 8), (6, 4, 9, 10)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"font": "boxs"}, 'font "boxs" was not found.*Did you mean "boxes"'),
        ({"font": "broken"}, "assets/broken.ttf: the font cannot be used"),
        ({"size": float("nan")}, "size is nan"),
        ({"size": 513}, "from 1 to 512"),
        ({"align": "centre"}, 'Did you mean "center"'),
        ({"value": "[color=rde]", "markup": True}, "has no colour"),
        ({"value": "[icon=con]", "markup": True}, 'Did you mean "coin"'),
        ({"value": 5}, "the `value` given to add_text is 5"),
        ({"value": ["a", "b"]}, r"`value` given to add_text has shape \(2,\)"),
        ({"layer": [1, 2]}, "`layer` given to add_text has shape"),
        ({"value": "a" * 70_000}, "over 65,536 characters"),
    ],
)
def test_mistakes(game, arguments, message):
    with pytest.raises(CellEngineError, match=message):
        add_text(draw_list := DrawList(), game.assets, 0, 0, **{"value": "A", **arguments})
    assert len(draw_list) == 0


def test_a_damaged_font_draws_or_is_refused(tmp_path):
    whole, rng, refused = build_font(BOXES), np.random.default_rng(1), 0
    for _ in range(150):
        data = np.frombuffer(whole, np.uint8).copy()
        data[rng.integers(len(data), size=8)] = rng.integers(256, size=8)
        (tmp_path / "f.ttf").write_bytes(data)
        assets, draw_list = Assets(tmp_path), DrawList()
        try:
            add_text(draw_list, assets, 0, 0, value="Ag g", font="f", wrap=20)
            assets.load(name for name, _, _ in glyphs(draw_list, assets))
        except CellEngineError as failure:
            refused += 1
            assert failure.problems[0].file.endswith("f.ttf")
    assert 0 < refused < 150
