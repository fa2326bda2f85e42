"""Tweens: values on the way and at the end, sequences, and clearing away."""

import numpy as np
import pytest

from cellengine import CellEngineError


def xs(world, entity, ticks):
    values = []
    for _ in range(ticks):
        world.step()
        values.append(world.get(entity, "transform").x)
    return values


def test_every_easing_is_continuous_and_ends_exactly(world):
    names = world.game.cells["tween"].fields["easing"].values
    tween = {"field": "dial.wide", "to": 0.1, "easing": names, "seconds": 4}
    ids = world.spawn_many(None, len(names), dial={"wide": 1.1}, tween=tween)
    shares = [np.zeros(len(names))]
    for _ in range(240):
        assert world.has(ids, "tween").all()
        world.step()
        shares.append(1.1 - world.gather(ids, "dial", "wide"))
    assert (world.gather(ids, "dial", "wide") == 0.1).all() and not world.has(ids, "tween").any()
    assert np.abs(np.diff(shares, axis=0)).max() < 0.1
    half = dict(zip(names, shares[120], strict=True))
    known = {"linear": 0.5, "in_quad": 0.25, "out_cubic": 0.875, "out_sine": 0.5**0.5, "out_bounce": 0.765625}
    assert {name: half[name] for name in known} == pytest.approx(known)
    assert np.max(shares, axis=0)[names.index("out_back")] == pytest.approx(1.1, abs=0.001)
    assert len({tuple(column) for column in np.transpose(shares)}) == len(names)


def test_every_kind_of_field(world):
    e = world.spawn(dial={}, sprite={"color": "#000000"})
    ends = {"small": 200, "signed": -(2**53), "huge": 2**63, "share": 0.1, "grid[1][2]": -8, "inks[1].g": 55}
    for field, to in ends.items():
        world.spawn(tween={"target": e, "field": f"dial.{field}", "to": to})
    world.spawn(tween={"field": "sky.light", "to": 4})
    world.spawn(tween={"field": "sky.tint", "to_color": "#010305"})
    world.add(e, "tween", field="sprite.color", to_color=(100, 50, 20, 55))
    dial, sprite, sky = world.get(e, "dial"), world.get(e, "sprite"), world.resource("sky")
    world.step(30)
    assert (dial.small, dial.grid[1], dial.inks[1].g, sky.light) == (100, [0, 0, -4], 155, 2)
    assert sprite.color == (50, 25, 10, 155)
    world.step(30)
    assert (dial.small, dial.signed, dial.huge, dial.share) == (200, -(2**53), 2**63, np.float32(0.1))
    assert (dial.inks, sprite.color, sky.tint) == (["#fff", "#ff37ff"], (100, 50, 20, 55), "#010305")
    assert len(world) == 1


def test_an_overshoot_stops_at_the_limit(world):
    e = world.spawn(dial={}, tween={"field": "dial.small", "to": 255, "easing": "out_back"})
    world.step(40)
    assert world.get(e, "dial").small == 255


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [11, 12, 13, 13]),
        ({"delay": 2 / 60}, [10, 10, 11, 12, 13, 13]),
        ({"mode": "loop"}, [11, 12, 10, 11, 12, 10, 11]),
        ({"mode": "loop", "times": 2}, [11, 12, 10, 11, 12, 13, 13]),
        ({"mode": "ping_pong", "times": 1}, [11, 12, 13, 12, 11, 10, 10]),
        ({"mode": "ping_pong", "time": 4 / 60}, [11, 10, 11, 12]),
        ({"relative": True, "to": -3}, [9, 8, 7, 7]),
        ({"relative": True, "seconds": 0, "then": "keep"}, [23, 23]),
        ({"paused": True}, [10, 10]),
    ],
)
def test_timing(world, options, expected):
    e = world.spawn(transform={"x": 10}, tween={"field": "transform.x", "to": 13, "seconds": 0.05, **options})
    assert xs(world, e, len(expected)) == expected


