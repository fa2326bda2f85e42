"""A space that wraps round: movement, distances, drawing and the network. `test_hulls` has the queries."""

import io

import numpy as np
import pytest
from PIL import Image

from cellengine import CellEngineError

from ...net.predicted import Match, shooter

CHASE = """
from cellengine import System

class Chase(System):
    cells = ["transform", "eye"]
    compiled = True

    def update(self, transform, eye):
        spatial = self.world.spatial
        eye.dx, eye.dy = spatial.offset(transform.x, transform.y, 98, 50)
        eye.far = spatial.distance(transform.x, transform.y, 98, 50)
        eye.x, _ = spatial.wrap(transform.x - 10, 0)
        eye.near = len(spatial.within(transform.x, transform.y, 5))
"""


def place(world, entity):
    return pytest.approx(world.world_position(entity)[:2], abs=1e-4)


def drawn(world, alpha=1.0):
    (seen,) = world.draw(alpha).frame(world.game.view, world.game.assets).passes
    return [
        each for run in seen.runs for each in zip(run.sprites.x.tolist(), run.sprites.y.tolist(), strict=True)
    ]


def test_what_leaves_comes_back_with_its_parts(torus):
    world = torus.new_world()
    ship = world.spawn(transform={"x": 99, "y": 1}, velocity={"x": 30, "y": -30})
    gun = world.spawn(transform={"x": -5}, collider={}, node={"parent": ship})
    by_hand, rounded = world.spawn(transform={"x": -250, "y": 60}), world.spawn(transform={"x": -1e-9})
    label = world.spawn(transform={"x": -20}, hud={})
    level = world.spawn(transform={"x": 10, "rotation": np.pi / 2, "scale_x": 2})
    orc = world.spawn(transform={"x": 29}, velocity={"x": 20}, node={"parent": level})
    world.step()
    assert place(world, ship) == (2, 58) and place(world, gun) == (-3, 58) and place(world, orc) == (10, 2)
    assert (
        place(world, by_hand) == (50, 0)
        and place(world, rounded) == (0, 0)
        and place(world, label) == (-20, 0)
    )
    assert world.spatial.within(97, 58, 0).tolist() == [gun]


def test_offsets_go_the_short_way_and_follow_the_resource(make_game):
    eye = dict.fromkeys(("dx", "dy", "far", "x", "near"), 0)
    settings = {"name": "g", "systems": ["Chase"], "wrap": {"width": 100}}
    world = make_game({"game.yaml": settings, "cells/eye.json": eye, "systems/chase.py": CHASE}).new_world()
    seen = world.get(world.spawn(transform={"x": 1, "y": 46}, eye={}), "eye")
    world.spawn(transform={"x": 98, "y": 46}, collider={})
    before = world.snapshot()
    for width, expected in (100, (-3, 4, 5, 91, 1)), (400, (97, 4, np.hypot(97, 4), 391, 0)):
        world.resource("space_wrap").width = width
        world.step()
        assert [getattr(seen, name) for name in eye] == pytest.approx(expected)
    world.restore(before)
    assert len(world.spatial.within(1, 46, 5)) == 1
    assert np.array(world.spatial.offset([1, 60], 0, 98, 900)).tolist() == [[-3, 38], [900, 900]]
    assert world.spatial.wrap(-1, -1) == (99, -1) and world.spatial.distance(1, 0, 98, 4) == 5


def test_without_it_offsets_are_plain(plain):
    spatial = plain.new_world().spatial
    assert spatial.offset(1, 2, 998, 0) == (997, -2) and spatial.wrap(-5, 1e9) == (-5, 1e9)


def test_questions_of_any_size(torus):
    world = torus.new_world()
    spatial, ball = world.spatial, world.spawn(transform={"x": 1, "y": 30}, collider={"radius": 2})
    floor = world.spawn(transform={"y": 50}, collider={"shape": "box", "width": 1000})
    assert spatial.within(5000, -70, np.inf).tolist() == [ball, floor]
    assert spatial.in_rectangle(-np.inf, 89, np.inf, 91).tolist() == [ball]
    assert not spatial.within(np.nan, 0, 5) and not spatial.in_rectangle(np.inf, 0, np.inf, np.nan)
    hit = spatial.ray(10, 30, 1e9, 30)
    assert (hit.entity, hit.x, hit.distance) == (ball, pytest.approx(99), pytest.approx(89))
    assert not spatial.ray(0, 10, 1e30, 10).entity


def test_it_is_drawn_on_both_sides_and_does_not_streak(torus):
    world = torus.new_world()
    world.spawn(transform={"x": 50, "y": 30}, camera={})
    world.spawn(transform={"x": 50, "y": 30}, sprite={"width": 100, "height": 60})
    ship = world.spawn(transform={"x": 99, "y": 10}, velocity={"x": 40}, sprite={"width": 4, "height": 4})
    assert drawn(world) == [(50, 30), (99, 10), (-1, 10)]
    assert world.pick(0.5, 10) == ship
    world.step()
    assert sorted(drawn(world, 0.5)) == [(1, 10), (50, 30), (101, 10)]


