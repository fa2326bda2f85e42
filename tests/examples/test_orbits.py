"""The orbits' scenes, against closed forms. Points are complex numbers."""

import cmath
import math

import pytest

import cellengine
from cellengine.app.inspection import browse
from cellengine.app.inspection.editor import Editor

SCENES = ["stacked_orbits", "counter_drift", "layered_motion", "diagonal_sweep", "shared_origin", "paths"]


@pytest.fixture(scope="module")
def game(examples):
    return cellengine.load(examples / "orbits")


@pytest.fixture(params=[1, 137, 400])
def seconds(request):
    return request.param / 60


@pytest.fixture
def play(game, seconds):
    def play(scene):
        world = game.new_world()
        Editor(world).switch_scene(scene)
        world.step(round(seconds * 60))
        return world

    return play


def at(world, path):
    return pytest.approx(complex(*world.world_position(world.find(path))[:2]), abs=0.02)


def turn(cycles):
    return cmath.exp(1j * math.tau * cycles)


def wave(cycles):
    return math.sin(math.tau * cycles)


def test_stacked_orbits(play, seconds):
    world = play("stacked_orbits")
    for third, planet in enumerate(["azure", "coral", "mint"]):
        circles = (
            205 * turn(seconds / 8 + third / 3) + 70 * turn(5 * seconds / 8) + 22 * turn(-7 * seconds / 8)
        )
        assert at(world, f"{planet}/moon/probe") == 90 - 22j + circles


def test_counter_drift(play, seconds):
    world = play("counter_drift")
    for lane, speed in {"pushed": 120, "pulled": -120, "balanced": 0, "uneven": 30}.items():
        x = world.world_position(world.find(f"{lane}/puck"))[0]
        assert x == pytest.approx((speed * seconds + 420) % 840 - 420, abs=0.01)


def test_layered_motion(play, seconds):
    world = play("layered_motion")
    for corner in range(4):
        local = turn(corner / 4) * (85 + 85j + 32 * turn(seconds / 2))
        inner = turn(seconds / 16) * (1 + 0.35 * wave(seconds / 4)) * local
        assert at(world, f"corner_{corner}/hub/spark") == 90 - 10j + 150 * wave(seconds / 8) + inner


def test_diagonal_sweep(play, seconds):
    world = play("diagonal_sweep")
    for side, row in enumerate(["upper", "middle", "lower"], -1):
        for tile in (0, 6, 14):
            local = side * (36 + 60j) + (tile - 7) * (40 - 24j)
            assert at(world, f"{row}/tile_{tile}") == 90 - 10j + (100 - 60j) * wave(seconds / 8) + local


def test_shared_origin(play, seconds):
    world = play("shared_origin")
    for arm, bar in ((0, 0), (1, 9), (2, 21)):
        path = f"arm_{arm}/bar_{bar}"
        assert at(world, path) == 90 - 22j
        middle = 90 - 22j + 8 * (3.5 + 1.6 * bar) * turn(arm / 3 + seconds / (6 + 0.15 * bar))
        assert world.pick(*world.to_screen(middle.real, middle.imag)) == world.find(path)


def along(corners, distance):
    side, part = divmod(distance / abs(corners[1] - corners[0]), 1)
    start, end = (corners[(int(side) + step) % len(corners)] for step in (0, 1))
    return start + (end - start) * part, (end - start) / abs(end - start)


def test_square_and_star_paths(play, seconds):
    world = play("paths")
    place, heading = along([(-150 - 150j) * turn(k / 4) for k in range(4)], 150 * seconds + 300)
    assert at(world, "square/runner_1/escort") == -260 + 50j + place - 24j * heading
    place, heading = along([-190j * turn(2 * k / 5) for k in range(5)], 150 * seconds)
    assert at(world, "star/runner_0/escort") == 250 + 30j + turn(seconds / 90) * (place - 24j * heading)


def test_keys_and_the_picker_reach_every_scene(game, photograph):
    world = game.new_world()
    assert {each["name"] for each in browse.scenes(world) if each["kind"] == "scene"} == set(SCENES)
    presses = [*zip(SCENES, SCENES, strict=True), ("next", SCENES[0]), ("previous", SCENES[-1])]
    for action, scene in presses:
        world.input.tap(action)
        world.step(3)
        assert world.query("caption").caption.scene.tolist() == [scene]
        bright = photograph(world).max(axis=-1) > 150
        assert bright[20:60, 30:300].sum() > 300, "the title"
        assert bright[130:700].sum() > 1000, "the scene"