def test_starting_anew(world):
    e = world.spawn(transform={}, tween={"field": "transform.x", "to": 8, "seconds": 4 / 60, "then": "keep"})
    assert xs(world, e, 2) == [2, 4]
    world.add(e, "tween", to=0)
    assert xs(world, e, 5) == [3, 2, 1, 0, 0] and world.get(e, "tween").finished
    world.get(e, "transform").x = 40
    world.add(e, "tween", time=0)
    assert xs(world, e, 1) == [30] and not world.get(e, "tween").finished


def test_a_sequence_loops_without_drift(world):
    time = np.arange(1, 601) / 60 % 0.24
    expected = np.interp(time, [0, 0.11, 0.24], [0, 11, 0])
    assert xs(world, world.spawn("shuttle"), 600) == pytest.approx(expected, abs=1e-4)


def test_a_loop_that_takes_no_time_lets_the_tick_end(world):
    e = world.spawn(transform={}, tween={"field": "transform.x", "to": 1, "relative": True, "seconds": 0})
    world.add(e, "tween", again_after=e)
    assert 0 < xs(world, e, 3)[-1] <= 6


def test_an_effect_finds_its_target_and_clears_itself_away(world, hear):
    heard, e = hear("tween_finished", "target"), world.spawn(transform={})
    world.spawn("effect", node={"parent": e})
    world.step(6)
    assert world.world_position(e) == pytest.approx((5, 0, 0), abs=1e-6)
    world.step(12)
    assert world.world_position(e) == (5, 6, 7) and len(world) == 1
    assert heard == [(6, e), (12, e), (18, e)]


def test_a_target_may_die_or_lose_the_cell(world, hear):
    heard, (dies, loses, fades) = hear("tween_finished", "target"), world.spawn_many(None, 3, sprite={})
    tween = {"target": [dies, loses, fades], "field": "sprite.color.a", "then": ["keep", "remove", "despawn"]}
    world.spawn_many(None, 3, tween=tween)
    world.step()
    world.despawn(dies)
    world.remove(loses, "sprite")
    world.step(59)
    assert world.query().ids.tolist() == [loses] and heard == [(60, loses), (60, fades)]


@pytest.mark.parametrize(
    ("field", "to", "message"),
    [
        ("", 0, "does not name a field"),
        ("dail.wide", 0, 'Did you mean "dial"'),
        ("dial.wid", 0, 'Did you mean "wide"'),
        ("dial.label", 0, "its type is str"),
        ("dial.grid[2][0]", 0, r"shape \[2, 3\]"),
        ("dial.wide.a", 0, "only a colour"),
        ("dial.small", 256, "256 does not fit dial.small"),
        ("dial.small", 1.5, "whole numbers"),
        ("dial.wide", np.nan, "nan does not fit"),
        ("sprite.width", 1, 'has no "sprite"'),
    ],
)
def test_mistakes_raise(world, field, to, message):
    world.spawn(dial={}, tween={"field": field, "to": to})
    with pytest.raises(CellEngineError, match=message):
        world.step()


def test_scatter(world):
    a, b, dead = world.spawn_many(None, 3, dial={})
    world.despawn(dead)
    world.scatter([a, dead, b, a, world.spawn()], "dial", "small", [1, 2, 3, 4, 5])
    world.scatter([b, dead], "dial", "label", "b")
    dial = world.query("dial").dial
    assert (dial.small.tolist(), dial.label.tolist()) == ([4, 3], ["", "b"])
    with pytest.raises(CellEngineError, match="out of range"):
        world.scatter([a], "dial", "small", 256)
    world.add(a, "node")
    world.scatter([a], "node", "parent", b)
    assert world.children(b).tolist() == [a]


def test_a_loop_shorter_than_a_tick_loses_neither_time_nor_endings(world, hear):
    heard = hear("tween_finished")
    e = world.spawn(transform={}, tween={"field": "transform.x", "to": 1, "relative": True, "seconds": 0.005})
    world.add(e, "tween", again_after=e)
    world.step(60)
    assert (world.get(e, "transform").x, len(heard)) == (200, 200)