def test_a_camera_that_sees_it_all_shows_it_once(torus):
    world = torus.new_world()
    world.spawn(transform={"x": 50, "y": 30}, camera={"zoom": 0.2})
    world.spawn_many(None, 2, transform={"x": [20, 99], "y": 10}, sprite={"width": 4, "height": 4})
    assert drawn(world) == [(20, 10), (99, 10), (-1, 10)]


def test_a_client_sees_across_the_seam_and_nothing_streaks(make_game):
    files = shooter(systems=["Steer", "Movement"], config={"wrap": {"width": 200}}, view={"radius": 60})
    match = Match(make_game(files), latency=0.05)
    far = match.world.spawn(transform={"x": 100})
    runner = match.world.spawn(transform={"x": 150}, velocity={"x": 60})
    match.run(20)
    x = np.array(match.watch(runner, 70))[:, 0]
    assert x[0] > 150 and x[-1] < 50 and np.diff(x) % 200 == pytest.approx(1, abs=1e-3)
    assert not match.server.net_id(match.client.id, far)
    match.input.set("move", 1, 0)
    match.run(10)
    match.input.set("move", -1, 0)
    steps = np.diff(np.array(match.watch(match.avatar, 40))[:, 0])
    assert steps.max() > 190 and (abs((steps + 100) % 200 - 100) < 2).all()


@pytest.mark.parametrize(
    ("wrap", "message"),
    [("{}", "no axis wraps"), ("{widht: 5}", "width"), ("{width: -5}", "0"), ("true", "800")],
)
def test_mistakes_have_their_line(make_game, wrap, message):
    with pytest.raises(CellEngineError, match=f"game.yaml:2.*{message}"):
        make_game({"game.yaml": f"name: g\nwrap: {wrap}"})


def test_solids_meet_and_ride_across_the_seam(torus):
    world = torus.new_world()
    wall = {"shape": "box", "width": 1, "height": 8, "response": "fixed"}
    world.spawn(transform={"x": 5, "y": 10}, collider=wall)
    ball = world.spawn(transform={"x": 90, "y": 10}, velocity={"x": 300}, collider={"response": "push"})
    world.spawn(
        transform={"x": 95, "y": 40.5}, velocity={"x": 10}, collider={**wall, "width": 8, "height": 1}
    )
    crate = world.spawn(
        transform={"x": 95, "y": 39.5},
        velocity={},
        rigid_body={"gravity_y": 10},
        collider={"shape": "box", "response": "push"},
    )
    world.step(2)
    boarded = world.world_position(crate)[0]
    world.step(18)
    assert world.world_position(ball)[:2] == pytest.approx((4, 10), abs=0.02)
    assert world.world_position(crate)[:2] == pytest.approx((boarded + 18 - 100, 39.5), abs=0.02)


def test_a_smoothed_camera_scrolls_over_tiles_at_the_seam_as_it_does_elsewhere(make_game, gl):
    """The oracle is a game that does not wrap, whose map is laid out three times."""
    art = io.BytesIO()
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (10, 80, 3), np.uint8)).save(art, "PNG")

    def frames(copies, **config):
        data = f'<data encoding="csv">{",".join("12345678" * copies)}</data></layer>'
        layer = f'<layer width="{8 * copies}" height="1"'
        sorts = '<properties><property name="sorted" type="bool" value="true"/></properties>'
        strip = f"""
            <map orientation="orthogonal" width="{8 * copies}" height="1" tilewidth="10" tileheight="10">
            <tileset firstgid="1" name="t" tilewidth="10" tileheight="10"><image source="art.png"/></tileset>
            {layer} name="flat">{data}{layer} name="sorted" offsety="10">{sorts}{data}</map>"""
        config |= {"name": "g", "start": "strip", "systems": ["Movement", "CameraFollow"]}
        config["view"] = {"size": [40, 20], "y_sort": True}
        game = make_game({"game.yaml": config, "assets/art.png": art.getvalue(), "assets/strip.tmx": strip})
        world, place = game.new_world(), {"x": 53.3, "y": 10}
        hero = world.spawn(transform=place, velocity={"x": 173}, sprite={"width": 4, "height": 4})
        world.spawn(transform=place, camera={"follow": hero, "smoothing": 0.05})
        with game.open_renderer() as renderer:
            for tick in range(50):
                world.get(hero, "velocity").x = 173 if tick < 25 else -173
                world.step()
                renderer.render(world.draw(0.5))
                yield renderer.pixels()

    pairs = zip(list(frames(1, wrap={"width": 80})), list(frames(3)), strict=True)
    assert [tick for tick, (wrapped, plain) in enumerate(pairs) if (wrapped != plain).any()] == []
