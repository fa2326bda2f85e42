"""Vertex attributes are aligned to 4 bytes, as Metal and some AMD drivers want, and flags cost one byte."""

import moderngl
import numpy as np
import pytest

from cellengine import Color, DrawList

GREY, RED, ADDED = (100, 100, 100, 255), (100, 0, 0, 255), (200, 100, 100, 255)


def row_of_sprites(count, additive):
    frame = DrawList()
    frame.add_sprites(np.arange(count) * 2 - 31, 0, 0, width=2, height=2, color=RED, additive=additive)
    return frame


@pytest.mark.parametrize("ring", ["1", "0"])
def test_each_sprite_gets_its_own_flag(make_renderer, monkeypatch, ring):
    monkeypatch.setenv("CELLENGINE_GL_RING", ring)
    renderer, random = make_renderer(background=Color(*GREY)), np.random.default_rng(0)
    for count in (31, 1, 2, 3, 4, 5, 8, 9):
        mixed = random.random(count) < 0.5
        for additive in (mixed, ~mixed, True, False):
            renderer.render(row_of_sprites(count, additive))
            expected = np.where(np.broadcast_to(additive, count)[:, None], ADDED, RED)
            assert renderer.pixels()[24, : 2 * count : 2].tolist() == expected.tolist()


def test_strides_and_offsets_are_multiples_of_four(make_renderer, monkeypatch):
    renderer, bound, bind = make_renderer(), [], moderngl.VertexArray.bind

    def record(array, location, kind, buffer, layout, offset, stride, divisor):
        bound.append((offset % 4, stride % 4))
        bind(array, location, kind, buffer, layout, offset, stride, divisor)

    monkeypatch.setattr(moderngl.VertexArray, "bind", record)
    frame = row_of_sprites(7, np.arange(7) % 2 == 0)
    frame.add_circles(0, 0, 0, radius=3)
    renderer.render(frame)
    assert set(bound) == {(0, 0)}


def test_a_column_of_flags_takes_a_byte_a_sprite(make_renderer):
    renderer, costs = make_renderer(), []
    for additive in (True, True, np.arange(30) % 2 == 0):
        renderer.render(row_of_sprites(30, additive))
        costs.append(renderer.stats.bytes_uploaded)
    assert costs[2] - costs[1] == 30 - 4