def test_the_step_that_ends_a_loop_needs_no_after(world):
    e, step = world.spawn(transform={}), {"to": 1, "relative": True, "seconds": 0.11}
    last = world.spawn(tween={"target": e, "field": "transform.y", **step})
    world.spawn(tween={"target": e, "field": "transform.x", "again_after": last, **step})
    world.step(66)
    assert (world.get(e, "transform").x, world.get(e, "transform").y) == (10, 10)


def test_of_a_colour_and_its_channel_that_start_together_the_higher_slot_wins(world):
    fade, dye = {"field": "sprite.color.a", "to": 0}, {"field": "sprite.color", "to_color": "#ff0000"}
    ids = world.spawn_many(None, 3, sprite={"color": "#000000"})
    for target, tweens in zip(ids, [(fade, dye), (dye, fade), (fade,)], strict=True):
        for tween in tweens:
            world.spawn(tween={"target": target, **tween})
    world.step(60)
    assert [world.get(e, "sprite").color for e in ids] == ["#ff0000ff", "#ff000000", "#00000000"]


@pytest.mark.parametrize(
    ("older", "newer", "read", "expected"),
    [
        ({"field": "transform.x", "to": 90}, {"field": "transform.x", "to": -5}, ("transform", "x"), -5),
        ({"field": "sprite.color.a", "to": 0}, {"field": "sprite.color"}, ("sprite", "color"), "#ffffff"),
        ({"field": "sprite.color"}, {"field": "sprite.color.a", "to": 0}, ("sprite", "color"), "#ffffff00"),
        ({"field": "sky.light", "to": 90}, {"field": "sky.light", "to": -5}, ("sky", "light"), -5),
    ],
)
def test_the_tween_that_started_later_wins_though_its_slot_is_lower(world, older, newer, read, expected):
    gap, e = world.spawn(), world.spawn(transform={}, sprite={})
    world.spawn(tween={"target": e, "mode": "loop", **older})
    world.step(5)
    world.despawn(gap)
    world.spawn(tween={"target": e, "seconds": 0.25, **newer})
    world.step(15)
    cell, field = read
    assert getattr(world.resource(cell) if cell == "sky" else world.get(e, cell), field) == expected


def test_a_few_tweens_and_emitters_give_the_same_bits_as_many(game):
    fields = [
        "transform.x",
        "dial.wide",
        "dial.small",
        "dial.share",
        "dial.grid[1][2]",
        "dial.inks[0]",
        "sky.light",
    ]
    easings = game.cells["tween"].fields["easing"].values

    def play(seed, others):
        world, random, seen = game.new_world(), np.random.default_rng(seed), []
        target, shuttle = world.spawn(transform={}, dial={}), world.spawn("shuttle")
        emitter = world.spawn(particle_emitter={"rate": 7.3, "seconds": 0.61 * (seed % 2), "prefab": "spark"})
        for field in fields:
            tween = {"field": field, "to": 0.1 if field == "dial.share" else 9, "to_color": "#10ff8040"}
            tween |= {
                "easing": str(random.choice(easings)),
                "mode": str(random.choice(["once", "loop", "ping_pong"])),
            }
            tween |= {
                "seconds": random.uniform(0.1, 0.9),
                "delay": random.choice([0, 0.2]),
                "times": seed % 3,
            }
            last = world.spawn(tween=tween | {"target": target, "relative": seed % 2 == 1, "then": "keep"})
        world.spawn_many(None, others, tween={"field": "sky.light", "paused": True}, particle_emitter={})
        for tick in range(50):
            world.get(last, "tween").paused = 20 < tick < 25
            world.get(last, "tween").to += tick == 30
            world.step()
            rows = (target, "dial"), (last, "tween"), (emitter, "particle_emitter")
            seen += [repr(world.get(*each)) for each in rows]
            seen += [world.world_position(target), world.world_position(shuttle), world.resource("sky").light]
            seen += [world.get(target, "dial").wide, world.get(emitter, "particle_emitter").owed]
        return seen

    for seed in range(6):
        assert play(seed, 0) == play(seed, 40)
