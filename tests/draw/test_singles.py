"""A call with plain numbers takes a quicker way than one with arrays, and must draw the same."""

import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cellengine
from cellengine import CellEngineError, Color, DrawList, add_text
from cellengine.draw import Sprites

NUMBER = st.sampled_from([0, 1, -3, 7.25, 40, np.float32(12.5), 1e-50, 1e300, float("nan")])
LOOK = {
    "z": NUMBER,
    "color": st.sampled_from(["#ff8000", "#10203040", (1, 2, 3), (9, 8, 7, 6), Color(5, 5, 5)]),
    "layer": st.integers(-1, 1),
    "screen": st.sampled_from([None, (0, 0), (0.5, 1), (float("nan"), 0)]),
}
TURN, GLOW = {"rotation": st.sampled_from([0, 0.5])}, {"additive": st.booleans()}


def calls(name, required, **optional):
    arguments = st.fixed_dictionaries({"x": NUMBER, "y": NUMBER, **required}, optional=LOOK | optional)
    return st.tuples(st.just(name), arguments)


CALL = st.one_of(
    calls("add_sprites", {}, width=NUMBER, anchor_x=NUMBER, depth=NUMBER, **TURN, **GLOW),
    calls("add_rectangles", {"width": NUMBER, "height": NUMBER}, border=NUMBER, **TURN, **GLOW),
    calls("add_circles", {"radius": NUMBER}, border=NUMBER, **GLOW),
    calls("add_lines", {"to_x": NUMBER, "to_y": NUMBER}, width=NUMBER, to_z=NUMBER),
    calls(
        "add_text", {"value": st.sampled_from(["", "hi", "a b\nc"])}, size=st.sampled_from([9, 20.0]), **TURN
    ),
)


@pytest.fixture(scope="module")
def game(tmp_path_factory):
    folder = tmp_path_factory.mktemp("game")
    (folder / "game.yaml").write_text("name: singles\nview: {y_sort: true}")
    return cellengine.load(folder)


def drawn(game, made, wrap):
    draw_list = DrawList()
    for name, arguments in made:
        arguments = arguments | {"x": wrap(arguments["x"])}
        if name == "add_text":
            add_text(draw_list, game.assets, **arguments)
        else:
            getattr(draw_list, name)(**arguments)
    passes = draw_list.frame(game.view, game.assets).passes
    return len(draw_list), [(number, run.sprites) for number, each in enumerate(passes) for run in each.runs]


@settings(max_examples=150)
@given(st.lists(CALL, max_size=6))
def test_plain_numbers_draw_what_arrays_do(game, made):
    (count, plain), (expected, arrays) = drawn(game, made, lambda x: x), drawn(game, made, lambda x: [x])
    assert count == expected
    for (our_pass, ours), (their_pass, theirs) in zip(plain, arrays, strict=True):
        assert our_pass == their_pass
        assert [ours.textures[n] for n in ours.texture] == [theirs.textures[n] for n in theirs.texture]
        for name in Sprites.DEFAULTS.keys() - {"texture"}:
            np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-6, err_msg=name)


@pytest.mark.parametrize(
    "wrong", [{"layer": 1.5}, {"layer": 2**15}, {"color": "reddish"}, {"color": (1, 2)}, {"screen": (0,)}]
)
def test_a_wrong_plain_argument_is_refused_and_adds_nothing(wrong):
    draw_list = DrawList()
    with pytest.raises(CellEngineError, match=next(iter(wrong))):
        draw_list.add_sprites(0, 0, **wrong)
    assert len(draw_list) == 0


def test_a_debugger_may_look_at_a_call():
    def look(frame, event, argument):
        return look if frame.f_locals else None

    draw_list, before = DrawList(), sys.gettrace()
    sys.settrace(look)
    try:
        draw_list.add_sprites([1, 2], [3, 4])
        draw_list.add_rectangles([1, 2], [3, 4], width=5, height=6)
    finally:
        sys.settrace(before)
    assert len(draw_list) == 4
