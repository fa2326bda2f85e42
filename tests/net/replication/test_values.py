"""A replica holds the server's values, or the server says why it cannot."""

import math

import numpy as np
import pytest

from cellengine.core.errors import MisfitError
from cellengine.core.store.strings import Strings


@pytest.mark.parametrize(
    ("cell", "field", "value", "message"),
    [
        ("transform", "x", 32767.6, "its wire type i16 holds -32768 to 32767"),
        ("transform", "x", -math.inf, "has -inf"),
        ("transform", "x", math.nan, "has NaN"),
        ("transform", "y", 8192, "holds -8192 to 8191.75"),
        ("transform", "z", 1e5, "f16 holds -65504 to 65504"),
        ("transform", "z", math.nan, "has NaN"),
        ("gear", "slots", [[0, 0], [-1, 0]], "has -1"),
        ("gear", "heat", 356, "holds 100 to 355"),
        pytest.param("troll", "name", "é" * 32768, "more than 65,535 bytes", id="text"),
    ],
)
def test_a_misfit_is_named_and_nothing_is_lost(rig, cell, field, value, message):
    peer, world = rig.join(), rig.world
    sound, faulty = world.spawn_many(None, 2, transform={}, troll={}, gear={}).tolist()
    rig.send()
    world.get(sound, "troll").hp = 1
    world.add(faulty, cell, **{field: value})
    with pytest.raises(MisfitError, match=f"{cell}.{field}: entity {faulty} ") as failure:
        rig.send()
    assert message in str(failure.value)
    world.remove(faulty, cell)
    rig.send()
    assert peer.get(sound, "troll").hp == 1
    assert not peer.world.has(peer.of(faulty), cell)


def test_the_ends_of_wide_types_neither_wrap_nor_round(make_game, make_rig):
    cell = {"a": {"type": "f64"}, "b": {"type": "u64"}, "c": {"type": "i64"}}
    text = "name: a\nnet: {replicate: {wide: {a: i64, b: i64, c: u64}}}"
    rig = make_rig(make_game({"game.yaml": text, "cells/wide.json": cell}))
    peer, ends = rig.join(), {"a": -(2.0**63), "b": 2**63 - 1, "c": 2**63 - 1}
    entity = rig.world.spawn(wide=ends)
    rig.send()
    assert {name: getattr(peer.get(entity, "wide"), name) for name in ends} == ends
    for beyond in ({"a": 2.0**63}, {"b": 2**63}, {"c": -1}):
        rig.world.add(entity, "wide", **ends | beyond)
        with pytest.raises(MisfitError):
            rig.send()


def test_texts_stay_right_and_bounded_while_they_are_tidied(rig):
    peer, world = rig.join(), rig.world
    still, chatty = world.spawn(troll={"name": "still"}), world.spawn(troll={})
    strings = world.store.strings
    for turn in range(60):
        world.get(chatty, "troll").name = text = f"{turn:03}" * 10_000
        rig.send()
        assert (peer.get(still, "troll").name, peer.get(chatty, "troll").name) == ("still", text)
        assert not turn or peer.applied.changed.tolist() == [peer.of(chatty)]
    assert world.store.strings is not strings
    assert len(rig.sender._index._texts.blob) < 1_000_000
    assert peer.receiver._mirror.strings.weight < 1_000_000
    assert peer.world.store.strings.weight < 1_000_000


@pytest.mark.parametrize("player", [0, 1], ids=["owner", "other"])
def test_values_past_their_limits_arrive_but_rounding_takes_none_past(make_game, make_rig, player):
    cell = {
        "hp": {"type": "i32", "min": 0},
        "heat": {"type": "f32", "max": 1},
        "size": {"type": "f32", "min": 0.4, "max": 9.6},
        "ammo": {"type": "u8"},
    }
    text = "name: a\nnet: {replicate: {mob: {hp: i8, heat: , size: i16, ammo: {type: u8, step: 10}}}}"
    rig = make_rig(make_game({"game.yaml": text, "cells/mob.json": cell}))
    peer, sizes = rig.join(player), np.float32([0.4, 9.6, 20, -3])
    rig.world.spawn_many(None, 4, mob={"ammo": 255}, net_owner={})
    mob = rig.world.query("mob").mob
    mob.hp -= 5
    mob.heat += 3
    mob.size[:] = sizes
    rig.send()
    got = peer.world.query("mob").mob
    assert (got.hp.tolist(), got.heat.tolist(), got.ammo.tolist()) == ([-5] * 4, [3] * 4, [255] * 4)
    assert got.size.tolist() == sizes.tolist()


def test_a_text_is_read_once_however_often_its_entity_is_written(rig, monkeypatch):
    peer, names, coded, code = rig.join(), [f"troll {at}" for at in range(300)], [], Strings.code
    rig.world.spawn_many(None, 300, troll={"name": names})
    rig.send()
    rig.world.query("troll").troll.hp += 1
    monkeypatch.setattr(Strings, "code", lambda self, text: coded.append(text) or code(self, text))
    rig.send()
    peer.receiver.restore()
    assert not set(coded) & set(names)
    assert peer.world.query("troll").troll.name.tolist() == names
